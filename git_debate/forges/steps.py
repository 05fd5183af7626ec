"""The one thing to do next, for somebody who reads a pull request and has none of the debate's files."""

from msgspec import Struct

from git_debate.core.record import Record
from git_debate.core.text import visible
from git_debate.core.values import Decision, Status
from git_debate.forges.text import folded, words
from git_debate.reports import plain
from git_debate.reports.html import Patches
from git_debate.reports.markdown import fence
from git_debate.secrets import PLACEHOLDER

_MAX_PATCH = 10_000
_MAX_UNFOLDED_LINES = 25


class Run(Struct, frozen=True):
    """The CI run that posts the comment. Only where there is one does anything answer `/debate`."""

    url: str
    fix_branch: str | None = None  # to which it has pushed the fix
    has_artifact: bool = True
    after_a_command: str = ""  # Markdown, where a comment alone starts nothing


def next_step(record: Record, patches: Patches, run: Run | None) -> str:
    """It is Markdown, and empty if there is nothing to do."""
    outcome = record.outcome
    if not outcome.finished or outcome.status is Status.ESCALATED:
        return _by_a_comment(record, run) if run else _in_the_clone(record)
    faults = plain.account(record).faults
    if any(fault.is_secret for fault in faults):
        return _again("Revoke the secret, and rewrite the commits so that none holds it", record, run)
    why = "Take the fix"
    if outcome.decision is Decision.PASS:
        why = "If you want the fix for the advice, take it"
    elif not all(fault.fixed_in for fault in faults):
        why = "Mend the faults that have no fix, and take the fix for the others"
    if run and run.fix_branch:
        return _command(f"{why}, in a checkout of this branch", f"git pull --ff-only origin {run.fix_branch}")
    if patch := exact_fix(record, patches):
        return _applying(f"{why}, at the top of a checkout of this branch, then commit and push", patch)
    if outcome.decision is Decision.PASS:
        return ""
    mend = "Mend the faults" if faults[1:] else "Mend the fault"
    if run and faults:
        why = f"{mend}, and push. If the review is wrong, a maintainer can comment"
        return _to_comment(why, f"/debate rule --dismiss {faults[0].id}", run)
    return _again(mend, record, run)


def exact_fix(record: Record, patches: Patches) -> str:
    """The ready fix as a patch, if what is shown of it is all of it, to the byte."""
    if not record.to_apply or record.applied:
        return ""
    patch = "".join(text for _, text in patches.revised)
    is_altered = patch != visible(patch) or "\r" in patch or PLACEHOLDER.search(patch) or "\nBinary files " in patch
    return "" if is_altered or len(patch) > _MAX_PATCH else patch


def _applying(why: str, patch: str) -> str:
    # Each line of a patch starts with a sign or a keyword of git's, so none can end the quoted text.
    script = fence(f"git apply <<'END_OF_FIX'\n{patch}END_OF_FIX", "diff")
    is_long = patch.count("\n") > _MAX_UNFOLDED_LINES
    return f"{why}:\n\n{folded('The command, with the fix in it', script) if is_long else script}"


def _by_a_comment(record: Record, run: Run) -> str:
    outcome = record.outcome
    if outcome.reason == "unreviewed":
        return "Have a model read it: name one in the workflow's input `reviewer`."
    if not outcome.finished:
        first = "Once the workflow's budget is raised, a" if outcome.reason == "budget" else "A"
        return _to_comment(f"{first} maintainer can go on by commenting", "/debate resume", run)
    # A ruling in a comment takes the same options as one in a clone.
    step = plain.account(record).step
    options = step.command.partition(" --")[2]
    command = f"/debate rule --{options}" if options else '/debate rule -m "..."'
    return _to_comment(f"A maintainer decides in a comment. {words(step.why)}", command, run)


def _to_comment(why: str, command: str, run: Run) -> str:
    return f"{_command(why, command, 'text')}\n\n{run.after_a_command}".rstrip()


def _in_the_clone(record: Record) -> str:
    if record.outcome.reason == "unreviewed":
        return _command("Have a model read it, in a checkout of this branch", f"{_review(record)} --reviewer claude")
    step = plain.account(record).step
    return _command(f"Only whoever ran the review can do this, in their clone. {words(step.why)}", step.command)


def _again(why: str, record: Record, run: Run | None) -> str:
    if run:
        return f"{why}, and push."
    if (record.recalled_for or record.topic.change).pull:
        return _command(f"{why}, push, then review again", _review(record))
    return _command(f"{why}, then review again in a checkout of this branch", _review(record))


def _review(record: Record) -> str:
    """With the reader's own seats."""
    change = record.recalled_for or record.topic.change
    if change.pull:
        return f"git debate review --pr {change.pull.number}"
    return f"git debate review {change.base[:12]}..HEAD"


def _command(why: str, command: str, language: str = "sh") -> str:
    return f"{why}:\n\n{fence(command, language)}"
