"""Storing an author's files as `git add` would: through the repository's filters, line endings and encodings.

A scratch checkout holds each file as it is stored, and converts nothing. So a revision holds what the author wrote, in
the clear, and must come through here before any ref points to it.
"""

import os
import shlex
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import Literal, NoReturn

from msgspec import Struct
from msgspec.structs import replace

from git_debate.core.errors import UsageError
from git_debate.core.text import one_line, shown_path
from git_debate.files import temporary_folder
from git_debate.repo.git import Git, GitError, Repository
from git_debate.repo.worktree import nul_ended, private_index, stage

_Direction = Literal["clean", "smudge"]
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
_FILTER, _ENCODING = "filter", "working-tree-encoding"


class Draft(Struct, frozen=True):
    """A commit that is yet to be made."""

    tree: str
    message: bytes
    is_ours: bool  # the user's own commits, made in the seat `me`, have been through the filters already


class _Edit(Struct, frozen=True):
    path: str
    mode: str
    blob: str
    old_path: str
    old_mode: str
    old_blob: str

    @property
    def writes_a_file(self) -> bool:
        is_new = self.blob != self.old_blob or not self.old_mode.startswith("100")
        return self.mode.startswith("100") and is_new

    @property
    def sets_attributes(self) -> bool:
        return PurePosixPath(self.path).name == ".gitattributes"


_Attributes = dict[tuple[str, str], str]  # by path and name; only the filters and encodings that are named


def as_stored(repo: Repository, seen: str, start: str, parent: str, drafts: Sequence[Draft]) -> list[Draft]:
    """The drafts, which follow `start`, as they are to follow `parent`, which is `start` as it was stored.

    `seen` is the commit whose files the author was given. Every draft is stored under the attributes of the last one,
    so that a file is not left in the clear in a commit before the one that marks it for encryption.
    """
    if not any(draft.is_ours for draft in drafts):
        return _rebuilt(repo, start, parent, drafts, None)
    trees = [start, *(draft.tree for draft in drafts)]
    attributes = _agreed_attributes(repo, trees)
    return _rebuilt(repo, start, parent, drafts, _Cleaner(repo, seen, trees[-1], attributes))


def in_another_folder(git: Git, folder: Path, direction: _Direction) -> Git:
    """Git with this folder for its work tree. A filter that fails is an error, where git would go on without it."""
    top = shlex.quote(str(git.cwd))
    # A filter's command may name a script or a key by its path in the user's work tree.
    prefix = f"cd {top} || exit; export GIT_WORK_TREE={top}; unset GIT_INDEX_FILE; "
    settings = []
    for (name, kind), command in _filter_commands(git).items():
        if kind in (direction, "process"):
            settings.append(f"filter.{name}.required=true")
        if name != "lfs":  # which goes by the size of the file on the disk, and so must see the one that it is given
            lead = prefix if kind == "process" else prefix.replace("%", "%%")
            settings.append(f"filter.{name}.{kind}={lead}{command}")
    env = {**git.env, "GIT_WORK_TREE": str(folder)}
    return Git(folder, env, (*git.settings, *settings))


def _filter_commands(git: Git) -> dict[tuple[str, str], str]:
    listing = git.ask("config", "-z", "--get-regexp", r"^filter\..+\.(clean|smudge|process)$") or ""
    commands = {}
    for entry in filter(None, listing.split("\0")):
        key, _, command = entry.partition("\n")
        name, _, kind = key.removeprefix("filter.").rpartition(".")
        commands[name, kind] = command
    return {key: command for key, command in commands.items() if command.strip()}


def _rebuilt(
    repo: Repository, start: str, parent: str, drafts: Sequence[Draft], cleaner: "_Cleaner | None"
) -> list[Draft]:
    stored = []
    for draft in drafts:
        edits = _edits(repo, start, draft.tree)
        blobs = cleaner.blobs(edits, parent) if cleaner and draft.is_ours else {}
        with private_index(repo, parent) as git:
            stage(git, [(edit.mode, blobs.get(edit.path, edit.blob), edit.path) for edit in edits])
            parent = git.text("write-tree")
        start = draft.tree
        stored.append(replace(draft, tree=parent))
    return stored


