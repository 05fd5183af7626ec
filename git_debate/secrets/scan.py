"""Finding the credentials in a file, a diff or a reply, and which of them a change adds."""

import hashlib
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from git_debate.core.diffs import numbered
from git_debate.core.topic import Severity
from git_debate.core.values import Claim

PRIVATE_KEY = "Private Key"

# Every pattern of the library holds one of these. It takes 0.1 s to import, and most changes hold none.
_LIBRARY_HINT = re.compile(
    r"A3T|ABIA|ACCA|AKIA|ASIA|AccountKey=|gh[pousr]_|gl[a-z]{2,5}-|GR1348941|pypi-Ag|SG\.|sq0csp-|k_live_"
)
_LOWERED_HINT = re.compile(r"aws.{0,20}?(?:key|pw|pass|token)|xox[abposr]-|hooks\.slack")
# The library lacks these formats, or matches them by their name alone.
_OWN_PATTERNS = (
    ("Anthropic API Key", re.compile(r"sk-ant-[a-z]+\d\d-[\w-]{40,}")),
    # The library's pattern for this takes quadratic time.
    ("OpenAI Token", re.compile(r"sk-[\w-]{20,120}T3BlbkFJ[\w-]{20}")),
    ("OpenAI Token", re.compile(r"sk-(?:proj|svcacct|admin)-[\w-]{40,}")),
    ("GitHub Token", re.compile(r"github_pat_\w{22}_\w{59}")),
    ("Google API Key", re.compile(r"AIza[\w-]{35}(?![\w-])")),
    ("npm Token", re.compile(r"npm_[A-Za-z0-9]{36}\b")),
    ("Hugging Face Token", re.compile(r"hf_[A-Za-z]{34}\b")),
    ("xAI API Key", re.compile(r"xai-[A-Za-z0-9]{80}\b")),
)
_TOKEN_TAIL = re.compile(r"[A-Za-z0-9_]{0,300}")
_MADE_UP = re.compile("[xX]{12}|EXAMPLE(KEY)?$")
_ENDS_IN_ESCAPE = re.compile(r"(\\[nrt]|%[0-9A-Fa-f]{2})$")

_BEGIN_OR_END = re.compile(r"-----(BEGIN|END) [A-Z0-9 ]{0,20}PRIVATE KEY[A-Z ]{0,6}-{5}")
_BASE64 = re.compile(r"[A-Za-z0-9/][A-Za-z0-9+/]*={0,2}")
# Between two lines of a key: a line break with a diff's sign or a string's quotes, an escaped one, or a PEM header.
_KEY_GAP = re.compile(r"""(?:\\[nr]|[\s+\-"'`,\\#>]|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*)*+""")
_KEY_END = re.compile(r"(?:^(?:[-+ ]|@@ [^@\n]* @@ )?[ \t]*[A-Za-z0-9+/=]+\r?\n)+[-+ ]?[ \t]*\Z", re.M)
_KEY_LINE = re.compile(r"[A-Za-z0-9/][A-Za-z0-9+/=]*(?=\r?$)", re.M)
_AFTER_LAST_KEY_LINE = re.compile(r"\W*?(?:\\[nr]\W*?)*-{5}END|\r?\n\+")
_MIN_KEY_LINE_LENGTH = 20
_MIN_KEY_LENGTH = 40

_NAME = re.compile(r"pass(?:word|wd|phrase)|secret|token|api[_-]?key|access[_-]?key|private[_-]?key")
_ASSIGNED = re.compile(
    r"""(?:[_-]?key)?["']?\]?(?:: ?(?:str|string))?[ \t]*(?::=|=>|[=:])[ \t]*b?"""
    r"""(?:"([^\s"\\]{8,200})"|'([^\s'\\]{8,200})'|([\w+/=!@#%^&*~-]{8,200})[ \t\r]*$)""",
    re.I | re.M,
)
_NO_VALUE = re.compile(r"[{}<>]|^[$%(\[]|^[./~]+\w+/|^\w+://|^[A-Z0-9]+(_[A-Z0-9]+)+$|^[a-z]+\d*([_.:/-][a-z]+\d*)+$")
_SHAPED = (
    ("Password", re.compile(r"://[^\s:/@\"'`]{0,100}:(?![$%{<\[*]|pass(?:word)?@|pwd@)([^\s/@\"'`]{3,200})@\w")),
    ("JSON Web Token", re.compile(r"(eyJ[\w-]{8,2000}\.eyJ[\w-]{8,8000}\.[\w-]{16,})")),
    ("Bearer Token", re.compile(r"Bearer (?=[\w.~+/-]{0,200}\d)([\w.~+/-]{24,}=*)")),
    # Git heads a hunk with the nearest line above it that starts with a letter, and in a key every line may.
    (PRIVATE_KEY, re.compile(r" @@ ([A-Za-z0-9+/]{60,})\r?$", re.M)),
)

