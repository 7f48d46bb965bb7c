"""An admin follows every link. Then others try each of those addresses, and every route."""

import html
import re
from collections import Counter, deque
from copy import copy
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urljoin, urlsplit
from uuid import uuid4

import pytest
from django.db import connection
from django.db.models import Q
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver, resolve
from django.utils import timezone
from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.accounting.tasks import recheck
from dashboard.jobs.ledger.config import LedgerConfig
from dashboard.jobs.ledger.teams import Budget, Pattern, Team
from dashboard.jobs.models import Job
from dashboard.jobs.prices import Prices
from dashboard.kinds import KINDS
from dashboard.ownership.history import recording
from dashboard.ownership.tasks import audit
from dashboard.ui.filters import FilterSet
from tenants.kube.client import Client as ClusterClient
from tenants.models import Binding
from tenants.sync.registry import Change
from tests.dashboard.fleet.helpers import record_a_moment
from tests.dashboard.usage.asking import keep_ledger
from tests.isolation.conftest import (
    EXIT_CODE,
    GPU_MEMORY,
    GPU_QUOTA,
    GUEST,
    LAST_JOB,
    MEMBER,
    NO_PODS,
    SIGNED_IN,
    measure_gpus,
    record_sign_ins,
)
from tests.support.served import first_cluster

BUDGET = 61_803_398  # in money, which only those who see the whole team may know
CHARTED = f"{GPU_MEMORY['zq']:,} GB"
CAME, RAN, DORMANT = f"{SIGNED_IN:%Y-%m-%d}", f"{LAST_JOB:%Y-%m-%d}", "and has neither signed in"
MARKED = re.compile(
    rf"\bzq[a-z]+|(?<![.\w])(?:{GPU_QUOTA}|{GPU_QUOTA:,}|{CHARTED})\b|{CAME}|{RAN}|{DORMANT}"
    rf"|{BUDGET}|{BUDGET:,}"
)
OF_PODS = re.compile(
    rf"\b(?:ours|zq)(?:pod|host|whisper|log|event)[a-z]*|{EXIT_CODE}"
    r"|(?<!such as )OOMKilled"  # the API's schema gives it as an example
)
OUR_WORDS = ("ourslog", "oursreason", "oursproject", "ourssweep", "80 GB", "oursbinding")
OURS = re.compile("|".join(OUR_WORDS))
LINK = re.compile(r'(?:href|hx-get|action)="([^"#]+)')
CSRF = re.compile(r'name="csrfmiddlewaretoken" value="\w+"')
LISTS = (
    "/",
    "/usage/",
    "/teams/",
    "/queues/",
    "/capacity/",
    "/namespaces/",
    "/profiles/",
    "/findings/",
    "/access/",
)
# Values for parameters of a route, or of a filter. Any other gets the marked namespace too.
GUESSES = {"kind": "argo", "submitter": "zqowner", "owner": "zqowner", "queue": "zqqueue"}
GUESSES |= {"node": "zqhost", "gpu_type": "zqgputype", "trouble": "crash-loop", "sort": "gpu_hours"}
GUESSES |= {"label": "project%3Dzqproject", "uid": str(uuid4())}
GUESSES |= {"ended_by": "node-failure", "any_ended_by": "out-of-memory", "failed_by": "zqhost"}
GUESSES |= {"team": "zqsquad"}
FILTERS = ("q", "namespace", "submitter", "owner", "member", "queue", "name", "user", "gpu_type")
JOB_FILTERS = (
    "team",
    "trouble",
    "gpu_type",
    "node",
    "sort",
    "label",
    "ended_by",
    "any_ended_by",
    "failed_by",
)
OF_ENDINGS = (
    *("/api/v1/nodes/zqhost", "/api/v1/nodes/ourshost", "/capacity/nodes/ourshost/"),
    *("/capacity/nodes/zqhost/?format=csv", "/capacity/?format=csv&table=bad-nodes"),
    *("/usage/?by=ended_by&then_by=namespace", "/api/v1/usage?by=ended_by&then_by=submitter"),
    "/api/v1/jobs?q=node_fail",
)
OF_THE_FLEET = ("/capacity/fleet/", "/capacity/fleet/?format=csv", "/api/v1/fleet?since=1h")
BY_LABEL = (
    *("/?mine=false&fold=group", "/?mine=false&fold=label:project", "/api/v1/jobs?label=zqkey"),
    *("/usage/?by=label:project&then_by=gpu_type", "/usage/?by=month&then_by=label:project"),
    *("/usage/?by=label:project&format=csv", "/api/v1/usage?by=label:project&then_by=kind"),
)
OF_TEAMS = (
    *("/teams/zqsquad/", "/teams/ourssquad/", "/teams/?format=csv", "/api/v1/teams"),
    *("/usage/?by=team&then_by=week", "/api/v1/usage?by=team", "/namespaces/oursteam/"),
    *(
        f"/usage/statement/?month=this+month&{whose}{export}"
        for whose in ("", "team=zqsquad", "team=ourssquad", "label=project%3Dzqproject")
        for export in ("", "&format=csv")
    ),
)
# What a reviewer finds at each address, and a namespace's admin must not.
OF_SIGN_INS = {
    "/namespaces/oursteam/": {"zqcolleague", CAME, RAN, DORMANT},
    "/namespaces/-/people/?q=domain.org&sort=-last_job": {"zqcolleague", CAME, RAN},
    "/namespaces/-/people/?format=csv": {"zqcolleague", CAME, RAN},
    "/namespaces/-/people/?format=csv&table=access-review": {"zqcolleague", CAME, RAN},
    f"/namespaces/-/person/?user={GUEST}": {"zqclub", CAME, RAN},
    f"/namespaces/-/person/?user={GUEST}&format=csv&table=group-grants": {CAME},
    "/namespaces/-/person/?group=oursgroup": {"zqcolleague", CAME},
    "/namespaces/-/review/?through=group": {"zqcolleague", CAME},
    "/namespaces/-/review/?format=csv": {"zqcolleague", CAME, RAN},
    f"/namespaces/-/why/?user={GUEST}&where=oursteam": {"zqclub", CAME},
    "/findings/?rule=dormant-access": {DORMANT, CAME, RAN},
    "/api/v1/findings?namespace=oursteam": {DORMANT, CAME, RAN},
    "/api/v1/access-review?namespace=oursteam": {"zqcolleague", CAME, RAN},
}
OF_THE_PAST = (
    *(f"/namespaces/zqteam/?at=today{end}" for end in ("", "&format=csv")),
    *(f"/namespaces/-/review/?at=today&q=former{end}" for end in ("", "&format=csv")),
    *(f"/namespaces/-/differences/{end}" for end in ("", "?format=csv")),
    *(f"/api/v1/{route}" for route in ("access-review?at=today&q=former", "access-differences")),
    *("/namespaces/?at=today&format=csv", "/api/v1/namespaces?at=today"),
)
ARRANGING = re.compile(r"(sort|page|mine|format|table)$")


