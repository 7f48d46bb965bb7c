"""Takes apart Kueue's message on why it could assign no flavor, as v0.6 to v0.19 word it."""

import re
from enum import StrEnum
from typing import NamedTuple

from dashboard.kinds.demand import amount

MOST_FINDINGS = 200
WORD = r'[^\s,;"]{1,253}'
# One finding on one flavor. A message has several for each pod set that does not fit.
VERDICT = re.compile(
    rf"(?:(?P<busy>insufficient unused quota(?: in cohort)?|borrowing limit)|insufficient quota)"
    rf" for (?P<resource>{WORD})(?: in flavor (?P<flavor>{WORD}))?"
    rf"(?:, (?P<short>{WORD}) more needed"
    rf"|, request > maximum capacity \((?P<asked>{WORD}) > (?P<most>{WORD})\)"
    rf"|, previously considered podsets requests \((?P<earlier>{WORD})\)"
    rf" \+ current podset request \((?P<own>{WORD})\) > maximum capacity \((?P<ceiling>{WORD})\))?"
    rf"|resource (?P<absent>{WORD}) unavailable in ClusterQueue"
    r'|(?P<topology>topology "[^"]{0,253}" (?:allows|doesn.t allow) to fit)'
    r"(?:[^;]{0,80}?Total nodes: (?P<nodes>\d{1,9}); excluded: (?P<excluded>[^;]{0,2000}))?"
    rf"|untolerated taint(?: [^;]{{0,700}}? in flavor (?P<tainted>{WORD}))?"
    rf"|(?:flavor (?P<unmatched>{WORD}) )?doesn't match node affinity|skipping flavor"
    rf"|could not assign (?P<unlike>{WORD}) flavor since"
    rf'|flavor (?P<missing>{WORD}) not found|Flavor "(?P<unfit>{WORD})" (?:does not|supports only)'
)
FLAVOR_GROUPS = ("flavor", "tainted", "unmatched", "missing", "unfit", "unlike")
EXCLUDED_FOR_GOOD = re.compile(r'\b(?:nodeSelector|affinity|taint "[^"]{0,700}"): (\d{1,9})')
POD_SET = re.compile(r"(?: to pod set| for pod set)? ?([^\s:]{0,253})")


class Obstacle(StrEnum):
    BUSY = "busy"
    NO_PLACEMENT = "no-placement"
    TOO_LARGE = "too-large"
    UNSUITABLE = "unsuitable"
    NO_NODE_SUITS = "no-node-suits"
    NOT_OFFERED = "not-offered"


class Finding(NamedTuple):
    """What keeps one pod set from one flavor. What the message leaves out is empty or None."""

    pod_set: str
    obstacle: str
    flavor: str = ""
    resource: str = ""
    short: float | None = None
    asked: float | None = None
    earlier: float | None = None  # what the Workload's earlier pod sets took of this flavor
    most: float | None = None


def read_findings(message: str) -> list[Finding]:
    found = [
        _finding(named[1] if (named := POD_SET.match(part)) else "", verdict)
        for part in message.split("couldn't assign flavors")
        for verdict in VERDICT.finditer(part)
    ]
    return list(dict.fromkeys(found))[:MOST_FINDINGS]


def _finding(pod_set: str, match: re.Match[str]) -> Finding:
    flavor = next(filter(None, match.group(*FLAVOR_GROUPS)), "")
    if match["absent"]:
        return Finding(pod_set, Obstacle.NOT_OFFERED.value, resource=match["absent"])
    if match["topology"]:
        excluded = sum(map(int, EXCLUDED_FOR_GOOD.findall(match["excluded"] or "")))
        none_left = excluded and excluded >= int(match["nodes"])
        obstacle = Obstacle.NO_NODE_SUITS if none_left else Obstacle.NO_PLACEMENT
        return Finding(pod_set, obstacle.value)
    if not match["resource"]:
        return Finding(pod_set, Obstacle.UNSUITABLE.value, flavor)
    if match["busy"]:
        return Finding(
            pod_set, Obstacle.BUSY.value, flavor, match["resource"], amount(match["short"])
        )
    return Finding(
        pod_set,
        Obstacle.TOO_LARGE.value,
        flavor,
        match["resource"],
        asked=amount(match["asked"] or match["own"]),
        earlier=amount(match["earlier"]),
        most=amount(match["most"] or match["ceiling"]),
    )
