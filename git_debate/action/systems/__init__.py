"""The CI systems on which the steps run."""

import os
from pathlib import Path

from git_debate.action.systems.base import System
from git_debate.action.systems.gitea import GiteaActions
from git_debate.action.systems.github import GitHubActions
from git_debate.action.systems.gitlab import GitLabCi
from git_debate.core.errors import UsageError
from git_debate.forges.base import Kind
from git_debate.forges.servers import job_server

_SYSTEMS: dict[Kind, type[System]] = {Kind.GITHUB: GitHubActions, Kind.GITLAB: GitLabCi, Kind.GITEA: GiteaActions}
NOT_IN_A_JOB = "This command is for the steps of a CI job alone.", "Use `git debate comment`."


def current() -> System:
    server = job_server(os.environ)
    if not server:
        raise UsageError(*NOT_IN_A_JOB)
    return _SYSTEMS[server.kind]()


def scratch() -> Path:
    return current().scratch()
