"""The secrets in every file of the commits under debate.

A large tree takes long to search, so what was found is remembered for each blob, in the git directory. Only positions
are stored there, never a value.
"""

import hashlib
import inspect
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct, field

from git_debate import __version__, secrets
from git_debate.core.errors import Cancelled, UsageError
from git_debate.core.text import decoded, shown_path
from git_debate.core.topic import Topic
from git_debate.files import locked_folder
from git_debate.repo import bulk_search, masked_files
from git_debate.repo.git import Repository
from git_debate.repo.labels import Legend
from git_debate.repo.masked_files import Findings, KnownValues, Labels, MaskedFile
from git_debate.repo.scratch import fetch_missing

_MIN_BATCH_BYTES = 16 * 2**20  # searching this much takes longer than starting a process for it
_MAX_BATCH_BYTES = 64 * 2**20  # a batch is held in memory, and is searched again if the run is stopped
_MAX_FILE_BYTES = 32 * 2**20  # a larger file would hold up the debate, and no model could read it
_SPARE_ENTRIES = 50_000  # remembered for files of other commits
_KEPT_COMMITS = 3  # the head, and the latest revision with and without the one before it
_NOTHING = Findings()


class _File(NamedTuple):
    """Its path counts too, since the type of a file decides what is a secret in it."""

    blob: str
    path: str


class _Memory(Struct):
    rules: str
    salt: bytes
    findings: dict[bytes, Findings | None] = field(default_factory=dict)  # None where there is nothing
    known: str = ""  # a digest of the values that `repeats` is about
    repeats: dict[bytes, bool] = field(default_factory=dict)


class MaskedTrees(Struct, frozen=True):
    files: dict[str, dict[str, MaskedFile]]  # for each commit, those of its files that cannot be shown as they are
    modes: dict[str, dict[str, str]]  # for each commit, the mode of each of its files
    legend: Legend
    values: list[str]  # of all the secrets, also those that are masked only where they stand
    stamp: str  # changes whenever a file might be masked in another way


_kept: dict[tuple[object, ...], MaskedTrees] = {}
_keeping = threading.Lock()


def masked_trees(
    repo: Repository, topic: Topic, commit: str, stop: threading.Event, earlier: str | None = None
) -> MaskedTrees:
    """Of the base, the head, an `earlier` revision and this commit. Seats, scripts and the record share the answer."""
    submitted = (topic.change.base, topic.change.head)
    revisions = [each for each in (earlier, commit) if each and each not in submitted]
    keys = secrets.key_values(topic.key_variables)
    name = (repo.common_dir, *submitted, *revisions, *keys)
    with _keeping:
        if name not in _kept:
            _kept[name] = TreeSecrets(repo, submitted, stop, revisions).masked(keys)
        _kept[name] = _kept.pop(name)  # the latest used comes last
        for old in list(_kept)[:-_KEPT_COMMITS]:
            del _kept[old]
        return _kept[name]


