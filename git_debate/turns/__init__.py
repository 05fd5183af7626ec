"""Doing what a format asks for: a seat's turn, or a run of a script."""

import threading
from collections.abc import Callable, Mapping

from git_debate.core.events import Done, Moved, Surveyed
from git_debate.core.record import Record
from git_debate.core.replay import Ask, Job, Surveying
from git_debate.core.rerun import reusable_move
from git_debate.core.running import Running
from git_debate.core.topic import SeatSpec
from git_debate.repo.git import Repository
from git_debate.seats.base import Seat
from git_debate.store import Debate
from git_debate.turns.calls import Calls
from git_debate.turns.scripts import ScriptRunner


class Turns:
    def __init__(
        self,
        repo: Repository,
        debate: Debate,
        seats: Mapping[SeatSpec, Seat],
        timeout: float,
        repeats: Record | None,
        scope: Callable[[Surveying], Surveyed] | None = None,
    ) -> None:
        """`scope` makes the topic of the review of what a plan has built."""
        self._repo = repo
        self._timeout = timeout
        self._scope = scope
        self._debate = debate
        self._repeats = repeats
        self._stop = threading.Event()
        self.calls = Calls(repo, debate, seats, timeout, self._stop)
        self._runners: dict[str, ScriptRunner] = {}  # by the head of their topic
        self._mutex = threading.Lock()

    @property
    def _scripts(self) -> ScriptRunner:
        """Once a plan's code is under review, that is the change for which scripts are built and masked."""
        record = self._debate.record
        review = record.review_of_the_build
        topic = review or record.topic
        with self._mutex:
            if topic.change.head not in self._runners:
                diffs = self.calls.within(review).diffs
                self._runners[topic.change.head] = ScriptRunner(self._repo, topic, diffs, self._timeout, self._stop)
            return self._runners[topic.change.head]

    def play(self, wanted: Job) -> Done:
        if isinstance(wanted, Ask):
            return self.calls.within(wanted.review).make(wanted)
        done: Done
        if isinstance(wanted, Surveying) and wanted.for_review:
            assert self._scope
            done = self._scope(wanted)
        elif isinstance(wanted, Surveying):
            done = self._scripts.survey(wanted)
        else:
            running = Running(wanted.script, wanted.commit)
            with self.calls.slots.taken(self._stop, running):
                done = self._scripts.run(wanted, running.building)
        self._debate.append(done)
        return done

    def running(self) -> list[Running]:
        return self.calls.slots.running

    def reusable(self, ask: Ask) -> Moved | None:
        return reusable_move(self._repeats, self._debate.record, ask) if self._repeats else None

    def stop(self) -> None:
        self._stop.set()
