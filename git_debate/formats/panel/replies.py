"""A panel's turns."""

import re
from collections.abc import Sequence

from git_debate.core.parsed import Query, Turn
from git_debate.core.replies.lines import Line, split_lines
from git_debate.core.text import one_line
from git_debate.formats.shared.replies import is_none, is_said, read_prose, sections, spoken, values

_MARK = re.compile(r"(.*?) ?\[CONVERGED\][.!]?(?: ?\[THIN\])?", re.I)
_DENIAL = re.compile(
    r"\b(?:not|no|never|nor|neither|nobody|none|cannot|\w+n['’]t|hardly|far from|yet|until|unless|if|once|when|before"
    r"|after|without|refuse|decline|withh[oe]ld\w*|withdraw|retract|premature|early|soon|almost|nearly|would|could"
    r"|might|may|maybe|whether|disagree|object|doubt|reject|oppose|against|deny|said|says|wrote|but)\b|\?",
    re.I,
)
_DANGLING = re.compile(
    r"\b(?:not|never|yet|cannot|\w+n['’]t|say|write|mark|be|from|with|until)[ :—–.…-]*(?<!\w\.)$", re.I
)
_NOT_CONVERGED = re.compile(r"(?:\bnot|n['’]t)(?: yet)? converged?\W*\[CONVERGED\]", re.I)
_QUESTION = re.compile(r"question(?: \d)? ?: ?(.+)", re.I)
MAX_QUESTIONS = 4


def read_turn(text: str) -> Turn:
    lines = split_lines(text)
    first = re.split(r"(?<=[.!?])\s", re.sub(r"\[(CONVERGED|THIN)\]", "", spoken(text)).strip(), maxsplit=1)[0]
    position = re.sub(r"\s*\[(CONVERGED|THIN)\]", "", next(reversed(values(lines, "position")), first))
    return Turn(
        one_line(position, 400),
        _converged([line for line in lines if line.text.strip()]),
        any(is_said(line) and "[THIN]" in line.plain.upper() for line in lines),
        tuple(_query(match[1], body) for _, match, body in sections(lines, _QUESTION) if not is_none(match[1])),
        values(lines, "assumption"),
        fault=read_prose(text).fault,
    )


def _converged(lines: Sequence[Line]) -> bool:
    """The turn ends on the mark, and the sentence that holds it does not deny or defer it."""
    if not lines or not is_said(lines[-1]):
        return False
    end = Line(lines[-1].text[-600:], lines[-1].kind)  # of a long line, `plain` has only the start
    if not (match := _MARK.fullmatch(end.plain)):
        return False
    if _NOT_CONVERGED.search(" ".join(line.text for line in lines[-2:])[-200:]):
        return False
    if not match[1]:
        return not (lines[1:] and _DANGLING.search(lines[-2].text[-100:].rstrip("*_ ")))
    sentence = re.split(r"(?<!\.)[.!][\"')”]?(?: |$)", match[1].removesuffix("[THIN]").rstrip())[-1]
    return not _DENIAL.search(sentence)


def _query(question: str, body: str) -> Query:
    lines = split_lines("\n".join(line.strip() for line in body.split("\n")))
    return Query(question, values(lines, r"option(?: \w)?")[:6], next(iter(values(lines, "default")), ""))
