"""Phrases that the terminal and the documents share. They are plain text: each caller escapes them."""

import re
import shlex
from dataclasses import dataclass

from git_debate.core.record import Record, Spending
from git_debate.core.text import count, place, shown_path
from git_debate.core.topic import ChangedFile, Preset, Role, Topic
from git_debate.core.values import Decision, Objection, State, Status, Tally

_PRESETS = {
    Preset.DEFAULT: "blind opening; an AGREE in round 1 does not bind",
    Preset.QUICK: "quick: no opening by the author; an AGREE in round 1 binds",
    Preset.CLASSIC: "classic: strict alternation; the reviewer reads the defence first",
}
SKIPPED = {
    "no-analyser": "no analyser covers it; searched for conflict markers and secrets only",
    "unreviewed": "no usable review was given",
}


@dataclass(frozen=True)
class NextStep:
    why: str
    command: str


def no_model_notice(topic: Topic) -> str | None:
    if not topic.seat(Role.REVIEWER).is_checks:
        return None
    if topic.author.is_checks:
        return "No model took part: this is static analysis by the built-in checks seat."
    return "No model reviewed this change: the reviewer is static analysis by the built-in checks seat."


def describe(objection: Objection) -> str:
    claim = objection.claim
    where = f"{place(claim.path, claim.line)} — " if claim.path else ""
    return f"{claim.severity}, {where}{claim.title}{remark(objection)}"


def remark(objection: Objection) -> str:
    if objection.state is State.OPEN and not objection.contested:
        return " (fix approved; its revision is not accepted yet)"
    return "" if objection.claim.found else " (place or quote not found)"


def changes(before: Tally, after: Tally) -> list[Objection]:
    """The objections that are new, or whose state or severity is."""
    known = {(o.id, o.state, o.claim.severity) for o in before.objections}
    return [o for o in after.objections if (o.id, o.state, o.claim.severity) not in known]


def file_line(file: ChangedFile) -> str:
    name = f"{shown_path(file.old_path)} → {shown_path(file.path)}" if file.old_path else shown_path(file.path)
    return name + (f" (+{file.added} -{file.removed})" if file.added is not None else "")


def size(topic: Topic) -> str:
    files = topic.change.files
    added, removed = sum(file.added or 0 for file in files), sum(file.removed or 0 for file in files)
    return f"{count(topic.change.commits, 'commit')}, {count(len(files), 'file')}, +{added:,} -{removed:,}"


def rules(topic: Topic) -> str:
    preset = "blind opening" if topic.preset is Preset.DEFAULT and topic.first_agree_binds else _PRESETS[topic.preset]
    return preset + ("" if topic.revise else "; no revisions")


def seat_line(topic: Topic, role: Role) -> str:
    seat = topic.seat(role)
    return seat.name + {"checks": " (no model)", "cmd": ""}.get(seat.kind, " (default speed tier)")


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{int(seconds // 60)} min {int(seconds % 60)} s"


def spent(spending: Spending, unknowns: bool = False) -> str:
    usage, parts = spending.usage, [count(spending.calls, "call")]
    if usage.input_tokens is not None and usage.output_tokens is not None:
        parts.append(f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out")
    elif unknowns:
        parts.append("tokens not reported")
    if usage.cost_usd is not None:
        parts.append(f"${usage.cost_usd:.4f}" if usage.cost_usd < 0.1 else f"${usage.cost_usd:.2f}")
    elif unknowns:
        parts.append("cost not reported")
    return ", ".join([*parts, f"{duration(spending.seconds)} in calls"])


def headline(record: Record) -> str:
    outcome, objections = record.outcome, record.tally.objections
    if outcome.status is Status.ESCALATED:
        return "the referee must decide"
    if outcome.status is not Status.CONSENSUS:
        return "this is not a pass"
    if outcome.decision is Decision.PASS:
        return "the change may go as it stands"
    if any(objection.blocker and objection.stands for objection in objections):
        return "changes are needed"
    return "changes are needed, and a revision makes them"


def _again(topic: Topic, reviewer: str | None = None) -> str:
    end = re.split(r"\.\.\.?", topic.change.target)[1:]
    moves = end and end[0] and not topic.change.head.startswith(end[0])
    words = ["git", "debate", "review", f"{topic.change.base[:12]}..{end[0] if moves else 'HEAD'}"]
    if reviewer:
        return shlex.join([*words[:3], f"{topic.change.base[:12]}..{topic.change.head[:12]}", "--reviewer", reviewer])
    words += ["--author", topic.author.name] if topic.author != topic.seat(Role.REVIEWER) else []
    return shlex.join([*words, "--reviewer", topic.seat(Role.REVIEWER).name])


def next_step(record: Record) -> NextStep:
    outcome, tally, name = record.outcome, record.tally, shlex.quote(record.id)
    if outcome.reason == "unreviewed":
        return NextStep("Have a model read it", _again(record.topic, reviewer="claude"))
    if outcome.reason == "running":
        return NextStep("Look again later", f"git debate show {name}")
    if outcome.status is Status.INCOMPLETE:
        return NextStep("Go on from where it stopped", f"git debate resume {name}")
    if outcome.status is Status.ESCALATED:
        disputed = [objection.id for objection in tally.objections if objection.contested]
        if outcome.questions or not disputed:
            why = "Answer" if outcome.questions else "Grant another round"
            return NextStep(why, f'git debate rule {name} -m "..."')
        flags = " ".join(f"--uphold {id_}" for id_ in disputed[:8])
        return NextStep("Uphold or --dismiss each open objection", f"git debate rule {name} {flags}")
    if (revision := tally.accepted) and revision.tree != record.topic.change.tree:
        standing = any(objection.blocker and objection.stands for objection in tally.objections)
        why = "Take the accepted revisions" + (", then fix the rest" if standing else "")
        why += ", if you want them" if outcome.decision is Decision.PASS else ""
        return NextStep(why, f"git cherry-pick --ff {record.topic.change.head[:12]}..{revision.commit[:12]}")
    if outcome.decision is Decision.PASS:
        return NextStep("Read the whole debate", f"git debate show {name} --format markdown")
    return NextStep("Fix the blockers, commit, and review again", _again(record.topic))
