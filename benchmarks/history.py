"""Deleted jobs, written straight into a database of the first release.

That one database, once migrated, serves the last release and today's code.
"""

import random
import shutil
import sqlite3
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

import orjson
import psycopg

from benchmarks import world
from dashboard.demo.scenario.manifests.objects import uid_for
from dashboard.ops.programs import user_cache
from tests.support.stack import clean_environment

FIRST_RELEASE, RELEASE = "c7822ee", "2e6dc83"
TODAY = {"PYTHONPATH": str(Path(__file__).parents[1])}
DAYS = 99  # a million jobs at 10,000 a day, less the live ones
CACHE = user_cache() / "benchmark"
TABLES = ("jobs_job", "jobs_span")
STAMP = "porthole.dev/submitter"
# The share of each kind that the release knew. Each AppWrapper also owns a PyTorchJob.
KINDS = {"argo": 35, "flyte": 20, "pytorchjob": 15, "appwrapper": 10, "rayjob": 7, "notebook": 3}
STATES = {"succeeded": 78, "failed": 17, "cancelled": 5}
GPU_TYPES = ("NVIDIA-A100-SXM4-80GB", "NVIDIA-H100-80GB-HBM3")
Row = dict[str, Any]


def release_environment(release: str) -> dict[str, str]:
    """With this, `python -m dashboard` runs the release, which comes from git's history."""
    folder = CACHE / release
    if not folder.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        archive = folder.with_suffix(".zip")
        export = ["git", "archive", f"--output={archive}", release]
        subprocess.run(export, cwd=Path(__file__).parents[1], check=True)
        shutil.unpack_archive(archive, folder)
        archive.unlink()
    return {"PYTHONPATH": str(folder)}


def migrate(url: str, version: dict[str, str]) -> None:
    settings = version | {"DATABASE_URL": url, "PORTHOLE_SECRET_KEY": "benchmark" * 4}
    command = [sys.executable, "-P", "-m", "dashboard", "migrate"]
    subprocess.run(command, env=clean_environment() | settings, check=True, stdout=sys.stderr)


def sqlite_file(size: world.Size, jobs: int, *, scattered: bool = False) -> Path:
    """A database with this many deleted jobs. It is made once a day, since it ends at midnight."""
    midnight = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    stem = f"{'scattered' if scattered else 'habitual'}-{jobs}-in-{size.namespaces}"
    path = CACHE / f"{stem}-{midnight:%F}.sqlite3"
    if path.exists():
        return path
    settings = release_environment(FIRST_RELEASE)
    for older in CACHE.glob(f"{stem}-*"):
        older.unlink()
    draft = path.with_suffix(".draft")
    migrate(f"sqlite:///{draft}", settings)
    with closing(sqlite3.connect(draft)) as database:
        database.executescript("PRAGMA journal_mode=OFF; PRAGMA cache_size=-1000000")
        _fill(database, _jobs(size, jobs, midnight.timestamp(), scattered))
        database.execute("PRAGMA journal_mode=WAL")
    return draft.rename(path)


def copy_to_postgresql(source: Path, url: str, tables: Sequence[str] = TABLES) -> None:
    """Into the same version's tables. Building indexes afterwards is several times faster."""
    with closing(sqlite3.connect(source)) as sqlite, psycopg.connect(url) as postgres:
        postgres.execute("SET maintenance_work_mem = '1GB'; SET timezone = 'UTC'")
        postgres.execute("SET session_replication_role = replica")  # no foreign keys or triggers
        indexes = postgres.execute(
            "SELECT indexname, indexdef FROM pg_indexes"
            " WHERE tablename = ANY(%s) AND indexname NOT IN (SELECT conname FROM pg_constraint)",
            [list(tables)],
        ).fetchall()
        for name, _ in indexes:
            postgres.execute(f"DROP INDEX {name}")
        for table in tables:
            columns = [f'"{name}"' for name in _columns(sqlite, table)]
            values = ", ".join(rf"coalesce({column}, '\N')" for column in columns)
            line = "\t".join(["%s"] * len(columns))
            lines = sqlite.execute(f"SELECT printf('{line}\n', {values}) FROM {table}")
            with postgres.cursor().copy(f"COPY {table} ({', '.join(columns)}) FROM STDIN") as copy:
                while batch := lines.fetchmany(1000):
                    copy.write("".join(text for (text,) in batch))
        for _, definition in indexes:
            postgres.execute(definition)


