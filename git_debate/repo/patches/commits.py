"""Splitting mails, `git log -p` and `hg export` into commits, each with its message apart from its diff."""

import re
import textwrap
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from email import message_from_bytes, policy
from email.message import Message
from email.utils import parsedate_to_datetime

_MAIL = re.compile(
    r"^From \S+ +\w{3} \w{3} .*\d{4}\n(?=[\w-]+:)|\A(?=(?:[\w-]+:.*\n|[ \t].*\n){0,200}?Subject: )|^(?=From: .*\n"
    r"(?:Date: .*\n)?Subject: )(?<=\n\n)",
    re.MULTILINE,
)
_LOG = re.compile(r"^commit [0-9a-f]{7,64}\b.*\n(?=\w+: |gpg)", re.MULTILINE)
_ONE_LINE = re.compile(r"^[0-9a-f]{7,64} (?=.*\n(?:diff --git |[0-9a-f]{7,64} ))", re.MULTILINE)
_HG = re.compile(r"^# HG changeset patch\n", re.MULTILINE)
_DIFF = re.compile(
    r"^(?:diff -|Index: |--- .*\n\+\+\+ |@@ -\d|\*{15}$|Binary files |Submodule \S+ [0-9a-f]+\.\.)", re.MULTILINE
)
_QUOTED_DIFF = re.compile(r"^(?:diff --git |@@ -\d)", re.MULTILINE)
_STAT = re.compile(
    r"^ (?=\S.*\| ).*+\n (\d{1,9}) files? changed.*\n(?: (?:create|delete|rename|copy|rewrite|mode) .*\n)*+"
    r"\n*+(?=diff -|Index: |\Z)",
    re.MULTILINE,
)
_NEEDED = re.compile(r"^(?:Subject|Content-Type|Content-Transfer-Encoding):.*(?:\n[ \t].*)*+", re.MULTILINE | re.I)
_DASHES = re.compile(r"^---$", re.MULTILINE)
_TAG = re.compile(r"(?:(?:Re|Fwd?): *)*(?:\[[^\]]*\b(?:PATCH|RFC)[^\]]*\] *)*", re.IGNORECASE)
_BASE = re.compile(r"^base-commit: ([0-9a-f]{40,64})$", re.MULTILINE)


@dataclass(frozen=True)
class Commit:
    diff: str
    line: int = 1  # where the diff starts in the input
    message: str = ""
    parent: str | None = None
    date: float | None = None
    files: int = 0  # how many its diffstat counts
    cover: bool = False
    logged: bool = False  # a log runs newest first, unless it was reversed
    quotes_diff: bool = False


def split(text: str) -> list[Commit]:
    readers = {_LOG: _logged, _MAIL: _mailed, _HG: _exported}
    # The first header tells the kind. A later one of another kind is quoted in a message.
    if starts := {match.start(): pattern for pattern in readers if (match := pattern.search(text))}:
        pattern = starts[min(starts)]
        return list(_each(text, pattern, readers[pattern]))
    return list(_each(text, _ONE_LINE, _one_line)) if _ONE_LINE.match(text) else [Commit(text)]


def stated_base(text: str) -> list[str]:
    return _BASE.findall(text)[:1]


def _each(text: str, pattern: re.Pattern[str], read: Callable[[str, str], Commit]) -> Iterator[Commit]:
    starts = list(pattern.finditer(text))
    yield Commit(before := text[: starts[0].start()])
    line = before.count("\n") + 1
    for start, end in zip(starts, [*(match.start() for match in starts[1:]), len(text)], strict=True):
        commit = read(start[0], text[start.end() : end])
        line += text.count("\n", start.start(), end)
        named = re.search(r"\b[0-9a-f]{7,64}\b", start[0])
        parent = f"{named[0]}^" if named and named[0].strip("0") else None
        yield replace(commit, line=line - commit.diff.count("\n"), parent=parent)


def _apart(text: str) -> tuple[str, str]:
    cut = match.start() if (match := _DIFF.search(text)) else len(text)
    return text[:cut], text[cut:]


def _logged(_: str, text: str) -> Commit:
    before, diff = _apart(text)
    headers, _, rest = before.partition("\n\n")
    message = re.match(r"(?:(?:    .*)?\n)*", rest)
    date = re.search(r"^(?:Commit)?Date: +(.*)", headers, re.MULTILINE)
    text = textwrap.dedent(message[0] if message else "").strip()
    return Commit(diff, message=text, date=_time(date[1]) if date else None, logged=True)


def _one_line(_: str, text: str) -> Commit:
    subject, _, diff = text.partition("\n")
    return Commit(diff, message=subject, logged=True)


def _exported(_: str, text: str) -> Commit:
    before, diff = _apart(text)
    return Commit(diff, message=re.sub(r"\A(?:#.*\n)*", "", before).strip())


def _mailed(_: str, text: str) -> Commit:
    headers, _, body = text.partition("\n\n")
    if _DIFF.search(headers):
        headers, body = _apart(text)
    # The library takes quadratic time on a long header.
    headers = "".join(f"{header[:2000]}\n" for header in _NEEDED.findall(headers))
    mail = _parsed(headers)
    if mail.get_content_maintype() == "multipart" or re.search(
        "base64|quoted", str(mail.get("Content-Transfer-Encoding")), re.IGNORECASE
    ):
        body = "".join(map(_decoded_part, _parsed(f"{headers}\n{body}").walk()))
    tagged = " ".join(str(mail.get("Subject", "")).split())
    subject = _TAG.sub("", tagged, count=1)
    if re.search(r"\[[^\]]*\b0+/\d+\]", tagged) and not re.search(r"\n\ndiff --git ", body):
        blurb = re.split(r"(?m)^.* \(\d+\):$|^-- ?$|^Interdiff|^Range-diff", body)[0]
        message = "" if "*** SUBJECT" in subject else f"{subject}\n\n{blurb.replace('*** BLURB HERE ***', '')}".strip()
        return Commit("", message=message, cover=True, quotes_diff=bool(_QUOTED_DIFF.search(body)))
    message, diff, files = _mail_body(body)
    return Commit(
        diff, message=f"{subject}\n\n{message}".strip(), files=files,
        quotes_diff=bool(_QUOTED_DIFF.search(body, 0, len(body) - len(diff))),
    )  # fmt: skip


def _mail_body(body: str) -> tuple[str, str, int]:
    """A diffstat after "---" shows where the real diff starts. Without one, git's own header does."""
    dashes = _DASHES.search(body)
    if dashes and (stat := _STAT.search(body, dashes.end())):
        last = list(_DASHES.finditer(body, 0, stat.start()))[-1]
        return body[: last.start()], body[stat.end() :], int(stat[1])
    start = re.search(r"^diff --git ", body, re.MULTILINE) or _DIFF.search(body)
    cut = start.start() if start else len(body)
    return body[: min(cut, dashes.start() if dashes else cut)], body[cut:], 0


def _parsed(text: str) -> Message:
    return message_from_bytes(text.encode(errors="surrogateescape"), policy=policy.default)


def _decoded_part(part: Message) -> str:
    data = part.get_payload(decode=True)
    if not isinstance(data, bytes) or part.get_content_type() == "text/html":
        return ""
    text = data.decode(errors="surrogateescape")
    return text.replace("\r\n", "\n") if re.search(r"^\+\+\+ .*\r$", text, re.MULTILINE) else text


def _time(text: str) -> float | None:
    with suppress(ValueError):
        return datetime.strptime(text, "%a %b %d %H:%M:%S %Y %z").timestamp()
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            return parse(text).timestamp()
    return None
