"""An accepted revision as suggestions on the lines of a pull request's diff."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

from git_debate.core.diffs import numbered
from git_debate.core.text import visible
from git_debate.core.topic import ChangedFile
from git_debate.secrets import PLACEHOLDER

_MOST = 15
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
    found, stretch = {}, 0
    for line, _, new, inside in numbered(patch):
        if inside and line[:1] in " +":
            found[new] = stretch
        else:
            stretch += 1
    return found


def suggest(revised: Sequence[tuple[ChangedFile, str]], anchors: Mapping[str, Anchors]) -> list[Suggestion]:
    """All of the revision or none of it: it was accepted whole, and nobody has judged a part."""
    found: list[Suggestion] = []
    for file, patch in revised:
        if file.status != "M" or "\nold mode " in patch or "\n\\ " in patch or "\r" in patch:
            return []
        choices = list(_choices(file.path, patch))
        fitting = [s for some in choices for s in [s for s in some if _fits(s, anchors.get(file.path, {}))][:1]]
        if not choices or len(fitting) < len(choices) or any(a.last >= b.first for a, b in pairwise(fitting)):
            return []
        found += fitting
    return found if len(found) <= _MOST else []


def _choices(path: str, patch: str) -> Iterator[list[Suggestion]]:
    """For each edit, the ways to write it. One that only adds or only removes takes a neighbouring line along."""
    lines = [(line, old) for line, old, _, inside in numbered(patch) if inside]
    kept = {old: line[1:] for line, old in lines if line[:1] == " "}
    for edited, group in groupby(lines, key=lambda entry: entry[0][:1] in ("+", "-")):
        if not edited:
            continue
        run = list(group)
        old, new = (tuple(line[1:] for line, _ in run if line[0] == sign) for sign in "-+")
        first, after = run[0][1], run[0][1] + len(old)
        ways = [Suggestion(path, first, old, new)] if old and new else []
        if first - 1 in kept:
            ways.append(Suggestion(path, first - 1, (kept[first - 1], *old), (kept[first - 1], *new)))
        if after in kept:
            ways.append(Suggestion(path, first, (*old, kept[after]), (*new, kept[after])))
        yield ways


def _fits(suggestion: Suggestion, anchors: Anchors) -> bool:
    """What is committed from it must be the revision's text to the byte, so nothing in it is masked or spelled out."""
    stretches, text = {anchors.get(n) for n in range(suggestion.first, suggestion.last + 1)}, "\n".join(suggestion.new)
    exact = text == visible(text) and not PLACEHOLDER.search(text) and "```" not in text
    return exact and 0 < len(text) < _MAX_CHARACTERS and len(stretches) == 1 and None not in stretches
