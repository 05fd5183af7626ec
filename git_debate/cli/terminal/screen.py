"""The one screen that a push may fill, on stderr. Git mixes a hook's stdout into its own."""

import sys
from bisect import bisect_right
from collections.abc import Iterable, Sequence

from git_debate.cli.terminal.output import encodable
from git_debate.cli.terminal.rows import Row, Span, print_rows
from git_debate.core.text import visible, without_colour

_COLUMNS = 80
# Of 24 rows, git's last line takes two when the remote's address is long, and the shell's prompt takes one.
_ROWS = 21
_CUT = "..."


class Screen:
    def __init__(self) -> None:
        self.room = _ROWS

    def print(self, rows: Sequence[Row]) -> None:
        self.room -= height(rows)
        print_rows(rows)


def height(rows: Iterable[Row]) -> int:
    return sum(row.height(_COLUMNS) for row in rows)


def fitted(row: Row, most: int, keeps_the_end: bool = False) -> Row:
    """In at most this many rows of the screen. With `keeps_the_end` the cut comes before its last span."""
    spans = [(_on_one_line(text), style) for text, style in row.body]
    end = spans[-1:] if keeps_the_end and len(spans[-1][0]) < _COLUMNS // 2 else []
    start = spans[: len(spans) - len(end)]

    def cut_at(length: int) -> Row:
        return Row(row.lead, (*_cut(start, length), *end))

    lengths = range(most * _COLUMNS + 1)
    first_too_long = bisect_right(lengths, most, key=lambda length: height([cut_at(length)]))
    return cut_at(max(first_too_long - 1, 0))


def as_many_as_fit(rows: Iterable[Row], room: int) -> list[Row]:
    kept: list[Row] = []
    for row in rows:
        if height([*kept, row]) > room:
            break
        kept.append(row)
    return kept


def _on_one_line(text: str) -> str:
    """As it will be written, since a character that the stream cannot encode grows."""
    return encodable(visible(without_colour(text)), sys.stderr).translate({9: " ", 10: " ", 13: " "})


def _cut(spans: list[Span], length: int) -> list[Span]:
    if sum(len(text) for text, _ in spans) <= length + len(_CUT):
        return spans
    kept = []
    for text, style in spans:
        kept.append((text[:length], style))
        length = max(length - len(text), 0)
    return [*kept, (_CUT, "dim")]
