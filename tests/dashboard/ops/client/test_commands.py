"""`porthole jobs` and `porthole usage` against a running Porthole, and the manual's recipes."""

import csv
import io
import json
import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from dashboard.demo.scenario import manifests as build
from dashboard.jobs.models import Job
from dashboard.ops import cli
from dashboard.ops.client import api, login
from dashboard.ops.client import report as reporting
from dashboard.ops.processes import wait_until
from tenants.env import Env
from tenants.signin import keys
from tenants.signin.config import OidcConfig
from tests.dashboard.queues.helpers import submit
from tests.support.programs import program
from tests.support.reading import words
from tests.support.stack import Session, clean_environment
from tests.support.tenancy import APPWRAPPERS, grant, new_namespace, person, reads
from tests.tenants.signin.test_token_review import MAY_REVIEW

MANUAL = (Path(__file__).parents[4] / "docs/api.md").read_text()
NAMES = ["first", "second", "third"]


def example(containing):
    (found,) = (b for b in re.findall(r"```\w+\n(.*?)```", MANUAL, re.DOTALL) if containing in b)
    return found


@pytest.fixture
def ada(site, live_server, provider, settings, monkeypatch):
    """Someone who may list three jobs of four, and whose token is in the environment."""
    extra = {"PORTHOLE_OIDC_API_AUDIENCES": "kubernetes"}
    settings.OIDC = OidcConfig.from_env(Env(provider.environment() | extra))
    ada = person("ada") | {"team": new_namespace(site.admin, *NAMES), "url": live_server.url}
    new_namespace(site.admin, "hidden")
    grant(site.admin, ada["team"], reads(APPWRAPPERS), users=[ada["email"]])
    provider.add_person(ada)
    monkeypatch.setenv("PORTHOLE_URL", live_server.url)
    monkeypatch.setenv("PORTHOLE_TOKEN", provider.id_token(ada["sub"]))
    monkeypatch.setenv("no_proxy", "*")
    yield ada
    keys.key_ring.cache_clear()


@pytest.fixture
def porthole(capsys, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "tests.settings")  # `main` changes it

    def run(*arguments, status=0):
        capsys.readouterr()
        assert cli.main(arguments) == status, capsys.readouterr().err
        return capsys.readouterr()

    return run


def test_each_format_has_what_the_api_gives(site, ada, porthole, provider, monkeypatch):
    site.create(build.job("appwrapper", ada["team"], "broken", state="failed"))
    site.sync()
    monkeypatch.setattr(api, "PAGE", 3)
    browser = site.client(ada["email"])

    header, *rows = map(str.split, porthole("jobs", "--sort", "-name").out.splitlines())
    assert header[:4] == ["NAMESPACE", "NAME", "KIND", "STATE"]
    assert [row[1] for row in rows] == ["third", "second", "first", "broken"]
    failed = porthole("jobs", "-n", ada["team"], "--state=failed,queued", "-o", "json").out
    assert json.loads(failed) == browser.get("/api/v1/jobs?state=failed").json()
    (row,) = csv.DictReader(io.StringIO(porthole("jobs", "seco", "-o", "CSV").out))
    assert (row["name"], row["state"], row["finished"]) == ("second", "running", "")
    assert "first 2 of 4 rows" in porthole("jobs", "--limit=2").err

    assert porthole("usage", "--by=namespace").out.splitlines()[-1].startswith("TOTAL")
    sums = porthole("usage", "--by=namespace", "--then-by=kind", "-o=csv").out
    (row,) = csv.DictReader(io.StringIO(sums))
    assert (row["namespace"], row["kind"], row["jobs"]) == (ada["team"], "appwrapper", "4")
    assert "PREVIOUS" in porthole("usage", "--since=7d", "--compare").out

    assert "runing" in porthole("jobs", "--state=runing", status=1).err
    assert "no such route" in porthole("jobs", f"--url={ada['url']}/api/v2", status=1).err
    assert "not an answer of" in porthole("jobs", f"--url={ada['url']}/other", status=1).err
    provider.add_person(nobody := person("nobody"))
    monkeypatch.setenv("PORTHOLE_TOKEN", provider.id_token(nobody["sub"]))
    assert tuple(porthole("jobs")) == ("", "You may not list jobs in any namespace.\n")
    monkeypatch.setenv("PORTHOLE_TOKEN", provider.id_token(nobody["sub"], "another-client"))
    assert "another client" in porthole("jobs", status=1).err


