"""The seat `me`: its briefs are laid out as files, and its moves are handed in."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from git_debate.core.errors import CallFailed, UsageError
from git_debate.core.events import Moved
from git_debate.core.parsed import Worked
from git_debate.core.replay import Ask
from git_debate.core.text import shown_path
from git_debate.core.topic import Change, Role, Source
from git_debate.core.values import Commit, Fix, Objection, ParsedReply, Revision, State, Verdict, Waiting
from git_debate.files import remove, write_atomically
from git_debate.repo.diffs import read_diff
from git_debate.repo.git import Repository
from git_debate.repo.leaks import in_diffs
from git_debate.repo.revisions import changed_paths, commit_revision, commit_work, keep, tree_of
from git_debate.repo.scratch import checkout
from git_debate.repo.targets import lookup
from git_debate.repo.trees import is_ancestor
from git_debate.repo.worktree import read_status, write_tree
from git_debate.reports.briefs import brief
from git_debate.reports.templates import render
from git_debate.seats.base import Reply
from git_debate.secrets import masked
from git_debate.store import Debate
from git_debate.turns.calls import Calls, checked
from git_debate.turns.revisions import Reviser, answered_with_revise

_AGAIN = "Mend it, then hand it in again."


class ManualSeat:
    def __init__(self, repo: Repository, debate: Debate, calls: Calls) -> None:
        self.repo, self._debate, self._calls = repo, debate, calls
        self._topic = debate.record.topic
        self._own = OwnWork(repo, self._topic.change, debate.record.id)

    def write_brief(self, ask: Ask) -> Path:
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

    def submit(self, ask: Ask, text: str) -> None:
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
    if not isinstance(reading := move.parsed, ParsedReply):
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


@dataclass(frozen=True)
class OwnWork:
    repo: Repository
    change: Change
    debate_id: str

    def revision(self, ask: Ask, reading: ParsedReply) -> Revision | None:
        """What the user's work has gained over the commit under debate."""
        fixes = answered_with_revise(ask, reading)
        if not (commit := self._committed(ask) if self._on_a_branch else self._uncommitted(ask, fixes)):
            return None
        keep(self.repo, self.debate_id, commit)
        paths = changed_paths(self.repo, ask.commit, commit)
        if fixes:
            with checkout(self.repo, commit) as scratch:
                fixes = Reviser(self.repo, self.change, self.debate_id).fixes(ask, reading, scratch, paths)
        ids = tuple(objection.id for objection in fixes)
        return Revision(
            commit, tree_of(self.repo, commit), ids, paths, commits=(Commit(commit, ids, paths),),
            differs=changed_paths(self.repo, self.change.head, commit),
        )  # fmt: skip

    def left_out(self, ask: Ask) -> list[str]:
        """A note, if the user's work has moved on in a turn that revises nothing."""
        tip = self._tip() if self.change.branch else None
        tree = (tip and tree_of(self.repo, tip)) if self._on_a_branch else self._tree()
        if tree in (None, self.change.tree, tree_of(self.repo, ask.commit)):
            return []
        return [f"The author's own work has changes that no revise answers for. Only {ask.commit[:12]} is debated."]

    def holds(self, revision: Revision) -> bool:
        if self._on_a_branch:
            return bool(tip := self._tip()) and is_ancestor(self.repo, revision.commit, str(tip))
        return self._tree() == revision.tree

    def nothing_new(self, ask: Ask) -> UsageError:
        where, how = {
            Source.COMMITS: (self._branch, "Commit your edits there"),
            Source.STAGED: ("the index", "Stage your edits"),
            Source.WORKTREE: ("the work tree", "Make your edits there"),
        }.get(self.change.source, ("the move", "Put an edit block in it for each edit"))
        cause = f"The move claims an edit, but {where} holds nothing new since {ask.commit[:12]}."
        return UsageError(cause, f"{how}, then hand the move in again.")

    @property
    def _on_a_branch(self) -> bool:
        return self.change.source is Source.COMMITS

    @property
    def _branch(self) -> str:
        return self.change.branch or "HEAD"

    def _tip(self) -> str | None:
        return lookup(self.repo, f"refs/heads/{self.change.branch}" if self.change.branch else "HEAD")

    def _tree(self) -> str | None:
        if self.change.source not in (Source.STAGED, Source.WORKTREE):
            return None
        return write_tree(self.repo, read_status(self.repo), self.change.source is Source.STAGED)

    def _committed(self, ask: Ask) -> str | None:
        tip = self._tip()
        if not tip or not is_ancestor(self.repo, ask.commit, tip):
            # Where the tool made that commit, a reset would turn the user's next one into its undoing.
            short, amended = ask.commit[:12], ask.commit == self.change.head
            how = f"after an amend: `git reset --soft {short}`, then commit" if amended else f"`git merge {short}`"
            raise UsageError(
                f"{self._branch} does not build on {ask.commit[:12]}, the commit under debate.",
                f"Put your edits in new commits on top of it ({how}), and hand the move in again.",
            )
        return tip if self._is_new(ask, tree_of(self.repo, tip)) else None

    def _uncommitted(self, ask: Ask, fixes: Sequence[Objection]) -> str | None:
        if not (tree := self._tree()) or not self._is_new(ask, tree):
            return None
        if ask.work:
            return commit_work(self.repo, self.debate_id, ask.work.parent, tree, ask.work.subject)
        return commit_revision(self.repo, self.debate_id, ask.commit, tree, fixes)

    def _is_new(self, ask: Ask, tree: str) -> bool:
        diffs = read_diff(self.repo, ask.commit, tree)
        for secret in in_diffs(diffs):
            raise UsageError(
                f"Your edits add a secret to {shown_path(secret.path or '')}.",
                "Take it out, also of any commit that holds it, then hand the move in again.",
            )
        return bool(diffs) and not (ask.work and tree == tree_of(self.repo, ask.work.parent))
