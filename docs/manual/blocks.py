"""What a page is made of. A plain string is a paragraph, in which `backticks` mark what is typed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Code:
    lines: list[str]


@dataclass(frozen=True)
class Terms:
    heading: str  # of the first column, where they are a table
    meanings: dict[str, str]


@dataclass(frozen=True)
class Section:
    title: str
    blocks: "list[str | Code | Terms | Section]"
