"""Whatever an object holds, it is read and stored. `watch` fails if a reader raised."""

import base64
import copy
import gzip
import tracemalloc
from functools import partial

import brotli
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

from dashboard.demo.scenario import manifests as build
from dashboard.jobs.config import JobsConfig
from dashboard.jobs.models import Job
from dashboard.kinds import KINDS, argo_nodes
from dashboard.kinds.spans import MOST_CLOSED
from dashboard.kinds.summary import MOST_STEPS
from tests.dashboard.kinds.watching import iso, job, source_of, step, watch

pytestmark = pytest.mark.django_db
OBJECT_SIZE = 1_500_000


def nested(depth, wrap):
    value = {}
    for _ in range(depth):
        value = wrap(value)
    return value


AWKWARD = [
    *(None, True, -1, 2**31, 2**63, 10**400, 1e308, -0.5, float("nan")),
    *("", "a\0b", "\ud800", "é" * 5000, "1e999999", "9" * 30, "NaN", "-1Gi", "{{", "&a [*a]"),
    *("0001-01-01T00:00:00Z", "1971-01-01T00:00:00+23:59", "8999-12-31T23:59:59Z"),
    *([], [None], [[{}]], {}, {"\0\udfff": {"phase": 2, "type": "Pod"}}),
]
TEXT = st.text(st.characters() | st.sampled_from("\0\ud800"), max_size=8)
JSON = st.recursive(
    st.sampled_from(AWKWARD) | st.integers() | st.floats() | TEXT | st.integers(-9, 99).map(iso),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=6,
)


def full(kind, state):
    facts = {"submitter": "a@x.org", "subject": "a", "queue": "q", "message": "m", "title": "t"}
    obj = job(kind, state, gpus=1, retries=1, **facts)
    if kind == "argo":
        obj["spec"]["podSpecPatch"] = '{"containers": [{"name": "{{workflow.parameters.x}}"}]}'
    return obj


def paths(value, above=()):
    """Every place in an object but those that the API server itself guards."""
    parts = value.items() if isinstance(value, dict) else enumerate(value)
    for key, inner in parts:
        if (path := (*above, key)) not in [("metadata",), ("metadata", "uid")]:
            yield path
        if isinstance(inner, dict | list):
            yield from paths(inner, path)


def replaced(obj, path, value):
    changed = copy.copy(obj)
    changed[path[0]] = replaced(obj[path[0]], path[1:], value) if path[1:] else value
    return changed


def stored_size(row):
    return len(str(Job.unscoped.filter(pk=row.pk).values().get()))


@pytest.mark.parametrize("kind", build.KIND_STATES)
def test_every_field_with_every_awkward_value_is_read(kind):
    obj = full(kind, "failed" if "failed" in build.KIND_STATES[kind] else "running")
    reader = KINDS[source_of(obj).constants["kind"]].read
    for path in paths(obj):
        for value in AWKWARD:
            summary = reader(replaced(obj, path, value), JobsConfig())
            assert summary.gpus is None or 0 <= summary.gpus < 1e40


