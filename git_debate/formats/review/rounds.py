"""The rounds of a review, and how each is judged."""

from git_debate.core.coverage import nothing_read
from git_debate.core.impasse import History
from git_debate.core.replay import Floor
from git_debate.core.topic import Preset, Topic
from git_debate.core.values import Decision, Outcome, Question, Revision, Ruling, Status, Verdict
from git_debate.formats.review.reviewing import Reviewing
from git_debate.formats.review.table import Table
from git_debate.formats.review.voices import passes


def review(floor: Floor, topic: Topic) -> Outcome:
    debate = _Review(floor, topic)
    outcome = debate.argue()
    while ruling := floor.ruling():
        outcome = debate.obey(ruling, outcome) or debate.argue()
    return outcome


def expected_calls(topic: Topic) -> tuple[int, int, int]:
    """The fewest for a consensus, those for a change that draws no blocker, and the most without a ruling."""
    reviews, opening = len(passes(topic)), topic.preset is not Preset.QUICK
    first = opening + reviews
    clean = first if topic.first_agree_binds else first + 1 + reviews
    most = topic.rounds * (1 + reviews * (1 + topic.format_retry)) - (not opening)
    return min(clean, first + 1), clean, most


class _Review:
    def __init__(self, floor: Floor, topic: Topic) -> None:
        self.floor, self.topic, self.table = floor, topic, Table(floor, topic)
        self.history = History(topic.change.tree)
        self.cap = topic.rounds
        self.verdict: Verdict | None = None  # of the latest round that had a usable one
        if self.table.ledger.objections:
            self.table.post("given", [])
            self.table.prover.retry(self.table.ledger)

    def argue(self) -> Outcome:
        while self.table.round < self.cap:
            self.table.round += 1
            self.table.questions = {}
            if outcome := self._play_round():
                return outcome
        return self._escalate("round-cap", f"Round {self.cap} was the last, and it ended without consensus.")

    def obey(self, ruling: Ruling, overruled: Outcome) -> Outcome | None:
        """The outcome, if the ruling leaves nothing to argue about."""
        table, ledger = self.table, self.table.ledger
        table.rulings.append(("\n".join(question.text for question in overruled.questions), ruling))
        ledger.rule(ruling)
        self.history = History(ledger.tree)
        table.post(f"ruling{len(table.rulings)}", [])
        # Minor points that a consensus left as they are were not in dispute.
        disputed = [o for o in ledger.open if o.blocker or overruled.reason in ("impasse", "round-cap", "malformed")]
        # A seat's question is open too: the answer to it may be the very reason why the change must not go.
        asked = any(question.role for question in overruled.questions)
        judged = ledger.blockers or (self.verdict in (Verdict.AGREE, Verdict.DISAGREE) and not asked)
        if (ruling.dismissed or ruling.upheld or ruling.accept) and not disputed and judged:
            return self._consensus("ruled", "The referee's ruling settled all that was open.")
        self.cap = max(self.cap, table.round + 1)
        for voice in table.passes:
            voice.settled &= not ruling.text and not any(map(voice.owns, ledger.blockers))
        return None

    def _play_round(self) -> Outcome | None:
        if self.table.round == 1 and self.topic.preset is not Preset.CLASSIC:
            moves = [self._reviewers] if self.topic.preset is Preset.QUICK else [self._author, self._reviewers]
            return self._judge(self.floor.each(moves, lambda move: move())[-1])
        self._author()
        conceded = self._concession() if self.table.round > 1 else None
        return self._question([]) or conceded or self._judge(self._reviewers())

    def _judge(self, verdict: Verdict | None) -> Outcome | None:
        table = self.table
        if verdict is None:
            return self._escalate("malformed", "The reviewer gave no usable verdict.")
        if outcome := self._question(table.ledger.questions() or self._findings()) or self._concession():
            return outcome
        impasse = self.history.close_round(table.ledger)
        if verdict is Verdict.DISAGREE:
            return self._escalate("impasse", impasse) if impasse else None
        if table.ledger.blockers or (table.round == 1 and not self.topic.first_agree_binds):
            return None
        return self._consensus("agreed", "The reviewer agrees, and no blocker is open.")

    def _findings(self) -> list[Question]:
        """Once the author has had its say and only the tool's own blockers are open, more rounds would be wasted."""
        blockers = [objection for objection in self.table.ledger.open if objection.blocker]
        if self.table.round == 1 or any(objection.owners for objection in blockers):
            return []
        return [Question(None, f"{o.id}, in {o.claim.path}: {o.claim.title}. May it stay?", o.id) for o in blockers]

    def _question(self, ours: list[Question]) -> Outcome | None:
        if not self.table.questions and not ours:
            return None
        return self._escalate("needs-user", "A question came up that only you can answer.", *ours)

    def _concession(self) -> Outcome | None:
        if not self.table.ledger.all_conceded:
            return None
        return self._consensus("agreed", "No blocker that stands is in dispute.")

    def _consensus(self, reason: str, detail: str) -> Outcome:
        if self.table.ledger.must_change:
            return Outcome(Status.CONSENSUS, Decision.CHANGES_NEEDED, reason, detail)
        if self.table.uncovered is None or nothing_read(self.topic.change, self.table.uncovered):
            return Outcome.incomplete("unreviewed", "No analyser covers the source in this change, so nobody read it.")
        return Outcome(Status.CONSENSUS, Decision.PASS, reason, detail)

    def _escalate(self, reason: str, detail: str, *ours: Question) -> Outcome:
        return Outcome(Status.ESCALATED, Decision.UNDECIDED, reason, detail, (*self.table.questions.values(), *ours))

    def _reviewers(self) -> Verdict | None:
        verdict = Reviewing(self.table).play()
        self.verdict = verdict or self.verdict
        return verdict

    def _author(self) -> Verdict | None:
        table = self.table
        answering = table.round > 1 and any(objection.stands for objection in table.ledger.objections.values())
        prompt = "author-opening" if table.round == 1 else "author-answer" if answering else "author-doubt"
        move = self.floor.ask(table.ask(table.author, prompt, may_edit=answering and self.topic.revise))
        table.heard(table.author, move)
        if answering:
            table.post(move.key, table.ledger.answer(table.round, move.reading, move.revision))
        if answering and move.revision:
            self._revised(move.revision)
            if notices := table.prover.retry(table.ledger):
                table.post(f"{move.key}/runs", notices)
        return move.reading.verdict

    def _revised(self, revision: Revision) -> None:
        self.table.author.seen = revision.commit
        self.history.revised(revision.tree)
        named = [self.table.ledger.objections[id_] for id_ in revision.objections]
        for voice in self.table.passes:
            touched = voice.paths is None or not voice.paths.isdisjoint(revision.paths)
            voice.settled &= not touched and not any(map(voice.owns, named))
