"""Credentials in formats that their issuers made recognisable. Nothing is guessed from entropy or from names."""

import re
from collections.abc import Iterator

from detect_secrets.plugins import (
    azure_storage_key,
    github_token,
    gitlab_token,
    openai,
    pypi_token,
    sendgrid,
    slack,
    square_oauth,
    stripe,
)

# Only their patterns are used: the library's own scan would verify what it finds with the issuer, over the network.
_DETECTORS = (
    azure_storage_key.AzureStorageKeyDetector(),
    github_token.GitHubTokenDetector(),
    gitlab_token.GitLabTokenDetector(),
    openai.OpenAIDetector(),
    pypi_token.PypiTokenDetector(),
    sendgrid.SendGridDetector(),
    slack.SlackDetector(),
    square_oauth.SquareOAuthDetector(),
    stripe.StripeDetector(),
)
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2}))"
_PATTERNS = [
    *((detector.secret_type, pattern) for detector in _DETECTORS for pattern in detector.denylist),
    # The library's patterns for these also match inside longer words, and the id of a commit. An escape such as \n or
    # %3D before a key is no part of a word.
    ("AWS Access Key", re.compile(rf"{_START}(?:A3T[A-Z0-9]|ABIA|ACCA|AKIA|ASIA)[0-9A-Z]{{16}}(?![A-Za-z0-9])")),
    (
        "AWS Access Key",
        re.compile(r"""aws.{0,20}?(?:key|pwd|pw|pass|token).{0,25}?['"](?![0-9a-f]{40})[0-9a-z/+]{40}['"]""", re.I),
    ),
    # Formats that the library lacks, or matches by their name alone.
    ("Anthropic API Key", re.compile(r"sk-ant-[a-z]+\d\d-[\w-]{40,}")),
    ("OpenAI Token", re.compile(r"sk-(?:proj|svcacct|admin)-[\w-]{40,}")),
    ("GitHub Token", re.compile(r"github_pat_\w{22}_\w{59}")),
    ("Google API Key", re.compile(r"AIza[\w-]{35}(?![\w-])")),
    ("npm Token", re.compile(r"\bnpm_[A-Za-z0-9]{36}\b")),
    (
        "Private Key",
        re.compile(r"-{5}BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY[A-Z ]{0,6}-{5}[\s\S]{0,200}?[A-Za-z0-9+/]{40,}"),
    ),
]
# These show the reader where a secret goes: ghp_xxxxxxxx..., and the keys in Amazon's documentation.
_PLACEHOLDER = re.compile(r"""[xX]{12}|EXAMPLE(?:KEY)?['"]?$""")


def secrets_in(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    for kind, pattern in _PATTERNS:
        for match in pattern.finditer(text):
            if not _PLACEHOLDER.search(match[0]):
                yield kind, match


def masked(text: str) -> str:
    for _, pattern in _PATTERNS:
        text = pattern.sub("[secret]", text)
    return text
