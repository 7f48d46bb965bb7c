"""JSON from the API server, which allows far deeper nesting than Python's parsers do."""

import re
from collections.abc import Generator
from contextlib import closing

import orjson

from tenants.kube.errors import TooLarge, Unavailable
from tenants.raw import Json

DEEPEST = 200
STRING_OR_BRACKET = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"|[\[\]{}]', re.DOTALL)


class Body(Json):
    """A decoded answer that knows how many bytes it took."""

    size = 0


def collect(chunks: Generator[bytes], most: int | None = None) -> Body:
    """Decode a streamed answer. Raises TooLarge as soon as it passes `most` bytes."""
    data = bytearray()
    with closing(chunks):
        for chunk in chunks:
            data += chunk
            if most and len(data) > most:
                raise TooLarge(f"The answer is over {most >> 20} MB.")
    body = Body(decode(data))
    body.size = len(data)
    return body


def decode(data: bytes | bytearray) -> Json:
    try:
        value = orjson.loads(data)
    except orjson.JSONDecodeError:
        # One tenant's absurd object must not make the list that holds it unreadable.
        try:
            value = orjson.loads(_without_depths(bytes(data)).decode(errors="replace"))
        except orjson.JSONDecodeError:
            value = None
    if not isinstance(value, dict):
        raise Unavailable("The API server's answer is not a JSON object.")
    return value


def _without_depths(data: bytes) -> bytes:
    """Replace whatever is nested deeper than DEEPEST with null."""
    kept, depth, start = [], 0, 0
    for match in STRING_OR_BRACKET.finditer(data):
        token = match[0]
        if token in (b"[", b"{"):
            depth += 1
            if depth == DEEPEST + 1:
                kept += [data[start : match.start()], b"null"]
        elif token in (b"]", b"}"):
            if depth == DEEPEST + 1:
                start = match.end()
            depth -= 1
    return b"".join([*kept, data[start:]])
