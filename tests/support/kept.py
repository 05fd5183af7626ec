"""The debates under tests/fixtures, which stand for what users have on disk.

`python -m tests.support.kept` writes those that are missing. Never write one again to make a test pass.
"""

import shlex
import shutil
import tempfile
from pathlib import Path

from tests.support.formats import COMMANDS, SCRIPT
from tests.support.world import REVISED, ROOT, World

FIXTURES = ROOT / "tests/fixtures"
FORMATS = {"review": ("review", "HEAD", "--proofs", "off"), **COMMANDS}
_CALLS_BEFORE_THE_PAUSE = {"review": 2, "discuss": 2, "panel": 6, "plan": 6, "tournament": 7}


def seat_on_path(world, name):
    """So that the record names no path of the machine that wrote it."""
    argv = shlex.split(world.seats(REVISED if name == "review" else SCRIPT)[1].removeprefix("cmd:"))
    world.program("scripted", f"exec {shlex.join(argv)}")
    return "--author", "cmd:scripted", "--reviewer", "cmd:scripted"


def _write(name, state):
    pause = ("--max-calls", _CALLS_BEFORE_THE_PAUSE[name]) if state == "unfinished" else ()
    with tempfile.TemporaryDirectory() as root:
        world = World(Path(root)).with_bug()
        run = world.run(*FORMATS[name], *seat_on_path(world, name), *pause, real=True)
        assert (run.code == 4) if pause else (run.code in (0, 1)), run.err
        shutil.copytree(world.folders[0], FIXTURES / f"{name}-{state}")


if __name__ == "__main__":
    for name in FORMATS:
        for state in ("finished", "unfinished"):
            if not (FIXTURES / f"{name}-{state}").exists():
                _write(name, state)
