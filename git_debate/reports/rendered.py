"""A seat's Markdown as HTML that loads nothing, runs nothing and leads nowhere.

Models write code in their prose without marking it, and mean each line break. So only the part of Markdown that cannot
be mistaken for code is read. HTML, links, images, entities, backslashes and underscores stay as they were written.
"""

import re
from collections.abc import Iterator, Sequence
from html import escape
from itertools import takewhile

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, list_block, table
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from git_debate.core.text import visible

# Parsing takes time in proportion to the text, so a page has this many characters of it. The rest is shown as written.
MAX_CHARACTERS = 300_000
_MAX_LINE = 10_000
# The library drops what is nested deeper than its limit of 20, so lists end before that.
_MAX_LEVEL = 12

_QUOTED = re.compile(r">(?: |$)")
_STARS = re.compile(r"\*+")
_BEFORE_AN_OPENER = re.compile(r"[\s(\[\"']|[^\x00-\x7f]")
_AFTER_AN_OPENER = re.compile(r"[^\s/.,)]")
_BEFORE_A_CLOSER = re.compile(r"[^\s/_(]")
_AFTER_A_CLOSER = re.compile(r"[\s)\]\"'.,:;!?-]|[^\x00-\x7f]")
_PIECE_OF_A_ROW = re.compile(r"`[^`]*`|\\\||.")
_BULLETS = {"-": "dash", "+": "plus", "*": "star"}


class Renderer:
    """One for each page, since it counts the text that it has parsed."""

    def __init__(self) -> None:
        self._room = MAX_CHARACTERS
        self._blocks = _block_parser()
        self._spans = MarkdownIt("zero").enable(["backticks", "emphasis"])
        self._spans.inline.ruler.before("emphasis", "literal", _literal_marks)

    def text(self, text: str) -> str:
        text = visible(text)
        if not self._take(text):
            return _exact(text)
        return "".join(self._html(self._blocks.parse(text)))

    def line(self, text: str) -> str:
        """Code spans and emphasis alone, as in a title."""
        text = visible(text)
        return self._line(text) if self._take(text) else escape(text)

    def _take(self, text: str) -> bool:
        if len(text) > self._room:
            return False
        self._room -= len(text)
        return True

    def _line(self, line: str) -> str:
        if len(line) > _MAX_LINE or not ("*" in line or "`" in line):
            return escape(line)
        return str(self._spans.renderInline(line))

    def _html(self, tokens: Sequence[Token]) -> Iterator[str]:
        for token in tokens:
            match token.type:
                case "inline":
                    # Each line is read by itself, so that a stray mark cannot pair with one further down.
                    yield "<br>".join(map(self._line, token.content.split("\n")))
                case "fence" | "code_block":
                    yield _exact(token.content, label=token.info.strip())
                case "quote":
                    yield f"<blockquote>{_exact(token.content)}</blockquote>"
                case "table":
                    yield from self._table(token.content.split("\n"))
                case "heading_open":
                    # A real heading could pass for one of the page's own, and would enter its outline.
                    yield '<p class="heading"><strong>'
                case "heading_close":
                    yield "</strong></p>"
                case "list_item_open":
                    # The number may be one that is referred to, and the sign may be that of a line in a diff.
                    yield f'<li value="{int(token.info)}">' if token.info else f'<li class="{_BULLETS[token.markup]}">'
                case _:
                    yield f"</{token.tag}>\n" if token.nesting < 0 else f"<{token.tag}>"

    def _table(self, rows: Sequence[str]) -> Iterator[str]:
        yield '<div class="wide"><table>'
        for number, row in enumerate(rows):
            tag = "td" if number else "th"
            cells = [f"<{tag}>{self._line(cell)}</{tag}>" for cell in _cells(row)]
            yield f"<tr>{''.join(cells)}</tr>\n"
        yield "</table></div>"


def _exact(text: str, label: str = "") -> str:
    """The label is outside the block, so that it is not copied with the code."""
    caption = f'<p class="label">{escape(label)}</p>' if label else ""
    return f"{caption}<pre><code>{escape(text)}</code></pre>\n"


def _block_parser() -> MarkdownIt:
    parser = MarkdownIt("zero").enable(["code", "fence", "heading", "hr", "list", "table", "blockquote"])
    parser.disable(["inline", "text_join"])
    rules = parser.block.ruler
    rules.at("table", _table, {"alt": ["paragraph"]})
    rules.at("blockquote", _quote, {"alt": ["paragraph", "list"]})
    rules.at("list", _shallow_list, {"alt": ["paragraph"]})
    rules.before("paragraph", "end_of_item", _ends_an_item, {"alt": ["paragraph"]})
    return parser


def _lines(state: StateBlock, start: int, end: int) -> Iterator[str]:
    """Without their indentation, up to the end of the list item that they are in."""
    for number in range(start, end):
        if state.sCount[number] < state.blkIndent:
            return
        yield state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]]


def _quote(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A quote is evidence, and mostly code, so it is exact. It does not run on into the writer's own words below."""
    quoted = takewhile(_QUOTED.match, _lines(state, start, end))
    if silent:
        return next(quoted, None) is not None
    lines = [line[len("> ") :] for line in quoted]
    if lines:
        state.push("quote", "blockquote", 0).content = "\n".join(lines)
        state.line = start + len(lines)
    return bool(lines)


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """The library's own rule drops a long row's last cells, and can pad short rows with thousands of empty ones."""
    if not table(state, start, end, True):
        return False
    if not silent:
        head = next(_lines(state, start, end))
        rows = list(takewhile(lambda line: "|" in line, _lines(state, start + 2, end)))
        state.push("table", "table", 0).content = "\n".join([head, *rows])
        state.line = start + 2 + len(rows)
    return True


def _cells(row: str) -> list[str]:
    """A bar in a code span is code, whether or not it was escaped."""
    cells: list[list[str]] = [[]]
    for piece in _PIECE_OF_A_ROW.findall(row.strip().removeprefix("|")):
        if piece == "|":
            cells.append([])
        else:
            cells[-1].append(piece.replace("\\|", "|"))
    if not cells[-1]:
        cells.pop()
    return ["".join(cell).strip() for cell in cells]


def _shallow_list(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    return state.level < _MAX_LEVEL and list_block(state, start, end, silent)


def _ends_an_item(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """A line that is not indented, such as the verdict, is no part of the list item above it."""
    return silent and state.sCount[start] < state.blkIndent


def _literal_marks(state: StateInline, silent: bool) -> bool:
    """Keep from the rule for emphasis what is code: `__init__`, `a*b`, `2**n`, `src/**/*.py` and `/* x */`."""
    source, start = state.src, state.pos
    if source[start] == "_":
        end = start + 1
    elif stars := _STARS.match(source, start):
        end = stars.end()
        before = source[start - 1] if start else " "
        after = source[end : end + 1] or " "
        opens = _BEFORE_AN_OPENER.match(before) and _AFTER_AN_OPENER.match(after)
        closes = _BEFORE_A_CLOSER.match(before) and _AFTER_A_CLOSER.match(after)
        if opens or closes:
            return False
    else:
        return False
    if not silent:
        state.pending += source[start:end]
    state.pos = end
    return True
