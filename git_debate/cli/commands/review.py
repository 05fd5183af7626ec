"""git debate review"""

from typing import Annotated, Any

import typer

from git_debate.cli.options import Deadline, Jobs, Json, MaxCalls, MaxCost, MaxTokens, Timeout
from git_debate.core.limits import MAX_ROUNDS, MIN_PART_BYTES, PART_BYTES

_SEATS = (
    "claude, codex, gemini, opencode, grok or copilot, each with an optional :MODEL; openai:MODEL, anthropic:MODEL or "
    "ollama:MODEL; checks; cmd:COMMAND; or a name from the configuration."
)


def _flag(name: str, text: str, *more: str) -> Any:  # noqa: ANN401 (as typer.Option)
    return typer.Option(name, *more, help=text)


def _option(metavar: str, text: str, **more: Any) -> Any:  # noqa: ANN401
    return typer.Option(metavar=metavar, help=text, **more)


def _proofs(value: str | None) -> str | None:
    if value not in (None, "sandbox", "off", "unsandboxed"):
        raise typer.BadParameter("give sandbox, off or unsandboxed")
    return value


def review(
    context: typer.Context,
    target: Annotated[
        str | None,
        typer.Argument(
            metavar="[TARGET] [-- PATH...]",
            help="A range (A..B), a branch, one commit or a pull request's URL. Default: the current branch, else the "
            "uncommitted work. Paths after -- limit the review to those files.",
        ),
    ] = None,
    base: Annotated[
        str | None, _option("REV", "What a branch is compared with. Default: its parent or the default branch.")
    ] = None,
    staged: Annotated[bool, _flag("--staged", "Review the index.")] = False,
    worktree: Annotated[bool, _flag("--worktree", "Review all uncommitted work, untracked files included.")] = False,
    patch: Annotated[str | None, _option("FILE", "Review a diff or a patch series; - reads stdin.")] = None,
    pull: Annotated[
        str | None, typer.Option("--pr", metavar="N|URL", help="Review a pull request, under its base's settings.")
    ] = None,
    author: Annotated[str | None, _option("SEAT", f"Who defends: {_SEATS}")] = None,
    reviewer: Annotated[list[str] | None, _option("SEAT", "Who attacks. Repeat it for independent passes.")] = None,
    rounds: Annotated[int | None, _option("N", "The most rounds. Default: 4.", min=1, max=MAX_ROUNDS)] = None,
    goal: Annotated[
        str | None, _option("TEXT", "What the change is for. Default: its commit messages and its pull request's text.")
    ] = None,
    constraint: Annotated[list[str] | None, _option("TEXT", "A hard constraint. Repeatable.")] = None,
    quick: Annotated[bool, _flag("--quick", "The default: a clean change costs one call.")] = False,
    thorough: Annotated[bool, _flag("--thorough", "Add the author's opening and a second reading.")] = False,
    classic: Annotated[bool, _flag("--classic", "Strict alternation: the defence is read first. No proofs.")] = False,
    commit: Annotated[bool, _flag("--commit", "Apply accepted revisions at the end.")] = False,
    no_revise: Annotated[bool, _flag("--no-revise", "The author may only rebut or concede.")] = False,
    test: Annotated[
        str | None, _option("COMMAND", "The change must not break it, and a revision must pass it.")
    ] = None,
    no_detected_tests: Annotated[bool, _flag("--no-detected-tests", "Run no tests but those of --test.")] = False,
    proofs: Annotated[
        str | None, _option("sandbox|off|unsandboxed", "How proofs are run. Default: sandbox.", callback=_proofs)
    ] = None,
    search: Annotated[bool, _flag("--search", "Let seats use the web.")] = False,
    no_format_retry: Annotated[bool, _flag("--no-format-retry", "Escalate at once on an unusable reply.")] = False,
    no_cache: Annotated[bool, _flag("--no-cache", "Read it all again. Blockers that stand are kept.")] = False,
    part_size: Annotated[
        int | None,
        _option("BYTES", f"The most diff in one brief. Default: {PART_BYTES}, or what fits.", min=MIN_PART_BYTES),
    ] = None,
    jobs: Jobs = None,
    timeout: Timeout = None,
    deadline: Deadline = None,
    max_calls: MaxCalls = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    estimate: Annotated[bool, _flag("--estimate", "Show the scope and what it would take. Calls nobody.")] = False,
    yes: Annotated[bool, _flag("--yes", "Confirm the scope without asking.", "-y")] = False,
    as_json: Json = False,
) -> None:
    """Debate a change.

    Exits 0 if it may go as it stands, 1 if it must change, 3 if you must rule, and 4 if the review is incomplete.
    """
    # Verbs import their work late, so that help and usage errors are quick.
    from git_debate.app.following import turn_in_the_foreground
    from git_debate.app.notices import withdraw
    from git_debate.app.pull_memory import note_review
    from git_debate.app.review import review_of
    from git_debate.app.target import Target, pull_request_in, resolve_target
    from git_debate.app.topic import TopicBuilder, read_flags
    from git_debate.cli.terminal.frontend import Terminal
    from git_debate.cli.terminal.scope import report_estimate
    from git_debate.cli.terminal.summary import report, report_nothing
    from git_debate.config.confinement import require_confined
    from git_debate.repo.git import Repository
    from git_debate.repo.worktree import leaving_no_objects

    flags = read_flags(context.params)
    named = Target(target, base, staged, worktree, patch, context.meta["paths"], pull)
    clone = Repository.find()
    repo = context.with_resource(leaving_no_objects(clone)) if estimate else clone
    if (name := pull_request_in(named)) is not None:
        from git_debate.app.pull_request import fetch_submission, resolve_submission

        require_confined(flags)
        # A shallow clone that is deepened has to keep the objects, even for an estimate.
        resolved = resolve_submission(repo, fetch_submission(clone, name), named.paths)
    else:
        resolved = resolve_target(repo, named)
    builder = TopicBuilder(repo, resolved, flags, [patch] if patch else [])
    wanted = review_of(repo, builder)
    if wanted is None:
        raise report_nothing(builder.target.change, builder.target.why_empty or "", as_json)
    if estimate:
        raise report_estimate(wanted.estimate(), as_json)
    terminal = Terminal()
    with turn_in_the_foreground(repo, wanted.topic, terminal) as presence:
        record = wanted.carry_out(wanted.plan(), terminal, confirm=True, presence=presence)
    change = wanted.topic.change
    if change.pull:
        note_review(repo, change.pull, record)
    else:
        withdraw(repo, change.branch)
    raise report(record, as_json)
