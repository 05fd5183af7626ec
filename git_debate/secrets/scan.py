"""Where the credentials in a text are. The text may be a file, a diff or a reply."""

import hashlib
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import accumulate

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
# Formats that the library lacks, or matches by their name alone.
_OWN = (
    ("Anthropic API Key", re.compile(r"sk-ant-[a-z]+\d\d-[\w-]{40,}")),
    ("OpenAI Token", re.compile(r"sk-[\w-]{20,120}T3BlbkFJ[\w-]{20}")),  # the library's takes quadratic time
    ("OpenAI Token", re.compile(r"sk-(?:proj|svcacct|admin)-[\w-]{40,}")),
    ("GitHub Token", re.compile(r"github_pat_\w{22}_\w{59}")),
    ("Google API Key", re.compile(r"AIza[\w-]{35}(?![\w-])")),
    ("npm Token", re.compile(r"npm_[A-Za-z0-9]{36}\b")),
    ("Hugging Face Token", re.compile(r"hf_[A-Za-z]{34}\b")),
    ("xAI API Key", re.compile(r"xai-[A-Za-z0-9]{80}\b")),
)
_TOKEN_TAIL = re.compile(r"[A-Za-z0-9_]{0,300}")
_MADE_UP = re.compile("[xX]{12}|EXAMPLE(KEY)?$")

_BEGIN_OR_END = re.compile(r"-----(BEGIN|END) [A-Z0-9 ]{0,20}PRIVATE KEY[A-Z ]{0,6}-{5}")
_BASE64 = re.compile(r"[A-Za-z0-9/][A-Za-z0-9+/]*={0,2}")
# Between two lines of a key: a line break with a diff's sign or a string's quotes, an escaped one, or a PEM header.
_KEY_GAP = re.compile(r"""(?:\\[nr]|[\s+\-"'`,\\#>]|(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]*)*+""")
_KEY_END = re.compile(r"(?:^(?:[-+ ]|@@ [^@\n]* @@ )?[ \t]*[A-Za-z0-9+/=]+\r?\n)+[-+ ]?[ \t]*\Z", re.M)
_KEY_LINE = re.compile(r"[A-Za-z0-9/][A-Za-z0-9+/=]*(?=\r?$)", re.M)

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


def find(text: str) -> list[Secret]:
    """In order and without overlap. None spans a line break, so a masked text keeps its line numbers."""
    found: list[Secret] = []
    # Letter for letter, as re.IGNORECASE would match, which is several times slower.
    lowered = text.replace("İ", "i").replace("ı", "i").replace("ſ", "s").lower()
    candidates = [*_tokens(text, lowered), *_private_keys(text), *_guessed(text, lowered)]
    for secret in sorted(candidates, key=lambda secret: (secret.start, not secret.issued, -len(secret.value))):
        if not found or secret.start >= found[-1].end:
            found.append(secret)
        elif secret.issued and not found[-1].issued:
            found[-1] = secret
    return found


@cache
def library_patterns() -> list[tuple[str, re.Pattern[str]]]:
    # Only the patterns: the library's own scan would verify what it finds with the issuer, over the network.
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
    )  # fmt: skip

    detectors = (
        aws.AWSKeyDetector(), azure_storage_key.AzureStorageKeyDetector(), github_token.GitHubTokenDetector(),
        gitlab_token.GitLabTokenDetector(), pypi_token.PypiTokenDetector(),
        sendgrid.SendGridDetector(), slack.SlackDetector(), square_oauth.SquareOAuthDetector(), stripe.StripeDetector(),
    )  # fmt: skip
    return [(detector.secret_type, pattern) for detector in detectors for pattern in detector.denylist]


def _tokens(text: str, lowered: str) -> Iterator[Secret]:
    hinted = _LIBRARY_HINT.search(text) or _LOWERED_HINT.search(lowered)
    for kind, pattern in (*(library_patterns() if hinted else ()), *_OWN):
        for match in pattern.finditer(text):
            if secret := _token(text, kind, match):
                yield secret


