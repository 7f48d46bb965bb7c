"""Tokens that change under a running Porthole."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from types import SimpleNamespace

import pytest

from tenants.kube import credentials
from tenants.kube.client import connect
from tenants.kube.deadline import Deadline
from tenants.kube.errors import Unavailable
from tenants.kube.kubeconfig import load
from tests.tenants.kube.test_kubeconfig import written

API_VERSION = "client.authentication.k8s.io/v1"


def loaded(folder, user):
    (path := folder / "config").write_bytes(written(user="ada", credentials=user))
    configuration = load(str(path))
    return lambda: configuration.auth_settings()["BearerToken"]["value"].removeprefix("Bearer ")


class Plugin:
    """A shell script that prints a file, and counts its runs."""

    def __init__(self, folder):
        self.answer, self.log = folder / "answer", folder / "runs"
        script = ["-c", 'echo >>"$0"; cat "$1"', str(self.log), str(self.answer)]
        self.user = {"exec": {"apiVersion": API_VERSION, "command": "sh", "args": script}}

    def gives(self, token, seconds=None):
        status = {"token": token}
        if seconds:
            expiry = datetime.fromtimestamp(credentials.time.time() + seconds, UTC)
            status["expirationTimestamp"] = f"{expiry:%Y-%m-%dT%H:%M:%SZ}"
        answer = {"apiVersion": API_VERSION, "kind": "ExecCredential", "status": status}
        self.answer.write_text(json.dumps(answer))

    @property
    def runs(self):
        return len(self.log.read_text())


@pytest.fixture
def plugin(tmp_path):
    return Plugin(tmp_path)


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=time.time())
    clock.time = clock.monotonic = lambda: clock.now
    monkeypatch.setattr(credentials, "time", clock)
    return clock


def test_a_token_file_is_followed_however_it_was_saved(tmp_path):
    (file := tmp_path / "token").write_text("first\n")
    token = loaded(tmp_path, {"tokenFile": "token"})
    assert token() == "first"
    file.write_bytes(b"\xef\xbb\xbfsecond\r\n")
    assert token() == "second"
    file.write_text("")
    assert token() == "second"
    file.unlink()
    assert token() == "second"


def test_the_proxy_is_looked_up_once_and_not_for_each_request(tmp_path, monkeypatch):
    monkeypatch.setenv("https_proxy", "http://first.invalid")
    (path := tmp_path / "config").write_bytes(written(user="ada", credentials={"token": "t"}))
    configuration = load(str(path))
    monkeypatch.setenv("https_proxy", "http://second.invalid")
    assert configuration.auth_settings()
    assert configuration.proxy == "http://first.invalid"


def test_a_short_lived_token_is_renewed_once_and_before_it_expires(tmp_path, plugin, clock):
    plugin.gives("first", 240)
    token = loaded(tmp_path, plugin.user)
    clock.now += 170
    plugin.gives("second", 240)
    assert ({token() for _ in range(20)}, plugin.runs) == ({"first"}, 1)
    clock.now += 20
    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(lambda _: token(), range(40))) <= {"first", "second"}
    assert (token(), plugin.runs) == ("second", 2)


def test_a_plugin_that_repeats_its_cached_token_runs_only_a_few_times(tmp_path, plugin, clock):
    plugin.gives("cached", 300)
    token = loaded(tmp_path, plugin.user)
    for _ in range(2990):
        clock.now += 0.1
        assert token() == "cached"
    assert plugin.runs < 10


def test_a_failing_plugin_is_tried_again_after_a_pause(tmp_path, plugin, clock):
    plugin.gives("first", 100)
    token = loaded(tmp_path, plugin.user)
    plugin.answer.unlink()
    clock.now += 60
    assert ({token() for _ in range(20)}, plugin.runs) == ({"first"}, 2)
    plugin.gives("second")
    clock.now += credentials.LEAST_PAUSE_SECONDS
    assert token() == "second"
    clock.now += 86400
    assert (token(), plugin.runs) == ("second", 3)


def test_a_token_that_the_api_server_refuses_is_replaced(tmp_path, plugin, clock, cluster):
    config = json.loads(cluster.admin_kubeconfig.read_text())
    config["users"][0]["user"] = plugin.user
    (path := tmp_path / "config").write_text(json.dumps(config))
    plugin.gives("revoked")
    client = connect(str(path))
    plugin.gives(cluster.admin.token)
    clock.now += 60
    with pytest.raises(Unavailable, match="credentials"):
        client.get("/api", Deadline(30))
    assert client.own_username(Deadline(30)) == "admin"
