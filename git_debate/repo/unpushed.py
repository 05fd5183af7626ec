"""What a push of a branch would bring, as far as this clone can tell without asking anybody."""

from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from git_debate.repo.bases import HEADS, REMOTES, base_from, foundations, lookup
from git_debate.repo.destination import Destination, Outgoing
from git_debate.repo.git import Repository
from git_debate.repo.pushes import Update

_OLD = "old-commits"


def branch_of(repo: Repository, ref: str) -> str | None:
    """None for a detached HEAD, or a commit."""
    name = repo.git.ask("rev-parse", "--verify", "-q", "--symbolic-full-name", "--end-of-options", ref) or ""
    return name.removeprefix(HEADS) if name.startswith(HEADS) else None


def unpushed_work(repo: Repository, branch: str | None, commit: str = "HEAD") -> Outgoing | None:
    """That of the branch or, without one, of the commit. None if there is none, or the branch is gone."""
    head = lookup(repo, HEADS + branch if branch else commit)
    if head is None:
        return None
    remote, name = _usual_destination(repo, branch)
    destination = _AsLastFetched(repo, remote, "")
    if not destination.branches:
        return _since_the_first_request(repo, head, branch)
    return destination.receiving(head, branch, name)


def next_push(repo: Repository, branch: str | None, head: str) -> tuple[str | None, Outgoing | None]:
    """The remote, if there is any, and all that a push would bring to it."""
    remote, name = _usual_destination(repo, branch)
    if remote not in repo.git.text("remote").split():
        return None, None
    return remote, _AsLastFetched(repo, remote, "").receiving(head, branch, name)


def note_what_is_old(repo: Repository, but_the_tip_of: str | None = None) -> None:
    """Where no remote tells what is new, it is what has been committed since background reviews were set up."""
    path = repo.state_dir / _OLD
    if path.exists():
        return
    tips = set(repo.git.text("rev-parse", "--branches").split())
    if new := but_the_tip_of and lookup(repo, but_the_tip_of):
        tips = (tips - {new}) | set(repo.git.text("rev-parse", f"{new}^@").split())
    repo.state_dir.mkdir(exist_ok=True)
    with path.open("a") as file:
        file.write("".join(f"{tip}\n" for tip in sorted(tips)))


def forget_what_is_old(repo: Repository) -> None:
    (repo.state_dir / _OLD).unlink(missing_ok=True)


def _since_the_first_request(repo: Repository, head: str, branch: str | None) -> Outgoing | None:
    path = repo.state_dir / _OLD
    if not path.is_file():
        return None
    had = foundations(repo, head, repo.commits_among(path.read_text().split()))
    if had == [head]:
        return None
    return Outgoing(head, branch, base_from(repo, had), tuple(had) or (repo.empty_tree,))


def _usual_destination(repo: Repository, branch: str | None) -> tuple[str, str]:
    """The remote, and the branch there, that a plain `git push` would update."""
    fields = "--format=%(push:remotename)%00%(push)"
    row = repo.git.text("for-each-ref", fields, HEADS + branch) if branch else ""
    remote, _, tracking = row.partition("\0")
    if remote in ("", "."):
        remotes = repo.git.text("remote").split()
        remote = "origin" if "origin" in remotes or not remotes else remotes[0]
    prefix = f"{REMOTES}{remote}/"
    return remote, tracking.removeprefix(prefix) if tracking.startswith(prefix) else branch or "HEAD"


@dataclass
class _AsLastFetched(Destination):
    """Asking the remote could bring up a prompt for a password, so its tracking refs answer for it."""

    def receiving(self, head: str, branch: str | None, name: str) -> Outgoing | None:
        """What it would get if its branch of this name were moved to the head."""
        update = Update(HEADS + branch if branch else "HEAD", head, HEADS + name, self.branches.get(HEADS + name))
        return next((replace(change, notices=()) for change in self.outgoing([update])), None)

    @cached_property
    def branches(self) -> dict[str, str]:
        prefix = f"{REMOTES}{self.remote}/"
        tracked = {ref: tip for ref, tip in self._branches.tips.items() if ref.startswith(prefix)}
        return {HEADS + ref.removeprefix(prefix): tip for ref, tip in tracked.items() if ref != f"{prefix}HEAD"}

    @cached_property
    def _listing(self) -> list[list[str]] | None:
        prefix = f"{REMOTES}{self.remote}/"
        default = self.repo.git.ask("symbolic-ref", "-q", f"{prefix}HEAD")
        named = [[f"ref: {HEADS}{default.removeprefix(prefix)}", "HEAD"]] if default else []
        return [*named, *([tip, ref] for ref, tip in self.branches.items())]

    def _fetched(self, ref: str, tip: str) -> str | None:
        return None
