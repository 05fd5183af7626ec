"""The rounds of a panel, and when they end."""

from collections.abc import Callable, Sequence
from functools import partial

from git_debate.core.events import Moved
from git_debate.core.notes import Attendance, Clarified, Remark
from git_debate.core.parsed import Parsed, Query, Turn
from git_debate.core.replay import Ask, BriefContext, Passage, Replay
from git_debate.core.topic import PanelTerms, Role, Topic
from git_debate.core.values import Decision, Outcome, Ruling, Status
from git_debate.formats.panel.replies import MAX_QUESTIONS, read_interview, read_remarks, read_turn
from git_debate.formats.shared.replies import read_summary
from git_debate.formats.shared.retry import TRIES, ask_each, ask_optional, ask_required, require_stage

_MODERATOR = "moderator"
_MIN_VOICES = 2
_MAX_CHALLENGES = 2  # before the first ruling, and again after each


def panel(replay: Replay, topic: Topic) -> Outcome:
    state = _Panel(replay, topic)
    if state.terms.interview:
        state.interview()
    outcome = state.run(topic.rounds)
    while ruling := replay.ruling():
        state.rulings.append(("", ruling))
        state.converged.clear()
        cap = max(topic.rounds, state.round + 1)
        outcome = state.run(cap)
    return outcome


def expected_calls(topic: Topic) -> tuple[int, int, int]:
    terms = topic.terms_of(PanelTerms)
    speakers = 1 + sum(not member.reserve for member in topic.cast)
    closing = 1
    interview = speakers if terms.interview else 0
    outside_rounds = closing + interview
    fewest_rounds = topic.rounds if terms.exact else min(topic.rounds, 3)
    usual_rounds = topic.rounds if terms.exact else min(topic.rounds, 4)
    most_challenges = min(max(topic.rounds - 2, 0), _MAX_CHALLENGES)
    return (
        outside_rounds + speakers * fewest_rounds,
        outside_rounds + speakers * usual_rounds,
        outside_rounds + speakers * topic.rounds + most_challenges,
    )


