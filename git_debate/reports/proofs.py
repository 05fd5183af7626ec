"""Words for proofs and their runs. They are plain text: each caller escapes them."""

from git_debate.core.events import Tried
from git_debate.core.topic import Topic
from git_debate.core.values import Objection, Proof, Result, Revision, Tests

_RESULTS = {
    Result.REGRESSION: "it passes before the change, and fails as predicted after it",
    Result.REPRODUCED: "it fails as predicted, and does not pass before the change: new code, or an old fault",
    Result.NOT_REPRODUCED: "it passes, so it shows no fault",
    Result.BROKEN: "it says nothing about the code",
    Result.NOT_RUN: "it was not run",
}
_TESTS = {
    Tests.PASSED: "the test command passes",
    Tests.BROKEN: "it breaks the test command",
    Tests.FAILED_BEFORE: "the test command fails, as it did before",
    Tests.NOT_RUN: "the test command could not be run",
}


def meaning(proof: Proof) -> str:
    return f"{proof.result}: {_RESULTS[proof.result]}" + (f" ({proof.why.rstrip('.')})" if proof.why else "")


def where(run: Tried, topic: Topic) -> str:
    named = {topic.change.base: "the base", topic.change.head: "the head"}
    return f"{named.get(run.commit, 'revision')} {run.commit[:12]}"


def ending(run: Tried) -> str:
    return "not run" if run.not_run else run.limit or f"exit {run.code}"


def tail(output: str, most: int = 2000) -> str:
    """The end of it, which is where a failure is."""
    output = output.rstrip()
    return output if len(output) <= most else "…" + output[-most:]


def revision_state(revision: Revision, named: tuple[Objection, ...], offered: bool = False) -> str:
    unproved = [objection.id for objection in named if not objection.proved]
    parts = ["accepted" if revision.accepted else "not accepted" + ", but a later one builds on it" * offered]
    if revision.accepted:
        parts += ["proved by running"] if not unproved else [f"the fix of {', '.join(unproved)} is unproved"]
    return "; ".join([*parts, *([_TESTS[revision.tests]] if revision.tests else [])])
