"""What a push of a branch would bring, going by the remote-tracking refs. The remote itself is not asked."""

from functools import cached_property

from git_debate.repo.bases import HEADS, REMOTES
from git_debate.repo.destination import Destination, Outgoing
from git_debate.repo.git import Repository
from git_debate.repo.pushes import Update


def push_remote(repo: Repository, branch: str | None) -> str | None:
    remotes = repo.git.text("remote").split()
    named = repo.git.text("for-each-ref", "--format=%(push:remotename)", HEADS + branch) if branch else ""
    return next((remote for remote in (named, "origin", *remotes) if remote in remotes), None)


def expected_push(repo: Repository, remote: str, branch: str | None, head: str) -> Outgoing | None:
    """None if the remote has it all."""
    destination = _AsLastFetched(repo, remote, repo.git.ask("remote", "get-url", remote) or "")
    local = HEADS + branch if branch else "HEAD"
    tracking = repo.git.text("for-each-ref", "--format=%(push)", local) if branch else ""
    name = tracking.removeprefix(f"{REMOTES}{remote}/") or branch or "HEAD"
    old = destination._advertised.get(HEADS + name)
    return next(iter(destination.outgoing([Update(local, head, HEADS + name, old)])), None)


class _AsLastFetched(Destination):
    @cached_property
    def _listing(self) -> list[list[str]] | None:
        prefix = f"{REMOTES}{self.remote}/"
        tips = {ref.removeprefix(prefix): tip for ref, tip in self._branches.tips.items() if ref.startswith(prefix)}
        rows = [[tip, HEADS + name] for name, tip in tips.items() if name != "HEAD"]
        default = self.repo.git.ask("symbolic-ref", "-q", f"{prefix}HEAD") if "HEAD" in tips else None
        return [*rows, [f"ref: {HEADS}{default.removeprefix(prefix)}", "HEAD"]] if default else rows