class Breadth(NamedTuple):
    samples: int  # of each form of address, such as a page of one tenant's jobs of one kind
    filters: int  # the most that a link may combine and still be followed
    guesses: tuple[str, ...] = FILTERS  # tried on every route
    within: str = "/"  # links to other paths are not followed
    kinds: tuple[str, ...] = tuple(KINDS)  # nor those to the pages of other kinds of job


QUICK = Breadth(1, 0, ("q", "namespace"), kinds=("appwrapper", "argo", "job"))


@pytest.fixture(params=[True, False], ids=["impersonating", "own account"])
def impersonate(request):
    return request.param


@pytest.fixture
def site(impersonate, make_site, cluster, settings, kept_rows):
    # Usage shows everyone the prices file. Capitals tell its text from what a node or job says.
    settings.JOBS = replace(settings.JOBS, prices=Prices("USD", {"oursgputype": 1, "ZQGPUTYPE": 2}))
    settings.MEASURED = replace(settings.MEASURED, url="http://127.0.0.1")  # pages never ask it
    settings.OWNERSHIP = replace(settings.OWNERSHIP, dormant_after=timedelta(0))
    site = make_site(cluster, impersonate=impersonate)
    kept_rows.fill(fill, site)
    keep_teams(settings)
    return site


def fill(site):
    site.sync()
    while recheck(first_cluster(), timezone.now()):  # pods that were listed before their node
        pass
    measure_gpus(first_cluster())
    record_sign_ins()
    record_a_former_member()
    for job in Job.unscoped.filter(kind="flyte", state="running"):
        Job.unscoped.filter(pk=job.pk).update(deleted=job.created)
    audit()
    record_a_moment(first_cluster())


def record_a_former_member():
    binding = Binding.unscoped.filter(namespace="zqteam").earliest("name")
    before = copy(binding)
    before.subjects = [*binding.subjects, {"kind": "User", "name": "zqformer", "namespace": ""}]
    recording.record(first_cluster(), [Change(before, binding)], timezone.now())


