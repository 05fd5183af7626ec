"""From a command line as typed to the lines that a completion script reads. Nothing in it is ever evaluated.

The first line is `words` or `files`, a tab, and the start of the last word that is to stay. Each further line is a
word, a tab and its description. bash gets the very text to insert instead, since it neither filters nor quotes.
"""

import os
import re
import shlex
from dataclasses import dataclass
from typing import Any

from git_debate.cli.completion.candidates import Offer, offer
from git_debate.cli.completion.introspect import Verb
from git_debate.cli.completion.lookups import alias
from git_debate.core.text import one_line

_SPECIAL = re.compile(r"[^\w./:=,+@%-]")
_REDIRECTED = re.compile(r"\s[\d&]?[<>]+\s*[^\s'\"]*$")
_ENDS_IN_VARIABLE = re.compile(r"(?<!\\)\$\S*$")
_UNSAFE_IN_QUOTES = re.compile(r"""[\\$`!"']""")

# These are git's own options, which come before `debate`.
_OPTION_VARIABLES = {"--git-dir": "GIT_DIR", "--work-tree": "GIT_WORK_TREE"}
_OPTIONS_WITH_VALUE = ("-C", "-c", "--namespace", "--config-env", *_OPTION_VARIABLES)


@dataclass(frozen=True)
class _Line:
    words: list[str]  # without their quoting; the last is the one to complete
    kept: int  # how much of the last one bash takes for an earlier word
    in_quotes: bool
    expands: bool  # the last one has a variable that the shell is meant to expand


def answer(context: Any, shell: str, text: str, breaks: str) -> list[str]:  # noqa: ANN401 (private to typer)
    line = _split(text, breaks)
    if _REDIRECTED.search(text):
        found = Offer(files=True)
    else:
        *before, last = line.words
        root = Verb(context.command, context)
        found = offer(root, _arguments(before), last)
    kind = "files" if found.files else "words"
    if shell == "bash":
        rows = _for_bash(found, line)
    else:
        rows = [f"{word}\t{one_line(description, 70)}" for word, description in found.words.items()]
    return [f"{kind}\t{found.lead}", *rows]


def _split(text: str, breaks: str) -> _Line:
    """Unlike shlex, it takes a line that stops in the middle of a word."""
    words = [""]
    in_word = False
    quote = ""
    quote_start = 0
    last_break = 0
    letters = iter(text)
    for letter in letters:
        if letter.isspace() and not quote:
            if in_word:
                words.append("")
            in_word = False
            last_break = 0
            continue
        in_word = True
        if letter == "\\" and quote != "'":
            words[-1] += next(letters, "")
        elif letter == quote:
            quote = ""
        elif letter in "'\"" and not quote:
            quote = letter
            quote_start = len(words[-1])
        else:
            words[-1] += letter
            if letter in breaks and not quote:
                last_break = len(words[-1])
                # Readline breaks at these two, but leaves them in the word.
                if letter in "@$":
                    last_break -= 1
    return _Line(
        words,
        kept=quote_start if quote else last_break,
        in_quotes=bool(quote),
        expands=bool(_ENDS_IN_VARIABLE.search(text)),
    )


def _arguments(words: list[str]) -> list[str]:
    """Those after `git debate`. On the way it goes to the repository that git's own options name."""
    while re.match(r"\w+=", words[0]) or words[0] in ("command", "env"):
        words = words[1:]
    if words[0].endswith("git-debate"):
        return words[1:]

    rest = iter(words[1:])
    word = next(rest)
    while word.startswith("-"):
        flag, equals, value = word.partition("=")
        if flag in _OPTIONS_WITH_VALUE and not equals:
            value = next(rest)
        _follow_git_option(flag, os.path.expanduser(value))
        word = next(rest)

    if word == "debate":
        return list(rest)
    expansion = shlex.split(alias(word))
    return [*expansion[1:], *rest]


def _follow_git_option(flag: str, value: str) -> None:
    if flag == "-C" and value:
        os.chdir(value)
    elif flag in _OPTION_VARIABLES:
        os.environ[_OPTION_VARIABLES[flag]] = value


def _for_bash(found: Offer, line: _Line) -> list[str]:
    endings = []
    for word in found.words:
        whole = found.lead + word
        if whole.startswith(line.words[-1]):
            endings.append(whole[line.kept :])
    if line.in_quotes:
        # A backslash means something else inside quotes, so what would need one is left out.
        return [ending for ending in endings if not _UNSAFE_IN_QUOTES.search(ending)]
    typed = max(len(found.lead) - line.kept, 0) if line.expands else 0
    escaped = [_escaped(ending, typed) for ending in endings]
    return [ending if ending.endswith(":") else f"{ending} " for ending in escaped]


def _escaped(text: str, typed: int) -> str:
    """The first `typed` characters stay as they are, since they hold a variable that the user wants expanded."""

    def escape(match: re.Match[str]) -> str:
        letter = match[0]
        if match.start() < typed:
            return letter
        # `~` and `^` in a revision are the user's own, and plain in the middle of a word.
        if letter in "~^" and match.start() > 0:
            return letter
        return f"\\{letter}"

    return _SPECIAL.sub(escape, text)
