"""Messages as Kueue v0.6 to v0.19 and MCAD word them."""

import pytest

from dashboard.demo.scenario import manifests as build
from dashboard.queues import reasons
from dashboard.queues.readers import read_local_queue
from dashboard.queues.workloads import LONGEST_ORIGINAL, read_workload

GPU = build.GPU
MAIN = "couldn't assign flavors to pod set main: "
BUSY = f"insufficient unused quota for {GPU} in flavor a100, 4 more needed"
TOO_LARGE = f"insufficient quota for {GPU} in flavor t4, request > maximum capacity (32 > 16)"
AFFINITY = "flavor h100 doesn't match node affinity"
TAINT = "untolerated taint {spot true NoSchedule <nil>} in flavor spot"


def condition(type, status, reason="", message="", at="2026-01-02T00:00:00Z"):
    fields = {"reason": reason, "message": message, "lastTransitionTime": at}
    return {"type": type, "status": str(status), **fields}


def refused(message, reason="Pending"):
    return condition("QuotaReserved", False, reason, message)


def read(*conditions, spec=None, **status):
    obj = {
        "metadata": {"name": "w", "creationTimestamp": "2026-01-01T00:00:00Z"},
        "spec": spec or {},
        "status": {"conditions": list(conditions), **status},
    }
    return read_workload(obj, (GPU,))


@pytest.mark.parametrize(
    ("message", "code", "words"),
    [
        (MAIN + BUSY, "waiting-for-quota", "needs 4 GPUs more"),
        (
            MAIN + "insufficient unused quota in cohort for memory in flavor x, 2Gi more needed",
            "waiting-for-quota",
            "2Gi of memory more",
        ),
        (MAIN + "borrowing limit for cpu in flavor x exceeded", "waiting-for-quota", "in use"),
        (
            MAIN + BUSY + ". Pending the preemption of 2 workload(s)",
            "waiting-for-quota",
            "make room",
        ),
        (MAIN + 'topology "rack" allows to fit only 2 out of 4 pod(s)', "unknown", "lay"),
        ("Workload no longer fits after processing another workload", "waiting-for-quota", "use"),
        (MAIN + TOO_LARGE, "exceeds-quota", "asks for 32 GPUs, but its queue can give at most 16"),
        (
            MAIN + "insufficient quota for cpu in flavor x in ClusterQueue",
            "exceeds-quota",
            "more cpu",
        ),
        (
            MAIN + "insufficient quota for cpu in flavor x, previously considered podsets "
            "requests (2) + current podset request (3) > maximum capacity (1)",
            "exceeds-quota",
            "at most 1 CPU.",
        ),
        (MAIN + AFFINITY, "no-matching-flavor", "node types"),
        (MAIN + TAINT, "no-matching-flavor", "node types"),
        (MAIN + 'Flavor "x" supports only TopologyAwareScheduling', "no-matching-flavor", "node"),
        (MAIN + "resource amd.com/gpu unavailable in ClusterQueue", "no-matching-flavor", "amd"),
        ("LocalQueue main doesn't exist", "queue-problem", "queue main does not exist"),
        ("LocalQueue  doesn't exist", "queue-problem", "names no queue"),
        ("LocalQueue main is terminating or missing", "queue-problem", "main does not exist"),
        ("LocalQueue main is inactive", "queue-problem", "queue main is inactive"),
        ("ClusterQueue big is stopped", "queue-problem", "ClusterQueue big is stopped"),
        ("ClusterQueue big not found", "queue-problem", "ClusterQueue big does not exist"),
        ("The ClusterQueue is stopped", "queue-problem", "Its queue is stopped"),
        ("Workload namespace doesn't match ClusterQueue selector", "queue-problem", "namespace"),
        ("resources didn't satisfy LimitRange constraints: x", "queue-problem", "LimitRange"),
        ("The workload has failed admission checks", "admission-check", "did not pass"),
        ("Admission is gated by: example.org/budget", "admission-check", "Another controller"),
        ("waiting for all admitted workloads to be in PodsReady condition", "unknown", "ready"),
        ("Some wording of the future", "unknown", "does not recognise"),
    ],
)
def test_a_message_becomes_a_code_and_a_sentence(message, code, words):
    found = read(refused(message))
    assert (found["code"], found["original"]) == (code, message)
    assert words in found["message"]
    assert found["advice"]