def _edits(repo: Repository, old: str, new: str, *flags: str) -> list[_Edit]:
    listing = repo.git.text("diff-tree", "-r", "-z", "--raw", "--ignore-submodules=none", *flags, old, new, "--")
    fields = iter(listing.split("\0")[:-1])
    edits = []
    for facts in fields:
        old_mode, mode, old_blob, blob, status = facts.removeprefix(":").split()
        old_path = next(fields)
        path = next(fields) if status[0] in "RC" else old_path
        edits.append(_Edit(path, mode, blob, old_path, old_mode, old_blob))
    return edits


def _attributes(git: Git, paths: Iterable[str], *flags: str) -> _Attributes:
    fields = git.text("check-attr", "-z", "--stdin", *flags, _FILTER, _ENCODING, stdin=nul_ended(paths)).split("\0")
    rows = zip(fields[0::3], fields[1::3], fields[2::3], strict=False)
    return {(path, name): value for path, name, value in rows if value not in ("unspecified", "unset", "set", "")}


def _attributes_in(repo: Repository, tree: str, paths: Iterable[str]) -> _Attributes:
    with private_index(repo, tree) as git:
        return _attributes(git, paths, "--cached")


def _agreed_attributes(repo: Repository, trees: Sequence[str]) -> _Attributes:
    """Those of the last tree. They may give a new file a filter or an encoding, but take none away and change none."""
    start, last = trees[0], trees[-1]
    steps = [(new, _edits(repo, old, new)) for old, new in pairwise(trees)]
    edited = {edit.path for _, edits in steps for edit in edits}
    changing = [tree for tree, edits in steps if any(edit.sets_attributes for edit in edits)]
    user = repo.git.with_user_attributes()
    existing: set[str] = set()
    if changing:
        existing = _paths(repo.git, "ls-tree", "-r", "--name-only", start)
        existing &= _paths(repo.git, "ls-tree", "-r", "--name-only", last)
        edited |= _paths(user, "ls-files", "--others", "--exclude-standard")
    paths = edited | existing
    final = _attributes_in(repo, last, paths)
    for tree in [start, *changing] if changing else []:
        earlier = _attributes_in(repo, tree, paths)
        gained = [key for key in final if key[0] in existing] if tree == start else []
        if lost := _first_difference([*earlier, *gained], earlier, final):
            _refuse(
                f"The revisions change the {lost[1]} of {shown_path(lost[0])} in .gitattributes",
                "Make that change yourself, where git can convert the files, and review again.",
            )
    in_work_tree = _attributes(user, edited)
    if lost := _first_difference(in_work_tree, in_work_tree, final):
        _refuse(
            f"Your work tree gives {shown_path(lost[0])} a {lost[1]} that the reviewed .gitattributes does not",
            "Commit your .gitattributes, then apply.",
        )
    return final


def _first_difference(keys: Iterable[tuple[str, str]], one: _Attributes, other: _Attributes) -> tuple[str, str] | None:
    return next((key for key in keys if one.get(key) != other.get(key)), None)


def _paths(git: Git, command: str, *args: str) -> set[str]:
    return set(git.text(command, "-z", *args).split("\0")[:-1])


