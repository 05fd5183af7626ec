"""Starting a review in a process of its own, which outlives the hook that wants it, and showing it from the hook.

The worker has a `Relay` for its frontend. It sends each call to the hook, for as long as that listens.
"""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from git_debate.app.following import no_manual_seat
from git_debate.app.frontend import Frontend
from git_debate.core.errors import UsageError
from git_debate.core.events import Event
from git_debate.core.record import Record
from git_debate.repo.destination import Outgoing
from git_debate.repo.git import Repository

if TYPE_CHECKING:
    from git_debate.core.parsed import Query
    from git_debate.core.replay import Ask, Wanted
    from git_debate.core.running import Running
    from git_debate.core.topic import SeatSpec, Topic
    from git_debate.core.values import Outcome
    from git_debate.runner import Referee, Watcher

_SECONDS_TO_END = 10


class AfterCommit(Struct, frozen=True, tag="commit"):
    branch: str | None  # which is reviewed as it stands by then; None for a detached HEAD
    commit: str


class ForPush(Struct, frozen=True, tag="push"):
    change: Outgoing
    seconds: float  # for which the hook will wait


Job = AfterCommit | ForPush


def read_job(text: str) -> Job:
    job: Job = msgspec.convert(json.loads(text), Job)
    return job


def start(repo: Repository, job: Job, channel: int | None = None) -> "subprocess.Popen[bytes]":
    """It has a session of its own and none of our streams, so that nobody who reads those waits for it."""
    argv = [sys.executable, "-P", "-m", "git_debate", "__worker", json.dumps(msgspec.to_builtins(job))]
    descriptors = [] if channel is None else [channel]
    prefix = {} if repo.prefix is None else {"GIT_PREFIX": repo.prefix}
    null = subprocess.DEVNULL
    return subprocess.Popen(
        [*argv, *map(str, descriptors)], env={**os.environ, **repo.git.env, **prefix}, stdin=null, stdout=null,
        stderr=null, pass_fds=descriptors, start_new_session=True,
    )  # fmt: skip


class GoesOn(Exception):
    """The time is up, and the worker has been left to finish by itself."""

    def __init__(self, so_far: Record | None) -> None:
        self.so_far = so_far


def follow(repo: Repository, job: ForPush, frontend: Frontend) -> object:
    """Gives the worker's answer, or raises its error.

    Ctrl-C stops the worker too. A client that ends the push for taking too long is only another deadline.
    """
    ends = time.monotonic() + job.seconds
    ours, theirs = Pipe()
    with ours, ExitStack() as views:
        with theirs:
            worker = start(repo, job, theirs.fileno())
        try:
            answer = _Listener(ours, frontend, views).answer(ends)
        except KeyboardInterrupt as interrupt:
            # A message may have been read only in part, so no more are listened to.
            ours.close()
            if signal.SIGINT in interrupt.args:
                worker.terminate()
                with suppress(subprocess.TimeoutExpired):
                    worker.wait(_SECONDS_TO_END)
            raise
    worker.wait()
    if isinstance(answer, BaseException):
        raise answer
    return answer


class _Listener:
    def __init__(self, channel: Connection, frontend: Frontend, views: ExitStack) -> None:
        self._channel = channel
        self._frontend = frontend
        self._views = views
        self._watcher: Watcher | None = None
        self._so_far: Record | None = None

    def answer(self, ends: float) -> object:
        while (left := ends - time.monotonic()) > 0 and self._channel.poll(left):
            try:
                name, arguments = self._channel.recv()
            except (EOFError, OSError):
                return UsageError("The review was stopped before it had a result.", "Push again to go on with it.")
            if name == "answer":
                return arguments[0]
            self._repeat(name, arguments)
        raise GoesOn(self._so_far)

    def _repeat(self, name: str, arguments: Sequence[Any]) -> None:
        if name == "watching":
            self._so_far = arguments[0]
            _, self._watcher = self._views.enter_context(self._frontend.watching(arguments[0], no_manual_seat))
        elif name == "watched":
            self._watcher = self._so_far = None
            self._views.close()
        elif name in ("show", "pending", "running"):
            getattr(self._watcher, name)(*arguments)
        else:
            getattr(self._frontend, name)(*arguments)
        if name == "show" and (record := self._so_far):
            self._so_far = Record(record.id, [*record.events, *arguments], running=True, path=record.path)


class Relay:
    """A worker's frontend, watcher and referee. Nobody is there to be asked."""

    present = False

    def __init__(self, channel: int | None) -> None:
        self._channel = None if channel is None else Connection(channel)
        self.was_heard = False  # whether the hook has had the answer
        self._scripts: Sequence[Running] = ()
        if channel is not None:
            os.set_inheritable(channel, False)

    @property
    def is_heard(self) -> bool:
        """The hook sends nothing, so there is something to read only once it has gone."""
        return self._channel is not None and not self._channel.poll()

    def _send(self, name: str, *arguments: object) -> None:
        if self._channel:
            with suppress(OSError):
                self._channel.send((name, arguments))

    def reply(self, answer: object) -> None:
        self.was_heard = self.is_heard
        self._send("answer", answer)

    def tell(self, *lines: str) -> None:
        self._send("tell", *lines)

    def show_scope(self, topic: "Topic", ask: bool = False) -> None:
        self._send("show_scope", topic)

    def show_destinations(self, topic: "Topic", moved: bool, ask: bool) -> None:
        self._send("show_destinations", topic, moved, False)

    def show_result(self, record: Record) -> None:
        self._send("show_result", record)

    def confirm(
        self, topic: "Topic", seat: "Callable[[str], SeatSpec]", complete: "Callable[[Topic], Topic]"
    ) -> "Topic":
        return topic

    @contextmanager
    def watching(self, record: Record, manual_seat: Callable[[], Any]) -> "Iterator[tuple[Referee, Watcher]]":
        self._send("watching", record)
        try:
            yield _AbsentReferee(manual_seat), self
        finally:
            self._send("watched")

    def show(self, event: Event) -> None:
        self._send("show", event)

    def pending(self, wanted: "Sequence[Wanted]") -> None:
        self._send("pending", wanted)

    def running(self, scripts: "Sequence[Running]") -> None:
        if scripts != self._scripts:
            self._scripts = scripts
            self._send("running", scripts)


class _AbsentReferee:
    present = False

    def __init__(self, manual_seat: Callable[[], Any]) -> None:
        self._manual_seat = manual_seat

    def permit(self, question: str) -> bool:
        return True

    def answer(self, outcome: "Outcome") -> None:
        return None

    def inquire(self, queries: "Sequence[Query]") -> tuple[str, ...]:
        return ("",) * len(queries)

    def take_turn(self, ask: "Ask") -> bool:
        self._manual_seat().write_brief(ask)
        return False
