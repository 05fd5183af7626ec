"""The scripts that a seat runs for itself during one turn: on which files, within which bounds, and their record."""

import re
import threading
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from git_debate.core.errors import Cancelled, UsageError
from git_debate.core.events import SeatRan, Tried
from git_debate.core.replay import ScriptRun
from git_debate.core.running import Running
from git_debate.core.text import count, excerpt
from git_debate.languages import ANY_FILE
from git_debate.repo.git import Repository
from git_debate.repo.scratch import Checkout
from git_debate.repo.worktree import commit_tree, leaving_no_objects
from git_debate.seats.base import Call
from git_debate.secrets import find, masked
from git_debate.store import Debate
from git_debate.turns.diffs import Diffs
from git_debate.turns.hidden_text import screen_for
from git_debate.turns.revisions import Unfit, restored_edits
from git_debate.turns.sandboxed import SandboxSettings
from git_debate.turns.screen import Screen
from git_debate.turns.scripts import ScriptRunner
from git_debate.turns.slots import ScriptSlots

# The rest of a call's time is the seat's, for reading and for its reply.
_SHARE_OF_THE_CALL = 0.5
_SHARE_KEPT_FOR_THE_REPLY = 0.15
# A script that reaches its own limit keeps its output. The harder stop is for a wait or a build that outlasts it.
_GRACE_SHARE = 0.02
_POLL_SECONDS = 0.05
_RECORDED_BYTES = 8_000
_MISSING_OBJECT = re.compile(r"(?:fatal|error): (?:unable to read (?:tree|[0-9a-f]{40})|bad tree object)")
_ONLY_SOME_FILES = (
    "(In your runs git has every commit's message, but the files of only the base, the head and what you work on. "
    "So `git blame` and `git log` with -p, --stat or a path fail here.)"
)


class Refused(Exception):
    """Why nothing was run, in whole sentences for the seat."""


class Job(Struct, frozen=True):
    script: str
    commit: str | None = None  # None: the seat's files as they stand
    test: bool = False  # it is a test command, and gets the time that one would
    seconds: float | None = None  # a limit that the seat has asked for
    tests_of: str | None = None  # the commit whose tests take the place of those among the seat's files


class Done(Struct, frozen=True):
    run: Tried  # all that the seat may be shown of it
    as_a_proof: Tried  # with the output that a proof would be judged by, which the seat is not shown
    edits: bool  # whether the seat's edits were on top of the run's commit


