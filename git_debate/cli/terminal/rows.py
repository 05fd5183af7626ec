"""Lines of output, described once and drawn either plainly or with rich."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TextIO

from msgspec import Struct

from git_debate.cli.terminal.output import console, is_fancy, write
from git_debate.core.text import count, one_line, place, visible, without_colour
from git_debate.core.topic import Severity
from git_debate.core.values import Objection, State
from git_debate.reports.objections import is_advice, state_word
from git_debate.reports.wording import remark

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

    from git_debate.reports.notes import Section

Span = tuple[str, str]  # text, and a style of rich's

_SEVERITY_STYLES = {Severity.CRITICAL: "bold red", Severity.MAJOR: "red", Severity.MINOR: "blue"}
_STATE_STYLES: dict[str, str] = {
    State.OPEN: "bold",
    State.RESOLVED: "green",
    State.CONCEDED: "magenta",
    State.UPHELD: "magenta",
}
_LINE_STYLES = (
    (r"\W*(VERDICT\W+AGREE|STANCE\W+SUPPORT|CONVERGED\W*$)", "bold green"),
    (r"\W*(VERDICT|STANCE)\W", "bold yellow"),
    (r"\W*\[(critical|major)\]", "red"),
    (r"\W*\[minor\]", "blue"),
    (r"\W*(O\d+\W|POSITION:)", "bold"),
    (r"\s*(>|```)", "dim"),
)
MAX_ADVICE = 5
_MAX_LINES = 40
_MAX_LINE_LENGTH = 1000
_LAST_LINES = 3  # These are always shown, since a reply ends on its verdict.


class Row(Struct, frozen=True):
    """A lead, and a body that wraps beside it. Both may hold anyone's text."""

    lead: tuple[Span, ...] = ()
    body: tuple[Span, ...] = ()
    whole: bool = False  # a command, which a line break would spoil for copying
    gutter: bool = False  # the lead is repeated on each line

    @classmethod
    def of(cls, text: str, style: str = "", lead: str = "", lead_style: str = "dim") -> "Row":
        lead_spans = ((lead, lead_style),) if lead else ()
        return cls(lead_spans, ((text, style),))

    def plain(self) -> str:
        lead = "".join(visible(text) for text, _ in self.lead)
        body = "".join(visible(text) for text, _ in self.body)
        indent = " " * len(lead)
        indented = body.replace("\n", f"\n{indent}")
        return f"{lead}{indented}".rstrip()

    def rich(self, terminal: "Console", one_line: bool = False) -> "RenderableType":
        from rich.table import Table
        from rich.text import Text

        lead = Text.assemble(*_visible_spans(self.lead))
        body = Text.assemble(*_visible_spans(self.body))
        if one_line:
            return Text.assemble(lead, body, no_wrap=True, overflow="ellipsis")
        if self.whole:
            return Text.assemble(lead, body, no_wrap=True, overflow="ignore")
        if not self.lead:
            return body
        if self.gutter:
            width = max(terminal.width - lead.cell_len, 1)
            lines = [lead + line for line in body.wrap(terminal, width)]
            return Text("\n").join(lines)
        grid = Table.grid()
        grid.add_column(no_wrap=True, min_width=lead.cell_len)
        grid.add_column(overflow="fold")
        grid.add_row(lead, body)
        return grid


BLANK = Row()


def _visible_spans(spans: Iterable[Span]) -> list[Span]:
    return [(visible(text), style) for text, style in spans]


def print_rows(rows: Iterable[Row], stream: TextIO | None = None) -> None:
    stream = stream or sys.stderr
    if not is_fancy(stream):
        write(stream, "".join(f"{row.plain()}\n" for row in rows))
        return
    terminal = console(stream)
    for row in rows:
        terminal.print(row.rich(terminal), soft_wrap=row.whole)


def objection_row(objection: Objection, short: bool = False) -> Row:
    claim = objection.claim
    state = state_word(objection)
    lead = (
        (f"  {objection.id:<4}", "bold"),
        (f"{claim.severity:<9}", _SEVERITY_STYLES[claim.severity]),
        (f"{state:<10}", _STATE_STYLES.get(state, "dim")),
    )
    path = claim.path or ""
    if short:
        path = path.rpartition("/")[2]
    where = f"{place(path, claim.line)} " if path else ""
    body = ((where, "cyan"), (claim.title, ""))
    if short and objection.proved:
        # This goes first, since the end of the line may be cut off.
        return Row(lead, (("proved ", "green"), *body))
    return Row(lead, (*body, (remark(objection), "dim")))


def objection_rows(objections: Sequence[Objection]) -> list[Row]:
    """All of them but the advice, of which there may be any amount."""
    advice = sorted(filter(is_advice, objections), key=lambda objection: objection.weight)
    shown = [*(objection for objection in objections if not is_advice(objection)), *advice[:MAX_ADVICE]]
    more = [Row.of(more_advice(advice), "dim", lead="  ")] if advice[MAX_ADVICE:] else []
    return [*map(objection_row, shown), *more]


def more_advice(advice: Sequence[Objection]) -> str:
    return f"and {count(len(advice) - MAX_ADVICE, 'more minor point')}"


def quoted_rows(text: str, colour: str, shorten: bool = True) -> Iterator[Row]:
    """A seat's words. A bar sets them apart from the tool's own, which a reply could imitate."""
    cleaned = without_colour(text).expandtabs(4).strip()
    lines = [line.rstrip() for line in cleaned.split("\n")]
    if shorten:
        lines = _shortened(lines)
    bar = ("  │ ", colour)
    for line in lines:
        body = (line, _line_style(line))
        yield Row((bar,), (body,), gutter=True)


def _shortened(lines: list[str]) -> list[str]:
    lines = [line[:_MAX_LINE_LENGTH] for line in lines]
    if len(lines) <= _MAX_LINES:
        return lines
    first = lines[: _MAX_LINES - _LAST_LINES - 1]
    last = lines[-_LAST_LINES:]
    left_out = len(lines) - len(first) - len(last)
    return [*first, f"… {left_out} more lines are in transcript.md", *last]


def _line_style(line: str) -> str:
    for pattern, style in _LINE_STYLES:
        if re.match(pattern, line, re.IGNORECASE):
            return style
    return ""


def section_rows(section: "Section") -> Iterator[Row]:
    yield Row.of(section.heading, "bold")
    if section.quote:
        yield from quoted_rows(section.quote, "blue", shorten=False)
    for line in section.lines:
        yield Row.of(one_line(line), lead="  - ")
    yield from _table_rows(section.table)
    yield BLANK


def _table_rows(table: Iterable[Iterable[str]]) -> Iterator[Row]:
    rows = [[one_line(cell) for cell in row] for row in table]
    columns = zip(*rows, strict=False)
    widths = [max(len(cell) for cell in column) for column in columns]
    for number, row in enumerate(rows):
        if row[-1].startswith("goes on"):
            style = "green"
        elif number == 0:
            style = "dim"
        else:
            style = ""
        padded = [cell.ljust(width) for cell, width in zip(row, widths, strict=False)]
        yield Row.of("  ".join(padded).rstrip(), style, lead="  ")
