"""The reviewers' half of a round: their passes, the proofs in them, and the one format retry."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from git_debate.core.events import Moved, Tallied
from git_debate.core.ledger import Ledger
from git_debate.core.pooling import Review, identity
from git_debate.core.replay import Ask
from git_debate.core.topic import Preset
from git_debate.core.values import Proof, Reading, State, Verdict, Word
from git_debate.formats.review.table import Table
from git_debate.formats.review.voices import Voice, gravest


class Reviewing:
    def __init__(self, table: Table) -> None:
        self._table, self._floor, self._topic = table, table.floor, table.topic
        self._key = f"r{table.round}/reviewer"
        self._proofs: dict[str, Proof] = {}

    def play(self) -> Verdict | None:
        """The gravest verdict of the round. None if a pass gave no usable one."""
        table, before = self._table, self._table.ledger.copy()
        prompt = "reviewer-first" if table.round == 1 else "reviewer-later"
        voices = [voice for voice in table.passes if not voice.settled] or table.passes
        asks = {voice: table.ask(voice, prompt) for voice in voices}
        moves = self._hear(asks)
        faults = self._enter(self._key, moves)
        if faults and self._may_retry(faults):
            retries = self._hear(
                {voice: self._again(voice, asks[voice], moves[voice], faults[voice]) for voice in faults}
            )
            table.ledger = before
            kept = {voice: _unretracted(move.reading, retries.get(voice)) for voice, move in moves.items()}
            self._review(table.ledger, kept)
            faults = self._enter(f"{self._key}/retry", retries)
        return None if faults else gravest([voice.verdict for voice in table.passes])

    def _may_retry(self, faults: Mapping[Voice, str]) -> bool:
        question = f"{' '.join(faults.values())} Ask again?"
        return self._topic.format_retry and self._floor.permitted(f"{self._key}/may-retry", question)

    def _again(self, voice: Voice, ask: Ask, move: Moved, fault: str) -> Ask:
        now = self._table.sight(voice)
        notices = (*ask.sees.notices, fault)
        sees = replace(ask.sees, objections=now.objections, runs=now.runs, unusable=move.text, notices=notices)
        return replace(ask, key=f"{ask.key}/retry", sees=sees)

    def _hear(self, asks: Mapping[Voice, Ask]) -> dict[Voice, Moved]:
        self._floor.so_far = partial(self._so_far, asks)
        moves = dict(zip(asks, self._floor.each(asks.values(), self._floor.ask), strict=True))
        self._proofs |= self._table.prover.prove(self._table.ledger, (move.reading for move in moves.values()))
        self._floor.so_far = None
        return moves

    def _so_far(self, asks: Mapping[Voice, Ask]) -> Tallied:
        """A blocker must not go unreported because another pass failed. Nothing is closed in such a tally."""
        moves = {voice: move for voice, ask in asks.items() if (move := self._floor.recorded(ask.key))}
        ledger = self._table.ledger.copy()
        self._review(ledger, {voice: Reading(claims=move.reading.claims) for voice, move in moves.items()})
        return Tallied(f"{self._key}/so-far", self._table.tally(ledger))

    def _review(self, ledger: Ledger, readings: Mapping[Voice, Reading]) -> list[str]:
        seats = self._topic.reviewers
        ledger.passed(self._table.prover.passing)
        reviews = [Review(voice.name, reading, seats[voice.index].is_checks) for voice, reading in readings.items()]
        return ledger.review(self._table.round, reviews, self._proofs)

    def _enter(self, key: str, moves: Mapping[Voice, Moved]) -> dict[Voice, str]:
        """Enter the reviews in the ledger, and say which of them cannot end the round, and why."""
        table = self._table
        for voice, move in moves.items():
            table.heard(voice, move)
        notices = self._review(table.ledger, {voice: move.reading for voice, move in moves.items()})
        faults = {voice: fault for voice, move in moves.items() if (fault := self._take_verdict(voice, move))}
        still_open = ", ".join(objection.id for objection in table.ledger.open if objection.blocker)
        if not faults:
            table.uncovered = self._uncovered()
            if still_open and all(voice.verdict is Verdict.AGREE for voice in table.passes):
                notices.append(f"AGREE does not end the debate while a blocker is open: {still_open}.")
        table.post(key, notices, list(faults.values()))
        return faults

    def _take_verdict(self, voice: Voice, move: Moved) -> str | None:
        table, verdict = self._table, move.reading.verdict
        who = f"The pass {voice.name}" if table.passes[1:] else "The reviewer"
        own = [objection for objection in table.ledger.objections.values() if voice.owns(objection)]
        blocked = any(objection.blocker and objection.stands for objection in own)
        if verdict is None:
            return f"{who}'s reply has no usable VERDICT line."
        if verdict is Verdict.DISAGREE and not blocked:
            shown = [o for o in table.ledger.blockers if table.round > 1 or not o.round]
            needs_none = table.round == 1 and self._topic.preset is Preset.CLASSIC
            if self._only_repeats_a_ruling(voice, move.reading):
                verdict = Verdict.AGREE
            elif not (shown or needs_none or any(objection.state is State.OPEN for objection in own)):
                return f"{who} said DISAGREE, but no objection is open."
        binds = table.round > 1 or self._topic.first_agree_binds
        voice.verdict, voice.uncovered = verdict, move.uncovered
        voice.settled = verdict is Verdict.AGREE and binds and not blocked
        return None

    def _only_repeats_a_ruling(self, voice: Voice, reading: Reading) -> bool:
        """It disagrees over a blocker that the referee dismissed in an earlier debate, which must not block again."""
        ledger = self._table.ledger
        raised = {identity(claim) for claim in reading.claims}
        upheld = {response.id for response in reading.responses if response.word is Word.UPHELD}
        remembered = [ledger.objections[id_] for id_ in ledger.remembered]
        return any(
            voice.owns(o)
            and o.blocker
            and (o.round == self._table.round or identity(o.claim) in raised or o.id in upheld)
            for o in remembered
        )

    def _uncovered(self) -> tuple[str, ...]:
        """The files that no reviewer could read."""
        unread: dict[int, set[str]] = {}
        for voice in self._table.passes:
            unread.setdefault(voice.index, set()).update(voice.uncovered)
        return tuple(sorted(set.intersection(*unread.values())))


def _unretracted(first: Reading, retry: Moved | None) -> Reading:
    """A retry can take back a closing, but cannot drop an objection by silence."""
    again = {response.id for response in retry.reading.responses} if retry else set()
    kept = tuple(r for r in first.responses if r.id not in again or r.word is Word.UPHELD)
    return Reading(claims=first.claims, responses=kept)
