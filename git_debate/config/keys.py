"""The keys of a configuration file, each with a test of its value and the words for what that wants."""

import re
from collections.abc import Callable
from typing import Any

from git_debate.core.limits import MAX_DIFF_BYTES, MAX_JOBS, MAX_ROUNDS, MAX_SECONDS, MIN_PART_BYTES
from git_debate.core.topic import Mode, Proofs, Severity

Key = tuple[Callable[[Any], bool], str]


def _whole(least: int, most: int, what: str = "a number") -> Key:
    return lambda value: type(value) is int and least <= value <= most, f"{what} from {least:,} to {most:,}"


def _like(pattern: str, what: str) -> Key:
    return lambda value: isinstance(value, str) and bool(re.fullmatch(pattern, value)), what


def _amount(most: float, what: str) -> Key:
    return lambda value: type(value) in (int, float) and 0 < value <= most, what


_TEXT: Key = _like(r"(?s)(?=.*\S)[^\0]*", "a string that is not empty")
_TEXTS: Key = (
    lambda value: all(map(_TEXT[0], value if isinstance(value, list) else [value])),
    "a string or a list of strings",
)
_ANY_TEXT: Key = (lambda value: isinstance(value, str), "a string")
_FLAG: Key = (lambda value: isinstance(value, bool), "true or false")
_TABLE: Key = (lambda value: isinstance(value, dict), "a table")
_TABLES: Key = (lambda value: isinstance(value, list), "tables, each under a heading in double brackets")
_SECONDS = _amount(MAX_SECONDS, "seconds, up to a day")
_TOKENS = _whole(1, 10**12, "a number of tokens")
_PRICE: Key = (lambda value: type(value) in (int, float) and 0 <= value < 10**6, "US dollars for a million tokens")

TOP: dict[str, Key] = {
    "author": _TEXT,
    "reviewer": _TEXTS,
    "with": _TEXTS,
    "moderator": _TEXT,
    "judge": _TEXT,
    "mode": (lambda value: value in list(Mode), '"eco", "std" or "max"'),
    "rounds": _whole(1, MAX_ROUNDS),
    "goal": _TEXT,
    "constraint": _TEXTS,
    "ignore": _TEXTS,
    **dict.fromkeys(("quick", "thorough", "classic"), _FLAG),
    **dict.fromkeys(("no_revise", "no_format_retry", "no_cache", "yes", "search", "commit"), _FLAG),
    "timeout": _SECONDS,
    "deadline": _SECONDS,
    "hook_deadline": _SECONDS,
    "hook_allow_unreviewed": _FLAG,
    "background_delay": _SECONDS,
    "background_calls": _whole(0, 10**6),
    "background_tokens": _TOKENS,
    "background_cost": _amount(10**6, "US dollars, above 0"),
    "desktop_notices": _FLAG,
    "max_calls": _whole(1, 10**6),
    "max_tokens": _TOKENS,
    "max_cost": _amount(10**6, "US dollars, above 0"),
    "jobs": _whole(1, MAX_JOBS),
    "part_size": _whole(MIN_PART_BYTES, MAX_DIFF_BYTES, "a number of bytes"),
    "proofs": (lambda value: value in list(Proofs), '"sandbox", "off" or "unsandboxed"'),
    "proof_timeout": _SECONDS,
    "max_runs": _whole(0, 1000),
    "test": _TEXT,
    "test_budget": _SECONDS,
    "no_detected_tests": _FLAG,
    "setup": _TEXT,
    "expose": _TEXTS,
    "templates": _TEXT,
    "seats": _TABLE,
    "analysers": _TABLE,
    "rules": _TABLES,
    "dismissed": _TABLES,
}
SEAT: dict[str, Key] = {
    "use": _TEXT,
    **dict.fromkeys(("model", "cheap_model", "strong_model"), _TEXT),
    "effort": _like("[a-z]+", 'a word such as "high"'),
    **dict.fromkeys(("fast", "search", "continue", "tools"), _FLAG),
    "base_url": _like(r"https?://[^\s/@?#]+(/[^\s?#]*)?", "an http:// or https:// URL without a password or a query"),
    "api_key_env": _like(
        "[A-Z_][A-Z0-9_]{0,60}", "the name of an environment variable in capitals, not the key itself"
    ),
    "api": _like("responses|chat", '"responses" or "chat"'),
    "context": _TOKENS,
    "max_output": _TOKENS,
    "input_price": _PRICE,
    "output_price": _PRICE,
}
ANALYSER: dict[str, Key] = {
    "command": _TEXT,
    "files": _TEXTS,
    "fix": _TEXT,
    "exit_codes": (
        lambda value: isinstance(value, list) and all(map(_whole(0, 255)[0], value)),
        "a list of exit codes, such as [0, 1]",
    ),
    "severity": (lambda value: value in list(Severity), '"critical", "major" or "minor"'),
}
RULE: dict[str, Key] = {"paths": _TEXTS, "text": _TEXT}
DISMISSED: dict[str, Key] = {
    "path": _ANY_TEXT,
    "title": _TEXT,
    "quote": _ANY_TEXT,
    "reason": _ANY_TEXT,
    "function": _ANY_TEXT,
    "after": _ANY_TEXT,
    "proof": _ANY_TEXT,
}
