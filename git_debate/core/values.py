"""What is said and decided in a debate. These values are stored: add fields with defaults, and never rename one."""

import hashlib
from collections.abc import Iterable
from enum import StrEnum

from msgspec import Struct

from git_debate.core.setups import split_setup
from git_debate.core.suites import FixReport
from git_debate.core.topic import Role, Severity


class Verdict(StrEnum):
    AGREE = "AGREE"
    DISAGREE = "DISAGREE"
    NEEDS_USER = "NEEDS-USER"


class Disposition(StrEnum):
    """What a seat says of one objection: the first five are the author's, the rest the reviewer's."""

    REVISE = "revise"
    REBUT = "rebut"
    CONCEDE = "concede"
    CONTEST = "contest"  # it is true, or partly true, but no reason to stop the change
    INTENDED = "intended"
    RESOLVED = "resolved"
    UPHELD = "upheld"
    WITHDRAWN = "withdrawn"
    LOWERED = "lowered"


class Unclear(StrEnum):
    """Why the tool took a passage for an objection, although the reviewer did not write it as one."""

    PROOF = "proof"
    HEADING = "heading"
    SEVERITY = "severity"
    FENCED = "fenced"
    PROSE = "prose"
    GROUND = "ground"

    @property
    def description(self) -> str:
        return {
            Unclear.PROOF: "a proof that belongs to no objection",
            Unclear.HEADING: "a heading with a place and no severity",
            Unclear.SEVERITY: "a point whose severity is not critical, major or minor",
            Unclear.FENCED: "an objection inside a code fence or a quote",
            Unclear.PROSE: "a fault that is in no objection",
            Unclear.GROUND: "a remark on a place, in a reply that says DISAGREE and raises no blocker",
        }[self]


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
    source: str = ""  # the line at its place, by which it is known again once that has moved
    function: str | None = None  # that holds that line; empty outside any, and None if it is not known
    body: str = ""  # a digest of that function, by which it is known under another name
    after: str = ""  # the line before it, where the function holds the same line more than once
    unclear: Unclear | None = None  # it then counts as major, until the reviewer restates or withdraws it

    @property
    def blocks(self) -> bool:
        return self.severity is not Severity.MINOR

    @property
    def prose(self) -> str:
        """Its text without the script of its proof."""
        return self.text.replace(split_setup(self.proof or "")[1], "")


class Response(Struct, frozen=True):
    id: str
    word: Disposition
    text: str = ""
    proof: str | None = None
    cites: tuple[str, ...] = ()
    quote: str = ""  # with `intended`: the words that are said to show that the behaviour was meant
    quoted_from: str = ""  # where the tool found them, such as "the goal" or a path; empty if it did not
    subject: str = ""  # with `revise`: for the commit that holds the fix
    merged: bool = False  # nobody wrote it as an answer: a pass raised the same fault, which upholds it


class ParsedReply(Struct, frozen=True, tag="review", tag_field="grammar"):
    """A reply as it was parsed. It is stored beside the text, so that a better parser cannot change the past."""

    verdict: Verdict | None = None
    reason: str = ""
    question: str = ""
    claims: tuple[Claim, ...] = ()
    responses: tuple[Response, ...] = ()
    fault: str = ""  # why the verdict that it gave cannot be used, as the rest of a sentence about the reply
    unread: tuple[str, ...] = ()  # the sentences in which a reviewer says that it did not read something


class Commit(Struct, frozen=True):
    id: str
    objections: tuple[str, ...]
    paths: tuple[str, ...]
    subject: str = ""


class Tests(StrEnum):
    """How the tests came out on a revision, or the user's test command on the change itself."""

    PASSED = "passed"
    BROKEN = "broken"
    ALTERED = "altered"  # they pass only as the revision has them
    FAILED_BEFORE = "failed-before"
    NOT_RUN = "not-run"
    UNTESTED = "untested"  # as the two before, but of tests that the user did not ask for

    @property
    def needs_ruling(self) -> bool:
        return self in (Tests.ALTERED, Tests.FAILED_BEFORE, Tests.NOT_RUN)


class Revision(Struct, frozen=True):
    """An author's turn. A reviewer sees only the tree at its end, so its commits are accepted together."""

    commit: str
    tree: str
    objections: tuple[str, ...]
    paths: tuple[str, ...] = ()
    accepted: bool = False
    commits: tuple[Commit, ...] = ()
    differs: tuple[str, ...] | None = None  # all paths in which its tree differs from the user's
    tests: Tests | None = None
    touches: tuple[str, ...] | None = None  # the objections whose code it bears on; None if only its paths are known
    report: FixReport | None = None  # the grounds for `tests`
    cosmetic_for: tuple[str, ...] = ()  # those whose proofs read source of which it alters only comments and spacing
    failing: tuple[str, ...] = ()  # those whose proofs have not passed on it, and so keep it from being accepted
    read: bool | None = None  # whether its own blind review has come to a verdict; None if it is to have none
    faults: tuple[str, ...] = ()  # the blockers that it may have brought in, which keep it from being accepted too


