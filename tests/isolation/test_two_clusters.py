"""Two API servers share every namespace, node, queue, role and ServiceAccount name."""

import csv
import html
import io
import re
import time
from dataclasses import replace
from datetime import timedelta
from difflib import unified_diff
from types import SimpleNamespace
from urllib.parse import parse_qs, unquote, urljoin, urlsplit

import pytest
from django.apps import apps
from django.urls import resolve
from django.utils import timezone

from dashboard.accounting.tasks import keep_accounts, recheck
from dashboard.demo.scenario import manifests as build
from dashboard.demo.scenario.kubelet import Kubelet
from dashboard.jobs.ledger import keeping
from dashboard.jobs.ledger.config import LedgerConfig
from dashboard.jobs.ledger.keeping import keep
from dashboard.jobs.ledger.models import MonthSum
from dashboard.jobs.ledger.teams import Budget, Pattern, Team
from dashboard.jobs.models import Job
from dashboard.jobs.prices import Prices
from dashboard.jobs.tasks import forget_history, reattribute
from dashboard.kinds.endings import EndedBy
from dashboard.kinds.summary import Trouble
from dashboard.notifications.models import Notice, Recipient
from dashboard.notifications.sending import send_due
from dashboard.ownership.models import AuditState
from dashboard.ownership.tasks import audit
from tenants.access import patience
from tenants.access.cluster_viewer import ClusterViewer
from tenants.access.probing import probe
from tenants.access.viewlog import viewed
from tenants.clusters import cluster_with, clusters
from tenants.identity import Identity
from tenants.models import Binding, Role, Subject
from tenants.rows import InCluster
from tenants.signin.claims import SignIn
from tenants.signin.models import Person
from tenants.signin.session import signed_in
from tenants.sync.state import Gap, SyncState
from tenants.tasks import forget_activity
from tests.dashboard.accounting import multikueue
from tests.dashboard.fleet.helpers import record_a_moment
from tests.dashboard.notifications.conftest import mail_config, subject
from tests.dashboard.notifications.smtp import Mailbox
from tests.faults.drill import paused
from tests.isolation.conftest import MEMBER, NO_PODS, measure_gpus, populate, record_sign_ins
from tests.isolation.test_every_route import (
    BY_LABEL,
    LINK,
    LISTS,
    OF_SIGN_INS,
    Breadth,
    crawl,
    guessed_addresses,
    job_addresses,
    leaks,
    routes,
    text_of,
)
from tests.isolation.twins import MARKS, TEXTS, WEST_MEMORY, WestAdmin, WestKubelet
from tests.support.cluster import LocalCluster
from tests.support.etcd import removing_new_objects
from tests.support.reading import exported, words
from tests.support.served import clusters_config, clusters_file
from tests.support.site import Site, unique
from tests.support.tenancy import APPWRAPPERS, grant, reads
from tests.tenants.signin.test_token_review import MAY_REVIEW, Account, get

ADMINS = {"east": ("zqadmin", "zqadmins"), "west": ("wxadmin", "wxadmins")}
ADMIN_OF_BOTH = ("root", "zqadmins", "wxadmins")
OTHER = {"east": "west", "west": "east"}
API_LISTS = ("jobs", "findings", "nodes", "workloads", "localqueues", "clusterqueues")
API_LISTS += ("namespaces", "profiles", "access-review", "changes")
UID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


@pytest.fixture(scope="module")
def servers(cluster, tmp_path_factory):
    with LocalCluster(tmp_path_factory.mktemp("west")) as west, Kubelet() as kubelet:
        populate(WestAdmin(west.admin), WestKubelet(kubelet))
        both = {"east": cluster, "west": west}
        entries = [
            {"name": name, "kubeconfig": str(server.porthole_kubeconfig())}
            for name, server in both.items()
        ]
        entries[1]["context"] = "gke_lab_west"
        yield both, entries


