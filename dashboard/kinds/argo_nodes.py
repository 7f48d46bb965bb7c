"""Gets at an Argo workflow's nodes, which the controller packs or moves away as they grow."""

import base64
import zlib

import brotli
import orjson
import zstandard

from tenants import raw
from tenants.raw import Json

LARGEST_UNPACKED = 32 * 2**20
# Parsed JSON takes memory by the value, and tiny values compress to almost nothing.
MOST_VALUES = 1_000_000
GZIP, ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
OFFLOADED = "Argo has moved this workflow's steps to its own database. Its console shows them."
TOO_LARGE = "This workflow's compressed steps are too large to unpack here."
DAMAGED = "This workflow's compressed steps cannot be read."


def read_nodes(status: Json) -> tuple[Json, str]:
    """The nodes by id, or none and the reason."""
    if nodes := raw.mapping(status, "nodes"):
        return nodes, ""
    if status.get("offloadNodeStatusVersion"):
        return {}, OFFLOADED
    if not (packed := status.get("compressedNodes")):
        return {}, ""
    try:
        content = unpack(base64.b64decode(packed), LARGEST_UNPACKED + 1)
        if len(content) > LARGEST_UNPACKED or sum(map(content.count, b",[{")) > MOST_VALUES:
            return {}, TOO_LARGE
        nodes = orjson.loads(content)
    except (TypeError, ValueError, zlib.error, brotli.error, zstandard.ZstdError):
        return {}, DAMAGED
    return (nodes, "") if isinstance(nodes, dict) else ({}, DAMAGED)


def unpack(packed: bytes, limit: int) -> bytes:
    """Decompresses up to about `limit` bytes."""
    if packed.startswith(GZIP):
        return zlib.decompressobj(wbits=31).decompress(packed, limit)
    if packed.startswith(ZSTD):
        with zstandard.ZstdDecompressor().stream_reader(packed) as reader:
            return reader.read(limit)
    return brotli.Decompressor().process(packed, output_buffer_limit=limit)