class SeatRuns:
    def __init__(
        self,
        repo: Repository,
        debate: Debate,
        diffs: Diffs,
        slots: ScriptSlots,
        call: Call,
        scratch: Checkout,
    ) -> None:
        """The call is about to begin."""
        timeout = call.timeout
        self.ask = call.ask
        self.topic = call.ask.review or debate.record.topic
        self.seconds_in_all = timeout * _SHARE_OF_THE_CALL
        self._repo = repo
        self._debate = debate
        self._diffs = diffs
        self._slots = slots
        self._scratch = scratch
        self._stop = call.stop
        self._set_aside = call.set_aside
        self._grace = timeout * _GRACE_SHARE
        self._last_moment = time.monotonic() + timeout * (1 - _SHARE_KEPT_FOR_THE_REPLY)
        self._over = threading.Event()
        self._one_at_a_time = threading.Lock()
        self._spent = 0.0
        self.runs_left = self.topic.max_runs

    @property
    def seconds_left(self) -> float:
        return max(min(self.seconds_in_all - self._spent, self._last_moment - time.monotonic()), 0)

    @property
    def what_is_left(self) -> str:
        return f"Left in this turn: {count(self.runs_left, 'run')}, {int(self.seconds_left)} s."

    def run(self, jobs: Sequence[Job], abandoned: threading.Event | None = None) -> list[Done]:
        """Run these side by side, as one of the turn's runs. Raises Refused, and Cancelled."""
        reasons_to_end = [self._stop, self._over, *([abandoned] if abandoned else [])]
        with self._in_its_turn(reasons_to_end), ExitStack() as held:
            seconds = self._take_a_run()
            began = time.monotonic()
            try:
                repo, edited = self._snapshot(held) if any(job.commit is None for job in jobs) else (self._repo, None)
                return self._side_by_side(repo, jobs, edited, seconds, reasons_to_end)
            except UsageError as error:
                raise Refused(f"It could not be run. {error.cause}") from error
            finally:
                self._spent += time.monotonic() - began

    def close(self) -> None:
        """End what is under way, and wait for that, so that nothing is recorded after the turn's move."""
        self._over.set()
        with self._one_at_a_time:
            pass

    @property
    def _settings(self) -> SandboxSettings:
        usual = SandboxSettings.of(self.topic)
        return replace(
            usual,
            sandboxed=True,  # proofs may be allowed the user's files and network, but a model's free commands never are
            shown=tuple(filter(None, (self.topic.change.head, self.ask.base, self.ask.commit))),
            near=usual.near or (ANY_FILE,),  # where no change is debated, the project at the top is built
        )

    @cached_property
    def _screen(self) -> Screen:
        return screen_for(self._repo, self.topic, self.ask.commit, self._stop, self.ask.base)

    @contextmanager
    def _in_its_turn(self, reasons_to_end: Sequence[threading.Event]) -> Iterator[None]:
        while not self._one_at_a_time.acquire(timeout=_POLL_SECONDS):
            _raise_if_any(reasons_to_end)
        try:
            _raise_if_any(reasons_to_end)
            yield
        finally:
            self._one_at_a_time.release()

    def _take_a_run(self) -> float:
        """The seconds that it may take."""
        if self.runs_left <= 0:
            allowed = count(self.topic.max_runs, "run")
            raise Refused(f"This turn has had the {allowed} that it is allowed. Reply with what you know.")
        seconds = int(self.seconds_left)
        if seconds < 1:
            raise Refused("This turn's time for running things is used up. Reply with what you know.")
        self.runs_left -= 1
        return seconds

    def _snapshot(self, held: ExitStack) -> tuple[Repository, str | None]:
        """A commit of the seat's edits, if it has any, and a repository that has it only until `held` is closed."""
        scratch, start = self._scratch, self.ask.commit
        try:
            edited = [path for path in scratch.edited() if path not in self._set_aside]
            restored = restored_edits(self._repo, start, scratch, edited) if edited else {}
        except Unfit as why:
            raise Refused(f"Your edits cannot be run, and would not be taken as they are: {why}.") from why
        except (FileNotFoundError, PermissionError) as error:
            raise Refused(f"One of your edited files could not be read: {error.strerror}.") from error
        if not edited:
            return self._repo, None
        repo = held.enter_context(leaving_no_objects(self._repo))
        tree = Checkout(repo, scratch.path.parent).snapshot(start, edited, restored)
        return repo, commit_tree(repo, tree, start, "Edits under way")

    def _side_by_side(
        self,
        repo: Repository,
        jobs: Sequence[Job],
        edited: str | None,
        seconds: float,
        reasons_to_end: Sequence[threading.Event],
    ) -> list[Done]:
        ends = time.monotonic() + seconds
        stop = threading.Event()
        screen = self._screen
        scripts = ScriptRunner(repo, self.topic, self._diffs, seconds, stop, self._settings)

        def do(job: Job) -> Done:
            commit = job.commit or edited or self.ask.commit
            wanted = ScriptRun(job.script, commit, test=job.test, tests_of=None if job.commit else job.tests_of)
            limit = job.seconds or (seconds if job.test else self.topic.proof_timeout)
            has_edits = wanted.commit == edited
            running = Running(self._masked(job.script), job.commit or self.ask.commit, self.ask.key, has_edits)
            try:
                with self._slots.taken(stop, running):
                    left = max(round(ends - time.monotonic()), 1)
                    run = scripts.run(replace(wanted, seconds=min(limit, left)), running.building)
            except Cancelled:
                _raise_if_any(reasons_to_end)
                run = replace(wanted.tried(), limit="was stopped when the turn's time for running things ran out")
            shown = replace(
                run,
                commit=running.commit,
                output=_explained(screen.screened(run.printed, job.script)),
                warning=None,
                not_run=run.not_run and screen.screened(run.not_run, job.script),
            )
            done = Done(shown, run, has_edits)
            self._record(running.script, done)
            return done

        with ThreadPoolExecutor(len(jobs)) as pool:
            futures: list[Future[Done]] = [pool.submit(do, job) for job in jobs]
            while wait(futures, _POLL_SECONDS).not_done:
                if time.monotonic() > ends + self._grace or any(reason.is_set() for reason in reasons_to_end):
                    stop.set()
        return [future.result() for future in futures]

    def _masked(self, script: str) -> str:
        script = self._scratch.legend.masked(script)
        # As in a move, a password that the seat made up stays as it was written.
        return masked(script, self._diffs.secrets, [secret for secret in find(script) if secret.issued])

    def _record(self, script: str, done: Done) -> None:
        run = done.run
        output = excerpt(run.output, _RECORDED_BYTES)
        self._debate.append(
            SeatRan(self.ask.key, script, run.commit, done.edits, run.code, output, run.seconds, run.limit, run.not_run)
        )


def _explained(output: str) -> str:
    """Otherwise a seat would take the repository for a damaged one."""
    return f"{output.rstrip()}\n{_ONLY_SOME_FILES}\n" if _MISSING_OBJECT.search(output) else output


def _raise_if_any(reasons_to_end: Sequence[threading.Event]) -> None:
    if any(reason.is_set() for reason in reasons_to_end):
        raise Cancelled
