"""What a seat is told. A brief holds the topic, the diff and `ask.sees`, and nothing else of the debate."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from git_debate.core.errors import UsageError
from git_debate.core.limits import MAX_LISTED_FILES
from git_debate.core.notebooks import is_notebook
from git_debate.core.replay import Ask
from git_debate.core.text import visible
from git_debate.core.topic import ChangedFile, Piece, Topic
from git_debate.core.values import Objection
from git_debate.languages import LANGUAGES
from git_debate.languages.base import BUILD_COMMAND, Language
from git_debate.reports import wording
from git_debate.reports.templates import render

_MAX_DISMISSALS = 30
_PYTHON_PROOF = '# expect: ZeroDivisionError\npython -c "from stats import mean; assert mean([]) == 0"'
_SHELL_PROOF = '# expect: division by zero\ntest "$(src/stats mean < /dev/null)" = 0'


class Material(Struct):
    files: Sequence[ChangedFile]  # all of the change, up to the commit under debate
    diff: str  # as much of it as this turn is to see
    since: str = ""  # the patch from what this seat saw last
    pieces: Sequence[Piece] = ()  # if the diff is one part of the change
    narrow: bool = False  # if it is only what is under dispute
    subjects: Sequence[str] = ()  # of the commits of a fix, for its review
    transcript_file: Path | None = None
    diff_file: Path | None = None
    context: str | None = None  # for a seat without tools: the files that it cannot read for itself
    runs: Literal["tool", "command"] | None = None  # how it can run things: the `run` tool, or `git debate run`


class _Example(Struct, frozen=True):
    suffix: str  # of the file that the example objection names
    proof: str


def brief(topic: Topic, ask: Ask, material: Material) -> str:
    standing = sorted((o for o in ask.sees.objections if o.stands), key=lambda objection: objection.weight)
    changed = {file.path for file in material.files}
    text = render(
        f"briefs/{ask.prompt}",
        topic.templates,
        topic=ask.scope(topic),
        ask=ask,
        sees=ask.sees,
        standing=standing,
        opponent=_without_repeats(ask.sees.opponent, standing),
        closed=[objection for objection in ask.sees.objections if not objection.stands],
        dismissals=[dismissal for dismissal in ask.sees.dismissals if dismissal.path in changed][-_MAX_DISMISSALS:],
        files=_listed(material),
        has_notebook=any(is_notebook(file.path) and not file.skipped for file in material.files),
        diff=material.diff,
        mine={piece.path: piece for piece in material.pieces},
        tools=material.context is None,
        material=material,
        example=_example(topic),
        build_command=BUILD_COMMAND,
        proofs=wording,
    )
    if topic.templates and not all(visible(diff).strip() in text for diff in (material.diff, material.since)):
        raise UsageError(
            f"The template of the brief '{ask.prompt}' leaves out the diff, so nobody would read the change.",
            'Have it include "default/briefs/_change.md.j2", then start a new review.',
        )
    return text


def _example(topic: Topic) -> _Example:
    """In the idiom of the subproject that has most of the change."""
    for subproject in topic.subprojects:
        # A folder's name is the change's own text, and must not end the example's fence.
        if subproject.example and "```" not in subproject.example and subproject.folder.isprintable():
            language = LANGUAGES[subproject.language]
            prediction, *commands = subproject.example.strip().split("\n")
            if topic.setup and language.example_needs_build:
                commands.insert(0, BUILD_COMMAND)
            return _Example(_commonest_suffix(topic, language), "\n".join([prediction, *commands]))
    if any(file.path.endswith(".py") for file in topic.change.files):
        return _Example(".py", _PYTHON_PROOF)
    return _Example("", _SHELL_PROOF)


def _commonest_suffix(topic: Topic, language: Language) -> str:
    paths = [file.path for file in topic.change.files]
    return max(language.suffixes, key=lambda suffix: sum(path.endswith(suffix) for path in paths))


def _listed(material: Material) -> list[ChangedFile]:
    """The files of this part, and as many of the others as may be named. Skipped ones are the first to go."""
    own = {piece.path for piece in material.pieces}
    others = sorted((file for file in material.files if file.path not in own), key=lambda file: bool(file.skipped))
    left_out = {file.path for file in others[MAX_LISTED_FILES:]}
    return [file for file in material.files if file.path not in left_out]


def _without_repeats(move: str, standing: Sequence[Objection]) -> str:
    """A long passage that the brief gives under its objection is not sent a second time."""
    for setup in wording.setups(standing):
        move = move.replace(f"setup\n{setup}", "setup\n(given above)\n")
    for objection in standing:
        for text in (objection.claim.text, *(argument.response.text for argument in objection.arguments[-2:])):
            if len(text) > 300:
                move = move.replace(text, f"(given above, under {objection.id})")
    return move
