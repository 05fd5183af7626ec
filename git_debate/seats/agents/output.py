"""Reading the events that an agent CLI prints."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from git_debate.core.errors import CallFailed
from git_debate.core.values import Usage
from git_debate.process import Finished

Event = dict[str, Any]


def json_lines(output: str) -> Iterator[Event]:
    """Each object, past any warning or banner that a wrapper printed between them."""
    for line in output.split("\n"):
        try:
            value = json.loads(line)
        except ValueError:
            continue
        yield from (item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict))


def of_type(events: Iterable[Event], *types: str) -> list[Event]:
    return [event for event in events if event.get("type") in types]


def last(events: Iterable[Event], *types: str) -> Event:
    """Empty if there is none."""
    return (of_type(events, *types) or [{}])[-1]


def errored(done: Finished, message: object, usage: Usage | None = None) -> CallFailed:
    return CallFailed(f"{done.name} reported an error: {message}", usage)


def cut_short(done: Finished, reason: object, usage: Usage) -> CallFailed:
    at_limit = str(reason).lower() in ("max_tokens", "length")
    return CallFailed(
        f"{done.name}'s reply was cut off" + (" at the token limit" if at_limit else f": {reason}"), usage
    )


def unfinished(done: Finished, usage: Usage | None = None) -> CallFailed:
    return CallFailed(done.failure() if done.code else f"{done.name} ended without completing its turn", usage)
