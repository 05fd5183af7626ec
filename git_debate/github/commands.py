"""What a maintainer writes in a comment: /debate review, resume or rule."""

import re
import shlex

from msgspec import Struct

from git_debate.core.errors import UsageError
from git_debate.core.text import one_line

_OPTIONS = {"review": ("--no-cache",), "resume": (), "rule": ("--dismiss", "--uphold", "--accept", "-m", "--message")}
_FLAGS = ("--no-cache", "--accept")
_USAGE = "Write `/debate review`, `/debate resume` or `/debate rule --dismiss O1 --uphold O2`, with your reasons below."
_TYPOGRAPHY = str.maketrans({"“": '"', "”": '"'})


class Command(Struct, frozen=True):
    verb: str = "review"
    dismiss: tuple[str, ...] = ()
    uphold: tuple[str, ...] = ()
    accept: bool = False
    text: str = ""
    no_cache: bool = False


def is_command(body: str) -> bool:
    return bool(re.match(r"/debate(\s|$)", body))


def read_command(body: str) -> Command:
    """The first line is split as a shell would split it. The lines below are the ruling's words."""
    line, _, below = body.replace("\r\n", "\n").partition("\n")
    try:
        # Phones curl quotes, and join two hyphens into a dash.
        verb, *rest = shlex.split(re.sub(r"(?<= )—(?=[a-z])", "--", line.translate(_TYPOGRAPHY)))[1:] or [""]
    except ValueError as error:
        raise UsageError("The command has a quote that is never closed.", _USAGE) from error
    if verb not in _OPTIONS:
        raise UsageError(f"'{one_line(verb, 40)}' is not a command.", _USAGE)
    given = _options(verb, rest)
    text = "\n\n".join([*given["-m"], *given["--message"], below]).strip()
    accept, no_cache = bool(given["--accept"]), bool(given["--no-cache"])
    return Command(verb, tuple(given["--dismiss"]), tuple(given["--uphold"]), accept, text, no_cache)


def _options(verb: str, words: list[str]) -> dict[str, list[str]]:
    given: dict[str, list[str]] = {name: [] for names in _OPTIONS.values() for name in names}
    rest = iter(words)
    for word in rest:
        name, _, value = word.partition("=")
        if name not in _OPTIONS[verb] or (name in _FLAGS and value):
            raise UsageError(f"/debate {verb} does not take '{one_line(word, 40)}'.", _USAGE)
        if not (value := name if name in _FLAGS else value or next(rest, "")):
            raise UsageError(f"{name} needs a value.", _USAGE)
        given[name].append(value)
    return given
