"""Reading one hunk, and saying what is wrong with one that is not as long as its header says.

unidiff is not used here: it cannot tell stripped blank lines from a cut, and drops what follows a miscounted hunk.
"""

import re

from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.repo.patches.model import Hunk

HEADER = re.compile(r"@@ -(\d{1,10})(?:,(\d{1,10}))? \+(\d{1,10})(?:,(\d{1,10}))? @@(.*)")
AGAIN = "Save it again with `git diff > FILE`."
_WORD_DIFF = re.compile(r"\[-.{0,500}?-\]|\{\+.{0,500}?\+\}|^~$")
_SIGNATURE_OR_BOUNDARY = re.compile(r"-{2,} *|--[\w=.-]{8,}")
_FENCES = ("```", "~~~")
_USUAL_CONTEXT = 3


class Lines:
    """A place in the input. Past the end it reads as empty lines."""

    def __init__(self, text: str, first_number: int = 1) -> None:
        self._lines = text.removesuffix("\n").split("\n")
        self._first_number = first_number
        self._index = 0

    def __bool__(self) -> bool:
        return self._index < len(self._lines)

    def peek(self, ahead: int = 0) -> str:
        index = self._index + ahead
        return self._lines[index] if index < len(self._lines) else ""

    def take(self) -> str:
        line = self.peek()
        self._index += 1
        return line

    @property
    def number(self) -> int:
        return self._first_number + self._index

    def at_names(self, ahead: int = 0) -> bool:
        """Whether the two lines that name a file's old and new version start there."""
        return self.peek(ahead).startswith("--- ") and self.peek(ahead + 1).startswith("+++ ")


def cut_short(path: str) -> UsageError:
    return UsageError(f"The patch is truncated: it breaks off in {one_line(path, 200)}.", AGAIN)


def read_hunk(lines: Lines, header: re.Match[str], path: str) -> Hunk:
    header_number = lines.number
    lines.take()
    old_left = int(header[2] or 1)
    new_left = int(header[4] or 1)
    old_start = _lines_before(int(header[1]), old_left)
    new_start = _lines_before(int(header[3]), new_left)
    hunk = Hunk(old_start, new_start, [], header[5].rstrip())

    while (old_left or new_left) and lines:
        line = lines.peek()
        if line in ("", "\r") or line.startswith("\t"):
            # An editor or a mailer took the sign's space away.
            line = f" {line}"
        in_old = line[0] in " -"
        in_new = line[0] in " +"
        too_many = (in_old and not old_left) or (in_new and not new_left)
        if not (in_old or in_new) or too_many or _at_next_file(lines, old_left, new_left):
            break
        lines.take()
        if in_old:
            old_left -= 1
        if in_new:
            new_left -= 1
        if lines.peek().startswith("\\ "):
            # The next line says that this one has no newline.
            lines.take()
            hunk.lines.append(line)
        else:
            hunk.lines.append(f"{line}\n")

    if old_left != new_left or not _has_changes(hunk):
        raise _diagnosis(hunk, lines, header_number, path)
    missing = old_left
    if missing and not _lost_blank_lines(hunk, missing, lines):
        raise _diagnosis(hunk, lines, header_number, path)
    hunk.lines += [" \n"] * missing
    hunk.padded = missing
    require_end(lines, path)
    return hunk


def _lines_before(start: int, length: int) -> int:
    """A header gives the first line of a side, or the line before it if the side is empty."""
    return max(start - 1, 0) if length else start


def _has_changes(hunk: Hunk) -> bool:
    return any(line[0] != " " for line in hunk.lines)


def _at_next_file(lines: Lines, old_left: int, new_left: int) -> bool:
    """A removed "-- x" and an added "++ y" look like a file's names. They are changes if they end the hunk."""
    ends_the_hunk = old_left == 1 and new_left == 1
    return lines.at_names() and not ends_the_hunk and lines.peek(2).startswith("@@ -")


def _lost_blank_lines(hunk: Hunk, missing: int, lines: Lines) -> bool:
    """Editors strip blank lines from the end of a text, and those can be a hunk's context."""
    at_end = not lines or lines.peek().startswith((*_FENCES, "diff ", "Index: ")) or lines.at_names()
    if not at_end and hunk.lines[-1] != " \n":
        return False
    signs = "".join(line[0] for line in hunk.lines)
    context_before = len(signs) - len(signs.lstrip(" "))
    context_after = len(signs) - len(signs.rstrip(" "))
    return context_after + missing <= max(context_before, _USUAL_CONTEXT)


def require_end(lines: Lines, path: str) -> None:
    """Changed lines that the header does not count would go unread."""
    ahead = 0
    while lines.peek(ahead).startswith(" ") or (ahead < _USUAL_CONTEXT and not lines.peek(ahead)):
        ahead += 1
    if lines.peek(ahead).startswith("+") or _is_removal(lines, ahead):
        raise UsageError(
            f"The patch is damaged at line {lines.number + ahead}: "
            f"a hunk of {one_line(path, 200)} is longer than its header says.",
            AGAIN,
        )


def _is_removal(lines: Lines, ahead: int) -> bool:
    """A file's name, a list in the text after the diff, and a mail's signature or boundary start with a dash too."""
    line = lines.peek(ahead)
    if not line.startswith("-"):
        return False
    after_blank_line = ahead > 0 and not lines.peek(ahead - 1)
    return not (lines.at_names(ahead) or after_blank_line or _SIGNATURE_OR_BOUNDARY.fullmatch(line))


def _diagnosis(hunk: Hunk, lines: Lines, number: int, path: str) -> UsageError:
    following = [lines.peek(ahead) for ahead in range(20)]
    if any(_WORD_DIFF.search(line) for line in hunk.lines + following):
        return UsageError("The patch is a word diff, which does not keep lines.", "Make it again without --word-diff.")
    if not lines or lines.peek().startswith(_FENCES):
        return cut_short(path)
    if not _has_changes(hunk):
        return UsageError(
            f"The hunk at line {number} of the patch marks no line as changed: it is a word diff, or lost its spaces.",
            "Make it again without --word-diff or --color-words, and save it to a file.",
        )
    return UsageError(
        f"The patch is truncated or damaged at line {lines.number}: "
        f"a hunk of {one_line(path, 200)} is not as long as its header says.",
        AGAIN,
    )
