"""Terminals that `porthole login` has signed in.

A terminal's claims last as long as a browser's session. Porthole then asks the provider again,
with a refresh token that never leaves the server.
"""

from base64 import urlsafe_b64encode
from contextlib import suppress
from datetime import datetime, timedelta

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac
from redis import RedisError

from tenants.clusters import clusters
from tenants.identity import InvalidIdentity
from tenants.kube.errors import Unavailable
from tenants.redis import key, redis
from tenants.signin import ended
from tenants.signin.claims import SignIn, sign_in_with
from tenants.signin.flow import renew
from tenants.signin.models import Terminal, record_person
from tenants.signin.terminal_codes import NOT_SIGNED_IN, code_of

LONGEST = timedelta(days=30)
RENEWAL_SECONDS = 25  # for the provider's discovery, token, keys and userinfo
EXPIRED = "This terminal's sign-in has ended. Run `porthole login`."


def verify(token: str) -> SignIn:
    """Raises InvalidIdentity, or ProviderUnavailable or Unavailable."""
    terminal = _current(code_of(token))
    if _expires(terminal) <= timezone.now():
        try:
            # A provider may take a refresh token's second use for theft.
            name = key("renewing-terminal", terminal.code)
            with redis().lock(name, timeout=RENEWAL_SECONDS, blocking_timeout=5):
                terminal = _renewed(_current(terminal.code))
        except RedisError as error:
            raise Unavailable("This terminal's sign-in cannot be renewed just now.") from error
    return sign_in_with(terminal.claims, clusters(), _expires(terminal))


def of(username: str) -> QuerySet[Terminal]:
    return Terminal.objects.filter(username=username, created__gt=timezone.now() - LONGEST)


def end(terminals: QuerySet[Terminal]) -> None:
    for code in terminals.values_list("code", flat=True):
        ended.record(code)
    terminals.delete()


def forget_old() -> None:
    Terminal.objects.filter(created__lt=timezone.now() - LONGEST).delete()


def seal(refresh_token: str) -> str:
    """Encrypts a refresh token, so that a backup alone opens nothing at the provider."""
    return _cipher().encrypt(refresh_token.encode()).decode()


def _current(code: str) -> Terminal:
    terminal = Terminal.objects.filter(code=code).first()
    if not terminal:
        raise InvalidIdentity(NOT_SIGNED_IN)
    # Like a session, a terminal's sign-in ends when the secret key changes.
    too_old = terminal.created <= timezone.now() - LONGEST
    if too_old or _refresh_token(terminal) is None or ended.has_ended(code):
        raise InvalidIdentity(EXPIRED)
    return terminal


def _expires(terminal: Terminal) -> datetime:
    return terminal.confirmed + timedelta(seconds=settings.OIDC.session_seconds)


def _renewed(terminal: Terminal) -> Terminal:
    if timezone.now() < _expires(terminal):  # by another request, while this one waited
        return terminal
    stored = Terminal.objects.filter(code=terminal.code)
    try:
        if not (refresh_token := _refresh_token(terminal)):
            raise InvalidIdentity("The provider gave no refresh token.")
        claims, refresh_token = renew(refresh_token, terminal.claims)
    except InvalidIdentity as error:
        stored.delete()
        raise InvalidIdentity(f"{error} {EXPIRED}") from error
    terminal.claims, terminal.confirmed = claims, timezone.now()
    stored.update(claims=claims, confirmed=terminal.confirmed, sealed=seal(refresh_token))
    record_person(claims, sign_in_with(claims, clusters(), _expires(terminal)).identities)
    return terminal


def _refresh_token(terminal: Terminal) -> str | None:
    with suppress(InvalidToken):
        return _cipher().decrypt(terminal.sealed).decode()
    return None


def _cipher() -> Fernet:
    secret = salted_hmac("porthole.terminals", "", algorithm="sha256").digest()
    return Fernet(urlsafe_b64encode(secret))
