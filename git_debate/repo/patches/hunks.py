"""Reading one hunk, and saying what is wrong with one that is not as long as its header says.

unidiff is not used here: it cannot tell stripped blank lines from a cut, and drops what follows a miscounted hunk.
"""

import re

from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.repo.patches.model import Hunk

HEADER = re.compile(r"@@ -(\d{1,10})(?:,(\d{1,10}))? \+(\d{1,10})(?:,(\d{1,10}))? @@(.*)")
AGAIN = "Save it again with `git diff > FILE`."
_WORDS = re.compile(r"\[-.{0,500}?-\]|\{\+.{0,500}?\+\}|^~$")
_USUAL_CONTEXT = 3


class Lines:
    """A place in the input. Past the end it reads as empty lines."""

    def __init__(self, text: str, first_number: int = 1) -> None:
        self._lines, self._first, self.at = text.removesuffix("\n").split("\n"), first_number, 0

    def __bool__(self) -> bool:
        return self.at < len(self._lines)

    def peek(self, ahead: int = 0) -> str:
        return self._lines[self.at + ahead] if self.at + ahead < len(self._lines) else ""

    def take(self) -> str:
        self.at += 1
        return self.peek(-1)

    @property
    def number(self) -> int:
        return self._first + self.at

    @property
    def at_names(self) -> bool:
        return self.peek().startswith("--- ") and self.peek(1).startswith("+++ ")


def cut_short(path: str) -> UsageError:
    return UsageError(f"The patch is truncated: it breaks off in {one_line(path, 200)}.", AGAIN)


def read_hunk(lines: Lines, header: re.Match[str], path: str) -> Hunk:
    number = lines.number
    lines.take()
    old, new = int(header[2] or 1), int(header[4] or 1)
    hunk = Hunk(max(int(header[1]) - bool(old), 0), max(int(header[3]) - bool(new), 0), [], header[5].rstrip())
    while (old or new) and lines:
        line = lines.peek()
        if line in ("", "\r") or line[0] == "\t":  # an editor or a mailer took the sign's space away
            line = f" {line}"
        takes_old, takes_new = line[0] in " -", line[0] in " +"
        if not (takes_old or takes_new) or takes_old > old or takes_new > new or _at_next_file(lines, old, new):
            break
        lines.take()
        old, new = old - takes_old, new - takes_new
        hunk.lines.append(line if lines.peek().startswith("\\ ") and lines.take() else f"{line}\n")
    changes = any(line[0] != " " for line in hunk.lines)
    if changes and old == new and (not old or _lost_blank_lines(hunk, old, lines)):
        hunk.lines += [" \n"] * old
        hunk.padded = old
        require_end(lines, path)
        return hunk
    raise _diagnosis(hunk, lines, number, path)


def _at_next_file(lines: Lines, old: int, new: int) -> bool:
    """A removed "-- x" and an added "++ y" look like a file's names. They are that only if they end the hunk."""
    return lines.at_names and (old, new) != (1, 1) and lines.peek(2).startswith("@@ -")


def _lost_blank_lines(hunk: Hunk, missing: int, lines: Lines) -> bool:
    """Editors strip blank lines from the end of a text, and those can be a hunk's context."""
    signs = "".join(line[0] for line in hunk.lines)
    before, after = len(signs) - len(signs.lstrip(" ")), len(signs) - len(signs.rstrip(" "))
    ended = not lines or lines.peek().startswith(("```", "~~~", "diff ", "Index: ")) or lines.at_names
    return (ended or hunk.lines[-1] == " \n") and after + missing <= max(before, _USUAL_CONTEXT)


def require_end(lines: Lines, path: str) -> None:
    """Changed lines that the header does not count would go unread."""
    ahead = 0
    while lines.peek(ahead).startswith(" ") or (ahead < _USUAL_CONTEXT and not lines.peek(ahead)):
        ahead += 1
    line, after_gap = lines.peek(ahead), ahead and not lines.peek(ahead - 1)
    names = line.startswith("--- ") and lines.peek(ahead + 1).startswith("+++ ")
    removal = line.startswith("-") and not (names or after_gap or re.fullmatch(r"-{2,} *|--[\w=.-]{8,}", line))
    if removal or line.startswith("+"):
        raise UsageError(
            f"The patch is damaged at line {lines.number + ahead}: "
            f"a hunk of {one_line(path, 200)} is longer than its header says.",
            AGAIN,
        )


def _diagnosis(hunk: Hunk, lines: Lines, number: int, path: str) -> UsageError:
    if any(map(_WORDS.search, [*hunk.lines, *map(lines.peek, range(20))])):
        return UsageError("The patch is a word diff, which does not keep lines.", "Make it again without --word-diff.")
    if not lines or lines.peek().startswith(("```", "~~~")):
        return cut_short(path)
    if all(line[0] == " " for line in hunk.lines):
        return UsageError(
            f"The hunk at line {number} of the patch marks no line as changed: it is a word diff, or lost its spaces.",
            "Make it again without --word-diff or --color-words, and save it to a file.",
        )
    return UsageError(
        f"The patch is truncated or damaged at line {lines.number}: "
        f"a hunk of {one_line(path, 200)} is not as long as its header says.",
        AGAIN,
    )
