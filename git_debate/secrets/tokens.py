"""Tokens that are known by their format: the commonest by our own patterns, and the rest by Kingfisher's rules."""

import re
import threading
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from git_debate.secrets.values import Secret, is_made_up, is_random

if TYPE_CHECKING:
    from kingfisher_sdk import Finding, Scanner

_LOADING = threading.Lock()
# The scanner misses several of these where they stand alone. Each begins with a literal, which makes the search quick.
# Issuers lengthen their tokens, so most patterns take the rest of the word too.
_FORMATS = {
    "AWS Access Key": (r"A(?:3T[A-Z0-9]|BIA|CCA|KIA|SIA)[0-9A-Z]{16}(?![A-Za-z0-9])",),
    "Anthropic API Key": (r"sk-ant-[a-z]+\d\d-[\w-]{40,}",),
    "Azure Storage Account access key": (r"AccountKey=[A-Za-z0-9+/=]{88}",),
    "Discord Token": (
        *(rf"{first}[DTjz][\w-]{{22,24}}\.[GHXY][\w-]{{5}}\.[\w-]{{27,38}}(?![\w.-])" for first in "MNO"),
        r"discord(?:app)?\.com/api/webhooks/\d{17,20}/[\w-]{60,80}",
    ),
    "GitHub Token": (r"gh[pousr]_\w{36,336}", r"github_pat_\w{22}_\w{59,359}"),
    "GitLab Token": (r"gl(?:pat|dt|ft|soat|rt|cbt|imt|ptt|agent|oas)-[\w-]{20,1024}", r"GR1348941[\w-]{20,50}"),
    "Google API Key": (r"AIza[\w-]{35}(?![\w-])",),
    "Hugging Face Token": (r"hf_[A-Za-z]{34}\b",),
    "npm Token": (r"npm_[A-Za-z0-9]{36}\b",),
    "OpenAI Token": (r"sk-(?:(?:proj|svcacct|admin)-[\w-]{40,}|[\w-]{20,120}T3BlbkFJ[\w-]{20}\w{0,300})",),
    "PyPI Token": (r"pypi-AgE(?:IcHlwaS5vcmc|NdGVzdC5weXBpLm9yZw)[\w-]{70,}",),
    "SendGrid API Key": (r"SG\.[\w-]{22}\.[\w-]{43}\w{0,300}",),
    "Slack Token": (
        r"xox[abposr]-(?:\d{1,20}-){1,4}(?=\d{0,20}[A-Za-z])\w{10,300}",
        r"https://hooks\.slack\.com/services/T\w{1,20}/B\w{1,20}/\w{10,300}",
    ),
    "Square OAuth Secret": (r"sq0csp-[\w-]{43}\w{0,300}",),
    "Stripe Access Key": (r"sk_live_[A-Za-z0-9]{24}\w{0,300}", r"rk_live_[A-Za-z0-9]{24}\w{0,300}"),
    "Stripe Webhook Secret": (r"whsec_[A-Za-z0-9+/]{32,100}",),
    "Telegram Token": (r":AA(?<=\d{8}:AA)[\w-]{33}(?![\w-])",),
    "xAI API Key": (r"xai-[A-Za-z0-9]{80}\b",),
}
_PATTERNS = [(kind, re.compile(each, re.ASCII)) for kind, patterns in _FORMATS.items() for each in patterns]
# AWS's secret key has no mark of its own, so the name before it is part of its format.
_AWS_SECRET = re.compile(r"""aws.{0,20}?(?:key|pw|pass|token).{0,20}?["'=:\s]([a-z0-9/+]{40})(?![a-z0-9/+=])""")
_TWO_LETTERS = re.compile("[A-Za-z0-9]{2}")
_ENDS_IN_ESCAPE = re.compile(r"(\\[nrt]|%[0-9A-Fa-f]{2})$")

_LONG_WORD = re.compile(r"(?<![\w+/-])[\w+/-]{20,}", re.ASCII)
_DIGEST = re.compile(r"[0-9a-f-]+|sha\d+-.*")
# Many rules want a space or a quote beside a token, and so miss one in a URL, in XML or between brackets.
_WITHOUT_PUNCTUATION = bytes.maketrans(b"<>()[]{}&,|\\", b" " * 12)
# These are meant to be published, or are as common in examples as in earnest. They are masked, and stop nothing.
_OFTEN_PUBLIC = re.compile(r"-(?:pub|public|id|test|browser|sdk|project)(?:[-.]|$)|jwt|mapbox|-uri|-string|-url")


