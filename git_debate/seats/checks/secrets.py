"""Credentials in formats that their issuers made recognisable. Nothing is guessed from entropy or from names."""

import re
from collections.abc import Iterator

from detect_secrets.plugins import (
    aws,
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
    aws.AWSKeyDetector(),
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
_PATTERNS = [
    *((detector.secret_type, pattern) for detector in _DETECTORS for pattern in detector.denylist),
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


def secrets_in(text: str) -> Iterator[tuple[str, re.Match[str]]]:
    for kind, pattern in _PATTERNS:
        for match in pattern.finditer(text):
            if not re.search("[xX]{12}", match[0]):  # ghp_xxxxxxxx... shows the reader where a token goes
                yield kind, match


def masked(text: str) -> str:
    for _, pattern in _PATTERNS:
        text = pattern.sub("[secret]", text)
    return text
