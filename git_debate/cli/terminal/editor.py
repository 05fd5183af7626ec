"""The seat `me` on a terminal: the brief opens in git's editor, and what is written above it is the move."""

import subprocess
from pathlib import Path

from git_debate.cli.terminal.output import tell
from git_debate.core.errors import UsageError
from git_debate.core.replay import Ask
from git_debate.turns.manual import ManualSeat

_SCISSORS = "# ------------------------ >8 ------------------------"
_HELP = "# Write your move above this line. An empty one leaves the turn for `git debate move`."


def edit_move(seat: ManualSeat, ask: Ask, brief: Path) -> bool:
    """Whether a move was handed in. A refused one is opened again, until it is saved unchanged."""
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
