"""The environment of a test's `Child`, and what tests do to one that the product never does."""

import os
import signal

SETTINGS = ("PORTHOLE_", "KUBE", "DATABASE_URL", "REDIS_URL", "DJANGO_")


def clean_environment():
    """Ours, without anything that Porthole would read as a setting."""
    return {name: value for name, value in os.environ.items() if not name.startswith(SETTINGS)}


def pause(child):
    """Stops all of its process group but the guard, which must still notice our death."""
    child._signal_group(signal.SIGSTOP)
    child._guard.send_signal(signal.SIGCONT)


def resume(child):
    child._signal_group(signal.SIGCONT)


def restart(child):
    child.stop()
    child.start()
