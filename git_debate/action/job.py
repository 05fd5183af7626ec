"""What one step leaves for the next, outside the checkout."""

import json
import os
from pathlib import Path

import msgspec
from msgspec import Struct

from git_debate.core.errors import UsageError
from git_debate.core.policy import Obstacle
from git_debate.core.topic import Change
from git_debate.core.values import Outcome
from git_debate.files import write_atomically
from git_debate.forges.base import Pull
from git_debate.forges.commands import Command


def scratch() -> Path:
    return Path(os.environ["RUNNER_TEMP"], "git-debate")


def results() -> Path:
    """It becomes the artifact."""
    return scratch() / "debate"


def run_url() -> str:
    return "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}".format_map(os.environ)


class Job(Struct):
    pull: Pull
    command: Command = Command()
    comment: int | None = None  # the maintainer's, if one started this run
    commented_at: float = 0.0
    tolerated: tuple[Obstacle, ...] = ()  # what does not fail the check
    inline: bool = False
    sarif: bool = False
    push: bool = False
    checkout: str | None = None  # to go back to
    base: str = ""  # the tip of the base branch
    merge_base: str = ""
    restored: bool = False  # whether all that earlier runs have left is in the history
    earlier: str | None = None  # the debate on this change that an earlier run left
    standing: str | None = None  # the failure that this head has been given
    # How it ended. With none of these it crashed.
    debate: str | None = None
    outcome: Outcome | None = None  # that debate's, for this change
    recalled_for: Change | None = None  # this change, if that debate was on an equal one
    revised: bool = False  # equal to that one with its revisions
    nothing: str | None = None  # why there is nothing to review
    problem: tuple[str, str] | None = None  # why no debate took place

    @classmethod
    def load(cls) -> "Job":
        return msgspec.convert(json.loads((scratch() / "job.json").read_bytes()), cls)

    def save(self) -> None:
        write_atomically(scratch() / "job.json", json.dumps(msgspec.to_builtins(self)).encode())

    def refuse(self, error: UsageError) -> None:
        self.problem = error.cause, error.way_out
