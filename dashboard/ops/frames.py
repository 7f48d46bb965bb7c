"""CPython keeps frames in 16 kB chunks, and maps and unmaps one for each call over an edge.

Templates call deeply enough for that to take a tenth of a page's time.
"""

from collections.abc import Callable
from typing import Any, TypeVar

Result = TypeVar("Result")


def call_with_room(function: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Result:
    """Its own large frame makes CPython take one chunk, with room for all the calls below."""
    return function(*args, **kwargs)


call_with_room.__code__ = call_with_room.__code__.replace(co_stacksize=2**16)
