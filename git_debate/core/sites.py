"""Where a fault lies in the code, and whether other commits hold it too. These values are stored.

A fault is known by the edits that made it: the lines that they added and removed, and the functions that they are
in. No commit id, path or line number has to stay the same.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import pairwise

from msgspec import Struct

from git_debate.core.code import (
    COMMENTS,
    MAX_WORDS,
    TOP_LEVEL,
    Block,
    Code,
    Comparison,
    Edit,
    are_nested,
    block_at,
    identifiers,
    short_name,
)
from git_debate.core.comments import is_prose
from git_debate.core.diffs import is_test
from git_debate.core.values import Claim

_MAX_REGIONS = 50
_MAX_MARKS = 200
_SIMILAR = 0.6  # the share of words that two lines, or two functions, need in common to be taken for one
_EDITED = 0.9  # what a similar line is worth at best, beside the very line
_DEFINED = re.compile(r"\s*(?:(?:export|const|let|var|static|final|#define)\s+)*[\"']?(\w+)")
_DATA = re.compile(r"\.(ya?ml|json|toml|ini|cfg|xml)$")
_IMPORT = re.compile(r"\s*(?:from|import|use|using|#include|require)\b")
_NAMED_AS_CODE = re.compile(r"`([^`\n]+)`|(\w+)\(")


class Mark(Struct, frozen=True, array_like=True):
    """A line that an edit added or removed, with how often its function held it before and after."""

    line: str
    before: int
    after: int
    likeness: float = 0  # of the most similar line that the function held before


class Region(Struct, frozen=True):
    """What an edit did to one function."""

    path: str
    name: str | None  # None stands for the whole file
    marks: tuple[Mark, ...]
    digest: str = ""  # of the function as the edit left it
    words: tuple[str, ...] = ()  # the names that it then held
    deleted: bool = False
    shape: str = ""
    reshaped: bool = True  # else the edit changed only words, and the function had this shape before it too


class Presence(Struct, frozen=True):
    """How much of an edit some code holds."""

    share: float = 0  # from 0 for none of it to 1 for all
    exact: bool = False  # the function is just as the edit left it
    located: bool = False  # the function is there at all
    only_absences: bool = False  # the edit also added lines, and there is nothing like any of them


class Site(Struct, frozen=True):
    commit: str  # that the objection was raised against
    path: str | None
    function: str | None  # None if the objection names no line that exists
    names: tuple[str, ...]  # those that its function uses, and those that the objection mentions
    cited: tuple[str, ...]  # the other files that the objection points to
    regions: tuple[Region, ...] = ()

    @property
    def home(self) -> Region:
        """The objection's own function, as far as it is needed to find that again."""
        own = (region for region in self.regions if (region.path, region.name) == (self.path, self.function))
        return next(own, Region(self.path or "", self.function, (), words=self.names))

    @property
    def paths(self) -> set[str]:
        own = [self.path] if self.path else []
        return {*own, *self.cited, *(region.path for region in self.regions)}


def site_of(claim: Claim, commit: str, change: Comparison) -> Site:
    """`change` leads up to the commit, and holds the objection's file even if it leaves that alone."""
    path = claim.path or ""
    block = block_at(change.new.blocks(path), claim.line, claim.quote)
    mentioned = ["".join(groups) for groups in _NAMED_AS_CODE.findall(_prose(claim))]
    names = identifiers(mentioned) | (_used_near(block, claim.line) if block else frozenset())
    cited = {place.rpartition(":")[0] for place in claim.cites} - {path}
    exists = bool(change.new.blocks(path) or change.old.blocks(path))
    function = block.name if block else None
    site = Site(commit, path if exists else None, function, _capped(names), tuple(sorted(cited)))
    regions = (*_faulty_edits(site, change), *_added_line(claim, change))
    return Site(commit, site.path, function, site.names, site.cited, regions)


