"""The strategy that each debater is dealt, and the seeded shuffle behind every draw of a tournament."""

import hashlib
from collections.abc import Iterable
from typing import TypeVar

from git_debate.core.notes import Card

T = TypeVar("T")

# The lengths 16, 15 and 7 have no common factor. So stepping through all three lists at once uses each entry equally
# often, and repeats no card before all 1,680 are dealt.
REASONING = (
    "from first principles",
    "by inversion, starting from what would make it fail",
    "by analogy with a solved problem",
    "backwards from the goal",
    "by eliminating alternatives",
    "from the tightest constraint",
    "from concrete examples",
    "from invariants",
    "from probabilities and base rates",
    "from incentives and costs",
    "from causes and effects",
    "as an adversary would",
    "from the system as a whole",
    "from the extreme cases",
    "from precedent",
    "by setting a thesis against its opposite",
)
METHODS = (
    "draft, criticise the draft, and rewrite it",
    "write the acceptance tests first",
    "split it into independent parts",
    "solve the smallest version, then extend it",
    "compare three candidates and keep the best",
    "hold a pre-mortem",
    "start with the hardest part",
    "outline first, then fill in",
    "list the assumptions and test each",
    "gather the evidence before forming a view",
    "walk through one real use from end to end",
    "build the full version, then cut it by half",
    "explain it to a newcomer and mend what is unclear",
    "search for counterexamples",
    "write down the requirements and tick each off",
)
PRIORITIES = ("correctness", "simplicity", "robustness", "completeness", "clarity", "efficiency", "originality")


def deal(seed: int, number: int) -> list[Card]:
    reasoning = shuffled(REASONING, seed, "cards")
    methods = shuffled(METHODS, seed, "cards")
    priorities = shuffled(PRIORITIES, seed, "cards")
    cards = []
    for index in range(number):
        card = Card(
            reasoning=reasoning[index % len(reasoning)],
            method=methods[index % len(methods)],
            priority=priorities[index % len(priorities)],
        )
        cards.append(card)
    return cards


def shuffled(items: Iterable[T], seed: int, purpose: str) -> list[T]:
    """By a hash, since a generator's shuffle may differ between versions of Python, and a record must replay."""

    def digest(item: T) -> bytes:
        return hashlib.sha256(f"{seed} {purpose} {item}".encode()).digest()

    return sorted(items, key=digest)
