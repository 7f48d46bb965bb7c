"""The web role: gunicorn around the Django application."""

import gc
import os
from importlib import import_module
from typing import Any

import django
from django.conf import settings
from gunicorn.app.base import BaseApplication

from dashboard.commands import preflight
from tenants.kube.client import cluster

OPTIONS = {
    "worker_class": "gthread",
    "threads": 8,
    "preload_app": True,
    "graceful_timeout": 10,
    "loglevel": "warning",
    # An ID token that lists hundreds of groups is far over the default 8 kB.
    "limit_request_field_size": 128 * 1024,
    "limit_request_line": 8190,
    # These two would write to a root file system that may be read-only.
    "worker_tmp_dir": "/dev/shm" if os.access("/dev/shm", os.W_OK) else None,
    "control_socket_disable": True,
}


class Server(BaseApplication):
    def __init__(self, options: dict[str, Any]) -> None:
        self.options = options
        super().__init__()

    def load_config(self) -> None:
        for name, value in self.options.items():
            if name in self.cfg.settings:  # older versions have no control socket
                self.cfg.set(name, value)

    def load(self) -> Any:
        from dashboard.wsgi import application

        # Imported before the fork, so that processes share it and the first request is fast.
        import_module(settings.ROOT_URLCONF)
        gc.freeze()
        return application


def web(bind: str, port: int, processes: int) -> None:
    django.setup()
    settings.OIDC.require()
    cluster()
    preflight.require_free_port(bind, port)
    preflight.require_migrated()
    preflight.require_redis()
    address = f"[{bind}]:{port}" if ":" in bind else f"{bind}:{port}"
    Server({**OPTIONS, "bind": address, "workers": processes}).run()