def add_labels_and_uses(
    execute: Callable[[str], object], *, postgres: bool, scattered: bool
) -> None:
    """To the migrated history: what the release could not store, as if it had been kept.

    Each job gets five labels, among them one of 256 projects and an id of its own. Each with GPUs
    gets a type, and a use for every hour of the clock that it held them.
    """
    least = "LEAST" if postgres else "MIN"
    # A namespace has two projects, one cost centre and one type of GPU, unless they are scattered.
    home = "uid" if scattered else "namespace_uid"
    project = f"'project-' || substr({home}, CASE WHEN uid < 'c' THEN 1 ELSE 2 END, 2)"
    centre = f"'cc-' || substr({home}, 3, 1)"
    labels = f"""{"jsonb_build_object" if postgres else "json_object"}(
        'cost-center', {centre}, 'project', {project}, 'kueue.x-k8s.io/queue-name', queue,
        'batch.kubernetes.io/controller-uid', uid, 'workflows.argoproj.io/phase', phase)"""
    gpu_type = f"CASE WHEN {{}} < '8' THEN '{GPU_TYPES[0]}' ELSE '{GPU_TYPES[1]}' END"
    idle = "CASE WHEN substr({}, 4, 1) < '2' THEN 0.9 ELSE 0.05 END"
    old = "name LIKE '%-old' AND deleted IS NOT NULL"
    execute(
        f"""UPDATE jobs_job SET labels = {labels},
            search = search || ' cost-center=' || {centre} || ' project=' || {project},
            gpu_type = CASE WHEN gpu_seconds > 0 THEN {gpu_type.format(home)} ELSE '' END,
            memory_seconds = 4 * cpu_seconds, measured_gpu_seconds = gpu_seconds,
            idle_gpu_seconds = gpu_seconds * {idle.format("uid")},
            busy_gpu_seconds = gpu_seconds * 0.8 * (1 - {idle.format("uid")}) WHERE {old}"""
    )
    its_job_s_type = "(SELECT gpu_type FROM jobs_job WHERE uid = job_id)"
    spans = f"job_id IN (SELECT uid FROM jobs_job WHERE {old})"
    execute(
        f"""UPDATE jobs_span SET memory = 4 * cpus,
            gpu_type = CASE WHEN gpus > 0 THEN {its_job_s_type} ELSE '' END
            WHERE {spans}"""
    )
    hour = "FLOOR(start / 3600)" if postgres else "CAST(start / 3600 AS INTEGER)"
    execute(
        f"""WITH RECURSIVE hours (job_id, gpu_type, gpus, low, high, last) AS (
              SELECT job_id, gpu_type, gpus, start, {least}("end", ({hour} + 1) * 3600), "end"
              FROM jobs_span WHERE gpus > 0 AND "end" > start AND {spans}
              UNION ALL SELECT job_id, gpu_type, gpus, high, {least}(last, high + 3600), last
              FROM hours WHERE high < last)
            INSERT INTO jobs_use (job_id, gpu_type, start, "end", measured, idle, busy)
            SELECT job_id, gpu_type, low, high, gpus * (high - low),
              gpus * (high - low) * {idle.format("job_id")},
              gpus * (high - low) * 0.8 * (1 - {idle.format("job_id")})
            FROM hours ORDER BY low"""
    )


def _columns(database: sqlite3.Connection, table: str) -> list[str]:
    return [name for _, name, *_ in database.execute(f"PRAGMA table_info({table})") if name != "id"]


def _fill(database: sqlite3.Connection, jobs: Iterator[tuple[Row, list[Any]]]) -> None:
    columns = _columns(database, "jobs_job")
    add_job = f"INSERT INTO jobs_job VALUES ({', '.join('?' * len(columns))})"
    add_span = 'INSERT INTO jobs_span (job_id, start, "end", gpus, cpus) VALUES (?, ?, ?, ?, ?)'
    while batch := list(islice(jobs, 10_000)):
        database.executemany(add_job, ([job.get(name, "") for name in columns] for job, _ in batch))
        database.executemany(add_span, ((job["uid"], *s) for job, spans in batch for s in spans))
    database.commit()


