"""Draw docs/review.svg from a real session in tmux at 80 columns: `python -m docs.picture`.

The two seats are scripted. Git, the hooks, the sandbox, the proof and the test command are real.
"""

import io
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from rich.console import Console
from rich.text import Text

from tests.support.background import until_quiet
from tests.support.gate import add_remote
from tests.support.projects import python_project
from tests.support.world import SEAT, World, wait_for


class Shell:
    def __init__(self, world: World) -> None:
        self._tmux = [shutil.which("tmux") or "tmux", "-u", "-S", str(world.root / "tmux")]
        self._env = world.env
        shell = "env PS1='$ ' bash --norc"
        self._send("new-session", "-d", "-x", "80", "-y", "100", "-c", str(world.repo), shell)

    def _send(self, *arguments: str) -> str:
        return subprocess.run([*self._tmux, *arguments], env=self._env, check=True, capture_output=True).stdout.decode()

    def screen(self, *flags: str) -> str:
        return self._send("capture-pane", "-p", *flags).rstrip()

    def press(self, *keys: str, until: str = "\n$") -> None:
        before = self.screen()
        self._send("send-keys", *keys)
        wait_for(lambda: (now := self.screen()) != before and now.endswith(until), 120)

    def close(self) -> None:
        self._send("kill-server")


def set_up(world: World) -> None:
    """The faulty edit is in the work tree, and the hooks are installed."""
    project = python_project(world)
    objection = (
        f"[major] {project.path}:5 — mean() divides by zero on an empty list\n> return add(xs) / len(xs)\n"
        "Who: every shop that has a day without orders.\nThe daily report then stops with a traceback.\n"
        f"```proof\n{project.proof}```\nVERDICT: DISAGREE — it used to return 0"
    )
    steps = {
        "r1/reviewer": objection,
        "r2/author": {"say": "O1: revise — the divisor is never zero now", "write": {project.path: project.fixed}},
        "r2/reviewer": "O1: resolved — an empty list gives 0 again\nVERDICT: AGREE",
    }
    world.script.write_text(json.dumps(steps))
    world.program("scripted", f"exec {sys.executable} -IS {SEAT} {world.script}")
    world.configure(f'reviewer = "cmd:scripted"\ntest = {json.dumps(project.test)}\n')
    world.git("reset", "-q", "HEAD~1")
    add_remote(world, "origin", "HEAD")
    world.git("branch", "-q", "-u", "origin/main")
    world.git("remote", "set-url", "origin", "../origin.git")
    world.run("hook", "install", "--background")


def live(world: World) -> str:
    shell = Shell(world)
    try:
        wait_for(lambda: shell.screen() == "$")
        idle = world.processes()
        shell.press("git commit -qam 'Simplify mean'  # the review runs while you work", "Enter")
        until_quiet(world, 120, apart_from=idle)
        shell.press("git push", "Enter")
        shell.press("git debate triage", "Enter", until="\n>")
        shell.press("t")
        shell.press("git push -q", "Enter")
        assert world.git("rev-parse", "origin/main") == world.git("rev-parse", "main"), shell.screen()
        return shell.screen("-e").rpartition("\n")[0]
    finally:
        shell.close()


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        world = World(Path(folder))
        set_up(world)
        screen = live(world)
    console = Console(record=True, width=80, file=io.StringIO(), color_system="truecolor")
    console.print(Text.from_ansi(screen), "")
    svg = console.export_svg(title="git debate")
    # Without rich's web fonts: the picture loads nothing.
    start, end = svg.index("@font-face"), svg.index(".terminal-")
    Path(__file__).with_name("review.svg").write_text(svg[:start] + svg[end:])


if __name__ == "__main__":
    main()