def test_one_job_is_told_as_its_page_tells_it(site, ada, porthole):
    odd = "\x1b[2Jgone"
    job = site.admin.create(
        build.job("appwrapper", ada["team"], "hungry", state="failed", message=odd)
    )
    site.create(build.pod(job, state="OOMKilled", name="zqpod"))
    other = new_namespace(site.admin, "first")
    grant(site.admin, other, reads(APPWRAPPERS), users=[ada["email"]])
    site.sync()
    report = porthole("job", "hungry").out
    _, headline, *_, address = report.splitlines()
    page = words(site.client(ada["email"]).get(address.removeprefix(ada["url"])))
    assert headline.endswith("because it ran out of memory") and headline in page
    assert "A rerun unchanged is unlikely to help." in report
    assert "zqpod" not in report and "\x1b" not in report  # she may not list pods
    assert "You need the right to list pods" in report
    typed = ("Hungry", "appwrapper/hungry", "appwrapper.workload.codeflare.dev/hungry")
    for name in (address, job["metadata"]["uid"].upper(), f"{ada['team']}/hungry", *typed):
        assert porthole("job", name).out == report
    for slip in ("hung", "hungyr", "jungry", "hungry-0"):
        assert "Did you mean hungry?" in porthole("job", slip, status=1).err
    assert "Namespace" in porthole("job", "nowhere/hungry", status=1).err
    assert "Give a job's name" in porthole("job", "", status=1).err
    assert "Did you mean" not in porthole("job", "hiddne", status=1).err
    assert "No job that you may see" in porthole("job", "hidden", status=1).err
    Job.unscoped.filter(name="hungry").update(title="Corpus.Load", search="hungry corpus.load")
    assert address in porthole("job", "Corpus.Load").out
    assert other in porthole("job", "first", status=1).err
    assert json.loads(porthole("job", "first", "-n", other, "-o", "json").out)["namespace"] == other
    grant(site.admin, ada["team"], reads("pods"), users=[ada["email"]])
    site.sync()
    wait_until(lambda: "Pod zqpod ran out" in porthole("job", "hungry").out, "her new right")


def test_a_job_that_cannot_start_says_so_once(site, ada, porthole):
    job = site.admin.create(build.job("appwrapper", ada["team"], "held", state="queued"))
    site.create(build.workload(job, state="deactivated"))
    grant(site.admin, ada["team"], reads("workloads.kueue.x-k8s.io"), users=[ada["email"]])
    site.sync()
    report = porthole("job", "held").out
    assert report.splitlines()[1] == "Cannot start"
    assert report.count("Its Workload is deactivated") == 1 and "Waiting for:" in report


def test_a_waiting_job_is_told_with_its_position(site, ada, porthole):
    submit(site.admin, ada["team"], "patient")
    grant(site.admin, ada["team"], reads("workloads.kueue.x-k8s.io"), users=[ada["email"]])
    site.sync()
    assert "Position in the queue: You need the right to get" in porthole("job", "patient").out


def test_the_report_shows_the_log_as_text(capsys):
    log = dict.fromkeys(("note", "command", "log_store")) | {"pod": "train-0", "paragraphs": []}
    reporting._print_log(log | {"guess": ["KeyError"], "lines": ["\tat \x1b[2Jmain"]})
    assert capsys.readouterr().out.splitlines()[1:5] == [
        *("  KeyError", "", "Last lines of train-0:", r"          at \x1b[2Jmain"),
    ]


