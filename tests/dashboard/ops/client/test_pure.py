"""The clients' input and output, with no server."""

import csv
import io
import json
from datetime import UTC, datetime

import pytest

from dashboard import urls
from dashboard.ops import cli
from dashboard.ops.client import (
    CLIENT_VARIABLES,
    api,
    columns,
    commands,
    credentials,
    finding,
    output,
    saved,
)
from dashboard.ops.processes import CommandError, free_port

TOKEN = "aGVhZA.Ym9keQ.c2ln-_"
CREDENTIAL = json.dumps({"kind": "ExecCredential", "status": {"token": TOKEN}}, indent=1)
JOB = dict.fromkeys(columns.JOB_FIELDS) | {
    "namespace": "vision",
    "name": "train",
    "kind": "job",
    "uid": "a",
    "state": "failed",
    "created": "2026-03-01T00:00:00Z",
}


@pytest.fixture(autouse=True)
def environment(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "tests.settings")  # `main` changes it
    monkeypatch.setenv("no_proxy", "*")
    for name in CLIENT_VARIABLES:
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(scope="module")
def schema():
    return urls.api.get_openapi_schema(path_prefix="")


@pytest.mark.parametrize("command", ["jobs", "usage", "teams"])
def test_the_flags_are_the_apis_filters(schema, command):
    taken = {one["name"] for one in schema["paths"][f"/{command}"]["get"]["parameters"]}
    own = {"function", "output", "url", "token_file", "ca_file"}
    assert vars(cli.build_parser().parse_args([command])).keys() - own == taken - {
        "offset",
        "after",
    }


def test_the_columns_are_the_apis_fields(schema):
    models = schema["components"]["schemas"]
    assert set(columns.JOB_FIELDS) <= models["Job"]["properties"].keys()
    assert {*columns.KEYS, *columns.USAGE_FIELDS} <= models["UsageGroup"]["properties"].keys()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text", [TOKEN, f" {TOKEN}\r\n", f'"{TOKEN}"', f"Bearer {TOKEN}", CREDENTIAL]
)
def test_a_token_is_read_however_it_was_saved(tmp_path, text, encoding):
    (path := tmp_path / "token").write_text(text, encoding)
    assert credentials.token(str(path)) == TOKEN


@pytest.mark.parametrize(
    "text", ["hunter2", "a.b.\nhunter2", '{"status": {}}', '{"status": {"token": 1}}', "{hunter2"]
)
def test_what_is_no_token_is_refused_and_not_quoted(monkeypatch, text):
    monkeypatch.setenv("PORTHOLE_TOKEN", text)
    with pytest.raises(CommandError, match="PORTHOLE_TOKEN holds neither") as caught:
        credentials.token(None)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("end", ["", "/", "/api/v1", "/api/v1/", " ", "/?state=failed#top"])
def test_the_address_may_end_as_people_copy_it(end):
    assert credentials.site_url(f"https://ml.test/tools{end}") == "https://ml.test/tools"


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("ML.test/Tools", "https://ml.test/Tools"),
        ("127.0.0.1:8000", "http://127.0.0.1:8000"),
        ("localhost:8000/", "http://localhost:8000"),
        ("localhost.ml.test", "https://localhost.ml.test"),
    ],
)
def test_an_address_without_a_scheme_is_https_beyond_this_machine(typed, meant):
    assert credentials.site_url(typed) == meant


