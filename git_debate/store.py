"""Debate folders: making, finding, reading and appending to them."""

import errno
import hashlib
import json
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date
from itertools import count
from pathlib import Path
from typing import BinaryIO, TypeVar

from msgspec.structs import replace

from git_debate.core import events
from git_debate.core.errors import UsageError, out_of_space
from git_debate.core.events import Closed, Event, Moved, Opened
from git_debate.core.notes import Clarified, Document
from git_debate.core.record import Record
from git_debate.core.text import one_line, visible
from git_debate.core.titles import slug
from git_debate.core.topic import Topic
from git_debate.core.values import Given
from git_debate.files import locked_folder, no_link, opened_folder, remove, try_lock, write_all, write_atomically
from git_debate.repo.diffs import DEBATE_FOLDER
from git_debate.repo.git import Repository
from git_debate.repo.targets import current_branch
from git_debate.reports.documents import topic_document, verdict_document
from git_debate.reports.fault_lines import ReadyFix
from git_debate.reports.transcript import transcript

T = TypeVar("T")
EVENTS = "events.jsonl"
_HOOKED = "hooked_branch"
_RESERVE_BYTES = 128 * 1024


class Debate:
    """A debate that this process has locked. The events are the truth; the documents follow them."""

    def __init__(self, folder: Path, file: BinaryIO, ready_fix: ReadyFix | None = None) -> None:
        self.folder, self._file = folder, file
        self._ready_fix = ready_fix
        # Each event with the offset at which it ends, in one list, so that a signal cannot part the two.
        self._entries = _parse(folder, file.read())
        self._mutex = threading.RLock()
        self._reserve: BinaryIO | None = None
        self._written: int | None = None  # how much of the rendered transcript is in the file
        self.disk_full = False
        self.before_storing: Callable[[Event], None] = lambda _: None

    @property
    def record(self) -> Record:
        return Record(self.folder.name, [event for event, _ in self._entries], path=str(self.folder))

    def reserve_space(self) -> None:
        """Hold some of the disk back, so that a reply already paid for can be stored when the rest is full."""
        self._reserve = tempfile.TemporaryFile(dir=self.folder, buffering=0)  # noqa: SIM115
        try:
            write_all(self._reserve, os.urandom(_RESERVE_BYTES))
        except OSError as error:
            self._reserve.close()
            if error.errno != errno.EFBIG:  # that limits one file, and says nothing of the disk
                raise

    def with_room(self, store: Callable[[], T]) -> T:
        """Do it; if the disk is full, give up the reserve and do it again. The run then stops at its next step."""
        try:
            return store()
        except OSError as error:
            if not out_of_space(error) or not self._reserve:
                raise
            self.disk_full = True
            self._reserve.close()
            return store()

    def append(self, event: Event) -> None:
        stamped = replace(event, at=round(time.time(), 3))
        with self._mutex:
            try:
                self.with_room(lambda: self.before_storing(stamped))
            finally:  # a reply has been paid for, whatever else fails
                self.with_room(lambda: self._store(stamped))

    def _store(self, event: Event) -> None:
        line, end = events.encode(event), self._entries[-1][1]
        self._file.truncate(end)  # drops a torn line
        self._file.seek(end)
        write_all(self._file, line)
        os.fsync(self._file.fileno())
        self._entries.append((event, end + len(line)))

    def write_documents(self) -> None:
        """Bring the Markdown files up to the events. After a crash they may be behind, or cut short."""
        with self._mutex:
            # `git clean` may take the folder from under a background review. The memory will give it back.
            if not os.fstat(self._file.fileno()).st_nlink:
                return
            record = self.record
            if not isinstance(record.events[-1], Closed):
                (self.folder / "verdict.md").unlink(missing_ok=True)  # it must not outlive a reopening
            clarified = record.notes(Clarified)
            if clarified or not (self.folder / "topic.md").exists():
                write_atomically(self.folder / "topic.md", topic_document(record.topic, clarified).encode())
            for name, text in {document.name: document.text for document in record.notes(Document)}.items():
                write_atomically(self.folder / name, f"{visible(text).strip(chr(10))}\n".encode())
            self._extend_transcript(transcript(record).encode())
            if isinstance(record.events[-1], Closed):
                write_atomically(self.folder / "verdict.md", verdict_document(record, self._ready_fix).encode())

    def _extend_transcript(self, whole: bytes) -> None:
        with open(self.folder / "transcript.md", "a+b", buffering=0, opener=no_link) as file:
            file.seek(0)
            present = file.read()
            if whole.startswith(present):
                self._written = len(present)
            elif self._written is None:
                self._written = len(whole)  # edited, or worded by another release: keep it, and add only what is new
            write_all(file, whole[self._written :])
            self._written = len(whole)

    def close(self) -> None:
        if self._reserve:
            self._reserve.close()