class TreeSecrets:
    """A value that any of these commits gives away is a secret in all of them."""

    def __init__(
        self, repo: Repository, submitted: Sequence[str], stop: threading.Event, revisions: Sequence[str] = ()
    ) -> None:
        self._repo = repo.without_replacements()
        self._stop = stop
        self._submitted = submitted
        self._trees = {commit: self._list(commit) for commit in dict.fromkeys([*submitted, *revisions])}
        files = dict.fromkeys(file for tree in self._trees.values() for file in tree)
        self._keys = {file: _key(file) for file in files}
        self._sizes: dict[str, int] = {}

    def masked(self, keys: Sequence[str]) -> MaskedTrees:
        """`keys` are values that are secret whatever they look like."""
        # A token in its issuer's format is recognised wherever it is, and needs no second search.
        keys = [key for key in keys if not secrets.find(key)]
        with self._remembered() as memory:
            findings = self._findings(memory)
            contents = dict(self._read([file for file in findings if findings[file].spans]))
            found = {
                file: masked_files.secrets_at(decoded(data) or "", findings[file].spans)
                for file, data in contents.items()
            }
            every = [secret for each in found.values() for secret in each]
            known = _known(every, keys)
            values = "\0".join(known.values).encode(errors="replace")
            stamp = hashlib.sha256(memory.salt + values).hexdigest()[:16]
            if memory.known != stamp:
                memory.known = stamp
                memory.repeats = {}
            contents.update(self._read(self._repeating(memory, known, findings)))

        submitted = [secret for file in found if self._is_submitted(file) for secret in found[file]]
        labels = Labels(submitted, _known(submitted, keys), memory.salt)
        masks = {file: masked_files.withheld(file.blob, it.withheld) for file, it in findings.items() if it.withheld}
        for file, data in contents.items():
            masks[file] = masked_files.mask(file.blob, data, findings.get(file, _NOTHING).spans, known, labels)
        trees = self._trees.items()
        files = {commit: {file.path: masks[file] for file in masks if file in tree} for commit, tree in trees}
        modes = {commit: {file.path: mode for file, mode in tree.items()} for commit, tree in trees}
        return MaskedTrees(files, modes, Legend(files.values(), known), [secret.value for secret in every], stamp)

    def _is_submitted(self, file: _File) -> bool:
        return any(file in self._trees[commit] for commit in self._submitted)

    def _list(self, commit: str) -> dict[_File, str]:
        fetch_missing(self._repo, commit)
        files = {}
        for entry in self._repo.git.text("ls-tree", "-r", "-z", "--full-tree", commit).split("\0")[:-1]:
            facts, _, path = entry.partition("\t")
            mode, kind, blob = facts.split()
            if kind == "blob":
                files[_File(blob, path)] = mode
        return files

    def _findings(self, memory: _Memory) -> dict[_File, Findings]:
        unseen = [file for file, key in self._keys.items() if key not in memory.findings]
        sizes = self._measured(unseen)
        for file in unseen:
            if sizes[file.blob] > _MAX_FILE_BYTES:
                memory.findings[self._keys[file]] = Findings(withheld="large-file")
        copies = _copies(file for file in unseen if sizes[file.blob] <= _MAX_FILE_BYTES)
        searched = list(copies)
        share = sum(sizes[file.blob] for file in searched) / bulk_search.WORKERS
        batches = list(_batches(searched, sizes, min(max(share, _MIN_BATCH_BYTES), _MAX_BATCH_BYTES)))
        in_parallel = len(batches) > 1 and bulk_search.WORKERS > 1
        search = bulk_search.search_apart if in_parallel else bulk_search.search_here

        def remember(batch: list[_File]) -> None:
            contents = [(file.path, data) for file, data in self._read(batch)]
            for file, found in zip(batch, search(contents, self._stop), strict=True):
                for copy in copies[file]:
                    memory.findings[self._keys[copy]] = None if found == _NOTHING else found

        with ThreadPoolExecutor(bulk_search.WORKERS) as pool:
            list(pool.map(remember, batches))
        return {file: held for file, key in self._keys.items() if (held := memory.findings[key])}

    def _repeating(self, memory: _Memory, known: KnownValues, findings: dict[_File, Findings]) -> list[_File]:
        """The files that hold a known value, and no secret of their own."""
        if not known.values:
            return []
        others = {file: key for file, key in self._keys.items() if file not in findings}
        copies = _copies(file for file, key in others.items() if key not in memory.repeats)
        unseen = list(copies)
        for batch in _batches(unseen, self._measured(unseen), _MIN_BATCH_BYTES):
            for file, data in self._read(batch):
                repeats = masked_files.repeats(data, known)
                memory.repeats.update((others[copy], repeats) for copy in copies[file])
        return [file for file, key in others.items() if memory.repeats[key]]

    def _measured(self, files: Sequence[_File]) -> dict[str, int]:
        """The size of each blob, these among them."""
        files = [file for file in files if file.blob not in self._sizes]
        if not files:
            return self._sizes
        asked = "".join(f"{file.blob}\n" for file in files).encode()
        answers = self._repo.git.text("cat-file", "--buffer", "--batch-check=%(objectsize)", stdin=asked).split("\n")
        for file, answer in zip(files, answers, strict=True):
            if not answer.isdigit():
                raise _lacking(file)
            self._sizes[file.blob] = int(answer)
        return self._sizes

    def _read(self, files: Sequence[_File]) -> Iterator[tuple[_File, bytes]]:
        for file, data in zip(files, self._repo.blobs([file.blob for file in files]), strict=True):
            if self._stop.is_set():
                raise Cancelled
            if data is None:
                raise _lacking(file)
            yield file, data

    @contextmanager
    def _remembered(self) -> Iterator[_Memory]:
        """A second run waits for the first one's results. A run that is stopped keeps what it has found."""
        folder = self._repo.state_dir / "secrets"
        folder.mkdir(parents=True, exist_ok=True)
        with locked_folder(folder):
            memory = _load(folder / "positions")
            before = (len(memory.findings), len(memory.repeats), memory.known)
            try:
                yield memory
            finally:
                if before != (len(memory.findings), len(memory.repeats), memory.known):
                    self._forget_oldest(memory)
                    _save(folder / "positions", memory)

    def _forget_oldest(self, memory: _Memory) -> None:
        current = set(self._keys.values())
        others = [key for key in memory.findings if key not in current]
        for key in islice(reversed(others), _SPARE_ENTRIES, None):
            del memory.findings[key]
            memory.repeats.pop(key, None)


