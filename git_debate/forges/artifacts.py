"""Earlier runs' artifacts, as far as the pull request's author cannot have forged them.

Any run can upload an artifact of any name and content, so only what GitHub says of the run decides.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from git_debate.core.values import Dismissal
from git_debate.forges.base import Pull
from git_debate.forges.client import Client
from git_debate.forges.records import Kept, unpack

_MAX_BYTES = 200 * 1024 * 1024
_MAX_RUNS = 50
_RETARGETED = ("base_ref_changed", "automatic_base_change_succeeded")


def artifact_name(number: int) -> str:
    return f"git-debate-{number}"


def _written_at(artifact: Any) -> str:  # noqa: ANN401 (JSON)
    """On Enterprise Server a re-run writes into the artifact that is there. Either time may be null."""
    return str(artifact.get("updated_at") or artifact["created_at"] or "")


@dataclass
class Archive:
    client: Client
    pull: Pull
    run_id: int
    alters_workflow: Callable[[str], bool]  # asked of a head

    def read(self) -> tuple[list[Kept], tuple[Dismissal, ...]]:
        """What runs for any head have kept, oldest first, and what maintainers have dismissed."""
        found = [(kept, ruled) for artifact, ruled in self._believed() if (kept := self._read(artifact))]
        dismissals = next((kept.origin.dismissals for kept, ruled in found if ruled), ())
        # By the debate's own time, since a run that recalls an old one uploads it again.
        return sorted((kept for kept, _ in reversed(found)), key=lambda kept: kept.record.events[-1].at), dismissals

    def _believed(self) -> Iterator[tuple[Any, bool]]:
        """Newest first, each with whether a comment started its run, which takes the default branch's workflow."""
        listed = self.client.pages("actions/artifacts", "artifacts", name=artifact_name(self.pull.number))
        # Ids are not given out in order of time.
        candidates = sorted(filter(self._may_count, listed), key=_written_at, reverse=True)
        for artifact in islice(candidates, _MAX_RUNS):
            run = self.client.get(f"actions/runs/{artifact['workflow_run']['id']}")
            if run["workflow_id"] == self._workflow and (run["event"] == "issue_comment" or self._untouched(run)):
                yield artifact, run["event"] == "issue_comment"

    def _may_count(self, artifact: Any) -> bool:  # noqa: ANN401 (JSON)
        run = artifact.get("workflow_run")
        if not run or artifact["expired"] or artifact["size_in_bytes"] > _MAX_BYTES:
            return False
        return bool(run["head_repository_id"] == run["repository_id"])

    def _untouched(self, run: Any) -> bool:  # noqa: ANN401
        """A pull_request run takes its workflow from the merge of the head into the base."""
        if self.pull.fork or run["head_branch"] != self.pull.head_branch or not self._one_base:
            return False
        event = run["event"]
        return event == "pull_request_target" or (event == "pull_request" and not self.alters_workflow(run["head_sha"]))

    @cached_property
    def _one_base(self) -> bool:
        """A run does not name its base. With another base, of the author's making, it had another workflow."""
        branch = f"{self.client.site.repository.partition('/')[0]}:{self.pull.head_branch}"
        numbers = [pull["number"] for pull in self.client.pages("pulls", state="all", head=branch)]
        history = self.client.pages(f"issues/{self.pull.number}/events")
        return numbers == [self.pull.number] and not any(event["event"] in _RETARGETED for event in history)

    @cached_property
    def _workflow(self) -> int:
        return int(self.client.get(f"actions/runs/{self.run_id}")["workflow_id"])

    def _read(self, artifact: Any) -> Kept | None:  # noqa: ANN401
        return unpack(self.client.fetch(f"actions/artifacts/{artifact['id']}/zip").content, self.pull.number)
