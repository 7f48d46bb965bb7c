"""The sign-in pages, against a provider that can be made to fail in each way."""

from datetime import timedelta
from types import SimpleNamespace

import pytest
from django.contrib.sessions.models import Session
from django.test import Client
from django.test.utils import override_script_prefix
from django.utils import timezone

from tenants.clusters import FIRST
from tenants.identity import Identity
from tenants.signin import session
from tenants.signin.models import Person
from tenants.signin.urls import redirect_urls
from tests.tenants.signin.scripted import ADA, DISCOVERY, new_key
from tests.tenants.signin.visitor import leave_for_provider, sign_in, sign_out, signed_in, words


def test_signing_in_returns_to_the_page_asked_for_under_a_new_session_key(client, scripted):
    callback = scripted.authorize(leave_for_provider(client, next="/jobs/?q=a&state=queued"))
    key_before = client.session.session_key
    assert client.get(callback)["Location"] == "/jobs/?q=a&state=queued"
    assert signed_in(client).identities[FIRST] == Identity("ada@example.org", ("vision",))
    assert not Session.objects.filter(pk=key_before).exists()
    assert Person.unscoped.values_list("sub", "email_verified").get() == ("ada-1", True)


@pytest.mark.parametrize(
    "url", ["https://other.test/", "//other.test", "/\\other.test", "javascript:1", "/a\nb", ""]
)
def test_next_stays_on_this_site(client, scripted, url):
    assert sign_in(client, scripted, next=url)["Location"] == "/"
    assert client.get("/sign-in/", {"next": url})["Location"] == "/"


def test_a_sign_in_at_localhost_moves_to_portholes_own_address(client, scripted, settings):
    settings.PORTHOLE_URL, settings.ALLOWED_HOSTS = "http://127.0.0.1:8000", ["*"]
    path = "/sign-in/start/?next=%2Fusage%2F"

    def moved(host):
        return client.get(path, headers={"Host": host})["Location"] == settings.PORTHOLE_URL + path

    assert moved("localhost:8000")
    assert not any(map(moved, ("127.0.0.1:8000", "localhost:9000", "rewritten.test:8000")))


def test_the_query_cannot_change_what_the_provider_is_asked(client, scripted):
    sign_in(client, scripted, scope="offline_access", auth_params="nonce=1&client_id=other")
    assert set(scripted.asked["scope"].split()) == {"openid", "profile", "email"}
    assert scripted.asked["client_id"] == "porthole"
    assert scripted.asked["code_challenge_method"] == "S256"
    assert len(scripted.asked["nonce"]) > 20


def test_a_second_account_replaces_the_first_and_shares_nothing(client, scripted):
    sign_in(client, scripted)
    scripted.claims = ADA | {"sub": "ada-2", "groups": ["speech"]}
    sign_in(client, scripted, process="connect")
    assert signed_in(client).identities[FIRST].groups == ("speech",)
    assert dict(Person.unscoped.values_list("sub", "groups")) == {
        "ada-1": ["vision"],
        "ada-2": ["speech"],
    }


def test_a_callback_works_once_and_only_in_the_browser_that_began_it(client, scripted):
    callback = scripted.authorize(leave_for_provider(client))
    other = Client()
    assert other.get(callback).status_code == 400
    assert signed_in(other) is None
    client.get(callback)
    assert client.get(callback)["Location"] == "/"
    assert scripted.requests.count("/token") == 1


@pytest.mark.parametrize(
    ("claims", "cause"),
    [
        ({"email_verified": False}, "not verified your e-mail"),
        ({"email": "system:admin"}, "reserved for Kubernetes"),
        ({"email": "system:serviceaccount:kube-system:default"}, "reserved for Kubernetes"),
        ({"email": "system:authenticated:oauth"}, "reserved for Kubernetes"),
        ({"email": ""}, "is empty"),
        ({"nonce": "other"}, "nonce"),
        ({"aud": "kubectl"}, "audience"),
        ({"iss": "https://other.test"}, "issuer"),
        ({"exp": 1}, "expired"),
    ],
)
def test_a_refused_person_is_told_why(client, scripted, configure, claims, cause):
    configure(API_AUDIENCES="kubectl")
    sign_in(client, scripted)
    scripted.claims |= claims
    response = sign_in(client, scripted)
    assert response.status_code == 403
    assert cause in words(response)
    assert signed_in(client) is None


def test_the_signature_is_checked_in_the_code_flow_too(client, scripted):
    scripted.forged_key = new_key()
    assert "signature" in words(sign_in(client, scripted))
    assert signed_in(client) is None


