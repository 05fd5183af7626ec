"""What a maintainer writes in a comment: /debate review, resume, rule or dismiss."""

import re
import shlex
from collections import defaultdict

from msgspec import Struct

from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.forges.base import Pull

_OPTIONS = {"review": ("--no-cache",), "resume": (), "rule": ("--dismiss", "--uphold", "--accept", "-m", "--message")}
_FLAGS = ("--no-cache", "--accept")
_USAGE = "Write `/debate review`, `/debate resume` or `/debate rule --dismiss O1 --uphold O2`, with your reasons below."
_TYPOGRAPHY = str.maketrans({"“": '"', "”": '"'})
_JOINED_HYPHENS = re.compile(r"(?<= )—(?=[a-z])")
_TAG = re.compile("[0-9a-f]{8}")
_COMMIT = re.compile("[0-9a-fA-F]{4,64}")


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
    words = _split(line)
    verb = words[1] if len(words) > 1 else ""
    if verb == "dismiss":
        return _dismissal(words[2:])
    if verb not in _OPTIONS:
        raise UsageError(f"'{one_line(verb, 40)}' is not a command.", _USAGE)

    arguments = words[2:]
    commit = _first_commit(arguments) if verb == "review" else None
    given = _options(verb, [word for word in arguments if word != commit])
    paragraphs = [*given["-m"], *given["--message"], below]
    return Command(
        verb=verb,
        dismiss=tuple(given["--dismiss"]),
        uphold=tuple(given["--uphold"]),
        accept=bool(given["--accept"]),
        text="\n\n".join(paragraphs).strip(),
        no_cache=bool(given["--no-cache"]),
        commit=commit.lower() if commit else "",
    )


def review_line(pull: Pull, *options: str) -> str:
    """The comment that asks for a review of this pull request, as a code span."""
    words = ["/debate review"]
    if pull.fork:
        words.append(pull.head)
    words += options
    return f"`{' '.join(words)}`"


def require_head(command: Command, pull: Pull) -> None:
    """A fork can push between the comment and the run, and can make a commit to fit a short id."""
    if command.verb != "review" or command.commit == pull.head:
        return
    if command.commit:
        cause = "That is not the full id of the head."
    elif pull.fork:
        cause = "On a fork the command must name the commit."
    else:
        return
    raise UsageError(cause, f"Read the change as it is now, then comment {review_line(pull)}.")


def _dismissal(tags: list[str]) -> Command:
    if not tags or not all(map(_TAG.fullmatch, tags)):
        raise UsageError("/debate dismiss takes only the tags that the verdict gives for other reviews.", _USAGE)
    return Command("dismiss", dismiss=tuple(tags))


def _split(line: str) -> list[str]:
    # Phones curl quotes, and join two hyphens into a dash.
    line = line.translate(_TYPOGRAPHY)
    line = _JOINED_HYPHENS.sub("--", line)
    try:
        return shlex.split(line)
    except ValueError as error:
        raise UsageError("The command has a quote that is never closed.", _USAGE) from error


def _first_commit(words: list[str]) -> str | None:
    for word in words:
        if _COMMIT.fullmatch(word):
            return word
    return None


def _options(verb: str, words: list[str]) -> defaultdict[str, list[str]]:
    """The values of each option. A flag has its own name for a value."""
    given = defaultdict(list)
    rest = iter(words)
    for word in rest:
        name, _, value = word.partition("=")
        is_flag = name in _FLAGS
        if name not in _OPTIONS[verb] or (is_flag and value):
            raise UsageError(f"/debate {verb} does not take '{one_line(word, 40)}'.", _USAGE)
        if is_flag:
            value = name
        elif not value:
            value = next(rest, "")
        if not value:
            raise UsageError(f"{name} needs a value.", _USAGE)
        given[name].append(value)
    return given
