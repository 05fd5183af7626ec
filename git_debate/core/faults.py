"""A blocker as it outlives its debate, and what a change's code and the blocker's proofs say about it.

This module only measures. What follows from the measurements is decided in policy.py.
"""

import re
from collections.abc import Iterable, Sequence
from enum import Enum

from msgspec import Struct
from msgspec.structs import replace

from git_debate.core.code import COMMENTS, Code, Comparison, module_of, short_name
from git_debate.core.events import Tried
from git_debate.core.sites import Presence, Region, Site, is_touched, locate, presence
from git_debate.core.values import Claim, Objection


class Mend(Struct, frozen=True):
    """Code in which a reviewer found the fault gone. It is stored."""

    tree: str
    regions: tuple[Region, ...]  # the edits that took the fault away
    scripts: str | None = None  # a digest of the settings under which its proofs passed there


class Sighting(Struct, frozen=True):
    """What one debate made of a blocker. It is stored."""

    objection: Objection
    at: float  # when it got its state
    by_model: bool
    site: Site | None = None
    mend: Mend | None = None


class Fault(Struct, frozen=True):
    """All that is known of one blocker."""

    debate: str  # the latest that held it
    objection: Objection  # as that debate has it
    by_model: bool
    sites: tuple[Site, ...]
    mends: tuple[Mend, ...]

    @property
    def key(self) -> str:
        return self.objection.fault_key

    @property
    def paths(self) -> set[str]:
        mended = {region.path for mend in self.mends for region in mend.regions}
        return mended.union(*(site.paths for site in self.sites))


class Trace(Struct, frozen=True):
    """What the two ends of a change hold of a fault, by their text alone."""

    gained: bool  # the head holds more of the faulty edits than the base
    restored: bool  # the head has a function exactly as the faulty edit left it, and the base does not
    in_base: bool
    in_head: bool
    touched: bool  # the change edits code that bears on the fault, in the fault's own files
    mended: bool  # the head holds the whole of a fix
    unmended: bool  # the base held a fix, and the head holds none of it


class Showing(Enum):
    """What a fault's proofs do on one commit."""

    FAILS = "fails"
    PASSES = "passes"
    NOTHING = "nothing"  # there is no proof, or it cannot be run, or it fails in another way


class Standing(Struct, frozen=True):
    """A known fault that a change brings."""

    fault: Fault
    claim: Claim  # at its place in the head
    proved: bool  # its proof fails on the head as predicted
    altered: bool  # something that bears on it has changed since a reviewer last held it
    runs: tuple[Tried, ...] = ()
    stopped: str | None = None  # how the change itself keeps a proof that has shown the fault from running


def trace(fault: Fault, change: Comparison, tree: str) -> Trace:
    pairs = _at_both_ends([region for site in fault.sites for region in site.regions], change)
    # Nothing is left to know such a fault by, so any edit of its file may bring it.
    traceless = not pairs and any(site.path in (None, *change.changed) for site in fault.sites)
    mends = [_at_both_ends(mend.regions, change) for mend in fault.mends if mend.regions]
    touched = any(is_touched(site, change, site.paths) or _is_replaced(site, change) for site in fault.sites)
    # A failing test command points to no file, so whatever change ends in the code that failed it may be the cause.
    fails_the_tests = tree == fault.objection.tree and any(proof.test for proof in fault.objection.proofs)
    return Trace(
        gained=traceless or any(_gains(old, new) for old, new in pairs),
        restored=any(new.exact and not old.exact for old, new in pairs),
        in_base=any(old.share for old, _ in pairs),
        in_head=any(new.share for _, new in pairs),
        touched=touched or fails_the_tests,
        mended=any(mend.tree == tree for mend in fault.mends) or any(_is_whole(mend) for mend in mends),
        unmended=any(all(old.share == 1 and new.share < 1 / 2 for old, new in mend) for mend in mends),
    )


def placed(fault: Fault, change: Comparison) -> Claim:
    """The objection, with the file, the line and the function that its code has at the head."""
    claim = fault.objection.claim
    for site in reversed(fault.sites):
        if site.function is not None and (block := locate(site.home, change.new)):
            lines = block.find(claim.source or claim.quote) or block.numbers
            line = min(lines, key=lambda number: abs(number - (claim.line or 1)))
            return replace(claim, path=block.path, line=line or None, function=block.name)
    return claim


def names_what_is_gone(script: str, fault: Fault, code: Code) -> bool:
    """A proof that names a file or a function which is no longer there may fail, or pass, for that reason alone."""
    gone = set()
    for site in fault.sites[:1]:
        blocks = code.blocks(site.path or "")
        function = short_name(site.function or "")
        if site.function is not None and not blocks:
            gone.add(module_of(site.path or ""))
        if blocks and function not in map(short_name, blocks):
            gone.add(function)
    return not gone.isdisjoint(re.findall(r"\w+", script))


def _at_both_ends(regions: Iterable[Region], change: Comparison) -> list[tuple[Presence, Presence]]:
    return [(presence(region, change.old), presence(region, change.new)) for region in regions]


def _gains(old: Presence, new: Presence) -> bool:
    """Where the base lacks the whole function, the change has removed no line from it."""
    return new.share > old.share and (old.located or not new.only_absences)


def _is_whole(mend: Sequence[tuple[Presence, Presence]]) -> bool:
    return all(new.share == 1 for _, new in mend)


def _is_replaced(site: Site, change: Comparison) -> bool:
    """The fault's function is gone from its file, and the change writes a new one there."""
    if site.function in change.new.blocks(site.path or ""):
        return False
    return any(edit.path == site.path and not edit.before.lines and edit.name != COMMENTS for edit in change.rewrites)
