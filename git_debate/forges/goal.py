"""What a pull request says that it is for: its title, its description and the issues that it names.

Only what a reader of its page can see is taken. All of it is other people's text, to be judged.
"""

import re
import unicodedata

from msgspec import Struct

from git_debate.core.text import visible, without_colour
from git_debate.forges.base import Forge, ForgeError, Issue, Pull, Site
from git_debate.forges.servers import pages_of

MAX_ISSUES = 3
_MAX_LOOKUPS = 8
_COMMENT = re.compile(r"<!--.*?-->", re.S)
_UNCLOSED_COMMENT = re.compile(r"^[ \t>*+-]*<!--.*", re.S | re.M)
# A link's definition is not shown, so people write comments as `[//]: # (text)`.
_DEFINITION = re.compile(r"""^ {0,3}\[[^\[\]\n^]+\]:[ \t]*\S+[ \t]+["'(].*["')][ \t]*$""", re.M)
# It is the template's offer, which the author has declined.
_UNTICKED = re.compile(r"^[ \t]*(?:[*+-]|\d+[.)])[ \t]+\[ \].*\n?", re.M)
_CODE = re.compile(r"^ {0,3}(```|~~~).*?(?:^ {0,3}\1|\Z)|`[^`\n]+`", re.S | re.M)
_CLOSING = r"\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?):?[ \t]+"


class Purpose(Struct, frozen=True):
    """Its secrets are not masked yet, and so nothing in it is cut short."""

    title: str = ""
    description: str = ""
    issues: tuple[Issue, ...] = ()


def read_purpose(forge: Forge, pull: Pull) -> Purpose:
    """An issue that cannot be read is left out. The forge gives none that has fewer readers than the pull request."""
    title = _without_invisible(pull.title)
    description = as_seen(pull.description)
    issues = []
    for number in linked_issues(forge.site, f"{title}\n{description}")[:_MAX_LOOKUPS]:
        try:
            issue = forge.issue(number)
        except ForgeError:
            continue
        if issue:
            issues.append(Issue(number, _without_invisible(issue.title), as_seen(issue.text)))
        if len(issues) == MAX_ISSUES:
            break
    return Purpose(title, description, tuple(issues))


def as_seen(markdown: str) -> str:
    text = _without_invisible(markdown)
    # Every comment in the first part has an end, so the search takes linear time.
    closed, end, rest = text.rpartition("-->")
    text = _COMMENT.sub("", closed + end) + rest
    for unseen in (_UNCLOSED_COMMENT, _DEFINITION, _UNTICKED):
        text = unseen.sub("", text)
    return re.sub(r"\n\s*\n", "\n\n", text).strip()


def linked_issues(site: Site, text: str) -> list[int]:
    """Those of this repository, and first those that the text says it closes."""
    repository = re.escape(site.repository)
    server = re.escape(pages_of(site.kind, site.api).partition("://")[2])
    short = rf"(?<![\w/&#.-])(?:{repository})?#"
    url = rf"https?://{server}/{repository}(?:/-)?/(?:issues|work_items)/"
    reference = re.compile(rf"(?P<closes>{_CLOSING})?(?:{short}|{url})(?P<number>[1-9][0-9]{{0,8}})\b", re.I)
    found = sorted(reference.finditer(_CODE.sub(" ", text)), key=lambda match: not match["closes"])
    return list(dict.fromkeys(int(match["number"]) for match in found))


def _without_invisible(text: str) -> str:
    lines = without_colour(text).replace("\r\n", "\n")
    return visible("".join(character for character in lines if not _is_invisible(character)))


def _is_invisible(character: str) -> bool:
    """A model can read a whole text that is written in tags or in selectors of variants."""
    return unicodedata.category(character) == "Cf" or "VARIATION SELECTOR" in unicodedata.name(character, "")
