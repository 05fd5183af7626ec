"""A diff as rows for a page, with the objections at their lines, and no longer than a browser can lay out."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from git_debate.core.hunks import numbered
from git_debate.core.topic import ChangedFile
from git_debate.core.values import Objection

MOST_ROWS = 10_000
_MOST_CHARACTERS = 1_000
_AROUND = 12  # the lines kept on each side of an objection, once the room is used up
_KINDS = {"+": "add", "-": "del"}
_TELLING = ("old mode", "new mode", "new file", "deleted file", "Binary files")

Placed = Mapping[int | None, Sequence[Objection]]  # by line


@dataclass(frozen=True)
class Row:
    kind: str  # add, del, same, hunk or gap
    text: str
    old: int | None = None
    new: int | None = None
    objections: Sequence[Objection] = ()


@dataclass(frozen=True)
class Listing:
    file: ChangedFile
    rows: list[Row]
    elsewhere: list[Objection] = field(default_factory=list)  # about this file, at no line that the diff shows


def listings(files: Sequence[ChangedFile], patches: Mapping[str, str], placed: Mapping[str, Placed]) -> list[Listing]:
    """Files under dispute have the first claim on the room."""
    room, found = MOST_ROWS, {}
    for file in sorted(files, key=lambda file: file.path not in placed):
        here = placed.get(file.path, {})
        rows = list(_rows(patches.get(file.path, ""), here, room))
        room -= len(rows)
        shown = {objection.id for row in rows for objection in row.objections}
        found[file.path] = Listing(file, rows, [o for some in here.values() for o in some if o.id not in shown])
    return [found[file.path] for file in files]


def _rows(patch: str, placed: Placed, room: int) -> Iterator[Row]:
    near = {line + step for line in placed if line for step in range(-_AROUND, _AROUND + 1)}
    left_out = 0
    for line, old, new, inside in numbered(patch):
        if not inside and not line.startswith(("@@", *_TELLING)):
            continue
        # A run of removed lines has one number in the new file, and can be of any length.
        if room <= 0 and (new not in near or line[:1] == "-"):
            left_out += inside
            continue
        if left_out:
            yield _gap(left_out)
        left_out, room = 0, room - 1
        yield _row(line, old, new, placed) if inside and line[:1] != "\\" else Row("hunk", _cut(line))
    if left_out:
        yield _gap(left_out)


def _row(line: str, old: int, new: int, placed: Placed) -> Row:
    kind, text = _KINDS.get(line[:1], "same"), _cut(line[1:].removesuffix("\r"))
    if kind == "del":
        return Row(kind, text, old)
    return Row(kind, text, old if kind == "same" else None, new, placed.get(new, ()))


def _cut(text: str) -> str:
    more = len(text) - _MOST_CHARACTERS
    return text if more <= 0 else f"{text[:_MOST_CHARACTERS]} … and {more:,} more characters"


def _gap(lines: int) -> Row:
    return Row("gap", f"Lines left out of this page, for its size: {lines:,}")
