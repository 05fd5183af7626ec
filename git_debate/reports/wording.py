"""Phrases that the terminal and the documents share. They are plain text: each caller escapes them."""

from collections.abc import Iterable, Sequence

from git_debate.core.events import Moved, SeatRan, Started, Tried
from git_debate.core.record import Record, Spending
from git_debate.core.running import Running
from git_debate.core.source_text import has_a_proof_of_fixes
from git_debate.core.suites import listed
from git_debate.core.text import count, one_line, place, shown_path
from git_debate.core.topic import Budget, ChangedFile, Preset, Proofs, Role, SeatSpec, Topic
from git_debate.core.values import (
    Commit,
    Finder,
    LedgerSnapshot,
    Objection,
    Proof,
    Result,
    Revision,
    State,
    Tests,
    Usage,
)
from git_debate.reports.objections import came_with_a_fix

GOES_ON = "The review goes on by itself, and nothing is lost."
_MAX_COMMANDS = 4
_PRESETS = {
    Preset.QUICK: "an AGREE in round 1 binds",
    Preset.THOROUGH: "thorough: blind opening; an AGREE in round 1 does not bind",
    Preset.CLASSIC: "classic: strict alternation; the reviewer reads the defence first",
}
_ENDINGS = {
    "planned": "the plan is written",
    "built": "the plan is built",
    "ruled": "the plan is built",
    "judged": "an answer is chosen",
    "baseline-won": "your old answer is the better one",
    "baseline-tied": "the new answer is no better than your old one",
}
SKIPPED = {
    "lfs": "a version of its content in Git LFS is not on this machine, or is larger than 1 MB",
    "submodule": "its commits are not on this machine, or their diff is too large",
    "outputs": "no cell of the notebook changes, only its outputs or metadata",
    "data": "a data file with a large diff",
    "cut": "it was read but for long runs of encoded data",
    "no-analyser": "no analyser covers it; searched for conflict markers and secrets only",
    "unreviewed": "no usable review was given",
}


def no_model_notice(topic: Topic) -> str | None:
    if not topic.reviewers or not all(seat.is_checks for seat in topic.reviewers):
        return None
    if topic.author.is_checks:
        return "No model took part: this is static analysis by the built-in checks seat."
    return "No model reviewed this change: the reviewer is static analysis by the built-in checks seat."


def notices_for_a_push(record: Record) -> list[str]:
    """A push takes no flags, so a notice about one is of no use there."""
    every = (no_model_notice(record.topic), *(() if record.cached else record.topic.notices))
    return [notice for notice in every if notice and "--no-cache" not in notice]


def describe(objection: Objection) -> str:
    claim = objection.claim
    where = f"{place(claim.path, claim.line)} — " if claim.path else ""
    return f"{claim.severity}, {where}{claim.title}{remark(objection)}"


def remark(objection: Objection) -> str:
    remarks = [f"proof: {objection.proof.result}"] if objection.proof else []
    remarks += doubts(objection)
    if objection.state is State.OPEN and not objection.contested:
        remarks.append("its fix is in a revision that is not accepted")
    return f" ({'; '.join(remarks)})" if remarks else ""


def doubts(objection: Objection) -> list[str]:
    """What sets it apart from an objection that the reviewer plainly made to the change."""
    found = origins(objection)
    if unclear := objection.claim.unclear:
        found.append(f"counted as major: {unclear.description}")
    if not objection.claim.found:
        found.append("place or quote not found")
    return found


def origins(objection: Objection) -> list[str]:
    """Where it comes from, if that is not simply the reviewer's reading of the change."""
    found = []
    if objection.finder is Finder.AUTHOR:
        found.append("reported by the author")
    if objection.only_in_a_revision:
        found.append("only in a fix, not in the change as submitted")
    elif came_with_a_fix(objection):
        found.append("raised against a fix")
    if objection.raised_as:
        found.append("made a blocker by the referee" if objection.blocker else f"lowered from {objection.raised_as}")
    return found


