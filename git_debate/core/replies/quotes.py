"""Picking out the words that an answer quotes."""

import re
from collections.abc import Sequence
from itertools import groupby

from git_debate.core.replies.lines import Kind, Line

_MAX_SEARCH = 5000
_QUOTED = re.compile(
    # Straight quotes may hold a pair of their own.
    r'"((?:\\"|(?<=[\s(\[=])"(?=\w)[^"]{1,200}"|[^"])++)"'
    r"|[“„]((?:“[^“”]{1,200}”|[^“”])++)[”“]|«([^«»]++)»"
    r"|``(.+?)``|`([^`]++)`"
    r"|(?<!\w)['‘]((?:[^'‘’]|(?<=\w)['’](?=\w))++)['’](?!\w)",
    re.S,
)


def read_quote(head: str, lines: Sequence[Line]) -> str:
    """An answer also puts names and paths in quotes, so the one that is meant is the one with the most words."""
    said = "\n".join([head, *(line.text for line in lines if line.kind is Kind.SAID)])
    inline = [_inside(match) for match in _QUOTED.finditer(said[:_MAX_SEARCH])]
    # Where the answer is in the brief's own form, whatever else it quotes is only part of the argument.
    if inline and head.startswith(('"', "“")) and len(inline[0].split()) > 2:
        return " ".join(inline[0].split())
    longest = max([*_blocks(lines), *inline], key=lambda quote: len(quote.split()), default="")
    return " ".join(longest.split())


def unquoted(text: str) -> str:
    match = _QUOTED.fullmatch(text) if len(text) <= _MAX_SEARCH else None
    return _inside(match) if match else text


def _inside(match: re.Match[str]) -> str:
    return match[match.lastindex or 0].replace('\\"', '"')


def _blocks(lines: Sequence[Line]) -> list[str]:
    blocks = []
    for kind, group in groupby(lines, key=lambda line: line.kind):
        block = list(group)
        if kind is Kind.QUOTED:
            blocks.append(unquoted(" ".join(line.text.strip().lstrip("> ") for line in block)))
        elif kind is Kind.CODE and not any(line.proof or line.in_setup or "<<<<<<<" in line.text for line in block):
            blocks.append(" ".join(line.text for line in block[1:-1]))
    return blocks
