"""`status --json`. Its keys are a promise: add to them, and never rename or remove one."""

from msgspec.structs import asdict

from git_debate.app.status import Found, Status
from git_debate.app.under_way import UnderWay
from git_debate.reports import json_result
from git_debate.reports.fault_lines import faults_of
from git_debate.reports.json_result import Json


def status_json(status: Status) -> Json:
    ahead, failure = status.outlook, status.failure
    step = status.next_step(at_a_terminal=False)
    secrets_last = sorted(status.found, key=lambda found: found.fault.is_secret)
    return {
        "schema": json_result.SCHEMA,
        "branch": ahead.change.branch,
        "base": ahead.change.base,
        "head": ahead.change.head,
        "remote": ahead.remote,
        "push": ahead.push,
        "reviewing": status.is_being_reviewed,
        "blockers": [_blocker(found) for found in secrets_last],
        "unreviewed": ahead.unread,
        "skipped": [json_result.changed_file(file) for file in ahead.change.files if file.unread],
        "uncommitted": status.uncommitted,
        "hook": ahead.gated,
        "running": [_under_way(each) for each in status.running],
        "latest_review": json_result.result(status.latest) if status.latest else None,
        "background": status.reviews_commits,
        "background_error": failure and {"cause": failure.cause, "way_out": failure.way_out},
        "background_today": {
            "used": asdict(status.today.used),
            "limits": asdict(status.today.limits),
            "spent": status.today.spent is not None,
        },
        "next": step and step.command,
    }


def _blocker(found: Found) -> Json:
    fault = found.fault
    if found.blocker is None:
        return {**json_result.secret(fault.objection.claim), "fixed_in": None}
    return {**json_result.blocker(found.blocker, found.debate), "fixed_in": fault.fixed_in and fault.fixed_in.id}


def _under_way(each: UnderWay) -> Json:
    activity, record = each.activity, each.record
    return {
        "cause": activity.cause,
        "branch": activity.branch,
        "work_tree": activity.top,
        "since": round(each.since, 3),
        "waiting": each.is_waiting,
        "debate": record and record.id,
        "thinking": [{"key": call.key, "role": call.role, "seat": call.seat} for call in each.thinking],
        "scripts": [{"commit": run.commit, "test": run.test, "objections": run.objections} for run in each.scripts],
        "blockers": [fault.id for fault in faults_of(record)] if record else [],
        "usage": record and json_result.result(record)["usage"],
    }
