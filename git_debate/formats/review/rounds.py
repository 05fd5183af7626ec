"""The rounds of a review, and how each is judged."""

from msgspec.structs import replace

from git_debate.core.events import Moved
from git_debate.core.policy import conclusion
from git_debate.core.replay import Replay
from git_debate.core.topic import Preset, Topic
from git_debate.core.values import (
    Decision,
    Disposition,
    Outcome,
    ParsedReply,
    Question,
    Revision,
    Ruling,
    Status,
    Verdict,
)
from git_debate.formats.review.impasse import ImpasseDetector
from git_debate.formats.review.reviewers import ReviewersTurn
from git_debate.formats.review.state import FIXING, ReviewState, passes

_NO_SOUND_FIX = "The author disputes none of the change's blockers, but no sound fix was reached."


def review(replay: Replay, topic: Topic) -> Outcome:
    debate = Review(replay, topic)
    outcome = debate.argue(debate.settle() if replay.given.settled else None)
    while ruling := replay.ruling():
        outcome = debate.argue(debate.obey(ruling, outcome))
    return outcome


def expected_calls(topic: Topic) -> tuple[int, int, int]:
    """The fewest for a consensus, those for a change that draws no blocker, and the most without a ruling."""
    reviews, opening = len(passes(topic)), topic.preset is not Preset.QUICK
    if topic.has_only_analysers:
        return reviews, reviews, reviews + (topic.rounds > 1) * (1 + reviews)
    first = opening + reviews
    clean = first if topic.first_agree_binds else first + 1 + reviews
    fix_reviews = 0 if topic.fix_reviewer is None else topic.rounds - 1
    authors = topic.rounds - (not opening)
    most = authors + (topic.rounds * reviews + fix_reviews) * (1 + topic.format_retry)
    return min(clean, first + 1), clean, most


def _left_waiting(overruled: Outcome, ruling: Ruling) -> tuple[Question, ...]:
    """The questions that a ruling leaves for later. One that grants a round answers them all."""
    if not ruling.no_round:
        return ()
    decided = (*ruling.dismissed, *ruling.upheld)
    others = [question for question in overruled.questions if question.objection not in decided]
    return tuple(question for question in others if not (question.revision and ruling.accept))


