"""Runs that belong together, and one that nobody stopped last month."""

import random
from datetime import datetime, timedelta

from dashboard.demo.scenario import catalog, failures, teams
from dashboard.demo.scenario.desk import LONG, submit
from dashboard.demo.scenario.manifests.objects import digest, resource
from dashboard.demo.scenario.people import ADA, EMIL
from dashboard.demo.scenario.runs import Run

SWEEP, SWEEP_SIZE = "lr-sweep-", 40
LEARNING_RATES = ("1e-5", "3e-5", "1e-4", "3e-4", "1e-3", "3e-3", "1e-2", "3e-2")
NIGHTLY, NIGHTS, FAILED_NIGHTS = "nightly-regression", 21, 4
STALLED = "video-pretrain-stalled"


def sweep(now: datetime) -> list[Run]:
    """Two lanes of trials, the last of which still run. The highest learning rate diverges."""
    chance, runs = random.Random("sweep"), []
    submitted = now - timedelta(hours=9)
    lanes = [submitted + timedelta(seconds=SWEEP_SIZE + 20)] * 2
    for number in range(SWEEP_SIZE):
        rate = LEARNING_RATES[-1 - number % len(LEARNING_RATES)]
        job = submit(
            "job",
            teams.LANGUAGE_PIPELINES,
            SWEEP + digest(SWEEP, str(number))[:5],
            ADA,
            gpus=1,
            created=submitted + timedelta(seconds=number),
            command=("python", "train.py", f"--learning-rate={rate}"),
            labels={"learning-rate": rate},
            generate_name=SWEEP,
        )
        run = Run(job, lanes[number % 2], timedelta(seconds=chance.randint(1300, 1600)))
        if rate == LEARNING_RATES[-1]:
            run.outcome, run.failure = "failed", failures.DIVERGED
        if number >= SWEEP_SIZE - len(lanes):
            run.duration = LONG
        lanes[number % 2] += run.duration + timedelta(seconds=5)
        runs.append(run)
    return runs


def nightly(now: datetime) -> list[Run]:
    """A CronWorkflow's runs, newest first. A new image has not found its data for some nights."""
    chance, runs = random.Random("nightly"), []
    namespace = teams.LANGUAGE_PIPELINES
    schedule = resource("argoproj.io/v1alpha1", "CronWorkflow", namespace, NIGHTLY)
    # An hour after 02:00, that night's run is over.
    latest = (now - timedelta(hours=3)).replace(hour=2, minute=0, second=0)
    for night in range(NIGHTS):
        created = latest - timedelta(days=night)
        job = submit(
            "argo",
            namespace,
            f"{NIGHTLY}-{created.timestamp():.0f}",
            ADA,
            created=created,
            image=f"registry.example.org/ml/scorer:{'3.1' if night < FAILED_NIGHTS else '3.0'}",
            labels={"workflows.argoproj.io/cron-workflow": NIGHTLY},
            owner=schedule,
        )
        duration = timedelta(seconds=chance.randint(2100, 2700))
        run = Run(job, created + timedelta(seconds=4), duration, stages=catalog.SCORES)
        if night < FAILED_NIGHTS:
            run.outcome, run.failure, run.last_stage = "failed", failures.MISSING_DATA, 1
            run.duration -= timedelta(minutes=14)
        runs.append(run)
    return runs


def stalled(now: datetime) -> Run:
    """A job that deadlocked after two hours, and kept a whole node for four days."""
    created = (now.replace(day=1) - timedelta(days=1)).replace(day=9, hour=16, minute=40, second=0)
    job = submit("appwrapper", teams.VISION_TRAINING, STALLED, EMIL, gpus=8, created=created)
    started = created + timedelta(minutes=25)
    return Run(job, started, timedelta(days=4), "failed", failures.NCCL_TIMEOUT)
