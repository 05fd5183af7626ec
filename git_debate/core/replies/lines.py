"""Sorting a reply's lines into what the seat says, what it quotes, and code."""

import re
import textwrap
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from git_debate.core.citations import unlinked
from git_debate.core.text import without_colour

_INVISIBLE = re.compile("[\ufeff\u200b-\u200d\u2060\ufe0f]")
_WIDE = str.maketrans("：［］【】（）｜\u00a0\u3000\u2010\u2011", ":[][]()|  --")
_ASIDE = re.compile(r"\s*<(?:(think|thinking|thought|reasoning|scratchpad)>|(!--))", re.IGNORECASE)
_END_OF_THOUGHT = re.compile(r"^[^`>\[\n]*?</think(?:ing)?>[ \t]*$|^</think(?:ing)?>", re.IGNORECASE | re.MULTILINE)
_FENCE = re.compile(r"\s*(?:[-*+] |\d{1,3}[.)] )?(`{3,}(?=[^`]*$)|~{3,})")
_BULLET = re.compile(r"(?:[-*+•]|\d{1,3}[.)]|\(\d{1,3}\))\s+(?:\[[ xX]\]\s+)?")
CODE_SPAN = re.compile(r"`[^`]{1,200}`")
_MARKUP = re.compile(r"\*+|`+|</?(?:b|strong|em|i|p|code|summary|details|h\d|li)>|\\(?=[\[\]_])")
_UNDERSCORES = re.compile(r"(?<![\w/.])_{1,3}(?=[^\W_]|\[)([^_]{1,200}(?:_[^\W_]{1,20})?)_{1,3}(?![\w./]\w|\w)")
_PICTURES = re.compile(r"^(?:[\u2022-\u2bff\U0001f000-\U0001faff\s]|:[a-z_]{1,30}:(?=\s))+")
_HEAD = 1000  # what a line is, its start decides; this bounds the work on a hostile one


class Kind(Enum):
    SAID = auto()
    QUOTED = auto()
    CODE = auto()


@dataclass(frozen=True)
class Line:
    text: str
    kind: Kind
    proof: str | None = None  # on the first line of a fenced proof

    @property
    def indent(self) -> int:
        expanded = self.text.expandtabs(4)
        return len(expanded) - len(expanded.lstrip())

    @property
    def heading(self) -> int:
        """Its level, or 0."""
        match = re.match(r" {0,3}(#{1,6})(?!#)", self.text)
        return len(match[1]) if match else 0

    @property
    def bullet(self) -> bool:
        return bool(_BULLET.match(self.text.strip().removeprefix("**")))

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
        for boundary in re.finditer(r"(?<=\s)\S", self.text[: wanted + 100]):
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


def split_lines(reply: str) -> list[Line]:
    text = re.sub(r"\r\n?", "\n", _INVISIBLE.sub("", without_colour(reply)))
    texts = textwrap.dedent("\n".join(_without_asides(text.split("\n")))).split("\n")
    lines = [Line(text, Kind.QUOTED if text.lstrip().startswith(">") else Kind.SAID) for text in texts]
    for start, end, proof in _fences(texts):
        for index in range(start, min(end, len(lines))):
            lines[index] = Line(texts[index], Kind.CODE, proof if index == start else None)
    return lines


def _without_asides(lines: list[str]) -> list[str]:
    """Drop thinking and comments. Fences are tracked by hand here, as one left open inside a thought is no fence."""
    kept: list[str] = []
    closer = fence = ""
    for line in lines:
        if not closer and not fence and (aside := _ASIDE.match(line)):
            closer = f"</{aside[1].lower()}>" if aside[1] else "-->"
        if closer:
            if not (end := re.search(closer, line, re.IGNORECASE)):
                continue
            line, closer = line[end.end() :], ""
        elif not fence and (end := _END_OF_THOUGHT.match(line)):
            # Some servers put the opening tag in the prompt, so the reply starts inside the thought.
            kept, line = [], line[end.end() :]
        if mark := _FENCE.match(line):
            fence = mark[1] if not fence else "" if line.strip().startswith(fence) else fence
        kept.append(line)
    return kept


def _fences(lines: list[str]) -> list[tuple[int, int, str | None]]:
    if not any("```" in line or "~~~" in line for line in lines):
        return []
    from markdown_it import MarkdownIt  # slow to import, and many replies hold no code

    parser = MarkdownIt("zero").enable(["fence", "list", "blockquote"])
    fences = [token for token in parser.parse("\n".join(lines)) if token.type == "fence"]
    return [(f.map[0], f.map[1], f.content if _is_proof(f.info, f.content) else None) for f in fences if f.map]


def _is_proof(info: str, content: str) -> bool:
    return bool(content.strip()) and ("proof" in info.lower().split() or "# expect:" in content.lower())
