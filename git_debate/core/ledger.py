"""The objection ledger: the only place where an objection's state changes. core/closing.py is a part of it."""

import dataclasses
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import copy

from msgspec.structs import replace

from git_debate.core import held_proofs
from git_debate.core.closing import Closing, graded
from git_debate.core.dismissals import covers, undismissed
from git_debate.core.duplicates import Review, duplicate_of, identity, joint_word, same_failure
from git_debate.core.revisions import Revisions
from git_debate.core.topic import Change, Role, Severity
from git_debate.core.trials import UNSTEADY
from git_debate.core.values import (
    Argument,
    Claim,
    Disposition,
    Finder,
    Fix,
    Given,
    LedgerSnapshot,
    Objection,
    ParsedReply,
    Proof,
    Question,
    Response,
    Revision,
    Ruling,
    State,
    Tests,
    standing_blockers,
)

Heir = Callable[[str | None], str]  # names the pass that answers for a fault in this file

_DISOWNED = "it has never passed, and its reviewer withdrew the objection"
_DISPUTING = (Disposition.REBUT, Disposition.CONTEST, Disposition.INTENDED)


def _evidence(said: Claim | Response) -> tuple[str, ...]:
    return (*said.cites, *(["proof " + " ".join(said.proof.split())] if said.proof else []))


