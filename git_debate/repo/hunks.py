"""The hunks between two trees, and the trees that hold only some of them. No filter is run, and no file is written."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from git_debate.core.hunks import FileEdit, Hunk, Span, hunks_of
from git_debate.repo import lfs
from git_debate.repo.git import Repository
from git_debate.repo.worktree import private_index, stage

_REGULAR = ("100644", "100755")
_ATTRIBUTES = ".gitattributes"
_MAX_BYTES = 1_000_000
_MAX_DIVIDED_FILES = 200
_HEADER = re.compile(rb"^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", re.M)
# Each of the user's settings that could change a hunk's bounds is overridden.
_DIFF_FLAGS = (
    "-U0", "--inter-hunk-context=0", "--text", "--no-color", "--no-ext-diff", "--no-textconv", "--indent-heuristic",
    "--diff-algorithm=histogram",
)  # fmt: skip


class _Entry(NamedTuple):
    """A side that lacks the file has a mode and an id of zeros."""

    old_mode: str
    new_mode: str
    old_id: str
    new_id: str
    old_path: str
    path: str


class TreeEdits:
    def __init__(self, repo: Repository, old: str, new: str) -> None:
        self._repo = repo
        self._old = old
        entries = list(_entries(repo, old, new))
        sides = [side for entry in entries for side in ((entry.old_mode, entry.old_id), (entry.new_mode, entry.new_id))]
        ids = list({id_ for mode, id_ in sides if mode in _REGULAR})
        contents = dict(zip(ids, repo.blobs(ids), strict=True))
        self._entries: dict[FileEdit, _Entry] = {}
        for number, entry in enumerate(entries):
            before, after = (contents.get(id_) or b"" for id_ in (entry.old_id, entry.new_id))
            self._entries[self._read(entry, before, after, number < _MAX_DIVIDED_FILES)] = entry
        self._hunks = {file: hunks_of(file) for file in self._entries}
        self.hunks = [hunk for hunks in self._hunks.values() for hunk in hunks]
        self._note_what_files_need()

    def tree_with(self, hunks: Collection[Hunk]) -> str:
        chosen = set(hunks)
        removals, additions = [], []
        for file, entry in self._entries.items():
            own = [hunk for hunk in self._hunks[file] if hunk in chosen]
            if own and (file.is_deleted or file.is_renamed):
                removals.append(("0", "0" * len(entry.old_id), entry.old_path))
            if own and not file.is_deleted:
                additions.append((*self._version(file, own), entry.path))
        with private_index(self._repo, self._old) as git:
            stage(git, [*removals, *additions])
            return git.text("write-tree")

    def _version(self, file: FileEdit, hunks: Collection[Hunk]) -> tuple[str, str]:
        entry = self._entries[file]
        if len(hunks) == len(self._hunks[file]):
            return entry.new_mode, entry.new_id
        keeps_mode = file.changes_mode and all(hunk.has_lines for hunk in hunks)
        blob = self._repo.git.text("hash-object", "-w", "--no-filters", "--stdin", stdin=file.content_with(hunks))
        return entry.old_mode if keeps_mode else entry.new_mode, blob

    def _read(self, entry: _Entry, before: bytes, after: bytes, may_divide: bool) -> FileEdit:
        is_new = not int(entry.old_mode)
        file = FileEdit(entry.path, None if is_new else entry.old_path, is_deleted=not int(entry.new_mode))
        if not (_is_plain_text(before) and _is_plain_text(after)) or before == after:
            return file
        file.before, file.after = before, after
        stays = entry.new_mode in _REGULAR and entry.old_path == entry.path
        if may_divide and stays and is_new:
            file.spans = [Span(range(0), range(len(file.new.raw)))]
        elif may_divide and stays and entry.old_mode in _REGULAR:
            patch = self._repo.git.run("diff", *_DIFF_FLAGS, entry.old_id, entry.new_id)
            file.spans = [Span(_lines(*header[:2]), _lines(*header[2:])) for header in _HEADER.findall(patch)]
            file.changes_mode = entry.old_mode != entry.new_mode
        return file

    def _note_what_files_need(self) -> None:
        """A file waits for one that is in its way, as `a` is in that of `a/b`, and for the attributes that govern it.

        Without those, it could be stored in the clear although its author meant it to be encrypted.
        """
        gone = {file.old_path or "": file for file in self._entries if file.is_deleted or file.is_renamed}
        attributes = [file for file in self._entries if posixpath.basename(file.path) == _ATTRIBUTES]
        for file in self._entries:
            needed = [other for path, other in gone.items() if file.old_path != file.path and _clash(path, file.path)]
            if file not in attributes:
                needed += [other for other in attributes if file.path.startswith(other.path.removesuffix(_ATTRIBUTES))]
            for hunk in self._hunks[file]:
                hunk.needs += [each for other in needed if other is not file for each in self._hunks[other]]


def _clash(one: str, other: str) -> bool:
    return one.startswith(f"{other}/") or other.startswith(f"{one}/")


def _entries(repo: Repository, old: str, new: str) -> Iterator[_Entry]:
    flags = ("-r", "-z", "--raw", "--no-abbrev", "--find-renames", "--ignore-submodules=none")
    fields = map(os.fsdecode, repo.git.run("diff-tree", *flags, old, new, "--").split(b"\0")[:-1])
    for facts in fields:
        old_mode, new_mode, old_id, new_id, status = facts[1:].split()
        old_path = next(fields)
        path = next(fields) if status.startswith("R") else old_path
        yield _Entry(old_mode, new_mode, old_id, new_id, old_path, path)


def _is_plain_text(content: bytes) -> bool:
    return len(content) <= _MAX_BYTES and b"\0" not in content and not lfs.is_pointer(content)


def _lines(start: bytes, length: bytes) -> range:
    """A header leaves out a length of 1, and numbers an empty side by the line before it."""
    count = int(length or 1)
    first = int(start) - 1 if count else int(start)
    return range(first, first + count)
