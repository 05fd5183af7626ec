"""Where a text breaks into lines. A command in backticks is never broken, so that it can be copied."""

import re
from collections.abc import Iterator

from rich.cells import cell_len, chop_cells

_CODE = re.compile(r"`[^`\n]+`")
_WORD = re.compile(rf"(?:{_CODE.pattern}|\S)+")


def line_ranges(text: str, width: int) -> Iterator[tuple[int, int]]:
    """The start and the end of each line. Only one that holds such a command can be wider than `width`."""
    offset = 0
    for paragraph in text.split("\n"):
        start = end = offset
        for word_start, word_end in _words(paragraph, width):
            if end > start and cell_len(text[start : offset + word_end]) > width:
                yield start, end
                start = offset + word_start
            end = offset + word_end
        yield start, end
        offset += len(paragraph) + 1


def _words(paragraph: str, width: int) -> Iterator[tuple[int, int]]:
    """One that is longer than a line comes in pieces."""
    for word in _WORD.finditer(paragraph):
        is_kept_whole = cell_len(word[0]) <= width or _CODE.search(word[0])
        start = word.start()
        for piece in [word[0]] if is_kept_whole else chop_cells(word[0], width):
            yield start, start + len(piece)
            start += len(piece)


def rows_taken(line: str, columns: int) -> int:
    """By a line that the terminal itself has to fold."""
    return max(len(chop_cells(line, columns)), 1)
