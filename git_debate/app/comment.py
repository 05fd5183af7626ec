"""Posting a review that was held in this clone on its pull request."""

import dataclasses
import os
from collections.abc import Iterator, Sequence
from itertools import islice

from msgspec import Struct
from msgspec.structs import replace

from git_debate.app.comment_text import comment_on
from git_debate.app.debates import latest_first
from git_debate.app.evidence import with_known_blockers
from git_debate.app.fates import Fates
from git_debate.app.frontend import Frontend
from git_debate.app.other_reviews import OtherReviews
from git_debate.app.pull_memory import pull_of
from git_debate.app.reports import read_patches
from git_debate.core import policy
from git_debate.core.dismissals import undismissed
from git_debate.core.errors import UsageError
from git_debate.core.record import Record
from git_debate.core.text import one_line
from git_debate.core.topic import Change
from git_debate.forges import pulls, sites
from git_debate.forges.base import Forge, ForgeError, Kind, Pull, Site, State
from git_debate.forges.posting import Poster
from git_debate.history import History
from git_debate.repo import leaks
from git_debate.repo.bases import lookup
from git_debate.repo.git import Repository
from git_debate.repo.revisions import changed_paths, tree_of
from git_debate.repo.trees import all_present, fingerprint, is_ancestor
from git_debate.reports.plain import Answer
from git_debate.store import Store

_MAX_DEBATES = 10  # among which one on the head is looked for
_MAX_COMMITS = 100  # among which the base of a rebased change is looked for
_ONLY_A_PART = "**Only a part of this pull request was debated. The verdict says nothing of the rest.**"


class Request(Struct, frozen=True):
    named: bool  # whether the user has named the debate
    number: int | None
    repository: str | None
    inline: bool
    status: bool


def comment_text(repo: Repository, record: Record) -> str:
    return comment_on(repo, with_known_blockers(repo, record), read_patches(repo, record))


def post_comment(repo: Repository, record: Record, request: Request, frontend: Frontend) -> str:
    """Gives the comment's address. What cannot be posted beside the comment is told, and is no error."""
    reviewed = pull_of(repo, record)
    if reviewed and not request.repository and request.number in (None, reviewed.number):
        forge = sites.connect_to(os.environ, Site(Kind(reviewed.forge), reviewed.api, reviewed.repository))
        request = replace(request, number=reviewed.number)
    else:
        forge = sites.connect(os.environ, repo, request.repository)
    # A review that repeats an earlier debate leaves no new one, so the latest need not be the one that is meant.
    debates = [record] if request.named else [record, *_earlier_reviews(repo, record)]
    pull = forge.pull(request.number or _number_of(repo, record, debates, forge))
    pulls.require_open(pull)
    start = _start_of(repo, forge, pull)
    record = _as_pushed(repo, debates, pull, start)
    patches = read_patches(repo, record)
    whole = _is_whole(repo, record, pull, start)
    # A blocker in an earlier commit of the pull request counts too, although the debated change does not bring it.
    record = with_known_blockers(repo, record, [start] if all_present(repo, [start]) else [])
    fates = Fates(repo, record, pull.head, whole, proving=record.topic)
    others = OtherReviews(repo, forge, pull, start, fates)
    record = others.bearing_on(record)
    caveats = [*others.notices("Then run `git debate comment` again."), *([] if whole else [_ONLY_A_PART])]
    hidden = others.hidden_list
    poster = Poster(forge, pull)
    address = poster.keep(hidden + comment_on(repo, record, patches, caveats, used=len(hidden)))
    if others.standing:
        frontend.tell(f"Another review's blocker stands on pull request {pull.number}. The comment has the way out.")
    if request.inline:
        lines_are_the_same = pull.head == record.topic.change.head or bool(record.recalled_for and not record.applied)
        try:
            poster.inline(record, patches, fates, add=lines_are_the_same)
        except ForgeError as error:
            frontend.tell(f"The objections are in that comment, but not all on their lines. {error}")
    if request.status:
        try:
            _set_status(forge, pull, record, whole, address, others.are_dismissed)
        except UsageError as error:
            frontend.tell(f"The commit status is not set. {error}")
    return address


def _earlier_reviews(repo: Repository, latest: Record) -> list[Record]:
    others = (record for record in latest_first(Store(repo)) if record.id != latest.id)
    return list(islice((record for record in others if record.topic.format == "review"), _MAX_DEBATES))


def _number_of(repo: Repository, latest: Record, debates: Sequence[Record], forge: Forge) -> int:
    open_heads = list(forge.open_heads())
    heads = latest.heads
    pushed = {head for _, head in open_heads}
    here = lookup(repo, "HEAD")
    if pushed.isdisjoint(heads) and here and here in pushed and _bearing_on(repo, debates, here):
        heads.append(here)
    # A colleague's head is not checked out. Only the latest debate counts for it, or any old one could be posted.
    if pushed.isdisjoint(heads):
        heads += [head for head in pushed if _has_its_files(repo, latest, head) and _bearing_on(repo, [latest], head)]
    return pulls.number_at(open_heads, heads)


