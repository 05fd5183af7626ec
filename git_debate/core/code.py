"""Reading source text as functions, in any language, so that a piece of code is known again after it has moved.

This goes by indentation and by how definitions usually look. Outside any function, a line with an indented body under
it opens a section, such as a route's handler or a key in a YAML file. The rest is the file's top level.
"""

import hashlib
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from msgspec import Struct

from git_debate.core.comments import Line, is_prose, read_lines

TOP_LEVEL = ""
# Comments and the file's mode are blocks of their own, so that editing a comment is never taken for editing code.
COMMENTS = "(comments)"
MODE = "(mode)"

_MODIFIERS = r"(?:export|default|pub(?:\(\w+\))?|async|unsafe|const|public|private|protected|internal|static|final"
_MODIFIERS += r"|abstract|override|open|suspend|local|data|sealed)"
_DEFINITIONS = (
    re.compile(r"func\s*\(\w*\s*\*?(\w+)[^)]*\)\s*(\w+)"),
    re.compile(
        rf"(?:{_MODIFIERS}\s+)*(?:def|class|fn|func|function\*?|fun|sub|impl(?:<.*?>)?|struct|enum|trait|interface"
        r"|module|mod|namespace)\s+([\w$.]+)"
    ),
    re.compile(r"(?:export\s+)?(?:const|let|var)\s+([\w$]+)[^=]*=\s*(?:async\s*)?(?:function\b|\(.*=>|[\w$]+\s*=>)"),
)
_C_DEFINITION = re.compile(r"((?:[\w:<>,*&\[\]?.]+\s+)*)[*&]*([\w:~$]+)\s*\(")
_PARAMETERS_AND_BODY = re.compile(r"\(((?:[^();{}]|\([^();{}]*\))*)\)[\w\s,.:<>\[\]|&*-]*\{")
_STATEMENTS = frozenset(("return", "new", "else", "await", "throw", "if", "while", "match", "for", "switch", "case"))
# A preprocessor's line or a label may stand at the margin in the middle of a function.
_AT_THE_MARGIN = re.compile(r"#\s*(?:if|el|endif)|(?!else|try|except|finally)\w+:$")
_CLOSER = re.compile(r"[)\]{}]|end\b")
_KEYWORDS = frozenset(
    re.findall(
        r"\w+",
        """and as async await break case catch class const continue def do elif else end except false False finally fn
        for foreach from func function if import in is let match new nil None not null or pub public private return
        self static switch synchronized this throw true True try using var void while with yield""",
    )
)
_CONTROL = re.compile(r"(?:if|elif|else|for|while|until|do|try|except|catch|finally|with|switch|case|match)\b|[)\]{}]")
_CLOSURE = re.compile(r"=>|\bfunc(?:tion)?\s*\(|\bdo\b")
_NAMED_CLOSURE = re.compile(r"""[\w.$]+\s*\(\s*["'`].*(?:=>|\bfunc(?:tion)?\s*\()""")  # app.get("/", () => {
_VARIABLE = re.compile(r"(?<![\w.])[^\W\d]\w*+(?!\s*\()")
MAX_WORDS = 300
_MAX_HEADER = 300
_MAX_HEADER_LINES = 8


class File(Struct, frozen=True):
    text: str
    mode: str = ""  # empty for a plain file


@dataclass
class Block:
    """A function or a section, without those inside it; or all of a file that lies outside any."""

    path: str
    name: str
    lines: list[str] = field(default_factory=list)  # each indented relative to the function's first
    numbers: list[int] = field(default_factory=list)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(sorted(identifiers(self.lines))[:MAX_WORDS])

    @cached_property
    def digest(self) -> str:
        return _digest(self.lines)

    @cached_property
    def body(self) -> str:
        """A digest that is the same for a function under another name."""
        return _digest(self.lines[1:] if self.name else self.lines)

    @cached_property
    def shape(self) -> str:
        """A digest that is the same for a function whose own name and variables are renamed. Others have none."""
        if not short_name(self.name):
            return ""
        numbers: dict[str, str] = {}

        def numbered(found: re.Match[str]) -> str:
            return found[0] if found[0] in _KEYWORDS else numbers.setdefault(found[0], f"v{len(numbers)}")

        text = re.sub(rf"\b{re.escape(short_name(self.name))}\b", "", "\n".join(self.lines))
        return _digest([_VARIABLE.sub(numbered, text)])

    def find(self, code: str) -> list[int]:
        """The numbers of the lines that hold this code."""
        wanted = squeezed(code)
        numbered = zip(self.numbers, self.lines, strict=True)
        return [number for number, line in numbered if wanted and _same_line(squeezed(line), wanted)]


