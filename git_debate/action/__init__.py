"""The steps of a CI job. Each is a process of its own, so that the one which calls seats never holds the token."""

from collections.abc import Callable
from functools import partial

from git_debate.action import systems, tokens
from git_debate.action.checkout import checkout
from git_debate.action.debate import debate
from git_debate.action.prepare import prepare
from git_debate.action.publish import publish
from git_debate.action.systems.base import System
from git_debate.app.frontend import Frontend
from git_debate.core.errors import UsageError


def run_step(step: str, frontend: Frontend) -> int:
    steps: dict[str, Callable[[System], int]] = {
        "checkout": checkout,
        "prepare": prepare,
        "debate": partial(debate, frontend=frontend),
        "publish": publish,
    }
    # The steps move the checkout and wipe the tool's memory, which only a runner's checkout can spare.
    ci = systems.current()
    if step not in steps:
        raise UsageError(*systems.NOT_IN_A_JOB)
    if step == "debate" and ci.gives_every_step_the_token:
        tokens.start_again_without_tokens()
    ci.guard_log()
    return steps[step](ci)
