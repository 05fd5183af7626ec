"""git debate apply"""

from typing import Annotated

import typer

from git_debate.cli.options import Json
from git_debate.cli.terminal.output import print_json, print_lines, tell


def apply(
    debate: Annotated[
        str | None,
        typer.Argument(
            metavar="[DEBATE]", help="A folder's name, or a unique part of it. Default: this branch's latest."
        ),
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Take just this objection's fix, once it is proved. Repeatable."),
    ] = None,
    fixup: Annotated[
        bool, typer.Option("--fixup", help="Make each fix a fixup! of the commit at fault, for an autosquash.")
    ] = False,
    branch: Annotated[
        str | None, typer.Option(metavar="NAME", help="Make this new branch, and leave the reviewed one alone.")
    ] = None,
    here: Annotated[
        bool, typer.Option("--here", help="Cherry-pick them onto the current branch, through its filters.")
    ] = False,
    patch: Annotated[
        bool, typer.Option("--patch", help="Write them to a file in the debate's folder, and change nothing else.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Put the accepted fixes on the reviewed branch.

    It is all or nothing, and your other staged, unstaged and untracked work stays as it is. Each fault gets one commit.
    Fixes of uncommitted work come back as edits, and those of a patch as a patch. If you take only some, or your work
    has changed since the review, their proofs and the tests are run on the result first. For a blocker that an earlier
    debate has fixed, it takes that debate's fix. It waits for a review that is running.
    """
    from git_debate.app.apply import Request
    from git_debate.app.background import review_soon
    from git_debate.app.ruling import read_ids
    from git_debate.app.taking import take_fixes
    from git_debate.cli.terminal.frontend import Terminal
    from git_debate.repo.git import Repository
    from git_debate.reports.json_result import result

    # An empty id is refused as unknown, since an unset variable must not take every fix.
    ids = read_ids(only or ()) or ("",) * bool(only)
    request = Request(ids, branch, here, patch, fixup)
    repo = Repository.find()
    say = tell if as_json else lambda *lines: print_lines(lines)
    record = take_fixes(repo, debate, request, Terminal(), say)
    review_soon(repo)
    if as_json:
        print_json(result(record))
