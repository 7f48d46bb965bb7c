"""What to ask for next time, from a peak and a request. Pure."""

from collections.abc import Callable
from math import ceil
from typing import NamedTuple

from dashboard.kinds.units import GIB, MIB
from dashboard.measured.peaks import Amounts, Size
from dashboard.ui import formats

HEADROOM = 1.25
FAR_APART = 2
LEAST_SHARE = 0.75  # of the job's run, and of its pods' minutes, that must have samples
# A job that has not finished its work may have its hungriest part ahead.
LEAST_SECONDS_IF_DONE, LEAST_SECONDS = 600, 3600
TOO_FEW, TOO_SHORT = "Too few samples", "Too short a run to say"
FITS, OUT_OF_MEMORY = "The same", "More: it ran out"


class Resource(NamedTuple):
    label: str
    spell: Callable[[float | None], str]
    unit: float  # the least change that is worth making
    small_step: float  # what amounts under one unit are rounded up to
    tolerated: float  # how many times its request a pod may use before it should ask for more


CPU = Resource("CPUs", formats.number, 1, 0.1, FAR_APART)
# A node that runs low evicts the pods that use more than they asked for.
MEMORY = Resource("Memory", formats.size, GIB, 128 * MIB, 1)


class JobFacts(NamedTuple):
    """What is known of the whole job."""

    sampled_share: float
    succeeded: bool
    unwell: bool  # the job failed or is in trouble, so it may not have reached its peak
    ran_out_of_memory: bool  # an attempt ended so, and all its pods ask for the same
    was_killed: bool  # some container was killed, as when memory runs out


class Suggestion(NamedTuple):
    amount: float | None
    instead: str = ""  # what to say without an amount


def suggest(resource: Resource, size: Size, job: JobFacts) -> Suggestion:
    used, request = amounts(resource, size)
    if resource is MEMORY and job.ran_out_of_memory:
        return Suggestion(None, OUT_OF_MEMORY)
    if resource is MEMORY and job.was_killed:  # samples miss the spike that kills
        return Suggestion(None, "No less")
    covered = used.steps >= LEAST_SHARE * size.steps and job.sampled_share >= LEAST_SHARE
    if request is None or not covered:
        return Suggestion(None, TOO_FEW)
    if used.seconds < (LEAST_SECONDS_IF_DONE if job.succeeded else LEAST_SECONDS):
        return Suggestion(None, TOO_SHORT)
    wanted = _rounded_up(used.peak * HEADROOM, resource)
    if used.peak > request * resource.tolerated and used.peak - request >= resource.small_step:
        return Suggestion(wanted)
    if wanted > request / FAR_APART or request - wanted < resource.unit:
        return Suggestion(None, FITS)
    if job.unwell:
        return Suggestion(None, "Unknown until it runs well")
    return Suggestion(None, TOO_FEW) if size.too_brief else Suggestion(wanted)


def amounts(resource: Resource, size: Size) -> tuple[Amounts, float | None]:
    """What was used, and what was requested."""
    return (size.cpu, size.request.cpus) if resource is CPU else (size.memory, size.request.memory)


def _rounded_up(amount: float, resource: Resource) -> float:
    step = resource.unit if amount > resource.unit else resource.small_step
    return round(max(1, ceil(amount / step)) * step, 6)
