"""The real product as processes, in front of a cluster and a provider."""

import os
import sqlite3
from contextlib import ExitStack, closing, suppress

import psycopg
import requests

from dashboard.demo.sign_in import person_claims
from dashboard.ops.commands.up import PORTHOLE
from dashboard.ops.processes import LOOPBACK, Supervisor, free_port, is_listening, wait_until
from tests.support import migrated
from tests.support.processes import clean_environment
from tests.support.servers import Postgres, Redis


class Session(requests.Session):
    """Takes paths as well as whole URLs."""

    def __init__(self, url, ca_file=None):
        super().__init__()
        self.url, self.trust_env, self.verify = url, False, str(ca_file) if ca_file else True

    def request(self, method, url, **options):
        options.setdefault("timeout", 60)
        return super().request(method, self.url + url if url.startswith("/") else url, **options)

    def sign_in(self, **form):
        """Runs the browser's side of the code flow, sending `form` to the provider's page."""
        prompt = self.get("/sign-in/start/", allow_redirects=False)
        assert prompt.is_redirect, prompt.text
        landed = self.post(prompt.headers["Location"], data=form)
        assert landed.status_code in (200, 503), landed.text  # 503 until the first sync
        return self


class Stack:
    """`processes` holds `web`, `beat` and one child for each of `workers`.

    `workers` maps a name to its arguments, such as {"tasks": ["--only=tasks"]}.
    `fresh` starts from a copy of today's empty database, where otherwise `migrate` runs.
    A person is a dict of claims, a demo Person, or the `sub` of someone the provider knows.
    """

    def __init__(
        self,
        folder,
        cluster,
        provider,
        *,
        env=None,
        database=None,
        workers=None,
        web_processes=1,
        fresh=True,
    ):
        self.folder, self.cluster, self.provider = folder, cluster, provider
        self.database = database or os.environ.get("PORTHOLE_TEST_DATABASE", "sqlite")
        self.workers = {"worker": []} if workers is None else workers
        self.web_processes, self.fresh = web_processes, fresh
        self.port = free_port()
        self.url = f"http://{LOOPBACK}:{self.port}"
        self.processes = Supervisor(folder / "logs")
        self.redis = Redis(folder / "redis")
        self.postgres = Postgres(folder / "postgres") if self.database == "postgresql" else None
        self.sqlite_file = folder / "porthole.sqlite3"
        self.env = {
            **clean_environment(),
            **provider.environment(),
            "KUBECONFIG": str(cluster.porthole_kubeconfig()),
            "DATABASE_URL": self.postgres.url if self.postgres else f"sqlite:///{self.sqlite_file}",
            "REDIS_URL": self.redis.url,
            "PORTHOLE_URL": self.url,
            "PORTHOLE_DATA_DIR": str(folder / "data"),
            **(env or {}),
        }

    def __enter__(self):
        with ExitStack() as stack:
            stack.enter_context(self.redis)
            if self.postgres:
                stack.enter_context(self.postgres)
            stack.callback(self._kill_all)
            self._migrate()
            for name, arguments in self.workers.items():
                self.start(name, "worker", *arguments)
            self.start("beat", "beat")
            self.start("web", "web", f"--port={self.port}", f"--processes={self.web_processes}")
            self.wait_serving()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception):
        self._stack.close()

    def start(self, name, *arguments):
        """Adds a `porthole` process."""
        return self.processes.start(name, [*PORTHOLE, *arguments], env=self.env)

    def wait_serving(self):
        self.processes["web"].wait_ready(lambda: is_listening(self.port))

    def wait_synced(self, timeout=120):
        session = self.api({"sub": "observer", "email": "observer@example.org"})

        def synced():
            with suppress(requests.ConnectionError):
                return session.get("/api/v1/status").json().get("synced")
            return False

        try:
            wait_until(synced, "the cache to fill", timeout)
        except TimeoutError as error:
            error.add_note(self.logs()[-5000:])
            raise
        return self

    def stranger(self):
        return Session(self.url, self.provider.ca_file)

    def api(self, person):
        """A session that sends the person's ID token."""
        session = self.stranger()
        session.headers["Authorization"] = f"Bearer {self.provider.id_token(self._sub(person))}"
        return session

    def signed_in(self, person):
        """A session that holds the person's cookie."""
        return self.stranger().sign_in(sub=self._sub(person))

    def connect(self):
        """A new DB-API connection to the product's database."""
        if self.postgres:
            return psycopg.connect(self.postgres.url, autocommit=True)
        return sqlite3.connect(self.sqlite_file, timeout=30, isolation_level=None)

    def query(self, sql):
        with closing(self.connect()) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else []

    def logs(self):
        return "".join(f"== {c.name}\n{c.output()}" for c in self.processes.children.values())

    def _migrate(self):
        if self.fresh and self.env["DATABASE_URL"] == f"sqlite:///{self.sqlite_file}":
            migrated.copy_to_sqlite(self.sqlite_file)
            return
        if self.fresh and self.postgres:
            migrated.copy_to_postgresql(self.postgres.url)
        self.processes.run("migrate", [*PORTHOLE, "migrate"], env=self.env)  # it sets up the role

    def _sub(self, person):
        if isinstance(person, str):
            return person
        claims = person if isinstance(person, dict) else person_claims(person)
        self.provider.add_person(claims)
        return claims["sub"]

    def _kill_all(self):
        for child in self.processes.children.values():
            child.kill()
