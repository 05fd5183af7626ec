"""Telling a debate that is going somewhere from one that is not."""

from git_debate.core.ledger import Ledger, words
from git_debate.core.values import Claim, Objection

_FILLER = frozenset(
    "a an and are as at be but by can does for from has if in is it its no not of on or so still that the this to "  # noqa: SIM905
    "when will with".split()
)


def _overlap(one: str, other: str) -> float:
    # Five letters stand in for a stem: "divides" and "division" differ, "closed" and "closes" do not.
    first, second = ({word[:5] for word in words(text) if word not in _FILLER} for text in (one, other))
    return len(first & second) / min(len(first), len(second)) if first and second else 0.0


def same_failure(one: Claim, other: Claim) -> bool:
    """The place alone does not tell: one line can hold two faults, and one fault can be cited at two lines."""
    if one.proof and one.proof == other.proof:
        return True
    alike = _overlap(one.title, other.title)
    if one.path != other.path:
        return alike >= 0.8 and min(len(words(one.title)), len(words(other.title))) >= 4
    same_line = (one.line is not None and one.line == other.line) or (one.quote != "" and one.quote == other.quote)
    return alike >= (0.25 if same_line else 0.6)


class History:
    """What the rounds since the last ruling looked like."""

    def __init__(self, tree: str) -> None:
        self._trees = [tree]
        self._returned = False
        self._counts: list[int] = []
        self._top: Objection | None = None
        self._evidence: set[str] = set()

    def revised(self, tree: str) -> None:
        self._returned = tree in self._trees
        self._trees.append(tree)

    def close_round(self, ledger: Ledger) -> str | None:
        """Why the round that has just ended is an impasse, if it is one."""
        top = next(iter(ledger.open), None)
        kin = [o for o in ledger.objections.values() if top and (o.id == top.id or same_failure(o.claim, top.claim))]
        evidence = {item for objection in kin for item in objection.evidence}
        stuck = self._top and self._top.id in {objection.id for objection in kin} and evidence <= self._evidence
        returned, self._returned = self._returned, False
        self._top, self._evidence = top, evidence
        self._counts.append(sum(objection.blocker for objection in ledger.open))

        if returned:
            return "A revision returned the code to a state that was already debated."
        if top and stuck:
            return f"{top.id} was argued again, and neither side brought a revision, a proof or a new citation."
        if len(last := self._counts[-3:]) == 3 and last == sorted(last):
            return "The number of open blockers has not fallen for two rounds running."
        return None
