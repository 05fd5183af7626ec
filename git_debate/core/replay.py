"""The engine. A format is a pure function of its topic and the record; running it again is how a debate moves on."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import TypeVar

import msgspec
from msgspec import Struct

from git_debate.core.events import (
    Answered,
    Closed,
    Failed,
    Halted,
    Moved,
    Noted,
    Permitted,
    Ruled,
    Started,
    Surveyed,
    Tallied,
    Tried,
)
from git_debate.core.notes import Note
from git_debate.core.parsed import Parsed, Query
from git_debate.core.record import Record
from git_debate.core.suites import Survey
from git_debate.core.topic import Role, Topic
from git_debate.core.values import Dismissal, LedgerSnapshot, Objection, Outcome, Ruling

T = TypeVar("T")
R = TypeVar("R")


class Passage(Struct, frozen=True):
    """Somebody's words, which a brief quotes under a heading."""

    heading: str
    text: str


@dataclass(frozen=True)
class BriefContext:
    """All that a brief may hold of the debate so far. An empty one makes a blind turn."""

    objections: tuple[Objection, ...] = ()  # those that this seat answers for
    others: tuple[Objection, ...] = ()
    runs: tuple[Tried, ...] = ()
    dismissals: tuple[Dismissal, ...] = ()
    rulings: tuple[tuple[str, Ruling], ...] = ()  # each with the questions that it answers
    notices: tuple[str, ...] = ()
    opponent: str = ""  # the other side's latest move
    opening: str = ""  # the author's defence, for a reviewer whose first pass was blind to it
    unusable: str = ""  # this seat's own reply, where it is asked for another
    since: str | None = None  # the commit that this seat saw last
    transcript: bool = False
    passages: tuple[Passage, ...] = ()
    facts: Mapping[str, object] = field(default_factory=dict)  # for the template, by name


@dataclass(frozen=True)
class Work:
    """The commit that a turn's edits become, outside a review."""

    subject: str
    parent: str
    paths: tuple[str, ...] = ()  # those that it is expected to touch
    reason: str = ""  # for the commit's body


@dataclass(frozen=True)
class Ask:
    """A move that is wanted from a seat."""

    key: str
    role: Role
    round: int
    prompt: str  # the name of the brief's template
    commit: str
    sees: BriefContext = BriefContext()
    may_edit: bool = False
    whole_change: bool = True  # whether the seat is to read all of the diff in this turn
    index: int = 0  # of the seat among its role's
    part: int | None = None  # of a change too large for one brief
    name: str = ""  # of the speaker, where that is more than its role
    stage: str = ""
    read: Callable[[str], Parsed] | None = field(default=None, compare=False)  # None: review's grammar
    optional: bool = False  # the format deals with a failed call, which then does not stop the run
    work: Work | None = None
    base: str | None = None  # for the review of a fix: the commit after which the change to be read begins
    silent: bool = False  # see Started
    review: Topic | None = field(default=None, compare=False)  # of what a plan has built, if this is a turn of that
    rounds_before: int = 0  # those of the plan, which that review does not count

    def scope(self, topic: Topic) -> Topic:
        """The topic as this turn has it: to the review of a fix, the fix is the change."""
        if self.base is None:
            return topic
        change = msgspec.structs.replace(topic.change, base=self.base, head=self.commit)
        return msgspec.structs.replace(topic, change=change, since=None, background="")

    @property
    def reviews_a_fix(self) -> bool:
        return self.base is not None

    def started(self, topic: Topic) -> Started:
        seat, retry = topic.seat(self.role, self.index).name, bool(self.sees.unusable)
        round_ = self.rounds_before + self.round
        started = Started(self.key, self.role, seat, round_, retry, self.index, self.part, self.name, self.stage)
        return msgspec.structs.replace(started, reviews_a_fix=self.reviews_a_fix, silent=self.silent)


class Surveying(Struct, frozen=True):
    """A look that is wanted from the tool at which tests bear on a revision, and at what that does to them."""

    head: str  # the commit that it revises
    revision: str
    for_review: bool = False  # what is wanted instead is the topic of a review of these commits

    @property
    def key(self) -> str:
        return f"{'scope' if self.for_review else 'survey'}/{self.head}/{self.revision}"


