"""discuss: the author proposes, the reviewer takes a stance, and the author revises until it is supported."""

import re
from collections.abc import Sequence
from itertools import pairwise

from git_debate.core.events import Moved
from git_debate.core.parsed import Stance, Stanced
from git_debate.core.replay import Ask, BriefContext, Passage, Replay
from git_debate.core.replies.lines import Line, split_lines
from git_debate.core.replies.verdicts import unqualified
from git_debate.core.topic import Role, Topic
from git_debate.core.values import Decision, Outcome, Ruling, Status
from git_debate.formats.shared.replies import is_said, labelled, read_summary
from git_debate.formats.shared.retry import retry_of

_STANCE = re.compile(r"[\[(\"']?(?P<word>SUPPORT|OPPOSE|UNCERTAIN)\b[\])\"']?(?P<rest>.*)", re.I)
_HEDGE = re.compile(r"(?:but|only|provided|providing|unless|assuming|as long as|on (?:the )?condition)\b", re.I)
_CHOICES = re.compile(r" ?(?:[|/,]|,? or ) ?(?:SUPPORT|OPPOSE|UNCERTAIN)\b", re.I)
_NO_STANCE = Stanced(fault="It does not end on a STANCE line with one word and no condition.")


def discuss(replay: Replay, topic: Topic) -> Outcome:
    discussion = _Discussion(replay, topic)
    outcome = discussion.run(topic.rounds)
    while ruling := replay.ruling():
        discussion.rulings.append(("", ruling))
        cap = max(topic.rounds, discussion.round + 1)
        outcome = discussion.run(cap)
    return outcome


def expected_calls(topic: Topic) -> tuple[int, int, int]:
    fewest = 3
    usual = 2 * min(topic.rounds, 2) + 1
    most = 3 * topic.rounds + 1
    return fewest, usual, most


class _Discussion:
    def __init__(self, replay: Replay, topic: Topic) -> None:
        self.replay = replay
        self.topic = topic
        self.round = 0
        self.said: list[Passage] = []
        self.rulings: list[tuple[str, Ruling]] = []

    def run(self, cap: int) -> Outcome:
        outcome = self._argue(cap)
        agreed = outcome.status is Status.CONSENSUS
        closing = Ask(
            key=f"r{self.round}/author/closing",
            role=Role.AUTHOR,
            round=self.round,
            prompt="discuss",
            commit=self.topic.change.head,
            sees=self._context(self.said, agreed=agreed),
            stage="closing",
            read=read_summary,
        )
        self.replay.ask(closing)
        return outcome

    def _argue(self, cap: int) -> Outcome:
        while self.round < cap:
            self.round += 1
            stage = "proposal" if self.round == 1 else "revision"
            self._speak(self._ask(Role.AUTHOR, stage))
            ask = self._ask(Role.REVIEWER, "critique")
            critique = self._speak(ask)
            if critique.fault:
                critique = self._speak(retry_of(ask, 1, critique))
            if critique.fault:
                return Outcome(Status.ESCALATED, Decision.UNDECIDED, "malformed", "The reviewer gave no usable stance.")
            if critique.read_as(Stanced).stance is Stance.SUPPORT:
                return Outcome(Status.CONSENSUS, Decision.PASS, "agreed", "The reviewer supports the position.")
        detail = f"Round {cap} was the last, and the reviewer does not support the position."
        return Outcome(Status.ESCALATED, Decision.UNDECIDED, "round-cap", detail)

    def _speak(self, ask: Ask) -> Moved:
        move = self.replay.ask(ask)
        self.said.append(Passage(f"The {ask.role} in round {self.round}", move.text))
        return move

    def _ask(self, role: Role, stage: str) -> Ask:
        return Ask(
            key=f"r{self.round}/{role}",
            role=role,
            round=self.round,
            prompt="discuss",
            commit=self.topic.change.head,
            sees=self._context(self._since_last_move(role)),
            stage=stage,
            read=read_stance if role is Role.REVIEWER else _read_position,
        )

    def _since_last_move(self, role: Role) -> list[Passage]:
        """This role's own last move, and all that was said after it."""
        start = 0
        for number, passage in enumerate(self.said):
            if passage.heading.startswith(f"The {role}"):
                start = number
        return self.said[start:]

    def _context(self, passages: list[Passage], **facts: object) -> BriefContext:
        return BriefContext(
            passages=tuple(passages),
            rulings=tuple(self.rulings),
            transcript=self.round > 1,
            facts=facts,
        )


def read_stance(text: str) -> Stanced:
    """The last stance line counts. Support with a condition is no support."""
    lines = split_lines(text)
    match = _STANCE.fullmatch(_last_stance(lines))
    if not match or _CHOICES.match(match["rest"]):
        return _NO_STANCE
    stance = Stance(match["word"].upper())
    if stance is Stance.SUPPORT:
        has_condition = unqualified(match["rest"], "because|since") is None
        if has_condition or _hedges_afterwards(lines):
            return _NO_STANCE
    return Stanced(stance)


def _read_position(text: str) -> Stanced:
    """The author's stance is shown, and decides nothing."""
    return Stanced(read_stance(text).stance)


def _last_stance(lines: Sequence[Line]) -> str:
    """What follows the last STANCE label, or else the line below the last STANCE heading."""
    stances = [match["value"] for match in labelled(lines, "(?:my |final )*stance")]
    if not stances:
        for heading, below in pairwise(lines):
            if is_said(heading) and heading.plain == "STANCE":
                stances.append(below.plain)
    return stances[-1] if stances else ""


def _hedges_afterwards(lines: Sequence[Line]) -> bool:
    """Whether a line below the last mention of a stance begins with a condition."""
    for line in reversed(lines):
        if "stance" in line.plain.lower():
            break
        if is_said(line) and _HEDGE.match(line.plain):
            return True
    return False
