"""Runs the WSGI application in threads, behind an event loop that does all waiting for clients.

A request gets a thread once all of it has arrived, and gives it up before its answer is sent. So a
slow, silent or lingering client holds none. The usual adapters wait for clients in their threads.
"""

import asyncio
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing, nullcontext
from io import BytesIO
from typing import Any
from wsgiref.types import WSGIApplication, WSGIEnvironment

from asgiref.wsgi import WsgiToAsgiInstance

from dashboard.ops.frames import call_with_room
from dashboard.ui import downloads

THREADS = 24  # more than slow work may hold: see the limits in docs/security.md
MOST_BODY_BYTES = 256 * 1024  # only small forms are posted


class Threads:
    """An ASGI application."""

    def __init__(self, application: WSGIApplication) -> None:
        self.application, self.pool = application, ThreadPoolExecutor(THREADS)
        self.under_way: set[asyncio.Task[Any] | None] = set()

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        body, more = b"", scope["type"] == "http"
        while more and len(body) <= MOST_BODY_BYTES:
            message = await receive()
            if message["type"] != "http.request":
                return
            body, more = body + message.get("body", b""), message.get("more_body", False)
        if scope["type"] != "http":
            await send({"type": "websocket.close"})
        elif len(body) > MOST_BODY_BYTES:
            await _Exchange(_too_large, scope, send).answer(self.pool, b"")
        else:
            self.under_way.add(task := asyncio.current_task())
            try:
                await _Exchange(self.application, scope, send).answer(self.pool, body)
            finally:
                self.under_way.discard(task)


class _Exchange(WsgiToAsgiInstance):
    def __init__(self, application: WSGIApplication, scope: dict[str, Any], send: Any) -> None:
        super().__init__(application, duplicate_header_limit=0)
        # WSGI spells `-` as `_`, so a client could pose as the proxy with X_Forwarded_Proto.
        self.scope = scope | {"headers": [one for one in scope["headers"] if b"_" not in one[0]]}
        self.send, self.loop = send, asyncio.get_running_loop()
        self.sending = asyncio.Lock()
        self.gone: Future[None] = Future()  # done once the client has left, or all is sent

    async def answer(self, pool: ThreadPoolExecutor, body: bytes) -> None:
        try:
            rest = await self.loop.run_in_executor(pool, call_with_room, self._run, body)
            await self._send(rest, more=False)
        except ConnectionResetError:  # a download was stopped: its answer must stay unfinished
            await self._send(b"", more=True)
        finally:
            self.gone.set_result(None)

    def _run(self, body: bytes) -> bytes:
        """Returns what is left to send. Only a download, which has no length, is sent from here."""
        chunks: Any = self.wsgi_application(self._environ(body), self.start_response)
        with closing(chunks) if hasattr(chunks, "close") else nullcontext():
            if self.scope["method"] == "HEAD":
                return b""
            if not getattr(chunks, "streaming", False) or self.response_content_length is not None:
                return b"".join(chunks)
            keeping_up = True
            for chunk in chunks:
                sent: Future[None] = asyncio.run_coroutine_threadsafe(self._send(chunk), self.loop)
                if keeping_up:
                    waited = wait([sent, self.gone], downloads.PAUSE_SECONDS, FIRST_COMPLETED)
                    keeping_up = bool(waited.done)
                if self.gone.done():
                    sent.cancel()
                    raise ConnectionResetError
        return b""

    def _environ(self, body: bytes) -> WSGIEnvironment:
        query = self.scope["query_string"].decode("latin1")  # asgiref would refuse other than ASCII
        environ = self.build_environ(self.scope | {"query_string": b""}, BytesIO(body))
        return {**environ, "QUERY_STRING": query}

    async def _send(self, chunk: bytes, more: bool = True) -> None:
        async with self.sending:
            if not self.response_started:
                self.response_started = True
                await self.send(self.response_start)
            await self.send({"type": "http.response.body", "body": chunk, "more_body": more})


def _too_large(_environ: WSGIEnvironment, start_response: Any) -> list[bytes]:
    start_response("413 Content Too Large", [("Content-Type", "text/plain")])
    return [b"Porthole takes no request this large.\n"]
