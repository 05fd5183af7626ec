"""Keeping the forge's tokens from the seats, on a system that gives them to every process of a job."""

import os
import shutil
import sys

from git_debate.core.errors import UsageError
from git_debate.keys import FORGE_TOKENS

_DONE = "GIT_DEBATE_WITHOUT_TOKENS"
# What else a runner gives a job to sign in with.
_PREFIXES = ("ACTIONS_", "CI_JOB_JWT", "CI_DEPLOY_PASSWORD", "CI_DEPENDENCY_PROXY_TOKEN")
_MIN_TOKEN_LENGTH = 8
# Those with which root works on files, and the one that it needs to be root in the sandbox's user namespace.
_CAPABILITIES = "-all,+chown,+dac_override,+fowner,+setfcap"


def start_again_without_tokens() -> None:
    """It returns only in the new process. To delete a variable is not enough, as /proc shows those from the start."""
    if os.environ.pop(_DONE, None):
        return
    given = {name: value for name, value in os.environ.items() if name in FORGE_TOKENS or name.startswith(_PREFIXES)}
    tokens = [given[name] for name in given if name in FORGE_TOKENS and len(given[name]) >= _MIN_TOKEN_LENGTH]
    env = {
        name: value
        for name, value in os.environ.items()
        if name not in given and not any(token in value for token in tokens)
    }
    argv = [*_with_fewer_capabilities(), sys.executable, *sys.orig_argv[1:]]
    os.execve(argv[0], argv, {**env, _DONE: "1"})


def _with_fewer_capabilities() -> list[str]:
    """A container's first process has the job's variables. Linux hides them from one that has fewer capabilities."""
    if sys.platform != "linux" or os.geteuid() != 0:
        return []
    if not (setpriv := shutil.which("setpriv") or shutil.which("setpriv", path=os.defpath)):
        raise UsageError("Without setpriv, a seat could read the job's tokens.", "Install util-linux in the job.")
    return [setpriv, f"--bounding-set={_CAPABILITIES}", "--inh-caps=-all", "--no-new-privs"]
