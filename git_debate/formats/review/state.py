"""Who takes part in a review, and what they share: the ledger, and what each has been told of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from git_debate.core.events import Moved
from git_debate.core.ledger import Ledger
from git_debate.core.replay import Ask, BriefContext, Replay
from git_debate.core.topic import Preset, Role, Topic
from git_debate.core.values import Given, LedgerSnapshot, Objection, Question, Ruling, Verdict
from git_debate.formats.review.proofs import Prover
from git_debate.formats.review.tests import Tester

FIX_REVIEWER = "fix"
FIXING = "fixes"
_GRAVEST_FIRST = (None, Verdict.NEEDS_USER, Verdict.DISAGREE, Verdict.AGREE)
_MAX_QUOTED = 3  # more reviews than this reach the author through their objections alone


@dataclass(eq=False)
class Participant:
    name: str
    role: Role
    seen: str  # the commit that it saw last
    index: int = 0
    part: int | None = None
    paths: frozenset[str] | None = None  # None: the whole change
    said: str = ""
    untold: list[str] = field(default_factory=list)
    verdict: Verdict | None = None  # its latest usable one
    settled: bool = False  # it has agreed for good, and nothing has since happened that concerns it
    uncovered: tuple[str, ...] = ()
    base: str | None = None  # for the reviewer of a fix: the commit after which its reading begins

    @property
    def reviews_a_fix(self) -> bool:
        return self.base is not None

    def owns(self, objection: Objection) -> bool:
        return self.role is Role.AUTHOR or self.name in objection.owners


def passes(topic: Topic) -> list[Participant]:
    head = topic.change.head
    found = []
    for index in range(len(topic.reviewers)):
        name = topic.reviewer_name(index)
        if not topic.parts_of(index):
            found.append(Participant(name, Role.REVIEWER, head, index))
        for number, part in enumerate(topic.parts_of(index)):
            paths = frozenset(piece.path for piece in part)
            found.append(Participant(f"{name}/part{number + 1}", Role.REVIEWER, head, index, number, paths))
    return found


def _pass_for(path: str | None, passes: Sequence[Participant]) -> Participant:
    return next((each for each in passes if path in (each.paths or ())), passes[0])


def handed_over(given: Given, passes: Sequence[Participant]) -> Given:
    """The parts are not those of the earlier debate, so each objection goes to the pass that has its file."""

    def heir(objection: Objection, owner: str) -> str:
        reviewer = owner.partition("/")[0]
        same = [each for each in passes if each.name.partition("/")[0] == reviewer] or passes
        return _pass_for(objection.claim.path, same).name

    carried = []
    for objection in given.carried:
        heirs = dict.fromkeys(heir(objection, owner) for owner in objection.owners)
        carried.append(replace(objection, owners=tuple(heirs)))
    return replace(given, carried=tuple(carried))


def gravest(verdicts: Sequence[Verdict | None]) -> Verdict | None:
    return min(verdicts, key=_GRAVEST_FIRST.index)


class ReviewState:
    def __init__(self, replay: Replay, topic: Topic) -> None:
        self.replay, self.topic = replay, topic
        self.author = Participant("author", Role.AUTHOR, topic.change.head)
        self.passes = passes(topic)
        self.ledger = Ledger(topic.change, handed_over(replay.given, self.passes))
        self.prover = Prover(replay, topic)
        self.tester = Tester(replay, topic)
        self.round = 0
        # With no model in any seat nobody argues. A record in which an author has opened goes on as it began.
        self.in_one_step = topic.has_only_analysers and not replay.has_moved("r1/author")
        self.fixing = False  # analysers fix what they can. The ledger takes that for a round, but it is part of round 1
        self.opening = ""
        self.uncovered: tuple[str, ...] | None = None
        self.questions: dict[str, Question] = {}
        self.rulings: list[tuple[str, Ruling]] = []

    @property
    def step(self) -> str:
        """What the keys of this round's moves and tallies begin with."""
        return FIXING if self.fixing else f"r{self.round}"

    @property
    def _shown_round(self) -> int:
        return 1 if self.fixing else self.round

    def key(self, participant: Participant) -> str:
        return f"{self.step}/{participant.name}"

    def ask(self, participant: Participant, prompt: str, may_edit: bool = False) -> Ask:
        judges = self.passes if participant is self.author else [participant]
        # Only a dispute over blockers narrows a round. Any other may end in a pass, so it needs a whole reading.
        narrow = any(v.verdict is Verdict.DISAGREE for v in judges) and any(map(participant.owns, self.ledger.blockers))
        return Ask(
            key=self.key(participant),
            role=participant.role,
            round=self._shown_round,
            prompt=prompt,
            commit=self.ledger.commit,
            sees=self.context(participant),
            may_edit=may_edit,
            whole_change=not narrow,
            index=participant.index,
            part=participant.part,
            base=participant.base,
            silent=self.fixing,
        )

    def context(self, participant: Participant) -> BriefContext:
        if participant.reviews_a_fix:
            return self._blind_context(participant)
        first = self.round == 1
        # The test command runs beside round 1, so what it finds may or may not be known yet.
        objections = [o for o in self.ledger.objections.values() if not (first and o.id == self.tester.raised)]
        own = () if first and participant is self.author else tuple(filter(participant.owns, objections))
        # In round 1 the passes are blind to each other.
        others = tuple(o for o in objections if o.stands and not participant.owns(o) and not (first and o.round))
        return BriefContext(
            objections=own,
            others=others,
            runs=(*self.prover.runs(o for o in own if o.stands), *self.tester.runs(self.ledger.commit)),
            dismissals=self.replay.given.dismissals,
            rulings=tuple(self.rulings),
            notices=() if first else tuple(dict.fromkeys(participant.untold)),
            opponent=self._opponent(participant),
            opening=self.opening if self.round == 2 and participant is not self.author else "",
            since=participant.seen,
            transcript=not first,
        )

    def _blind_context(self, reviewer: Participant) -> BriefContext:
        """Nothing of the argument. It has objections only in a retry, and those are its own."""
        own = tuple(objection for objection in self.ledger.objections.values() if objection.owners == (reviewer.name,))
        dismissals = self.replay.given.dismissals
        return BriefContext(own, runs=self.prover.runs(own), dismissals=dismissals, rulings=tuple(self.rulings))

    def heir(self, path: str | None) -> str:
        """The pass that answers for a fault which no pass has raised. An analyser could not judge its fix."""
        judge = min(self.passes, key=lambda each: self.topic.reviewers[each.index].is_checks)
        return _pass_for(path, [each for each in self.passes if each.index == judge.index]).name

    def recall(self, objections: Iterable[Objection]) -> None:
        """The passes that now answer for one of these blockers are in a dispute, whatever they said before."""
        standing = [objection for objection in objections if objection.blocker and objection.stands]
        for participant in self.passes:
            if any(map(participant.owns, standing)):
                participant.settled = False
                if participant.verdict is Verdict.AGREE:
                    participant.verdict = Verdict.DISAGREE

    def heard(self, participant: Participant, move: Moved) -> None:
        participant.said = move.text
        participant.seen = self.ledger.commit
        participant.untold = []
        if participant is self.author and self.round == 1 and self.topic.preset is not Preset.CLASSIC:
            self.opening = move.text
        self._tell(move.notes, self.passes if participant is self.author else [participant])
        if move.reading.verdict is Verdict.NEEDS_USER:
            self.questions[participant.name] = Question(participant.role, move.reading.question)

    def tally(self, ledger: Ledger, notices: Sequence[str] = ()) -> LedgerSnapshot:
        # A later debate must find each objection with a pass, even if this one stops before the round is over.
        handed = ledger.copy()
        handed.hand_over(FIX_REVIEWER, self.heir)
        objections = tuple(handed.objections.values())
        if self.fixing or (self.in_one_step and self.round <= 1):
            objections = tuple(replace(objection, arguments=(), unargued=True) for objection in objections)
        tested = self.tester.on_the_change
        revisions = ledger.revisions.with_failing_proofs(ledger.objections)
        return LedgerSnapshot(self._shown_round, objections, revisions, tuple(notices), self.uncovered, tested)

    def post(self, key: str, notices: Sequence[str], faults: Sequence[str] = ()) -> None:
        self._tell(notices, self.passes)
        self.replay.post(key, self.tally(self.ledger, (*notices, *faults)))

    def test_the_change(self) -> None:
        """A reviewer judges the fix of a broken test command, as of any other fault."""
        if self.tester.judge_the_change(self.ledger, self.round, self.heir(None)):
            self._post_tests("tests")

    def test_the_revision(self, key: str) -> None:
        if self.tester.judge_the_revision(self.ledger):
            self._post_tests(key)

    def tell_of_the_tests(self) -> None:
        """They may run beside a seat's call, so seats hear of them only at a point where they are surely in."""
        self._tell(self.tester.disclose(), self.passes)

    def _post_tests(self, key: str) -> None:
        self.replay.post(key, self.tally(self.ledger, self.tester.latest))

    def _tell(self, notices: Sequence[str], passes: Sequence[Participant]) -> None:
        for participant in (self.author, *passes) if notices else ():
            participant.untold += notices

    def _opponent(self, participant: Participant) -> str:
        if participant is not self.author:
            return self.author.said if self.round > 1 or self.topic.preset is Preset.CLASSIC else ""
        if self.round == 1 or len(self.passes) > _MAX_QUOTED:
            return ""
        return "\n\n".join(f"({v.name})\n{v.said}" if self.passes[1:] else v.said for v in self.passes)
