"""The detached process that makes a review for a hook. It ends with that review, so there is no daemon."""

import os
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from git_debate.activity import Activities, Activity, Cause, Presence
from git_debate.app import background, glance, notices
from git_debate.app.clearance import Wording, clear
from git_debate.app.detached import AfterCommit, ForPush, Job, Relay
from git_debate.app.following import is_in_earnest, take_turn
from git_debate.core.errors import UsageError
from git_debate.core.record import Record
from git_debate.repo.destination import Outgoing
from git_debate.repo.git import Repository

_POLL_SECONDS = 0.1


def work(job: Job, channel: int | None, wording: Wording) -> None:
    # The shim's shell ignores these, and tests that inherited that could come out otherwise than in the foreground.
    signal.signal(signal.SIGHUP, signal.getsignal(signal.SIGTERM))
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    relay = Relay(channel)
    repo = Repository.find()
    if isinstance(job, ForPush):
        mine = Activity(Cause.PUSH, str(repo.top), job.change.branch)
    else:
        mine = Activity(Cause.COMMIT, str(repo.top), job.branch)
    with Activities(repo.state_dir).entered(mine) as presence, _ending_when_unwanted(presence):
        worker = _Worker(repo, presence, relay)
        try:
            ended = worker.for_push(job) if isinstance(job, ForPush) else worker.after_commit(job)
        except Exception as error:  # noqa: BLE001 (it is passed on to the hook, or announced)
            ended = worker.failed(error)
        if not worker.gave_way:
            worker.leave_word(ended, wording)


class _Worker:
    """Each review gives what there is to announce."""

    def __init__(self, repo: Repository, presence: Presence, relay: Relay) -> None:
        self._repo = repo
        self._presence = presence
        self._relay = relay
        self._change: Outgoing | None = None  # what it has had its turn for
        self.gave_way = False

    def for_push(self, job: ForPush) -> Record | UsageError | None:
        from git_debate.app.push_review import PushReview

        ends = time.monotonic() + job.seconds
        if not self._take_turn(job.change.base, job.change.head, is_in_earnest):
            return None
        self._change = job.change
        result = PushReview(self._repo, job.change, self._relay, ends, self._presence).result()
        self._relay.reply(result)
        return result.error or (result.record if result.record and not result.record.cached else None)

    def after_commit(self, job: AfterCommit) -> Record | UsageError | None:
        ends = time.monotonic() + background.delay(self._repo)
        while time.monotonic() < ends:
            if self._is_superseded():
                return None
            time.sleep(_POLL_SECONDS)
        # The branch may be pushed, reset or deleted during the wait for a turn.
        while (change := background.unpushed(self._repo, job.branch, job.commit)) and change != self._change:
            if not self._take_turn(change.base, change.head, lambda _: True):
                return None
            self._change = change
        return background.review(self._repo, change, self._relay, self._presence) if change else None

    def failed(self, error: Exception) -> UsageError:
        if isinstance(error, UsageError):
            self._relay.reply(error)
            return error
        # The hook reports it as its own. Not every exception can be sent as it is.
        summary = f"{type(error).__name__}: {error}"
        sent = error if isinstance(error, OSError) else RuntimeError(summary)
        if sent is not error:
            sent.add_note("".join(traceback.format_exception(error)))
        self._relay.reply(sent)
        return UsageError(f"There was an unexpected error ({summary}).", "Run `git debate review` to see more.")

    def leave_word(self, ended: Record | UsageError | None, wording: Wording) -> None:
        """For the user, for their prompt and for their next push."""
        repo, branch = self._repo, self._presence.activity.branch
        background.note_failure(repo, branch, ended if isinstance(ended, UsageError) else None)
        if self._relay.was_heard:
            return
        if ended:
            notices.announce(repo, branch, ended)
        if self._change and (outlook := glance.refresh(repo, branch)):
            clear(repo, self._change, outlook, Relay(None), wording)

    def _take_turn(self, base: str, head: str, minds: Callable[[Activity], bool]) -> bool:
        return take_turn(self._repo, self._presence, base, head, self._relay, minds, self._is_superseded)

    def _is_superseded(self) -> bool:
        """Until it has begun, it gives way to a later one of its kind for the same branch, which has the same work."""
        mine = self._presence.activity

        def supersedes(other: Activity) -> bool:
            return other.began > mine.began and other.cause is mine.cause and other.is_for(mine.branch, mine.top)

        self.gave_way = not self._relay.is_heard and any(map(supersedes, Activities(self._repo.state_dir).all()))
        return self.gave_way


@contextmanager
def _ending_when_unwanted(presence: Presence) -> Iterator[None]:
    done = threading.Event()

    def watch() -> None:
        while not done.wait(_POLL_SECONDS):
            if not presence.is_wanted:
                os.kill(os.getpid(), signal.SIGTERM)
                return

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
