"""The keys to model APIs that are in our own environment."""

import os
from collections.abc import Collection, Mapping

_VARIABLES = (
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "OPENAI_API_KEY",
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
# Git is given these, because a credential helper may need them for a partial clone.
GITHUB_TOKENS = ("GITHUB_TOKEN", "GH_TOKEN")
# Local servers take any word as a key, and masking "ollama" or "none" would garble the text.
_MIN_KEY_LENGTH = 8


def without_keys(env: Mapping[str, str], more: Collection[str] = (), keep: Collection[str] = ()) -> dict[str, str]:
    """`more` names the variables that seats were configured to read."""
    keys = {*_VARIABLES, *GITHUB_TOKENS, *more}
    return {name: value for name, value in env.items() if name in keep or name not in keys}


def blanked_keys() -> dict[str, str]:
    """For a child whose environment can be added to, but not taken from."""
    return {name: "" for name in os.environ if name in _VARIABLES or name.endswith("_API_KEY")}


def key_values(more: Collection[str] = ()) -> list[str]:
    """The longest come first, so that a key which holds another is masked whole."""
    names = (*_VARIABLES, *GITHUB_TOKENS, *more)
    values = {os.environ.get(name, "").strip() for name in names}
    keys = [value for value in values if len(value) >= _MIN_KEY_LENGTH]
    return sorted(keys, key=len, reverse=True)
