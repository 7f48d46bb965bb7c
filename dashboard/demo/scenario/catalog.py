"""The everyday work of the teams, drawn at random."""

import random
import string
from dataclasses import dataclass
from datetime import datetime, timedelta

from dashboard.demo.scenario import failures, teams
from dashboard.demo.scenario.desk import submit
from dashboard.demo.scenario.manifests import KIND_STATES
from dashboard.demo.scenario.people import ADA, BEN, CHEN, DARA, EMIL, FARAH, GUS, LENA, DemoPerson
from dashboard.demo.scenario.runs import Run, Stage

NOBODY = DemoPerson("", "", "")
NIGHTLY = DemoPerson("", "", teams.NIGHTLY_ACCOUNT)
LANGUAGE = (ADA, ADA, ADA, CHEN, CHEN, DARA, DARA, LENA)
VISION = (BEN, BEN, EMIL, FARAH)


@dataclass(frozen=True)
class Recipe:
    kind: str
    namespace: str
    name: str
    people: tuple[DemoPerson, ...]
    frequency: int
    minutes: int  # a typical run
    pods: int = 1
    gpus: int = 0  # per pod
    title: str = ""
    stages: tuple[Stage, ...] = ()


def _training(gpus: int) -> tuple[Stage, ...]:
    return (
        Stage("fetch-data", 1, cpus=2),
        Stage("preprocess", 2, cpus=8),
        Stage("train", 6, gpus=gpus, cpus=8),
        Stage("evaluate", 2, gpus=1),
        Stage("publish", 1, cpus=1),
    )


CORPUS = (Stage("crawl", 3), Stage("deduplicate", 4, cpus=16), Stage("tokenize", 3, cpus=8))
INDEX = (Stage("export", 1), Stage("embed", 5, gpus=2), Stage("build-index", 2, cpus=8))
SCORES = (Stage("generate", 5, gpus=1), Stage("score", 2), Stage("report", 1, cpus=1))

# fmt: off
RECIPES = (
    Recipe("appwrapper", teams.LANGUAGE_TRAINING, "finetune-7b", LANGUAGE, 9, 240, 2, 4),
    Recipe("appwrapper", teams.LANGUAGE_TRAINING, "lora-sweep", LANGUAGE, 10, 70, 1, 2),
    Recipe("appwrapper", teams.LANGUAGE_TRAINING, "reward-model", LANGUAGE, 5, 150, 1, 4),
    Recipe("appwrapper", teams.LANGUAGE_TRAINING, "nightly-eval", (NIGHTLY,), 3, 40, 1, 1),
    Recipe("pytorchjob", teams.LANGUAGE_TRAINING, "distill-1b", (NOBODY,), 3, 120, 2, 2),
    Recipe("rayjob", teams.LANGUAGE_TRAINING, "tune-optimizer", (NOBODY,), 3, 90, 2, 1),
    Recipe("appwrapper", teams.VISION_TRAINING, "detector-train", VISION, 6, 180, 1, 4),
    Recipe("appwrapper", teams.VISION_TRAINING, "segment-tiles", VISION, 5, 60, 1, 2),
    Recipe("rayjob", teams.VISION_TRAINING, "label-frames", (NOBODY,), 2, 45, 2, 1),
    Recipe("trainjob", teams.LANGUAGE_TRAINING, "preference-tune", LANGUAGE, 4, 130, 2, 1),
    Recipe("jobset", teams.VISION_DEVELOPMENT, "render-scenes", VISION, 3, 65, 2, 1),
    Recipe("job", teams.LANGUAGE_PIPELINES, "quantize", (*LANGUAGE, NOBODY), 4, 25, 1, 1),
    Recipe("mcad", teams.SPEECH_LEGACY, "acoustic-model", (GUS, GUS, NOBODY), 4, 200, 2, 1),
    Recipe("flyte", teams.LANGUAGE_PRODUCTION, "", LANGUAGE, 7, 110,
           title="ranker.workflows.retrain", stages=_training(4)),
    Recipe("flyte", teams.LANGUAGE_PRODUCTION, "", LANGUAGE, 5, 50,
           title="search.workflows.refresh_index", stages=INDEX),
    Recipe("flyte", teams.VISION_DEVELOPMENT, "", VISION, 8, 80,
           title="defects.workflows.train_classifier", stages=_training(2)),
    Recipe("argo", teams.LANGUAGE_PIPELINES, "build-corpus", LANGUAGE, 6, 95, stages=CORPUS),
    Recipe("argo", teams.LANGUAGE_PIPELINES, "benchmark", (*LANGUAGE, NOBODY), 7, 35,
           stages=SCORES),
    Recipe("argo", "ada-workspace", "summarizer", (ADA,), 2, 45,
           title="Summarizer with longer context", stages=_training(1)),
    Recipe("argo", "ben-workspace", "depth-model", (BEN, FARAH), 3, 55,
           title="Depth model on night scenes", stages=_training(1)),
)
# Enough whole-node jobs in the small team's queue to tell how long the next will wait.
WHOLE_NODE = (Recipe("appwrapper", teams.VISION_TRAINING, "depth-train", VISION, 1, 100, 1, 8),)
# fmt: on


