"""Lines of output, described once and drawn either plainly or with rich."""

import re
import sys
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, TextIO

from msgspec import Struct

from git_debate.cli.terminal.output import console, is_fancy, write
from git_debate.core.text import one_line, place, visible, without_colour
from git_debate.core.topic import Severity
from git_debate.core.values import Objection, State
from git_debate.reports.wording import remark

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

Span = tuple[str, str]  # text, and a style of rich's
_SEVERITIES = {Severity.CRITICAL: "bold red", Severity.MAJOR: "red", Severity.MINOR: "yellow"}
_STATES = {State.OPEN: "bold", State.RESOLVED: "green", State.CONCEDED: "magenta", State.UPHELD: "magenta"}


class Row(Struct, frozen=True):
    """A lead, and a body that wraps beside it. Both may hold anyone's text."""

    lead: tuple[Span, ...] = ()
    body: tuple[Span, ...] = ()
    whole: bool = False  # a command, which a line break would spoil for copying
    gutter: bool = False  # the lead is repeated on each line

    @classmethod
    def of(cls, text: str, style: str = "", lead: str = "", lead_style: str = "dim") -> "Row":
        return cls(((lead, lead_style),) if lead else (), ((text, style),))

    def plain(self) -> str:
        lead, body = ("".join(visible(text) for text, _ in spans) for spans in (self.lead, self.body))
        return (lead + body.replace("\n", "\n" + " " * len(lead))).rstrip()

    def rich(self, terminal: "Console", one_line: bool = False) -> "RenderableType":
        from rich.table import Table
        from rich.text import Text

        lead, body = (Text.assemble(*((visible(t), style) for t, style in spans)) for spans in (self.lead, self.body))
        if one_line or self.whole:
            return Text.assemble(lead, body, no_wrap=True, overflow="ellipsis" if one_line else "ignore")
        if not self.lead:
            return body
        if self.gutter:
            return Text("\n").join(lead + line for line in body.wrap(terminal, max(terminal.width - lead.cell_len, 1)))
        grid = Table.grid()
        grid.add_column(no_wrap=True, min_width=lead.cell_len)
        grid.add_column(overflow="fold")
        grid.add_row(lead, body)
        return grid


BLANK = Row()


def objection_row(objection: Objection, short: bool = False) -> Row:
    claim = objection.claim
    lead = (
        (f"  {objection.id:<4}", "bold"),
        (f"{claim.severity:<9}", _SEVERITIES[claim.severity]),
        (f"{objection.state:<10}", _STATES.get(objection.state, "dim")),
    )
    path = claim.path and (claim.path.rpartition("/")[2] if short else claim.path)
    where = (f"{place(path, claim.line)} " if path else "", "cyan")
    if short and objection.proved:  # the end of the line may be cut off
        return Row(lead, (("proved ", "green"), where, (claim.title, "")))
    return Row(lead, (where, (claim.title, ""), (remark(objection), "dim")))


def print_rows(rows: Iterable[Row], stream: TextIO | None = None) -> None:
    stream = stream or sys.stderr
    if not is_fancy(stream):
        write(stream, "".join(f"{row.plain()}\n" for row in rows))
        return
    terminal = console(stream)
    for row in rows:
        terminal.print(row.rich(terminal), soft_wrap=row.whole)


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
