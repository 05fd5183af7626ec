"""The seat `me`: its briefs are written to files, and its moves are handed in with the edits that the user made."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from git_debate.core.errors import CallFailed, UsageError
from git_debate.core.events import Moved
from git_debate.core.intentions import notes_on_quotes
from git_debate.core.parsed import Worked
from git_debate.core.replay import Ask
from git_debate.core.text import shown_path
from git_debate.core.topic import Change, Role, Source, Topic
from git_debate.core.values import Commit, Fix, ParsedReply, Revision, State, Verdict, Waiting
from git_debate.files import remove, write_atomically
from git_debate.repo.bases import lookup
from git_debate.repo.diffs import read_diff
from git_debate.repo.git import Repository
from git_debate.repo.leaks import in_diffs
from git_debate.repo.revisions import changed_paths, keep, tree_of
from git_debate.repo.trees import is_ancestor
from git_debate.repo.worktree import read_status, write_tree
from git_debate.reports.briefs import brief
from git_debate.reports.templates import render
from git_debate.seats.base import Reply
from git_debate.secrets import masked
from git_debate.store import Debate
from git_debate.turns.calls import Calls, checked
from git_debate.turns.diffs import Diffs
from git_debate.turns.revisions import answered_with_revise, revision_of
from git_debate.turns.series import SeriesMaker

_AGAIN = "Mend it, then hand it in again."


class ManualSeat:
    def __init__(self, repo: Repository, debate: Debate, calls: Calls) -> None:
        self.repo = repo
        self._debate = debate
        self._calls = calls
        self._topic = debate.record.topic

    def _user_work(self, review: Topic | None = None) -> "_UserWork":
        diffs = self._calls.within(review).diffs
        return _UserWork(self.repo, review or self._topic, self._debate.record.id, diffs, self._topic)

    def write_brief(self, ask: Ask) -> Path:
        """Write the brief, and the files that it points to."""
        path = self._path(ask)
        folder = path.with_suffix("")
        remove(folder)
        folder.mkdir()
        calls = self._calls.within(ask.review)
        known = calls.known_values(ask)
        material = calls.material(ask, folder, known)
        text = masked(brief(ask.review or self._topic, ask, material), known, ())
        command = shlex.join(["git", "debate", "move", self._debate.record.id, "--key", ask.key, "--file", "FILE"])
        work = self._user_work(ask.review)
        lacks = ask.may_edit and work.lacks(ask)
        catch_up = work.catch_up(ask) if lacks else None
        preface = render("documents/me", topic=self._topic, ask=ask, command=command, lacks=lacks, catch_up=catch_up)
        write_atomically(path, f"{preface}\n{text}".encode(errors="replace"))
        if not any(folder.iterdir()):
            folder.rmdir()
        return path

    def submit(self, ask: Ask, text: str) -> None:
        """Store the move. A refusal stores nothing, and leaves the turn open."""
        try:
            reply = checked(Reply(text))
        except CallFailed as failure:
            raise UsageError(f"The move cannot be used: {failure}.", _AGAIN) from failure
        calls = self._calls.within(ask.review)
        with calls.checkout(ask) as scratch:
            move = calls.interpret(ask, reply, scratch)
        if fault := _fault(ask, move):
            raise UsageError(f"The move cannot be used. {fault}", _AGAIN)
        if ask.may_edit and not move.revision:
            move = self._with_user_work(ask, move)
        if ask.role is Role.AUTHOR and self._topic.format == "review" and not move.revision:
            notes = self._user_work().undebated_notes(ask)
            move = replace(move, notes=(*move.notes, *notes))
        self._debate.append(ask.started(self._topic))
        self._debate.append(move)
        self._remove_files(ask)

    def draft(self, ask: Ask) -> Path:
        """Where a move that is not yet accepted is kept."""
        return self._path(ask).with_suffix(".draft.md")

    def keep_draft(self, ask: Ask, text: str) -> Path:
        path = self.draft(ask)
        write_atomically(path, masked(text, self._calls.known_values(ask)).encode(errors="replace"))
        return path

    def has_the_revisions(self) -> bool:
        """Whether the user's work holds all that was accepted, so that applying it moves nothing."""
        accepted = self._debate.record.tally.accepted
        return accepted is not None and self._user_work().holds(accepted)

    def _path(self, ask: Ask) -> Path:
        waiting = Waiting(ask.key, ask.role, ask.round)
        path = self._debate.folder / waiting.brief
        if path.parent.is_symlink():
            path.parent.unlink()
        path.parent.mkdir(exist_ok=True)
        return path

    def _remove_files(self, ask: Ask) -> None:
        path = self._path(ask)
        remove(path)
        remove(path.with_suffix(""))
        remove(self.draft(ask))
        if not any(path.parent.iterdir()):
            path.parent.rmdir()

    def _with_user_work(self, ask: Ask, move: Moved) -> Moved:
        """For a move whose text made no revision, take the edits from the user's own work."""
        on_quotes = notes_on_quotes(move.reading)
        if problems := [note for note in move.notes if note not in on_quotes]:
            # These say why its edit blocks did not apply.
            raise UsageError(" ".join(problems), _AGAIN)
        fixes = answered_with_revise(ask, move.reading)
        claims_edit = bool(fixes) or (ask.work is not None and not move.read_as(Worked).declined)
        if not claims_edit:
            return move
        if revision := self._user_work(ask.review).revision(ask, move.reading):
            weakenings = self._calls.weakenings(ask.commit, revision.commit)
            known = self._calls.known_values(ask)
            commits = tuple(replace(each, subject=masked(each.subject, known)) for each in revision.commits)
            return replace(move, revision=replace(revision, commits=commits), notes=(*move.notes, *weakenings))
        fixed_earlier = all(objection.fix in (Fix.UNJUDGED, Fix.APPROVED) for objection in fixes)
        if ask.work or not fixed_earlier:
            raise self._user_work(ask.review).nothing_new(ask)
        return move


