"""Reading a panel's turns: a position, the marks [CONVERGED] and [THIN], and questions for the user."""

import re
from collections.abc import Sequence

from git_debate.core.parsed import Query, Turn
from git_debate.core.replies.lines import Line, split_lines
from git_debate.core.text import one_line
from git_debate.formats.shared.replies import (
    first_value,
    is_none,
    is_said,
    read_prose,
    sections,
    values,
    without_thinking,
)

MAX_QUESTIONS = 4
_MAX_OPTIONS = 6

_ANY_MARK = r"\[(CONVERGED|THIN)\]"
_ENDS_ON_MARK = re.compile(r"(.*?) ?\[CONVERGED\][.!]?(?: ?\[THIN\])?", re.I)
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
_SENTENCE_GAP = re.compile(r"(?<=[.!?])\s")
_STATEMENT_END = re.compile(r"(?<!\.)[.!][\"')”]?(?: |$)")


def read_turn(text: str) -> Turn:
    lines = split_lines(text)
    queries = []
    for _, match, body in sections(lines, _QUESTION):
        if not is_none(match[1]):
            queries.append(_query(match[1], body))
    return Turn(
        position=one_line(_position(text, lines), 400),
        converged=_converged(lines),
        thin=any(is_said(line) and "[THIN]" in line.plain.upper() for line in lines),
        queries=tuple(queries),
        assumptions=values(lines, "assumption"),
        fault=read_prose(text).fault,
    )


def _position(text: str, lines: Sequence[Line]) -> str:
    """The last POSITION line, or else the first sentence, without the marks."""
    if stated := values(lines, "position"):
        position = stated[-1]
    else:
        unmarked = re.sub(_ANY_MARK, "", without_thinking(text)).strip()
        position = _SENTENCE_GAP.split(unmarked, maxsplit=1)[0]
    return re.sub(rf"\s*{_ANY_MARK}", "", position)


def _converged(lines: Sequence[Line]) -> bool:
    """The turn ends on the mark, and the sentence that holds it does not deny or defer it."""
    lines = [line for line in lines if line.text.strip()]
    if not lines or not is_said(lines[-1]):
        return False
    # `plain` holds only the start of a long line, and the mark is at its end.
    end = Line(lines[-1].text[-600:], lines[-1].kind)
    match = _ENDS_ON_MARK.fullmatch(end.plain)
    if not match:
        return False

    last_two_lines = " ".join(line.text for line in lines[-2:])
    if _NOT_CONVERGED.search(last_two_lines[-200:]):
        return False

    if before_mark := match[1]:
        before_mark = before_mark.removesuffix("[THIN]").rstrip()
        sentence = _STATEMENT_END.split(before_mark)[-1]
        return not _DENIAL.search(sentence)

    # A mark on a line of its own may still finish a sentence that began on the line above.
    if len(lines) == 1:
        return True
    line_above = lines[-2].text[-100:].rstrip("*_ ")
    return not _DANGLING.search(line_above)


def _query(question: str, body: str) -> Query:
    # Options are often indented below their question, where they would be taken for code.
    unindented = "\n".join(line.strip() for line in body.split("\n"))
    lines = split_lines(unindented)
    options = values(lines, r"option(?: \w)?")
    return Query(question, options[:_MAX_OPTIONS], first_value(lines, "default"))