def site_without_code(claim: Claim, commit: str) -> Site:
    """For an objection whose commit is gone: all that is left is the line that it quoted."""
    line = " ".join((claim.source or claim.quote.lstrip("+-")).split())
    regions = (Region(claim.path, None, (Mark(line, 0, 1),)),) if claim.path and line else ()
    return Site(commit, claim.path, None, (), (), regions)


def fixing_edits(site: Site, change: Comparison) -> tuple[Region, ...]:
    """All that may have mended the fault, since there is no telling which edit did."""
    bearing = [edit for edit in change.edits if bears_on(site, edit)]
    return tuple(map(_region, bearing[:_MAX_REGIONS])) or _faulty_edits(site, change)


def _faulty_edits(site: Site, change: Comparison) -> tuple[Region, ...]:
    """The edits that most likely made the fault: the nearest to it that there are."""
    code = [edit for edit in change.edits if edit.name != COMMENTS]
    nearest = (
        [edit for edit in change.edits if (edit.path, edit.name) == (site.path, site.function)]
        or [edit for edit in code if bears_on(site, edit)]
        or [edit for edit in code if edit.path == site.path]
        or code
        or change.edits
    )
    return tuple(map(_region, nearest[:_MAX_REGIONS]))


def is_touched(site: Site, change: Comparison, only_in: Collection[str] | None = None) -> bool:
    """Whether the change edits anything that could have made or mended the fault."""
    edits = [edit for edit in change.rewrites if only_in is None or edit.path in only_in]
    return any(bears_on(site, edit) for edit in edits)


def bears_on(site: Site, edit: Edit) -> bool:
    own = {(site.path, site.function), *((region.path, region.name) for region in site.regions)}
    if (edit.path, edit.name) in own:
        return True
    if edit.name == COMMENTS:
        return False
    if edit.path in site.cited or (edit.path == site.path and site.function is None):
        return True
    if is_prose(edit.path) or (is_test(edit.path) and not is_test(site.path or "")):
        return False
    if site.path is None:
        return True
    if edit.path == site.path and are_nested(edit.name, site.function or ""):
        return True
    if edit.path == site.path and _DATA.search(edit.path):
        return False  # two parts of a data file share their keys, and nothing else
    return _is_used(edit, site) or _is_caller(edit, short_name(site.function or ""))


def locate(region: Region, code: Code) -> Block | None:
    """A function in its old place or, if it is no longer there, the most similar one in the files that changed."""
    name = region.name or ""
    if home := code.blocks(region.path).get(name):
        return home
    words = frozenset(region.words)

    def resemblance(block: Block) -> float:
        if (block.name == COMMENTS) != (name == COMMENTS):
            return 0
        if block.shape and block.shape == region.shape:
            return 1
        shared = _share(block.words, words)
        same_name = short_name(name) and short_name(block.name) == short_name(name)
        if same_name or (name and block.name == name):
            return (1 + shared) / 2
        # A section is known by its first line, since its siblings look much like it.
        return 0 if name.endswith("]") and block.path == region.path else shared

    best = max(code.similar(words, region.shape, short_name(name), _SIMILAR), key=resemblance, default=None)
    return best if best and resemblance(best) >= _SIMILAR else None


def presence(region: Region, code: Code) -> Presence:
    if region.name is None:
        held = _features([line for block in code.all_in([region.path]) for line in block.lines])
        return Presence(float(all(held[mark.line] >= mark.after for mark in region.marks)), located=True)
    block = locate(region, code)
    if region.deleted:
        return Presence(float(block is None), located=True)
    if block is None:
        return Presence()
    if block.digest == region.digest or (region.reshaped and block.shape and block.shape == region.shape):
        return Presence(1, exact=block.digest == region.digest, located=True)
    held = _features(block.lines)
    added = [_credit(mark, held, block.lines) for mark in region.marks if mark.after > mark.before]
    removed = [held[mark.line] <= mark.after for mark in region.marks if mark.after < mark.before]
    share = (sum(added) + sum(removed)) / max(len(region.marks), 1)
    return Presence(share, located=True, only_absences=bool(added) and not any(added))


