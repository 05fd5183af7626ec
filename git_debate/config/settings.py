"""The settings, from wherever they come."""

import re
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import asdict

from git_debate.core.topic import Analyser, Preset, Proofs, Rule, SeatSpec
from git_debate.core.values import Dismissal
from git_debate.seats.choose import parse_seat

PRESETS = {"quick": Preset.QUICK, "thorough": Preset.THOROUGH, "classic": Preset.CLASSIC}


class Named(NamedTuple):
    """A seat's name, and the folder that a relative program in it starts from."""

    name: str
    folder: Path


class Config(Struct, frozen=True):
    """None is a setting that nobody gave."""

    author: Named | None = None
    reviewer: Sequence[Named] | None = None
    with_: Sequence[Named] | None = None
    moderator: Named | None = None
    judge: Named | None = None
    mode: str | None = None
    rounds: int | None = None
    goal: str | None = None
    constraint: Sequence[str] | None = None
    ignore: Sequence[str] | None = None
    quick: bool | None = None
    thorough: bool | None = None
    classic: bool | None = None
    no_revise: bool | None = None
    no_format_retry: bool | None = None
    no_cache: bool | None = None
    yes: bool | None = None
    search: bool | None = None
    commit: bool | None = None
    timeout: float | None = None
    deadline: float | None = None
    hook_deadline: float | None = None
    hook_allow_unreviewed: bool | None = None
    background_delay: float | None = None
    background_calls: int | None = None
    background_tokens: int | None = None
    background_cost: float | None = None
    desktop_notices: bool | None = None
    max_calls: int | None = None
    max_tokens: int | None = None
    max_cost: float | None = None
    jobs: int | None = None
    part_size: int | None = None
    proofs: Proofs | None = None
    proof_timeout: float | None = None
    max_runs: int | None = None
    test: str | None = None
    test_budget: float | None = None
    no_detected_tests: bool | None = None
    setup: str | None = None
    expose: Sequence[str] | None = None
    templates: str | None = None
    seats: Mapping[str, SeatSpec] = field(default_factory=dict)
    analysers: Mapping[str, Analyser] = field(default_factory=dict)
    rules: Sequence[Rule] = ()  # their paths are still patterns
    dismissed: Sequence[Dismissal] = ()

    def over(self, lower: "Config") -> "Config":
        merged = asdict(lower) | {name: value for name, value in asdict(self).items() if value is not None}
        if self.preset:  # they are one choice
            merged |= {name: getattr(self, name) for name in PRESETS}
        merged |= {"seats": {**lower.seats, **self.seats}, "analysers": {**lower.analysers, **self.analysers}}
        merged |= {"rules": (*lower.rules, *self.rules), "dismissed": (*lower.dismissed, *self.dismissed)}
        return Config(**merged)

    @property
    def preset(self) -> Preset | None:
        return next((preset for name, preset in PRESETS.items() if getattr(self, name)), None)

    @property
    def commands(self) -> list[tuple[str, ...]]:
        """All in it that would run a program outside the sandbox."""
        # A voice's role is no part of its command.
        voices = [Named(re.sub(r"=[\w -]+$", "", seat.name), seat.folder) for seat in self.with_ or ()]
        given = (self.author, self.moderator, self.judge, *(self.reviewer or ()), *(self.with_ or ()), *voices)
        named = [seat for seat in given if seat and seat.name.startswith("cmd:")]
        seats = [*(parse_seat(*seat, {}) for seat in named), *self.seats.values()]
        analysers = [argv for analyser in self.analysers.values() for argv in (analyser.command, analyser.fix)]
        return [argv for argv in (*(seat.argv for seat in seats), *analysers) if argv]

    @property
    def powers(self) -> list[str]:
        """What it would do that a repository may do only once it is trusted."""
        seats = self.seats.values()
        daily = (self.background_calls, self.background_tokens, self.background_cost)
        wanted = [
            *(f"run `{shlex.join(command)}`" for command in self.commands),
            *(f"run `{command}`" for command in (self.test, self.setup) if command),
            *(f"send code to {seat.base_url}" for seat in seats if seat.base_url),
            *(f"send the key in {seat.api_key_env}" for seat in seats if seat.api_key_env),
            *(f"let proofs read {path}" for path in self.expose or ()),
            *["run proofs without a sandbox"] * (self.proofs is Proofs.UNSANDBOXED),
            *["let seats use the web"] * bool(self.search or any(seat.search for seat in seats)),
            *["commit to your branch"] * bool(self.commit),
            *["let unreviewed pushes go"] * bool(self.hook_allow_unreviewed),
            *["set your daily budget"] * any(limit is not None for limit in daily),
        ]
        return list(dict.fromkeys(wanted))