def _jobs(
    size: world.Size, count: int, end: float, scattered: bool
) -> Iterator[tuple[Row, list[Any]]]:
    """Oldest first, each with its spans."""
    dice, made = random.Random(3), 0
    homes = [uid_for("v1", "Namespace", "", world.namespace(n)) for n in range(size.namespaces)]
    submissions = _submissions(size, dice, scattered)
    while made < count:
        (person, home, kind), created = next(submissions), end - DAYS * 86400 * (1 - made / count)
        job, spans = _life(kind, float(int(created)), end, dice)
        job |= {"namespace": world.namespace(home), "namespace_uid": homes[home]}
        family = [job | _identity(kind, made, job["namespace"]) | _submitter(person)]
        if kind == "appwrapper" and made + 1 < count:
            child = job | _identity("pytorchjob", made + 1, job["namespace"]) | _submitter("")
            family.append(child | {"owner_uid": family[0]["uid"], "owner_kind": kind})
        yield from ((member, spans) for member in family)
        made += len(family)


def _submissions(
    size: world.Size, dice: random.Random, scattered: bool
) -> Iterator[tuple[str, int, str]]:
    """A person, a namespace and a kind for each job.

    Each person has three namespaces and two kinds, and mostly uses the first of each. Some submit
    far more than others. If `scattered`, every job draws all of these anew, which defeats any sum.
    """

    def habits(team: int) -> tuple[list[int], list[str]]:
        first = team * world.NAMESPACES_PER_TEAM
        homes = dice.sample(range(first, first + world.NAMESPACES_PER_TEAM), 3)
        return homes, dice.choices(list(KINDS), list(KINDS.values()), k=2)

    people = [
        (world.email(team, member), team, habits(team))
        for team in range(size.teams)
        for member in range(world.PEOPLE_PER_TEAM)
    ]
    keenness = list(accumulate(1 if scattered else dice.lognormvariate(0, 1) for _ in people))
    while True:
        [(person, team, usual)] = dice.choices(people, cum_weights=keenness)
        homes, kinds = habits(team) if scattered else usual
        yield person, dice.choices(homes, (16, 3, 1))[0], dice.choices(kinds, (9, 1))[0]


def _life(kind: str, created: float, end: float, dice: random.Random) -> tuple[Row, list[Any]]:
    """Most jobs wait a minute and run for an hour. One in a hundred runs for over a day."""
    [state] = dice.choices(list(STATES), list(STATES.values()))
    started = min(end, created + int(dice.lognormvariate(4, 2)))
    finished = min(end, started + 1 + int(dice.lognormvariate(8, 1.5)))
    gpus, cpus = float(dice.choice((0, 1, 1, 4, 8))), float(dice.choice((2, 8, 32)))
    spans = [(started, finished, gpus, cpus)]
    if kind in ("argo", "flyte"):
        prepared = started + (finished - started) // 5
        spans = [(started, prepared, 0.0, 1.0), (prepared, finished, gpus, cpus)]
    engine_history = {"start": started, "finish": finished, "closed": spans, "floor": finished}
    ended = [state.title(), "True", state.title(), "", _time(finished)]
    return {
        "version": 1,
        "created": _time(created),
        "started": _time(started),
        "finished": _time(finished),
        "deleted": _time(min(end, finished + dice.randrange(86400))),
        "state": state,
        "last_state": state,
        "phase": state.title(),
        "message": "OOMKilled (exit code 137)" if state == "failed" else "",
        **dict.fromkeys(("retries", "progress_done", "progress_total")),
        "gpus": gpus,
        "cpus": cpus,
        "memory": cpus * 2**32,
        "usage_incomplete": dice.random() < 0.01,
        "components": "[]",
        "conditions": orjson.dumps([ended]).decode(),
        "ledger": orjson.dumps(engine_history).decode(),
    }, spans


def _identity(kind: str, number: int, namespace: str) -> Row:
    name = f"{world.job_name(number)}-old"
    queue = "" if kind in ("argo", "flyte", "notebook") else world.QUEUE
    return {
        "uid": uid_for("history", name),
        "kind": kind,
        "resource": world.RESOURCES[kind],
        "name": name,
        "queue": queue,
        "search": f"{name} {namespace} {queue}".strip(),
        "pod_selector": f"job-name={name}",
    }


def _submitter(person: str) -> Row:
    if not person:
        return {"evidence": "[]", "submitter_trust": "unknown"}
    return {
        **dict.fromkeys(("submitter", "submitter_username", "submitter_folded"), person),
        "submitter_trust": "self-declared",
        "submitter_source": STAMP,
        "evidence": orjson.dumps([[STAMP, person, "exact", "policy"]]).decode(),
    }


def _time(seconds: float) -> str:
    """As Django stores it in SQLite."""
    return datetime.fromtimestamp(seconds, UTC).isoformat(" ")[:19]
