"""git debate comment, and the hidden command behind the Action's steps."""

import dataclasses
import os
from typing import TYPE_CHECKING, Annotated

import typer

from git_debate.cli.options import DebateName
from git_debate.cli.terminal.output import print_lines, tell

if TYPE_CHECKING:
    from git_debate.core.record import Record
    from git_debate.forges.pulls import Pull
    from git_debate.repo.git import Repository

_MAX_COMMITS = 100  # among which the base of a rebased change is looked for


def comment(
    debate: DebateName = None,
    number: Annotated[
        int | None,
        typer.Option("--pr", metavar="N", min=1, help="The pull request. Default: that of the debated head."),
    ] = None,
    repository: Annotated[
        str | None,
        typer.Option("--repo", metavar="OWNER/NAME", help="Default: that of the remote upstream, else of origin."),
    ] = None,
    no_inline: Annotated[bool, typer.Option("--no-inline", help="Put no comments on the lines of the diff.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the comment, and send nothing.")] = False,
) -> None:
    """Post the verdict on a GitHub pull request.

    It keeps one comment up to date, and needs GITHUB_TOKEN.
    """
    from git_debate.cli.patches import read_patches, require_review
    from git_debate.forges import body, pulls, sites
    from git_debate.forges.client import GitHubError
    from git_debate.forges.posting import Poster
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
    client = sites.connect(os.environ, remote_url(repo), repository)
    here = repo.git.ask("rev-parse", "--verify", "-q", "HEAD")
    heads = [*_heads(record), *([here] if here and not number and _as_equal(repo, record, here) else [])]
    pull = pulls.read_pull(client, number or pulls.number_at(client, heads))
    pulls.require_open(pull)
    record, poster = _as_pushed(repo, record, pull), Poster(client, pull)
    print_lines([poster.keep(body.verdict(record, patches, _caveats(record, pull)))])
    if not no_inline and (pull.head == record.topic.change.head or (record.recalled_for and not record.applied)):
        try:
            poster.inline(record, patches)
        except GitHubError as error:
            tell(f"The objections are in that comment, but not on their lines. {error.cause}")
    return None


def _heads(record: "Record") -> list[str]:
    return [record.topic.change.head, *([record.applied.commit] if record.applied else [])]


def _as_pushed(repo: "Repository", record: "Record", pull: "Pull") -> "Record":
    """A pass that rests on applied revisions is not the pull request's until they are pushed."""
    from git_debate.core.applying import as_submitted
    from git_debate.core.errors import UsageError

    if pull.head not in _heads(record):
        if equal := _as_equal(repo, record, pull.head):
            return equal
        raise UsageError(
            f"{record.id} did not judge {pull.head[:12]}, the head of pull request {pull.number}.",
            "Push what was debated, or review that commit with --no-cache.",
        )
    return as_submitted(record) if record.applied and pull.head != record.applied.commit else record


def _as_equal(repo: "Repository", record: "Record", head: str) -> "Record | None":
    """The debate as it bears on a commit that makes the same change, as after an amended message or a rebase."""
    from msgspec.structs import replace

    from git_debate.core.applying import as_applied, as_submitted
    from git_debate.core.duplicates import undismissed
    from git_debate.history import History
    from git_debate.repo import leaks
    from git_debate.repo.trees import all_present, fingerprint

    old, accepted = record.topic.change, record.tally.accepted
    if old.patch or not record.outcome.finished or not all_present(repo, [old.base, old.head, head]):
        return None
    forms = {fingerprint(repo, old, old.head): as_submitted}
    if accepted and all_present(repo, [accepted.commit]):
        forms.setdefault(fingerprint(repo, old, accepted.commit), as_applied)
    line = repo.git.text("rev-list", "--first-parent", f"--max-count={_MAX_COMMITS}", head, f"^{old.base}").split()
    for base in (old.base, *line[1:]):
        new = replace(old, base=base, head=head)
        if form := forms.get(fingerprint(repo, new, head)):
            # Equal diffs can differ in the secrets that their commits hold.
            known = record.opened.given.findings
            if undismissed(leaks.in_history(repo, base, head, old.paths, known), History(repo).dismissals()):
                return None
            commits = int(repo.git.text("rev-list", "--count", f"{base}..{head}"))
            return dataclasses.replace(form(record), recalled_for=replace(new, commits=commits))
    return None


def _caveats(record: "Record", pull: "Pull") -> list[str]:
    change = record.recalled_for or record.topic.change
    revised = sum(len(revision.commits) for revision in record.tally.revisions) if pull.head != change.head else 0
    partial = change.paths or change.commits + revised < pull.commits
    return ["**Only a part of this pull request was debated. The verdict says nothing of the rest.**"] * bool(partial)


def action(step: str) -> None:
    """One step of action.yml."""
    from git_debate.cli.action import run_step

    raise typer.Exit(run_step(step))
