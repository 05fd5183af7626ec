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
from git_debate.reports.objections import FIX_READY, is_advice, plain_state
from git_debate.reports.wording import remark

if TYPE_CHECKING:
    from rich.console import Console, RenderableType

    from git_debate.reports.next_step import NextStep
    from git_debate.reports.notes import Section

Span = tuple[str, str]  # text, and a style of rich's

_SEVERITY_STYLES = {Severity.CRITICAL: "bold red", Severity.MAJOR: "red", Severity.MINOR: "blue"}
_STATE_STYLES: dict[str, str] = {
    State.OPEN: "bold",
    FIX_READY: "yellow",
    State.CONCEDED: "magenta",
    State.UPHELD: "magenta",
}
_LINE_STYLES = (
    (r"\W*(STANCE\W+SUPPORT|CONVERGED\W*$)", "bold green"),
    (r"\W*VERDICT\W+AGREE", "bold"),  # It may be said of a fix, while the change still has its faults.
    (r"\W*(VERDICT|STANCE)\W", "bold yellow"),
    (r"\W*\[(critical|major)\]", "red"),
    (r"\W*\[minor\]", "blue"),
    (r"\W*(O\d+\W|POSITION:)", "bold"),
    (r"\s*(>|```)", "dim"),
)
MAX_ADVICE = 5
_MIN_WIDTH = 10
_MAX_SCRIPT_LINES = 200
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
        return lead + body if self.whole else f"{lead}{indented}".rstrip()

    def height(self, columns: int) -> int:
        """The most rows of a screen that it takes, whether it is wrapped here or comes through a pipe."""
        from git_debate.cli.terminal.wrapping import rows_taken

        wrapped = ["".join(text for text, _ in line) for line in self._lines(columns)]
        piped = self.plain().split("\n")
        return max(sum(rows_taken(line, columns) for line in lines) for lines in (wrapped, piped))

    def rich(self, terminal: "Console", one_line: bool = False) -> "RenderableType":
        """It is to be printed without cropping, since the terminal itself folds a line that has to stay whole."""
        from rich.segment import Segment, Segments
        from rich.text import Text

        if one_line:
            return Text.assemble(*_visible_spans([*self.lead, *self.body]), no_wrap=True, overflow="ellipsis")
        segments = []
        for line in self._lines(terminal.width):
            segments += [Segment(text, terminal.get_style(style or "none")) for text, style in line]
            segments.append(Segment.line())
        return Segments(segments)

    def _lines(self, columns: int) -> Iterator[list[Span]]:
        from rich.cells import cell_len

        from git_debate.cli.terminal.wrapping import line_ranges

        lead, body = _visible_spans(self.lead), _visible_spans(self.body)
        if self.whole:
            yield [*lead, *body]
            return
        body = [(text.expandtabs(4), style) for text, style in body]
        indent = sum(cell_len(text) for text, _ in lead)
        ranges = line_ranges("".join(text for text, _ in body), max(columns - indent, _MIN_WIDTH))
        for number, (start, end) in enumerate(ranges):
            margin = lead if number == 0 or self.gutter else [(" " * indent, "")]
            yield [*margin, *_between(body, start, end)]


BLANK = Row()


def _visible_spans(spans: Iterable[Span]) -> list[Span]:
    return [(visible(text), style) for text, style in spans]


def _between(spans: Iterable[Span], start: int, end: int) -> Iterator[Span]:
    offset = 0
    for text, style in spans:
        if part := text[max(start - offset, 0) : max(end - offset, 0)]:
            yield part, style
        offset += len(text)


def print_rows(rows: Iterable[Row], stream: TextIO | None = None) -> None:
    stream = stream or sys.stderr
    if not is_fancy(stream):
        write(stream, "".join(f"{row.plain()}\n" for row in rows))
        return
    terminal = console(stream)
    for row in rows:
        terminal.print(row.rich(terminal), crop=False)


def step_rows(step: "NextStep") -> list[Row]:
    return [Row.of(f"{step.why}:"), Row((("  ", ""),), ((step.command, "bold cyan"),), whole=True)]


def script_rows(script: str) -> Iterator[Row]:
    """Each line as it is, since a bar, an indent or a line break would spoil a here-document or a Python program."""
    for line in script.rstrip("\n").split("\n"):
        yield Row(body=((line, "dim"),), whole=True)


def objection_row(objection: Objection, short: bool = False, is_applied: bool = False) -> Row:
    claim = objection.claim
    state = plain_state(objection, is_applied)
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
        return Row(lead, (("proved ", "red"), *body))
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
    """A seat's words. A bar sets them apart from the tool's own, which a reply could imitate.

    A proof has no bar, and comes with its set-up, so that it can be copied and run.
    """
    from git_debate.reports.scripts import prose_and_scripts

    for prose, script in prose_and_scripts(text):
        yield from _barred_rows(prose, colour, shorten) if prose or not script else ()
        if shorten and script.count("\n") > _MAX_SCRIPT_LINES:
            yield from _barred_rows("… a long proof, which `git debate show` prints", colour, shorten)
        elif script:
            yield from _barred_rows("```proof", colour, shorten)
            yield from script_rows(script)
            yield from _barred_rows("```", colour, shorten)


def _barred_rows(text: str, colour: str, shorten: bool) -> Iterator[Row]:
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
    if section.command:
        yield Row((("    ", ""),), ((section.command, "bold cyan"),), whole=True)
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
