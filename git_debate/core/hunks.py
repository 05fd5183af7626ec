"""The smallest pieces into which an author's edits can be divided, and a file with only some of them.

A hunk is what a diff with no context shows, except that each new function and each new import is one of its own.
Lines are kept as bytes, so line endings, encodings and a missing final newline need no care.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from git_debate.core.code import COMMENTS, TOP_LEVEL, Block, File, identifiers, module_of, short_name, split
from git_debate.core.comments import is_prose
from git_debate.core.diffs import is_test

_IMPORT = re.compile(r"\s*(?:from \S+ import|import|(?:pub )?use|using|# ?include|require)\b|.*= require\(")
_WHOLE_LINE = re.compile(r"[^({]*(?:\(.*\)|\{.*\})?[^({\\,]*")
_CONTAINER = re.compile(r"[\w\s()]*?\b(?:class|impl|mod|module|namespace|object|describe|context|suite)\b[\s(.<]")
_TEST_CASE = re.compile(r"\[(?:it|test|describe|context|suite|TEST(?:_\w+)?)\b")
_TEST_FUNCTION = re.compile(r"(?:^|\.)(?:tests?[._]|Test[A-Z_])")
_ANNOTATION = re.compile(r"@|#|//|/\*|--|\[\w|template\b")
_MAX_DEFINITION = 300
_ASSIGNED = re.compile(r"\b(\w+(?:, *\w+)*)(?::[^=]+?)? *:?=(?![=>])|#\s*define\s+(\w+)|\btype\s+(\w+)")


class Span(NamedTuple):
    """Lines of the old file, and those of the new file that take their place. They are counted from 0."""

    old: range
    new: range


@dataclass(eq=False)
class FileEdit:
    """With no spans it cannot be divided, as when it is binary, deleted or renamed."""

    path: str
    old_path: str | None  # None if the file is new
    before: bytes = b""
    after: bytes = b""
    spans: Sequence[Span] = ()
    is_deleted: bool = False
    changes_mode: bool = False

    @property
    def is_renamed(self) -> bool:
        return self.old_path not in (None, self.path)

    @cached_property
    def old(self) -> "Source":
        return Source(self.path, self.before)

    @cached_property
    def new(self) -> "Source":
        return Source(self.path, self.after)

    def content_with(self, hunks: Collection["Hunk"]) -> bytes:
        removed = {index for hunk in hunks for index in hunk.removed}
        added = {index for hunk in hunks for index in hunk.added}
        lines = []
        position = 0
        for span in self.spans:
            lines += self.old.raw[position : span.old.start]
            lines += [self.old.raw[index] for index in span.old if index not in removed]
            lines += [self.new.raw[index] for index in span.new if index in added]
            position = span.old.stop
        return b"".join([*lines, *self.old.raw[position:]])


class Source:
    """One version of a file."""

    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self.raw: list[bytes] = re.findall(rb"[^\n]*\n|[^\n]+", content)
        self.lines = [line.decode("utf-8-sig", "replace") for line in self.raw]

    @cached_property
    def blocks(self) -> dict[str, Block]:
        blocks = split(self.path, File("".join(self.lines)))
        return {name: block for name, block in blocks.items() if name != COMMENTS}

    @cached_property
    def block_names(self) -> dict[int, str]:
        """For each line of code, by its index."""
        return {number - 1: name for name, block in self.blocks.items() for number in block.numbers}

    @cached_property
    def words(self) -> frozenset[str]:
        return identifiers(self.lines)

    def is_import(self, index: int) -> bool:
        in_a_list = self.block_names.get(index, "").startswith(("[import", "[from ", "[use "))
        return not is_prose(self.path) and (in_a_list or bool(_IMPORT.match(self.lines[index])))


@dataclass(eq=False)
class Hunk:
    """With no lines it is the file's change of mode, or all of an edit that cannot be divided."""

    file: FileEdit
    removed: range = range(0)  # it starts where the hunk is in the old file, even if it is empty
    added: Sequence[int] = ()
    needs: list["Hunk"] = field(default_factory=list)  # those that no commit may hold it without

    @property
    def has_lines(self) -> bool:
        return bool(self.removed or self.added)

    @cached_property
    def old_lines(self) -> list[str]:
        lines = self.file.old.lines
        return [lines[index] for index in self.removed] if self.file.spans else lines

    @cached_property
    def new_lines(self) -> list[str]:
        lines = self.file.new.lines
        return [lines[index] for index in self.added] if self.file.spans else lines

    @cached_property
    def functions(self) -> set[str]:
        """The full names of those that it lies in, before or after."""
        before = (self.file.old.block_names.get(index) for index in self.removed)
        after = (self.file.new.block_names.get(index) for index in self.added)
        return {name for name in (*before, *after) if name is not None}

    @cached_property
    def is_test(self) -> bool:
        return is_test(self.file.path) or any(map(_TEST_FUNCTION.search, self.functions))

    def defines(self, name: str) -> bool:
        return any(name in names for names in (*self.brings, *self.drops))

    @cached_property
    def brings(self) -> "Names":
        file = self.file
        return _only_in(file.new, self.added, file.old, is_only_version=file.old_path != file.path)

    @cached_property
    def drops(self) -> "Names":
        file = self.file
        is_gone = file.is_deleted or file.is_renamed
        names = _only_in(file.old, self.removed, file.new, is_only_version=False)
        return Names(names.shared | {module_of(file.old_path or "")}, names.local) if is_gone else names


