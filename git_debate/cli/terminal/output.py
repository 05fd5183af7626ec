"""Writing to a terminal or a pipe. Progress goes to stderr, the result to stdout."""

import json
import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, TextIO

from git_debate.core.text import visible

if TYPE_CHECKING:
    from rich.console import Console


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty()


def is_fancy(stream: TextIO | None) -> bool:
    return is_terminal(stream) and os.environ.get("TERM") not in ("dumb", "unknown")


def console(stream: TextIO) -> "Console":
    """It reads nothing as markup. Under NO_COLOR it uses no bold or dim either."""
    from rich.console import Console

    colours = None if os.environ.get("NO_COLOR") else "auto"
    return Console(file=stream, markup=False, emoji=False, highlight=False, color_system=colours)  # type: ignore[arg-type]


def encodable(text: str, stream: TextIO | None) -> str:
    return text.encode(stream.encoding, "backslashreplace").decode(stream.encoding) if stream else text


def write(stream: TextIO | None, text: str) -> None:
    """A reader that has gone away, as `head` does, changes neither the debate nor its exit status."""
    if stream is None:
        return
    try:
        stream.write(encodable(text, stream))
        stream.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if stream is sys.stdout and not isinstance(error, BrokenPipeError):
            raise


def tell(*lines: str) -> None:
    write(sys.stderr, "".join(f"{visible(line)}\n" for line in lines))


def print_lines(lines: Sequence[str]) -> None:
    write(sys.stdout, "".join(f"{visible(line)}\n" for line in lines))


def print_json(value: object) -> None:
    write(sys.stdout, json.dumps(value, indent=2) + "\n")
