"""Telling a debate that is going somewhere from one that is not."""

from git_debate.core.duplicates import reworded
from git_debate.core.ledger import Ledger
from git_debate.core.values import Objection


class ImpasseDetector:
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
        argued = [objection for objection in ledger.open if objection.owners and not ledger.only_waits(objection)]
        top = next(iter(argued), None)
        kin = [o for o in ledger.objections.values() if top and (o.id == top.id or reworded(o.claim, top.claim))]
        evidence = {item for objection in kin for item in objection.evidence}
        stuck = self._top and self._top.id in {objection.id for objection in kin} and evidence <= self._evidence
        returned, self._returned = self._returned, False
        self._top, self._evidence = top, evidence
        self._counts.append(sum(objection.blocker for objection in argued))

        if returned:
            return "A revision returned the code to a state that was already debated."
        if top and stuck:
            return f"{top.id} was argued again, and neither side brought a revision, a proof or a new citation."
        if len(last := self._counts[-3:]) == 3 and last == sorted(last) and last[1] > 0:
            return "The number of open blockers has not fallen for two rounds running."
        return None
