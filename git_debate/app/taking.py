"""Which debates `apply` takes fixes from.

A debate that only carries a blocker has no fix of its own. The debate that made one is applied in its place.
"""

import shlex
from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from git_debate.app.apply import Done, Request, apply, as_the_debate_has_it, standing_lines
from git_debate.app.debates import find_ended, latest_of_the_branch, opened_when_ended, wait_for_the_branch
from git_debate.app.fixes import Held, accepted_fix, is_fixed_by_a_revision, is_taken
from git_debate.app.frontend import Frontend
from git_debate.core.errors import UsageError
from git_debate.core.events import Applied
from git_debate.core.record import Record
from git_debate.core.text import one_line, place
from git_debate.core.topic import Change, Source
from git_debate.core.values import Claim
from git_debate.history import History
from git_debate.repo.git import Repository
from git_debate.repo.targets import current_branch
from git_debate.repo.trees import is_ancestor

UNCOMMITTED = (Source.STAGED, Source.WORKTREE)


class _Earlier(Struct, frozen=True):
    """The fixes that other debates hold for some work."""

    work: Change
    fixes: dict[str, Held]  # by the id that the user knows the fault under, or else by its key


def take_fixes(
    repo: Repository, part: str | None, request: Request, frontend: Frontend, say: Callable[..., None]
) -> Record:
    """Gives the debate that was applied last. What is done is said at once, since the next debate may be refused."""
    if part is None:
        wait_for_the_branch(repo, frontend)
    store, name = find_ended(repo, latest_of_the_branch(repo) if part is None else part, frontend)
    record = store.read(name)
    earlier = _Earlier(record.topic.change, _carried_fixes(repo, record, request) if store.is_ours(name) else {})
    if part is None and not earlier.fixes and _may_mean_the_branch(repo, record, request):
        earlier = _fixes_for_the_branch(repo, record)
    others = [(holder, _request_to(repo, holder, earlier, request)) for holder in _holders(earlier)]
    own = replace(request, only=tuple(id_ for id_ in request.only if id_ not in earlier.fixes))
    lacking = [each.claim for each in record.tally.blockers if each.id not in earlier.fixes]
    is_of_that_work = earlier.work == record.topic.change
    if not others or own.only or (not request.only and record.to_apply and is_of_that_work):
        with store.open(name) as debate:
            done = apply(repo, debate, own, frontend.tell)
            say(*done.lines)
            record = debate.record
    for holder, asked in others:
        with opened_when_ended(repo, holder.id, frontend) as debate:
            done = apply(repo, debate, asked, frontend.tell)
            say(f"The fix was made in {holder.id}.", *done.lines)
            record = debate.record
    lines = _as_the_branch_stands(repo, record, done, by_id=not others)
    if lines is None and others:
        lines = [*standing_lines(done.moved, (), False), *map(_still_blocks, lacking if is_of_that_work else ())]
    if lines := as_the_debate_has_it(record, done) if lines is None else lines:
        say(*lines)
    return record


def _as_the_branch_stands(repo: Repository, record: Record, done: Done, by_id: bool) -> list[str] | None:
    """As `status` would tell it. None if that says nothing of the work that got the fixes."""
    from git_debate.app.outlook import Push, outlook

    if done.branch is None or record.topic.format != "review":
        return None
    try:
        ahead = outlook(repo, None if done.branch == "HEAD" else done.branch, run_proofs=True)
    except UsageError:
        return None  # the fixes are applied all the same, and `status` names the cause
    base = ahead.change.base
    if base != repo.empty_tree and is_ancestor(repo, record.topic.change.head, base):
        return None
    # Where several debates have spoken, an id might be taken for another one's.
    ids = {objection.fault_key: objection.id for objection in record.tally.objections if by_id}
    keys = {blocker.fault.key for blocker in ahead.blockers}
    standing = [id_ for key, id_ in ids.items() if key in keys]
    others = [*ahead.secrets, *(blocker.claim for blocker in ahead.blockers if blocker.fault.key not in ids)]
    is_unread = ahead.push in (Push.UNREAD, Push.BLOCKED) and ahead.unread
    has_fixes_left = any(o.id in done.left and (not o.blocker or o.fault_key in keys) for o in record.tally.objections)
    lines = standing_lines(done.moved if is_unread else None, standing, has_fixes_left)
    return [*lines, *map(_still_blocks, others)]


