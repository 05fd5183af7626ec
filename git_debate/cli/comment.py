"""git debate comment, and the hidden command behind the Action's steps."""

import os
from typing import TYPE_CHECKING, Annotated

import typer

from git_debate.cli.options import DebateName
from git_debate.cli.output import print_lines, tell

if TYPE_CHECKING:
    from git_debate.core.record import Record
    from git_debate.github.pulls import Pull

app = typer.Typer()


@app.command()
def comment(
    debate: DebateName = None,
    number: Annotated[
        int | None, typer.Option("--pr", metavar="N", min=1, help="Default: the one whose head was debated.")
    ] = None,
    repository: Annotated[
        str | None, typer.Option("--repo", metavar="OWNER/NAME", help="Default: that of upstream, else of origin.")
    ] = None,
    no_inline: Annotated[bool, typer.Option("--no-inline", help="Put no comments on the lines of the diff.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the comment, and send nothing.")] = False,
) -> None:
    """Post the verdict on a GitHub pull request.

    It keeps one comment up to date, and needs GITHUB_TOKEN.
    """
    from git_debate.cli.patches import read_patches, require_review
    from git_debate.github import body, pulls, sites
    from git_debate.github.client import GitHubError
    from git_debate.github.posting import Poster
    from git_debate.repo.git import Repository
    from git_debate.repo.remotes import remote_url
    from git_debate.store import Store

    repo = Repository.find()
    store = Store(repo)
    with store.open(store.find(debate)) as opened:  # which refuses a debate that came with a commit
        record = opened.record
    require_review(record, "A pull-request comment")
    patches = read_patches(repo, record)
    if dry_run:
        return print_lines([body.verdict(record, patches)])
    client, heads = sites.connect(os.environ, remote_url(repo), repository), _heads(record)
    pull = pulls.read_pull(client, number or pulls.number_at(client, heads))
    record, poster = _as_pushed(record, pull), Poster(client, pull)
    print_lines([poster.keep(body.verdict(record, patches, _caveats(record, pull)))])
    if not no_inline and pull.head == record.topic.change.head:
        try:
            poster.inline(record, patches)
        except GitHubError as error:
            tell(f"The objections are in that comment, but not on their lines. {error.cause}")
    return None


def _heads(record: "Record") -> list[str]:
    return [record.topic.change.head, *([record.applied.commit] if record.applied else [])]


def _as_pushed(record: "Record", pull: "Pull") -> "Record":
    """A pass that rests on applied revisions is not the pull request's until they are pushed."""
    from git_debate.core.applying import as_submitted
    from git_debate.core.errors import UsageError

    if pull.head not in _heads(record):
        raise UsageError(
            f"{record.id} did not judge {pull.head[:12]}, the head of pull request {pull.number}.",
            "Push what was debated, or review that commit with --no-cache.",
        )
    return as_submitted(record) if record.applied and pull.head != record.applied.commit else record


def _caveats(record: "Record", pull: "Pull") -> list[str]:
    change = record.topic.change
    revised = sum(len(revision.commits) for revision in record.tally.revisions) if pull.head != change.head else 0
    partial = change.paths or change.commits + revised < pull.commits
    return ["**Only a part of this pull request was debated. The verdict says nothing of the rest.**"] * bool(partial)


@app.command(hidden=True)
def action(step: str) -> None:
    """One step of action.yml."""
    from git_debate.cli.action import run_step

    raise typer.Exit(run_step(step))
