"""What was said, round by round, as plain text: each caller escapes it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from git_debate.core.events import Event, Failed, Moved, Ruled, SeatRan, Started
from git_debate.core.record import Record
from git_debate.reports import wording


@dataclass(frozen=True)
class Turn:
    who: str
    text: str
    notes: Sequence[str] = ()
    runs: Sequence[SeatRan] = ()


def rounds(record: Record) -> dict[int, list[Turn]]:
    """Calls made at the same time appear in the order they were started."""
    found: dict[int, list[Turn]] = {}
    waiting: dict[str, tuple[Started, int]] = {}
    ran: dict[str, list[SeatRan]] = {}
    failed = {failure.key for failure in record.of(Failed)}
    for event in record.events:
        if isinstance(event, Started) and event.silent and event.key not in failed:
            continue  # Analysers make no speech when they fix or check again.
        if isinstance(event, Started) and event.key not in waiting:
            turns = found.setdefault(event.round, [])
            waiting[event.key] = event, len(turns)
            turns.append(_turn(event, None))
        elif isinstance(event, Moved | Failed) and event.key in waiting:
            started, index = waiting.pop(event.key)
            found[started.round][index] = replace(_turn(started, event), runs=ran.pop(event.key, []))
        elif isinstance(event, SeatRan):
            ran.setdefault(event.key, []).append(event)
        elif isinstance(event, Ruled):
            ruling = event.ruling
            said = (("Dismissed", ruling.dismissed), ("Upheld", ruling.upheld))
            notes = [f"{word}: {', '.join(ids)}" for word, ids in said if ids]
            notes += ["Accepted: the latest revision"] * ruling.accept
            found.setdefault(event.round, []).append(Turn("referee", ruling.text, notes))
    return found


def _turn(started: Started, ending: Event | None) -> Turn:
    part = ", ".join(filter(None, [started.name or wording.part_played(started), started.stage]))
    who = f"{part} ({started.seat})" + ", format retry" * started.retry
    if isinstance(ending, Moved):
        return Turn(who, ending.text, [*ending.notes, *filter(None, [wording.turn_usage(ending)])])
    return Turn(who, "", [f"The call failed: {ending.cause}" if isinstance(ending, Failed) else "No reply came."])
