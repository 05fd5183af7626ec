"""A user's machine in a folder, with its own HOME and a PATH without agent CLIs, and timed runs on it."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

_PROGRAMS = ("git", "sh", "bash", "cat", "bwrap")


class NotDone(Exception):
    """A command did not do the work that it was timed for, so its time means nothing."""


def require(held: object, what: str) -> None:
    if not held:
        raise NotDone(what)


@dataclass(frozen=True)
class Run:
    code: int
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
        with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            given.write(stdin)
            given.seek(0)
            began = time.monotonic()
            child = subprocess.Popen(
                argv, cwd=cwd, env={**self.env, **(env or {})}, stdin=given, stdout=out, stderr=err
            )
            _, status, usage = os.wait4(child.pid, 0)
            seconds, child.returncode = time.monotonic() - began, os.waitstatus_to_exitcode(status)
            stdout, stderr = (os.pread(file.fileno(), 2**24, 0).decode(errors="replace") for file in (out, err))
        require(child.returncode == code, f"{argv[:3]} exited with {child.returncode}:\n{stderr}\n{stdout}")
        return Run(child.returncode, stdout, stderr, seconds, usage.ru_maxrss / 1024)

    def git(self, cwd: Path, *args: str | Path, stdin: bytes = b"") -> str:
        return self.run(cwd, "git", *args, stdin=stdin).stdout.strip()