def part_played(started: Started) -> str:
    return "review of the fix" if started.reviews_a_fix else str(started.role)


def speaker(started: Started, topic: Topic) -> str:
    """Whose turn of a review it is."""
    name = part_played(started)
    if started.role is Role.REVIEWER and len(topic.reviewers or topic.cast) > 1 and not started.reviews_a_fix:
        name += f" {started.index + 1}"
    if started.part is not None:
        parts = topic.parts_of(started.index)  # a plan's own topic does not know those of its review
        name += f", part {started.part + 1}" + f" of {len(parts)}" * bool(parts)
    return name


def changes(before: LedgerSnapshot, after: LedgerSnapshot) -> list[Objection]:
    """The objections that are new, or whose state, severity or proof is."""

    def standing(o: Objection) -> tuple[object, ...]:
        return o.id, o.claim.title, o.shown_state, o.claim.severity, o.proof and (o.proof.script, o.proof.result)

    known = set(map(standing, before.objections))
    return [objection for objection in after.objections if standing(objection) not in known]


def revisions(record: Record) -> list[tuple[Commit, str]]:
    """Each commit that the author made, and what became of it."""
    tally, found = record.tally, []
    listed_last: tuple[str, ...] = ()
    for number, revision in enumerate(tally.revisions):
        offered = any(later.accepted for later in tally.revisions[number:])
        ran = revision.report.ran if revision.report and revision.tests is Tests.PASSED else ()
        tests = tests_of(record.topic, revision, as_before=len(ran) > 1 and ran == listed_last)
        listed_last = ran or listed_last
        for commit in revision.commits:
            named = tuple(objection for objection in tally.objections if objection.id in commit.objections)
            state = revision_state(revision, named, offered)
            # The tests ran once, on the tree at the end of the turn.
            found.append((commit, f"{state}; {tests}" if tests and commit is revision.commits[-1] else state))
    return found


def purpose(commit: Commit) -> str:
    """What follows a commit's id in a list of revisions."""
    subject = f' ("{commit.subject}")' if commit.subject else ""
    return f"for {', '.join(commit.objections)}{subject}"


def file_line(file: ChangedFile) -> str:
    name = f"{shown_path(file.old_path)} → {shown_path(file.path)}" if file.old_path else shown_path(file.path)
    return name + (f" (+{file.added} -{file.removed})" if file.added is not None else "")


def file_note(file: ChangedFile) -> str:
    """Why it is not read in full, if it is not."""
    if file.partly and not file.skipped:
        return f"{file.partly}, shown in part"
    return file.skipped or ""


def unread_files(files: Sequence[ChangedFile], most: int = 10) -> str:
    """Those that are not read in full, each with its reason."""
    named = [f"{shown_path(file.path)} ({file_note(file)})" for file in files if file.unread]
    more = f" and {len(named) - most:,} more" if len(named) > most else ""
    return ", ".join(named[:most]) + more


def size(topic: Topic) -> str:
    files = topic.change.files
    added, removed = sum(file.added or 0 for file in files), sum(file.removed or 0 for file in files)
    commits = f"{count(topic.change.commits, 'commit')}, " if topic.change.commits else ""
    return f"{commits}{count(len(files), 'file')}, +{added:,} -{removed:,}"


def rules(topic: Topic) -> str:
    is_cut_short = topic.preset is Preset.THOROUGH and topic.first_agree_binds
    preset = "blind opening" if is_cut_short else _PRESETS[topic.preset]
    return preset + ("" if topic.revise else "; no revisions")


def proving(topic: Topic) -> str:
    how = "without a sandbox" if topic.proofs is Proofs.UNSANDBOXED else "in the sandbox"
    own = f"; {own_runs(topic)}" if topic.seats_may_run else ""
    return f"run {how}{own}" if topic.runs_proofs else "not run"


def own_runs(topic: Topic) -> str:
    where = ", in the sandbox" if topic.proofs is Proofs.UNSANDBOXED or not topic.is_review else ""
    return f"a seat may make {count(topic.max_runs, 'run')} of its own in a turn{where}"


