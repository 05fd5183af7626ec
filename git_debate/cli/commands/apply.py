"""git debate apply"""

from typing import TYPE_CHECKING, Annotated

import typer

from git_debate.cli.options import DebateName, Json
from git_debate.cli.terminal.output import print_json, print_lines, tell

if TYPE_CHECKING:
    from git_debate.repo.git import Repository
    from git_debate.store import Debate


def apply(
    debate: DebateName = None,
    branch: Annotated[
        str | None, typer.Option(metavar="NAME", help="Make this new branch, and leave the reviewed one alone.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Put the accepted revisions on the reviewed branch.

    Your other staged, unstaged and untracked work stays as it is. Revisions of uncommitted work come back as edits,
    and those of a patch as a patch.
    """
    from git_debate.repo.git import Repository
    from git_debate.reports.json_result import result
    from git_debate.store import Store

    repo = Repository.find()
    store = Store(repo)
    with store.open(store.find(debate)) as opened:
        lines = _apply(repo, opened, branch)
        if as_json:
            tell(*lines)
            print_json(result(opened.record))
        else:
            print_lines(lines)


def apply_at_the_end(repo: "Repository", debate: "Debate") -> bool:
    """For --commit. A refusal is reported, and leaves the outcome as it was."""
    from git_debate.core.errors import UsageError

    try:
        tell(*_apply(repo, debate, None), "")
    except UsageError as error:
        tell(f"Not applied: {error.cause}", error.way_out, "")
        return False
    return True


def _apply(repo: "Repository", debate: "Debate", branch: str | None) -> list[str]:
    import shlex

    from git_debate.cli.session import require_commits
    from git_debate.core.applying import closing, judged
    from git_debate.core.errors import UsageError
    from git_debate.core.events import Applied
    from git_debate.core.topic import Source
    from git_debate.files import write_atomically
    from git_debate.history import History
    from git_debate.repo.apply import Applier

    record = debate.record
    change, accepted, applied = record.topic.change, record.tally.accepted, record.applied
    standing = ", ".join(objection.id for objection in record.tally.blockers)
    rest = [f"Blockers still stand: {standing}."] if standing else []
    if not accepted or (accepted.tree == change.tree and not applied):
        return [f"{record.id} has no accepted revision, so there is nothing to apply.", *rest]
    require_commits(repo, record)
    applier = Applier(repo, change, record.id, accepted.commit, (applied.revision, applied.commit) if applied else None)
    if branch is not None and change.source is not Source.COMMITS:
        raise UsageError("The reviewed work is in no commit, so there is no branch to make.", "Leave out --branch.")
    if change.source is Source.PATCH:
        write_atomically(path := debate.folder / "revisions.patch", applier.patch())
        return ["The revisions go on top of the reviewed patch:", f"  git apply {shlex.quote(str(path))}", *rest]
    if branch is not None:
        landed = applier.to_new_branch(branch)
    else:
        landed = applier.to_branch() if change.source is Source.COMMITS else applier.as_edits()
        if not applied or (applied.revision, applied.commit) != (accepted.commit, landed.commit):
            debate.write_documents()
            outcome = judged(record)
            debate.append(Applied(accepted.commit, landed.commit, landed.where))
            debate.append(closing(debate.record, outcome))
            debate.write_documents()
            History(repo).remember(debate.record)
    at = f" at {landed.commit[:12]}" if change.source is Source.COMMITS else ""
    said = "The revisions are already in" if landed.already else "Applied the accepted revisions to"
    return [f"{said} {landed.where}{at}.", *rest]
