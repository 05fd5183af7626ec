"""Who takes part in a review, and what they share: the ledger, and what each has been told of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from git_debate.core.events import Moved
from git_debate.core.ledger import Ledger
from git_debate.core.replay import Ask, BriefContext, Replay
from git_debate.core.topic import Preset, Role, Topic
from git_debate.core.values import Given, LedgerSnapshot, Objection, Question, Ruling, Verdict
from git_debate.formats.review.proofs import Prover

_GRAVEST_FIRST = (None, Verdict.NEEDS_USER, Verdict.DISAGREE, Verdict.AGREE)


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

    def owns(self, objection: Objection) -> bool:
        return self.role is Role.AUTHOR or self.name in objection.owners


def passes(topic: Topic) -> list[Participant]:
    found = []
    for index in range(len(topic.reviewers)):
        name, head = f"reviewer{index + 1}" if topic.reviewers[1:] else "reviewer", topic.change.head
        found += [
            Participant(f"{name}/part{number + 1}", Role.REVIEWER, head, index, number, frozenset(p.path for p in part))
            for number, part in enumerate(topic.parts_of(index))
        ] or [Participant(name, Role.REVIEWER, head, index)]
    return found


def handed_over(given: Given, voices: Sequence[Participant]) -> Given:
    """The parts are not those of the earlier debate, so each objection goes to the pass that has its file."""

    def heir(objection: Objection, owner: str) -> str:
        same = [voice for voice in voices if voice.name.partition("/")[0] == owner.partition("/")[0]] or voices
        return next((voice for voice in same if objection.claim.path in (voice.paths or ())), same[0]).name

    carried = (replace(o, owners=tuple(dict.fromkeys(heir(o, owner) for owner in o.owners))) for o in given.carried)
    return replace(given, carried=tuple(carried))


def gravest(verdicts: Sequence[Verdict | None]) -> Verdict | None:
    return min(verdicts, key=_GRAVEST_FIRST.index)


_MAX_QUOTED = 3  # more reviews than this reach the author through their objections alone


class ReviewState:
    def __init__(self, floor: Replay, topic: Topic) -> None:
        self.floor, self.topic = floor, topic
        self.author = Participant("author", Role.AUTHOR, topic.change.head)
        self.passes = passes(topic)
        self.ledger = Ledger(topic.change, handed_over(floor.given, self.passes))
        self.prover = Prover(floor, topic)
        self.round = 0
        self.opening = ""
        self.uncovered: tuple[str, ...] | None = None
        self.questions: dict[str, Question] = {}
        self.rulings: list[tuple[str, Ruling]] = []

    def ask(self, voice: Participant, prompt: str, may_edit: bool = False) -> Ask:
        judges = self.passes if voice is self.author else [voice]
        # Only a dispute over blockers narrows a round. Any other may end in a pass, so it needs a whole reading.
        narrow = any(v.verdict is Verdict.DISAGREE for v in judges) and any(map(voice.owns, self.ledger.blockers))
        return Ask(
            f"r{self.round}/{voice.name}", voice.role, self.round, prompt, self.ledger.commit, self.sight(voice),
            may_edit, not narrow, voice.index, voice.part,
        )  # fmt: skip

    def sight(self, voice: Participant) -> BriefContext:
        first, objections = self.round == 1, self.ledger.objections.values()
        own = () if first and voice is self.author else tuple(filter(voice.owns, objections))
        # In round 1 the passes are blind to each other.
        others = tuple(o for o in objections if o.stands and not voice.owns(o) and not (first and o.round))
        return BriefContext(
            objections=own,
            others=others,
            runs=self.prover.runs((o for o in own if o.stands), self.ledger.commit),
            dismissals=self.floor.given.dismissals,
            rulings=tuple(self.rulings),
            notices=() if first else tuple(dict.fromkeys(voice.untold)),
            opponent=self._opponent(voice),
            opening=self.opening if self.round == 2 and voice is not self.author else "",
            since=voice.seen,
            transcript=not first,
        )

    def heard(self, voice: Participant, move: Moved) -> None:
        voice.said, voice.seen, voice.untold = move.text, self.ledger.commit, []
        if voice is self.author and self.round == 1 and self.topic.preset is not Preset.CLASSIC:
            self.opening = move.text
        self._tell(move.notes, self.passes if voice is self.author else [voice])
        if move.reading.verdict is Verdict.NEEDS_USER:
            self.questions[voice.name] = Question(voice.role, move.reading.question)

    def tally(self, ledger: Ledger, notices: Sequence[str] = ()) -> LedgerSnapshot:
        objections = tuple(ledger.objections.values())
        return LedgerSnapshot(self.round, objections, ledger.revisions.all, tuple(notices), self.uncovered)

    def post(self, key: str, notices: Sequence[str], faults: Sequence[str] = ()) -> None:
        self._tell(notices, self.passes)
        self.floor.post(key, self.tally(self.ledger, (*notices, *faults)))

    def _tell(self, notices: Sequence[str], passes: Sequence[Participant]) -> None:
        for voice in (self.author, *passes) if notices else ():
            voice.untold += notices

    def _opponent(self, voice: Participant) -> str:
        if voice is not self.author:
            return self.author.said if self.round > 1 or self.topic.preset is Preset.CLASSIC else ""
        if self.round == 1 or len(self.passes) > _MAX_QUOTED:
            return ""
        return "\n\n".join(f"({v.name})\n{v.said}" if self.passes[1:] else v.said for v in self.passes)