def _known(found: Iterable[secrets.Secret], keys: Sequence[str]) -> KnownValues:
    return KnownValues((secret.value for secret in found if not secret.issued), keys)


def _lacking(file: _File) -> UsageError:
    cause = f"The repository lacks the content of {shown_path(file.path)}, blob {file.blob[:12]}."
    return UsageError(cause, "Fetch it again. `git fsck` says what else is missing.")


def _key(file: _File) -> bytes:
    return hashlib.sha256(os.fsencode(f"{file.blob} {file.path}")).digest()[:16]


def _copies(files: Iterable[_File]) -> dict[_File, list[_File]]:
    """For each file that has to be searched, all that have its content and its type, itself among them."""
    groups: dict[tuple[str, str, bool], list[_File]] = {}
    for file in files:
        name = file.path.rpartition("/")[2]
        groups.setdefault((file.blob, name, secrets.holds_credentials(file.path)), []).append(file)
    return {group[0]: group for group in groups.values()}


def _batches(files: Sequence[_File], sizes: dict[str, int], limit: float) -> Iterator[list[_File]]:
    batch: list[_File] = []
    size = 0
    for file in files:
        batch.append(file)
        size += sizes[file.blob]
        if size >= limit:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _load(path: Path) -> _Memory:
    with suppress(OSError, msgspec.DecodeError):
        memory = msgspec.json.decode(path.read_bytes(), type=_Memory)
        if memory.rules == _rules():
            return memory
    return _Memory(_rules(), os.urandom(16))


def _save(path: Path, memory: _Memory) -> None:
    """A file that is missing or cut short only costs another search, so this does not wait for the disk."""
    with suppress(OSError):
        path.unlink(missing_ok=True)
        path.write_bytes(msgspec.json.encode(memory))


@cache
def _rules() -> str:
    """A fingerprint of all that decides what is found, and at which position."""
    scanner = [path for path in Path(secrets.__file__).parent.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    # The name of the library's metadata folder holds its version, and is quicker to get than the metadata.
    library = find_spec("kingfisher_sdk")
    assert library and library.origin
    versions = sorted(path.name for path in Path(library.origin).parents[1].glob("kingfisher*.dist-info"))
    digest = hashlib.sha256(" ".join([__version__, *versions]).encode())
    for path in (*sorted(scanner), Path(masked_files.__file__), Path(inspect.getfile(decoded))):
        digest.update(path.read_bytes())
    return digest.hexdigest()