@pytest.fixture
def lab(servers, make_site, settings, tmp_path, monkeypatch, kept_rows):
    """`east` and `west` are Sites."""
    both, entries = servers
    make_site(both["east"])
    monkeypatch.setattr(patience, "PATIENCE_SECONDS", 20)  # a busy machine is no slow cluster
    patience.PATIENCE.clear()
    settings.JOBS = replace(settings.JOBS, prices=Prices("USD", {"A100": 1}))
    settings.MEASURED = replace(settings.MEASURED, url="http://127.0.0.1")  # pages never ask it
    settings.OWNERSHIP = replace(settings.OWNERSHIP, dormant_after=timedelta(0))

    def serve(*entries):
        settings.CLUSTERS = clusters_config(clusters_file(tmp_path / "clusters.yaml", *entries))

    serve(*entries)
    east, west = Site(both["east"], 1), Site(both["west"], 2)
    kept_rows.fill(fill, east, west)
    return SimpleNamespace(east=east, west=west, client=east.client, serve=serve, entries=entries)


def fill(east, west):
    for site in (east, west):
        site.sync()
        while recheck(site.served, timezone.now()):
            pass
    measure_gpus(east.served)
    measure_gpus(west.served, WEST_MEMORY)
    record_sign_ins()
    for job in Job.unscoped.filter(kind="flyte", state="running"):
        Job.unscoped.filter(pk=job.pk).update(deleted=job.created)
    audit()
    record_a_moment(east.served)
    record_a_moment(west.served)


def in_clusters():
    return [model for model in apps.get_models() if issubclass(model, InCluster)]


def uids_of(site):
    models = [model for model in in_clusters() if model._meta.pk.name == "uid"]
    return {
        uid for one in models for uid in one.in_cluster(site.served).values_list("uid", flat=True)
    }


def rows_of(site):
    """All that is stored of one cluster, with the rows that hang on its jobs."""
    found = {model: model.in_cluster(site.served) for model in in_clusters()}
    for link in Job._meta.get_fields(include_hidden=True):
        if link.auto_created and not link.concrete:
            own = {f"{link.field.name}__cluster_id": site.cluster_id}
            found[link.related_model] = link.related_model._base_manager.filter(**own)
    return {model.__name__: list(rows.order_by("pk").values()) for model, rows in found.items()}


def naming(cluster, address):
    return f"{address}{'&' if '?' in address else '?'}cluster={cluster}"


def items(client, route, **query):
    response = client.get(f"/api/v1/{route}", {"limit": 500, **query})
    assert response.status_code == 200, response.text
    return response.json()["items"]


def test_nobody_finds_a_cluster_in_which_they_have_no_rights_on_any_route(lab, settings):
    everywhere = Team((Pattern("", "*"),), Budget("year", gpu_hours=0.001))
    settings.LEDGER = LedgerConfig(teams={"all": everywhere})
    for cluster in clusters():
        while keep(cluster, timezone.now()):
            pass
    breadth = Breadth(1, 0, ("namespace",))
    starts = [*guessed_addresses(breadth.guesses), "/?mine=false", *BY_LABEL, *OF_SIGN_INS]
    starts += ["/usage/?by=cluster&then_by=namespace", "/api/v1/usage?by=queue&then_by=cluster"]
    starts += ["/teams/all/", "/usage/statement/?team=all&month=this+month"]
    starts += ["/capacity/nodes/zqhost/", "/api/v1/nodes/zqhost"]
    starts = [*starts, *(naming(name, one) for name in ADMINS for one in starts)]
    everything = crawl(lab.client(*ADMIN_OF_BOTH), [*starts, *some_jobs()], breadth)
    answered = [address for address, (status, _) in everything.items() if status == 200]
    served = {resolve(unquote(urlsplit(address).path)).route for address in answered}
    for route, view in routes():
        assert route in served or "<" not in route or not getattr(view, "login_required", True)
    for name, marks in MARKS.items():
        shown = set().union(*(leaks(a, text, marks) for a, (_, text) in everything.items()))
        assert {
            mark.removeprefix("ours").removeprefix("zq").removeprefix("wx") for mark in shown
        } >= {*TEXTS.split("|")}
        assert sum(mark[0].isdigit() for mark in shown) >= 3, (name, shown)
    check_that_links_stay_in_their_cluster(everything)

    uids = {"east": uids_of(lab.east), "west": uids_of(lab.west)}
    for person, hidden in (
        (ADMINS["east"], ["west"]),
        (ADMINS["west"], ["east"]),
        ((NO_PODS,), ["west"]),  # west has their binding, and its role under the same name
        (("outsider@example.org",), ["east", "west"]),
    ):
        client = lab.client(*person)
        for address in everything:
            response = client.get(address)
            text = text_of(response)
            assert response.status_code < 500 or "/sign-in/" in address, (person, address)
            for name in hidden:
                assert not leaks(address, text, MARKS[name]), (person, address)
                assert not leaks(address, text, UID) & uids[name], (person, address)


