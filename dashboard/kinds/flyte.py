"""FlyteWorkflow. Its phases are numbers, and differ between the workflow and its nodes."""

from collections.abc import Iterator
from itertools import islice

from dashboard.kinds import common, demand
from dashboard.kinds.flyte_tasks import Tasks
from dashboard.kinds.kind import BY_CLIENT, Kind, SubmitterField
from dashboard.kinds.options import ReadOptions
from dashboard.kinds.summary import (
    ENDED,
    MOST_STEPS,
    TOO_MANY_STEPS,
    Demand,
    State,
    Step,
    Summary,
    Trouble,
)
from tenants import raw
from tenants.kube.resources import Resource
from tenants.raw import Json

POD_LABEL = "execution-id"
WORKFLOW_PHASES = (
    ("Ready", State.QUEUED),
    ("Running", State.RUNNING),
    ("Succeeding", State.RUNNING),
    ("Succeeded", State.SUCCEEDED),
    ("Failing", State.RUNNING),
    ("Failed", State.FAILED),
    ("Aborted", State.CANCELLED),
    ("HandlingFailureNode", State.RUNNING),
)
NODE_PHASES = (
    ("NotYetStarted", State.QUEUED),
    ("Queued", State.QUEUED),
    ("Running", State.RUNNING),
    ("Failing", State.RUNNING),
    ("Succeeding", State.RUNNING),
    ("Succeeded", State.SUCCEEDED),
    ("Failed", State.FAILED),
    ("Skipped", State.CANCELLED),
    ("RetryableFailure", State.RUNNING),
    ("TimingOut", State.RUNNING),
    ("TimedOut", State.FAILED),
    ("DynamicRunning", State.RUNNING),
    ("Recovered", State.SUCCEEDED),
)
PODLESS_PHASES = ("Skipped", "Recovered", "DynamicRunning")
# A node is Running as soon as its pod is asked for. Its task's own phase tells more.
WAITING_TASK_PHASES = {1: "NotReady", 2: "WaitingForResources", 3: "Queued"}
CLIENT_KEYS = ("app-id", "app-sub", "app-email")
EXECUTION_IDENTITY = "securityContext.run_as.execution_identity"
NODE_LABEL = "node-id"
FAILURE_NODES = ("efn0", "fn0")  # flytekit's ids for `on_failure`
BOOKENDS = ("start-node", "end-node")
DEEPEST_NESTING = 8


def read(obj: Json, config: ReadOptions) -> Summary:
    status, labels = raw.mapping(obj, "status"), raw.mapping(obj, "metadata", "labels")
    summary = common.begin(obj, POD_LABEL)
    # A child run's pods carry the parent's value of this label.
    summary.pod_selector = common.selector(POD_LABEL, labels.get(POD_LABEL)) or summary.pod_selector
    summary.phase, summary.state = phase_of(status, WORKFLOW_PHASES)
    summary.started = raw.moment(status, "startedAt")
    if summary.state in ENDED:
        summary.finished = raw.moment(status, "stoppedAt")
    if status.get("error") or summary.state in (State.FAILED, State.CANCELLED):
        summary.reason = common.word(status, "error", "code")
        summary.message = error_message(status)
    read_names(summary, obj)

    tasks = Tasks(obj, config.gpu_resources)
    nodes, statuses = raw.mapping(obj, "spec", "nodes"), raw.mapping(status, "nodeStatus")
    steps = tuple(islice(walk(obj, tasks, nodes, statuses), MOST_STEPS + 1))
    summary.steps = steps[:MOST_STEPS]
    summary.steps_note = TOO_MANY_STEPS if len(steps) > MOST_STEPS else ""
    summary.retries = raw.integer(sum(step.attempts - 1 for step in steps))
    if summary.state == State.RUNNING:
        common.refine_running(summary, steps)
        if refused := next(filter(_is_refused, steps), None):
            summary.trouble, summary.trouble_since = Trouble.PODS_REFUSED, refused.started
    if nodes:
        planned = nodes.keys() - BOOKENDS
        done = sum(step.id in planned and is_done(step) for step in steps)
        summary.progress_total = len(planned)
        # A branch that was not taken never gets a status.
        summary.progress_done = len(planned) if summary.state == State.SUCCEEDED else done
    demand.set_workflow_demand(summary, task_demands(obj, tasks))
    return summary


def phase_of(status: Json, phases: tuple[tuple[str, State], ...]) -> tuple[str, State]:
    number = status.get("phase", 0)
    known = type(number) is int and 0 <= number < len(phases)
    return phases[number] if known else (common.word(number), State.UNKNOWN)


def _is_refused(step: Step) -> bool:
    """Flyte keeps the reason in its own database. For a plain pod, only a quota can be it."""
    plain_pod = step.requests is not None and step.requests is not demand.UNKNOWN
    return plain_pod and step.phase == "WaitingForResources"


def is_done(step: Step) -> bool:
    return step.state == State.SUCCEEDED or step.phase == "Skipped"