def keep_teams(settings, **namespaces):
    """By default each tenant is a team, whose budget is nearly spent."""
    namespaces = namespaces or {"zqsquad": ["zqteam"], "ourssquad": ["oursteam"]}
    budgets = {name: Budget("year", 0.001, 1 if "ours" in name else BUDGET) for name in namespaces}
    teams = {
        name: Team(tuple(Pattern("", one) for one in its), budgets[name])
        for name, its in namespaces.items()
    }
    settings.LEDGER = LedgerConfig(teams=teams)
    keep_ledger()


def routes(resolver=None, prefix=""):
    for entry in (resolver or get_resolver()).url_patterns:
        if isinstance(entry, URLResolver):
            yield from routes(entry, prefix + str(entry.pattern))
        else:
            yield prefix + str(entry.pattern), entry.callback


def guessed_addresses(filters):
    for route, _ in routes():
        path = "/" + re.sub(r"<(?:\w+:)?(\w+)>", lambda m: GUESSES.get(m[1], "zqteam"), route)
        yield from (path, f"{path}?format=csv", f"{path}?include_deleted=true")
        if "uid>" not in route:  # no job has the guessed UID, so no filter would be read
            yield from (f"{path}?{name}={GUESSES.get(name, 'zqteam')}" for name in filters)


def job_addresses(kinds=KINDS):
    """The jobs with the most to tell, their JSON, and the filters that rest on pods."""
    jobs = Job.unscoped.filter(
        Q(state="failed")
        | Q(kind__in=("notebook", "raycluster"), state="running")
        | Q(kind="appwrapper", state="queued")
        | Q(trouble="unschedulable")
    )
    for job in jobs.filter(kind__in=kinds):
        yield from (job.get_absolute_url(), f"/api/v1/jobs/{job.uid}")
        if job.state == "failed":
            yield f"/api/v1/jobs/{job.uid}/log"
        if job.state == "queued":
            yield f"/api/v1/jobs/{job.uid}/position"
        if job.kind == "argo":  # a page links there only if it has many images
            yield f"{job.get_absolute_url()}images/"
    queries = [f"{name}={GUESSES[name]}" for name in JOB_FILTERS] + ["kind=pod", "state=failed"]
    for query in queries:
        yield from (f"/?mine=false&{query}", f"/?mine=false&format=csv&{query}")
        yield from (f"{path}?{query}" for path in ("/api/v1/jobs", "/usage/", "/api/v1/usage"))


def text_of(response):
    body = b"".join(response.streaming_content) if response.streaming else response.content
    return CSRF.sub("", body.decode()) + str(response.headers)


def form_of(address):
    """What addresses have in common when they differ only in the object that they name."""
    parts = urlsplit(address)
    match, query = resolve(unquote(parts.path)), dict(parse_qsl(parts.query))
    filters = frozenset(name for name in query if not ARRANGING.search(name))
    arranged = any(name.endswith(("sort", "page")) for name in query)
    variant = (filters, arranged, query.get("format"), query.get("table"))
    kind = None if any(variant) else match.kwargs.get("kind")
    return match.route, kind, "zq" in address, variant


def crawl(client, starts, breadth):
    """The text at each address that links lead to, taking a few of every form of address."""
    pages, waiting, forms = {}, deque(dict.fromkeys(starts)), Counter()
    given, seen = set(waiting), set()
    while waiting:
        address = waiting.popleft()
        response = client.get(address)
        assert "no-store" in response["Cache-Control"], address
        assert response["Content-Security-Policy"].startswith("default-src 'self';"), address
        assert "unsafe" not in response["Content-Security-Policy"], address
        pages[address] = (response.status_code, text_of(response))
        for link in LINK.findall(pages[address][1]):
            target = urljoin(address, html.unescape(link))
            if target in seen:
                continue
            seen.add(target)
            parts = urlsplit(target)
            if parts.netloc or parts.path.startswith("/static/"):
                continue
            if not parts.path.startswith(breadth.within):
                continue
            if parts.path.startswith("/jobs/") and parts.path.split("/")[3] not in breadth.kinds:
                continue
            *_, variant = form = form_of(target)
            forms[form] += 1
            wanted = 1 if any(variant) else breadth.samples
            if forms[form] <= wanted and len(variant[0]) <= breadth.filters and target not in given:
                waiting.append(target)
    return pages


def leaks(address, text, marked=MARKED):
    """Marked words other than those that the address itself holds, which may be said back."""
    return set(marked.findall(unquote(text))) - set(marked.findall(unquote(address)))


