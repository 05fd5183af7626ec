"""The rounds of a panel, and when they end."""

from collections.abc import Sequence
from functools import partial

from git_debate.core.events import Moved
from git_debate.core.notes import Attendance, Clarified, Remark
from git_debate.core.parsed import Query, Turn
from git_debate.core.replay import Ask, BriefContext, Passage, Replay
from git_debate.core.topic import PanelTerms, Role, Topic
from git_debate.core.values import Decision, Outcome, Ruling, Status
from git_debate.formats.panel.replies import MAX_QUESTIONS, read_turn
from git_debate.formats.shared.replies import read_summary
from git_debate.formats.shared.retry import hear, insist, persist

_MODERATOR = "moderator"
_FEWEST = 2


def panel(floor: Replay, topic: Topic) -> Outcome:
    sitting = _Panel(floor, topic)
    if sitting.terms.interview:
        sitting.interview()
    outcome = sitting.hold(topic.rounds)
    while ruling := floor.ruling():
        sitting.rulings.append(("", ruling))
        sitting.converged.clear()
        outcome = sitting.hold(max(topic.rounds, sitting.round + 1))
    return outcome


def expected_calls(topic: Topic) -> tuple[int, int, int]:
    terms, speakers = topic.terms_of(PanelTerms), 1 + sum(not member.reserve for member in topic.cast)
    apart = 1 + speakers * terms.interview  # the closing, and the interview
    fewest = topic.rounds if terms.exact else min(topic.rounds, 3)
    usual = topic.rounds if terms.exact else min(topic.rounds, 4)
    return (
        apart + speakers * fewest,
        apart + speakers * usual,
        apart + speakers * topic.rounds + max(topic.rounds - 2, 0),
    )


