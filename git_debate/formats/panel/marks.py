"""Telling a mark such as [CONVERGED] that a speaker gives from one that it denies, quotes or only speaks of."""

import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto

from git_debate.core.replies.lines import Kind, Line
from git_debate.core.replies.wording import has_reservation
from git_debate.core.text import one_line
from git_debate.formats.shared.fields import UnclearError, is_label, is_said, without_quotations

_MARK = r"\[ ?(?:CONVERGED|THIN) ?\]"
_ONLY_MARKS = re.compile(rf"(?:(?:mark|status): )?(?:(?:{_MARK}|(?-i:CONVERGED|THIN))[ .!,]*)+", re.I)
_STATEMENT_END = re.compile(r"(?<!\.)[.!][\"')”]?(?: |$)")
_DENIAL = re.compile(
    r"(?:\b(?:not|no|never|cannot|\w+n['’]t|far from|too (?:early|soon)|premature|without|refuse|decline|reject"
    r"|withh[oe]ld\w*|withdraw\w*|retract\w*|omit\w*|leav\w+ (?:out|off))(?: \w+){0,4}|\bnot(?: yet)? converged\W*) ?$",
    re.I,
)
_DOUBT = re.compile(
    r"\b(?:not|no|never|nor|neither|nobody|none|cannot|\w+n['’]t|hardly|yet|until|unless|if|once|when|before|after"
    r"|provided|assuming|soon|almost|nearly|would|could|might|may|maybe|whether|disagree|object|doubt|oppose|against"
    r"|deny|said|says|wrote|but)\b|\?",
    re.I,
)
_AS_A_NOUN = re.compile(r"(?:\b(?:the|an?|my|your|their|his|her|its|earlier|the marks?)|\w['’]s) $", re.I)
_OF_ITSELF = re.compile(r"(?:so |and )?(?:i|we)\b", re.I)
_DANGLING = re.compile(
    r"\b(?:not|never|yet|cannot|\w+n['’]t|say|write|mark|be|from|with|until)[ :—–.…-]*(?<!\w\.)$", re.I
)
_APART = re.compile(r"[.!]? ?[—–:(]|[.!]? - |[.!]? [A-Z]")


class _Use(Enum):
    GIVEN = auto()
    DENIED = auto()
    UNCLEAR = auto()


def is_marked(lines: Sequence[Line], word: str, ends_the_turn: bool) -> bool:
    """With `ends_the_turn`, prose below the mark may take it back, so only labelled values and marks may follow."""
    filled = [line for line in lines if line.text.strip()]
    uses = list(_uses(filled, word))
    given = [number for number, use in uses if use is _Use.GIVEN]
    unclear = [number for number, use in uses if use is _Use.UNCLEAR or (given and use is _Use.DENIED)]
    # What leads up to a plain mark is the speaker's reasoning, and the mark is its conclusion.
    unclear = [number for number in unclear if not given or number >= given[-1]]
    if given and ends_the_turn:
        unclear += _prose_below(filled, given[-1])
    if unclear:
        raise UnclearError(
            f'It is unclear whether it gives the mark [{word}]: "{one_line(filled[unclear[0]].text[-160:], 160)}". '
            "To give it, put it alone on a line at the end. Otherwise leave it out."
        )
    return bool(given)


def without_marks(text: str) -> str:
    return re.sub(rf"\s*[*`]*{_MARK}[*`]*", "", text, flags=re.I).strip()


def _uses(lines: Sequence[Line], word: str) -> Iterator[tuple[int, _Use]]:
    """What each line does with the mark, by the line's number. One that only speaks of it is left out."""
    for number, line in enumerate(lines):
        if word not in line.text.upper():
            continue
        if not is_said(line):
            # A fence around the last line may be an example, or the speaker's way to set the mark off.
            if line.kind is not Kind.QUOTED and number >= len(lines) - 2 and _ONLY_MARKS.fullmatch(line.plain):
                yield number, _Use.UNCLEAR
        elif _ONLY_MARKS.fullmatch(line.plain):
            yield number, _use_alone(lines[number - 1] if number else None)
        else:
            # `plain` holds only the start of a long line, and a mark is mostly at its end.
            text = Line(without_quotations(line.text)[-2000:], line.kind).plain
            for match in re.finditer(rf"\[ ?(not(?: yet)? )?{word} ?\]", text, re.I):
                use = _Use.DENIED if match[1] else _use_in_prose(text[: match.start()], text[match.end() :])
                if use:
                    yield number, use


def _use_alone(above: Line | None) -> _Use:
    """A mark on a line of its own may still finish a sentence that began on the line above."""
    if not above or not is_said(above) or is_label(above):
        return _Use.GIVEN
    end = above.text[-100:].rstrip("*_ ")
    if _DANGLING.search(end):
        return _Use.DENIED if _DENIAL.search(end) else _Use.UNCLEAR
    return _Use.UNCLEAR if re.search(r"(?:\bnot|n['’]t)(?: yet)? converged?\W*$", end, re.I) else _Use.GIVEN


def _use_in_prose(before: str, after: str) -> _Use | None:
    before, after = (re.sub(rf" ?{_MARK}", "", part, flags=re.I) for part in (before, after))
    ends_the_line = not after.strip(" .!")
    if ends_the_line and re.match(r"position ?:", before, re.I):
        return _Use.GIVEN
    if _DENIAL.search(before):
        return _Use.UNCLEAR if re.search(r"\bconverged\W+$", before, re.I) else _Use.DENIED
    if _AS_A_NOUN.search(before):
        return None
    sentence = _STATEMENT_END.split(before)[-1].strip()
    is_set_off = not sentence[-1:].isalnum() or _OF_ITSELF.match(sentence)
    reason_is_plain = ends_the_line or (not sentence and _APART.match(after) and not has_reservation(after))
    return _Use.GIVEN if is_set_off and reason_is_plain and not _DOUBT.search(sentence) else _Use.UNCLEAR


def _prose_below(lines: Sequence[Line], mark: int) -> list[int]:
    numbers = []
    in_a_value = False
    for number, line in enumerate(lines[mark + 1 :], mark + 1):
        in_a_value = is_label(line) or (in_a_value and not line.starts)
        if not in_a_value and re.search(r"\w", line.plain) and not re.match(_MARK, line.plain, re.I):
            numbers.append(number)
    return numbers
