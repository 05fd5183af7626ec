"""The revisions of a debate, what running things on them showed, and which of them may be accepted."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from msgspec import structs

from git_debate.core.values import Fix, Objection, Revision, State, Tests

_TESTS = {
    Tests.BROKEN: "the revision breaks the test command",
    Tests.FAILED_BEFORE: "the test command fails, as it did before any revision, so only a ruling accepts it",
    Tests.NOT_RUN: "the test command could not be run, so only a ruling accepts the revision",
}


@dataclass(frozen=True)
class Revisions:
    all: tuple[Revision, ...] = ()
    passing: frozenset[tuple[str, str]] = frozenset()  # scripts, each with a commit on which it exited 0
    waived: frozenset[str] = frozenset()  # revisions for which the referee has set the test command aside

    @property
    def offered(self) -> tuple[Revision, ...]:
        """All up to the last accepted one."""
        return self.all[: max((n for n, revision in enumerate(self.all, 1) if revision.accepted), default=0)]

    def with_latest(self, **changes: object) -> "Revisions":
        return replace(self, all=(*self.all[:-1], structs.replace(self.all[-1], **changes)))

    def failing(self, objection: Objection, commit: str) -> bool:
        """A proof that was not run there has not passed."""
        return any(proof.confirmed and (proof.script, commit) not in self.passing for proof in objection.proofs)

    def undid(self, revision: Revision, objection: Objection) -> bool:
        """Whether every file that was ever edited for this objection is back as the user had it."""
        edited = {p for r in self.all for c in r.commits if objection.id in c.objections for p in c.paths}
        return bool(edited) and revision.differs is not None and edited.isdisjoint(revision.differs)

    def obstacles(self, revision: Revision, objections: Mapping[str, Objection]) -> list[str]:
        """What keeps it from being accepted, beside the reviewer's word on it."""
        fixed = _approved(revision, objections)
        # It brings the earlier revisions with it, so it answers for their proofs too.
        upto = self.all[: [r.commit for r in self.all].index(revision.commit) + 1]
        named = {id_ for earlier in upto for id_ in earlier.objections}
        revised = [o for o in objections.values() if o.id in named and o.revision and o.state is not State.DISMISSED]
        found = [f"the proof of {o.id} does not pass on it" for o in revised if self.failing(o, revision.commit)]
        if revision.tests is Tests.BROKEN or self.needs_ruling(revision):
            found.append(_TESTS[revision.tests or Tests.NOT_RUN])
        disputed = [objections[id_] for id_ in revision.objections if id_ not in fixed]
        return found + [f"it leaves {o.id} unresolved" for o in disputed if o.blocker and o.state is State.OPEN]

    def needs_ruling(self, revision: Revision) -> bool:
        return revision.tests in (Tests.FAILED_BEFORE, Tests.NOT_RUN) and revision.commit not in self.waived

    def judged(self, objections: Mapping[str, Objection]) -> "Revisions":
        def acceptable(revision: Revision) -> bool:
            return bool(_approved(revision, objections)) and not self.obstacles(revision, objections)

        return replace(self, all=tuple(structs.replace(r, accepted=r.accepted or acceptable(r)) for r in self.all))


def _approved(revision: Revision, objections: Mapping[str, Objection]) -> Collection[str]:
    named = (objections[id_] for id_ in revision.objections)
    return {o.id for o in named if o.fix is Fix.APPROVED and o.revision == revision.commit}
