"""Telling the remarks that close a reply from the end of its last objection or answer.

A paragraph is taken off only if it speaks of the review as a whole, and every clause of it is plainly harmless. In
doubt it stays where it is, so the other side still reads it.
"""

import re
from collections.abc import Sequence

from git_debate.core.citations import PLACE
from git_debate.core.replies.lines import Kind, Line
from git_debate.core.replies.wording import CONTRAST, FAULT, asserts_harm, praises, says_nothing
from git_debate.core.topic import Role

_COURTESY = r"thanks?|let me know|happy to|lgtm|(?:good|nice|great) (?:work|job|catch\w*)|well done"
_OF_THE_WHOLE = re.compile(
    rf"(?:{_COURTESY}|overall|in (?:summary|short|sum|conclusion|general)|to (?:sum up|summari[sz]e)|all in all|summary"
    r"|otherwise|(?:apart|aside) from|other than|beyond th\w+|(?:every|no)thing else|the (?:rest|remainder)"
    rf"|(?:all |the )?(?:other|remaining) (?:hunks|files|changes|parts|edits)|no (?:other|further|new|more) {FAULT}"
    r"|(?:all|both)(?: \w+){0,2} (?:tests|proofs|fixes|objections)|the (?:full |whole )?(?:test )?suite"
    r"|(?:i|we) (?:also |have )*(?:checked|read|reviewed|looked|verified|ran|found no\w*|saw no\w*|see no\w*))\b",
    re.I,
)
_DOUBT = re.compile(r"(?:my |the )?(?:biggest|main|remaining)(?: remaining)? doubt\b", re.I)
_OF_THE_WORK = re.compile(
    rf"(?:{_COURTESY}|(?:i|we) (?:also |have )*(?:read|looked|ran|(?:could|did) ?n.t run))\b", re.I
)
_POINTS_BACK = re.compile(rf"\babove\b|\bO\d+\b|\b(?:th(?:is|at|ese|ose)|the|both)(?: \w+)? {FAULT}\b", re.I)
# A clause that is only a lead-in, or one item in a list of what was checked.
_SAYS_NO_MORE = re.compile(rf"(?:{_OF_THE_WHOLE.pattern}(?: th\w+)?|(?:the|its|their) \S+)\W*", re.I)
_CLAUSE_END = re.compile(rf"[.;!?] |, |: | (?:and|plus|which) |{CONTRAST.pattern}", re.I)


def without_closing_remarks(lines: Sequence[Line], title: str, role: Role) -> list[Line]:
    """`lines` are those below the first line of a reply's last objection or answer, and `title` is what that says."""
    end = len(lines)
    for start in reversed(range(len(lines))):
        first = lines[start]
        if not first.starts or not first.text.strip():
            continue
        paragraph = [line for line in lines[start:end] if line.text.strip()]
        if first.indent or any(line.kind is not Kind.SAID for line in paragraph):
            break
        if not _closes([line.plain for line in paragraph], title, role):
            break
        end = start
    return list(lines[:end])


def _closes(paragraph: list[str], title: str, role: Role) -> bool:
    text = " ".join(paragraph)
    if role is Role.AUTHOR and _DOUBT.match(text):
        return True
    if not _OF_THE_WHOLE.match(text):
        return False
    clauses = [clause.strip(" ,") for clause in _CLAUSE_END.split(text)]
    return all(_is_harmless(clause, title) for clause in clauses)


def _is_harmless(clause: str, title: str) -> bool:
    if asserts_harm(clause):
        return False
    names_a_new_place = any(place[0] not in title for place in PLACE.finditer(clause))
    if _POINTS_BACK.search(clause) and not names_a_new_place:
        return True
    finds_nothing = says_nothing(clause) or says_nothing(f"I {clause}")
    return finds_nothing or bool(_SAYS_NO_MORE.fullmatch(clause)) or praises(clause) or bool(_OF_THE_WORK.match(clause))
