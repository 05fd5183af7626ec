"""Finding the two trees that a patch lies between, so that it can be debated like any commit."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from git_debate.repo.bases import lookup
from git_debate.repo.git import Git, GitError, Repository
from git_debate.repo.patches.model import Section, same_blob
from git_debate.repo.patches.text import rendered
from git_debate.repo.revisions import tree_of
from git_debate.repo.worktree import commit_tree, private_index, read_status, stage, write_tree

_SUBMODULE_MODE = "160000"

Steps = Sequence[Sequence[Section]]


@dataclass(frozen=True)
class Location:
    base: str
    head: str
    notice: str | None = None
    altered: str | None = None  # a file that does not come out as the patch's ids say


class PatchLocator:
    """A patch is "on" a tree that it applies to, and "in" a tree that holds its result already."""

    def __init__(self, repo: Repository, bases: Sequence[str]) -> None:
        self._repo = repo
        self._bases = bases
        self.tip = lookup(repo, "HEAD")
        self._head = self.tip or repo.empty_tree
        self._null_id = "0" * len(self._head)

    def find(self, steps: Steps) -> Location | None:
        """On or in what is checked out, or on the commit that the patch names."""
        steps = self._with_full_ids(steps)
        # An insertion can apply a second time, so where the ids say that HEAD has it, that is tried first.
        if self._head_has_result(steps):
            location = self._in_head(steps) or self._on(self.tip, steps)
        else:
            location = self._on(self.tip, steps) or self._in_head(steps)
        return location or self._in_work_tree(steps) or self._on_stated_base(steps)

    def find_by_blobs(self, steps: Steps) -> Location | None:
        """On HEAD with the patch's files put back to the versions that its index lines name."""
        steps = self._with_full_ids(steps)
        firsts = _first_versions(steps)
        entries = self._old_entries(firsts)
        if not entries:
            return None
        created = {section.path for section in firsts} - {section.old for section in firsts}
        with private_index(self._repo, self._head) as git:
            stage(git, self._removals(created) + entries)
            tree = git.text("write-tree")
        base = commit_tree(self._repo, tree, self.tip, "Before the patch")
        notice = "The patch does not apply to HEAD. It is reviewed on the versions of its files that it was made from."
        return self._on(base, steps, notice)

    def _in_head(self, steps: Steps) -> Location | None:
        if not self.tip:
            return None
        tree = tree_of(self._repo, self.tip)
        return self._in(tree, steps, "HEAD already holds this patch.")

    def _in_work_tree(self, steps: Steps) -> Location | None:
        status = read_status(self._repo)
        if status.unmerged or not status.dirty:
            return None
        tree = write_tree(self._repo, status, staged_only=False)
        return self._in(tree, steps, "The work tree already holds this patch.")

    def _on_stated_base(self, steps: Steps) -> Location | None:
        for name in self._bases:
            base = lookup(self._repo, name)
            if not base:
                continue
            notice = f"The patch does not apply to HEAD. It is reviewed on {base[:12]}, from which it was made."
            if location := self._on(base, steps, notice):
                return location
        return None

    def _on(self, base: str | None, steps: Steps, notice: str | None = None) -> Location | None:
        start = base or self._repo.empty_tree
        tree = self._applied(start, steps)
        if not tree:
            return None
        # Git lets a change of mode through that is there already. Only a series can truly add up to nothing.
        if len(steps) == 1 and tree == tree_of(self._repo, start):
            return None
        head = commit_tree(self._repo, tree, base, "Patch")
        return Location(start, head, notice, self._altered(start, tree, steps))

    def _in(self, tree: str, steps: Steps, notice: str) -> Location | None:
        if not _leaves_a_trace(steps):
            return None
        before = self._undone(tree, steps)
        if not before or before == tree:
            return None
        base = commit_tree(self._repo, before, self.tip, "Before the patch")
        head = commit_tree(self._repo, tree, base, "Patch")
        return Location(base, head, notice)

    def _applied(self, tree: str, steps: Steps, *flags: str) -> str | None:
        hunks = [hunk for section in _sections(steps) for hunk in section.hunks]
        has_context = any(hunk.count(" ") for hunk in hunks)
        if not has_context:
            flags = (*flags, "--unidiff-zero")
        steps = _with_crlf(steps, self._crlf_files(tree, steps))
        with private_index(self._repo, tree) as git:
            try:
                for step in steps:
                    _apply(git, step, flags)
                return git.text("write-tree")
            except GitError:
                return None

    def _undone(self, tree: str, steps: Steps) -> str | None:
        reversible = []
        for step in reversed(steps):
            sections = [section for section in step if not section.copy]
            if sections:
                reversible.append(sections)
        before = self._applied(tree, reversible, "--reverse")
        copies = [section.path for section in _sections(steps) if section.copy]
        if not (before and copies):
            return before
        # Git cannot reverse a copy. So the copies are taken out, and the patch has to bring them back as they were.
        with private_index(self._repo, before) as git:
            stage(git, self._removals(copies))
            before = git.text("write-tree")
        return before if self._applied(before, steps) == tree else None

    def _crlf_files(self, tree: str, steps: Steps) -> set[str]:
        """The files that end their lines with CRLF here, where the patch has lost every CR on its way."""
        sections = [section for section in _sections(steps) if section.hunks]
        intact = {section.path for section in sections if _has_crlf(section)}
        candidates = set()
        for section in sections:
            if section.old and section.path not in intact:
                candidates.update(section.names)
        paths = list(candidates)
        blobs = self._repo.blobs([f"{tree}:{path}" for path in paths])
        found = set()
        for path, blob in zip(paths, blobs, strict=True):
            if blob and b"\n" in blob and blob.count(b"\r\n") == blob.count(b"\n"):
                found.add(path)
        return found

    def _altered(self, before: str, after: str, steps: Steps) -> str | None:
        """A patch that was cut between two hunks still applies. Only its ids can show that."""
        old_ids = {}
        for section in _first_versions(steps):
            if section.blobs and not section.moves:
                old_ids[section.path] = section.blobs[0]
        new_ids = _last_ids(steps)
        created = {path for path, blob in old_ids.items() if _is_null(blob)}
        started_right = self._paths_with_ids(before, old_ids) | created
        ended_right = self._paths_with_ids(after, new_ids)
        differing = (started_right & new_ids.keys()) - ended_right
        # Git is asked for ids line by line, so its answer for a name with a control character means nothing.
        return min((path for path in differing if path.isprintable()), default=None)

    def _head_has_result(self, steps: Steps) -> bool:
        ids = _last_ids(steps)
        return bool(ids) and self._paths_with_ids(self._head, ids) == ids.keys()

    def _paths_with_ids(self, tree: str, ids: dict[str, str]) -> set[str]:
        """The paths that have these ids in the tree."""
        blobs = self._repo.blob_ids([f"{tree}:{path}" for path in ids])
        found = set()
        for path, blob in zip(ids, blobs, strict=True):
            if blob and same_blob(blob, ids[path]):
                found.add(path)
        return found

    def _with_full_ids(self, steps: Steps) -> Steps:
        """With them git applies a change to a binary file, if this repository has the result."""
        short_ids: list[str] = []
        for section in _sections(steps):
            if section.binary and section.blobs:
                short_ids += section.blobs
        known = dict(zip(short_ids, self._repo.blob_ids(short_ids), strict=True))

        def full_id(short_id: str) -> str:
            unknown = self._null_id if _is_null(short_id) else short_id
            return known[short_id] or unknown

        def completed(section: Section) -> Section:
            if not (section.binary and section.blobs):
                return section
            old, new = section.blobs
            return replace(section, blobs=(full_id(old), full_id(new)))

        return _map_sections(steps, completed)

    def _old_entries(self, sections: Sequence[Section]) -> list[tuple[str, str, str]]:
        """Each file as the patch found it, where this repository has that version."""
        old_files = []
        short_ids = []
        for section in sections:
            if section.old and section.blobs:
                old_files.append((section.old, section))
                short_ids.append(section.blobs[0])
        entries = []
        for (path, section), blob in zip(old_files, self._repo.blob_ids(short_ids), strict=True):
            if section.old_mode == _SUBMODULE_MODE:
                blob = self._old_submodule_commit(section)
            if blob:
                entries.append((section.old_mode or "100644", blob, path))
        return entries

    def _old_submodule_commit(self, section: Section) -> str | None:
        id_length = len(self._null_id)
        match = re.search(rf"^-Subproject commit ([0-9a-f]{{{id_length}}})$", section.render(), re.MULTILINE)
        return match[1] if match else None

    def _removals(self, paths: Iterable[str]) -> list[tuple[str, str, str]]:
        return [("0", self._null_id, path) for path in paths]


