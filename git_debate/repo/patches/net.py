"""The net change of a series, worked out from its hunks alone, for when the files are not here."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from git_debate.repo.patches.model import Hunk, Section

# Past this, difflib's exact comparison is too slow.
_MAX_EXACT_LINES = 2000


class _Disagree(Exception):
    """Two diffs differ about a line that both show, so the second does not follow on from the first."""


@dataclass
class _Region:
    """Adjacent lines of the file between two diffs, and the hunks of each that lie in them."""

    start: int
    end: int
    first: list[Hunk]
    second: list[Hunk]


class _Edit(NamedTuple):
    start: int
    removed: list[str]
    added: list[str]


def net_change(steps: Sequence[Sequence[Section]]) -> list[Section]:
    """One section for each file. Where diffs do not follow on from each other, they stay as they are."""
    result: list[Section | None] = []
    index_of: dict[str, int] = {}
    for step in steps:
        # A step may swap two names, so all of its files are looked up before any is entered again.
        indexes: list[int | None] = []
        for section in step:
            old_path = section.old or section.path
            indexes.append(None if section.copy else index_of.pop(old_path, None))
        for section, index in zip(step, indexes, strict=True):
            earlier = None if index is None else result[index]
            joined = _joined(earlier, section) if earlier else None
            if index is not None and joined:
                result[index] = joined if _changes_anything(joined) else None
            else:
                index = len(result)
                result.append(section)
            index_of[section.path] = index
    return [section for section in result if section]


def _changes_anything(section: Section) -> bool:
    if section.old != section.new:
        return True
    return bool(section.old and (section.hunks or section.binary or section.old_mode != section.new_mode))


def _joined(first: Section, second: Section) -> Section | None:
    if first.new != second.old or (first.copy and not second.new):
        return None
    try:
        hunks = list(_composed(first.hunks, second.hunks))
    except _Disagree:
        return None
    binary = first.binary or second.binary
    if binary and hunks:
        return None
    blobs = first.blobs or second.blobs
    if first.blobs and second.blobs:
        blobs = (first.blobs[0], second.blobs[1])
    return replace(
        first,
        new=second.new,
        hunks=hunks,
        old_mode=first.old_mode or second.old_mode,
        new_mode=second.new_mode or first.new_mode,
        blobs=blobs,
        binary=binary,
        payload="",
    )


def _composed(first: list[Hunk], second: list[Hunk]) -> Iterator[Hunk]:
    """Undoing the first diff on the lines between the two gives the old lines, and applying the second the new."""
    old_shift = new_shift = 0
    for region in _regions(first, second):
        between = _lines_between(region)
        undo = [_Edit(hunk.new_start - region.start, hunk.side("+"), hunk.side("-")) for hunk in region.first]
        apply = [_Edit(hunk.old_start - region.start, hunk.side("-"), hunk.side("+")) for hunk in region.second]
        old = _edited(between, undo)
        new = _edited(between, apply)
        old_start = region.start + old_shift
        new_start = region.start + new_shift
        hunks = region.first + region.second
        if len(hunks) == 1:
            yield replace(hunks[0], old_start=old_start, new_start=new_start)
        else:
            yield from _compared(old, new, old_start, new_start)
        old_shift += len(old) - len(between)
        new_shift += len(new) - len(between)


def _regions(first: list[Hunk], second: list[Hunk]) -> list[_Region]:
    regions = []
    for hunk in first:
        end = hunk.new_start + len(hunk.side("+"))
        regions.append(_Region(hunk.new_start, end, first=[hunk], second=[]))
    for hunk in second:
        end = hunk.old_start + len(hunk.side("-"))
        regions.append(_Region(hunk.old_start, end, first=[], second=[hunk]))

    merged: list[_Region] = []
    for region in sorted(regions, key=lambda region: region.start):
        if not merged or region.start > merged[-1].end:
            merged.append(region)
            continue
        last = merged[-1]
        last.end = max(last.end, region.end)
        last.first += region.first
        last.second += region.second
    return merged


def _lines_between(region: _Region) -> list[str]:
    sides = [(hunk.new_start, hunk.side("+")) for hunk in region.first]
    sides += [(hunk.old_start, hunk.side("-")) for hunk in region.second]
    known: dict[int, str] = {}
    for start, lines in sides:
        for number, line in enumerate(lines, start):
            if known.setdefault(number, line) != line:
                raise _Disagree
    return [known[number] for number in range(region.start, region.end)]


def _edited(lines: list[str], edits: list[_Edit]) -> list[str]:
    result = []
    done = 0
    for edit in edits:
        if edit.start < done:
            raise _Disagree
        result += lines[done : edit.start]
        result += edit.added
        done = edit.start + len(edit.removed)
    return result + lines[done:]


def _compared(old: list[str], new: list[str], old_start: int, new_start: int) -> Iterator[Hunk]:
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=len(new) > _MAX_EXACT_LINES)
    for group in matcher.get_grouped_opcodes():
        lines = []
        for tag, old_from, old_to, new_from, new_to in group:
            if tag == "equal":
                lines += [f" {line}" for line in old[old_from:old_to]]
            else:
                lines += [f"-{line}" for line in old[old_from:old_to]]
                lines += [f"+{line}" for line in new[new_from:new_to]]
        _, old_offset, _, new_offset, _ = group[0]
        yield Hunk(old_start + old_offset, new_start + new_offset, lines)
