"""Reading the difference between two trees, whatever the user's settings and the change's own attributes say."""

import difflib
import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from msgspec import Struct, structs

from git_debate.core.errors import UsageError
from git_debate.core.limits import MAX_DIFF_BYTES
from git_debate.core.text import shown_path
from git_debate.core.topic import Change, ChangedFile, Topic
from git_debate.repo.encoding import as_text, named_like_source
from git_debate.repo.git import Repository
from git_debate.secrets import Secret, find

DEBATE_FOLDER = ".debate"
OUTSIDE_DEBATES = f":(top,exclude){DEBATE_FOLDER}/"
_RENAMES = ("-r", "-z", "-M", "-l1000", "--ignore-submodules=none")
_FLAGS = (
    "--raw", "--numstat", "-p", "-U3", "--full-index", "--no-abbrev", "--no-color", "--no-ext-diff", "--no-textconv",
    "--submodule=short", "--src-prefix=a/", "--dst-prefix=b/", "--indent-heuristic",
)  # fmt: skip
_NAMES_PER_CALL = 200  # a command line has a limit
_LINK_MODES = ("120000", "160000")


@dataclass(frozen=True)
class FileDiff:
    file: ChangedFile
    text: str  # this file's part of the patch
    special: bool = False  # a symbolic link, a submodule or a change of mode

    @cached_property
    def secrets(self) -> list[Secret]:
        """They are both objected to and masked."""
        return find(self.text)

    def skipped(self, reason: str | None) -> "FileDiff":
        if not reason:
            return self
        header = self.text.partition("\n--- ")[0].partition("\nGIT binary patch\n")[0].removesuffix("\n")
        return replace(self, file=structs.replace(self.file, skipped=reason), text=f"{header}\n")


class _Entry(Struct, frozen=True):
    file: ChangedFile
    modes: tuple[str, str]
    blobs: tuple[str, str]
    text: str = ""

    @property
    def diff(self) -> FileDiff:
        modes = set(self.modes) - {"000000"}
        return FileDiff(self.file, self.text, len(modes) > 1 or not modes.isdisjoint(_LINK_MODES))

    def having(self, text: str, added: int | None = None, removed: int | None = None) -> FileDiff:
        return replace(self.diff, file=structs.replace(self.file, added=added, removed=removed), text=text)


def under_debate(repo: Repository, topic: Topic, commit: str) -> list[FileDiff]:
    """What is left to read of the change, as this commit has it."""
    return change_diff(repo, structs.replace(topic.change, base=topic.since) if topic.since else topic.change, commit)


def change_diff(repo: Repository, change: Change, commit: str) -> list[FileDiff]:
    """The change as it stands in this commit: its head, or a revision of it."""
    if change.patch:
        return _keeping_skips(change, _stored_patch(repo, change.patch))
    diffs = read_diff(repo, change.base, commit, change.paths)
    if change.paths and commit != change.head:
        diffs += _revised_outside(repo, change, commit, {diff.file.path for diff in diffs})
    return _keeping_skips(change, diffs)


def _keeping_skips(change: Change, diffs: list[FileDiff]) -> list[FileDiff]:
    skips = {file.path: file.skipped for file in change.files}
    return [diff.skipped(skips.get(diff.file.path)) for diff in diffs]


def read_diff(repo: Repository, base: str, head: str, paths: Sequence[str] = ()) -> list[FileDiff]:
    """Every file's diff. Only binary files are marked as skipped."""
    if (diffs := repo.latest_diff.get(key := (base, head, tuple(paths)))) is None:
        entries = _entries(repo, base, head, paths)
        hidden = [entry for entry in entries if entry.file.added is None]
        revealed = _reveal(repo, base, head, hidden) if hidden else {}
        diffs = [revealed.get(entry.file.path) or entry.diff for entry in entries]
        repo.latest_diff.clear()
        repo.latest_diff[key] = diffs
    return list(diffs)


def too_large(limit: str) -> UsageError:
    return UsageError(
        f"The change is larger than the limit of {limit}.", "Review it in several: by commits, or by paths after `--`."
    )


def changed_paths(repo: Repository, base: str, head: str, paths: Sequence[str] = ()) -> list[str]:
    names = repo.git.text("diff-tree", *_RENAMES, "--name-only", base, head, "--", *paths, OUTSIDE_DEBATES)
    return names.split("\0")[:-1]


def touches_debate_folder(repo: Repository, base: str, head: str) -> bool:
    return bool(repo.git.run("diff-tree", "-r", "--name-only", base, head, "--", f"{DEBATE_FOLDER}/"))


def _stored_patch(repo: Repository, blob: str) -> list[FileDiff]:
    from git_debate.repo.patches.text import stored_diffs

    (data,) = repo.blobs([blob])
    if data is None:
        raise UsageError("The debated patch is no longer in this repository.", "Start a new review.")
    return [FileDiff(*part) for part in stored_diffs(data)]


def _revised_outside(repo: Repository, change: Change, commit: str, shown: set[str]) -> list[FileDiff]:
    """A filter narrows the user's change, and never what an author did to it."""
    edited = repo.git.text("diff-tree", "-r", "-z", "--no-renames", "--name-only", change.head, commit, "--")
    inside = repo.git.text(
        "diff-tree", "-r", "-z", "--no-renames", "--name-only", change.head, commit, "--", *change.paths
    )
    outside = sorted(set(edited.split("\0")) - set(inside.split("\0")) - shown)
    return [diff for names in literally(outside) for diff in read_diff(repo, change.base, commit, names)]


