"""The objections as SARIF 2.1.0."""

from collections.abc import Iterator, Mapping
from urllib.parse import quote

from git_debate import __version__
from git_debate.core.dismissals import covers
from git_debate.core.events import Ruled
from git_debate.core.record import Record
from git_debate.core.text import place, shown_path, visible
from git_debate.core.topic import Severity
from git_debate.core.values import Objection, State, Status
from git_debate.reports import points, run_lines, wording
from git_debate.reports.json_result import Json
from git_debate.reports.objections import came_with_a_fix, fingerprinted, head_lines, in_the_change, prose
from git_debate.reports.overview import overview
from git_debate.reports.public import public

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_RULES = {
    Severity.CRITICAL: ("error", "A critical objection, which blocks the change"),
    Severity.MAJOR: ("error", "A major objection, which blocks the change"),
    Severity.MINOR: ("warning", "A minor point: advice, which does not block the change"),
}


def sarif(record: Record, patches: Mapping[str, str], dismissed: bool = True) -> Json:
    """`dismissed` is off for a reader that ignores suppressions, and would show those objections as open."""
    record = public(record)
    outcome, change, lines = record.outcome, record.recalled_for or record.topic.change, head_lines(record, patches)
    results = [
        _result(objection, record, lines[objection.id], fingerprint)
        for objection, fingerprint in fingerprinted(record)
        if in_the_change(objection, record) or (dismissed and _is_suppressed(objection))
    ]
    rules = [
        {"id": _rule_id(severity), "shortDescription": {"text": text}, "defaultConfiguration": {"level": level}}
        for severity, (level, text) in _RULES.items()
    ]
    invocation = {
        "executionSuccessful": outcome.finished and outcome.reason != "malformed",
        "exitCode": outcome.exit_code,
        "toolExecutionNotifications": list(_notifications(record)),
    }
    facts = {"status": outcome.status, "decision": outcome.decision, "reason": outcome.reason}
    run = {
        "tool": {"driver": {"name": "git-debate", "version": __version__, "rules": rules}},
        "automationDetails": {"id": "git-debate/"},
        "invocations": [invocation],
        "results": results,
        "properties": {"debate": record.id, "base": change.base, "head": change.head, **facts},
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _is_suppressed(objection: Objection) -> bool:
    return objection.state is State.DISMISSED and not came_with_a_fix(objection)


def _rule_id(severity: Severity) -> str:
    return f"objection/{severity}"


def _message(*paragraphs: str | None) -> Json:
    """Even in plain text, SARIF reads braces as placeholders and `[a](b)` as a link."""
    text = visible("\n\n".join(filter(None, paragraphs)))
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "] (")}


def _result(objection: Objection, record: Record, line: int | None, fingerprint: str) -> Json:
    claim, proof = objection.claim, objection.proof
    path = claim.path if claim.path and not {"", ".", ".."} & set(claim.path.split("/")) else None
    # GitHub refuses a whole file for one result without a place.
    location = _location(path, line) if path else _location(record.files[0].path, None)
    origins = "; ".join(wording.origins(objection))
    lowered = points.why_lowered(objection)
    failure = run_lines.proved_by(objection, record)
    result: Json = {
        "ruleId": _rule_id(claim.severity),
        "ruleIndex": claim.severity.rank,
        "level": _RULES[claim.severity][0],
        "message": _message(
            claim.title or objection.id,
            prose(objection),
            None if path else f"Its place is {place(claim.path, claim.line) or 'the change as a whole'}.",
            f"Its proof is {wording.meaning(proof)}." if proof else None,
            failure and f"It fails with: {failure}",
            origins and f"{origins.capitalize()}.",
            lowered and f"The reviewer's reason: {lowered}",
            "An accepted revision fixes it, and is not applied yet." * (objection.state is State.RESOLVED),
        ),
        "locations": [location],
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},  # the one name that GitHub reads
        "properties": {"objection": objection.id, "state": objection.state, "proof": proof and proof.result},
    }
    if objection.state is State.DISMISSED:
        result["suppressions"] = [{"kind": "external", "status": "accepted", "justification": _why(objection, record)}]
    return result


def _location(path: str, line: int | None) -> Json:
    uri = quote(path.encode(errors="surrogateescape"))
    region = {"region": {"startLine": line}} if line else {}
    return {"physicalLocation": {"artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"}, **region}}


def _why(objection: Objection, record: Record) -> str:
    reasons = [d.reason for d in record.opened.given.dismissals if covers(d, objection.claim)]
    reasons += [event.ruling.text for event in record.of(Ruled) if objection.id in event.ruling.dismissed]
    return visible(next(filter(None, reversed(reasons)), "Dismissed by the referee."))


def _notifications(record: Record) -> Iterator[Json]:
    outcome = record.outcome
    if outcome.status is not Status.CONSENSUS:
        text = f"{outcome.status} ({outcome.reason}): {overview(record).headline}."
        yield {"level": "warning" if outcome.finished else "error", "message": _message(text)}
    if notice := wording.no_model_notice(record.topic):
        yield {"level": "note", "message": _message(notice)}
    for file in record.files:
        if file.skipped:
            message = _message(f"{shown_path(file.path)} was not reviewed: {file.skipped}.")
            yield {"level": "note", "message": message, "locations": [_location(file.path, None)]}