class Ledger:
    """Each method applies one move and returns what both sides must be told about it."""

    def __init__(self, change: Change, given: Given) -> None:
        self.objections: dict[str, Objection] = {}
        self.revisions = Revisions()
        self.tree, self.commit = change.tree, change.head
        self.remembered: frozenset[str] = frozenset()  # dismissed by a ruling in an earlier debate
        self._submitted, self._dismissals = change.tree, given.dismissals
        self._abandoned: frozenset[str] = frozenset()  # regressions that their reviewer has just withdrawn
        self._varying: frozenset[str] = frozenset()  # scripts
        self._discarded: frozenset[str] = frozenset()  # files with edits of the author's latest turn that were not kept
        for earlier in given.carried:
            id_ = self._raise(earlier.claim, 0, earlier.owners, id_=earlier.id if given.keeps_ids else None)
            if self.objections[id_].stands:
                state = earlier.state if earlier.stands else State.OPEN
                # Wherever it first came from, its fault is now in the change itself.
                proofs = tuple(replace(proof, on_head=None, clears=()) for proof in earlier.proofs)
                self._set(id_, state=state, fix=earlier.fix, proofs=proofs)
            self._set(id_, origin=earlier.origin)
        for claim in given.findings:
            self._raise(claim, 0, ())

    def follow(self, earlier: Sequence[Objection], fixed: Collection[str]) -> None:
        """Go on from a review that has passed the code before this change, so that its ids and closings hold.

        The `fixed` ones are minor points that this change carries out.
        """
        for objection in earlier:
            proofs = tuple(replace(proof, on_head=None, clears=()) for proof in objection.proofs)
            self.objections[objection.id] = replace(objection, proofs=proofs)
            if objection.id in fixed or objection.state is State.RESOLVED:
                self._set(objection.id, state=State.RESOLVED, fix=Fix.COMMITTED)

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
        return standing_blockers(self.objections.values())

    @property
    def open_blockers(self) -> list[Objection]:
        return [objection for objection in self.open if objection.blocker] if self.blockers else []

    @property
    def all_conceded(self) -> bool:
        """Blockers stand, and nobody disputes any of them or has a fix waiting for the reviewer."""
        standing = self.blockers
        if self.has_a_faulty_fix:  # its approved parts wait for those faults alone
            standing = [objection for objection in standing if objection.fix is not Fix.APPROVED]
        return bool(standing) and all(o.state is not State.OPEN and o.fix is not Fix.UNJUDGED for o in standing)

    @property
    def has_a_faulty_fix(self) -> bool:
        return any(revision.faults for revision in self.revisions.all[-1:])

    @property
    def only_lacks_a_fix(self) -> bool:
        """The author has tried to fix a blocker of the change, and disputes none."""
        answers = [o.answer for o in self.blockers if o.state is State.OPEN and not o.only_in_a_revision]
        words = {answer.word for answer in answers if answer}
        return Disposition.REVISE in words and words.isdisjoint(_DISPUTING)

    def only_waits(self, objection: Objection) -> bool:
        """Its fix is approved and holds. It is open only because another objection keeps the revision back."""
        if objection.fix is not Fix.APPROVED or self.revisions.failing(objection, self.commit):
            return False
        return self.revisions.all[-1].tests is not Tests.BROKEN

    def questions(self) -> list[Question]:
        """What the seats cannot settle, however long they argue."""
        asked = [
            Question(None, f"The reviewer withdrew {o.id}, but its proof passes before the change and fails after it: "
                           f"{o.claim.title}. Is the new behaviour meant?", objection=o.id)
            for o in self.open if o.id in self._abandoned
        ]  # fmt: skip
        waiting = [o for o in self.blockers if o.fix is Fix.APPROVED]
        for latest in self.revisions.all[-1:] if waiting else ():
            if (
                self.revisions.needs_ruling(latest)
                and len(found := self.revisions.obstacles(latest, self.objections)) == 1
            ):
                text = f"The reviewer approves revision {latest.commit[:12]}, but {found[0]}. Do you accept it?"
                asked.append(Question(None, text, revision=latest.commit))
        return asked

    def answer(
        self, round_: int, reading: ParsedReply, revision: Revision | None, discarded: Iterable[str] = ()
    ) -> list[str]:
        """The author's move."""
        self._discarded = frozenset(discarded)
        answered = {response.id for response in reading.responses}
        asked = [o for o in self.open_blockers if o.round < round_ and not self.only_waits(o)]
        passed_over = [objection for objection in asked if objection.id not in answered]
        notices = [f"{o.id} stays open: the author did not answer it." for o in passed_over]
        for response in reading.responses:
            objection = self.objections.get(response.id)
            if objection and objection.stands:
                self._hear(Role.AUTHOR, round_, response)
                notices += self._take_answer(objection, response.word, edited=revision is not None)
        if revision:
            notices += self._take_revision(revision)
        self._accept()
        return notices

    def report(self, round_: int, claims: Iterable[Claim], proofs: Mapping[str, Proof], heir: Heir) -> None:
        """The faults that the author has found itself. The `heir` of each judges it, as if it had raised it."""
        for claim in claims:
            # Nothing is lost by passing over a twin only if that weighs as much, or the referee has ruled on it.
            weighty = [o for o in self.objections.values() if o.stands and (o.blocker or not claim.blocks)]
            ruled = [o for o in self.objections.values() if o.state is State.DISMISSED]
            twins = (*weighty, *ruled)
            if not any(identity(claim) == identity(o.claim) or same_failure(o.claim, claim) for o in twins):
                id_ = self._raise(claim, round_, (heir(claim.path),), Finder.AUTHOR)
                self._add_proof(id_, claim.proof, proofs)
        self._accept()

    def hand_over(self, leaving: str, heir: Heir) -> None:
        """The reviewer of a fix takes no further turn, so a pass answers for its objections from now on."""
        for objection in self.objections.values():
            if leaving in objection.owners:
                others = tuple(owner for owner in objection.owners if owner != leaving)
                self._set(objection.id, owners=others or (heir(objection.claim.path),))

    def raise_proved(self, claim: Claim, round_: int, owners: tuple[str, ...], proof: Proof) -> None:
        """What the tool has found by running something. Its owners judge the fix, as if they had raised it."""
        self._set(self._raise(claim, round_, owners), proofs=(proof,))

    def passed(self, runs: Iterable[tuple[str, str]], tests: Tests | None = None) -> None:
        """Enter the scripts that have passed, each with its commit, and how the latest revision's tests came out."""
        self.revisions = dataclasses.replace(self.revisions, passing=self.revisions.passing | set(runs))
        self._mark_passed_proofs()
        if tests:
            self.revisions = self.revisions.with_latest(tests=tests)

    def varied(self, scripts: Collection[str]) -> list[str]:
        """Enter the scripts whose result has turned out to differ from run to run."""
        self._varying = frozenset(scripts)
        broken = [id_ for id_ in self.objections if self._break_proofs(id_, scripts, UNSTEADY)]
        return [f"The proof of {id_} was run several more times, and is broken: {UNSTEADY}." for id_ in broken]

    def review(
        self, round_: int, reviews: Sequence[Review], proofs: Mapping[str, Proof], posted: LedgerSnapshot | None = None
    ) -> list[str]:
        """The reviewers' moves, with what their proofs showed. Each has seen the current tree.

        `posted` is the record's tally of these moves. A proof that works in it was not set aside by them.
        """
        tallied = posted.objections if posted else ()
        kept = {o.id: [proof.script for proof in o.proofs if proof.confirmed] for o in tallied}
        notices: list[str] = []
        heard: dict[str, dict[str, Response]] = {}
        self._abandoned = frozenset()
        for review in reviews:
            for response in review.reading.responses:
                if objection := self.objections.get(response.id):
                    if review.owner in objection.owners:
                        heard.setdefault(response.id, {})[review.owner] = response
                    elif not objection.owners and objection.stands and response.word is not Disposition.UPHELD:
                        notices.append(f"{response.id} stays {objection.state}: only a ruling closes it.")
            notices += self._take_claims(round_, review, proofs, heard)
        for id_, said in heard.items():
            for response in said.values():
                self._hear(Role.REVIEWER, round_, response)
                self._add_proof(id_, response.proof, proofs)
            if self.objections[id_].round < round_:
                notices += self._drop_mended_proofs(id_, said.values(), kept.get(id_, ()))
            if word := joint_word(self.objections[id_], said):
                if word is Disposition.WITHDRAWN:
                    notices += self._disown_proofs(self.objections[id_], kept.get(id_, ()))
                notices += self._take_closing(self.objections[id_], word, said.values())
            elif self.objections[id_].stands:
                notices.append(f"{id_} stays {self.objections[id_].state}: not all who raised it have closed it.")
        spoke = {review.owner for review in reviews}
        for o in self.objections.values():
            if o.state is State.UPHELD and o.fix is Fix.UNJUDGED and spoke & set(o.owners):
                self._set(o.id, fix=Fix.REFUSED)
        self._mark_passed_proofs()
        self._accept()
        return notices + [self._unaccepted(o) for o in self.objections.values() if o.stands and o.fix is Fix.APPROVED]

    def rule(self, ruling: Ruling) -> None:
        self._abandoned = frozenset()
        if self.revisions.all and ruling.accept:
            waived = self.revisions.waived | {self.revisions.all[-1].commit}
            self.revisions = dataclasses.replace(self.revisions, waived=waived)
        for id_ in ruling.dismissed:
            self._set(id_, state=State.DISMISSED)
        for id_ in ruling.upheld:
            # The referee has judged the code as it stands, so only a new revision can answer it.
            self._set(id_, state=State.UPHELD, fix=Fix.NONE, revision=None)
            if not self.objections[id_].blocker:
                self.objections[id_] = graded(self.objections[id_], self.objections[id_].raised_as or Severity.MAJOR)
        self.remembered -= set(ruling.upheld)
        self._accept()

    def _set(self, id_: str, **changes: object) -> None:
        self.objections[id_] = replace(self.objections[id_], **changes)

    def _raise(
        self, claim: Claim, round_: int, owners: tuple[str, ...], finder: Finder | None = None, id_: str | None = None
    ) -> str:
        id_ = id_ or f"O{max((each.number for each in self.objections.values()), default=0) + 1}"
        self.objections[id_] = Objection(
            id_, claim, round_, self.tree, evidence=_evidence(claim), commit=self.commit, owners=owners, finder=finder
        )
        if owners:
            dismissed = any(covers(dismissal, claim) for dismissal in self._dismissals)
        else:
            dismissed = not undismissed([claim], self._dismissals)
        if dismissed:
            self._set(id_, state=State.DISMISSED)
            self.remembered |= {id_}
        return id_

    def _take_claims(
        self, round_: int, review: Review, proofs: Mapping[str, Proof], heard: dict[str, dict[str, Response]]
    ) -> list[str]:
        notices = []
        known = {
            identity(objection.claim): objection for objection in self._mergeable(review).values() if objection.owners
        }
        earlier = set(self.objections)
        for claim in review.reading.claims:
            if (guess := self._restated_by(claim, review.owner)) and guess.id in earlier:
                self._set(guess.id, claim=claim, evidence=(*guess.evidence, *_evidence(claim)))
                known[identity(claim)] = guess
            # What is unclear cannot be told to be another's objection, so it is never merged into one.
            duplicate = None if claim.unclear else duplicate_of(claim, review, self._mergeable(review))
            if twin := known.get(identity(claim)) or duplicate:
                twin = self.objections[twin.id]
                # Raising it again outweighs closing it in the same breath.
                text = claim.text if identity(claim) in known else f"{claim.title}\n{claim.text}".strip()
                again = Response(twin.id, Disposition.UPHELD, text or claim.title, claim.proof, claim.cites)
                heard.setdefault(twin.id, {})[review.owner] = replace(again, merged=review.owner not in twin.owners)
                graver = min(claim.severity, twin.claim.severity, key=lambda severity: severity.rank)
                owners = tuple(dict.fromkeys((*twin.owners, review.owner)))
                raised_as = twin.raised_as if graver is twin.claim.severity else None
                self._set(twin.id, claim=replace(twin.claim, severity=graver), owners=owners, raised_as=raised_as)
            else:
                id_ = self._raise(claim, round_, (review.owner,), Finder.FIX_REVIEW if review.of_a_fix else None)
                self._add_proof(id_, claim.proof, proofs)
                known[identity(claim)] = self.objections[id_]
                if id_ in self.remembered:
                    notices.append(f"{id_} was dismissed by the referee in an earlier debate, and does not block.")
        return notices

    def _mergeable(self, review: Review) -> Mapping[str, Objection]:
        """The review of a fix is about that fix, however much its words are like those about earlier code."""
        if not review.of_a_fix:
            return self.objections
        return {o.id: o for o in self.objections.values() if o.commit == self.commit or o.state is State.DISMISSED}

    def _restated_by(self, claim: Claim, owner: str) -> Objection | None:
        """The passage, unclear in an earlier reply, that this claim puts in the form of an objection."""
        own = [o for o in self.objections.values() if owner in o.owners]
        clear = [o.claim for o in own if not o.claim.unclear]
        if claim.unclear or identity(claim) in map(identity, clear):
            return None
        place = claim.path, claim.line
        # A minor point that is repeated in other words must not take the place of a blocker on the same line.
        ambiguous = claim.severity is Severity.MINOR and any((other.path, other.line) == place for other in clear)
        for objection in own:
            guess = objection.claim
            # One from an earlier debate is known there as a blocker, which only a withdrawal ends.
            if guess.unclear and objection.round and objection.state is State.OPEN and objection.owners == (owner,):
                same_place = (guess.path, guess.line) == place and guess.line and not ambiguous
                if same_place or (guess.proof and guess.proof == claim.proof) or identity(guess) == identity(claim):
                    return objection
        return None

    def _add_proof(self, id_: str, script: str | None, proofs: Mapping[str, Proof]) -> None:
        if not script:
            return
        objection = self.objections[id_]
        added = proofs.get(script, Proof(script))
        # No later proof can show that the change lacks what was raised against it.
        if objection.tree == self._submitted and added.on_head is False:
            added = replace(added, on_head=None, clears=())
        self._set(id_, proofs=held_proofs.with_added(objection, added))
        self._break_proofs(id_, self._varying, UNSTEADY)

    def _break_proofs(self, id_: str, scripts: Collection[str], why: str) -> bool:
        """Gives whether any of them had counted until now."""
        before = self.objections[id_].proofs
        self._set(id_, proofs=held_proofs.with_broken(before, scripts, why))
        return self.objections[id_].proofs != before

    def _disown_proofs(self, objection: Objection, kept: Collection[str]) -> list[str]:
        """Without a revision the withdrawal would have closed it, so such a proof cannot hold one back either."""
        if not objection.revision or objection.state is not State.OPEN:
            return []
        scripts = set(held_proofs.unpassable(objection.proofs)) - set(kept)
        if not self._break_proofs(objection.id, scripts, _DISOWNED):
            return []
        return [f"The proof of {objection.id} no longer counts: {_DISOWNED}."]

    def _drop_mended_proofs(self, id_: str, said: Iterable[Response], kept: Collection[str]) -> list[str]:
        objection = self.objections[id_]
        left = held_proofs.without_mended(objection, {response.proof for response in said}, kept)
        if left == objection.proofs:
            return []
        self._set(id_, proofs=left)
        is_unrevised = objection.origin and not self.revisions.all
        if is_unrevised and not self.revisions.failing(self.objections[id_], self.commit):
            self._set(id_, fix=Fix.OFFERED)  # only the wrong proof kept the user's own commits from counting
        return [f"The new proof of {id_} replaces the earlier one, which has never passed."]

    def _mark_passed_proofs(self) -> None:
        scripts = {script for script, _ in self.revisions.passing}
        for objection in self.objections.values():
            if any(proof.script in scripts for proof in objection.proofs):
                self._set(objection.id, proofs=held_proofs.with_passed(objection.proofs, scripts))

    def _hear(self, role: Role, round_: int, response: Response) -> None:
        objection = self.objections[response.id]
        self._set(
            response.id,
            arguments=(*objection.arguments, Argument(role, round_, response)),
            evidence=tuple(dict.fromkeys((*objection.evidence, *_evidence(response)))),
        )

    def _take_answer(self, objection: Objection, word: Disposition, edited: bool) -> list[str]:
        if not objection.owners and word is Disposition.REVISE and objection.state is State.OPEN:
            self._set(objection.id, state=State.CONCEDED)
            return [f"{objection.id} counts as conceded: no revision takes a secret out of the history."]
        if word is Disposition.CONCEDE and objection.state is State.OPEN:
            self._set(objection.id, state=State.CONCEDED, fix=Fix.NONE)
        elif word is Disposition.REVISE and not edited and objection.fix not in (Fix.UNJUDGED, Fix.APPROVED):
            self._set(objection.id, fix=Fix.CLAIMED)
            return [f"{objection.id} stays {objection.state}: the author answered revise, but no edit was made."]
        elif word in _DISPUTING and objection.fix is Fix.CLAIMED:
            self._set(objection.id, fix=Fix.REFUSED if objection.revision else Fix.NONE)
        return []

    def _take_revision(self, revision: Revision) -> list[str]:
        self.revisions = dataclasses.replace(self.revisions, all=(*self.revisions.all, revision))
        self.tree, self.commit = revision.tree, revision.commit
        notices = []
        state: State
        for objection in self.objections.values():
            named = objection.id in revision.objections and objection.stands
            undone = objection.tree == revision.tree or (
                objection.tree == self._submitted and self.revisions.undid(revision, objection)
            )
            if undone and (named or objection.revision):
                state = State.OPEN if objection.state is State.RESOLVED else objection.state
                self._set(objection.id, state=state, fix=Fix.NONE, revision=None)
                notices.append(f"{objection.id} is not fixed: the revision restores the code it was raised against.")
            elif named:
                state = State.OPEN if objection.state is State.CONCEDED else objection.state
                evidence = (*objection.evidence, f"revision {revision.commit}")
                self._set(objection.id, state=state, fix=Fix.UNJUDGED, revision=revision.commit, evidence=evidence)
            elif objection.fix is Fix.OFFERED:
                self._set(objection.id, fix=Fix.NONE)  # what the reviewer sees is no longer the user's commit
        return notices

    def _take_closing(self, objection: Objection, word: Disposition, said: Collection[Response]) -> list[str]:
        closing = Closing(objection, self.revisions, self.commit, self._discarded)
        notices = closing.take(word, said)
        self.objections[objection.id], self.revisions = closing.objection, closing.revisions
        if closing.abandoned:
            self._abandoned |= {objection.id}
        return notices

    def _accept(self) -> None:
        self.revisions = self.revisions.judged(self.objections)
        offered = {revision.commit for revision in self.revisions.offered}
        for objection in self.objections.values():
            if objection.fix is not Fix.APPROVED:
                continue
            if objection.stands and objection.revision in offered:
                self._set(objection.id, state=State.RESOLVED)
            elif objection.state is State.RESOLVED and objection.revision not in offered:
                self._set(objection.id, state=State.OPEN)  # a fault has since been found in its fix

    def _unaccepted(self, objection: Objection) -> str:
        revision = next(revision for revision in self.revisions.all if revision.commit == objection.revision)
        why = "; ".join(self.revisions.obstacles(revision, self.objections))
        return f"{objection.id} stays {objection.state}: its fix is approved, but not accepted: {why}."
