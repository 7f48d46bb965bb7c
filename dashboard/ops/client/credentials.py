"""Where Porthole is, and the token to send. No message quotes the token."""

import json
import os
import re
import sys
from pathlib import Path
from urllib.parse import urlsplit

from dashboard.ops.client import TOKEN, TOKEN_FILE, URL, saved
from dashboard.ops.client.api import Api
from dashboard.ops.processes import CommandError
from tenants.env import Env, is_loopback

LARGEST_FILE = 2**20
JWT = re.compile(r"[\w-]+\.[\w-]+\.[\w-]+", re.ASCII)


def connect(url: str | None, token_file: str | None, ca_file: str | None) -> Api:
    """A saved token goes only to the address that it was made for."""
    site, given = site_url(url), token(token_file)
    if given:
        return Api(site, given, ca_file)
    if login := saved.logins().get(site):
        return Api(site, login.token, ca_file or login.ca_file)
    raise CommandError(
        f"This terminal is not signed in to {site}. "
        f"Run `porthole login {site}`, or give --token-file, {TOKEN_FILE} or {TOKEN}."
    )


def site_url(given: str | None) -> str:
    """An address may be typed without its scheme, or copied from a browser with a query."""
    typed = (given or "").strip() or Env().text("URL") or next(reversed(saved.logins()), "")
    if not typed:
        raise CommandError(
            "Which Porthole? Sign in with its address, as in `porthole login "
            f"https://porthole.example.org`, or give it in --url or in {URL}."
        )
    try:
        if "://" not in typed:
            typed = ("http://" if is_loopback(f"//{typed}") else "https://") + typed
        parts = urlsplit(typed)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or parts.username is not None or " " in parts.netloc:
        raise CommandError("Give an address such as https://porthole.example.org, with no user.")
    if parts.scheme == "http" and not (is_loopback(typed) or Env().flag("ALLOW_HTTP")):
        raise CommandError("The address must be https, unless you set PORTHOLE_ALLOW_HTTP=true.")
    path = parts.path.rstrip("/").removesuffix("/api/v1")
    return f"{parts.scheme}://{parts.netloc.lower()}{path}"


def token(file: str | None) -> str:
    if file := file or os.environ.get(TOKEN_FILE, "").strip():
        return _token_in(_read(file), "Standard input" if file == "-" else file)
    if text := os.environ.get(TOKEN, "").strip():
        return _token_in(text, TOKEN)
    return ""


def _read(file: str) -> str:
    try:
        with sys.stdin.buffer if file == "-" else Path(file).expanduser().open("rb") as stream:
            data = stream.read(LARGEST_FILE)
    except OSError as error:
        raise CommandError(f"The token file {file} cannot be read: {error.strerror}.") from error
    return data.decode(json.detect_encoding(data), errors="replace")  # PowerShell writes UTF-16


def _token_in(text: str, source: str) -> str:
    """A bare token, a JSON string, or the ExecCredential that a kubectl plugin prints."""
    if not (text := text.strip()):
        raise CommandError(f"{source} holds no token: it is empty.")
    try:
        found = json.loads(text) if text[0] in '{"' else text
        found = found["status"]["token"] if isinstance(found, dict) else found
        found = found.removeprefix("Bearer ").strip()
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        found = ""
    if not JWT.fullmatch(found):
        raise CommandError(
            f"{source} holds neither a token (three parts with dots between them, on one line) "
            "nor an ExecCredential with one."
        )
    return found
