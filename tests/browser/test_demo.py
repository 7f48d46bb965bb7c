from dashboard.demo.scenario.people import ADA, NINA, OMAR, PEOPLE
from dashboard.jobs.kinds import KINDS
from dashboard.jobs.kinds.summary import Trouble
from dashboard.processes import LOOPBACK, wait_until
from tests.dashboard.commands.watching import family


def test_it_prints_the_url_and_whom_to_sign_in_as(demo):
    output = demo.process.output()
    assert demo.url in output
    assert all(person.name in output for person in PEOPLE)
    assert "Warning" not in output


def test_it_listens_on_loopback_only(demo):
    sockets = [s for process in family(demo.process.pid) for s in process.net_connections()]
    assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {LOOPBACK}


def test_its_people_see_different_jobs(demo):
    counts = [demo.signed_in(p).get("/api/v1/jobs").json()["count"] for p in (NINA, ADA, OMAR)]
    assert 0 == counts[0] < counts[1] < counts[2]


def test_it_has_two_months_of_history(demo):
    older = {"until": "55d", "include_deleted": "true"}
    assert demo.signed_in(OMAR).get("/api/v1/jobs", params=older).json()["count"]


def test_one_click_signs_in(demo, page):
    demo.sign_in(page, ADA)
    assert page.request.get(f"{demo.url}/api/v1/me").json()["username"] == ADA.email


def test_jobs_arrive_and_start_by_themselves(demo):
    omar = demo.signed_in(OMAR)

    def running():
        return {job["uid"] for job in omar.get("/api/v1/jobs?state=running").json()["items"]}

    before = running()
    wait_until(lambda: running() - before, "another job to start", 120)


def test_it_has_every_kind_and_every_trouble(demo):
    omar = demo.signed_in(OMAR)
    for kind in KINDS:
        assert omar.get("/api/v1/jobs", params={"kind": kind}).json()["count"], kind
    for trouble in {each.value for each in Trouble} - {"idle"}:
        assert omar.get("/api/v1/jobs", params={"trouble": trouble}).json()["count"], trouble


def test_its_history_is_measured(demo):
    usage = demo.signed_in(OMAR).get("/api/v1/usage", params={"since": "60d", "by": "namespace"})
    rows = usage.json()["items"]
    assert sum(row["estimated_gpu_hours"] for row in rows) < sum(r["gpu_hours"] for r in rows) / 20
