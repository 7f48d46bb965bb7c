"""Reads a job by the expressions that its kind declares. docs/kinds.md describes them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import reduce
from typing import Any

from dashboard.kinds import common, demand, podsets
from dashboard.kinds.expressions import Expression, ExpressionFailed, is_true
from dashboard.kinds.kind import KINDS, PodSet, SubmitterField
from dashboard.kinds.options import ReadOptions
from dashboard.kinds.summary import ENDED, Condition, Demand, State, Summary
from tenants import raw
from tenants.raw import Json

# The first that is true decides. Each is also the key of its expression.
TESTS = (State.FAILED, State.SUCCEEDED, State.CANCELLED, State.PAUSED, State.RUNNING, State.QUEUED)
AMOUNTS = Demand._fields
EXPRESSION_FAILED = "ExpressionFailed"

Expressions = Mapping[str, Expression]


def value_of(expressions: Expressions, key: str, scope: Any) -> Any:
    """An expression's value, or a list's first that is not null. None if undeclared or failing."""
    try:
        found = expressions[key](scope) if key in expressions else None
    except ExpressionFailed:
        return None
    return next((one for one in found if one is not None), None) if type(found) is list else found


def scope_of(obj: Json) -> Json:
    """The object, with the last condition of each type under `met` if it is True, else `unmet`."""
    listed = raw.records(obj, "status", "conditions")[-common.MOST_CONDITIONS_READ :]
    latest = {common.word(one, "type"): one for one in listed}
    met = {name: one for name, one in latest.items() if one.get("status") == "True"}
    return obj | {"met": met, "unmet": {name: latest[name] for name in latest.keys() - met}}


@dataclass(frozen=True)
class DeclaredPods:
    expressions: Expressions
    kind: str  # the kind of job whose spec the template holds; empty for a pod's

    def __call__(self, obj: Json) -> Iterator[PodSet]:
        try:
            for name, item in self.items(obj):
                yield from self._of_item(name, item)
        except ExpressionFailed:
            yield PodSet("unknown", None, {})

    def items(self, obj: Json) -> Iterator[tuple[str, Any]]:
        found = self.expressions["each"](obj) if "each" in self.expressions else [obj]
        if isinstance(found, dict):
            yield from ((name, item) for name, item in found.items() if item is not None)
        elif isinstance(found, list):
            yield from (("", item) for item in found)

    def _of_item(self, name: str, item: Any) -> Iterator[PodSet]:
        given = {key: one(item) for key, one in self.expressions.items() if key != "each"}
        name = common.word(given.get("name")) or name
        factors = given.get("replicas")
        factors = factors if isinstance(factors, list) else [factors]
        counts = (demand.replica_count({"replicas": one}) for one in factors)
        replicas = reduce(podsets.product, [1, *counts])
        template = raw.mapping(given.get("template"))
        if self.kind:
            for one in KINDS[self.kind].pod_sets(template):
                times = podsets.product(replicas, one.replicas)
                yield one._replace(name=name or one.name, replicas=times)
            return
        if "containers" in template:  # the path went one step further, to the pod's spec
            template = {"spec": template}
        elif resources := raw.mapping(given.get("resources")):
            template = {"spec": {"containers": [{"resources": resources}]}}
        amounts = {key: demand.amount(given[key]) for key in AMOUNTS if key in given}
        yield PodSet(name or "pods", replicas, template, amounts=amounts)


@dataclass(frozen=True)
class Reader:
    expressions: Expressions
    pods: tuple[DeclaredPods, ...]
    pod_label: str
    suspend_field: tuple[str, ...]
    kueue: bool
    service: bool
    start_moves: bool

    def __call__(self, obj: Json, config: ReadOptions) -> Summary:
        scope = scope_of(obj)
        typed = [one for one in common.read_conditions(raw.mapping(obj, "status")) if one.type]
        conditions = common.Conditions(typed)
        summary = common.begin(obj, self.pod_label)
        summary.conditions = conditions.kept
        try:
            summary.state, found = self._state(scope)
        except ExpressionFailed as failed:
            summary.reason = EXPRESSION_FAILED
            summary.message = f"Its kind's expression for `{failed}` fails on this object."
        else:
            self._explain(summary, scope, conditions.by_type.get(common.word(found, "type")))
        self._describe(summary, scope)
        podsets.set_pod_sets(summary, self.pod_sets(obj), config.gpu_resources)
        return summary

    def _state(self, scope: Json) -> tuple[State, Any]:
        """The state, and what its test gave, which may be a condition."""
        for state in TESTS:
            found = self.expressions[state](scope) if state in self.expressions else None
            if state == State.PAUSED and self.suspend_field:
                found = found or raw.dig(scope, *self.suspend_field) is True
            if is_true(found):
                return state, found[-1] if isinstance(found, list) else found
        return State.UNKNOWN if State.QUEUED in self.expressions else State.QUEUED, None

    def _explain(self, summary: Summary, scope: Json, condition: Condition | None) -> None:
        """What no expression gives comes from the condition that decided the state."""
        state, changed = summary.state, condition and condition.changed
        summary.phase = condition.type if condition else "Suspended" * (state == State.PAUSED)
        common.explain(summary, condition if state == State.FAILED else None)
        summary.reason = common.word(self._value("reason", scope)) or summary.reason
        summary.message = common.message(self._value("message", scope)) or summary.message
        summary.holding, summary.start_drifts = state == State.RUNNING, self.start_moves
        if summary.holding or state in ENDED:
            started = self._time("started", scope) or (changed if summary.holding else None)
            summary.started = summary.held_since = started
        if state in ENDED:
            summary.finished = summary.held_until = self._time("finished", scope) or changed
        elif state == State.PAUSED:
            summary.suspended, summary.held_until = True, changed or self._time("finished", scope)
            if self.kueue:
                common.suspend(summary)

    def _describe(self, summary: Summary, scope: Json) -> None:
        summary.restartable = self.service and not summary.queue
        summary.phase = common.word(self._value("phase", scope)) or summary.phase
        summary.queue = summary.queue or common.name(self._value("queue", scope))
        summary.title = common.name(self._value("title", scope))
        priority = self._value("priority", scope)
        priority = priority if raw.integer(priority) is None else str(priority)
        summary.priority = summary.priority or common.word(priority)
        if (retries := raw.integer(self._value("retries", scope))) is not None:
            summary.retries = max(0, retries)
        if "pod_label_value" in self.expressions:
            value = self._value("pod_label_value", scope)
            summary.pod_selector = common.selector(self.pod_label, value)

    def _value(self, key: str, scope: Json) -> Any:
        return value_of(self.expressions, key, scope)

    def _time(self, key: str, scope: Json) -> datetime | None:
        return raw.moment(self._value(key, scope))

    def pod_sets(self, obj: Json) -> Iterator[PodSet]:
        for declared in self.pods:
            yield from declared(obj)
        if not self.pods:
            yield PodSet("pods", None, {})

    def submitter_fields(self, obj: Json, _config: ReadOptions) -> Iterator[SubmitterField]:
        if expression := self.expressions.get("submitter"):
            yield SubmitterField(expression.text, self._value("submitter", obj), "any")

    def run_of(self, obj: Json) -> str:
        return common.name(self._value("run_of", obj))