def with_paths(steps: Steps, new_path: Callable[[str], str]) -> Steps:
    def moved(section: Section) -> Section:
        old = section.old and new_path(section.old)
        new = section.new and new_path(section.new)
        return replace(section, old=old, new=new)

    return _map_sections(steps, moved)


def without_padding(steps: Steps) -> Steps:
    def unpadded(section: Section) -> Section:
        hunks = []
        for hunk in section.hunks:
            end = len(hunk.lines) - hunk.padded
            hunks.append(replace(hunk, lines=hunk.lines[:end]))
        return replace(section, hunks=hunks)

    return _map_sections(steps, unpadded)


def _with_crlf(steps: Steps, paths: set[str]) -> Steps:
    def converted(section: Section) -> Section:
        if paths.isdisjoint(section.names):
            return section
        hunks = []
        for hunk in section.hunks:
            lines = [line.replace("\n", "\r\n") for line in hunk.lines]
            hunks.append(replace(hunk, lines=lines))
        return replace(section, hunks=hunks)

    return _map_sections(steps, converted)


def _map_sections(steps: Steps, change: Callable[[Section], Section]) -> Steps:
    return [[change(section) for section in step] for step in steps]


def _sections(steps: Steps) -> list[Section]:
    return [section for step in steps for section in step]


def _apply(git: Git, step: Sequence[Section], flags: Sequence[str]) -> None:
    git.run("apply", "--cached", "--whitespace=nowarn", "--no-ignore-whitespace", *flags, stdin=rendered(step))


def _has_crlf(section: Section) -> bool:
    return any(line.endswith("\r\n") for hunk in section.hunks for line in hunk.lines)


def _is_null(blob: str) -> bool:
    """An index line gives zeros as the id of a file that does not exist."""
    return not blob.strip("0")


def _last_ids(steps: Steps) -> dict[str, str]:
    """The id that each file has after the series, where the patch gives it."""
    last_sections = {name: section for section in _sections(steps) for name in section.names}
    ids = {}
    for name, section in last_sections.items():
        if section.blobs and section.new == name and section.new_mode != _SUBMODULE_MODE:
            ids[name] = section.blobs[1]
    return ids


def _first_versions(steps: Steps) -> list[Section]:
    """The sections that meet their file as it was before the series."""
    firsts: list[Section] = []
    seen: set[str] = set()
    for step in steps:
        firsts += [section for section in step if (section.old or section.path) not in seen]
        seen.update(name for section in step for name in section.names)
    return firsts


def _leaves_a_trace(steps: Steps) -> bool:
    """Any tree "holds" a patch that only deletes what it does not have."""
    for section in _sections(steps):
        if not section.new:
            continue
        if not section.hunks or any(hunk.side("+") for hunk in section.hunks):
            return True
    return False