@pytest.mark.parametrize(
    ("verdicts", "code"),
    [
        (f"{AFFINITY}, {TOO_LARGE}, {BUSY}, {TAINT}", "waiting-for-quota"),
        (f"{AFFINITY}, {TOO_LARGE}", "exceeds-quota"),
        (f"{TOO_LARGE}, insufficient unused quota for cpu in flavor t4", "exceeds-quota"),
        (f"{BUSY}; couldn't assign flavors to pod set workers: {TOO_LARGE}", "exceeds-quota"),
    ],
    ids=["one flavor will do", "none will", "a flavor needs all", "every pod set must fit"],
)
def test_several_verdicts_are_weighed(verdicts, code):
    assert read(refused(MAIN + verdicts))["code"] == code


def test_a_long_message_is_read_whole_and_stored_short():
    found = read(refused(MAIN + f"{AFFINITY}, " * 100 + BUSY))
    assert found["code"] == "waiting-for-quota"
    assert len(found["original"]) == LONGEST_ORIGINAL


def test_a_precise_reason_counts_where_the_message_tells_nothing():
    assert read(refused("new words", "ExceedsMaxQuota"))["code"] == "exceeds-quota"
    assert "4 GPUs" in read(refused(MAIN + BUSY, "WaitingForQuota"))["message"]


@pytest.mark.parametrize(("observed", "code"), [(1, "unknown"), (2, "exceeds-quota")])
def test_a_refusal_of_an_earlier_spec_does_not_count(observed, code):
    template = {"spec": {"containers": [{"resources": {"limits": {GPU: 1}}}]}}
    status = {
        "conditions": [refused(MAIN + TOO_LARGE) | {"observedGeneration": observed}],
        "resourceRequests": [{"name": "main", "resources": {GPU: "32"}}],
    }
    spec = {"podSets": [{"name": "main", "count": 4, "template": template}]}
    found = read_workload({"metadata": {"generation": 2}, "spec": spec, "status": status}, (GPU,))
    assert (found["code"], found["gpus"]) == (code, 4 if observed == 1 else 32)
    active = condition("Active", False, "Stopped") | {"observedGeneration": observed}
    queue = {"metadata": {"generation": 2}, "status": {"conditions": [active]}}
    assert read_local_queue(queue, (GPU,))["state"] == ("unknown" if observed == 1 else "inactive")


def test_a_pod_group_with_a_controller_gets_its_pods_again():
    lacking = [refused(""), condition("WaitingForReplacementPods", True)]
    for kinds, code in ((["Pod"], "queue-problem"), (["Pod", "StatefulSet"], "unknown")):
        metadata = {"name": "w", "ownerReferences": [{"kind": kind} for kind in kinds]}
        found = read_workload({"metadata": metadata, "status": {"conditions": lacking}}, (GPU,))
        assert (found["code"], found["in_line"], found["owner_kind"]) == (code, False, kinds[-1])


def test_a_preemption_is_the_reason_unless_waiting_will_not_help():
    evicted = condition("Evicted", True, "Preempted", "Preempted", at="2026-01-03T00:00:00Z")
    found = read(refused(MAIN + BUSY), evicted)
    assert (found["code"], found["since"].day) == ("preempted", 3)
    assert found["original"] == f"{MAIN}{BUSY}\nPreempted"
    assert read(refused(MAIN + TOO_LARGE), evicted)["code"] == "exceeds-quota"
    stopping = [condition("QuotaReserved", True), condition("Admitted", True), evicted]
    assert read(*stopping)["code"] == "preempted"


