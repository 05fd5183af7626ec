"""From a command line as typed to the lines that a completion script reads. Nothing in it is ever evaluated.

The first line is `words` or `files`, a tab, and the start of the last word that is to stay. Each further line is a
word, a tab and its description. bash gets the very text to insert instead, since it neither filters nor quotes.
"""

import os
import re
import shlex
from dataclasses import dataclass
from typing import Any

from git_debate.cli.completion import candidates
from git_debate.cli.completion.candidates import Offer, offer
from git_debate.cli.completion.introspect import Verb
from git_debate.core.text import one_line

_SPECIAL = re.compile(r"[^\w./:=,+@%-]")
_REDIRECTED = re.compile(r"\s[\d&]?[<>]+\s*[^\s'\"]*$")
_PLACES = {"--git-dir": "GIT_DIR", "--work-tree": "GIT_WORK_TREE"}
_WITH_VALUE = ("-C", "-c", "--namespace", "--config-env", *_PLACES)  # of git's own options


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
        found = offer(Verb(context.command, context), _arguments(line.words[:-1]), line.words[-1])
    head = f"{'files' if found.files else 'words'}\t{found.lead}"
    if shell == "bash":
        return [head, *_for_bash(found, line)]
    return [head, *(f"{word}\t{one_line(about, 70)}" for word, about in found.words.items())]


def _split(text: str, breaks: str) -> _Line:
    """Unlike shlex, it takes a line that stops in the middle of a word."""
    words, kept, quote, begun = [""], 0, "", False
    letters = iter(text)
    for letter in letters:
        if letter.isspace() and not quote:
            words += [""] * begun
            kept, begun = 0, False
            continue
        begun = True
        if letter == "\\" and quote != "'":
            words[-1] += next(letters, "")
        elif letter == quote:
            quote = ""
        elif letter in "'\"" and not quote:
            quote, opened = letter, len(words[-1])
        else:
            words[-1] += letter
            if letter in breaks and not quote:
                kept = len(words[-1]) - (letter in "@$")  # readline leaves these two in the word
    return _Line(words, opened if quote else kept, bool(quote), bool(re.search(r"(?<!\\)\$\S*$", text)))


def _arguments(words: list[str]) -> list[str]:
    """Those after `git debate`. On the way it goes to the repository that git's own options name."""
    while re.match(r"\w+=", words[0]) or words[0] in ("command", "env"):
        words = words[1:]
    if words[0].endswith("git-debate"):
        return words[1:]
    rest = iter(words[1:])
    while (word := next(rest)).startswith("-"):
        flag, equals, value = word.partition("=")
        value = os.path.expanduser(next(rest) if flag in _WITH_VALUE and not equals else value)
        if flag == "-C" and value:
            os.chdir(value)
        elif flag in _PLACES:
            os.environ[_PLACES[flag]] = value
    return [*([] if word == "debate" else shlex.split(candidates.alias(word))[1:]), *rest]


def _for_bash(found: Offer, line: _Line) -> list[str]:
    ends = [whole[line.kept :] for word in found.words if (whole := found.lead + word).startswith(line.words[-1])]
    if line.in_quotes:  # a backslash means something else there
        return [end for end in ends if not re.search(r"""[\\$`!"']""", end)]
    # `~` and `^` in a revision are the user's own, and plain in the middle of a word.
    typed = max(len(found.lead) - line.kept, 0) if line.expands else 0
    quoted = [
        _SPECIAL.sub(lambda it: it[0] if it.start() < typed or (it[0] in "~^" and it.start()) else f"\\{it[0]}", end)
        for end in ends
    ]
    return [end if end.endswith(":") else f"{end} " for end in quoted]
