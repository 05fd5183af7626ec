"""The JSON result. Its keys are a promise: add to them, and never rename or remove one."""

from collections.abc import Sequence

from msgspec.structs import asdict, replace

from git_debate.core.events import Moved, SeatRan, Started, Tried
from git_debate.core.faults import Standing
from git_debate.core.proofs import without_repeats
from git_debate.core.record import Record
from git_debate.core.topic import ChangedFile, Role, Topic
from git_debate.core.values import Claim, Objection, Revision, State, Tests, Usage
from git_debate.reports import points
from git_debate.reports.next_step import next_command

SCHEMA = 1
Json = dict[str, object]


def result(record: Record) -> Json:
    topic, outcome, spending = record.topic, record.outcome, record.spending()
    change = record.recalled_for or topic.change
    return {
        "schema": SCHEMA,
        "id": record.id,
        "folder": record.folder,
        "format": topic.format,
        "title": topic.title,
        "status": outcome.status,
        "decision": outcome.decision,
        "reason": outcome.reason,
        "detail": outcome.detail,
        "rounds": record.rounds,
        "base": change.base,
        "head": change.head,
        "cached": record.cached,
        "since": topic.since,
        "seats": _seats(topic),
        "objections": [_objection(objection, _runs(objection, record)) for objection in record.tally.objections],
        "files": [changed_file(file) for file in record.files],
        "revisions": [
            {
                "commit": commit.id,
                "subject": commit.subject or None,
                "objections": commit.objections,
                "accepted": revision.accepted,
                "review": _review(revision),
                "faults": revision.faults,
                "tests": _tests(revision),
                "test_report": _test_report(revision),
            }
            for revision in record.tally.revisions
            for commit in revision.commits
        ],
        "tests": record.tally.tested,
        "applied": record.applied and record.applied.commit,
        "fixes_left": record.applied.left if record.applied else (),
        "questions": [{"role": question.asker, "text": question.text} for question in outcome.questions],
        "waiting": [
            {"key": w.key, "role": w.role, "round": w.round, "brief": f"{record.path or record.folder}/{w.brief}"}
            for w in outcome.waiting
        ],
        "moves": [_move(move, started, record.seat_runs(move.key)) for started, move in record.moves],
        "usage": {
            "calls": 0 if record.cached else spending.calls,
            **_usage(Usage() if record.cached else spending.usage),
        },
        "next": next_command(record).command,
        **_details(record),
    }


def _details(record: Record) -> Json:
    if record.topic.is_review:
        return {}
    from git_debate.reports.results import details

    return details(record)


def nothing_to_review(base: str, head: str, files: Sequence[ChangedFile], why: str) -> Json:
    """The same keys as any result, so that a script needs no second case."""
    return {
        "schema": SCHEMA,
        "id": None,
        "folder": None,
        "format": "review",
        "title": None,
        "status": "CONSENSUS",
        "decision": "pass",
        "reason": "nothing-to-review",
        "detail": why,
        "rounds": 0,
        "base": base,
        "head": head,
        "cached": False,
        "since": None,
        "seats": {},
        "objections": [],
        "files": [changed_file(file) for file in files],
        "revisions": [],
        "tests": None,
        "applied": None,
        "fixes_left": [],
        "questions": [],
        "waiting": [],
        "moves": [],
        "usage": {"calls": 0, **_usage(Usage())},
        "next": None,
    }


def estimate(topic: Topic, calls: Sequence[int], sent: Sequence[int], judged_by: str | None, forecast: Json) -> Json:
    names = ("min", "expected", "max")
    return {
        "schema": SCHEMA,
        "format": topic.format,
        "title": topic.title,
        "base": topic.change.base,
        "head": topic.change.head,
        "seats": _seats(topic),
        "files": [changed_file(file) for file in topic.change.files],
        "estimate": {
            "calls": dict(zip(names, calls, strict=True)),
            "bytes": dict(zip(names, sent, strict=True)),
            "parts": [len(topic.parts_of(index)) or 1 for index in range(len(topic.reviewers))],
            "judged_by": judged_by,
            **forecast,
        },
    }


def blocker(standing: Standing, record: Record | None) -> Json:
    """As an objection of its debate, at its place in the head, with the runs that were made on the head."""
    objection = replace(standing.fault.objection, claim=standing.claim)
    if not objection.stands:
        objection = replace(objection, state=State.OPEN)  # a fix that is not in the code has resolved nothing
    runs = standing.runs or (_runs(objection, record) if record else [])
    return {**_objection(objection, runs), "debate": standing.fault.debate}


def secret(claim: Claim) -> Json:
    """The tool finds these anew each time, so they need belong to no debate."""
    return {**_objection(Objection("", claim, 0, ""), []), "id": None, "debate": None}


def _seats(topic: Topic) -> Json:
    return {role: [m.seat.name for m in members if not m.reserve] for role in Role if (members := topic.in_role(role))}


def _usage(usage: Usage) -> Json:
    return {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens, "cost_usd": usage.cost_usd}


def _move(move: Moved, started: Started, runs: Sequence[SeatRan]) -> Json:
    return {
        "key": move.key,
        "role": started.role,
        "reviews_a_fix": started.reviews_a_fix,
        "seat": started.seat,
        "round": started.round,
        "seconds": move.seconds,
        "continued": move.conversation is not None and move.conversation.continued,
        "runs": [{**_run(run), "edits": run.edits} for run in runs],
        **_usage(move.usage),
    }


def _review(revision: Revision) -> str | None:
    """How its blind review came out."""
    if revision.read is None:
        return None
    if revision.faults:
        return "blocked"
    return "passed" if revision.read else "no-verdict"


def _tests(revision: Revision) -> Tests | None:
    """Programs were promised these four values, and null. `test_report` tells more."""
    if revision.tests is Tests.UNTESTED:
        return None
    return Tests.BROKEN if revision.tests is Tests.ALTERED else revision.tests


def _test_report(revision: Revision) -> Json | None:
    if revision.report is None:
        return None
    cannot_judge = revision.tests in (Tests.FAILED_BEFORE, Tests.NOT_RUN)
    return {"result": Tests.UNTESTED if cannot_judge else revision.tests, **asdict(revision.report)}


def _run(run: Tried | SeatRan) -> Json:
    return {"script": run.script, "commit": run.commit, "exit": run.code, "stopped": run.not_run or run.limit}


def _runs(objection: Objection, record: Record) -> list[Tried]:
    return [run for proof in objection.proofs for run in record.runs(proof.script)]


def _objection(objection: Objection, runs: Sequence[Tried]) -> Json:
    claim = objection.claim
    return {
        "id": objection.id,
        "severity": claim.severity,
        "path": claim.path,
        "line": claim.line,
        "title": claim.title,
        "text": claim.text,
        "round": objection.round,
        "state": objection.state,
        "proof": objection.proof and objection.proof.result,
        "located": claim.found,
        "who": points.who(claim) or None,
        "intended": objection.intended or None,
        "intended_in": objection.intended_in or None,
        "raised_as": objection.raised_as,
        "lowered": points.why_lowered(objection) or None,
        "found_by": objection.finder,
        "only_in_a_revision": objection.only_in_a_revision,
        "runs": [{**_run(run), "tests_of": run.tests_of} for run in without_repeats(runs)],
    }


def changed_file(file: ChangedFile) -> Json:
    return {
        "path": file.path,
        "old_path": file.old_path,
        "added": file.added,
        "removed": file.removed,
        "reviewed": file.unread is None,
        "skipped": file.unread,
    }
