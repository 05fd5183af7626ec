"""How the work stands when triage ends, and the one command to run next."""

import shlex
from collections.abc import Sequence

from msgspec import Struct

from git_debate.app.outlook import Outlook, Push
from git_debate.app.taking import UNCOMMITTED
from git_debate.app.triage.items import Agenda, Item, Kind
from git_debate.app.triage.place import file_of
from git_debate.core.record import Record
from git_debate.core.text import count
from git_debate.core.topic import Change, Source
from git_debate.repo.git import Repository
from git_debate.repo.worktree import read_status
from git_debate.reports.next_step import NextStep
from git_debate.reports.plain import account


class Ending(Struct, frozen=True):
    line: str
    step: NextStep | None
    exit_code: int  # as that of a review


def ending(repo: Repository, name: str | None, agenda: Agenda, left: Sequence[Item]) -> Ending:
    work, outlook, latest = agenda.work, agenda.outlook, agenda.latest
    what = _named(work)
    blockers = [item for item in left if item.kind is Kind.BLOCKER]
    again = shlex.join(["git", "debate", "triage", *filter(None, [name])])
    if blockers and not any(item.is_undecided for item in left):
        return Ending(f"Blocked: {what} has {count(len(blockers), 'blocker')}.", _way_on(repo, blockers, again), 1)
    if left:
        line = f"Needs your decision: {what} has {count(len(left), 'open point')}."
        return Ending(line, NextStep("Go on later", again), 3)
    if outlook and outlook.blocker_count:
        line = f"Blocked: {_named(outlook.change)} has {count(outlook.blocker_count, 'blocker')}."
        return Ending(line, NextStep("Go through them", "git debate triage"), 1)
    if latest and not latest.outcome.finished and (outlook is None or outlook.unread or work.source in UNCOMMITTED):
        told = account(latest)
        return Ending(f"No blocker stands against {what} so far, but its review has not finished.", told.step, 4)
    if outlook and work.source is Source.COMMITS:
        return _of_a_clear_branch(repo, outlook)
    assert latest
    return Ending(f"No blocker stands against {what}.", _after_a_clear_debate(latest), 0)


def when_idle(agenda: Agenda) -> str:
    """An empty list says nothing for code that nobody has read."""
    if agenda.outlook and agenda.outlook.push is Push.UNREAD and agenda.work.source is Source.COMMITS:
        return f"Nothing to triage, but some of {_named(agenda.work)} has not been reviewed."
    return f"Nothing to triage: no blocker stands against {_named(agenda.work)}."


def _named(work: Change) -> str:
    if work.source in UNCOMMITTED:
        return "your staged work" if work.source is Source.STAGED else "your uncommitted work"
    return (work.source is Source.COMMITS and work.branch) or ("HEAD" if work.end == "HEAD" else work.target)


def _way_on(repo: Repository, blockers: Sequence[Item], again: str) -> NextStep:
    """An edit counts once it is in the work that is reviewed."""
    first = blockers[0]
    if first.record and (first.work.source is Source.PATCH or first.work.pull):
        return account(first.record).step
    if all(item.is_secret for item in blockers) and first.work.source is Source.COMMITS:
        start = "--root" if first.work.base == repo.empty_tree else first.work.base[:12]
        return NextStep("Revoke the secret, and take it out of the commits", f"git rebase -i {start}")
    edited = [item for item in blockers if _is_edited(repo, item)]
    if not edited:
        return NextStep("Go on later", again)
    if edited[0].work.source is Source.COMMITS:
        paths = dict.fromkeys(item.claim.path for item in edited if item.claim and item.claim.path)
        is_all = set(paths) >= set(read_status(repo).edited)
        return NextStep("Your edits count once they are committed", "git commit -a" if is_all else "git commit -p")
    if edited[0].work.source is Source.STAGED:
        return NextStep("Stage your edits, then have them checked", "git debate review --staged")
    return NextStep("Have your edits checked", "git debate review --worktree")


def _is_edited(repo: Repository, item: Item) -> bool:
    file = file_of(repo, item)
    if file is None:
        return False
    reviewed = "HEAD" if item.work.source is Source.COMMITS else item.work.head
    path = str(file.relative_to(repo.top.resolve()))
    now = repo.git.with_user_attributes().ask("hash-object", "--", path)
    return now != repo.git.ask("rev-parse", "--verify", "-q", f"{reviewed}:{path}")


def _of_a_clear_branch(repo: Repository, outlook: Outlook) -> Ending:
    line = f"No blocker stands against {_named(outlook.change)}"
    push = _push_command(repo, outlook)
    if outlook.push is Push.UNDECIDED and outlook.debate:
        told = account(outlook.debate)
        return Ending(told.headline, told.step, outlook.debate.outcome.exit_code)
    if outlook.push is not Push.UNREAD:
        return Ending(f"{line}.", NextStep("Push it", push) if push else None, 0)
    if outlook.gated and push:
        return Ending(f"{line}. What is new is reviewed before it is pushed.", NextStep("Push it", push), 0)
    review = shlex.join(["git", "debate", "review", "--quick", f"{outlook.new.base[:12]}..HEAD"])
    return Ending(f"{line}, but some of it has not been read.", NextStep("Review it", review), 0)


def _push_command(repo: Repository, outlook: Outlook) -> str | None:
    branch = outlook.change.branch
    if not (branch and outlook.remote) or outlook.push is Push.NOTHING:
        return None
    if repo.git.ask("rev-parse", "--verify", "-q", "@{push}"):
        return "git push"
    return shlex.join(["git", "push", "-u", outlook.remote, branch])


def _after_a_clear_debate(record: Record) -> NextStep | None:
    if record.topic.change.pull:
        return account(record).step
    commands = {Source.STAGED: "git commit", Source.WORKTREE: "git add -A && git commit"}
    command = commands.get(record.topic.change.source)
    return NextStep("Commit it", command) if command else None