def test_login_keeps_a_private_token_for_that_address_alone(
    site, ada, porthole, provider, settings, monkeypatch, capsys, tmp_path
):
    site.sync()
    settings.PORTHOLE_URL = ada["url"]
    for name in ("PORTHOLE_URL", "PORTHOLE_TOKEN"):
        monkeypatch.delenv(name)

    def in_a_browser(_seconds):
        page, code = re.findall(r"http\S+|\S{24}$", capsys.readouterr().out, re.MULTILINE)
        browser = Session(ada["url"], provider.ca_file)
        start = browser.get(f"/sign-in/start/?next={page.removeprefix(ada['url'])}")
        browser.post(start.url, data={"sub": ada["sub"]})
        form = {"code": code, "csrfmiddlewaretoken": browser.cookies["porthole_csrf"]}
        assert browser.post(page, data=form).status_code == 200

    copied = f"{ada['url']}/namespaces/{ada['team']}/?page=2"
    monkeypatch.setattr(login, "time", SimpleNamespace(sleep=in_a_browser, monotonic=lambda: 0))
    assert porthole("login", copied).out == f"Signed in as {ada['email']}.\n"
    file = tmp_path / "porthole/logins.json"
    assert file.stat().st_mode & 0o777 == 0o600
    assert "first" in porthole("jobs").out
    elsewhere = ada["url"] + "/other"
    assert "porthole login" in porthole("jobs", f"--url={elsewhere}", status=1).err

    stolen = file.read_text()
    porthole("logout")
    assert "porthole_" not in file.read_text()
    file.write_text(stolen)
    assert "not signed in" in porthole("jobs", status=1).err
    file.write_text("[")
    assert "Delete it" in porthole("jobs", status=1).err


def test_jobs_and_usage_are_filtered_by_their_ending(site, ada, porthole):
    job = site.admin.create(build.job("appwrapper", ada["team"], "hungry", state="failed"))
    site.create(build.pod(job, state="OOMKilled"))
    site.sync()
    _, row = porthole("jobs", "--ended-by", "OOMKilled").out.splitlines()
    reason = re.split(" {2,}", row)[-1]
    assert row.split()[1] == "hungry" and "ran out of memory" in reason
    assert reason in words(site.client(ada["email"]).get("/?mine=false"))
    usage = porthole("usage", "--by=ended_by", "--ended-by=out-of-memory", "-o", "csv").out
    [row] = csv.DictReader(io.StringIO(usage))
    assert (row["ended_by"], row["jobs"]) == ("out-of-memory", "1")


def test_caveats_go_to_standard_error_and_the_last_column(site, ada, porthole):
    site.sync()
    whole = porthole("usage", "-o", "csv")
    assert "history" not in whole.err + whole.out
    for command in (["usage"], ["jobs", "--include-deleted"]):
        printed = porthole(*command, "--since", "7d", "-o", "csv")
        assert "history: Recording began on" in printed.err
        assert {row[-1] for row in csv.reader(io.StringIO(printed.out))} == {"caveats", "history"}
    empty = porthole("usage", "--until", "2020", "-o", "csv")
    assert empty.out.endswith(",caveats: history\n")


def test_the_manuals_recipes_work_with_no_server_settings(
    site, ada, cluster, provider, settings, tmp_path
):
    """kubectl is real. kubelogin is not packaged, so a script prints what it would."""
    settings.OIDC = replace(settings.OIDC, service_account_audience="porthole")
    grant(site.admin, "", MAY_REVIEW, users=["system:serviceaccount:porthole:porthole"])
    status = {"token": provider.id_token(ada["sub"], "kubernetes")}
    credential = {"kind": "ExecCredential", "spec": {"interactive": False}, "status": status}
    plugin = tmp_path / "kubectl-oidc_login"
    plugin.write_text(f"#!/bin/sh\necho '{json.dumps(credential)}'\n")
    plugin.chmod(0o755)
    folders = [tmp_path, program("kubectl").parent, Path(sys.executable).parent]
    env = clean_environment() | {
        "PATH": os.pathsep.join([*map(str, folders), os.environ["PATH"]]),
        "HOME": str(tmp_path),
        "KUBECONFIG": str(cluster.admin_kubeconfig),
        "PORTHOLE_URL": ada["url"],
        "DATABASE_URL": "nonsense",
    }

    def run(script):
        script = script.replace("vision", ada["team"])
        command = ["bash", "-eo", "pipefail", "-c", script]
        done = subprocess.run(command, env=env, capture_output=True, text=True, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done.stdout

    run(example("create serviceaccount"))
    site.sync()
    for recipe in ("oidc-login get-token", "create token"):
        rows = run(example(recipe)).splitlines()[1:]
        assert sorted(row.split()[1] for row in rows) == NAMES
    assert not (tmp_path / ".local").exists()  # where a server keeps its data
    cron_job = yaml.safe_load(example("kind: CronJob"))
    path = site.admin.path("batch/v1", "CronJob", "", ada["team"])
    site.admin.call("POST", f"{path}?dryRun=All&fieldValidation=Strict", cron_job)
