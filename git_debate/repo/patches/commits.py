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
_NEEDED_HEADER = re.compile(
    r"^(?:Subject|Content-Type|Content-Transfer-Encoding):.*(?:\n[ \t].*)*+", re.MULTILINE | re.I
)
_DASHES = re.compile(r"^---$", re.MULTILINE)
_TAG = re.compile(r"(?:(?:Re|Fwd?): *)*(?:\[[^\]]*\b(?:PATCH|RFC)[^\]]*\] *)*", re.IGNORECASE)
_BASE = re.compile(r"^base-commit: ([0-9a-f]{40,64})$", re.MULTILINE)
_COMMIT_ID = re.compile(r"\b[0-9a-f]{7,64}\b")
_COVER_NUMBER = re.compile(r"\[[^\]]*\b0+/\d+\]")
# A cover letter's own text ends at its shortlog, its signature, or its comparison with the last version.
_BLURB_END = re.compile(r"^.* \(\d+\):$|^-- ?$|^Interdiff|^Range-diff", re.MULTILINE)
_MAX_HEADER_LENGTH = 2000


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
    readers = {_LOG: _from_log, _MAIL: _from_mail, _HG: _from_hg_export}
    kinds_by_start = {}
    for pattern in readers:
        if match := pattern.search(text):
            kinds_by_start[match.start()] = pattern
    if kinds_by_start:
        # The first header tells the kind. A later one of another kind is quoted in a message.
        pattern = kinds_by_start[min(kinds_by_start)]
        return list(_split_at(text, pattern, readers[pattern]))
    if _ONE_LINE.match(text):
        return list(_split_at(text, _ONE_LINE, _from_oneline_log))
    return [Commit(text)]


def stated_base(text: str) -> list[str]:
    return _BASE.findall(text)[:1]


def _split_at(text: str, pattern: re.Pattern[str], read: Callable[[str], Commit]) -> Iterator[Commit]:
    headers = list(pattern.finditer(text))
    starts = [header.start() for header in headers]
    ends = [*starts[1:], len(text)]
    preamble = text[: starts[0]]
    yield Commit(preamble)

    end_line = preamble.count("\n") + 1
    for header, end in zip(headers, ends, strict=True):
        commit = read(text[header.end() : end])
        end_line += text.count("\n", header.start(), end)
        diff_line = end_line - commit.diff.count("\n")
        yield replace(commit, line=diff_line, parent=_parent(header[0]))


def _parent(header: str) -> str | None:
    commit_id = _COMMIT_ID.search(header)
    if commit_id and commit_id[0].strip("0"):
        return f"{commit_id[0]}^"
    return None


def _split_at_diff(text: str) -> tuple[str, str]:
    match = _DIFF.search(text)
    start = match.start() if match else len(text)
    return text[:start], text[start:]


def _from_log(text: str) -> Commit:
    before, diff = _split_at_diff(text)
    headers, _, rest = before.partition("\n\n")
    indented = re.match(r"(?:(?:    .*)?\n)*", rest)
    assert indented
    message = textwrap.dedent(indented[0]).strip()
    date_header = re.search(r"^(?:Commit)?Date: +(.*)", headers, re.MULTILINE)
    date = _timestamp(date_header[1]) if date_header else None
    return Commit(diff, message=message, date=date, logged=True)


def _from_oneline_log(text: str) -> Commit:
    subject, _, diff = text.partition("\n")
    return Commit(diff, message=subject, logged=True)


def _from_hg_export(text: str) -> Commit:
    before, diff = _split_at_diff(text)
    message = re.sub(r"\A(?:#.*\n)*", "", before).strip()
    return Commit(diff, message=message)


def _from_mail(text: str) -> Commit:
    tagged_subject, body = _subject_and_body(text)
    subject = _TAG.sub("", tagged_subject, count=1)
    if _COVER_NUMBER.search(tagged_subject) and "\n\ndiff --git " not in body:
        return _cover_letter(subject, body)
    description, diff, files = _split_body(body)
    message = f"{subject}\n\n{description}".strip()
    diff_start = len(body) - len(diff)
    quotes_diff = bool(_QUOTED_DIFF.search(body, 0, diff_start))
    return Commit(diff, message=message, files=files, quotes_diff=quotes_diff)


def _subject_and_body(text: str) -> tuple[str, str]:
    headers, _, body = text.partition("\n\n")
    if _DIFF.search(headers):
        headers, body = _split_at_diff(text)
    # The library takes quadratic time on a long header.
    needed = _NEEDED_HEADER.findall(headers)
    headers = "".join(f"{header[:_MAX_HEADER_LENGTH]}\n" for header in needed)
    mail = _parse_mail(headers)

    transfer_encoding = str(mail.get("Content-Transfer-Encoding"))
    is_encoded = re.search("base64|quoted", transfer_encoding, re.IGNORECASE)
    if is_encoded or mail.get_content_maintype() == "multipart":
        whole = _parse_mail(f"{headers}\n{body}")
        body = "".join(_decoded_part(part) for part in whole.walk())
    subject = str(mail.get("Subject", ""))
    return " ".join(subject.split()), body


def _cover_letter(subject: str, body: str) -> Commit:
    """Git's template leaves words between asterisks where the sender wrote nothing."""
    message = ""
    if "*** SUBJECT" not in subject:
        blurb = _BLURB_END.split(body)[0].replace("*** BLURB HERE ***", "")
        message = f"{subject}\n\n{blurb}".strip()
    quotes_diff = bool(_QUOTED_DIFF.search(body))
    return Commit("", message=message, cover=True, quotes_diff=quotes_diff)


def _split_body(body: str) -> tuple[str, str, int]:
    """The message, the diff, and how many files the diffstat counts.

    A diffstat after "---" shows where the real diff starts. Without one, git's own header does.
    """
    dashes = _DASHES.search(body)
    stat = _STAT.search(body, dashes.end()) if dashes else None
    if stat:
        last_dashes = list(_DASHES.finditer(body, 0, stat.start()))[-1]
        return body[: last_dashes.start()], body[stat.end() :], int(stat[1])
    header = re.search(r"^diff --git ", body, re.MULTILINE) or _DIFF.search(body)
    diff_start = header.start() if header else len(body)
    message_end = min(diff_start, dashes.start()) if dashes else diff_start
    return body[:message_end], body[diff_start:], 0


def _parse_mail(text: str) -> Message:
    return message_from_bytes(text.encode(errors="surrogateescape"), policy=policy.default)


def _decoded_part(part: Message) -> str:
    data = part.get_payload(decode=True)
    if not isinstance(data, bytes) or part.get_content_type() == "text/html":
        return ""
    text = data.decode(errors="surrogateescape")
    # CRs are the mailer's only if a header has one. Otherwise they are the file's own.
    if re.search(r"^\+\+\+ .*\r$", text, re.MULTILINE):
        return text.replace("\r\n", "\n")
    return text


def _timestamp(text: str) -> float | None:
    with suppress(ValueError):
        return datetime.strptime(text, "%a %b %d %H:%M:%S %Y %z").timestamp()
    for parse in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            return parse(text).timestamp()
    return None
