"""Keeping other people's text inert in a GitHub comment, which does more with it than Markdown does."""

import re

from git_debate.core.text import one_line
from git_debate.reports import markdown

# Mentions, references to issues, bare links and maths. GitHub finds these after it has undone any backslash.
_LIVE = re.compile(r"@|#(?=\d)|\bgh-(?=\d)|:(?=//)|\bwww(?=\.)", re.IGNORECASE)
_CODE_OR_DOLLAR = re.compile(r"(?<!\\)(?P<code>`[^`]+`)|\$")


def words(text: str, most: int = 300) -> str:
    line = one_line(text, most)
    # A space of no width is enough to keep GitHub from recognising any of these.
    inert = _LIVE.sub("\\g<0>\u200b", line)
    escaped = markdown.inline(inert)
    return _CODE_OR_DOLLAR.sub(lambda match: match["code"] or "\\$", escaped)


def block(text: str, most: int, language: str = "text") -> str:
    more = len(text) - most
    if more > 0:
        text = f"{text[:most]}\n[{more:,} more characters]"
    return markdown.fence(text, language)


def folded(summary: str, *parts: str) -> str:
    """The summary is HTML, so it holds our own words alone."""
    return "\n\n".join([f"<details><summary>{summary}</summary>", *parts, "</details>"])


def length(text: str) -> int:
    """In UTF-16 units, which is never less than in characters."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
