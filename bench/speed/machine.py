"""A user's machine in a folder, with its own HOME and a PATH without agent CLIs, and timed runs on it."""

import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.speed import stopwatch

_PROGRAMS = ("git", "sh", "bash", "cat", "bwrap")


class NotDone(Exception):
    """A command did not do the work that it was timed for, so its time means nothing."""


def require(held: object, what: str) -> None:
    if not held:
        raise NotDone(what)


@dataclass(frozen=True)
class Run:
    stdout: str
    stderr: str
    seconds: float
    mib: float  # the peak of the largest process


class Machine:
    def __init__(self, root: Path, programs: Sequence[Path]) -> None:
        self.root, self.home, self.bin = root, root / "home", root / "bin"
        for folder in (self.home, self.bin):
            folder.mkdir(parents=True)
        for program in (*map(Path, filter(None, map(shutil.which, _PROGRAMS))), *programs):
            (self.bin / program.name).symlink_to(program)
        (self.home / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@localhost\n")
        self.env = {"HOME": str(self.home), "PATH": str(self.bin), "LANG": "C.UTF-8", "GIT_CONFIG_NOSYSTEM": "1"}

    def run(
        self, cwd: Path, *argv: str | Path, env: Mapping[str, str] | None = None, stdin: bytes = b"", code: int = 0
    ) -> Run:
        report = self.root / "stopwatch"
        done = subprocess.run(
            [sys.executable, "-IS", stopwatch.__file__, report, *argv],
            cwd=cwd, env={**self.env, **(env or {})}, input=stdin, capture_output=True, check=False,
        )  # fmt: skip
        stdout, stderr = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
        require(done.returncode == code, f"{argv[:3]} exited with {done.returncode}:\n{stderr}\n{stdout}")
        seconds, kib = map(float, report.read_text().split())
        return Run(stdout, stderr, seconds, kib / 1024)

    def git(self, cwd: Path, *args: str | Path, stdin: bytes = b"") -> str:
        return self.run(cwd, "git", *args, stdin=stdin).stdout.strip()
