"""From what the user typed to two object ids."""

import re

from msgspec import Struct
from msgspec.structs import replace

from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.core.topic import PullRequest, Source
from git_debate.repo.bases import HEADS, Branches, base_from, foundations, lookup, short
from git_debate.repo.git import Repository
from git_debate.repo.trees import is_ancestor
from git_debate.repo.versions import revision_range
from git_debate.repo.worktree import Status, commit_tree, listed, read_status, write_tree

_DEEPEN = "Fetch more history with `git fetch --unshallow`."
MAX_MESSAGES = 50


class Span(Struct, frozen=True):
    target: str
    base: str  # a commit, or the empty tree
    head: str
    branch: str | None = None
    why_empty: str | None = None  # what to say if it changes no file
    source: Source = Source.COMMITS
    title: str | None = None  # for a change of several commits
    notices: tuple[str, ...] = ()
    pull: PullRequest | None = None


def resolve(repo: Repository, target: str, base: str | None) -> Span:
    if ".." in target and not target.startswith(":/"):
        if base:
            raise UsageError("A range names its own base.", "Leave out --base, or give a branch as the target.")
        return _range(repo, target)
    if base or _branch_ref(repo, target):
        return _branch(repo, target, base)
    head = require_commit(repo, target.removesuffix("^!"))
    return Span(target, _parent(repo, head), head, _branch_at(repo, head, target.removesuffix("^!")))


def messages(repo: Repository, span: Span) -> tuple[int, list[str]]:
    """How many commits there are, and the messages of the latest, oldest first."""
    ends = revision_range(repo, [span.base], span.head)
    output = repo.git.run("rev-list", "--reverse", "--no-commit-header", "--format=%B%x00", *ends, "--")
    found = [message.strip() for message in output.decode(errors="replace").split("\0")[:-1]]
    if span.source is not Source.COMMITS:
        found.pop()  # the head is ours
    return len(found), found[-MAX_MESSAGES:]


def own_subjects(repo: Repository, base: str, head: str) -> list[str]:
    """Those of the commits that are no merges, oldest first."""
    flags = ("--reverse", "--topo-order", "--no-merges", "--no-commit-header", "--format=%s")
    output = repo.git.run("rev-list", *flags, *revision_range(repo, [base], head), "--")
    return [line for line in output.decode(errors="replace").split("\n") if line]


def _shallow(repo: Repository) -> bool:
    return repo.git.text("rev-parse", "--is-shallow-repository") == "true"


def require_commit(repo: Repository, name: str) -> str:
    if found := lookup(repo, name):
        return found
    if not repo.git.ask("rev-list", "-1", "--all"):
        raise UsageError("This repository has no commits yet.", "Commit your work, then review it.")
    cause = f"'{one_line(name, 80)}' is not a commit in this repository."
    ancestor = re.fullmatch(r"(.+?)(?:[~^]\d*)+", name)
    if ancestor and (start := lookup(repo, ancestor[1])):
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
    if not lookup(repo, parent[1]):
        raise UsageError(f"The parent of {commit[:12]} is missing from this shallow clone.", _DEEPEN)
    return parent[1]


def _range(repo: Repository, target: str) -> Span:
    start, end = (name or "HEAD" for name in re.split(r"\.\.\.?", target, maxsplit=1))
    head = require_commit(repo, end)
    other, branch = lookup(repo, start), _branch_at(repo, head, end)
    if other is None and len(start) >= 7 and repo.empty_tree.startswith(start):
        return Span(target, repo.empty_tree, head, branch)
    if other is None and (root := _root_below(repo, start)):
        _merge_base(repo, root, head, start, end)
        return Span(target, repo.empty_tree, head, branch)
    other = other or require_commit(repo, start)
    base = _merge_base(repo, other, head, start, end)
    why = f"{end} adds no commit to {start}." + (f" Did you mean {end}..{start}?" if other != head else "")
    return Span(target, base, head, branch, why if base == head else None)


def _root_below(repo: Repository, name: str) -> str | None:
    """The root commit, if `name` is the parent that it lacks: HEAD~3 in a history of three commits."""
    step = re.fullmatch(r"(.+)(?:~(\d{0,9})|\^1?)", name)
    if not step or step[2] == "0":
        return None
    child = lookup(repo, f"{step[1]}~{int(step[2] or 1) - 1}")
    return child if child and _parent(repo, child) == repo.empty_tree else None


def _merge_base(repo: Repository, one: str, other: str, one_name: str, other_name: str) -> str:
    if base := repo.git.ask("merge-base", one, other):
        return base
    raise _unrelated(repo, one_name, other_name)


def _unrelated(repo: Repository, one_name: str, other_name: str) -> UsageError:
    way_out = _DEEPEN if _shallow(repo) else "Name a base that the change is built on."
    return UsageError(f"{one_name} and {other_name} have no merge base here.", way_out)


def _branch_ref(repo: Repository, name: str) -> str | None:
    if re.fullmatch(r"@|[A-Z_]*HEAD", name) or name.startswith("-"):
        return None
    # A tag of the same name wins, as it does in git.
    full = repo.git.ask("rev-parse", "--verify", "-q", "--symbolic-full-name", "--end-of-options", name) or ""
    return full if full.startswith((HEADS, "refs/remotes/")) else None


