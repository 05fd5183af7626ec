"""Reading the difference between two trees, whatever the user's settings and the change's own attributes say."""

import difflib
import io
import os
from dataclasses import dataclass

from git_debate.core.text import decoded, shown_path
from git_debate.core.topic import Change, ChangedFile
from git_debate.repo.git import Repository

DEBATE_FOLDER = ".debate"
_FLAGS = (
    "-r", "-U3", "-M", "-l1000", "--full-index", "--no-abbrev", "--no-color", "--no-ext-diff", "--no-textconv",
    "--ignore-submodules=none", "--submodule=short", "--src-prefix=a/", "--dst-prefix=b/", "--indent-heuristic",
)  # fmt: skip


@dataclass(frozen=True)
class FileDiff:
    file: ChangedFile
    text: str  # this file's part of the patch


@dataclass(frozen=True)
class _Entry:
    status: str
    old_path: str | None
    path: str
    blobs: tuple[str, str]


def change_diff(repo: Repository, change: Change, commit: str) -> list[FileDiff]:
    """The change as it stands in this commit: its head, or a revision of it."""
    return read_diff(repo, change.base, commit)


def read_diff(repo: Repository, base: str, head: str) -> list[FileDiff]:
    output = repo.git.run(
        "diff-tree", "-z", "--raw", "--numstat", "-p", *_FLAGS, base, head, "--", f":(top,exclude){DEBATE_FOLDER}/"
    )
    # Names come from the -z records alone: the patch's headers quote them, and are ambiguous around " b/".
    records, _, patch = output.partition(b"\0\0")
    fields = iter(records.split(b"\0"))
    entries, counts = [], []
    for record in filter(None, fields):
        if record.startswith(b":"):
            _, _, old, new, status = record.decode().split()
            old_path = os.fsdecode(next(fields)) if status[0] == "R" else None
            entries.append(_Entry(status[0], old_path, os.fsdecode(next(fields)), (old, new)))
        else:
            added, removed, path = record.split(b"\t", 2)
            if not path:  # a rename: its two names follow
                next(fields), next(fields)
            counts.append(None if added == b"-" else (int(added), int(removed)))
    sections = iter((b"\n" + patch.removesuffix(b"\n")).split(b"\ndiff --git ")[1:])
    diffs = []
    for entry, counted in zip(entries, counts, strict=True):
        parts = [next(sections) for _ in range(2 if entry.status == "T" else 1)]
        text = "".join(f"diff --git {part.decode(errors='surrogateescape')}\n" for part in parts)
        diffs.append(FileDiff(_file(entry, *counted), text) if counted else _called_binary(repo, entry, text))
    return diffs


def touches_debate_folder(repo: Repository, base: str, head: str) -> bool:
    return bool(repo.git.run("diff-tree", "-r", "--name-only", base, head, "--", f"{DEBATE_FOLDER}/"))


def _file(entry: _Entry, added: int | None, removed: int | None, skipped: str | None = None) -> ChangedFile:
    return ChangedFile(entry.path, entry.old_path, entry.status, added, removed, skipped)


def _called_binary(repo: Repository, entry: _Entry, patch: str) -> FileDiff:
    """An attribute can make git call source binary, and UTF-16 is binary to it. So look at the content."""
    blobs = [blob or b"" for blob in repo.blobs(entry.blobs)]
    old, new = map(decoded, blobs)
    if new is None or (old is None and not new):
        return FileDiff(_file(entry, None, None, "binary"), patch)
    hunks = list(difflib.unified_diff(_lines(old or ""), _lines(new)))[2:]
    body = "".join(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in hunks)
    names = f"--- a/{shown_path(entry.old_path or entry.path)}\n+++ b/{shown_path(entry.path)}\n"
    text = patch.partition("\nBinary files ")[0] + "\n" + names + body
    if any(b"\0" in blob[:8000] for blob in blobs):
        return FileDiff(_file(entry, None, None), text)  # git has no line counts for it, with or without attributes
    from unidiff.patch import PatchSet

    # Under a dummy header, as unidiff misreads many real names.
    patched = PatchSet(io.StringIO("--- a/x\n+++ b/x\n" + body), metadata_only=True)
    return FileDiff(_file(entry, patched.added, patched.removed), text)


def _lines(text: str) -> list[str]:
    """Split at newlines alone, as git does: `splitlines` also breaks at form feeds and U+2028."""
    return io.StringIO(text, newline="\n").readlines()
