"""Keeping other people's text inert in a comment. Each forge does more with it than Markdown does."""

import re

from git_debate.core.text import one_line
from git_debate.reports import markdown

# Forges find these after they have undone any backslash.
_LIVE = re.compile(
    r"""
    @ | :(?=//) | \b(?i:www)(?=\.)             # mentions and bare links
    | [#!&$](?=\d) | \b(?i:gh)-(?=\d)          # issues, merge requests, epics and snippets
    | [~%](?=[^\s)]) | \*(?=iteration:)        # GitLab's labels, milestones and iterations
    | \[(?=\[|\w+:)                            # wiki links, and GitLab's [issue:1] and the like
    | ^(?=[/\[])                               # GitLab's quick actions, and Gitea's maths
    """,
    re.VERBOSE,
)
# Older releases of GitLab look for these by patterns that lose track of long fences, and so find them inside one.
_QUICK_ACTION = re.compile(r"^(?=/\w+(\s|$))", re.MULTILINE)
_OTHER_FENCE = re.compile(r"^ *(?=(>>>|\$\$)\s*$)", re.MULTILINE)
_CODE_OR_DOLLAR = re.compile(r"(?<!\\)(?P<code>`[^`]+`)|\$")


def words(text: str, most: int = 300) -> str:
    line = one_line(text, most)
    # A space of no width is enough to keep a forge from recognising any of these.
    inert = _LIVE.sub("\\g<0>\u200b", line)
    escaped = markdown.inline(inert)
    return _CODE_OR_DOLLAR.sub(lambda match: match["code"] or "\\$", escaped)


def block(text: str, most: int, language: str = "text") -> str:
    more = len(text) - most
    if more > 0:
        text = f"{text[:most]}\n[{more:,} more characters]"
    return markdown.fence(inert_lines(text), language)


def inert_lines(text: str) -> str:
    """A plain space is enough before a quick action, and leaves a script as it was."""
    spaced = _QUICK_ACTION.sub(" ", text)
    return _OTHER_FENCE.sub("\\g<0>\u200b", spaced)


def folded(summary: str, *parts: str) -> str:
    """The summary is HTML, so it holds our own words alone."""
    return "\n\n".join([f"<details><summary>{summary}</summary>", *parts, "</details>"])


def length(text: str) -> int:
    """In UTF-16 units, which is never less than in characters."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
