"""Defences and judgements. A judgement that leaves anything out cannot be used."""

import re
from collections.abc import Sequence

from git_debate.core.parsed import Defence, Fate, Findings, Judged
from git_debate.core.replies.lines import split_lines
from git_debate.formats.shared.replies import is_none, is_said, labelled, read_findings, values

_ANSWER = re.compile(r"[=\- ]*revised answer[=\- ]*(?:: ?(.*))?", re.I)
_SCORE = re.compile(r"(\d{1,3}(?:\.\d+)?)(?: ?/ ?100| out of 100)?(?![\d/]|[.,]\d| ?/| out of|-\d| to \d)")
_FATE = re.compile(r"(stands|fixed|rejected)\b(?! ?[|/]|,? or )", re.I)
_CHOICE = re.compile(r"(?:answer )?(A|B|NEITHER)(?:$|[.!]| ?[—–:(]| - )", re.I)
_NO_FLAW = re.compile(
    r"(?:there (?:is|are) |i (?:found|see) )?(?:no (?:\w+ )?flaws?\b|(?:none|not fatal|nothing fatal)(?:$|\.| [-—–(]))",
    re.I,
)
MAX_IDEAS = 5


def read_defence(text: str) -> Defence:
    lines = split_lines(text)
    for number, line in enumerate(lines):
        if is_said(line) and (match := _ANSWER.fullmatch(line.plain)):
            rest = [line.after(match[1]) if match[1] else "", *(later.text for later in lines[number + 1 :])]
            if answer := "\n".join(rest).strip():
                return Defence("\n".join(earlier.text for earlier in lines[:number]).strip(), answer)
    return Defence(fault='It has no line "REVISED ANSWER:" with the whole answer below it.')


def read_criticism(letters: Sequence[str], text: str) -> Findings:
    """Of several answers at once, so each finding must say which it is about."""
    findings = read_findings(text)
    if letters[1:] and any(finding.against not in letters for finding in findings.items):
        return Findings(fault=f"Each finding must name its answer, one of {', '.join(letters)}, after its weight.")
    return findings


def read_scores(letters: Sequence[str], attacks: Sequence[str], text: str) -> Judged:
    lines = split_lines(text)
    given = {m[1].upper(): _SCORE.match(m[2]) for m in labelled(lines, r"score(?: for)?(?: answer)? ([A-Z])")}
    scores = {letter: float(m[1]) for letter in letters if (m := given.get(letter)) and float(m[1]) <= 100}
    said = {m[1].upper(): _FATE.match(m[2]) for m in labelled(lines, r"(?:attack )?(K\d{1,3})")}
    fates = {id_: Fate(m[1].lower()) for id_ in attacks if (m := said.get(id_))}
    if missing := [letter for letter in letters if letter not in scores]:
        return Judged(fault=f"It has no SCORE line, from 0 to 100, for {', '.join(missing)}.")
    if missing := [id_ for id_ in attacks if id_ not in fates]:
        return Judged(fault=f"It does not say STANDS, FIXED or REJECTED of {', '.join(missing)}.")
    flaws = {
        m[1].upper(): m[2] for m in labelled(lines, r"flaw ([A-Z])") if not (is_none(m[2]) or _NO_FLAW.match(m[2]))
    }
    fatal = {letter: why for letter, why in flaws.items() if letter in letters}
    return Judged(scores, fates, fatal, values(lines, r"idea(?: \d+| \(?(?:from )?[A-Z]\)?)?")[:MAX_IDEAS])


def read_preference(text: str) -> Judged:
    said = [match[1] for match in labelled(split_lines(text), "prefer(?:red|ence)?")]
    if said and (choice := _CHOICE.match(said[-1])):
        return Judged(prefers=choice[1].upper())
    return Judged(fault="It has no PREFER line with A, B or NEITHER.")
