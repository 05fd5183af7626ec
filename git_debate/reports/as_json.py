"""The JSON result. Its keys are a promise: add to them, and never rename or remove one."""

from collections.abc import Sequence

from git_debate.core.record import Record
from git_debate.core.topic import ChangedFile, Role
from git_debate.core.values import Objection
from git_debate.reports.wording import next_step

SCHEMA = 1
Json = dict[str, object]


def result(record: Record) -> Json:
    topic, outcome, spending = record.topic, record.outcome, record.spending()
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
        "base": topic.change.base,
        "head": topic.change.head,
        "seats": {Role.AUTHOR: [topic.author.name], Role.REVIEWER: [seat.name for seat in topic.reviewers]},
        "objections": [_objection(objection) for objection in record.tally.objections],
        "files": [_file(file) for file in record.files],
        "revisions": [
            {"commit": revision.commit, "objections": revision.objections, "accepted": revision.accepted}
            for revision in record.tally.revisions
        ],
        "questions": [{"role": question.role, "text": question.text} for question in outcome.questions],
        "waiting": [],
        "usage": {
            "calls": spending.calls,
            "input_tokens": spending.usage.input_tokens,
            "output_tokens": spending.usage.output_tokens,
            "cost_usd": spending.usage.cost_usd,
        },
        "next": next_step(record).command,
    }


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
        "seats": {},
        "objections": [],
        "files": [_file(file) for file in files],
        "revisions": [],
        "questions": [],
        "waiting": [],
        "usage": {"calls": 0, "input_tokens": None, "output_tokens": None, "cost_usd": None},
        "next": None,
    }


def _objection(objection: Objection) -> Json:
    claim = objection.claim
    return {
        "id": objection.id,
        "severity": claim.severity,
        "path": claim.path,
        "line": claim.line,
        "title": claim.title,
        "state": objection.state,
        "proof": "not-run" if claim.proof else None,
        "located": claim.found,
    }


def _file(file: ChangedFile) -> Json:
    return {
        "path": file.path,
        "old_path": file.old_path,
        "added": file.added,
        "removed": file.removed,
        "reviewed": file.skipped is None,
        "skipped": file.skipped,
    }