_ADVICE = "The tool found it. Revoke it and take it out of the history, or dismiss this if it is no real secret."


class Secret(Struct, frozen=True):
    kind: str
    start: int
    value: str
    issued: bool  # in a format that its issuer made recognisable, and not guessed from the name beside it
    first: bool = True  # false for the later lines of a private key

    @property
    def end(self) -> int:
        return self.start + len(self.value)

    @property
    def digest(self) -> str:
        """Tells one token from another without repeating either. A password could be guessed from it."""
        return hashlib.sha256(self.value.encode(errors="replace")).hexdigest()[:8]


class _SecretLine(NamedTuple):
    """One line's worth of a secret in a diff. Only a private key has more than one."""

    secret: Secret
    added_at: int | None  # its number in the new file, if the diff adds it


def find(text: str) -> list[Secret]:
    """In order and without overlap. None spans a line break, so a masked text keeps its line numbers."""
    # re.IGNORECASE is several times slower. This matches as it would, and keeps every letter at its position.
    lowered = text.replace("İ", "i").replace("ı", "i").replace("ſ", "s").lower()
    candidates = [*_tokens(text, lowered), *_private_keys(text), *_guessed(text, lowered)]
    candidates.sort(key=lambda secret: (secret.start, not secret.issued, -len(secret.value)))
    found: list[Secret] = []
    for secret in candidates:
        if not found or secret.start >= found[-1].end:
            found.append(secret)
        elif secret.issued and not found[-1].issued:
            found[-1] = secret
    return found


@cache
def library_patterns() -> list[tuple[str, re.Pattern[str]]]:
    # Only the patterns are used. The library's own scan would verify what it finds with the issuer, over the network.
    from detect_secrets.plugins import (
        aws,
        azure_storage_key,
        github_token,
        gitlab_token,
        pypi_token,
        sendgrid,
        slack,
        square_oauth,
        stripe,
    )

    detectors = (
        aws.AWSKeyDetector(),
        azure_storage_key.AzureStorageKeyDetector(),
        github_token.GitHubTokenDetector(),
        gitlab_token.GitLabTokenDetector(),
        pypi_token.PypiTokenDetector(),
        sendgrid.SendGridDetector(),
        slack.SlackDetector(),
        square_oauth.SquareOAuthDetector(),
        stripe.StripeDetector(),
    )
    return [(detector.secret_type, pattern) for detector in detectors for pattern in detector.denylist]


def _tokens(text: str, lowered: str) -> Iterator[Secret]:
    patterns = list(_OWN_PATTERNS)
    if _LIBRARY_HINT.search(text) or _LOWERED_HINT.search(lowered):
        patterns = library_patterns() + patterns
    for kind, pattern in patterns:
        for match in pattern.finditer(text):
            if secret := _token(text, kind, match):
                yield secret


def _token(text: str, kind: str, match: re.Match[str]) -> Secret | None:
    if match.lastindex and len(match[1]) == 40:
        # This is AWS's secret key, whose pattern also takes in the name before it.
        key = match[1]
        if _MADE_UP.search(key) or re.fullmatch("[0-9a-f]+", key):
            return None
        return Secret(kind, match.start(1), key, issued=True)

    token = match[0]
    start = match.start()
    before = text[max(start - 3, 0) : start]
    inside_a_word = before[-1:].isalnum() and not _ENDS_IN_ESCAPE.search(before)
    if inside_a_word or _MADE_UP.search(token):
        return None
    tail = _TOKEN_TAIL.match(text, match.end())
    assert tail
    # AWS's keys have a fixed length. Other issuers lengthen their tokens.
    if not kind.startswith("AWS"):
        token += tail[0]
    elif tail[0][:1].isalnum():
        return None
    return Secret(kind, start, token, issued=True)


def _private_keys(text: str) -> Iterator[Secret]:
    for marker in _BEGIN_OR_END.finditer(text):
        if marker[1] == "BEGIN":
            yield from _key_after(text, marker.end())
        else:
            yield from _key_before(text, marker.start())


