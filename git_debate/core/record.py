"""Questions that are answered from a debate's events alone, without replaying them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from git_debate.core.events import (
    Applied,
    Budgeted,
    Closed,
    Event,
    Failed,
    Moved,
    Noted,
    Opened,
    SeatRan,
    Started,
    Surveyed,
    Tallied,
    Tried,
)
from git_debate.core.notes import Note
from git_debate.core.topic import Budget, Change, ChangedFile, Role, SeatSpec, Topic
from git_debate.core.values import Conversation, LedgerSnapshot, Objection, Outcome, Revision, Usage

E = TypeVar("E", bound=Event)
K = TypeVar("K", bound=Note)
N = TypeVar("N", int, float)

BYTES_PER_TOKEN = 4

INTERRUPTED = Outcome.incomplete("interrupted", "The run stopped before the debate was over.")
RUNNING = Outcome.incomplete("running", "The debate is still going on.")


class Spending(Struct, frozen=True):
    calls: int
    usage: Usage
    seconds: float
    # For budgets: what was reported, and an estimate from the bytes where nothing was.
    tokens: int
    cost: float


@dataclass(frozen=True)
class Record:
    id: str
    events: Sequence[Event]
    running: bool = False
    recalled_for: Change | None = None  # the equal change that it stands for
    cached: bool = False  # its outcome is repeated from memory
    path: str = ""  # of its folder on this machine, where it was read from one

    def of(self, kind: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, kind)]

    def notes(self, kind: type[K]) -> list[K]:
        return [event.note for event in self.of(Noted) if isinstance(event.note, kind)]

    @property
    def moves(self) -> list[tuple[Started, Moved]]:
        started = {event.key: event for event in self.of(Started)}
        return [(started[move.key], move) for move in self.of(Moved) if move.key in started]

    @property
    def opened(self) -> Opened:
        first = self.events[0]
        assert isinstance(first, Opened)
        return first

    @property
    def topic(self) -> Topic:
        return self.opened.topic

    @property
    def review_of_the_build(self) -> Topic | None:
        """The latest review that a plan has begun of what it built."""
        return next((event.review for event in reversed(self.of(Surveyed)) if event.review), None)

    @property
    def folder(self) -> str:
        return f".debate/{self.id}"

    @property
    def outcome(self) -> Outcome:
        """Only a last event can close a debate: anything after one has reopened it."""
        last = self.events[-1]
        if isinstance(last, Closed):
            return last.outcome
        return RUNNING if self.running else INTERRUPTED

    @property
    def submitted_outcome(self) -> Outcome:
        """That of the change without the revisions, even once they are applied."""
        last = self.events[-1]
        return last.submitted if isinstance(last, Closed) and last.submitted else self.outcome

    @property
    def tally(self) -> LedgerSnapshot:
        return next((event.tally for event in reversed(self.events) if isinstance(event, Tallied)), LedgerSnapshot())

    @property
    def objections(self) -> list[Objection]:
        """In the order in which they are shown."""
        return sorted(self.tally.objections, key=lambda objection: objection.weight)

    @property
    def budget(self) -> Budget:
        return next((event.budget for event in reversed(self.of(Budgeted))), self.topic.budget)

    @property
    def applied(self) -> Applied | None:
        """The latest time that fixes were put on the very work that was reviewed."""
        return next((event for event in reversed(self.of(Applied)) if not event.moved), None)

    @property
    def heads(self) -> list[str]:
        """The commit that was debated, and the one that applying has made of it."""
        return [self.topic.change.head, *([self.applied.commit] if self.applied else [])]

    @property
    def unapplied(self) -> Revision | None:
        """The last accepted revision, if it would change the user's work."""
        accepted, applied = self.tally.accepted, self.applied
        if not accepted:
            return None
        if applied:
            return None if applied.revision == accepted.commit and not applied.left else accepted
        return None if accepted.tree == self.topic.change.tree else accepted

    @property
    def against_applying(self) -> list[Objection]:
        """The accepted revisions' own blockers. Only an earlier release accepted a revision that has one."""
        accepted = self.tally.accepted
        if not accepted or accepted.tree == self.topic.change.tree:
            return []
        if not self.topic.is_review:  # all of a plan's code is in its revisions
            return self.tally.blockers
        return [objection for objection in self.tally.faults_of_the_fixes if objection.stands]

    @property
    def to_apply(self) -> Revision | None:
        """What may be offered to the user, by any route."""
        return None if self.against_applying else self.unapplied

    def has_the_fix(self, objection: Objection) -> bool:
        """Whether the user's work holds whatever the accepted revisions do for this objection."""
        if not self.unapplied:
            return True
        if not self.applied or objection.id in self.applied.left:
            return False
        return objection.revision in self.tally.commits_up_to(self.applied.revision)

    def runs(self, script: str) -> list[Tried]:
        """The base's first, then the head's, then the revisions'."""
        change = self.topic.change
        order = [change.base, self.topic.since, change.head, *(revision.commit for revision in self.tally.revisions)]
        runs = [run for run in self.of(Tried) if run.script == script and run.commit in order]
        return sorted(runs, key=lambda run: order.index(run.commit))

    @property
    def test_commands(self) -> list[str]:
        return list(dict.fromkeys(run.script for run in self.of(Tried) if run.test))

    def seat_runs(self, key: str) -> list[SeatRan]:
        """What the seat ran for itself on the way to this move, also in calls that failed."""
        return [run for run in self.of(SeatRan) if run.key == key]

    @property
    def rounds(self) -> int:
        return max((event.round for event in self.of(Started)), default=0)

    @property
    def files(self) -> list[ChangedFile]:
        """Each changed file, with the reason why it was not reviewed in full, if it was not."""
        looked, uncovered = self.tally.uncovered is not None, set(self.tally.uncovered or ())

        def reason(file: ChangedFile) -> str | None:
            if not looked:
                return "unreviewed"
            return "no-analyser" if file.path in uncovered else file.partly

        return [
            replace(file, skipped=file.skipped or reason(file))
            for file in (self.recalled_for or self.topic.change).files
        ]

    def conversation(self, role: Role, index: int, part: int | None) -> Conversation | None:
        """That of the role's latest move. After a failed or lost call it holds turns that the record does not."""
        turns = [event for event in self.of(Started) if not event.reviews_a_fix]
        started = [e.key for e in turns if (e.role, e.index, e.part) == (role, index, part)]
        return next(
            (move.conversation for move in self.of(Moved) if [move.key] == started[-2:-1]), None
        )  # [-1] is at hand

    def spending(self, role: Role | None = None, index: int = 0) -> Spending:
        """A total is known only if every reply of a model reported its part. Failed calls add what they reported."""
        started = [event for event in self.of(Started) if role is None or (event.role, event.index) == (role, index)]
        return self.spending_on(started)

    def spending_on(self, started: Sequence[Started]) -> Spending:
        """A move by `me` is no call, and costs nothing. Nor is a reply that was reused."""
        seat = cache(self.topic.seat)
        started = [event for event in started if not (event.repeated or seat(event.role, event.index).is_me)]
        seats = {event.key: seat(event.role, event.index) for event in started}
        ended = [event for event in self.events if isinstance(event, Moved | Failed) and event.key in seats]
        charged = [e for e in ended if not seats[e.key].is_checks and (isinstance(e, Moved) or e.usage != Usage())]
        paid = [event.usage for event in charged]
        usage = Usage(
            _total(part.input_tokens for part in paid),
            _total(part.output_tokens for part in paid),
            _total(part.cost_usd for part in paid),
        )
        tokens, cost = sum(sum(_tokens(e)) for e in charged), sum(_cost(e, seats[e.key]) for e in charged)
        return Spending(len(started), usage, sum(event.seconds for event in ended), tokens, cost)


def _cost(event: Moved | Failed, seat: SeatSpec) -> float:
    sent, received = _tokens(event)
    estimate = (sent * (seat.input_price or 0) + received * (seat.output_price or 0)) / 1e6
    return estimate if event.usage.cost_usd is None else event.usage.cost_usd


def _tokens(event: Moved | Failed) -> tuple[int, int]:
    sent, received = (event.sent, len(event.text)) if isinstance(event, Moved) else (0, 0)
    return event.usage.input_tokens or sent // BYTES_PER_TOKEN, event.usage.output_tokens or received // BYTES_PER_TOKEN


def _total(figures: Iterable[N | None]) -> N | None:
    parts = list(figures)
    known = [part for part in parts if part is not None]
    return round(sum(known), 6) if known and len(known) == len(parts) else None
