"""git debate review"""

from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from git_debate.cli.options import Json, Timeout
from git_debate.core.limits import MOST_ROUNDS

_SEATS = "claude[:MODEL], codex[:MODEL], checks, cmd:COMMAND, or a name from the configuration."


class ReviewCommand(TyperCommand):
    """As in git, what follows `--` is paths, and never the target."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:  # noqa: ANN401 (typer keeps that type private)
        cut = args.index("--") if "--" in args else len(args)
        ctx.meta["paths"] = tuple(args[cut + 1 :])
        return super().parse_args(ctx, args[:cut])


def review(
    context: typer.Context,
    target: Annotated[
        str | None,
        typer.Argument(
            metavar="[TARGET] [-- PATH...]",
            help="A range (A..B), a branch or one commit. Default: the current branch, else the uncommitted work.",
        ),
    ] = None,
    base: Annotated[
        str | None, typer.Option(metavar="REV", help="What a branch is compared with. Default: the default branch.")
    ] = None,
    staged: Annotated[bool, typer.Option("--staged", help="Review the index.")] = False,
    worktree: Annotated[
        bool, typer.Option("--worktree", help="Review all uncommitted work, untracked files included.")
    ] = False,
    patch: Annotated[
        str | None, typer.Option(metavar="FILE", help="Review a diff or a patch series; - reads stdin.")
    ] = None,
    author: Annotated[str | None, typer.Option(metavar="SEAT", help=f"Who defends: {_SEATS}")] = None,
    reviewer: Annotated[list[str] | None, typer.Option(metavar="SEAT", help="Who attacks: the same choice.")] = None,
    rounds: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=MOST_ROUNDS, help="The cap. Default: 4.")
    ] = None,
    goal: Annotated[
        str | None, typer.Option(metavar="TEXT", help="What the change is for. Default: its commit messages.")
    ] = None,
    constraint: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="A hard constraint. Repeatable.")] = None,
    quick: Annotated[
        bool, typer.Option("--quick", help="No opening by the author; a clean change costs one call.")
    ] = False,
    classic: Annotated[bool, typer.Option("--classic", help="Strict alternation: the defence is read first.")] = False,
    no_revise: Annotated[bool, typer.Option("--no-revise", help="The author may only rebut or concede.")] = False,
    no_format_retry: Annotated[
        bool, typer.Option("--no-format-retry", help="Escalate at once on a reply without a usable verdict.")
    ] = False,
    timeout: Timeout = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Confirm the scope without asking.")] = False,
    as_json: Json = False,
) -> None:
    """Debate a change.

    Exits 0 if it may go as it stands, 1 if it must change, 3 if you must rule, and 4 if the review is incomplete.
    """
    # Verbs import their work late, so that help and usage errors are quick.
    from git_debate.cli import scope, session
    from git_debate.cli.change import Target, read_subject
    from git_debate.cli.referee import Referee
    from git_debate.repo.git import Repository
    from git_debate.store import Store

    flags = scope.from_flags(author, reviewer, rounds, timeout, constraint, quick, classic, no_revise, no_format_retry)
    repo = Repository.find()
    store = Store(repo)
    subject = read_subject(repo, Target(target, base, staged, worktree, patch, context.meta["paths"]))
    if subject.why_empty:
        raise session.report_nothing(subject.change, subject.why_empty, as_json)
    draft = scope.Draft(subject)
    topic = draft.topic(flags, goal)
    session.build_seats(repo, topic)
    topic = Referee().confirm(topic, draft.seat, ask=not yes)
    with store.open(store.create(topic)) as debate:
        raise session.report(session.run(repo, debate), as_json)
