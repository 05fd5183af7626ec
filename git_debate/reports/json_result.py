"""The JSON result. Its keys are a promise: add to them, and never rename or remove one."""

from collections.abc import Sequence

from git_debate.core.events import Moved, Started, Tried
from git_debate.core.record import Record
from git_debate.core.topic import ChangedFile, Role, Topic
from git_debate.core.values import Objection, Usage
from git_debate.reports.next_step import next_step

SCHEMA = 1
Json = dict[str, object]


def result(record: Record) -> Json:
    topic, outcome, spending = record.topic, record.outcome, record.spending()
    change, recalled = record.recalled_for or topic.change, record.recalled_for is not None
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
        "cached": recalled,
        "since": topic.since,
        "seats": _seats(topic),
        "objections": [_objection(objection, record) for objection in record.tally.objections],
        "files": [_file(file) for file in record.files],
        "revisions": [
            {
                "commit": commit.id,
                "objections": commit.objections,
                "accepted": revision.accepted,
                "tests": revision.tests,
            }
            for revision in record.tally.revisions
            for commit in revision.commits
        ],
        "applied": record.applied and record.applied.commit,
        "questions": [{"role": question.asker, "text": question.text} for question in outcome.questions],
        "waiting": [
            {"key": w.key, "role": w.role, "round": w.round, "brief": f"{record.path or record.folder}/{w.brief}"}
            for w in outcome.waiting
        ],
        "moves": [_move(move, started) for started, move in record.moves],
        "usage": {"calls": 0 if recalled else spending.calls, **_usage(Usage() if recalled else spending.usage)},
        "next": next_step(record).command,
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
        "files": [_file(file) for file in files],
        "revisions": [],
        "applied": None,
        "questions": [],
        "waiting": [],
        "moves": [],
        "usage": {"calls": 0, **_usage(Usage())},
        "next": None,
    }


def estimate(topic: Topic, calls: Sequence[int], sent: Sequence[int], judged_by: str | None) -> Json:
    names = ("min", "expected", "max")
    return {
        "schema": SCHEMA,
        "format": topic.format,
        "title": topic.title,
        "base": topic.change.base,
        "head": topic.change.head,
        "seats": _seats(topic),
        "files": [_file(file) for file in topic.change.files],
        "estimate": {
            "calls": dict(zip(names, calls, strict=True)),
            "bytes": dict(zip(names, sent, strict=True)),
            "parts": [len(topic.parts_of(index)) or 1 for index in range(len(topic.reviewers))],
            "judged_by": judged_by,
        },
    }


def _seats(topic: Topic) -> Json:
    return {role: [m.seat.name for m in members if not m.reserve] for role in Role if (members := topic.in_role(role))}


def _usage(usage: Usage) -> Json:
    return {"input_tokens": usage.input_tokens, "output_tokens": usage.output_tokens, "cost_usd": usage.cost_usd}


def _move(move: Moved, started: Started) -> Json:
    return {
        "key": move.key,
        "role": started.role,
        "seat": started.seat,
        "round": started.round,
        "seconds": move.seconds,
        "continued": move.conversation is not None and move.conversation.continued,
        **_usage(move.usage),
    }


def _run(run: Tried) -> Json:
    return {"script": run.script, "commit": run.commit, "exit": run.code, "stopped": run.not_run or run.limit}


def _objection(objection: Objection, record: Record) -> Json:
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
        "runs": [_run(run) for proof in objection.proofs for run in record.runs(proof.script)],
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
