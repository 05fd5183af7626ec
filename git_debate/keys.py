"""The keys to model APIs, and the other credentials, that are in our own environment."""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from fnmatch import fnmatchcase

_VARIABLES = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_CUSTOM_HEADERS",
    "ANTHROPIC_FOUNDRY_API_KEY",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AZURE_OPENAI_API_KEY",
    "CODEX_ACCESS_TOKEN",
    "OPENAI_API_KEY",
    "OPENAI_CUSTOM_HEADERS",
    "CODEX_API_KEY",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "XAI_API_KEY",
    "GROK_API_KEY",
    "OLLAMA_API_KEY",
    "OPENROUTER_API_KEY",
    "OPENCODE_API_KEY",
    "COPILOT_GITHUB_TOKEN",
    "COPILOT_PROVIDER_API_KEY",
    "COPILOT_PROVIDER_BEARER_TOKEN",
)
GITHUB_TOKENS = ("GITHUB_TOKEN", "GH_TOKEN")
ENTERPRISE_TOKENS = ("GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN")
GITLAB_TOKENS = ("GITLAB_TOKEN", "GITLAB_ACCESS_TOKEN")
GITEA_TOKENS = ("GITEA_TOKEN", "FORGEJO_TOKEN", "GITEA_SERVER_TOKEN")
# GitLab gives a job its token under each of these names, and within this URL.
_GITLAB_JOB_TOKENS = ("CI_JOB_TOKEN", "CI_REGISTRY_PASSWORD", "CI_DEPENDENCY_PROXY_PASSWORD", "CI_REPOSITORY_URL")
# Git is given these, because a credential helper may need them for a partial clone.
FORGE_TOKENS = (*GITHUB_TOKENS, *ENTERPRISE_TOKENS, *GITLAB_TOKENS, *GITEA_TOKENS, *_GITLAB_JOB_TOKENS)
# Local servers take any word as a key, and masking "ollama" or "none" would garble the text.
_MIN_KEY_LENGTH = 8
_CREDENTIAL_NAME = re.compile(
    r"(KEY|TOKEN|SECRET|PASS(WORD|WD|PHRASE)?|CRED(ENTIAL)?|AUTH|COOKIE|HEADER|WEBHOOK|CONNECTION_?STRING)S?\d*(_|$)"
    r"|(^|_)(PAT|PW|DSN|JWT|SAS)(_|$)|_PWD$|SESSION$|^OP_SESSION"
    # Git's settings come in numbered sets, which may hold a header, and git fails on a set that is not whole.
    r"|^GIT_CONFIG_(COUNT|VALUE|PARAMETERS)",
    re.I,
)
_CREDENTIAL_VALUE = re.compile(r"://[^/\s]*@|\b(password|pwd|key|token|secret|sig)=|PRIVATE KEY-----", re.I)
_CREDENTIAL_HEADER = re.compile(
    r"^[^:\n]*(?:auth|key|token|secret|pass|cookie)[^:\n]*:(?:.* )?(\S+)[ \r]*$", re.I | re.M
)
# No program gets out without its proxy, whatever that is told.
_ALWAYS_KEPT = ("*_PROXY", "*_proxy", "GIT_DEBATE_KEY")
_CLOUDS = (
    ("bedrock|mantle|aws", ("AWS_*",)),
    ("vertex|google|gcp", ("GOOGLE_*", "GCLOUD_*", "CLOUDSDK_*")),
    ("foundry|azure", ("AZURE_*", "IDENTITY_*", "MSI_*")),
)


def longest_first(values: Iterable[str]) -> list[str]:
    """In this order, a value that holds another is masked whole."""
    return sorted(set(values), key=lambda value: (-len(value), value))


def without_keys(env: Mapping[str, str], more: Collection[str] = (), keep: Collection[str] = ()) -> dict[str, str]:
    """`more` names the variables that seats were configured to read."""
    keys = {*_VARIABLES, *FORGE_TOKENS, *more}
    return {name: value for name, value in env.items() if name in keep or name not in keys}


def is_credential(name: str, value: str) -> bool:
    return bool(_CREDENTIAL_NAME.search(name) or _CREDENTIAL_VALUE.search(value))


def without_credentials(
    env: Mapping[str, str], more: Collection[str] = (), keep: Collection[str] = ()
) -> dict[str, str]:
    """For a program that a model steers. `keep` has the names, or patterns such as AWS_*, that its provider needs."""

    def is_kept(name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in (*keep, *_ALWAYS_KEPT))

    return {
        name: value for name, value in env.items() if not (name in more or is_credential(name, value)) or is_kept(name)
    }


def cloud_keys(provider: str) -> tuple[str, ...]:
    """The patterns of the variables that hold the login to the cloud behind a provider of this name."""
    return next((keys for names, keys in _CLOUDS if re.search(names, provider, re.I)), ())


def blanked_keys() -> dict[str, str]:
    """For a child whose environment can be added to, but not taken from."""
    return {name: "" for name in os.environ if name in _VARIABLES or name.endswith("_API_KEY")}


def key_values(more: Collection[str] = ()) -> list[str]:
    names = (*_VARIABLES, *FORGE_TOKENS, *more)
    values = {os.environ.get(name, "").strip() for name in names}
    for name in names:
        if name.endswith("_CUSTOM_HEADERS"):
            values.update(_CREDENTIAL_HEADER.findall(os.environ.get(name, "")))
    return longest_first(value for value in values if len(value) >= _MIN_KEY_LENGTH)
