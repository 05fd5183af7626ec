"""Finding the two trees that a patch lies between, so that it can be debated like any commit."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from git_debate.repo.git import Git, GitError, Repository
from git_debate.repo.patches.model import Section, same_blob
from git_debate.repo.patches.text import rendered
from git_debate.repo.revisions import tree_of
from git_debate.repo.targets import lookup
from git_debate.repo.worktree import commit_tree, private_index, read_status, stage, write_tree

Steps = Sequence[Sequence[Section]]


@dataclass(frozen=True)
class Placed:
    base: str
    head: str
    notice: str | None = None
    altered: str | None = None  # a file that does not come out as the patch's ids say


class Placer:
    def __init__(self, repo: Repository, bases: Sequence[str]) -> None:
        self._repo, self._bases, self.tip = repo, bases, lookup(repo, "HEAD")
        self._here = self.tip or repo.empty_tree

    def place(self, steps: Steps) -> Placed | None:
        """On or in what is checked out, or on the commit that the patch names."""
        steps = self._with_full_ids(steps)
        # An insertion can apply a second time, so where the ids say that HEAD has it, that is tried first.
        ways = [self._on_head, self._in_head][:: -1 if self._head_has_result(steps) else 1]
        ways += [self._in_work_tree, self._on_stated_base]
        return next(filter(None, (way(steps) for way in ways)), None)

    def _on_head(self, steps: Steps) -> Placed | None:
        return self._on(self.tip, steps)

    def _in_head(self, steps: Steps) -> Placed | None:
        return self._in(tree_of(self._repo, self._here), steps, "HEAD already holds this patch.") if self.tip else None

    def _in_work_tree(self, steps: Steps) -> Placed | None:
        status = read_status(self._repo)
        if status.unmerged or not status.dirty:
            return None
        return self._in(write_tree(self._repo, status, False), steps, "The work tree already holds this patch.")

    def _on_stated_base(self, steps: Steps) -> Placed | None:
        for base in filter(None, (lookup(self._repo, name) for name in self._bases)):
            notice = f"The patch does not apply to HEAD. It is reviewed on {base[:12]}, from which it was made."
            if placed := self._on(base, steps, notice):
                return placed
        return None

    def place_on_blobs(self, steps: Steps) -> Placed | None:
        """On HEAD with the patch's files put back to the versions that its index lines name."""
        steps = self._with_full_ids(steps)
        firsts = _first_versions(steps)
        known = self._old_entries(firsts)
        if not known:
            return None
        made = {section.path for section in firsts} - {section.old for section in firsts}
        with private_index(self._repo, self._here) as git:
            stage(git, self._removals(made) + known)
            base = commit_tree(self._repo, git.text("write-tree"), self.tip, "Before the patch")
        notice = "The patch does not apply to HEAD. It is reviewed on the versions of its files that it was made from."
        return self._on(base, steps, notice)

    def _on(self, base: str | None, steps: Steps, notice: str | None = None) -> Placed | None:
        start = base or self._repo.empty_tree
        tree = self._applied(start, steps)
        # Git lets a change of mode through that is there already. Only a series can truly add up to nothing.
        if not tree or (len(steps) == 1 and tree == tree_of(self._repo, start)):
            return None
        return Placed(start, commit_tree(self._repo, tree, base, "Patch"), notice, self._altered(start, tree, steps))

    def _altered(self, before: str, after: str, steps: Steps) -> str | None:
        """A patch that was cut between two hunks still applies. Only its ids can show that."""
        olds = {s.path: s.blobs[0] for s in _first_versions(steps) if s.blobs and not s.moves}
        news = _last_ids(steps)
        as_made = self._holding(before, olds) | {path for path, blob in olds.items() if not blob.strip("0")}
        differing = (as_made & news.keys()) - self._holding(after, news)
        return min((path for path in differing if path.isprintable()), default=None)  # git is asked line by line

    def _holding(self, tree: str, ids: dict[str, str]) -> set[str]:
        """The paths that have these ids in the tree."""
        found = self._repo.blob_ids([f"{tree}:{path}" for path in ids])
        return {path for path, blob in zip(ids, found, strict=True) if blob and same_blob(blob, ids[path])}

    def _in(self, tree: str, steps: Steps, notice: str) -> Placed | None:
        before = self._undone(tree, steps) if _leaves_a_trace(steps) else None
        if not before or before == tree:
            return None
        base = commit_tree(self._repo, before, self.tip, "Before the patch")
        return Placed(base, commit_tree(self._repo, tree, base, "Patch"), notice)

    def _undone(self, tree: str, steps: Steps) -> str | None:
        copies = [section.path for step in steps for section in step if section.copy]
        rest = [kept for step in reversed(steps) if (kept := [section for section in step if not section.copy])]
        before = self._applied(tree, rest, "--reverse")
        if not (before and copies):
            return before
        # Git cannot reverse a copy. So the copies are taken out, and the patch has to bring them back as they were.
        with private_index(self._repo, before) as git:
            stage(git, self._removals(copies))
            before = git.text("write-tree")
        return before if self._applied(before, steps) == tree else None

    def _removals(self, paths: Iterable[str]) -> list[tuple[str, str, str]]:
        return [("0", "0" * len(self._here), path) for path in paths]

    def _applied(self, tree: str, steps: Steps, *flags: str) -> str | None:
        if not any(hunk.count(" ") for step in steps for section in step for hunk in section.hunks):
            flags = (*flags, "--unidiff-zero")
        crlf = self._crlf_files(tree, steps)
        with private_index(self._repo, tree) as git:
            try:
                for step in steps:
                    _apply(git, [_with_crs(s) if crlf.intersection(s.names) else s for s in step], flags)
                return git.text("write-tree")
            except GitError:
                return None

    def _crlf_files(self, tree: str, steps: Steps) -> set[str]:
        """The files that end their lines with CRLF here, where the patch has lost every CR on its way."""
        sections = [section for step in steps for section in step if section.hunks]
        intact = {s.path for s in sections if any(line.endswith("\r\n") for h in s.hunks for line in h.lines)}
        paths = list({name for s in sections if s.old and s.path not in intact for name in s.names})
        blobs = self._repo.blobs([f"{tree}:{path}" for path in paths])
        return {
            p for p, blob in zip(paths, blobs, strict=True) if blob and blob.count(b"\r\n") == blob.count(b"\n") > 0
        }

    def _head_has_result(self, steps: Steps) -> bool:
        ids = _last_ids(steps)
        return bool(ids) and self._holding(self._here, ids) == ids.keys()

    def _with_full_ids(self, steps: Steps) -> Steps:
        """With them git applies a change to a binary file, if this repository has the result."""
        asked = [name for step in steps for s in step if s.binary and s.blobs for name in s.blobs]
        full = dict(zip(asked, self._repo.blob_ids(asked), strict=True))

        def completed(section: Section) -> Section:
            if not (section.binary and section.blobs):
                return section
            old, new = (full[n] or (n if n.strip("0") else "0" * len(self._here)) for n in section.blobs)
            return replace(section, blobs=(old, new))

        return _each(steps, completed)

    def _old_entries(self, sections: Sequence[Section]) -> list[tuple[str, str, str]]:
        """Each file as the patch found it, where this repository has that version."""
        named = [(section, section.old, section.blobs[0]) for section in sections if section.old and section.blobs]
        entries = []
        for (section, path, _), blob in zip(named, self._repo.blob_ids([name for _, _, name in named]), strict=True):
            if section.old_mode == "160000":
                commit = re.search(rf"^-Subproject commit ([0-9a-f]{{{len(self._here)}}})$", section.render(), re.M)
                blob = commit[1] if commit else None
            if blob:
                entries.append((section.old_mode or "100644", blob, path))
        return entries


