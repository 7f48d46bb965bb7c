"""A network namespace that has only loopback, since Argo Server listens on every interface."""

import fcntl
import os
import socket
import struct
import subprocess
import sys

SET_INTERFACE_FLAGS, UP = 0x8914, 1


def only_loopback() -> bool:
    return [name for _, name in socket.if_nameindex()] == ["lo"]


def isolate() -> bool:
    """Starts this command again inside one, if the system allows that. Says whether it is in."""
    if only_loopback():
        with socket.socket() as control:
            fcntl.ioctl(control, SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", UP))
        return True
    unshare = ["unshare", "--net", *(["--map-current-user", "--keep-caps"] if os.geteuid() else [])]
    check = f"from {__name__} import only_loopback; exit(not only_loopback())"
    try:
        subprocess.run([*unshare, sys.executable, "-c", check], check=True)
    except (OSError, subprocess.CalledProcessError):
        return False
    return os.execvp("unshare", [*unshare, *sys.orig_argv])
