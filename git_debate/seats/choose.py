"""From a seat's name to a seat, and which seats to use when none is named."""

import difflib
import os
import re
import shlex
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec.structs import replace

from git_debate.core.errors import UsageError
from git_debate.core.lazy import Lazy
from git_debate.core.text import one_line
from git_debate.core.topic import Analyser, SeatSpec
from git_debate.process import find_program
from git_debate.seats import hooked
from git_debate.seats.agents import AGENTS
from git_debate.seats.agents.project import NO_PROJECT, Project
from git_debate.seats.apis import APIS
from git_debate.seats.base import Backend, Call, Health, Reply, Seat
from git_debate.seats.command import Command

CHECKS = SeatSpec("checks", "checks")
BACKENDS = Lazy[type[Backend]]((*AGENTS, *APIS), lambda kind: AGENTS[kind] if kind in AGENTS else APIS[kind])
KINDS = (*BACKENDS, "checks", "cmd", "me")


def parse_seat(name: str, folder: Path, aliases: Mapping[str, SeatSpec]) -> SeatSpec:
    if name in aliases:
        return aliases[name]
    kind, colon, rest = name.partition(":")
    if kind == "cmd":
        return SeatSpec(name, kind, argv=split_command(rest, f"The seat '{one_line(name, 80)}'", folder))
    others = {part.strip().partition(":")[0] for part in name.split(",")[1:]}
    if "," in kind or others & {*BACKENDS, *aliases, CHECKS.name, "me", "cmd"}:  # a model's name may hold a comma
        raise UsageError(
            f"'{one_line(name, 80)}' names several seats.", "Give one each time; --reviewer can be repeated."
        )
    if kind in BACKENDS and (rest or not colon):
        return SeatSpec(name, kind, model=rest or None)
    if name in (CHECKS.name, "me"):
        return SeatSpec(name, name)
    close = difflib.get_close_matches(kind.lower(), [*BACKENDS, CHECKS.name, *aliases], 1, 0.7)
    raise UsageError(
        f"There is no seat named '{one_line(name, 80)}'.",
        f"Did you mean '{close[0]}'?" if close else f"Use {', '.join(BACKENDS)}, checks, me or cmd:COMMAND.",
    )


def split_seats(text: str) -> list[str]:
    """At each comma outside quotes."""
    parts = re.findall(r"""(?:"[^"]*"|'[^']*'|[^,])+""", text)
    return [part.strip() for part in parts if part.strip()] or [text]


def options_of(kind: str) -> frozenset[str]:
    """The fields of SeatSpec that a seat of this kind may be given."""
    if kind not in BACKENDS:
        return frozenset(["context", "tools"] if kind == "cmd" else [])
    return BACKENDS[kind].options | {"model", "context", "input_price", "output_price", "cheap_model", "strong_model"}


def has_price(spec: SeatSpec) -> bool:
    """Whether what it costs is known."""
    return (
        spec.kind in ("checks", "me", "ollama")
        or spec.input_price is not None
        or (spec.kind in BACKENDS and BACKENDS[spec.kind].reports_cost)
    )


def gets_run_tool(spec: SeatSpec) -> bool:
    return spec.kind in BACKENDS and BACKENDS[spec.kind].takes_run_tool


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


def fill_seats(
    author: SeatSpec | None, reviewer: SeatSpec | None, project: Project = NO_PROJECT
) -> tuple[SeatSpec, SeatSpec, str | None]:
    """Both seats, and a word on how those that were not named were chosen."""
    if reviewer:
        # A second vendor is not sent the code just because the user named only one.
        return author or reviewer, reviewer, None
    ready, unready = agents_at_hand(project)
    if author and (ready or not (author.is_checks or author.is_me)):
        reviewer = next((seat for seat in ready if seat.kind != author.kind), author)
        return author, reviewer, f"No reviewer was named, so {reviewer.name} takes that seat.{passed_over(unready)}"
    if pair := ready[:2]:
        names = " and ".join(seat.name for seat in pair)
        return pair[0], pair[-1], f"No seat was named, so the logged-in {names} will debate.{passed_over(unready)}"
    if unready:
        raise none_ready(unready, "a seat with --reviewer (`checks` needs no model)")
    return author or CHECKS, CHECKS, "No agent CLI is installed. `git debate doctor` lists the ways to seat a model."


