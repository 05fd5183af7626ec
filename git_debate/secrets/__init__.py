"""Finding credentials in text, and putting placeholders in their place."""

from git_debate.keys import key_values, longest_first, without_keys
from git_debate.secrets.files import holds_credentials
from git_debate.secrets.mask import PLACEHOLDER, masked
from git_debate.secrets.scan import find
from git_debate.secrets.values import Secret

__all__ = [
    "PLACEHOLDER",
    "Secret",
    "find",
    "holds_credentials",
    "key_values",
    "longest_first",
    "masked",
    "without_keys",
]
