"""Gitea's and Forgejo's Actions, where records are packages of the account that posts."""

import os

from git_debate.action.job import Job
from git_debate.action.log import say
from git_debate.action.orders import waiting_orders
from git_debate.action.systems.actions import Actions
from git_debate.action.systems.base import Changes
from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.core.values import Dismissal
from git_debate.forges import records
from git_debate.forges.base import Forge, Pull
from git_debate.forges.gitea import Gitea
from git_debate.forges.packages import Packages
from git_debate.repo.git import Repository

_EVENTS = ("pull_request_target", "issue_comment")


class GiteaActions(Actions):
    records_need = "The token needs the scope write:package."
    gives_every_step_the_token = True
    has_artifacts = False
    without_a_token = (
        "Set the secret DEBATE_TOKEN. A run that a comment starts on a fork's pull request gets no secrets: "
        "there, re-run the pull request's own job, which carries the command out."
    )

    def number(self) -> int:
        name, event = self.event()
        # Under pull_request the workflow is the head's, so its author would have the token.
        if name not in _EVENTS:
            raise UsageError(f"The job cannot run on {one_line(name)}.", f"Run it on {' and '.join(_EVENTS)}.")
        return int((event.get("issue") or event["pull_request"])["number"])

    def asked(self, forge: Forge) -> Job | None:
        """Every run is for the head as it is now, so any of them can stand in for one that it displaced."""
        pull = forge.pull(self.number())
        if pull.closed:
            say("The pull request is closed, so its verdict stays.")
            return None
        orders = waiting_orders(forge, pull)
        if self.event()[0] == "issue_comment" and _has_had_a_run(forge, pull):
            if not orders:
                say("No command of somebody with write access is waiting.")
                return None
            return Job(pull, orders, only_orders=True)
        return Job(pull, orders)

    def after_a_command(self, pull: Pull) -> str:
        return f"Then re-run [the job]({self.run_url()}), which carries the command out." if pull.fork else ""

    def run_url(self) -> str:
        return "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_NUMBER}".format_map(os.environ)

    def read_records(
        self, forge: Forge, repo: Repository, job: Job, changes: Changes
    ) -> tuple[list[records.Kept], tuple[Dismissal, ...]]:
        assert isinstance(forge, Gitea)
        packages = Packages(forge.client, job.pull)
        numbers = packages.numbers()
        job.last_record = max(numbers, default=0)
        return records.in_order([packages.read(number) for number in numbers])

    def keep_record(self, forge: Forge, job: Job) -> None:
        """Older servers ignore `concurrency`. No number can be taken twice, so a run notices one that overtook it."""
        assert isinstance(forge, Gitea)
        packages = Packages(forge.client, job.pull)
        data = records.pack(self.results())
        if packages.add(job.last_record + 1, data):
            return
        if not job.is_a_pass:  # its blockers are to stand
            packages.add(max(packages.numbers()) + 1, data)
        raise UsageError("Another run ended while this one went on, and may have found more.", "Run the job again.")


def _has_had_a_run(forge: Forge, pull: Pull) -> bool:
    return any(status.context == pull.context for status in forge.statuses(pull))
