"""The end of one container's log, read as the viewer and made fit to show."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from tenants import live
from tenants.kube.resources import PODS, Right
from tenants.viewer import Viewer
from tenants.viewlog import viewed

READ_LOGS = Right("get", PODS, "log")
MOST_LINES = 500
MOST_BYTES = 2 * 2**20
LONGEST_LINE = 2000
ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(\x07|\x1b\\))")
CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
ALARMS = re.compile(
    r"(Error|Exception)(:|$)|\b(ERROR|FATAL|CRITICAL|Killed|Segmentation fault)\b"
    r"|\b(error|fatal|panic):|[Oo]ut of memory"
)


class Line(NamedTuple):
    text: str
    alarming: bool


@dataclass(frozen=True)
class Tail:
    lines: list[Line]
    more_before: bool
    end_missing: bool


def read_tail(
    viewer: Viewer, namespace: str, pod: str, container: str, *, previous: bool, most: int
) -> Tail:
    """The caller has made sure that the pod is the job's."""
    # The kubelet applies a byte limit by dropping the end, which is the part that matters. So
    # when lines are very long, as those of progress bars are, ask for fewer.
    for count in sorted({most, max(most // 20, 1), 1}, reverse=True):
        params = {
            "container": container,
            "previous": str(previous).lower(),
            "tailLines": str(count),
            "limitBytes": str(MOST_BYTES),
        }
        data = live.read_bytes(viewer, READ_LOGS, namespace, pod, params, most=MOST_BYTES)
        if len(data) < MOST_BYTES:
            break
    viewed(viewer, "log", f"{namespace}/{pod}/{container}")
    lines = read_lines(data)[-count:]
    return Tail(lines, more_before=len(lines) == count, end_missing=len(data) >= MOST_BYTES)


def read_lines(data: bytes) -> list[Line]:
    text = data.decode(errors="replace").removesuffix("\n")
    return [_line(each) for each in text.split("\n")] if text else []


def _line(written: str) -> Line:
    # As a terminal would leave it: a carriage return starts the line again.
    text = CONTROLS.sub("", ESCAPES.sub("", written.rstrip("\r").rpartition("\r")[2]))
    if len(text) > LONGEST_LINE:
        text = f"{text[: LONGEST_LINE // 2]} … {text[-LONGEST_LINE // 2 :]}"
    return Line(text, bool(ALARMS.search(text)))
