"""Finding a debate by its name."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from git_debate.core.errors import UsageError
from git_debate.core.record import Record
from git_debate.core.values import Waiting
from git_debate.history import History
from git_debate.repo.git import Repository
from git_debate.repo.targets import current_branch
from git_debate.store import Debate, Store

if TYPE_CHECKING:
    from git_debate.app.frontend import Frontend

_SECONDS_TO_START = 4


def find_debate(repo: Repository, part: str | None) -> tuple[Store, str]:
    """The folder of a blocker's debate may have been deleted, or be in another work tree. It is written again."""
    store = Store(repo)
    if part and "/" not in part and (remembered := History(repo).record(part)):
        store.restore(remembered)
    return store, store.find(part)


def find_ended(repo: Repository, part: str | None, frontend: "Frontend") -> tuple[Store, str]:
    """For a command that acts on a debate, and so waits for it."""
    from git_debate.app.following import wait_for

    store, name = find_debate(repo, part)
    wait_for(repo, frontend, debate=name)
    return store, name


@contextmanager
def opened_when_ended(repo: Repository, part: str | None, frontend: "Frontend") -> Iterator[Debate]:
    store, name = find_ended(repo, part, frontend)
    with store.open(name) as debate:
        yield debate


def latest_of_the_branch(repo: Repository) -> str:
    """Another branch's debate counts only if this one has none."""
    store = Store(repo)
    latest = store.find(None)
    store.read(latest)  # an older debate must not quietly stand in for one that is damaged
    branches = (current_branch(repo), None)
    return next((record.id for record in latest_first(store) if record.topic.change.branch in branches), latest)


def latest_first(store: Store) -> Iterator[Record]:
    """The debates that this clone began, as far as they can be read."""
    for name in filter(store.is_ours, reversed(store.names())):
        with suppress(UsageError):
            yield store.read(name)


def wait_for_the_branch(repo: Repository, frontend: "Frontend") -> None:
    from git_debate.app.following import wait_for

    branch = current_branch(repo)
    _let_the_commit_hook_start(repo, branch)
    wait_for(repo, frontend, branch=branch)


def _let_the_commit_hook_start(repo: Repository, branch: str | None) -> None:
    """A commit does not wait for its review to begin, so in `git commit && git debate triage` we come first."""
    from git_debate.activity import Activities
    from git_debate.repo.hooks import Hooks

    log = repo.top / repo.git.text("rev-parse", "--git-path", "logs/HEAD")
    if not (log.is_file() and Hooks(repo).reviews_commits):
        return
    activities, moved = Activities(repo.state_dir), log.stat().st_mtime
    while 0 <= time.time() - moved < _SECONDS_TO_START:
        if any(activity.is_for(branch, str(repo.top)) for activity in activities.all()):
            return
        time.sleep(0.05)


def waiting_brief(record: Record, waiting: Waiting) -> str | None:
    path = Path(record.path, waiting.brief)
    # A folder that came with a commit could hold a link to any file of the user's.
    is_ours = path.is_file() and path.resolve() == Path(record.path).resolve() / waiting.brief
    return path.read_bytes().decode(errors="replace") if is_ours else None
