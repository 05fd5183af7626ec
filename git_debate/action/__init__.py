"""The steps of action.yml. Each is a process of its own, so that the one which calls seats never holds the token."""

import os
from collections.abc import Callable
from functools import partial

from git_debate.action.debate import debate
from git_debate.action.log import stop_commands
from git_debate.action.prepare import prepare
from git_debate.action.publish import publish
from git_debate.app.frontend import Frontend
from git_debate.core.errors import UsageError


def run_step(step: str, frontend: Frontend) -> int:
    steps: dict[str, Callable[[], int]] = {"prepare": prepare, "debate": partial(debate, frontend), "publish": publish}
    # The steps move the checkout and wipe the tool's memory, which only a runner's checkout can spare.
    if os.environ.get("GITHUB_ACTIONS") != "true" or step not in steps:
        raise UsageError("This command is for the steps of the GitHub Action alone.", "Use `git debate comment`.")
    stop_commands()
    return steps[step]()