def _branch(repo: Repository, name: str, base_name: str | None) -> Span:
    head = require_commit(repo, name)
    full = _branch_ref(repo, name)
    branch = _branch_at(repo, head, full or name)
    if base_name:
        base = _merge_base(repo, require_commit(repo, base_name), head, base_name, name)
    else:
        base_name, base = _usual_base(repo, name, head, branch)
    why = f"{name} adds no commit to {base_name}. To review its last commit: git debate review {name}~1..{name}"
    return Span(f"{base_name}..{name}", base, head, branch, why if base == head else None, title=name if full else None)


def _usual_base(repo: Repository, name: str, head: str, branch: str | None) -> tuple[str, str]:
    """A name for it, and the commit: all that the head has from a default branch or from its parent."""
    branches = Branches(repo)
    trunks = branches.trunks(branch)
    if not trunks:
        raise UsageError("There is no default branch, main or master to compare with.", "Name one with --base.")
    named = {ref: branches.tips[ref] for ref in trunks}
    if branch and (parent := branches.parent(branch, head, trunks)):
        named = dict([parent]) | named
    commits = foundations(repo, head, named.values())
    if not commits:
        raise _unrelated(repo, short(trunks[0]), name)
    holding = (ref for ref, tip in named.items() if len(named) == 1 or any(is_ancestor(repo, c, tip) for c in commits))
    return short(next(holding)), base_from(repo, commits)


def _branch_at(repo: Repository, head: str, named: str) -> str | None:
    """The local branch whose tip this is: the one named, else the current one, else the only one."""
    listing = repo.git.text("for-each-ref", f"--points-at={head}", "--format=%(HEAD)%(refname)", HEADS)
    marks = {line[1:].removeprefix(HEADS): line[0] for line in listing.split("\n") if line}
    chosen = [name for name in marks if named in (name, f"heads/{name}", HEADS + name)]
    chosen = chosen or [name for name, mark in marks.items() if mark == "*"] or list(marks)
    return chosen[0] if len(chosen) == 1 else None


def current_branch(repo: Repository) -> str | None:
    return (repo.git.ask("symbolic-ref", "-q", "HEAD") or "").removeprefix(HEADS) or None


def current(repo: Repository, base_name: str | None, paths: tuple[str, ...]) -> Span:
    """The current branch; where it adds no commit, or nothing says what it adds, the uncommitted work."""
    status = read_status(repo)
    born = lookup(repo, "HEAD")
    if status.dirty and not (born and (base_name or Branches(repo).trunks(current_branch(repo)))):
        span = _uncommitted(repo, status, Source.WORKTREE, None)
        why = "There is no default branch to compare with, so no commit is reviewed. Name one with --base."
        return replace(span, notices=(*span.notices, why)) if born else span
    span = _branch(repo, repo.git.ask("symbolic-ref", "-q", "--short", "HEAD") or "HEAD", base_name)
    if span.why_empty:
        if status.dirty:
            return _uncommitted(repo, status, Source.WORKTREE, None)
        return replace(span, notices=_left_out(status))
    if status.dirty and (not paths or read_status(repo, paths).dirty):
        compared_with = span.target.partition("..")[0]
        why = f"Uncommitted work is not reviewed. To include it: git debate review --worktree --base {compared_with}"
        return replace(span, notices=(why,))
    return span


def unmerged_work(repo: Repository, branch: str | None) -> Span:
    """All that a branch, or else HEAD, adds to the default one. For that branch itself, without a remote, it is all."""
    head = require_commit(repo, HEADS + branch if branch else "HEAD")
    trunks = [ref for ref in Branches(repo).trunks(branch) if ref != f"{HEADS}{branch}"]
    name = f"{short(trunks[0])}..{branch or 'HEAD'}" if trunks else "the whole history"
    return Span(name, base_from(repo, foundations(repo, head, trunks)), head, branch)


def uncommitted(repo: Repository, source: Source, base_name: str | None) -> Span:
    return _uncommitted(repo, read_status(repo), source, base_name)


def _uncommitted(repo: Repository, status: Status, source: Source, base_name: str | None) -> Span:
    staged = source is Source.STAGED
    target, tip = "staged changes" if staged else "uncommitted work", lookup(repo, "HEAD")
    head = commit_tree(repo, write_tree(repo, status, staged), tip, target.capitalize())
    base = tip or repo.empty_tree
    why = "there is no uncommitted work."
    if staged:
        why = "nothing is staged." + (" To review the work tree, use --worktree." if status.dirty else "")
    if base_name:
        base = _merge_base(repo, require_commit(repo, base_name), require_commit(repo, "HEAD"), base_name, "HEAD")
        target = f"{base_name}..HEAD and {target}"
    return Span(target, base, head, current_branch(repo), why, source, notices=() if staged else _left_out(status))


def _left_out(status: Status) -> tuple[str, ...]:
    notices = []
    if status.nested:
        notices.append(
            f"Work inside other repositories is not reviewed: {listed(status.nested)}. Review it from there."
        )
    if status.withheld:
        notices.append(f"These untracked files hold credentials, so they are left out: {listed(status.withheld)}.")
    return tuple(notices)
