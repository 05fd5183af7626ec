"""Small questions about what commits hold."""

import hashlib
import re
from collections.abc import Sequence

from git_debate.core.errors import UsageError
from git_debate.core.record import Record
from git_debate.core.text import one_line
from git_debate.core.topic import Change
from git_debate.repo.diffs import OUTSIDE_DEBATES
from git_debate.repo.git import Repository


def listed(repo: Repository, pathspecs: Sequence[str]) -> list[str]:
    """The work tree's files that fit, tracked or not."""
    names = repo.git.text("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *pathspecs)
    return sorted(set(filter(None, names.split("\0"))))


def fingerprint(repo: Repository, change: Change, head: str) -> str:
    """Of each changed file before and after. A rebase that leaves those files alone leaves this alone."""
    if change.patch:
        return f"{change.patch} {head}"
    paths = (*change.paths, OUTSIDE_DEBATES)
    raw = repo.git.run(
        "diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--ignore-submodules=none", change.base, head, "--", *paths
    )
    return hashlib.sha256(raw).hexdigest()


def is_ancestor(repo: Repository, old: str, new: str) -> bool:
    return repo.git.ask("merge-base", "--is-ancestor", old, new) is not None


def require_commits(repo: Repository, record: Record) -> None:
    if missing := missing_commits(repo, record):
        raise UsageError(
            f"The debated commit {one_line(missing[0])[:12]} is no longer in this repository.",
            "Fetch it again, or start a new review.",
        )


def missing_commits(repo: Repository, record: Record) -> list[str]:
    change = record.topic.change
    revisions = [revision.commit for revision in record.tally.revisions]
    needed = filter(None, (change.base, change.head, record.topic.since, *revisions, change.patch))
    return [name for name in needed if repo.git.ask("cat-file", "-e", "--end-of-options", name) is None]


def all_present(repo: Repository, ids: Sequence[str]) -> bool:
    """Only full ids count: those in a record that came from elsewhere must not reach git as options."""
    return all(re.fullmatch("[0-9a-f]{40,64}", id_) and repo.git.ask("cat-file", "-e", id_) is not None for id_ in ids)
