"""What is running in this clone, and how far each debate has got. Nothing here waits for one."""

from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from git_debate.activity import Activities, Activity, Cause
from git_debate.app.glance import just_asked_at
from git_debate.core.errors import UsageError
from git_debate.core.events import Failed, Moved, Started
from git_debate.core.record import Record
from git_debate.core.replay import ScriptRun, replay
from git_debate.repo.git import Repository
from git_debate.store import read_folder


class UnderWay(Struct, frozen=True):
    activity: Activity
    record: Record | None = None  # None until its debate has been opened
    thinking: tuple[Started, ...] = ()  # the calls that have no reply yet
    scripts: tuple[ScriptRun, ...] = ()  # the proofs and tests that are running, or are next

    @property
    def is_waiting(self) -> bool:
        """For commits to stop coming, or for another review of the same work to end."""
        return not (self.activity.head or self.activity.folder)

    @property
    def is_a_review(self) -> bool:
        return self.record is None or self.record.topic.format == "review"

    @property
    def since(self) -> float:
        return self.activity.began / 1e9


def under_way(repo: Repository, branch: str | None) -> list[UnderWay]:
    """Oldest first. A review that a commit on this branch has only just asked for is among them."""
    asked = just_asked_at(str(repo.state_dir), branch)
    activities = Activities(repo.state_dir).all()
    if asked and not any(each.since >= asked for each in map(UnderWay, activities)):
        activities.append(Activity(Cause.COMMIT, str(repo.top), branch, began=int(asked * 1e9)))
    return [_progress_of(activity) for activity in activities]


def _progress_of(activity: Activity) -> UnderWay:
    if activity.folder:
        with suppress(OSError, UsageError):  # its work tree may just have been removed
            record = read_folder(Path(activity.folder))
            return UnderWay(activity, record, _thinking(record, activity.events), _scripts(record))
    return UnderWay(activity)


def _thinking(record: Record, earlier_events: int) -> tuple[Started, ...]:
    """A call that an earlier run began was lost with that run."""
    open_calls = {}
    for event in record.events[earlier_events:]:
        if isinstance(event, Started):
            open_calls[event.key] = event
        elif isinstance(event, Moved | Failed):
            open_calls.pop(event.key, None)
    return tuple(open_calls.values())


def _scripts(record: Record) -> tuple[ScriptRun, ...]:
    """A run is recorded only once it has ended, so the format is asked which it wants."""
    from git_debate.formats import rules_of

    wanted = replay(rules_of(record.topic), record).asks
    return tuple(each for each in wanted if isinstance(each, ScriptRun))
