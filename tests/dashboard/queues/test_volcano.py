"""Why Volcano holds a job back."""

import pytest

from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.manifests.others import pod_group
from dashboard.queues.volcano import read_pod_group, reason_for
from tests.dashboard.kinds.test_readers import true
from tests.support.reading import words
from tests.support.site import unique
from tests.support.tenancy import grant, new_namespace, reads

REFUSED = true("Unschedulable", 2, message="2/2 tasks in gang unschedulable")


@pytest.mark.parametrize(
    ("status", "code"),
    [
        ({}, "unknown"),
        ({"phase": "Pending", "conditions": [REFUSED]}, "unknown"),
        (
            {
                "phase": "Pending",
                "conditions": [REFUSED | {"message": "queue resource quota insufficient"}],
            },
            "waiting-for-quota",
        ),
        ({"phase": "Inqueue", "conditions": [REFUSED, true("Scheduled", 1)]}, "unschedulable"),
        ({"phase": "Inqueue", "conditions": [REFUSED, true("Scheduled", 3)]}, None),
        ({"phase": "Running", "conditions": [REFUSED]}, None),
    ],
)
def test_the_newer_condition_decides(status, code):
    read = read_pod_group(pod_group(build.job("volcano", "team", "a"), "") | {"status": status})
    reason = reason_for(read["phase"], read["refusal"])
    assert (reason and reason.code) == code


def test_the_reason_takes_the_right_to_list_podgroups_in_the_job_s_own_namespace(site):
    home, other = new_namespace(site.admin), new_namespace(site.admin)
    job, bare = (site.admin.create(build.job("volcano", home, n, state="queued")) for n in "ab")
    misplaced = pod_group(bare, "from elsewhere")
    misplaced["metadata"]["namespace"] = other
    site.create(pod_group(job, "3 Insufficient nvidia.com/gpu"), misplaced)
    ada, ben = unique("ada"), unique("ben")
    grant(site.admin, home, reads("jobs.batch.volcano.sh"), users=[ada, ben])
    grant(site.admin, "", reads("podgroups.scheduling.volcano.sh"), users=[ada])
    site.sync()
    address = f"/jobs/{home}/volcano/a/{job['metadata']['uid']}/"
    assert "Volcano’s message 3 Insufficient nvidia.com/gpu" in words(site.client(ada).get(address))
    listed = site.client(ada).get("/api/v1/jobs").json()["items"]
    assert {one["name"]: one["waiting"] and one["waiting"]["code"] for one in listed} == {
        "a": "unschedulable",
        "b": None,
    }
    page = words(site.client(ben).get(address))
    assert "right to list podgroups.scheduling.volcano.sh" in page and "Insufficient" not in page
