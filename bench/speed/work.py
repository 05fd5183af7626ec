"""The commands that are timed. Each checks that its work was really done."""

import json
import shlex
import shutil
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from shutil import rmtree

from bench.speed.machine import Machine, Run, require
from bench.speed.repositories import Change
from bench.speed.scripts import CLEAN, Script
from bench.speed.server import Server

_SEAT = 'cat > "$0/$GIT_DEBATE_KEY.brief"; cat "$0/$GIT_DEBATE_KEY"'
_NO_HOOKS = ("-c", "core.hooksPath=/dev/null")


@dataclass(frozen=True)
class Sample:
    seconds: float
    mib: float
    calls: int = 0
    sent: int = 0  # bytes, in the bodies of the calls
    written: int = 0  # files, in scratch checkouts


class Work:
    def __init__(self, machine: Machine, server: Server, tools: Path) -> None:
        self._machine, self._server, self._tools = machine, server, tools
        self._cache = machine.home / ".cache/git-debate"

    def gito(self, change: Change) -> Sample:
        self._server.expect({"gpt-4o": ["[]"]})
        run = self._gito(change.path, "review", f"HEAD..HEAD~{change.commits}", "--out", self._machine.root / "report")
        _require_sent(change, self._server.prompts)
        return self._served(run)

    def gito_help(self) -> Sample:
        run = self._gito(self._machine.root, "--help")
        require("review" in run.stdout, "gito printed no help")
        return Sample(run.seconds, run.mib)

    def help(self, *verb: str) -> Sample:
        run = self._machine.run(self._machine.root, "git-debate", *verb, "-h")
        require("Debate a change" in run.stdout, "no help was printed")
        return Sample(run.seconds, run.mib)

    def imports(self, modules: str) -> Sample:
        run = self._machine.run(self._machine.root, self._tools / "ours/bin/python", "-c", f"import {modules}")
        return Sample(run.seconds, run.mib)

    def debate(self, change: Change, script: Script, delay: float = 0, cold: bool = False) -> Sample:
        """With HTTP seats. `cold` empties the tool's cache folder first, as it is before a user's first run."""
        if cold:
            rmtree(self._cache, ignore_errors=True)
        replies: dict[str, list[str]] = {}
        for key, reply in script.replies.items():
            replies.setdefault(key.partition("/")[2], []).append(reply)
        self._server.expect(replies, delay)
        run, calls = self._review(change, script, "openai:author", "openai:reviewer")
        require(len(self._server.bodies) == calls, "the server and the record count the calls differently")
        _require_sent(change, self._server.prompts)
        return self._served(run)

    def debate_of_commands(self, change: Change, script: Script) -> Sample:
        folder = self._machine.root / "seat"
        rmtree(folder, ignore_errors=True)
        for key, reply in script.replies.items():
            (folder / key).parent.mkdir(parents=True, exist_ok=True)
            (folder / key).write_text(reply)
        seat = f"cmd:{shlex.join(['sh', '-c', _SEAT, str(folder)])}"
        run, calls = self._review(change, script, seat, seat)
        briefs = [path.read_text() for path in folder.glob("*/*.brief")]
        require(len(briefs) == calls, "the seats and the record count the calls differently")
        _require_sent(change, briefs)
        return Sample(run.seconds, run.mib, calls)

    def later_debate(self, change: Change) -> Sample:
        """How many files a debate writes into scratch checkouts, beside its time."""
        before = self._checked_out()
        sample = self.debate(change, CLEAN)
        return Sample(sample.seconds, sample.mib, sample.calls, sample.sent, len(self._checked_out() - before))

    def prepare_push(self, change: Change) -> None:
        """Install the hook, and pass the change that `push` sends."""
        self._add_remote(change)
        self._machine.run(change.path, "git-debate", "hook", "install")
        self.debate(change, CLEAN)

    def push(self, change: Change, hooked: bool = True) -> Sample:
        """The whole of `git push`, with the transfer."""
        self._server.expect({})
        hooks = () if hooked else _NO_HOOKS
        run = self._machine.run(change.path, "git", *hooks, "push", "origin", "work", env=self._seats)
        require(not self._server.bodies, "the push made a call")
        require(run.stderr.startswith("To ") != hooked, f"the hook did not say why the push may go:\n{run.stderr}")
        self._machine.git(change.path, "push", "-q", "--no-verify", "origin", ":work")  # fails unless it arrived
        return Sample(run.seconds, run.mib)

    def prepare_background(self, change: Change) -> None:
        self._add_remote(change)
        self._machine.run(change.path, "git-debate", "hook", "install", "--background")
        (change.path / ".debate.toml").write_text("background_delay = 0.1\n")

    def commit(self, change: Change, hooked: bool) -> Sample:
        """The whole of `git commit`, with its output captured as a graphical client does. Then its review, untimed."""
        machine = self._machine
        machine.git(change.path, "reset", "-q", "--soft", "main")
        rmtree(change.path / ".git/debate/memory", ignore_errors=True)
        self._server.expect({"reviewer": list(CLEAN.replies.values())})
        notices = change.path / ".git/debate/notices"
        rmtree(notices, ignore_errors=True)
        rmtree(machine.home / ".local/state/git-debate/background", ignore_errors=True)  # the daily budget
        hooks = () if hooked else _NO_HOOKS
        run = machine.run(change.path, "git", *hooks, "commit", "-qm", "Add the values", env=self._seats)
        if hooked:
            running = change.path / ".git/debate/running"
            _wait_until(lambda: any(notices.glob("*")) and not any(running.glob("*")), "no background review ended")
            _require_sent(change, self._server.prompts)
        return Sample(run.seconds, run.mib, len(self._server.bodies))

    def glance(self, change: Change, has_note: bool) -> Sample:
        """`status --short`, on a branch that has passed."""
        if not has_note:
            rmtree(change.path / ".git/debate/glance")
        run = self._machine.run(change.path, "git-debate", "status", "--short", env=self._seats)
        require(run.stdout == "reviewed\n", f"the prompt says {run.stdout!r}")
        return Sample(run.seconds, run.mib)

    def _add_remote(self, change: Change) -> None:
        machine, remote = self._machine, change.path.with_suffix(".git")
        machine.git(machine.root, "init", "-q", "--bare", remote)
        machine.git(change.path, "remote", "add", "origin", remote)
        machine.git(change.path, "push", "-q", "origin", "main")

    @property
    def _seats(self) -> dict[str, str]:
        return {"GIT_DEBATE_AUTHOR": "openai:author", "GIT_DEBATE_REVIEWER": "openai:reviewer", **self._endpoint}

    @property
    def _endpoint(self) -> dict[str, str]:
        return {"OPENAI_BASE_URL": self._server.url}

    def _review(self, change: Change, script: Script, author: str, reviewer: str) -> tuple[Run, int]:
        flags = ("--author", author, "--reviewer", reviewer, "--no-cache", "--json")
        # The blocker of an earlier sample would stand against this one.
        shutil.rmtree(change.path / ".git/debate/memory", ignore_errors=True)
        # A revision that is accepted but not applied leaves the change as one that must change: status 1.
        run = self._machine.run(
            change.path, "git-debate", "review", f"HEAD~{change.commits}..HEAD", *flags,
            env=self._endpoint, code=int(script.proved),
        )  # fmt: skip
        result = json.loads(run.stdout)
        calls, states = result["usage"]["calls"], [objection["state"] for objection in result["objections"]]
        require((result["status"], result["rounds"]) == ("CONSENSUS", script.rounds), "the debate took another course")
        keys = {move["key"].partition("/part")[0] for move in result["moves"]}  # a large change is read in parts
        require((keys, calls) == (set(script.replies), len(result["moves"])), f"{calls} calls were made for {keys}")
        require(states == ["resolved"] * script.proved, f"the objections ended as {states}")
        if script.proved:
            events = (change.path / result["folder"] / "events.jsonl").read_text().splitlines()
            codes = sorted(event.get("code") for event in map(json.loads, events) if event["event"] == "tried")
            require(codes == [0, 0, 0, 0, 1, 1], f"the proof did not fail on the head alone: {codes}")
        return run, calls

    def _gito(self, cwd: Path, *args: str | Path) -> Run:
        env = {"LLM_API_TYPE": "openai", "LLM_API_KEY": "dummy", "LLM_API_BASE": self._server.url, "MODEL": "gpt-4o"}
        env["TIKTOKEN_CACHE_DIR"] = str(self._tools / "vocabulary")
        return self._machine.run(cwd, self._tools / "gito/bin/gito", *args, env=env)

    def _served(self, run: Run) -> Sample:
        return Sample(run.seconds, run.mib, len(self._server.bodies), sum(map(len, self._server.bodies)))

    def _checked_out(self) -> set[tuple[int, int]]:
        files = (path.stat() for path in self._cache.glob("checkouts/*/tree/**/*.py"))
        return {(file.st_ino, file.st_ctime_ns) for file in files}


def _wait_until(condition: Callable[[], bool], otherwise: str) -> None:
    ends = time.monotonic() + 60
    while not condition():
        require(time.monotonic() < ends, otherwise)
        time.sleep(0.05)


def _require_sent(change: Change, prompts: Iterable[str]) -> None:
    sent = {line.removeprefix("+") for prompt in prompts for line in prompt.splitlines()}
    require(change.lines <= sent, f"{len(change.lines - sent):,} of {len(change.lines):,} lines were not sent")
