"""The queue pages and their API routes."""

from types import SimpleNamespace

import pytest
from django.template.loader import render_to_string

from dashboard.demo.scenario import manifests as build
from dashboard.queues.namespace_quota import namespace_quota
from tests.dashboard.queues.helpers import (
    CLUSTER_QUEUES,
    JOBS,
    LOCAL_QUEUES,
    WORKLOADS,
    items,
    queued,
    submit,
)
from tests.support.reading import exported, words
from tests.support.site import unique
from tests.support.tenancy import grant, new_namespace

GPU = build.GPU


@pytest.fixture
def team(site):
    namespace = new_namespace(site.admin)
    used = build.amounts(gpus=6, cpus=2, memory_gib=3)
    site.create(
        build.local_queue(namespace, "main", cluster_queue="big", used=used, pending=1, admitted=2),
        build.local_queue(namespace, "night", cluster_queue="big", stopped=True),
    )
    submit(site.admin, namespace, "runs", state="admitted", gpus=4, submitter="ada@example.org")
    submit(site.admin, namespace, "waits", gpus=8)
    submit(site.admin, namespace, "ended", state="succeeded", gpus=1)
    metadata = {"namespace": namespace, "name": "plain", "uid": unique("uid")}
    batch_job = {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata}
    site.create(build.workload(batch_job, state="admitted", gpus=2, queue="main"))
    return namespace


def test_a_tenant_sees_their_queues_and_who_holds_the_gpus(site, allow, team):
    user = allow(team, JOBS, WORKLOADS, LOCAL_QUEUES)
    site.create(build.binding(team, "known", "view", users=["ada@example.org"]))
    site.sync()
    client = site.client(user)
    queues = items(client, "localqueues")
    assert {name: queue["state"] for name, queue in queues.items()} == {
        "main": "active",
        "night": "stopped",
    }
    main = queues["main"]
    assert (main["pending"], main["admitted"], main["gpus"]) == (1, 2, 6)
    assert {"flavor": "a100", "resource": GPU, "used": 6, "reserved": 6} in main["usage"]
    assert "ada@example.org 4 GPUs" in words(client.get("/queues/"))
    held = exported(client, "/queues/", table="admitted-workloads")
    assert [(row["Job"], row["Kind"], row["Submitter"], row["GPUs"]) for row in held] == [
        ("runs", "AppWrapper", "ada@example.org", "4"),
        ("plain", "Job", "", "2"),
    ]
    (pending,) = exported(client, "/queues/", table="pending-workloads")
    assert (pending["Job"], pending["Reason"]) == ("waits", "waiting-for-quota")
    assert [row["Queue"] for row in exported(client, "/queues/", table="local-queues")] == list(
        queues
    )


def test_each_part_needs_its_own_right(site, allow, team):
    users = allow(team, LOCAL_QUEUES), allow(team, WORKLOADS), allow(team, JOBS)
    site.sync()
    queues_only, workloads_only, neither = map(site.client, users)

    page = words(queues_only.get("/queues/"))
    assert "night" in page and "right to list workloads.kueue.x-k8s.io" in page
    assert "plain" not in page
    assert exported(queues_only, "/queues/", table="admitted-workloads") == []

    page = workloads_only.get("/queues/")
    assert "plain" in words(page) and "right to list localqueues.kueue.x-k8s.io" in words(page)
    for hidden in ("night", "ada@example.org", "/appwrapper/"):
        assert hidden not in page.text
    assert not any(
        r["Submitter"] for r in exported(workloads_only, "/queues/", table="admitted-workloads")
    )

    assert "You have no rights to read local queues" in words(neither.get("/queues/"))
    assert neither.get("/api/v1/localqueues").json() == {
        "count": 0,
        "items": [],
        "access": "none",
        "caveats": [],
    }


