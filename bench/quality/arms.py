"""The ways of reviewing that are compared. Each is run through the command line, as a user would run it."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import msgspec
from msgspec import Struct

from bench.quality.cases import Case
from git_debate.core.errors import UsageError

# -P: a case's own modules must not stand in for the tool's dependencies.
THIS_BUILD = (sys.executable, "-P", "-m", "git_debate")
NAME = re.compile(r"\w[\w-]*")  # of an arm or a build, each of which names a folder


class Arm(Struct, frozen=True):
    flags: tuple[str, ...] = ()
    reviewers: int = 1


ARMS = {
    "debate": Arm(),
    "single": Arm(("--rounds", "1")),
    "pair": Arm(("--rounds", "1"), reviewers=2),
    "thorough": Arm(("--thorough",)),
}

# Given to every review, these would turn one arm into another. An arm's own --rounds comes last, and so holds.
RESERVED_FLAGS = ("--quick", "--thorough", "--classic", "--author", "--reviewer")


class Seats(Struct, frozen=True):
    author: str
    reviewers: list[str]
    flags: list[str]


class Ending(Struct, frozen=True):
    """What is read of `--json`, which every build prints alike."""

    status: str
    detail: str

    @property
    def finished(self) -> bool:
        return self.status in ("CONSENSUS", "ESCALATED")


def read_arm(word: str) -> tuple[str, Arm]:
    """`word` is the name of an arm, or NAME=FLAGS."""
    name, has_flags, flags = word.partition("=")
    if not has_flags and name in ARMS:
        return name, ARMS[name]
    way_out = f"The arms are: {', '.join(ARMS)}. Write another as NAME=FLAGS, such as classic=--classic."
    if not has_flags or not NAME.fullmatch(name):
        raise UsageError(f"There is no arm '{name}'.", way_out)
    try:
        return name, Arm(tuple(shlex.split(flags)))
    except ValueError as error:
        raise UsageError(f"Cannot read the flags of the arm '{name}': {error}.", way_out) from error


def begun(folder: Path) -> bool:
    return any(folder.glob(".debate/*/events.jsonl"))


def play(folder: Path, case: Case, arm: Arm, seats: Seats, other_build: Path | None = None) -> Ending:
    """Starts the debate, or carries it on. Nobody referees: an escalation ends it."""
    reviewers = (seats.reviewers * arm.reviewers)[: arm.reviewers]
    seated = [f"--author={seats.author}", *(f"--reviewer={seat}" for seat in reviewers)]
    review = ["review", f"{case.base}..change", "--yes", *seated, *seats.flags, *arm.flags]
    args = ["resume"] if begun(folder) else review
    argv = [*([str(other_build)] if other_build else THIS_BUILD), *args, "--json"]
    env = dict(os.environ)
    if other_build:
        env.pop("PYTHONPATH", None)  # one that leads to this checkout would make that build run our code
    done = subprocess.run(argv, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True)
    try:
        return msgspec.json.decode(done.stdout, type=Ending)
    except msgspec.DecodeError as error:
        said = " ".join(done.stderr.decode(errors="replace").strip().splitlines()[-2:])
        cause = f"`git debate {args[0]}` exited {done.returncode} in {folder}: {said}"
        raise UsageError(cause, "Mend that, and run again.") from error