def testing(topic: Topic) -> str:
    """Which tests a review runs."""
    if topic.test:
        change = "the change must not break it, and " if topic.cross_checks else ""
        return f"`{topic.test}`: {change}a revision must pass it"
    if not (topic.test_budget and topic.revise):
        return "none are run"
    tested = [each for each in topic.subprojects if each.test]
    found = [f"`{each.test}`" + f" in {shown_path(each.folder)}" * bool(each.folder) for each in tested]
    if not found:
        return "none were found, so a fix is untested"
    more = f" and {len(found) - _MAX_COMMANDS} more" if found[_MAX_COMMANDS:] else ""
    return f"{', '.join(found[:_MAX_COMMANDS])}{more}, on each revision for up to {topic.test_budget:g} s"


def tested(record: Record) -> str | None:
    """How the user's test command came out on the change itself."""
    return f"`{record.topic.test}` {_TESTED[record.tally.tested]}" if record.tally.tested else None


def budget(limits: Budget, timeout: float | None = None) -> str:
    parts = [
        timeout and f"{timeout:g} s for each call",
        limits.calls is not None and count(limits.calls, "call"),
        limits.tokens is not None and count(limits.tokens, "token"),
        limits.cost is not None and f"${limits.cost:g}",
    ]
    return ", ".join(str(part) for part in parts if part)


def seat_line(seat: SeatSpec) -> str:
    if seat.kind in ("checks", "cmd", "me"):
        return seat.name + " (no model)" * seat.is_checks
    use = seat.kind + (f":{seat.model}" if seat.model else "")
    facts = [
        use != seat.name and use,
        seat.base_url and f"at {seat.base_url}",
        seat.effort and f"effort {seat.effort}",
        f"{'fast' if seat.fast else 'default speed'} tier",
        seat.search and "web search",
        seat.continues and "one conversation",
    ]
    return f"{seat.name} ({', '.join(str(fact) for fact in facts if fact)})"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    return f"{int(seconds // 60)} min {int(seconds % 60)} s"


def spent(spending: Spending, unknowns: bool = False) -> str:
    parts = [count(spending.calls, "call"), *usage(spending.usage, unknowns)]
    return ", ".join([*parts, f"{duration(spending.seconds)} in calls"])


def turn_usage(move: Moved) -> str:
    continued = move.conversation is not None and move.conversation.continued
    return ", ".join([*usage(move.usage), *["conversation continued"] * continued])


def usage(usage: Usage, unknowns: bool = False) -> list[str]:
    parts = []
    if usage.input_tokens is not None and usage.output_tokens is not None:
        parts.append(f"{usage.input_tokens:,} tokens in, {usage.output_tokens:,} out")
    elif unknowns:
        parts.append("tokens not reported")
    if usage.cost_usd is not None:
        parts.append(f"${usage.cost_usd:.4f}" if usage.cost_usd < 0.1 else f"${usage.cost_usd:.2f}")
    elif unknowns:
        parts.append("cost not reported")
    return parts


def headline(record: Record) -> str:
    """How a debate that is no review came to its result."""
    return _ENDINGS.get(record.outcome.reason, "they agree")


_RESULTS = {
    Result.REGRESSION: "it passes before the change, and fails as predicted after it",
    Result.REPRODUCED: "it fails as predicted, and does not pass before the change: new code, or an old fault",
    Result.NOT_REPRODUCED: "it passes, so it shows no fault",
    Result.BROKEN: "it says nothing about the code",
    Result.NOT_RUN: "it was not run",
}
_TESTS = {
    Tests.PASSED: "the test command passes",
    Tests.BROKEN: "it breaks the test command",
    Tests.ALTERED: "the test command passes only with the tests as it has them",
    Tests.FAILED_BEFORE: "the test command fails, as it did before",
    Tests.NOT_RUN: "the test command could not be run",
}
_DETECTED_TESTS = {
    Tests.PASSED: "it {passes}",
    Tests.BROKEN: "it breaks {broken}",
    Tests.ALTERED: "it changes or switches off tests that the head passes",
    Tests.UNTESTED: "untested",
}
_TESTED = {
    Tests.PASSED: "passes on the change",
    Tests.BROKEN: "passes on the base, and fails on the change",
    Tests.FAILED_BEFORE: "fails on the change, but does not pass on the base either",
    Tests.NOT_RUN: "could not be run, so the change is untested",
}