def tokens(text: str, lowered: str) -> list[Secret]:
    known = [*_common_tokens(text), *_aws_secret_keys(text, lowered)]
    if not _needs_the_scanner(text, known):
        return known
    return [*known, *(secret for secret in _scanned(text) if not _overlaps(secret, known))]


def _common_tokens(text: str) -> Iterator[Secret]:
    for kind, pattern in _PATTERNS:
        for match in pattern.finditer(text):
            before = text[max(match.start() - 3, 0) : match.start()]
            inside_a_word = _TWO_LETTERS.fullmatch(before[-1:] + match[0][0]) and not _ENDS_IN_ESCAPE.search(before)
            if not inside_a_word and not is_made_up(match[0].rpartition("/B")[2]):
                yield Secret(kind, match.start(), match[0], issued=True)


def _aws_secret_keys(text: str, lowered: str) -> Iterator[Secret]:
    for match in _AWS_SECRET.finditer(lowered):
        key = text[match.start(1) : match.end(1)]
        if is_random(key) and not is_made_up(key) and not _DIGEST.fullmatch(key):
            yield Secret("AWS Access Key", match.start(1), key, issued=True)


def _needs_the_scanner(text: str, known: list[Secret]) -> bool:
    """Loading it takes half a second, and most changes hold no word that could be a token."""
    if _load_scanner.cache_info().currsize:
        return True
    values = {secret.value for secret in known}
    return any(word[0] not in values and _could_be_a_token(word[0]) for word in _LONG_WORD.finditer(text))


def _could_be_a_token(word: str) -> bool:
    return not _DIGEST.fullmatch(word) and is_random(word[:200])


def _scanner() -> "Scanner":
    """Loading it is slow, and the outputs of scripts that run side by side need it at the same moment."""
    with _LOADING:
        return _load_scanner()


@cache
def _load_scanner() -> "Scanner":
    # Only its offline search is used. Nothing that it finds is ever checked with the issuer.
    from kingfisher_sdk import Scanner

    return Scanner()


def _scanned(text: str) -> Iterator[Secret]:
    # With one byte for each character, the scanner's offsets are also the text's.
    data = text.encode("ascii", "replace").replace(b"\0", b" ")
    findings = [*_scanner().scan(data), *_scanner().scan(data.translate(_WITHOUT_PUNCTUATION))]
    places = {_place(finding, data) for finding in findings if finding.visible}
    for start, end, rule in sorted(places):
        value = text[start:end]
        # The same test decides whether the scanner is loaded, so what is found never depends on the text around it.
        is_a_token = any(map(_could_be_a_token, _LONG_WORD.findall(value)))
        if is_a_token and "\n" not in value and "PRIVATE KEY" not in value and not is_made_up(value):
            yield Secret(_kind(rule), start, value, issued=_is_issued(data[start:end]))


def _place(finding: "Finding", data: bytes) -> tuple[int, int, str]:
    """Of the secret itself or, if that was found inside Base64, of the encoded text."""
    start = finding.location["start_offset"]
    end = finding.location["end_offset"]
    inside = data.find(finding.secret.encode(), start, end)
    if inside < 0:
        return start, end, finding.rule_id
    return inside, inside + len(finding.secret), finding.rule_id


def _is_issued(value: bytes) -> bool:
    """A value that the scanner knows with nothing beside it is in its issuer's format. The others are guesses."""
    alone = _scanner().scan(value)
    return any(finding.visible and not _OFTEN_PUBLIC.search(finding.rule_id) for finding in alone)


def _kind(rule: str) -> str:
    name = re.sub(r"^\w+\.(?:secrets/)?|\.\d+$", "", rule)
    return " ".join(re.findall("[a-z0-9]+", name))


def _overlaps(secret: Secret, others: list[Secret]) -> bool:
    return any(other.start < secret.end and secret.start < other.end for other in others)
