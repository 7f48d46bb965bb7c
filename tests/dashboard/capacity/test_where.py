"""Where should I submit?"""

from datetime import timedelta

import pytest
from django.utils import timezone

from dashboard.demo.scenario import manifests as build
from dashboard.queues.namespace_selector import NAME_LABEL
from tenants.sync.registry import SOURCES
from tests.dashboard.queues.helpers import CLUSTER_QUEUES, JOBS, LOCAL_QUEUES
from tests.support.reading import exported, words
from tests.support.tenancy import grant

PAGE = "/queues/where/"
CREATE = build.rule("workload.codeflare.dev", "appwrappers", verbs=["create"])


def started(name, queue, gpus, waited, namespace="team"):
    start = timezone.now() - timedelta(hours=30)
    times = {"created": start - timedelta(minutes=waited), "started": start}
    return build.job(
        "appwrapper", namespace, name, state="running", queue=queue, gpus=gpus, **times
    )


@pytest.fixture
def offers(stage):
    grant(stage.site.admin, stage.team, CREATE, users=[stage.users["tenant"]])
    stage.site.sync()
    sizes = {"roomy": (16, 0), "busy": (8, 6), "small": (4, 0), "held": (64, 0)}
    stage.show(
        *(
            build.cluster_queue(name, quota={build.GPU: quota}, used={build.GPU: used})
            for name, (quota, used) in sizes.items()
        ),
        *(build.local_queue("team", n, cluster_queue=n, stopped=n == "held") for n in sizes),
        build.local_queue(stage.other, "theirs", cluster_queue="busy"),
        *(started(f"job-{n}", "busy", 8, 10 * n) for n in range(1, 11)),
        started("tiny", "busy", 1, 999),
        started("secret", "theirs", 8, 5000, stage.other),
    )
    return stage


def answers(client, gpus):
    columns = ("Can it fit?", "Similar jobs", "Median wait (seconds)", "90th percentile (seconds)")
    rows = exported(client, PAGE, gpus=gpus)
    return [(row["Queue"], *(row[name] for name in columns)) for row in rows]


def test_the_quota_proves_a_fit_and_others_get_only_what_they_have_seen(offers):
    assert sorted(answers(offers.client("admin"), "8")) == [
        ("busy", "Fits the queue", "11", "3600", "6000"),
        ("held", "Closed", "0", "", ""),
        ("roomy", "Quota is free", "0", "", ""),
        ("small", "Too large", "0", "", ""),
        ("theirs", "Fits the queue", "11", "3600", "6000"),
    ]
    tenant = offers.client("tenant")
    assert answers(tenant, "8") == [
        ("busy", "Has fitted", "10", "3000", "5400"),
        ("roomy", "Unknown", "0", "", ""),
        ("small", "Unknown", "0", "", ""),
        ("held", "Closed", "0", "", ""),
    ]
    assert "Try busy, in" in words(tenant.get(PAGE, {"gpus": "8"}))
    unproved = words(tenant.get(PAGE, {"gpus": "64"}))
    assert "Try " not in unproved and "Median wait" not in unproved
    assert answers(tenant, "9")[0][:2] == ("busy", "Unknown")
    assert f'href="{PAGE}"' in tenant.get("/queues/").text


def test_a_queue_is_offered_only_where_one_may_create_jobs(offers, allow):
    reader, blind = allow(offers.team, JOBS, LOCAL_QUEUES), allow(offers.team, CREATE)
    offers.site.sync(*(f"{name}.rbac.authorization.k8s.io" for name in ("roles", "rolebindings")))
    assert "You may create jobs in no namespace" in words(offers.site.client(reader).get(PAGE))
    assert answers(offers.site.client(reader), "1") == answers(offers.site.client(blind), "1") == []


def test_a_queue_that_does_not_accept_the_namespace_is_closed(offers, allow):
    def selecting(key, operator, *values):
        return {"matchExpressions": [{"key": key, "operator": operator, "values": list(values)}]}

    selectors = {
        "absent": None,
        "by-name": {"matchLabels": {NAME_LABEL: offers.team}},
        "not-by-name": selecting(NAME_LABEL, "NotIn", offers.team),
        "labelled": selecting("paid", "Exists"),
        "unlabelled": selecting("paid", "DoesNotExist"),
    }
    offers.show(*(build.local_queue("team", name, cluster_queue=name) for name in selectors))
    for name, selector in selectors.items():
        queue = build.cluster_queue(name, quota={build.GPU: 8})
        queue["spec"]["namespaceSelector"] = selector
        offers.add(queue)

    def closed(client):
        return {name for name, fit, *_ in answers(client, "1") if fit == "Closed"}

    assert closed(offers.client("admin")) == {"absent", "not-by-name", "labelled"}
    without_labels = offers.site.client(allow("", CREATE, LOCAL_QUEUES, CLUSTER_QUEUES))
    offers.site.sync(*(name for name in SOURCES if "rbac" in name))
    assert closed(without_labels) == {"absent", "not-by-name"}
    assert words(without_labels.get(PAGE)).count("with certain labels") == 2


def test_no_start_is_promised_that_a_resource_quota_would_refuse(offers, allow):
    asked, admin = f"requests.{build.GPU}", offers.client("admin")
    blind = offers.site.client(allow("", CREATE, LOCAL_QUEUES, CLUSTER_QUEUES))
    offers.site.sync(*(name for name in SOURCES if "rbac" in name))
    for hard, used, scopes, expected in (
        ({asked: "12"}, {asked: "4"}, [], "Quota is free"),
        ({asked: "12"}, {asked: "5"}, [], "No room now"),
        ({asked: "7"}, {}, [], "Too large"),
        ({asked: "7"}, {}, ["Terminating"], "Unknown"),
        ({"pods": "3"}, {"pods": "3"}, [], "No room now"),
        ({"requests.amd.com/gpu": "0", build.GPU: "0"}, {}, [], "Quota is free"),
    ):
        quota = build.resource_quota("team", "cap", hard, used=used)
        quota["spec"]["scopes"] = scopes
        queue = build.cluster_queue("roomy", quota={build.GPU: 16}, used={build.GPU: 0})
        offers.show(queue, build.local_queue("team", "roomy", cluster_queue="roomy"), quota)
        assert answers(admin, "8")[0][1] == expected, hard
        [row] = exported(blind, PAGE, gpus="8")
        assert row["Can it fit?"] == "Fits the queue"
        assert row["Why"].endswith("A ResourceQuota that you may not read could refuse it.")


def test_part_of_a_gpu_is_not_too_large_for_a_queue_of_slices(offers):
    offers.show(
        build.cluster_queue("slices", quota={"nvidia.com/mig-3g.40gb": 14}),
        build.local_queue("team", "slices", cluster_queue="slices"),
    )
    fits = [answers(offers.client("admin"), size)[0][1] for size in ("0.4", "8")]
    assert fits == ["Unknown", "Too large"]


def test_a_size_as_people_type_it(offers):
    client = offers.client("tenant")
    for typed in (" 8 ", "8 GPUs", "8gpu", "2x4", "2 × 4 GPUs", "８", "8.0", "\u200b8"):
        assert "For a job of 8 GPUs" in words(client.get(PAGE, {"gpus": typed})), typed
    for typed in ("0,5", ".5", "1/2", "1/2 GPU", "4 x 0.125"):
        assert "For a job of 0.5 GPUs" in words(client.get(PAGE, {"gpus": typed})), typed
    for typed in ("0", "1/0", "-1", "eight", "1,5", "1.000", "nan", "1e3", "9" * 30):
        assert "is not a number above 0" in words(client.get(PAGE, {"gpus": typed})), typed
