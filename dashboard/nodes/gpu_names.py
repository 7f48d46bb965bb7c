"""One model is one GPU type, whatever a flavor, a cloud's label or a way of sharing calls it.

Rows keep the name that they were given, since prices and filters may use it. Pages merge them.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from threading import local
from typing import Any

from django.core.signals import request_finished, request_started
from django.db.models import Case, F, Q, QuerySet, TextField, Value, When
from django.db.models.functions import Left, Lower, StrIndex
from django.dispatch import receiver

from dashboard.kinds import devices
from dashboard.nodes.models import GpuName
from tenants.compiled import prepare_once

_request = local()


@receiver(request_started)
def _begin(**_: Any) -> None:
    vars(_request).update(active=True, models=None)


@receiver(request_finished)
def _end(**_: Any) -> None:
    vars(_request).clear()


@contextmanager
def remembered() -> Iterator[None]:
    """Has `other_names` read the database once in this block, as it does in a request."""
    _begin()
    try:
        yield
    finally:
        _end()


def other_names() -> dict[str, str]:
    """The model of each other name, or the name itself unless all clusters agree on one.

    A request reads them once.
    """
    if (known := vars(_request).get("models")) is not None:
        return known
    models = defaultdict(set)
    for name, model in prepare_once(_names).plain():
        models[name].add(model or name)
    found = {name: its.pop() if len(its) == 1 else name for name, its in models.items()}
    if vars(_request):
        _request.models = found
    return found


def _names() -> QuerySet[Any]:
    return GpuName.unscoped.values_list("name", "model")


def shown(gpu_type: str) -> str:
    """The type to show for one job or node, which still says if its GPUs were sliced or shared."""
    return gpu_type and other_names().get(gpu_type, gpu_type)


def model_of(gpu_type: str) -> str:
    return gpu_type and (other_names().get(gpu_type) or devices.model_of(gpu_type))


class ModelOf(F):
    """`model_of` in SQL, for the column of this name."""

    def resolve_expression(self, *args: Any, **options: Any) -> Any:
        column, names = self.name, defaultdict(list)
        for name, model in other_names().items():
            if model != devices.model_of(name):
                names[model].append(name)
        cases = [When(Q(**{f"{column}__in": its}), then=Value(to)) for to, its in names.items()]
        for part in devices.PART_OF_GPU:
            before = Left(column, StrIndex(Lower(column), Value(part)) - 1)
            cases.append(When(Q(**{f"{column}__icontains": part}), then=before))
        merged = Case(*cases, default=F(column), output_field=TextField())
        return merged.resolve_expression(*args, **options)