class ScriptRun(Struct, frozen=True):
    """A run of a script that is wanted from the tool. A script is run once on a commit, unless `again` differs."""

    script: str
    commit: str
    test: bool = False
    again: int = 0  # how many runs of it went before this one
    tests_of: str | None = None  # the commit whose tests take the place of this one's
    objections: tuple[str, ...] = ()  # those whose proof it is. It is no part of the key
    seconds: float | None = None  # in place of its usual limit, such as its share of the time for detected tests
    found_for: Surveying | None = None  # the survey that found it, if the script is only the name of a suite

    @property
    def key(self) -> str:
        digest = hashlib.sha256(self.script.encode(errors="replace")).hexdigest()[:16]
        parts = ["test" if self.test else "proof", digest, self.commit]
        if self.tests_of:
            parts.append(f"tests-of-{self.tests_of}")
        if self.seconds:
            parts.append(f"{self.seconds:.3f}s")
        if self.again:
            parts.append(str(self.again))
        return "/".join(parts)

    def tried(self) -> Tried:
        """Its event, with no result yet."""
        asked = Tried(self.key, self.script, self.commit, test=self.test, again=self.again, tests_of=self.tests_of)
        return msgspec.structs.replace(asked, objections=self.objections)


class Permission(Struct, frozen=True):
    """A yes or no that is wanted from the referee."""

    key: str
    question: str


class Inquiry(Struct, frozen=True):
    """Answers that are wanted from the user, who need not give them."""

    key: str
    queries: tuple[Query, ...]


class Halt(Struct, frozen=True):
    """The end of this run, once all else that can be done is done."""

    key: str
    outcome: Outcome


Job = Ask | ScriptRun | Surveying  # what is done in a thread of its own
Wanted = Job | Permission | Inquiry | Halt


class _Suspended(Exception):
    def __init__(self, asks: Iterable[Wanted]) -> None:
        self.asks = list(asks)


class _Renumbered(Exception):
    """Answers and rulings name objections by id, so under other ids they would close the wrong ones."""


class Step(Struct):
    """Where replay stopped: at open asks, or at an outcome."""

    asks: list[Wanted] = msgspec.field(default_factory=list)
    outcome: Outcome | None = None
    tallies: list[Tallied | Noted] = msgspec.field(default_factory=list)  # those that the record lacks
    diverged: bool = False  # the record holds something that these rules would not have produced
    so_far: Callable[[], Tallied] | None = None  # for a run that stops here, with some replies not yet entered


