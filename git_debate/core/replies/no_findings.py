"""Telling "None found." from an objection that starts like it, such as "None is returned"."""

import re

from git_debate.core.citations import PLACE
from git_debate.core.replies.severity import FAULT, KNOWN, NOUN

# "No tests cover this problem" has the shape of "No new major problem". These words give it away.
_OF_A_CLAUSE = (
    r"the|this|that|these|an?|of|for|to|on|in|is|are|(?:test|check|cover|guard|handle|prevent)s?|catch(?:es)?"
)
_KINDS = rf"(?: (?!(?:{_OF_A_CLAUSE}) )[\w\[\]/,-]{{1,30}}){{0,5}}"
_GRADES = rf"(?: (?:or |and )?\[?(?:{KNOWN}|new|else|further)\]?,?){{0,4}}"
_SUBJECT = (
    r"(?:(?:there (?:are|is|were|was)|(?:i|we) (?:have )?(?:have|see|saw|find|found|raise|noticed|identified)) )?"
    rf"(?:none|n/a|nil|0|nothing{_GRADES}|(?:no|zero){_KINDS} {FAULT})"
    rf"|(?:i|we) (?:did|do|could)(?: not|n['’]t) (?:find|see|have|identify) any(?:{_KINDS} {FAULT}|thing{_GRADES})?"
)
_FOUND = (
    r"(?: (?:were |was |(?:have|has) been )?"
    r"(?:found|identified|noted|seen|detected|observed|left|open|remain(?:s|ing)?)"
    r"| to (?:report|raise|flag)| (?:that )?i (?:can|could) (?:see|find))?"
)
_WHERE = (
    r"(?: (?:in|with|for|on) (?:this|the|these) (?:\w+ )?(?:change|diff|line|code|patch|pr|file|round|review|commit"
    r"|revision)s?| here| this round| at this time| so far){0,2}"
)
_NONE = rf"\(?(?:(?:{_SUBJECT}){_FOUND}{_WHERE}|no)\)?"
_AMOUNT = r"(?:\d+|none|zero)"
_GRADE = rf"\[?(?:{KNOWN})\]?{NOUN}"
_COUNTS = rf"{_AMOUNT}(?: (?:found|{FAULT}))?(?: ?[,;|/·.] ?(?:{_GRADE}:? {_AMOUNT}|{_AMOUNT} {_GRADE})){{0,5}}"
_ONLY_NONE = re.compile(rf"{_NONE}[.!]?", re.I)
_ONLY_COUNTS = re.compile(rf"{_COUNTS}[.!]?", re.I)
_OPENING = re.compile(
    rf"{_NONE}(?:[.!] | ?[—–]| - | \([^()]*\)(?:\.|$))"
    rf"|{_AMOUNT}(?: found| {FAULT})? ?[,;|/·] ?(?:\d+ )?(?:{KNOWN})\b(?!: (?!{_AMOUNT}))",
    re.I,
)
_EXCEPTION = re.compile(r"\b(?:but|except|however|other than|apart from|besides)\b", re.I)


def only_nothing(text: str) -> bool:
    """Whether this is "None." or a count, and no more."""
    if not re.search(r"\w", text):
        return True
    if re.match(_AMOUNT, text, re.I) and _ONLY_COUNTS.fullmatch(text):
        return True
    return bool(_ONLY_NONE.fullmatch(text))


def says_nothing(text: str) -> bool:
    """Like `only_nothing`, but a remark may follow, as in "None. The guard is sound."."""
    if only_nothing(text):
        return True
    if not _OPENING.match(text):
        return False
    # A remark that names a place or makes an exception may be an objection after all.
    return not PLACE.search(text) and not _EXCEPTION.search(text)
