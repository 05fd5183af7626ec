"""What the agent CLIs have in common."""

import json
import os
import re
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

from git_debate import process
from git_debate.core.errors import CallFailed, UsageError
from git_debate.core.topic import SeatSpec
from git_debate.seats.base import Backend, Call, Health, Reply


@dataclass(frozen=True)
class Agent(Backend):
    program: str
    spec: SeatSpec

    package: ClassVar[str]
    login: ClassVar[str]
    status: ClassVar[tuple[str, ...]]  # arguments with which it exits 0 if it is logged in
    defaults: ClassVar[Mapping[str, str]] = {}  # variables that the user's own settings override
    by_default: ClassVar[bool] = True  # whether it may take a seat that nobody named

    @classmethod
    def build(cls, spec: SeatSpec) -> Self:
        if not (program := process.find_program(spec.kind)):
            raise UsageError(
                f"The seat '{spec.name}' needs {spec.kind}, which is not installed.",
                f"Install it with `npm install -g {cls.package}`, or choose another seat.",
            )
        return cls(program, spec)

    @classmethod
    def health(cls, spec: SeatSpec) -> Health:
        if not (program := process.find_program(spec.kind)):
            return Health(None, None, False, "not installed", f"npm install -g {cls.package}")
        if not cls(program, spec).logged_in():
            return Health(program, None, False, "not logged in", cls.login)
        return Health(program, None, True)

    @abstractmethod
    def arguments(self, call: Call) -> list[str]: ...

    @abstractmethod
    def read(self, done: process.Finished) -> Reply:
        """These programs exit 0 on some failures, so their output decides."""

    def answer(self, call: Call) -> Reply:
        done = process.run(
            [self.program, *self.arguments(call)],
            cwd=call.checkout,
            env={**self.defaults, **call.env},
            timeout=call.timeout,
            stop=call.stop,
            stdin=call.brief.encode(),
        )
        refused = re.search(
            r"(?:unknown option|unexpected argument|unknown feature flag:) '?([\w-]+)", done.stderr, re.I
        )
        if done.code != 0 and refused:
            raise CallFailed(f"this {done.name} lacks {refused[1]}; update it with `npm install -g {self.package}`")
        try:
            return self.read(done)
        except CallFailed as failure:
            if re.search(r"\b401\b|not logged in|/login", str(failure), re.I):
                raise CallFailed(f"{failure} (log in with `{self.login}`)", failure.usage) from failure
            raise

    def logged_in(self) -> bool:
        try:
            # Not in the repository, whose settings it would read.
            return process.run([self.program, *self.status], cwd=Path("/"), env=os.environ, timeout=20).code == 0
        except CallFailed:
            return False


def json_lines(output: str) -> Iterator[dict[str, Any]]:
    """Each object, past any warning or banner that a wrapper printed between them."""
    for line in output.split("\n"):
        try:
            value = json.loads(line)
        except ValueError:
            continue
        yield from (item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict))
