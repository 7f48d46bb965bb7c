"""The cells of a folded row."""

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from dashboard.job_list.cells import group_name, submitter_name, trust_mark
from dashboard.job_list.folding.folds import Fold, Total
from dashboard.job_list.folding.keys import FoldKey
from dashboard.jobs.troubles import WORDINGS
from dashboard.kinds import KINDS
from dashboard.kinds.summary import State
from dashboard.ui import formats
from dashboard.ui.components import NOTHING, UNKNOWN, ago, badge, hours, icon, money, utilization
from tenants.clusters import cluster_with

_FIRST = (State.FAILED, State.RUNNING, State.QUEUED, State.SUCCEEDED)
STATE_ORDER = (*_FIRST, *(state for state in State if state not in _FIRST))


def fold_cells(fold: Fold, key: FoldKey, address: str) -> dict[str, object]:
    """A folded row's cells, keyed by the jobs table's column names."""
    kinds = fold.counts("kind")
    estimated = any(run.estimated for run in fold.runs)
    gpu_hours, cost = fold.usage("gpu_hours"), fold.usage("cost")
    latest = max(fold.runs, key=lambda run: run.created)
    return {
        "name": _name(fold, key, address),
        "state": format_html('{}<span class="sub">Latest run</span>', badge(latest.state)),
        "cluster": cluster_with(latest.cluster_id).name,
        "namespace": latest.namespace,
        "kind": KINDS[latest.kind].label if len(kinds) == 1 else f"{len(kinds)} kinds",
        "submitter": _submitter(fold),
        "gpus": _gpus(fold),
        "created": format_html('{}<span class="sub">latest</span>', ago(fold.created)),
        "wait": _median(fold.median("wait_seconds")),
        "run_time": _median(fold.median("run_seconds")),
        "gpu_hours": _at_least(gpu_hours, hours(gpu_hours.known, estimated)),
        "gpu_utilization": utilization(fold.gpu_utilization, gpu_hours.known),
        "idle_gpu_hours": _idle_hours(fold),
        "cost": _at_least(cost, money(cost.known)),
    }


def state_counts(counts: dict[str, int]) -> SafeString:
    found = (state.value for state in STATE_ORDER if counts.get(state))
    return format_html_join(
        " ", "{}", ((badge(state, f"{formats.number(counts[state])} {state}"),) for state in found)
    )


def _name(fold: Fold, key: FoldKey, address: str) -> SafeString:
    name, what = (key.filter_value(fold.value), "") if key.label else group_name(fold.value)
    troubles = sorted(
        (WORDINGS[code].label, n) for code, n in fold.counts("trouble").items() if code
    )
    return format_html(
        '<a href="{}" data-opens>{} {}</a> '
        '<span class="counts"><span class="known-as">{}</span> {}{}</span>',
        address,
        icon("stack"),
        name,
        " · ".join(filter(None, (f"{formats.number(len(fold.runs))} runs", what))),
        state_counts(fold.counts("state")),
        format_html_join(
            "",
            ' <span class="trouble small">{} {}: {}</span>',
            ((icon("alert"), *t) for t in troubles),
        ),
    )


def _submitter(fold: Fold) -> SafeString | str:
    people, trusts = fold.counts("submitter"), fold.counts("submitter_trust")
    if len(people) > 1:
        names = ", ".join(name or "Unattributed" for name, _ in people.most_common(10))
        return format_html('<span title="{}">{} submitters</span>', names, len(people))
    first = fold.runs[0]
    if not first.submitter:
        return SafeString('<span class="unknown">Unattributed</span>')
    mark = trust_mark(first.submitter_trust) if len(trusts) == 1 else ""
    return format_html("{} {}", mark, submitter_name(first.submitter))


def _gpus(fold: Fold) -> SafeString:
    if held := fold.total("gpus_held").known:
        return format_html('{}<span class="sub">held</span>', formats.number(held))
    if not (asked := fold.known("gpus")):
        return UNKNOWN
    same = min(asked) == max(asked) and len(asked) == len(fold.runs)
    below = "each" if same else "largest"
    return format_html('{}<span class="sub">{}</span>', formats.number(max(asked)), below)


def _idle_hours(fold: Fold) -> SafeString | str:
    """Runs that have held no GPU have nothing to measure."""
    with_gpus = [run for run in fold.runs if run.gpu_hours != 0]
    idle = Fold(fold.value, with_gpus).total("idle_gpu_hours")
    return _at_least(idle, hours(idle.known)) if with_gpus else NOTHING


def _median(seconds: float | None) -> SafeString:
    if seconds is None:
        return NOTHING
    return format_html('{}<span class="sub">median</span>', formats.duration(seconds))


def _at_least(total: Total, text: SafeString | str) -> SafeString | str:
    if total.known is None or not total.partial:
        return text
    markup = '{}<span class="sub" title="It is unknown for some runs">or more</span>'
    return format_html(markup, text)
