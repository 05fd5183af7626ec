"""What a model without tools is shown in their place: the changed files, as far as they fit."""

import re
from collections.abc import Iterator, Sequence

from git_debate.core.text import count, shown_path, visible
from git_debate.seats.apis.sizes import most_tokens
from git_debate.seats.apis.tree import Refused, confined, read_text
from git_debate.seats.apis.watch import Watch
from git_debate.seats.base import Call
from git_debate.secrets import masked

_AROUND = 40  # lines on each side of an objection, in a file that is too long to show


def excerpts(call: Call, keys: Sequence[str], room: int, watch: Watch) -> str:
    """Files under dispute come first, since the author has to quote them to edit them."""
    claims = [objection.claim for objection in call.ask.sees.objections if objection.stands]
    changed = [file.path for file in call.files if not file.skipped and file.status != "D"]
    names = list(dict.fromkeys([*(claim.path for claim in claims if claim.path), *changed]))
    parts, omitted = [], 0
    for name in names:
        watch.check()
        places = sorted({claim.line for claim in claims if claim.path == name and claim.line})
        versions = _versions(call, name, places, keys) if room > 0 else ()
        if part := next((text for text in versions if most_tokens(text) < room), None):
            parts.append(part)
            room -= most_tokens(part) + 1
        else:
            omitted += name in changed
    if omitted:
        parts.append(f"For {count(omitted, 'changed file')} you have the diff alone.")
    return "\n\n".join(parts)


def _versions(call: Call, name: str, places: list[int], keys: Sequence[str]) -> Iterator[str]:
    """The longest first."""
    try:
        lines = read_text(confined(name, call.checkout), name).shown(keys)
    except Refused:
        return
    title = masked(shown_path(name), keys)
    yield _fenced(title, lines)
    spans: list[tuple[int, int]] = []
    for place in (place for place in places if place <= len(lines)):
        start = max(place - _AROUND, 1)
        if spans and start <= spans[-1][1] + 1:
            start = spans.pop()[0]
        spans.append((start, min(place + _AROUND, len(lines))))
    if spans:
        yield "\n\n".join(_fenced(f"{title}, lines {a} to {b} of {len(lines)}", lines[a - 1 : b]) for a, b in spans)


def _fenced(title: str, lines: list[str]) -> str:
    """The fence outruns every run of backticks in the file, so the file cannot close it and speak as the brief."""
    body = visible("\n".join(lines))
    fence = "`" + max(["``", *re.findall("`+", body)], key=len)
    return f"File {title}:\n{fence}text\n{body}\n{fence}"
