"""Files as two commits have them: their versions, their text, and the lines between two versions."""

import os
import posixpath
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping

from git_debate.core.code import Code, Comparison, File
from git_debate.core.coverage import ABSENT, Steps
from git_debate.core.diffs import new_side, numbered
from git_debate.core.topic import Change
from git_debate.repo import lfs, submodules
from git_debate.repo.diffs import OUTSIDE_DEBATES
from git_debate.repo.encoding import as_text, named_like_source
from git_debate.repo.git import Repository
from git_debate.repo.shown import change_diff
from git_debate.repo.worktree import commit_tree, private_index, stage
from git_debate.secrets import masked

BLOB_DIFF = ("--text", "--no-color", "--no-ext-diff", "--no-textconv", "--diff-algorithm=myers")
_RAW = ("-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--ignore-submodules=none")
_PLAIN, _SUBMODULE = "100644", "160000"
# Past these, code that has moved is looked for only in files of its own kind, and not in huge ones.
_MAX_FILES = 1000
_MAX_FILE_BYTES = 1_000_000


def steps_between(repo: Repository, old: str, new: str) -> Steps:
    return dict(_records(repo.git.run("diff-tree", *_RAW, old, new, "--", OUTSIDE_DEBATES)))


def versions_in_history(repo: Repository, base: str, head: str) -> dict[tuple[str, str], int]:
    """Each version of a file that a commit of the range brings, numbered from the oldest."""
    commits = repo.git.run("rev-list", "--reverse", "--topo-order", *revision_range(repo, [base], head), "--")
    raw = repo.git.run("diff-tree", *_RAW, "--stdin", "--root", "-m", "--no-commit-id", stdin=commits)
    return {(path, new): number for number, (path, (_, new)) in enumerate(_records(raw), 1)}


def revision_range(repo: Repository, bases: Iterable[str], head: str) -> list[str]:
    return [head, *(f"^{base}" for base in bases if base != repo.empty_tree)]


def versions_in(repo: Repository, commit: str) -> dict[str, str]:
    return {path: new for path, (_, new) in steps_between(repo, repo.empty_tree, commit).items()}


def commit_with(repo: Repository, base: str, head: str, versions: Mapping[str, str]) -> str:
    """The base with these versions put in: a commit of the range if one has that tree, and else one of our own."""
    entries = []
    for path, version in versions.items():
        mode, _, blob = version.partition(" ")
        entries.append((mode, blob, path) if version else ("0", "0" * len(head), path))
    with private_index(repo, base) as git:
        stage(git, sorted(entries))
        tree = git.text("write-tree")
    listing = repo.git.text(
        "rev-list", "--no-commit-header", "--format=%T %H", *revision_range(repo, [base], head), "--"
    )
    commits = dict(line.split() for line in reversed(listing.splitlines()))
    parent = None if base == repo.empty_tree else base
    return commits.get(tree) or commit_tree(repo, tree, parent, "What earlier debates have read")


def shows(repo: Repository, start: str, step: tuple[str, str]) -> bool:
    """Whether the diff of a step holds every line of the diff from `start` to the step's end."""
    old, new = step
    if start == ABSENT or new == ABSENT or start.split()[0] != new.split()[0]:
        return False
    wanted = _changed_lines(repo, start, new)
    if wanted is None:
        return False
    if old == ABSENT:
        return all(line.startswith("+") for _, line in wanted)
    shown = _changed_lines(repo, old, new)
    return shown is not None and wanted <= shown


