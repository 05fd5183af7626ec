"""git debate discuss, panel, plan and tournament"""

import inspect
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from git_debate.cli.options import Deadline, Jobs, Json, MaxCalls, MaxCost, MaxTokens, Timeout
from git_debate.core.limits import MAX_AGENTS, MAX_ROUNDS

if TYPE_CHECKING:
    from git_debate.app.question import Question
    from git_debate.core.topic import Topic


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


@dataclass(frozen=True)
class _Request:
    question: "Question"
    estimate: bool
    as_json: bool

    def debate(self, topic: "Topic", ask: bool = True) -> typer.Exit:
        from git_debate.app.estimate import estimate
        from git_debate.cli.terminal.frontend import Terminal
        from git_debate.cli.terminal.scope import report_estimate
        from git_debate.cli.terminal.summary import report
        from git_debate.core.values import Given

        if self.estimate:
            return report_estimate(estimate(self.question.repo, topic, Given()), self.as_json)
        return report(self.question.debate(topic, Terminal(), ask), self.as_json)

    def review(self) -> typer.Exit:
        from git_debate.cli.terminal.frontend import Terminal
        from git_debate.cli.terminal.scope import report_estimate
        from git_debate.cli.terminal.summary import report

        review = self.question.as_review()
        if self.estimate:
            return report_estimate(review.estimate(), self.as_json)
        return report(review.carry_out(review.plan(), Terminal(), confirm=True), self.as_json)


def _verb(verb: Callable[..., typer.Exit]) -> Callable[..., None]:
    """Give a verb the shared options after its own, and its first argument, which is made from them all."""
    own = list(inspect.signature(verb).parameters.values())[1:]

    def command(**given: Any) -> None:  # noqa: ANN401
        # These are imported late, so that help and usage errors are quick.
        from git_debate.app.question import Question
        from git_debate.repo.git import Repository
        from git_debate.repo.worktree import leaving_no_objects

        found = Repository.find()
        with leaving_no_objects(found) if given["estimate"] else nullcontext(found) as repo:
            request = _Request(Question(repo, verb.__name__, given), given["estimate"], given["as_json"])
            raise verb(request, **{parameter.name: given[parameter.name] for parameter in own})

    parameters = [*own, *inspect.signature(_shared).parameters.values()]
    vars(command)["__signature__"] = inspect.Signature(parameters)
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    command.__name__, command.__doc__ = verb.__name__, verb.__doc__
    return command


@_verb
def discuss(
    request: _Request,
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
    from git_debate.app import formats

    return request.review() if adversarial else request.debate(formats.discuss(request.question, not no_continue))


@_verb
def panel(
    request: _Request,
    task: _Question = None,
    with_: Annotated[
        list[str] | None,
        _text(
            "SEAT[=ROLE],...",
            "The voices. Roles: sceptic, implementer, realist, analyst, advocate, hawk, lateral.",
            "--with",
            "--reviewer",
        ),
    ] = None,
    moderator: Annotated[str | None, _text("SEAT", "Who leads it.", "--moderator", "--author")] = None,
    about: Annotated[str | None, _text("TARGET", "A range, a branch or a commit, as for review; or a file.")] = None,
    file: _Files = None,
    rounds: Annotated[int | None, _rounds("Run exactly this many. Default: until they converge, 8 at most.")] = None,
    no_interview: Annotated[bool, typer.Option("--no-interview", help="The moderator asks you nothing.")] = False,
) -> typer.Exit:
    """Have several voices talk until they converge.

    Exits 0 if they do, 3 if they do not, and 4 if the debate is incomplete.
    """
    from git_debate.app import formats
    from git_debate.cli.terminal.frontend import Terminal

    interview = not no_interview and Terminal().present
    return request.debate(formats.panel(request.question, rounds, interview))


@_verb
def plan(
    request: _Request,
    task: _Task = None,
    with_: Annotated[list[str] | None, _text("SEAT,SEAT...", "The debaters.", "--with", "--reviewer")] = None,
    author: Annotated[str | None, _text("SEAT", "Who studies, moderates and builds.")] = None,
    file: _Files = None,
    rounds: Annotated[int | None, _rounds("Rounds of rebuttal. Default: 2.", 3)] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Stop once plan.md is written.")] = False,
    skip_final: Annotated[bool, typer.Option("--skip-final", help="Do not have the result reviewed.")] = False,
    output: Annotated[str | None, _text("FILE", "Save the plan here too.", "--output", "-o")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Let --output replace a file.")] = False,
    test: Annotated[str | None, _text("COMMAND", "It must pass after each task.")] = None,
    proofs: Annotated[
        Literal["sandbox", "unsandboxed"] | None, typer.Option(help="How tests and proofs are run. Default: sandbox.")
    ] = None,
) -> typer.Exit:
    """Debate an approach, then build it.

    The commits are made off to the side, and `git debate apply` lands them. It asks you nothing.
    """
    from git_debate.app import formats
    from git_debate.app.plan_file import checked_output
    from git_debate.core.topic import PlanTerms

    terms = PlanTerms(dry_run, skip_final, *checked_output(request.question.repo, output, overwrite))
    return request.debate(formats.plan(request.question, rounds, terms, request.estimate), ask=False)


@_verb
def tournament(
    request: _Request,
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
    from git_debate.app import formats

    terms = formats.tournament_terms(request.question, agents, seed, rubric, baseline, disliked)
    return request.debate(formats.tournament(request.question, rounds, terms))
