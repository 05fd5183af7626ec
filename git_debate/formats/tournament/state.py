"""What the stages of a tournament share: its size, the answers as they stand, and the bank of ideas."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from git_debate.core.notes import Attack, Card, Standing
from git_debate.core.parsed import Fate, Parsed
from git_debate.core.replay import Ask, BriefContext, Passage, Replay
from git_debate.core.topic import Mode, Role, Topic, TournamentTerms
from git_debate.core.values import Ruling
from git_debate.formats.tournament.cards import shuffled

JUDGE_TRIES = 3
_MAX_IDEAS_IN_BANK = 80


@dataclass(frozen=True)
class Size:
    agents: int
    council: int  # the cap on its rounds
    batch: int  # the answers in one brief at triage
    bracket: int
    attackers: int


SIZES = {
    Mode.ECO: Size(agents=6, council=2, batch=6, bracket=4, attackers=1),
    Mode.STD: Size(agents=12, council=4, batch=4, bracket=8, attackers=3),
    Mode.MAX: Size(agents=32, council=6, batch=4, bracket=8, attackers=3),
}


@dataclass(frozen=True)
class Entry:
    """One debater's answer, and how it fared in its latest stage."""

    name: str
    index: int
    card: Card
    answer: str
    scores: tuple[float, ...] = ()
    fatal: bool = False
    attacks: tuple[Attack, ...] = ()
    rebuttal: str | None = None  # None if it has not answered the attacks
    reasons: tuple[str, ...] = ()  # one for each score
    flaw: str = ""  # a fatal one that a judge found for itself

    @property
    def score(self) -> float:
        return sum(self.scores) / len(self.scores) if self.scores else 0.0

    @property
    def has_serious_objection(self) -> bool:
        if self.fatal:
            return True
        return any(attack.finding.weight.serious and attack.fate is Fate.STANDS for attack in self.attacks)

    def standing(self, goes_on: bool) -> Standing:
        return Standing(self.name, self.scores, self.fatal, goes_on, self.reasons, self.flaw)


def ranked(entries: Iterable[Entry]) -> list[Entry]:
    """A verified fatal flaw loses to any sound answer. Equals keep their order."""
    return sorted(entries, key=lambda entry: (entry.fatal, -entry.score))


def lettered(entries: Iterable[Entry]) -> dict[str, Entry]:
    """By the letters A, B, C and so on, which stand for the debaters' names in a brief."""
    return dict(zip(ascii_uppercase, entries, strict=False))


class TournamentState:
    def __init__(self, replay: Replay, topic: Topic) -> None:
        self.replay = replay
        self.topic = topic
        self.terms = topic.terms_of(TournamentTerms)
        self.size = SIZES[self.terms.mode]
        self.round = 1
        self.ideas: list[str] = []
        self.rulings: list[tuple[str, Ruling]] = []

    def shuffled(self, entries: Sequence[Entry], purpose: str) -> list[Entry]:
        by_name = {entry.name: entry for entry in entries}
        names = shuffled(by_name, self.terms.seed, purpose)
        return [by_name[name] for name in names]

    def add_ideas(self, ideas: Iterable[str]) -> None:
        unique = dict.fromkeys([*self.ideas, *ideas])
        self.ideas = list(unique)[:_MAX_IDEAS_IN_BANK]

    def idea_passages(self) -> list[Passage]:
        if not self.ideas:
            return []
        listed = "\n".join(f"- {idea}" for idea in self.ideas)
        return [Passage("The bank of ideas", listed)]

    def ask(
        self,
        key: str,
        *,
        stage: str,
        role: Role,
        index: int = 0,
        passages: Sequence[Passage] = (),
        read: Callable[[str], Parsed],
        **facts: object,
    ) -> Ask:
        """No turn is given the transcript, which names the debaters."""
        is_debater = role in (Role.DEBATER, Role.FINALIST)
        return Ask(
            key=key,
            role=role,
            round=self.round,
            prompt="tournament",
            commit=self.topic.change.head,
            sees=BriefContext(passages=tuple(passages), rulings=tuple(self.rulings), facts=facts),
            index=index,
            name=f"debater{index + 1}" if is_debater else "",
            stage=stage,
            read=read,
        )