def _fault(ask: Ask, move: Moved) -> str:
    """A model's unreadable reply costs it a retry or a round. A person is simply told."""
    reply = move.parsed
    if not isinstance(reply, ParsedReply):
        return move.fault
    if ask.role is Role.REVIEWER:
        return "" if reply.verdict else f"It {reply.fault or 'has no usable VERDICT line'}."
    known = {objection.id for objection in ask.sees.objections}
    for response in reply.responses:
        if response.id not in known:
            return f"This turn has no objection {response.id} to answer."
    still_open = [o.id for o in ask.sees.objections if o.blocker and o.state is State.OPEN]
    if still_open and not reply.responses and reply.verdict is not Verdict.NEEDS_USER:
        return f"It answers none of {', '.join(still_open)} with revise, rebut, contest, intended or concede."
    return ""


@dataclass(frozen=True)
class _UserWork:
    """The branch, index or work tree that the change came from, in which the user makes their edits."""

    repo: Repository
    topic: Topic
    debate_id: str
    diffs: Diffs
    opened: Topic  # the debate's own, whose head is the user's work. That of a plan's review is a commit of ours

    @property
    def change(self) -> Change:
        return self.topic.change

    def revision(self, ask: Ask, reply: ParsedReply) -> Revision | None:
        """What the user's work has gained over the commit under debate."""
        commits = self._committed(ask, reply) if self._on_a_branch else self._uncommitted(ask, reply)
        if not commits:
            return None
        keep(self.repo, self.debate_id, commits[-1].id)
        return revision_of(self.repo, self.change, ask, commits)

    def lacks(self, ask: Ask) -> bool:
        """Whether the commit under debate holds edits that the tool made, and that the user's work does not have."""
        own = self.opened.change.head
        if ask.commit == own:
            return False
        if self._on_a_branch:
            tip = self._tip()
            return not (tip and is_ancestor(self.repo, ask.commit, tip))
        tree = self._uncommitted_tree()
        if not tree:
            return False
        return not set(changed_paths(self.repo, own, ask.commit)) <= set(changed_paths(self.repo, own, tree))

    def catch_up(self, ask: Ask) -> str | None:
        """The command that gives the user's branch the commit under debate."""
        tip = self._tip() if self._on_a_branch else None
        if not tip:
            return None
        how = "--ff-only" if is_ancestor(self.repo, tip, ask.commit) else "--no-edit"
        return f"git merge {how} {ask.commit[:12]}"

    def undebated_notes(self, ask: Ask) -> list[str]:
        """A note, if the user's work has moved on in a turn that revises nothing."""
        tree = self._branch_tree() if self._on_a_branch else self._uncommitted_tree()
        if tree in (None, self.change.tree, tree_of(self.repo, ask.commit)):
            return []
        return [f"The author's own work has changes that no revise answers for. Only {ask.commit[:12]} is debated."]

    def holds(self, revision: Revision) -> bool:
        if not self._on_a_branch:
            return self._uncommitted_tree() == revision.tree
        tip = self._tip()
        if not tip:
            return False
        return is_ancestor(self.repo, revision.commit, tip)

    def nothing_new(self, ask: Ask) -> UsageError:
        by_source = {
            Source.COMMITS: (self._branch, "Commit your edits there"),
            Source.STAGED: ("the index", "Stage your edits"),
            Source.WORKTREE: ("the work tree", "Make your edits there"),
        }
        otherwise = ("the move", "Put an edit block in it for each edit")
        where, how = by_source.get(self.change.source, otherwise)
        cause = f"The move claims an edit, but {where} holds nothing new since {ask.commit[:12]}."
        return UsageError(cause, f"{how}, then hand the move in again.")

    @property
    def _on_a_branch(self) -> bool:
        return self.change.source is Source.COMMITS

    @property
    def _branch(self) -> str:
        return self.change.branch or "HEAD"

    def _tip(self) -> str | None:
        ref = f"refs/heads/{self.change.branch}" if self.change.branch else "HEAD"
        return lookup(self.repo, ref)

    def _branch_tree(self) -> str | None:
        if not self.change.branch:
            return None
        tip = self._tip()
        return tree_of(self.repo, tip) if tip else None

    def _uncommitted_tree(self) -> str | None:
        if self.change.source not in (Source.STAGED, Source.WORKTREE):
            return None
        staged_only = self.change.source is Source.STAGED
        return write_tree(self.repo, read_status(self.repo), staged_only)

    @property
    def _series(self) -> SeriesMaker:
        return SeriesMaker(self.repo, self.topic, self.debate_id)

    def _committed(self, ask: Ask, reply: ParsedReply) -> list[Commit]:
        tip = self._tip()
        if not tip or not is_ancestor(self.repo, ask.commit, tip):
            raise self._diverged(ask)
        if not self._is_new(ask, tree_of(self.repo, tip)):
            return []
        return [self._work(ask, tip)] if ask.work else self._series.of_commits(ask, reply, tip)

    def _work(self, ask: Ask, commit: str) -> Commit:
        return Commit(commit, (), changed_paths(self.repo, ask.commit, commit))

    def _diverged(self, ask: Ask) -> UsageError:
        short = ask.commit[:12]
        if ask.commit == self.opened.change.head:
            how = f"after an amend: `git reset --soft {short}`, then commit"
        else:
            # The tool made that commit, so a reset would turn the user's next one into its undoing.
            how = f"`git merge {short}`, or write them as edit blocks"
        return UsageError(
            f"{self._branch} does not build on {short}, the commit under debate.",
            f"Put your edits in new commits on top of it ({how}), and hand the move in again.",
        )

    def _uncommitted(self, ask: Ask, reply: ParsedReply) -> list[Commit]:
        tree = self._uncommitted_tree()
        if not tree or not self._is_new(ask, tree):
            return []
        if not self.opened.is_review and self.lacks(ask):
            raise UsageError(
                f"Your files lack what was built up to {ask.commit[:12]}, so taking them would undo that.",
                "Write your edits as edit blocks, and hand the move in again.",
            )
        if ask.work:
            return [self._series.of_work(ask.work, tree)]
        # The edits are in the user's files already, so what is debated must hold them all.
        return self._series.of_tree(ask, reply, tree, whole=True).commits

    def _is_new(self, ask: Ask, tree: str) -> bool:
        """Whether this tree holds edits for this turn. It is refused if they add a secret."""
        diffs = read_diff(self.repo, ask.commit, tree)
        for secret in in_diffs(diffs):
            raise UsageError(
                f"Your edits add a secret to {shown_path(secret.path or '')}.",
                "Take it out, also of any commit that holds it, then hand the move in again.",
            )
        if not diffs:
            return False
        if ask.work:
            return tree != tree_of(self.repo, ask.work.parent)
        if why := self.diffs.why_unreadable(ask.commit, tree):
            raise UsageError(
                f"Your edits cannot be taken: {why}.",
                "Hand in only the fixes, and review the rest as a change of its own.",
            )
        return True