def some_jobs():
    """With every part of one job in each cluster, since the crawl follows few links of a form."""
    yield from (one for one in job_addresses() if "twin" not in one or "/job/" in one)
    for job in Job.unscoped.filter(name="argo-twin", namespace="zqteam"):
        parts = ("cause", "images", "steps", "pods", "events", "manifest", "logs")
        yield from (f"{job.get_absolute_url()}{part}/" for part in parts)


def check_that_links_stay_in_their_cluster(everything):
    """A link without `cluster` would lead to a namesake, and to commands for the wrong cluster."""
    followed = 0
    for address, (status, text) in everything.items():
        if status != 200 or "This page shows one cluster" not in text:
            continue
        [cluster] = re.findall(r'aria-current="true">(east|west)</a>', text)
        assert not leaks(address, text, MARKS[OTHER[cluster]]), address
        contexts = set(re.findall(r"kubectl --context=(\w+)", text))
        assert contexts <= {"gke_lab_west" if cluster == "west" else "east"}, address
        for link in LINK.findall(text.partition("<main")[2]):
            target = urlsplit(urljoin(address, html.unescape(link)))
            if re.match(
                "/(queues|capacity|namespaces|profiles|access)/(?!workloads|where|fleet)",
                target.path,
            ):
                is_form = f'action="{link}"' in text
                assert is_form or parse_qs(target.query).get("cluster") == [cluster], (
                    address,
                    link,
                )
                followed += 1
    assert followed > 100


@pytest.mark.parametrize("name", ADMINS)
def test_the_other_clusters_rows_change_no_count_choice_or_total(lab, monkeypatch, name):
    now = timezone.now()
    monkeypatch.setattr(timezone, "now", lambda: now)
    addresses = [*LISTS, "/?mine=false&include_deleted=true", "/queues/cluster/", *BY_LABEL]
    addresses += [f"/api/v1/{route}?limit=500" for route in (*API_LISTS, "usage")]
    addresses += ["/usage/?by=namespace&then_by=queue", "/namespaces/oursteam/", *OF_SIGN_INS]
    addresses += ["/capacity/nodes/ourshost/", "/api/v1/nodes/ourshost", "/?node=ourshost"]
    changing = re.compile(
        r'data-(?:version|stamp)="\w+"|<time.*?</time>|\d{4}-\d\d-\d\d[T ][\d:.]+'
        r"|\'Content-Length\': \'\d+\'"
    )

    def answers():
        client = lab.client(*ADMINS[name])
        texts = (text_of(client.get(address, follow=True)) for address in addresses)
        return [re.sub(r"hx-headers='.*?'", "", changing.sub("", text)) for text in texts]

    with_both, other = answers(), getattr(lab, OTHER[name]).served
    for model in set(in_clusters()) - {SyncState, AuditState, Binding, Role, Subject}:
        model.in_cluster(other).delete()
    for address, before, after in zip(addresses, with_both, answers(), strict=True):
        differences = list(unified_diff(before.splitlines(), after.splitlines(), n=0))
        assert not differences, "\n".join([address, *differences])


