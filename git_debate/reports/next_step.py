"""The one command to run next."""

import re
import shlex

from msgspec import Struct

from git_debate.core.budget import overspent
from git_debate.core.events import Applied
from git_debate.core.record import Record
from git_debate.core.topic import Change, PullRequest, Source, Topic
from git_debate.core.values import Decision, Status, Tests


class NextStep(Struct, frozen=True):
    why: str
    command: str


def next_command(record: Record) -> NextStep:
    outcome, tally, name = record.outcome, record.tally, shlex.quote(record.id)
    if outcome.status is Status.WAITING:
        return NextStep("Read what is wanted, then hand in each move", f"git debate next {name}")
    if outcome.status is Status.INCOMPLETE:
        return _unfinished(record, name)
    if outcome.status is Status.ESCALATED:
        return _escalated(record, name)
    pull = (record.recalled_for or record.topic.change).pull
    if pull and not pull.in_ci:
        return _for_a_pull_request(record, pull, name)
    if outcome.reason == "known-blocker" and not tally.blockers:
        return NextStep("See which they are", "git debate status")
    if faults := ",".join(objection.id for objection in record.against_applying):
        why = "Have the author mend the revision, or --dismiss a blocker that is wrong"
        return NextStep(why, f"git debate rule {name} --uphold {faults}")
    if record.to_apply and not record.topic.is_review:
        return NextStep("Land the commits", apply_command(record, record.recalled_for))
    if record.to_apply and _is_on_other_work(record):
        return NextStep("The fixes are in work that has changed since, so review that", _again(record.topic))
    if record.to_apply:
        why = "Take the fixes that are left" if record.applied else "Take the accepted revisions"
        why += ", then fix the rest" if any(not o.only_in_a_revision for o in tally.blockers) else ""
        why += ", if you want them" if outcome.decision is Decision.PASS else ""
        command, now = apply_command(record, record.recalled_for), record.recalled_for
        if now and now.branch and command.endswith("--here"):
            why += f", with {now.branch} checked out"
        return NextStep(why, command)
    if outcome.decision is Decision.PASS or record.topic.format != "review":
        return NextStep("Read the whole debate", f"git debate show {name} --format markdown")
    if record.topic.change.source is Source.COMMITS and any(not objection.owners for objection in tally.blockers):
        return NextStep("Rewrite the commits so that none holds the secret, and review again", _again(record.topic))
    commit = " commit," if record.topic.change.source is Source.COMMITS else ""
    return NextStep(f"Fix the blockers,{commit} and review again", _again(record.topic))


def _for_a_pull_request(record: Record, pull: PullRequest, name: str) -> NextStep:
    """Mending it is up to its author."""
    if pull.closed:
        return NextStep("Read the whole debate", f"git debate show {name} --format markdown")
    own = record.topic.change.pull
    which = "" if own and own.number == pull.number else f" --pr {pull.number}"
    return NextStep(f"Post it on pull request {pull.number}", f"git debate comment {name}{which}")


def apply_command(record: Record, now: Change | None) -> str:
    """`now` is the change that is to get the fixes, if that is another than the debate's own."""
    old, words = record.topic.change, ["git", "debate", "apply", record.id]
    now = now or old
    if now.source is not Source.COMMITS:
        is_elsewhere = now.source is not old.source
        return shlex.join([*words, "--patch"] if is_elsewhere else words)
    is_checked_out = now.end == "HEAD"
    if old.source is Source.COMMITS and now.branch == old.branch and (old.branch or old.end == now.end == "HEAD"):
        return shlex.join(words)
    if now.branch or is_checked_out:
        return shlex.join([*words, "--here"])
    # No local branch is known to hold it, as in the review of a remote's.
    return shlex.join([*words, *(["--branch", f"fixes-{record.id}"] if old.source is Source.COMMITS else ["--patch"])])


def _is_on_other_work(record: Record) -> bool:
    latest = next(reversed(record.of(Applied)), None)
    accepted = record.tally.accepted
    return bool(latest and accepted and latest.moved and latest.revision == accepted.commit and not latest.left)


def _unfinished(record: Record, name: str) -> NextStep:
    reason = record.outcome.reason
    if reason == "unreviewed":
        return NextStep("Have a model read it", _again(record.topic, reviewer="claude"))
    if reason == "running":
        return NextStep("Look again later", f"git debate show {name}")
    if reason == "budget" and (spent := overspent(record)):
        used = record.spending()
        more = {"--max-calls": max(2 * used.calls, 4), "--max-tokens": max(2 * used.tokens, 100_000)}
        larger = more.get(spent[0], f"{max(2 * used.cost, 0.01):.2f}")
        return NextStep("Go on with a larger budget", f"git debate resume {name} {spent[0]} {larger}")
    return NextStep("Go on from where it stopped", f"git debate resume {name}")


def go_on(record: Record) -> NextStep:
    """For a discussion or a panel that has ended. People paste the command, and a ruling binds, so it takes no side."""
    own = "question or objection" if record.outcome.status is Status.CONSENSUS else "decision or a missing fact"
    command = shlex.join(["git", "debate", "rule", record.id, "-m", "Argue one more round."])
    return NextStep(f"Go on, with your own {own} after -m if you have one", command)


def _escalated(record: Record, name: str) -> NextStep:
    if record.topic.format in ("discuss", "panel") and not record.topic.is_review:
        return go_on(record)
    if record.outcome.reason == "declined":
        return NextStep("Rule on what was declined", f'git debate rule {name} -m "..."')
    if record.outcome.reason == "blockers":
        return NextStep("Say how to fix them, or --dismiss one that is wrong", f'git debate rule {name} -m "..."')
    questions = record.outcome.questions
    asked = [question.objection for question in questions if question.objection]
    disputed = asked or [objection.id for objection in record.tally.blockers if objection.contested]
    if questions and all(question.revision for question in questions):
        return NextStep("Accept the revision, or say why not with -m", f"git debate rule {name} --accept")
    latest = record.tally.revisions[-1] if record.tally.revisions else None
    if latest and latest.failing and latest.tests is not Tests.BROKEN and not (questions or disputed):
        why = "Dismiss each objection whose failing proof is wrong, or grant another round with -m"
        return NextStep(why, f"git debate rule {name} --dismiss {','.join(latest.failing)}")
    if any(question.role for question in questions) or not disputed:
        return NextStep("Answer" if questions else "Grant another round", f'git debate rule {name} -m "..."')
    flags = " ".join(f"--uphold {id_}" for id_ in disputed[:8])
    return NextStep("Uphold or --dismiss each open objection", f"git debate rule {name} {flags}")


def _again(topic: Topic, reviewer: str | None = None) -> str:
    change = topic.change
    end = "".join(re.split(r"\.\.\.?", change.target)[1:2])
    moving = end if end and not change.head.startswith(end) else change.branch or "HEAD"
    words = {
        Source.COMMITS: [f"{change.base[:12]}..{change.head[:12] if reviewer else moving}"],
        Source.STAGED: ["--staged"],
        Source.WORKTREE: ["--worktree"],
    }.get(change.source, ["--patch", "FILE"])
    if change.pull:
        words = ["--pr", str(change.pull.number)]
    if not reviewer and topic.author != topic.reviewers[0]:
        words += ["--author", topic.author.name]
    words += [
        word
        for name in ([reviewer] if reviewer else [s.name for s in topic.reviewers])
        for word in ("--reviewer", name)
    ]
    return shlex.join(["git", "debate", "review", *words, *(["--", *change.paths] if change.paths else [])])
