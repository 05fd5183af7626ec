"""How `git debate run`, in the checkout of a `cmd:` seat, has the running debate make the run.

The checkout's git directory has a file that names a socket. One line of JSON goes each way.
"""

import json
import os
import select
import socket
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from git_debate.core.errors import Cancelled
from git_debate.seats.private_socket import listening
from git_debate.turns.seat_runs import Job, Refused, SeatRuns

T = TypeVar("T")

_POINTER = "debate-run"
_MAX_REQUEST_BYTES = 2**20
_POLL_SECONDS = 0.05


class Request(Struct, frozen=True):
    script: str
    at: str | None = None  # the start of a real commit's id
    seconds: float | None = None


class Answer(Struct, frozen=True):
    code: int | None = None
    output: str = ""
    seconds: float = 0
    limit: str | None = None
    not_run: str | None = None
    left: str = ""  # of the turn's bounds


@contextmanager
def serving(runs: SeatRuns, checkout: Path) -> Iterator[None]:
    pointer = checkout / ".git" / _POINTER
    with listening(partial(_attend, runs)) as path:
        pointer.write_bytes(os.fsencode(path))
        try:
            yield
        finally:
            with suppress(OSError):  # the seat may have done anything to its checkout
                pointer.unlink()


def ask_the_debate(git_dir: Path, request: Callable[[], Request]) -> Answer | None:
    """None unless this is the git directory of a seat whose turn is under way."""
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            connection.connect((git_dir / _POINTER).read_bytes())
        except (FileNotFoundError, ConnectionRefusedError):
            return None
        connection.sendall(_encoded(request()))
        with connection.makefile("rb") as stream:
            line = stream.readline()
    return _decoded(line, Answer) if line else Answer(not_run="The seat's turn ended before the command did.")


def _attend(runs: SeatRuns, connection: socket.socket) -> None:
    with connection.makefile("rb") as stream:
        line = stream.readline(_MAX_REQUEST_BYTES)
    try:
        request = _decoded(line, Request)
    except (ValueError, msgspec.ValidationError):
        connection.sendall(_encoded(Answer(not_run="The command is too long, or came from another release.")))
        return
    abandoned = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        answer = pool.submit(_answer, runs, request, abandoned)
        while wait([answer], _POLL_SECONDS).not_done:
            # The client sends nothing more, so there is something to read only once either side has hung up.
            if select.select([connection], [], [], 0)[0]:
                abandoned.set()
    with suppress(Cancelled):
        connection.sendall(_encoded(answer.result()))


def _answer(runs: SeatRuns, request: Request, abandoned: threading.Event) -> Answer:
    try:
        (done,) = runs.run([Job(request.script, _commit(runs, request.at), seconds=request.seconds)], abandoned)
    except Refused as why:
        return Answer(not_run=str(why))
    run = done.run
    return Answer(run.code, run.output, run.seconds, run.limit, run.not_run, runs.what_is_left)


def _commit(runs: SeatRuns, at: str | None) -> str | None:
    if at is None:
        return None
    change = runs.ask.scope(runs.topic).change
    for commit in (runs.ask.commit, change.head, change.base):
        if at and commit.startswith(at):
            return commit
    raise Refused(f"--at takes the base {change.base[:12]}, the head {change.head[:12]} or the latest revision.")


def _encoded(message: Request | Answer) -> bytes:
    # The standard encoder, since msgspec refuses the lone surrogates of bytes that are not UTF-8.
    return json.dumps(msgspec.to_builtins(message)).encode() + b"\n"


def _decoded(line: bytes, kind: type[T]) -> T:
    return msgspec.convert(json.loads(line), kind)
