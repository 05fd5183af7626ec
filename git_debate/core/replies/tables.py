"""Objections as the rows of a table."""

import re

from git_debate.core.citations import PLACE
from git_debate.core.replies.lines import without_pictures
from git_debate.core.replies.no_findings import only_nothing, says_nothing
from git_debate.core.replies.severity import NUMBER, OURS, gravest, parts, severity_of
from git_debate.core.replies.tags import Tag, leading_tag

_GRADE = re.compile(r"(?:high|medium|moderate|low)\b", re.I)
_ASPECT = re.compile(
    r"(?:\w+ ){0,2}(?:coverage|confidence|quality|readability|maintainability|testability|clarity|complexity|effort)"
    r"|(?:overall|regression|merge) risk|risk(?: level)?",
    re.I,
)


def is_row(text: str) -> bool:
    return text.startswith("|") or (text.count(" | ") >= 2 and not re.match(r"\[|severity ?:", text, re.I))


def is_rule(text: str) -> bool:
    """Whether this is the line under a table's header."""
    return "|" in text and "-" in text and not text.strip("|-: ")


def read_row(text: str, header: str) -> Tag | None:
    cells = [without_pictures(cell.strip()) for cell in text.strip("| ").split("|")]
    tags = {index: tag for index, cell in enumerate(cells) if (tag := _cell(cell))}
    # Beside one of our words, a cell on another scale is a confidence or a likelihood.
    ours = [tag.severity for index, tag in tags.items() if re.match(rf"\W?(?:{OURS})\b", cells[index], re.I)]
    if not tags or (all(_GRADE.match(cells[index]) for index in tags) and _is_rating(cells, header)):
        return None
    others = [cell for index, cell in enumerate(cells) if index not in tags] + [tag.rest for tag in tags.values()]
    others = [cell for cell in others if not only_nothing(cell) and not re.fullmatch(NUMBER, cell, re.I)]
    if all(re.fullmatch("total|count|severity", cell, re.I) for cell in others):
        return None
    if len(others) == 1 and len(cells) == 2 and says_nothing(others[0]):
        return None
    others.sort(key=lambda cell: not PLACE.match(cell))
    return Tag(gravest(ours) or next(iter(tags.values())).severity, " — ".join(others), bracketed=True)


def _cell(cell: str) -> Tag | None:
    if tag := leading_tag(re.sub(r"^severity ?: ?", "", cell, flags=re.I)):
        return None if tag.rest and tag.void else tag  # "Major: 0" is a count
    severity = severity_of(parts(cell)[0])
    return Tag(severity, "") if severity and len(cell.split()) <= 3 and not re.search(r"\d", cell) else None


def _is_rating(cells: list[str], header: str) -> bool:
    """Whether the row grades the change, as "Test coverage | High" does."""
    if re.search("severity|priority|issue|finding|problem|objection", header, re.I) or any(map(PLACE.search, cells)):
        return False
    return bool(_ASPECT.fullmatch(cells[0]) or re.search(r"\b(?:rating|score|grade)\b", header, re.I))
