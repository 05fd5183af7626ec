"""An accepted revision as suggestions on the lines of a pull request's diff."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from git_debate.core.diffs import numbered
from git_debate.core.text import visible
from git_debate.core.topic import ChangedFile
from git_debate.forges.text import inert_lines
from git_debate.secrets import PLACEHOLDER

_MAX_SUGGESTIONS = 15
_MAX_CHARACTERS = 20_000

# Each line that can be commented on, with its stretch. GitHub applies no suggestion across hunks or removed lines.
Anchors = Mapping[int, int]


@dataclass(frozen=True)
class Suggestion:
    path: str
    first: int
    old: tuple[str, ...]
    new: tuple[str, ...]

    @property
    def last(self) -> int:
        return self.first + len(self.old) - 1


def anchors_of(patch: str) -> Anchors:
    anchors = {}
    stretch = 0
    for line, _, new, in_hunk in numbered(patch):
        if in_hunk and line[:1] in " +":
            anchors[new] = stretch
        else:
            stretch += 1
    return anchors


def replaced_lines(lines: Sequence[str]) -> str:
    """How many they are and a digest of them, by which a later run tells whether they are still there."""
    digest = hashlib.sha256(ascii(list(lines)).encode()).hexdigest()[:16]
    return f"{len(lines)}:{digest}"


def may_hold(patch: str, replaced: str) -> bool:
    """Whether the file's new side has these lines. A forge shows no patch of a large file, which then may."""
    lines = [line[1:] for line, _, _, in_hunk in numbered(patch) if in_hunk and line[:1] in " +"]
    count = replaced.partition(":")[0]
    if not patch or not count.isdigit():
        return True
    return any(replaced_lines(lines[start : start + int(count)]) == replaced for start in range(len(lines)))


def suggest(revised: Sequence[tuple[ChangedFile, str]], anchors: Mapping[str, Anchors]) -> list[Suggestion]:
    """All of the revision or none of it: it was accepted whole, and nobody has judged a part."""
    suggestions: list[Suggestion] = []
    for file, patch in revised:
        for_file = _suggest_for_file(file, patch, anchors.get(file.path, {}))
        if not for_file:
            return []
        suggestions += for_file
    return suggestions if len(suggestions) <= _MAX_SUGGESTIONS else []


def _suggest_for_file(file: ChangedFile, patch: str, anchors: Anchors) -> list[Suggestion]:
    """One for each edit, or none at all if any edit cannot be suggested."""
    changes_mode = "\nold mode " in patch
    lacks_final_newline = "\n\\ " in patch
    if file.status != "M" or changes_mode or lacks_final_newline or "\r" in patch:
        return []
    suggestions = []
    for ways in _ways_to_suggest(file.path, patch):
        fitting = [way for way in ways if _fits(way, anchors)]
        if not fitting:
            return []
        suggestions.append(fitting[0])
    overlap = any(earlier.last >= later.first for earlier, later in pairwise(suggestions))
    return [] if overlap else suggestions


def _ways_to_suggest(path: str, patch: str) -> Iterator[list[Suggestion]]:
    """For each edit, the ways to write it. One that only adds or only removes takes a neighbouring line along."""
    lines = [(number, line) for line, number, _, in_hunk in numbered(patch) if in_hunk]
    unchanged = {number: line[1:] for number, line in lines if line.startswith(" ")}
    for is_edit, group in groupby(lines, key=lambda entry: entry[1].startswith(("+", "-"))):
        if not is_edit:
            continue
        edit = list(group)
        old = tuple(line[1:] for _, line in edit if line.startswith("-"))
        new = tuple(line[1:] for _, line in edit if line.startswith("+"))
        first, _ = edit[0]
        above = unchanged.get(first - 1)
        below = unchanged.get(first + len(old))
        ways = []
        if old and new:
            ways.append(Suggestion(path, first, old, new))
        if above is not None:
            ways.append(Suggestion(path, first - 1, (above, *old), (above, *new)))
        if below is not None:
            ways.append(Suggestion(path, first, (*old, below), (*new, below)))
        yield ways


def _fits(suggestion: Suggestion, anchors: Anchors) -> bool:
    text = "\n".join(suggestion.new)
    # What is committed from it must be the revision's text to the byte, so nothing in it is masked or spelled out.
    if text != inert_lines(visible(text)) or PLACEHOLDER.search(text) or "```" in text:
        return False
    if not 0 < len(text) < _MAX_CHARACTERS:
        return False
    numbers = range(suggestion.first, suggestion.last + 1)
    stretches = {anchors.get(number) for number in numbers}
    return len(stretches) == 1 and None not in stretches
