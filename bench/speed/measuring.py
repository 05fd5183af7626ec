"""What runs inside the namespace: `python -m bench.speed.measuring TOOLS FOLDER RUNS`."""

import socket
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from bench.speed import repositories
from bench.speed.machine import Machine, NotDone, require
from bench.speed.scripts import CLEAN, CONTESTED
from bench.speed.server import Server
from bench.speed.table import CALL_SECONDS, STACK, Samples, rows, table
from bench.speed.work import Sample, Work


def measure(tools: Path, folder: Path, runs: int) -> Samples:
    require([name for _, name in socket.if_nameindex()] == ["lo"], "there is a network besides loopback")
    machine = Machine(folder / "machine", [tools / "ours/bin/git-debate"])
    (machine.bin / "python3").symlink_to(Path(sys.executable).resolve())  # for the proof
    work = Work(machine, Server(), tools)
    small, pushed = repositories.small(machine, "small"), repositories.small(machine, "pushed")
    large = repositories.large(machine, "large")
    work.prepare_push(pushed)
    daily = repositories.small(machine, "daily")
    work.prepare_background(daily)
    commands: dict[str, Callable[[], Sample]] = {
        "gito small": partial(work.gito, small),
        "clean": partial(work.debate, small, CLEAN),
        "contested": partial(work.debate, small, CONTESTED),
        "stack": partial(work.imports, STACK),
        "clean commands": partial(work.debate_of_commands, small, CLEAN),
        "contested commands": partial(work.debate_of_commands, small, CONTESTED),
        "gito large": partial(work.gito, large),
        "large": partial(work.debate, large, CLEAN),
        "gito help": work.gito_help,
        "help": work.help,
        "review help": partial(work.help, "review"),
        "typer": partial(work.imports, "typer"),
        "push": partial(work.push, pushed),
        # Each of these builds on the one before.
        "bare commit": partial(work.commit, daily, hooked=False),
        "commit": partial(work.commit, daily, hooked=True),
        "glance": partial(work.glance, daily, has_note=True),
        "first glance": partial(work.glance, daily, has_note=False),
        "push after commit": partial(work.push, daily),
        "bare push": partial(work.push, daily, hooked=False),
        "slow clean": partial(work.debate, small, CLEAN, CALL_SECONDS),
        "slow contested": partial(work.debate, small, CONTESTED, CALL_SECONDS),
    }
    samples = _interleaved(commands, runs)
    # These come last, since they empty the cache and flood the disk.
    samples |= _interleaved({"cold": partial(work.debate, small, CLEAN, cold=True)}, runs)
    wide = repositories.small(machine, "wide", bystanders=20_000 - 6)
    samples["wide first"] = [work.later_debate(wide)]
    samples["wide"] = [work.later_debate(wide) for _ in range(runs)]
    return samples


def _interleaved(commands: Mapping[str, Callable[[], Sample]], runs: int) -> Samples:
    """In turn, so that a busy moment falls on all alike. The first pass is not timed: it warms both tools' caches."""
    samples: Samples = {name: [] for name in commands}
    for number in range(runs + 1):
        print(f"Run {number} of {runs}" if number else "Warming up", file=sys.stderr)
        for name, command in commands.items():
            samples[name].append(command())
    return {name: taken[1:] for name, taken in samples.items()}


if __name__ == "__main__":
    try:
        found = rows(measure(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])))
    except NotDone as error:
        print(f"Nothing is reported, since the work was not done: {error}", file=sys.stderr)
        sys.exit(2)
    print(table(found))
    sys.exit(0 if all(row.met is not False for row in found) else 1)