def test_filters_narrow_every_table_and_hide_what_is_hidden(site, allow, team):
    hidden = new_namespace(site.admin)
    site.create(build.local_queue(hidden, cluster_queue="big"))
    submit(site.admin, team, "lost", queue="misspelt")
    user = allow(team, WORKLOADS, LOCAL_QUEUES)
    site.sync()
    client = site.client(user)
    page = words(client.get("/queues/?queue=misspelt"))
    assert "lost" in page and "plain" not in page
    assert list(items(client, "localqueues?q=NIGHT")) == ["night"]
    for name in (hidden, "nowhere"):
        refusal = client.get("/api/v1/localqueues", {"namespace": name})
        assert refusal.status_code == 422 and "matches nothing that you may see" in refusal.text
        assert "matches nothing" in words(client.get("/queues/", {"namespace": name}))


def test_the_page_begins_with_figures_and_every_holder_with_their_reserved_quota(stage):
    people = [f"person{n}@example.org" for n in range(10)]
    held = [
        queued(f"j{n}", state="admitted", gpus=20 - n, submitter=p) for n, p in enumerate(people)
    ]
    checked = queued("checked", state="checking", gpus=3, submitter=people[0])
    stage.show(*(obj for pair in held for obj in pair), *checked)
    context = stage.client("tenant").get("/queues/").context
    assert [holder.held for holder in context["holders"] + context["more_holders"]] == [
        23,
        *range(19, 10, -1),
    ]
    page = words(stage.client("tenant").get("/queues/"))
    assert "23 GPUs 3 of them reserved" in page and "5 more submitters" in page
    assert "GPUs held 158 3 of them reserved Jobs admitted 10 Jobs waiting 1 the longest" in page
    assert page.index("May be stuck 0") < page.index("Local queues")
    stage.show(build.local_queue("team", "idle", cluster_queue="idle"))
    assert "-workloads-heading" not in stage.client("tenant").get("/queues/").text


def test_search_finds_submitters_and_cluster_queues_where_they_may_be_read(site, allow, team):
    users = allow(team, JOBS, WORKLOADS, LOCAL_QUEUES), allow(team, WORKLOADS)
    site.create(build.binding(team, "known", "view", users=["ada@example.org"]))
    site.sync()

    def found(user, typed):
        return {row["title"] for row in items(site.client(user), f"workloads?q={typed}").values()}

    assert found(users[0], "ADA@example") == found(users[0], "ada big") == {"runs"}
    assert found(users[0], "big") == {"runs", "waits", "plain"}
    assert found(users[1], "ada@example") == found(users[1], "big") == set()
    rows = exported(site.client(users[0]), "/queues/", table="admitted-workloads", q="ada@")
    assert [row["Job"] for row in rows] == ["runs"]


def test_the_api_lists_unfinished_workloads_and_none_to_an_outsider(site, allow, team):
    users = allow(team, JOBS, WORKLOADS), allow(new_namespace(site.admin), JOBS, WORKLOADS)
    site.sync()
    member, outsider = map(site.client, users)
    rows = {row["title"]: row for row in items(member, "workloads").values()}
    assert {name: (row["stage"], row["gpus"], row["flavor"]) for name, row in rows.items()} == {
        "runs": ("admitted", 4, "a100"),
        "waits": ("pending", 8, None),
        "plain": ("admitted", 2, "a100"),
    }
    assert (rows["waits"]["waiting"]["code"], rows["runs"]["waiting"]) == (
        "waiting-for-quota",
        None,
    )
    assert member.get("/api/v1/workloads?stage=pending").json()["count"] == 1
    assert outsider.get("/api/v1/workloads").json() == {
        "count": 0,
        "items": [],
        "access": "some",
        "caveats": [],
    }
    assert outsider.get("/api/v1/workloads", {"namespace": team}).status_code == 422


