"""The ways of reviewing that are compared. Each is run through the command line, as a user would run it."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import msgspec
from msgspec import Struct

from bench.quality.cases import Case
from git_debate.core.errors import UsageError


@dataclass(frozen=True)
class Arm:
    title: str
    flags: tuple[str, ...] = ()
    reviewers: int = 1


ARMS = {
    "single": Arm("Single pass", ("--quick", "--rounds", "1")),
    "classic": Arm("`--classic`", ("--classic",)),
    "debate": Arm("Debate"),
    "pair": Arm("Debate, two reviewers", reviewers=2),
}


# These would turn one arm into another. The single pass's own --rounds comes last, and so holds.
RESERVED_FLAGS = ("--quick", "--classic", "--author", "--reviewer")


class Seats(Struct, frozen=True):
    author: str
    reviewers: list[str]
    flags: list[str]


class Run(Struct, frozen=True):
    script: str
    commit: str
    exit: int | None


class Objection(Struct, frozen=True):
    id: str
    severity: str
    path: str | None
    line: int | None
    title: str
    text: str
    round: int
    state: str
    proof: str | None
    runs: list[Run]

    @property
    def blocker(self) -> bool:
        return self.severity != "minor"

    @property
    def kept(self) -> bool:
        """The user is told that the change, as submitted, has this fault."""
        return self.state not in ("withdrawn", "dismissed")


class Revision(Struct, frozen=True):
    objections: list[str]
    accepted: bool


class Move(Struct, frozen=True):
    seat: str


class Usage(Struct, frozen=True):
    calls: int
    input_tokens: int | None
    output_tokens: int | None


class Result(Struct, frozen=True):
    """What the benchmark reads of `--json`."""

    status: str
    reason: str
    detail: str
    objections: list[Objection]
    revisions: list[Revision]
    moves: list[Move]
    usage: Usage

    @property
    def finished(self) -> bool:
        return self.status in ("CONSENSUS", "ESCALATED")

    @property
    def calls(self) -> int:
        """The tool counts no move of `me` as a call, but whoever sat there did a call's work."""
        return self.usage.calls + sum(move.seat == "me" for move in self.moves)


def begun(folder: Path) -> bool:
    return any(folder.glob(".debate/*/events.jsonl"))


def play(folder: Path, case: Case, arm: Arm, seats: Seats) -> Result:
    """Starts the debate, or carries it on. Nobody referees: an escalation ends it."""
    if begun(folder):
        return _debate(folder, "resume", "--json")
    reviewers = (seats.reviewers * arm.reviewers)[: arm.reviewers]
    seated = [f"--author={seats.author}", *(f"--reviewer={seat}" for seat in reviewers)]
    return _debate(folder, "review", f"{case.base}..change", "--json", "--yes", *seated, *seats.flags, *arm.flags)


def read(folder: Path) -> Result:
    return _debate(folder, "show", "--format", "json")


def _debate(folder: Path, *args: str) -> Result:
    # -P: a case's own modules must not stand in for the tool's dependencies.
    argv = [sys.executable, "-P", "-m", "git_debate", *args]
    done = subprocess.run(argv, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
    try:
        return msgspec.json.decode(done.stdout, type=Result)
    except msgspec.DecodeError as error:
        said = " ".join(done.stderr.decode(errors="replace").strip().splitlines()[-2:])
        cause = f"`git debate {args[0]}` exited {done.returncode} in {folder}: {said}"
        raise UsageError(cause, "Mend that, and run again.") from error
