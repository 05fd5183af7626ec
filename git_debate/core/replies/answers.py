"""Recognising the line that answers an earlier objection."""

import re
from collections.abc import Container

from msgspec import Struct

from git_debate.core.citations import PLACE
from git_debate.core.replies.lines import trimmed
from git_debate.core.replies.verdicts import unqualified
from git_debate.core.topic import Role
from git_debate.core.values import Disposition

_WORDS = {
    Role.AUTHOR: {
        Disposition.REVISE: "revised?",
        Disposition.REBUT: "rebut(?:ted|tal)?",
        Disposition.CONCEDE: "conceded?",
        Disposition.CONTEST: "contest(?:ed)?|overstated|part(?:ly|ially) (?:right|true|correct)",
        Disposition.INTENDED: "intended|intentional",
    },
    Role.REVIEWER: {
        Disposition.RESOLVED: "resolved?",
        Disposition.UPHELD: "upheld|uphold",
        Disposition.WITHDRAWN: "withdrawn?",
        Disposition.LOWERED: "lower(?:ed)?|downgraded?",
    },
}
_CALLS_IT_MINOR = {Role.AUTHOR: Disposition.CONTEST, Role.REVIEWER: Disposition.LOWERED}
GIVING_WAY = (Disposition.RESOLVED, Disposition.WITHDRAWN, Disposition.LOWERED)
_ANY_WORD = "|".join(pattern for words in _WORDS.values() for pattern in words.values())
_IDS = r"\[?(?P<ids>O\d{1,6}(?:(?:, | and |, and | & |/)O\d{1,6})*)(?!\w)\]?"
_START = rf"(?:\| ?|\[\w+\] ?|objection )?{_IDS}"
_WORD = rf"[^\w\s\[]{{0,2}} ?(?:I )?\[?(?P<word>{_ANY_WORD})(?![\w?]|-\w)\]?"
_ASIDE = r"(?:\[[^\]]{1,80}\]|\([^)]{1,80}\)|\| ?(?:critical|major|minor)) ?"
_APART = r"(?=$| ?[-—–:|(\[]|\. )"
_PLAIN = re.compile(rf"{_START} ?(?:{_ASIDE})?(?:[-—–:=→>.|)]+|is|are)? ?{_WORD}(?P<rest>.*)", re.I)
# After a title the word must stand apart, or "O1 [major] a.py:3 — resolved paths escape" would be an answer.
_TITLED = re.compile(
    rf"{_START}{_APART}(?P<title>.{{1,400}}?)(?:[:|→—–]| -+) ?{_WORD}(?P<rest>\.?$|(?:[.,;:] | ?[—–|]| -+ ).*)", re.I
)
_SPOKEN = re.compile(
    rf"I (?:hereby |now |also )?(?P<word>{_ANY_WORD}) (?:my )?(?:objections? )?{_IDS}(?P<rest>.*)", re.I
)
# With a place and a title behind it, "minor" is the severity of a new objection that the seat has numbered itself.
_MINOR = re.compile(
    rf"{_START} ?(?:{_ASIDE})?(?:[-—–:=→>]+|is|are) ?(?:now |only )?minor(?!\W+{PLACE.pattern} ?(?:[-—–:]|$))"
    r"(?P<rest>$|[.,;:] .*| ?[—–].*| -+ .*| (?:because|since|as) .*)",
    re.I,
)
_REGRADED = re.compile(
    r"\W*(?:severity )?(?:(?:from )?\W?(?:critical|major)\W? ?(?:to|→|->)|to|→|->) ?\W?"
    r"(?:(?P<slight>minor|nit|low)|critical|major|high|medium)\b[\])]*(?: severity)?",
    re.I,
)
_STATUS = re.compile(r"(?:status|answer|response|resolution|outcome) ?[-—–:=] ?(.*)", re.I)
# What stands before the word is then no title: it is an answer of its own, a hedge, or tells of someone else's answer.
_NO_TITLE = re.compile(
    r"\b(?:(?:un)?resolved|upheld|uphold|withdrawn|lowered|downgraded|rebutted|conceded)\b"
    r"|(?:^|[-—–:|(]) ?(?:still|not (?:yet|fixed|addressed)|part(?:ly|ially)|mostly|(?:open|stands|remains)\W*$)"
    r"|\b(?:says?|said|claim(?:s|ed)?|wrote|author|previously|was|would be|then|not|fixed|maybe|probably)\W*$"
    r"|^\W*(?:if|once|unless|provided)\b",
    re.I,
)
_CHOICES = re.compile(rf" ?(?:[|/,]|,? or) ?(?:{_ANY_WORD})\b", re.I)


class Answer(Struct, frozen=True):
    ids: tuple[str, ...]
    word: Disposition
    text: str
    under_title: bool


def read_answer(text: str, title: str, role: Role, blockers: Container[str] | None = None) -> Answer | None:
    """`title` is that of the passage above, to which a line such as "Status: resolved" belongs.

    Only one of the `blockers`, where those are known, can be answered by calling it minor.
    """
    if status := _STATUS.match(text):
        text = f"{title} — {status[1]}"
    found = _with_a_word(text, role) or _with_a_severity(text, role, blockers)
    if not found:
        return None
    match, word = found
    if _NO_TITLE.search(match.groupdict().get("title", "")) or _CHOICES.match(match["rest"]):
        return None
    rest = match["rest"].strip("| ") and re.sub(r"^ ?\|", " —", match["rest"].rstrip("| "))
    if word is Disposition.LOWERED and (regraded := _REGRADED.match(rest)):
        # What is lowered from critical to major still blocks.
        word = word if regraded["slight"] else Disposition.UPHELD
        rest = rest[regraded.end() :] if regraded["slight"] else f"— lowered {rest.strip()}"
    reason: str | None = trimmed(rest)
    if match.re is _SPOKEN or word in GIVING_WAY:
        reason = unqualified(rest, "by|via|with|in(?! part)|because|since|as(?! long)|now")
    return None if reason is None else Answer(_ids(match), word, reason, bool(status))


def _with_a_word(text: str, role: Role) -> tuple[re.Match[str], Disposition] | None:
    for form in (_PLAIN, _SPOKEN, _TITLED):
        if match := form.match(text):
            for word, pattern in _WORDS[role].items():
                if re.fullmatch(pattern, match["word"], re.I):
                    return match, word
    return None


def _with_a_severity(
    text: str, role: Role, blockers: Container[str] | None
) -> tuple[re.Match[str], Disposition] | None:
    match = _MINOR.match(text)
    if match and (blockers is None or all(id_ in blockers for id_ in _ids(match))):
        return match, _CALLS_IT_MINOR[role]
    return None


def _ids(match: re.Match[str]) -> tuple[str, ...]:
    return tuple(f"O{int(number)}" for number in re.findall(r"\d+", match["ids"]))