def test_someone_with_rights_in_both_gets_each_row_once_and_one_total(lab):
    for person in (ADMIN_OF_BOTH, (MEMBER,)):
        client = lab.client(*person)
        for route in API_LISTS:
            whole = items(client, route)
            parts = {name: items(client, route, cluster=name) for name in ADMINS}
            for name, part in parts.items():
                assert len(part) == sum(item["cluster"] == name for item in whole), route
            assert len(whole) == sum(map(len, parts.values())), route
            assert all(parts.values()) or person == (MEMBER,) or route == "changes", route
            pages = [items(client, route, limit=3, offset=at) for at in range(0, len(whole), 3)[:4]]
            assert [one["cluster"] for page in pages for one in page] == [
                one["cluster"] for one in whole[:12]
            ]

    client = lab.client(*ADMIN_OF_BOTH)
    until = {"until": timezone.now().isoformat()}
    total = client.get("/api/v1/usage", until).json()["total"]
    by_cluster = {row["key"]: row for row in items(client, "usage", by="cluster", **until)}
    assert sum(row["gpu_hours"] for row in by_cluster.values()) == pytest.approx(total["gpu_hours"])
    for name, row in by_cluster.items():
        own = lab.client(*ADMINS[name]).get("/api/v1/usage", until).json()["total"]
        assert (row["cluster"], row["jobs"]) == (name, own["jobs"])
        assert row["gpu_hours"] == pytest.approx(own["gpu_hours"]) != 0
    assert {(row["key"], row["cluster"]) for row in items(client, "usage", by="namespace")} == {
        (f"{name}/{team}", name) for name in ADMINS for team in ("oursteam", "zqteam")
    }
    page = client.get("/usage/?by=queue").text
    [link] = re.findall(r'href="([^"]+)">west/zqteam/zqqueue<', page)[-1:]
    export = client.get(html.unescape(link) + "&format=csv")
    rows = list(csv.DictReader(io.StringIO(b"".join(export.streaming_content).decode("utf-8-sig"))))
    assert {(row["Cluster"], row["Namespace"], row["Queue"]) for row in rows} == {
        ("west", "zqteam", "zqqueue")
    }
    assert 'filename="west-jobs-' in export["Content-Disposition"]

    # As people type it. A name that only one cluster knows is no error.
    assert {job["cluster"] for job in items(client, "jobs", cluster=" West\u200b")} == {"west"}
    assert (
        items(client, "usage", by="namespace", namespace="West/zqteam")[0]["key"] == "west/zqteam"
    )
    assert {
        (job["cluster"], job["namespace"])
        for job in items(client, "jobs", namespace="west/zqteam,east/oursteam")
    } == {("west", "zqteam"), ("east", "oursteam")}
    assert not items(lab.client(*ADMINS["east"]), "jobs", namespace="west/zqteam")
    assert "State Job Cluster Namespace" in words(client.get("/?mine=false"))
    assert len(items(client, "jobs", cluster="east, west")) == len(items(client, "jobs"))
    assert [node["cluster"] for node in items(client, "nodes", gpu_type="wxgputype")] == [
        "west"
    ] * 2
    for route, query, problem in (
        ("jobs", {"cluster": "north"}, "is not one of east, west"),
        ("nodes", {"cluster": "north"}, "is not one of east, west"),
        ("nodes", {"gpu_type": "wxgputype,nowhere"}, "nowhere"),
        ("nodes/ourshost", {}, "Add cluster: east, west"),
    ):
        refusal = client.get(f"/api/v1/{route}", query)
        assert refusal.status_code == 422 and problem in refusal.json()["detail"]
    assert client.get("/api/v1/nodes/ourshost?cluster=west").json()["gpu_type"] == "wxgputype"
    assert client.get("/queues/?cluster=north").status_code == 404
    assert lab.client(*ADMINS["west"]).get("/queues/?q=a")["Location"] == "?q=a&cluster=west"
    attention = words(client.get("/?mine=false"))
    assert "unavailable in east" in attention and "unavailable in west" in attention
    check_that_the_fleet_and_the_offers_span_both(lab)


def check_that_the_fleet_and_the_offers_span_both(lab):
    def gpus(person, **query):
        rows = exported(lab.client(*person), "/capacity/fleet/", **query)
        return sum(float(row["Total"]) for row in rows)

    def offers(person):
        return {row["Cluster"] for row in exported(lab.client(*person), "/queues/where/")}

    for name, admin in ADMINS.items():
        assert gpus(admin) == gpus(ADMIN_OF_BOTH, cluster=name) > 0
        assert offers(admin) == {name}
    assert gpus(ADMIN_OF_BOTH) == pytest.approx(sum(map(gpus, ADMINS.values())), abs=0.02)
    assert offers(ADMIN_OF_BOTH) == set(ADMINS)


