"""The steps of action.yml. Each is a process of its own, so that the one which calls seats never holds the token."""

import os

from git_debate.cli.action.debating import debate
from git_debate.cli.action.log import stop_commands
from git_debate.cli.action.preparing import prepare
from git_debate.cli.action.publishing import publish
from git_debate.core.errors import UsageError

_STEPS = {"prepare": prepare, "debate": debate, "publish": publish}


def run_step(step: str) -> int:
    # The steps move the checkout and wipe the tool's memory, which only a runner's checkout can spare.
    if os.environ.get("GITHUB_ACTIONS") != "true" or step not in _STEPS:
        raise UsageError("This command is for the steps of the GitHub Action alone.", "Use `git debate comment`.")
    stop_commands()
    return _STEPS[step]()
