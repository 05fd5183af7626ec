"""From what the user typed to two object ids."""

import re
from dataclasses import dataclass

from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.repo.git import Repository

_DEEPEN = "Fetch more history with `git fetch --unshallow`."
_MOST_MESSAGES = 50


@dataclass(frozen=True)
class Span:
    target: str
    base: str  # a commit, or the empty tree
    head: str
    branch: str | None = None
    why_empty: str | None = None


def resolve(repo: Repository, target: str | None, base: str | None) -> Span:
    if target is None:
        return _current_branch(repo, base)
    if ".." in target and not target.startswith(":/"):
        if base:
            raise UsageError("A range names its own base.", "Leave out --base, or give a branch as the target.")
        return _range(repo, target)
    if base or _is_branch(repo, target):
        return _branch(repo, target, base)
    head = _commit(repo, target.removesuffix("^!"))
    return Span(target, _parent(repo, head), head)


def messages(repo: Repository, span: Span) -> tuple[int, list[str]]:
    """How many commits there are, and the messages of the latest, oldest first."""
    ends = [span.head] if span.base == repo.empty_tree else [span.head, f"^{span.base}"]
    output = repo.git.run("rev-list", "--reverse", "--no-commit-header", "--format=%B%x00", *ends, "--")
    found = [message.strip() for message in output.decode(errors="replace").split("\0")[:-1]]
    return len(found), found[-_MOST_MESSAGES:]


def _lookup(repo: Repository, name: str) -> str | None:
    if name.startswith(":/"):  # a search of the messages would take the suffix for part of its pattern
        name = repo.git.ask("rev-parse", "--verify", "-q", "--end-of-options", name) or ""
    found = repo.git.ask("rev-parse", "--verify", "-q", "--end-of-options", f"{name}^{{commit}}")
    return found if found and not found.startswith("^") else None


def _shallow(repo: Repository) -> bool:
    return repo.git.text("rev-parse", "--is-shallow-repository") == "true"


def _commit(repo: Repository, name: str) -> str:
    if found := _lookup(repo, name):
        return found
    if not repo.git.ask("rev-list", "-1", "--all"):
        raise UsageError("This repository has no commits yet.", "Commit your work, then review it.")
    cause = f"'{one_line(name, 80)}' is not a commit in this repository."
    ancestor = re.fullmatch(r"(.+?)(?:[~^]\d*)+", name)
    if ancestor and (start := _lookup(repo, ancestor[1])):
        if _shallow(repo):
            raise UsageError(f"'{one_line(name, 80)}' is beyond the history of this shallow clone.", _DEEPEN)
        depth = repo.git.text("rev-list", "--count", "--first-parent", start, "--")
        raise UsageError(cause, f"The whole history of {ancestor[1]} is {ancestor[1]}~{depth}..{ancestor[1]}.")
    raise UsageError(cause, "Find the right name with `git log --oneline --all`, or `git fetch` it first.")


def _parent(repo: Repository, commit: str) -> str:
    # In a shallow clone the oldest commit looks like a root to everything but cat-file.
    headers = repo.git.text("cat-file", "commit", commit).partition("\n\n")[0]
    parent = re.search(r"^parent (\w+)$", headers, re.MULTILINE)
    if not parent:
        return repo.empty_tree
    if not _lookup(repo, parent[1]):
        raise UsageError(f"The parent of {commit[:12]} is missing from this shallow clone.", _DEEPEN)
    return parent[1]


def _range(repo: Repository, target: str) -> Span:
    start, end = (name or "HEAD" for name in re.split(r"\.\.\.?", target, maxsplit=1))
    head = _commit(repo, end)
    other = _lookup(repo, start)
    if other is None and len(start) >= 7 and repo.empty_tree.startswith(start):
        return Span(target, repo.empty_tree, head)
    if other is None and (root := _root_below(repo, start)):
        _merge_base(repo, root, head, start, end)
        return Span(target, repo.empty_tree, head)
    other = other or _commit(repo, start)
    base = _merge_base(repo, other, head, start, end)
    why = f"{end} adds no commit to {start}." + (f" Did you mean {end}..{start}?" if other != head else "")
    return Span(target, base, head, why_empty=why if base == head else None)


def _root_below(repo: Repository, name: str) -> str | None:
    """The root commit, if `name` is the parent that it lacks: HEAD~3 in a history of three commits."""
    step = re.fullmatch(r"(.+)(?:~(\d{0,9})|\^1?)", name)
    if not step or step[2] == "0":
        return None
    child = _lookup(repo, f"{step[1]}~{int(step[2] or 1) - 1}")
    return child if child and _parent(repo, child) == repo.empty_tree else None


def _merge_base(repo: Repository, one: str, other: str, one_name: str, other_name: str) -> str:
    if base := repo.git.ask("merge-base", one, other):
        return base
    way_out = _DEEPEN if _shallow(repo) else "Name a base that the change is built on."
    raise UsageError(f"{one_name} and {other_name} have no merge base here.", way_out)


def _is_branch(repo: Repository, name: str) -> bool:
    if re.fullmatch(r"@|[A-Z_]*HEAD", name) or name.startswith("-"):
        return False
    # A tag of the same name wins, as it does in git.
    full = repo.git.ask("rev-parse", "--verify", "-q", "--symbolic-full-name", "--end-of-options", name) or ""
    return full.startswith(("refs/heads/", "refs/remotes/"))


def _default_base(repo: Repository) -> str:
    remotes = sorted(repo.git.text("remote").split(), key=lambda remote: remote != "origin")
    for remote in remotes:
        default = repo.git.ask("symbolic-ref", "-q", "--short", f"refs/remotes/{remote}/HEAD")
        if default and _lookup(repo, default):
            return default
    for name in ("main", "master", *(f"{remote}/{name}" for remote in remotes for name in ("main", "master"))):
        if _lookup(repo, name):
            return name
    raise UsageError("There is no default branch, main or master to compare with.", "Name one with --base.")


def _branch(repo: Repository, name: str, base_name: str | None) -> Span:
    head = _commit(repo, name)
    base_name = base_name or _default_base(repo)
    base = _merge_base(repo, _commit(repo, base_name), head, base_name, name)
    why = f"{name} adds no commit to {base_name}. To review its last commit: git debate review {name}~1..{name}"
    branch = name if _is_branch(repo, name) else None
    return Span(f"{base_name}..{name}", base, head, branch, why if base == head else None)


def _current_branch(repo: Repository, base_name: str | None) -> Span:
    span = _branch(repo, repo.git.ask("symbolic-ref", "-q", "--short", "HEAD") or "HEAD", base_name)
    if span.why_empty and repo.git.run("status", "--porcelain", "-z", "--", ":(exclude).debate"):
        raise UsageError(
            "This branch adds no commit, and uncommitted work cannot be reviewed.",
            "Commit it, then run `git debate review HEAD`.",
        )
    return span
