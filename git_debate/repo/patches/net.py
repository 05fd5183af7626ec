"""The net change of a series, worked out from its hunks alone, for when the files are not here."""

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from git_debate.repo.patches.model import Hunk, Section

_MAX_EXACT = 2000  # lines; past that, difflib's exact comparison is too slow


class _Disagree(Exception):
    """Two diffs differ about a line that both show, so the second does not follow on from the first."""


@dataclass
class _Stretch:
    """Adjacent lines of the file between two diffs, and the hunks of each that lie in them."""

    start: int
    end: int
    first: list[Hunk]
    second: list[Hunk]


def net_change(steps: Sequence[Sequence[Section]]) -> list[Section]:
    """One section for each file. Where diffs do not follow on from each other, they stay as they are."""
    result: list[Section | None] = []
    latest: dict[str, int] = {}
    for step in steps:
        earlier = [latest.pop(section.old or section.path, None) if not section.copy else None for section in step]
        for section, index in zip(step, earlier, strict=True):
            before = None if index is None else result[index]
            if index is not None and before and (joined := _joined(before, section)):
                result[index] = joined if _changes_anything(joined) else None
            else:
                index = len(result)
                result.append(section)
            latest[section.path] = index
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
    if (binary := first.binary or second.binary) and hunks:
        return None
    blobs = (first.blobs[0], second.blobs[1]) if first.blobs and second.blobs else first.blobs or second.blobs
    old_mode, new_mode = first.old_mode or second.old_mode, second.new_mode or first.new_mode
    return replace(
        first, new=second.new, hunks=hunks, old_mode=old_mode, new_mode=new_mode, blobs=blobs, binary=binary, payload=""
    )


def _composed(first: list[Hunk], second: list[Hunk]) -> Iterator[Hunk]:
    old_shift = new_shift = 0
    for stretch in _stretches(first, second):
        between = _between(stretch)
        old = _spliced(between, [(h.new_start - stretch.start, h.side("+"), h.side("-")) for h in stretch.first])
        new = _spliced(between, [(h.old_start - stretch.start, h.side("-"), h.side("+")) for h in stretch.second])
        old_start, new_start = stretch.start + old_shift, stretch.start + new_shift
        if len(hunks := stretch.first + stretch.second) == 1:
            yield replace(hunks[0], old_start=old_start, new_start=new_start)
        else:
            yield from _compared(old, new, old_start, new_start)
        old_shift, new_shift = old_shift + len(old) - len(between), new_shift + len(new) - len(between)


def _stretches(first: list[Hunk], second: list[Hunk]) -> list[_Stretch]:
    spans = [_Stretch(hunk.new_start, hunk.new_start + len(hunk.side("+")), [hunk], []) for hunk in first]
    spans += [_Stretch(hunk.old_start, hunk.old_start + len(hunk.side("-")), [], [hunk]) for hunk in second]
    merged: list[_Stretch] = []
    for span in sorted(spans, key=lambda span: span.start):
        if merged and span.start <= (last := merged[-1]).end:
            last.end = max(last.end, span.end)
            last.first += span.first
            last.second += span.second
        else:
            merged.append(span)
    return merged


def _between(stretch: _Stretch) -> list[str]:
    known: dict[int, str] = {}
    sides = [(h.new_start, h.side("+")) for h in stretch.first] + [(h.old_start, h.side("-")) for h in stretch.second]
    for start, lines in sides:
        if any(known.setdefault(number, line) != line for number, line in enumerate(lines, start)):
            raise _Disagree
    return [known[number] for number in range(stretch.start, stretch.end)]


def _spliced(lines: list[str], edits: list[tuple[int, list[str], list[str]]]) -> list[str]:
    result, done = [], 0
    for start, out, instead in edits:
        if start < done:
            raise _Disagree
        result += lines[done:start] + instead
        done = start + len(out)
    return result + lines[done:]


def _compared(old: list[str], new: list[str], old_start: int, new_start: int) -> Iterator[Hunk]:
    for group in difflib.SequenceMatcher(None, old, new, autojunk=len(new) > _MAX_EXACT).get_grouped_opcodes():
        lines = []
        for tag, old_from, old_to, new_from, new_to in group:
            lines += [(" " if tag == "equal" else "-") + line for line in old[old_from:old_to]]
            lines += [] if tag == "equal" else [f"+{line}" for line in new[new_from:new_to]]
        yield Hunk(old_start + group[0][1], new_start + group[0][3], lines)