class Result(StrEnum):
    """What running a proof showed, the strongest first."""

    REGRESSION = "regression"
    REPRODUCED = "reproduced"
    NOT_REPRODUCED = "not-reproduced"
    BROKEN = "broken"
    NOT_RUN = "not-run"


class Proof(Struct, frozen=True):
    script: str
    result: Result = Result.NOT_RUN
    why: str = ""  # it is broken, was not run, or cannot prove a fix
    test: bool = False  # it is the user's test command: it is run as one, and any failure is the predicted one
    shown_on: str = ""  # the commit on which it failed as predicted, if that is known
    has_passed: bool = False  # on a revision, which shows that some fix can pass it
    on_head: bool | None = None  # if it was shown on a revision: whether the change as submitted fails it too
    clears: tuple[str, ...] = ()  # and the revisions, accepted before that one, on which it passes

    @property
    def setup(self) -> str:
        """The start of its script, which it shares with the other proofs of its reply."""
        return split_setup(self.script)[0]

    @property
    def body(self) -> str:
        """As it was written, without its set-up."""
        return split_setup(self.script)[1]

    @property
    def confirmed(self) -> bool:
        """It failed as predicted."""
        return self.result in (Result.REGRESSION, Result.REPRODUCED)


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
    OFFERED = "offered"  # raised in an earlier debate: the user's new commits may have fixed it
    COMMITTED = "committed"  # and they have


class Finder(StrEnum):
    """Who raised an objection, if that was not one of its owners."""

    AUTHOR = "author"
    FIX_REVIEW = "fix-review"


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
    commit: str = ""  # of `tree`
    owners: tuple[str, ...] = ()  # the passes that raised it and answer for it; none if the tool did
    proofs: tuple[Proof, ...] = ()
    origin: str = ""  # the key of its fault, if it comes from an earlier debate
    finder: Finder | None = None
    raised_as: Severity | None = None  # if the reviewer has lowered it to minor, or a ruling has made it a blocker
    intended: str = ""  # the quote that shows the behaviour to be meant, if it was withdrawn for that
    intended_in: str = ""  # where that quote is
    unargued: bool = False  # analysers alone have dealt with it, and nobody has made a case for or against it

    @property
    def number(self) -> int:
        return int(self.id.removeprefix("O"))

    @property
    def shown_state(self) -> State:
        """To a reader, what analysers cannot fix is simply still there."""
        return State.OPEN if self.unargued and self.state is State.CONCEDED else self.state

    @property
    def fault_key(self) -> str:
        """The same in every debate that it is carried into, wherever its code moves."""
        claim = self.claim
        raised = repr((claim.path, claim.line, claim.source, claim.title, claim.text))
        return self.origin or hashlib.sha256(raised.encode()).hexdigest()[:16]

    @property
    def proof(self) -> Proof | None:
        """A later proof cannot weaken what an earlier one showed."""
        confirmed = sorted((p for p in self.proofs if p.confirmed), key=lambda p: p.result is not Result.REGRESSION)
        return next(iter(confirmed or self.proofs[-1:]), None)

    @property
    def proved(self) -> bool:
        return any(proof.confirmed for proof in self.proofs)

    @property
    def is_regression(self) -> bool:
        return any(proof.result is Result.REGRESSION for proof in self.proofs)

    @property
    def only_in_a_revision(self) -> bool:
        """Its proof passes on the change as submitted, so the fault came with a fix."""
        return {proof.on_head for proof in self.proofs if proof.confirmed} == {False}

    @property
    def is_shown_on_the_head(self) -> bool:
        """It was raised against a revision, but its proof shows that the change as submitted has the fault too."""
        return {proof.on_head for proof in self.proofs if proof.confirmed} == {True}

    @property
    def weight(self) -> tuple[int, ...]:
        """For sorting: blockers first, and among them the proved ones."""
        return not self.blocker, not self.is_regression, not self.proved, self.claim.severity.rank

    @property
    def blocker(self) -> bool:
        return self.claim.blocks

    @property
    def lowered(self) -> bool:
        return self.raised_as is not None and not self.blocker

    @property
    def answer(self) -> Response | None:
        """The author's latest."""
        said = [argument.response for argument in self.arguments if argument.role is Role.AUTHOR]
        return said[-1] if said else None

    @property
    def intention(self) -> Response | None:
        """The author's answer that the behaviour is meant, if the tool has found its quote.

        That does not make a broken test command pass, and the change's words say nothing for the fault of a fix.
        """
        answer = self.answer
        if not answer or answer.word is not Disposition.INTENDED or not answer.quoted_from:
            return None
        return None if self.only_in_a_revision or any(proof.test for proof in self.proofs) else answer

    @property
    def stands(self) -> bool:
        return self.state in (State.OPEN, State.CONCEDED, State.UPHELD)

    @property
    def contested(self) -> bool:
        """An approved fix ends the dispute, even while it waits for the rest of its revision."""
        return self.state is State.OPEN and self.fix is not Fix.APPROVED


