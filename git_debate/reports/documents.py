"""topic.md and verdict.md."""

import re
from collections.abc import Sequence

from msgspec import Struct

from git_debate.core.events import Started
from git_debate.core.notes import Clarified
from git_debate.core.record import Record, Spending
from git_debate.core.topic import Role, Topic, TournamentTerms
from git_debate.core.values import Objection
from git_debate.reports import spending, wording
from git_debate.reports.fault_lines import ReadyFix
from git_debate.reports.objections import own_blockers
from git_debate.reports.overview import overview
from git_debate.reports.templates import render

_SETTLES = re.compile(r"^[\W_]{0,6}settled by\W{1,4}(.+)", re.IGNORECASE | re.MULTILINE)


class Dispute(Struct, frozen=True):
    """A contested point, in the words that each side really used."""

    objection: Objection
    author: str
    reviewer: str
    tests: list[tuple[Role, str]]  # what each side said would settle it


def _best(objection: Objection, role: Role) -> str:
    """The argument with the most evidence behind it; of equals, the latest."""
    said = [argument.response for argument in objection.arguments if argument.role is role]
    said = [response for response in said if not response.merged]
    best = max(reversed(said), key=lambda response: len(response.cites) + bool(response.proof), default=None)
    return f"{best.word} — {best.text}".removesuffix(" — ") if best else ""


def dispute(objection: Objection) -> Dispute:
    claim = objection.claim
    said = [(Role.REVIEWER, claim.text), *((a.role, a.response.text) for a in objection.arguments)]
    tests = {role: match[1] for role, text in said for match in _SETTLES.finditer(text)}
    reviewer = "\n\n".join(filter(None, (claim.text or claim.title, _best(objection, Role.REVIEWER))))
    return Dispute(objection, _best(objection, Role.AUTHOR), reviewer, list(tests.items()))


def topic_document(topic: Topic, clarified: Sequence[Clarified] = ()) -> str:
    if topic.is_review:
        return render("documents/topic", topic=topic, say=wording)
    from git_debate.reports import notes, outline

    terms = topic.terms_of(TournamentTerms)
    texts = [(f"The file {attachment.name}", attachment.text) for attachment in topic.attachments]
    texts += [("Rubric", terms.rubric), ("Baseline", terms.baseline or ""), ("What was disliked", terms.disliked)]
    said = list(map(notes.clarified, clarified))
    return render("documents/question", topic=topic, outline=outline.outline(topic), clarified=said, texts=texts)


def verdict_document(record: Record, ready_fix: ReadyFix | None = None) -> str:
    shared = {
        "record": record,
        "topic": record.topic,
        "outcome": record.outcome,
        "summary": overview(record, ready_fix),
        "spent": spending.spent(record),
        "say": wording,
    }
    if not record.topic.is_review:
        from git_debate.reports.results import sections

        return render("documents/result", None, **shared, sections=sections(record), seats=_spent_by_seat(record))
    disputes = [dispute(objection) for objection in record.objections if objection.contested and objection.blocker]
    return render(
        "documents/verdict",
        None,
        **shared,
        author=Role.AUTHOR,
        reviewer=Role.REVIEWER,
        blockers=own_blockers(record),
        disputes=disputes,
    )


def _spent_by_seat(record: Record) -> list[tuple[str, Spending]]:
    calls: dict[str, list[Started]] = {}
    for started in record.of(Started):
        seat = wording.seat_line(record.topic.seat(started.role, started.index))
        calls.setdefault(f"{started.role.capitalize()}, {seat}", []).append(started)
    return [(who, record.spending_on(started)) for who, started in sorted(calls.items())]
