"""One commit for each piece of work, with the test command after it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

from msgspec import structs

from git_debate.core.events import Moved, Tried
from git_debate.core.notes import Built
from git_debate.core.parsed import Task, Worked
from git_debate.core.replay import Ask, BriefContext, Passage, Replay, ScriptRun, Work
from git_debate.core.topic import Role, Topic
from git_debate.core.values import LedgerSnapshot, Outcome, Revision, Tests
from git_debate.formats.plan.replies import read_work

_MAX_OUTPUT = 6000


class Builder:
    def __init__(self, floor: Replay, topic: Topic) -> None:
        self._floor, self._topic = floor, topic
        self.revisions: list[Revision] = []

    @property
    def commit(self) -> str:
        return self.revisions[-1].commit if self.revisions else self._topic.change.head

    def build(self, stage: str, number: int, task: Task, round_: int, sees: BriefContext) -> Built:
        """It returns only once the work is committed and passes, or the author has declined it."""
        label = f"{stage} {number}"
        first = Ask(
            f"{stage}{number}/author", Role.AUTHOR, round_, "plan", self.commit,
            replace(sees, passages=(*sees.passages, Passage(f"Your {stage}: {task.title}", task.text or task.title))),
            may_edit=True, stage=stage, read=read_work, work=Work(task.title, self.commit, task.paths),
        )  # fmt: skip
        ask, revision, mends = first, None, 0
        while True:
            move = self._floor.ask(ask)
            # Work that fails its tests first stops the run. After that it may be given up, and is dropped.
            if not move.revision and (not revision or mends > 1) and (why := move.read_as(Worked).declined):
                return self._done(first.key, Built(label, task.title, declined=why))
            revision = move.revision or revision
            if not (fault := self._fault(move, revision, label)):
                assert revision
                self._accept(first.key, revision, round_)
                return self._done(first.key, Built(label, task.title, self.commit, bool(self._topic.test), mends > 0))
            if mends:  # each run makes one attempt to mend
                detail = (
                    f"{label.capitalize()} could not be mended: {fault[0].heading}. The commits before it are kept."
                )
                self._floor.halt(f"{ask.key}/halt", Outcome.incomplete("task-failed", detail))
            mends += 1
            ask = _mend(first, mends, revision, fault)

    def _fault(self, move: Moved, revision: Revision | None, label: str) -> list[Passage]:
        notes = [Passage("from the tool", note) for note in move.notes]
        if not revision:
            return [Passage("no file was changed", move.text), *notes]
        if not self._topic.test or (run := self._test(self._topic.test, revision.commit, label)).passed:
            return []
        ending = f"was stopped ({run.limit})" if run.limit else f"exits {run.code}"
        return [Passage(f"the test command {ending}", run.output[-_MAX_OUTPUT:]), *notes]

    def _test(self, command: str, commit: str, label: str) -> Tried:
        """No edit mends a command that cannot be started, and it never counts as passing."""
        trials = (ScriptRun(command, commit, test=True, again=again) for again in count())
        while (run := self._floor.run(trial := next(trials))).not_run:
            detail = f"The test command could not be run after {label}: {run.not_run}"
            self._floor.halt(f"{trial.key}/halt", Outcome.incomplete("tests-not-run", detail))
        return run

    def _accept(self, key: str, revision: Revision, round_: int) -> None:
        self.revisions.append(
            structs.replace(revision, accepted=True, tests=Tests.PASSED if self._topic.test else None)
        )
        self._floor.post(key, LedgerSnapshot(round_, revisions=tuple(self.revisions)))

    def _done(self, key: str, built: Built) -> Built:
        self._floor.note(f"{key}/built", built)
        return built


def _mend(first: Ask, number: int, failed: Revision | None, fault: Sequence[Passage]) -> Ask:
    assert first.work
    told = (Passage(f"Your last attempt: {passage.heading}", passage.text) for passage in fault)
    paths = tuple(dict.fromkeys((*first.work.paths, *(failed.paths if failed else ()))))
    return replace(
        first, key=f"{first.key}/mend{number if number > 1 else ''}", commit=failed.commit if failed else first.commit,
        sees=replace(first.sees, passages=(*first.sees.passages, *told)), stage="mend",
        work=replace(first.work, paths=paths),
    )  # fmt: skip
