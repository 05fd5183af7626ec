"""What every seat is given, and what it gives back."""

import os
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from git_debate.core.replay import Ask
from git_debate.core.topic import ChangedFile
from git_debate.core.values import Usage


@dataclass(frozen=True)
class Call:
    ask: Ask
    brief: str
    checkout: Path
    notes: Path  # the folder of the files that the brief points to
    timeout: float
    stop: threading.Event
    files: tuple[ChangedFile, ...]
    base_checkout: Callable[[], AbstractContextManager[Path]]

    @property
    def env(self) -> dict[str, str]:
        """Git's repository variables are gone from this process already (see `Repository.find`)."""
        return {
            **os.environ,
            "GIT_DEBATE_ROLE": self.ask.role,
            "GIT_DEBATE_ROUND": str(self.ask.round),
            "GIT_DEBATE_KEY": self.ask.key,
        }


@dataclass(frozen=True)
class Reply:
    text: str
    usage: Usage = Usage()  # noqa: RUF009 (it is frozen)
    uncovered: tuple[str, ...] = ()  # changed files that this seat has no means to read


class Seat(Protocol):
    def answer(self, call: Call) -> Reply:
        """Raises CallFailed, or Cancelled once `call.stop` is set."""
