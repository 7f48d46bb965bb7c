"""The commands that the page offers do what they say, when a shell runs them with kubectl."""

import html
import os
import re
import shlex
import subprocess

import pytest

from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.manifests.training import KUBEFLOW
from dashboard.job_page.commands import commands
from dashboard.jobs.models import Job
from tenants.clusters import FIRST
from tests.dashboard.job_page.support import address
from tests.support.programs import program
from tests.support.tenancy import grant, reads


def offered(client, job):
    found = re.findall(
        r'class="command" .*\s+<p><strong>([\w ]+).*\s+.*?<code>(.*?)</code>',
        client.get(address(job)).text,
    )
    return {label.split()[0]: html.unescape(text) for label, text in found}


@pytest.fixture
def run(cluster, tmp_path):
    path = f"{program('kubectl').parent}:{os.defpath}"
    env = {"PATH": path, "HOME": str(tmp_path), "KUBECONFIG": str(cluster.admin_kubeconfig)}

    def in_shell(command):
        done = subprocess.run(["/bin/sh", "-c", command], env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return in_shell


def test_each_kind_is_stopped_and_deleted_by_its_commands(site, team, member, run):
    jobs = {kind: team.job(kind, kind, state="running") for kind in build.KIND_STATES}
    site.sync()
    pages = {kind: offered(member, job) for kind, job in jobs.items()}
    assert {kind for kind, page in pages.items() if "Stop" not in page} == {
        "mcad",
        "rayjob",
        "volcano",
    }
    assert pages["flyte"].pop("Stop").startswith("flytectl delete execution --project=")
    stopped = [kind for kind, page in pages.items() if "Stop" in page]
    for kind in stopped:
        run(pages[kind]["Stop"])
    now = {kind: site.admin.get(*where(jobs[kind])) for kind in stopped}
    assert now.pop("argo")["spec"]["shutdown"] == "Stop"
    assert all(now.pop(kind)["spec"]["runPolicy"]["suspend"] is True for kind in KUBEFLOW)
    assert now.pop("leaderworkerset")["spec"]["replicas"] == 0
    assert (
        now.pop("inferenceservice")["metadata"]["annotations"]["serving.kserve.io/stop"] == "true"
    )
    assert now.pop("notebook")["metadata"]["annotations"]["kubeflow-resource-stopped"][:2] == "20"
    assert [job["spec"]["suspend"] for job in now.values()] == [True] * 7
    for kind, page in pages.items():
        run(f"{page['Delete']} --wait=false")
        assert not site.admin.exists(*where(jobs[kind]))


def where(obj):
    return obj["apiVersion"], obj["kind"], obj["metadata"]["name"], obj["metadata"]["namespace"]


def test_the_command_for_logs_reads_more_pods_than_kubectl_does_untold(site, team, member, run):
    job = team.job()
    for number in range(6):
        team.pod(job, f"train-{number}", log=f"from {number}\n")
    team.pod(team.job(name="other"), log="not mine\n")
    site.sync()
    printed = sorted(run(offered(member, job)["Follow"]).splitlines())
    assert printed == [f"[pod/train-{number}/main] from {number}" for number in range(6)]


def test_kueue_is_told_to_stop_its_job_and_an_owned_job_is_left_to_its_owner(site, team, run):
    job = team.job(queue="default")
    inner = team.job("pytorchjob", "inner", owner=job)
    (workload,) = site.create(build.workload(job, state="admitted"))
    grant(site.admin, team.namespace, reads("workloads.kueue.x-k8s.io"), users=[team.member])
    site.sync()
    run(offered(site.client(team.member), job)["Stop"])
    assert site.admin.get(*where(workload))["spec"]["active"] is False
    assert list(offered(site.client(team.guest), job)) == ["Follow", "Describe", "Delete"]
    assert list(offered(site.client(team.member), inner)) == ["Follow", "Describe"]


def row(**fields):
    return Job(
        cluster_id=FIRST,
        **{"namespace": "team", "name": "run", "state": "running", "last_state": "running"}
        | fields,
    )


def test_text_from_the_cluster_stays_one_argument_or_gives_no_command():
    flyte = {"kind": "flyte", "resource": "flyteworkflows.flyte.lyft.com", "domain": "d"}
    stop = commands(row(**flyte, project="a b'; $(c)"))[-2]
    assert shlex.split(stop.text)[3:] == ["--project=a b'; $(c)", "--domain=d", "run"]
    assert "Stop it" not in [one.label for one in commands(row(**flyte, project="a\nb"))]
    assert commands(row(kind="pod", resource="pods", title="Deployment", name="--all")) == []


def test_a_controller_is_deleted_only_if_its_kind_is_unmistakable():
    def texts(title):
        return [one.text for one in commands(row(kind="pod", resource="pods", title=title))]

    assert texts("")[-1] == "kubectl -n team delete pods run"
    assert texts("Deployment")[-2] == "kubectl -n team scale deployments.apps run --replicas=0"
    assert not any("delete" in text for text in texts("Job"))
