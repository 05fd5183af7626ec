"""The lines of events.jsonl. The format is a promise: see docs/record.md before changing it."""

import json

import msgspec
from msgspec import Struct

from git_debate.core.topic import Role, Topic
from git_debate.core.values import Conversation, Outcome, Reading, Revision, Ruling, Tally, Usage

VERSION = 1


class _Event(Struct, frozen=True, kw_only=True, tag_field="event", tag=str.lower):
    at: float = 0.0  # set when the event is stored


class Opened(_Event, frozen=True):
    topic: Topic
    version: int = VERSION


class Started(_Event, frozen=True):
    key: str
    role: Role
    seat: str
    round: int
    retry: bool = False


class Moved(_Event, frozen=True):
    key: str
    text: str
    reading: Reading
    revision: Revision | None = None
    notes: tuple[str, ...] = ()
    uncovered: tuple[str, ...] = ()
    usage: Usage = Usage()
    seconds: float = 0.0
    conversation: Conversation | None = None


class Failed(_Event, frozen=True):
    key: str
    cause: str
    usage: Usage = Usage()
    seconds: float = 0.0


class Permitted(_Event, frozen=True):
    key: str
    granted: bool


class Tallied(_Event, frozen=True):
    key: str
    tally: Tally


class Ruled(_Event, frozen=True):
    round: int
    ruling: Ruling


class Closed(_Event, frozen=True):
    outcome: Outcome


Event = Opened | Started | Moved | Failed | Permitted | Tallied | Ruled | Closed


def encode(event: Event) -> bytes:
    # The standard encoder, since a path that is not UTF-8 holds lone surrogates, which msgspec refuses.
    return json.dumps(msgspec.to_builtins(event), separators=(",", ":")).encode() + b"\n"


def decode(line: bytes) -> Event:
    """Raises ValueError for a line that is no event."""
    try:
        event: Event = msgspec.convert(json.loads(line), Event)
    except (msgspec.ValidationError, RecursionError) as error:
        raise ValueError(str(error)) from error
    return event
