"""What a reviewer's word does to an objection: resolved, withdrawn, lowered or upheld. Only the ledger asks."""

from collections.abc import Collection

from msgspec.structs import replace

from git_debate.core.revisions import Revisions
from git_debate.core.topic import Severity
from git_debate.core.values import Disposition, Finder, Fix, Objection, Response, Revision, State


def graded(objection: Objection, severity: Severity) -> Objection:
    first = objection.raised_as or objection.claim.severity
    claim = replace(objection.claim, severity=severity)
    crossed = claim.blocks == (first is Severity.MINOR)
    return replace(objection, claim=claim, raised_as=first if crossed else None)


def _touches(revision: Revision, objection: Objection) -> bool:
    # The author's own find had no id yet when the revision of that turn was looked at.
    if revision.touches is None or objection.finder is Finder.AUTHOR:
        return objection.claim.path in revision.paths
    return objection.id in revision.touches


def _grants(objection: Objection, word: Disposition) -> bool:
    """Whether the reviewer grants what the author said of the change as submitted, which no revision explains."""
    if word is Disposition.LOWERED:
        return objection.answer is not None and objection.answer.word is Disposition.CONTEST
    return word is Disposition.WITHDRAWN and objection.intention is not None


def _why_not_lower(objection: Objection, said: Collection[Response]) -> str | None:
    if any(proof.test for proof in objection.proofs):
        return "only the referee can let a broken test command go"
    if not all(response.text.strip() for response in said if response.word is Disposition.LOWERED):
        return "the reviewer gave no reason"
    has_evidence = any(response and response.cites for response in (objection.answer, *said))
    if objection.is_regression and not has_evidence:
        return "it is a proved regression, and no path:line was cited to show that it hurts nobody"
    return None


class Closing:
    def __init__(self, objection: Objection, revisions: Revisions, commit: str, discarded: Collection[str]) -> None:
        """`commit` is what the reviewer saw, and `discarded` are the files whose edits by the author were not kept."""
        self.objection = objection
        self.revisions = revisions
        self.abandoned = False  # it is a proved regression that its reviewer has withdrawn, so the referee is asked
        self._commit = commit
        self._discarded = discarded

    def take(self, word: Disposition, said: Collection[Response]) -> list[str]:
        """Gives what both sides must be told."""
        objection = self.objection
        id_, state = objection.id, objection.state
        if state is State.DISMISSED:
            return [f"{id_} stays dismissed: the referee's ruling is binding."] if word is Disposition.UPHELD else []
        if word is Disposition.UPHELD:
            fix = Fix.REFUSED if objection.revision else Fix.NONE
            self._set(state=state if objection.stands else State.OPEN, fix=fix)
            return []
        if not objection.stands:
            return []
        failing = self.revisions.failing(objection, self._commit)
        if objection.fix is Fix.OFFERED and not failing and (word is Disposition.RESOLVED or objection.proved):
            self._set(state=State.RESOLVED, fix=Fix.COMMITTED)
            return []
        if state is State.CONCEDED or (state is State.UPHELD and not objection.revision):
            return [f"{id_} stays {state}: only an accepted revision or a ruling closes it now."]
        if not objection.revision and word is not Disposition.RESOLVED and objection.claim.path in self._discarded:
            return [f"{id_} stays {state}: the answer may rest on the author's edits to that file, which were lost."]
        # Where there is a proof, running it tells more surely than words whether a revision has taken the fault away.
        is_about_the_change = _grants(objection, word) and not objection.proved
        if _grants(objection, word) and objection.fix is Fix.REFUSED:
            self._set(revision=None, fix=Fix.NONE)
        elif not (objection.revision or failing or is_about_the_change) and self._was_revised(objection):
            # The reviewer has judged the revised code, and the user's commit may still have the fault.
            self._set(revision=self._commit, fix=Fix.UNJUDGED)
        objection = self.objection
        if word is Disposition.LOWERED and not objection.revision:
            return self._lower(objection, said)
        if word is Disposition.WITHDRAWN and not objection.revision and (meant := objection.intention):
            self._set(state=State.WITHDRAWN, fix=Fix.NONE, intended=meant.quote, intended_in=meant.quoted_from)
            return []
        if objection.is_regression and word is Disposition.WITHDRAWN and (failing or not objection.revision):
            if objection.blocker:  # a minor point stays as advice, and is nothing to stop the referee for
                self.abandoned = True
            return [f"{id_} stays {state}: words cannot close a regression."]
        return self._close(objection, word)

    def _lower(self, objection: Objection, said: Collection[Response]) -> list[str]:
        if not objection.blocker:
            return []
        if why := _why_not_lower(objection, said):
            return [f"{objection.id} stays {objection.claim.severity}: {why}."]
        self.objection = graded(objection, Severity.MINOR)
        self._set(fix=Fix.NONE)
        return []

    def _was_revised(self, objection: Objection) -> bool:
        """Whether a revision that was made for something else may have fixed it."""
        if objection.proved:
            return bool(self.revisions.all)
        commits = [revision.commit for revision in self.revisions.all]
        since = commits.index(objection.commit) + 1 if objection.commit in commits else 0
        return objection.blocker and any(_touches(revision, objection) for revision in self.revisions.all[since:])

    def _close(self, objection: Objection, word: Disposition) -> list[str]:
        id_ = objection.id
        if objection.revision and objection.fix is not Fix.CLAIMED:
            self._approve()
            if word is not Disposition.RESOLVED:
                # The reviewer judged the revised code. That says nothing for the user's commit, which lacks the fix.
                why = "a revision for something else bears on it, and the reviewer judged the revised code"
                if any(argument.response.word is Disposition.REVISE for argument in objection.arguments):
                    why = "the code was revised for it"
                return [f"{id_} counts as resolved, not {word}: {why}."]
        elif not objection.revision and word is Disposition.WITHDRAWN:
            self._set(state=State.WITHDRAWN, fix=Fix.NONE)
        elif not objection.blocker and not objection.proved:
            self._set(state=State.RESOLVED)
        else:
            withdraw = "" if objection.is_regression else ", or the reviewer can withdraw it if the code was right"
            return [
                f"{id_} stays {objection.state}: it is resolved only by a revision, and none answers it. "
                f"The author can revise it{withdraw}."
            ]
        return []

    def _approve(self) -> None:
        """Approval belongs to the very tree that the reviewer saw, which is the latest revision's."""
        latest = self.revisions.all[-1]
        named = dict.fromkeys((*latest.objections, self.objection.id))
        self.revisions = self.revisions.with_latest(objections=tuple(named))
        self._set(fix=Fix.APPROVED, revision=latest.commit)

    def _set(self, **changes: object) -> None:
        self.objection = replace(self.objection, **changes)
