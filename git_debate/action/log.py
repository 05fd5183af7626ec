"""Talking to the runner, which takes commands from any line that a step prints."""

import atexit
import os
import secrets
import sys
from collections.abc import Iterable

from git_debate.core.text import visible

_PASSWORD = secrets.token_hex(16)


def say(*lines: str) -> None:
    sys.stdout.buffer.write("".join(f"{visible(line)}\n" for line in lines).encode())
    sys.stdout.flush()


def stop_commands() -> None:
    """For the rest of this process, error messages included."""
    # The runner reads two pipes in no fixed order, so a line on stderr could overtake the stop.
    os.dup2(sys.stdout.fileno(), sys.stderr.fileno())
    say(f"::stop-commands::{_PASSWORD}")
    atexit.register(say, f"\n::{_PASSWORD}::")


def issue(commands: Iterable[str]) -> None:
    say(f"::{_PASSWORD}::", *commands, f"::stop-commands::{_PASSWORD}")


def set_outputs(**outputs: object) -> None:
    _append("GITHUB_OUTPUT", "".join(f"{name}<<{_PASSWORD}\n{value}\n{_PASSWORD}\n" for name, value in outputs.items()))


def summarise(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", f"{markdown}\n")


def _append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(text)