def _token(text: str, kind: str, match: re.Match[str]) -> Secret | None:
    if match.lastindex and len(match[1]) == 40:  # AWS's secret key: the pattern also takes in the name before it
        made_up = _MADE_UP.search(match[1]) or re.fullmatch("[0-9a-f]+", match[1])
        return None if made_up else Secret(kind, match.start(1), match[1], True)
    before, tail = text[max(match.start() - 3, 0) : match.start()], _TOKEN_TAIL.match(text, match.end())
    assert tail
    inside_a_word = before[-1:].isalnum() and not re.search(r"(\\[nrt]|%[0-9A-Fa-f]{2})$", before)
    fixed_length = kind.startswith("AWS")  # other issuers lengthen their tokens
    if _MADE_UP.search(match[0]) or inside_a_word or (fixed_length and tail[0][:1].isalnum()):
        return None
    return Secret(kind, match.start(), match[0] + ("" if fixed_length else tail[0]), True)


def _private_keys(text: str) -> Iterator[Secret]:
    for marker in _BEGIN_OR_END.finditer(text):
        if marker[1] == "BEGIN":
            lines = list(_key_lines(text, marker.end()))
            if sum(len(line[0]) for line in lines) >= 40 and len(lines[0][0]) >= 20:
                yield from (Secret(PRIVATE_KEY, line.start(), line[0], True, line is lines[0]) for line in lines)
        elif tail := _KEY_END.search(text, max(marker.start() - 400, 0), marker.start()):
            # A hunk can show the end of a key without its beginning.
            lines = list(_KEY_LINE.finditer(text, tail.start(), tail.end()))
            yield from (Secret(PRIVATE_KEY, line.start(), line[0], False, False) for line in lines)


def _key_lines(text: str, position: int) -> Iterator[re.Match[str]]:
    while (gap := _KEY_GAP.match(text, position)) and (line := _BASE64.match(text, gap.end())):
        # The gap takes the dashes of the END marker too, and only a key's last line is short.
        if len(line[0]) < 20 and not re.match(
            r"\W*?(?:\\[nr]\W*?)*-{5}END|\r?\n\+", text[line.end() : line.end() + 60]
        ):
            return
        yield line
        position = line.end()


def _guessed(text: str, lowered: str) -> Iterator[Secret]:
    for name in _NAME.finditer(lowered):
        if (match := _ASSIGNED.match(text, name.end())) and match.lastindex:
            value, bare = match[match.lastindex], match.lastindex == 3
            mixed = re.search(r"\d", value) and re.search("[A-Za-z]", value)
            # Unquoted, it is a variable in most languages, unless it stands as in a .env or a YAML file.
            capitals = text[name.start() : name.end()].isupper()
            variable = bare and value.isidentifier() and not (capitals or ":" in match[0])
            if mixed and not (variable or _NO_VALUE.search(value) or _MADE_UP.search(value)):
                yield Secret("Password" if "pass" in name[0] else "Secret", match.start(match.lastindex), value, False)
    for kind, pattern in _SHAPED:
        yield from (Secret(kind, match.start(1), match[1], False) for match in pattern.finditer(text))


_ADVICE = "The tool found it. Revoke it and take it out of the history, or dismiss this if it is no real secret."
_Line = tuple[Secret, int | None]  # with its number, if the diff adds it


def added_secrets(patches: Iterable[tuple[str, str, Sequence[Secret]]]) -> tuple[Claim, ...]:
    """Of each path, patch and the secrets found in it, those in an issuer's own format.

    One that the change only moves, or whose line it edits, is not added.
    """
    found = [(path, lines) for path, patch, secrets in patches for lines in _secrets(patch, secrets)]
    known = {secret.value for _, lines in found for secret, number in lines if number is None}
    claims = []
    for path, lines in found:
        # Private keys of one kind share their first line, so it takes all the lines to tell them apart.
        if fresh := [(secret, number) for secret, number in lines if secret.value not in known]:
            whole = replace(fresh[0][0], value="".join(secret.value for secret, _ in fresh))
            title = f"a secret is added: {whole.kind}, digest {whole.digest}"
            claims.append(Claim(Severity.CRITICAL, title, path, fresh[0][1], text=_ADVICE))
    return tuple(claims)


def _secrets(patch: str, found: Sequence[Secret]) -> Iterator[list[_Line]]:
    if not (secrets := [secret for secret in found if secret.issued]):
        return
    lines = list(numbered(patch))
    ends = list(accumulate(len(line) + 1 for line, *_ in lines))
    held: list[_Line] = []
    for secret in secrets:
        if secret.first and held:
            yield held
            held = []
        line, _, number, inside = lines[bisect_right(ends, secret.start)]
        held.append((secret, number if inside and line[:1] == "+" else None))
    yield held