def test_the_providers_refusal_is_shown_as_text(client, scripted):
    callback = scripted.authorize(leave_for_provider(client))
    response = client.get(f"{callback}&error=access_denied&error_description=<b>Not assigned")
    assert b"access_denied: &lt;b&gt;Not assigned" in response.content
    assert signed_in(client) is None


def refuse_scopes(client, scripted, url):
    """As Keycloak does when the client lacks one of them."""
    return client.get(scripted.authorize(url).replace("code=a-code", "error=invalid_scope"))


def test_a_groups_scope_that_is_advertised_but_refused_is_left_out(client, scripted):
    scripted.document = {"scopes_supported": ["openid", "groups"]}
    again = refuse_scopes(client, scripted, leave_for_provider(client, next="/usage/", switch=1))
    assert "groups" in scripted.asked["scope"]
    assert client.get(scripted.authorize(again["Location"]))["Location"] == "/usage/"
    assert set(scripted.asked["scope"].split()) == {"openid", "profile", "email"}
    assert scripted.asked["prompt"] == "login"
    assert signed_in(client).identities[FIRST].groups == ("vision",)


def test_refused_scopes_are_retried_once_and_never_if_they_were_set(client, scripted, configure):
    scripted.document = {"scopes_supported": ["openid", "groups"]}
    again = refuse_scopes(client, scripted, leave_for_provider(client))
    assert "invalid_scope" in words(refuse_scopes(client, scripted, again["Location"]))
    configure(SCOPES="openid groups")
    assert "invalid_scope" in words(refuse_scopes(client, scripted, leave_for_provider(client)))


def test_openshifts_own_group_stops_nobody_at_a_warning(client, scripted):
    scripted.claims["groups"] = ["system:authenticated", "system:authenticated:oauth", "vision"]
    assert sign_in(client, scripted, next="/usage/")["Location"] == "/usage/"
    assert signed_in(client).identities[FIRST].groups == ("system:authenticated:oauth", "vision")


def test_overage_is_explained_before_going_on(client, scripted):
    scripted.claims |= {"groups": ..., "_claim_names": {"groups": "src1"}}
    page = words(sign_in(client, scripted, next="/jobs/"))
    assert "group overage" in page
    assert 'href="/jobs/"' in page
    assert "group overage" in signed_in(client).notices[0]


@pytest.mark.parametrize(
    ("path", "answer", "cause"),
    [
        ("/token", (401, {"error": "invalid_client"}), "PORTHOLE_OIDC_CLIENT_SECRET"),
        ("/token", (502, "Bad gateway"), "status 502"),
        ("/token", (200, "<html>"), "JSON object"),
        ("/token", (200, {"id_token": "a-secret"}), "incomplete"),
        ("/token", (200, {"access_token": "a-secret"}), "no ID token"),
        ("/keys", (200, {"keys": []}), "no public signing key"),
        ("/keys", (200, []), "JSON object"),
    ],
)
def test_a_faulty_provider_is_named_as_the_cause(client, scripted, caplog, path, answer, cause):
    scripted.answers[path] = answer
    response = sign_in(client, scripted)
    assert response.status_code == 503
    assert cause in words(response)
    assert "a-secret" not in words(response) + caplog.text


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ({"issuer": "https://other.test"}, "must match exactly"),
        ({"jwks_uri": None}, "no jwks_uri"),
        ({"token_endpoint": "http://id.test/token"}, "PORTHOLE_OIDC_ALLOW_HTTP"),
        ({"end_session_endpoint": "javascript:1"}, "must be an https address"),
    ],
)
def test_a_faulty_discovery_document_stops_the_sign_in(client, scripted, document, cause):
    scripted.document = document
    response = client.get("/sign-in/start/")
    assert response.status_code == 503
    assert cause in words(response)


def test_userinfo_about_someone_else_is_refused(client, scripted, configure):
    scripted.answers["/userinfo"] = 200, {"sub": "ben", "groups": ["admins"]}
    assert sign_in(client, scripted).status_code == 302
    configure(USE_USERINFO=True)
    assert "someone other" in words(sign_in(client, scripted))


def test_an_outage_stops_only_new_sign_ins(client, scripted):
    sign_in(client, scripted)
    scripted.close()
    assert signed_in(client)
    assert "cannot connect" in words(Client().get("/sign-in/start/"))
    assert "may still be signed in there" in words(client.post("/sign-out/"))
    assert signed_in(client) is None


