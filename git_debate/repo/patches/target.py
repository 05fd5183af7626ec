"""A patch as the target of a review."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from git_debate.core.errors import UsageError
from git_debate.core.text import shown_path
from git_debate.core.topic import Source
from git_debate.repo import pathspecs
from git_debate.repo.diffs import DEBATE_FOLDER, FileDiff
from git_debate.repo.encoding import as_text, named_like_source
from git_debate.repo.git import Repository
from git_debate.repo.patches.hunks import cut_short
from git_debate.repo.patches.locate import Location, PatchLocator, Steps, with_paths, without_padding
from git_debate.repo.patches.model import Patch, Section
from git_debate.repo.patches.net import net_change
from git_debate.repo.patches.text import file_diffs, rendered
from git_debate.repo.targets import Span
from git_debate.repo.worktree import commit_tree

_AS_TEXT = "The patch does not apply here, so it is debated as text, without revisions or proofs."
_ALTERED = "{} does not come out as the patch's index line says: the patch was edited, or truncated."
_PADDED = "A hunk ends early. Blank lines are assumed there; if the patch was truncated, the rest is not reviewed."


def locate(repo: Repository, patch: Patch, name: str) -> Span:
    locator = PatchLocator(repo, patch.bases)
    why_empty = "the patch is empty."
    notices: list[str] = []
    if patch.steps:
        why_empty = "the patch adds up to no change."
        location, paths_notice = _find_location(repo, locator, patch)
        if location:
            notices = [notice for notice in (location.notice, paths_notice) if notice]
            if location.altered:
                notices.append(_ALTERED.format(shown_path(location.altered)))
            notices += patch.notices
            return Span(name, location.base, location.head, None, why_empty, Source.PATCH, patch.title, tuple(notices))
        notices = _notices_as_text(locator, patch)
    head = locator.tip or commit_tree(repo, repo.empty_tree, None, "Nothing yet")
    return Span(name, head, head, None, why_empty, Source.TEXT, patch.title, tuple(notices))


def _notices_as_text(locator: PatchLocator, patch: Patch) -> list[str]:
    """What to say of a patch that applies nowhere. One that is shown to be truncated is refused instead."""
    notices = [_AS_TEXT]
    padded = [section for section in patch.sections if any(hunk.padded for hunk in section.hunks)]
    if padded:
        # If it applies without the blank lines that were assumed, then the missing lines are not blank.
        if locator.find(without_padding(patch.steps)):
            raise cut_short(padded[0].path)
        notices.append(_PADDED)
    return notices + patch.notices


def _find_location(repo: Repository, locator: PatchLocator, patch: Patch) -> tuple[Location | None, str | None]:
    for steps, notice in _path_guesses(repo, patch):
        if location := locator.find(steps):
            return location, notice
    return locator.find_by_blobs(patch.steps), None


def _path_guesses(repo: Repository, patch: Patch) -> Iterator[tuple[Steps, str | None]]:
    """Its paths start at the top, or else at the current folder, or one folder above the top."""
    yield patch.steps, None
    # Only old lines can confirm a guess.
    if not any(section.old and section.hunks for section in patch.sections):
        return
    if folder := pathspecs.current_folder(repo):
        steps = with_paths(patch.steps, lambda path: f"{folder}/{path}")
        yield steps, f"The patch's paths are read from {shown_path(folder)}/."

    paths = [path for section in patch.sections for path in (section.old, section.new) if path]
    top = paths[0].partition("/")[0]
    all_below_top = all(path.startswith(f"{top}/") for path in paths)
    if all_below_top and not os.path.exists(repo.top / top):
        steps = with_paths(patch.steps, lambda path: path.removeprefix(f"{top}/"))
        yield steps, f"The patch's paths are read without {shown_path(top)}/."


@dataclass(frozen=True)
class TextChange:
    """A patch that does not apply here. It answers what two trees otherwise would."""

    repo: Repository
    head: str
    sections: Sequence[Section]
    touches_debate_folder: bool

    @classmethod
    def of(cls, repo: Repository, head: str, patch: Patch) -> "TextChange":
        sections = net_change(patch.steps)
        outside = [section for section in sections if not _is_in_debate_folder(section)]
        return cls(repo, head, outside, touches_debate_folder=len(outside) < len(sections))

    @property
    def names(self) -> set[str]:
        return {name for section in self.sections for name in section.names}

    def within(self, paths: Sequence[str]) -> "TextChange":
        if not paths:
            return self
        wanted = pathspecs.matching(self.repo, self.names, paths)
        sections = [section for section in self.sections if wanted.intersection(section.names)]
        return replace(self, sections=sections)

    def diffs(self) -> list[FileDiff]:
        self._require_content()
        return [FileDiff(*part) for part in file_diffs(self.sections)]

    def store(self) -> str:
        data = rendered(replace(section, payload="") for section in self.sections)
        return self.repo.git.text("hash-object", "-w", "--stdin", stdin=data)

    def _require_content(self) -> None:
        """Attributes where the patch was made can call source binary, and then its lines are not in the patch."""
        hidden = [section for section in self.sections if section.binary and section.new]
        blobs = self.repo.blobs([f"{self.head}:{section.old or section.path}" for section in hidden])
        for section, blob in zip(hidden, blobs, strict=True):
            is_text = (as_text(blob) is not None) if blob else named_like_source(section.path)
            if is_text:
                raise UsageError(
                    f"The patch calls {shown_path(section.path)} binary and does not show its lines, but it is text.",
                    "Make the patch again with `git diff --text`, or review the commits themselves.",
                )


def _is_in_debate_folder(section: Section) -> bool:
    return all(name.startswith(f"{DEBATE_FOLDER}/") for name in section.names)