def test_logout_deletes_the_token_while_the_server_is_down(capsys):
    saved.keep(url := f"http://127.0.0.1:{free_port()}", saved.Login(TOKEN, None))
    assert cli.main(["logout"]) == 1
    assert f"open {url}/sign-in/terminal/" in capsys.readouterr().err
    assert saved.logins() == {}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "in --url or in PORTHOLE_URL"),
        (["--url=ftp://ml.test"], "such as https://"),
        (["--url=http://ml.test"], "must be https"),
        (["--url=https://me:hunter2@ml.test"], "with no user"),
        (["--url=[ml.test"], "such as https://"),
        (["--url=http://127.0.0.1"], "--token-file, PORTHOLE_TOKEN_FILE or PORTHOLE_TOKEN"),
        (["--url=http://127.0.0.1", "--token-file=/"], "cannot be read: Is a directory"),
        (["--url=http://127.0.0.1", "--token-file=/dev/null"], "it is empty"),
    ],
)
def test_what_is_missing_is_named_in_one_line(capsys, arguments, cause):
    assert cli.main(["usage", *arguments]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_a_server_that_is_down_is_named():
    url = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(CommandError, match=f"Cannot connect to {url}"):
        api.Api(url, TOKEN).get("jobs", {}, "items")


def test_a_row_that_a_new_job_pushes_to_the_next_page_is_shown_once(monkeypatch):
    pages = iter([(3, "ab"), (4, "bc")])

    def get(*_):
        count, uids = next(pages)
        return {"count": count, "items": [{"uid": uid} for uid in uids]}

    monkeypatch.setattr(api.Api, "get", get)
    answer, steady = api.Api("", TOKEN).rows("jobs", {}, None, ("uid",))
    assert ([item["uid"] for item in answer["items"]], steady) == (["a", "b", "c"], False)


@pytest.mark.parametrize("form", ["table", "csv", "json"])
def test_text_from_the_cluster_stays_text(monkeypatch, capsys, form):
    odd = "=1+1\x1b[2J\x9b\u202e\r\nZoë"
    job = JOB | {"submitter": odd, "why": odd, "group": "007", "labels": {"a": odd}}
    monkeypatch.setattr(commands, "_read", lambda *_: {"items": [job], "caveats": []})
    commands.jobs(form)
    printed = capsys.readouterr().out
    assert printed.replace("\n", "").isprintable()
    if form == "json":
        assert json.loads(printed)["items"] == [job]
        return
    assert len(printed.splitlines()) == 2
    assert r"=1+1\x1b[2J\x9b\u202e\r\nZoë" in printed
    if form == "csv":
        (row,) = csv.DictReader(io.StringIO(printed))
        assert (row["submitter"][:2], row["group"], row["gpus"]) == ("'=", "'007", "")


def test_a_table_lines_up_and_tells_unknown_from_zero(capsys):
    known = {"name": "訓練", "gpus": 0, "gpu_hours": 1234.5, "estimated": True}
    wanted = ("NAME", "GPUS", "GPU-HOURS", "COST")
    shown = [one for one in columns.job_columns(datetime.now(UTC)) if one.header in wanted]
    output.print_table(shown, [JOB, JOB | known])
    assert capsys.readouterr().out.splitlines() == [
        "NAME      GPUS  GPU-HOURS",
        "train  unknown    unknown",
        "訓練         0     ~1,234",
    ]


@pytest.mark.parametrize("width", [60, 80, 120, None])
def test_a_table_fits_a_terminal_and_keeps_the_whole_reason(monkeypatch, capsys, width):
    why = "It exited with an error.\nKueue last said " + "much " * 25 + "more."
    job = JOB | {"name": "finetune-13b-long-context", "submitter": "ada@example.org", "why": why}
    monkeypatch.setenv("COLUMNS", str(width or 80))
    monkeypatch.setattr("sys.stdout.isatty", lambda: bool(width))
    output.print_table(columns.job_columns(datetime.now(UTC), sort="-run_seconds"), [job])
    printed, notes = capsys.readouterr()
    assert max(map(len, printed.splitlines())) <= (width or 1000)
    assert " ".join(why.split()) in " ".join(printed.split())
    assert "finetune-13b-long-context" in printed and "failed" in printed and "RUN" in printed
    assert ("GPU-HOURS" in printed) != ("GPU-HOURS" in notes)
    assert width or (len(printed.splitlines()), notes) == (2, "")


def test_a_job_is_not_called_missing_while_its_cluster_is_down(monkeypatch):
    down = {"code": "cluster-unreachable", "message": "east cannot be reached."}
    answer = {"access": "some", "count": 0, "items": [], "caveats": [down]}
    monkeypatch.setattr(api.Api, "get", lambda *_: answer)
    with pytest.raises(CommandError, match=r"but it may exist\. east cannot be reached"):
        finding.uid_of(api.Api("", TOKEN), "train", {})
