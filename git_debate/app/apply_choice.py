"""Which fixes `apply` takes, whether they hold together, and the command that works if they do not."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

from msgspec import Struct

from git_debate.app.fixes import is_fixed_by_a_revision
from git_debate.core.errors import UsageError
from git_debate.core.record import Record
from git_debate.core.text import one_line
from git_debate.core.values import Objection
from git_debate.repo.apply import Target
from git_debate.repo.copies import Misfit, replayed
from git_debate.repo.folding import Fold, RevisionLine, commits_of
from git_debate.repo.git import Repository

if TYPE_CHECKING:
    from git_debate.app.apply_trial import Trial


class Attempt(Struct, frozen=True):
    """What comes of putting some of the fixes on the target."""

    placed: tuple[Fold, ...] = ()  # as edits of the target, without those that it has already
    left: tuple[str, ...] = ()  # objections
    left_commits: tuple[str, ...] = ()
    said: tuple[str, ...] = ()  # what the runs showed
    problem: str = ""
    culprit: Fold | None = None


def fixed_by_revisions(record: Record) -> list[Objection]:
    return list(filter(is_fixed_by_a_revision, record.tally.objections))


def can_be_taken_alone(record: Record) -> list[Objection]:
    """A minor point that was resolved in passing has no commit of its own, and nothing tells which one fixed it."""
    if not record.tally.accepted:
        return []
    named = {id_ for revision in record.tally.revisions for commit in revision.commits for id_ in commit.objections}
    return [objection for objection in fixed_by_revisions(record) if objection.blocker or objection.id in named]


def require_fixes(record: Record, only: Iterable[str]) -> None:
    objections = {objection.id: objection for objection in record.tally.objections}
    offered = [objection.id for objection in can_be_taken_alone(record)]
    for id_ in only:
        if id_ in offered:
            continue
        if id_ not in objections:
            cause = f"{record.id} has no objection '{one_line(id_, 40)}'."
        elif not objections[id_].blocker:
            cause = f"{id_} is a minor point, and has no fix of its own."
        else:
            cause = f"{id_} is {objections[id_].state}, and has no accepted fix."
        way_out = f"These have one: {', '.join(offered)}." if offered else "No blocker of this debate has a fix."
        raise UsageError(cause, way_out)


class Chooser:
    def __init__(
        self,
        repo: Repository,
        record: Record,
        line: RevisionLine,
        target: Target,
        only: Sequence[str],
        flags: Sequence[str],
        tell: Callable[[str], None],
    ) -> None:
        """`flags` are the rest of the user's command."""
        self._repo = repo
        self._record = record
        self._line = line
        self._target = target
        self._only = only
        self._flags = flags
        self._tell = tell
        self._fixed = fixed_by_revisions(record)
        self._pending = tuple(line.folds(target.ground.taken))
        self._attempt = cache(self._try)

    def choose(self, otherwise: str) -> Attempt:
        """Raises unless the chosen fixes hold. `otherwise` is the way out where no choice of fixes would do."""
        chosen = self._chosen()
        unnamed = [id_ for id_ in self._names(chosen) if id_ not in self._only] if self._only else []
        attempt = Attempt() if unnamed else self._attempt(chosen)
        if not unnamed and not attempt.problem:
            return attempt
        cause = attempt.problem or f"The fix of {self._sharing(chosen, unnamed)} shares a commit with {_and(unnamed)}"
        cause += ", so nothing was changed."
        if enough := self._enough(chosen):
            needed = [fold for fold in enough if fold not in chosen]
            cause += f" It needs the fix of {self._described(needed)}." if needed else ""
            raise UsageError(cause, f"Run `{self._command(enough, self._only)}`.")
        others = tuple(fold for fold in chosen if fold != attempt.culprit)
        if attempt.culprit and others and all(self._names([fold]) for fold in others) and self._holds(others):
            otherwise = f"`{self._command(others, ())}` takes the others. {otherwise}"
        raise UsageError(cause, otherwise)

    @property
    def has_nothing_to_do(self) -> bool:
        return commits_of(self._chosen()) <= self._there_already

    def _chosen(self) -> tuple[Fold, ...]:
        if not self._only:
            return self._pending
        return tuple(fold for fold in self._pending if any(self._answers(fold, id_) for id_ in self._only))

    def _answers(self, fold: Fold, id_: str) -> bool:
        objection = next(objection for objection in self._fixed if objection.id == id_)
        return any(step in fold.steps for step in self._line.answers_to(objection))

    def _enough(self, chosen: tuple[Fold, ...]) -> tuple[Fold, ...]:
        """The chosen fixes with as few others as they need. Empty if no others help."""
        if self._holds(chosen):
            return chosen
        enough = self._pending
        if not self._holds(enough):
            return ()
        for spare in reversed([fold for fold in enough if fold not in chosen]):
            fewer = tuple(fold for fold in enough if fold != spare)
            if self._holds(fewer):
                enough = fewer
        return enough

    def _holds(self, folds: tuple[Fold, ...]) -> bool:
        return not self._attempt(folds).problem

    def _try(self, folds: tuple[Fold, ...]) -> Attempt:
        ground = self._target.ground
        try:
            placed = tuple(replayed(self._line, folds, ground))
        except Misfit as misfit:
            problem = f"The fix of {self._described([misfit.fold])} does not fit {self._target.where}"
            return Attempt(problem=problem, culprit=misfit.fold)
        left_commits = self._line.commits - ground.taken - commits_of(folds) - self._there_already
        left = self._left(left_commits)
        attempt = Attempt(placed, left, tuple(sorted(left_commits)))
        if not placed or placed[-1].tree == self._line.accepted.tree:
            return attempt
        findings = self._trial.of(placed[-1].tree, [o for o in self._fixed if self._is_due(o, folds, left)])
        for finding in findings:
            if finding.failed:
                culprit = next((f for f in folds if finding.objection and self._answers(f, finding.objection)), None)
                return Attempt(problem=finding.text, culprit=culprit)
        return Attempt(placed, left, attempt.left_commits, tuple(finding.text for finding in findings))

    def _is_due(self, objection: Objection, folds: Sequence[Fold], left: Sequence[str]) -> bool:
        """On the reviewed work, the fixes of an earlier `apply` must go on holding. The user may have undone them."""
        if objection.only_in_a_revision:  # it cannot be told for sure which fix brought it in
            return True
        if objection.id in left:
            return False
        return self._target.ground.is_reviewed or any(self._answers(fold, objection.id) for fold in folds)

    @cached_property
    def _there_already(self) -> frozenset[str]:
        tree, merge = self._target.ground.tree, self._line.carried_over
        return commits_of(fold for fold in self._pending if merge(fold.old, fold.tree, tree) == tree)

    def _left(self, commits: frozenset[str]) -> tuple[str, ...]:
        """It cannot be told which commit resolved an objection in passing, so that waits for all, or to be named."""
        if not commits:
            return ()
        answered = {id_ for step in self._line.steps for id_ in step.objections}
        left = [id_ for step in self._line.steps if step.commit in commits for id_ in step.objections]
        in_passing = [o for o in self._fixed if o.id not in answered and o.id not in self._only]
        return tuple(dict.fromkeys([*left, *(o.id for o in in_passing if not self._record.has_the_fix(o))]))

    @cached_property
    def _trial(self) -> "Trial":
        from git_debate.app.apply_trial import Trial

        self._tell("The result is not the very code that was accepted, so its proofs and tests are run first.")
        return Trial(self._repo, self._record, self._target.ground)

    def _names(self, folds: Iterable[Fold]) -> list[str]:
        """The blockers of the user's own that these fix. What a fix brought in and mended needs no naming."""
        brought_in = {objection.id for objection in self._record.tally.faults_of_the_fixes}
        ids = {id_ for fold in folds for id_ in fold.objections} - brought_in
        return [objection.id for objection in self._fixed if objection.blocker and objection.id in ids]

    def _described(self, folds: Sequence[Fold]) -> str:
        ids = self._names(folds) or [id_ for fold in folds for id_ in fold.objections]
        return _and(ids or [f"commit {fold.steps[0].commit[:12]}" for fold in folds])

    def _sharing(self, folds: Iterable[Fold], unnamed: Sequence[str]) -> str:
        shared = [fold for fold in folds if any(id_ in unnamed for id_ in fold.objections)]
        return _and([id_ for id_ in self._only if any(self._answers(fold, id_) for fold in shared)])

    def _command(self, folds: Sequence[Fold], also: Sequence[str]) -> str:
        ids = [o.id for o in self._fixed if o.id in (*self._names(folds), *also)]
        can_be_named = all(self._names([fold]) for fold in folds)
        only = [word for id_ in ids for word in ("--only", id_)] if can_be_named else []
        return shlex.join(["git", "debate", "apply", self._record.id, *only, *self._flags])


def _and(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