def test_whatever_happens_to_one_cluster_changes_no_row_of_the_other(lab):
    before, west = rows_of(lab.east), lab.west
    assert all(before[name] for name in ("Job", "Span", "NodeInterval", "Finding", "Workload"))
    states = SyncState.in_cluster(west.served)
    with removing_new_objects(west.cluster):
        gone = west.admin.create(build.job("appwrapper", "oursteam", "brief", state="running"))
        west.admin.create(build.binding("oursteam", "late", "view", users=["late@example.org"]))
        west.sync()
        west.admin.delete(gone)
        # An outage, after which etcd has been restored to an earlier version.
        states.update(confirmed=timezone.now() - timedelta(hours=1), cursor=2**40)
        west.sync()
    assert Gap.in_cluster(west.served).exists() and Job.unscoped.get(name="brief").deleted
    assert states.get(source=APPWRAPPERS).cursor < 2**40
    probe(west.viewer(MEMBER), "oursteam")
    while recheck(west.served, timezone.now()):
        pass
    assert rows_of(lab.east) == before
    client = lab.client(*ADMINS["east"])
    assert "gap" not in {one["code"] for one in client.get("/api/v1/usage").json()["caveats"]}
    both = lab.client(*ADMIN_OF_BOTH).get("/api/v1/usage").json()["caveats"]
    assert [one["message"][:5] for one in both if one["code"] == "gap"] == ["west:"]


def test_a_frozen_cluster_costs_only_its_own_rows(lab, monkeypatch):
    monkeypatch.setattr(patience, "PATIENCE_SECONDS", 1.5)
    job = Job.in_cluster(lab.west.served).filter(kind="job").first()
    someone = [unique("root"), *ADMIN_OF_BOTH[1:]]
    client = lab.client(*someone)
    for route in ("jobs", "findings"):  # so that a busy machine cannot make east look slow
        items(client, route, cluster="east")
    with paused(lab.west.cluster.processes["apiserver"]):
        client.get("/api/v1/jobs")  # the first to meet it waits
        waits = []
        wait = patience.wait
        monkeypatch.setattr(
            patience, "wait", lambda one, left: waits.append(left) or wait(one, left)
        )
        for route in ("jobs", "usage", "findings", "nodes"):
            answer = client.get(f"/api/v1/{route}").json()
            assert answer["items"] and {one["cluster"] for one in answer["items"]} <= {"east", None}
            [caveat] = [one for one in answer["caveats"] if one["code"] == "cluster-unreachable"]
            assert caveat["message"].startswith("west cannot be reached.")
            assert answer["access"] == "some"
            if route == "jobs":
                assert sum(waits) <= patience.GRACE_SECONDS
        export = text_of(client.get("/usage/?format=csv"))
        assert "cluster-unreachable" in export.splitlines()[1]
        for page in ("/?mine=false", "/usage/", "/findings/"):
            assert "west cannot be reached" in words(client.get(page))
        assert "cluster-unreachable" not in client.get("/api/v1/jobs?cluster=east").text
        assert "cannot be reached" not in words(client.get("/queues/?cluster=east"))
        # Neither "there is none" nor "there is one".
        missing = job.get_absolute_url().replace(job.uid, "0" * 36)
        assert {client.get(one).status_code for one in (job.get_absolute_url(), missing)} == {503}
    end = time.monotonic() + 20
    while {one["cluster"] for one in items(client, "jobs")} != {"east", "west"}:
        assert time.monotonic() < end


