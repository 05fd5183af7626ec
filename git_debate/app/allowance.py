"""The daily budget of background reviews. It is the user's, so it is summed over all of their clones."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import date
from pathlib import Path

import msgspec
import platformdirs
from msgspec import Struct

from git_debate.config import Config
from git_debate.core.record import Record
from git_debate.core.replay import Ask
from git_debate.core.text import count
from git_debate.core.topic import Budget
from git_debate.files import locked_folder

DAILY_CALLS = 50


class Used(Struct, frozen=True, omit_defaults=True):
    calls: int = 0
    tokens: int = 0
    cost: float = 0.0


class Today(Struct, frozen=True):
    used: Used
    limits: Budget

    @property
    def spent(self) -> str | None:
        """A sentence about the limit that has been reached, if one has."""
        used, limits = self.used, self.limits
        if limits.calls is not None and used.calls >= limits.calls:
            return _spent(count(limits.calls, "call"), "background_calls")
        if limits.tokens is not None and used.tokens >= limits.tokens:
            return _spent(count(limits.tokens, "token"), "background_tokens")
        if limits.cost is not None and used.cost >= limits.cost:
            return _spent(f"${limits.cost:g}", "background_cost")
        return None


def today(settings: Config) -> Today:
    entries = list(_entries())
    used = Used(
        sum(entry.calls for entry in entries),
        sum(entry.tokens for entry in entries),
        round(sum(entry.cost for entry in entries), 6),
    )
    calls = DAILY_CALLS if settings.background_calls is None else settings.background_calls
    return Today(used, Budget(calls, settings.background_tokens, settings.background_cost))


class DailyAllowance:
    """A call is entered before it is made, so it counts even if its review is killed."""

    def __init__(self, settings: Config) -> None:
        self._settings = settings
        self._entered: dict[str, Used] = {}  # for each debate, the tokens and the cost that need not be entered again

    def refusal(self, record: Record, ask: Ask) -> str | None:
        self.settle(record)
        if record.topic.seat(ask.role, ask.index).is_checks:
            return None
        with _locked():
            spent = today(self._settings).spent
            if not spent:
                _enter(Used(calls=1))
        return spent

    def settle(self, record: Record) -> None:
        """What a debate had used when it was first seen was some other run's."""
        spending = record.spending()
        now = Used(tokens=spending.tokens, cost=spending.cost)
        before = self._entered.get(record.id, now)
        self._entered[record.id] = now
        if now != before:
            with _locked():
                _enter(Used(tokens=now.tokens - before.tokens, cost=now.cost - before.cost))


def _spent(amount: str, key: str) -> str:
    return f"Today's background budget of {amount} ({key}) is spent."


def _file() -> Path:
    return platformdirs.user_state_path("git-debate") / "background" / f"{date.today().isoformat()}.jsonl"


def _entries() -> Iterator[Used]:
    with suppress(FileNotFoundError):
        for line in _file().read_bytes().split():
            try:
                yield msgspec.json.decode(line, type=Used)
            except msgspec.DecodeError:  # a crash tore it, and it may have been a call
                yield Used(calls=1)


@contextmanager
def _locked() -> Iterator[None]:
    folder = _file().parent
    folder.mkdir(parents=True, exist_ok=True)
    with locked_folder(folder):
        yield


def _enter(used: Used) -> None:
    file = _file()
    for earlier in file.parent.glob("*.jsonl"):
        # Clones may be in other time zones, so the file of the day before is left.
        if earlier.stem < date.fromordinal(date.today().toordinal() - 1).isoformat():
            earlier.unlink()
    with file.open("ab") as stream:
        stream.write(b"\n" + msgspec.json.encode(used))
