"""The loop that drives any format: replay, make the open asks, store each reply as it arrives, repeat."""

import errno
import os
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from git_debate.core.budget import overspent
from git_debate.core.errors import UsageError
from git_debate.core.events import Answered, Closed, Done, Event, Failed, Halted, Moved, Permitted, Ruled
from git_debate.core.parsed import Query
from git_debate.core.policy import closing
from git_debate.core.record import INTERRUPTED, Record
from git_debate.core.replay import (
    Ask,
    Format,
    Halt,
    Inquiry,
    Job,
    Permission,
    ScriptRun,
    Step,
    Surveying,
    Wanted,
    replay,
)
from git_debate.core.running import Running
from git_debate.core.text import count
from git_debate.core.values import Decision, Outcome, Ruling, Status, Waiting
from git_debate.sandbox.cores import usable_cores
from git_debate.store import Debate

_WATCH_SECONDS = 0.1
_REPLAY_SECONDS = 1.0
# Replaying and writing the documents cost more as the record grows. While scripts are queued, the next time is put off
# for this many times as long as the last one took.
_WORK_PER_BOOKKEEPING = 100


class Seats(Protocol):
    def play(self, wanted: Job) -> Done:
        """Make one call or one run, and store its result. Runs in a thread of its own."""

    def running(self) -> Sequence[Running]: ...

    def reusable(self, ask: Ask) -> Moved | None:
        """A reply that an earlier debate has paid for already."""

    def stop(self) -> None:
        """End all that is under way."""


class Referee(Protocol):
    @property
    def present(self) -> bool: ...

    def permit(self, question: str) -> bool: ...

    def answer(self, outcome: Outcome) -> Ruling | None: ...

    def inquire(self, queries: Sequence[Query]) -> tuple[str, ...]: ...

    def take_turn(self, ask: Ask) -> bool:
        """Offer a turn to the seat `me`. False leaves its brief waiting."""


class Watcher(Protocol):
    def show(self, event: Event) -> None: ...

    def pending(self, wanted: Sequence[Wanted]) -> None:
        """All that the debate now waits for, started or not."""

    def running(self, scripts: Sequence[Running]) -> None:
        """The scripts that are under way at this moment."""


class Allowance(Protocol):
    """A budget that several debates share."""

    def refusal(self, record: Record, ask: Ask) -> str | None:
        """Why this call may not be made. If it may, it is counted."""

    def settle(self, record: Record) -> None:
        """Count what the calls so far have used."""


class Pace(Struct, frozen=True):
    jobs: int  # calls at a time
    deadline: float | None = None  # seconds from now
    allowance: Allowance | None = None


def replay_checked(rules: Format, record: Record) -> Step:
    step = replay(rules, record)
    if step.diverged:
        raise UsageError(
            f"The record of {record.id} does not replay under this release's rules, so no call was made.",
            f"`git debate resume {record.id} --from-transcript` continues it as a new debate.",
        )
    return step


