"""Finding a debate by its name."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from git_debate.app.fixes import ready_fix
from git_debate.core.errors import UsageError
from git_debate.core.record import Record
from git_debate.core.topic import Source
from git_debate.core.values import Waiting
from git_debate.history import History
from git_debate.repo.git import Repository
from git_debate.repo.targets import current_branch
from git_debate.store import Debate, Store

if TYPE_CHECKING:
    from git_debate.app.frontend import Frontend

_SECONDS_TO_START = 4


def store_of(repo: Repository) -> Store:
    """This work tree's debates, with what the clone's memory adds to them."""
    return Store(repo, History(repo).record, partial(ready_fix, repo))


def find_debate(repo: Repository, part: str | None) -> tuple[Store, str]:
    """The folder of a blocker's debate may have been deleted, or be in another work tree. It is written again."""
    store = store_of(repo)
    whole_name = _later_review_of_the_branch(repo, store) if part is None else part
    if whole_name and "/" not in whole_name and (remembered := History(repo).record(whole_name)):
        store.restore(remembered)
    return store, store.find(part)


def _later_review_of_the_branch(repo: Repository, store: Store) -> str | None:
    """A hook may have reviewed the branch while another work tree had it checked out."""
    branch, here = current_branch(repo), store.latest_meant()
    if branch is None:
        return None
    since = store.opened_at(here) if here else 0
    history = History(repo)
    with suppress(UsageError):  # a folder can be read although the memory is damaged
        names = [entry.id for entry in history.entries() if entry.at > since]
        records = (history.record(name) for name in reversed(names) if store.hooked_branch(name) == branch)
        return next((record.id for record in records if record and record.opened.at > since), None)
    return None


def has_moved_on(repo: Repository, record: Record) -> bool:
    """Whether the tip of a review's branch is no longer the commit for which its verdict holds."""
    branch = record.topic.change.branch
    if not branch or record.topic.change.source is not Source.COMMITS:
        return False
    tip = repo.git.ask("rev-parse", "--verify", "-q", f"refs/heads/{branch}")
    return tip is not None and tip not in record.heads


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
    store, latest = find_debate(repo, None)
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