def _still_blocks(claim: Claim) -> str:
    return f"This still blocks: {one_line(f'{place(claim.path, claim.line)} {claim.title}')}"


def aimed_at(repo: Repository, holder: Record, work: Change, request: Request) -> Request:
    """The request that puts a debate's fixes on this work, which need not be the work that it reviewed."""
    old = holder.topic.change
    is_same_branch = old.source is Source.COMMITS and old.branch is not None and old.branch == work.branch
    is_uncommitted = old.source in UNCOMMITTED and work.source in UNCOMMITTED
    if old == work or is_same_branch or is_uncommitted or request.here:
        return request
    if work.pull:
        from git_debate.repo.apply import no_branch_of_the_users

        raise no_branch_of_the_users(holder, work.pull)
    if work.branch and work.branch != current_branch(repo):
        raise UsageError(
            f"The fix is in {holder.id}, which did not review {work.branch}.",
            f"Run `git switch {shlex.quote(work.branch)}`, then apply again.",
        )
    return replace(request, here=True)


def _carried_fixes(repo: Repository, record: Record, request: Request) -> dict[str, Held]:
    if record.topic.change.source not in (Source.COMMITS, *UNCOMMITTED):
        return {}
    found = {}
    for objection in record.tally.blockers:
        is_wanted = objection.id in request.only or not request.only
        held = accepted_fix(repo, objection.fault_key) if objection.origin and is_wanted else None
        if held and held[0].id != record.id:
            found[objection.id] = held
    return found


def _may_mean_the_branch(repo: Repository, latest: Record, request: Request) -> bool:
    """The latest debate has nothing to offer, and another has fixed something."""
    if request.only or latest.topic.change.pull or (latest.to_apply and not latest.of(Applied)):
        return False
    if request.patch or request.branch is not None or latest.topic.change.branch not in (None, current_branch(repo)):
        return False
    others = [entry for entry in History(repo).entries() if entry.id != latest.id]
    return any(is_fixed_by_a_revision(each.objection) for entry in others for each in entry.sightings)


def _fixes_for_the_branch(repo: Repository, latest: Record) -> _Earlier:
    from git_debate.app.outlook import outlook

    standing = outlook(repo, current_branch(repo), run_proofs=True)
    found = {each.fault.key: accepted_fix(repo, each.fault.key) for each in standing.blockers}
    others = {key: held for key, held in found.items() if held and held[0].id != latest.id}
    left = {key: held for key, held in others.items() if not is_taken(repo, *held, standing.change.head)}
    return _Earlier(standing.change, left)


def _holders(earlier: _Earlier) -> list[Record]:
    """The oldest first, as their fixes were made."""
    by_name = {record.id: record for record, _ in earlier.fixes.values()}
    return sorted(by_name.values(), key=lambda record: record.opened.at)


def _request_to(repo: Repository, holder: Record, earlier: _Earlier, request: Request) -> Request:
    if request.patch or request.branch is not None:
        command = shlex.join(["git", "debate", "apply", holder.id, *request.flags])
        raise UsageError(f"The fix is in {holder.id}, which reviewed earlier commits.", f"Run `{command}`.")
    wanted = [objection.id for record, objection in earlier.fixes.values() if record.id == holder.id]
    # A fault may have been dismissed since, or fixed by hand, and then its fix is not taken.
    only = () if not request.only and _are_all_that_is_left(repo, holder, wanted) else tuple(wanted)
    return aimed_at(repo, holder, earlier.work, replace(request, only=only))


def _are_all_that_is_left(repo: Repository, holder: Record, wanted: Sequence[str]) -> bool:
    answered = {id_ for revision in holder.tally.revisions for id_ in revision.objections}
    brought_in = {objection.id for objection in holder.tally.faults_of_the_fixes}
    others = [each for each in holder.tally.objections if each.blocker and each.id in answered - brought_in - {*wanted}]
    return all(is_taken(repo, holder, objection) for objection in others)
