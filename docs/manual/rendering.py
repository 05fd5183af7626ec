"""The same sections as Markdown and as roff."""

import re
import textwrap
from collections.abc import Iterator

from docs.manual.blocks import Code, Section, Terms
from git_debate import __version__

_NOTICE = "Written by `python -m docs.manual`. Edit the help strings or docs/manual/, not this file."
_RELEASED = "2026-12-25"  # not today's date, or the page would be stale by tomorrow
# A backslash starts an escape. The others would be typeset as something that cannot be pasted into a shell.
_ROFF = str.maketrans({"\\": r"\e", "-": r"\-", "'": r"\(aq", '"': r"\(dq", "~": r"\(ti", "^": r"\(ha"})


def markdown(sections: list[Section]) -> str:
    head = [f"<!-- {_NOTICE} -->", "# Reference", "Every command and option. `git help debate` shows the same text."]
    return "\n\n".join([*head, *(part for section in sections for part in _markdown(section, 2))]) + "\n"


def _markdown(section: Section, level: int) -> Iterator[str]:
    yield f"{'#' * level} {section.title}"
    for block in section.blocks:
        match block:
            case Section():
                yield from _markdown(block, level + 1)
            case Code(lines):
                yield "\n".join(["```sh", *lines, "```"])
            case Terms(heading, meanings):
                rows = [[cell.replace("|", r"\|") for cell in row] for row in meanings.items()]
                yield "\n".join([f"| {heading} | Meaning |", "|---|---|", *(f"| {a} | {b} |" for a, b in rows)])
            case _:
                yield block


def roff(sections: list[Section]) -> str:
    lines = [
        f'.\\" {_NOTICE}',
        f'.TH GIT\\-DEBATE 1 {_RELEASED} "git\\-debate {__version__}" "Git Manual"',
        ".nh",  # a hyphen that was added would look like part of a flag
        ".ad l",
        ".SH NAME",
        r"git\-debate \- Code review as a debate between agents",
    ]
    last = Section("See also", ["`git`(1), `gitrevisions`(7), `githooks`(5), and the folder docs/ of the source."])
    for section in [*sections, last]:
        lines += [f".SH {section.title.upper()}", *_roff(section)]
    return "\n".join(lines) + "\n"


def _roff(section: Section) -> Iterator[str]:
    for number, block in enumerate(section.blocks):
        if number and isinstance(block, str | Code):  # a heading starts a paragraph by itself
            yield ".PP"
        match block:
            case Section():
                yield from (f".SS {block.title}", *_roff(block))
            case Code(lines):
                code = [".nf", *(_inline(f"`{line}`") for line in lines), ".fi"]
                yield from [".RS 4", *code, ".RE"] if number else code
            case Terms(_, meanings):
                for term, meaning in meanings.items():
                    yield from (".TP", _inline(term), *_filled(meaning))
            case _:
                yield from _filled(block)


def _filled(text: str) -> list[str]:
    lines = textwrap.wrap(_inline(text), 76, break_long_words=False, break_on_hyphens=False)
    # roff widens the space after a full stop at the end of a line, and takes one at the start for a request.
    return [re.sub(r"^\.", r"\\&.", line) + r"\&" * line.endswith(".") for line in lines]


def _inline(text: str) -> str:
    return re.sub("`(.*?)`", r"\\fB\1\\fR", text.translate(_ROFF))
