"""Which points of the final review are fixed."""

from collections.abc import Mapping, Sequence

from git_debate.core.likeness import reworded, same_failure
from git_debate.core.notes import Raised
from git_debate.core.parsed import Finding, Weight
from git_debate.core.topic import Severity
from git_debate.core.values import Claim


def sift(findings: Mapping[str, Sequence[Finding]]) -> list[Raised]:
    """What two debaters raise, or a blocker from one. Style is left however many raise it."""
    groups: list[dict[str, Finding]] = []
    for name, items in findings.items():
        for finding in items:
            alike = (g for g in groups if name not in g and all(_same(finding, other) for other in g.values()))
            if (group := next(alike, None)) is None:
                groups.append(group := {})
            group[name] = finding
    return [_raised(group) for group in groups]


def _raised(group: Mapping[str, Finding]) -> Raised:
    gravest = min(group.values(), key=lambda finding: list(Weight).index(finding.weight))
    shared = sum(finding.weight is not Weight.STYLE for finding in group.values()) > 1
    return Raised(gravest, tuple(group), gravest.weight.serious or shared)


def _same(one: Finding, other: Finding) -> bool:
    """Strict between blockers, where a mistake would hide one behind the other."""
    alike = same_failure if one.weight.serious and other.weight.serious else reworded
    return alike(*(Claim(Severity.MINOR, f.title, f.path, f.line, text=f.text) for f in (one, other)))