@pytest.mark.parametrize(
    ("impersonate", "breadth"),
    [
        pytest.param(True, QUICK, id="quick"),
        pytest.param(True, Breadth(2, 1), id="impersonating", marks=pytest.mark.slow),
    ],
)
def test_nobody_finds_another_tenants_text_on_any_route(site, breadth):
    starts = [*guessed_addresses(breadth.guesses), "/?mine=false", *job_addresses(breadth.kinds)]
    starts += [*OF_TEAMS, *BY_LABEL, *OF_ENDINGS, *OF_SIGN_INS, *OF_THE_PAST, *OF_THE_FLEET]
    starts += [f"/namespaces/-/person/?at=today&user={name}" for name in ("zqformer", GUEST)]
    everything = crawl(site.client("zqadmin", "zqadmins"), starts, breadth)
    served = {
        resolve(unquote(urlsplit(a).path)).route for a, (s, _) in everything.items() if s == 200
    }
    for route, view in routes():
        if "<" in route and getattr(view, "login_required", True):
            assert route in served, "no link leads there, so this test cannot learn its addresses"
    shown = set().union(*(leaks(address, text) for address, (_, text) in everything.items()))
    planted = "log event dataset message reason title guest successor binding pool cohort owner"
    planted += " host whisper gputype podbare podserver project key sweep squad"
    assert shown >= {f"zq{word}" for word in planted.split()}
    assert shown & {str(GPU_QUOTA), f"{GPU_QUOTA:,}"} and CHARTED in shown
    assert shown >= {str(BUDGET), f"{BUDGET:,}"}
    assert {everything[address][0] for address in (*OF_TEAMS, *BY_LABEL, *OF_ENDINGS)} == {200}
    assert all("zqgputype" in everything[one][1] for one in OF_THE_FLEET)
    assert "zqpodrefused" in everything[OF_ENDINGS[0]][1]
    for address in OF_THE_PAST:
        assert "zqformer" in everything[address][1], address
    for address, words in OF_SIGN_INS.items():
        assert leaks(address, everything[address][1]) >= words, address

    stranger = Client(headers={"host": "127.0.0.1"})
    for address in everything:
        response = stranger.get(address)
        assert not leaks(address, text_of(response)), address
        if getattr(response.resolver_match.func, "login_required", True):
            assert response.status_code in (302, 401), address

    for username in ("outsider@example.org", MEMBER):
        client = site.client(username)
        pages = crawl(client, everything, breadth)
        for address, (status, text) in pages.items():
            assert status < 500 or "/sign-in/" in address, (username, address)  # no provider here
            assert not leaks(address, text), (username, address)
            if "zq" in address:
                missing = client.get(address.replace("zq", "zx"))
                assert missing.status_code == status, (username, address)
        own = set().union(*(leaks(address, text, OURS) for address, (_, text) in pages.items()))
        assert own == (set(OUR_WORDS) if username == MEMBER else set()), username

    check_that_jobs_tell_nothing_of_pods(site, everything, breadth)


def check_that_jobs_tell_nothing_of_pods(site, everything, breadth):
    """Part of the test above, as it needs the same crawl. The admin did find each of these."""
    found = set().union(*(leaks(a, text, OF_PODS) for a, (_, text) in everything.items()))
    assert found >= {"ourshost", "ourswhisper", "ourspodjoboomkilled", "OOMKilled", str(EXIT_CODE)}
    client = site.client(NO_PODS)
    for address, (status, text) in crawl(client, everything, breadth).items():
        assert status < 500 or "/sign-in/" in address, address
        assert not leaks(address, text, OF_PODS), address


@pytest.mark.parametrize("impersonate", [False])
def test_live_reads_with_porthole_s_own_account_show_no_more(site):
    """Only a job's pages read from the cluster."""
    breadth = Breadth(3, 0, within="/jobs/")
    starts = [address for address in job_addresses() if address.startswith(breadth.within)]
    starts += [job.get_absolute_url() for job in Job.unscoped.filter(kind="argo", state="running")]
    everything = crawl(site.client("zqadmin", "zqadmins"), starts, breadth)
    shown = set().union(*(leaks(address, text) for address, (_, text) in everything.items()))
    assert shown >= {"zqlog", "zqevent"}
    for username in ("outsider@example.org", MEMBER):
        pages = crawl(site.client(username), everything, breadth)
        for address, (status, text) in pages.items():
            assert status < 500 and not leaks(address, text), (username, address)
        assert any("ourslog" in text for _, text in pages.values()) == (username == MEMBER)
    check_that_jobs_tell_nothing_of_pods(site, everything, breadth)


