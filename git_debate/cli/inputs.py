"""Text that the user hands over in a file or on stdin."""

import sys

from git_debate.cli.terminal.output import is_terminal
from git_debate.core.errors import UsageError
from git_debate.core.text import decoded, shown_path


def read_text(name: str, flag: str, most: int) -> str:
    """The name - is stdin."""
    data, shown = _read(name, flag, most + 1), "The text on stdin" if name == "-" else shown_path(name)
    if len(data) > most:
        raise UsageError(f"{shown} is larger than the limit of {most:,} bytes for {flag}.", "Give less.")
    if (text := decoded(data)) is None:
        raise UsageError(f"{shown} is not text.", f"Give {flag} a text file.")
    return text.encode(errors="surrogateescape").decode(errors="replace")


def _read(name: str, flag: str, most: int) -> bytes:
    if name == "-":
        if sys.stdin is None or is_terminal(sys.stdin):
            raise UsageError("Nothing is piped to stdin.", f"Pipe the text in, or name a file with {flag}.")
        return sys.stdin.buffer.read(most)
    try:
        with open(name, "rb") as file:
            return file.read(most)
    except OSError as error:
        raise UsageError(f"'{shown_path(name)}' cannot be read: {error.strerror}.", f"Give {flag} a file.") from error
