"""discuss: the author proposes, the reviewer takes a stance, and the author revises until it is supported."""

import re

from git_debate.core.events import Moved
from git_debate.core.parsed import Stance, Stanced
from git_debate.core.replay import Ask, BriefContext, Passage, Replay
from git_debate.core.replies.lines import split_lines, trimmed, without_pictures
from git_debate.core.replies.verdicts import why_no_agreement
from git_debate.core.text import one_line
from git_debate.core.topic import Role, Topic
from git_debate.core.values import Decision, Outcome, Ruling, Status
from git_debate.formats.shared.fields import Field, UnclearError, fields, is_said, the_one
from git_debate.formats.shared.replies import read_summary
from git_debate.formats.shared.retry import retry_of

_WORD = "(?:SUPPORT|OPPOSE|UNCERTAIN)"
_STANCE = re.compile(rf"[\[(\"'“]?(?P<word>{_WORD})(?![\w?]|-\w)[\])\"'”]?(?P<rest>.*)", re.I)
_CHOICES = re.compile(rf"[<\[(]?{_WORD} ?(?:[|/,]|,? or ) ?{_WORD}\b|<[^>]*>", re.I)
_RETRACTION = re.compile(
    r"(?-i:OPPOSE|UNCERTAIN)|^(?:but|only|provided|providing|unless|assuming|as long as|on (?:the )?condition)\b", re.I
)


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
                detail = f"The reviewer gave no usable stance, though asked twice. {critique.fault}"
                return Outcome(Status.ESCALATED, Decision.UNDECIDED, "malformed", detail)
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
    """As with a review's AGREE, support with a condition or beside another stance is asked for again."""
    lines = split_lines(text)
    stated = [field for field in fields(lines, "stance") if field.plain and not _CHOICES.match(field.head)]
    try:
        stance = the_one(map(_stance_in, stated), "stance")
    except UnclearError as error:
        return Stanced(fault=str(error))
    if not stance:
        return Stanced(fault="It does not end on a STANCE line with one word: SUPPORT, OPPOSE or UNCERTAIN.")
    return Stanced(stance)


def _stance_in(field: Field) -> Stance:
    match = _STANCE.fullmatch(field.plain)
    if not match:
        raise UnclearError(f"Its stance is none of SUPPORT, OPPOSE and UNCERTAIN: {field.quoted}.")
    stance = Stance(match["word"].upper())
    if stance is not Stance.SUPPORT:
        return stance
    beside = without_pictures(field.head[match.start("rest") :].strip())
    if why := why_no_agreement(beside, trimmed(match["rest"]), blocked=False):
        raise UnclearError(f"Its SUPPORT {why}: {field.quoted}.")
    for line in field.below:
        if is_said(line) and _RETRACTION.search(line.plain):
            raise UnclearError(f'It takes its SUPPORT back, or sets a condition: "{one_line(line.plain, 160)}".')
    return stance


def _read_position(text: str) -> Stanced:
    """The author's stance is shown, and decides nothing."""
    return Stanced(read_stance(text).stance)
