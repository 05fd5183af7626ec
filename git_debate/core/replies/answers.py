"""Recognising the line that answers an earlier objection."""

import re

from msgspec import Struct

from git_debate.core import lazy
from git_debate.core.replies.verdicts import trimmed, unqualified
from git_debate.core.topic import Role
from git_debate.core.values import Word

_WORDS = {
    Role.AUTHOR: {Word.REVISE: "revised?", Word.REBUT: "rebut(?:ted|tal)?", Word.CONCEDE: "conceded?"},
    Role.REVIEWER: {Word.RESOLVED: "resolved?", Word.UPHELD: "upheld|uphold", Word.WITHDRAWN: "withdrawn?"},
}
_ANY_WORD = "|".join(pattern for words in _WORDS.values() for pattern in words.values())
_IDS = r"\[?(?P<ids>O\d{1,6}(?:(?:, | and |, and | & |/)O\d{1,6})*)(?!\w)\]?"
_START = rf"(?:\| ?|\[\w+\] ?|objection )?{_IDS}"
_WORD = rf"[^\w\s\[]{{0,2}} ?(?:I )?\[?(?P<word>{_ANY_WORD})(?![\w?]|-\w)\]?"
_ASIDE = r"(?:\[[^\]]{1,80}\]|\([^)]{1,80}\)|\| ?(?:critical|major|minor)) ?"
_APART = r"(?=$| ?[-—–:|(\[]|\. )"
_SUBJECT = lazy.pattern(_START + _APART, re.I)
_PLAIN = lazy.pattern(rf"{_START} ?(?:{_ASIDE})?(?:[-—–:=→>.|)]+|is|are)? ?{_WORD}(?P<rest>.*)", re.I)
# After a title the word must stand apart, or "O1 [major] a.py:3 — resolved paths escape" would be an answer.
_TITLED = lazy.pattern(
    rf"{_START}{_APART}(?P<title>.{{1,400}}?)(?:[:|→—–]| -+) ?{_WORD}(?P<rest>\.?$|(?:[.,;:] | ?[—–|]| -+ ).*)", re.I
)
_SPOKEN = lazy.pattern(
    rf"I (?:(?:hereby|now|therefore|also) )?(?P<word>{_ANY_WORD}) (?:(?:my )?objections? )?{_IDS}(?P<rest>.*)", re.I
)
_STATUS = lazy.pattern(rf"(?:status|answer|response|resolution|outcome) ?[-—–:=] ?{_WORD}(?P<rest>.*)", re.I)
# What stands before the word is then no title: it is an answer of its own, a hedge, or tells of someone else's answer.
_NO_TITLE = lazy.pattern(
    r"\b(?:(?:un)?resolved|upheld|uphold|withdrawn|rebutted|conceded)\b"
    r"|(?:^|[-—–:|(]) ?(?:still|not (?:yet|fixed|addressed)|part(?:ly|ially)|mostly|(?:open|stands|remains)\W*$)"
    r"|\b(?:says?|said|claim(?:s|ed)?|wrote|author|previously|was|would be|then|not|fixed|maybe|probably)\W*$"
    r"|^\W*(?:if|once|unless|provided)\b",
    re.I,
)
_CHOICES = lazy.pattern(rf" ?(?:[|/,]|,? or) ?(?:{_ANY_WORD})\b", re.I)
_HALF = lazy.pattern(r"(?:partial|mostly|no|not (?:yet|quite|fully|really|entirely))(?:$|[.,;:]| ?[—–(]| - )", re.I)


class Answer(Struct, frozen=True):
    ids: tuple[str, ...]
    word: Word | None  # None where it speaks of an objection, but says nothing that can be entered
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


def _word(match: re.Match[str], role: Role) -> Word | None:
    return next((word for word, pattern in _WORDS[role].items() if re.fullmatch(pattern, match["word"], re.I)), None)


def _answer(ids: tuple[str, ...], match: re.Match[str], role: Role, strictly: bool = False) -> Answer:
    word = _word(match, role)
    rest = match["rest"].strip("| ") and re.sub(r"^ ?\|", " —", match["rest"].rstrip("| "))
    closes = strictly or word in (Word.RESOLVED, Word.WITHDRAWN)
    text = unqualified(rest, "by|via|with|in(?! part)|because|since|as(?! long)|now") if closes else trimmed(rest)
    if text is None or _CHOICES.match(match["rest"]) or (closes and _HALF.match(text)):
        return Answer(ids, None, "")
    return Answer(ids, word, text)
