"""Asking again when a call fails or its reply cannot be read."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

from git_debate.core.events import Failed, Moved
from git_debate.core.notes import Missing, Remark
from git_debate.core.replay import Ask, Replay
from git_debate.core.values import Outcome

T = TypeVar("T")

TRIES = 2


def retry_of(ask: Ask, number: int, last: Moved | Failed) -> Ask:
    """The same turn under a new key, with what was wrong with the last reply."""
    context = ask.sees
    if isinstance(last, Moved):
        context = replace(context, unusable=last.text, notices=(last.fault,))
    suffix = f"retry{number}" if number > 1 else "retry"
    return replace(ask, key=f"{ask.key}/{suffix}", sees=context)


def ask_optional(
    replay: Replay, ask: Ask, tries: int = TRIES, will_do: Callable[[Moved], bool] = lambda _: False
) -> Moved | None:
    """The first move without a fault, or else the last that `will_do` in spite of one. The record says what is lost."""
    result = replay.attempt(ask)
    makeshift = None
    for number in range(1, tries + 1):
        if isinstance(result, Moved):
            if not result.fault:
                return result
            makeshift = result if will_do(result) else makeshift
        if number < tries:
            retry = retry_of(ask, number, result)
            result = replay.attempt(retry)
    if makeshift:
        remark = f"The {ask.name or ask.role} was asked again, and what is still unclear counts for nothing."
        replay.note(f"{makeshift.key}/unclear", Remark(f"{remark} {makeshift.fault}"))
        return makeshift
    cause = result.cause if isinstance(result, Failed) else result.fault
    replay.note(f"{result.key}/missing", Missing(ask.key, cause))
    return None


def ask_each(replay: Replay, asks: Sequence[Ask], tries: int = TRIES) -> list[Moved | None]:
    """Make all the calls at once. Any of the moves may be missing."""
    return replay.each(asks, lambda ask: ask_optional(replay, ask, tries))


def ask_required(
    replay: Replay, ask: Ask, tries: int = TRIES, will_do: Callable[[Moved], bool] = lambda _: False
) -> Moved:
    """The first usable move. Without one, the debate stops until it is resumed."""
    why = f"The {ask.role} gave no usable reply for {ask.key}. The transcript says why."
    return require_stage(replay, ask.key, lambda run: ask_optional(replay, ask, tries * run, will_do), why)


def ask_quorum(replay: Replay, asks: Sequence[Ask], quorum: int, why: str) -> list[Moved | None]:
    """Make all the calls at once. With fewer than `quorum` usable moves, the debate stops until it is resumed."""

    def attempt(run: int) -> list[Moved | None] | None:
        moves = ask_each(replay, asks, TRIES * run)
        usable = sum(move is not None for move in moves)
        return moves if usable >= quorum else None

    return require_stage(replay, f"{asks[0].key}/wave", attempt, why)


def require_stage(replay: Replay, key: str, stage: Callable[[int], T | None], why: str) -> T:
    """Run a stage that the debate cannot do without, and halt whenever it gives None.

    `stage` is told the number of the run, so that a resumed debate can allow more tries than those already spent.
    """
    run = 1
    while True:
        result = stage(run)
        if result is not None:
            return result
        replay.halt(f"{key}/halt{run}", Outcome.incomplete("seat-failed", why))
        run += 1
