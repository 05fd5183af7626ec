"""Taking a debate's accepted fixes.

There is one path. The fixes are chosen, and replayed aside onto the target. If the result is not the very tree that was
accepted, its proofs and tests are run. Then it is published in one checked step.
"""

import shlex
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from msgspec import Struct

from git_debate.app.frontend import Frontend
from git_debate.core.errors import UsageError
from git_debate.core.events import Applied
from git_debate.core.policy import closing
from git_debate.core.record import Record
from git_debate.core.topic import Source
from git_debate.files import write_atomically
from git_debate.history import History
from git_debate.repo.git import Repository
from git_debate.repo.revisions import patch_between
from git_debate.repo.trees import require_commits
from git_debate.reports.next_step import next_command
from git_debate.store import Debate

if TYPE_CHECKING:
    from git_debate.app.apply_choice import Attempt
    from git_debate.repo.apply import Target, Targets
    from git_debate.repo.folding import Fold

_PATCH_FILE = "revisions.patch"


class Request(Struct, frozen=True):
    only: tuple[str, ...] = ()  # objections; empty is all
    branch: str | None = None
    here: bool = False
    patch: bool = False
    fixup: bool = False

    @property
    def places(self) -> list[str]:
        """The flags that send the fixes elsewhere than to the reviewed work."""
        given = {"--here": self.here, "--branch": self.branch is not None, "--patch": self.patch}
        return [flag for flag, is_given in given.items() if is_given]

    @property
    def flags(self) -> list[str]:
        """All but --only."""
        return [*self.places, *([] if self.branch is None else [self.branch]), *["--fixup"] * self.fixup]


class Done(Struct, frozen=True):
    lines: list[str]  # they say what was done, and nothing of how the work now stands
    left: tuple[str, ...] = ()  # the objections whose fixes were not taken
    branch: str | None = None  # the user's own that has the fixes; HEAD if it is detached
    moved: str | None = None  # the name of the work that got them, if that is not as it was reviewed


def apply_at_the_end(repo: Repository, debate: Debate, frontend: Frontend) -> bool:
    """For --commit. A refusal is reported, and leaves the outcome as it was."""
    try:
        done = apply(repo, debate, Request(), frontend.tell)
    except UsageError as error:
        frontend.tell(f"Not applied: {error.cause}", error.way_out, "")
        return False
    frontend.tell(*done.lines, *as_the_debate_has_it(debate.record, done), "")
    return True


def apply(repo: Repository, debate: Debate, request: Request, tell: Callable[[str], None]) -> Done:
    """`tell` is for what is under way."""
    from git_debate.app.apply_choice import Chooser, require_fixes
    from git_debate.repo.apply import Targets
    from git_debate.repo.folding import RevisionLine
    from git_debate.repo.publish import publishing

    record = debate.record
    _require_sense(record, request)
    require_fixes(record, request.only)
    if not (record.unapplied or (record.applied and record.tally.accepted)):
        branch = None if request.places else record.topic.change.branch
        is_of_commits = record.topic.change.source is Source.COMMITS
        said = [f"{record.id} has no accepted revision, so there is nothing to apply."]
        return Done(said, branch=branch if is_of_commits else None)
    _require_sound_fixes(record)
    require_commits(repo, record)
    line = RevisionLine(repo, record)
    with publishing(repo) as publisher:
        targets = Targets(repo, record, line, publisher)
        target = _target(targets, debate, request)
        chooser = Chooser(repo, record, line, target, request.only, request.flags, tell)
        if target.is_fixed and not chooser.has_nothing_to_do:
            raise UsageError(f"The branch {target.where} already exists.", "Choose a new name.")
        attempt = chooser.choose(_otherwise(targets))
        commit, advice = _commits(repo, record, attempt.placed, target, request.fixup)
        if attempt.placed:
            target.publish(commit)
    if _wants_a_patch(record, request):
        path = shlex.quote(target.where)
        said = [f"The revisions go on top of the reviewed {_kind(record)}:", f"  git apply {path}"]
        return Done([*said, *attempt.said], attempt.left)
    if not request.places:
        _record(targets, debate, target, attempt, commit)
    return Done(
        [_summary(record, request, target, attempt, commit), *attempt.said, *advice],
        attempt.left,
        branch=target.where if target.keeps_commits and request.branch is None else None,
        moved=target.where if attempt.placed and not target.ground.is_reviewed else None,
    )


def _require_sense(record: Record, request: Request) -> None:
    if request.places[1:]:
        raise UsageError(f"{request.places[0]} and {request.places[1]} exclude each other.", "Give one of them.")
    if request.fixup and request.patch:
        raise UsageError("--fixup and --patch exclude each other.", "Give one of them.")
    if request.fixup and record.topic.format != "review":
        raise UsageError(f"{record.id} reviewed no commit, so there is none to fix up.", "Leave out --fixup.")
    if record.topic.change.source is Source.COMMITS:
        return
    if request.branch is not None:
        raise UsageError("The reviewed work is in no commit, so there is no branch to make.", "Leave out --branch.")
    if request.fixup:
        raise UsageError("The reviewed work is in no commit, so there is none to fix up.", "Leave out --fixup.")


