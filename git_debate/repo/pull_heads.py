"""Fetching a pull request as objects alone. No ref is written, and neither is FETCH_HEAD."""

import re
from collections.abc import Sequence

from git_debate.core.errors import UsageError
from git_debate.repo.git import Git, Repository
from git_debate.repo.trees import all_present

_FETCH = (
    "fetch", "-q", "--refmap=", "--no-write-fetch-head", "--no-tags", "--no-prune", "--no-prune-tags",
    "--no-recurse-submodules", "--no-auto-gc",
)  # fmt: skip


def spellings_of_remotes(repo: Repository) -> dict[str, tuple[str, ...]]:
    """Each remote's URL as git uses it and as it is written. In a clone of a fork, upstream comes first."""
    names = sorted(repo.git.text("remote").split(), key=lambda name: (name != "upstream", name != "origin"))
    found = {}
    for name in names:
        used = repo.git.ask("remote", "get-url", "--", name)
        written = repo.git.ask("config", "--get", f"remote.{name}.url")
        found[name] = tuple(dict.fromkeys(filter(None, [used, written])))
    return found


def branch_tip(git: Git, remote: str, branch: str) -> str | None:
    ref = f"refs/heads/{branch}"
    rows = (line.partition("\t") for line in git.text("ls-remote", "--", remote, ref).split("\n"))
    return next((commit for commit, _, name in rows if name == ref), None)


def fetch_commits(repo: Repository, git: Git, remote: str, commits: Sequence[str]) -> None:
    """By their ids, since a forge may move a pull request's ref only some time after a push."""
    if not all(re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", commit) for commit in commits):
        raise UsageError("The forge names no commit for this pull request.", "Try again once its page shows a diff.")
    git.run(*_FETCH, "--", remote, *dict.fromkeys(commits))
    if not all_present(repo, commits):
        raise UsageError(f"{remote} has not sent the pull request's commits.", "Try again later.")


def complete_history(repo: Repository, git: Git, remote: str, one: str, other: str) -> bool:
    """Fetch the rest of a shallow clone if git could otherwise find a wrong merge base, or none. True if it did."""
    shallow = repo.common_dir / "shallow"
    if not shallow.is_file():
        return False
    apart = repo.git.text("rev-list", f"{one}...{other}", "--").split()
    if set(shallow.read_text().split()).isdisjoint(apart):
        return False
    git.run(*_FETCH, "--unshallow", "--", remote, one, other)
    return True
