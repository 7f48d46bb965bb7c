"""Container failures are kept as they happen, and go with their job's history."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from dashboard.demo.scenario import manifests as build
from dashboard.jobs.failures.models import MOST_EXITS, FailedPod
from dashboard.jobs.failures.tasks import forget_failures
from dashboard.jobs.models import Job
from dashboard.jobs.pods import Pod
from dashboard.jobs.tasks import forget_history
from tenants.sync import follower as follower_module
from tests.dashboard.job_page.support import HTMX, read


@pytest.fixture
def follower(site, team, monkeypatch):
    monkeypatch.setattr(follower_module, "WATCH_SECONDS", 1)
    site.sync()
    return site.follower("pods")


def kept(team):
    pods = FailedPod.unscoped.filter(namespace=team.namespace).order_by("name")
    return [(one.pod, one.reason, one.code) for pod in pods for one in pod.failures()]


def become(site, job, name="", **facts):
    pod = build.pod(job, name, **facts)
    site.admin.set_status(pod, pod["status"])


def test_a_failure_outlives_its_pod(site, team, member, follower, kubelet):
    job = team.job(state="failed")
    pod = team.pod(job)
    become(site, job, state="OOMKilled")
    site.admin.delete(pod)
    follower.watch()
    site.sync()
    assert f"train-0 ran out of memory and was killed on node {kubelet.node}" in read(member, job)
    cause = read(member, job, "cause/", headers=HTMX)
    assert "Its pods are gone" in cause and "deletionOnFailureGracePeriodDuration" in cause
    note = member.get(f"/api/v1/jobs/{job['metadata']['uid']}/log").json()["note"]
    assert note.endswith('deletionOnFailureGracePeriodDuration: "1h"')
    site.admin.delete(job)
    site.sync()
    assert "OOMKilled, exit code 137" in read(member, job)
    assert "OOMKilled" not in read(site.client(team.guest), job, "pods/")


def test_healthy_pods_leave_no_failure(site, team, follower):
    job = team.job()
    pod = team.pod(job, state="Unschedulable")
    become(site, job, state="Running")
    become(site, job, state="Completed")
    site.admin.delete(pod)
    with CaptureQueriesContext(connection) as queries:
        follower.watch()
    writes = [query["sql"] for query in queries if query["sql"].startswith(("INSERT", "UPDATE"))]
    assert writes and not any("failedpod" in write for write in writes)


def test_pods_killed_by_their_deletion_are_no_failures(site, team, follower):
    job = team.job()
    pod = team.pod(job)
    site.admin.call("DELETE", site.admin.path("v1", "Pod", "train-0", team.namespace))
    become(site, job, state="Error")
    site.admin.delete(pod)
    site.admin.delete(team.pod(job, "train-1", state="ImagePullBackOff"))
    follower.watch()
    assert kept(team) == [("train-1", "ImagePullBackOff", None)]


def test_a_crash_loop_keeps_each_of_its_latest_exits_once(site, team, follower):
    job = team.job()
    team.pod(job, restarts=1)
    for restarts in range(1, MOST_EXITS + 5):
        moment = timezone.now() + timedelta(minutes=restarts)
        become(site, job, state="CrashLoopBackOff", restarts=restarts, started=moment)
        become(site, job, state="Running", restarts=restarts + 1, started=moment)
    follower.watch()
    (pod,) = FailedPod.unscoped.filter(namespace=team.namespace)
    assert [failure.number for failure in pod.failures()] == list(range(5, MOST_EXITS + 5))


def test_a_pod_with_two_labels_is_kept_once_and_a_pod_without_is_not(site, team):
    job = team.job(state="failed")
    team.pod(job, state="Error", labels={"training.kubeflow.org/job-name": "inner"})
    stranger = build.pod(job, "stranger", state="Error")
    stranger["metadata"]["labels"] = {}
    site.create(stranger)
    site.sync("namespaces", "pods")
    assert kept(team) == [("train-0", "Error", 1)]
    inner = team.job("pytorchjob", "inner", owner=job)
    site.sync()
    assert kept(team) == [("train-0", "Error", 1)]
    Job.unscoped.filter(name="inner").update(created=timezone.now() - timedelta(hours=1))
    assert "train-0" in read(site.client(team.member), inner)


def test_a_reused_name_shares_no_failures(site, team, member):
    old = team.job(state="failed")
    pod = team.pod(old, "first-pod", state="Error")
    site.sync()
    earlier = timezone.now() - timedelta(hours=1)
    for model in (Job, Pod, FailedPod):
        model.unscoped.filter(namespace=team.namespace).update(created=earlier)
    site.admin.delete(pod)
    site.admin.delete(old)
    new = team.job(state="failed")
    team.pod(new, "second-pod", state="Error")
    site.sync()
    assert "first-pod" in read(member, old) and "second-pod" not in read(member, old)
    assert "second-pod" in read(member, new) and "first-pod" not in read(member, new)


def test_failures_are_forgotten_with_their_job(site, team):
    jobs = {name: team.job(name=name, state="failed") for name in ("live", "recent", "ancient")}
    for job in jobs.values():
        team.pod(job, state="Error")
    site.sync()
    site.admin.delete(jobs["recent"])
    site.admin.delete(jobs["ancient"])
    site.sync()
    long_ago = timezone.now() - timedelta(days=91)
    Job.unscoped.filter(name="ancient").update(deleted=long_ago, active_until=long_ago)
    FailedPod.unscoped.update(recorded=long_ago)
    team.pod(build.job("appwrapper", team.namespace, "unseen"), state="Error")
    site.sync("pods")
    forget_history()
    forget_failures()
    assert [pod for pod, *_ in kept(team)] == ["live-0", "recent-0", "unseen-0"]