def standing_blockers(objections: Iterable[Objection]) -> list[Objection]:
    """Those that are open, conceded, or upheld by the referee.

    The faults of a fix stop mattering when nothing is left for it to fix, since it is then never taken.
    """
    standing = [objection for objection in objections if objection.blocker and objection.stands]
    return [] if all(objection.only_in_a_revision for objection in standing) else standing


class Ruling(Struct, frozen=True):
    text: str = ""
    dismissed: tuple[str, ...] = ()
    upheld: tuple[str, ...] = ()
    accept: bool = False  # the latest revision needs no passing tests, where they cannot judge it
    no_round: bool = False  # whatever it leaves open goes on waiting for the referee, and is not argued again
    wants_a_fix: bool = False  # the author gets a turn in which it may edit, even if it has conceded


class Dismissal(Struct, frozen=True):
    """An objection that a referee dismissed in an earlier debate."""

    path: str
    title: str
    quote: str = ""
    reason: str = ""
    function: str | None = None  # as in a claim
    body: str = ""
    after: str = ""
    proof: str = ""
    text: str = ""


class Given(Struct, frozen=True):
    """What a debate starts with, before any seat has spoken."""

    findings: tuple[Claim, ...] = ()  # the tool's own blockers, which only a ruling closes
    dismissals: tuple[Dismissal, ...] = ()
    carried: tuple[Objection, ...] = ()  # the blockers of earlier debates that this change brings
    settled: bool = False  # what is known decides the outcome, so no seat is called unless a ruling asks for it
    uncovered: tuple[str, ...] | None = None  # as in a tally, if earlier debates have read all that is new
    keeps_ids: bool = False  # the carried blockers have their ids already; otherwise they are numbered in their order


class LedgerSnapshot(Struct, frozen=True):
    """The ledger after a move, with what the tool tells both sides about it."""

    round: int = 0
    objections: tuple[Objection, ...] = ()
    revisions: tuple[Revision, ...] = ()
    notices: tuple[str, ...] = ()
    uncovered: tuple[str, ...] | None = None  # files that the reviewer could not read; None until it has looked
    tested: Tests | None = None  # how the user's test command came out on the change itself

    @property
    def blockers(self) -> list[Objection]:
        return standing_blockers(self.objections)

    @property
    def accepted(self) -> Revision | None:
        """The last accepted revision. Nothing after it is ever offered."""
        return next((revision for revision in reversed(self.revisions) if revision.accepted), None)

    def commits_up_to(self, commit: str | None) -> list[str]:
        """Of this revision and of those before it. There are none if it is no revision."""
        commits = [revision.commit for revision in self.revisions]
        return commits[: commits.index(commit) + 1] if commit in commits else []

    @property
    def faults_of_the_fixes(self) -> list[Objection]:
        """The blockers, mended or not, that the revisions on offer may have brought in."""
        offered = self.commits_up_to(self.accepted.commit) if self.accepted else []
        held = [o for o in self.objections if o.blocker and (o.stands or o.state is State.RESOLVED)]
        # A plan's task answers no objection. Once its fault is mended, it and the fix are commits in their own right.
        tasks = [revision.commit for revision in self.revisions if not revision.objections]
        held = [objection for objection in held if objection.stands or objection.commit not in tasks]
        return [objection for objection in held if objection.commit in offered and not objection.is_shown_on_the_head]


class Status(StrEnum):
    CONSENSUS = "CONSENSUS"
    ESCALATED = "ESCALATED"
    INCOMPLETE = "INCOMPLETE"
    WAITING = "WAITING"
    DECIDED = "DECIDED"


class Decision(StrEnum):
    PASS = "pass"
    CHANGES_NEEDED = "changes-needed"
    UNDECIDED = "undecided"


class Question(Struct, frozen=True):
    role: Role | None  # None: the tool asks
    text: str
    objection: str | None = None  # it is answered by dismissing or upholding this
    revision: str | None = None  # or by accepting this

    @property
    def asker(self) -> str:
        return self.role or "tool"


class Waiting(Struct, frozen=True):
    """A move that is wanted from the seat `me`."""

    key: str
    role: Role
    round: int

    @property
    def brief(self) -> str:
        """Its path in the debate's folder. It is derived, so that no record can name a file elsewhere."""
        return "waiting/" + "".join(letter if letter.isalnum() else "-" for letter in self.key[:100]) + ".md"


class Outcome(Struct, frozen=True):
    status: Status
    decision: Decision
    reason: str
    detail: str
    questions: tuple[Question, ...] = ()
    waiting: tuple[Waiting, ...] = ()

    @classmethod
    def incomplete(cls, reason: str, detail: str) -> "Outcome":
        return cls(Status.INCOMPLETE, Decision.UNDECIDED, reason, detail)

    @property
    def finished(self) -> bool:
        return self.status not in (Status.INCOMPLETE, Status.WAITING)

    @property
    def exit_code(self) -> int:
        if self.status is Status.CONSENSUS:
            return 0 if self.decision is Decision.PASS else 1
        return {Status.DECIDED: 0, Status.ESCALATED: 3, Status.WAITING: 5}.get(self.status, 4)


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
