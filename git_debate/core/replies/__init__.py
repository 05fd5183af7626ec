"""Reading a seat's reply. Decoration is forgiven, a verdict is never guessed, and what is unclear is never dropped."""

import re
from collections.abc import Sequence

from git_debate.core.citations import PLACE
from git_debate.core.replies.items import Cutter, Passage, claim_of
from git_debate.core.replies.lines import Kind, split_lines
from git_debate.core.replies.own_faults import own_faults
from git_debate.core.replies.responses import responses_in
from git_debate.core.replies.unclear import Within, is_accounted_for
from git_debate.core.replies.verdicts import read_question, read_verdict
from git_debate.core.replies.wording import admits_not_reading, praises
from git_debate.core.topic import Role
from git_debate.core.values import Objection, ParsedReply, Unclear, Verdict


def read_reply(text: str, role: Role, asked: Sequence[Objection] | None = None) -> ParsedReply:
    """`asked` are the objections that the seat was to answer. They tell an answer from a new point that is like one."""
    lines = split_lines(text)
    blocker_ids = None if asked is None else {objection.id for objection in asked if objection.blocker}
    passages = Cutter(lines, role, blocker_ids).passages
    responses = responses_in(passages)
    blockers = [claim_of(passage) for passage in passages if passage.words and passage.within is Within.BLOCKER]
    verdict, reason, fault = read_verdict(lines, blocked=bool(blockers))
    question = read_question(lines, reason) if verdict is Verdict.NEEDS_USER else ""
    if role is Role.AUTHOR:
        faults = own_faults(passages, {objection.id: objection.claim for objection in asked or ()})
        if question:
            return ParsedReply(verdict, reason, question, faults, responses)
        return ParsedReply(claims=faults, responses=responses)

    if verdict is Verdict.DISAGREE and all(passage.within is not Within.BLOCKER for passage in passages):
        # Nothing accounts for the verdict, so its ground is in the prose, in whatever words.
        for passage in passages:
            if (
                not (passage.words or passage.answer or passage.unclear)
                and PLACE.search(passage.head)
                and not praises(passage.head)
            ):
                passage.unclear = Unclear.GROUND
    found = [claim_of(passage) for passage in passages if passage.words or passage.unclear]
    claims = tuple(claim for claim in found if not is_accounted_for(claim, blockers))
    return ParsedReply(verdict, reason, question, claims, responses, fault, _admissions(passages))


def _admissions(passages: list[Passage]) -> tuple[str, ...]:
    sentences = []
    for passage in passages:
        for line in (passage.first, *passage.lines):
            said = re.split(r"(?<=[.!?]) ", line.plain) if line.kind is Kind.SAID else []
            # In an objection, such words are mostly about what the code cannot read.
            if passage.within is Within.NOTHING or any(sentence.startswith("I ") for sentence in said):
                sentences += said
    return tuple(dict.fromkeys(filter(admits_not_reading, sentences)))
