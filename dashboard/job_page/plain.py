"""The top of a job's page as plain text, from the page's own templates so that the two agree."""

import re
from typing import Any

from django.template.defaultfilters import pluralize
from django.template.loader import render_to_string
from django.utils.text import capfirst

from dashboard.job_list.notes import as_text
from dashboard.job_page import parts, words
from dashboard.job_page.family import Family
from dashboard.job_page.last_success import Comparison, compare
from dashboard.job_page.links import log_store_url
from dashboard.job_page.problems import try_reading
from dashboard.job_page.reads import LiveJob
from dashboard.jobs.multikueue import where_it_runs
from dashboard.queues import waiting
from dashboard.queues.notes import waiting_note
from dashboard.queues.outlook import Neighbours, Outlook
from dashboard.queues.visibility import Place, ahead_of, place_of
from dashboard.ui import formats
from tenants.access.cluster_viewer import ClusterRequest

GAP = "..."


def verdict(family: Family) -> dict[str, Any]:
    job, told = family.job, words.verdict(family)
    wait = waiting.for_job(family.viewer, job)
    headline, paragraphs = told.headline, [where_it_runs(job)]
    if words.shows_verdict(job, wait):
        paragraphs += _paragraphs("job/verdict.html", verdict=told, job=job, family=family)
    elif wait and wait.cannot_start:
        headline = "Cannot start"
    if wait and words.shows_wait(job, wait):
        paragraphs.append(f"{as_text(waiting_note(wait))} {wait.advice}".strip())
        if wait.code and wait.original:
            paragraphs.append(
                f"{'Kueue' if wait.workload else wait.scheduler} wrote: {wait.original}"
            )
        paragraphs += _outlook(wait.outlook) if wait.outlook else []
    if comparison := compare(family):
        paragraphs += _comparison(comparison)
    return {"headline": headline, "paragraphs": list(filter(None, paragraphs))}


def position(family: Family) -> dict[str, Any]:
    wait = waiting.for_job(family.viewer, family.job)
    place, text = Place(), None
    if wait and wait.workload and wait.in_line:
        place = place_of(family.viewer, wait.workload)
        ahead = ahead_of(family.viewer, wait.workload, place)
        context = {"workload": wait.workload, "place": place, "ahead": ahead, "plain": True}
        text = " ".join(as_text(render_to_string("queues/place.html", context)).split())
    return {"in_local_queue": place.local, "in_cluster_queue": place.cluster, "text": text}


def log(request: ClusterRequest, family: Family) -> dict[str, Any]:
    job = family.job
    found, problem = try_reading(lambda: parts.cause(request, LiveJob(family), brief=True))
    output, explanation, tail, log_problem = map(
        (found or {}).get, ("output", "explanation", "tail", "log_problem")
    )
    note = None
    if problem := problem or log_problem:
        note = problem.message
    elif not output and family.has_had_pods and not where_it_runs(job):
        advice = _paragraphs("job/keep_pods.html", family=family)
        note = " ".join(["It has no pods now, and their logs are gone with them.", *advice])
    elif tail and tail.end_missing:
        note = "The last line is too long to read whole, so its end is missing."
    said = _paragraphs("job/explanation.html", explanation=explanation) if explanation else []
    return {
        "pod": output and output.pod.name,
        "container": output and output.container.name,
        "paragraphs": said,
        "guess": [line.text if line else GAP for line in tail.guess] if tail else [],
        "lines": [line.text for line in tail.lines] if tail else None,
        "note": note,
        "command": output.command if output and tail else None,
        "log_store": log_store_url(job) or None,
    }


def _paragraphs(template: str, **context: Any) -> list[str]:
    markup = render_to_string(template, context).replace(" says</span>", " says: ")
    markup = re.sub(r'</p>\s*<p class="sub">(.*?)</p>', r" (\1)</p>", markup)  # fine print
    found = re.findall(r"<p(?:re)?\b[^>]*>(.*?)</p(?:re)?>", markup, re.DOTALL)
    return [as_text(one).strip() for one in found]


def _comparison(comparison: Comparison) -> list[str]:
    succeeded, *fine_print = _paragraphs("job/last_success.html", comparison=comparison)
    changes = (
        f"{capfirst(name)}: {'; '.join(then) or 'none'} in that run, "
        f"{'; '.join(now) or 'none'} in this run. {note}".strip()
        for name, (then, now, note) in comparison.changes.items()
    )
    return [" ".join(succeeded.split()), *changes, *fine_print]


def _outlook(outlook: Outlook) -> list[str]:
    def counted(group: Neighbours) -> str:
        gpus = f" ({formats.number(group.gpus)} GPU{pluralize(group.gpus or 0)})"
        return formats.number(group.total) + gpus if group.total else "none"

    told = [
        f"Other jobs that wait in its queue: {counted(outlook.waiting)}. "
        f"Jobs that use the same quota: {counted(outlook.holders)}."
        + ("" if outlook.complete else " Others that you may not see can share that quota.")
    ]
    if past := outlook.past:
        told.append(
            "Recently, most jobs of this size that had to wait in this queue waited "
            f"{formats.duration(past.shortest)} to {formats.duration(past.longest)}. "
            "This one may wait longer."
        )
    return told
