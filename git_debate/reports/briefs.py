"""What a seat is told. A brief holds the topic, the diff and `ask.sees`, and nothing else of the debate."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from git_debate.core.diffs import size
from git_debate.core.errors import UsageError
from git_debate.core.limits import MAX_LISTED_FILES
from git_debate.core.notebooks import is_notebook
from git_debate.core.replay import Ask
from git_debate.core.text import excerpt, visible
from git_debate.core.topic import ChangedFile, Piece, Preset, Role, Topic
from git_debate.core.values import Disposition
from git_debate.languages import LANGUAGES
from git_debate.languages.base import BUILD_COMMAND, Language
from git_debate.reports import wording
from git_debate.reports.disputes import ShownRun, dispute, failure, is_settled, rest_of_the_move
from git_debate.reports.templates import render

_MAX_DISMISSALS = 30
_MAX_SUBJECTS = 3
_SHORT_BYTES = 300  # a text of this size costs little more than a pointer to it
_REMARK_BYTES = 1_200  # of what a move says beside its objections and answers
_PYTHON_PROOF = '# expect: ZeroDivisionError\npython -c "from stats import mean; assert mean([]) == 0"'
_SHELL_PROOF = '# expect: division by zero\ntest "$(src/stats mean < /dev/null)" = 0'


class Material(Struct):
    files: Sequence[ChangedFile]  # all of the change, up to the commit under debate
    diff: str  # as much of it as this turn is to see
    since: str = ""  # the patch from what this seat saw last
    pieces: Sequence[Piece] = ()  # if the diff is one part of the change
    narrow: bool = False  # if it is only what is under dispute
    hunks: str | None = None  # the lines in dispute, which take the diff's place for a seat that can look up the rest
    fixes: str | None = None  # and what takes the place of `since`: it lacks the files that only gain tests
    new_tests: Sequence[str] = ()  # those files
    messages: str = ""  # of the change's commits, if the goal does not hold them
    subjects: Sequence[str] = ()  # of the commits of a fix, for its review
    transcript_file: Path | None = None
    diff_file: Path | None = None
    background_file: Path | None = None
    context: str | None = None  # for a seat without tools: the files that it cannot read for itself
    runs: Literal["tool", "command"] | None = None  # how it can run things: the `run` tool, or `git debate run`


class _Example(Struct, frozen=True):
    suffix: str  # of the file that the example objection names
    proof: str


def is_narrow(ask: Ask) -> bool:
    """Whether the turn is about blockers or a fix. A reviewer who is to read the whole change never has such a turn."""
    answers = ask.role is Role.AUTHOR and any(
        objection.blocker and objection.stands for objection in ask.sees.objections
    )
    return bool(ask.base) or answers or not ask.whole_change


def brief(topic: Topic, ask: Ask, material: Material) -> str:
    # A seat with tools can open the files that its brief points to.
    pointing = material.context is None and material.background_file is not None
    if pointing and material.hunks is not None:
        material = replace(material, diff=material.hunks, pieces=(), narrow=True)
    if pointing and material.fixes is not None:
        material = replace(material, since=material.fixes)
    else:
        material = replace(material, new_tests=())
    text = render(f"briefs/{ask.prompt}", topic.templates, **_values(topic, ask, material, pointing))
    if topic.templates and not all(visible(diff).strip() in text for diff in (material.diff, material.since)):
        raise UsageError(
            f"The template of the brief '{ask.prompt}' leaves out the diff, so nobody would read the change.",
            'Have it include "default/briefs/_change.md.j2", then start a new review.',
        )
    return text


def background(topic: Topic, ask: Ask, material: Material) -> str:
    """What the brief of a narrow turn leaves out, and points to."""
    return render("briefs/background", topic.templates, **_values(topic, ask, material, pointing=False))


def _values(topic: Topic, ask: Ask, material: Material, pointing: bool) -> dict[str, object]:
    changed = {file.path for file in material.files}
    dismissals = [dismissal for dismissal in ask.sees.dismissals if dismissal.path in changed]
    has_long_rules = sum(size(rule.text) for rule in topic.rules) > _SHORT_BYTES
    has_unshown_files = any(file.unread or not material.diff for file in material.files)
    return {
        "topic": ask.scope(topic),
        "ask": ask,
        "sees": ask.sees,
        "material": material,
        "tools": material.context is None,
        "narrow": is_narrow(ask),
        "pointing": pointing,
        "goal": _beginning(topic.goal) if pointing else topic.goal,
        "rules": () if pointing and has_long_rules else topic.rules,
        "subjects": topic.subjects[:_MAX_SUBJECTS],
        "dismissals": [] if pointing and ask.role is Role.AUTHOR else dismissals[-_MAX_DISMISSALS:],
        "files": _listed(material),
        "lists_files": not pointing or (bool(ask.base) and has_unshown_files),
        "has_notebook": any(is_notebook(file.path) and not file.skipped for file in material.files),
        "diff": material.diff,
        "mine": {piece.path: piece for piece in material.pieces},
        "example": _example(topic),
        "build_command": BUILD_COMMAND,
        "proofs": wording,
        **_of_the_debate(topic, ask, material, pointing),
    }


def _of_the_debate(topic: Topic, ask: Ask, material: Material, pointing: bool) -> dict[str, object]:
    sees = ask.sees
    ranked = sorted((objection for objection in sees.objections if objection.stands), key=lambda each: each.weight)
    standing = [objection for objection in ranked if objection.blocker]
    settled = [objection for objection in standing if is_settled(objection, ask)]
    disputes = [dispute(objection, ask, pointing) for objection in standing if objection not in settled]
    answers = {objection.answer.word for objection in standing if objection.answer}
    proof_scripts = {proof.script for objection in standing for proof in objection.proofs}
    failing = [run for run in sees.runs if run.test and not run.passed and run.script not in proof_scripts]
    rest = rest_of_the_move(
        ask, sees.objections if pointing else [each.objection for each in disputes], bool(material.since)
    )
    # In the strict loop each side hears all that the other has said.
    is_cut = pointing and topic.preset is not Preset.CLASSIC
    return {
        "standing": standing,
        "settled": settled,
        "disputes": disputes,
        "advice": [objection for objection in ranked if not objection.blocker],
        "closed": [objection for objection in sees.objections if not objection.stands],
        "answers": answers,
        "fixable": ask.commit != topic.change.head or any(objection.origin for objection in standing),
        "lowerable": answers != {Disposition.REVISE} or any(objection.finder for objection in standing),
        "failing_tests": [ShownRun(run, failure(run, pointing)) for run in failing],
        "opening": "" if is_cut and size(sees.opening) > _SHORT_BYTES else sees.opening,
        "opponent": excerpt(rest, _REMARK_BYTES) if is_cut else rest,
    }


def _beginning(goal: str) -> str:
    return goal if len(goal) <= _SHORT_BYTES else goal[:_SHORT_BYTES].rsplit(maxsplit=1)[0] + " …"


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
