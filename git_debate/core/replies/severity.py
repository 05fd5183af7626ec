"""The words in which models name a severity."""

import re
from collections.abc import Iterable

from git_debate.core.replies.lines import without_pictures
from git_debate.core.topic import Severity

_SCALE = {
    Severity.CRITICAL: "critical|crit|fatal|[ps]0|sev ?[01]",
    # The middle of another scale cannot be placed, and what cannot be placed counts as major.
    Severity.MAJOR: "major|high|medium|moderate|blockers?|blocking|important|serious|severe|must.fix|[ps][12]|sev ?2",
    Severity.MINOR: "minor|low|nits?|nitpicks?|trivial|cosmetic|non[- ]?blocking|optional|[ps][3-5]|sev ?[3-5]",
}
# These are tags only inside brackets: at the start of a sentence they are ordinary words.
_BRACKETED = {Severity.MAJOR: "bug|error|warning|security", Severity.MINOR: "suggestion|style|info"}

KNOWN = "|".join(_SCALE.values())
OURS = "|".join(Severity)
FAULT = "(?:issue|finding|objection|problem|bug|concern|defect|point|blocker|fault|flaw)s?"
NOUN = rf"(?:[- ](?:severity|priority|risk))?(?: {FAULT})?"
NUMBER = r"(?:(?:new )?(?:[a-z]{1,3}-?|(?:issue|finding|objection|problem|bug) ?#?|#)\d{1,3}|new(?: objection)?)"

_LABEL = re.compile(r"^(?:severity|priority) ?[:=] ?", re.I)
_OTHER_RATING = re.compile(r"\b(?:confidence|likelihood|probability|effort) ?[-:=] ?\w+", re.I)
_SEPARATOR = re.compile(r"[,/|;:—–·()]| -+ ")


def severity_of(word: str, bracketed: bool = False) -> Severity | None:
    unlabelled = _LABEL.sub("", word.strip())
    word = without_pictures(unlabelled)
    scales = [_SCALE, _BRACKETED] if bracketed else [_SCALE]
    for scale in scales:
        for severity, pattern in scale.items():
            if re.fullmatch(rf"(?:{pattern}){NOUN}", word, re.I):
                return severity
    return None


def gravest(severities: Iterable[Severity | None]) -> Severity | None:
    known = [severity for severity in severities if severity]
    return min(known, key=lambda severity: severity.rank, default=None)


def parts(tag: str) -> list[str]:
    """The parts of a tag such as "major: correctness".

    How sure the reviewer is, or how hard the fix, is left out: it is rated in the same words but is no severity.
    """
    tag = _OTHER_RATING.sub("", tag)
    return [part.strip() for part in _SEPARATOR.split(tag)]
