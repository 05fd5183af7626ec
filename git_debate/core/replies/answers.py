"""Recognising the line that answers an earlier objection."""

import re

from msgspec import Struct

from git_debate.core.replies.verdicts import trimmed, unqualified
from git_debate.core.topic import Role
from git_debate.core.values import Disposition

_WORDS = {
    Role.AUTHOR: {
        Disposition.REVISE: "revised?",
        Disposition.REBUT: "rebut(?:ted|tal)?",
        Disposition.CONCEDE: "conceded?",
    },
    Role.REVIEWER: {
        Disposition.RESOLVED: "resolved?",
        Disposition.UPHELD: "upheld|uphold",
        Disposition.WITHDRAWN: "withdrawn?",
    },
}
_ANY_WORD = "|".join(pattern for words in _WORDS.values() for pattern in words.values())
_IDS = r"\[?(?P<ids>O\d{1,6}(?:(?:, | and |, and | & |/)O\d{1,6})*)(?!\w)\]?"
_START = rf"(?:\| ?|\[\w+\] ?|objection )?{_IDS}"
_WORD = rf"[^\w\s\[]{{0,2}} ?(?:I )?\[?(?P<word>{_ANY_WORD})(?![\w?]|-\w)\]?"
_ASIDE = r"(?:\[[^\]]{1,80}\]|\([^)]{1,80}\)|\| ?(?:critical|major|minor)) ?"
_APART = r"(?=$| ?[-—–:|(\[]|\. )"
_SUBJECT = re.compile(_START + _APART, re.I)
_PLAIN = re.compile(rf"{_START} ?(?:{_ASIDE})?(?:[-—–:=→>.|)]+|is|are)? ?{_WORD}(?P<rest>.*)", re.I)
# After a title the word must stand apart, or "O1 [major] a.py:3 — resolved paths escape" would be an answer.
_TITLED = re.compile(
    rf"{_START}{_APART}(?P<title>.{{1,400}}?)(?:[:|→—–]| -+) ?{_WORD}(?P<rest>\.?$|(?:[.,;:] | ?[—–|]| -+ ).*)", re.I
)
_SPOKEN = re.compile(
    rf"I (?:(?:hereby|now|therefore|also) )?(?P<word>{_ANY_WORD}) (?:(?:my )?objections? )?{_IDS}(?P<rest>.*)", re.I
)
_STATUS = re.compile(rf"(?:status|answer|response|resolution|outcome) ?[-—–:=] ?{_WORD}(?P<rest>.*)", re.I)
# What stands before the word is then no title: it is an answer of its own, a hedge, or tells of someone else's answer.
_NO_TITLE = re.compile(
    r"\b(?:(?:un)?resolved|upheld|uphold|withdrawn|rebutted|conceded)\b"
    r"|(?:^|[-—–:|(]) ?(?:still|not (?:yet|fixed|addressed)|part(?:ly|ially)|mostly|(?:open|stands|remains)\W*$)"
    r"|\b(?:says?|said|claim(?:s|ed)?|wrote|author|previously|was|would be|then|not|fixed|maybe|probably)\W*$"
    r"|^\W*(?:if|once|unless|provided)\b",
    re.I,
)
_CHOICES = re.compile(rf" ?(?:[|/,]|,? or) ?(?:{_ANY_WORD})\b", re.I)
_HALF = re.compile(r"(?:partial|mostly|no|not (?:yet|quite|fully|really|entirely))(?:$|[.,;:]| ?[—–(]| - )", re.I)


class Answer(Struct, frozen=True):
    ids: tuple[str, ...]
    word: Disposition | None  # None where it speaks of an objection, but says nothing that can be entered
    text: str


def subject(text: str) -> tuple[str, ...]:
    """The objections that a line such as "O1: the title" is about."""
    match = _SUBJECT.match(text)
    return _ids(match) if match and not _NO_TITLE.search(text[match.end() :]) else ()


def read_answer(text: str, role: Role) -> Answer | None:
    if match := _PLAIN.match(text):
        return _answer(_ids(match), match, role)
    if match := _SPOKEN.match(text):
        return _answer(_ids(match), match, role, strictly=True)
    if (match := _TITLED.match(text)) and _word(match, role) and not _NO_TITLE.search(match["title"]):
        return _answer(_ids(match), match, role)
    return None


def read_status(text: str, ids: tuple[str, ...], role: Role) -> Answer | None:
    """An answer on a line of its own, under the title of `ids`."""
    match = _STATUS.match(text)
    return _answer(ids, match, role) if match and ids and _word(match, role) else None


def _ids(match: re.Match[str]) -> tuple[str, ...]:
    return tuple(f"O{int(number)}" for number in re.findall(r"\d+", match["ids"]))


def _word(match: re.Match[str], role: Role) -> Disposition | None:
    return next((word for word, pattern in _WORDS[role].items() if re.fullmatch(pattern, match["word"], re.I)), None)


def _answer(ids: tuple[str, ...], match: re.Match[str], role: Role, strictly: bool = False) -> Answer:
    word = _word(match, role)
    rest = match["rest"].strip("| ") and re.sub(r"^ ?\|", " —", match["rest"].rstrip("| "))
    closes = strictly or word in (Disposition.RESOLVED, Disposition.WITHDRAWN)
    text = unqualified(rest, "by|via|with|in(?! part)|because|since|as(?! long)|now") if closes else trimmed(rest)
    if text is None or _CHOICES.match(match["rest"]) or (closes and _HALF.match(text)):
        return Answer(ids, None, "")
    return Answer(ids, word, text)
