"""What a check finds, and how it is printed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from dashboard.ops.client.output import wrapped

MOST_NAMED = 8


@dataclass(frozen=True)
class Result:
    level: Literal["ok", "note", "WARN", "FAIL"]
    text: str
    fix: str = ""


Results = Iterator[Result]


def show(result: Result) -> None:
    print(wrapped(result.text, f"  {result.level:<6}"), flush=True)
    if result.fix:
        print(wrapped(result.fix, "        Fix: "), flush=True)


def some(names: Iterable[str]) -> str:
    """The first few, and how many more there are."""
    unique = list(dict.fromkeys(names))
    more = len(unique) - MOST_NAMED
    return ", ".join(unique[:MOST_NAMED]) + (f" and {more} more" if more > 0 else "")


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
