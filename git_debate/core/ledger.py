"""The objection ledger: the only place where an objection's state changes."""

import re
from copy import copy

from msgspec.structs import replace

from git_debate.core.topic import Role
from git_debate.core.values import Argument, Claim, Fix, Objection, Reading, Response, Revision, Ruling, State, Word


def words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


def _identity(claim: Claim) -> tuple[object, ...]:
    return claim.path, claim.line, *words(claim.title)


def _evidence(said: Claim | Response) -> tuple[str, ...]:
    return (*said.cites, *(["proof " + " ".join(said.proof.split())] if said.proof else []))


class Ledger:
    """Each method applies one move and returns what both sides must be told about it."""

    def __init__(self, tree: str) -> None:
        self.objections: dict[str, Objection] = {}
        self.revisions: tuple[Revision, ...] = ()
        self.tree = self._submitted = tree

    def copy(self) -> "Ledger":
        twin = copy(self)
        twin.objections = dict(self.objections)
        return twin

    @property
    def open(self) -> list[Objection]:
        """Gravest first, then oldest first."""
        still_open = [objection for objection in self.objections.values() if objection.state is State.OPEN]
        return sorted(still_open, key=lambda objection: objection.claim.severity.rank)

    @property
    def blockers(self) -> list[Objection]:
        """The blockers that stand: open, conceded, or upheld by the referee."""
        return [objection for objection in self.objections.values() if objection.blocker and objection.stands]

    @property
    def all_conceded(self) -> bool:
        """Blockers stand, and nobody disputes any of them or has a fix waiting for the reviewer."""
        standing = self.blockers
        return bool(standing) and all(o.state is not State.OPEN and o.fix is not Fix.UNJUDGED for o in standing)

    @property
    def must_change(self) -> bool:
        """A resolved blocker counts: its fix is in a revision, not in the user's commit, unless the two are alike."""
        agreed = next((revision.tree for revision in reversed(self.revisions) if revision.accepted), None)
        fixed = any(o.blocker and o.state is State.RESOLVED for o in self.objections.values())
        return bool(self.blockers) or (fixed and agreed != self._submitted)

    def answer(self, round_: int, reading: Reading, revision: Revision | None) -> list[str]:
        """The author's move."""
        answered = {response.id for response in reading.responses}
        notices = [f"{o.id} stays open: the author did not answer it." for o in self.open if o.id not in answered]
        for response in reading.responses:
            objection = self.objections.get(response.id)
            if objection and objection.stands:
                self._hear(Role.AUTHOR, round_, response)
                notices += self._take_answer(objection, response.word, edited=revision is not None)
        if revision:
            notices += self._take_revision(revision)
        self._accept()
        return notices

    def review(self, round_: int, reading: Reading) -> list[str]:
        """The reviewer's move. It has seen the current tree."""
        notices: list[str] = []
        responses = {response.id: response for response in reading.responses if response.id in self.objections}
        known = {_identity(objection.claim): objection.id for objection in self.objections.values()}
        for claim in reading.claims:
            if twin := known.get(_identity(claim)):
                # Raising it again outweighs closing it in the same breath.
                responses[twin] = Response(twin, Word.UPHELD, claim.text or claim.title, claim.proof, claim.cites)
                graver = min(claim.severity, self.objections[twin].claim.severity, key=lambda severity: severity.rank)
                self._set(twin, claim=replace(self.objections[twin].claim, severity=graver))
            else:
                id_ = known[_identity(claim)] = f"O{len(self.objections) + 1}"
                self.objections[id_] = Objection(id_, claim, round_, self.tree, evidence=_evidence(claim))
        for response in responses.values():
            self._hear(Role.REVIEWER, round_, response)
            notices += self._take_closing(self.objections[response.id], response.word)
        for objection in self.objections.values():
            if objection.state is State.UPHELD and objection.fix is Fix.UNJUDGED:
                self._set(objection.id, fix=Fix.REFUSED)
        self._accept()
        return notices + [
            f"{o.id} stays open: its fix is approved, but the same revision leaves a blocker unresolved."
            for o in self.open
            if o.fix is Fix.APPROVED
        ]

    def rule(self, ruling: Ruling) -> None:
        for id_ in ruling.dismissed:
            self._set(id_, state=State.DISMISSED)
        for id_ in ruling.upheld:
            # The referee has judged the code as it stands, so only a new revision can answer it.
            self._set(id_, state=State.UPHELD, fix=Fix.NONE, revision=None)
        self._accept()

    def _set(self, id_: str, **changes: object) -> None:
        self.objections[id_] = replace(self.objections[id_], **changes)

    def _hear(self, role: Role, round_: int, response: Response) -> None:
        objection = self.objections[response.id]
        self._set(
            response.id,
            arguments=(*objection.arguments, Argument(role, round_, response)),
            evidence=tuple(dict.fromkeys((*objection.evidence, *_evidence(response)))),
        )
        if role is Role.REVIEWER and response.proof:
            self._set(response.id, claim=replace(objection.claim, proof=response.proof))

    def _take_answer(self, objection: Objection, word: Word, edited: bool) -> list[str]:
        if word is Word.CONCEDE and objection.state is State.OPEN:
            self._set(objection.id, state=State.CONCEDED, fix=Fix.NONE)
        elif word is Word.REVISE and not edited and objection.fix not in (Fix.UNJUDGED, Fix.APPROVED):
            self._set(objection.id, fix=Fix.CLAIMED)
            return [f"{objection.id} stays {objection.state}: the author answered revise, but no edit was made."]
        elif word is Word.REBUT and objection.fix is Fix.CLAIMED:
            self._set(objection.id, fix=Fix.REFUSED if objection.revision else Fix.NONE)
        return []

    def _take_revision(self, revision: Revision) -> list[str]:
        self.revisions += (revision,)
        self.tree = revision.tree
        notices = []
        state: State
        for objection in self.objections.values():
            named = objection.id in revision.objections and objection.stands
            if objection.tree == revision.tree and (named or objection.revision):
                state = State.OPEN if objection.state is State.RESOLVED else objection.state
                self._set(objection.id, state=state, fix=Fix.NONE, revision=None)
                notices.append(f"{objection.id} is not fixed: the revision restores the code it was raised against.")
            elif named:
                state = State.OPEN if objection.state is State.CONCEDED else objection.state
                evidence = (*objection.evidence, f"revision {revision.commit}")
                self._set(objection.id, state=state, fix=Fix.UNJUDGED, revision=revision.commit, evidence=evidence)
        return notices

    def _take_closing(self, objection: Objection, word: Word) -> list[str]:
        id_, state = objection.id, objection.state
        if state is State.DISMISSED:
            return [f"{id_} stays dismissed: the referee's ruling is binding."] if word is Word.UPHELD else []
        if word is Word.UPHELD:
            fix = Fix.REFUSED if objection.revision else Fix.NONE
            self._set(id_, state=state if objection.stands else State.OPEN, fix=fix)
            return []
        if not objection.stands:
            return []
        if state is State.CONCEDED or (state is State.UPHELD and not objection.revision):
            return [f"{id_} stays {state}: only an accepted revision or a ruling closes it now."]
        if objection.revision and objection.fix is not Fix.CLAIMED:
            self._approve(id_)
            if word is Word.WITHDRAWN:
                # The reviewer judged the revised code. That says nothing for the user's commit, which lacks the fix.
                return [f"{id_} counts as resolved, not withdrawn: the code was revised for it."]
        elif not objection.revision and word is Word.WITHDRAWN:
            self._set(id_, state=State.WITHDRAWN, fix=Fix.NONE)
        elif not objection.blocker:
            self._set(id_, state=State.RESOLVED)
        else:
            return [
                f"{id_} stays {state}: a blocker is resolved only by a revision, and none answers it. "
                "The author can revise it, or the reviewer can withdraw it if the code was right as submitted."
            ]
        return []

    def _approve(self, id_: str) -> None:
        """Approval belongs to the very tree that the reviewer saw, which is the latest revision's."""
        *earlier, tip = self.revisions
        self.revisions = (*earlier, replace(tip, objections=tuple(dict.fromkeys((*tip.objections, id_)))))
        self._set(id_, fix=Fix.APPROVED, revision=tip.commit)

    def _accept(self) -> None:
        self.revisions = tuple(replace(r, accepted=r.accepted or self._acceptable(r)) for r in self.revisions)
        accepted = max((index for index, revision in enumerate(self.revisions) if revision.accepted), default=-1)
        offered = {revision.commit for revision in self.revisions[: accepted + 1]}
        for objection in self.objections.values():
            if objection.stands and objection.fix is Fix.APPROVED and objection.revision in offered:
                self._set(objection.id, state=State.RESOLVED)

    def _acceptable(self, revision: Revision) -> bool:
        """It fixes something, and no blocker that it set out to fix is still in dispute."""
        named = [self.objections[id_] for id_ in revision.objections]
        fixed = {o.id for o in named if o.fix is Fix.APPROVED and o.revision == revision.commit}
        return bool(fixed) and not any(o.blocker and o.state is State.OPEN and o.id not in fixed for o in named)
