"""`porthole login` and `porthole logout`."""

import os
import sys
import time
import webbrowser
from pathlib import Path
from urllib.parse import urlsplit

from dashboard.ops.client import TOKEN, TOKEN_FILE, credentials, saved
from dashboard.ops.client.api import Api, NotSignedIn, NotTheApi
from dashboard.ops.client.output import note, printable
from dashboard.ops.processes import CommandError
from tenants.signin.terminal_codes import NOT_SIGNED_IN, code_of, new_token

POLL_SECONDS, PATIENCE_SECONDS = 2, 600


def login(url: str | None, ca_file: str | None) -> None:
    ca_file = ca_file and str(Path(ca_file).absolute())
    url, ca_file = _find_porthole(credentials.site_url(url), ca_file)
    earlier, token = saved.logins().get(url), new_token()
    api, page = Api(url, token, ca_file), f"{url}/sign-in/terminal/"
    print(f"Open {page} on any device, and type this code:\n\n    {code_of(token)}\n", flush=True)
    if _has_desktop():
        webbrowser.open(page)
    end = time.monotonic() + PATIENCE_SECONDS
    while not (username := _who(api)):
        if time.monotonic() > end:
            raise CommandError("Nobody typed the code in ten minutes. Run this again.")
        time.sleep(POLL_SECONDS)
    saved.keep(url, saved.Login(token, ca_file))
    if earlier:
        Api(url, earlier.token, ca_file).sign_out()
    print(printable(f"Signed in as {username}."))
    for name in filter(os.environ.get, (TOKEN_FILE, TOKEN)):
        note(f"{name} is set, and takes the place of this sign-in until you unset it.")


def logout(url: str | None) -> None:
    url = credentials.site_url(url)
    if not (found := saved.logins().get(url)):
        raise CommandError(f"This terminal is not signed in to {url}.")
    saved.keep(url, None)
    try:
        Api(url, found.token, found.ca_file).sign_out()
    except CommandError as error:
        raise CommandError(
            f"{error} The token is deleted here. To end it there too, open {url}/sign-in/terminal/."
        ) from error
    print(f"Signed out of {url}.")


def _find_porthole(typed: str, ca_file: str | None) -> tuple[str, str | None]:
    """Porthole's address and CA. Shorter paths are tried in turn, as a page's address may be typed.

    The token is one that nobody will sign in, since another program may answer.
    """
    url, refusals = typed, []
    while True:
        earlier = saved.logins().get(url)
        trusted = ca_file or (earlier.ca_file if earlier else None)
        try:
            _who(Api(url, new_token(), trusted))
            return url, trusted
        except NotTheApi as refusal:
            refusals.append(refusal)
        if not urlsplit(url).path:
            raise refusals[0]
        url = url.rpartition("/")[0]


def _who(api: Api) -> str:
    """Empty until the code has been typed."""
    try:
        return str(api.get("me", {}, "username")["username"])
    except NotSignedIn as error:
        if NOT_SIGNED_IN not in str(error):
            raise CommandError(f"{api.site} takes no `porthole login`. It says: {error}") from error
    return ""


def _has_desktop() -> bool:
    """Without one, Python would start a text browser over the code."""
    screen = sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
    return screen and sys.stdout.isatty() and "SSH_CONNECTION" not in os.environ
