"""Turning other people's text and code into lines of the screen. All of it passes through `Pen.safe`."""

import codecs
import locale
import sys
from collections.abc import Iterator, Sequence
from functools import cache

from rich.syntax import Syntax
from rich.text import Text

from git_debate.app.triage.fix import Edit
from git_debate.app.triage.place import Place
from git_debate.cli.terminal.output import console, write
from git_debate.cli.terminal.wrapping import line_ranges
from git_debate.core.text import shown_path, visible, without_colour
from git_debate.reports.next_step import NextStep

_MAX_LINE_LENGTH = 2000  # of code that is given colours, since some lexers take very long over a minified line
_LEAD_IN = 300  # the lines before an excerpt that the lexer reads, to know whether it starts in a string or a comment
_STAND_INS = str.maketrans({"…": "...", "—": "--", "–": "-", "·": "-", "’": "'", "‘": "'", "“": '"', "”": '"'})


class Pen:
    def __init__(self) -> None:
        self._console = console(sys.stdout)
        # In the C locale Python writes UTF-8 all the same, so the stream's own encoding does not tell.
        self._encoding = codecs.lookup(locale.nl_langinfo(locale.CODESET) or "utf-8").name
        self._is_unicode = self._encoding == "utf-8" == codecs.lookup(sys.stdout.encoding).name
        self.bar = "─" if self._is_unicode else "-"

    @property
    def width(self) -> int:
        return max(self._console.width, 20)

    @property
    def height(self) -> int:
        return self._console.height

    def safe(self, text: str) -> str:
        text = visible(text.replace("\r\n", "\n")).expandtabs(4)
        return text if self._is_unicode else text.translate(_STAND_INS).encode("ascii", "backslashreplace").decode()

    def prose(self, text: str, style: str = "", label: str = "", indent: int = 0) -> list[Text]:
        """Wrapped at words, beside its label. A command in backticks stays whole."""
        body = Text(self.safe(without_colour(text)), style)
        lines = [body[start:end] for start, end in line_ranges(body.plain, self.width - indent)]
        leads = [label.ljust(indent), *[" " * indent] * len(lines)]
        return [Text.assemble((lead, "dim"), line) for lead, line in zip(leads, lines, strict=False)]

    def step(self, step: NextStep) -> list[Text]:
        """The command is never broken, so it has a line of its own where it does not fit beside its reason."""
        command = Text(self.safe(step.command), "bold cyan")
        line = Text.assemble(self.safe(f"{step.why}: "), command)
        return [line] if line.cell_len <= self.width else [*self.prose(f"{step.why}:"), Text.assemble("  ", command)]

    def code(self, place: Place, around: int) -> list[list[Text]]:
        """For each line of the excerpt, the rows that it takes."""
        assert place.line
        first, last = max(place.line - around, 1), min(place.line + around, len(place.lines))
        start = max(first - _LEAD_IN, 1)
        lines = self.coloured(place.lines[start - 1 : last], place.path)[first - start :]
        digits = len(str(last))
        rows = []
        for number, line in enumerate(lines, first):
            mark, style = (">", "bold red") if number == place.line else (" ", "dim")
            rows.append(self.folded(Text(f"  {mark} {number:>{digits}}  ", style), line))
        return rows

    def diff(self, edit: Edit, with_context: bool) -> Iterator[Text]:
        remarks = f" ({'; '.join(edit.remarks)})" if edit.remarks else ""
        yield from self.prose(shown_path(edit.path) + remarks, "cyan", indent=2)
        for number, hunk in enumerate(edit.hunks):
            if number and with_context:
                yield Text("    ...", "dim")
            # Each side is code by itself, which the two together are not.
            new = iter(self.coloured([line[1:] for line in hunk if line[:1] in " +"], edit.path))
            old = iter(self.coloured([line[1:] for line in hunk if line[:1] in " -"], edit.path))
            for line in hunk:
                sign = line[:1] or " "
                if sign == "+":
                    yield from self.folded(Text.assemble("  ", ("+", "bold green reverse"), " "), next(new))
                elif sign == "-":
                    yield from self.folded(Text.assemble("  ", ("-", "bold red reverse"), " "), _faded(next(old)))
                elif sign == " ":
                    next(old)
                    unchanged = next(new)
                    yield from self.folded(Text("    "), unchanged) if with_context else ()

    def coloured(self, lines: Sequence[str], path: str) -> list[Text]:
        safe = [self.safe(line.removesuffix("\r")) for line in lines]
        if any(len(line) > _MAX_LINE_LENGTH for line in safe):
            return [Text(line) for line in safe]
        found = _syntax(path).highlight("".join(f"{line}\n" for line in safe)).split("\n", allow_blank=True)
        # A lexer may drop or add characters, and the code must be shown as it is.
        is_faithful = [line.plain for line in found[: len(safe)]] == safe
        return list(found[: len(safe)]) if is_faithful else [Text(line) for line in safe]

    def folded(self, lead: Text, line: Text) -> list[Text]:
        """Code is never cut off, since the end of a line may be what matters."""
        room = self.width - lead.cell_len
        rows = line.wrap(self._console, room, justify="default", overflow="fold", no_wrap=False)
        return [Text.assemble(lead if row is rows[0] else " " * lead.cell_len, row) for row in rows]

    def rendered(self, lines: Sequence[Text]) -> str:
        with self._console.capture() as captured:
            for line in lines:
                line.rstrip()
                self._console.print(line, soft_wrap=True)
        return captured.get()

    def print(self, lines: Sequence[Text]) -> None:
        write(sys.stdout, self.rendered(lines))


def _faded(line: Text) -> Text:
    line.stylize("dim")
    return line


@cache
def _syntax(path: str) -> Syntax:
    """The theme uses the terminal's own sixteen colours, which suit a light one too."""
    return Syntax("", Syntax.guess_lexer(path), theme="ansi_dark", background_color="default")
