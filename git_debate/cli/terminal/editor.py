"""The user's editor, as git knows it: at a line of a file, and for the moves of the seat `me`."""

import os
import re
import shlex
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

from git_debate.cli.terminal.output import tell
from git_debate.core.errors import UsageError
from git_debate.core.replay import Ask
from git_debate.turns.manual import ManualSeat

_SCISSORS = "# ------------------------ >8 ------------------------"
_HELP = "# Write your move above this line. An empty one leaves the turn for `git debate move`."

# What each editor takes in place of a file's name, to open it at a line.
_AT_A_LINE = {
    r"[gmn]?vim?|view|vis|nano|pico|x?emacs(client)?|mg|micro|kak|joe|ne|mcedit|gedit|bbedit": "+{line} {path}",
    r"code|codium|cursor|windsurf": "--goto {path}:{line}",
    r"subl|sublime_text|hx|helix|zed|zeditor|atom": "{path}:{line}",
    r"idea|pycharm|goland|clion|webstorm|phpstorm|rubymine|rider|rustrover|kate|mate": "--line {line} {path}",
}


def editor_arguments(editor: str, path: Path, line: int) -> list[str]:
    """An editor that is not known gets the file alone, since it might take anything else for a file to create."""
    for name in _names_of(editor):
        for names, form in _AT_A_LINE.items():
            # Builds have names such as vim.basic, code-insiders, emacs29 and idea.sh.
            if re.fullmatch(rf"(?:{names})(?:[-.\d].*)?", name.lower()):
                return [word.format(line=line, path=path) for word in form.split()]
    return [str(path)]


def _names_of(editor: str) -> list[str]:
    """The program's name as it is written, and that of the file behind it: Debian's `editor` is a link."""
    with suppress(ValueError, StopIteration):
        program = next(word for word in shlex.split(editor) if word != "env" and "=" not in word)
        found = shutil.which(os.path.expanduser(program))
        return [os.path.basename(each) for each in (program, os.path.realpath(found or program))]
    return []


def edit_move(seat: ManualSeat, ask: Ask, brief: Path) -> bool:
    """What is written above the brief is the move. Gives whether one was handed in.

    A refused one is opened again, until it is saved unchanged.
    """
    if not (editor := seat.repo.git.ask("var", "GIT_EDITOR")):
        return False
    draft = seat.draft(ask)
    refusal = ""
    text = _move_in(draft)
    while True:
        draft.write_bytes(f"{text}\n\n{_SCISSORS}\n{refusal}{_HELP}\n\n".encode() + brief.read_bytes())
        code = subprocess.run(["sh", "-c", f'{editor} "$@"', editor, draft], cwd=seat.repo.top).returncode
        before = text
        text = _move_in(draft)
        seat.keep_draft(ask, text)
        if code or not text:
            return False
        try:
            seat.submit(ask, text)
        except UsageError as error:
            tell(error.cause, error.way_out)
            if refusal and text == before:
                tell(f"What you wrote is kept in {draft}", "")
                return False
            refusal = f"# Refused: {error}\n"
        else:
            return True


def _move_in(draft: Path) -> str:
    if not draft.is_file():
        return ""
    return draft.read_bytes().decode("utf-8-sig", "replace").partition(_SCISSORS)[0].strip()
