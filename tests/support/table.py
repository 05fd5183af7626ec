"""A format against a record in memory: the real engine and parser, without git or processes."""

from msgspec.structs import replace

from git_debate.core.citations import Locator
from git_debate.core.events import (
    Answered,
    Closed,
    Failed,
    Halted,
    Moved,
    Opened,
    Permitted,
    Ruled,
    Started,
    Surveyed,
    decode,
    encode,
)
from git_debate.core.record import Record
from git_debate.core.replay import Halt, Inquiry, Permission, ScriptRun, Surveying, replay
from git_debate.core.replies import read_reply
from git_debate.core.suites import Survey
from git_debate.core.topic import Change, ChangedFile, SeatSpec, Topic
from git_debate.core.values import Commit, Disposition, Given, Outcome, Revision, Ruling
from git_debate.formats import rules_of
from git_debate.formats.plan.review import review_topic
from git_debate.reports.briefs import Material, brief

SEAT = SeatSpec("scripted", "cmd")
FILES = (ChangedFile("stats.py", None, "M", 1, 1),)
TOPIC = Topic("Title", "Goal", "Criteria", Change("HEAD", "base", "head", "tree0", FILES), SEAT, (SEAT,))
CODE = "return sum(xs) / len(xs)\n" * 50
FAIL = object()


class Table:
    """`script` maps a key or a role to a reply, to (reply, the tree it leaves), or to FAIL; or it is a function.

    The reviewer of a fix agrees, unless the script has its key or is a function with the attribute `reads`.
    """

    touches = ()  # the other objections that each revision bears on

    def __init__(self, script, permit=True, runs=None, given=None, answers=(), events=None, survey=None, **topic):
        """`runs` gives a trial's exit code and output, or the fields of its event. Without it there is no sandbox."""
        self.script, self.permit, self.runs = script, permit, runs
        self.survey = survey or Survey()
        self.answers, self.inquiries = list(answers), []
        self.events = list(events or [Opened(replace(TOPIC, **topic), given=given or Given())])
        self.asks = {}
        self.run()

    @property
    def record(self):
        return Record("id", self.events)

    @property
    def outcome(self):
        outcome = self.record.outcome
        return outcome.exit_code, outcome.reason

    @property
    def states(self):
        return {objection.id: objection.state for objection in self.record.tally.objections}

    @property
    def keys(self):
        return [event.key for event in self.record.of(Started)]

    def brief(self, key):
        return brief(self.asks[key].review or self.record.topic, self.asks[key], Material((), ""))

    def rule(self, text="", dismiss=(), uphold=(), accept=False):
        self._append(Ruled(self.record.rounds, Ruling(text, tuple(dismiss), tuple(uphold), accept)))
        return self.run()

    def run(self):
        failed = False
        while True:
            step = replay(rules_of(self.record.topic), self.record)
            assert not step.diverged
            self._append(*step.tallies)
            if failed:  # the runs that are wanted are still made
                step.asks = [ask for ask in step.asks if isinstance(ask, ScriptRun | Surveying)]
            if step.outcome or not step.asks:
                self._append(*([step.so_far()] if step.so_far else []))
                self._append(Closed(step.outcome or Outcome.incomplete("seat-failed", "")))
                return self
            if all(isinstance(ask, Halt) for ask in step.asks):
                self._append(*(Halted(halt.key) for halt in step.asks), Closed(step.asks[0].outcome))
                return self
            for ask in (ask for ask in step.asks if not isinstance(ask, Halt)):
                if isinstance(ask, Inquiry):
                    self.inquiries.append(ask.queries)
                    self._append(
                        Answered(ask.key, tuple(self.answers.pop(0) if self.answers else "" for _ in ask.queries))
                    )
                elif isinstance(ask, Permission):
                    self._append(Permitted(ask.key, self.permit))
                elif isinstance(ask, Surveying) and ask.for_review:
                    change = Change("HEAD", ask.head, ask.revision, f"tree-{ask.revision}", FILES)
                    self._append(Surveyed(ask.key, Survey(), review_topic(self.record.topic, change)))
                elif isinstance(ask, Surveying):
                    self._append(Surveyed(ask.key, self.survey))
                elif isinstance(ask, ScriptRun):
                    ran = self.runs(ask) if self.runs else {"not_run": "there is no sandbox"}
                    fields = ran if isinstance(ran, dict) else {"code": ran[0], "output": ran[1]}
                    self._append(replace(ask.tried(), **fields))
                else:
                    self.asks[ask.key] = ask
                    result = self._play(ask)
                    failed |= isinstance(result, Failed) and not ask.optional
                    self._append(ask.started(self.record.topic), result)

    def _append(self, *events):
        self.events += [decode(encode(event)) for event in events]

    def _play(self, ask):
        if ask.reviews_a_fix and not (
            hasattr(self.script, "reads") if callable(self.script) else ask.key in self.script
        ):
            step = "VERDICT: AGREE — I found nothing."
        elif callable(self.script):
            step = self.script(ask)
        else:
            step = self.script.get(ask.key, self.script.get(ask.role, "It is sound." if ask.role == "author" else FAIL))
        if step is FAIL:
            return Failed(ask.key, "it failed")
        text, tree = step if isinstance(step, tuple) else (step, None)
        if ask.read:
            commit = Commit(f"commit-{ask.key}", (), ("stats.py",))
            return Moved(
                ask.key, text, ask.read(text), Revision(commit.id, tree, (), commits=(commit,)) if tree else None
            )
        locator = Locator(lambda path: [CODE] if path == "stats.py" else [], ["stats.py"], "/checkout")
        reading = locator.locate(read_reply(text, ask.role, ask.sees.objections))
        goal = self.record.topic.goal
        found = [replace(r, quoted_from="the goal") if r.quote and r.quote in goal else r for r in reading.responses]
        reading = replace(reading, responses=tuple(found))
        standing = {objection.id for objection in ask.sees.objections if objection.stands and objection.blocker}
        fixes = tuple(r.id for r in reading.responses if r.word is Disposition.REVISE and r.id in standing)
        revision = Revision(
            f"commit-{ask.key}",
            tree,
            fixes,
            ("stats.py",),
            commits=(Commit(f"commit-{ask.key}", fixes, ("stats.py",)),),
            touches=self.touches,
        )
        revision = revision if tree and fixes and ask.may_edit else None
        return Moved(ask.key, text, reading, revision, discarded=("stats.py",) if tree and not revision else ())