class Code:
    """Some of the files of one commit. Each is read and split when it is first needed."""

    def __init__(
        self, versions: Mapping[str, str], read: Callable[[str, str], File], searched: Collection[str]
    ) -> None:
        """Code that has moved is looked for in the `searched` files."""
        self._searched = searched
        self._versions = versions
        self._read = read
        self._blocks: dict[str, dict[str, Block]] = {}

    def blocks(self, path: str) -> dict[str, Block]:
        if path not in self._blocks:
            version = self._versions.get(path)
            self._blocks[path] = {} if version is None else split(path, self._read(path, version))
        return self._blocks[path]

    def all_in(self, paths: Iterable[str]) -> Iterator[Block]:
        for path in paths:
            yield from self.blocks(path).values()

    def similar(self, words: frozenset[str], shape: str, name: str, share: float) -> list[Block]:
        """The blocks that could have this share of the words. A clone may know many faults, so this uses an index."""
        by_rarity = sorted(words, key=lambda word: len(self._index.get(word, ())))
        # A block that lacks all of these lacks too many.
        keys = [*by_rarity[: int(len(words) * (1 - share)) + 1], shape, name]
        found = {(block.path, block.name): block for key in filter(None, keys) for block in self._index.get(key, ())}
        return [found[place] for place in sorted(found)]

    @cached_property
    def _index(self) -> dict[str, list[Block]]:
        index: dict[str, list[Block]] = {}
        for block in self.all_in(self._searched):
            for key in (*block.words, block.shape):
                index.setdefault(key, []).append(block)
        return index


class Edit(Struct, frozen=True):
    """A block that differs between two commits. It has no lines on the side that lacks it."""

    before: Block
    after: Block

    @property
    def path(self) -> str:
        return self.after.path

    @property
    def name(self) -> str:
        return self.after.name


@dataclass
class Comparison:
    old: Code
    new: Code
    changed: Collection[str]

    @cached_property
    def edits(self) -> list[Edit]:
        edits = []
        for path in self.changed:
            old = self.old.blocks(path)
            new = self.new.blocks(path)
            for name in old | new:
                absent = Block(path, name)
                edit = Edit(old.get(name, absent), new.get(name, absent))
                if edit.before.lines != edit.after.lines:
                    edits.append(edit)
        return edits

    @cached_property
    def rewrites(self) -> list[Edit]:
        """The edits, without those that only move a block to another file or rename it."""
        gone = {edit.before.body for edit in self.edits if not edit.after.lines}
        arrived = {edit.after.body for edit in self.edits if not edit.before.lines}

        def is_move(edit: Edit) -> bool:
            if not edit.after.lines:
                return edit.before.body in arrived
            return not edit.before.lines and edit.after.body in gone

        return [edit for edit in self.edits if not is_move(edit)]


def squeezed(code: str) -> str:
    return "".join(code.split())


def identifiers(lines: Iterable[str]) -> frozenset[str]:
    return frozenset(re.findall(r"[^\W\d]\w*", "\n".join(lines))) - _KEYWORDS


def short_name(name: str) -> str:
    """What other code calls it by. A section has no such name."""
    last = re.split(r"[.:]", name)[-1]
    return re.split(r"[(\[]", last)[0]


def module_of(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]


def are_nested(one: str, other: str) -> bool:
    return one.startswith(f"{other}.") or other.startswith(f"{one}.")


