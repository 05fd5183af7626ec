"""The loop that drives any format: replay, make the open asks, store each reply as it arrives, repeat."""

import errno
import os
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Protocol

from git_debate.core.errors import UsageError
from git_debate.core.events import Closed, Event, Failed, Moved, Permitted, Ruled, Started
from git_debate.core.record import INTERRUPTED, Record
from git_debate.core.replay import Ask, Format, Permission, Step, replay
from git_debate.core.values import Outcome, Ruling
from git_debate.store import Debate


class Seats(Protocol):
    def play(self, ask: Ask) -> Moved | Failed:
        """Make one call and store its result. Runs in a thread of its own."""

    def stop(self) -> None:
        """End every call that is under way."""


class Referee(Protocol):
    @property
    def present(self) -> bool: ...

    def permit(self, question: str) -> bool: ...

    def answer(self, outcome: Outcome) -> Ruling | None: ...


def next_step(rules: Format, record: Record) -> Step:
    step = replay(rules, record)
    if step.diverged:
        raise UsageError(
            f"The record of {record.id} does not replay under this release's rules, so no call was made.",
            f"`git debate resume {record.id} --from-transcript` continues it as a new debate.",
        )
    return step


class Runner:
    def __init__(
        self, debate: Debate, rules: Format, seats: Seats, referee: Referee, watch: Callable[[Event], None]
    ) -> None:
        self._debate, self._rules, self._seats, self._referee, self._watch = debate, rules, seats, referee, watch
        self._flying: dict[Future[Moved | Failed], Ask] = {}
        self._failures: list[str] = []
        self._shown = len(debate.record.events)

    def run(self, *rulings: Ruled) -> None:
        """Returns with the debate closed: finished, or paused by a failed call."""
        self._debate.write_documents()  # settles where the transcript stands, before anything is added
        for ruled in rulings:
            self._debate.append(ruled)
        try:
            with ThreadPoolExecutor() as pool:
                try:
                    while not (outcome := self._advance(pool)):
                        pass
                except BaseException as error:
                    if not isinstance(error, OSError):  # with a full disk, calls under way can still use the reserve
                        self._seats.stop()
                    raise
        except KeyboardInterrupt:
            self._seats.stop()
            with suppress(OSError):
                self._close(INTERRUPTED)
            raise
        self._close(outcome)

    def _advance(self, pool: ThreadPoolExecutor) -> Outcome | None:
        step = next_step(self._rules, self._debate.record)
        for tallied in step.tallies:
            self._debate.append(tallied)
        self._publish()
        if self._debate.disk_full:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if step.outcome and not self._flying:
            return self._put_to_referee(step.outcome)
        busy = {ask.key for ask in self._flying.values()}
        for ask in [] if self._failures else step.asks:
            if isinstance(ask, Ask) and ask.key not in busy:
                self._start(pool, ask)
            elif isinstance(ask, Permission) and not (self._referee.present and self._flying):
                self._debate.append(Permitted(ask.key, self._referee.permit(ask.question)))
                return None
        if not self._flying:
            return Outcome.incomplete("seat-failed", " ".join(self._failures))
        self._publish()
        self._collect()
        return None

    def _put_to_referee(self, outcome: Outcome) -> Outcome | None:
        if outcome.questions and (ruling := self._referee.answer(outcome)):
            self._debate.append(Ruled(self._debate.record.rounds, ruling))
            return None
        return outcome

    def _start(self, pool: ThreadPoolExecutor, ask: Ask) -> None:
        seat = self._debate.record.topic.seat(ask.role).name
        self._debate.append(Started(ask.key, ask.role, seat, ask.round, retry=bool(ask.sees.unusable)))
        self._flying[pool.submit(self._seats.play, ask)] = ask

    def _collect(self) -> None:
        for future in wait(self._flying, return_when=FIRST_COMPLETED).done:
            ask = self._flying.pop(future)
            if isinstance(result := future.result(), Failed):
                self._failures.append(f"The {ask.role}'s call in round {ask.round} failed: {result.cause.rstrip('.')}.")

    def _close(self, outcome: Outcome) -> None:
        last = self._debate.record.events[-1]
        if not (isinstance(last, Closed) and last.outcome == outcome):
            self._debate.append(Closed(outcome))
        self._publish()

    def _publish(self) -> None:
        self._debate.write_documents()
        for event in self._debate.record.events[self._shown :]:
            self._shown += 1
            self._watch(event)
