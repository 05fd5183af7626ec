"""The seat `me`: its briefs are laid out as files, and its moves are handed in."""

import shlex
from pathlib import Path

from msgspec.structs import replace

from git_debate.core.errors import CallFailed, UsageError
from git_debate.core.events import Moved
from git_debate.core.parsed import Worked
from git_debate.core.replay import Ask
from git_debate.core.topic import Role
from git_debate.core.values import Fix, Reading, State, Verdict, Waiting
from git_debate.files import remove, write_atomically
from git_debate.repo.git import Repository
from git_debate.repo.scratch import checkout
from git_debate.reports.briefs import brief
from git_debate.reports.rendering import render
from git_debate.seats.base import Reply
from git_debate.secrets import masked
from git_debate.store import Debate
from git_debate.turns.calls import Calls, checked
from git_debate.turns.own_work import OwnWork
from git_debate.turns.revising import answered_with_revise

_AGAIN = "Mend it, then hand it in again."


class Desk:
    def __init__(self, repo: Repository, debate: Debate, calls: Calls) -> None:
        self.repo, self._debate, self._calls = repo, debate, calls
        self._topic = debate.record.topic
        self._own = OwnWork(repo, self._topic.change, debate.record.id)

    def lay_out(self, ask: Ask) -> Path:
        """Write the brief, and the files that it points to."""
        path = self._path(ask)
        notes = path.with_suffix("")
        remove(notes)
        notes.mkdir()
        text = brief(self._topic, ask, self._calls.material(ask, notes))
        command = shlex.join(["git", "debate", "move", self._debate.record.id, "--key", ask.key, "--file", "FILE"])
        preface = render("documents/me", topic=self._topic, ask=ask, command=command)
        write_atomically(path, f"{preface}\n{text}".encode(errors="replace"))
        if not any(notes.iterdir()):
            notes.rmdir()
        return path

    def hand_in(self, ask: Ask, text: str) -> None:
        """Store the move. A refusal stores nothing, and leaves the turn open."""
        try:
            reply = checked(Reply(text))
        except CallFailed as failure:
            raise UsageError(f"The move cannot be used: {failure}.", _AGAIN) from failure
        with checkout(self.repo, ask.commit) as scratch:
            move = self._calls.interpret(ask, reply, scratch)
        if fault := _fault(ask, move):
            raise UsageError(f"The move cannot be used. {fault}", _AGAIN)
        if ask.may_edit and not move.revision:
            move = self._with_own_work(ask, move)
        if ask.role is Role.AUTHOR and self._topic.format == "review" and not move.revision:
            move = replace(move, notes=(*move.notes, *self._own.left_out(ask)))
        self._debate.append(ask.started(self._topic))
        self._debate.append(move)
        for leftover in (path := self._path(ask), path.with_suffix(""), self.draft(ask)):
            remove(leftover)
        if not any(path.parent.iterdir()):
            path.parent.rmdir()

    def draft(self, ask: Ask) -> Path:
        """Where a move that is not yet accepted is kept."""
        return self._path(ask).with_suffix(".draft.md")

    def keep_draft(self, ask: Ask, text: str) -> Path:
        write_atomically(self.draft(ask), masked(text).encode(errors="replace"))
        return self.draft(ask)

    def has_the_revisions(self) -> bool:
        """Whether the user's work holds all that was accepted, so that applying it moves nothing."""
        accepted = self._debate.record.tally.accepted
        return accepted is not None and self._own.holds(accepted)

    def _path(self, ask: Ask) -> Path:
        path = self._debate.folder / Waiting(ask.key, ask.role, ask.round).brief
        if path.parent.is_symlink():
            path.parent.unlink()
        path.parent.mkdir(exist_ok=True)
        return path

    def _with_own_work(self, ask: Ask, move: Moved) -> Moved:
        if move.notes:  # its edit blocks did not apply
            raise UsageError(" ".join(move.notes), _AGAIN)
        fixes = answered_with_revise(ask, move.reading)
        if not fixes and (not ask.work or move.read_as(Worked).declined):
            return move
        if revision := self._own.revision(ask, move.reading):
            return replace(move, revision=revision, notes=tuple(self._calls.weakenings(ask.commit, revision.commit)))
        if ask.work or any(objection.fix not in (Fix.UNJUDGED, Fix.APPROVED) for objection in fixes):
            raise self._own.nothing_new(ask)
        return move


def _fault(ask: Ask, move: Moved) -> str:
    """A model's unreadable reply costs it a retry or a round. A person is simply told."""
    if not isinstance(reading := move.parsed, Reading):
        return move.fault
    if ask.role is Role.REVIEWER:
        return "" if reading.verdict else "It has no usable VERDICT line."
    known = {objection.id for objection in ask.sees.objections}
    if unknown := [response.id for response in reading.responses if response.id not in known]:
        return f"This turn has no objection {unknown[0]} to answer."
    still_open = [objection.id for objection in ask.sees.objections if objection.state is State.OPEN]
    if still_open and not reading.responses and reading.verdict is not Verdict.NEEDS_USER:
        return f"It answers none of {', '.join(still_open)} with revise, rebut or concede."
    return ""
