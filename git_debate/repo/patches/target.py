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
from git_debate.repo.patches.locate import Placed, Placer, Steps, moved, without_padding
from git_debate.repo.patches.model import Patch, Section
from git_debate.repo.patches.net import net_change
from git_debate.repo.patches.text import file_diffs, rendered
from git_debate.repo.targets import Span
from git_debate.repo.worktree import commit_tree

_AS_TEXT = "The patch does not apply here, so it is debated as text, without revisions or proofs."
_ALTERED = "{} does not come out as the patch's index line says: the patch was edited, or truncated."
_PADDED = "A hunk ends early. Blank lines are assumed there; if the patch was truncated, the rest is not reviewed."


def locate(repo: Repository, patch: Patch, name: str) -> Span:
    placer = Placer(repo, patch.bases)
    why = "the patch adds up to no change." if patch.steps else "the patch is empty."
    placed, how = _placed(repo, placer, patch) if patch.steps else (None, None)
    if placed:
        altered = placed.altered and _ALTERED.format(shown_path(placed.altered))
        notices = (*filter(None, [placed.notice, how, altered]), *patch.notices)
        return Span(name, placed.base, placed.head, None, why, Source.PATCH, patch.title, notices)
    padded = [section for section in patch.sections if any(hunk.padded for hunk in section.hunks)]
    if padded and placer.place(without_padding(patch.steps)):
        raise cut_short(padded[0].path)  # the file is here, and the missing lines are not blank
    here = placer.tip or commit_tree(repo, repo.empty_tree, None, "Nothing yet")
    notices = (_AS_TEXT, *([_PADDED] if padded else []), *patch.notices) if patch.steps else ()
    return Span(name, here, here, None, why, Source.TEXT, patch.title, notices)


def _placed(repo: Repository, placer: Placer, patch: Patch) -> tuple[Placed | None, str | None]:
    for steps, how in _readings(repo, patch):
        if placed := placer.place(steps):
            return placed, how
    return placer.place_on_blobs(patch.steps), None


def _readings(repo: Repository, patch: Patch) -> Iterator[tuple[Steps, str | None]]:
    """Its paths start at the top, or else at the current folder, or one folder above the top."""
    yield patch.steps, None
    if not any(section.old and section.hunks for section in patch.sections):
        return  # only old lines can confirm a guess
    if folder := pathspecs.current_folder(repo):
        yield (
            moved(patch.steps, lambda path: f"{folder}/{path}"),
            f"The patch's paths are read from {shown_path(folder)}/.",
        )
    names = [name.partition("/") for section in patch.sections for name in (section.old, section.new) if name]
    top = names[0][0]
    if all(first == top and rest for first, _, rest in names) and not os.path.exists(repo.top / top):
        yield (
            moved(patch.steps, lambda path: path.partition("/")[2]),
            f"The patch's paths are read without {shown_path(top)}/.",
        )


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
        outside = [s for s in sections if not all(name.startswith(f"{DEBATE_FOLDER}/") for name in s.names)]
        return cls(repo, head, outside, len(outside) < len(sections))

    @property
    def names(self) -> set[str]:
        return {name for section in self.sections for name in section.names}

    def within(self, paths: Sequence[str]) -> "TextChange":
        if not paths:
            return self
        wanted = pathspecs.matching(self.repo, self.names, paths)
        return replace(self, sections=[section for section in self.sections if wanted.intersection(section.names)])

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
            if as_text(blob) is not None if blob else named_like_source(section.path):
                raise UsageError(
                    f"The patch calls {shown_path(section.path)} binary and does not show its lines, but it is text.",
                    "Make the patch again with `git diff --text`, or review the commits themselves.",
                )