class Replay:
    def __init__(self, record: Record) -> None:
        self._moves = {event.key: event for event in record.of(Moved)}
        self._permits = {event.key: event.granted for event in record.of(Permitted)}
        self._failures = {event.key: event for event in record.of(Failed)}
        self._answers = {event.key: event.answers for event in record.of(Answered)}
        self._halted = {event.key for event in record.of(Halted)}
        self._tallied = {event.key: event.tally for event in record.of(Tallied)}
        self._noted = {event.key: event.note for event in record.of(Noted)}
        self._rulings = record.of(Ruled)
        self._rounds = record.rounds
        self._runs = {event.key: event for event in record.of(Tried)}
        self._surveys = {event.key: event for event in record.of(Surveyed)}
        ends = [e for e in record.events if isinstance(e, Ruled) or (isinstance(e, Closed) and e.outcome.finished)]
        self._is_finished = bool(ends) and isinstance(ends[-1], Closed)
        self.unfinished: list[Wanted] = []  # what the branches that were begun with `meanwhile` still want
        self._unused = set(self._moves)
        self.given = record.opened.given
        self.so_far: Callable[[], Tallied] | None = None
        self.tallies: list[Tallied | Noted] = []

    def ask(self, ask: Ask) -> Moved:
        """The move recorded under this key. Without one, the format stops here until there is."""
        if ask.key not in self._moves:
            raise _Suspended([ask])
        self._unused.discard(ask.key)
        return self._moves[ask.key]

    def attempt(self, ask: Ask) -> Moved | Failed:
        """Like `ask`, but a failed call is an answer too, and this key is not asked again."""
        if ask.key not in self._moves and ask.key in self._failures:
            return self._failures[ask.key]
        return self.ask(replace(ask, optional=True))

    def halt(self, key: str, outcome: Outcome) -> None:
        """End the run here, once. When the debate is resumed, this returns."""
        if key not in self._halted:
            raise _Suspended([Halt(key, outcome)])

    def inquire(self, key: str, queries: tuple[Query, ...]) -> tuple[str, ...]:
        if key not in self._answers:
            raise _Suspended([Inquiry(key, queries)])
        return self._answers[key]

    def recorded(self, key: str) -> Moved | None:
        """For `so_far` alone: what a format decides must not depend on which reply came first."""
        return self._moves.get(key)

    def run(self, wanted: ScriptRun) -> Tried:
        if wanted.key not in self._runs:
            raise _Suspended([wanted])
        return self._runs[wanted.key]

    def has_moved(self, key: str) -> bool:
        return key in self._moves

    def has_noted(self, key: str) -> bool:
        return key in self._noted

    def has_run(self, wanted: ScriptRun) -> bool:
        return wanted.key in self._runs

    def posted(self, key: str) -> LedgerSnapshot | None:
        return self._tallied.get(key)

    def survey(self, wanted: Surveying) -> Survey:
        return self.surveyed(wanted).survey

    def surveyed(self, wanted: Surveying) -> Surveyed:
        if wanted.key not in self._surveys:
            raise _Suspended([wanted])
        return self._surveys[wanted.key]

    def permitted(self, key: str, question: str) -> bool:
        if key not in self._permits:
            raise _Suspended([Permission(key, question)])
        return self._permits[key]

    def each(self, items: Iterable[T], branch: Callable[[T], R]) -> list[R]:
        """Run every branch as far as it goes, so that their open asks can be made at the same time."""
        branches = list(items)
        results, asks = [], []
        for item in branches:
            try:
                results.append(branch(item))
            except _Suspended as suspended:
                asks += suspended.asks
        if len(results) < len(branches):
            raise _Suspended(asks)
        return results

    def meanwhile(self, branch: Callable[[], None]) -> None:
        """Run a branch as far as it goes, and let the format go on beside it until that would decide something."""
        try:
            branch()
        except _Suspended as suspended:
            self.unfinished += suspended.asks

    def catch_up(self) -> None:
        """Wait for the branches that were begun with `meanwhile`. No tally and no outcome comes before them."""
        if self.unfinished:
            raise _Suspended([])

    def ruling(self) -> Ruling | None:
        """The referee's answer to the outcome just reached. Rulings come only there, so their order identifies them."""
        return self._rulings.pop(0).ruling if self._rulings else None

    def went_on_after(self, round_: int) -> bool | None:
        """Whether another round followed this one, or else a ruling. None if the record ends here.

        Rules change between releases, but what has happened stands: the rules decide only what happens next.
        """
        if self._rulings:
            return self._rulings[0].round > round_
        return True if self._rounds > round_ else None

    def ended_after(self, round_: int) -> bool:
        """Whether the record has an outcome that came with this round."""
        went_on = self.went_on_after(round_)
        return self._is_finished if went_on is None else not went_on

    def take_moves(self, prefix: str) -> list[Moved]:
        """Those of a stage that today's rules no longer ask for."""
        moves = [move for key, move in self._moves.items() if key.startswith(prefix)]
        self._unused -= {move.key for move in moves}
        return moves

    def notes_under(self, prefix: str) -> list[Note]:
        return [note for key, note in self._noted.items() if key.startswith(prefix)]

    def post(self, key: str, tally: LedgerSnapshot) -> None:
        self.catch_up()
        if key not in self._tallied:
            self.tallies.append(Tallied(key, tally))
        elif _numbering(tally) != _numbering(self._tallied[key]):
            raise _Renumbered

    def note(self, key: str, note: Note) -> None:
        if key not in self._noted:
            self._noted[key] = note
            self.tallies.append(Noted(key, note))

    @property
    def leftovers(self) -> bool:
        return bool(self._unused or self._rulings)


def _numbering(tally: LedgerSnapshot) -> list[tuple[object, ...]]:
    return [(o.id, o.claim.path, o.claim.line, o.claim.title) for o in tally.objections]


Format = Callable[[Replay, Topic], Outcome]


def replay(rules: Format, record: Record) -> Step:
    progress, step = Replay(record), Step()
    try:
        outcome = rules(progress, record.topic)
        progress.catch_up()
        step.outcome = outcome
    except _Suspended as suspended:
        step.asks = list({ask.key: ask for ask in (*suspended.asks, *progress.unfinished)}.values())
        step.so_far = progress.so_far
    except _Renumbered:
        return Step(diverged=True)
    step.tallies, step.diverged = progress.tallies, progress.leftovers
    return step


def under_way(rules: Format, record: Record) -> Record:
    """The debate as not yet over, with all that was said entered in its tally."""
    events = [event for event in record.events if not isinstance(event, Closed)]
    step = replay(rules, replace(record, events=events))
    return replace(record, events=[*events, *step.tallies, *([step.so_far()] if step.so_far else [])])
