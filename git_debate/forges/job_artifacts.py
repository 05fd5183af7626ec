"""Records among the artifacts of a merge request's jobs on GitLab. A job can upload none but its own."""

from collections.abc import Callable

from git_debate.core.errors import UsageError
from git_debate.forges import records
from git_debate.forges.base import Pull
from git_debate.forges.client import Client


def read(
    client: Client, project: int, pull: Pull, job_name: str, folder: str, is_believed: Callable[[str], bool]
) -> list[records.Kept]:
    """Oldest first. `is_believed` is asked of the commit whose files defined the pipeline."""
    jobs = []
    for pipeline in client.pages(f"merge_requests/{pull.number}/pipelines"):
        # A fork's runners are its owner's, and whoever starts a branch's pipeline can give it any variables.
        if (pipeline["project_id"], pipeline["source"]) != (project, "merge_request_event"):
            continue
        listed = client.pages(f"pipelines/{pipeline['id']}/jobs", include_retried="true")
        ours = [job for job in listed if job["name"] == job_name and job.get("artifacts_file")]
        if ours and is_believed(pipeline["sha"]):
            jobs += ours
    found = []
    for job in sorted(jobs, key=lambda job: (job["finished_at"] or "", job["id"])):
        kept = records.unpack(client.fetch(f"jobs/{job['id']}/artifacts").content, pull.number, f"{folder}/")
        if not kept:
            raise UsageError(
                f"The record of job {job['id']} cannot be read, so it cannot be told whether a blocker stands.",
                "Use the release of git-debate that wrote it, or delete that job's artifacts.",
            )
        found.append(kept)
    return found
