"""Lists and searches beside a long history, under the last release and under today's code.

Migrating a million jobs, or loading them into PostgreSQL, takes minutes. So each version's database
is kept for the day, and a run starts from a copy.
"""

import random
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from shutil import copyfile
from statistics import median
from tempfile import TemporaryDirectory

import orjson
import psycopg

from benchmarks import history, load, upgrade, world
from benchmarks.run import Figures, Run
from benchmarks.timing import milliseconds, race
from tests.support.servers import Postgres
from tests.support.stack import Stack

TODAY = "today"
DELETED = f"{load.PAGE}&include_deleted=true"
CHANGES = 20  # between two draws of an open page: five a second, for 4 s
ROUNDS = 5
WORDS = [topic.partition("-")[0] for topic in world.TOPICS]  # each finds one job in six


class SavedPostgres(Postgres):
    """Starts from the files in `archive`."""

    def __init__(self, folder: Path, port: int, archive: Path) -> None:
        super().__init__(folder, port)
        self.archive = archive

    def __enter__(self) -> "SavedPostgres":
        super().__enter__()
        self.processes.stop()
        subprocess.run(["find", self.data, "-mindepth", "1", "-delete"], check=True)
        subprocess.run(["tar", "-xf", self.archive, "-C", self.data], check=True)
        self.process.start()
        self.wait_ready()
        return self


@contextmanager
def installed(
    new_stack: Callable[..., Stack], size: world.Size, source: Path, version: str
) -> Iterator[Run]:
    """That version, with the history of `source`, once it has listed the cluster.

    Its worker is then stopped, since all that it does with a new history would be timed too.
    """
    stack = new_stack(env=upgrade.SETTINGS | _environment(version), fresh=False)
    if stack.postgres:
        archive = postgres_archive(source, version)
        stack.postgres = SavedPostgres(stack.folder / "postgres", stack.postgres.port, archive)
    else:
        copyfile(migrated(source, version), stack.sqlite_file)
    with stack:
        worker = stack.start("worker", "worker")
        stack.wait_synced(timeout=900)
        worker.kill()
        upgrade.vacuum(stack)
        yield Run(stack, size)
    stack.sqlite_file.unlink(missing_ok=True)


def measure(run: Run, name: str) -> Figures:
    """Before each page, as many jobs change as would while an open page waits to be drawn again."""
    admin, dice = run.browser(run.people["admin"]), random.Random(0)
    admin.get(load.PAGE)  # the first page waits for access reviews
    live = sorted(
        uid for (uid,) in run.stack.query("SELECT uid FROM jobs_job WHERE deleted IS NULL")
    )

    def timed(queries: Sequence[str]) -> float:
        taken = []
        for query in queries:
            uids = ", ".join(f"'{uid}'" for uid in dice.sample(live, CHANGES))
            other = "CASE state WHEN 'failed' THEN 'succeeded' ELSE 'failed' END"
            run.stack.query(f"UPDATE jobs_job SET state = {other} WHERE uid IN ({uids})")
            taken.append(milliseconds(partial(admin.get, DELETED + query)))
        return median(taken)

    words = [f"&q={word}" for word in WORDS[:ROUNDS]]
    names = [f"&q={world.job_name(number)}" for number in range(101, 101 + ROUNDS)]
    figures = {
        "first list": timed([""]),
        "list": timed([""] * ROUNDS),
        "first word": timed(words),
        "word": timed(words[-1:] * ROUNDS),
        "first name": timed(names),
        "name": timed(names[-1:] * ROUNDS),
        "found": _old_jobs_found(run),
    }
    return {f"{name} {what}": figure for what, figure in figures.items()}


def against_no_history(run: Run, without_history: Run) -> Figures:
    runs = {"history": run, "no history": without_history}
    jobs = {
        f"{name} {who} jobs": partial(each.browser(person).get, load.PAGE)
        for name, each in runs.items()
        for who, person in each.people.items()
    }
    return race(jobs, rounds=11)


def migrated(source: Path, version: str) -> Path:
    """Today's may be from before the latest migrations, which an install applies as it starts."""
    path = source.with_stem(f"{source.stem}-{version}")
    if not path.exists():
        earlier = migrated(source, history.RELEASE) if version == TODAY else source
        draft = copyfile(earlier, path.with_suffix(".draft"))
        history.migrate(f"sqlite:///{draft}", _environment(version))
        draft.rename(path)
    return path


def postgres_archive(source: Path, version: str) -> Path:
    file = migrated(source, version)
    if (path := file.with_suffix(".tar")).exists():
        return path
    with TemporaryDirectory() as folder, Postgres(folder) as postgres:
        for url in (f"sqlite:///{file}", postgres.url):
            history.migrate(url, _environment(version))
        tables = ["jobs_job", "jobs_ownership", *["jobs_jobstamp"] * (version == TODAY)]
        history.copy_to_postgresql(file, postgres.url, tables)
        with closing(psycopg.connect(postgres.url, autocommit=True)) as database:
            database.execute("VACUUM (FREEZE, ANALYZE)")
        postgres.processes.stop()
        draft = path.with_suffix(".draft")
        subprocess.run(["tar", "-cf", draft, "-C", postgres.data, "."], check=True)
    return draft.rename(path)


def _environment(version: str) -> dict[str, str]:
    return history.TODAY if version == TODAY else history.release_environment(version)


def _old_jobs_found(run: Run) -> float:
    """Of those older than any live job, on which both versions must agree."""
    until = datetime.now(UTC).date() - timedelta(days=world.DAYS + 2)
    search = f"/api/v1/jobs?include_deleted=true&q={WORDS[0]}&until={until}"
    return float(orjson.loads(run.with_token(run.stack.url, "admin").get(search))["count"])
