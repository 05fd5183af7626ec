"""The faults that an author reports in its own change."""

import re
from collections.abc import Mapping, Sequence

from git_debate.core.replies.items import Passage, claim_of
from git_debate.core.replies.lines import Kind
from git_debate.core.values import Claim


def own_faults(passages: Sequence[Passage], asked: Mapping[str, Claim]) -> tuple[Claim, ...]:
    """Authors often copy an objection above their answer to it, and that reports nothing new."""
    answered = {id_ for passage in passages if passage.answer for id_ in passage.answer.ids}
    titles = {_words(claim.title) for claim in asked.values()}
    faults = []
    for passage, following in zip(passages, [*passages[1:], None], strict=True):
        if not passage.words:
            continue
        claim = claim_of(passage)
        numbered = re.match(r"(?:\[\w+\] ?)?(O\d+)", passage.first.plain)
        has_a_known_id = numbered is not None and (numbered[1] in answered or numbered[1] in asked)
        if not (has_a_known_id or _words(claim.title) in titles or _heads(passage, claim, following, asked)):
            faults.append(claim)
    return tuple(faults)


def _heads(passage: Passage, claim: Claim, following: Passage | None, asked: Mapping[str, Claim]) -> bool:
    """Whether it says nothing of its own, and stands right above the answer to an objection at the same place."""
    if following is None or following.answer is None:
        return False
    if passage.proof or any(line.kind is Kind.SAID and line.plain for line in passage.lines):
        return False
    objections = [asked[id_] for id_ in following.answer.ids if id_ in asked]
    return not objections or not claim.path or any(_is_at(claim, objection) for objection in objections)


def _is_at(claim: Claim, objection: Claim) -> bool:
    same_file = f"/{objection.path}".endswith(f"/{claim.path}")
    return same_file and claim.line in (None, objection.line)


def _words(title: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", title.lower()))