def test_stock_kubeflow_needs_no_discovery(client, scripted, configure):
    scripted.issuer = "http://dex.auth.svc.cluster.local:5556/dex"
    scripted.claims["email_verified"] = False
    configure(
        ALLOW_HTTP=True,
        ALLOW_UNVERIFIED_EMAIL=True,
        ISSUER=scripted.issuer,
        AUTHORIZATION_URL="https://kubeflow.test/dex/auth?connector_id=ldap",
        TOKEN_URL=f"{scripted.url}/token",
        KEYS_URL=f"{scripted.url}/keys",
    )
    url = leave_for_provider(client)
    assert url.startswith("https://kubeflow.test/dex/auth?")
    client.get(scripted.authorize(url))
    assert signed_in(client).identities[FIRST] == Identity("ada@example.org", ("vision",))
    assert scripted.asked["connector_id"] == "ldap"
    assert "groups" in scripted.asked["scope"]
    assert DISCOVERY not in scripted.requests


def test_redirect_urls_come_from_the_public_url_and_keep_its_prefix(client, scripted, settings):
    settings.PORTHOLE_URL = "https://ml.test/porthole"
    callback = "https://ml.test/porthole/sign-in/callback/"
    with override_script_prefix("/porthole/"):
        assert list(redirect_urls().values()) == [callback, "https://ml.test/porthole/signed-out/"]
        assert 'href="/porthole/sign-in/start/' in words(client.get("/sign-in/"))
        returned = scripted.authorize(leave_for_provider(client, next="/another-app/"))
        assert scripted.asked["redirect_uri"] == callback
        response = client.get(returned.removeprefix(settings.PORTHOLE_URL))
    assert response["Location"] == "/porthole/"


def test_the_lifetime_is_absolute(client, scripted, settings, monkeypatch):
    sign_in(client, scripted)
    expires = signed_in(client).expires
    lifetime = timedelta(seconds=settings.OIDC.session_seconds)
    assert lifetime - timedelta(minutes=1) < expires - timezone.now() <= lifetime

    leave_for_provider(client)  # writes to the session
    assert Session.objects.get().expire_date == expires

    request = SimpleNamespace(session=client.session)
    assert session.current(request)
    monkeypatch.setattr(timezone, "now", lambda: expires)
    assert session.current(request) is None
    assert signed_in(client) is None


def test_reading_the_sign_in_takes_one_query(client, scripted, django_assert_num_queries):
    sign_in(client, scripted)
    request = SimpleNamespace(session=client.session)
    with django_assert_num_queries(1):
        assert session.current(request)
    assert not request.session.modified


def test_signing_out_ends_the_session_and_stays_out(client, scripted):
    sign_in(client, scripted)
    response = client.post("/sign-out/", follow=True)
    assert response.redirect_chain == [("/signed-out/", 302)]
    assert "signed out" in words(response)
    assert not Session.objects.exists()


def test_the_api_refuses_the_token_that_a_sign_out_url_carries(client, scripted, redis):
    sign_in(client, scripted)
    token = session.id_token_of(client.session)
    for status in (200, 401):
        answer = Client().get("/api/v1/me", headers={"Authorization": f"Bearer {token}"})
        assert answer.status_code == status
        client.post("/sign-out/")


def test_signing_out_takes_a_post_from_our_own_page(scripted):
    client = Client(enforce_csrf_checks=True)
    sign_in(client, scripted)
    assert client.get("/sign-out/").status_code == 405
    assert client.post("/sign-out/").status_code == 403
    for origin in ("https://other.test", "null", "http://testserver.other.test"):
        assert client.post("/sign-out/", headers={"Origin": origin}).status_code == 403
    assert signed_in(client)
    outdated = {"csrfmiddlewaretoken": "a" * 64}
    client.post("/sign-out/", outdated, headers={"Origin": "http://testserver"})
    assert signed_in(client) is None


def test_a_page_drawn_for_an_earlier_sign_in_gets_nothing_but_a_reload(client, scripted):
    def poll(fingerprint):
        return client.get("/api/v1/me", headers={"Porthole-Sign-In": fingerprint})

    sign_in(client, scripted)
    earlier = signed_in(client).fingerprint
    assert poll(earlier).status_code == 200
    sign_in(client, scripted)
    assert (poll(earlier).status_code, poll(earlier)["HX-Refresh"]) == (401, "true")
    assert poll(signed_in(client).fingerprint).status_code == 200


def test_provider_sign_out_can_be_switched_off(client, scripted, configure):
    scripted.document = {"end_session_endpoint": f"{scripted.url}/end?tenant=a"}
    sign_in(client, scripted)
    assert sign_out(client).startswith(f"{scripted.url}/end?tenant=a&")
    configure(PROVIDER_SIGN_OUT=False)
    sign_in(client, scripted)
    assert client.post("/sign-out/")["Location"] == "/signed-out/"