class _Cleaner:
    def __init__(self, repo: Repository, seen: str, last: str, attributes: _Attributes) -> None:
        self._repo, self._seen, self._last, self._attributes = repo, seen, last, attributes
        self._commands = _filter_commands(repo.git)
        self._origins: dict[str, _Edit] = {}
        self._old_attributes: _Attributes = {}
        if any(name == _FILTER for _, name in attributes):
            # What the author has moved or copied is as hidden from it as what it has edited in place.
            edits = _edits(repo, seen, last, "-C", "--find-copies-harder")
            self._origins = {edit.path: edit for edit in edits if edit.old_mode.startswith("100")}
            self._old_attributes = _attributes_in(repo, seen, (edit.old_path for edit in edits))

    def blobs(self, edits: Sequence[_Edit], parent: str) -> dict[str, str]:
        """The id under which each file that these edits write is to be stored."""
        for edit in edits:
            if edit.writes_a_file and edit.sets_attributes and (edit.path, _FILTER) in self._attributes:
                _refuse(f"{shown_path(edit.path)} would itself go through a filter", "Make that edit yourself.")
        # Git reads a .gitattributes that it finds among the files, and only the last tree's are to count.
        written = [edit for edit in edits if edit.writes_a_file and not edit.sets_attributes]
        try:
            contents = self._repo.blobs([edit.blob for edit in written])
            files = {
                edit: self._in_a_work_tree(edit, content or b"")
                for edit, content in zip(written, contents, strict=True)
                if not self._is_stored_already(edit, content or b"")
            }
            return self._added(files, parent) if files else {}
        except GitError as error:
            _refuse(f"The revisions' files could not be converted ({error.message})", "Mend that, then apply.")

    def _is_stored_already(self, edit: _Edit, content: bytes) -> bool:
        """True for ciphertext or a pointer that the author left as it was. One that it has written is refused."""
        name = self._attributes.get((edit.path, _FILTER))
        origin = self._origins.get(edit.path)
        old_name = self._old_attributes.get((origin.old_path, _FILTER)) if origin else None
        was_hidden = bool(origin and old_name and self._was_hidden(origin, old_name))
        if origin and was_hidden and (name, edit.blob) == (old_name, origin.old_blob):
            return True
        if name and not self._has(name, "clean"):
            _refuse(
                f"{shown_path(edit.path)} is to go through the filter '{one_line(name, 80)}', which is not set up here",
                "Set it up, as with `git-crypt unlock` or `git lfs install`, then apply.",
            )
        if was_hidden or (name and content.startswith(_LFS_POINTER)):
            _refuse(
                f"The author wrote {shown_path(edit.path)} having seen only what the filter "
                f"'{one_line(old_name or name or '', 80)}' stores for it",
                'Make that edit yourself, or have it left out: `git debate rule -m "Leave that file as it was."`',
            )
        return False

    def _has(self, name: str, direction: _Direction) -> bool:
        return (name, direction) in self._commands or (name, "process") in self._commands

    def _was_hidden(self, origin: _Edit, name: str) -> bool:
        """Whether the user's file is another than the stored one, which is what the author was given."""
        stored = self._repo.blobs([origin.old_blob])[0] or b""
        if stored.startswith(_LFS_POINTER) or not self._has(name, "clean"):
            return True
        return _with_lf(self._checked_out(self._seen, origin.old_path, origin.old_blob)) != _with_lf(stored)

    def _in_a_work_tree(self, edit: _Edit, content: bytes) -> bytes:
        """A file that has another encoding in the work tree is stored, and so was written, in UTF-8."""
        encoding = self._attributes.get((edit.path, _ENCODING))
        if not encoding or (edit.path, _FILTER) in self._attributes or not _is_utf8(content):
            return content
        encoded = self._checked_out(self._last, edit.path, edit.blob)
        # Where git cannot encode a file, it writes it as it is.
        if not content.isascii() and _with_lf(encoded) == _with_lf(content) and not _names_utf8(encoding):
            _refuse(
                f"{shown_path(edit.path)} would hold characters that {one_line(encoding, 40)} lacks",
                'Make that edit yourself, or ask for another with `git debate rule -m "..."`.',
            )
        return encoded

    def _checked_out(self, tree: str, path: str, blob: str) -> bytes:
        with self._empty_work_tree(tree, "smudge") as git:
            stage(git, [("100644", blob, path)])
            git.run("checkout-index", "--", path)
            return (git.cwd / path).read_bytes()

    def _added(self, files: dict[_Edit, bytes], parent: str) -> dict[str, str]:
        paths = {edit.path for edit in files}
        with self._empty_work_tree(self._last, "clean") as git:
            # Git leaves the line endings alone if the version in the index has carriage returns.
            before = [edit for edit in _edits(self._repo, self._last, parent) if edit.path in paths]
            stage(git, [(edit.mode, edit.blob, edit.path) for edit in before])
            for edit, content in files.items():
                file = git.cwd / edit.path
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content)
            git.run("update-index", "--add", "--replace", "-z", "--stdin", stdin=nul_ended(paths))
            rows = (row.partition("\t") for row in git.text("ls-files", "-z", "--stage").split("\0"))
            return {path: facts.split()[1] for facts, _, path in rows if path in paths}

    @contextmanager
    def _empty_work_tree(self, tree: str, direction: _Direction) -> Iterator[Git]:
        """With no .gitattributes among the files, git takes those in the index."""
        with private_index(self._repo, tree) as git, temporary_folder() as folder:
            yield in_another_folder(git, Path(os.path.realpath(folder)), direction)


def _with_lf(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n")


def _is_utf8(data: bytes) -> bool:
    return b"\0" not in data and data.decode(errors="ignore").encode() == data


def _names_utf8(encoding: str) -> bool:
    return encoding.upper() in ("UTF-8", "UTF8")


def _refuse(cause: str, way_out: str) -> NoReturn:
    raise UsageError(f"{cause}, so nothing was changed.", way_out)