def _has_its_files(repo: Repository, record: Record, head: str) -> bool:
    """A cheap test that rules out most of a busy repository's pull requests."""
    change = record.topic.change
    if not all_present(repo, [change.base, head]):
        return False
    return not set(changed_paths(repo, change.base, head)).isdisjoint(file.path for file in change.files)


def _start_of(repo: Repository, forge: Forge, pull: Pull) -> str:
    base = forge.merge_base(pull)
    if not all_present(repo, [base, pull.head]):
        return base
    return repo.git.ask("merge-base", base, pull.head) or base


def _set_status(forge: Forge, pull: Pull, record: Record, whole: bool, address: str, dismissed: bool) -> None:
    passes = policy.may_go(record.outcome, blocked=None, tolerated=())
    if passes and not whole:
        raise UsageError("Only a part of the pull request has passed.", f"Run `git debate review --pr {pull.number}`.")
    # A job or a colleague may know of a blocker that this clone does not.
    failed = pulls.failed_status(forge, pull)
    is_lifted = failed and dismissed and failed.description.startswith(Answer.BLOCKED)
    if failed and failed.url != address and not is_lifted:
        if not passes:
            return
        raise UsageError(
            f"Another review has failed this commit ({one_line(failed.description, 140)}), and that stands.",
            "Push a fix, or have that review's objections ruled on where it was held.",
        )
    pulls.set_status(forge, pull, State.SUCCESS if passes else State.FAILURE, pulls.status_line(record), address)


def _is_whole(repo: Repository, record: Record, pull: Pull, start: str) -> bool:
    """Whether the debated change holds all of the pull request's, which begins at `start`."""
    change = record.recalled_for or record.topic.change
    if change.paths or change.patch:
        return False
    if change.base == start:
        return True
    if not all_present(repo, [change.base, start, pull.head]) or not is_ancestor(repo, change.base, start):
        return False
    # From an older base, a line that the pull request changes back is in no diff.
    return set(changed_paths(repo, change.base, start)).isdisjoint(changed_paths(repo, start, pull.head))


def _as_pushed(repo: Repository, debates: Sequence[Record], pull: Pull, start: str) -> Record:
    if record := _bearing_on(repo, debates, pull.head, [start]):
        return record
    way_out = "Push what was debated, or review that commit with --no-cache."
    if debates[0].topic.change.pull:
        way_out = f"Run `git debate review --pr {pull.number}`, which reads what is new."
    raise UsageError(
        f"{debates[0].id} did not judge {pull.head[:12]}, the head of pull request {pull.number}.", way_out
    )


def _bearing_on(repo: Repository, debates: Sequence[Record], head: str, bases: Sequence[str] = ()) -> Record | None:
    """The first that has judged this commit's change. A pass that rests on applied revisions holds only with them."""
    for record in debates:
        # A commit that was debated from another base may make the same change from this one.
        is_the_very_change = head in record.heads and record.topic.change.base in bases
        equal = None if is_the_very_change else _for_equal_change(repo, record, head, bases)
        if equal and equal.recalled_for and (head not in record.heads or equal.recalled_for.base in bases):
            return equal
        if head in record.heads:
            unapplied = record.applied and head != record.applied.commit
            return policy.as_submitted(record) if unapplied else record
    return None


def _for_equal_change(repo: Repository, record: Record, head: str, bases: Sequence[str]) -> Record | None:
    """The debate as it bears on a commit that makes the same change, as after an amended message or a rebase."""
    history = History(repo)
    entry = next((entry for entry in history.entries() if entry.id == record.id), None)
    if not entry or not record.outcome.finished:
        return None
    for change in _changes_up_to(repo, record.topic.change, head, bases):
        if not (found := entry.bearing_on(record, fingerprint(repo, change, head))):
            continue
        # Equal diffs can differ in the secrets that their commits hold.
        secrets = leaks.in_history(repo, [change.base], head, change.paths, record.opened.given.findings)
        if undismissed(secrets, history.dismissals()):
            return None
        commits = int(repo.git.text("rev-list", "--count", f"{change.base}..{head}"))
        return dataclasses.replace(found, recalled_for=replace(change, commits=commits))
    return None


def _changes_up_to(repo: Repository, old: Change, head: str, bases: Sequence[str]) -> Iterator[Change]:
    if old.patch or not all_present(repo, [old.base, head]):
        return
    line = repo.git.text("rev-list", "--first-parent", f"--max-count={_MAX_COMMITS}", head, f"^{old.base}").split()
    tree = tree_of(repo, head)
    present = [base for base in bases if all_present(repo, [base])]
    for base in dict.fromkeys([*present, old.base, *line[1:]]):
        yield replace(old, base=base, head=head, tree=tree)
