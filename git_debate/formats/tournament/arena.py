"""What the stages of a tournament share: the entries, the bank of ideas, and how a turn is asked for."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase

from git_debate.core.notes import Attack, Card, Standing
from git_debate.core.parsed import Fate, Parsed
from git_debate.core.replay import Ask, Floor, Passage, Sight
from git_debate.core.terms import TournamentTerms
from git_debate.core.topic import Role, Topic
from git_debate.core.values import Ruling
from git_debate.formats.tournament.cards import shuffled
from git_debate.formats.tournament.sizes import SIZES

JUDGE_TRIES = 3
LETTERS = ascii_uppercase
_MOST_BANKED = 80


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
    floor: Floor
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
        self.bank = list(dict.fromkeys((*self.bank, *ideas)))[:_MOST_BANKED]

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
        sees = Sight(passages=tuple(passages), rulings=tuple(self.rulings), facts=facts)
        head = self.topic.change.head
        return Ask(key, role, self.round, "tournament", head, sees, index=index, name=name, stage=stage, read=read)
