"""Asking again when a call fails or its reply cannot be read."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import count
from typing import TypeVar

from git_debate.core.events import Failed, Moved
from git_debate.core.notes import Missing
from git_debate.core.replay import Ask, Replay
from git_debate.core.values import Outcome

T = TypeVar("T")


def again(ask: Ask, number: int, last: Moved | Failed) -> Ask:
    """The same turn under a new key, with what was wrong with the last reply."""
    sees = replace(ask.sees, unusable=last.text, notices=(last.fault,)) if isinstance(last, Moved) else ask.sees
    return replace(ask, key=f"{ask.key}/retry{number if number > 1 else ''}", sees=sees)


def hear(floor: Replay, ask: Ask, tries: int = 2) -> Moved | None:
    """The first usable move. Without one, the record says that it is missing."""
    result = floor.attempt(ask)
    for number in range(1, tries + 1):
        if isinstance(result, Moved) and not result.fault:
            return result
        if number < tries:
            result = floor.attempt(again(ask, number, result))
    floor.note(f"{result.key}/missing", Missing(ask.key, result.cause if isinstance(result, Failed) else result.fault))
    return None


def persist(floor: Replay, key: str, stage: Callable[[int], T | None], why: str) -> T:
    """For a stage that the debate cannot do without. Each run gives it its tries anew: `stage` is told which run."""
    runs = count(1)
    while (result := stage(run := next(runs))) is None:
        floor.halt(f"{key}/halt{run}", Outcome.incomplete("seat-failed", why))
    return result


def insist(floor: Replay, ask: Ask, tries: int = 2) -> Moved:
    why = f"The {ask.role} gave no usable reply for {ask.key}. The transcript says why."
    return persist(floor, ask.key, lambda run: hear(floor, ask, tries * run), why)


def gather(floor: Replay, asks: Sequence[Ask], need: int, why: str, tries: int = 2) -> list[Moved | None]:
    """All at once, of which some may be missing."""

    def wave(run: int) -> list[Moved | None] | None:
        moves = floor.each(asks, lambda ask: hear(floor, ask, tries * run))
        return moves if sum(move is not None for move in moves) >= need else None

    return persist(floor, f"{asks[0].key}/wave", wave, why)