def meaning(proof: Proof) -> str:
    shows = _RESULTS[proof.result]
    if proof.confirmed and proof.on_head is False:
        shows = "it passes on the change as submitted, and fails as predicted on a fix"
    return f"{proof.result}: {shows}" + (f" ({proof.why.rstrip('.')})" if proof.why else "")


def setups(objections: Iterable[Objection]) -> dict[str, str]:
    """Each set-up that their proofs have, with the ids of those that share it."""
    sharing: dict[str, dict[str, None]] = {}
    for objection in objections:
        for proof in objection.proofs:
            if proof.setup:
                sharing.setdefault(proof.setup, {})[objection.id] = None
    return {setup: ", ".join(ids) for setup, ids in sharing.items()}


def where(run: Tried, topic: Topic) -> str:
    # A plan starts from no change, so its head is the base of what it builds.
    named = {topic.change.base: "the base", topic.change.head: "the base" if topic.format == "plan" else "the head"}
    place = f"{named.get(run.commit, 'revision')} {run.commit[:12]}"
    if run.tests_of:
        place += f" with the tests of {named.get(run.tests_of, run.tests_of[:12])}"
    return place


def place_of(run: SeatRan | Running, topic: Topic) -> str:
    return "its edited files" if run.edits else where(Tried("", run.script, run.commit), topic)


def again(run: Tried) -> str:
    """What follows its place if it is a repeat."""
    return " again" if run.again else ""


def ending(run: Tried | SeatRan) -> str:
    if run.not_run or run.limit:
        return run.limit or "not run"
    if isinstance(run, SeatRan) or not run.results:
        return f"exit {run.code}"
    passed, failed = len(run.results.passed), len(run.results.failed)
    return f"exit {run.code}, {count(passed, 'test')} passed" + f" and {failed:,} failed" * bool(failed)


def gist(script: str) -> str:
    """The start of a script on one line, without its comments."""
    commands = [line for line in script.split("\n") if not line.lstrip().startswith("#")]
    return one_line(" ".join(commands), 80)


def tail(output: str, most: int = 2000) -> str:
    """The end of it, which is where a failure is."""
    output = output.rstrip()
    return output if len(output) <= most else "…" + output[-most:]


def revision_state(revision: Revision, named: tuple[Objection, ...], offered: bool) -> str:
    unproved = [objection.id for objection in named if not has_a_proof_of_fixes(objection)]
    parts = ["accepted" if revision.accepted else "not accepted" + ", but a later one builds on it" * offered]
    if revision.accepted:
        parts += ["proved by running"] if not unproved else [f"the fix of {', '.join(unproved)} is unproved"]
    elif revision.failing:
        proofs = "proofs of {} have" if revision.failing[1:] else "proof of {} has"
        parts.append(f"the {proofs.format(', '.join(revision.failing))} not passed on it")
    if revision.faults:
        parts.append(f"all the commits of this turn are held back by {', '.join(revision.faults)}")
    elif revision.read is not None:
        parts.append("its blind review found no blocker" if revision.read else "its blind review has given no verdict")
    return "; ".join(parts)


def tests_of(topic: Topic, revision: Revision, as_before: bool = False) -> str | None:
    """What the tests said of it, and which of them ran."""
    report = revision.report
    if revision.tests is None:
        return None
    if topic.test or report is None:
        return ". ".join([_TESTS[revision.tests], *(report.without_the_fix if report else ())])
    passes = report.passes("the same commands" if as_before else "")
    result = _DETECTED_TESTS[revision.tests].format(passes=passes, broken=listed(report.broken))
    return " ".join([f"{result}.", *report.remarks]) if report.remarks else result
