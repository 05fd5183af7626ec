"""From a response's bytes to JSON values: server-sent events, one value to a line, or one plain document.

The content decides which it is, since compatible servers label it carelessly. Lines are split as bytes, because httpx
would also split at U+2028, which JSON allows inside a string.
"""

import codecs
import json
from collections.abc import Iterable, Iterator
from itertools import chain

from git_debate.core.limits import MAX_OUTPUT_BYTES
from git_debate.seats.apis.faults import Fault, broken, from_event

_EVENT_PREFIXES = (b"data:", b"event:", b"id:", b"retry:", b":")


def json_values(chunks: Iterable[bytes]) -> Iterator[object]:
    rest = _lines(chunks)
    first = next((line for line in rest if line.strip()), b"")
    first = first.removeprefix(codecs.BOM_UTF8)
    if not first:
        raise Fault("sent an empty response", passing=True)

    lines = chain([first], rest)
    if first.startswith(_EVENT_PREFIXES):
        yield from _events(lines)
    elif not first.lstrip().startswith((b"{", b"[")):
        raise Fault("did not answer with JSON", first.decode(errors="replace"), status=200)
    elif loaded(first) is None:
        yield _require_json(b"\n".join(lines))
    else:
        for line in lines:
            if line.strip():
                yield _require_json(line)


def loaded(data: bytes | str) -> object:
    """None for what is not JSON."""
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def json_or_text(data: bytes) -> object:
    return loaded(data) or data.decode(errors="replace")


def _require_json(data: bytes) -> object:
    value = loaded(data)
    if value is None:
        # To skip this part could drop an objection.
        raise broken("a part of it is not JSON")
    return value


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    pending = bytearray()
    received = 0
    for chunk in chunks:
        received += len(chunk)
        if received > MAX_OUTPUT_BYTES:
            raise Fault(f"sent more than the limit of {MAX_OUTPUT_BYTES:,} bytes")
        *line_ends, rest = chunk.split(b"\n")
        for line_end in line_ends:
            yield bytes(pending + line_end).removesuffix(b"\r")
            pending.clear()
        pending += rest
    yield bytes(pending)


def _events(lines: Iterable[bytes]) -> Iterator[object]:
    """An event is given as soon as its data is whole, because some servers leave out the blank line after it."""
    name = b""
    data = b""
    for line in chain(lines, [b""]):
        field, _, text = line.partition(b":")
        if field == b"event":
            name = text.strip()
        elif field in (b"data", b"error"):
            data = (data + b"\n" + text).strip()
            if name == b"error" or field == b"error":
                raise _error_event(data)
            if data == b"[DONE]":
                return
            value = loaded(data)
            if value is not None:
                yield value
                data = b""
        elif not line:
            # Data that is left at the end of an event has never parsed, which only a ping may get away with.
            if data and name != b"ping":
                _require_json(data)
            name = b""
            data = b""


def _error_event(data: bytes) -> Fault:
    error = json_or_text(data)
    if isinstance(error, dict):
        error = error.get("error", error)
    return from_event(error)
