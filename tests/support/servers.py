"""Real Redis and PostgreSQL servers. Each is a context manager with `.url` and `.process`."""

import os
import shutil
import signal
import tempfile
from pathlib import Path

import psycopg
import redis

from dashboard.processes import LOOPBACK, Supervisor, free_port, is_listening
from dashboard.programs import program

# PostgreSQL refuses to run as root, and no other user can enter root's folders.
POSTGRES_USER = "nobody" if os.geteuid() == 0 else None


def postgres_program():
    return program("postgres", Path("/var/cache/porthole") if POSTGRES_USER else None)


class Redis:
    def __init__(self, folder, port=None):
        self.folder, self.port = Path(folder), port or free_port()
        self.url = f"redis://{LOOPBACK}:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)
        self.processes = Supervisor(self.folder)

    def __enter__(self):
        options = ["--bind", LOOPBACK, "--port", str(self.port), "--dir", self.folder, "--save", ""]
        self.process = self.processes.start("redis", [program("redis-server"), *options])
        self.wait_ready()
        return self

    def __exit__(self, *exception):
        self.client.close()
        self.processes.stop()

    def wait_ready(self):
        self.process.wait_ready(lambda: is_listening(self.port))


class Postgres:
    """Its superuser is `porthole`, with no password. Only the logs go to `folder`."""

    def __init__(self, folder, port=None):
        self.port = port or free_port()
        self.url = f"postgresql://porthole@{LOOPBACK}:{self.port}/postgres"
        self.processes = Supervisor(Path(folder))

    def __enter__(self):
        user, postgres = POSTGRES_USER, postgres_program()
        self.data = tempfile.mkdtemp(prefix="porthole-postgres-")
        if user:
            shutil.chown(self.data, user)
        create = ["--username=porthole", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8"]
        initdb = [postgres.with_name("initdb"), *create, "--no-sync", self.data]
        self.processes.run("initdb", initdb, user=user)
        options = ["-D", self.data, "-h", LOOPBACK, "-p", str(self.port), "-k", "", "-F"]
        self.process = self.processes.start(
            "postgres", [postgres, *options, "-N", "300"], user=user, stop_signal=signal.SIGINT
        )
        self.wait_ready()
        return self

    def __exit__(self, *exception):
        self.processes.stop()
        shutil.rmtree(self.data, ignore_errors=True)

    def wait_ready(self):
        def accepts():
            try:
                psycopg.connect(self.url, connect_timeout=2).close()
            except psycopg.OperationalError:
                return False
            return True

        self.process.wait_ready(accepts)
