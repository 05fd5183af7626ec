"""Earlier runs' artifacts, as far as the pull request's author cannot have forged them.

Any run can upload an artifact of any name and content, so only what GitHub says of the run decides.
"""

import io
import json
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Annotated, Any

import msgspec
from msgspec import Struct

from git_debate.core import events
from git_debate.core.record import Record
from git_debate.core.values import Dismissal
from git_debate.github.client import Client
from git_debate.github.pulls import Pull

ORIGIN, EVENTS, BUNDLE = "origin.json", "events.jsonl", "revisions.bundle"
_MOST_BYTES = 200 * 1024 * 1024
_MOST_RUNS = 50
_RETARGETED = ("base_ref_changed", "automatic_base_change_succeeded")


class Origin(Struct, frozen=True):
    pull: int
    debate: Annotated[str, msgspec.Meta(pattern=r"^\w[\w-]*\Z")]  # it names a folder and a ref
    dismissals: tuple[Dismissal, ...] = ()


@dataclass(frozen=True)
class Kept:
    record: Record | None = None  # for this very change
    bundle: bytes = b""  # its revisions
    dismissals: tuple[Dismissal, ...] = ()  # what maintainers have ruled on this pull request, at any head


def artifact_name(number: int) -> str:
    return f"git-debate-{number}"


@dataclass
class Archive:
    client: Client
    pull: Pull
    run_id: int
    merge_base: str
    alters_workflow: bool

    def latest(self) -> Kept:
        found, dismissals = Kept(), None
        for artifact, ruled in self._believed():
            if (found.record and not ruled) or not (kept := self._read(artifact)):
                continue
            if ruled and dismissals is None:
                dismissals = kept.dismissals
            if not found.record and kept.record and self._is_current(kept.record):
                found = kept
            if found.record and dismissals is not None:
                break
        return replace(found, dismissals=dismissals or ())

    def _is_current(self, record: Record) -> bool:
        return (record.topic.change.base, record.topic.change.head) == (self.merge_base, self.pull.head)

    def _believed(self) -> Iterator[tuple[Any, bool]]:
        """Newest first, each with whether a comment started its run, which takes the default branch's workflow."""
        listed = self.client.pages("actions/artifacts", "artifacts", name=artifact_name(self.pull.number))
        # Ids are not given out in order of time.
        candidates = sorted(filter(self._may_count, listed), key=lambda artifact: artifact["created_at"], reverse=True)
        for artifact in islice(candidates, _MOST_RUNS):
            run = self.client.get(f"actions/runs/{artifact['workflow_run']['id']}")
            if run["workflow_id"] == self._workflow and (run["event"] == "issue_comment" or self._untouched(run)):
                yield artifact, run["event"] == "issue_comment"

    def _may_count(self, artifact: Any) -> bool:  # noqa: ANN401 (JSON)
        run, pull = artifact.get("workflow_run"), self.pull
        if not run or artifact["expired"] or artifact["size_in_bytes"] > _MOST_BYTES:
            return False
        superseded = not pull.fork and run["head_branch"] == pull.head_branch and run["head_sha"] != pull.head
        return run["head_repository_id"] == run["repository_id"] and not superseded

    def _untouched(self, run: Any) -> bool:  # noqa: ANN401
        """A pull_request run takes its workflow from the merge of the head into the base."""
        pull = self.pull
        safe = run["event"] == "pull_request_target" or (run["event"] == "pull_request" and not self.alters_workflow)
        own = not pull.fork and (run["head_sha"], run["head_branch"]) == (pull.head, pull.head_branch)
        return safe and own and self._one_base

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
        """Members are read by name and never unpacked. One that another release wrote may not be readable."""
        data = self.client.download(f"actions/artifacts/{artifact['id']}/zip")
        try:
            with zipfile.ZipFile(io.BytesIO(data)) as archive:
                origin = msgspec.convert(json.loads(archive.read(ORIGIN)), Origin)
                told = [events.decode(line) for line in archive.read(EVENTS).split(b"\n")[:-1]]
                bundle = archive.read(BUNDLE) if BUNDLE in archive.namelist() else b""
        except (zipfile.BadZipFile, KeyError, ValueError):
            return None
        first = next(iter(told), None)
        if origin.pull != self.pull.number or not isinstance(first, events.Opened) or first.version > events.VERSION:
            return None
        return Kept(Record(origin.debate, told), bundle, origin.dismissals)