def test_a_tenant_sees_their_use_out_of_a_quota_only_if_they_may_read_it(stage, allow):
    reader = allow("", CLUSTER_QUEUES | {"resourceNames": ["big"]})
    grant(stage.site.admin, stage.team, LOCAL_QUEUES, users=[reader])
    stage.site.sync()
    stage.show(
        build.local_queue("team", "main", cluster_queue="big", used={GPU: 6}),
        build.local_queue(stage.other, "theirs", cluster_queue="big", used={GPU: 5}),
        build.cluster_queue("big", quota={GPU: 37}, used={GPU: 11}),
    )

    def card(user, namespace):
        request = SimpleNamespace(viewer=stage.site.viewer(user))
        context = namespace_quota(request.viewer, stage.uids[namespace]) | {"request": request}
        return render_to_string("queues/namespace_quota.html", context)

    for user, quota in ((reader, 37), (stage.users["tenant"], None)):
        client = stage.site.client(user)
        assert items(client, "localqueues")["main"]["gpu_quota"] == quota
        for text in (words(client.get("/queues/")), card(user, stage.team)):
            assert "main" in text and ("6 of 37" in text) == bool(quota)
        assert not card(user, stage.other).strip()


@pytest.fixture
def cohort(temporary):
    name = unique("cohort")
    own = build.cohort(name)
    shared = build.cluster_queue("", quota={GPU: 2})["spec"]["resourceGroups"]
    temporary(own | {"spec": {"resourceGroups": shared}})
    temporary(build.resource_flavor(unique("flavor")))
    temporary(
        build.cluster_queue(
            f"{name}-a",
            cohort=name,
            quota={"cpu": 4, GPU: 8},
            used={GPU: 12},
            borrowing_limit={GPU: 8},
            lending_limit={GPU: 0},
        )
    )
    unseen = build.cluster_queue(f"{name}-b", cohort=name, quota={GPU: 16})
    del unseen["status"]
    temporary(unseen)
    return name


def test_quota_shows_borrowing_and_tells_no_limit_from_zero(site, root, cohort):
    site.sync()
    client = site.client(root)
    page = words(client.get("/queues/cluster/", {"cohort": cohort}))
    assert f"{GPU} 12 of 8 4 8 0 (never lends)" in page
    assert "cpu 0 of 4 – No limit No limit" in page
    assert "Adds 2 – No cohort" in page
    assert "unknown of 16" in page and "Adds 2" in page and "12 of 26" in page
    rows = exported(client, "/queues/cluster/", table="quotas", q=f"{cohort}-a")
    assert [row["Lending limit"] for row in rows if row["Queue"]] == ["0", "No limit"]
    queue = items(client, f"clusterqueues?cohort={cohort}")[f"{cohort}-a"]
    assert [(q["used"], q["borrowed"], q["lending_limit"]) for q in queue["quotas"]] == [
        (0, 0, None),
        (12, 4, 0),
    ]
    assert queue["slack"] is None


def test_one_named_cluster_queue_shows_nothing_of_its_neighbours(site, allow, cohort):
    user = allow("", CLUSTER_QUEUES | {"resourceNames": [f"{cohort}-a"]})
    site.sync()
    page = words(site.client(user).get("/queues/cluster/"))
    assert "only the ClusterQueues and Cohorts that you may list" in page
    for hidden in (f"{cohort}-b", "of 26", "of 10", "Adds 2", "flavor-"):
        assert hidden not in page
    assert "12 of 8" in page


def test_every_table_exports_and_sorts_by_every_column(site, root, team, cohort):
    site.sync()
    client = site.client(root)
    tables = {
        "/queues/": ("queues", "admitted", "pending"),
        "/queues/cluster/": ("queues", "quotas", "cohorts", "flavors"),
    }
    for path, names in tables.items():
        context = client.get(path).context
        for listing in (context[name] for name in names):
            assert len(exported(client, path, table=listing.slug)) == listing.count() > 0
            for header in filter(lambda header: header.address, listing.headers()):
                assert "Sort:" not in words(client.get(path + header.address))
