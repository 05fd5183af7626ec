"""How objections are grouped for a reader, and what is said beside each. It is plain text: each caller escapes it."""

import re
from collections.abc import Iterator

from msgspec import Struct

from git_debate.core.events import Started
from git_debate.core.record import Record
from git_debate.core.text import one_line, shown_path
from git_debate.core.values import Argument, Claim, Disposition, Objection
from git_debate.reports import run_lines, wording
from git_debate.reports.objections import came_with_a_fix, in_the_change, is_advice, prose

ADVICE = "Advice, which does not block"
MEANT = "Changes of behaviour that were meant"
OF_FIXES = "Why a fix was not taken"
WHO = "Who"
FAILURE = "Fails with"

# It runs on until a blank line, a quote, a fence, a list item or another label.
_WHO = re.compile(r"^[-*_ ]{0,6}who[*_]{0,2} ?:[*_]{0,2}(.*(?:\n(?! *(?:[>`~*-]|[\w ]{1,20}: |$)).+)*)", re.I | re.M)
_MAX_FACT = 400


class Groups(Struct, frozen=True):
    """Each objection is in one of these, the gravest and the proved ones first."""

    main: list[Objection]  # the blockers of the change, and all that is closed in an ordinary way
    of_fixes: list[Objection]
    meant: list[Objection]
    advice: list[Objection]


def grouped(record: Record) -> Groups:
    groups = Groups([], [], [], [])
    for objection in record.objections:
        if objection.intended:
            groups.meant.append(objection)
        elif is_advice(objection):
            groups.advice.append(objection)
        elif objection.stands and came_with_a_fix(objection):
            groups.of_fixes.append(objection)
        else:
            groups.main.append(objection)
    return groups


def who(claim: Claim) -> str:
    """The users that it hurts, as its writer named them."""
    match = _WHO.search(claim.prose)
    return one_line(match[1], _MAX_FACT) if match else ""


def what_happens(objection: Objection) -> str:
    """The reviewer's words, without the quote, the proof and the users who are hurt, which are shown apart."""
    quote = objection.claim.quote.strip()
    lines = _WHO.sub("", prose(objection)).split("\n")
    return "\n".join(line for line in lines if line.strip() and line.strip().removeprefix(">").strip() != quote)


def why_lowered(objection: Objection) -> str:
    if not objection.lowered:
        return ""
    said = [argument.response for argument in objection.arguments]
    return next((response.text for response in reversed(said) if response.word is Disposition.LOWERED), "")


def facts(objection: Objection, record: Record) -> Iterator[tuple[str, str]]:
    """What to show below its title where there is no room for its whole text, each with its label."""
    if objection.intended:
        yield "Meant", f'"{one_line(objection.intended, _MAX_FACT)}" (in {shown_path(objection.intended_in)})'
    if reason := why_lowered(objection):
        yield "Lowered", one_line(reason, _MAX_FACT)
    if not (objection.stands or in_the_change(objection, record)):
        return
    if objection.blocker and (hurt := who(objection.claim)):
        yield WHO, hurt
    if failure := run_lines.proved_by(objection, record):
        yield FAILURE, failure


def said(argument: Argument, objection: Objection, record: Record) -> str:
    """The word of an answer. A merged duplicate has none, so it is named for what it is."""
    if not argument.response.merged:
        return argument.response.word
    return f"also raised by {_raiser(argument, objection, record)}"


def _raiser(argument: Argument, objection: Objection, record: Record) -> str:
    def is_its_claim(claim: Claim) -> bool:
        return argument.response.text in (claim.text, claim.title, f"{claim.title}\n{claim.text}".strip())

    moves = [(started, move) for started, move in record.moves if started.round == argument.round]
    raisers = [started for started, move in moves if any(map(is_its_claim, move.reading.claims))]
    raisers.sort(key=_order_of_entry)
    # Passes can use the very same words. The first of them then raised it, and the others were merged in order.
    alike = [other for other in objection.arguments if other == argument]
    from_the_end = len(alike) - next(index for index, other in enumerate(alike) if other is argument)
    if from_the_end > len(raisers):
        return "another pass"
    raiser = raisers[-from_the_end]
    return "the " * raiser.reviews_a_fix + wording.speaker(raiser, record.topic)


def _order_of_entry(started: Started) -> tuple[bool, int, int]:
    return started.reviews_a_fix, started.index, started.part or 0