def test_mail_about_a_frozen_cluster_waits_and_holds_up_no_other(lab, settings, monkeypatch):
    client, soon = lab.client(MEMBER), timezone.now() + timedelta(minutes=5)
    claims = {"sub": MEMBER, "email": MEMBER, "email_verified": True}
    sign_in = SignIn({one: Identity(MEMBER, ()) for one in (1, 2)}, "", timezone.now())
    request = SimpleNamespace(session=client.session)
    signed_in.send(None, request=request, claims=claims, sign_in=sign_in)
    request.session.save()
    with Mailbox() as mailbox:
        settings.MAIL = mail_config(mailbox.url)
        client.post("/notifications/", {"by_mail": "on", "events": ["failed"]})
        notice = {"event": "failed", "created": timezone.now(), "unsent": True}
        for job in Job.unscoped.filter(name="argo-twin", namespace="oursteam"):
            Notice.objects.create(recipient=Recipient.objects.get(), job=job, **notice)
        monkeypatch.setattr(patience, "PATIENCE_SECONDS", 1.5)
        items(client, "jobs", cluster="east")  # so that a busy machine cannot make east look slow
        with paused(lab.west.cluster.processes["apiserver"]):
            send_due(soon)
        monkeypatch.setattr(patience, "PATIENCE_SECONDS", 20)
        patience.PATIENCE.clear()
        send_due(soon + timedelta(minutes=5))
    assert [subject(one).partition(" (")[0] for one in mailbox.envelopes] == [
        f"{name}/oursteam/argo-twin failed" for name in ADMINS
    ]


def test_a_service_account_is_only_itself_in_its_own_cluster(lab, settings):
    settings.OIDC = replace(settings.OIDC, service_account_audience="porthole")
    with removing_new_objects(lab.east.cluster), removing_new_objects(lab.west.cluster):
        robots = {}
        for name in ADMINS:
            site = getattr(lab, name)
            robots[name] = Account(site.admin, "oursteam", "robot")
            grant(site.admin, "", MAY_REVIEW, users=["system:serviceaccount:porthole:porthole"])
            grant(site.admin, "oursteam", reads(APPWRAPPERS), users=[robots[name].username])
            site.sync("roles.rbac.authorization.k8s.io", "rolebindings.rbac.authorization.k8s.io")
        for name, audience in (
            ("east", "porthole"),
            ("east", "porthole/east"),
            ("west", "porthole/west"),
        ):
            token = robots[name].token(audience)
            assert {job["cluster"] for job in get("jobs", token).json()["items"]} == {name}
            assert get(f"jobs?cluster={OTHER[name]}", token).status_code == 422
            assert [one["cluster"] for one in get("status", token).json()["clusters"]] == [name]
        for audiences in (["porthole"], ["porthole/east"], ["porthole/east", "porthole/west"]):
            assert get("jobs", robots["west"].token(*audiences)).status_code == 401


def test_a_reviewer_learns_only_of_the_people_and_groups_that_their_cluster_names(lab):
    for name, groups in (("stranger@example.org", ["far"]), (MEMBER, ["oursgroup", "eastclub"])):
        Person.unscoped.create(cluster_id=2, sub=name, username=name, groups=groups)
    client = lab.client(*ADMINS["west"])
    pages = ["/namespaces/-/people/?", "/namespaces/-/review/?", "/namespaces/-/person/?"]
    text = "".join(
        client.get(f"{page}cluster=west&user={MEMBER}", follow=True).text for page in pages
    )
    assert "oursgroup" in text and "eastclub" not in text and "stranger" not in text
    known, unknown = (
        words(client.get(f"/namespaces/-/person/?cluster=west&user={name}@example.org"))
        for name in ("stranger", "nobody")
    )
    assert known.replace("stranger", "nobody") == unknown


def test_a_removed_cluster_keeps_its_history_hidden_until_it_returns(lab, settings):
    west, client = lab.west.served, lab.client(*ADMIN_OF_BOTH)
    Job.in_cluster(west).filter(kind="flyte").update(
        deleted=timezone.now() - timedelta(days=200),
        active_until=timezone.now() - timedelta(days=200),
    )
    listed, stored = len(items(client, "jobs", include_deleted="true")), rows_of(lab.west)
    job = Job.in_cluster(west).first()
    lab.serve(lab.entries[0])
    for task in (forget_history, forget_activity, reattribute, keep_accounts, audit):
        task()
    assert {one["cluster"] for one in items(client, "jobs", include_deleted="true")} == {"east"}
    assert client.get(job.get_absolute_url()).status_code == 404
    for address in (*LISTS, "/usage/?by=cluster"):
        assert not MARKS["west"].search(client.get(address).text), address
    meanwhile = lab.client(*ADMIN_OF_BOTH)
    lab.serve(*reversed(lab.entries))
    assert rows_of(lab.west) == stored
    assert len(items(client, "jobs", include_deleted="true")) == listed
    assert "The cluster west is new. Sign out and in again" in words(meanwhile.get("/"))


