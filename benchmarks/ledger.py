"""Usage with prices: from the jobs under release 0.2.0, and then from the ledger."""

import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from functools import partial

import orjson
import psutil

from benchmarks import history, load, upgrade, world
from benchmarks.run import Figures, Run
from benchmarks.timing import median_within, race

GROUPINGS = ("day", "label:project", "submitter")
PRICES = {"currency": "USD", "gpus": dict.fromkeys(history.GPU_TYPES, 3), "cpu": 0.03}
COPIED_MONTHS, YEARS = 3, 5


def measure(run: Run, *, scattered: bool) -> Figures:
    """`run` holds the first release's history."""
    stack = run.stack
    upgrade.migrate(run, history.RELEASE)
    upgrade.stop(stack)
    with closing(stack.connect()) as database:
        postgres = bool(stack.postgres)
        history.add_labels_and_uses(database.execute, postgres=postgres, scattered=scattered)
        database.commit()
    set_prices_and_teams(run)
    upgrade.start_again(run)
    figures = _usage(run, "released")
    began = time.perf_counter()
    migration = upgrade.migrate(run)["migration"]
    figures["ledger filled"] = (time.perf_counter() - began) * 1000 - migration
    cpu = psutil.Process(stack.processes["worker"].pid).cpu_times()
    figures["ledger filled CPU"] = (cpu.user + cpu.system) * 1000
    figures |= _usage(run, "ledger")
    if scattered:
        return {f"scattered {name}": figure for name, figure in figures.items()}
    lead = run.browser(run.people["tenant"])
    pages = {"lead's jobs": load.PAGE, "team": f"/teams/{world.group(1)}/"}
    figures |= race({name: partial(lead.get, path) for name, path in pages.items()}, rounds=7)
    return figures | _years(run)


def set_prices_and_teams(run: Run) -> None:
    """For the processes that start from now on."""
    stack = run.stack
    teams = {
        world.group(team): {
            "namespaces": world.namespaces_of(team),
            "budget": {"cost": 10**9, "per": "quarter"},
        }
        for team in range(run.size.teams)
    }
    for name, content in (("PRICES", PRICES), ("TEAMS", teams)):
        (path := stack.sqlite_file.with_name(f"{name}.json")).write_bytes(orjson.dumps(content))
        stack.env[f"PORTHOLE_{name}_FILE"] = str(path)


def _usage(run: Run, name: str) -> Figures:
    paths = {f"{name} by {by}": ("admin", upgrade.USAGE + by) for by in GROUPINGS}
    return {name: median_within(4, page) for name, page in upgrade.pages_of(run, paths).items()}


def _years(run: Run) -> Figures:
    """Copies the sums of the last whole months back in time."""
    now, table = datetime.now(UTC), "ledger_monthsum"
    month = now.year * 12 + now.month - 1
    with closing(run.stack.connect()) as database:
        named = database.execute(f"SELECT * FROM {table} LIMIT 1").description
        others = ", ".join(f'"{one[0]}"' for one in named if one[0] not in ("id", "month"))
        copied = f"FROM {table} WHERE month >= {month - COPIED_MONTHS} AND month < {month}"
        for back in range(COPIED_MONTHS, 12 * YEARS, COPIED_MONTHS):
            database.execute(
                f"INSERT INTO {table} (id, month, {others}) "
                f"SELECT id - {back}, month - {back}, {others} {copied}"
            )
        database.commit()
    upgrade.vacuum(run.stack)
    since = f"{now.year - YEARS}-{now.month:02}"
    paths = {"90 days": f"{upgrade.USAGE}month", "years": f"/usage/?since={since}&by=month"}
    admin = run.browser(run.people["admin"])
    pages: dict[str, Callable[[], object]] = {
        f"ledger {name}": partial(admin.get, path) for name, path in paths.items()
    }
    return race(pages, rounds=3)
