"""What the stages of a tournament share: its size, the debaters' strategies, and the answers."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from math import ceil
from string import ascii_uppercase
from typing import TypeVar

from git_debate.core.notes import Attack, Card, Standing
from git_debate.core.parsed import Fate, Parsed
from git_debate.core.replay import Ask, BriefContext, Passage, Replay
from git_debate.core.topic import Mode, Role, Topic, TournamentTerms
from git_debate.core.values import Ruling


@dataclass(frozen=True)
class Size:
    agents: int
    council: int  # its cap
    batch: int  # the answers in one brief at triage
    bracket: int
    attackers: int


SIZES = {Mode.ECO: Size(6, 2, 6, 4, 1), Mode.STD: Size(12, 4, 4, 8, 3), Mode.MAX: Size(32, 6, 4, 8, 3)}


def expected_calls(topic: Topic) -> tuple[int, int, int]:
    terms = topic.terms_of(TournamentTerms)
    size = SIZES[terms.mode]
    entrants = min(terms.agents, size.bracket)
    matches, finalists = entrants // 2, ceil(entrants / 2)
    # The answers, triage, the synthesis with its red team and its judge, and the baseline's judge.
    fixed = terms.agents + 2 * ceil(terms.agents / size.batch) + 2 + size.attackers + (terms.baseline is not None)
    council = 2 * finalists + 1 if finalists > 1 else 0
    return (
        fixed + 3 * matches + (finalists + 1 if council else 0),  # nobody is attacked, so nobody defends
        fixed + 5 * matches + matches // 2 + council * ceil(topic.rounds / 2) + 1,
        fixed + 6 * matches + council * topic.rounds + 1,
    )


T = TypeVar("T")

# 16, 15 and 7 have no common factor. So stepping through all three at once uses each entry equally often, and
# repeats no card before all 1,680 are dealt.
REASONING = (
    "from first principles", "by inversion, starting from what would make it fail", "by analogy with a solved problem",
    "backwards from the goal", "by eliminating alternatives", "from the tightest constraint", "from concrete examples",
    "from invariants", "from probabilities and base rates", "from incentives and costs", "from causes and effects",
    "as an adversary would", "from the system as a whole", "from the extreme cases", "from precedent",
    "by setting a thesis against its opposite",
)  # fmt: skip
METHODS = (
    "draft, criticise the draft, and rewrite it", "write the acceptance tests first", "split it into independent parts",
    "solve the smallest version, then extend it", "compare three candidates and keep the best", "hold a pre-mortem",
    "start with the hardest part", "outline first, then fill in", "list the assumptions and test each",
    "gather the evidence before forming a view", "walk through one real use from end to end",
    "build the full version, then cut it by half", "explain it to a newcomer and mend what is unclear",
    "search for counterexamples", "write down the requirements and tick each off",
)  # fmt: skip
PRIORITIES = ("correctness", "simplicity", "robustness", "completeness", "clarity", "efficiency", "originality")


def shuffled(items: Iterable[T], seed: int, purpose: str) -> list[T]:
    """By a hash, since a generator's shuffle may differ between versions of Python, and a record must replay."""
    return sorted(items, key=lambda item: hashlib.sha256(f"{seed} {purpose} {item}".encode()).digest())


def deal(seed: int, number: int) -> list[Card]:
    axes = [shuffled(axis, seed, "cards") for axis in (REASONING, METHODS, PRIORITIES)]
    return [Card(*(axis[index % len(axis)] for axis in axes)) for index in range(number)]


JUDGE_TRIES = 3
LETTERS = ascii_uppercase
_MAX_BANKED = 80


@dataclass(frozen=True)
class Entry:
    name: str
    index: int
    card: Card
    answer: str
    scores: tuple[float, ...] = ()
    fatal: bool = False
    attacks: tuple[Attack, ...] = ()  # the latest on it
    rebuttal: str | None = None  # None: it has not answered them

    @property
    def score(self) -> float:
        return sum(self.scores) / len(self.scores) if self.scores else 0.0

    @property
    def objected(self) -> bool:
        """A serious objection to it stands."""
        return self.fatal or any(a.finding.weight.serious and a.fate is Fate.STANDS for a in self.attacks)

    def standing(self, goes_on: bool) -> Standing:
        return Standing(self.name, self.scores, self.fatal, goes_on)


def ranked(entries: Iterable[Entry]) -> list[Entry]:
    """A verified fatal flaw loses to any sound answer. Equals keep their order."""
    return sorted(entries, key=lambda entry: (entry.fatal, -entry.score))


@dataclass
class Arena:
    floor: Replay
    topic: Topic
    round: int = 1
    bank: list[str] = field(default_factory=list)
    rulings: list[tuple[str, Ruling]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.terms = self.topic.terms_of(TournamentTerms)
        self.size = SIZES[self.terms.mode]

    def shuffled(self, entries: Sequence[Entry], purpose: str) -> list[Entry]:
        by_name = {entry.name: entry for entry in entries}
        return [by_name[name] for name in shuffled(by_name, self.terms.seed, purpose)]

    def deposit(self, ideas: Iterable[str]) -> None:
        self.bank = list(dict.fromkeys((*self.bank, *ideas)))[:_MAX_BANKED]

    @property
    def banked(self) -> list[Passage]:
        return [Passage("The bank of ideas", "\n".join(f"- {idea}" for idea in self.bank))] if self.bank else []

    def ask(
        self, key: str, stage: str, who: tuple[Role, int], passages: Sequence[Passage], read: Callable[[str], Parsed],
        **facts: object,
    ) -> Ask:  # fmt: skip
        """No turn is given the transcript, which names the debaters."""
        role, index = who
        name = f"debater{index + 1}" if role in (Role.DEBATER, Role.FINALIST) else ""
        sees = BriefContext(passages=tuple(passages), rulings=tuple(self.rulings), facts=facts)
        head = self.topic.change.head
        return Ask(key, role, self.round, "tournament", head, sees, index=index, name=name, stage=stage, read=read)
