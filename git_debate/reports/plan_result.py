"""What a plan has come to: its decisions, how each task ended, and what its review found."""

from collections.abc import Iterator

from git_debate.core.events import Moved, Ruled, Surveyed
from git_debate.core.notes import Built, Raised
from git_debate.core.parsed import Finding, Planned, Weight
from git_debate.core.record import Record
from git_debate.core.text import shown_path
from git_debate.core.topic import PlanTerms
from git_debate.core.values import Objection, State
from git_debate.reports import notes
from git_debate.reports.notes import Section

_STANDING = {
    State.OPEN: "It has no accepted fix.",
    State.CONCEDED: "The author agrees, and has no fix.",
    State.UPHELD: "You upheld it, and it has no accepted fix.",
}
_CLOSED = {State.WITHDRAWN: "The reviewer withdrew it.", State.DISMISSED: "You dismissed it."}


def sections(record: Record) -> Iterator[Section]:
    yield Section("Decisions", _planned(record).decisions, chief=True)
    yield Section("Tasks", tuple(_tasks(record)), chief=True)
    yield Section("Review", (*_reading(record), *_settled(record), *_old_points(record)), chief=True)
    standing = [_objection(each, _why_it_stands(each, record)) for each in record.objections if each.stands]
    yield Section("What still stands", tuple(standing), chief=True)
    warnings = (note for _, move in record.moves if move.revision for note in move.notes)
    yield Section("Look at these", tuple(dict.fromkeys(warnings)), chief=True)


def details(record: Record) -> dict[str, object]:
    planned = _planned(record)
    return {
        "file": notes.document_path(record),
        "output": record.topic.terms_of(PlanTerms).output,
        "decisions": planned.decisions,
        "tasks": [{"title": task.title, "paths": task.paths} for task in planned.tasks],
        "built": record.notes(Built),
        "review": [*record.notes(Raised), *(_as_raised(each, record) for each in record.objections)],
    }


def _as_raised(objection: Objection, record: Record) -> Raised:
    claim = objection.claim
    weight = {"critical": Weight.FATAL, "major": Weight.MAJOR, "minor": Weight.MINOR}[claim.severity]
    finding = Finding(weight=weight, title=claim.title, path=claim.path, line=claim.line, text=claim.text)
    by = dict.fromkeys(owner.partition("/")[0].replace("reviewer", "debater") for owner in objection.owners)
    return Raised(finding, tuple(by), to_fix=objection.blocker or _work_on(objection, record) is not None)


def _planned(record: Record) -> Planned:
    plans = [move.parsed for move in record.of(Moved) if isinstance(move.parsed, Planned) and not move.fault]
    return plans[-1] if plans else Planned()


def _tasks(record: Record) -> Iterator[str]:
    done = {note.label: note for note in record.notes(Built)}
    unbuilt = "" if record.topic.terms_of(PlanTerms).dry_run else " (not built)"
    for number, task in enumerate(_planned(record).tasks, 1):
        label = f"task {number}"
        yield notes.built(done[label]) if label in done else f"{label}: {task.title}{unbuilt}"
    yield from (notes.built(note) for label, note in done.items() if label.startswith("ruling"))


def _reading(record: Record) -> Iterator[str]:
    """How much of the code was reviewed."""
    review = record.review_of_the_build
    if record.tally.accepted and record.topic.terms_of(PlanTerms).skip_final:
        yield "Nobody has reviewed the code, because of --skip-final."
    elif record.tally.accepted and not record.outcome.finished:
        yield "The code has not passed its review yet."
    elif review and not record.objections:
        yield f"{len(review.reviewers)} reviewers read the code, and found no fault."
    files = [file for event in record.of(Surveyed) if event.review for file in event.review.change.files]
    yield from dict.fromkeys(f"Not read in full: {shown_path(f.path)} ({f.unread})" for f in files if f.unread)


def _settled(record: Record) -> Iterator[str]:
    commits = [commit for revision in record.tally.revisions for commit in revision.commits]
    for objection in record.objections:
        if objection.state in _CLOSED:
            yield _objection(objection, _CLOSED[objection.state])
        elif objection.state is State.RESOLVED:
            work = _work_on(objection, record)
            own = [commit.id for commit in commits if objection.id in commit.objections]
            fix = own[-1] if own else work.commit if work else objection.revision
            yield _objection(objection, f"Fixed in {fix[:12]}." if fix else "Fixed.")


def _old_points(record: Record) -> Iterator[str]:
    """Of a plan from before plans had a ledger. Its fixes are numbered in the order of the points."""
    done = {note.label: note for note in record.notes(Built)}
    number = 0
    for point in record.notes(Raised):
        number += point.to_fix
        work = done.get(f"fix {number}") if point.to_fix else None
        ending = _ending(work) if work else "Not fixed yet." if point.to_fix else "Left as it is."
        yield f"{notes.finding(point.finding)}. {ending}"


def _why_it_stands(objection: Objection, record: Record) -> str:
    if objection.blocker:
        return _STANDING[objection.state]
    work = _work_on(objection, record)
    if work:
        return _ending(work)
    if not record.outcome.finished:
        return "It stops nothing."
    command = f"git debate rule {record.id} --uphold {objection.id}"
    return f"It stops nothing, and was not put to the author. `{command}` asks for a fix."


def _work_on(objection: Objection, record: Record) -> Built | None:
    """The author's latest, whether a reviewer's point or the user's ruling asked for it."""
    rulings = enumerate(record.of(Ruled), 1)
    upholding = {f"ruling {number}" for number, event in rulings if objection.id in event.ruling.upheld}
    work = [note for note in record.notes(Built) if note.objection == objection.id or note.label in upholding]
    return work[-1] if work else None


def _ending(work: Built) -> str:
    return f"Fixed in {work.commit[:12]}." if work.commit else f"The author left it: {work.declined}"


def _objection(objection: Objection, ending: str) -> str:
    claim = objection.claim
    place = f"{shown_path(claim.path)}{f':{claim.line}' if claim.line else ''} — " if claim.path else ""
    proved = ", shown by a failing script" if objection.proved else ""
    return f"{objection.id} [{claim.severity}{proved}] {place}{claim.title.rstrip('.')}. {ending}"
