"""The text of a failed call, in which a server or a program may repeat the key that it was given."""

import re
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import unquote

from git_debate.keys import is_credential, longest_first
from git_debate.secrets.mask import masked
from git_debate.secrets.values import is_placeholder, is_random

_WORD = re.compile(r"[\w+-]+", re.ASCII)
_IN_A_URL = re.compile(r"://[^/\s:]*:([^/\s]+)@|[?&][^=&\s]+=([^&\s]+)")
_TABLE_OF_CREDENTIALS = re.compile(r"(headers|params)$", re.I)
_MIN_LENGTH = 8


def without_keys_said(text: str, keys: Iterable[str] = ()) -> str:
    """A key can come from where we cannot look, such as a keychain, so every random word is taken for one."""
    text = masked(text, longest_first(keys))
    return _WORD.sub(lambda word: "[REDACTED:key]" if is_random(word[0]) else word[0], text)


def credentials_in(settings: object, name: str = "") -> Iterator[str]:
    """Those in a program's variables or settings, at any depth. A header's value may follow a word such as Bearer."""
    if isinstance(settings, Mapping):
        for key, value in settings.items():
            yield from credentials_in(value, name if _TABLE_OF_CREDENTIALS.search(name) else key)
    elif isinstance(settings, list):
        for value in settings:
            yield from credentials_in(value, name)
    elif isinstance(settings, str):
        values = [password or parameter for password, parameter in _IN_A_URL.findall(settings)]
        values += map(unquote, tuple(values))
        if is_credential(name, "") or _TABLE_OF_CREDENTIALS.search(name):
            values += [line.split()[-1] for line in settings.splitlines() if line.strip()]
        yield from (value for value in values if len(value) >= _MIN_LENGTH and not is_placeholder(value))
