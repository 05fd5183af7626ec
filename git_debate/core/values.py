"""What is said and decided in a debate. These values are stored: add fields with defaults, and never rename one."""

from enum import StrEnum

from msgspec import Struct

from git_debate.core.topic import Role, Severity


class Verdict(StrEnum):
    AGREE = "AGREE"
    DISAGREE = "DISAGREE"
    NEEDS_USER = "NEEDS-USER"


class Word(StrEnum):
    """What a seat says of one objection: the first three are the author's, the rest the reviewer's."""

    REVISE = "revise"
    REBUT = "rebut"
    CONCEDE = "concede"
    RESOLVED = "resolved"
    UPHELD = "upheld"
    WITHDRAWN = "withdrawn"


class Claim(Struct, frozen=True):
    """An objection as the reviewer wrote it."""

    severity: Severity
    title: str
    path: str | None = None
    line: int | None = None
    quote: str = ""
    text: str = ""
    proof: str | None = None
    found: bool = True  # whether its place and quote are in the code
    cites: tuple[str, ...] = ()  # the path:line citations that resolve


class Response(Struct, frozen=True):
    id: str
    word: Word
    text: str = ""
    proof: str | None = None
    cites: tuple[str, ...] = ()


class Reading(Struct, frozen=True, tag="review", tag_field="grammar"):
    """A reply as it was parsed. It is stored beside the text, so that a better parser cannot change the past."""

    verdict: Verdict | None = None
    reason: str = ""
    question: str = ""
    claims: tuple[Claim, ...] = ()
    responses: tuple[Response, ...] = ()


class Revision(Struct, frozen=True):
    commit: str
    tree: str
    objections: tuple[str, ...]
    paths: tuple[str, ...] = ()
    accepted: bool = False


class State(StrEnum):
    OPEN = "open"
    RESOLVED = "resolved"
    WITHDRAWN = "withdrawn"
    CONCEDED = "conceded"
    DISMISSED = "dismissed"
    UPHELD = "upheld"


class Fix(StrEnum):
    """How far the attempt to fix an objection has come."""

    NONE = "none"
    CLAIMED = "claimed"  # answered with revise, but nothing was edited
    UNJUDGED = "unjudged"
    REFUSED = "refused"
    APPROVED = "approved"


class Argument(Struct, frozen=True):
    role: Role
    round: int
    response: Response


class Objection(Struct, frozen=True):
    id: str
    claim: Claim
    round: int
    tree: str  # the code that it was raised against
    state: State = State.OPEN
    arguments: tuple[Argument, ...] = ()
    evidence: tuple[str, ...] = ()
    fix: Fix = Fix.NONE
    revision: str | None = None

    @property
    def blocker(self) -> bool:
        return self.claim.severity is not Severity.MINOR

    @property
    def stands(self) -> bool:
        return self.state in (State.OPEN, State.CONCEDED, State.UPHELD)

    @property
    def contested(self) -> bool:
        """An approved fix ends the dispute, even while it waits for the rest of its revision."""
        return self.state is State.OPEN and self.fix is not Fix.APPROVED


class Ruling(Struct, frozen=True):
    text: str = ""
    dismissed: tuple[str, ...] = ()
    upheld: tuple[str, ...] = ()


class Tally(Struct, frozen=True):
    """The ledger after a move, with what the tool tells both sides about it."""

    round: int = 0
    objections: tuple[Objection, ...] = ()
    revisions: tuple[Revision, ...] = ()
    notices: tuple[str, ...] = ()
    uncovered: tuple[str, ...] | None = None  # files that the reviewer could not read; None until it has looked

    @property
    def accepted(self) -> Revision | None:
        """The last accepted revision. Nothing after it is ever offered."""
        return next((revision for revision in reversed(self.revisions) if revision.accepted), None)


class Status(StrEnum):
    CONSENSUS = "CONSENSUS"
    ESCALATED = "ESCALATED"
    INCOMPLETE = "INCOMPLETE"


class Decision(StrEnum):
    PASS = "pass"
    CHANGES_NEEDED = "changes-needed"
    UNDECIDED = "undecided"


class Question(Struct, frozen=True):
    role: Role
    text: str


class Outcome(Struct, frozen=True):
    status: Status
    decision: Decision
    reason: str
    detail: str
    questions: tuple[Question, ...] = ()

    @classmethod
    def incomplete(cls, reason: str, detail: str) -> "Outcome":
        return cls(Status.INCOMPLETE, Decision.UNDECIDED, reason, detail)

    @property
    def finished(self) -> bool:
        return self.status is not Status.INCOMPLETE

    @property
    def exit_code(self) -> int:
        if self.status is Status.CONSENSUS:
            return 0 if self.decision is Decision.PASS else 1
        return 3 if self.status is Status.ESCALATED else 4


class Usage(Struct, frozen=True):
    """None is a figure that the seat did not report."""

    input_tokens: int | None = None
    output_tokens: int | None = None
    cost_usd: float | None = None


class Conversation(Struct, frozen=True):
    """An agent CLI's own session. It is only a cache: every brief stands alone."""

    id: str
    total: Usage = Usage()  # so far, for a CLI that reports running totals
    continued: bool = False  # whether this turn went on from an earlier one
