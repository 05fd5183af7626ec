"""Waiting for reviews that other processes are making, and showing them meanwhile."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from msgspec.structs import replace

from git_debate.activity import Activities, Activity, Cause, Presence
from git_debate.app.frontend import Frontend
from git_debate.core.errors import UsageError
from git_debate.core.record import Record
from git_debate.core.topic import Topic
from git_debate.repo.git import GitError, Repository
from git_debate.repo.versions import versions_in_history
from git_debate.store import EVENTS, read_folder

if TYPE_CHECKING:
    from git_debate.runner import Watcher

_POLL_SECONDS = 0.1


def wait_for(repo: Repository, frontend: Frontend, debate: str | None = None, branch: str | None = None) -> None:
    """Until this debate has stopped running or, without one, until this branch's reviews have ended."""
    activities = Activities(repo.state_dir)

    def is_awaited(activity: Activity) -> bool:
        if debate:
            return activity.debate == debate
        return is_in_earnest(activity) and activity.is_for(branch, str(repo.top))

    has_told = False
    while awaited := list(filter(is_awaited, everything := activities.all())):
        first = max(awaited, key=lambda activity: bool(activity.folder))
        if not first.head and not all(map(is_in_earnest, everything)):
            return  # it may be waiting for a command that stands at its prompt
        if not (first.folder or has_told):
            frontend.tell("Waiting for the review of your latest commit to begin.")
        has_told = True
        _follow(activities, first, frontend)


def is_in_earnest(activity: Activity) -> bool:
    """A command that has no debate yet may stand at its prompt for hours, and one without commits is no review."""
    return activity.cause is not Cause.COMMAND or bool(activity.folder and activity.head)


def take_turn(
    repo: Repository,
    presence: Presence,
    base: str,
    head: str,
    frontend: Frontend,
    minds: Callable[[Activity], bool] = lambda _: True,
    gives_up: Callable[[], bool] = lambda: False,
) -> bool:
    """Wait while others review the same work, so that nothing is read twice, and then make them wait in turn.

    Only those whom it `minds` are waited for. False if it `gives_up` first.
    """
    activities = Activities(repo.state_dir)
    mine = replace(presence.activity, base=base, head=head)
    overlaps = overlap_with(repo, mine)
    while not gives_up():
        with activities.locked():
            others = [each for each in activities.all() if each.began != mine.began]
            first = next((each for each in others if minds(each) and overlaps(each)), None)
            if first is None:
                presence.update(mine)
                return True
            if presence.activity.head:  # two that each held a turn would wait for each other for ever
                presence.update(replace(mine, base="", head=""))
        _follow(activities, first, frontend, gives_up)
    return False


@contextmanager
def turn_in_the_foreground(repo: Repository, topic: Topic, frontend: Frontend) -> Iterator[Presence]:
    """A user who has just committed, and now asks for a review, is shown the one that the hook has begun."""
    change = topic.change

    def would_count(activity: Activity) -> bool:
        if activity.cause is Cause.COMMAND:
            return False
        record = _record_of(activity)
        return record is None or not set(record.topic.reviewers).isdisjoint(topic.reviewers)

    with Activities(repo.state_dir).entered(Activity(Cause.COMMAND, str(repo.top), change.branch)) as presence:
        take_turn(repo, presence, change.base, change.head, frontend, would_count)
        yield presence


def overlap_with(repo: Repository, mine: Activity) -> Callable[[Activity], bool]:
    """Whether another review is of the same work: the same version of a file, or the same file on the same branch."""
    versions = cache(partial(_versions, repo))

    def overlaps(other: Activity) -> bool:
        if not other.head:
            return False
        if other.head == mine.head:
            return True
        ours, theirs = versions(mine.base, mine.head), versions(other.base, other.head)
        if other.branch == mine.branch:
            return not {path for path, _ in ours}.isdisjoint(path for path, _ in theirs)
        return not ours.isdisjoint(theirs)

    return overlaps


def _versions(repo: Repository, base: str, head: str) -> set[tuple[str, str]]:
    try:
        return set(versions_in_history(repo, base, head))
    except GitError:  # a review whose commits are gone is of no use to wait for
        return set()


def _follow(
    activities: Activities, activity: Activity, frontend: Frontend, gives_up: Callable[[], bool] = lambda: False
) -> None:
    """Until it ends, or goes on to something else. One that has no debate yet is only looked at once."""
    record = _record_of(activity)
    if record is None:
        time.sleep(_POLL_SECONDS)
        return
    frontend.tell(f"Joining {record.id}, which is under way.")
    before = Record(record.id, record.events[: activity.events], running=True, path=record.path)
    with frontend.watching(before, no_manual_seat) as (_, watcher):
        tail = _Tail(activity, watcher)
        while activities.now(activity) == activity and not gives_up():
            tail.show_what_is_new()
            time.sleep(_POLL_SECONDS)
        tail.show_what_is_new()


class _Tail:
    def __init__(self, activity: Activity, watcher: "Watcher") -> None:
        self._activity = activity
        self._watcher = watcher
        self._shown = activity.events
        self._size = 0

    def show_what_is_new(self) -> None:
        from git_debate.core.replay import replay
        from git_debate.formats import rules_of

        file = Path(self._activity.folder, EVENTS)
        size = file.stat().st_size if file.exists() else 0
        record = _record_of(self._activity) if size != self._size else None
        if record is None:
            return
        self._size = size
        for event in record.events[self._shown :]:
            self._watcher.show(event)
        self._shown = len(record.events)
        self._watcher.pending(replay(rules_of(record.topic), record).asks if record.running else ())


def _record_of(activity: Activity) -> Record | None:
    """None also where its folder has been cleaned away."""
    try:
        return read_folder(Path(activity.folder)) if activity.folder else None
    except (OSError, UsageError):
        return None


def no_manual_seat() -> NoReturn:
    raise AssertionError("Only the process that runs a debate offers a turn to the seat `me`.")
