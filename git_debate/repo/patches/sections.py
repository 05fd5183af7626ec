"""Finding each file's part in the text of one diff. What looks like a change and cannot be read is refused."""

import re

from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.repo.patches import names
from git_debate.repo.patches.hunks import AGAIN, HEADER, Lines, cut_short, read_hunk, require_end
from git_debate.repo.patches.model import Hunk, Section

_EXTENDED_HEADER = re.compile(
    r"((?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index|index) (.+)"
)
_INDEX = re.compile(r"([0-9a-f]{4,64})\.\.([0-9a-f]{4,64})(?: ([0-7]{6}))?")
_MODE = re.compile("1[026]0[0-7]{3}")
_MAX_HEADER_LENGTH = 10_000
# The id of an empty file starts with the first under SHA-1, and with the second under SHA-256.
_EMPTY_BLOBS = ("e69d", "473a")
_BINARY = re.compile(r"(?:Binary files|Files) (.+ and .+) differ$|Binary file (.+) has changed$")
_PAYLOAD = re.compile(r"(?:literal|delta) \d+$")
_NOT_HELD = re.compile(r"Only in .+: .+|Property changes on: .+|File .+ while file .+|Symbolic links .+ differ")
# Each row has a line's pattern, what such a line says about the patch, and the way out.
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
]
_ANY_REFUSED = re.compile("|".join(f"({pattern})" for pattern, _, _ in _REFUSED))


class Reader:
    def __init__(self, text: str, first_number: int = 1) -> None:
        self._lines = Lines(text, first_number)
        self._prefixes = ["a/", "b/"]
        self._svn_path = ""  # the file of svn's last "Index:" line
        self._one_sided: list[Section] = []  # added or deleted files, whose one name does not show its prefix
        self.not_held: list[str] = []  # lines that name a change without holding it

    def read(self) -> list[Section]:
        sections = []
        while self._lines:
            if section := self._next():
                sections.append(section)
        for section in self._one_sided:
            self._remove_prefix(section)
        for section in sections:
            if section.old is not None:
                section.old = names.checked(section.old)
            if section.new is not None:
                section.new = names.checked(section.new)
        return sections

    def _remove_prefix(self, section: Section) -> None:
        for prefix in self._prefixes:
            if section.path.startswith(prefix):
                section.old = section.old and section.old.removeprefix(prefix)
                section.new = section.new and section.new.removeprefix(prefix)
                return

    def _next(self) -> Section | None:
        lines = self._lines
        if lines.peek().startswith("diff --git "):
            return self._git_section()
        if lines.at_names():
            return self._plain_section()
        number = lines.number
        line = lines.take().removesuffix("\r")[:_MAX_HEADER_LENGTH]
        if binary := _BINARY.match(line):
            path = binary[2] or self._path(*names.from_pair(binary[1], " and "))
            return Section(path, path, binary=True)
        if line.startswith("Cannot display: file marked as a binary type"):
            return Section(self._svn_path, self._svn_path, binary=True)
        if line.startswith("Index: "):
            self._svn_path = line.removeprefix("Index: ")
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

    def _label(self) -> tuple[str | None, bool]:
        line = self._lines.take().removesuffix("\r")
        return names.from_label(line[len("--- ") :])

    def _hunks(self, path: str) -> list[Hunk]:
        lines = self._lines
        hunks = []
        # Pasting can put a blank line between two hunks.
        while header := HEADER.match(lines.peek() or lines.peek(1)):
            if not lines.peek():
                lines.take()
            hunks.append(read_hunk(lines, header, path))
        return hunks

    def _plain_section(self) -> Section | None:
        old, old_absent = self._label()
        new, new_absent = self._label()
        path = old or new or ""
        if old and new:
            path = self._path(old, new)
        hunks = self._hunks(path)
        if not hunks:
            if self._lines.peek(1).startswith("Property changes on: ") or self._lines.peek().startswith("@@"):
                return None
            raise cut_short(path)

        section = Section(path, path, hunks)
        if old is None or (old_absent and not any(hunk.side("-") for hunk in hunks)):
            section.old = None
        elif new is None or (new_absent and not any(hunk.side("+") for hunk in hunks)):
            section.new = None
        if not (old and new):
            self._one_sided.append(section)
        return section

    def _git_section(self) -> Section:
        lines = self._lines
        both_names = lines.take().removeprefix("diff --git ").removesuffix("\r")
        pair = names.from_pair(both_names)
        headers = {}
        while header := _EXTENDED_HEADER.match(lines.peek().removesuffix("\r")):
            headers[header[1]] = header[2]
            lines.take()

        labelled = lines.at_names()
        old: str | None
        new: str | None
        if labelled:
            old, _ = self._label()
            new, _ = self._label()
        else:
            old, new = pair
        path = self._path(old, new) if old and new else self._path(*pair)
        section = _from_extended_headers(headers, path)
        if old is None:
            section.old = None
        if new is None:
            section.new = None
        if not (section.old or section.new):
            raise UsageError(f"The patch is damaged: the file before line {lines.number} has no name.", AGAIN)

        section.hunks = self._hunks(section.path)
        if not section.hunks:
            self._read_binary(section)
        has_content = section.hunks or section.binary or lines.peek().startswith("@@")
        if not has_content and (labelled or _promises_hunks(section)):
            raise cut_short(section.path)
        require_end(lines, section.path)
        return section

    def _read_binary(self, section: Section) -> None:
        lines = self._lines
        first = lines.peek()
        if first != "GIT binary patch" and not _BINARY.match(first[:_MAX_HEADER_LENGTH]):
            return
        lines.take()
        section.binary = True
        payload = []
        while _PAYLOAD.match(lines.peek()):
            while line := lines.take():
                payload.append(line)
            payload.append("")
        if payload:
            section.payload = "".join(f"{line}\n" for line in (first, *payload))


def _from_extended_headers(headers: dict[str, str], path: str) -> Section:
    verb = "copy" if "copy from" in headers else "rename"
    old = names.unquoted(headers.get(f"{verb} from", "")) or path
    new = names.unquoted(headers.get(f"{verb} to", "")) or path
    index = _INDEX.fullmatch(headers.get("index", "").strip())

    def mode(*keys: str) -> str | None:
        for key in keys:
            given = headers.get(key, "").strip()
            if _MODE.fullmatch(given):
                return given
        return index[3] if index else None

    return Section(
        old=None if "new file mode" in headers else old,
        new=None if "deleted file mode" in headers else new,
        old_mode=mode("old mode", "deleted file mode"),
        new_mode=mode("new mode", "new file mode"),
        blobs=(index[1], index[2]) if index else None,
        copy=verb == "copy" and old != new,
    )


def _promises_hunks(section: Section) -> bool:
    """Whether a header without hunks promises some. `git diff -D` leaves those of a deleted file out."""
    if not section.new:
        return False
    if not section.old:
        return bool(section.blobs and not section.blobs[1].startswith(_EMPTY_BLOBS))
    modes = {section.old_mode, section.new_mode} - {None}
    return bool(section.blobs) or not (section.moves or len(modes) == 2)
