"""Reading a judge's scores. A number is taken only where it is plainly the whole score, out of 100."""

import re
from collections.abc import Iterator, Sequence

from git_debate.core.replies.lines import Line
from git_debate.core.text import one_line
from git_debate.formats.shared.fields import SEPARATOR, UnclearError, fields, is_said, table_cells, the_one

_NUMBER = r"\d{1,3}(?:\.\d+)?(?![\d.,]?\d)"
_WHOLE = rf"[~≈]?(?P<score>{_NUMBER})(?: ?/ ?100\b| out of 100\b| ?%)?(?: points| pts)?"
_APART = r"(?=$|[.,;!]$|[.,;:!] (?!\d)| ?— ?| [-–] (?!\d)|,? (?:because|since|as|overall|in total)\b)"
_ALONE = re.compile(rf"{_WHOLE}{_APART}", re.I)
_TOTAL = re.compile(rf"\b(?:total|overall|final)(?: score)?(?: of| is|{SEPARATOR})? ?{_WHOLE}{_APART}", re.I)
_RESULT_LAST = re.compile(rf"(?P<working>[^=—]*\d[^=—]*?) ?[=≈→] ?(?:[\d. +]+\+[\d. ]+= ?)?{_WHOLE}{_APART}", re.I)
_RESULT_FIRST = re.compile(rf"{_WHOLE} ?= ?(?P<working>[^=—]+)(?:$|—)", re.I)
_OPERATOR = re.compile(r"[+×*−÷]|\d [-–x] \d")
_ANOTHER_NUMBER = re.compile(
    r"\b(?:revised|corrected|correction|adjusted|lowered|raised|capped|actually|make (?:that|it)|otherwise|i mean)"
    r"(?: (?:down|up|to|at))*\W{1,3}\d|(?:\bor |[(,;] ?)\d+ (?:if|unless|otherwise)\b|^\S+ \(?(?:if|unless)\b",
    re.I,
)
_ANSWER = r"(?:answer )?(?P<letter>(?-i:[A-Z]))"
_NAMES_AN_ANSWER = re.compile(rf"(?:score )?{_ANSWER}(?: score)?(?: ?\(.*\))?:?", re.I)
_NAMES_A_SCORE = re.compile(r"(?:(?:final|total|overall|weighted) ?)*(?:score|total|overall)(?:\W.*)?", re.I)


def read_score(lines: Sequence[Line], letter: str) -> float | None:
    """From the lines that the brief asks for, or else from a table. None if the judge gives none."""
    stated = list(_stated(lines, letter)) or list(_tabled(lines, letter))
    return the_one((_score_in(text, letter) for text in stated), f"score for {letter}")


def _stated(lines: Sequence[Line], letter: str) -> Iterator[str]:
    answer = rf"(?:answer )?[(\[]?{letter}[)\]]?"
    label = rf"(?:total )?score(?: for| of|:| [-—–])? {answer}|{answer}(?:['’]s|:| [-—–])? (?:total )?score"
    for field in fields(lines, label):
        if re.fullmatch(_WHOLE, field.head, re.I) and re.match(r" [^\W\d]", below := field.plain[len(field.head) :]):
            yield f"{field.head} —{below}"  # The line below a whole score gives the reason for it.
        # A heading such as "Score A" may stand above the reasoning, with the score itself further down.
        elif field.label["value"] or re.match(r"\W*\d", field.plain) or _TOTAL.search(field.plain):
            yield field.text


def _tabled(lines: Sequence[Line], letter: str) -> Iterator[str]:
    """A table may have a row for each answer or a column for each. Lines such as "Answer A: 93" are one too."""
    for row, column, text in table_cells(lines):
        for of_answer, of_score in ((row, column), (column, row)):
            named = _NAMES_AN_ANSWER.fullmatch(of_answer)
            if named and named["letter"] == letter and _NAMES_A_SCORE.fullmatch(of_score):
                yield text
    for line in filter(is_said, lines):
        if match := re.fullmatch(rf"(?:score|answer) {letter}(?:{SEPARATOR}| )({_NUMBER}(?:/100)?)", line.plain, re.I):
            yield match[1]


def _score_in(written: str, letter: str) -> float:
    text = re.sub(r"`|(?<![\d ])\*|\*(?![\d ])|^\*", "", written[:1000]).strip()
    # What stands in brackets explains a number, unless it is a part of the arithmetic.
    bare = re.sub(r"(?<=[\w%]) ?\([^()]*\)", "", text)
    scores = set(_readings(bare))
    if len(scores) != 1 or max(scores) > 100 or _ANOTHER_NUMBER.search(text):
        raise UnclearError(
            f'Its score for {letter} is not one number from 0 to 100, or does not add up: "{one_line(text, 160)}". '
            f'Write "SCORE {letter}:" and the total alone.'
        )
    return scores.pop()


def _readings(text: str) -> Iterator[float]:
    """Each number that is put forward as the whole score, and the sum of any parts that are added up."""
    for total in _TOTAL.finditer(text):
        yield float(total["score"])
    if alone := _ALONE.match(text):
        yield float(alone["score"])
        # Where the first number is itself followed by a sum, it may have been only a part of it.
        text = text[alone.end() :].lstrip(" —–-:;,.")
        if not re.match(rf"{_NUMBER} ?\+", text):
            return
    worked = _RESULT_LAST.match(text) or _RESULT_FIRST.match(text)
    if not worked or not _OPERATOR.search(worked["working"]):
        return
    yield float(worked["score"])
    if set(_OPERATOR.findall(worked["working"])) == {"+"} and not worked["working"].startswith("("):
        parts = re.findall(rf"(?<![/\d.]){_NUMBER}", worked["working"])
        yield round(sum(map(float, parts)), 6)
