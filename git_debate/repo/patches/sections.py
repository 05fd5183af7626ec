"""Finding each file's part in the text of one diff. What looks like a change and cannot be read is refused."""

import re

from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.repo.patches import names
from git_debate.repo.patches.hunks import AGAIN, HEADER, Lines, cut_short, read_hunk, require_end
from git_debate.repo.patches.model import Hunk, Section

_FACT = re.compile(
    r"((?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index|index) (.+)"
)
_INDEX = re.compile(r"([0-9a-f]{4,64})\.\.([0-9a-f]{4,64})(?: ([0-7]{6}))?")
_LONGEST_HEADER = 10_000
_EMPTY_BLOBS = ("e69d", "473a")  # under SHA-1 and SHA-256
_BINARY = re.compile(r"(?:Binary files|Files) (.+ and .+) differ$|Binary file (.+) has changed$")
_PAYLOAD = re.compile(r"(?:literal|delta) \d+$")
_NOT_HELD = re.compile(r"Only in .+: .+|Property changes on: .+|File .+ while file .+|Symbolic links .+ differ")
_REFUSED = [
    (r"diff --(?:cc|combined) |@@@+ -\d", "is a combined diff of a merge", "Use `git diff MERGE^ MERGE`."),
    (r"\*\*\* \d+(?:,\d+)? \*\*\*\*", "is a context diff", "Make a unified one with `diff -u`."),
    (r"\d+(?:,\d+)?[acd]\d+(?:,\d+)?\r?$", "is a plain diff without context", "Make a unified one with `diff -u`."),
    (r"Submodule .+ [0-9a-f]+\.\.", "gives a submodule as a log", "Make it again with --submodule=short."),
    (r"[> \t]*+[|*][|* ]*+(?:diff --git |@@ -\d)", "is drawn as a graph", "Make it again without --graph."),
    (r"[> \t]++(?:diff --git |@@ -\d+\S* \+\d)", "holds diffs that are quoted or indented differently", "Keep one."),
    (r"\x1b\[[0-9;]*m(?:diff --git |@@ -\d)", "is coloured only in part", AGAIN),
    (r"@@|\+\+\+ ", "is damaged: a hunk lacks its file's names or its line numbers", AGAIN),
    (r"(?:old|new|new file|deleted file) mode \d{6}$", "is damaged: a mode stands apart from its file's name", AGAIN),
]  # fmt: skip
_ANY_REFUSED = re.compile("|".join(f"({pattern})" for pattern, _, _ in _REFUSED))


