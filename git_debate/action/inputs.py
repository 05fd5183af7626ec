"""The Action's inputs. They are all strings, and nothing but this checks them."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from git_debate.config import Config, Named, keys
from git_debate.core.errors import UsageError
from git_debate.core.policy import Obstacle
from git_debate.core.text import one_line
from git_debate.reports.public import as_typed

_NUMBERS = ("rounds", "max_calls", "max_tokens", "max_cost", "deadline")


def _given(name: str) -> str:
    return os.environ.get(f"INPUT_{name.upper()}", "").strip()


def _refusal(name: str, wanted: str) -> UsageError:
    return UsageError(
        f"The input {name.replace('_', '-')} cannot be '{one_line(_given(name), 60)}'.", f"Give {wanted}."
    )


def flag(name: str) -> bool | None:
    if (value := _given(name).lower()) not in ("", "true", "false"):
        raise _refusal(name, "true or false")
    return value == "true" if value else None


def _number(name: str) -> Any:  # noqa: ANN401 (whole or not, as the setting of that name)
    if not (text := _given(name)):
        return None
    allowed, wanted = keys.TOP[name]
    with suppress(ValueError):
        if allowed(value := int(text) if text.isdigit() else float(text)):
            return value
    raise _refusal(name, wanted)


def tolerated() -> tuple[Obstacle, ...]:
    """All that `fail-on` does not name."""
    names = re.findall(r"[^\s,]+", _given("fail_on")) or list(Obstacle)
    if names != ["never"] and not set(names) <= set(Obstacle):
        raise _refusal("fail_on", f"any of {', '.join(Obstacle)}; or never")
    return tuple(obstacle for obstacle in Obstacle if obstacle not in names)


def commands() -> list[tuple[str, ...]]:
    """The seats that are commands, and those that look like one whose `cmd:` was forgotten."""
    names = [name.strip() for name in (_given("author"), *_given("reviewer").splitlines())]
    return [as_typed(name) for name in names if re.match(r"cmd:|[^:]*/|.*\s", name)]


def settings(folder: Path) -> Config:
    reviewers = [Named(line.strip(), folder) for line in _given("reviewer").splitlines() if line.strip()]
    return Config(
        author=Named(_given("author"), folder) if _given("author") else None,
        reviewer=reviewers or None,
        quick=flag("quick"),
        **{name: _number(name) for name in _NUMBERS},
    )
