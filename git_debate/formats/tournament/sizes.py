"""How large each mode is."""

from dataclasses import dataclass
from math import ceil

from git_debate.core.terms import Mode, TournamentTerms
from git_debate.core.topic import Topic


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
