"""A reply's lines, each with its part in the Markdown: said, quoted or code; a heading, a list item or a proof."""

import re
import textwrap
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from git_debate.core.citations import unlinked
from git_debate.core.setups import with_setup
from git_debate.core.text import without_colour

_INVISIBLE = re.compile("[\ufeff\u200b-\u200d\u2060\ufe0f]")
_WIDE = str.maketrans("：［］【】（）｜\u00a0\u3000\u2010\u2011", ":[][]()|  --")
_ASIDE = re.compile(r"\s*<(?:(think|thinking|thought|reasoning|scratchpad)>|(!--))", re.I)
_END_OF_THOUGHT = re.compile(r"[^`>\[]*?</think(?:ing)?>[ \t]*$|</think(?:ing)?>", re.I)
_FENCE = re.compile(r"\s*(?:[-*+] |\d{1,3}[.)] )?(`{3,}(?=[^`]*$)|~{3,})")
_MAY_BE_STRUCTURE = re.compile(r"\s*(?:[-*+#=]|\d{1,9}[.)]|```|~~~)")
_BULLET = re.compile(r"(?:[-*+•]|\d{1,3}[.)]|\(\d{1,3}\))\s+(?:\[[ xX]\]\s+)?")
CODE_SPAN = re.compile(r"`[^`]{1,200}`")
_MARKUP = re.compile(r"\*+|`+|</?(?:b|strong|em|i|p|code|summary|details|h\d|li)>|\\(?=[\[\]_])")
_UNDERSCORES = re.compile(r"(?<![\w/.])_{1,3}(?=[^\W_]|\[)([^_]{1,200}(?:_[^\W_]{1,20})?)_{1,3}(?![\w./]\w|\w)")
_PICTURES = re.compile(r"^(?:[\u2022-\u2bff\U0001f000-\U0001faff\s]|:[a-z_]{1,30}:(?=\s))+")
_SETUP_LABELS = frozenset(("setup", "set-up", "set_up", "proof-setup"))
_HEAD = 4000  # This holds a long paragraph, and bounds the work on a huge line.
_MAX_NESTING = 20


class Kind(Enum):
    SAID = auto()
    QUOTED = auto()
    CODE = auto()


@dataclass
class Line:
    text: str
    kind: Kind
    heading: int = 0  # its level, if it is one
    item: int = 0  # how deep in lists the item is that it opens, if it opens one
    starts: bool = False  # it is the first line, or follows a blank one
    proof: str | None = None  # on the first line of a fenced proof: the whole script, with the reply's set-up
    in_setup: bool = False

    @property
    def indent(self) -> int:
        expanded = self.text.expandtabs(4)
        return len(expanded) - len(expanded.lstrip())

    @property
    def is_title(self) -> bool:
        """A heading, or a line that is all bold and so stands in for one."""
        return bool(self.heading or re.fullmatch(r"\*\*[^*]+\*\*:?(?: \([^()]*\))?|<h\d>.*", self.text.strip()))

    @cached_property
    def plain(self) -> str:
        """Without the heading mark, bullet, emphasis and emoji that models wrap around the grammar."""
        text = re.sub(r"\s+", " ", self.text[:_HEAD].translate(_WIDE)).strip().lstrip("#").strip()
        text = without_pictures(unlinked(_UNDERSCORES.sub(r"\1", _without_markup(text))).strip())
        bullet = _BULLET.match(text)
        return without_pictures(text[bullet.end() :]) if bullet else text

    def after(self, rest: str) -> str:
        """`rest` is the end of `plain`. This is that same end as it was written, with its code spans."""
        if not self.plain.endswith(rest):
            return rest  # it was put together from pieces of the line
        wanted = len(self.plain) - len(rest)
        for boundary in re.finditer(r"(?<=[\s—–])\S", self.text[: wanted + 100]):
            head = Line(self.text[: boundary.start()], self.kind).plain
            tail = self.text[boundary.start() :].strip()
            if head == self.plain[:wanted].rstrip() and not tail.count("`") % 2:
                return re.sub(rf"({CODE_SPAN.pattern})|\*\*", lambda match: match[1] or "", tail)
        return rest + self.text[_HEAD:]


