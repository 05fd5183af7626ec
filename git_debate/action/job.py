"""What one step leaves for the next, outside the checkout."""

import json
from pathlib import Path

import msgspec
from msgspec import Struct

from git_debate.app.pull_request import Submission
from git_debate.core.errors import UsageError
from git_debate.core.policy import Obstacle
from git_debate.core.topic import Change
from git_debate.core.values import Decision, Outcome
from git_debate.files import write_atomically
from git_debate.forges.base import CommitStatus, Pull
from git_debate.forges.commands import Command


class Order(Struct):
    """A /debate command of somebody with write access."""

    id: str  # of the comment
    text: str
    command: Command = Command()
    refusal: str | None = None  # why it is not carried out
    waited: bool = False  # later runs will find it too, so it needs an answer even if it is carried out

    @property
    def answer_key(self) -> str:
        return f"answer {self.id}"

    def refuse(self, error: UsageError) -> None:
        self.refusal = self.refusal or f"{error.cause} {error.way_out}"


class Job(Struct):
    pull: Pull
    orders: list[Order] = []
    only_orders: bool = False  # a comment started this run, so without its command there is nothing to do
    tolerated: tuple[Obstacle, ...] = ()  # what does not fail the check
    inline: bool = False
    sarif: bool = False
    push: bool = False
    checkout: str | None = None  # to go back to
    base: str = ""  # the tip of the base branch
    merge_base: str = ""
    submission: Submission | None = None  # with the linked issues, which only the first step can read
    restored: bool = False  # whether all that earlier runs have left is in the history
    last_record: int = 0  # the number of the last of those, where they are numbered
    earlier: str | None = None  # the debate on this change that an earlier run left
    standing: str | None = None  # the failure that this head has been given
    pending: bool = False  # whether this run has made the status pending
    status_before: CommitStatus | None = None  # to put back if all of its commands are refused after that
    # How it ended. With none of these it crashed.
    debate: str | None = None
    outcome: Outcome | None = None  # that debate's, for this change
    recalled_for: Change | None = None  # this change, if that debate was on an equal one
    revised: bool = False  # equal to that one with its revisions
    nothing: str | None = None  # why there is nothing to review
    problem: tuple[str, str] | None = None  # why no debate took place

    @classmethod
    def load(cls, folder: Path) -> "Job":
        return msgspec.convert(json.loads((folder / "job.json").read_bytes()), cls)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / "job.json", json.dumps(msgspec.to_builtins(self)).encode())

    @property
    def has_work(self) -> bool:
        return not self.only_orders or any(not order.refusal for order in self.orders)

    @property
    def is_a_pass(self) -> bool:
        return self.outcome is not None and self.outcome.decision is Decision.PASS

    def refuse(self, error: UsageError) -> None:
        self.problem = error.cause, error.way_out
        for order in self.orders:
            order.refuse(error)
