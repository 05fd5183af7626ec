"""Commit statuses on GitLab, where each is a job in a pipeline.

A merge request heeds one pipeline alone, and a status that names none can start a new one. If that took the place of
the project's own, our success would hide its failed tests. If it did not, our failure would block nothing. So a status
joins the pipeline that the merge request heeds, and starts one only where the head has none.
"""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from git_debate.forges.base import CommitStatus, ForgeError, Pull, State
from git_debate.forges.client import Client

_NAMES = {State.PENDING: "pending", State.SUCCESS: "success", State.FAILURE: "failed"}
_STATES = {name: state for state, name in _NAMES.items()}
_UNDER_WAY = ("pending", "running")
_STAGE = "external"  # that of every status. The jobs of GitLab's own CI have others
_MAX_URL = 255
_TRIES = 3


class _Place(Struct, frozen=True):
    project: int
    commit: str
    ref: str
    pipeline: int | None  # None while there is none

    def holds(self, job: Any) -> bool:  # noqa: ANN401 (JSON)
        """Older releases do not tell a job's pipeline."""
        is_in_another = self.pipeline and job.get("pipeline_id", self.pipeline) != self.pipeline
        return job["ref"] == self.ref and not is_in_another


class Statuses:
    def __init__(self, client: Client, project: Any) -> None:  # noqa: ANN401 (JSON)
        self._client = client
        self._project: int = project["id"]
        self._pipelines_must_succeed = bool(project.get("only_allow_merge_if_pipeline_succeeds"))
        self._parents: dict[str, list[str]] = {}

    def read(self, pull: Pull) -> Iterator[CommitStatus]:
        """Newest first. Those in a fork are left out, since the fork's owner can write whatever they like there."""
        commits = [place.commit for place in self._pipelines(pull) if place.project == self._project]
        jobs = []
        for commit in dict.fromkeys([pull.head, *commits]):
            jobs += self._jobs(self._project, commit, stage=_STAGE, all="true")
        for job in sorted(jobs, key=lambda job: job["id"], reverse=True):
            # One that was cancelled or skipped has judged nothing.
            state = _STATES.get(job["status"], State.PENDING)
            yield CommitStatus(job["name"], state, job["description"] or "", job["target_url"] or "")

    def set(self, pull: Pull, status: CommitStatus) -> None:
        place = next(self._pipelines(pull), None) or self._new_pipeline(pull)
        try:
            if status.state is State.SUCCESS and self._would_stand_in_for_ci(place, status):
                raise ForgeError(
                    f"The project's CI has not run on {pull.head[:12]}, and a success would let it merge without that.",
                    "Run a pipeline for the merge request, and post again.",
                )
            self._post(place, status)
        except ForgeError as error:
            if place.project != self._project and error.status in (403, 404):
                raise _in_a_fork(pull, error.status) from error
            raise

    def _would_stand_in_for_ci(self, place: _Place, status: CommitStatus) -> bool:
        """A pipeline that was skipped, is invalid or does not exist has no jobs. With ours alone it would succeed."""
        if not self._pipelines_must_succeed:
            return False
        jobs = self._jobs(place.project, place.commit)
        if any(place.holds(job) and job["name"] != status.context for job in jobs):
            return False
        latest = self._client.get(f"/projects/{self._project}/pipelines", per_page=100)
        return any(pipeline["source"] != "external" for pipeline in latest)

    def _post(self, place: _Place, status: CommitStatus) -> None:
        fields: dict[str, str | int] = {
            "state": _NAMES[status.state],
            "name": status.context,
            "description": status.description,
            "ref": place.ref,
        }
        if place.pipeline:
            fields["pipeline_id"] = place.pipeline
        if 0 < len(status.url) <= _MAX_URL:
            fields["target_url"] = status.url
        path = f"/projects/{place.project}/statuses/{place.commit}"
        for attempt in range(1, _TRIES + 1):
            if self._is_set(place, fields):
                return
            try:
                self._client.send("POST", path, fields, done=lambda: self._is_set(place, fields))
                return
            except ForgeError as error:
                # GitLab has waited for somebody else's status on this commit, and has given up.
                if error.status != 409 or attempt == _TRIES:
                    raise

    def _is_set(self, place: _Place, fields: dict[str, str | int]) -> bool:
        """Repeating a result would add a job, and GitLab refuses to make one pending that is already under way."""
        jobs = self._jobs(place.project, place.commit, stage=_STAGE, name=fields["name"])
        jobs = [job for job in jobs if place.holds(job)]
        if not jobs:
            return False
        newest = max(jobs, key=lambda job: job["id"])
        if fields["state"] == "pending":
            return newest["status"] in _UNDER_WAY
        has_its_words = all(newest[name] == fields[name] for name in ("description", "target_url") if fields.get(name))
        return bool(newest["status"] == fields["state"] and has_its_words)

    def _jobs(self, project: int, commit: str, **query: str | int) -> list[Any]:
        path = f"/projects/{project}/repository/commits/{commit}/statuses"
        return list(self._client.pages(path, None, **query))

    def _pipelines(self, pull: Pull) -> Iterator[_Place]:
        """Those of the head. GitLab lists first the one that the merge request heeds."""
        for pipeline in self._client.pages(f"/projects/{self._project}/merge_requests/{pull.number}/pipelines"):
            place = _Place(pipeline["project_id"], pipeline["sha"], pipeline["ref"], pipeline["id"])
            if place.commit == pull.head or self._is_on_merge_of(place, pull):
                yield place

    def _is_on_merge_of(self, place: _Place, pull: Pull) -> bool:
        """A pipeline for merged results runs on a commit that GitLab makes of the head and the target branch."""
        if place.ref not in (f"refs/merge-requests/{pull.number}/{kind}" for kind in ("merge", "train")):
            return False
        if place.commit not in self._parents:
            try:
                commit = self._client.get(f"/projects/{place.project}/repository/commits/{place.commit}")
            except ForgeError as error:
                # That of an old pipeline may have been pruned.
                if error.status != 404:
                    raise
                return False
            self._parents[place.commit] = commit["parent_ids"]
        return pull.head in self._parents[place.commit][1:]

    def _new_pipeline(self, pull: Pull) -> _Place:
        """The merge request takes it for its own only if it is on the source branch, in the source project."""
        source = self._project
        if pull.fork:
            source = self._client.get(f"/projects/{self._project}/merge_requests/{pull.number}")["source_project_id"]
        if not source:
            raise _in_a_fork(pull, 404)
        return _Place(source, pull.head, pull.head_branch, None)


def _in_a_fork(pull: Pull, status: int) -> ForgeError:
    return ForgeError(
        f"The pipeline of merge request {pull.number} belongs to its fork, where the token may not set a status.",
        "Run a pipeline in this project, from the merge request's Pipelines tab, and post again.",
        status,
    )
