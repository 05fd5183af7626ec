"""Small questions about what commits hold."""

import hashlib
import re
from collections.abc import Sequence

from git_debate.core.topic import Change
from git_debate.repo.diffs import DEBATE_FOLDER
from git_debate.repo.git import Repository


def listed(repo: Repository, pathspecs: Sequence[str]) -> list[str]:
    """The work tree's files that fit, tracked or not."""
    names = repo.git.text("ls-files", "-z", "--cached", "--others", "--exclude-standard", "--", *pathspecs)
    return sorted(set(filter(None, names.split("\0"))))


def fingerprint(repo: Repository, change: Change, head: str) -> str:
    """Of each changed file before and after. A rebase that leaves those files alone leaves this alone."""
    if change.patch:
        return f"{change.patch} {head}"
    paths = (*change.paths, f":(top,exclude){DEBATE_FOLDER}/")
    raw = repo.git.run(
        "diff-tree", "-r", "-z", "--raw", "--no-abbrev", "--ignore-submodules=none", change.base, head, "--", *paths
    )
    return hashlib.sha256(raw).hexdigest()


def is_ancestor(repo: Repository, old: str, new: str) -> bool:
    return repo.git.ask("merge-base", "--is-ancestor", old, new) is not None


def all_present(repo: Repository, ids: Sequence[str]) -> bool:
    """Only full ids count: those in a record that came from elsewhere must not reach git as options."""
    return all(re.fullmatch("[0-9a-f]{40,64}", id_) and repo.git.ask("cat-file", "-e", id_) is not None for id_ in ids)