class Names(NamedTuple):
    """What some lines define."""

    shared: frozenset[str]  # other files can use these
    local: frozenset[str]


def is_function(name: str) -> bool:
    """Of a block. A test that is written as a call, with a title and a body, counts as one."""
    return bool(short_name(name) or _TEST_CASE.match(name[name.rfind("[") :]))


def hunks_of(file: FileEdit) -> list[Hunk]:
    if not file.spans:
        return [Hunk(file)]
    functions = [] if is_prose(file.path) else list(_new_functions(file))
    hunks = [Hunk(file)] if file.changes_mode else []
    for span in file.spans:
        hunks += _divided(file, span, functions)
    return hunks


def _divided(file: FileEdit, span: Span, functions: Sequence[range]) -> list[Hunk]:
    source = file.new
    whole = [lines for lines in functions if lines.start in span.new and lines[-1] in span.new]
    pieces = [_with_blank_lines(source, lines, span.new) for lines in whole]
    taken = {index for piece in pieces for index in piece}
    for index in span.new if not span.old else ():
        if index not in taken and _is_whole_import(source, index):
            pieces.append(range(index, index + 1))
            taken.add(index)
    rest = Hunk(file, span.old, [index for index in span.new if index not in taken])
    around = [rest] if rest.has_lines else []
    place = range(span.old.start, span.old.start)
    return [*around, *(Hunk(file, place, piece, list(around)) for piece in pieces)]


def _is_whole_import(source: Source, index: int) -> bool:
    line = source.lines[index].strip()
    if len(line) > _MAX_DEFINITION or not source.is_import(index):
        return False
    return bool(identifiers([line]) and _WHOLE_LINE.fullmatch(line))


def _new_functions(file: FileEdit) -> Iterator[range]:
    """The lines of each that the old file lacks. A class or a group of tests is divided into its members."""
    source = file.new
    reached = 0
    blocks = list(source.blocks.values())
    for number, block in enumerate(blocks):
        name = block.name
        start = block.numbers[0] - 1
        if start < reached or name in file.old.blocks or not is_function(name):
            continue
        members = _members(blocks, number)
        if members and _CONTAINER.match(source.lines[start]) and _holds_tests(source, name):
            continue
        end = max(each.numbers[-1] for each in (block, *members))
        # Comments at the end of its body are no lines of code, but they belong to it.
        while end < len(source.lines) and _indent(source.lines[end]) > _indent(source.lines[start]):
            end += 1
        yield range(max(_start_of_annotations(source, start), reached), end)
        reached = end


def _members(blocks: Sequence[Block], number: int) -> Sequence[Block]:
    """The blocks inside that one, which follow it at once."""
    end = number + 1
    while end < len(blocks) and blocks[end].name.startswith(f"{blocks[number].name}."):
        end += 1
    return blocks[number + 1 : end]


def _holds_tests(source: Source, name: str) -> bool:
    """Tests stand alone, whereas a new class in the code is of no use without all of its methods."""
    return is_test(source.path) or bool(_TEST_FUNCTION.search(f"{name}."))


def _start_of_annotations(source: Source, start: int) -> int:
    """Decorators and comments above a function go with it. One may take several lines."""
    indent = _indent(source.lines[start])
    for index in range(start - 1, -1, -1):
        line = source.lines[index]
        if _indent(line) == indent and _ANNOTATION.match(line.strip()) and not source.is_import(index):
            start = index
        elif _indent(line) <= indent and not line.strip().startswith((")", "]")):
            break
    return start


def _with_blank_lines(source: Source, function: range, added: range) -> range:
    """Each function takes the blank lines on the same side, so that any choice of them is spaced as all are."""
    start, end = function.start, function.stop
    if source.lines[added[-1]].strip():
        while start - 1 in added and not source.lines[start - 1].strip():
            start -= 1
    else:
        while end in added and not source.lines[end].strip():
            end += 1
    return range(start, end)


def _indent(line: str) -> int:
    """A blank line has less than any other."""
    return len(line) - len(line.lstrip()) if line.strip() else -1


def _only_in(source: Source, indexes: Sequence[int], other: Source, is_only_version: bool) -> Names:
    """The names that these lines define, and that the file's other version does not."""
    shared = {module_of(source.path)} if is_only_version else set()
    local: set[str] = set()
    for index in indexes:
        line = source.lines[index][:_MAX_DEFINITION]
        name = source.block_names.get(index)
        if name is None or is_prose(source.path):
            continue
        assigned = identifiers(" ".join(groups) for groups in _ASSIGNED.findall(line)) - other.words
        is_header = name != TOP_LEVEL and source.blocks[name].numbers[0] == index + 1
        if source.is_import(index):
            local |= identifiers([line]) - other.words
        elif is_header and short_name(name):
            # These are its parameters, and its name.
            local |= identifiers([line]) - other.words if name in other.blocks else set()
            shared |= {short_name(name)} - set(map(short_name, other.blocks))
        else:
            (local if is_function(name) else shared).update(assigned)
    return Names(frozenset(shared), frozenset(local))