def _without_markup(text: str) -> str:
    """Stars in a code span are code, unless they wrap the whole of it."""

    def kept(match: re.Match[str]) -> str:
        code = (match[1] or "").strip("`")
        return code if "*" in code and not code[0] == code[-1] == "*" else _MARKUP.sub("", code)

    return re.sub(rf"({CODE_SPAN.pattern})|{_MARKUP.pattern}", kept, text)


def without_pictures(text: str) -> str:
    return _PICTURES.sub("", text)


def trimmed(rest: str) -> str:
    """Without the punctuation that set it off from what came before."""
    return re.sub(r"^(?:[—–―:,;!。，\] ]|[-.]+(?= |$))+", "", rest).strip()


def split_lines(reply: str) -> list[Line]:
    text = re.sub(r"\r\n?", "\n", _INVISIBLE.sub("", without_colour(reply)))
    source = textwrap.dedent("\n".join(_without_asides(text.split("\n"))))
    lines: list[Line] = []
    for text in source.split("\n"):
        # Markdown would let a quote run on into the line below it, where models write their own words.
        kind = Kind.QUOTED if text.lstrip().startswith(">") else Kind.SAID
        lines.append(Line(text, kind, starts=not lines or not lines[-1].text.strip()))
    if any(_MAY_BE_STRUCTURE.match(line.text) for line in lines):
        _add_structure(lines, source)
    return lines


def _without_asides(lines: list[str]) -> list[str]:
    """Drop thinking and comments. Fences are tracked by hand here, as one left open inside a thought is no fence."""
    kept: list[str] = []
    closer = fence = ""
    for line in lines:
        if not closer and not fence and (aside := _ASIDE.match(line)):
            closer = f"</{aside[1]}>" if aside[1] else "-->"
        if closer:
            if not (end := re.search(closer, line, re.I)):
                continue
            line, closer = line[end.end() :], ""
        elif not fence and (end := _END_OF_THOUGHT.match(line)):
            # Some servers put the opening tag in the prompt, so the reply starts inside the thought.
            kept, line = [], line[end.end() :]
        if mark := _FENCE.match(line):
            fence = mark[1] if not fence else "" if line.strip().startswith(fence) else fence
        kept.append(line)
    return kept


def _add_structure(lines: list[Line], source: str) -> None:
    from markdown_it import MarkdownIt  # It is slow to import, and a plain reply does not need it.

    # Its tables are left off, since it pads short rows and so can make millions of cells of a small reply.
    parser = MarkdownIt("zero", {"maxNesting": _MAX_NESTING}).disable("inline")
    setups: dict[int, str] = {}
    for token in parser.enable(["fence", "list", "heading", "lheading", "hr"]).parse(source):
        start, end = token.map or (0, 0)
        # The parser skips what is nested too deeply, so nothing there is taken for the seat's own words.
        if token.type == "fence" or (token.type == "list_item_open" and token.level == _MAX_NESTING - 1):
            for line in lines[start:end]:
                line.kind = Kind.CODE
            labels = token.info.lower().split()
            predicts = "# expect:" in token.content.lower()
            if not token.content.strip():
                continue
            if not predicts and not _SETUP_LABELS.isdisjoint(labels):
                setups[start] = token.content
                for line in lines[start:end]:
                    line.in_setup = True
            elif predicts or "proof" in labels:
                lines[start].proof = token.content
        elif token.type == "list_item_open":
            lines[start].item = (token.level + 1) // 2
        # Only a short line above a row of dashes is a heading to its writer.
        elif token.type == "heading_open" and ("#" in token.markup or len(lines[start].text.split()) < 6):
            lines[start].heading = int(token.tag[1])
    _share_setups(lines, setups)


def _share_setups(lines: list[Line], setups: dict[int, str]) -> None:
    """A proof gets the set-ups above it. If there is none, those below were meant for it."""
    for number, line in enumerate(lines):
        if line.proof:
            above = [text for start, text in setups.items() if start < number]
            line.proof = with_setup(list(dict.fromkeys(above or setups.values())), line.proof)
