"""The page on which a person signs a terminal in, or signs all of theirs out."""

import logging
from datetime import datetime

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods, require_POST

from tenants.access.viewer import ViewerRequest
from tenants.signin import session, terminals
from tenants.signin.models import Terminal
from tenants.signin.terminal_codes import as_typed, code_of

log = logging.getLogger("porthole.signin")


@require_http_methods(["GET", "HEAD", "POST"])
def terminal(request: ViewerRequest) -> HttpResponse:
    """The code is never taken from the address, so that a link alone lets nobody in."""
    username, done, problem = request.viewer.username, "", ""
    if "sign_out" in request.POST:
        terminals.end(terminals.of(username))
        done = "Your terminals are signed out."
    elif request.method == "POST" and not (problem := _let_in(request, username)):
        done = "Your terminal is signed in. You can close this page."
    context = {
        "ready": session.FOR_TERMINAL in request.session,
        "username": username,
        "count": terminals.of(username).count(),
        "days": terminals.LONGEST.days,
        "typed": request.POST.get("code", "")[:100],
        "done": done,
        "problem": problem,
    }
    return render(request, "signin/terminal.html", context, status=400 if problem else 200)


def _let_in(request: HttpRequest, username: str) -> str:
    """Signs in the terminal whose code was typed. Returns the problem, if there is one."""
    if not (offer := request.session.get(session.FOR_TERMINAL)):
        return "Each terminal takes a sign-in of its own."
    if not (code := as_typed(request.POST.get("code", ""))):
        return "That is not a code that porthole login shows. Check each letter."
    facts = offer | {"username": username, "confirmed": datetime.fromisoformat(offer["confirmed"])}
    if not Terminal.objects.get_or_create(code=code, defaults=facts)[1]:
        return "That code has been used. Run porthole login again."
    del request.session[session.FOR_TERMINAL]
    log.info("Signed in a terminal: %r", username)
    return ""


@login_not_required
@csrf_exempt  # it takes no cookie: the token is the proof
@require_POST
def sign_out_terminal(request: HttpRequest) -> HttpResponse:
    token = request.headers.get("Authorization", "").partition(" ")[2]
    terminals.end(Terminal.objects.filter(code=code_of(token)))
    return HttpResponse(status=204)
