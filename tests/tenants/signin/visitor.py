"""Steps that a browser takes through Porthole's sign-in pages."""

import re
from html import unescape
from types import SimpleNamespace

from tenants.signin import session


def leave_for_provider(client, **query):
    response = client.get("/sign-in/start/", query)
    assert response.status_code == 302, words(response)
    return response["Location"]


def sign_in(client, provider, **query):
    return client.get(provider.authorize(leave_for_provider(client, **query)))


def signed_in(client):
    return session.current(SimpleNamespace(session=client.session))


def sign_out(client):
    """Where the answer sends the browser on to."""
    return unescape(re.search(r'"0; url=([^"]+)"', client.post("/sign-out/").text)[1])


def words(response):
    return unescape(response.content.decode())
