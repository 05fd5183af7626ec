"""Handing the terminal to the user's editor or pager, which are git's."""

import os
import shutil
import signal
import subprocess
from collections.abc import Sequence
from pathlib import Path

from git_debate.cli.terminal.editor import editor_arguments
from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.repo.git import Repository


def edit(repo: Repository, file: Path, line: int) -> None:
    way_out = "Name one with `git config --global core.editor`."
    editor = repo.git.ask("var", "GIT_EDITOR")
    if not editor:
        raise UsageError("No editor is set.", way_out)
    if code := _hand_over(repo, editor, editor_arguments(editor, file, line)):
        raise UsageError(f"Your editor, {one_line(editor, 80)}, ended with status {code}.", way_out * (code == 127))


def page(repo: Repository, text: bytes) -> bool:
    """False if there is no pager that works. `git var` cannot be asked, since we run git with --no-pager."""
    named = (os.environ.get("GIT_PAGER"), repo.git.ask("config", "core.pager"), os.environ.get("PAGER"))
    pager = next((each for each in named if each is not None), "less" if shutil.which("less") else "")
    return bool(pager) and _hand_over(repo, pager, [], text) not in (126, 127)


def _hand_over(repo: Repository, command: str, arguments: Sequence[str], text: bytes | None = None) -> int:
    """While it runs, Ctrl-C is that program's own, as under git."""
    script = f'{command} "$@"' if arguments else command
    environment = {"LESS": "R", "LV": "-c", **os.environ}
    usual = signal.signal(signal.SIGINT, lambda *_: None)
    try:
        done = subprocess.run(["sh", "-c", script, command, *arguments], input=text, cwd=repo.top, env=environment)
    finally:
        signal.signal(signal.SIGINT, usual)
    return done.returncode
