"""Reading attacks, defences and judgements. A judgement that leaves anything out cannot be used."""

import re
from collections.abc import Sequence

from git_debate.core.parsed import Defence, Fate, Findings, Judged
from git_debate.core.replies.lines import Line, split_lines
from git_debate.formats.shared.findings import read_findings
from git_debate.formats.shared.replies import is_none, join_lines, labelled, match_said, values

MAX_IDEAS = 5

_ANSWER = re.compile(r"[=\- ]*revised answer[=\- ]*(?:: ?(.*))?", re.I)
_SCORE = re.compile(r"(\d{1,3}(?:\.\d+)?)(?: ?/ ?100| out of 100)?(?![\d/]|[.,]\d| ?/| out of|-\d| to \d)")
_FATE = re.compile(r"(stands|fixed|rejected)\b(?! ?[|/]|,? or )", re.I)
_CHOICE = re.compile(r"(?:answer )?(A|B|NEITHER)(?:$|[.!]| ?[—–:(]| - )", re.I)
_NO_FLAW = re.compile(
    r"(?:there (?:is|are) |i (?:found|see) )?(?:no (?:\w+ )?flaws?\b|(?:none|not fatal|nothing fatal)(?:$|\.| [-—–(]))",
    re.I,
)


def read_defence(text: str) -> Defence:
    lines = split_lines(text)
    for number, line in enumerate(lines):
        match = match_said(_ANSWER, line)
        if not match:
            continue
        beside = line.after(match[1]) if match[1] else ""
        below = join_lines(lines[number + 1 :])
        answer = f"{beside}\n{below}".strip()
        if answer:
            rebuttal = join_lines(lines[:number]).strip()
            return Defence(rebuttal, answer)
    return Defence(fault='It has no line "REVISED ANSWER:" with the whole answer below it.')


def read_criticism(letters: Sequence[str], text: str) -> Findings:
    """Where several answers are attacked at once, each finding must say which it is about."""
    findings = read_findings(text)
    if len(letters) > 1 and any(finding.against not in letters for finding in findings.items):
        return Findings(fault=f"Each finding must name its answer, one of {', '.join(letters)}, after its weight.")
    return findings


def read_scores(letters: Sequence[str], attacks: Sequence[str], text: str) -> Judged:
    lines = split_lines(text)
    scores = _scores(lines, letters)
    unscored = [letter for letter in letters if letter not in scores]
    if unscored:
        return Judged(fault=f"It has no SCORE line, from 0 to 100, for {', '.join(unscored)}.")
    fates = _fates(lines, attacks)
    unjudged = [attack_id for attack_id in attacks if attack_id not in fates]
    if unjudged:
        return Judged(fault=f"It does not say STANDS, FIXED or REJECTED of {', '.join(unjudged)}.")
    ideas = values(lines, r"idea(?: \d+| \(?(?:from )?[A-Z]\)?)?")
    return Judged(scores, fates, _fatal_flaws(lines, letters), ideas[:MAX_IDEAS])


def _scores(lines: Sequence[Line], letters: Sequence[str]) -> dict[str, float]:
    stated = _last_values(lines, r"score(?: for)?(?: answer)? (?P<subject>[A-Z])")
    scores = {}
    for letter in letters:
        match = _SCORE.match(stated.get(letter, ""))
        if match and float(match[1]) <= 100:
            scores[letter] = float(match[1])
    return scores


def _fates(lines: Sequence[Line], attacks: Sequence[str]) -> dict[str, Fate]:
    stated = _last_values(lines, r"(?:attack )?(?P<subject>K\d{1,3})")
    fates = {}
    for attack_id in attacks:
        if match := _FATE.match(stated.get(attack_id, "")):
            fates[attack_id] = Fate(match[1].lower())
    return fates


def _last_values(lines: Sequence[Line], label: str) -> dict[str, str]:
    """By the label's group `subject`. Of two lines about one subject, the later counts."""
    return {match["subject"].upper(): match["value"] for match in labelled(lines, label)}


def _fatal_flaws(lines: Sequence[Line], letters: Sequence[str]) -> dict[str, str]:
    flaws = {}
    for match in labelled(lines, r"flaw (?P<letter>[A-Z])"):
        letter = match["letter"].upper()
        flaw = match["value"]
        denied = is_none(flaw) or _NO_FLAW.match(flaw)
        if letter in letters and not denied:
            flaws[letter] = flaw
    return flaws


def read_preference(text: str) -> Judged:
    lines = split_lines(text)
    stated = [match["value"] for match in labelled(lines, "prefer(?:red|ence)?")]
    choice = _CHOICE.match(stated[-1]) if stated else None
    if not choice:
        return Judged(fault="It has no PREFER line with A, B or NEITHER.")
    return Judged(prefers=choice[1].upper())
