"""What the user hands over in a file or on stdin."""

import sys

from git_debate.core.errors import UsageError
from git_debate.core.text import decoded, shown_path


def read_text(name: str, flag: str, limit: int) -> str:
    data = read_bytes(name, flag, limit + 1)
    shown = "The text on stdin" if name == "-" else shown_path(name)
    if len(data) > limit:
        raise UsageError(f"{shown} is larger than the limit of {limit:,} bytes for {flag}.", "Give less.")
    text = decoded(data)
    if text is None:
        raise UsageError(f"{shown} is not text.", f"Give {flag} a text file.")
    return text.encode(errors="surrogateescape").decode(errors="replace")


def read_bytes(name: str, flag: str, limit: int) -> bytes:
    """The name - stands for stdin."""
    if name == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise UsageError(f"{flag} - reads stdin, and nothing is piped to it.", "Pipe the text in, or name a file.")
        return sys.stdin.buffer.read(limit)
    try:
        with open(name, "rb") as file:
            return file.read(limit)
    except IsADirectoryError as error:
        raise UsageError(f"{shown_path(name)} is a folder.", f"Name a file, or pipe the text to `{flag} -`.") from error
    except OSError as error:
        cause = f"'{shown_path(name)}' cannot be read: {error.strerror}."
        raise UsageError(cause, f"Give {flag} a file, or - for stdin.") from error