def agents_at_hand(project: Project) -> tuple[list[SeatSpec], dict[str, Health]]:
    """The installed agent CLIs that may take a seat unasked: those that are ready, and those that are not."""
    installed = [SeatSpec(name, name) for name in AGENTS if find_program(name) and AGENTS[name].by_default]
    with ThreadPoolExecutor() as pool:
        healths = dict(zip(installed, pool.map(lambda seat: health_of(seat, project), installed), strict=True))
    ready = [seat for seat, health in healths.items() if health.ready and not health.problem]
    return ready, {seat.name: health for seat, health in healths.items() if seat not in ready}


def health_of(spec: SeatSpec, project: Project) -> Health:
    return AGENTS[spec.kind].health(spec, project) if spec.kind in AGENTS else BACKENDS[spec.kind].health(spec)


def passed_over(unready: Mapping[str, Health]) -> str:
    """Sentences, each after a space, that say why installed CLIs got no seat."""
    return "".join(
        f" {name} is passed over: {_why_unready(health)}.{_mend(health)}" for name, health in unready.items()
    )


def none_ready(unready: Mapping[str, Health], name: str) -> UsageError:
    faults = [f"{seat} ({_why_unready(health)})" for seat, health in unready.items()]
    mends = "".join(map(_mend, unready.values()))
    return UsageError(
        f"No installed agent CLI is ready: {', '.join(faults)}.",
        f"{mends} {'Or name' if mends else 'Name'} {name}.{hooked.about_variables()}".strip(),
    )


def _why_unready(health: Health) -> str:
    return (health.problem or "login unknown").removesuffix(".")


def _mend(health: Health) -> str:
    """A way out is a whole sentence, or else a command."""
    if not health.way_out:
        return ""
    return f" {health.way_out}" if health.way_out.endswith(".") else f" Run `{health.way_out}`."


def _command(argv: tuple[str, ...], owner: str) -> tuple[str, ...]:
    if program := find_program(argv[0]):
        return program, *argv[1:]
    if os.path.isfile(argv[0]) and "/" in argv[0]:
        raise UsageError(f"{owner} cannot start: {argv[0]} is not executable.", f"Run `chmod +x {argv[0]}`.")
    way_out = f"Install it, or give its full path.{hooked.about_programs()}"
    raise UsageError(f"{owner} cannot start: {argv[0]} was not found.", way_out)


class _Me:
    def answer(self, call: Call) -> Reply:
        raise AssertionError("`me` is never called: its moves are handed in")


def build_seat(spec: SeatSpec, analysers: Sequence[Analyser], project: Project = NO_PROJECT) -> Seat:
    """Raises UsageError for a seat that is not installed, before any call is paid for."""
    if spec.is_me:
        return _Me()
    if spec.kind == "cmd":
        return Command(
            _command(spec.argv, f"The seat '{one_line(spec.name, 80)}'"), reads_files=spec.tools is not False
        )
    if spec.is_checks:
        from git_debate.seats.checks import Checks  # its scanners are slow to import

        return Checks([_found(analyser) for analyser in analysers])
    if spec.kind not in BACKENDS:
        raise UsageError(f"This release has no seat of the kind '{one_line(spec.kind, 80)}'.", "Upgrade git-debate.")
    if BACKENDS[spec.kind].needs_model and not spec.model:
        raise UsageError(f"The seat '{spec.name}' names no model.", f"Write it as {spec.kind}:MODEL.")
    return AGENTS[spec.kind].build(spec, project) if spec.kind in AGENTS else BACKENDS[spec.kind].build(spec)


def _found(analyser: Analyser) -> Analyser:
    owner = f"The analyser '{analyser.name}'"
    return replace(
        analyser, command=_command(analyser.command, owner), fix=analyser.fix and _command(analyser.fix, owner)
    )
