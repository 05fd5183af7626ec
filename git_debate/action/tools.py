"""Installing what a debate needs on a runner: its agent CLIs, and a sandbox."""

import os
from pathlib import Path

from git_debate import process
from git_debate.action.log import say
from git_debate.action.systems import current, scratch
from git_debate.core.errors import CallFailed, UsageError
from git_debate.core.topic import Topic
from git_debate.seats.agents import AGENTS
from git_debate.secrets import without_keys

_RESTRICTION = "kernel.apparmor_restrict_unprivileged_userns"


def install(topic: Topic) -> None:
    current().require_keys(topic)
    missing = {AGENTS[s.kind].package for s in topic.seats if s.kind in AGENTS and not process.find_program(s.kind)}
    if missing:
        prefix = scratch() / "agents"
        # Some put their program in place with an install script, which newer releases of npm want named.
        options = "--global", f"--prefix={prefix}", "--no-audit", f"--allow-scripts={','.join(sorted(missing))}"
        if failure := _run(topic, "npm", "install", *options, *sorted(missing)):
            raise UsageError(f"The agent CLI could not be installed: {failure}.", "Install it in an earlier step.")
        os.environ["PATH"] = f"{os.environ['PATH']}{os.pathsep}{prefix / 'bin'}"
    install_sandbox(topic)


def install_sandbox(topic: Topic) -> None:
    # A machine that outlives the job is its owner's to change. Without a sandbox the verdict says that no proof ran.
    if os.environ.get("RUNNER_ENVIRONMENT") != "github-hosted" or os.environ.get("RUNNER_OS") != "Linux":
        return
    steps = []
    if not process.find_program("bwrap"):
        steps += [["apt-get", "update", "-qq"], ["apt-get", "install", "-y", "-qq", "bubblewrap"]]
    if Path("/proc/sys", *_RESTRICTION.split(".")).exists():
        steps.append(["sysctl", "-w", f"{_RESTRICTION}=0"])
    for step in steps:
        if failure := _run(topic, "sudo", "-n", *step):
            say(failure)


def _run(topic: Topic, *argv: str) -> str | None:
    """Gives the failure, if any. Install scripts get no keys, and no .npmrc of the repository's."""
    say(f"Running {' '.join(argv)}")
    try:
        done = process.run(argv, cwd=scratch(), env=without_keys(os.environ, topic.key_variables), timeout=600)
    except CallFailed as failure:
        return str(failure)
    return done.failure() if done.code else None
