"""What reports need of the repository, beside a record."""

from msgspec.structs import replace

from git_debate.app.fixes import ready_fixes
from git_debate.app.known_secrets import without_known
from git_debate.core.errors import UsageError
from git_debate.core.record import Record
from git_debate.core.text import one_line
from git_debate.repo.git import Repository
from git_debate.repo.trees import all_present
from git_debate.reports.html import Patches, page
from git_debate.turns.diffs import Diffs


def require_review(record: Record, what: str) -> None:
    if record.topic.format != "review":
        raise UsageError(
            f"{what} is for the review of a change, and {record.id} is a {one_line(record.topic.format)} debate.",
            "Read it with `git debate show --format markdown`.",
        )


def html_page(repo: Repository, record: Record) -> str:
    patches = read_patches(repo, record) if record.topic.is_review else Patches()
    return page(record, patches, ready_fixes(repo, record))


def read_patches(repo: Repository, record: Record) -> Patches:
    """A record outlives its commits, and is still shown without them."""
    change, accepted = record.topic.change, record.tally.accepted
    if not all_present(repo, [change.patch] if change.patch else [change.base, change.head]):
        return Patches(missing=True)
    diffs = Diffs(repo, replace(record.topic, since=None))
    try:
        whole = {path: diff.text for path, diff in diffs.at(change.head).items()}
    except UsageError:  # what it read from Git LFS or a submodule is gone
        return Patches(missing=True)
    if all_present(repo, [change.base, change.head]):
        whole = {path: without_known(repo, record.topic, text) for path, text in whole.items()}
    if not accepted or record.against_applying or not all_present(repo, [change.base, change.head, accepted.commit]):
        return Patches(whole)
    revised = diffs.between(change.head, accepted.commit)
    return Patches(whole, [(it.file, without_known(repo, record.topic, it.text, accepted.commit)) for it in revised])
