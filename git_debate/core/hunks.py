"""One file's diff, line by line: numbering it and cutting it into pieces that are diffs themselves."""

import re
from collections.abc import Iterator

from msgspec import Struct

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@(.*)")


class Cut(Struct, frozen=True):
    text: str
    first: int  # its lines in the new file
    last: int


def numbered(patch: str) -> Iterator[tuple[str, int, int, bool]]:
    """Each line, the numbers that the old and the new file have reached at it, and whether it is inside a hunk."""
    old = new = 0
    inside = False
    for line in patch.removesuffix("\n").split("\n"):
        if line[:1] == "@" and (hunk := _HUNK.match(line)):
            # An empty side is numbered by the line before it.
            old, new, inside = int(hunk[1]) + (hunk[2] == "0"), int(hunk[3]) + (hunk[4] == "0"), True
            yield line, old, new, False
            continue
        inside = inside and not line.startswith("diff ")
        yield line, old, new, inside
        if inside:
            old, new = old + (line[:1] in " -"), new + (line[:1] in " +")


def new_side(patch: str) -> str:
    """As much of the new file as the diff shows, each line at its number."""
    shown = {new: line[1:] for line, _, new, inside in numbered(patch) if inside and line[:1] in " +"}
    return "\n".join(shown.get(number, "") for number in range(1, min(max(shown, default=0), 10**6) + 1))


def size(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def weight(patch: str, limit: int) -> int:
    """Its size, for planning. A line is never cut, so one that is longer than a part fills just one."""
    return size(patch) if len(patch) <= limit else sum(min(size(line) + 1, limit) for line in patch.split("\n"))


def cut(patch: str, count: int) -> list[Cut]:
    """Exactly that many pieces of about one size. Together they hold every line once; some may be empty."""
    header, _, _ = patch.partition("\n@@ ")
    pieces: list[list[tuple[str, int, int, bool]]] = [[] for _ in range(count)]
    total, done, index = size(patch) + 1, 0, 0
    for entry in list(numbered(patch))[header.removesuffix("\n").count("\n") + 1 :]:
        if entry[0][:1] != "\\":  # "No newline at end of file" stays with its line
            index = min(done * count // total, index + 1, count - 1)
        pieces[index].append(entry)
        done += size(entry[0]) + 1
    return [_rebuilt(header.removesuffix("\n"), piece) for piece in pieces]


def _rebuilt(header: str, entries: list[tuple[str, int, int, bool]]) -> Cut:
    lines, run, context = [header], list[tuple[str, int, int, bool]](), ""
    for entry in [*entries, ("", 0, 0, False)]:
        if entry[3]:
            run.append(entry)
            continue
        if run:
            olds, news = (sum(line[:1] in signs for line, *_ in run) for signs in (" -", " +"))
            lines.append(f"@@ -{run[0][1] - (not olds)},{olds} +{run[0][2] - (not news)},{news} @@{context}")
            lines += (line for line, *_ in run)
        hunk, run = _HUNK.match(entry[0]), []
        context = hunk[5] if hunk else ""
        lines += [] if hunk or not entry[0] else [entry[0]]
    return Cut("\n".join(lines) + "\n", entries[0][2] if entries else 0, entries[-1][2] if entries else 0)
