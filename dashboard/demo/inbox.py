"""A mail server on loopback that delivers nothing, and a page that shows what it was sent."""

from collections import deque
from email import message_from_bytes, policy
from email.message import Message
from typing import Any, Self

import flask
from aiosmtpd.controller import Controller

from dashboard.demo.pages import render
from dashboard.demo.provider import Provider
from dashboard.ops.processes import LOOPBACK, free_port

PATH = "/mail"
MOST_KEPT = 100


class Inbox:
    """Create an Inbox before the SignInPage, which turns every other path away."""

    def __init__(self, provider: Provider, dashboard_url: str) -> None:
        self.url, self.dashboard_url = provider.issuer + PATH, dashboard_url
        self.mails: deque[Message] = deque(maxlen=MOST_KEPT)
        self.server = Controller(self, LOOPBACK, free_port(), ready_timeout=30)
        provider.app.before_request(self.answer)

    def __enter__(self) -> Self:
        self.server.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.server.stop()

    def environment(self) -> dict[str, str]:
        return {
            "PORTHOLE_EMAIL_URL": f"smtp://{LOOPBACK}:{self.server.port}",
            "PORTHOLE_EMAIL_FROM": "porthole@example.org",
            "PORTHOLE_EMAIL_GATHER_SECONDS": "10",
        }

    async def handle_DATA(self, _server: Any, _session: Any, envelope: Any) -> str:
        self.mails.appendleft(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"

    def answer(self) -> flask.Response | None:
        if flask.request.path != PATH:
            return None
        return render("inbox.html", mails=list(self.mails), dashboard_url=self.dashboard_url)