class Reader:
    def __init__(self, text: str, first_number: int = 1) -> None:
        self._lines = Lines(text, first_number)
        self._prefixes = ["a/", "b/"]
        self._indexed = ""  # the file of svn's last "Index:" line
        self._bare: list[Section] = []  # added or deleted files, whose one name does not show its prefix
        self.not_held: list[str] = []  # lines that name a change without holding it

    def read(self) -> list[Section]:
        sections = []
        while self._lines:
            if section := self._next():
                sections.append(section)
        for section in self._bare:
            prefix = next((prefix for prefix in self._prefixes if section.path.startswith(prefix)), "")
            section.old, section.new = (name and name.removeprefix(prefix) for name in (section.old, section.new))
        for section in sections:
            section.old, section.new = (None if n is None else names.checked(n) for n in (section.old, section.new))
        return sections

    def _next(self) -> Section | None:
        lines = self._lines
        if lines.peek().startswith("diff --git "):
            return self._git()
        if lines.at_names:
            return self._plain()
        number, line = lines.number, lines.take().removesuffix("\r")[:_LONGEST_HEADER]
        if binary := _BINARY.match(line):
            path = binary[2] or self._path(*names.from_pair(binary[1], " and ") or ("", ""))
            return Section(path, path, binary=True)
        if line.startswith("Cannot display: file marked as a binary type"):
            return Section(self._indexed, self._indexed, binary=True)
        if line.startswith("Index: "):
            self._indexed = line.removeprefix("Index: ")
        elif _NOT_HELD.match(line):
            self.not_held.append(line)
        elif refused := _ANY_REFUSED.match(line):
            _, what, way_out = _REFUSED[(refused.lastindex or 1) - 1]
            raise UsageError(f"The patch {what} (line {number}: {one_line(line, 60)}).", way_out)
        return None

    def _path(self, old: str, new: str) -> str:
        path = names.one_path(old, new)
        if old.endswith(path) and new.endswith(path):
            self._prefixes = [old.removesuffix(path), new.removesuffix(path)]
        return path

    def _labels(self) -> list[tuple[str | None, bool]]:
        return [names.from_label(self._lines.take()[4:].removesuffix("\r")) for _ in range(2)]

    def _hunks(self, path: str) -> list[Hunk]:
        hunks, lines = [], self._lines
        while header := HEADER.match(lines.peek() or lines.peek(1)):  # pasting can put a blank line between them
            lines.at += not lines.peek()
            hunks.append(read_hunk(lines, header, path))
        return hunks

    def _plain(self) -> Section | None:
        (old, old_absent), (new, new_absent) = self._labels()
        path = self._path(old, new) if old and new else old or new or ""
        if not (hunks := self._hunks(path)):
            if self._lines.peek(1).startswith("Property changes on: ") or self._lines.peek().startswith("@@"):
                return None
            raise cut_short(path)
        added = old is None or (old_absent and not any(hunk.side("-") for hunk in hunks))
        deleted = new is None or (new_absent and not any(hunk.side("+") for hunk in hunks))
        section = Section(None if added else path, None if deleted and not added else path, hunks)
        if not (old and new):
            self._bare.append(section)
        return section

    def _git(self) -> Section:
        lines, facts = self._lines, {}
        pair = names.from_pair(lines.take().removeprefix("diff --git ").removesuffix("\r")) or ("", "")
        while fact := _FACT.match(lines.peek().removesuffix("\r")):
            facts[fact[1]] = fact[2]
            lines.take()
        labelled = lines.at_names
        old, new = (name for name, _ in self._labels()) if labelled else pair
        section = _described(facts, self._path(old, new) if old and new else self._path(*pair))
        section.old, section.new = None if old is None else section.old, None if new is None else section.new
        if not (section.old or section.new):
            raise UsageError(f"The patch is damaged: the file before line {lines.number} has no name.", AGAIN)
        section.hunks = self._hunks(section.path)
        self._binary(section)
        if not (section.hunks or section.binary or lines.peek().startswith("@@")) and (labelled or _lacks(section)):
            raise cut_short(section.path)
        require_end(lines, section.path)
        return section

    def _binary(self, section: Section) -> None:
        lines = self._lines
        if section.hunks or not (_BINARY.match(lines.peek()[:_LONGEST_HEADER]) or lines.peek() == "GIT binary patch"):
            return
        section.binary, payload = True, [lines.take()]
        while _PAYLOAD.match(lines.peek()):
            while line := lines.take():
                payload.append(line)
            payload.append("")
        section.payload = "".join(f"{line}\n" for line in payload) if payload[1:] else ""


def _described(facts: dict[str, str], path: str) -> Section:
    verb = "copy" if "copy from" in facts else "rename"
    old, new = (names.unquoted(facts.get(f"{verb} {end}", "")) or path for end in ("from", "to"))
    index = _INDEX.fullmatch(facts.get("index", "").strip())

    def mode(*keys: str) -> str | None:
        given = [facts.get(key, "").strip() for key in keys]
        return next((text for text in given if re.fullmatch("1[026]0[0-7]{3}", text)), index[3] if index else None)

    return Section(
        None if "new file mode" in facts else old,
        None if "deleted file mode" in facts else new,
        old_mode=mode("old mode", "deleted file mode"),
        new_mode=mode("new mode", "new file mode"),
        blobs=(index[1], index[2]) if index else None,
        copy=verb == "copy" and old != new,
    )


def _lacks(section: Section) -> bool:
    """Whether a header without hunks promises some. `git diff -D` leaves those of a deleted file out."""
    if not section.new:
        return False
    if not section.old:
        return bool(section.blobs and not section.blobs[1].startswith(_EMPTY_BLOBS))
    modes = {section.old_mode, section.new_mode} - {None}
    return bool(section.blobs) or not (section.moves or len(modes) == 2)
