"""Putting other people's text into Markdown so that it stays text."""

import re

from git_debate.core.text import one_line, visible

_CODE_SPAN = re.compile(r"(?<!`)(`[^`]+`)(?!`)")
_ACTIVE = re.compile(r"[\\`*\[\]<>|~]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|#(?=#*$)")
_BLOCK_START = re.compile(r"^(\d*)([-+#=]|(?<=\d)[.)])")


def inline(text: str) -> str:
    """One line with nothing active in it. Plain code spans are kept, as they show their content literally."""
    parts = _CODE_SPAN.split(one_line(text))
    escaped = ""
    for index, part in enumerate(parts):
        is_a_plain_span = index % 2 and not re.search(r"[|\\]", part)
        escaped += part if is_a_plain_span else _ACTIVE.sub(r"\\\g<0>", part)
    return _BLOCK_START.sub(r"\1\\\2", escaped)


def cell(text: str) -> str:
    """No block can start inside a table, so a number keeps its plain point."""
    return text if re.fullmatch(r"\d[\d.,a-z ]*", text) else inline(text)


def _ticks(text: str, least: int) -> str:
    return "`" * max(least, max(map(len, re.findall("`+", text)), default=0) + 1)


def code(text: str) -> str:
    line = visible(re.sub(r"[\r\n]", " ", text))
    ticks, pad = _ticks(line, 1), " " if "`" in line else ""
    return f"{ticks}{pad}{line}{pad}{ticks}"


def fence(text: str, language: str = "text") -> str:
    """Longer than any run of backticks inside, so that the text cannot close it."""
    ticks, body = _ticks(text, 3), visible(text)
    return f"{ticks}{language}\n{body}{'' if body.endswith(chr(10)) else chr(10)}{ticks}"
