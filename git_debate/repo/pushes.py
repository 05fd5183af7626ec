"""From what git tells a pre-push hook to the changes that the push would send."""

import re
from collections.abc import Mapping

from msgspec import Struct

from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.repo.git import Repository
from git_debate.repo.targets import lookup

_LINE = re.compile(r"(.+) ([0-9a-f]{40,64}) (\S+) ([0-9a-f]{40,64})")  # the local ref is as typed, spaces included


class Update(Struct, frozen=True):
    local_ref: str
    local: str
    remote_ref: str
    remote: str | None


class Outgoing(Struct, frozen=True):
    base: str  # a commit that the remote has, or the empty tree
    head: str
    name: str  # the head's local branch, or else its id

    @property
    def target(self) -> str:
        return f"{self.base[:12]}..{self.name}"


def read_updates(text: str) -> list[Update]:
    updates = []
    for line in filter(None, map(str.strip, text.split("\n"))):
        if not (match := _LINE.fullmatch(line)):
            raise UsageError(
                f"'{one_line(line, 80)}' is not a line that git gives a pre-push hook.", "Pass git's input on as it is."
            )
        updates.append(Update(match[1], match[2], match[3], match[4]))
    return updates


def pre_commit_updates(env: Mapping[str, str]) -> list[Update]:
    """The framework tells of one ref, and leaves out both commits for a push that includes the root."""
    local_ref = env.get("PRE_COMMIT_LOCAL_BRANCH", "")
    local = env.get("PRE_COMMIT_TO_REF") or local_ref
    if not local:
        raise UsageError("pre-commit named no push.", "Use `git debate review` to review without pushing.")
    return [Update(local_ref, local, env.get("PRE_COMMIT_REMOTE_BRANCH", ""), env.get("PRE_COMMIT_FROM_REF"))]


def outgoing(repo: Repository, updates: list[Update], remote: str) -> list[Outgoing]:
    """One for each distinct change. Deletions, notes and commits that the remote has already give none."""
    updates = [u for u in updates if u.local.strip("0") and not u.remote_ref.startswith("refs/notes/")]
    if not updates:
        return []
    there = [*filter(None, (lookup(repo, u.remote) for u in updates if u.remote and u.remote.strip("0")))]
    there.append(_tracking(repo, remote))
    found: dict[str, Outgoing] = {}
    # A branch goes before a tag on the same commit, since revisions can be applied to it.
    for update in sorted(updates, key=lambda update: not update.local_ref.startswith("refs/heads/")):
        head = _peeled(repo, update.local)
        if head and head not in found and (base := _base(repo, head, there)):
            branch = update.local_ref.startswith("refs/heads/") and lookup(repo, update.local_ref) == head
            short = repo.git.text("rev-parse", "--abbrev-ref=strict", update.local_ref) if branch else head
            found[head] = Outgoing(base, head, short)
    return list(found.values())


def _peeled(repo: Repository, name: str) -> str | None:
    """None for a tag of a blob or a tree. What cannot be found at all is an error, not an empty push."""
    if not (commit := lookup(repo, name)) and repo.git.ask("cat-file", "-e", "--end-of-options", name) is None:
        raise UsageError(f"'{one_line(name, 80)}' is being pushed, but is not in this repository.", "Push again.")
    return commit


def _tracking(repo: Repository, remote: str) -> str:
    """What stands for the remote's commits. For a URL that no remote has, the best guess is any remote's."""
    urls = [line.split("\t") for line in repo.git.text("remote", "-v").splitlines()]
    named = (name for name, url in urls if remote in (name, url.rpartition(" (")[0]))
    return f"--remotes={name}" if (name := next(named, None)) else "--remotes"


def _base(repo: Repository, head: str, there: list[str]) -> str | None:
    """Of the remote's commits that the new ones build on, the nearest. A merge gives several."""
    lines = repo.git.text("rev-list", "--boundary", head, "--not", *there, "--").split()
    boundary = [line[1:] for line in lines if line[0] == "-"]
    if len(boundary) == len(lines):
        return None
    if len(boundary) > 1:
        boundary.sort(key=lambda commit: int(repo.git.text("rev-list", "--count", head, f"^{commit}", "--")))
    return boundary[0] if boundary else repo.empty_tree
