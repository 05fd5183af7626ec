"""git debate discuss, panel, plan and tournament"""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from git_debate.cli.options import Deadline, Jobs, Json, MaxCalls, MaxCost, MaxTokens, Timeout
from git_debate.core.limits import MAX_AGENTS, MAX_ROUNDS

if TYPE_CHECKING:
    from git_debate.cli.sitting import Sitting


def _text(metavar: str, text: str, *names: str) -> Any:  # noqa: ANN401 (as typer.Option)
    return typer.Option(*names, metavar=metavar, help=text)


def _rounds(text: str, most: int = MAX_ROUNDS) -> Any:  # noqa: ANN401
    return typer.Option(metavar="N", min=1, max=most, help=text)


_Question = Annotated[str | None, typer.Argument(metavar="[QUESTION]", help="The question, as one argument.")]
_Task = Annotated[str | None, typer.Argument(metavar="[TASK]", help="What is to be done, as one argument.")]
_Files = Annotated[list[str] | None, _text("PATH", "A file to show to every seat. Repeatable.", "--file")]


def _shared(
    task_file: Annotated[str | None, _text("FILE", "Read the question or task from this file; - reads stdin.")] = None,
    goal: Annotated[str | None, _text("TEXT", "What you want from it.")] = None,
    constraint: Annotated[list[str] | None, _text("TEXT", "A hard constraint. Repeatable.")] = None,
    search: Annotated[bool, typer.Option("--search", help="Let seats use the web.")] = False,
    no_cache: Annotated[bool, typer.Option("--no-cache", help="No effect: only reviews are remembered.")] = False,
    jobs: Jobs = None,
    timeout: Timeout = None,
    deadline: Deadline = None,
    max_calls: MaxCalls = None,
    max_tokens: MaxTokens = None,
    max_cost: MaxCost = None,
    estimate: Annotated[bool, typer.Option("--estimate", help="Show what it would take. Calls nobody.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Start without asking anything.")] = False,
    as_json: Json = False,
) -> None:
    """Only its signature is used."""


def _verb(verb: Callable[..., typer.Exit]) -> Callable[..., None]:
    """Give a verb the shared options after its own, and its first argument, which is made from them all."""
    own = list(inspect.signature(verb).parameters.values())[1:]

    def command(**given: Any) -> None:  # noqa: ANN401
        from git_debate.cli.sitting import opened  # late, so that help and usage errors are quick

        with opened(verb.__name__, given) as sitting:
            raise verb(sitting, **{parameter.name: given[parameter.name] for parameter in own})

    parameters = [*own, *inspect.signature(_shared).parameters.values()]
    vars(command)["__signature__"] = inspect.Signature(parameters)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    command.__name__, command.__doc__ = verb.__name__, verb.__doc__
    return command


@_verb
def discuss(
    sitting: "Sitting",
    task: _Question = None,
    file: _Files = None,
    author: Annotated[str | None, _text("SEAT", "Who proposes.")] = None,
    reviewer: Annotated[list[str] | None, _text("SEAT", "Who tests the proposal.")] = None,
    rounds: Annotated[int | None, _rounds("The most rounds. Default: 5.")] = None,
    adversarial: Annotated[bool, typer.Option("--adversarial", help="Review the text as if it were a change.")] = False,
    no_continue: Annotated[bool, typer.Option("--no-continue", help="Start each turn's conversation afresh.")] = False,
) -> typer.Exit:
    """Have two models debate a question, a file or a design.

    Exits 0 once the reviewer supports the position, 3 if it does not, and 4 if the debate is incomplete.
    """
    from git_debate.cli import adversarial as against
    from git_debate.cli import drafting

    return against.hold(sitting) if adversarial else sitting.hold(drafting.discuss(sitting, not no_continue))


