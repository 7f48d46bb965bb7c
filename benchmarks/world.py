"""The cluster that is measured: teams of Kubeflow Profiles, full of Argo workflows.

Every job is an Argo workflow, so that Porthole and its peers list the very same objects.
"""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice

from dashboard.demo.cluster import LocalCluster
from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.manifests.objects import now
from dashboard.demo.scenario.seeding import write_backdated
from tenants.raw import Json

NAMESPACES_PER_TEAM = 20
PEOPLE_PER_TEAM = 8
ADMINS = "platform-admins"
DAYS = 60
STATES = {"succeeded": 70, "failed": 15, "running": 10, "queued": 5}


@dataclass(frozen=True)
class Size:
    name: str
    jobs: int
    namespaces: int  # each has five bindings

    @property
    def teams(self) -> int:
        return self.namespaces // NAMESPACES_PER_TEAM


SIZES = {
    size.name: size
    for size in (Size("tiny", 400, 40), Size("usual", 10_000, 500), Size("large", 100_000, 2_000))
}


def group(team: int) -> str:
    return f"team-{team}"


def email(team: int, member: int) -> str:
    return f"person-{team}-{member}@example.org"


def namespace(number: int) -> str:
    return f"project-{number:04}"


def namespaces_of(team: int) -> list[str]:
    first = team * NAMESPACES_PER_TEAM
    return [namespace(number) for number in range(first, first + NAMESPACES_PER_TEAM)]


def job_place(size: Size, number: int) -> tuple[str, str]:
    return namespace(number % size.namespaces), f"run-{number:06}"


def fill(cluster: LocalCluster, size: Size) -> None:
    objects = _objects(size)
    while batch := list(islice(objects, 2000)):
        write_backdated(cluster, batch)


def _objects(size: Size) -> Iterator[Json]:
    dice, today = random.Random(0), now()
    yield from build.kubeflow_roles()
    rules = [
        build.rule("", "namespaces", "pods"),
        build.rule("workload.codeflare.dev", "appwrappers"),
        build.rule("flyte.lyft.com", "flyteworkflows"),
        build.rule("argoproj.io", "workflows"),
        build.rule("kueue.x-k8s.io", "workloads", "localqueues"),
    ]
    yield build.role("", "member", rules)
    yield build.binding("", ADMINS, "cluster-admin", groups=[ADMINS])
    for number in range(size.namespaces):
        yield from _profile(number, today - timedelta(days=DAYS + 1))
    for number in range(size.jobs):
        yield _job(size, number, dice, today)


def _profile(number: int, founded: datetime) -> Iterator[Json]:
    name, team = namespace(number), number // NAMESPACES_PER_TEAM
    owner, guest = (email(team, (number + step) % PEOPLE_PER_TEAM) for step in (0, 1))
    profile = build.profile(name, owner, quota={"cpu": "64"}, created=founded)
    yield from build.profile_objects(profile)
    if number % 10 == 0:  # so that the audit has findings to show
        profile["spec"]["owner"]["name"] = guest
    yield profile
    yield from build.contributor(name, guest, created=founded)
    yield build.binding(name, "team", "member", groups=[group(team)], created=founded)


def _job(size: Size, number: int, dice: random.Random, today: datetime) -> Json:
    [state] = dice.choices(list(STATES), list(STATES.values()))
    ended = state in ("succeeded", "failed")
    created = today - timedelta(hours=dice.uniform(4, DAYS * 24 if ended else 24))
    marks = [created + timedelta(minutes=minutes) for minutes in (1, 11, dice.randrange(12, 200))]
    steps = (
        build.Step("prepare", "succeeded", marks[0], marks[1]),
        build.Step("train", state, marks[1], marks[2] if ended else None, dice.choice((1, 4, 8))),
    )
    team = number % size.namespaces // NAMESPACES_PER_TEAM
    return build.job(
        "argo",
        *job_place(size, number),
        state=state,
        submitter=email(team, dice.randrange(PEOPLE_PER_TEAM)),
        created=created,
        started=None if state == "queued" else marks[0],
        finished=marks[2] if ended else None,
        steps=() if state == "queued" else steps,
        message="OOMKilled (exit code 137)" if state == "failed" else "",
        env={"DATASET": f"s3://datasets/corpus-{number % 97}"},
    )
