import pytest
import yaml
from django.core.exceptions import ImproperlyConfigured

from tenants.kube.client import connect


def written(server="https://127.0.0.1:1", credentials=None, **context):
    return yaml.safe_dump(
        {
            "current-context": "main",
            "contexts": [{"name": "main", "context": {"cluster": "one", **context}}],
            "clusters": [{"name": "one", "cluster": {"server": server}}],
            "users": [{"name": "ada", "user": credentials or {"token": "hunter2"}}],
        }
    ).encode()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (written(), "context 'main' names no user"),
        (written(user="ben"), "the user 'ben', which it does not define"),
        (written(user="ada", credentials={"as": "x"}), "'ada' gives no token or certificate"),
        (written(user="ada", cluster="two"), "two"),
        (b"users:\n- user:\n\ttoken: hunter2\n", "line 3 is not valid YAML"),
        (b"\xff\xfe\x00", "not UTF-8 text"),
        (b"hunter2", "does not have the fields of a kubeconfig"),
        (b"", "is empty"),
    ],
    ids=range(8),
)
def test_a_bad_kubeconfig_gets_its_cause(tmp_path, content, cause):
    (path := tmp_path / "config").write_bytes(content)
    with pytest.raises(ImproperlyConfigured, match=cause) as caught:
        connect(str(path))
    assert "hunter2" not in str(caught.value)


def test_a_file_that_cannot_be_opened_gets_its_cause(tmp_path):
    with pytest.raises(ImproperlyConfigured, match="there is no such file"):
        connect(str(tmp_path / "absent"))
    with pytest.raises(ImproperlyConfigured, match=r"cannot be read \(Is a directory\)"):
        connect(str(tmp_path))


@pytest.mark.parametrize("content", [written(user="ada"), written("http://127.0.0.1:1")])
def test_a_user_or_kubectl_proxy_will_do_and_absent_files_are_skipped(tmp_path, content):
    (path := tmp_path / "config").write_bytes(content)
    assert connect(f"{tmp_path}/absent:{path}").host.endswith("127.0.0.1:1")
