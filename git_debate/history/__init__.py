"""What this clone knows from earlier debates: what they read, the blockers that they raised, and the dismissals.

It is kept in the git directory, where no commit can reach, with its own copy of each record. Nothing is decided here.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from git_debate import __version__
from git_debate.core import events
from git_debate.core.coverage import Reading
from git_debate.core.errors import UsageError
from git_debate.core.faults import Sighting
from git_debate.core.policy import as_applied, as_submitted
from git_debate.core.record import Record
from git_debate.core.values import Dismissal
from git_debate.files import locked_folder, write_atomically
from git_debate.history.sightings import Sighter
from git_debate.repo.git import GitError, Repository
from git_debate.repo.trees import fingerprint
from git_debate.repo.versions import steps_between

MAX_DEBATES = 300  # beside those that hold a blocker, which are kept for good


class Entry(Struct, frozen=True):
    """What is needed of a debate without reading its record. It is derived from that, and kept beside it."""

    id: str
    at: float  # the time of its last event
    size: int  # of the record that it was derived from
    version: str  # of the release that held it; empty if that is not known
    repeats: str | None
    sightings: tuple[Sighting, ...]
    submitted: str = ""  # fingerprints of the change, without and with its accepted revisions
    revised: str | None = None
    readings: tuple[Reading, ...] = ()

    def bearing_on(self, record: Record, wanted: str) -> Record | None:
        """Its debate, with the outcome that it has for the change of this fingerprint."""
        if wanted == self.submitted:
            return as_submitted(record)
        return as_applied(record) if wanted == self.revised else None


class History:
    def __init__(self, repo: Repository) -> None:
        self._repo = repo
        self._folder = repo.state_dir / "memory"
        self._dismissed = self._folder / "dismissed.json"

    def remember(self, record: Record) -> None:
        if record.topic.format != "review":
            return
        data = b"".join(map(events.encode, record.events))
        with self._locked():
            entries = self._all_entries()
            # The entry is the smaller, and holds the blockers, so on a disk that is nearly full it goes first.
            _write(self._entry_path(record.id), self._entry(record, len(data), __version__, entries))
            write_atomically(self._path(record.id), data)
            others = [entry for entry in entries if entry.id != record.id]
            for old in others[: 1 - MAX_DEBATES]:
                if not old.sightings:
                    self._path(old.id).unlink(missing_ok=True)
                    self._entry_path(old.id).unlink(missing_ok=True)

    def remember_if_behind(self, record: Record) -> None:
        """A run may have been killed just after it ended, and an adopted debate has never been here."""
        kept = self.record(record.id)
        if kept is None or (record.outcome.finished and not kept.outcome.finished):
            self.remember(record)

    def entries(self) -> list[Entry]:
        """Oldest first. A debate that has been repeated under other settings vouches for nothing any more."""
        if not self._folder.exists():
            return []
        with self._locked():
            entries = self._all_entries()
        repeated = {entry.repeats for entry in entries}
        return [_superseded(entry) if entry.id in repeated else entry for entry in entries]

    def record(self, debate_id: str) -> Record | None:
        with suppress(OSError, ValueError):
            lines = self._path(debate_id).read_bytes().split(b"\n")[:-1]
            found = [events.decode(line) for line in lines]
            return Record(debate_id, found) if found and isinstance(found[0], events.Opened) else None
        return None

    def latest(self, number: int) -> list[Record]:
        """The records that were written last, without any that cannot be read."""
        with suppress(OSError):
            paths = sorted(self._folder.glob("[!.]*.jsonl"), key=lambda path: path.stat().st_mtime)
            return [record for path in paths[-number:] if (record := self.record(path.stem))]
        return []

    def dismissals(self) -> list[Dismissal]:
        try:
            return msgspec.convert(json.loads(self._dismissed.read_bytes()), list[Dismissal])
        except FileNotFoundError:
            return []
        except ValueError as error:
            cause = f"{self._dismissed} is damaged, so it cannot be told what you have dismissed."
            raise UsageError(cause, "Restore it, or delete it to forget every dismissal.") from error

    def rule(self, dismissed: Sequence[Dismissal], revoked: Sequence[Dismissal]) -> None:
        with self._locked():
            kept = [each for each in self.dismissals() if each not in revoked and each not in dismissed]
            _write(self._dismissed, [*kept, *dismissed])

    def _path(self, debate_id: str) -> Path:
        return self._folder / f"{debate_id}.jsonl"

    def _entry_path(self, debate_id: str) -> Path:
        return self._folder / f"{debate_id}.entry"

    @contextmanager
    def _locked(self) -> Iterator[None]:
        self._folder.mkdir(parents=True, exist_ok=True)
        with locked_folder(self._folder):
            yield

    def _all_entries(self) -> list[Entry]:
        """An entry that is missing, damaged or behind its record is derived anew. Earlier releases wrote none."""
        names = {path.stem for path in self._folder.glob("[!.]*") if path.suffix in (".jsonl", ".entry")}
        stored = {name: self._stored_entry(name) for name in names}
        entries = sorted(filter(None, stored.values()), key=lambda entry: (entry.at, entry.id))
        records = [self._required_record(name) for name, entry in stored.items() if entry is None]
        for record in sorted(records, key=_last_time):
            entry = self._entry(record, self._path(record.id).stat().st_size, "", entries)
            _write(self._entry_path(record.id), entry)
            entries.append(entry)
        return sorted(entries, key=lambda entry: (entry.at, entry.id))

    def _stored_entry(self, debate_id: str) -> Entry | None:
        try:
            entry = msgspec.convert(json.loads(self._entry_path(debate_id).read_bytes()), Entry)
        except (FileNotFoundError, ValueError):
            return None
        path = self._path(debate_id)
        return None if path.exists() and path.stat().st_size > entry.size else entry

    def _required_record(self, debate_id: str) -> Record:
        if record := self.record(debate_id):
            return record
        raise UsageError(
            f"The memory of {debate_id} is damaged, so it cannot be told whether that debate left a blocker.",
            f"Restore {self._folder / debate_id}.*, or delete those files to forget the debate.",
        )

    def _entry(self, record: Record, size: int, version: str, entries: Sequence[Entry]) -> Entry:
        own = next((entry for entry in entries if entry.id == record.id), None)
        others = [sighting for entry in entries if entry is not own for sighting in entry.sightings]
        known = {each.objection.fault_key: each.site for each in others if each.site}
        sightings = Sighter(self._repo, record, known).sightings(own.sightings if own else ())
        entry = Entry(record.id, _last_time(record), size, version, record.topic.repeats, sightings)
        try:
            return self._with_diffs(entry, record, own.submitted if own else "")
        except GitError:  # its commits are gone, so it vouches for no line
            return entry

    def _with_diffs(self, entry: Entry, record: Record, submitted: str) -> Entry:
        repo, change, accepted = self._repo, record.topic.change, record.tally.accepted
        heads = [change.head, accepted.commit] if accepted else [change.head]
        entry = replace(entry, submitted=submitted or fingerprint(repo, change, change.head))
        # A fingerprint through a path filter would not tell the whole revision from a part of it.
        listed = {file.path for file in change.files}
        if accepted and (not change.paths or listed.issuperset(accepted.differs or ())):
            entry = replace(entry, revised=fingerprint(repo, change, accepted.commit))
        if not record.outcome.finished or change.patch:
            return entry
        readings = [self._reading(record, head) for head in heads]
        if accepted:
            # The reviewer saw the fix as a diff of its own, so it is read wherever later commits have taken the rest.
            steps = steps_between(repo, change.head, accepted.commit)
            readings.append(Reading(record.id, steps, tuple(path for path in readings[-1].skipped if path in steps)))
        return replace(entry, readings=tuple(readings))

    def _reading(self, record: Record, head: str) -> Reading:
        change, accepted = record.topic.change, record.tally.accepted
        shown = {path for file in change.files for path in (file.path, file.old_path)}
        if accepted and head == accepted.commit:
            shown.update(accepted.differs or ())
        steps = {path: step for path, step in steps_between(self._repo, change.base, head).items() if path in shown}
        skipped = tuple(file.path for file in change.files if file.skipped and file.path in steps)
        before = steps_between(self._repo, change.base, record.topic.since) if record.topic.since else {}
        since = {path: version for path, (_, version) in before.items() if path in steps}
        return Reading(record.id, steps, skipped, since)


def _last_time(record: Record) -> float:
    return max(event.at for event in record.events)


def _superseded(entry: Entry) -> Entry:
    sightings = tuple(replace(sighting, mend=None) for sighting in entry.sightings)
    return replace(entry, submitted="", revised=None, readings=(), sightings=sightings)


def _write(path: Path, value: object) -> None:
    # The standard encoder, since a path that is not UTF-8 holds lone surrogates, which msgspec refuses.
    write_atomically(path, json.dumps(msgspec.to_builtins(value)).encode())