class Runner:
    def __init__(
        self, debate: Debate, rules: Format, seats: Seats, referee: Referee, watcher: Watcher, pace: Pace
    ) -> None:
        self._debate, self._rules, self._seats, self._referee, self._watcher = debate, rules, seats, referee, watcher
        self._pace, self._ends = pace, time.monotonic() + pace.deadline if pace.deadline else None
        # The seats run one script for each core. One more stands ready, so that no core waits while a result is stored.
        self._most_scripts = usable_cores() + 1
        self._flying: dict[Future[Done], Job] = {}
        self._failures: list[str] = []
        self._refusal: str | None = None
        self._offered: set[str] = set()
        self._bookkeeping_seconds = 0.0
        self._topic, self._shown = debate.record.topic, len(debate.record.events)

    def run(self, *given: Event) -> None:
        """Returns with the debate closed: finished, or paused."""
        self._debate.write_documents()  # settles where the transcript stands, before anything is added
        for event in given:
            self._debate.append(event)
        try:
            with ThreadPoolExecutor(self._pace.jobs + self._most_scripts) as pool:
                try:
                    while not (outcome := self._advance(pool)):
                        pass
                except BaseException as error:
                    if not isinstance(error, OSError):  # with a full disk, calls under way can still use the reserve
                        self._seats.stop()
                    raise
                self._seats.stop()
        except KeyboardInterrupt:
            self._seats.stop()
            with suppress(OSError):
                self._close(INTERRUPTED)
            raise
        finally:
            if self._pace.allowance:
                self._pace.allowance.settle(self._debate.record)
        self._close(outcome)

    def _advance(self, pool: ThreadPoolExecutor) -> Outcome | None:
        began = time.thread_time()
        step = self._replay()
        self._publish()
        self._bookkeeping_seconds = time.thread_time() - began
        if self._debate.disk_full:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        if step.outcome and not self._flying:
            return self._put_to_referee(step.outcome)
        if self._ends and time.monotonic() >= self._ends:
            return Outcome.incomplete("deadline", f"The deadline of {self._pace.deadline:g} s passed.")
        if any(self._reuse(wanted) for wanted in step.asks):
            return None
        busy = {wanted.key for wanted in self._flying.values()}
        for wanted in step.asks:
            if isinstance(wanted, Job):
                is_due = wanted.key not in busy and not self._is_mine(wanted)
                if is_due and self._has_room(wanted) and self._take_allowance(wanted):
                    self._start(pool, wanted)
            elif not isinstance(wanted, Halt) and not (self._failures or (self._referee.present and self._flying)):
                self._consult(wanted)
                return None
        mine = [wanted for wanted in step.asks if isinstance(wanted, Ask) and self._is_mine(wanted)]
        if any(self._offer(ask) for ask in mine if ask.key not in self._offered):
            return None
        if not self._flying:
            return replace(self._pause(step.asks), waiting=tuple(Waiting(a.key, a.role, a.round) for a in mine))
        self._publish()
        self._watcher.pending(step.asks)
        started = busy | {wanted.key for wanted in self._flying.values()}
        self._wait(pool, [run for run in step.asks if isinstance(run, ScriptRun) and run.key not in started])
        return None

    def _reuse(self, wanted: Wanted) -> bool:
        if not isinstance(wanted, Ask) or not (move := self._seats.reusable(wanted)):
            return False
        self._debate.append(replace(wanted.started(self._topic), repeated=True))
        self._debate.append(move)
        return True

    def _is_mine(self, wanted: Wanted) -> bool:
        return isinstance(wanted, Ask) and self._topic.seat(wanted.role, wanted.index).is_me

    def _offer(self, ask: Ask) -> bool:
        self._offered.add(ask.key)
        with self._off_the_clock():
            return self._referee.take_turn(ask)

    def _consult(self, wanted: Permission | Inquiry) -> None:
        if isinstance(wanted, Permission):
            self._debate.append(Permitted(wanted.key, self._referee.permit(wanted.question)))
            return
        with self._off_the_clock():
            self._debate.append(Answered(wanted.key, self._referee.inquire(wanted.queries)))

    def _pause(self, wanted: Sequence[Wanted]) -> Outcome:
        """Why nothing more can be done in this run."""
        if self._failures:
            return Outcome.incomplete("seat-failed", " ".join(self._failures))
        calls = [ask for ask in wanted if isinstance(ask, Ask) and not self._is_mine(ask)]
        if calls and (spent := overspent(self._debate.record)):
            return Outcome.incomplete("budget", spent[1])
        if calls and self._refusal:
            return Outcome.incomplete("daily-budget", self._refusal)
        if halts := [halt for halt in wanted if isinstance(halt, Halt)]:
            for halt in halts:
                self._debate.append(Halted(halt.key))
            return halts[0].outcome
        detail = f"The debate waits for {count(len(wanted), 'move')} from the seat `me`."
        return Outcome(Status.WAITING, Decision.UNDECIDED, "waiting", detail)

    @contextmanager
    def _off_the_clock(self) -> Iterator[None]:
        """The time that a person takes does not count against the deadline."""
        asked = time.monotonic()
        yield
        self._ends = self._ends and self._ends + time.monotonic() - asked

    def _replay(self) -> Step:
        step = replay_checked(self._rules, self._debate.record)
        for tallied in step.tallies:
            self._debate.append(tallied)
        return step

    def _has_room(self, wanted: Job) -> bool:
        scripts = sum(isinstance(other, ScriptRun) for other in self._flying.values())
        if isinstance(wanted, ScriptRun):
            return scripts < self._most_scripts
        if len(self._flying) - scripts >= self._pace.jobs:
            return False
        return isinstance(wanted, Surveying) or not (self._failures or overspent(self._debate.record))

    def _take_allowance(self, wanted: Job) -> bool:
        if not (self._pace.allowance and isinstance(wanted, Ask)):
            return True
        refusal = self._pace.allowance.refusal(self._debate.record, wanted)
        self._refusal = refusal or self._refusal
        return refusal is None

    def _put_to_referee(self, outcome: Outcome) -> Outcome | None:
        with self._off_the_clock():
            ruling = self._referee.answer(outcome) if outcome.questions else None
        if ruling:
            self._debate.append(Ruled(self._debate.record.rounds, ruling))
        return None if ruling else outcome

    def _start(self, pool: ThreadPoolExecutor, wanted: Job) -> None:
        if isinstance(wanted, Ask):
            self._debate.append(wanted.started(self._topic))
        self._flying[pool.submit(self._seats.play, wanted)] = wanted

    def _wait(self, pool: ThreadPoolExecutor, queued: list[ScriptRun]) -> None:
        """Until the format is to be replayed. With many proofs, a replay after each would cost as much as they do."""
        until = time.monotonic() + max(_REPLAY_SECONDS, _WORK_PER_BOOKKEEPING * self._bookkeeping_seconds)
        while True:
            ended = self._collect(with_documents=not queued)
            only_scripts = ended and all(isinstance(job, ScriptRun) for job in ended)
            if not (only_scripts and queued) or time.monotonic() > min(until, self._ends or until):
                return
            while queued and self._has_room(queued[0]):
                self._start(pool, queued.pop(0))
            self._show()

    def _collect(self, with_documents: bool) -> list[Job]:
        while not (done := wait(self._flying, _WATCH_SECONDS, FIRST_COMPLETED).done):
            if self._ends and time.monotonic() >= self._ends:
                return []
            self._watcher.running(self._seats.running())
            # A seat may have run something during its turn.
            if with_documents and len(self._debate.record.events) > self._shown:
                self._debate.write_documents()
            self._show()
        self._watcher.running(self._seats.running())
        ended = [self._flying[future] for future in done]
        for future in done:
            ask = self._flying.pop(future)
            if isinstance(result := future.result(), Failed) and isinstance(ask, Ask) and not ask.optional:
                topic = self._topic
                seat = f" ({topic.seat(ask.role, ask.index).name})" if topic.members[2:] else ""
                said = f"The {ask.role}'s call{seat} in round {ask.round} failed: {result.cause.rstrip('.')}."
                self._failures += [] if said in self._failures else [said]
        return ended

    def _close(self, outcome: Outcome) -> None:
        if not outcome.finished and (so_far := self._replay().so_far):
            tallied = so_far()
            if tallied.tally.objections != self._debate.record.tally.objections:
                self._debate.append(tallied)
        closed, last = closing(self._debate.record, outcome), self._debate.record.events[-1]
        if not (isinstance(last, Closed) and last.outcome == closed.outcome):
            self._debate.append(closed)
        self._publish()

    def _publish(self) -> None:
        self._debate.write_documents()
        self._show()

    def _show(self) -> None:
        for event in self._debate.record.events[self._shown :]:
            self._shown += 1
            self._watcher.show(event)