class Store:
    """The .debate folder of one work tree."""

    def __init__(
        self,
        repo: Repository,
        remembered: Callable[[str], Record | None] = lambda _: None,
        ready_fix: ReadyFix | None = None,
    ) -> None:
        """A folder that is behind what is `remembered` under its name catches up before it is read or opened."""
        self._repo = repo
        self._remembered = remembered
        self._ready_fix = ready_fix
        self._root = repo.top / DEBATE_FOLDER
        self._marks = repo.state_dir / "debates"
        if self._root.is_symlink() or self._root.is_file():
            raise UsageError(f"{self._root} is not a plain folder.", "Move it away, so that debates can be kept there.")

    def create(self, topic: Topic, given: Given, by_hook: bool = False) -> str:
        """The folder appears whole or not at all, under a name that no work tree of this repository is using."""
        opened = Opened(topic, given=given, at=round(time.time(), 3))
        with self._drafting([opened]) as draft:
            stem = f"{date.today().isoformat()}-{slug(topic.title) or topic.format}"
            name = next(n for n in (stem if i == 1 else f"{stem}-{i}" for i in count(1)) if not self._taken(n))
            self._mark(name, events.encode(opened))
            self._note_hook(name, topic.change.branch if by_hook else None)
            draft.rename(self._root / name)
        return name

    def restore(self, record: Record) -> None:
        """Write the folder of a remembered debate again, if it has been deleted or is in another work tree."""
        if os.path.lexists(self._root / record.id):
            return
        record = self._fullest(record)
        with self._drafting(record.events) as draft:
            self._mark(record.id, events.encode(record.opened))
            draft.rename(self._root / record.id)
        with self._locked(record.id) as debate:
            debate.write_documents()

    def _catch_up(self, name: str) -> None:
        """`git stash pop` can bring back an older copy, and a debate can go on in another work tree."""
        folder, remembered = self._root / name, self._remembered(name)
        if remembered is None or folder.is_symlink() or (folder / EVENTS).is_symlink():
            return
        fullest = self._fullest(remembered)
        # What is wrong with a folder is reported by whoever reads it next.
        with suppress(OSError, UsageError):
            seen = read_folder(folder)
            if seen.running or seen.opened != fullest.opened or _progress(seen) >= _progress(fullest):
                return
            with self._locked(name) as debate:
                present = debate.record
                if _progress(present) >= _progress(fullest):
                    return
                if present.events != fullest.events[: len(present.events)]:
                    (folder / "transcript.md").unlink(missing_ok=True)  # the debate has taken another course
                write_atomically(folder / EVENTS, b"".join(map(events.encode, fullest.events)))
                self._mark(name, events.encode(fullest.opened))
            with self._locked(name) as debate:
                debate.write_documents()

    def _fullest(self, remembered: Record) -> Record:
        """A run that was killed in another work tree may have stored replies there that were not yet remembered."""
        with suppress(KeyError, OSError, UsageError):
            original = read_folder(Path(self._read_mark(remembered.id)["folder"]))
            if original.opened == remembered.opened and _progress(original) > _progress(remembered):
                return original
        return remembered

    @contextmanager
    def _drafting(self, first: Sequence[Event]) -> Iterator[Path]:
        self._root.mkdir(exist_ok=True)
        self._marks.mkdir(parents=True, exist_ok=True)
        with locked_folder(self._marks):
            ignore = self._root / ".gitignore"
            if not os.path.lexists(ignore):
                write_atomically(ignore, b"*\n")
            draft = self._root / ".draft"
            remove(draft)
            draft.mkdir()
            write_atomically(draft / EVENTS, b"".join(map(events.encode, first)))
            yield draft
        with opened_folder(self._root) as root:
            os.fsync(root)

    def _taken(self, name: str) -> bool:
        if (self._repo.state_dir / "memory" / f"{name}.jsonl").exists():
            return True
        elsewhere = self._read_mark(name).get("folder")
        folders = [self._root / name, *([Path(elsewhere)] if elsewhere else [])]
        return any(map(os.path.lexists, folders)) or self._repo.kept.latest(name) is not None

    def _mark(self, name: str, first_line: bytes) -> None:
        mark = {"folder": str(self._root / name), "opened": hashlib.sha256(first_line).hexdigest()}
        write_atomically(self._marks / name, json.dumps(self._read_mark(name) | mark).encode())

    def _note_hook(self, name: str, branch: str | None) -> None:
        mark = self._read_mark(name)
        if mark and mark.get(_HOOKED) != branch:
            write_atomically(self._marks / name, json.dumps(mark | {_HOOKED: branch}).encode())

    def hooked_branch(self, name: str) -> str | None:
        """The branch of which a hook made this review, unless the user has since asked for the same review."""
        return self._read_mark(name).get(_HOOKED)

    def note_asked_for(self, name: str) -> None:
        self._note_hook(name, None)

    def _read_mark(self, name: str) -> dict[str, str]:
        with suppress(FileNotFoundError, ValueError):
            return dict(json.loads((self._marks / name).read_bytes()))
        return {}

    def _first_line(self, name: str) -> bytes:
        with (self._root / name / EVENTS).open("rb") as file:
            return file.readline()

    def is_ours(self, name: str) -> bool:
        """Whether this clone began the debate. One that came with a commit names commands of somebody else's."""
        return self._read_mark(name).get("opened") == hashlib.sha256(self._first_line(name)).hexdigest()

    def adopt(self, name: str) -> None:
        self._marks.mkdir(parents=True, exist_ok=True)
        self._mark(name, self._first_line(name))

    def names(self) -> list[str]:
        """Oldest first."""
        files = [file for file in self._root.glob(f"[!.]*/{EVENTS}") if file.is_file()]
        found = [file.parent.name for file in files if not file.is_symlink() and not file.parent.is_symlink()]
        return sorted(found, key=lambda name: (self.opened_at(name), name))

    def opened_at(self, name: str) -> float:
        with suppress(ValueError):
            return events.decode(self._first_line(name)).at
        return (self._root / name / EVENTS).stat().st_mtime

    def find(self, part: str | None) -> str:
        names = self.names()
        if not names:
            raise UsageError("There is no debate in this repository yet.", "Start one with `git debate review HEAD`.")
        if part is None:
            return self.latest_meant() or next(filter(self.is_ours, reversed(names)), names[-1])
        wanted = Path(part).name
        matches = [wanted] if wanted in names else [name for name in names if wanted and wanted in name]
        if not matches:
            raise UsageError(f"No debate is named like '{one_line(part, 80)}'.", "`git debate list` shows them all.")
        if len(matches) > 1:
            more = ", or an earlier one from `git debate list`" if matches[5:] else ""
            raise UsageError(f"'{wanted}' fits {len(matches)} debates.", f"Name one: {', '.join(matches[-5:])}{more}.")
        return matches[0]

    def latest_meant(self) -> str | None:
        """The latest debate, passing over the reviews that a hook made of other branches."""
        branches = (None, current_branch(self._repo))
        ours = filter(self.is_ours, reversed(self.names()))
        return next((name for name in ours if self.hooked_branch(name) in branches), None)

    def read(self, name: str) -> Record:
        self._catch_up(name)
        return read_folder(self._root / name)

    @contextmanager
    def open(self, name: str) -> Iterator[Debate]:
        self._catch_up(name)
        if not self.is_ours(name):
            self.read(name)  # damage is the likelier cause, and has its own message
            raise UsageError(
                f"The debate {name} was not started in this clone, so its commands and its result are not believed.",
                f"Read it with `git debate show {name}`; `git debate trust {name}` adopts it.",
            )
        with self._locked(name) as debate:
            yield debate

    @contextmanager
    def _locked(self, name: str) -> Iterator[Debate]:
        with (self._root / name / EVENTS).open("r+b", buffering=0) as file:
            if not _lock_for_run(file):
                raise UsageError(f"Another run is working on {name}.", "Wait for it to end, or stop it first.")
            debate = Debate(self._root / name, file, self._ready_fix)
            try:
                yield debate
            finally:
                debate.close()