def literally(paths: Sequence[str]) -> Iterator[list[str]]:
    for start in range(0, len(paths), _NAMES_PER_CALL):
        yield [f":(top,literal){path}" for path in paths[start : start + _NAMES_PER_CALL]]


def _entries(repo: Repository, base: str, head: str, paths: Sequence[str], *flags: str) -> list[_Entry]:
    command = ("diff-tree", *_RENAMES, *_FLAGS, *flags, base, head, "--", *paths, OUTSIDE_DEBATES)
    output = repo.git.run(*command, most=MAX_DIFF_BYTES)
    if len(output) > MAX_DIFF_BYTES:
        raise too_large(f"{MAX_DIFF_BYTES // 10**6} MB of diff")
    # Names come from the -z records alone: the patch's headers quote them, and are ambiguous around " b/".
    records, _, patch = output.partition(b"\0\0")
    sections = iter((b"\n" + patch.removesuffix(b"\n")).split(b"\ndiff --git ")[1:])
    entries = []
    for entry in _records(records):
        parts = [next(sections) for _ in range(2 if entry.file.status == "T" else 1)]
        text = "".join(f"diff --git {part.decode(errors='surrogateescape')}\n" for part in parts)
        entries.append(structs.replace(entry, text=text))
    return entries


def _records(records: bytes) -> Iterator[_Entry]:
    fields = iter(records.split(b"\0"))
    raw, counts = [], []
    for record in filter(None, fields):
        if record.startswith(b":"):
            *facts, status = record[1:].decode().split()
            old_path = os.fsdecode(next(fields)) if status[0] == "R" else None
            raw.append((facts, os.fsdecode(next(fields)), old_path, status[0]))
        else:
            added, removed, name = record.split(b"\t", 2)
            if not name:  # a rename: its two names follow
                next(fields), next(fields)
            counts.append((None, None) if added == b"-" else (int(added), int(removed)))
    for ((old_mode, new_mode, old, new), path, old_path, status), counted in zip(raw, counts, strict=True):
        yield _Entry(ChangedFile(path, old_path, status, *counted), (old_mode, new_mode), (old, new))


def _reveal(repo: Repository, base: str, head: str, entries: list[_Entry]) -> dict[str, FileDiff]:
    """An attribute can make git call source binary, and UTF-16 is binary to it. So look at the content."""
    found, plain = {}, {}
    blobs = (blob or b"" for blob in repo.blobs([name for entry in entries for name in entry.blobs]))
    for entry in entries:
        old, new = next(blobs), next(blobs)
        if b"\0" in old[:8000] + new[:8000]:
            found[entry.file.path] = _with_nuls(entry, old, new)
        else:
            plain[entry.file.path] = entry, old, new
    names = [name for entry, _, _ in plain.values() for name in (entry.file.old_path, entry.file.path) if name]
    forced = {
        (entry.file.path, entry.blobs): entry.text
        for paths in literally(names)
        for entry in _entries(repo, base, head, paths, "--text")
    }
    for path, (entry, old, new) in plain.items():
        # Among fewer files git may pair a rename differently.
        text = forced.get((path, entry.blobs)) or _compared(entry, as_text(old) or "", as_text(new) or "")
        found[path] = entry.having(text, *_count(text))
    return found


def _with_nuls(entry: _Entry, old_blob: bytes, new_blob: bytes) -> FileDiff:
    """Git has no line counts for such a file, with or without attributes."""
    if entry.blobs[0] == entry.blobs[1] and entry.diff.special:
        return entry.diff  # only its mode changes, and the header shows that
    source = named_like_source(entry.file.path)
    old = as_text(old_blob, source)
    new = as_text(new_blob, source or bool(old))
    if new is None or (old is None and not new):
        return entry.diff.skipped("binary")
    return entry.having(_compared(entry, old or "", new))


def _compared(entry: _Entry, old: str, new: str) -> str:
    hunks = list(difflib.unified_diff(_lines(old), _lines(new)))[2:]
    body = "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in hunks)
    header = [line for line in _lines(entry.text.partition("\n--- ")[0] + "\n") if line.strip()]
    names = f"--- a/{shown_path(entry.file.old_path or entry.file.path)}\n+++ b/{shown_path(entry.file.path)}\n"
    return "".join(line for line in header if not line.startswith("Binary files ")) + names + body


def _count(text: str) -> tuple[int, int]:
    from unidiff.patch import PatchSet

    # Under a dummy header, as unidiff misreads many real names.
    bodies = (section.partition("\n@@ ")[2].removesuffix("\n") for section in text.split("\ndiff --git "))
    plain = "".join(f"--- a/x\n+++ b/x\n@@ {body}\n" for body in bodies if body)
    patched = PatchSet(io.StringIO(plain, newline="\n"), metadata_only=True)
    return patched.added, patched.removed


def _lines(text: str) -> list[str]:
    """Split at newlines alone, as git does: `splitlines` also breaks at form feeds and U+2028."""
    return io.StringIO(text, newline="\n").readlines()
