"""A blocker as it outlives its debate, and what a change's code and the blocker's proofs say about it.

This module only measures. What follows from the measurements is decided in policy.py.
"""

from collections.abc import Iterable, Sequence
from enum import Enum

from msgspec import Struct
from msgspec.structs import replace

from git_debate.core.code import Code, Comparison
from git_debate.core.events import Tried
from git_debate.core.sites import Region, Site, is_touched, locate, presence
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


def trace(fault: Fault, change: Comparison, tree: str) -> Trace:
    regions = [region for site in fault.sites for region in site.regions]
    before = _presences(regions, change.old, change)
    after = _presences(regions, change.new, change)
    # Nothing is left to know such a fault by, so any edit of its file may bring it.
    traceless = any(not site.regions and site.path in (None, *change.changed) for site in fault.sites)
    mends = [
        (_presences(mend.regions, change.old, change), _presences(mend.regions, change.new, change))
        for mend in fault.mends
    ]
    return Trace(
        gained=traceless or any(new > old for old, new in zip(before, after, strict=True)),
        in_base=any(before),
        in_head=any(after),
        touched=any(is_touched(site, change, only_in=site.paths) for site in fault.sites),
        mended=any(mend.tree == tree for mend in fault.mends) or any(_whole(new) for _, new in mends),
        unmended=any(_whole(old) and max(new) < 1 / 2 for old, new in mends),
    )


def placed(fault: Fault, change: Comparison) -> Claim:
    """The objection, with the file, the line and the function that its code has at the head."""
    claim = fault.objection.claim
    for site in reversed(fault.sites):
        if site.path is None or site.function is None:
            continue
        own = [region.words for region in site.regions if (region.path, region.name) == (site.path, site.function)]
        if block := locate(site.path, site.function, own[0] if own else site.names, change.new, change.changed):
            lines = block.find(claim.source or claim.quote) or block.numbers
            line = min(lines, key=lambda number: abs(number - (claim.line or 1)))
            return replace(claim, path=block.path, line=line or None, function=block.name)
    return claim


def _presences(regions: Iterable[Region], code: Code, change: Comparison) -> list[float]:
    return [presence(region, code, change.changed) for region in regions]


def _whole(presences: Sequence[float]) -> bool:
    return bool(presences) and min(presences) >= 1
