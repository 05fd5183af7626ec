"""Findings, which are cut from a reply as a review's objections are, and asked about when one of those would be."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from msgspec import structs

from git_debate.core.parsed import Finding, Findings, Weight
from git_debate.core.replies.items import Cutter, Passage, claim_of
from git_debate.core.replies.lines import Line, split_lines
from git_debate.core.replies.unclear import Within, is_accounted_for
from git_debate.core.replies.wording import FAULT, says_nothing
from git_debate.core.text import one_line
from git_debate.core.topic import Role, Severity
from git_debate.core.values import Claim
from git_debate.formats.shared.fields import SEPARATOR, is_said
from git_debate.formats.shared.replies import is_none

MAX_FINDINGS = 12  # Beyond this number, only serious ones are kept.

_WEIGHTS = {Severity.CRITICAL: Weight.FATAL, Severity.MAJOR: Weight.MAJOR, Severity.MINOR: Weight.MINOR}
_LETTERS = r"(?i:answers? )?(?P<letters>[A-Z](?:(?:, | and | & |/)[A-Z])*)(?![\w'’])"
_WEIGHT = r"(?P<weight>(?i:fatal|critical|major|minor))"
# These are the forms that a review does not know: the weight "style", and a letter in or before the tag.
_STYLE = re.compile(r"^[\W\d]*?(?:\[style\]|style(?=\** ?(?:[:—–]|- )\W*\S+:\d))", re.I)
_TAGS_WITH_LETTER = (
    re.compile(rf"\[?{_WEIGHT}(?:,|{SEPARATOR})? ?\(?{_LETTERS}(?:\]:?|\):?|{SEPARATOR}) ?(?P<title>.+)"),
    re.compile(rf"{_LETTERS}(?:{SEPARATOR})? ?\[{_WEIGHT}\](?:{SEPARATOR})? ?(?P<title>.+)"),
)
_LETTER_FIRST = re.compile(rf"[(\[]?{_LETTERS}(?:[)\]]:?|{SEPARATOR}|$) ?(?P<title>.*)")
_LETTER_AS_SUBJECT = re.compile(r"[Aa]nswer (?P<letters>[A-Z])\b|(?P<owner>[A-Z])['’]s\b")
_ANSWER_HEADING = re.compile(rf"(?i:(?:attacks? |findings? )?(?:on |against |for )?){_LETTERS}(?:{SEPARATOR}.*)?")
_FINDS_NOTHING = re.compile(r"no findings\b", re.I)


def read_findings(text: str) -> Findings:
    """A reply without findings must say so, since one that could not be read has none either."""
    lines = [_as_in_a_review(line) for line in split_lines(text)]
    passages = Cutter(lines, Role.REVIEWER).passages
    blockers = [claim_of(passage) for passage in passages if passage.words and passage.within is Within.BLOCKER]
    for claim in (claim_of(passage) for passage in passages if passage.unclear):
        if claim.unclear and not is_accounted_for(claim, blockers):
            what = f'{claim.unclear.description} ("{one_line(claim.title, 100)}")'
            return Findings(fault=f"It has {what}. Write that as a finding in the form asked for, or leave it out.")
    found = sorted(_findings(passages), key=weight_rank)
    if not found and not _finds_nothing(lines):
        return Findings(fault="It has no finding in the form asked for, and no line NO FINDINGS.")
    serious_beyond_limit = [finding for finding in found[MAX_FINDINGS:] if finding.weight.serious]
    return Findings((*found[:MAX_FINDINGS], *serious_beyond_limit))


def _as_in_a_review(line: Line) -> Line:
    if not is_said(line):
        return line
    if style := _STYLE.match(line.text):
        return replace(line, text=re.sub("(?i)style", "nit", style[0]) + line.text[style.end() :])
    for form in _TAGS_WITH_LETTER:
        if match := form.fullmatch(line.plain):
            return replace(line, text=f"[{match['weight']}] {match['letters']}: {line.after(match['title'])}")
    return line


def _finds_nothing(lines: Sequence[Line]) -> bool:
    """In the brief's words anywhere, or in other words as the reply's conclusion."""
    said = [line.plain for line in lines if is_said(line) and line.plain]
    last_sentences = [re.split(r"(?<=[.!]) ", text)[-1] for text in said]
    if any(_FINDS_NOTHING.match(text) and says_nothing(text) for text in (*said, *last_sentences)):
        return True
    return bool(said and re.search(FAULT, said[-1], re.I) and says_nothing(said[-1], remark=False))


def _findings(passages: Sequence[Passage]) -> Iterator[Finding]:
    """One for each answer that a passage is about, which it names itself or takes from the heading above it."""
    under = ""
    for passage in passages:
        if passage.words:
            letters, head = _without_letters(passage.head)
            claim = claim_of(structs.replace(passage, head=head))
            # The brief's own example, "[MAJOR] title", is no finding.
            if not is_none(claim.title) and claim.title not in ("title", "path:line — title"):
                for letter in re.findall(r"\b[A-Z]\b", letters or under) or [""]:
                    yield _finding(claim, passage.words, head, letter)
        for line in (passage.first, *passage.lines):
            is_heading = is_said(line) and (line.is_title or line.plain.endswith(":"))
            if is_heading and (heading := _ANSWER_HEADING.fullmatch(line.plain)):
                under = heading["letters"]


def _without_letters(head: str) -> tuple[str, str]:
    if first := _LETTER_FIRST.fullmatch(head):
        return first["letters"], first["title"]
    subject = _LETTER_AS_SUBJECT.match(head)
    return (subject["letters"] or subject["owner"] if subject else ""), head


def _finding(claim: Claim, words: Sequence[str], head: str, letter: str) -> Finding:
    weight = _WEIGHTS[claim.severity]
    if weight is Weight.MINOR and all(word.lower().startswith("nit") for word in words):
        weight = Weight.STYLE
    # In "`os.path` is misused", what looks like a place is the subject of the title.
    if claim.line is None and head.endswith(f"` {claim.title}"):
        return Finding(weight, head, claim.text, against=letter)
    return Finding(weight, claim.title, claim.text, claim.path, claim.line, letter)


def weight_rank(finding: Finding) -> int:
    """A key that sorts the gravest finding first."""
    return list(Weight).index(finding.weight)


def format_finding(finding: Finding) -> str:
    if finding.path and finding.line:
        place = f"{finding.path}:{finding.line} — "
    elif finding.path:
        place = f"{finding.path} — "
    else:
        place = ""
    return f"[{finding.weight}] {place}{finding.title}\n{finding.text}".strip()
