"""From a response's bytes to JSON values: server-sent events, one value to a line, or one plain document.

The content decides, since compatible servers label it carelessly. Lines are split as bytes: httpx would also split
at U+2028, which JSON allows inside a string.
"""

import json
from collections.abc import Iterable, Iterator
from itertools import chain

from git_debate.core.limits import MOST_OUTPUT_BYTES
from git_debate.seats.apis.faults import Fault, broken, from_event


def values(chunks: Iterable[bytes]) -> Iterator[object]:
    lines = _lines(chunks)
    first = next((line for line in lines if line.strip()), b"").removeprefix(b"\xef\xbb\xbf")
    if first.startswith((b"data:", b"event:", b"id:", b"retry:", b":")):
        yield from _events(chain([first], lines))
    elif not first:
        raise Fault("sent an empty response", passing=True)
    elif not first.lstrip().startswith((b"{", b"[")):
        raise Fault("did not answer with JSON", first.decode(errors="replace"), status=200)
    elif loaded(first) is None:
        yield _whole(b"\n".join([first, *lines]))
    else:
        yield from (_whole(line) for line in chain([first], lines) if line.strip())


def loaded(data: bytes | str) -> object:
    """None for what is not JSON."""
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None


def _whole(data: bytes) -> object:
    if (value := loaded(data)) is None:
        raise broken("a part of it is not JSON")  # to skip it could drop an objection
    return value


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    line, size = bytearray(), 0
    for chunk in chunks:
        if (size := size + len(chunk)) > MOST_OUTPUT_BYTES:
            raise Fault(f"sent more than the limit of {MOST_OUTPUT_BYTES:,} bytes")
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield bytes(line + end).removesuffix(b"\r")
            line.clear()
        line += rest
    yield bytes(line)


def _events(lines: Iterable[bytes]) -> Iterator[object]:
    """An event is given as soon as its data is whole, because some servers leave out the blank line after it."""
    name = data = b""
    for line in chain(lines, [b""]):
        field, _, text = line.partition(b":")
        if field == b"event":
            name = text.strip()
        elif field in (b"data", b"error"):
            data = (data + b"\n" + text).strip()
            if b"error" in (name, field):
                error = loaded(data) or data.decode(errors="replace")
                raise from_event(error.get("error", error) if isinstance(error, dict) else error)
            if data == b"[DONE]":
                return
            if (value := loaded(data)) is not None:
                yield value
                data = b""
        elif not line:
            if data and name != b"ping":
                _whole(data)
            name = data = b""