def _credit(mark: Mark, held: Counter[str], lines: Sequence[str]) -> float:
    """An added line counts in part if it has been edited since, but not if the old code was as much like it."""
    if held[mark.line] >= mark.after:
        return 1
    likeness = _likeness(mark.line, lines)
    return likeness * _EDITED if likeness >= _SIMILAR and likeness > mark.likeness else 0


def _likeness(line: str, others: Sequence[str]) -> float:
    tokens = _tokens(line)
    return max((_share(_tokens(other), tokens) for other in others if other.strip() != line), default=0)


def _region(edit: Edit) -> Region:
    before = _features(edit.before.lines)
    after = _features(edit.after.lines)
    changed = [line for line in after | before if before[line] != after[line]]
    # A line such as a lone bracket tells nothing. Pairs of lines are needed only where lines were just rearranged.
    telling = [line for line in changed if "\n" not in line and re.search(r"\w", line)]
    marks = [
        Mark(line, before[line], after[line], _likeness(line, edit.before.lines) if telling else 1)
        for line in (telling or changed)[:_MAX_MARKS]
    ]
    deleted = not edit.after.lines
    block = edit.before if deleted else edit.after
    reshaped = edit.before.shape != edit.after.shape
    words = _capped(block.words)
    return Region(edit.path, edit.name, tuple(marks), edit.after.digest, words, deleted, block.shape, reshaped)


def _added_line(claim: Claim, change: Comparison) -> list[Region]:
    """The objection's own line, if the change added it. It is known again after a move to another function."""
    line = " ".join(claim.source.split())
    if not claim.path or len(identifiers([line])) < 2:
        return []
    before, after = (
        sum(held.strip() == line for block in code.all_in([claim.path]) for held in block.lines)
        for code in (change.old, change.new)
    )
    return [Region(claim.path, None, (Mark(line, before, after),))] if after > before else []


def _features(lines: Sequence[str]) -> Counter[str]:
    """Each line without its indentation, and each pair of neighbours with it."""
    return Counter([*(line.strip() for line in lines), *map("\n".join, pairwise(["", *lines]))])


def _is_used(edit: Edit, site: Site) -> bool:
    """Whether the edit is to a function, a constant or an import that the fault's code uses."""
    if name := short_name(edit.name):
        return name in site.names
    lines = set(edit.before.lines) ^ set(edit.after.lines)
    if edit.name != TOP_LEVEL:
        lines.update(edit.after.lines[:1])  # a section's first line names it
    defined = {found[1] for line in lines if (found := _DEFINED.match(line))}
    # Another file's imports change when the code is only moved.
    imported = identifiers(line for line in lines if edit.path == site.path and _IMPORT.match(line))
    return not (defined | imported).isdisjoint(site.names)


def _is_caller(edit: Edit, function: str) -> bool:
    if short_name(edit.name):
        return function in edit.before.words | edit.after.words
    # Outside a function, a mention is more often an import or an export than a use.
    changed = set(edit.before.lines) ^ set(edit.after.lines)
    lines = changed if edit.name == TOP_LEVEL else [*edit.before.lines, *edit.after.lines]
    return bool(function) and any(re.search(rf"\b{re.escape(function)}\s*\(", line) for line in lines)


def _used_near(block: Block, line: int | None) -> frozenset[str]:
    """A file's top level can be long and about many things, so only the lines around the objection count there."""
    if block.name != TOP_LEVEL:
        return block.words
    numbered = zip(block.numbers, block.lines, strict=True)
    return identifiers(text for number, text in numbered if abs(number - (line or 1)) <= 10)


def _prose(claim: Claim) -> str:
    return f"{claim.title}\n{claim.prose}"


@lru_cache(maxsize=20_000)
def _tokens(line: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+|[^\w\s(),]+", line))


def _share(one: frozenset[str], other: frozenset[str]) -> float:
    shared = len(one & other)
    return shared / (len(one) + len(other) - shared) if shared else 0


def _capped(words: Collection[str]) -> tuple[str, ...]:
    return tuple(sorted(words)[:MAX_WORDS])
