"""A patch, whatever wrote it, and the same as git would write it."""

import re
from dataclasses import dataclass, field

from git_debate.repo.patches.names import quoted

NO_NEWLINE = "\\ No newline at end of file\n"


@dataclass
class Hunk:
    old_start: int  # how many lines come before it
    new_start: int
    lines: list[str]  # each with its sign, and with its newline if it has one in the file
    heading: str = ""
    padded: int = 0  # blank lines that were missing from its end

    def side(self, sign: str) -> list[str]:
        return [line[1:] for line in self.lines if line[0] in (" ", sign)]

    def count(self, sign: str) -> int:
        return sum(line[0] == sign for line in self.lines)

    def render(self) -> str:
        kept = self.count(" ")
        old = _range(self.old_start, kept + self.count("-"))
        new = _range(self.new_start, kept + self.count("+"))
        parts = [f"@@ -{old} +{new} @@{self.heading}\n"]
        for line in self.lines:
            parts.append(line)
            if not line.endswith("\n"):
                parts.append(f"\n{NO_NEWLINE}")
        return "".join(parts)


@dataclass
class Section:
    """What one commit does to one file."""

    old: str | None  # None where the file is added
    new: str | None  # None where it is deleted
    hunks: list[Hunk] = field(default_factory=list)
    old_mode: str | None = None
    new_mode: str | None = None
    blobs: tuple[str, str] | None = None  # as abbreviated as the patch has them
    copy: bool = False
    binary: bool = False
    payload: str = ""  # of a binary patch, where it has one

    @property
    def path(self) -> str:
        return self.new or self.old or ""

    @property
    def names(self) -> list[str]:
        """The paths that it changes."""
        names = []
        if self.old and not self.copy:
            names.append(self.old)
        if self.new and self.new not in names:
            names.append(self.new)
        return names

    @property
    def moves(self) -> bool:
        return bool(self.old and self.new and self.old != self.new)

    def render(self) -> str:
        old = quoted(f"a/{self.old or self.path}")
        new = quoted(f"b/{self.path}")
        header_lines = [f"diff --git {old} {new}", *self._extended_headers()]
        header = "".join(f"{line}\n" for line in header_lines)
        if not self.old:
            old = "/dev/null"
        if not self.new:
            new = "/dev/null"
        if self.binary:
            return header + (self.payload or f"Binary files {old} and {new} differ\n")
        if not self.hunks:
            return header
        labels = f"--- {_label(old)}\n+++ {_label(new)}\n"
        return header + labels + "".join(hunk.render() for hunk in self.hunks)

    def _extended_headers(self) -> list[str]:
        lines = []
        mode = ""
        if not self.old:
            lines.append(f"new file mode {self.new_mode or '100644'}")
        elif not self.new:
            lines.append(f"deleted file mode {self.old_mode or '100644'}")
        elif self.old_mode and self.new_mode and self.old_mode != self.new_mode:
            lines += [f"old mode {self.old_mode}", f"new mode {self.new_mode}"]
        elif self.new_mode:
            mode = f" {self.new_mode}"
        if self.old and self.moves:
            verb = "copy" if self.copy else "rename"
            lines += [f"{verb} from {quoted(self.old)}", f"{verb} to {quoted(self.path)}"]
        if self.blobs:
            lines.append(f"index {self.blobs[0]}..{self.blobs[1]}{mode}")
        return lines


@dataclass
class Patch:
    steps: list[list[Section]] = field(default_factory=list)  # oldest first; a step changes each file once
    messages: list[str] = field(default_factory=list)
    title: str | None = None  # of a cover letter
    bases: list[str] = field(default_factory=list)  # revisions that it says it was made from
    notices: list[str] = field(default_factory=list)

    @property
    def sections(self) -> list[Section]:
        return [section for step in self.steps for section in step]


def same_blob(one: str, other: str) -> bool:
    return not re.fullmatch("0+", one) and (one.startswith(other) or other.startswith(one))


def _range(before: int, length: int) -> str:
    if length == 0:
        return f"{before},0"
    if length == 1:
        return str(before + 1)
    return f"{before + 1},{length}"


def _label(name: str) -> str:
    """Git ends a name that holds a space with a tab."""
    return f"{name}\t" if " " in name else name
