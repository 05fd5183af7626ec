"""What a format has decided so far, so that reading a debate never replays it. These values are stored."""

from typing import Literal

from msgspec import Struct

from git_debate.core.parsed import Fate, Finding


class _Note(Struct, frozen=True, tag_field="kind"):
    pass


class Remark(_Note, frozen=True, tag="remark"):
    text: str


class Missing(_Note, frozen=True, tag="missing"):
    """An output that was tried as often as the rules allow."""

    key: str
    cause: str


class Document(_Note, frozen=True, tag="document"):
    """A file of the debate's folder. A later one of the same name replaces it."""

    name: Literal["plan.md", "answer.md"]
    text: str


class Clarified(_Note, frozen=True, tag="clarified"):
    question: str  # empty for an assumption that was made unasked
    answer: str
    assumed: bool


class Attendance(_Note, frozen=True, tag="attendance"):
    round: int
    spoke: tuple[str, ...]
    missed: tuple[str, ...] = ()
    joined: tuple[str, ...] = ()
    converged: tuple[str, ...] = ()


class Built(_Note, frozen=True, tag="built"):
    """One task, minor point or ruling that the author of a plan has dealt with."""

    label: str
    title: str
    commit: str | None = None
    tested: bool = False
    mended: bool = False
    declined: str = ""
    objection: str | None = None  # the minor point that it answers


class Raised(_Note, frozen=True, tag="raised"):
    """A point from the final review of a plan that was made before plans had a ledger."""

    finding: Finding
    by: tuple[str, ...]
    to_fix: bool


class Card(Struct, frozen=True):
    reasoning: str
    method: str
    priority: str


class Dealt(_Note, frozen=True, tag="dealt"):
    cards: dict[str, Card]


class Attack(Struct, frozen=True):
    id: str
    target: str
    finding: Finding
    fate: Fate | None = None  # None: no judge verified it


class Standing(Struct, frozen=True):
    name: str
    scores: tuple[float, ...] = ()  # one for each judge who gave one
    fatal: bool = False
    goes_on: bool = False
    reasons: tuple[str, ...] = ()  # what decided each of those scores, in the judge's words; empty where it gave none
    flaw: str = ""  # a fatal one that a judge found for itself

    @property
    def score(self) -> float | None:
        return round(sum(self.scores) / len(self.scores), 2) if self.scores else None


class Scored(_Note, frozen=True, tag="scored"):
    """Triage, a match or a council round, the best first."""

    stage: Literal["triage", "match", "council"]
    number: int
    standings: tuple[Standing, ...]
    attacks: tuple[Attack, ...] = ()
    ideas: tuple[str, ...] = ()


class Preference(Struct, frozen=True):
    """One blind judge's comparison of a new answer, the champion, with an older one, the baseline."""

    winner: Literal["champion", "baseline", "neither"]
    champion: float | None = None  # its score, out of 100
    baseline: float | None = None
    reason: str = ""


class Crowned(_Note, frozen=True, tag="crowned"):
    leader: str
    synthesis: bool  # whether the answer is a synthesis, and not the leader's own
    why: str
    attacks: tuple[Finding, ...] = ()  # the red team's, on the synthesis
    judges: tuple[Preference, ...] = ()  # of the synthesis against the best answer before it


class Compared(_Note, frozen=True, tag="compared"):
    winner: Literal["champion", "baseline", "neither"]
    judges: tuple[Preference, ...] = ()


Note = Remark | Missing | Document | Clarified | Attendance | Built | Raised | Dealt | Scored | Crowned | Compared
