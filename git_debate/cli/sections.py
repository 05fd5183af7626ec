"""A seat's words and a format's sections, as rows."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from git_debate.cli.rows import BLANK, Row
from git_debate.core.text import one_line, without_colour

if TYPE_CHECKING:
    from git_debate.reports.notes import Section

_LINE_STYLES = (
    (r"\W*(VERDICT\W+AGREE|STANCE\W+SUPPORT|CONVERGED\W*$)", "bold green"),
    (r"\W*(VERDICT|STANCE)\W", "bold yellow"),
    (r"\W*\[(critical|major)\]", "red"),
    (r"\W*\[minor\]", "yellow"),
    (r"\W*(O\d+\W|POSITION:)", "bold"),
    (r"\s*(>|```)", "dim"),
)


def said(text: str, colour: str, most: int | None = 40, whole: str = "transcript.md") -> Iterator[Row]:
    lines = [line.rstrip()[: most and 1000] for line in without_colour(text).expandtabs(4).strip().split("\n")]
    if most and len(lines) > most:
        lines = [*lines[: most - 4], f"… {len(lines) - most + 1} more lines are in {whole}", *lines[-3:]]
    for line in lines:
        style = next((style for pattern, style in _LINE_STYLES if re.match(pattern, line, re.IGNORECASE)), "")
        # The bar sets a seat's words apart from the tool's own, which a reply could imitate.
        yield Row((("  │ ", colour),), ((line, style),), gutter=True)


def section_rows(section: "Section") -> Iterator[Row]:
    yield Row.of(section.heading, "bold")
    yield from said(section.quote, "blue", most=None) if section.quote else ()
    yield from (Row.of(one_line(line), lead="  - ") for line in section.lines)
    table = [[one_line(cell) for cell in row] for row in section.table]
    widths = [max(map(len, column)) for column in zip(*table, strict=False)]
    for number, row in enumerate(table):
        style = "green" if row[-1].startswith("goes on") else "" if number else "dim"
        yield Row.of("  ".join(map(str.ljust, row, widths)).rstrip(), style, "  ")
    yield BLANK
