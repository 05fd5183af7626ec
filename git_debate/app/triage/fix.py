"""The fix that an item offers, as the edits that taking it would make."""

from collections.abc import Iterator

from msgspec import Struct

from git_debate.app.apply_choice import fixed_by_revisions
from git_debate.app.triage.items import Item
from git_debate.core.values import Objection, Revision
from git_debate.repo.apply import taken_in
from git_debate.repo.folding import RevisionLine
from git_debate.repo.git import Repository
from git_debate.repo.merging import literal
from git_debate.repo.revisions import changed_paths
from git_debate.repo.trees import missing_commits

_DIFF = ("diff-tree", "-r", "-p", "-U2", "--no-color", "--no-ext-diff", "--no-textconv", "--no-renames")


class Edit(Struct, frozen=True):
    path: str
    remarks: tuple[str, ...]  # git's own, such as "new file mode 100755"
    hunks: tuple[tuple[str, ...], ...]  # each line starts with its sign


class OfferedFix(Struct, frozen=True):
    edits: tuple[Edit, ...]
    revision: Revision  # the one that the tests were run on
    also_fixes: tuple[Objection, ...] = ()  # the blockers that share a commit with it


def offered_fix(repo: Repository, item: Item) -> OfferedFix | None:
    """One that is ready to be taken, or the revision that the referee is asked to accept."""
    if item.fix is None:
        return _waiting_revision(repo, item)
    record, objection = item.fix
    line = RevisionLine(repo, record)
    taken = taken_in(repo, record, line, item.work.head) if item.work != record.topic.change else frozenset()
    answers = line.answers_to(objection)
    folds = [fold for fold in line.folds(taken) if any(step in answers for step in fold.steps)]
    shared = {id_ for fold in folds for id_ in fold.objections} - {objection.id}
    shared -= {each.id for each in record.tally.faults_of_the_fixes}
    others = tuple(each for each in fixed_by_revisions(record) if each.blocker and each.id in shared)
    return OfferedFix(
        tuple(edit for fold in folds for edit in _edits(repo, fold.old, fold.tree)), line.accepted, others
    )


def _waiting_revision(repo: Repository, item: Item) -> OfferedFix | None:
    record = item.record
    if not (record and item.question and item.question.revision) or missing_commits(repo, record):
        return None
    start = record.tally.accepted.tree if record.tally.accepted else record.topic.change.tree
    revision = record.tally.revisions[-1]
    return OfferedFix(tuple(_edits(repo, start, revision.tree)), revision)


def _edits(repo: Repository, old: str, new: str) -> Iterator[Edit]:
    for path in changed_paths(repo, old, new):
        patch = repo.git.run(*_DIFF, old, new, "--", *literal([path])).decode(errors="surrogateescape")
        header, *hunks = patch.removesuffix("\n").split("\n@@ ")
        remarks = [line for line in header.split("\n") if not line.startswith(("diff ", "index ", "--- ", "+++ "))]
        yield Edit(path, tuple(remarks), tuple(map(_lines, hunks)))


def _lines(hunk: str) -> tuple[str, ...]:
    """Without its heading, and without the blank lines at its ends, which tell nothing."""
    lines = hunk.split("\n")[1:]
    telling = [index for index, line in enumerate(lines) if line.strip()]
    return tuple(lines[telling[0] : telling[-1] + 1])
