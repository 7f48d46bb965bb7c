"""Commands to copy. Porthole changes nothing itself, so people run these with their own rights."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dashboard.job_page.links import kubectl, kubectl_resource
from dashboard.jobs.models import Job
from dashboard.jobs.pods import Pod
from dashboard.kinds import KINDS, mcad, notebook
from dashboard.kinds.labels import names_kueue_queue
from dashboard.kinds.multikueue import ORIGINALS, Role
from dashboard.kinds.summary import ENDED, State, Trouble
from dashboard.ui.formats import shell
from tenants.kube.names import DNS_NAME
from tenants.kube.resources import PODS
from tenants.raw import Json

MOST_FOLLOWED = "100"  # kubectl refuses more than 5 containers unless told
# The change that stops a job of a kind with no suspend_field, and what that change does.
STOPS: dict[str, tuple[Json, str]] = {
    "argo": (
        {"spec": {"shutdown": "Stop"}},
        "Its steps are stopped, and its exit handlers still run.",
    ),
    "leaderworkerset": ({"spec": {"replicas": 0}}, "Its pods are deleted."),
    "inferenceservice": (
        {"metadata": {"annotations": {"serving.kserve.io/stop": "true"}}},
        "Its pods are deleted. To start it again, remove that annotation.",
    ),
}
# Only a controller's kind is stored, and other kinds are ambiguous: Volcano also has a Job.
CONTROLLERS = {"Deployment": "deployments.apps", "StatefulSet": "statefulsets.apps"}


class Command(NamedTuple):
    label: str
    text: str
    effect: str = ""


def commands(
    job: Job, workload: str = "", troubled: Sequence[Pod] = (), *, no_pods: bool = False
) -> list[Command]:
    """`workload` names the job's Kueue Workload, and `troubled` are the pods that show its trouble.

    Pass each only if the viewer may see it.
    """
    # A controller's name comes from an ownerReference, where it could be an option: `--all`.
    if not re.fullmatch(DNS_NAME, job.name):
        return []
    found = list(_about_the_trouble(job, troubled))
    if job.deleted:
        return found
    if job.multikueue not in ORIGINALS and not no_pods:
        found.append(Command("Follow its logs", follow_command(job)))
    found.append(Command("Describe it", kubectl(job, "describe", kubectl_resource(job), job.name)))
    # An owner or a manager would restart the job. What is already going needs no command.
    stopping = job.trouble == Trouble.NOT_STOPPING and job.ended_by
    going = job.state != job.last_state or stopping
    if not (job.owner_uid or job.multikueue == Role.COPY or going):
        found += filter(None, (_stop(job, workload), _delete(job)))
    return [command for command in found if command.text]


def _about_the_trouble(job: Job, troubled: Sequence[Pod]) -> Iterator[Command]:
    if job.trouble == Trouble.PODS_REFUSED:
        yield Command("See the quota", kubectl(job, "describe", "resourcequotas"))
    for pod in troubled[:1]:
        text = kubectl(job, "describe", "pod", pod.name)
        yield Command("Describe the stuck pod", text, "Its events come last.")


def follow_command(job: Job) -> str:
    many = ("--all-containers", "--prefix", "--tail=100", f"--max-log-requests={MOST_FOLLOWED}")
    if job.resource == PODS.key:
        resource = _resource(job)
        every = ["--all-pods"] if job.title else []
        return resource and kubectl(job, "logs", "-f", f"{resource}/{job.name}", *every, *many)
    label = KINDS[job.kind].output_label
    selector = f"{label}={job.name}" if label else job.pod_selector
    return selector and kubectl(job, "logs", "-f", "-l", selector, *many)


def _stop(job: Job, workload: str) -> Command | None:
    if job.state in ENDED or (job.state == State.PAUSED and not KINDS[job.kind].workflow):
        return None
    if job.kind == notebook.KIND.key:
        start = kubectl(job, "annotate", job.resource, job.name, "--overwrite")
        text = f'{start} {notebook.STOPPED}="$(date -u +%Y-%m-%dT%H:%M:%SZ)"'
        return Command("Stop it", text, "Its pod is deleted. Its volumes stay.")
    if job.kind == "flyte":
        return _abort(job)
    if KINDS[job.kind].queued_whole and (workload or names_kueue_queue(job.labels)):
        # Kueue owns `suspend`, and would set it back.
        text = workload and _patch(
            job, "workloads.kueue.x-k8s.io", workload, {"spec": {"active": False}}
        )
        effect = "Kueue deletes its pods and frees its quota. To queue again, set active to true."
        return Command("Stop it", text, effect)
    if job.resource == PODS.key and job.title in CONTROLLERS:
        text = kubectl(job, "scale", _resource(job), job.name, "--replicas=0")
        return Command("Stop it", text, "Its pods are deleted.")
    change, effect = STOPS.get(job.kind, ({}, ""))
    if (path := KINDS[job.kind].suspend_field) and not job.pod_selector.startswith(mcad.POD_LABEL):
        change = {path[-1]: True}
        for key in reversed(path[:-1]):
            change = {key: change}
        effect = f"Its pods are deleted. To start it again, set {path[-1]} to false."
    return (
        Command("Stop it", _patch(job, job.resource, job.name, change), effect) if change else None
    )


def _abort(job: Job) -> Command | None:
    if not all(
        text and text.isascii() and text.isprintable() for text in (job.project, job.domain)
    ):
        return None
    place = f"--project={job.project}", f"--domain={job.domain}"
    text = shell("flytectl", "delete", "execution", *place, job.name)
    return Command("Stop it", text, "Flyte aborts the execution, and keeps its record.")


def _delete(job: Job) -> Command | None:
    text = (resource := _resource(job)) and kubectl(job, "delete", resource, job.name)
    effect = "Its pods and their logs go too. This cannot be undone."
    if job.trouble == Trouble.NOT_STOPPING:
        effect = "This cannot be undone, and does not remove the pod that will not stop."
    return Command("Delete it", text, effect)


def _resource(job: Job) -> str:
    if job.resource == PODS.key and job.title:
        return CONTROLLERS.get(job.title, "")
    return job.resource


def _patch(job: Job, resource: str, name: str, change: Json) -> str:
    patch = json.dumps(change, separators=(",", ":"))
    return kubectl(job, "patch", resource, name, "--type=merge", "-p", patch)
