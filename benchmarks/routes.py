"""Every page, API route, export and client command, in a cluster that also has queues and teams."""

import html
import re
import subprocess
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from benchmarks import ledger, load, upgrade, world
from benchmarks.run import Figures, Run
from benchmarks.timing import Connection, Refused, median_within, milliseconds
from dashboard.demo.scenario import manifests as build
from dashboard.ops.commands.up import PORTHOLE
from tenants.raw import Json
from tests.support.stack import clean_environment

PREFIX = "route "
SECONDS_EACH = 0.15
UNFINISHED = (
    "SELECT namespace, name, uid, state FROM jobs_job "
    "WHERE kind = 'job' AND state IN ('queued', 'running') AND deleted IS NULL"
)
FAILED = (
    "SELECT namespace, kind, name, uid FROM jobs_job "
    "WHERE namespace = '{}' AND state = 'failed' ORDER BY name LIMIT 1"
)
NO_QUOTA = (
    "couldn't assign flavors to pod set main: "
    "insufficient unused quota for nvidia.com/gpu in flavor a100, 4 more needed"
)
JOB_QUERIES = ("q=resnet", "sort=-gpu_hours", "fold=group", "page=7", "include_deleted=true")
PAGES = (
    *(load.PAGE, "/?mine=true", "/?namespace={namespace}", "/?state=failed&since=7d"),
    *(f"{load.PAGE}&{query}" for query in JOB_QUERIES),
    *(f"{{job}}{part}" for part in ("", "cause/", "images/", "steps/", "pods/", "events/")),
    *("{job}manifest/", "{job}logs/", "/usage/", "/usage/?by=day", "/usage/?since=90d"),
    *("/usage/?by=namespace&then_by=kind", "/usage/statement/", "/teams/", "/teams/{team}/"),
    *("/queues/", "/queues/cluster/", "/queues/where/?gpus=4"),
    *("/capacity/", "/capacity/fleet/", "/capacity/nodes/{node}/"),
    *("/namespaces/", "/namespaces/{namespace}/", "/namespaces/-/person/?user={person}"),
    *(f"/namespaces/-/{page}/" for page in ("people", "review", "why", "changes", "differences")),
    *("/profiles/", "/findings/", "/access/", "/notifications/"),
)
LINKED_EXPORT = re.compile(r'href="(\?[^"]*format=csv[^"]*)"')
COMMANDS = ("jobs", "jobs --state=failed", "job {name}", "usage", "teams")


def measure(run: Run) -> Figures:
    """Leaves out what a person is refused."""
    add_queues_and_teams(run)
    [(namespace, kind, name, uid)] = run.stack.query(FAILED.format(run.namespaces[0]))
    names = {"namespace": namespace, "name": name, "uid": uid, "node": "gpu-0000"}
    names |= {"job": f"/jobs/{namespace}/{kind}/{name}/{uid}/", "team": world.group(1)}
    names |= {"person": world.email(1, 0)}
    figures = {}
    for who in run.people:
        for what, action in _actions(run, who, names):
            with suppress(Refused):
                taken = milliseconds(action)  # the first request may wait for access reviews
                taken = taken if taken > 5000 else median_within(SECONDS_EACH, action)
                figures[f"{PREFIX}{who} {what}"] = taken
    return figures


def add_queues_and_teams(run: Run) -> None:
    upgrade.stop(run.stack)
    world.write(run.cluster, _queues(run))
    ledger.set_prices_and_teams(run)
    upgrade.start_again(run)


def _queues(run: Run) -> Iterator[Json]:
    """A full ClusterQueue for each team, in one cohort. Its batch Jobs have Workloads."""
    yield from (build.resource_flavor(), build.cohort("all"))
    quota, teams = build.amounts(gpus=64, cpus=512, memory_gib=4096), dict[str, str]()
    for team in range(run.size.teams):
        name = world.group(team)
        yield build.cluster_queue(name, quota=quota, used=quota, cohort="all")
        teams |= dict.fromkeys(world.namespaces_of(team), name)
    for namespace, team_name in teams.items():
        yield build.local_queue(namespace, world.QUEUE, cluster_queue=team_name)
    for namespace, name, uid, state in run.stack.query(UNFINISHED):
        place = {"namespace": namespace, "name": name, "uid": uid}
        yield build.workload(
            {"apiVersion": "batch/v1", "kind": "Job", "metadata": place},
            state="admitted" if state == "running" else "pending",
            message=NO_QUOTA,
            queue=world.QUEUE,
            cluster_queue=teams[namespace],
            gpus=4,
        )


def _actions(
    run: Run, who: str, names: dict[str, str]
) -> Iterator[tuple[str, Callable[[], object]]]:
    browser, exported = run.browser(run.people[who]), set()
    for page in PAGES:
        path = page.format_map(names)
        yield page, partial(browser.get, path)
        if (place := path.partition("?")[0]) not in exported:
            exported.add(place)
            for query in _exports(browser, path):
                table = query.rpartition("table=")[2]
                yield f"{page} CSV of {table}", partial(browser.get, place + query)
    api = run.with_token(run.stack.url, who)
    for route in run.stack.api(run.people[who]).get("/api/v1/openapi.json").json()["paths"]:
        yield route, partial(api.get, route.replace("{name}", "{node}").format_map(names))
    token = api.headers["Authorization"].removeprefix("Bearer ")
    settings = clean_environment() | {"PORTHOLE_URL": run.stack.url, "PORTHOLE_TOKEN": token}
    for command in COMMANDS:
        yield f"porthole {command}", partial(_client, command.format_map(names), settings)


def _exports(browser: Connection, path: str) -> list[str]:
    page = browser.request(path).body.decode()
    return sorted({html.unescape(query) for query in LINKED_EXPORT.findall(page)})


def _client(command: str, settings: dict[str, Any]) -> None:
    subprocess.run([*PORTHOLE, *command.split()], env=settings, capture_output=True, check=True)
