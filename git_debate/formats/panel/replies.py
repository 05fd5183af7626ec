"""Reading a panel's turns: a position, the marks [CONVERGED] and [THIN], and questions for the user."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from git_debate.core.parsed import Query, Turn
from git_debate.core.replies.lines import Line, split_lines
from git_debate.core.text import one_line
from git_debate.formats.panel.marks import is_marked, without_marks
from git_debate.formats.shared.fields import SEPARATOR, UnclearError, is_said
from git_debate.formats.shared.replies import each_value, first_value, is_none, read_prose, sections, values

MAX_QUESTIONS = 4
_MAX_OPTIONS = 6
_MAX_POSITION = 1000

_QUESTION_LABEL = r"question(?: #?\d)?|q\d"
_QUESTION = re.compile(rf"(?:{_QUESTION_LABEL})(?: \([^()]*\))?(?:{SEPARATOR}.*)?", re.I)
_SENTENCE_GAP = re.compile(r"(?<=[.!?])\s")
_NO_CHALLENGE_LEFT = (
    "It calls for a challenge with [THIN], and there can be no other. "
    "If you accept the answer, end on [CONVERGED]. If not, say what you object to, with neither mark."
)


def read_remarks(text: str) -> Turn:
    """A turn in which no mark counts, such as an opening."""
    lines = split_lines(text)
    return Turn(
        position=one_line(_position(lines), _MAX_POSITION),
        queries=_queries(lines),
        assumptions=tuple(value for value in each_value(lines, r"assumptions?(?: \d)?") if not is_none(value)),
        fault=read_prose(text).fault,
    )


def read_turn(text: str, moderates: bool = True, may_challenge: bool = True) -> Turn:
    """Where a mark is unclear the turn has a fault, and keeps all else that it says."""
    lines = split_lines(text)
    turn = read_remarks(text)
    try:
        turn = replace(turn, thin=moderates and is_marked(lines, "THIN", ends_the_turn=False))
        turn = replace(turn, converged=is_marked(lines, "CONVERGED", ends_the_turn=True))
    except UnclearError as error:
        return replace(turn, fault=str(error))
    if turn.thin and not turn.converged and not may_challenge:
        return replace(turn, fault=_NO_CHALLENGE_LEFT)
    return turn


def read_interview(text: str) -> Turn:
    turn = read_remarks(text)
    asks_something = any(is_said(line) and line.plain.endswith("?") for line in split_lines(text))
    if asks_something and not turn.queries:
        return replace(turn, fault='It asks something, and has no line that begins "QUESTION:".')
    return turn


def _position(lines: Sequence[Line]) -> str:
    """The last that is stated, or else the first sentence. It is shown, and decides nothing."""
    if stated := values(lines, "position"):
        return without_marks(stated[-1])
    said = [line for line in lines if is_said(line) and without_marks(line.plain)]
    prose = [line for line in said if not line.is_title] or said
    text = without_marks("\n".join(line.text for line in prose))
    return _SENTENCE_GAP.split(text, maxsplit=1)[0]


def _queries(lines: Sequence[Line]) -> tuple[Query, ...]:
    queries = []
    for line, _, body in sections(lines, _QUESTION):
        # Options are often indented below their question, where they would be taken for code.
        section = split_lines("\n".join(each.strip() for each in (line.text, *body.split("\n"))))
        if question := first_value(section, _QUESTION_LABEL):
            options = each_value(section, r"options?(?: \w)?")
            defaults = each_value(section, "default")
            queries.append(Query(question, options[:_MAX_OPTIONS], "".join(defaults[:1])))
    return tuple(queries)
