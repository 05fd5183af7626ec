"""Doing what a format asks for: a seat's turn, or a run of a script."""

import threading
from collections.abc import Mapping

from git_debate.core.events import Failed, Moved, Tried
from git_debate.core.replay import Ask, ScriptRun
from git_debate.core.topic import SeatSpec
from git_debate.repo.git import Repository
from git_debate.seats.base import Seat
from git_debate.store import Debate
from git_debate.turns.calls import Calls
from git_debate.turns.scripts import ScriptRunner


class Turns:
    def __init__(self, repo: Repository, debate: Debate, seats: Mapping[SeatSpec, Seat], timeout: float) -> None:
        self._debate, self._stop = debate, threading.Event()
        self.calls = Calls(repo, debate, seats, timeout, self._stop)
        self._trials = ScriptRunner(repo, debate.record.topic, self.calls.diffs, timeout, self._stop)

    def play(self, wanted: Ask | ScriptRun) -> Moved | Failed | Tried:
        if isinstance(wanted, Ask):
            return self.calls.make(wanted)
        self._debate.append(tried := self._trials.run(wanted))
        return tried

    def stop(self) -> None:
        self._stop.set()
