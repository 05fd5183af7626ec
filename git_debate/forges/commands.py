"""What a maintainer writes in a comment: /debate review, resume or rule."""

import re
import shlex

from msgspec import Struct

from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.forges.pulls import Pull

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
    commit: str = ""  # the head that the maintainer means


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
    commits = [word for word in rest if verb == "review" and re.fullmatch("[0-9a-fA-F]{4,64}", word)][:1]
    given = _options(verb, [word for word in rest if word not in commits])
    text = "\n\n".join([*given["-m"], *given["--message"], below]).strip()
    accept, no_cache = bool(given["--accept"]), bool(given["--no-cache"])
    commit = "".join(commits).lower()
    return Command(verb, tuple(given["--dismiss"]), tuple(given["--uphold"]), accept, text, no_cache, commit)


def review_line(pull: Pull, *options: str) -> str:
    return "`" + " ".join(["/debate review", *[pull.head] * pull.fork, *options]) + "`"


def require_head(command: Command, pull: Pull) -> None:
    """A fork can push between the comment and the run, and can make a commit to fit a short id."""
    if command.verb != "review" or command.commit == pull.head or not (command.commit or pull.fork):
        return
    cause = "That is not the full id of the head." if command.commit else "On a fork the command must name the commit."
    raise UsageError(cause, f"Read the change as it is now, then comment {review_line(pull)}.")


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
