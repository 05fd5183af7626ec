"""What a debate took, as a person is told it."""

import time
from collections.abc import Iterable, Iterator
from datetime import date, datetime

from git_debate.core.events import Closed, Failed, Moved, Started, Tried
from git_debate.core.record import Record
from git_debate.core.text import count
from git_debate.reports import wording


def spent(record: Record) -> str:
    """As in "2 rounds, 3 calls, 41 s, $0.12". For a repeated outcome it is two whole sentences."""
    if record.cached:
        rounds = f", which took {count(record.rounds, 'round')}" if record.rounds else ""
        return f"No new calls. This repeats the review of {clock_time(record.opened.at)}{rounds}."
    spending = record.spending()
    parts = [count(record.rounds, "round"), count(spending.calls, "call"), wording.duration(seconds_taken(record))]
    return ", ".join([*parts, *wording.usage(spending.usage)])


def clock_time(at: float) -> str:
    """With the date, unless that is today."""
    moment = datetime.fromtimestamp(at)
    return f"{moment:%H:%M}" if moment.date() == date.today() else f"{moment:%Y-%m-%d %H:%M}"


def seconds_taken(record: Record) -> float:
    """For how long any call, proof, build or test was under way. Work that overlaps counts once."""
    return _covered(_periods_of_work(record))


def _periods_of_work(record: Record) -> Iterator[tuple[float, float]]:
    under_way: dict[str, float] = {}
    for event in record.events:
        if isinstance(event, Started) and not record.topic.seat(event.role, event.index).is_me:
            under_way[event.key] = event.at
        elif isinstance(event, Moved | Failed) and event.key in under_way:
            yield under_way.pop(event.key), event.at
        elif isinstance(event, Tried):
            yield event.at - max(event.seconds, event.took), event.at
        elif isinstance(event, Closed):
            # A call that was cut short ran until now. Otherwise its process was killed, at a time that is not known.
            if event.outcome.reason in ("deadline", "interrupted"):
                yield from ((began, event.at) for began in under_way.values())
            under_way.clear()
    if record.running:
        yield from ((began, time.time()) for began in under_way.values())


def _covered(periods: Iterable[tuple[float, float]]) -> float:
    total = 0.0
    counted_until = float("-inf")
    for began, ended in sorted(periods):
        total += max(ended - max(began, counted_until), 0)
        counted_until = max(counted_until, ended)
    return total
