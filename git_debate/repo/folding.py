"""The accepted revisions as one fix for each fault, with each rework folded into the fix that it corrects."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache, partial

from msgspec import Struct
from msgspec.structs import replace

from git_debate.core.record import Record
from git_debate.core.values import Objection
from git_debate.repo.git import Repository
from git_debate.repo.merging import carried_over, merged, writers_of
from git_debate.repo.revisions import changed_paths


class Step(Struct, frozen=True):
    """One of the debate's commits."""

    commit: str
    parent: str  # the step before it, or the reviewed head
    old: str  # the tree of that
    tree: str
    message: bytes
    objections: tuple[str, ...]  # those that it answers, and those that it may have caused

    @property
    def is_ours(self) -> bool:
        """The others are the user's own commits, made in the seat `me`."""
        return b"\nDebate: " in self.message


class Fold(Struct, frozen=True):
    """Steps that land as one commit, and the edit that they make together."""

    steps: tuple[Step, ...]
    old: str
    tree: str

    @property
    def objections(self) -> list[str]:
        return list(dict.fromkeys(id_ for step in self.steps for id_ in step.objections))


def commits_of(folds: Iterable[Fold]) -> frozenset[str]:
    return frozenset(step.commit for fold in folds for step in fold.steps)


class RevisionLine:
    """The commits from the reviewed head to the last accepted revision."""

    def __init__(self, repo: Repository, record: Record) -> None:
        accepted = record.tally.accepted
        assert accepted
        self._repo = repo
        self._tally = record.tally
        self._change = record.topic.change
        self._paths = cache(partial(changed_paths, repo))
        # The debate's own edits were written to stand side by side.
        self.merged = cache(partial(merged, repo, closely=True))
        self.carried_over = cache(partial(carried_over, repo))
        self.accepted = accepted
        self.steps = self._read_steps()
        for fault in record.tally.faults_of_the_fixes:
            linked = {*self._causes_of(fault), *self.answers_to(fault)}
            self.steps = [_also_for(step, fault.id) if step in linked else step for step in self.steps]
        self.commits = frozenset(step.commit for step in self.steps)

    @property
    def paths(self) -> list[str]:
        return sorted({path for step in self.steps for path in self._paths(step.old, step.tree)})

    def up_to(self, commit: str | None) -> list[Step]:
        commits = [step.commit for step in self.steps]
        return self.steps[: commits.index(commit) + 1] if commit in commits else []

    def answers_to(self, objection: Objection) -> list[Step]:
        """If no commit names it, it was resolved in passing, by some edit that came after it was raised."""
        named = [step for step in self.steps if objection.id in step.objections]
        since = self.up_to(objection.revision)[len(self.up_to(objection.commit)) :]
        return named or self._editing(objection, since) or since

    def tree_with(self, taken: Collection[str]) -> str | None:
        """The reviewed tree with just these commits, if they fit it without the others."""
        return self._replayed([step for step in self.steps if step.commit in taken], self._change.tree)

    def folds(self, taken: Collection[str] = ()) -> list[Fold]:
        """Of all but these commits. One after the other, the folds of all the commits give the accepted tree."""
        start = next((number for number, step in enumerate(self.steps) if step.commit not in taken), len(self.steps))
        folds = []
        for fold in self._reordered(self.steps[start:]):
            steps = tuple(step for step in fold.steps if step.commit not in taken)
            if steps == fold.steps:
                folds.append(fold)
            elif steps:
                folds.append(self._without(fold, steps))
        return folds

    def _without(self, fold: Fold, steps: tuple[Step, ...]) -> Fold:
        """What is left of a fix whose first form the user has taken already."""
        old = self._replayed([step for step in fold.steps if step not in steps], fold.old)
        return Fold(steps, old or fold.old, fold.tree)

    def _reordered(self, steps: Sequence[Step]) -> list[Fold]:
        if not steps or not all(step.is_ours for step in steps):
            return [Fold((step,), step.old, step.tree) for step in steps]
        groups = [[step] for step in steps]
        for id_ in dict.fromkeys(id_ for step in steps for id_ in step.objections):
            groups = _joined(groups, [step for step in steps if id_ in step.objections], steps)
        while True:
            folds, obstacles = self._in_this_order(groups, steps)
            if not obstacles:
                return folds
            groups = _joined(groups, obstacles, steps)

    def _in_this_order(self, groups: Sequence[list[Step]], steps: Sequence[Step]) -> tuple[list[Fold], list[Step]]:
        """The folds, or else steps of several groups that have to be folded together first."""
        folds = []
        tree = steps[0].old
        waiting = list(steps)
        for group in groups:
            old = tree
            for step in group:
                overtaken = waiting[: waiting.index(step)]
                waiting.remove(step)
                if not (new := self.merged(step.old, step.tree, tree)):
                    paths = set(self._paths(step.old, step.tree))
                    near = [other for other in overtaken if paths.intersection(self._paths(other.old, other.tree))]
                    return [], [step, *near] if near else list(steps)
                tree = new
            folds.append(Fold(tuple(group), old, tree))
        # Edits can change places with no conflict, and still end in other code.
        return (folds, []) if tree == steps[-1].tree else ([], list(steps))

    def _replayed(self, steps: Iterable[Step], tree: str) -> str | None:
        for step in steps:
            if not (new := self.merged(step.old, step.tree, tree)):
                return None
            tree = new
        return tree

    def _causes_of(self, fault: Objection) -> list[Step]:
        """The commit that wrote the faulty line. Where that cannot be told, all that may have brought the fault."""
        claim, earlier = fault.claim, self.up_to(fault.commit)
        history = [fault.commit, f"^{self._change.head}"]
        spans = [(claim.line, claim.line)] if claim.line else []
        writer = writers_of(self._repo, history, claim.path or "", spans)[:1]
        revisions = self._tally.commits_up_to(fault.commit)
        first = next((each.commit for each in self._tally.revisions if fault.id in each.faults), fault.commit)
        before = revisions[: revisions.index(first)] if first in revisions else []
        suspects = earlier[len(self.up_to(before[-1])) :] if before else earlier
        return [step for step in earlier if step.commit in writer] or self._editing(fault, suspects) or suspects

    def _editing(self, objection: Objection, steps: Iterable[Step]) -> list[Step]:
        return [step for step in steps if objection.claim.path in self._paths(step.old, step.tree)]

    def _read_steps(self) -> list[Step]:
        git, revisions = self._repo.git, self._tally.revisions
        answered = {commit.id: commit.objections for revision in revisions for commit in revision.commits}
        parent, old = self._change.head, self._change.tree
        steps = []
        for commit in git.text("rev-list", "--reverse", "--topo-order", self.accepted.commit, f"^{parent}").split():
            headers, _, message = git.run("cat-file", "commit", commit).partition(b"\n\n")
            tree = headers.split()[1].decode()
            steps.append(Step(commit, parent, old, tree, message, answered.get(commit, ())))
            parent, old = commit, tree
        return steps


def _also_for(step: Step, id_: str) -> Step:
    return replace(step, objections=tuple(dict.fromkeys((*step.objections, id_))))


def _joined(groups: Sequence[list[Step]], members: Collection[Step], order: Sequence[Step]) -> list[list[Step]]:
    """The groups that hold these steps become one. A group stands where its first step stood."""
    apart = [group for group in groups if not any(step in members for step in group)]
    together = [step for step in order if not any(step in group for group in apart)]
    return sorted([*apart, together], key=lambda group: order.index(group[0]))
