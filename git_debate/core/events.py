"""The lines of events.jsonl. The format is a promise: see docs/record.md before changing it."""

import json
from typing import TypeVar

import msgspec
from msgspec import Struct

from git_debate.core.notes import Note
from git_debate.core.parsed import Parsed, Said
from git_debate.core.suites import SuiteResults, Survey
from git_debate.core.topic import Budget, Role, Topic
from git_debate.core.values import (
    Conversation,
    Given,
    LedgerSnapshot,
    Outcome,
    ParsedReply,
    Revision,
    Ruling,
    Usage,
)

VERSION = 1
S = TypeVar("S", bound=Said)


class _Event(Struct, frozen=True, kw_only=True, tag_field="event"):
    at: float = 0.0  # set when the event is stored


class Opened(_Event, frozen=True, tag="opened"):
    topic: Topic
    version: int = VERSION
    given: Given = Given()


class Started(_Event, frozen=True, tag="started"):
    key: str
    role: Role
    seat: str
    round: int
    retry: bool = False
    index: int = 0  # of the seat among its role's
    part: int | None = None
    name: str = ""  # of the speaker, where that is more than its role
    stage: str = ""
    repeated: bool = False  # no call is made: the reply is that of the debate which this one repeats
    reviews_a_fix: bool = False  # blind, in a conversation that has no other turn
    silent: bool = False  # analysers fix or check again. No one argues, so only a revision or a failure is shown


class Moved(_Event, frozen=True, tag="moved"):
    key: str
    text: str
    parsed: Parsed = msgspec.field(name="reading")
    revision: Revision | None = None
    notes: tuple[str, ...] = ()
    uncovered: tuple[str, ...] = ()
    usage: Usage = Usage()
    seconds: float = 0.0
    conversation: Conversation | None = None
    sent: int = 0  # the brief's bytes
    discarded: tuple[str, ...] = ()  # the files with edits that became no revision

    @property
    def reading(self) -> ParsedReply:
        """As a move of a review."""
        return self.parsed if isinstance(self.parsed, ParsedReply) else ParsedReply()

    def read_as(self, kind: type[S]) -> S:
        return self.parsed if isinstance(self.parsed, kind) else kind()

    @property
    def fault(self) -> str:
        return self.parsed.fault if isinstance(self.parsed, Said) else ""


class Failed(_Event, frozen=True, tag="failed"):
    key: str
    cause: str
    usage: Usage = Usage()
    seconds: float = 0.0


class Tried(_Event, frozen=True, tag="tried"):
    """One run of a proof or of the test command."""

    key: str
    script: str
    commit: str
    code: int | None = None
    output: str = ""
    seconds: float = 0.0
    limit: str | None = None  # what stopped it
    not_run: str | None = None  # why it never started
    test: bool = False
    again: int = 0  # how many runs of it went before this one
    tests_of: str | None = None  # the commit whose tests took the place of this one's
    objections: tuple[str, ...] = ()  # those whose proof it is
    results: SuiteResults | None = None  # if it ended by itself, and left a report of its tests
    warning: str | None = None  # what may explain a failure, such as the last words of a build that failed
    took: float = 0.0  # in seconds, with the checkout and the build that `seconds` leaves out
    lacks_dependency: bool = False  # it counts as not run for want of one that the change adds, which is no fault

    @property
    def printed(self) -> str:
        """For people and seats. No prediction is matched against the warning."""
        return f"{self.output.rstrip()}\n\n{self.warning}".lstrip() if self.warning and not self.passed else self.output

    @property
    def passed(self) -> bool:
        return self.code == 0 and not self.limit


class SeatRan(_Event, frozen=True, tag="seat-ran"):
    """A script that a seat ran for itself during its turn. It is no evidence, and no format reads it."""

    key: str  # of that turn
    script: str
    commit: str
    edits: bool = False  # the seat's edits were on top of that commit
    code: int | None = None
    output: str = ""
    seconds: float = 0.0
    limit: str | None = None
    not_run: str | None = None

    @property
    def passed(self) -> bool:
        return self.code == 0 and not self.limit


class Surveyed(_Event, frozen=True, tag="surveyed"):
    key: str
    survey: Survey
    review: Topic | None = None  # of what a plan has built, if that was asked for


class Budgeted(_Event, frozen=True, tag="budgeted"):
    budget: Budget


class Applied(_Event, frozen=True, tag="applied"):
    """The revisions up to this one are now in the work that was reviewed, but for what is `left`."""

    revision: str
    commit: str  # another, if they were folded, converted or signed
    where: str
    left: tuple[str, ...] = ()  # the objections whose fixes were not taken
    left_commits: tuple[str, ...] = ()  # and the commits that hold those
    moved: bool = False  # the work has changed since the review, so the debate's outcome says nothing of `commit`


class Permitted(_Event, frozen=True, tag="permitted"):
    key: str
    granted: bool


class Tallied(_Event, frozen=True, tag="tallied"):
    key: str
    tally: LedgerSnapshot


class Noted(_Event, frozen=True, tag="noted"):
    key: str
    note: Note


class Answered(_Event, frozen=True, tag="answered"):
    """The user's answers to a moderator's questions. An empty one was not given."""

    key: str
    answers: tuple[str, ...]


class Halted(_Event, frozen=True, tag="halted"):
    """A format ran out of attempts here. The next run is given fresh ones."""

    key: str


class Ruled(_Event, frozen=True, tag="ruled"):
    round: int
    ruling: Ruling


class Closed(_Event, frozen=True, tag="closed"):
    outcome: Outcome
    submitted: Outcome | None = None  # that of the change without the revisions, once they are applied


Done = Moved | Failed | Tried | Surveyed  # what comes of a call or a run
Event = (
    Opened | Started | Moved | Failed | Tried | Budgeted | Applied | Permitted | Tallied | Noted | Answered | Halted
    | Ruled | Closed | SeatRan | Surveyed
)  # fmt: skip


def encode(event: Event) -> bytes:
    # The standard encoder, since a path that is not UTF-8 holds lone surrogates, which msgspec refuses.
    return json.dumps(msgspec.to_builtins(event), separators=(",", ":")).encode() + b"\n"


def decode(line: bytes) -> Event:
    """Raises ValueError for a line that is no event."""
    try:
        event: Event = msgspec.convert(json.loads(line), Event)
    except (msgspec.ValidationError, RecursionError) as error:
        raise ValueError(str(error)) from error
    return event
