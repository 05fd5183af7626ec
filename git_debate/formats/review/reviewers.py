"""The reviewers' half of a round: their passes, the proofs in them, and the one format retry."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from git_debate.core.duplicates import Review, identity
from git_debate.core.events import Moved, Tallied
from git_debate.core.ledger import Ledger
from git_debate.core.replay import Ask
from git_debate.core.topic import Preset
from git_debate.core.values import Disposition, LedgerSnapshot, Objection, ParsedReply, Proof, State, Verdict
from git_debate.formats.review.fix_review import fix_reviewer, has_judged
from git_debate.formats.review.state import Participant, ReviewState, gravest
from git_debate.formats.review.unclear import in_context, listed


class ReviewersTurn:
    def __init__(self, state: ReviewState) -> None:
        self._state, self._replay, self._topic = state, state.replay, state.topic
        self._key = f"{state.step}/reviewer"
        self._proofs: dict[str, Proof] = {}
        self._fix_reviewer = fix_reviewer(state, self._key)
        self._fix_is_judged = False

    def play(self) -> Verdict | None:
        """The gravest verdict of the round. None if a pass gave no usable one."""
        state, before = self._state, self._state.ledger.copy()
        participants = [participant for participant in state.passes if not participant.settled] or state.passes
        asks = {
            participant: state.ask(participant, self._prompt(participant))
            for participant in filter(None, (*participants, self._fix_reviewer))
        }
        moves = self._hear(self._key, asks)
        faults = self._enter(self._key, moves, last=False)
        if faults and self._may_retry(faults):
            retries = self._hear(
                f"{self._key}/retry",
                {
                    participant: self._again(participant, asks[participant], moves[participant], faults[participant])
                    for participant in faults
                },
            )
            state.ledger = before
            kept = {
                participant: _unretracted(move.reading, retries.get(participant)) for participant, move in moves.items()
            }
            self._review(state.ledger, kept, self._replay.posted(f"{self._key}/retry"))
            faults = self._enter(f"{self._key}/retry", retries, last=True)
        if self._fix_reviewer:
            self._hand_over(self._fix_reviewer)
        verdict = gravest([participant.verdict for participant in state.passes])
        # A fix that the reviewer refuses anyway can do without a review of its own.
        grave = [each for each in faults if not each.reviews_a_fix or verdict is not Verdict.DISAGREE]
        return None if grave else verdict

    def _prompt(self, participant: Participant) -> str:
        if participant.reviews_a_fix:
            return "reviewer-fix"
        return "reviewer-first" if self._state.round == 1 else "reviewer-later"

    def _hand_over(self, leaving: Participant) -> None:
        ledger = self._state.ledger
        found = [objection.id for objection in ledger.objections.values() if leaving.owns(objection)]
        ledger.hand_over(leaving.name, self._state.heir)
        self._state.recall(ledger.objections[id_] for id_ in found)

    def _may_retry(self, faults: Mapping[Participant, str]) -> bool:
        question = f"{' '.join(faults.values())} Ask again?"
        return self._topic.format_retry and self._replay.permitted(f"{self._key}/may-retry", question)

    def _again(self, participant: Participant, ask: Ask, move: Moved, fault: str) -> Ask:
        now = self._state.context(participant)
        notices = (*ask.sees.notices, fault)
        sees = replace(ask.sees, objections=now.objections, runs=now.runs, unusable=move.text, notices=notices)
        return replace(ask, key=f"{ask.key}/retry", sees=sees)

    def _hear(self, key: str, asks: Mapping[Participant, Ask]) -> dict[Participant, Moved]:
        self._replay.so_far = partial(self._so_far, asks)
        heard = zip(asks, self._replay.each(asks.values(), self._replay.ask), strict=True)
        moves = {participant: in_context(move, participant, self._state) for participant, move in heard}
        if self._state.round == 1:
            self._replay.catch_up()  # the test command may yet take an id, and proofs are shown under theirs
        self._prove(key, {participant: move.reading for participant, move in moves.items()})
        self._replay.catch_up()  # until then, a run that is stopped must still report these reviews
        self._replay.so_far = None
        return moves

    def _prove(self, key: str, readings: Mapping[Participant, ParsedReply]) -> None:
        state = self._state
        posted = self._replay.posted(key)
        state.prover.doubt(state.ledger, readings.values(), Disposition.WITHDRAWN, past=posted is not None)
        # Runs are shown under their objections' ids, which the ledger has yet to give.
        draft = state.ledger.copy()
        if not posted:
            self._review(draft, readings)
        self._proofs |= state.prover.prove(state.ledger, readings.values(), draft.objections.values(), posted)

    def _so_far(self, asks: Mapping[Participant, Ask]) -> Tallied:
        """A blocker must not go unreported because another pass failed. Nothing is closed in such a tally."""
        readings = {}
        for participant, ask in asks.items():
            if move := self._replay.recorded(ask.key):
                readings[participant] = ParsedReply(claims=in_context(move, participant, self._state).reading.claims)
        ledger = self._state.ledger.copy()
        self._review(ledger, readings)
        return Tallied(f"{self._key}/so-far", self._state.tally(ledger))

    def _review(
        self, ledger: Ledger, readings: Mapping[Participant, ParsedReply], posted: LedgerSnapshot | None = None
    ) -> list[str]:
        seats = self._topic.reviewers
        ledger.passed(self._state.prover.passing)
        if self._fix_reviewer:
            ledger.revisions = ledger.revisions.with_latest(read=self._fix_is_judged)
        reviews = [
            Review(participant.name, reading, seats[participant.index].is_checks, participant.reviews_a_fix)
            for participant, reading in readings.items()
        ]
        notices = ledger.varied(self._state.prover.varying)
        return notices + ledger.review(self._state.round, reviews, self._proofs, posted)

    def _enter(self, key: str, moves: Mapping[Participant, Moved], last: bool) -> dict[Participant, str]:
        """Enter the reviews in the ledger, and say which of them cannot end the round, and why.

        What is still unclear in the `last` reply of a round is no fault of it: it stands as a blocker like any other.
        """
        state, before = self._state, dict(self._state.ledger.objections)
        for participant, move in moves.items():
            state.heard(participant, move)
            if participant.reviews_a_fix:
                self._fix_is_judged = has_judged(participant, move.reading, state)
        readings = {participant: move.reading for participant, move in moves.items()}
        notices = self._review(state.ledger, readings, self._replay.posted(key))
        notices += state.prover.setbacks(state.ledger, self._proofs)
        faults = {}
        for participant, move in moves.items():
            unclear = self._unclear(participant, before)
            if last and unclear:
                notices.append(unclear)
            found = [self._take_verdict(participant, move), None if last else unclear]
            if any(found):
                faults[participant] = " ".join(filter(None, found))
        still_open = ", ".join(objection.id for objection in state.ledger.open_blockers)
        if not faults:
            state.uncovered = self._uncovered()
            if still_open and all(each.verdict is Verdict.AGREE for each in (*state.passes, *moves)):
                notices.append(f"AGREE does not end the debate while a blocker is open: {still_open}.")
        state.post(key, notices, list(faults.values()))
        return faults

    def _who(self, participant: Participant) -> str:
        if participant.reviews_a_fix:
            return "The reviewer of the fix"
        return f"The pass {participant.name}" if self._state.passes[1:] else "The reviewer"

    def _unclear(self, participant: Participant, before: Mapping[str, Objection]) -> str | None:
        """What its latest reply held that the tool could only guess to be objections."""
        guesses = [
            objection
            for objection in self._state.ledger.open
            if objection.claim.unclear and objection.id not in before and participant.owns(objection)
        ]
        return f"{self._who(participant)}'s reply {listed(guesses)}" if guesses else None

    def _take_verdict(self, participant: Participant, move: Moved) -> str | None:
        state, verdict, who = self._state, move.reading.verdict, self._who(participant)
        own = [objection for objection in state.ledger.objections.values() if participant.owns(objection)]
        blocked = any(objection.blocker and objection.stands for objection in own)
        if verdict is None:
            return f"{who}'s reply {move.reading.fault or 'has no usable VERDICT line'}."
        if verdict is Verdict.DISAGREE and participant.reviews_a_fix:
            if not self._fix_is_judged:
                return f"{who} said DISAGREE, but raised no blocker."
        elif verdict is Verdict.DISAGREE and not blocked:
            shown = [o for o in state.ledger.blockers if state.round > 1 or not o.round]
            needs_none = state.round == 1 and self._topic.preset is Preset.CLASSIC
            if self._only_repeats_a_ruling(participant, move.reading):
                verdict = Verdict.AGREE
            elif not (shown or needs_none or any(objection.state is State.OPEN for objection in own)):
                return f"{who} said DISAGREE, but no objection is open."
        binds = state.round > 1 or self._topic.first_agree_binds
        participant.verdict, participant.uncovered = verdict, move.uncovered
        participant.settled = verdict is Verdict.AGREE and binds and not blocked
        return None

    def _only_repeats_a_ruling(self, participant: Participant, reading: ParsedReply) -> bool:
        """It disagrees over a blocker that the referee dismissed in an earlier debate, which must not block again."""
        ledger = self._state.ledger
        raised = {identity(claim) for claim in reading.claims}
        upheld = {response.id for response in reading.responses if response.word is Disposition.UPHELD}
        remembered = [ledger.objections[id_] for id_ in ledger.remembered]
        return any(
            participant.owns(o)
            and o.blocker
            and (o.round == self._state.round or identity(o.claim) in raised or o.id in upheld)
            for o in remembered
        )

    def _uncovered(self) -> tuple[str, ...]:
        """The files that no reviewer could read."""
        unread: dict[int, set[str]] = {}
        for participant in self._state.passes:
            unread.setdefault(participant.index, set()).update(participant.uncovered)
        return tuple(sorted(set.intersection(*unread.values())))


def _unretracted(first: ParsedReply, retry: Moved | None) -> ParsedReply:
    """A retry can take back a closing, but cannot drop an objection by silence."""
    again = {response.id for response in retry.reading.responses} if retry else set()
    kept = tuple(r for r in first.responses if r.id not in again or r.word is Disposition.UPHELD)
    return ParsedReply(claims=first.claims, responses=kept)
