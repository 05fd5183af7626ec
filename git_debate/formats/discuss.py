"""discuss: the author proposes, the reviewer takes a stance, and the author revises until it is supported."""

import re
from itertools import pairwise, takewhile

from git_debate.core.events import Moved
from git_debate.core.parsed import Stance, Stanced
from git_debate.core.replay import Ask, BriefContext, Passage, Replay
from git_debate.core.replies.lines import split_lines
from git_debate.core.replies.verdicts import unqualified
from git_debate.core.topic import Role, Topic
from git_debate.core.values import Decision, Outcome, Ruling, Status
from git_debate.formats.shared.replies import is_said, labelled, read_summary
from git_debate.formats.shared.retry import again

_STANCE = re.compile(r"[\[(\"']?(SUPPORT|OPPOSE|UNCERTAIN)\b[\])\"']?(.*)", re.I)
_HEDGE = re.compile(r"(?:but|only|provided|providing|unless|assuming|as long as|on (?:the )?condition)\b", re.I)
_CHOICES = re.compile(r" ?(?:[|/,]|,? or ) ?(?:SUPPORT|OPPOSE|UNCERTAIN)\b", re.I)


def discuss(floor: Replay, topic: Topic) -> Outcome:
    discussion = _Discussion(floor, topic)
    outcome = discussion.hold(topic.rounds)
    while ruling := floor.ruling():
        discussion.rulings.append(("", ruling))
        outcome = discussion.hold(max(topic.rounds, discussion.round + 1))
    return outcome


def expected_calls(topic: Topic) -> tuple[int, int, int]:
    return 3, 2 * min(topic.rounds, 2) + 1, 3 * topic.rounds + 1


def read_stance(text: str) -> Stanced:
    """The last stance line counts. Support with a condition is no support."""
    lines = split_lines(text)
    said = [match[1] for match in labelled(lines, "(?:my |final )*stance")]
    said = said or [b.plain for a, b in pairwise(lines) if is_said(a) and a.plain == "STANCE"]
    match = _STANCE.fullmatch(said[-1]) if said else None
    after = list(takewhile(lambda line: "stance" not in line.plain.lower(), reversed(lines)))
    hedged = any(is_said(line) and _HEDGE.match(line.plain) for line in after)
    if match and not _CHOICES.match(match[2]):
        stance = Stance(match[1].upper())
        if stance is not Stance.SUPPORT or not (hedged or unqualified(match[2], "because|since") is None):
            return Stanced(stance)
    return Stanced(fault="It does not end on a STANCE line with one word and no condition.")


def _read_position(text: str) -> Stanced:
    """The author's stance is shown, and decides nothing."""
    return Stanced(read_stance(text).stance)


class _Discussion:
    def __init__(self, floor: Replay, topic: Topic) -> None:
        self.floor, self.topic, self.round = floor, topic, 0
        self.said: list[Passage] = []
        self.rulings: list[tuple[str, Ruling]] = []

    def hold(self, cap: int) -> Outcome:
        outcome = self._argue(cap)
        sees = self._sight(self.said, agreed=outcome.status is Status.CONSENSUS)
        self.floor.ask(
            Ask(f"r{self.round}/author/closing", Role.AUTHOR, self.round, "discuss", self.topic.change.head, sees,
                stage="closing", read=read_summary)
        )  # fmt: skip
        return outcome

    def _argue(self, cap: int) -> Outcome:
        while self.round < cap:
            self.round += 1
            self._speak(self._ask(Role.AUTHOR, "proposal" if self.round == 1 else "revision"))
            critique = self._speak(ask := self._ask(Role.REVIEWER, "critique"))
            if critique.fault:
                critique = self._speak(again(ask, 1, critique))
            if critique.fault:
                return Outcome(Status.ESCALATED, Decision.UNDECIDED, "malformed", "The reviewer gave no usable stance.")
            if critique.read_as(Stanced).stance is Stance.SUPPORT:
                return Outcome(Status.CONSENSUS, Decision.PASS, "agreed", "The reviewer supports the position.")
        detail = f"Round {cap} was the last, and the reviewer does not support the position."
        return Outcome(Status.ESCALATED, Decision.UNDECIDED, "round-cap", detail)

    def _ask(self, role: Role, stage: str) -> Ask:
        read = read_stance if role is Role.REVIEWER else _read_position
        own = [n for n, passage in enumerate(self.said) if passage.heading.startswith(f"The {role}")]
        sees = self._sight(self.said[max(own, default=0) :])  # its own last move, and all since
        key = f"r{self.round}/{role}"
        return Ask(key, role, self.round, "discuss", self.topic.change.head, sees, stage=stage, read=read)

    def _sight(self, passages: list[Passage], **facts: object) -> BriefContext:
        return BriefContext(
            passages=tuple(passages), rulings=tuple(self.rulings), transcript=self.round > 1, facts=facts
        )

    def _speak(self, ask: Ask) -> Moved:
        move = self.floor.ask(ask)
        self.said.append(Passage(f"The {ask.role} in round {self.round}", move.text))
        return move
