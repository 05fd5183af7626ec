"""Running a proof or the test command on a scratch checkout, in a sandbox."""

import threading

from git_debate.sandbox.probe import sandbox_problem
from git_debate.sandbox.workspace import Caps, NotRun, Ran, Workspace

__all__ = ["Caps", "NotRun", "Ran", "Workspace", "run_script", "sandbox_problem"]


def run_script(script: str, workspace: Workspace, timeout: float, stop: threading.Event) -> Ran:
    """Raises `NotRun` where the sandbox or `setup` failed, and `Cancelled` once `stop` is set.

    `setup` and the script each get `timeout` seconds. The tree is left dirty, and is to be reset before its next use.
    """
    # This loads psutil, and most reviews run no script.
    from git_debate.sandbox import run

    return run.run_script(script, workspace, timeout, stop)
