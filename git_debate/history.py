"""What this clone remembers of finished debates, so that nothing is argued twice.

It is kept in the git directory, where no commit can reach, and holds its own copy of each record.
"""

import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from git_debate import __version__
from git_debate.core import events
from git_debate.core.applying import as_applied, as_submitted
from git_debate.core.precedent import carried, is_judgement, objects, still_holds, strict_enough
from git_debate.core.record import Record
from git_debate.core.topic import Source, Topic
from git_debate.core.values import Decision, Dismissal, Given, Objection
from git_debate.files import locked_folder, write_atomically
from git_debate.repo.git import Repository
from git_debate.repo.revisions import changed_paths
from git_debate.repo.trees import fingerprint, is_ancestor

_MAX_DEBATES = 300


class _Entry(Struct, frozen=True):
    id: str
    base: str
    submitted: str  # fingerprints
    revised: str | None
    version: str
    since: str | None = None  # up to there it relies on an earlier debate


class Earlier(Struct, frozen=True):
    id: str
    commit: str | None  # up to which it has judged the change; None if it only left objections
    objections: tuple[Objection, ...]


class History:
    def __init__(self, repo: Repository) -> None:
        self._repo, self._folder = repo, repo.state_dir / "memory"

    def remember(self, record: Record) -> None:
        """A judgement is kept, and so is a debate that raised a blocker without reaching one: it vetoes a pass."""
        change, accepted = record.topic.change, record.tally.accepted
        if record.topic.format != "review" or not (is_judgement(record) or objects(record)):
            return self.forget(record.id)
        # A fingerprint through a path filter would not tell the whole revision from a part of it.
        whole = accepted and (not change.paths or set(accepted.differs or ()) <= {file.path for file in change.files})
        revised = fingerprint(self._repo, change, accepted.commit) if accepted and whole else None
        submitted = fingerprint(self._repo, change, change.head)
        entry = _Entry(record.id, change.base, submitted, revised, __version__, record.topic.since)
        for later in self._read("debates", _Entry) if objects(record) else ():
            if later.since and later.id != record.id and is_ancestor(self._repo, change.head, later.since):
                self.forget(later.id)  # it took these commits for judged
        with self._editing("debates", _Entry) as entries:
            write_atomically(self._folder / f"{record.id}.jsonl", b"".join(map(events.encode, record.events)))
            entries[:] = [*(other for other in entries if other.id != record.id), entry]
            while len(entries) > _MAX_DEBATES:
                (self._folder / f"{entries.pop(0).id}.jsonl").unlink(missing_ok=True)
        return None

    def forget(self, debate_id: str) -> None:
        if (self._folder / f"{debate_id}.jsonl").exists():
            with self._editing("debates", _Entry) as entries:
                entries[:] = [entry for entry in entries if entry.id != debate_id]
                (self._folder / f"{debate_id}.jsonl").unlink()

    def judged(self, topic: Topic, given: Given) -> Record | None:
        """The debate that has already judged this very change, with the outcome that it has as it now stands."""
        entries = self._read("debates", _Entry)
        wanted = fingerprint(self._repo, topic.change, topic.change.head) if entries else None
        for entry in reversed([entry for entry in entries if wanted in (entry.submitted, entry.revised)]):
            if not (record := self.record(entry.id)):
                continue
            if not is_judgement(record):
                return None
            record = as_submitted(record) if wanted == entry.submitted else as_applied(record)
            current = entry.version == __version__ or not any(seat.is_checks for seat in topic.reviewers)
            if current and strict_enough(record, topic) and still_holds(record, topic, given):
                return record
            if record.outcome.decision is not Decision.PASS:
                return None  # an older pass does not outweigh a later objection
        return None

    def passed_within(self, topic: Topic, given: Given) -> Record | None:
        """A pass for this same head from an earlier base, such as that of a branch whose start is pushed already."""
        change = topic.change
        for entry in reversed(self._read("debates", _Entry)[-20:]):
            base, earlier = entry.base, self.record(entry.id)
            if base == change.base:
                if earlier and objects(earlier) and earlier.topic.change.tree == change.tree:
                    return None
                continue
            if base == self._repo.empty_tree or is_ancestor(self._repo, base, change.base):
                record = self.judged(replace(topic, change=replace(change, base=base)), given)
                if record and record.outcome.decision is Decision.PASS:
                    return record
        return None

    def earlier(self, topic: Topic, dismissals: Sequence[Dismissal]) -> Earlier | None:
        """The latest debate on commits that this change builds on, from the same base."""
        change = topic.change
        if change.source is not Source.COMMITS or any(seat.is_checks for seat in topic.reviewers):
            return None
        entries = [entry for entry in self._read("debates", _Entry) if entry.base == change.base]
        for record in filter(None, (self.record(entry.id) for entry in reversed(entries[-20:]))):
            old = record.topic.change
            if old.source is not Source.COMMITS or not is_ancestor(self._repo, old.head, change.head):
                continue
            applied = next((a for a in record.fixed_in if is_ancestor(self._repo, a, change.head)), None)
            usable = old.paths == change.paths and is_judgement(record) and record.outcome.reason != "needs-user"
            usable &= strict_enough(record, topic)
            if change.head in (old.head, applied) or not (usable or (old.paths == change.paths and objects(record))):
                return None
            touched = changed_paths(self._repo, old.head, change.head)
            return Earlier(
                record.id,
                (applied or old.head) if usable else None,
                carried(record, applied is not None, touched, dismissals),
            )
        return None

    def latest(self, most: int) -> list[Record]:
        return list(filter(None, (self.record(entry.id) for entry in self._read("debates", _Entry)[-most:])))

    def record(self, debate_id: str) -> Record | None:
        with suppress(OSError, ValueError):
            lines = (self._folder / f"{debate_id}.jsonl").read_bytes().split(b"\n")[:-1]
            return Record(debate_id, [events.decode(line) for line in lines]) if lines else None
        return None

    def dismissals(self) -> list[Dismissal]:
        return self._read("dismissed", Dismissal)

    def rule(self, dismissed: Sequence[Dismissal], upheld: Sequence[Dismissal]) -> None:
        with self._editing("dismissed", Dismissal) as known:
            known[:] = [*(d for d in known if d not in upheld and d not in dismissed), *dismissed]

    def _read(self, name: str, kind: type[Any]) -> list[Any]:
        """It is a cache: what cannot be read is argued again."""
        with suppress(OSError, ValueError):
            return [msgspec.convert(item, kind) for item in json.loads((self._folder / f"{name}.json").read_bytes())]
        return []

    @contextmanager
    def _editing(self, name: str, kind: type[Any]) -> Iterator[list[Any]]:
        os.makedirs(self._folder, exist_ok=True)
        with locked_folder(self._folder):
            items = self._read(name, kind)
            yield items
            write_atomically(self._folder / f"{name}.json", json.dumps(msgspec.to_builtins(items), indent=1).encode())
