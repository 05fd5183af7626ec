"""Reading the referee's ruling, whether it comes as flags, as a comment or as answers at a prompt."""

import re
from collections.abc import Mapping, Sequence

from git_debate.core.errors import UsageError
from git_debate.core.record import Record
from git_debate.core.text import one_line
from git_debate.core.values import Question, Ruling
from git_debate.reports.next_step import next_command
from git_debate.secrets import masked

_YES = re.compile(r"^\s*y\s*$|\b(yes|accept(ed)?|approved?|go ahead)\b", re.IGNORECASE)
_NO = re.compile(r"\s*(n|no)\b", re.IGNORECASE)
_DOUBT = re.compile(
    r"\?|n['’]t\b|\b(no|not|never|dont|cannot|unless|until|if|once|only|after|but|reject)\b", re.IGNORECASE
)


def says_yes(text: str) -> bool:
    """Only a plain yes counts: one with no negation, condition or question in it."""
    return bool(_YES.search(text)) and not _DOUBT.search(text)


def says_no(text: str) -> bool:
    return bool(_NO.match(text))


def read_ruling(record: Record, text: str, dismiss: Sequence[str], uphold: Sequence[str], accept: bool) -> Ruling:
    if not record.outcome.finished:
        way_out = f"Run `{next_command(record).command}`."
        raise UsageError(f"{record.id} is not finished, so there is nothing to rule on.", way_out)
    known = [objection.id for objection in record.tally.objections]
    dismissed = read_ids(dismiss)
    upheld = read_ids(uphold)
    if unknown := [id_ for id_ in (*dismissed, *upheld) if id_ not in known]:
        way_out = f"Its objections are {', '.join(known)}." if known else "It has none; rule with -m TEXT."
        raise UsageError(f"{record.id} has no objection '{one_line(unknown[0], 40)}'.", way_out)
    if both := [id_ for id_ in dismissed if id_ in upheld]:
        raise UsageError(f"{both[0]} cannot be both dismissed and upheld.", "Choose one.")
    if any(question.revision for question in record.outcome.questions) and not upheld:
        accept |= says_yes(text)
    if accept and not _waits_for_acceptance(record):
        way_out = "Rule with --dismiss, --uphold or -m."
        raise UsageError("No revision is waiting for your word on the tests.", way_out)
    if not (text.strip() or dismissed or upheld or accept):
        raise UsageError("The ruling is empty.", "Give -m TEXT, --dismiss ID or --uphold ID.")
    return Ruling(masked(text), dismissed, upheld, accept)


def ruling_from_answers(answers: Mapping[Question, str]) -> Ruling:
    """The tool's own questions are such that yes lets the code stand."""
    alone = len(answers) == 1
    said = [text if question.role or alone else f"{question.text} {text}" for question, text in answers.items()]
    yes = [question for question, text in answers.items() if says_yes(text)]
    no = [question for question, text in answers.items() if says_no(text)]
    return Ruling(
        text=masked("\n\n".join(said)),
        dismissed=tuple(question.objection for question in yes if question.objection),
        upheld=tuple(question.objection for question in no if question.objection),
        accept=any(question.revision for question in yes),
    )


def _waits_for_acceptance(record: Record) -> bool:
    latest = record.tally.revisions[-1:]
    return any(not each.accepted and each.tests and each.tests.needs_ruling for each in latest)


def read_ids(given: Sequence[str]) -> tuple[str, ...]:
    """O1, o1, 1 and 01 are the same, and a comma separates several."""
    parts = [part for text in given for part in re.split(r"[,\s]+", text) if part]
    return tuple(dict.fromkeys(re.sub(r"^[oO]?0*(?=[1-9]\d*$)", "O", part) for part in parts))