def draw(chance: random.Random, created: datetime, recipes: tuple[Recipe, ...] = RECIPES) -> Run:
    recipe = chance.choices(recipes, [each.frequency for each in recipes])[0]
    person = chance.choice(recipe.people)
    facts = {"pods": recipe.pods, "gpus": recipe.gpus, "title": recipe.title, "created": created}
    job = submit(recipe.kind, recipe.namespace, _name(chance, recipe), person, **facts)
    # The small team waits far longer for its GPUs.
    usual_wait = 1500 if recipe.namespace == teams.VISION_TRAINING else 150 if job.queue else 8
    wait = timedelta(seconds=2 + int(usual_wait * chance.lognormvariate(0, 0.7)))
    seconds = recipe.minutes * 60 * chance.uniform(0.5, 1.6)
    run = Run(job, created + wait, timedelta(seconds=int(seconds)), stages=recipe.stages)
    luck = chance.random()
    if luck < 0.14:
        _cut_short(chance, run, "failed")
    elif luck < 0.18 and recipe.kind != "flyte" and "cancelled" in KIND_STATES[recipe.kind]:
        _cut_short(chance, run, "cancelled")
    return run


def _cut_short(chance: random.Random, run: Run, outcome: str) -> None:
    run.outcome = outcome
    run.duration = timedelta(seconds=int(run.duration.total_seconds() * chance.uniform(0.1, 0.8)))
    gpus = run.job.gpus
    if run.stages:
        run.last_stage = chance.randrange(len(run.stages))
        gpus = run.stages[run.last_stage].gpus
    if outcome == "failed":
        run.failure = chance.choice(failures.ON_GPUS if gpus else failures.ON_ANY_MACHINE)


def _name(chance: random.Random, recipe: Recipe) -> str:
    if recipe.kind == "flyte":
        return "f" + "".join(chance.choices(string.ascii_lowercase + string.digits, k=19))
    return f"{recipe.name}-" + "".join(chance.choices("bcdfghjklmnpqrstvwxz2456789", k=5))


def finished_runs(
    seed: str, count: int, first: datetime, last: datetime, recipes: tuple[Recipe, ...] = RECIPES
) -> list[Run]:
    """Runs created after `first` and over by `last`, fewer of them at night and at weekends."""
    chance = random.Random(seed)
    runs: list[Run] = []
    while len(runs) < count:
        created = first + timedelta(seconds=chance.randrange(int((last - first).total_seconds())))
        run = draw(chance, created, recipes)
        busy = created.weekday() < 5 and 7 <= created.hour < 20
        if run.finished and run.finished < last and (busy or chance.random() < 0.35):
            runs.append(run)
    return runs
