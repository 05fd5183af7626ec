"""Whether the words that an author quotes, to show that a behaviour was meant, are really there.

Texts are compared word by word, so wrapping, case, comment markers and the kind of quotation mark make no difference.
"""

import re
from collections.abc import Collection, Iterator, Sequence

from git_debate.core.comments import is_prose, read_lines
from git_debate.core.diffs import is_test
from git_debate.core.text import one_line
from git_debate.core.values import Disposition, ParsedReply, Response

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # scripts that put no space between words
# Comparisons and a number's sign are kept, since a test that is quoted with another one says something else.
_TOKEN = re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+|[=!<>]=|(?<=\S )[<>](?= )|(?<![\w-])-(?=\d)")
_INSIDE_A_NAME = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")
_ELLIPSIS = re.compile(r"\.\.\.|…")
_FILLER = re.compile(r"an?|the|and|or|of|to|in|on|at|is|are|be|it|this|that|for|with|as|by|if|\W+")
_NEGATION = re.compile(r"no|not|t|never|cannot|without|unless|except")  # "t" is what is left of "n't"
_MIN_WORDS = 3
_MAX_LEFT_OUT = 40
_LEAD_IN = 3  # words before a quote
_MAX_STARTS = 1000
_DOCUMENT = re.compile(
    r"(?:^|/)(?:readme|changelog|changes|news|history|upgrading)$|\.(?:mdx|org|pod|rdoc|texi|[1-8])$"
    r"|(?:^|/)docs?/.*\.(?:html?|xml|tex)$",
    re.I,
)
_BUILD_FILE = re.compile(r"(?:^|/)(?:CMakeLists|requirements[^/]*)\.txt$")
_RUST_TESTS = re.compile(r"^( *)#\[(?:cfg\(test\)|test)\]\n(?:\1#.*\n)*\1\S.*\{\n(?:\1 .*\n|\n)*+", re.M)


def words_of(text: str) -> list[str]:
    return [token.casefold() for token in _TOKEN.findall(_INSIDE_A_NAME.sub(" ", text))]


class Quote:
    def __init__(self, text: str) -> None:
        self._pieces = [words for piece in _ELLIPSIS.split(text) if (words := words_of(piece))]
        self._words = [word for piece in self._pieces for word in piece]

    @property
    def says_something(self) -> bool:
        length = sum(0.5 if re.match(f"[{_UNSPACED}]", word) else 1 for word in self._words if word.isalnum())
        telling = [word for word in self._words if not _FILLER.fullmatch(word)]
        return length >= _MIN_WORDS and len(telling) >= 2

    def is_in(self, text: str) -> bool:
        return any(self._matches(words_of(text)))

    def may_be_in(self, diff: str) -> bool:
        """A quick look, which saves reading most files."""
        text = diff.casefold()
        return 2 * sum(word in text for word in self._words) >= len(self._words)

    def was_added_to(self, path: str, text: str, added: Collection[int]) -> bool:
        """Whether it is in the file's docs or tests, and mostly on the lines with these numbers.

        A sentence that the change rewrote may begin or end on a line that it left alone.
        """
        words: list[str] = []
        is_new: list[bool] = []
        for number, line in enumerate(_docs_and_tests(path, text), 1):
            # No quote runs across code.
            found = ["\n"] if line is None else words_of(line)
            words += found
            is_new += [number in added] * len(found)
        return any(2 * sum(is_new[index] for index in match) >= len(match) for match in self._matches(words))

    def _matches(self, words: list[str]) -> Iterator[list[int]]:
        """For each place where it stands, the positions of its words."""
        if not self.says_something:
            return
        first, *others = self._pieces
        starts = _starts(first, words, 0, len(words))
        for start, _ in zip(starts, range(_MAX_STARTS), strict=False):
            # "Do not return None" does not show that returning None was meant.
            if any(map(_NEGATION.fullmatch, words[max(start - _LEAD_IN, 0) : start])):
                continue
            match = list(range(start, start + len(first)))
            for piece in others:
                end = match[-1] + 1
                resumes = next(_starts(piece, words, end, end + _MAX_LEFT_OUT + 1), None)
                # What an ellipsis leaves out must not turn the sense round.
                if resumes is None or any(map(_NEGATION.fullmatch, words[end:resumes])):
                    break
                match += range(resumes, resumes + len(piece))
            else:
                yield match


def _starts(piece: Sequence[str], words: list[str], first: int, end: int) -> Iterator[int]:
    for index in range(first, min(end, len(words))):
        if words[index] == piece[0] and words[index : index + len(piece)] == piece:
            yield index


def _docs_and_tests(path: str, text: str) -> list[str | None]:
    """What each line of a file holds of docs or tests. It is None for a line that is only code."""
    text = text.replace("\r\n", "\n")
    lines = text.split("\n")
    if is_test(path) or _DOCUMENT.search(path) or (is_prose(path) and not _BUILD_FILE.search(path)):
        return list(lines)
    kept = [line.comment if line.comment or not line.code.strip() else None for line in read_lines(path, text)]
    for tests in _RUST_TESTS.finditer(text) if path.endswith(".rs") else ():
        first = text.count("\n", 0, tests.start())
        end = first + tests[0].count("\n")
        kept[first:end] = lines[first:end]
    return kept


def notes_on_quotes(reply: ParsedReply) -> list[str]:
    """One for each `intended` whose quote was not found."""
    unfounded = [each for each in reply.responses if each.word is Disposition.INTENDED and not each.quoted_from]
    return [f"The author calls {each.id} intended, but {_why_not_found(each)}." for each in unfounded]


def _why_not_found(response: Response) -> str:
    if not response.quote:
        return "quotes nothing that shows it"
    quote = f'its quote "{one_line(response.quote, 160)}"'
    if not Quote(response.quote).says_something:
        return f"{quote} is too short to show it"
    return f"{quote} was not found in the goal, the commit messages, or the docs and tests that the change adds"
