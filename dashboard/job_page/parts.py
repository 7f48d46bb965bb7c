"""What each of a job's live parts shows. `brief` asks for the short form on the Overview."""

from dataclasses import replace
from typing import Any

from django.conf import settings
from django.utils import timezone

from dashboard.job_page import links, log_download, masking, tables
from dashboard.job_page.commands import follow_command
from dashboard.job_page.family import MOST_DELETED_PODS
from dashboard.job_page.images import images as job_images
from dashboard.job_page.log_view import read_view
from dashboard.job_page.output import Output, telling_output
from dashboard.job_page.overview import PODS_AT_A_GLANCE, ROWS_AT_A_GLANCE, Context
from dashboard.job_page.pod_rows import pod_rows
from dashboard.job_page.problems import try_reading
from dashboard.job_page.reads import MOST_PODS, Gone, LiveJob
from dashboard.job_page.streams import MERGED_LINES, Stream, merged_streams
from dashboard.job_page.timeline import highlights, timeline
from dashboard.jobs.endings import SETBACKS
from dashboard.jobs.failures.words import explain
from dashboard.kinds.summary import State
from dashboard.ui.filters import url_with
from tenants import raw
from tenants.access.cluster_viewer import ClusterRequest
from tenants.access.viewlog import viewed

STEPS_AT_A_GLANCE = 12
LINES_AT_A_GLANCE = 12
AGAIN = "Porthole-Again"  # the header of an open page that updates one of its parts


def cause(request: ClusterRequest, live: LiveJob, brief: bool) -> Context:
    if not (output := telling_output(live)):
        return {}
    status = output.container.current
    again = AGAIN in request.headers
    tail, problem = try_reading(
        lambda: output.telling_lines(LINES_AT_A_GLANCE, again=again) if output.has_run else None
    )
    # Do not repeat a failure that the page's headline already explains.
    told = live.family.cause or live.job.ended_by in SETBACKS
    new = status.stuck or (status.failed and not told)
    return {
        "output": output,
        "explanation": explain(status) if new else None,
        "advised": brief and bool(live.job.trouble),  # by the headline above this part
        "tail": tail,
        "log_problem": problem,
    }


def steps(request: ClusterRequest, live: LiveJob, brief: bool) -> Context:
    summary = live.family.kind.read(live.manifest, settings.JOBS)
    # Without the right to list pods, steps only lack their links to logs.
    found, _ = try_reading(lambda: live.pods.found)
    bars = timeline(live.manifest, summary, found or [], timezone.now())
    counts = {state.value: sum(bar.step.state == state for bar in bars) for state in State}
    chosen = request.GET.get("state", "").strip().lower()
    rows = [bar for bar in bars if chosen in ("", bar.step.state)]
    if brief:
        rows = highlights(bars, STEPS_AT_A_GLANCE)
    listing = tables.listing(request, live.job, tables.StepTable, rows, "steps")
    if chosen and chosen not in counts:
        listing.problems.append(f"State: choose one of {', '.join(counts)}.")
    return {
        "listing": listing,
        "total": len(bars),
        "note": summary.steps_note,
        "estimated": any(bar.estimated for bar in rows),
        "states": [
            (state or "all", count, url_with(request.GET, state=state or None), state == chosen)
            for state, count in {"": len(bars), **counts}.items()
            if count
        ],
    }


def pods(request: ClusterRequest, live: LiveJob, brief: bool) -> Context:
    family, deleted = live.family, live.job.deleted
    every = pod_rows(family, [] if deleted else live.pods.found)
    rows = every[:PODS_AT_A_GLANCE] if brief else every
    selectors = [] if deleted else live.selectors
    commands = (links.kubectl(live.job, "get", "pods", "-l", each) for each in selectors)
    return {
        "listing": tables.listing(request, live.job, tables.PodTable, rows, "pods"),
        "total": len(every),
        "statuses": [row.last_run for row in every if row.last_run],
        "most": MOST_PODS if not deleted and live.pods.cut_short else None,
        "most_deleted": len(family.deleted_pods) == MOST_DELETED_PODS and MOST_DELETED_PODS,
        "command": "\n".join(commands),
    }