def _key_after(text: str, position: int) -> Iterator[Secret]:
    lines = list(_key_lines(text, position))
    lengths = [len(line[0]) for line in lines]
    if sum(lengths) < _MIN_KEY_LENGTH or lengths[0] < _MIN_KEY_LINE_LENGTH:
        return
    for index, line in enumerate(lines):
        yield Secret(PRIVATE_KEY, line.start(), line[0], issued=True, first=index == 0)


def _key_before(text: str, position: int) -> Iterator[Secret]:
    """A hunk can show the end of a key without its beginning."""
    tail = _KEY_END.search(text, max(position - 400, 0), position)
    if not tail:
        return
    for line in _KEY_LINE.finditer(text, tail.start(), tail.end()):
        yield Secret(PRIVATE_KEY, line.start(), line[0], issued=False, first=False)


def _key_lines(text: str, position: int) -> Iterator[re.Match[str]]:
    while True:
        gap = _KEY_GAP.match(text, position)
        assert gap
        line = _BASE64.match(text, gap.end())
        if not line:
            return
        position = line.end()
        # The gap takes the dashes of the END marker too, and only a key's last line is short.
        is_short = len(line[0]) < _MIN_KEY_LINE_LENGTH
        if is_short and not _AFTER_LAST_KEY_LINE.match(text[position : position + 60]):
            return
        yield line


def _guessed(text: str, lowered: str) -> Iterator[Secret]:
    for name in _NAME.finditer(lowered):
        if secret := _assigned_to(name, text):
            yield secret
    for kind, pattern in _SHAPED:
        for match in pattern.finditer(text):
            yield Secret(kind, match.start(1), match[1], issued=False)


def _assigned_to(name: re.Match[str], text: str) -> Secret | None:
    """The value that follows a name such as `password`, if it looks like a real one."""
    assignment = _ASSIGNED.match(text, name.end())
    if not assignment or not assignment.lastindex:
        return None
    group = assignment.lastindex
    value = assignment[group]
    has_digit_and_letter = re.search(r"\d", value) and re.search("[A-Za-z]", value)
    if not has_digit_and_letter or _NO_VALUE.search(value) or _MADE_UP.search(value):
        return None

    # Unquoted, it is a variable in most languages, unless it stands as in a .env or a YAML file.
    unquoted = group == 3
    like_env = text[name.start() : name.end()].isupper()
    like_yaml = ":" in assignment[0]
    if unquoted and value.isidentifier() and not (like_env or like_yaml):
        return None
    kind = "Password" if "pass" in name[0] else "Secret"
    return Secret(kind, assignment.start(group), value, issued=False)


def added_secrets(patches: Iterable[tuple[str, str, Sequence[Secret]]]) -> tuple[Claim, ...]:
    """Of each path, patch and the secrets found in it, those in an issuer's own format.

    One that the change only moves, or whose line it edits, is not added.
    """
    found = []
    old_values = set()
    for path, patch, secrets in patches:
        for lines in _issued_secrets(patch, secrets):
            found.append((path, lines))
            old_values.update([line.secret.value for line in lines if line.added_at is None])

    claims = []
    for path, lines in found:
        new_lines = [line for line in lines if line.secret.value not in old_values]
        if not new_lines:
            continue
        first = new_lines[0]
        # Private keys of one kind share their first line, so it takes all the lines to tell them apart.
        value = "".join(line.secret.value for line in new_lines)
        whole = replace(first.secret, value=value)
        title = f"a secret is added: {whole.kind}, digest {whole.digest}"
        claims.append(Claim(Severity.CRITICAL, title, path, first.added_at, text=_ADVICE))
    return tuple(claims)


def _issued_secrets(patch: str, found: Sequence[Secret]) -> list[list[_SecretLine]]:
    """The lines of each secret that is in an issuer's own format."""
    issued = [secret for secret in found if secret.issued]
    if not issued:
        return []
    lines = list(numbered(patch))
    line_ends = list(accumulate(len(line.text) + 1 for line in lines))
    groups: list[list[_SecretLine]] = []
    for secret in issued:
        if secret.first or not groups:
            groups.append([])
        line = lines[bisect_right(line_ends, secret.start)]
        is_added = line.in_hunk and line.text.startswith("+")
        groups[-1].append(_SecretLine(secret, line.new if is_added else None))
    return groups
