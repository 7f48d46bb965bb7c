"""Copies of an empty, migrated database. Migrating takes seconds, so it is done once and kept."""

import fcntl
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from pathlib import Path

from dashboard.ops.commands.up import PORTHOLE
from tests.support.processes import clean_environment
from tests.support.servers import Postgres, postgres_program

ROOT = Path(__file__).parents[2]
KEPT = ROOT / ".pytest_cache/migrated"
# All that decides what `migrate` leaves in an empty database.
INPUTS = (
    *("dashboard/**/migrations/*.py", "tenants/**/migrations/*.py", "dashboard/jobs/indexes.py"),
    *("dashboard/settings.py", "requirements.lock", "tests/support/migrated.py"),
)


def copy_to_sqlite(path):
    with _kept("sqlite3", _make_sqlite) as kept:
        shutil.copy(kept, path)


def copy_to_postgresql(url):
    with _kept("sql", _make_dump) as kept:
        _run(_tool("psql"), "--no-psqlrc", "--set=ON_ERROR_STOP=1", f"--file={kept}", url)


def _make_sqlite(path):
    _migrate(f"sqlite:///{path}", path.parent)


def _make_dump(path):
    with Postgres(path.parent) as postgres:
        _migrate(postgres.url, path.parent)
        _run(_tool("pg_dump"), f"--file={path}", postgres.url)


@contextmanager
def _kept(suffix, make):
    """The first of pytest's workers makes the file, while the others wait."""
    KEPT.mkdir(parents=True, exist_ok=True)
    kept = KEPT / f"{_digest()}.{suffix}"
    with (KEPT / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not kept.exists():
            for outdated in KEPT.glob(f"*.{suffix}"):
                outdated.unlink()
            with tempfile.TemporaryDirectory(dir=KEPT) as folder:
                make(draft := Path(folder, kept.name))
                draft.rename(kept)
        yield kept


@cache
def _digest():
    paths = sorted(path for pattern in INPUTS for path in ROOT.glob(pattern))
    return sha256(b"".join(path.name.encode() + path.read_bytes() for path in paths)).hexdigest()


def _migrate(url, folder):
    _run(*PORTHOLE, "migrate", DATABASE_URL=url, PORTHOLE_DATA_DIR=str(folder))


def _tool(name):
    return postgres_program().with_name(name)


def _run(*command, **env):
    done = subprocess.run(command, env=clean_environment() | env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
