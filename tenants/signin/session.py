"""The sign-in in a browser's session. Its lifetime is absolute, so reading it writes nothing."""

from datetime import datetime

from django.contrib.sessions.backends.base import SessionBase
from django.dispatch import Signal
from django.http import HttpRequest
from django.utils import timezone

from tenants.clusters import FIRST, clusters
from tenants.identity import Identity
from tenants.signin import ended
from tenants.signin.claims import SignIn

KEY = "sign_in"
ARRIVING = "arriving"  # set until the first page, unless the person asked for a page
FOR_TERMINAL = "for_terminal"  # a sign-in that waits for its terminal's code

# Sent after a sign-in in a browser, with `request`, `claims` and `sign_in`.
signed_in = Signal()


def store(session: SessionBase, sign_in: SignIn, id_token: str = "") -> None:
    """The caller saves the session. The ID token is kept only as the hint for provider sign-out."""
    known = {id: [one.username, list(one.groups)] for id, one in sign_in.identities.items()}
    session[KEY] = {
        "identities": {str(one.id): known.get(one.id) for one in clusters()},
        "display_name": sign_in.display_name,
        "expires": sign_in.expires.isoformat(),
        "notices": list(sign_in.notices),
        "id_token": id_token,
    }
    session.set_expiry(sign_in.expires)


def current(request: HttpRequest) -> SignIn | None:
    stored = request.session.get(KEY)
    if stored is None:
        return None
    expires = datetime.fromisoformat(stored["expires"])
    if expires <= timezone.now() or ended.has_ended(request.session.session_key or ""):
        return None
    # Releases that served one cluster stored one name.
    known = stored.get("identities") or {str(FIRST): [stored["username"], stored["groups"]]}
    identities, notices = {}, list(stored["notices"])
    for cluster in clusters():
        if names := known.get(str(cluster.id)):
            identities[cluster.id] = Identity(names[0], tuple(names[1]))
        elif str(cluster.id) not in known:
            notices.append(f"The cluster {cluster.name} is new. Sign out and in again to see it.")
    if not identities:
        return None
    return SignIn(identities, stored["display_name"], expires, tuple(notices))


def end(session: SessionBase) -> None:
    """Empty the session and change its key. The old key stays refused after a restore."""
    if KEY in session and session.session_key:
        ended.record(session.session_key)
    session.flush()


def id_token_of(session: SessionBase) -> str:
    return session.get(KEY, {}).get("id_token", "")
