"""Where a fault lies in the code, and whether other commits hold it too. These values are stored.

A fault is known by the edits that made it: the lines that they added and removed, and the functions that they are
in. No commit id, path or line number has to stay the same.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

from msgspec import Struct

from git_debate.core.code import (
    COMMENTS,
    TOP_LEVEL,
    Block,
    Code,
    Comparison,
    Edit,
    block_at,
    identifiers,
    short_name,
)
from git_debate.core.comments import is_prose
from git_debate.core.diffs import is_test
from git_debate.core.values import Claim

_MAX_REGIONS = 50
_MAX_MARKS = 200
_MAX_WORDS = 300
_SIMILAR = 0.6  # the share of words that two lines, or two functions, need in common to be taken for one
_EDITED = 0.9  # what a similar line is worth at best, beside the very line
_IMPORT = re.compile(r"\s*(?:from|import|use|using|#include|require)\b")
_NAMED_AS_CODE = re.compile(r"`([^`\n]+)`|(\w+)\(")


class Mark(Struct, frozen=True, array_like=True):
    """A line that an edit added or removed, with how often its function held it before and after."""

    line: str
    before: int
    after: int


class Region(Struct, frozen=True):
    """What an edit did to one function."""

    path: str
    name: str | None  # None stands for the whole file
    marks: tuple[Mark, ...]
    digest: str = ""  # of the function as the edit left it
    words: tuple[str, ...] = ()  # the names that it then held
    deleted: bool = False


class Site(Struct, frozen=True):
    commit: str  # that the objection was raised against
    path: str | None
    function: str | None  # None if the objection names no line that exists
    names: tuple[str, ...]  # those that its function uses, and those that the objection mentions
    cited: tuple[str, ...]  # the other files that the objection points to
    regions: tuple[Region, ...] = ()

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
    regions = (*regions_of(site, change), *_added_line(claim, change))
    return Site(commit, site.path, function, site.names, site.cited, regions)


def site_without_code(claim: Claim, commit: str) -> Site:
    """For an objection whose commit is gone: all that is left is the line that it quoted."""
    line = " ".join((claim.source or claim.quote.lstrip("+-")).split())
    regions = (Region(claim.path, None, (Mark(line, 0, 1),)),) if claim.path and line else ()
    return Site(commit, claim.path, None, (), (), regions)


def regions_of(site: Site, change: Comparison) -> tuple[Region, ...]:
    """The edits of a change that most likely made the fault, or mended it: the nearest to it that there are."""
    code = [edit for edit in change.edits if edit.name != COMMENTS]
    nearest = (
        [edit for edit in change.edits if (edit.path, edit.name) == (site.path, site.function)]
        or [edit for edit in code if bears_on(site, edit)]
        or [edit for edit in code if edit.path == site.path]
        or code
        or change.edits
    )
    return tuple(_region(edit) for edit in nearest[:_MAX_REGIONS])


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
    function = short_name(site.function or "")
    if edit.name == TOP_LEVEL:
        return not _changed_names(edit, site).isdisjoint({function, *site.names})
    is_used = short_name(edit.name) in site.names
    is_caller = function in edit.before.words | edit.after.words
    return is_used or is_caller


def locate(path: str, name: str, words: Collection[str], code: Code, elsewhere: Iterable[str]) -> Block | None:
    """A function in its old place or, if it is no longer there, the most similar one in these other files."""
    if home := code.blocks(path).get(name):
        return home

    def resemblance(block: Block) -> float:
        shared = _share(block.words, words)
        same_name = bool(name) and short_name(block.name) == short_name(name)
        return (1 + shared) / 2 if same_name else shared

    others = [block for block in code.all_in([path, *elsewhere]) if (block.name == COMMENTS) == (name == COMMENTS)]
    best = max(others, key=resemblance, default=None)
    return best if best and resemblance(best) >= _SIMILAR else None


def presence(region: Region, code: Code, elsewhere: Iterable[str]) -> float:
    """How much of the edit the code holds: from 0 for none to 1 for all, and 2 if the function is exactly as it was."""
    if region.name is None:
        lines = [line for block in code.all_in([region.path]) for line in block.lines]
        held = _features(lines)
        return float(all(held[mark.line] >= mark.after for mark in region.marks))
    if region.deleted:
        return float(locate(region.path, region.name, region.words, code, elsewhere) is None)
    block = locate(region.path, region.name, region.words, code, elsewhere)
    if block is None:
        return 0
    if block.digest == region.digest:
        return 2
    held = _features(block.lines)
    return sum(_credit(mark, held, block.lines) for mark in region.marks) / max(len(region.marks), 1)


def _credit(mark: Mark, held: Counter[str], lines: Sequence[str]) -> float:
    if mark.after < mark.before:
        return held[mark.line] <= mark.after
    if held[mark.line] >= mark.after:
        return 1
    if "\n" in mark.line:
        return 0
    words = _tokens(mark.line)
    best = max((_share(_tokens(line), words) for line in lines if line.strip() != mark.line), default=0)
    return best * _EDITED if best >= _SIMILAR else 0


def _region(edit: Edit) -> Region:
    before = _features(edit.before.lines)
    after = _features(edit.after.lines)
    marks = [Mark(line, before[line], after[line]) for line in after | before if before[line] != after[line]]
    # A line such as a lone bracket tells nothing. Pairs of lines are needed only where lines were just rearranged.
    telling = [mark for mark in marks if "\n" not in mark.line and re.search(r"\w", mark.line)]
    deleted = not edit.after.lines
    words = _capped(edit.before.words if deleted else edit.after.words)
    return Region(edit.path, edit.name, tuple((telling or marks)[:_MAX_MARKS]), edit.after.digest, words, deleted)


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


def _changed_names(edit: Edit, site: Site) -> frozenset[str]:
    lines = set(edit.before.lines) ^ set(edit.after.lines)
    # Another file's imports change when the code is only moved.
    return identifiers(line for line in lines if edit.path == site.path or not _IMPORT.match(line))


def _used_near(block: Block, line: int | None) -> frozenset[str]:
    """A file's top level can be long and about many things, so only the lines around the objection count there."""
    if block.name != TOP_LEVEL:
        return block.words
    numbered = zip(block.numbers, block.lines, strict=True)
    return identifiers(text for number, text in numbered if abs(number - (line or 1)) <= 10)


def _prose(claim: Claim) -> str:
    return f"{claim.title}\n{claim.text.replace(claim.proof or '', '')}"


def _tokens(line: str) -> set[str]:
    return set(re.findall(r"\w+|[^\w\s(),]+", line))


def _share(one: Collection[str], other: Collection[str]) -> float:
    first, second = set(_capped(one)), set(_capped(other))
    return len(first & second) / len(first | second) if first else 0


def _capped(words: Collection[str]) -> tuple[str, ...]:
    return tuple(sorted(words)[:_MAX_WORDS])
