"""Merging the debaters' findings from a plan's final review, and choosing those that the author must fix."""

from collections.abc import Mapping, Sequence

from git_debate.core.duplicates import reworded, same_failure
from git_debate.core.notes import Raised
from git_debate.core.parsed import Finding, Weight
from git_debate.core.topic import Severity
from git_debate.core.values import Claim
from git_debate.formats.shared.findings import weight_rank

_Group = dict[str, Finding]  # one point, as each debater who raised it put it


def merge_findings(findings: Mapping[str, Sequence[Finding]]) -> list[Raised]:
    """One point for each thing that was found. `findings` are by the debater's name."""
    groups: list[_Group] = []
    for name, items in findings.items():
        for finding in items:
            for group in groups:
                if _belongs_in(group, name, finding):
                    group[name] = finding
                    break
            else:
                groups.append({name: finding})
    return [_point(group) for group in groups]


def _belongs_in(group: _Group, name: str, finding: Finding) -> bool:
    if name in group:
        return False
    return all(_same(finding, other) for other in group.values())


def _same(one: Finding, other: Finding) -> bool:
    """The test is stricter between blockers, where a mistake would hide one behind the other."""
    if one.weight.serious and other.weight.serious:
        return same_failure(_as_claim(one), _as_claim(other))
    return reworded(_as_claim(one), _as_claim(other))


def _as_claim(finding: Finding) -> Claim:
    return Claim(Severity.MINOR, finding.title, finding.path, finding.line, text=finding.text)


def _point(group: _Group) -> Raised:
    """A blocker must be fixed, and so must what two debaters raise. Style is left however many raise it."""
    gravest = min(group.values(), key=weight_rank)
    beyond_style = [finding for finding in group.values() if finding.weight is not Weight.STYLE]
    to_fix = gravest.weight.serious or len(beyond_style) > 1
    return Raised(gravest, by=tuple(group), to_fix=to_fix)
