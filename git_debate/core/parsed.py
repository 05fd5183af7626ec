"""Replies as they were parsed, one kind for each grammar. These values are stored: add fields with defaults.

Every default means that nothing was said, so an empty value never agrees to anything.
"""

from enum import StrEnum

from msgspec import Struct

from git_debate.core.values import ParsedReply


class Said(Struct, frozen=True, kw_only=True, tag_field="grammar"):
    fault: str = ""  # why the reply cannot be used


class Prose(Said, frozen=True, tag="prose"):
    """Any text will do."""


class Stance(StrEnum):
    SUPPORT = "SUPPORT"
    OPPOSE = "OPPOSE"
    UNCERTAIN = "UNCERTAIN"


class Stanced(Said, frozen=True, tag="stanced"):
    stance: Stance | None = None


class Summary(Said, frozen=True, tag="summary"):
    position: str = ""
    agreed: str = ""
    disputed: str = ""


class Query(Struct, frozen=True):
    """A question for the user."""

    text: str
    options: tuple[str, ...] = ()
    assumption: str = ""  # what holds if it gets no answer


class Turn(Said, frozen=True, tag="turn"):
    position: str = ""
    converged: bool = False
    thin: bool = False
    queries: tuple[Query, ...] = ()
    assumptions: tuple[str, ...] = ()


class Task(Struct, frozen=True):
    title: str
    text: str = ""
    paths: tuple[str, ...] = ()


class Planned(Said, frozen=True, tag="planned"):
    tasks: tuple[Task, ...] = ()
    decisions: tuple[str, ...] = ()


class Worked(Said, frozen=True, tag="worked"):
    declined: str = ""  # why the author holds that nothing should be edited


class Weight(StrEnum):
    FATAL = "fatal"
    MAJOR = "major"
    MINOR = "minor"
    STYLE = "style"

    @property
    def serious(self) -> bool:
        return self in (Weight.FATAL, Weight.MAJOR)


class Finding(Struct, frozen=True):
    weight: Weight
    title: str
    text: str = ""
    path: str | None = None
    line: int | None = None
    against: str = ""  # the letter of an answer, where there are several


class Findings(Said, frozen=True, tag="findings"):
    items: tuple[Finding, ...] = ()


class Defence(Said, frozen=True, tag="defence"):
    rebuttal: str = ""
    answer: str = ""


class Fate(StrEnum):
    """What a judge made of an attack."""

    STANDS = "stands"
    FIXED = "fixed"
    REJECTED = "rejected"


class Judged(Said, frozen=True, tag="judged"):
    scores: dict[str, float] = {}  # by the answer's letter
    fates: dict[str, Fate] = {}  # by the attack's id
    fatal: dict[str, str] = {}  # flaws that the judge found for itself, by the answer's letter
    ideas: tuple[str, ...] = ()
    prefers: str | None = None
    reasons: dict[str, str] = {}  # what decided each score, by the answer's letter
    reason: str = ""  # what decided the preference


Parsed = ParsedReply | Prose | Stanced | Summary | Turn | Planned | Worked | Findings | Defence | Judged
