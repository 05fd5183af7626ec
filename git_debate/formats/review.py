"""review: the author defends and revises a change, the reviewer attacks it, and the user is the referee."""

from dataclasses import replace

from git_debate.core.coverage import nothing_read
from git_debate.core.events import Moved
from git_debate.core.impasse import History
from git_debate.core.ledger import Ledger
from git_debate.core.replay import Ask, Floor, Sight
from git_debate.core.topic import Preset, Role, Topic
from git_debate.core.values import Decision, Outcome, Question, Reading, Ruling, Status, Tally, Verdict, Word


def review(floor: Floor, topic: Topic) -> Outcome:
    debate = _Review(floor, topic)
    outcome = debate.argue()
    while ruling := floor.ruling():
        outcome = debate.obey(ruling, outcome) or debate.argue()
    return outcome


class _Review:
    def __init__(self, floor: Floor, topic: Topic) -> None:
        self.floor, self.topic = floor, topic
        self.ledger = Ledger(topic.change.tree)
        self.history = History(topic.change.tree)
        self.round, self.cap = 0, topic.rounds
        self.commit = topic.change.head
        self.verdict: Verdict | None = None  # the reviewer's latest usable one
        self.uncovered: tuple[str, ...] | None = None
        self.questions: dict[Role, str] = {}
        self.rulings: list[tuple[str, Ruling]] = []
        self.said = dict.fromkeys(Role, "")
        self.seen = dict.fromkeys(Role, topic.change.head)
        self.untold: dict[Role, list[str]] = {role: [] for role in Role}

    def argue(self) -> Outcome:
        while self.round < self.cap:
            self.round += 1
            self.questions = {}
            if outcome := self._play_round():
                return outcome
        return self._escalate("round-cap", f"Round {self.cap} was the last, and it ended without consensus.")

    def obey(self, ruling: Ruling, overruled: Outcome) -> Outcome | None:
        """The outcome, if the ruling leaves nothing to argue about."""
        self.rulings.append(("\n".join(question.text for question in overruled.questions), ruling))
        self.ledger.rule(ruling)
        self.history = History(self.ledger.tree)
        self._post(f"ruling{len(self.rulings)}", [])
        # Minor points that a consensus left as they are were not in dispute.
        disputed = [o for o in self.ledger.open if o.blocker or overruled.status is not Status.CONSENSUS]
        # A question is open too: the answer to it may be the very reason why the change must not go.
        judged = self.ledger.blockers or (self.verdict in (Verdict.AGREE, Verdict.DISAGREE) and not overruled.questions)
        if (ruling.dismissed or ruling.upheld) and not disputed and judged:
            return self._consensus("ruled", "The referee's ruling settled all that was open.")
        self.cap = max(self.cap, self.round + 1)
        return None

    def _play_round(self) -> Outcome | None:
        if self.round == 1 and self.topic.preset is not Preset.CLASSIC:
            moves = [self._reviewer] if self.topic.preset is Preset.QUICK else [self._author, self._reviewer]
            return self._judge(self.floor.each(moves, lambda move: move())[-1])
        self._author()
        return self._question() or self._concession() or self._judge(self._reviewer())

    def _judge(self, verdict: Verdict | None) -> Outcome | None:
        if verdict is None:
            return self._escalate("malformed", "The reviewer gave no usable verdict.")
        if outcome := self._question() or self._concession():
            return outcome
        impasse = self.history.close_round(self.ledger)
        if verdict is Verdict.DISAGREE:
            return self._escalate("impasse", impasse) if impasse else None
        if self.ledger.blockers or (self.round == 1 and not self.topic.first_agree_binds):
            return None
        return self._consensus("agreed", "The reviewer agrees, and no blocker is open.")

    def _question(self) -> Outcome | None:
        if not self.questions:
            return None
        return self._escalate("needs-user", "A question came up that only you can answer.")

    def _concession(self) -> Outcome | None:
        if not self.ledger.all_conceded:
            return None
        return self._consensus("agreed", "No blocker that stands is in dispute.")

    def _consensus(self, reason: str, detail: str) -> Outcome:
        if self.ledger.must_change:
            return Outcome(Status.CONSENSUS, Decision.CHANGES_NEEDED, reason, detail)
        if self.uncovered is None or nothing_read(self.topic.change, self.uncovered):
            return Outcome.incomplete("unreviewed", "No analyser covers the source in this change, so nobody read it.")
        return Outcome(Status.CONSENSUS, Decision.PASS, reason, detail)

    def _escalate(self, reason: str, detail: str) -> Outcome:
        questions = tuple(Question(role, text) for role, text in self.questions.items())
        return Outcome(Status.ESCALATED, Decision.UNDECIDED, reason, detail, questions)

    def _author(self) -> Verdict | None:
        answering = any(objection.stands for objection in self.ledger.objections.values())
        prompt = "author-opening" if self.round == 1 else "author-answer" if answering else "author-doubt"
        move = self.floor.ask(self._ask(Role.AUTHOR, prompt, may_edit=answering and self.topic.revise))
        self._heard(Role.AUTHOR, move)
        if answering:
            notices = self.ledger.answer(self.round, move.reading, move.revision)
            if move.revision:
                self.commit = self.seen[Role.AUTHOR] = move.revision.commit
                self.history.revised(move.revision.tree)
            self._post(move.key, notices)
        return move.reading.verdict

    def _reviewer(self) -> Verdict | None:
        """The reviewer's move, with its one retry. None if no usable verdict came of it."""
        before = self.ledger.copy()
        ask = self._ask(Role.REVIEWER, "reviewer-first" if self.round == 1 else "reviewer-later")
        move = self.floor.ask(ask)
        fault = self._take_review(move)
        if fault and self.topic.format_retry and self.floor.permitted(f"{ask.key}/may-retry", f"{fault} Ask again?"):
            objections = tuple(self.ledger.objections.values())
            sees = replace(ask.sees, objections=objections, unusable=move.text, notices=(*ask.sees.notices, fault))
            retry = self.floor.ask(replace(ask, key=f"{ask.key}/retry", sees=sees))
            self.ledger = before
            self.ledger.review(self.round, _unretracted(move.reading, retry.reading))
            move, fault = retry, self._take_review(retry)
        if fault:
            return None
        self.verdict = move.reading.verdict
        return self.verdict

    def _take_review(self, move: Moved) -> str | None:
        """Enter a review in the ledger, and say why it cannot end the round, if it cannot."""
        self._heard(Role.REVIEWER, move)
        reading = move.reading
        notices = self.ledger.review(self.round, reading)
        needs_no_objection = self.round == 1 and self.topic.preset is Preset.CLASSIC
        fault = None
        if reading.verdict is None:
            fault = "The reviewer's reply has no usable VERDICT line."
        elif reading.verdict is Verdict.DISAGREE:
            if not (self.ledger.open or self.ledger.blockers or needs_no_objection):
                fault = "The reviewer said DISAGREE, but no objection is open."
        elif reading.verdict is Verdict.AGREE:
            still_open = [objection.id for objection in self.ledger.open if objection.blocker]
            if still_open:
                notices.append(f"AGREE does not end the debate while a blocker is open: {', '.join(still_open)}.")
        if not fault:
            self.uncovered = move.uncovered
        self._post(move.key, notices, fault)
        return fault

    def _ask(self, role: Role, prompt: str, may_edit: bool = False) -> Ask:
        other = Role.REVIEWER if role is Role.AUTHOR else Role.AUTHOR
        if self.round == 1:
            reads_defence = role is Role.REVIEWER and self.topic.preset is Preset.CLASSIC
            sees = Sight(opponent=self.said[other] if reads_defence else "")
        else:
            sees = Sight(
                objections=tuple(self.ledger.objections.values()),
                rulings=tuple(self.rulings),
                notices=tuple(dict.fromkeys(self.untold[role])),
                opponent=self.said[other],
                since=self.seen[role],
                transcript=True,
            )
        # Only a dispute over blockers narrows a round. Any other may end in a pass, so it needs a whole reading.
        whole = self.verdict is not Verdict.DISAGREE or not self.ledger.blockers
        return Ask(f"r{self.round}/{role}", role, self.round, prompt, self.commit, sees, may_edit, whole)

    def _heard(self, role: Role, move: Moved) -> None:
        self.said[role], self.seen[role], self.untold[role] = move.text, self.commit, []
        for untold in self.untold.values():
            untold += move.notes
        if move.reading.verdict is Verdict.NEEDS_USER:
            self.questions[role] = move.reading.question

    def _post(self, key: str, notices: list[str], fault: str | None = None) -> None:
        for untold in self.untold.values():
            untold += notices
        objections, told = tuple(self.ledger.objections.values()), (*notices, *([fault] if fault else []))
        self.floor.post(key, Tally(self.round, objections, self.ledger.revisions, told, self.uncovered))


def _unretracted(first: Reading, retry: Reading) -> Reading:
    """A retry can take back a closing, but cannot drop an objection by silence."""
    again = {response.id for response in retry.responses}
    kept = tuple(r for r in first.responses if r.id not in again or r.word is Word.UPHELD)
    return Reading(claims=first.claims, responses=kept)
