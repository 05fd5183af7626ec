"""What the seats of a review share: the ledger, and what each has been told of it."""

from collections.abc import Sequence

from git_debate.core.events import Moved
from git_debate.core.ledger import Ledger
from git_debate.core.replay import Ask, Floor, Sight
from git_debate.core.topic import Preset, Role, Topic
from git_debate.core.values import Question, Ruling, Tally, Verdict
from git_debate.formats.review.proving import Prover
from git_debate.formats.review.voices import Voice, handed_over, passes

_MOST_QUOTED = 3  # more reviews than this reach the author through their objections alone


class Table:
    def __init__(self, floor: Floor, topic: Topic) -> None:
        self.floor, self.topic = floor, topic
        self.author = Voice("author", Role.AUTHOR, topic.change.head)
        self.passes = passes(topic)
        self.ledger = Ledger(topic.change, handed_over(floor.given, self.passes))
        self.prover = Prover(floor, topic)
        self.round = 0
        self.opening = ""
        self.uncovered: tuple[str, ...] | None = None
        self.questions: dict[str, Question] = {}
        self.rulings: list[tuple[str, Ruling]] = []

    def ask(self, voice: Voice, prompt: str, may_edit: bool = False) -> Ask:
        judges = self.passes if voice is self.author else [voice]
        # Only a dispute over blockers narrows a round. Any other may end in a pass, so it needs a whole reading.
        narrow = any(v.verdict is Verdict.DISAGREE for v in judges) and any(map(voice.owns, self.ledger.blockers))
        return Ask(
            f"r{self.round}/{voice.name}", voice.role, self.round, prompt, self.ledger.commit, self.sight(voice),
            may_edit, not narrow, voice.index, voice.part,
        )  # fmt: skip

    def sight(self, voice: Voice) -> Sight:
        first, objections = self.round == 1, self.ledger.objections.values()
        own = () if first and voice is self.author else tuple(filter(voice.owns, objections))
        # In round 1 the passes are blind to each other.
        others = tuple(o for o in objections if o.stands and not voice.owns(o) and not (first and o.round))
        return Sight(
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

    def heard(self, voice: Voice, move: Moved) -> None:
        voice.said, voice.seen, voice.untold = move.text, self.ledger.commit, []
        if voice is self.author and self.round == 1 and self.topic.preset is not Preset.CLASSIC:
            self.opening = move.text
        self._tell(move.notes, self.passes if voice is self.author else [voice])
        if move.reading.verdict is Verdict.NEEDS_USER:
            self.questions[voice.name] = Question(voice.role, move.reading.question)

    def tally(self, ledger: Ledger, notices: Sequence[str] = ()) -> Tally:
        objections = tuple(ledger.objections.values())
        return Tally(self.round, objections, ledger.revisions.all, tuple(notices), self.uncovered)

    def post(self, key: str, notices: Sequence[str], faults: Sequence[str] = ()) -> None:
        self._tell(notices, self.passes)
        self.floor.post(key, self.tally(self.ledger, (*notices, *faults)))

    def _tell(self, notices: Sequence[str], passes: Sequence[Voice]) -> None:
        for voice in (self.author, *passes) if notices else ():
            voice.untold += notices

    def _opponent(self, voice: Voice) -> str:
        if voice is not self.author:
            return self.author.said if self.round > 1 or self.topic.preset is Preset.CLASSIC else ""
        if self.round == 1 or len(self.passes) > _MOST_QUOTED:
            return ""
        return "\n\n".join(f"({v.name})\n{v.said}" if self.passes[1:] else v.said for v in self.passes)