@pytest.mark.parametrize("impersonate", [True])
def test_a_job_s_totals_need_no_right_to_pods_and_filters_reveal_none(site):
    admin, without_pods = site.client("zqadmin", "zqadmins"), site.client(NO_PODS)

    def jobs(client, **query):
        return client.get("/api/v1/jobs", {"limit": 200, **query}).json()["items"]

    def totals(items):
        fields = ("state", "started", "gpus_held", "gpu_type", "trouble", "ended_by")
        return {job["uid"]: [job[name] for name in fields] for job in items if job["kind"] != "pod"}

    seen = jobs(without_pods)
    assert totals(seen) == totals(jobs(admin))
    assert {job["kind"] for job in seen} == KINDS.keys() - {"pod"}
    assert {job["gpu_type"] for job in seen} >= {"oursgputype", "zqgputype"}
    troubles = {job["trouble"]["code"] for job in seen if job["trouble"]}
    assert troubles >= {"unschedulable", "image-pull", "config-error", "crash-loop"}
    assert jobs(admin, node="ourshost")
    real, unreal = (without_pods.get("/api/v1/jobs", {"node": n}) for n in ("ourshost", "nohost"))
    assert real.text.replace("ourshost", "nohost") == unreal.text
    for query in ({"kind": "pod"}, {"q": "ourspod"}):
        assert jobs(admin, **query) and not jobs(without_pods, **query), query
    [row] = jobs(admin, q="ourspodbare")
    assert without_pods.get(f"/api/v1/jobs/{row['uid']}").status_code == 404


@pytest.mark.parametrize("impersonate", [True])
def test_someone_who_sees_part_of_a_team_finds_neither_its_budget_nor_the_rest(site, settings):
    keep_teams(settings, both=["zqteam", "oursteam"])
    addresses = [one.replace("ourssquad", "both") for one in OF_TEAMS if "zq" not in one]
    addresses += ["/?mine=false", "/usage/?team=both", "/api/v1/jobs?team=both"]
    pages = partial(crawl, starts=addresses, breadth=Breadth(0, -1))
    whole, part = pages(site.client("zqadmin", "zqadmins")), pages(site.client(MEMBER))
    assert f"{BUDGET:,}" in whole["/teams/both/"][1] and "running out" in whole["/?mine=false"][1]
    for address, (status, text) in part.items():
        assert status == 200 and not leaks(address, text), address
        assert not re.search("running out|Runs out</span>|Ran out|Budget spent", text), address
        if re.search("teams|statement|by=team|usage.*team", address):
            assert "partial" in text, address


@pytest.mark.parametrize("username", [MEMBER, "zqadmin"])
def test_a_warm_page_asks_the_api_server_nothing_and_its_poll_sends_nothing(
    site, monkeypatch, username
):
    client, calls = site.client(username, *{"zqadmins"} if username != MEMBER else ()), []
    for address in LISTS:
        client.get(address)
    send = ClusterClient._send
    monkeypatch.setattr(ClusterClient, "_send", lambda *given: calls.append(given) or send(*given))
    for address in LISTS:
        [version] = re.findall(r'data-version="(\w+)"', client.get(address).text)
        with CaptureQueriesContext(connection) as queries:
            poll = client.get(address, headers={"HX-Target": "live", "Porthole-Version": version})
        assert (poll.status_code, poll.content) == (204, b""), address
        assert len(queries) <= 7, address
    assert calls == []


@pytest.mark.slow
def test_any_typed_text_is_answered_on_every_list(make_site, cluster):
    site = make_site(cluster)
    site.sync()
    audit()
    client = site.client("zqadmin", "zqadmins")
    lists = [f"/{route}" for route, view in routes() if "<" not in route and "sign" not in route]
    names = {name for kind in subclasses(FilterSet) for name in kind.base_filters}
    names |= {"sort", "page", "format", "table", "user", "group", "groups", "where"}
    texts = st.text() | st.sampled_from(["\x00", "²", "9" * 5000, "-", "csv", "0001-01-01"])

    @settings(max_examples=300)
    @given(
        st.sampled_from(lists), st.dictionaries(st.sampled_from(sorted(names)), texts, max_size=2)
    )
    def check(path, query):
        response = client.get(path, query)
        assert response.status_code < 500 and text_of(response)

    check()


def subclasses(kind):
    return [each for child in kind.__subclasses__() for each in (child, *subclasses(child))]
