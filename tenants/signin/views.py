"""Signing in and out.

The browser leaves for the provider by a link or a refresh, never by a form's redirect: Chromium
holds every hop of that to `form-action`, and a provider may pass the browser on to any other.
"""

import logging
from datetime import timedelta
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.middleware.csrf import rotate_token
from django.shortcuts import redirect, render
from django.urls import get_script_prefix
from django.utils import timezone
from django.utils.encoding import iri_to_uri
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt, csrf_protect
from django.views.decorators.http import require_GET, require_POST, require_safe

from tenants.clusters import clusters
from tenants.env import is_loopback
from tenants.identity import InvalidIdentity
from tenants.signin import bearer, session, terminals
from tenants.signin.claims import SignIn, sign_in_with
from tenants.signin.flow import CodeFlow, PendingSignIn, is_for_terminal, provider_sign_out_url
from tenants.signin.models import record_person
from tenants.signin.transport import ProviderUnavailable

log = logging.getLogger("porthole.signin")

LONGEST_NEXT_URL = 2048
STALE_ATTEMPT = (
    "This sign-in took more than ten minutes, was already used, or began in another browser or "
    "at another address. Porthole also needs cookies."
)


@login_not_required
@never_cache
@require_safe
def sign_in(request: HttpRequest) -> HttpResponse:
    if session.current(request):
        return HttpResponseRedirect(next_url(request))
    return render(request, "signin/sign_in.html", {"next": next_url(request)})


@login_not_required
@never_cache
@require_GET
def start(request: HttpRequest) -> HttpResponse:
    # A cookie that is set at localhost does not come back to 127.0.0.1, where the sign-in ends.
    own, typed = urlsplit(settings.PORTHOLE_URL), urlsplit(f"//{request.get_host()}")
    same_server = own.port == typed.port and is_loopback(own.geturl())
    if same_server and own.hostname != typed.hostname and is_loopback(typed.geturl()):
        return HttpResponseRedirect(f"{own.scheme}://{own.netloc}{request.get_full_path()}")
    return _leave_for_provider(request, next_url(request), ask_again="switch" in request.GET)


def _leave_for_provider(request: HttpRequest, then: str, **options: bool) -> HttpResponse:
    try:
        return CodeFlow(request).start(then, **options)
    except ProviderUnavailable as error:
        return failure(request, error, then)


@login_not_required
@never_cache
@require_GET
def callback(request: HttpRequest) -> HttpResponse:
    flow = CodeFlow(request)
    pending = flow.take_pending(request.GET.get("state", ""))
    if pending is None:
        # The back button, or a second tab whose sign-in the first tab replaced.
        if session.current(request):
            return HttpResponseRedirect(get_script_prefix())
        return failure(request, InvalidIdentity(STALE_ATTEMPT), get_script_prefix(), status=400)
    if request.GET.get("error") == "invalid_scope" and pending.guessed_groups_scope:
        # Keycloak advertises all of a realm's scopes, but refuses those that the client lacks.
        log.info("The provider refused the groups scope, so the sign-in goes on without it.")
        again = pending.ask_again
        return _leave_for_provider(request, pending.next_url, ask_again=again, guess_scope=False)
    # The earlier sign-in ends here, even if the new one fails.
    session.end(request.session)
    try:
        person = complete(request, flow, pending)
    except (InvalidIdentity, ProviderUnavailable) as error:
        return failure(request, error, pending.next_url)
    if pending.next_url == get_script_prefix():
        request.session[session.ARRIVING] = True
    if person.notices:
        context = {"notices": person.notices, "next": pending.next_url}
        return render(request, "signin/notices.html", context)
    return HttpResponseRedirect(pending.next_url)


@login_not_required
@never_cache
@require_POST
@csrf_exempt
def sign_out(request: HttpRequest) -> HttpResponse:
    # A sign-in in another tab outdates this form's CSRF token. No other site can send our Origin.
    ours = (*settings.CSRF_TRUSTED_ORIGINS, f"{request.scheme}://{request.get_host()}")
    if request.headers.get("Origin") in ours:
        return _sign_out(request)
    return csrf_protect(_sign_out)(request)


def _sign_out(request: HttpRequest) -> HttpResponse:
    id_token = session.id_token_of(request.session)
    session.end(request.session)
    bearer.retire(id_token)
    try:
        url = iri_to_uri(provider_sign_out_url(id_token))
    except ProviderUnavailable as error:
        log.warning("Cannot sign out at the provider: %s", error)
        return render(request, "signin/signed_out.html", {"provider_unavailable": True})
    if not url:
        return redirect("signed-out")
    # The URL goes in the page, not a header: it holds the ID token, and nginx allows 4 kB there.
    return render(request, "signin/signed_out.html", {"provider_url": url})


@login_not_required
@never_cache
@require_safe
def signed_out(request: HttpRequest) -> HttpResponse:
    if session.current(request):
        return HttpResponseRedirect(get_script_prefix())
    return render(request, "signin/signed_out.html")


def complete(request: HttpRequest, flow: CodeFlow, pending: PendingSignIn) -> SignIn:
    if "error" in request.GET or not request.GET.get("code"):
        reason = request.GET.get("error", "no code")[:80]
        if description := request.GET.get("error_description"):
            reason += f": {description[:300]}"
        raise InvalidIdentity(f"The provider did not sign you in ({reason}).")
    claims, id_token, refresh_token = flow.finish(pending, request.GET["code"])
    expires = timezone.now() + timedelta(seconds=settings.OIDC.session_seconds)
    person = sign_in_with(claims, clusters(), expires)
    record_person(claims, person.identities)
    session.store(request.session, person, id_token)
    if is_for_terminal(pending.next_url):
        request.session[session.FOR_TERMINAL] = {
            "claims": claims,
            "sealed": terminals.seal(refresh_token),
            "confirmed": timezone.now().isoformat(),
        }
    session.signed_in.send(None, request=request, claims=claims, sign_in=person)
    rotate_token(request)
    log.info("Signed in: %r", person.username)
    return person


def failure(request: HttpRequest, error: Exception, retry: str, status: int = 403) -> HttpResponse:
    log.warning("Sign-in failed: %r", str(error))
    unavailable = isinstance(error, ProviderUnavailable)
    context = {"reason": str(error), "unavailable": unavailable, "next": retry}
    return render(request, "signin/failed.html", context, status=503 if unavailable else status)


def next_url(request: HttpRequest) -> str:
    """The page to return to, if it is one of ours."""
    root = get_script_prefix()
    url = request.GET.get("next", "")
    ours = url.startswith(root) and url_has_allowed_host_and_scheme(url, allowed_hosts=None)
    return url if ours and url.isprintable() and len(url) <= LONGEST_NEXT_URL else root