@_verb
def panel(
    sitting: "Sitting",
    task: _Question = None,
    with_: Annotated[
        list[str] | None,
        _text("SEAT[=ROLE],...", "The voices. Roles: sceptic, implementer, realist, analyst, advocate, hawk, lateral.",
              "--with", "--reviewer"),
    ] = None,
    moderator: Annotated[str | None, _text("SEAT", "Who leads it.", "--moderator", "--author")] = None,
    about: Annotated[str | None, _text("TARGET", "A range, a branch or a commit, as for review; or a file.")] = None,
    file: _Files = None,
    rounds: Annotated[int | None, _rounds("Run exactly this many. Default: until they converge, 8 at most.")] = None,
    no_interview: Annotated[bool, typer.Option("--no-interview", help="The moderator asks you nothing.")] = False,
) -> typer.Exit:  # fmt: skip
    """Have several voices talk until they converge.

    Exits 0 if they do, 3 if they do not, and 4 if the debate is incomplete.
    """
    from git_debate.cli import drafting

    return sitting.hold(drafting.panel(sitting, rounds, not no_interview))


@_verb
def plan(
    sitting: "Sitting",
    task: _Task = None,
    with_: Annotated[list[str] | None, _text("SEAT,SEAT...", "The debaters.", "--with", "--reviewer")] = None,
    author: Annotated[str | None, _text("SEAT", "Who studies, moderates and builds.")] = None,
    file: _Files = None,
    rounds: Annotated[int | None, _rounds("Rounds of rebuttal. Default: 2.", 3)] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Stop once plan.md is written.")] = False,
    skip_final: Annotated[bool, typer.Option("--skip-final", help="Do not have the result reviewed.")] = False,
    test: Annotated[str | None, _text("COMMAND", "It must pass after each task.")] = None,
    proofs: Annotated[
        Literal["sandbox", "unsandboxed"] | None, typer.Option(help="How the test command is run. Default: sandbox.")
    ] = None,
) -> typer.Exit:
    """Debate an approach, then build it.

    The commits are made off to the side, and `git debate apply` lands them. It asks you nothing.
    """
    from git_debate.cli import drafting
    from git_debate.core.topic import PlanTerms

    return sitting.hold(drafting.plan(sitting, rounds, PlanTerms(dry_run, skip_final)), ask=False)


@_verb
def tournament(
    sitting: "Sitting",
    task: _Task = None,
    mode: Annotated[
        Literal["eco", "std", "max"] | None,
        typer.Option(help="The size: usually about 30, 65 or 105 calls. Default: std."),
    ] = None,
    agents: Annotated[
        int | None, typer.Option(metavar="N", min=2, max=MAX_AGENTS, help="Debaters. Default: 6, 12 or 32, by mode.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="S", min=0, max=2**53, help="Fixes strategies and pairings. Default: random.")
    ] = None,
    with_: Annotated[
        list[str] | None, _text("SEAT,...", "The debaters' seats, in turn.", "--with", "--reviewer")
    ] = None,
    judge: Annotated[str | None, _text("SEAT", "Who scores. Default: the debaters' seats, in turn.")] = None,
    author: Annotated[str | None, _text("SEAT", "Who writes the synthesis. Default: the first debater's seat.")] = None,
    baseline: Annotated[str | None, _text("FILE", "An earlier answer for the champion to beat.")] = None,
    disliked: Annotated[str | None, _text("TEXT", "What was wrong with the baseline.")] = None,
    rubric: Annotated[str | None, _text("FILE", "What answers are scored by.")] = None,
    file: _Files = None,
    rounds: Annotated[int | None, _rounds("The most rounds among the winners. Default: 2, 4 or 6, by mode.")] = None,
) -> typer.Exit:
    """Have many answers compete, and merge the best.

    The result is answer.md in the debate's folder. Nothing is applied to your files.
    """
    from git_debate.cli import drafting

    terms = drafting.tournament_terms(sitting, agents, seed, rubric, baseline, disliked)
    return sitting.hold(drafting.tournament(sitting, rounds, terms))