def events(request: ClusterRequest, live: LiveJob, brief: bool) -> Context:
    read = live.events()
    rows = read.found
    if brief:
        rows = sorted(rows, key=lambda event: event.type != "Warning")[:ROWS_AT_A_GLANCE]
    about = f"involvedObject.uid={live.job.uid}"
    return {
        "listing": tables.listing(request, live.job, tables.EventTable, rows, "events"),
        "total": len(read.found),
        "notes": read.notes,
        "command": links.kubectl(live.job, "get", "events", "--field-selector", about),
    }


def manifest(request: ClusterRequest, live: LiveJob, brief: bool) -> Context:
    job, text = live.job, masking.masked_yaml(live.manifest, _printed(live))
    name = raw.text(live.manifest, "metadata", "name")
    viewed(live.viewer, "manifest", f"{job.namespace}/{job.resource}/{name}")
    return {
        "manifest": text,
        "mask": masking.MASK,
        "command": links.kubectl(job, "get", job.resource, name, "-o", "yaml"),
    }


def _printed(live: LiveJob) -> set[str]:
    """The text that the Overview takes from the job's status and annotations."""
    summary = live.family.kind.read(live.manifest, settings.JOBS)
    submitter = raw.text(live.manifest, "metadata", "annotations", live.job.submitter_source)
    conditions = [*summary.conditions, *filter(None, [summary.waiting])]
    return {summary.message, summary.title, submitter, *(one.message for one in conditions)}


def images(request: ClusterRequest, live: LiveJob, brief: bool) -> Context:
    return {"images": job_images(live.family)}


def log(request: ClusterRequest, live: LiveJob, brief: bool, **which: Any) -> Context:
    streams = log_streams(request, live, **which)
    if not streams:
        return {}
    output, merged = streams[0].output, bool(streams[0].label)
    merged_url = f"{links.part_url(live.job, 'logs')}?pods=all"
    address = merged_url if merged else output.url
    view, problem = try_reading(lambda: read_view(live, streams))
    others, _ = try_reading(lambda: live.pods.found)
    context = {
        "view": view,
        "log_problem": problem,
        "address": address,
        "download_url": f"{address}{'&' if merged else '?'}format=text",
        "download_limit": log_download.MOST_BYTES,
        "started": any(stream.output.has_run for stream in streams),
        "merged_url": merged_url,
        "pods": [
            (Output(live, one, one.telling), tables.status_badge(one.status))
            for one in others or []
        ],
    }
    if merged:
        return context | {
            "merged": streams,
            "merged_lines": MERGED_LINES,
            "log_command": follow_command(live.job),
        }
    return context | {
        "output": output,
        **log_status(output),
        "containers": [Output(live, output.pod, one) for one in output.pod.containers],
        "attempts": [replace(output, previous=each) for each in (False, True)],
        "log_command": output.command + " -f" * (not streams[0].ended),
        "log_store_url": links.log_store_url(live.job, output.pod.name, output.container.name),
    }


def log_status(output: Output) -> Context:
    shown = output.container.previous if output.previous else output.container.current
    successor, _ = try_reading(lambda: output.successor)
    return {
        "status": shown and tables.status_badge(shown),
        "attempt": shown,
        "successor": successor,
    }


def log_streams(
    request: ClusterRequest,
    live: LiveJob,
    pod: str = "",
    container: str = "",
    previous: bool = False,
) -> list[Stream]:
    if pod:
        return [Stream(_named_output(live, pod, container, previous))]
    if request.GET.get("pods", "").strip().lower() == "all":
        return merged_streams(live)
    output = telling_output(live)
    return [Stream(output)] if output else []


def _named_output(live: LiveJob, pod_name: str, name: str, previous: bool) -> Output:
    pod = live.pod(pod_name)
    for container in pod.containers:
        if container.name == name:
            return Output(live, pod, container, previous)
    names = ", ".join(container.name for container in pod.containers)
    raise Gone(f"This pod has no container of that name. It has: {names}.")
