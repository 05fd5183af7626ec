"""Stopping the reviews that hooks have left running."""

from collections.abc import Collection

from git_debate.activity import Activities, Activity, Cause
from git_debate.core.errors import UsageError
from git_debate.files import write_atomically
from git_debate.repo.bases import lookup
from git_debate.repo.git import Repository

_SECONDS_TO_END = 20


def stop_reviews(repo: Repository, causes: Collection[Cause] = (Cause.COMMIT, Cause.PUSH)) -> list[str]:
    """In every work tree of this clone. Gives a line for each that it has stopped."""
    activities = Activities(repo.state_dir)
    # The worker for a commit that has only just been made may not have entered itself yet.
    if repo.state_dir.is_dir():
        write_atomically(repo.state_dir / "stopped", (lookup(repo, "HEAD") or "").encode())
    detached = [activity for activity in activities.all() if activity.cause in causes]
    # One that waits for another would begin as soon as that had ended.
    detached.sort(key=lambda activity: bool(activity.head))
    stuck = [activity for activity in detached if not activities.stop(activity, _SECONDS_TO_END)]
    if stuck:
        processes = " ".join(str(activity.pid) for activity in stuck)
        raise UsageError("A review was asked to stop, and has not done so.", f"End it with `kill -9 {processes}`.")
    return list(dict.fromkeys(map(_stopped, detached)))


def was_stopped_at(repo: Repository, head: str) -> bool:
    path = repo.state_dir / "stopped"
    return path.is_file() and path.read_text() == head


def _stopped(activity: Activity) -> str:
    if activity.folder:
        return f"Stopped {activity.debate}. What it found is kept, and a push goes on from there."
    return f"Stopped the review of {activity.branch or 'HEAD'} before it began."
