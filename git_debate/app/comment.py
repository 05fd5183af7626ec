"""Posting a review that was held in this clone on its pull request."""

import dataclasses
import os
from collections.abc import Iterator

from msgspec.structs import replace

from git_debate.app.evidence import with_known_blockers
from git_debate.app.frontend import Frontend
from git_debate.app.reports import read_patches
from git_debate.core import policy
from git_debate.core.dismissals import undismissed
from git_debate.core.errors import UsageError
from git_debate.core.record import Record
from git_debate.core.topic import Change
from git_debate.forges import body, pulls, sites
from git_debate.forges.base import ForgeError, Pull
from git_debate.forges.posting import Poster
from git_debate.history import History
from git_debate.repo import leaks
from git_debate.repo.git import Repository
from git_debate.repo.revisions import tree_of
from git_debate.repo.targets import lookup
from git_debate.repo.trees import all_present, fingerprint

_MAX_COMMITS = 100  # among which the base of a rebased change is looked for


def comment_text(repo: Repository, record: Record) -> str:
    return body.verdict(with_known_blockers(repo, record), read_patches(repo, record))


def post_comment(
    repo: Repository, record: Record, number: int | None, repository: str | None, inline: bool, frontend: Frontend
) -> str:
    """Gives the comment's address."""
    patches = read_patches(repo, record)
    forge = sites.connect(os.environ, repo, repository)
    heads = record.heads
    here = lookup(repo, "HEAD")
    if here and not number and _for_equal_change(repo, record, here):
        heads.append(here)
    pull = forge.pull(number or pulls.number_at(forge, heads))
    pulls.require_open(pull)
    record = with_known_blockers(repo, _as_pushed(repo, record, pull))
    poster = Poster(forge, pull)
    address = poster.keep(body.verdict(record, patches, _caveats(record, pull, forge.commit_count(pull))))
    lines_are_the_same = pull.head == record.topic.change.head or (record.recalled_for and not record.applied)
    if inline and lines_are_the_same:
        try:
            poster.inline(record, patches)
        except ForgeError as error:
            frontend.tell(f"The objections are in that comment, but not on their lines. {error.cause}")
    return address


def _as_pushed(repo: Repository, record: Record, pull: Pull) -> Record:
    """A pass that rests on applied revisions is not the pull request's until they are pushed."""
    if pull.head in record.heads:
        unapplied = record.applied and pull.head != record.applied.commit
        return policy.as_submitted(record) if unapplied else record
    if equal := _for_equal_change(repo, record, pull.head):
        return equal
    raise UsageError(
        f"{record.id} did not judge {pull.head[:12]}, the head of pull request {pull.number}.",
        "Push what was debated, or review that commit with --no-cache.",
    )


def _for_equal_change(repo: Repository, record: Record, head: str) -> Record | None:
    """The debate as it bears on a commit that makes the same change, as after an amended message or a rebase."""
    history = History(repo)
    entry = next((entry for entry in history.entries() if entry.id == record.id), None)
    if not entry or not record.outcome.finished:
        return None
    for change in _changes_up_to(repo, record.topic.change, head):
        if not (found := entry.bearing_on(record, fingerprint(repo, change, head))):
            continue
        # Equal diffs can differ in the secrets that their commits hold.
        secrets = leaks.in_history(repo, [change.base], head, change.paths, record.opened.given.findings)
        if undismissed(secrets, history.dismissals()):
            return None
        commits = int(repo.git.text("rev-list", "--count", f"{change.base}..{head}"))
        return dataclasses.replace(found, recalled_for=replace(change, commits=commits))
    return None


def _changes_up_to(repo: Repository, old: Change, head: str) -> Iterator[Change]:
    if old.patch or not all_present(repo, [old.base, head]):
        return
    line = repo.git.text("rev-list", "--first-parent", f"--max-count={_MAX_COMMITS}", head, f"^{old.base}").split()
    tree = tree_of(repo, head)
    for base in (old.base, *line[1:]):
        yield replace(old, base=base, head=head, tree=tree)


def _caveats(record: Record, pull: Pull, in_all: int) -> list[str]:
    change = record.recalled_for or record.topic.change
    commits = change.commits
    if pull.head != change.head:
        commits += sum(len(revision.commits) for revision in record.tally.revisions)
    if change.paths or commits < in_all:
        return ["**Only a part of this pull request was debated. The verdict says nothing of the rest.**"]
    return []
