"""What a reply's answers amount to: one response for each objection."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from git_debate.core.replies.items import Passage
from git_debate.core.replies.lines import Kind
from git_debate.core.replies.quotes import read_quote, unquoted
from git_debate.core.replies.wording import HEDGE
from git_debate.core.text import one_line
from git_debate.core.values import Disposition, Response

_SUBJECT = re.compile(r"(?:commit )?subject ?: ?(.+)", re.I)
_ASKS_FOR_MORE = re.compile(r"\b(?:if|once|when|after) (?:you|the author) (?!want|like|wish)", re.I)
_MAX_SUBJECT = 200


def responses_in(passages: Sequence[Passage]) -> tuple[Response, ...]:
    said: dict[str, list[Response]] = {}
    for passage in passages:
        if passage.answer and (response := _response(passage, passage.answer.word)):
            for id_ in passage.answer.ids:
                said.setdefault(id_, []).append(replace(response, id=id_))
    responses = []
    for each in said.values():
        # Two different words for one objection close nothing.
        if len({response.word for response in each}) > 1:
            each = [response for response in each if response.word is Disposition.UPHELD]
        if each:
            fullest = max(each, key=lambda response: (bool(response.quote), len(response.text)))
            subject = next((response.subject for response in each if response.subject), "")
            responses.append(replace(fullest, subject=subject))
    return tuple(responses)


def _response(passage: Passage, word: Disposition) -> Response | None:
    subject = quote = ""
    if word is Disposition.REVISE:
        subject, passage = _take_subject(passage)
    if word is Disposition.INTENDED:
        quote = read_quote(passage.head, passage.lines)
    if word is Disposition.LOWERED and not _gives_a_reason(passage):
        return None
    text = f"{passage.head}\n{passage.text}".strip()
    return Response("", word, text, passage.proof, quote=quote, subject=subject)


def _take_subject(passage: Passage) -> tuple[str, Passage]:
    for line in passage.lines:
        if line.kind is Kind.SAID and (match := _SUBJECT.fullmatch(line.plain)):
            subject = one_line(unquoted(line.after(match[1])), _MAX_SUBJECT)
            return subject, replace(passage, lines=[other for other in passage.lines if other is not line])
    return "", passage


def _gives_a_reason(passage: Passage) -> bool:
    """The reason may stand below the answer's own line, and so may a condition."""
    said = [passage.head, *(line.plain for line in passage.lines if line.kind is Kind.SAID)]
    reason = " ".join(said).strip()
    return bool(re.search(r"\w", reason)) and not (HEDGE.search(reason) or _ASKS_FOR_MORE.search(reason))