def moved(steps: Steps, move: Callable[[str], str]) -> Steps:
    return _each(steps, lambda s: replace(s, old=s.old and move(s.old), new=s.new and move(s.new)))


def without_padding(steps: Steps) -> Steps:
    def cut(section: Section) -> Section:
        return replace(section, hunks=[replace(h, lines=h.lines[: len(h.lines) - h.padded]) for h in section.hunks])

    return _each(steps, cut)


def _each(steps: Steps, change: Callable[[Section], Section]) -> Steps:
    return [[change(section) for section in step] for step in steps]


def _apply(git: Git, step: Sequence[Section], flags: Sequence[str]) -> None:
    git.run("apply", "--cached", "--whitespace=nowarn", "--no-ignore-whitespace", *flags, stdin=rendered(step))


def _with_crs(section: Section) -> Section:
    hunks = [replace(hunk, lines=[line.replace("\n", "\r\n") for line in hunk.lines]) for hunk in section.hunks]
    return replace(section, hunks=hunks)


def _last_ids(steps: Steps) -> dict[str, str]:
    """The id that each file has after the series, where the patch gives it."""
    last = {name: section for step in steps for section in step for name in section.names}
    return {name: s.blobs[1] for name, s in last.items() if s.blobs and s.new == name and s.new_mode != "160000"}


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
    return any(s.new and (not s.hunks or any(hunk.side("+") for hunk in s.hunks)) for step in steps for s in step)
