"""Carrying an edit over to other code, and finding the commits that wrote some lines. No file of the user's is used."""

from collections.abc import Iterable, Mapping, Sequence
from difflib import SequenceMatcher

from git_debate.repo.git import Git, GitError, Repository
from git_debate.repo.revisions import PATCH_FLAGS, changed_paths
from git_debate.repo.worktree import private_index, stage

_Edit = tuple[int, int, tuple[bytes, ...]]  # a span of lines that is replaced, with what takes its place


def carried_over(repo: Repository, old: str, new: str, onto: str) -> str | None:
    """As `merged`, onto work that has gone on since. Only an edit of the very same lines is in the way."""
    if moved := renamed(repo, old, onto, changed_paths(repo, old, new)):
        old, new = (_with_names(repo, tree, moved) for tree in (old, new))
    return merged(repo, old, new, onto, closely=True, anchored=True)


def renamed(repo: Repository, old: str, new: str, paths: Sequence[str]) -> dict[str, str]:
    """The new names of those of these files that have one."""
    listing = ("diff-tree", "-r", "-z", "--name-status")
    if not paths or not repo.git.text(*listing, "--diff-filter=D", old, new, "--", *literal(paths)):
        return {}
    fields = repo.git.text(*listing, "--find-renames", "--diff-filter=R", old, new, "--").split("\0")
    return {was: now for was, now in zip(fields[1::3], fields[2::3], strict=True) if was in paths}


def _with_names(repo: Repository, tree: str, names: Mapping[str, str]) -> str:
    with private_index(repo, tree) as git:
        for row in filter(None, git.text("ls-files", "-z", "--stage", "--", *literal(names)).split("\0")):
            entry, _, path = row.partition("\t")
            mode, blob, _ = entry.split()
            if path in names:
                stage(git, [("0", "0" * len(blob), path), (mode, blob, names[path])])
        return git.text("write-tree")


def merged(
    repo: Repository, old: str, new: str, onto: str, closely: bool = False, anchored: bool = False
) -> str | None:
    """The tree `onto` with the edit that leads from the tree `old` to the tree `new`. None if they conflict.

    To git, edits of neighbouring lines conflict, such as two tests at the end of one file. With `closely` they do not.
    With `anchored`, the edit may not add lines to code that `onto` lacks.
    """
    if onto == old:
        return new
    # Git would refuse to delete a file that is gone already.
    paths = sorted(set(changed_paths(repo, old, new)) & set(changed_paths(repo, onto, new)))
    if not paths:
        return onto
    with private_index(repo, onto) as git:
        if _applies(git, old, new, paths):
            return git.text("write-tree")
    if not closely:
        return None
    with private_index(repo, onto) as git:
        for path in paths:
            if _applies(git, old, new, [path]):
                continue
            content = _side_by_side(repo, path, (old, new, onto), anchored)
            mode = git.text("ls-tree", new, "--", *literal([path])).partition(" ")[0]
            if content is None or not mode.startswith("100"):
                return None
            blob = git.text("hash-object", "-w", "--no-filters", "--stdin", stdin=content)
            stage(git, [("0", "0" * len(blob), path), (mode, blob, path)])
        return git.text("write-tree")


def _applies(git: Git, old: str, new: str, paths: Sequence[str]) -> bool:
    patch = git.run("diff-tree", *PATCH_FLAGS, old, new, "--", *literal(paths))
    try:
        git.run("apply", "--cached", "--3way", "--whitespace=nowarn", "--no-ignore-whitespace", stdin=patch)
    except GitError:
        return False
    return True


def _side_by_side(repo: Repository, path: str, trees: Sequence[str], anchored: bool) -> bytes | None:
    """Both sides' edits of a text file, if no line is edited by both. A file that is missing has no lines."""
    before, ours, theirs = (content or b"" for content in repo.files(path, *trees))
    if not ours or b"\0" in before + ours + theirs:
        return None
    lines = before.splitlines(keepends=True)
    other = _edits(lines, theirs)
    own = [edit for edit in _edits(lines, ours) if not any(_includes(each, edit) for each in other)]
    if anchored and not (before and all(_has_a_place(edit, other, lines) for edit in own)):
        return None
    edits = [*own, *other]
    result: list[bytes] = []
    done = 0
    was_deleted = False
    for start, end, written in sorted(edits, key=lambda edit: edit[:2]):
        # Lines may be added among those that the other side lacks, but not among those that it has rewritten.
        if start < done and not (start == end and was_deleted):
            return None
        result += [*lines[done:start], *written]
        if end > done:
            done, was_deleted = end, not written
    result += lines[done:]
    return b"".join(result) if all(line.endswith((b"\n", b"\r")) for line in result[:-1]) else None


def _includes(wider: _Edit, edit: _Edit) -> bool:
    """The same edit, or that edit with more lines written before or after it."""
    written, size = wider[2], len(edit[2])
    return wider == edit or (wider[:2] == edit[:2] and size > 0 and edit[2] in (written[:size], written[-size:]))


def _has_a_place(edit: _Edit, others: Sequence[_Edit], lines: Sequence[bytes]) -> bool:
    """Lines that are only added need the line before them or the one after them to be still there."""
    start, end, _ = edit
    neighbours = [number for number in (start - 1, start) if 0 <= number < len(lines)]
    return start < end or any(all(not first <= number < last for first, last, _ in others) for number in neighbours)


def _edits(lines: list[bytes], content: bytes) -> list[_Edit]:
    new = content.splitlines(keepends=True)
    steps = SequenceMatcher(None, lines, new).get_opcodes()
    return [(start, end, tuple(new[first:last])) for kind, start, end, first, last in steps if kind != "equal"]


def writers_of(repo: Repository, history: Iterable[str], path: str, spans: Iterable[tuple[int, int]]) -> list[str]:
    """The commits that edited these spans of lines, the latest first. Unlike blame, it finds a deletion too."""
    ranges = [f"-L{first},{last}:{path}" for first, last in spans]
    if not ranges or "\0" in path:
        return []
    # The file or the line may come from a model, and not exist.
    listing = repo.git.ask("log", "--no-patch", "--no-show-signature", "--format=%H", *ranges, *history)
    return (listing or "").split()


def literal(paths: Iterable[str]) -> list[str]:
    return [f":(literal){path}" for path in paths]
