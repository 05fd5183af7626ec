"""GitLab CI, where a comment starts nothing, and records are the artifacts of this job in earlier pipelines."""

import os
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from git_debate.action.job import Job
from git_debate.action.log import say
from git_debate.action.orders import waiting_orders
from git_debate.action.systems.base import Changes, System
from git_debate.action.systems.gitlab_files import definition
from git_debate.core.errors import UsageError
from git_debate.core.values import Dismissal
from git_debate.forges import job_artifacts, pulls, records
from git_debate.forges.base import Forge, Pull
from git_debate.forges.gitlab import GitLab
from git_debate.repo.git import Repository
from git_debate.repo.trees import all_present

_RESULTS = "git-debate-record"  # as the job's file names it


class GitLabCi(System):
    records_need = "The token needs the api scope, and the Developer role."
    gives_every_step_the_token = True
    without_a_token = (
        "Set the CI/CD variable GITLAB_TOKEN, and do not protect it. A fork's own pipeline has none: there a "
        "maintainer comments `/debate review COMMIT`, and runs the pipeline in the parent project."
    )

    def number(self) -> int:
        if not (number := os.environ.get("CI_MERGE_REQUEST_IID")):
            raise UsageError("This pipeline is not a merge request's.", "Keep the `rules` that `init --gitlab` wrote.")
        return int(number)

    def asked(self, forge: Forge) -> Job:
        pull = forge.pull(self.number())
        # GitLab cannot require a status, so a job that ended well without one would be a pass after a reopening.
        pulls.require_open(pull)
        # In a pipeline for merged results, the commit is a merge of GitLab's making.
        head = os.environ.get("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") or os.environ["CI_COMMIT_SHA"]
        if head != pull.head:
            say("The merge request has another head by now. Commands are left to that one's pipeline.")
            return Job(replace(pull, head=head))
        return Job(pull, waiting_orders(forge, pull))

    def after_a_command(self, pull: Pull) -> str:
        return f"Then retry [the job]({self.run_url()}), which carries the command out."

    def scratch(self) -> Path:
        return Path(os.environ["GIT_DEBATE_WORK"], "scratch")

    def results(self) -> Path:
        """The runner takes artifacts from the project's folder alone."""
        return Path(os.environ["CI_PROJECT_DIR"], _RESULTS)

    def run_url(self) -> str:
        return os.environ["CI_JOB_URL"]

    def read_records(
        self, forge: Forge, repo: Repository, job: Job, changes: Changes
    ) -> tuple[list[records.Kept], tuple[Dismissal, ...]]:
        assert isinstance(forge, GitLab)

        @cache
        def files_at(commit: str) -> dict[str, bytes]:
            changes(commit)  # which fetches it
            if not all_present(repo, [commit]):
                raise UsageError(
                    f"An earlier job ran on {commit[:12]}, which cannot be fetched, so a blocker may be forgotten.",
                    "Retry the job. If the commit is gone for good, delete that pipeline.",
                )
            return definition(repo, commit, os.environ.get("CI_CONFIG_PATH") or ".gitlab-ci.yml")

        def is_believed(commit: str) -> bool:
            """A job that the author has defined proves nothing, unless this one is defined the same way."""
            files = files_at(commit)
            start = repo.git.ask("merge-base", job.base, commit)
            if (start and files == files_at(start)) or files == files_at(os.environ["CI_COMMIT_SHA"]):
                return True
            say(f"The record of {commit[:12]} is not used, since that commit changes the pipeline's files.")
            return False

        project, name = int(os.environ["CI_MERGE_REQUEST_PROJECT_ID"]), os.environ["CI_JOB_NAME"]
        found = job_artifacts.read(forge.client, project, job.pull, name, _RESULTS, is_believed)
        return records.in_order(found)
