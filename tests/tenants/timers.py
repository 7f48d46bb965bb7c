"""Shortening timers inside the test process. Child processes read `timers.VARIABLE`."""

import sys
from datetime import timedelta

from tenants import timers


def shorten(monkeypatch, **seconds):
    """Patch each timer in every module of the product that has imported it."""
    modules = [m for name, m in sys.modules.items() if name.startswith(("tenants.", "dashboard."))]
    for name, value in seconds.items():
        assert 0 < value <= timers.DEFAULTS[name]
        if name == "CURRENT_SECONDS":
            name, value = "CURRENT_FOR", timedelta(seconds=value)
        for module in modules:
            if name in vars(module):
                monkeypatch.setattr(module, name, value)
