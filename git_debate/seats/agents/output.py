"""Reading the events that an agent CLI prints."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from msgspec.structs import asdict

from git_debate.core.errors import CallFailed
from git_debate.core.values import Usage
from git_debate.process import Finished
from git_debate.seats.agents.settings import table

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


def total(rows: Iterable[Mapping[str, Any]], *names: str) -> Any:  # noqa: ANN401 (whole or not, as the figures are)
    return sum(row[name] for row in rows for name in names if isinstance(row.get(name), int | float))


def reported(sent: int, received: int, cost: float | None = None) -> Usage:
    """These programs print zeros where the server reported nothing, or where they know no price."""
    return Usage(sent, received, cost or None) if sent or received else Usage()


def anthropic_usage(result: Mapping[str, Any]) -> Usage:
    """In this form the cached input is counted apart."""
    tokens = [table(result, "usage")]
    sent = total(tokens, "input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    return reported(sent, total(tokens, "output_tokens"), total([result], "total_cost_usd"))


def since(before: Usage | None, now: Usage, running: Collection[str]) -> Usage:
    """`running` names the figures that cover the whole conversation."""
    figures = asdict(now)
    for name in running:
        earlier = getattr(before, name, None)
        # One that has shrunk was counted anew.
        if earlier and figures[name] is not None and figures[name] >= earlier:
            figures[name] = round(figures[name] - earlier, 10)
    return Usage(**figures)


def added(wasted: Usage, usage: Usage) -> Usage:
    """A failed attempt adds what it reported, but cannot stand in for a figure that is not known."""
    if usage == Usage():
        return wasted
    figures = asdict(usage).items()
    return Usage(**{name: n if n is None else n + (getattr(wasted, name) or 0) for name, n in figures})
