"""What verdict.md, the HTML page and the pull request's comment have in common, in the order in which they say it.

It is plain text, so each caller escapes it.
"""

from enum import StrEnum

from msgspec import Struct

from git_debate.core.record import Record
from git_debate.core.text import place
from git_debate.core.values import Argument, Disposition, Objection, State
from git_debate.reports import plain, points, wording
from git_debate.reports.next_step import NextStep, next_command
from git_debate.reports.objections import came_with_a_fix, in_the_change
from git_debate.reports.plain import Answer, Fault, FixState, ReadyFix

_FIXED = "Fixed"
_FIXED_FIXES = "Faults of a fix that a later fix mends"
_CLOSED = {State.WITHDRAWN: "Withdrawn", State.DISMISSED: "Dismissed by the referee"}
_HEADINGS = (points.OF_FIXES, points.MEANT, points.ADVICE, _FIXED, _FIXED_FIXES, *_CLOSED.values())
_UNAPPLIED = "fix ready, not applied"
# A reviewer who says "resolved" has not seen whether the user took the fix.
_ANSWERS = {Disposition.REVISE: "offers a fix", Disposition.RESOLVED: "accepts the fix"}


class Tone(StrEnum):
    GOOD = "good"
    BAD = "bad"
    OPEN = "open"
    ADVICE = "advice"
    QUIET = "quiet"


_TONES = {0: Tone.GOOD, 1: Tone.BAD}  # by exit code


class Point(Struct, frozen=True):
    """An objection, as it bears on the user's code."""

    objection: Objection
    standing: str
    tone: Tone
    who: str  # the users that it hurts, if it is a fault and its writer named them
    facts: list[tuple[str, str]]  # the others, each with its label
    arguments: list[tuple[str, str]]  # who answered what in which round, and in which words

    @property
    def id(self) -> str:
        return self.objection.id

    @property
    def place(self) -> str:
        return place(self.objection.claim.path, self.objection.claim.line)

    @property
    def title(self) -> str:
        return self.objection.claim.title

    @property
    def remarks(self) -> list[str]:
        claim = self.objection.claim
        remarks = wording.origins(self.objection)
        if claim.unclear:
            remarks.append(f"counted as major: {claim.unclear.description}")
        if not claim.found:
            remarks.append("place or quote not found")
        return remarks

    @property
    def state(self) -> str:
        """As in "major; fix ready, not applied"."""
        return "; ".join([self.objection.claim.severity, self.standing, *self.remarks])


class Overview(Struct, frozen=True):
    answer: Answer
    why: str  # the rest of the first sentence
    more: list[str]
    tone: Tone
    step: NextStep
    faults: list[Point] = []
    groups: list[tuple[str, list[Point]]] = []  # all other objections, under their headings

    @property
    def headline(self) -> str:
        return f"{self.answer}: {self.why.removesuffix('.')}"

    @property
    def points(self) -> list[Point]:
        return [*self.faults, *(point for _, group in self.groups for point in group)]


def overview(record: Record, ready_fix: ReadyFix | None = None) -> Overview:
    tone = _TONES.get(record.outcome.exit_code, Tone.OPEN)
    if not record.topic.is_review:
        return _of_another_format(record, tone)

    account = plain.account(record, ready_fix)
    more, step = list(account.more), account.step
    if ready_fix is None and _may_have_earlier_fixes(account):
        more, step = ["This review made no fix, but an earlier one may have."], account.terminal_step

    faults = [_point(fault.objection, record, _standing(fault), Tone.BAD) for fault in account.faults]
    in_faults = {fault.id for fault in account.faults}
    groups: dict[str, list[Point]] = {heading: [] for heading in _HEADINGS}
    for objection in record.objections:
        if objection.id not in in_faults:
            heading, standing, its_tone = _placed(objection, record)
            groups[heading].append(_point(objection, record, standing, its_tone))
    filled = [(heading, group) for heading, group in groups.items() if group]
    return Overview(account.answer, account.why, more, tone, step, faults, filled)


def _of_another_format(record: Record, tone: Tone) -> Overview:
    return Overview(plain.answer_of(record), plain.why_of(record), [record.outcome.detail], tone, next_command(record))


def _may_have_earlier_fixes(account: plain.Account) -> bool:
    """A fault that was carried into this review is not known to have no fix."""
    unfixed = all(fault.fix is FixState.NONE for fault in account.faults)
    return account.answer is Answer.BLOCKED and unfixed and any(fault.objection.origin for fault in account.faults)


def _standing(fault: Fault) -> str:
    if fault.fix is FixState.NONE and fault.objection.origin:
        return "no fix in this review"
    return _UNAPPLIED if fault.fix is FixState.READY else fault.fix


def _placed(objection: Objection, record: Record) -> tuple[str, str, Tone]:
    """The heading, the standing and the tone of an objection that is no fault of the user's code."""
    if objection.intended:
        return points.MEANT, "meant", Tone.QUIET
    if objection.state in _CLOSED:
        return _CLOSED[objection.state], objection.state, Tone.QUIET
    if objection.stands and objection.blocker:
        return points.OF_FIXES, "holds back the fix", Tone.OPEN
    if objection.stands:
        return points.ADVICE, "advice", Tone.ADVICE
    if in_the_change(objection, record):
        return points.ADVICE, _UNAPPLIED if objection.revision else "advice", Tone.ADVICE
    if came_with_a_fix(objection):
        return _FIXED_FIXES, "mended", Tone.QUIET
    return _FIXED, "fixed", Tone.GOOD


def _point(objection: Objection, record: Record, standing: str, tone: Tone) -> Point:
    facts = dict(points.facts(objection, record))
    who = facts.pop(points.WHO, "")
    arguments = [(_said(each, objection, record), each.response.text) for each in objection.arguments]
    return Point(objection, standing, tone, who, list(facts.items()), arguments)


def _said(argument: Argument, objection: Objection, record: Record) -> str:
    word = points.said(argument, objection, record)
    if argument.response.merged:
        return f"Round {argument.round}: {word}"
    return f"Round {argument.round}, {argument.role}: {_ANSWERS.get(argument.response.word, word)}"
