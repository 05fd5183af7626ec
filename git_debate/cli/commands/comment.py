"""git debate comment, and the hidden command behind the Action's steps."""

from typing import Annotated

import typer

from git_debate.cli.options import DebateName
from git_debate.cli.terminal.output import print_lines


def comment(
    debate: DebateName = None,
    number: Annotated[
        int | None,
        typer.Option("--pr", metavar="N", min=1, help="The pull request. Default: the reviewed one, or the head's."),
    ] = None,
    repository: Annotated[
        str | None,
        typer.Option("--repo", metavar="OWNER/NAME", help="Default: that of the remote upstream, else of origin."),
    ] = None,
    no_inline: Annotated[bool, typer.Option("--no-inline", help="Put no comments on the lines of the diff.")] = False,
    no_status: Annotated[bool, typer.Option("--no-status", help="Set no commit status.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the comment, and send nothing.")] = False,
) -> None:
    """Post the verdict on a pull request.

    It keeps one comment up to date on GitHub, GitLab or Gitea, and sets a commit status. It needs GITHUB_TOKEN,
    GITLAB_TOKEN or GITEA_TOKEN.
    """
    from git_debate.app.comment import Request, comment_text, post_comment
    from git_debate.app.debates import find_debate
    from git_debate.app.pull_memory import debate_just_repeated
    from git_debate.app.reports import require_review
    from git_debate.cli.terminal.frontend import Terminal
    from git_debate.repo.git import Repository

    repo = Repository.find()
    store, name = find_debate(repo, debate or debate_just_repeated(repo))
    with store.open(name) as opened:  # which refuses a debate that came with a commit
        record = opened.record
    require_review(record, "A pull-request comment")
    if dry_run:
        print_lines([comment_text(repo, record)])
    else:
        request = Request(debate is not None, number, repository, inline=not no_inline, status=not no_status)
        print_lines([post_comment(repo, record, request, Terminal())])


def action(step: str) -> None:
    """One step of action.yml."""
    from git_debate.action import run_step
    from git_debate.cli.terminal.frontend import Terminal

    raise typer.Exit(run_step(step, Terminal()))