def error_message(status: Json) -> str:
    return common.message(raw.dig(status, "error", "message") or status.get("message"))


def read_names(summary: Summary, obj: Json) -> None:
    """Reads the run's names. Labels come last: they are lossy, and a child has its parent's."""
    labels = raw.mapping(obj, "metadata", "labels")
    execution = raw.mapping(obj, "executionId")
    parts = raw.text(obj, "spec", "id").split(":", 2)
    project, domain, title = parts if len(parts) == 3 else ("", "", parts[-1])
    summary.title = common.name(title or labels.get("workflow-name"))
    summary.project = common.name(execution.get("project") or project or labels.get("project"))
    summary.domain = common.name(execution.get("domain") or domain or labels.get("domain"))


def walk(obj: Json, tasks: Tasks, nodes: Json, statuses: Json, parent: str = "") -> Iterator[Step]:
    """A nested step's id is a path, so that it can be closed when its parent erases it."""
    for key in statuses:
        if key in BOOKENDS:
            continue
        node, status = raw.mapping(nodes, key), raw.mapping(statuses, key)
        step_id = parent + common.word(key)
        phase, state = phase_of(status, NODE_PHASES)
        if state == State.RUNNING and node.get("kind") == "gate":
            state = State.PAUSED
        task_phase = raw.integer(status, "TaskNodeStatus", "phase")
        if phase == "Running" and task_phase in WAITING_TASK_PHASES:
            phase, state = WAITING_TASK_PHASES[task_phase], State.QUEUED
        podless = phase in PODLESS_PHASES or status.get("cached") is True
        label = tasks.name(node) or common.name(node, "name")
        yield Step(
            id=step_id,
            name=f"{label} ({step_id})" if label else step_id,
            phase=phase,
            state=state,
            started=raw.moment(status.get("startedAt")),
            finished=raw.moment(status.get("stoppedAt")),
            requests=None if podless else tasks.requests(node),
            attempts=common.count(status, "attempts") + 1,
            message=error_message(status),
        )
        children = raw.mapping(status, "subNodeStatus")
        if children and parent.count("/") < DEEPEST_NESTING:
            yield from walk(obj, tasks, nested_nodes(obj, nodes, node), children, step_id + "/")


def nested_nodes(obj: Json, siblings: Json, node: Json) -> Json:
    if node.get("kind") == "branch":
        return siblings
    reference = raw.text(node, "workflow", "subWorkflowRef", limit=4096)
    return raw.mapping(obj, "subWorkflows", reference, "nodes")


def task_demands(obj: Json, tasks: Tasks) -> dict[str, Demand]:
    found: dict[str, Demand] = {}
    graphs = [obj.get("spec"), *raw.mapping(obj, "subWorkflows").values()]
    for graph in graphs:
        for key, node in raw.mapping(graph, "nodes").items():
            node = raw.mapping(node)
            if key not in BOOKENDS and (requests := tasks.requests(node)):
                name = tasks.name(node) or key
                found[name] = demand.larger(found.get(name, requests), requests)
    return found


def _submitter_fields(obj: Json, config: ReadOptions) -> Iterator[SubmitterField]:
    annotations = raw.mapping(obj, "metadata", "annotations")
    prefix = config.flyte_annotation_prefix + "/"
    for key in (prefix + "user-email", prefix + "user-sub", prefix + "user"):
        yield SubmitterField(key, annotations.get(key))
    identity = raw.dig(obj, *EXECUTION_IDENTITY.split("."))
    clients = {prefix + key: annotations.get(prefix + key) for key in CLIENT_KEYS}
    # A person who uses the CLI is recorded as its client, but keeps their own identity.
    if identity not in clients.values():
        yield SubmitterField(EXECUTION_IDENTITY, identity)
    for key, client in clients.items():
        yield SubmitterField(key, client, voucher=BY_CLIENT)


def _run_of(obj: Json) -> str:
    """The workflow that the run executes, since a run does not name its launch plan."""
    names = Summary()
    read_names(names, obj)
    project_namespace = "-".join(filter(None, (names.project, names.domain)))
    # Several projects can be set to share one namespace.
    shared = project_namespace and project_namespace != raw.text(obj, "metadata", "namespace")
    scope = f"{names.project}:{names.domain}:" if shared else ""
    return names.title and f"Workflow/{scope}{names.title}"


KIND = Kind(
    key="flyte",
    label="Flyte",
    resources=(Resource("flyte.lyft.com", "flyteworkflows", "FlyteWorkflow", ("v1alpha1",)),),
    read=read,
    pod_labels=(POD_LABEL,),
    submitter_hint="Flyte records the submitter once authentication is on. To get e-mail "
    "addresses, set injectIdentityAnnotations: true and identityAnnotationKeys: [email, sub] "
    "in flyteadmin (v1.16.4 or later).",
    submitter_fields=_submitter_fields,
    workflow=True,
    rank=200,
    is_exit_handler=lambda pod: raw.dig(pod, "metadata", "labels", NODE_LABEL) in FAILURE_NODES,
    run_of=_run_of,
)
