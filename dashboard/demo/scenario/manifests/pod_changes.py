"""What can befall a pod. Each function changes the manifest that it is given."""

from datetime import datetime, timedelta

from dashboard.demo.scenario.manifests.objects import condition, stamp
from tenants.raw import Json

GRACE = 30


def exit_of(pod: Json) -> Json:
    terminated: Json = pod["status"]["containerStatuses"][0]["state"]["terminated"]
    return terminated


def delete(pod: Json, at: datetime) -> None:
    deadline = stamp(at + timedelta(seconds=GRACE))
    pod["metadata"] |= {"deletionTimestamp": deadline, "deletionGracePeriodSeconds": GRACE}


def stop(pod: Json, disruption: str = "", message: str = "") -> None:
    """The pod was told to stop as it exited. Kueue gives no `disruption`."""
    exit_of(pod).update(reason="Error", exitCode=143)
    delete(pod, at := datetime.fromisoformat(exit_of(pod)["finishedAt"]))
    if disruption:
        pod["status"]["conditions"].append(
            condition("DisruptionTarget", True, disruption, at, message)
        )


def fail(pod: Json, reason: str, message: str, code: int = 137) -> None:
    """The kubelet fails the whole pod."""
    exit_of(pod).update(reason="Error", exitCode=code)
    pod["status"] |= {"reason": reason, "message": message}


def exit_with(pod: Json, reason: str, code: int, message: str = "") -> None:
    exit_of(pod).update(reason=reason, exitCode=code, message=message)


def outlive(pod: Json, done: datetime) -> None:
    """The pod's work is done, and a sidecar of the old kind runs on."""
    [report] = pod["status"]["containerStatuses"]
    sidecar = {"name": "istio-proxy", "image": "registry.example.org/mesh/proxy:1.27"}
    pod["spec"]["containers"].append(sidecar)
    pod["status"]["containerStatuses"].append(report | sidecar)
    times = {**report["state"]["running"], "finishedAt": stamp(done)}
    report |= {
        "ready": False,
        "state": {"terminated": {"reason": "Completed", "exitCode": 0, **times}},
    }
