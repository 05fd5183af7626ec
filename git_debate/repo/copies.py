"""Making the commits that a branch is to get: the revisions themselves if they will do, and otherwise copies."""

import os
from collections.abc import Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from git_debate.core.errors import UsageError
from git_debate.core.record import Record
from git_debate.core.text import one_line
from git_debate.repo.filters import Draft, as_stored
from git_debate.repo.folding import Fold, RevisionLine, commits_of
from git_debate.repo.git import GitError, Repository
from git_debate.repo.revisions import with_identity

TRAILER = "Revision: "  # a copy has one for each of the debate's commits that it holds


class Ground(Struct, frozen=True):
    """The work that fixes are to go on."""

    commit: str
    tree: str  # as the author would be shown it: what it wrote has been through no filter
    taken: frozenset[str]  # the debate's commits that it is known to hold
    is_reviewed: bool  # it is the reviewed work with those commits, and nothing else


class Misfit(Exception):
    def __init__(self, fold: Fold) -> None:
        self.fold = fold


def replayed(line: RevisionLine, folds: Sequence[Fold], ground: Ground) -> list[Fold]:
    """The folds as edits of this work, without those that it has already. Raises Misfit."""
    completes = ground.is_reviewed and ground.taken | commits_of(folds) == line.commits
    try:
        placed = _merged_in(line, folds, ground)
    except Misfit:
        if not completes:
            raise
        placed = []
    # In whatever parts the fixes are taken, the reviewed work ends as the very tree that was accepted.
    if completes and (placed[-1].tree if placed else ground.tree) != line.accepted.tree:
        return [Fold(tuple(step for fold in folds for step in fold.steps), ground.tree, line.accepted.tree)]
    return placed


def _merged_in(line: RevisionLine, folds: Sequence[Fold], ground: Ground) -> list[Fold]:
    placed = []
    tree = ground.tree
    merge = line.merged if ground.is_reviewed else line.carried_over
    for fold in folds:
        new = merge(fold.old, fold.tree, tree)
        if new is None:
            raise Misfit(fold)
        if new != tree:
            placed.append(Fold(fold.steps, tree, new))
        tree = new
    return placed


def committed(
    repo: Repository,
    record: Record,
    placed: Sequence[Fold],
    ground: Ground,
    signed: bool = False,
    subjects: Sequence[str] = (),
) -> list[str]:
    """A commit for each fold, through the repository's filters. `subjects` go before their messages."""
    seen = record.topic.change.head if ground.is_reviewed else ground.commit
    drafts = [Draft(fold.tree, _message(record, fold), all(step.is_ours for step in fold.steps)) for fold in placed]
    stored = as_stored(repo, seen, ground.tree, ground.commit, drafts)
    commits = [ground.commit]
    for number, (fold, draft) in enumerate(zip(placed, stored, strict=True)):
        step = fold.steps[0]
        is_the_same = not fold.steps[1:] and (step.parent, step.tree) == (commits[-1], draft.tree)
        if is_the_same and not (signed or subjects):
            commits.append(step.commit)
            continue
        if subjects:
            draft = replace(draft, message=os.fsencode(subjects[number]) + b"\n\n" + draft.message)
        commits.append(_commit(repo, _with_trailers(draft, fold), commits[-1], signed))
    return commits[1:]


def as_reviewed(record: Record) -> Ground:
    change = record.topic.change
    return Ground(change.head, change.tree, frozenset(), is_reviewed=True)


def stored_with(repo: Repository, record: Record, line: RevisionLine, taken: Collection[str], tree: str) -> str:
    """The tree that these commits give, as git stores it. `tree` is that tree as the author wrote it."""
    change = record.topic.change
    is_ours = any(step.is_ours for step in line.steps if step.commit in taken)
    return as_stored(repo, change.head, change.tree, change.head, [Draft(tree, b"", is_ours)])[0].tree


def pushable(repo: Repository, record: Record) -> str:
    """All the accepted fixes on top of the reviewed commit. Pushing them a second time pushes the same commits."""
    line, ground = RevisionLine(repo, record), as_reviewed(record)
    date = repo.git.text("rev-list", "-1", "--no-commit-header", "--format=%cI", line.accepted.commit, "--")
    dated = replace(repo.git, env={**repo.git.env, "GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date})
    return committed(replace(repo, git=dated), record, replayed(line, line.folds(), ground), ground)[-1]


def _message(record: Record, fold: Fold) -> bytes:
    if not fold.steps[1:]:
        return fold.steps[0].message
    # What a fix broke and mended again is no part of the commit, so the last word on the user's own fault names it.
    brought_in = {objection.id for objection in record.tally.faults_of_the_fixes}
    own = [id_ for id_ in fold.objections if id_ not in brought_in] or fold.objections
    named = [step for step in fold.steps if own and own[0] in step.objections] or fold.steps
    subject = named[-1].message.partition(b"\n")[0]
    titles = [f"- {o.id}: {one_line(o.claim.title, 200)}\n" for o in record.tally.objections if o.id in own]
    rest = f"{''.join(titles)}\nDebate: {record.id}\nObjections: {', '.join(fold.objections)}\n"
    return subject + b"\n\n" + rest.encode(errors="replace")


def _with_trailers(draft: Draft, fold: Fold) -> Draft:
    gap = "\n" if draft.is_ours else "\n\n"
    trailers = "".join(f"{TRAILER}{step.commit}\n" for step in fold.steps)
    return replace(draft, message=draft.message.rstrip() + f"{gap}{trailers}".encode())


def _commit(repo: Repository, draft: Draft, parent: str, signed: bool) -> str:
    """Revisions are made unattended, so they are signed only now, when the user is there to unlock a key."""
    flag = "-S" if signed else "--no-gpg-sign"
    try:
        return with_identity(repo.git).text("commit-tree", flag, draft.tree, "-p", parent, stdin=draft.message)
    except GitError as error:
        if not signed:
            raise
        raise UsageError(
            f"The revisions could not be signed, so nothing was changed: {error.message}.",
            "Mend commit signing, then run `git debate apply` again.",
        ) from error
