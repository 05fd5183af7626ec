"""The revisions of a debate, what running things on them showed, and which of them may be accepted."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from msgspec import structs

from git_debate.core.source_text import rests_on_text
from git_debate.core.suites import listed
from git_debate.core.values import Fix, Objection, Revision, State, Tests

_TEST_OBSTACLES = {
    Tests.BROKEN: "the revision breaks the tests",
    Tests.ALTERED: "the revised code does not pass {altered} as the head has it, so only a ruling accepts it",
    Tests.FAILED_BEFORE: "the test command fails, as it did before any revision, so only a ruling accepts it",
    Tests.NOT_RUN: "the test command could not be run, so only a ruling accepts the revision",
}


@dataclass(frozen=True)
class Revisions:
    all: tuple[Revision, ...] = ()
    passing: frozenset[tuple[str, str]] = frozenset()  # scripts, each with a commit on which it has passed
    waived: frozenset[str] = frozenset()  # revisions for which the referee has set the test command aside

    @property
    def offered(self) -> tuple[Revision, ...]:
        """All up to the last accepted one."""
        end = 0
        for number, revision in enumerate(self.all, 1):
            if revision.accepted:
                end = number
        return self.all[:end]

    def with_latest(self, **changes: object) -> "Revisions":
        latest = structs.replace(self.all[-1], **changes)
        return replace(self, all=(*self.all[:-1], latest))

    def failing(self, objection: Objection, commit: str) -> bool:
        """A proof that was not run there has not passed."""
        scripts = [proof.script for proof in objection.proofs if proof.confirmed]
        return any((script, commit) not in self.passing for script in scripts) or self.is_cosmetic(objection, commit)

    def is_cosmetic(self, objection: Objection, commit: str) -> bool:
        """Whether only the text that its proofs search has been changed to please them."""
        named = any(each.commit == commit and objection.id in each.cosmetic_for for each in self.all)
        return named and rests_on_text(objection)

    def undid(self, revision: Revision, objection: Objection) -> bool:
        """Whether every file that was ever edited for this objection is back as the user had it."""
        edited: set[str] = set()
        for each in self.all:
            for commit in each.commits:
                if objection.id in commit.objections:
                    edited.update(commit.paths)
        if not edited or revision.differs is None:
            return False
        return edited.isdisjoint(revision.differs)

    def obstacles(self, revision: Revision, objections: Mapping[str, Objection]) -> list[str]:
        """What keeps it from being accepted, beside the reviewer's word on it."""
        found = []
        for objection in self._revised_up_to(revision, objections):
            if self.is_cosmetic(objection, revision.commit):
                found.append(f"it changes only comments or spacing for {objection.id}")
            elif self.failing(objection, revision.commit):
                found.append(f"the proof of {objection.id} does not pass on it")
        if revision.tests is Tests.BROKEN or self.needs_ruling(revision):
            altered = listed(revision.report.altered) if revision.report else ""
            found.append(_TEST_OBSTACLES[revision.tests or Tests.NOT_RUN].format(altered=altered))
        if revision.read is False:
            found.append("its own review has given no verdict")
        faults = self.faults(revision, objections)
        if faults:
            found.append(f"it has a blocker of its own: {', '.join(faults)}")
        approved = _approved(revision, objections)
        for id_ in revision.objections:
            objection = objections[id_]
            if id_ not in (*approved, *faults) and objection.blocker and objection.state is State.OPEN:
                found.append(f"it leaves {objection.id} unresolved")
        return found

    def faults(self, revision: Revision, objections: Mapping[str, Objection]) -> tuple[str, ...]:
        """The blockers that it may have brought in. Only a proof can show that the change had one already."""
        within = [each.commit for each in self._up_to(revision)]
        found = []
        for objection in objections.values():
            if not objection.blocker or objection.state in (State.WITHDRAWN, State.DISMISSED):
                continue
            proofs = [proof for proof in objection.proofs if proof.confirmed]
            if any(proof.shown_on in within and not proof.on_head for proof in proofs):
                has_it = True
            elif objection.commit in within:
                has_it = not objection.is_shown_on_the_head
            else:
                has_it = objection.only_in_a_revision and not all(revision.commit in each.clears for each in proofs)
            is_mended = objection.fix is Fix.APPROVED and objection.revision in within
            if has_it and not is_mended:
                found.append(objection.id)
        return tuple(found)

    def with_failing_proofs(self, objections: Mapping[str, Objection]) -> tuple[Revision, ...]:
        """All of them as a tally has them, which does not hold the runs."""
        revisions = []
        for revision in self.all:
            answered = [] if revision.accepted else self._revised_up_to(revision, objections)
            failing = tuple(objection.id for objection in answered if self.failing(objection, revision.commit))
            revisions.append(structs.replace(revision, failing=failing))
        return tuple(revisions)

    def needs_ruling(self, revision: Revision) -> bool:
        return revision.tests is not None and revision.tests.needs_ruling and revision.commit not in self.waived

    def judged(self, objections: Mapping[str, Objection]) -> "Revisions":
        """With each revision accepted that now may be. One that was accepted stays so, until a fault is found in it."""
        revisions = []
        for revision in self.all:
            faults = self.faults(revision, objections)
            accepted = not faults and (revision.accepted or self._is_acceptable(revision, objections))
            revisions.append(structs.replace(revision, accepted=accepted, faults=faults))
        return replace(self, all=tuple(revisions))

    def _is_acceptable(self, revision: Revision, objections: Mapping[str, Objection]) -> bool:
        return bool(_approved(revision, objections)) and not self.obstacles(revision, objections)

    def _up_to(self, revision: Revision) -> tuple[Revision, ...]:
        commits = [each.commit for each in self.all]
        return self.all[: commits.index(revision.commit) + 1]

    def _revised_up_to(self, revision: Revision, objections: Mapping[str, Objection]) -> list[Objection]:
        """A revision brings the earlier ones with it, so it answers for their objections too."""
        ids = {id_ for earlier in self._up_to(revision) for id_ in earlier.objections}
        named = [objection for objection in objections.values() if objection.id in ids]
        return [objection for objection in named if objection.revision and objection.state is not State.DISMISSED]


def _approved(revision: Revision, objections: Mapping[str, Objection]) -> Collection[str]:
    approved = set()
    for id_ in revision.objections:
        objection = objections[id_]
        if objection.fix is Fix.APPROVED and objection.revision == revision.commit:
            approved.add(objection.id)
    return approved