class _Panel:
    def __init__(self, floor: Replay, topic: Topic) -> None:
        self.floor, self.topic, self.terms = floor, topic, topic.terms_of(PanelTerms)
        self.round, self.may_ask = 0, self.terms.interview
        self.index = {member.name: number for number, member in enumerate(topic.cast)}
        self.voices = [member.name for member in topic.cast if not member.reserve]
        self.said: list[Passage] = []
        self.clarified: list[Clarified] = []
        self.rulings: list[tuple[str, Ruling]] = []
        self.heard: set[str] = set()  # one that has never spoken has no say
        self.converged: set[str] = set()  # those whose latest turn ends on the mark
        self.thin = False

    def interview(self) -> None:
        asks = [self._ask(name, "needs") for name in self.voices]
        moves = self.floor.each(asks, lambda ask: hear(self.floor, ask))
        needs = [Passage(f"The {ask.name}", move.text) for ask, move in zip(asks, moves, strict=True) if move]
        move = insist(self.floor, self._ask(_MODERATOR, "interview", needs))
        self._inquire(move.key, move.read_as(Turn).queries[:MAX_QUESTIONS])

    def hold(self, cap: int) -> Outcome:
        settled, spoke = False, self.voices
        while self.round < cap and (self.terms.exact or not settled):
            self.round += 1
            spoke = self._play_round()
            untested = self.round <= 2 or self.thin
            settled = self._agreed and not untested
            if self._agreed and untested and self.round < cap:
                self._challenge(spoke)
        insist(self.floor, self._ask(_MODERATOR, "closing", self.said, agreed=settled))
        if settled:
            silent = ", ".join(name for name in self.voices if name not in spoke)
            detail = f"The moderator and {'the voices who spoke' if silent else 'every voice'} have converged."
            detail += f" Not heard in the last round: {silent}." if silent else ""
            return Outcome(Status.CONSENSUS, Decision.PASS, "agreed", detail)
        why = "their agreement has not been challenged" if self._agreed else "the panel has not converged"
        return Outcome(Status.ESCALATED, Decision.UNDECIDED, "round-cap", f"Round {cap} was the last, and {why}.")

    @property
    def _agreed(self) -> bool:
        return self.heard <= self.converged

    def _play_round(self) -> list[str]:
        before = list(self.voices)
        if self.round == 1:  # blind, so the moderator need not be waited for
            self.floor.each([_MODERATOR, *self.voices], self._opening)
        self._enter(_MODERATOR, chair := insist(self.floor, self._turn(_MODERATOR)))
        self._moderate(chair)
        why = f"Fewer than two voices could speak in round {self.round}. The transcript says why."
        turns = persist(self.floor, f"r{self.round}", partial(self._voices, {}), why)
        for name, move in turns.items():
            self._enter(name, move)
        self.voices += [name for name in turns if name not in before]
        spoke = (_MODERATOR, *turns)
        attendance = Attendance(
            self.round, spoke, tuple(name for name in before if name not in turns), tuple(self.voices[len(before) :]),
            tuple(name for name in spoke if name in self.converged),
        )  # fmt: skip
        self.floor.note(f"r{self.round}/attendance", attendance)
        if self.round == 1:  # only now, or they would reach a blind turn
            assumed = [Clarified("", text, True) for text in chair.read_as(Turn).assumptions[:MAX_QUESTIONS]]
            self._clarify(f"{chair.key}/assumed", assumed)
        return list(turns)

    def _opening(self, name: str) -> Moved | None:
        return hear(self.floor, self._turn(name))

    def _voices(self, turns: dict[str, Moved], run: int) -> dict[str, Moved] | None:
        """`turns` keeps those who spoke before the run stopped."""
        reserves = [name for name in self.index if name not in self.voices]
        for name in (*self.voices, *reserves):
            if name in reserves and len(turns) >= _FEWEST:
                break
            if name not in turns and (move := hear(self.floor, self._turn(name, turns), 2 * run)):
                turns[name] = move
        return turns if len(turns) >= _FEWEST else None

    def _moderate(self, move: Moved) -> None:
        turn = move.read_as(Turn)
        self.thin = turn.thin
        if turn.queries and self.may_ask and self.round > 1:
            self.may_ask = False
            self._inquire(move.key, turn.queries[:1])
            self.converged.clear()  # nobody has agreed in the light of the answer

    def _challenge(self, spoke: Sequence[str]) -> None:
        name = min(spoke, key=lambda name: name != "sceptic")
        if not (move := hear(self.floor, self._ask(name, "challenge", self.said))):
            name, move = _MODERATOR, insist(self.floor, self._ask(_MODERATOR, "challenge", self.said))
        self.said.append(Passage(f"The {name} as devil's advocate, after round {self.round}", move.text))
        self.converged.clear()
        why = "The moderator finds the agreement thin" if self.thin else "The agreement came early"
        self.floor.note(f"r{self.round}/challenged", Remark(f"{why}, so it must survive the {name}'s challenge."))

    def _enter(self, name: str, move: Moved) -> None:
        self.said.append(self._passage(name, move))
        self.heard.add(name)
        self.converged.discard(name)
        if self.round > 1 and move.read_as(Turn).converged:
            self.converged.add(name)

    def _inquire(self, key: str, queries: tuple[Query, ...]) -> None:
        answers = self.floor.inquire(f"{key}/answers", queries) if queries else ()
        pairs = zip(queries, answers, strict=False)
        self._clarify(key, [Clarified(query.text, answer or query.assumption, not answer) for query, answer in pairs])

    def _clarify(self, key: str, items: Sequence[Clarified]) -> None:
        self.clarified += items
        for number, item in enumerate(items, 1):
            self.floor.note(f"{key}/{number}", item)

    def _passage(self, name: str, move: Moved) -> Passage:
        return Passage(f"The {name} in round {self.round}", move.text)

    def _turn(self, name: str, earlier: dict[str, Moved] | None = None) -> Ask:
        if self.round == 1:
            return self._ask(name, "opening")
        return self._ask(name, "turn", [*self.said, *(self._passage(*turn) for turn in (earlier or {}).items())])

    def _ask(self, name: str, stage: str, passages: Sequence[Passage] = (), **facts: object) -> Ask:
        index, chair = self.index.get(name, 0), name == _MODERATOR
        facts |= {"clarified": tuple(self.clarified), "may_ask": chair and self.may_ask}
        sees = BriefContext(passages=tuple(passages), rulings=tuple(self.rulings), facts=facts)
        key = f"r{self.round}/{name}" + ("" if stage in ("opening", "turn") else f"/{stage}")
        return Ask(
            key, Role.MODERATOR if chair else Role.VOICE, self.round, "panel", self.topic.change.head, sees,
            index=index, name=name, stage=stage, read=read_summary if stage == "closing" else read_turn,
        )  # fmt: skip
