"""Readers for cluster JSON that never raise, and give values that both databases can store."""

import math
import re
from datetime import UTC, datetime
from typing import Any

from kubernetes.utils.quantity import parse_quantity

Json = dict[str, Any]

LARGEST_INTEGER = 2**31 - 1
LARGEST_QUANTITY = 1e24
# PostgreSQL refuses NUL, and UTF-8 cannot hold lone surrogates.
UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def dig(value: Any, *path: str) -> Any:
    for key in path:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def mapping(value: Any, *path: str) -> Json:
    found = dig(value, *path)
    return found if isinstance(found, dict) else {}


def records(value: Any, *path: str) -> list[Json]:
    found = dig(value, *path)
    return [item for item in found if isinstance(item, dict)] if isinstance(found, list) else []


def text(value: Any, *path: str, limit: int = 512) -> str:
    found = dig(value, *path) if path else value
    if not isinstance(found, str):
        return ""
    if len(found) > limit:
        found = found[: limit - 1] + "…"
    return found if found.isprintable() else UNSTORABLE.sub("\ufffd", found)


def texts(value: Any, *path: str) -> list[str]:
    found = dig(value, *path)
    return [text(item) for item in found if isinstance(item, str)] if type(found) is list else []


def text_map(value: Any, *path: str) -> dict[str, str]:
    return {text(key): text(item) for key, item in mapping(value, *path).items()}


def integer(value: Any, *path: str) -> int | None:
    found = dig(value, *path)
    return found if type(found) is int and abs(found) <= LARGEST_INTEGER else None


def moment(value: Any, *path: str) -> datetime | None:
    try:
        found = datetime.fromisoformat(dig(value, *path))
    except (TypeError, ValueError):
        return None
    # Go writes its zero time, year 1, for "never".
    if not 1971 <= found.year < 9000:
        return None
    return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)


def quantity(value: Any, *path: str) -> float | None:
    found = dig(value, *path)
    if type(found) not in (str, int, float):
        return None
    try:
        amount = float(parse_quantity(found))
    except (ValueError, ArithmeticError, IndexError):
        return None
    # Kubernetes has nothing finer than 1n, and PostgreSQL refuses a product that underflows.
    return round(amount, 9) if math.isfinite(amount) and 0 <= amount <= LARGEST_QUANTITY else None