def compare(repo: Repository, old: str, new: str, also: Collection[str]) -> Comparison:
    """The files that differ between two commits, and these others. Their secrets are masked."""
    steps = steps_between(repo, old, new)
    kinds = {posixpath.splitext(path)[1] for path in also}
    changed = [path for path in steps if len(steps) <= _MAX_FILES or not also or posixpath.splitext(path)[1] in kinds]
    same = [path for path in also if path not in steps and _is_inside(path)]
    versions = {path: steps[path] for path in changed}
    for path, blob in zip(same, repo.blob_ids([f"{new}:{path}" for path in same]), strict=True):
        if blob:
            versions[path] = (f"{_PLAIN} {blob}",) * 2
    blobs = {version.split()[1] for step in versions.values() for version in step if _is_blob(version)}
    contents = dict(zip(blobs, repo.blobs(list(blobs)), strict=True))
    for path, step, inner in _in_submodules(repo, steps, also):
        versions[path] = step
        changed.append(path)
        contents |= inner
    large_files = lfs.Store(repo)

    def file(path: str, version: str) -> File:
        mode, blob = version.split()
        data = contents.get(blob)
        # A fault in a file of Git LFS is known by its lines too, which outlive the pointer.
        if data and lfs.is_pointer(data):
            data = large_files.content(data) or data
        readable = data is not None and (path in also or len(data) <= _MAX_FILE_BYTES)
        text = as_text(data, named_like_source(path)) if data is not None and readable else None
        return File(f"object {blob}" if text is None else masked(text, path=path), "" if mode == _PLAIN else mode)

    searched = frozenset(changed)

    def side(index: int) -> Code:
        return Code({path: step[index] for path, step in versions.items() if step[index]}, file, searched)

    return Comparison(side(0), side(1), changed)


def compare_change(repo: Repository, change: Change, head: str, also: Collection[str]) -> Comparison:
    """The change as this commit has it. Of a patch that does not apply, only the lines that it shows are known."""
    if not change.patch:
        return compare(repo, change.base, head, also)
    patches = {diff.file.path: masked(diff.text, found=diff.secrets) for diff in change_diff(repo, change, head)}

    def before(_: str, patch: str) -> File:
        kept = [line[1:] for line, _, _, inside in numbered(patch) if inside and line[:1] in " -"]
        return File("\n".join(kept))

    def after(_: str, patch: str) -> File:
        return File(new_side(patch))

    return Comparison(Code(patches, before, patches), Code(patches, after, patches), list(patches))


def _in_submodules(
    repo: Repository, steps: Steps, paths: Collection[str]
) -> Iterator[tuple[str, tuple[str, str], dict[str, bytes | None]]]:
    """Each of these paths that a submodule's bump changes, with its step and the content of both versions."""
    for link, step in steps.items():
        inside = [path for path in paths if path.startswith(f"{link}/")]
        if not inside or any(map(_is_blob, step)):
            continue
        old, new = (version.partition(" ")[2] for version in step)
        inner = submodules.holding(repo, link, [commit for commit in (old, new) if commit])
        if inner is None:
            continue
        for name, inner_step in steps_between(inner, old or inner.empty_tree, new or inner.empty_tree).items():
            if f"{link}/{name}" in inside:
                blobs = [version.split()[1] for version in inner_step if _is_blob(version)]
                yield f"{link}/{name}", inner_step, dict(zip(blobs, inner.blobs(blobs), strict=True))


def _records(raw: bytes) -> Iterable[tuple[str, tuple[str, str]]]:
    fields = raw.split(b"\0")
    for facts, path in zip(fields[:-1:2], fields[1::2], strict=True):
        old_mode, new_mode, old, new, _ = facts[1:].decode().split()
        yield os.fsdecode(path), (_version(old_mode, old), _version(new_mode, new))


def _version(mode: str, object_id: str) -> str:
    return f"{mode} {object_id}" if int(mode) else ABSENT


def _is_blob(version: str) -> bool:
    return version != ABSENT and not version.startswith(_SUBMODULE)


def _is_inside(path: str) -> bool:
    """An objection's path comes from a model."""
    return {"", ".", ".."}.isdisjoint(path.split("/"))


def _changed_lines(repo: Repository, old: str, new: str) -> Counter[tuple[int, str]] | None:
    """Each with its place in the new version. None if they cannot be told, as when a version is no longer here."""
    flags = ("-U0", *BLOB_DIFF)
    patch = repo.git.ask("diff", *flags, old.split()[1], new.split()[1]) if _is_blob(old) and _is_blob(new) else None
    if patch is None:
        return None
    return Counter((number, line) for line, _, number, inside in numbered(patch) if inside and line[:1] in "+-")
