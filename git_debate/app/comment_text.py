"""The text of the verdict comment, with what the repository knows beyond the one debate."""

from collections.abc import Iterator, Sequence

from git_debate.app.fixes import ready_fixes
from git_debate.core.code import squeezed
from git_debate.core.dismissals import covers
from git_debate.core.record import Record
from git_debate.core.values import Dismissal
from git_debate.forges import body
from git_debate.forges.steps import Run
from git_debate.repo.git import Repository
from git_debate.reports.html import Patches
from git_debate.secrets import masked


def comment_on(
    repo: Repository,
    record: Record,
    patches: Patches,
    caveats: Sequence[str] = (),
    run: Run | None = None,
    used: int = 0,
) -> str:
    dismissed = body.dismissed_earlier(list(_still_in_the_change(repo, record)))
    return body.verdict(record, patches, [*caveats, *dismissed], run, used, ready_fixes(repo, record))


def _still_in_the_change(repo: Repository, record: Record) -> Iterator[Dismissal]:
    """What earlier rulings have dismissed. The comment is rewritten at each push, and would lose sight of it."""
    change = record.recalled_for or record.topic.change
    changed = {file.path for file in change.files}
    for dismissal in record.opened.given.dismissals:
        is_listed = any(covers(dismissal, objection.claim) for objection in record.tally.objections)
        if is_listed or dismissal.path not in changed:
            continue
        (data,) = repo.files(dismissal.path, change.head)
        text = masked((data or b"").decode(errors="replace"), path=dismissal.path)
        if data and squeezed(dismissal.quote) in squeezed(text):
            yield dismissal
