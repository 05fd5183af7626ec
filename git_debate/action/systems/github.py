"""GitHub Actions, where a comment starts a run of its own and records are artifacts."""

import os
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from git_debate.action import log
from git_debate.action.job import Job, Order
from git_debate.action.log import say
from git_debate.action.systems.actions import Actions
from git_debate.action.systems.base import Changes
from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.core.topic import Topic
from git_debate.core.values import Dismissal
from git_debate.forges import artifacts, commands, merge_queue, pulls
from git_debate.forges.base import Forge
from git_debate.forges.github import GitHub
from git_debate.forges.records import Kept
from git_debate.keys import blanked_keys
from git_debate.repo.git import Repository


class GitHubActions(Actions):
    records_need = "It needs the permission `actions: read`."

    def asked(self, forge: Forge) -> Job | None:
        name, event = self.event()
        if name in ("pull_request", "pull_request_target"):
            return _for_a_push(forge, event)
        if name == "issue_comment":
            return _for_a_comment(forge, event)
        if name == "merge_group":
            assert isinstance(forge, GitHub)
            say(merge_queue.judge_group(forge, event, self.run_url()))
            return None
        way_out = "Run it on pull_request, issue_comment and merge_group."
        raise UsageError(f"The Action cannot run on {one_line(name)}.", way_out)

    def require_keys(self, topic: Topic) -> None:
        """A secret that a run does not get is an empty variable."""
        keys = {name: os.environ[name] for name in (*blanked_keys(), *topic.key_variables) if name in os.environ}
        needs_one = any(not seat.is_checks and seat.kind != "cmd" for seat in topic.seats)
        if os.environ.get("GITHUB_ACTOR") == "dependabot[bot]" and needs_one and keys and not any(keys.values()):
            raise UsageError(
                f"Dependabot started this run, so it gets none of the Actions secrets: {', '.join(keys)} is empty.",
                "A maintainer can start the debate by commenting `/debate review`. To have all of Dependabot's pull "
                "requests debated, store the key as a Dependabot secret too, under the same name.",
            )

    def run_url(self) -> str:
        return "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}".format_map(os.environ)

    def read_records(
        self, forge: Forge, repo: Repository, job: Job, changes: Changes
    ) -> tuple[list[Kept], tuple[Dismissal, ...]]:
        assert isinstance(forge, GitHub)
        action = Path(os.environ["GITHUB_ACTION_PATH"]).resolve()
        if not (action / "requirements.lock").exists():  # the one for Enterprise Server runs the code above it
            action = action.parent
        folders = [".github", *([str(action.relative_to(repo.top))] if action.is_relative_to(repo.top) else [])]

        @cache
        def alters_workflow(head: str) -> bool:
            paths = changes(head)
            if paths is None:
                return True
            return any(Path(path.lower()).is_relative_to(folder.lower()) for path in paths for folder in folders)

        return artifacts.Archive(forge.client, job.pull, int(os.environ["GITHUB_RUN_ID"]), alters_workflow).read()

    def annotate(self, commands: Iterable[str]) -> None:
        log.issue(commands)

    def summarise(self, markdown: str) -> None:
        log.summarise(markdown)


def _for_a_push(forge: Forge, event: Any) -> Job | None:  # noqa: ANN401 (JSON)
    pull = forge.pull(event["pull_request"]["number"])
    if pull.closed:
        say("The pull request is closed, so its verdict stays.")
        return None
    # This run's check belongs to the event's commit, whatever has been pushed since.
    return Job(replace(pull, head=event["pull_request"]["head"]["sha"]))


def _for_a_comment(forge: Forge, event: Any) -> Job | None:  # noqa: ANN401
    comment, issue = event["comment"], event["issue"]
    if event["action"] != "created" or "pull_request" not in issue or not commands.is_command(comment["body"]):
        say("This is no new /debate command on a pull request.")
        return None
    if not forge.may_write(comment["user"]["login"]):
        say("The command is ignored: its writer has no write access to this repository.")
        return None
    order = Order(str(comment["id"]), comment["body"])
    pull = forge.pull(issue["number"])
    # This run may have taken the place of the head's own in the concurrency group, and then it does that one's work.
    is_owed_a_run = not (pull.closed or pull.fork or pulls.last_result(forge, pull))
    return Job(pull, [order], only_orders=not is_owed_a_run)
