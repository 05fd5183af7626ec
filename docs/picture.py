"""Draw docs/review.svg from a real run at 80 columns: `python -m docs.picture`.

The two seats are scripted. The tool, the sandbox, the proof and the test command are real.
"""

import io
import json
import sys
import tempfile
from itertools import groupby
from pathlib import Path

from rich.console import Console
from rich.text import Text

from tests.support.projects import python_project
from tests.support.terminal import Terminal
from tests.support.world import SEAT, World


def run(world: World) -> Terminal:
    project = python_project(world)
    objection = (
        f"[major] {project.path}:5 — mean() divides by zero on an empty list\n> return add(xs) / len(xs)\n"
        f"```proof\n{project.proof}```\nVERDICT: DISAGREE — it used to return 0"
    )
    steps = {
        "r1/reviewer": objection,
        "r2/author": {"say": "O1: revise — the divisor is never zero now", "write": {project.path: project.fixed}},
        "r2/reviewer": "O1: resolved — an empty list gives 0 again\nVERDICT: AGREE",
    }
    world.script.write_text(json.dumps(steps))
    world.program("scripted", f"exec {sys.executable} -IS {SEAT} {world.script}")
    terminal = Terminal(world, "review", "HEAD", "--yes", "--reviewer", "cmd:scripted", "--test", project.test)
    assert terminal.finish() == 1, terminal.last
    return terminal


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        terminal = run(World(Path(folder)))
    lines = terminal.last.split("\n")
    first = next(number for number, line in enumerate(lines) if line.startswith("Round 1"))
    console = Console(record=True, width=80, file=io.StringIO(), color_system="standard")
    for number in range(first, len(lines)):
        cells = (terminal.screen.buffer[number][column] for column in range(len(lines[number])))
        spans = groupby(cells, lambda cell: cell.fg.replace("brown", "yellow") + " bold" * cell.bold)
        console.print(Text.assemble(*(("".join(cell.data for cell in span), style) for style, span in spans)))
    console.print()
    svg = console.export_svg(title="git debate review HEAD")
    # Without rich's web fonts: the picture loads nothing.
    start, end = svg.index("@font-face"), svg.index(".terminal-")
    Path(__file__).with_name("review.svg").write_text(svg[:start] + svg[end:])


if __name__ == "__main__":
    main()