class _Panel:
    def __init__(self, replay: Replay, topic: Topic) -> None:
        self.replay = replay
        self.topic = topic
        self.terms = topic.terms_of(PanelTerms)
        self.round = 0
        self.may_ask = self.terms.interview
        self.index = {member.name: number for number, member in enumerate(topic.cast)}
        self.voices = [member.name for member in topic.cast if not member.reserve]
        self.said: list[Passage] = []
        self.clarified: list[Clarified] = []
        self.rulings: list[tuple[str, Ruling]] = []
        self.heard: set[str] = set()  # A voice that has never spoken cannot hold up agreement.
        self.converged: set[str] = set()  # those whose latest turn ends on the mark
        self.thin = False
        self.cap = topic.rounds
        self.challenges = 0

    def interview(self) -> None:
        asks = [self._ask(name, "needs") for name in self.voices]
        moves = ask_each(self.replay, asks)
        needs = []
        for name, move in zip(self.voices, moves, strict=True):
            if move:
                needs.append(Passage(f"The {name}", move.text))
        questions = ask_required(self.replay, self._ask(_MODERATOR, "interview", needs), will_do=_says_something)
        queries = questions.read_as(Turn).queries[:MAX_QUESTIONS]
        self._ask_user(questions.key, queries)

    def run(self, cap: int) -> Outcome:
        self.cap = cap
        self.challenges = 0
        outcome = None
        while not outcome:
            self.round += 1
            spoke = self._play_round()
            outcome = self._after_round(spoke)
        closing = self._ask(_MODERATOR, "closing", self.said, agreed=outcome.status is Status.CONSENSUS)
        ask_required(self.replay, closing)
        return outcome

    def _after_round(self, spoke: Sequence[str]) -> Outcome | None:
        """The outcome if the panel ends here. If not, the challenge that is due is made."""
        is_early = self._agreed and self.round <= 2
        wants_challenge = is_early or self.thin
        is_untested = wants_challenge and (self._may_challenge or not self.challenges)
        settled = self._agreed and not is_untested
        is_stalled = self.thin and not is_untested and self.heard - self.converged == {_MODERATOR}

        # Where the record goes on, what happened stands, whichever rules it happened under.
        goes_on = self.replay.went_on_after(self.round)
        is_challenged = self.replay.has_noted(f"r{self.round}/challenged")
        if goes_on is None:
            goes_on = self.round < self.cap and (self.terms.exact or not (settled or is_stalled))
            is_challenged = wants_challenge and self._may_challenge
        if goes_on:
            if is_challenged:
                self._challenge(spoke)
            return None

        if settled:
            return self._consensus(spoke)
        if is_stalled:
            detail = "Every voice has converged after a challenge. The moderator still finds the agreement thin."
            return Outcome(Status.ESCALATED, Decision.UNDECIDED, "thin", detail)
        why = "their agreement has not been challenged" if self._agreed else "the panel has not converged"
        return Outcome(Status.ESCALATED, Decision.UNDECIDED, "round-cap", f"Round {self.cap} was the last, and {why}.")

    @property
    def _may_challenge(self) -> bool:
        """A challenge needs a round in which to be answered."""
        return self.challenges < _MAX_CHALLENGES and self.round < self.cap

    @property
    def _agreed(self) -> bool:
        return self.heard <= self.converged

    def _consensus(self, spoke: Sequence[str]) -> Outcome:
        silent = ", ".join(name for name in self.voices if name not in spoke)
        if silent:
            detail = f"The moderator and the voices who spoke have converged. Not heard in the last round: {silent}."
        else:
            detail = "The moderator and every voice have converged."
        return Outcome(Status.CONSENSUS, Decision.PASS, "agreed", detail)

    def _play_round(self) -> list[str]:
        """Gives the voices who spoke."""
        if self.round == 1:
            # The first round is blind, so the voices need not wait for the moderator.
            openings = [self._turn(name) for name in (_MODERATOR, *self.voices)]
            ask_each(self.replay, openings)
        moderation = ask_required(self.replay, self._turn(_MODERATOR), will_do=_says_something)
        self._record_turn(_MODERATOR, moderation)
        self._follow_moderator(moderation)

        turns = self._hear_voices()
        for name, move in turns.items():
            self._record_turn(name, move)
        spoke = list(turns)
        self._take_attendance(spoke)

        if self.round == 1:
            # Recorded any earlier, the moderator's assumptions would reach a blind turn.
            assumptions = moderation.read_as(Turn).assumptions[:MAX_QUESTIONS]
            assumed = [Clarified(question="", answer=text, assumed=True) for text in assumptions]
            self._clarify(f"{moderation.key}/assumed", assumed)
        return spoke

    def _hear_voices(self) -> dict[str, Moved]:
        """Each voice in turn, then as many reserves as it takes to have enough speakers."""
        reserves = [name for name in self.index if name not in self.voices]
        # This outlives a halt, so those who spoke before it stay ahead of those who speak after it.
        turns: dict[str, Moved] = {}

        def attempt(run: int) -> dict[str, Moved] | None:
            for name in (*self.voices, *reserves):
                if name in reserves and len(turns) >= _MIN_VOICES:
                    break
                if name in turns:
                    continue
                ask = self._turn(name, turns)
                if move := ask_optional(self.replay, ask, TRIES * run, _says_something):
                    turns[name] = move
            return turns if len(turns) >= _MIN_VOICES else None

        why = f"Fewer than two voices could speak in round {self.round}. The transcript says why."
        return require_stage(self.replay, f"r{self.round}", attempt, why)

    def _take_attendance(self, spoke: Sequence[str]) -> None:
        """Note who spoke. A reserve that did is a voice from now on."""
        speakers = (_MODERATOR, *spoke)
        attendance = Attendance(
            round=self.round,
            spoke=speakers,
            missed=tuple(name for name in self.voices if name not in spoke),
            joined=tuple(name for name in spoke if name not in self.voices),
            converged=tuple(name for name in speakers if name in self.converged),
        )
        self.voices.extend(attendance.joined)
        self.replay.note(f"r{self.round}/attendance", attendance)

    def _follow_moderator(self, move: Moved) -> None:
        turn = move.read_as(Turn)
        self.thin = turn.thin and self.round > 1
        if turn.queries and self.may_ask and self.round > 1:
            self.may_ask = False
            self._ask_user(move.key, turn.queries[:1])
            # Nobody has yet agreed in the light of the answer.
            self.converged.clear()

    def _challenge(self, spoke: Sequence[str]) -> None:
        name = "sceptic" if "sceptic" in spoke else spoke[0]
        move = ask_optional(self.replay, self._ask(name, "challenge", self.said))
        if not move:
            name = _MODERATOR
            move = ask_required(self.replay, self._ask(name, "challenge", self.said))
        self.said.append(Passage(f"The {name} as devil's advocate, after round {self.round}", move.text))
        self.converged.clear()
        self.challenges += 1
        why = "The moderator finds the agreement thin" if self.thin else "The agreement came early"
        remark = Remark(f"{why}, so it must survive the {name}'s challenge.")
        self.replay.note(f"r{self.round}/challenged", remark)

    def _record_turn(self, name: str, move: Moved) -> None:
        self.said.append(self._passage(name, move))
        self.heard.add(name)
        self.converged.discard(name)
        if self.round > 1 and move.read_as(Turn).converged:
            self.converged.add(name)

    def _ask_user(self, key: str, queries: tuple[Query, ...]) -> None:
        if not queries:
            return
        answers = self.replay.inquire(f"{key}/answers", queries)
        items = []
        for query, answer in zip(queries, answers, strict=False):
            items.append(Clarified(query.text, answer or query.assumption, assumed=not answer))
        self._clarify(key, items)

    def _clarify(self, key: str, items: Sequence[Clarified]) -> None:
        self.clarified += items
        for number, item in enumerate(items, 1):
            self.replay.note(f"{key}/{number}", item)

    def _passage(self, name: str, move: Moved) -> Passage:
        return Passage(f"The {name} in round {self.round}", move.text)

    def _turn(self, name: str, earlier: dict[str, Moved] | None = None) -> Ask:
        """`earlier` holds the turns of this round that are not yet recorded."""
        if self.round == 1:
            return self._ask(name, "opening")
        passages = list(self.said)
        for speaker, move in (earlier or {}).items():
            passages.append(self._passage(speaker, move))
        return self._ask(name, "turn", passages)

    def _ask(self, name: str, stage: str, passages: Sequence[Passage] = (), **facts: object) -> Ask:
        is_moderator = name == _MODERATOR
        facts["clarified"] = tuple(self.clarified)
        facts["may_ask"] = is_moderator and self.may_ask
        facts["may_challenge"] = self._may_challenge
        facts["challenges"] = self.challenges
        key = f"r{self.round}/{name}"
        if stage not in ("opening", "turn"):
            key += f"/{stage}"
        return Ask(
            key=key,
            role=Role.MODERATOR if is_moderator else Role.VOICE,
            round=self.round,
            prompt="panel",
            commit=self.topic.change.head,
            sees=BriefContext(passages=tuple(passages), rulings=tuple(self.rulings), facts=facts),
            index=self.index.get(name, 0),
            name=name,
            stage=stage,
            read=self._reader(stage, is_moderator),
        )

    def _reader(self, stage: str, is_moderator: bool) -> Callable[[str], Parsed]:
        if stage == "turn":
            return partial(read_turn, moderates=is_moderator, may_challenge=self._may_challenge)
        readers: dict[str, Callable[[str], Parsed]] = {"closing": read_summary, "interview": read_interview}
        return readers.get(stage, read_remarks)


def _says_something(move: Moved) -> bool:
    """A turn whose mark stays unclear is still heard, without that mark."""
    return bool(move.read_as(Turn).position)
