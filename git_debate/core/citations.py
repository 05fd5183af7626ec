"""Finding `path:line` in a reply, and checking it against the code."""

import re
from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from git_debate.core.text import place, shown_path
from git_debate.core.values import Claim, ParsedReply

_LINE = r"(?::L?|#L|`?,? \(?lines? )(\d{1,9})(?:[-–:,]L?\d{1,9}){0,5}\)?"
# A name with a dot or a slash in it, or one of the usual names without.
_PATH = r"(?:[\w@+.\[\]/\\$~-]{0,300}[./][\w\[\]+-]{0,60}[^\W\d]\d{0,3}|[A-Z]\w{0,20}file)"
PLACE = re.compile(rf"(?<![\w@+.\[\]/\\$~:-])({_PATH}){_LINE}")
_DASH = r"(?: +(?:[—–]|-+ )|: )"
_LEADING = (
    re.compile(rf"`([^`]{{1,1000}}?)(?::(\d{{1,9}}))`(?:{_DASH}|$)(.*)", re.S),
    re.compile(rf"[`*]*({_PATH})(?:{_LINE})?[`*]*(?:{_DASH}|$|(?<=[\d`]) )(.*)", re.S),
    # In the briefs' own form the dash ends the place, so the path may hold spaces.
    re.compile(rf"((?:(?! (?:in|at|of|on|[—–-]) | \()[^`:]){{1,400}}){_LINE}{_DASH}(.*)", re.S),
)
# [a.py:3](url), [a.py](url#L3) and [a.py:3]
_LINK = re.compile(
    rf"(?<![\w/\]])\[(?![^\[\]]{{1,60}}\]\[)`?(?:((?:{_PATH}){_LINE})`?\](?:\([^\s)]{{0,500}}\))?"
    rf"|({_PATH})`?\]\([^\s)#]{{0,500}}(?:#L(\d{{1,9}})[-\w]{{0,20}})?\))"
)
_MAX_CITES = 20

Versions = Callable[[str], Sequence[str]]
"""A file's text in the code under debate and, if it differs, before the change. Empty if there is no such file."""


def unlinked(text: str) -> str:
    """With each Markdown link to a place as that place."""
    return _LINK.sub(lambda link: link[1] or link[3] + (f":{link[4]}" if link[4] else ""), text)


def leading_place(text: str) -> tuple[str, int | None, str] | None:
    """The path, line and title of an objection that starts with its place."""
    text = unlinked(text[:5000]) + text[5000:]
    match = next(filter(None, (pattern.match(text) for pattern in _LEADING)), None)
    return (match[1], int(match[2]) if match[2] else None, match[3]) if match else None


def first_place(text: str) -> tuple[str | None, int | None]:
    match = PLACE.search(unlinked(text[:5000]))
    return (match[1], int(match[2])) if match else (None, None)


def _squeezed(text: str) -> str:
    return "".join(shown_path(" ".join(text.split())).split())


def holds(text: str, quote: str) -> bool:
    """Whether a quoted line is in a file. Models copy the diff's sign, change spaces and cut long lines short."""
    haystack = _squeezed(text)
    pieces = re.split(r"\.\.\.|…", quote[1:] if quote[:1] in "+-" else quote)
    return all(_squeezed(piece) in haystack for piece in pieces)


class Locator:
    def __init__(self, versions: Versions, changed: Iterable[str], checkout: str) -> None:
        self._versions = versions
        self._changed = {shown_path(path): path for path in changed}
        self._checkout = checkout

    def locate(self, reading: ParsedReply) -> ParsedReply:
        claims = tuple(self._claim(claim) for claim in reading.claims)
        responses = tuple(replace(response, cites=self._cites(response.text)) for response in reading.responses)
        return replace(reading, claims=claims, responses=responses)

    def _claim(self, claim: Claim) -> Claim:
        path = self._path(claim.path) if claim.path else None
        words, _, last = (claim.path or "").rpartition(" ")
        if path is None and words and (path := self._path(last)):
            claim = replace(claim, title=f"{words} — {claim.title}")  # it was no path with spaces after all
        if path is None:
            return replace(claim, found=False, cites=self._cites(claim.text))
        placed = self._has_line(path, claim.line or 1)
        quoted = not claim.quote or any(holds(text, claim.quote) for text in self._versions(path))
        own = (place(path, claim.line),) if placed and claim.line else ()
        lines = self._versions(path)[0].split("\n") if own else []
        source = "".join(lines[(claim.line or 1) - 1 : claim.line]).strip()[:300]
        return replace(claim, path=path, found=placed and quoted, cites=(*own, *self._cites(claim.text)), source=source)

    def _cites(self, text: str) -> tuple[str, ...]:
        cited = list(dict.fromkeys(PLACE.findall(text[:20_000])))[:_MAX_CITES]
        places = [(self._path(written), int(line)) for written, line in cited]
        return tuple(dict.fromkeys(place(path, line) for path, line in places if path and self._has_line(path, line)))

    def _has_line(self, path: str, line: int) -> bool:
        return any(1 <= line <= text.removesuffix("\n").count("\n") + 1 for text in self._versions(path))

    def _path(self, written: str) -> str | None:
        if written in self._changed:
            return self._changed[written]
        relative = written.removeprefix(self._checkout + "/").removeprefix("./")
        for candidate in (relative, re.sub("^[ab]/", "", relative), relative.lstrip("[")):
            if self._versions(candidate):
                return candidate
        endings = [path for shown, path in self._changed.items() if shown.endswith("/" + relative)]
        return endings[0] if len(endings) == 1 else None
