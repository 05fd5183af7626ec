"""Telling a file's comments from its code.

A full lexer would take seconds on a large change, and only comments and strings matter here. In a language that is not
listed everything is code, which errs on the side of an edit mattering.
"""

import re
from dataclasses import dataclass

_STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_HASH = r"(?<!\S)#(?!!)[^\n]*"
_BLOCK = r"/\*.*?(?:\*/|\Z)"
_SLASHES = rf"(?<![:\\])//[^\n]*|{_BLOCK}"
_TRIPLE = r'""".*?"""' + r"|'''.*?'''"
_DOCSTRING = rf"(?:\A|(?<=:\n)|(?<=\n\n))[ ]*r?(?:{_TRIPLE})(?=[ ]*(?:\n|\Z))"
# For each family of languages: the endings of its files, its comments, and the strings in which nothing is a comment.
_FAMILIES = (
    ("py pyi", rf"{_DOCSTRING}|#(?!!)[^\n]*", rf"{_TRIPLE}|{_STRING}"),
    ("sh bash zsh rb pl r ex exs yml yaml toml tf cmake mk makefile dockerfile", _HASH, _STRING),
    ("js jsx mjs cjs ts tsx mts cts go", _SLASHES, rf"`(?:\\.|[^`\\])*`|{_STRING}"),
    ("c h cc cpp cxx hpp m java kt kts scala cs swift rs dart php scss proto", _SLASHES, rf'""".*?"""|{_STRING}'),
    ("css", _BLOCK, _STRING),
    ("sql lua hs", r"--[^\n]*", _STRING),
    ("html xml svg vue", r"<!--.*?(?:-->|\Z)", r"(?!)"),
)
_SYNTAX = {
    ending: rf"(?P<comment>{comment})|{string}" for endings, comment, string in _FAMILIES for ending in endings.split()
}
_PROSE = ("md", "markdown", "rst", "txt", "adoc")


@dataclass(slots=True)
class Line:
    number: int
    code: str = ""
    comment: str = ""
    in_string: bool = False  # it begins inside a string, so its indentation means nothing


def is_prose(path: str) -> bool:
    return _ending(path) in _PROSE


def read_lines(path: str, text: str) -> list[Line]:
    text = text.replace("\r\n", "\n").expandtabs(4)
    lines = [Line(1)]

    def add(piece: str, comment: bool = False, string: bool = False) -> None:
        for index, part in enumerate(piece.split("\n")):
            if index:
                lines.append(Line(len(lines) + 1, in_string=string))
            if comment:
                lines[-1].comment += part
            else:
                lines[-1].code += part

    position = 0
    syntax = _SYNTAX.get(_ending(path))
    for found in re.finditer(syntax, text, re.DOTALL) if syntax else ():
        is_comment = found["comment"] is not None
        if is_comment or "\n" in found[0]:
            add(text[position : found.start()])
            add(found[0], comment=is_comment, string=not is_comment)
            position = found.end()
    add(text[position:])
    return lines


def _ending(path: str) -> str:
    return re.split(r"[./]", path)[-1].lower()
