"""Finding credentials in text, putting placeholders in their place, and putting them back."""

from git_debate.secrets.finding import Secret, find
from git_debate.secrets.keys import key_values, without_keys
from git_debate.secrets.masking import PLACEHOLDER, masked, unmasked

__all__ = ["PLACEHOLDER", "Secret", "find", "key_values", "masked", "unmasked", "without_keys"]