def block_at(blocks: Mapping[str, Block], line: int | None, quote: str) -> Block | None:
    """The block that an objection points to. Models miscount lines, so a quote goes before a number."""
    quoted = [(number, block) for block in blocks.values() for number in block.find(quote.lstrip("+-"))]
    placed = quoted or [(number, block) for block in blocks.values() for number in block.numbers]
    if not placed or not (quoted or line):
        return None
    _, nearest = min(placed, key=lambda pair: (abs(pair[0] - (line or 1)), pair[1].name == COMMENTS))
    return nearest


def split(path: str, file: File) -> dict[str, Block]:
    blocks: dict[str, Block] = {}

    def add(name: str, number: int, line: str) -> None:
        block = blocks.setdefault(name, Block(path, name))
        block.lines.append(line)
        block.numbers.append(number)

    lines = read_lines(path, file.text)
    for line in lines:
        if line.comment.strip():
            add(COMMENTS, line.number, " ".join(line.comment.split()))
    code = [line for line in lines if line.code.strip()]
    for name, number, text in _by_function(code, is_prose(path)):
        add(name, number, text)
    if file.mode:
        add(MODE, 0, f"mode {file.mode}")
    return blocks


class _Scope(Struct, frozen=True):
    indent: int
    name: str
    is_function: bool


def _by_function(code: list[Line], prose: bool) -> Iterator[tuple[str, int, str]]:
    """Each line of code with the full name of the innermost function or section that it belongs to."""
    scopes = [_Scope(0, TOP_LEVEL, False)]
    for index, line in enumerate(code):
        text = line.code.strip()
        indent = _indent(line)
        if not (prose or line.in_string or (not indent and _AT_THE_MARGIN.match(text) and scopes[-1].is_function)):
            # A closing bracket in the column of a definition still belongs to it.
            reach = indent + 1 if _CLOSER.match(text) else indent
            while len(scopes) > 1 and scopes[-1].indent >= reach:
                scopes.pop()
            if scope := _opened(line, code[index + 1 : index + _MAX_HEADER_LINES], scopes[-1]):
                scopes.append(scope)
        yield scopes[-1].name, line.number, " " * (indent - scopes[-1].indent) + " ".join(text.split())


def _opened(line: Line, following: list[Line], outer: _Scope) -> _Scope | None:
    text = line.code.strip()[:_MAX_HEADER]
    prefix = f"{outer.name}." if outer.name else ""
    if defined := _defined(text, [each.code.strip() for each in following]):
        return _Scope(_indent(line), prefix + defined, True)
    has_a_body = bool(following) and _indent(following[0]) > _indent(line)
    if not has_a_body or _CONTROL.match(text) or (outer.is_function and not _NAMED_CLOSURE.match(text)):
        return None
    return _Scope(_indent(line), f"{prefix}[{_label(text)}]", bool(_CLOSURE.search(text)))


def _defined(line: str, following: list[str]) -> str | None:
    for pattern in _DEFINITIONS:
        if found := pattern.match(line):
            return ".".join(found.groups())
    found = _C_DEFINITION.match(line)
    if not found:
        return None
    types, name = found.groups()
    if name in _KEYWORDS or not _STATEMENTS.isdisjoint(types.split()):
        return None
    # It is a definition, and not a call, if a body opens once its parameters are closed.
    header = " ".join([line, *following])[found.end() - 1 :]
    parameters = _PARAMETERS_AND_BODY.match(header[:1000])
    if not parameters:
        return None
    # Where functions have types, several can share a name.
    return f"{name}({_label(parameters[1])})" if types else name


def _indent(line: Line) -> int:
    return len(line.code) - len(line.code.lstrip())


def _label(text: str) -> str:
    return " ".join(re.findall(r"[\w/-]*\w[\w/-]*|/", text))[:80]


def _same_line(line: str, wanted: str) -> bool:
    """A quoted line may carry its comment, and a stored one may have been cut short."""
    if wanted.startswith(line) and wanted[len(line) :].startswith(("#", "//")):
        return True
    return line == wanted or (len(wanted) > 200 and line.startswith(wanted))


def _digest(lines: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode(errors="backslashreplace")).hexdigest()[:16]