def test_an_old_eviction_gives_way_to_the_present_obstacle():
    evicted = condition("Evicted", True, "PodsReadyTimeout", "Exceeded the PodsReady timeout a/w")
    assert "did not all start" in read(refused(evicted["message"]), evicted)["message"]
    assert read(refused(MAIN + BUSY), evicted)["code"] == "waiting-for-quota"


def test_deactivation_outranks_all_and_names_its_cause():
    evicted = condition("Evicted", True, "DeactivatedDueToRequeuingLimitExceeded")
    found = read(refused(MAIN + BUSY), evicted, spec={"active": False})
    assert found["code"] == "deactivated"
    assert "too many times" in found["message"]
    assert read(refused(MAIN + BUSY), evicted, spec={"active": True})["code"] == "waiting-for-quota"


def test_only_open_admission_checks_are_named():
    checks = [{"name": "budget", "state": "Ready"}, {"name": "nodes", "state": "Pending"}]
    found = read(condition("QuotaReserved", True), admissionChecks=checks)
    assert (found["stage"], found["code"]) == ("reserved", "admission-check")
    assert found["message"].endswith("the check nodes.")
    checks[1]["state"] = "Retry"
    found = read(condition("QuotaReserved", True), admissionChecks=checks)
    assert found["message"] == "An admission check did not pass: nodes."


def test_an_untried_workload_waits_since_its_creation():
    found = read()
    assert (found["code"], found["since"].day) == ("unknown", 1)
    assert "not been considered" in found["message"]


def test_admitted_and_finished_workloads_have_no_reason():
    admitted = [condition("QuotaReserved", True), condition("Admitted", True)]
    assert (read(*admitted)["stage"], read(*admitted)["code"]) == ("admitted", "")
    ended = read(*admitted, condition("Finished", True), spec={"active": False})
    assert (ended["stage"], ended["code"]) == ("finished", "")


def test_evictions_come_from_the_best_count_there_is():
    entries = [{"reason": "Preempted", "count": 2}, {"reason": "Preempted", "count": 1}]
    evicted = condition("Evicted", True, "Preempted")
    assert read(evicted, schedulingStats={"evictions": entries})["evictions"] == {"Preempted": 3}
    assert read(requeueState={"count": 2})["evictions"] == {"Requeued": 2}
    assert read(evicted)["evictions"] == {"Preempted": 1}
    assert read()["evictions"] == {}


def test_gpus_come_from_the_admission_then_the_requests_then_the_templates():
    template = {"spec": {"containers": [{"resources": {"limits": {GPU: 1}}}]}}
    spec = {"podSets": [{"count": 3, "template": template}]}
    requests = {"resourceRequests": [{"resources": {GPU: "4"}}]}
    assigned = [{"name": "main", "count": 4, "resourceUsage": {GPU: "8"}}]
    admission = {"admission": {"podSetAssignments": assigned}, **requests}
    assert read()["gpus"] is None
    assert read(spec=spec)["gpus"] == 3
    assert read(spec=spec, **requests)["gpus"] == 4
    assert read(spec=spec, **admission)["gpus"] == 8
    assert read(**admission, reclaimablePods=[{"name": "main", "count": 1}])["gpus"] == 6


@pytest.mark.parametrize(
    ("reason", "message", "code"),
    [
        (
            "AppWrapperNotRunnable.",
            "Insufficient resources to dispatch AppWrapper.",
            "waiting-for-quota",
        ),
        ("quota limit exceeded", "", "waiting-for-quota"),
        ("PreemptionTriggered", "Pods failed scheduling failed=1, running=0.", "preempted"),
        ("MinPodsNotRunning", "Insufficient number of Running and Completed pods", "preempted"),
        ("AwaitingHeadOfLine", "", "unknown"),
    ],
)
def test_mcad_has_reasons_of_its_own(reason, message, code):
    assert reasons.mcad(reason, message).code == code
