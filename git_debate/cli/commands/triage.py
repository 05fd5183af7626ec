"""git debate triage"""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from git_debate.repo.git import Repository


def triage(
    debate: Annotated[
        str | None,
        typer.Argument(
            metavar="[DEBATE]",
            help="A folder's name, or a unique part of it. Default: all that stands against this branch.",
        ),
    ] = None,
    fix: Annotated[
        bool, typer.Option("--fix", help="Only have the author fix the blockers in the work as it now is. No terminal.")
    ] = False,
) -> None:
    """Go through the objections, one at a time.

    Each is shown with its code, its proof and its fix. One key takes the fix, dismisses the objection, asks for a fix,
    opens your editor or runs the proof. The referee's questions are answered here too. It needs a terminal, and waits
    for a review that is running.
    """
    from git_debate.cli.terminal.triage.keyboard import require_a_terminal
    from git_debate.cli.terminal.triage.loop import go_through
    from git_debate.repo.git import Repository

    repo = Repository.find()
    if fix:
        raise _ask_for_fixes(repo, debate)
    require_a_terminal()
    raise typer.Exit(go_through(repo, debate))


def _ask_for_fixes(repo: "Repository", part: str | None) -> typer.Exit:
    from git_debate.app.debates import find_ended, wait_for_the_branch
    from git_debate.app.triage.session import Triage
    from git_debate.cli.terminal.frontend import Terminal
    from git_debate.cli.terminal.summary import report
    from git_debate.core.errors import UsageError

    frontend = Terminal()
    wait_for_the_branch(repo, frontend)
    name = find_ended(repo, part, frontend)[1] if part else None
    record = Triage(repo, name, frontend).ask_for_all_fixes()
    if record is None:
        raise UsageError(
            "There is no blocker that an author could be asked to fix, so no call was made.",
            "`git debate status` says how the branch stands, and what to do next.",
        )
    return report(record, as_json=False)
