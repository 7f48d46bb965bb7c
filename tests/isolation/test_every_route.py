"""An admin follows every link. Then others try each of those addresses, and every route."""

import html
import re
from collections import Counter
from urllib.parse import parse_qsl, unquote, urljoin, urlsplit
from uuid import uuid4

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import URLResolver, get_resolver, resolve
from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.jobs.models import Job
from dashboard.ownership.tasks import audit
from dashboard.ui.filters import FilterSet
from tenants.kube.client import Client as ClusterClient
from tests.isolation.conftest import MEMBER

MARKED = re.compile(r"\bzq[a-z]+")
LINK = re.compile(r'(?:href|hx-get|action)="([^"#]+)')
CSRF = re.compile(r'name="csrfmiddlewaretoken" value="\w+"')
LISTS = ("/", "/usage/", "/queues/", "/namespaces/", "/profiles/", "/findings/", "/access/")
# Values for parameters of a route, or of a filter. Any other gets the marked namespace too.
GUESSES = {"kind": "argo", "submitter": "zqowner", "owner": "zqowner", "queue": "zqqueue"}
GUESSES["uid"] = str(uuid4())
FILTERS = ("q", "namespace", "submitter", "owner", "member", "queue", "name", "user")
SAMPLES_PER_FORM = 3


@pytest.fixture(params=[True, False], ids=["impersonating", "own account"])
def site(request, make_site, cluster):
    site = make_site(cluster, impersonate=request.param)
    site.sync()
    for job in Job.objects.filter(kind="flyte", state="running"):
        Job.objects.filter(pk=job.pk).update(deleted=job.created)
    audit()
    return site


def routes(resolver=None, prefix=""):
    for entry in (resolver or get_resolver()).url_patterns:
        if isinstance(entry, URLResolver):
            yield from routes(entry, prefix + str(entry.pattern))
        else:
            yield prefix + str(entry.pattern), entry.callback


def guessed_addresses():
    for route, _ in routes():
        path = "/" + re.sub(r"<(?:\w+:)?(\w+)>", lambda m: GUESSES.get(m[1], "zqteam"), route)
        yield from (path, f"{path}?format=csv", f"{path}?include_deleted=true")
        yield from (f"{path}?{name}={GUESSES.get(name, 'zqteam')}" for name in FILTERS)


def text_of(response):
    body = b"".join(response.streaming_content) if response.streaming else response.content
    return CSRF.sub("", body.decode()) + str(response.headers)


def crawl(client, starts):
    """The text at each address that links lead to, taking a few of every form of address."""
    pages, waiting, forms = {}, list(dict.fromkeys(starts)), Counter()
    while waiting:
        address = waiting.pop(0)
        response = client.get(address)
        assert "no-store" in response["Cache-Control"], address
        assert response["Content-Security-Policy"].startswith("default-src 'self';"), address
        assert "unsafe" not in response["Content-Security-Policy"], address
        pages[address] = (response.status_code, text_of(response))
        for link in LINK.findall(pages[address][1]):
            target = urljoin(address, html.unescape(link))
            parts = urlsplit(target)
            if parts.netloc or parts.path.startswith("/static/") or target in {*pages, *waiting}:
                continue
            match = resolve(unquote(parts.path))
            names = frozenset(name for name, _ in parse_qsl(parts.query)) - {"sort", "mine"}
            table = dict(parse_qsl(parts.query)).get("table")
            form = (match.route, match.kwargs.get("kind"), "zq" in target, table, names)
            forms[form] += 1
            if forms[form] <= (SAMPLES_PER_FORM if not names else len(names) < 3 or bool(table)):
                waiting.append(target)
    return pages


def leaks(address, text):
    """Marked words other than those that the address itself holds, which may be said back."""
    return set(MARKED.findall(unquote(text))) - set(MARKED.findall(unquote(address)))


def test_nobody_finds_another_tenants_text_on_any_route(site):
    everything = crawl(site.client("zqadmin", "zqadmins"), [*guessed_addresses(), "/?mine=false"])
    served = {
        resolve(unquote(urlsplit(a).path)).route for a, (s, _) in everything.items() if s == 200
    }
    for route, view in routes():
        if "<" in route and getattr(view, "login_required", True):
            assert route in served, "no link leads there, so this test cannot learn its addresses"
    shown = set().union(*(leaks(address, text) for address, (_, text) in everything.items()))
    planted = "log event dataset message reason title guest successor binding pool cohort owner"
    assert shown >= {f"zq{word}" for word in planted.split()}

    stranger = Client(headers={"host": "127.0.0.1"})
    for address in everything:
        response = stranger.get(address)
        assert not leaks(address, text_of(response)), address
        if getattr(response.resolver_match.func, "login_required", True):
            assert response.status_code in (302, 401), address

    for username in ("outsider@example.org", MEMBER):
        client = site.client(username)
        pages = crawl(client, everything)
        for address, (status, text) in pages.items():
            assert status < 500 or "/sign-in/" in address, (username, address)  # no provider here
            assert not leaks(address, text), (username, address)
            if "zq" in address:
                missing = client.get(address.replace("zq", "zx"))
                assert missing.status_code == status, (username, address)
        own = " ".join(text for _, text in pages.values())
        assert ("ourslog" in own and "oursreason" in own) == (username == MEMBER)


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
