"""The first step: who asks for what, the commits, the base's checkout, and what earlier runs have left."""

import json
import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from git_debate.action import inputs, log
from git_debate.action.history import EarlierRuns
from git_debate.action.job import Job, results, run_url
from git_debate.action.log import say
from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.files import remove
from git_debate.forges import artifacts, commands, pulls, sites
from git_debate.forges.base import Forge, ForgeError, State
from git_debate.forges.github import GitHub
from git_debate.repo import remotes
from git_debate.repo.git import Repository


def prepare() -> int:
    event = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    forge = sites.connect(os.environ)
    if not (job := _asked(forge, os.environ["GITHUB_EVENT_NAME"], event)):
        return 0
    job.standing = pulls.standing_failure(forge, job.pull)
    remove(results())
    try:
        _read_request(job, event)
        _set_stage(forge, Repository.find(), job)
    except UsageError as error:
        job.refuse(error)
    finally:
        job.save()
        log.set_outputs(artifact=artifacts.artifact_name(job.pull.number), started="true")
    return 0


def _asked(forge: Forge, name: str, event: Any) -> Job | None:  # noqa: ANN401 (JSON)
    if name in ("pull_request", "pull_request_target"):
        pull = forge.pull(event["pull_request"]["number"])
        if pull.closed:
            say("The pull request is closed, so its verdict stays.")
            return None
        # This run's check belongs to the event's commit, whatever has been pushed since.
        return Job(replace(pull, head=event["pull_request"]["head"]["sha"]))
    if name != "issue_comment":
        raise UsageError(f"The Action cannot run on {one_line(name)}.", "Run it on pull_request and issue_comment.")
    comment, issue = event["comment"], event["issue"]
    if event["action"] != "created" or "pull_request" not in issue or not commands.is_command(comment["body"]):
        say("This is no new /debate command on a pull request.")
        return None
    if not forge.may_write(comment["user"]["login"]):
        say("The command is ignored: its writer has no write access to this repository.")
        return None
    written = datetime.fromisoformat(comment["created_at"]).timestamp()
    return Job(forge.pull(issue["number"]), comment=comment["id"], commented_at=written)


def _read_request(job: Job, event: Any) -> None:  # noqa: ANN401
    if job.comment:
        pulls.require_open(job.pull)
        job.command = commands.read_command(event["comment"]["body"])
        commands.require_head(job.command, job.pull)
    job.tolerated = inputs.tolerated()
    job.inline = bool(inputs.flag("inline"))
    job.sarif = bool(inputs.flag("sarif"))
    job.push = bool(inputs.flag("push_revisions"))


def _set_stage(forge: Forge, repo: Repository, job: Job) -> None:
    assert isinstance(forge, GitHub)
    pull = job.pull
    if remotes.holds_credentials(repo):
        raise UsageError(
            "The checkout holds a GitHub token, which a seat could read.",
            "Give actions/checkout `persist-credentials: false`.",
        )
    git = remotes.signed_in(repo, os.environ["GITHUB_SERVER_URL"], os.environ["GITHUB_TOKEN"])
    job.base, job.merge_base = remotes.fetch_pull(git, pull.base_branch, pull.head)
    job.checkout = remotes.checked_out(repo)
    remotes.check_out(repo, job.base)
    # On a runner that keeps its disk, any earlier job could have written the trust and the memory there.
    remove(repo.state_dir)
    try:
        EarlierRuns(repo, git, job).restore(forge.client)
    except ForgeError as error:
        cause = f"Earlier runs cannot be read, so it cannot be told whether a blocker stands. {error.cause}"
        raise UsageError(cause, "Run the job again. It needs the permission `actions: read`.") from error
    job.restored = True
    if not job.comment:
        with suppress(ForgeError):  # a fork's token; the last step says so
            pulls.set_status(forge, pull, State.PENDING, "The debate is going on.", run_url())