def _progress(record: Record) -> tuple[int, float]:
    """Of two copies of a debate, the fuller has more replies. With as many, it is the one whose run ended later."""
    return len(record.of(Moved)), max((event.at for event in record.of(Closed)), default=0)


def read_folder(folder: Path) -> Record:
    with (folder / EVENTS).open("rb") as file:
        running = not try_lock(file, shared=True)
        data = file.read()
    return Record(folder.name, [event for event, _ in _parse(folder, data)], running, path=str(folder))


def _parse(folder: Path, data: bytes) -> list[tuple[Event, int]]:
    """A last line without its newline was torn by a crash, and is left out."""
    entries, end = [], 0
    where, way_out = f"{DEBATE_FOLDER}/{folder.name}/{EVENTS}", "Restore the file, or start a new debate."
    _check_version(data, where)
    for number, line in enumerate(data.split(b"\n")[:-1], 1):
        end += len(line) + 1
        if not line.strip():
            continue
        try:
            entries.append((events.decode(line), end))
        except ValueError as error:
            raise UsageError(f"{where} is damaged at line {number}: {one_line(str(error), 100)}.", way_out) from error
    if not entries or not isinstance(entries[0][0], Opened):
        raise UsageError(f"{where} does not start with the opening of a debate.", way_out)
    return entries


def _check_version(data: bytes, where: str) -> None:
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        if (version := json.loads(data.partition(b"\n")[0])["version"]) > events.VERSION:
            raise UsageError(f"{where} is in format {version}, which this release cannot read.", "Upgrade git-debate.")


def _lock_for_run(file: BinaryIO) -> bool:
    """A reader holds the lock for a moment, and must not be taken for another run."""
    for _ in range(10):
        if try_lock(file):
            return True
        time.sleep(0.05)
    return False