def test_clusters_that_are_all_slow_get_the_time_that_one_would(lab, monkeypatch):
    monkeypatch.setattr(patience, "PATIENCE_SECONDS", 0)
    answer = lab.client(unique("newcomer"), *ADMIN_OF_BOTH[1:]).get("/api/v1/jobs?limit=500").json()
    assert {job["cluster"] for job in answer["items"]} == set(ADMINS)
    assert "cluster-unreachable" not in {one["code"] for one in answer["caveats"]}


def test_the_log_of_what_was_viewed_names_the_cluster(caplog, settings, tmp_path, db):
    entries = {"name": "east"}, {"name": "west", "kubeconfig": "west"}
    settings.CLUSTERS = clusters_config(clusters_file(tmp_path / "clusters.yaml", *entries))
    with caplog.at_level("INFO", "porthole.viewed"):
        viewed(ClusterViewer(cluster_with(2), Identity("ada", ())), "log", "vision/train-0")
    assert caplog.messages == ["'ada' viewed log 'west: vision/train-0'"]


def test_a_multikueue_job_is_one_row_and_counts_once(lab):
    began = timezone.now().replace(microsecond=0) - timedelta(hours=1)
    for site, case in ((lab.east, "manager-finished"), (lab.west, "worker")):
        uid = site.admin.get("v1", "Namespace", "zqteam")["metadata"]["uid"]
        objects = multikueue.recorded(case, began, "zqteam")
        multikueue.show(site.served, objects, began + timedelta(minutes=1), namespace_uid=uid)
    multikueue.show(
        lab.west.served, objects, began + multikueue.LASTED, gone=True, namespace_uid=uid
    )
    multikueue.catch_up()
    [original], [copy] = (multikueue.trains(site.served) for site in (lab.east, lab.west))
    query = {"queue": "q", "include_deleted": "true"}

    def seen_by(*person, **more):
        client = lab.client(*person)
        rows = [(job["uid"], job["worker"]) for job in items(client, "jobs", **query, **more)]
        usage = client.get("/api/v1/usage", query | more).json()
        partial = "partial" in {one["code"] for one in usage["caveats"]}
        return rows, usage["total"]["jobs"], round(usage["total"]["gpu_hours"], 1), partial

    from_jobs = seen_by(*ADMIN_OF_BOTH)
    for site in (lab.east, lab.west):
        while keeping.keep(site.served, timezone.now()):
            pass
    assert {row.cluster_id for row in MonthSum.unscoped.filter(queue="q")} == {2}
    assert from_jobs == seen_by(*ADMIN_OF_BOTH) == ([(original.uid, "west")], 1, 14.7, False)
    assert seen_by(*ADMINS["west"]) == ([(copy.uid, None)], 1, 14.7, False)
    assert seen_by(*ADMINS["east"]) == ([(original.uid, "west")], 0, 0, True)
    assert seen_by(*ADMIN_OF_BOTH, cluster="east") == ([(original.uid, "west")], 0, 0, False)
    assert not items(lab.client("outsider"), "jobs", q="train", include_deleted="true")

    assert "Ran on cluster west." in words(lab.client(*ADMIN_OF_BOTH).get("/?mine=false&q=train"))
    for job, other in ((original, copy), (copy, original)):
        for person, linked in ((ADMIN_OF_BOTH, True), (ADMINS[job.cluster.name], False)):
            page = lab.client(*person).get(job.get_absolute_url())
            assert page.status_code == 200 and (other.uid in page.text) == linked
    # It has its copy's ending and trouble, and none of the attempts or pods behind them.
    for change in (
        *({"ended_by": one.value, "state": "failed"} for one in EndedBy),
        *({"trouble": one.value} for one in Trouble),
    ):
        Job.unscoped.filter(pk=original.pk).update(**change, last_state="failed")
        assert lab.client(*ADMINS["east"]).get(original.get_absolute_url()).status_code == 200
