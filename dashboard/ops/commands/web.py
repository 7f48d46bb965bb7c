"""The web role: gunicorn around the Django application."""

import asyncio
import gc
import os
import socket
import sys
import time
from contextlib import nullcontext
from importlib import import_module
from typing import Any

import django
from django.conf import settings
from gunicorn.app.base import BaseApplication
from gunicorn.glogging import Logger
from gunicorn.workers.gasgi import ASGIWorker

from dashboard.ops.commands import preflight
from dashboard.ops.monitoring.pooling import pooled_metrics
from tenants.database import shorten_lock_wait, use_pool

CONNECTIONS = 8  # for each process. A thread that waits for anything else gives its own back
# The default grows to megabytes, which a slow client would take longer than a pause to drain.
SEND_BUFFER_BYTES = 256 * 1024
OPTIONS = {
    "asgi_lifespan": "off",
    "preload_app": True,
    "graceful_timeout": 10,
    # Longer than proxies keep an idle connection, or they would reuse one that is closing.
    "keepalive": 75,
    "loglevel": "warning",
    # An ID token that lists hundreds of groups is far over the default 8 kB.
    "limit_request_field_size": 128 * 1024,
    "limit_request_line": 8190,
    # These two would write to a root file system that may be read-only.
    "worker_tmp_dir": "/dev/shm" if os.access("/dev/shm", os.W_OK) else None,
    "control_socket_disable": True,
}


class SharedLogger(Logger):
    """Leaves gunicorn's messages to Porthole's own handler."""

    def setup(self, cfg: Any) -> None:
        super().setup(cfg)
        self.error_log.handlers.clear()
        self.error_log.propagate = True


class Worker(ASGIWorker):
    def run(self) -> None:
        for listener in self.sockets:  # accepted sockets inherit it
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)
        super().run()

    async def _shutdown(self) -> None:
        """Waits for the requests under way. gunicorn would wait for idle connections too."""
        for server in self.servers:
            server.close()
        end = time.monotonic() + self.cfg.graceful_timeout
        while self.asgi.under_way and not self._quick_shutdown and time.monotonic() < end:
            await asyncio.sleep(0.05)


class Server(BaseApplication):
    def __init__(self, options: dict[str, Any], metrics_port: int | None) -> None:
        self.options, self.metrics_port = options, metrics_port
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            self.cfg.set(name, value)

    def load(self) -> Any:
        from dashboard.ops.monitoring.exposition import with_metrics
        from dashboard.ops.threads import Threads
        from dashboard.wsgi import application

        # Imported before the fork, so that processes share it and the first request is fast.
        import_module(settings.ROOT_URLCONF)
        gc.freeze()
        gc.set_threshold(20_000)  # or the collector keeps rescanning every visitor's scopes
        # At the default interval, each query of a poll waits 5 ms behind a page being drawn.
        sys.setswitchinterval(0.001)
        port = self.metrics_port
        return Threads(with_metrics(application, port) if port else application)


def web(bind: str, port: int, metrics_port: int | None, processes: int) -> None:
    with pooled_metrics() if metrics_port else nullcontext():
        django.setup()
        preflight.require_sign_in()
        preflight.require_kubeconfigs()
        preflight.require_free_ports(bind, port=port, metrics_port=metrics_port)
        preflight.require_migrated()
        preflight.require_redis()
        preflight.require_known_clusters()
        use_pool(CONNECTIONS)
        shorten_lock_wait()
        host = f"[{bind}]" if ":" in bind else bind
        addresses = [f"{host}:{number}" for number in (port, metrics_port) if number]
        own = {"bind": addresses, "workers": processes}
        classes = {"worker_class": Worker, "logger_class": SharedLogger}
        Server(OPTIONS | own | classes, metrics_port).run()
