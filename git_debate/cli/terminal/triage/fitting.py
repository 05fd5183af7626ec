"""Sharing the rows of one screen among the parts of an item."""

from collections.abc import Sequence
from dataclasses import dataclass

from rich.text import Text

from git_debate.core.text import count


@dataclass(frozen=True)
class Part:
    lines: list[Text]
    least: int  # the rows that it gets before any other part gets more than its own least
    spare: int = 0  # if it can be left out: its place in the queue for the rows that are left over

    @property
    def is_optional(self) -> bool:
        return self.spare > 0


def fitted(parts: Sequence[Part], rows: int) -> list[Text]:
    return [line for part, room in zip(parts, _allotted(parts, rows), strict=True) for line in _cut(part, room)]


def _allotted(parts: Sequence[Part], rows: int) -> list[int]:
    rooms = [min(part.least, len(part.lines)) for part in parts]
    while sum(rooms) > rows and max(rooms) > 2:
        rooms[rooms.index(max(rooms))] -= 1
    needed = [index for index, part in enumerate(parts) if not part.is_optional]
    while sum(rooms) < rows and (short := [index for index in needed if rooms[index] < len(parts[index].lines)]):
        # A part that lacks little is completed first, since that also saves the row which says that it was cut.
        rooms[min(short, key=lambda index: len(parts[index].lines) - rooms[index])] += 1
    for spare in sorted({part.spare for part in parts if part.is_optional}):
        alike = [index for index, part in enumerate(parts) if part.spare == spare]
        if sum(rooms) + sum(len(parts[index].lines) for index in alike) > rows:
            break
        for index in alike:
            rooms[index] = len(parts[index].lines)
    return rooms


def _cut(part: Part, room: int) -> list[Text]:
    if room >= len(part.lines) or not room:
        return part.lines[:room]
    kept = part.lines[: max(room - 1, 1)]
    more = Text(f"        ({count(len(part.lines) - len(kept), 'more line')}: press v)", "dim")
    return [*kept, more][:room]
