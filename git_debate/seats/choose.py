"""From a seat's name to a seat, and which seats to use when none is named."""

import difflib
import os
import shlex
import shutil
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec.structs import replace

from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.core.topic import Analyser, SeatSpec
from git_debate.seats.agent import Agent
from git_debate.seats.base import Seat
from git_debate.seats.claude import Claude
from git_debate.seats.codex import Codex
from git_debate.seats.command import Command

AGENTS: dict[str, type[Agent]] = {"claude": Claude, "codex": Codex}
CHECKS = SeatSpec("checks", "checks")
KINDS = (*AGENTS, "checks", "cmd")


def parse_seat(name: str, folder: Path, aliases: Mapping[str, SeatSpec]) -> SeatSpec:
    if name in aliases:
        return aliases[name]
    kind, colon, rest = name.partition(":")
    if kind == "cmd":
        return SeatSpec(name, kind, argv=split_command(rest, f"The seat '{one_line(name, 80)}'", folder))
    if kind in AGENTS and (rest or not colon):
        return SeatSpec(name, kind, model=rest or None)
    if name == CHECKS.name:
        return CHECKS
    close = difflib.get_close_matches(kind.lower(), [*AGENTS, CHECKS.name, *aliases], 1, 0.7)
    raise UsageError(
        f"There is no seat named '{one_line(name, 80)}'.",
        f"Did you mean '{close[0]}'?" if close else "Use claude[:MODEL], codex[:MODEL], checks or cmd:COMMAND.",
    )


def split_command(command: str, owner: str, folder: Path) -> tuple[str, ...]:
    """A relative program is taken from this folder, not from the scratch checkout."""
    try:
        argv = shlex.split(command)
    except ValueError as error:
        raise UsageError(f"{owner} cannot be split into words: {str(error).lower()}.", "Mend its quoting.") from error
    if not argv or "\0" in command:
        raise UsageError(f"{owner} names no program.", "Give the command to run, as in cmd:./review.sh.")
    program = os.path.expanduser(argv[0])
    return os.path.abspath(folder / program) if "/" in program else program, *argv[1:]


def fill_seats(author: SeatSpec | None, reviewer: SeatSpec | None) -> tuple[SeatSpec, SeatSpec, str | None]:
    """Both seats, and a word on how those that were not named were chosen."""
    if reviewer:
        # A second vendor is not sent the code just because the user named only one.
        return author or reviewer, reviewer, None
    installed = {name: agent(path) for name, agent in AGENTS.items() if (path := _find(name))}
    with ThreadPoolExecutor() as pool:
        logged_in = pool.map(Agent.logged_in, installed.values())
    ready = [SeatSpec(name, name) for name, yes in zip(installed, logged_in, strict=True) if yes]
    if author and (ready or not author.is_checks):
        reviewer = next((seat for seat in reversed(ready) if seat.kind != author.kind), author)
        return author, reviewer, f"No reviewer was named, so {reviewer.name} takes that seat."
    if ready:
        names = " and ".join(seat.name for seat in ready)
        return ready[0], ready[-1], f"No seat was named, so the logged-in {names} will debate."
    if installed:
        logins = " or ".join(f"`{agent.login}`" for agent in installed.values())
        raise UsageError(
            f"{' and '.join(installed)} {'is' if len(installed) == 1 else 'are'} installed but not logged in.",
            f"Log in with {logins}, name a seat with --reviewer, or use `--reviewer checks`, which needs no model.",
        )
    return CHECKS, CHECKS, "No agent CLI is installed. For a model's review, install claude or codex."


def _find(program: str) -> str | None:
    # Absolute, since a relative folder on PATH would mean the checkout once the seat starts there.
    path = shutil.which(program)
    return os.path.abspath(path) if path else None


def _command(argv: tuple[str, ...], owner: str) -> tuple[str, ...]:
    if program := _find(argv[0]):
        return program, *argv[1:]
    if os.path.isfile(argv[0]) and "/" in argv[0]:
        raise UsageError(f"{owner} cannot start: {argv[0]} is not executable.", f"Run `chmod +x {argv[0]}`.")
    raise UsageError(f"{owner} cannot start: {argv[0]} was not found.", "Install it, or give its full path.")


def build_seat(spec: SeatSpec, analysers: Sequence[Analyser]) -> Seat:
    """Raises UsageError for a seat that is not installed, before any call is paid for."""
    if spec.kind == "cmd":
        return Command(_command(spec.argv, f"The seat '{one_line(spec.name, 80)}'"))
    if spec.is_checks:
        from git_debate.seats.checks import Checks  # its scanners are slow to import

        return Checks([_found(analyser) for analyser in analysers])
    if spec.kind not in AGENTS:
        raise UsageError(f"This release has no seat of the kind '{one_line(spec.kind, 80)}'.", "Upgrade git-debate.")
    agent = AGENTS[spec.kind]
    if not (program := _find(spec.kind)):
        raise UsageError(
            f"The seat '{spec.name}' needs {spec.kind}, which is not installed.",
            f"Install it with `npm install -g {agent.package}`, or choose another seat.",
        )
    return agent(program, spec.model)


def _found(analyser: Analyser) -> Analyser:
    owner = f"The analyser '{analyser.name}'"
    return replace(
        analyser, command=_command(analyser.command, owner), fix=analyser.fix and _command(analyser.fix, owner)
    )
