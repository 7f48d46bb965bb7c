"""For four weeks, two people have had more work for the L4 nodes than those could do."""

import random
from datetime import datetime, timedelta

from dashboard.demo.scenario.desk import submit
from dashboard.demo.scenario.manifests.objects import digest
from dashboard.demo.scenario.people import EMIL, FARAH
from dashboard.demo.scenario.queues import CPU_BOUND_NODE, EMPTY_NODE
from dashboard.demo.scenario.runs import Run

NAME = "caption-archive-"
LASTED = timedelta(days=28)
EACH_JOB = {"gpus": 4, "cpus": 16, "memory_gib": 96, "generate_name": NAME}
LANES = {EMPTY_NODE: (EMIL, "emil-workspace"), CPU_BOUND_NODE: (FARAH, "farah-workspace")}


def backlog(now: datetime) -> list[Run]:
    """Each run starts when the one before it ends, after a wait that grows by the week."""
    chance, runs = random.Random("backlog"), list[Run]()
    for node, (person, namespace) in LANES.items():
        began = started = now - LASTED
        while (left := now - timedelta(hours=3) - started) > timedelta(0):
            duration = min(left, timedelta(minutes=chance.randint(14 * 60, 30 * 60)))
            waited = (started - began) / LASTED * chance.uniform(20, 44) * 3600
            name = NAME + digest(NAME, str(len(runs)))[:5]
            created = started - timedelta(seconds=2 + int(waited))
            job = submit("job", namespace, name, person, created=created, **EACH_JOB)
            runs.append(Run(job, started, duration, nodes=(node,)))
            started += duration + timedelta(seconds=5)
    return runs