class Review:
    def __init__(self, replay: Replay, topic: Topic) -> None:
        self.replay, self.topic, self.state = replay, topic, ReviewState(replay, topic)
        self.impasses = ImpasseDetector(topic.change.tree)
        self.cap = topic.rounds
        self.verdict: Verdict | None = None  # of the latest round that had a usable one
        self.owes_a_fix = False  # the referee has asked for one, and the author has not had its turn yet
        if replay.given.uncovered is not None:
            self.state.uncovered = replay.given.uncovered
            self.verdict = Verdict.AGREE
        if self.state.ledger.objections or replay.given.settled:
            self.state.post("given", [])
            self.state.prover.retry(self.state.ledger)

    def settle(self) -> Outcome:
        """The outcome that follows from earlier debates and the tool's own findings."""
        if self.state.ledger.blockers:
            return self._consensus("known-blocker", "These blockers are known already, so no call was made.")
        self.state.test_the_change()
        if self.state.ledger.blockers:
            return self._consensus("tests-broken", "Nothing is left to read, but the change breaks the test command.")
        if all(file.skipped for file in self.topic.change.files):
            return self._consensus("nothing-to-review", "The change holds only skipped files, and no blocker stands.")
        return self._consensus("already-read", "Earlier debates have read all that is new, and no blocker stands.")

    def argue(self, outcome: Outcome | None) -> Outcome:
        """Play rounds until there is an outcome, if there is none yet."""
        state = self.state
        while True:
            went_on = self.replay.went_on_after(state.round)
            if went_on is False or (went_on is None and (outcome or state.round >= self.cap)):
                last = f"Round {state.round} was the last, and it ended without consensus."
                return outcome or self._give_up("round-cap", last)
            state.round += 1
            state.questions = {}
            outcome = self._play_round()

    def obey(self, ruling: Ruling, overruled: Outcome) -> Outcome | None:
        """The outcome, if the ruling leaves nothing to argue about."""
        state, ledger = self.state, self.state.ledger
        waiting = _left_waiting(overruled, ruling)
        answered = [question for question in overruled.questions if question not in waiting]
        state.rulings.append(("\n".join(question.text for question in answered), ruling))
        promoted = [id_ for id_ in ruling.upheld if not ledger.objections[id_].blocker]
        ledger.rule(ruling)
        state.recall(ledger.objections[id_] for id_ in promoted)
        self.impasses = ImpasseDetector(ledger.tree)
        state.post(f"ruling{len(state.rulings)}", [])
        # Nobody has been asked to fix what was a minor point until now.
        self.owes_a_fix = ruling.wants_a_fix
        disputed = ledger.open_blockers or (promoted and self.topic.revise) or self.owes_a_fix
        # A seat's question is open too: the answer to it may be the very reason why the change must not go.
        asked = any(question.role for question in overruled.questions)
        judged = ledger.blockers or (self.verdict in (Verdict.AGREE, Verdict.DISAGREE) and not asked)
        seat_waits = any(question.role for question in waiting)
        if ruling.no_round and (disputed or seat_waits):
            if overruled.status is Status.CONSENSUS:
                return self._consensus(overruled.reason, overruled.detail)
            return replace(overruled, questions=waiting)
        if (ruling.dismissed or ruling.upheld or ruling.accept) and not disputed and judged:
            if not ledger.blockers:  # known blockers may have made it needless so far
                state.test_the_change()
            return self._consensus("ruled", "The referee's ruling settled all that was open.")
        # The author answers blockers from round 2 on.
        self.cap = max(self.cap, state.round + 1, 2 if self.owes_a_fix else 0)
        for participant in state.passes:
            participant.settled &= not ruling.text and not any(map(participant.owns, ledger.blockers))
        return None

    def _play_round(self) -> Outcome | None:
        if self.state.round == 1:
            self.replay.meanwhile(self.state.test_the_change)
        else:
            self.state.tell_of_the_tests()
        if self.state.round == 1 and self.state.in_one_step:
            return self._judge(self._reviewers()) or self._fix_what_can_be()
        if self.state.round == 1 and self.topic.preset is Preset.QUICK:
            return self._judge(self._reviewers())
        if self.state.round == 1 and self.topic.preset is not Preset.CLASSIC:
            return self._judge(self._open_together())
        return self._exchange()

    def _exchange(self) -> Outcome | None:
        self._author()
        conceded = self._concession() if self.state.round > 1 else None
        return self._question([]) or conceded or self._judge(self._reviewers())

    def _fix_what_can_be(self) -> Outcome | None:
        """Analysers would only say the same again, so one try is all that they get."""
        state = self.state
        went_on_without = self.replay.went_on_after(1) is not None and not self.replay.has_moved(f"{FIXING}/author")
        if went_on_without or self.cap == 1:
            return None
        state.round, state.fixing = 2, True
        outcome = self._exchange() or self._consensus("no-sound-fix", "The analysers' own fixes do not mend it.")
        state.round, state.fixing = 1, False
        return outcome

    def _open_together(self) -> Verdict | None:
        """Neither side sees the other's move. The author's faults are numbered last, whoever replied first."""
        state = self.state
        opening = state.ask(state.author, "author-opening")
        steps = [lambda: state.heard(state.author, self.replay.ask(opening)), self._reviewers]
        _, verdict = self.replay.each(steps, lambda step: step())
        self._take_report(self.replay.ask(opening))
        return verdict

    def _judge(self, verdict: Verdict | None) -> Outcome | None:
        state = self.state
        if verdict is None:
            return self._escalate("malformed", "The reviewer gave no usable verdict.")
        if outcome := self._question(state.ledger.questions() or self._findings()) or self._concession():
            return outcome
        impasse = self.impasses.close_round(state.ledger)
        if verdict is Verdict.DISAGREE:
            return self._give_up("impasse", impasse) if impasse else None
        binds = state.round > 1 or self.topic.first_agree_binds or state.in_one_step
        if state.ledger.blockers or not binds:
            return None
        if state.fixing:
            return self._consensus("agreed", "With their own fixes, the analysers find no blocker.")
        return self._consensus("agreed", "The reviewer agrees, and no blocker is open.")

    def _findings(self) -> list[Question]:
        """Once the author has had its say and only the tool's own blockers are open, more rounds would be wasted."""
        blockers = self.state.ledger.open_blockers
        if self.state.round == 1 or any(objection.owners for objection in blockers):
            return []
        return [Question(None, f"{o.id}, in {o.claim.path}: {o.claim.title}. May it stay?", o.id) for o in blockers]

    def _question(self, ours: list[Question]) -> Outcome | None:
        if not self.state.questions and not ours:
            return None
        return self._escalate("needs-user", "A question came up that only you can answer.", *ours)

    def _concession(self) -> Outcome | None:
        if not self.state.ledger.all_conceded or self.owes_a_fix:
            return None
        if self.state.ledger.has_a_faulty_fix:
            return self._consensus("no-sound-fix", _NO_SOUND_FIX)
        if self.state.fixing:
            return self._consensus("agreed", "No analyser has a safe fix for the blockers that stand.")
        return self._consensus("agreed", "No blocker that stands is in dispute.")

    def _give_up(self, reason: str, detail: str) -> Outcome:
        """A referee settles disputes. Where both sides agree on the faults, there is nothing for one to decide."""
        if self.topic.preset is not Preset.CLASSIC and self.state.ledger.only_lacks_a_fix:
            return self._consensus("no-sound-fix", _NO_SOUND_FIX)
        return self._escalate(reason, detail)

    def _consensus(self, reason: str, detail: str) -> Outcome:
        return conclusion(self.state.tally(self.state.ledger), self.topic.change, reason, detail)

    def _escalate(self, reason: str, detail: str, *ours: Question) -> Outcome:
        return Outcome(Status.ESCALATED, Decision.UNDECIDED, reason, detail, (*self.state.questions.values(), *ours))

    def _reviewers(self) -> Verdict | None:
        verdict = ReviewersTurn(self.state).play()
        self.verdict = verdict or self.verdict
        return verdict

    def _author(self) -> None:
        state = self.state
        answering = state.round > 1 and bool(state.ledger.blockers)
        self.owes_a_fix &= not answering
        prompt = "author-opening" if state.round == 1 else "author-answer" if answering else "author-doubt"
        move = self.replay.ask(state.ask(state.author, prompt, may_edit=answering and self.topic.revise))
        state.heard(state.author, move)
        self._take_report(move)  # against the code that the author was shown, and not its revision
        if state.round > 1 and any(objection.stands for objection in state.ledger.objections.values()):
            state.post(move.key, state.ledger.answer(state.round, move.reading, move.revision, move.discarded))
            state.prover.doubt(state.ledger, [move.reading], Disposition.REBUT, past=self.replay.leftovers)
            if notices := state.ledger.varied(state.prover.varying):
                state.post(f"{move.key}/repeats", notices)
        if move.revision:
            self._revised(move.revision)
            self._try_the_revision(move.key)

    def _take_report(self, move: Moved) -> None:
        """The faults that the author has found itself."""
        state, claims = self.state, move.reading.claims
        if not claims:
            return
        self.replay.catch_up()  # the test command may yet take an id
        key, before = f"{move.key}/faults", len(state.ledger.objections)
        draft = state.ledger.copy()
        draft.report(state.round, claims, {}, state.heir)
        reading = ParsedReply(claims=claims)
        proofs = state.prover.prove(state.ledger, [reading], draft.objections.values(), self.replay.posted(key))
        state.ledger.report(state.round, claims, proofs, state.heir)
        state.recall(list(state.ledger.objections.values())[before:])
        state.post(key, [])

    def _try_the_revision(self, key: str) -> None:
        state = self.state
        if state.tester.must_be_awaited(state.ledger):
            steps = [state.prover.retry, state.tester.judge_the_revision]
            proved, _ = self.replay.each(steps, lambda step: step(state.ledger))
            if notices := proved + state.tester.disclose():
                state.post(f"{key}/runs", notices)
            return
        if notices := state.prover.retry(state.ledger):
            state.post(f"{key}/runs", notices)
        self.replay.meanwhile(lambda: state.test_the_revision(f"{key}/tests"))

    def _revised(self, revision: Revision) -> None:
        self.state.author.seen = revision.commit
        self.impasses.revised(revision.tree)
        named = [self.state.ledger.objections[id_] for id_ in revision.objections]
        for participant in self.state.passes:
            touched = participant.paths is None or not participant.paths.isdisjoint(revision.paths)
            participant.settled &= not touched and not any(map(participant.owns, named))