def _require_sound_fixes(record: Record) -> None:
    if faults := ", ".join(objection.id for objection in record.against_applying):
        step = next_command(record)
        has = "The accepted revision has a blocker of its own" if record.topic.is_review else "The code has a blocker"
        raise UsageError(
            f"{has}, {faults}, so nothing was changed.",
            f"{step.why}: `{step.command}`.",
        )


def _wants_a_patch(record: Record, request: Request) -> bool:
    return request.patch or (record.topic.change.source is Source.PATCH and not request.here)


def _kind(record: Record) -> str:
    return {Source.PATCH: "patch", Source.COMMITS: "commit"}.get(record.topic.change.source, "work")


def _target(targets: "Targets", debate: Debate, request: Request) -> "Target":
    from git_debate.repo.apply import Target
    from git_debate.repo.copies import as_reviewed

    if _wants_a_patch(debate.record, request):
        path = debate.folder / _PATCH_FILE
        patch_to = partial(patch_between, targets.repo, targets.change.head)
        return Target(str(path), as_reviewed(debate.record), lambda new: write_atomically(path, patch_to(new)), False)
    if request.here:
        return targets.current_branch()
    if request.branch is not None:
        return targets.new_branch(request.branch)
    return targets.reviewed_branch() if targets.change.source is Source.COMMITS else targets.uncommitted_work()


def _otherwise(targets: "Targets") -> str:
    if targets.change.source is not Source.COMMITS:
        return targets.by_diff
    command = f"git debate apply {shlex.quote(targets.record.id)} --branch NAME"
    if not targets.record.topic.is_review:
        return f"Run `{command}` and cherry-pick from that branch."
    return f"`git debate triage --fix` has a new fix made. Or run `{command}` and cherry-pick from that branch."


def _commits(
    repo: Repository, record: Record, placed: "Sequence[Fold]", target: "Target", fixup: bool
) -> tuple[str, list[str]]:
    """Gives the last of them, and what the user is to be told of them."""
    from git_debate.repo.copies import committed
    from git_debate.repo.fixups import fixups

    if not placed:
        return target.ground.commit, []
    signed = target.keeps_commits and repo.git.ask("config", "--type=bool", "commit.gpgsign") == "true"
    commit = partial(committed, repo, record, placed, target.ground)
    if not fixup:
        return commit(signed)[-1], []
    claims = [[o.claim for o in record.tally.objections if o.id in fold.objections] for fold in placed]
    found = fixups(repo, record.topic.change, target.ground.commit, list(zip(commit(), claims, strict=True)))
    lead = "Fold them in" if found.is_clean else "Fold them in, which may meet a conflict"
    return commit(signed, found.subjects)[-1], [f"{lead}:", f"  git rebase -i --autosquash {found.upstream}"]


def _summary(record: Record, request: Request, target: "Target", attempt: "Attempt", commit: str) -> str:
    at = f" at {commit[:12]}" if target.keeps_commits else ""
    fixes = f"fix{'es' if request.only[1:] else ''} of {', '.join(request.only)}"
    if attempt.placed:
        return f"Applied the {fixes if request.only else 'accepted revisions'} to {target.where}{at}."
    verb = "is" if len(request.only) == 1 else "are"
    return f"The {fixes if request.only else 'revisions'} {verb} already in {target.where}{at}."


def as_the_debate_has_it(record: Record, done: Done) -> list[str]:
    """How the work stands, where nothing later is known of it."""
    blockers = [o for o in record.tally.objections if o.blocker and not o.only_in_a_revision]
    standing = [objection.id for objection in blockers if objection.stands or objection.id in done.left]
    return standing_lines(done.moved, standing, bool(done.left))


def standing_lines(unread: str | None, blockers: Sequence[str], has_fixes_left: bool) -> list[str]:
    lines = [f"What is new in {unread} since the review has yet to be read."] if unread else []
    if blockers:
        lines.append(f"Blockers still stand: {', '.join(blockers)}.")
    return [*lines, "Another `apply` takes the fixes that are left."] if has_fixes_left else lines


def _record(targets: "Targets", debate: Debate, target: "Target", attempt: "Attempt", commit: str) -> None:
    revision, moved = targets.line.accepted.commit, not target.ground.is_reviewed
    if moved and not attempt.placed and target.keeps_commits and (within := targets.accepted_within(commit)):
        commit, moved = within, False
    if not (moved or attempt.left or target.keeps_commits):
        commit = revision  # which is kept, unlike the commits that edits were made from
    applied = Applied(revision, commit, target.where, attempt.left, attempt.left_commits, moved)
    known = [each for each in debate.record.of(Applied) if (each.revision, each.left) == (revision, applied.left)]
    if not attempt.placed and any(moved or not each.moved for each in known):
        return
    try:
        debate.write_documents()
        outcome = debate.record.submitted_outcome
        debate.append(applied)
        debate.append(closing(debate.record, outcome))
        debate.write_documents()
        History(targets.repo).remember(debate.record)
    except OSError as error:
        error.add_note("The revisions are applied. Free some space, then apply again to have that recorded.")
        raise
