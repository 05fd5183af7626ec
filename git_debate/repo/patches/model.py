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
        old, new = _range(self.old_start, kept + self.count("-")), _range(self.new_start, kept + self.count("+"))
        body = "".join(line if line.endswith("\n") else f"{line}\n{NO_NEWLINE}" for line in self.lines)
        return f"@@ -{old} +{new} @@{self.heading}\n{body}"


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
        return list(dict.fromkeys(filter(None, (None if self.copy else self.old, self.new))))

    @property
    def moves(self) -> bool:
        return bool(self.old and self.new and self.old != self.new)

    def render(self) -> str:
        old, new = quoted(f"a/{self.old or self.path}"), quoted(f"b/{self.path}")
        header = "".join(f"{line}\n" for line in (f"diff --git {old} {new}", *self._facts()))
        old, new = old if self.old else "/dev/null", new if self.new else "/dev/null"
        if self.binary:
            return header + (self.payload or f"Binary files {old} and {new} differ\n")
        names = f"--- {_ended(old)}\n+++ {_ended(new)}\n" if self.hunks else ""
        return header + names + "".join(hunk.render() for hunk in self.hunks)

    def _facts(self) -> list[str]:
        facts, mode = [], ""
        if not self.old:
            facts.append(f"new file mode {self.new_mode or '100644'}")
        elif not self.new:
            facts.append(f"deleted file mode {self.old_mode or '100644'}")
        elif self.old_mode and self.new_mode and self.old_mode != self.new_mode:
            facts += [f"old mode {self.old_mode}", f"new mode {self.new_mode}"]
        elif self.new_mode:
            mode = f" {self.new_mode}"
        if self.old and self.moves:
            verb = "copy" if self.copy else "rename"
            facts += [f"{verb} from {quoted(self.old)}", f"{verb} to {quoted(self.path)}"]
        return [*facts, f"index {self.blobs[0]}..{self.blobs[1]}{mode}"] if self.blobs else facts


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
    return str(before + 1) if length == 1 else f"{before + bool(length)},{length}"


def _ended(name: str) -> str:
    return f"{name}\t" if " " in name else name