# Declared kinds share one reader, so two of them stand for all.
READERS = [kind for kind in build.KIND_STATES if not KINDS[kind].declaration] + ["job", "spark"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", READERS)
@settings(max_examples=30)
@given(data=st.data())
def test_any_series_of_damaged_versions_is_stored(kind, data):
    for hour in range(3):
        obj = full(kind, data.draw(st.sampled_from(build.KIND_STATES[kind])))
        source = source_of(obj)
        for value in data.draw(st.lists(JSON, max_size=6)):
            obj = replaced(obj, data.draw(st.sampled_from(list(paths(obj)))), value)
        row = watch(obj, hour, gone=hour == 2, source=source)
    assert row.deleted and not row.spans.filter(end=None)
    row.delete()


def with_text(value, text):
    if isinstance(value, dict):
        return {key: with_text(inner, text) for key, inner in value.items()} | {text: text}
    if isinstance(value, list):
        return [with_text(inner, text) for inner in value]
    structural = isinstance(value, str) and (value[:1].isupper() or value[:1].isdigit())
    return text if isinstance(value, str) and not structural else value


@pytest.mark.parametrize("text", ["a\0b\ud800", "é" * 20_000], ids=["unstorable", "long"])
@pytest.mark.parametrize("kind", build.KIND_STATES)
def test_awkward_text_everywhere_gives_a_small_row(kind, text):
    for state in build.KIND_STATES[kind]:
        obj = full(kind, state)
        damaged = with_text(obj, text) | {"apiVersion": obj["apiVersion"]}
        assert stored_size(watch(damaged, source=source_of(obj))) < 15_000


@pytest.mark.parametrize("kind", build.KIND_STATES)
def test_a_huge_or_deep_object_gives_a_small_row(kind):
    huge = job(kind, gpus=2, env={"BLOB": "x" * OBJECT_SIZE})
    huge["status"]["conditions"] = [{"type": f"t{n}", "message": "m"} for n in range(20_000)]
    huge["spec"]["deep"] = nested(5000, lambda inner: {"spec": [inner]})
    row = watch(huge)
    assert row.gpus == 2 and stored_size(row) < 10_000


def test_flyte_nodes_nested_without_end():
    deep = nested(5000, lambda inner: {"n0": {"phase": 2, "subNodeStatus": inner}})
    row = watch(job("flyte") | {"status": {"phase": 1, "nodeStatus": deep}})
    assert row.state == "running" and row.usage_incomplete


@pytest.mark.parametrize("kind", ["argo", "flyte"])
def test_ten_thousand_steps_are_all_counted(kind):
    starts = [number * 36 / 3600 for number in range(10_000)]
    running = tuple(step(f"s{n}", "running", at, gpus=2) for n, at in enumerate(starts))
    done = tuple(step(f"s{n}", "succeeded", at, at + 1, gpus=2) for n, at in enumerate(starts))
    assert watch(job(kind, "running", 0, 0, steps=running), 100).spans.count() <= MOST_CLOSED + 1
    row = watch(job(kind, "succeeded", 0, 0, 101, steps=done), 101)
    seconds = sum((span.end - span.start) * span.gpus for span in row.spans.all())
    assert seconds / 3600 == pytest.approx(20_000)
    assert stored_size(row) < 30_000 and not row.usage_incomplete


def test_steps_beyond_the_limit_are_marked_as_unknown():
    nodes = {f"n{n}": {"type": "Pod", "templateName": "main"} for n in range(MOST_STEPS + 1)}
    assert watch(job("argo") | {"status": {"phase": "Running", "nodes": nodes}}).usage_incomplete


@pytest.mark.parametrize("sidecars", [90, 200_000])
def test_templates_cannot_multiply_the_work_of_reading_them(sidecars):
    templates = [{"name": f"t{n}", "container": {}} for n in range(20_000)]
    spec = {"templates": templates, "templateDefaults": {"sidecars": [{}] * sidecars}}
    assert watch(job("argo") | {"spec": spec}).gpus is None


@pytest.mark.parametrize(
    "pack",
    [
        partial(gzip.compress, compresslevel=1),
        zstandard.compress,
        partial(brotli.compress, quality=1),
    ],
    ids=["gzip", "zstd", "brotli"],
)
@pytest.mark.parametrize(("unit", "count"), [(b" ", 200 * 2**20), (b"{},", 5_000_000)])
def test_a_compressed_bomb_is_not_unpacked(pack, unit, count):
    packed = base64.b64encode(pack(b'{"a": [' + unit * count + b"0]}")).decode()
    assert len(packed) < OBJECT_SIZE
    status = {"phase": "Running", "compressedNodes": packed}
    tracemalloc.start()
    try:
        assert argo_nodes.read_nodes(status) == ({}, argo_nodes.TOO_LARGE)
        assert tracemalloc.get_traced_memory()[1] < 5 * argo_nodes.LARGEST_UNPACKED
    finally:
        tracemalloc.stop()
    row = watch(job("argo") | {"status": status})
    assert (row.state, row.usage_incomplete) == ("running", True)


@pytest.mark.parametrize("packed", ["é", "AAAA", "H4sIAAAA", "KLUv/QAA", 7, ["x"]])
def test_damaged_compressed_nodes_are_explained(packed):
    assert argo_nodes.read_nodes({"compressedNodes": packed}) == ({}, argo_nodes.DAMAGED)
