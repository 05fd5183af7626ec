"""The text of the comment: whether the change may go, its faults, the one command, and as many details as fit."""

from collections.abc import Iterable, Iterator, Sequence

from git_debate.core.record import Record
from git_debate.core.text import shown_path
from git_debate.core.topic import ChangedFile
from git_debate.core.values import Dismissal, Objection
from git_debate.forges.steps import Run, exact_fix, next_step
from git_debate.forges.text import block, folded, length, words
from git_debate.reports import spending, wording
from git_debate.reports.fault_lines import ReadyFix
from git_debate.reports.html import Patches
from git_debate.reports.markdown import code
from git_debate.reports.objections import prose
from git_debate.reports.overview import Overview, Point, overview
from git_debate.reports.public import public
from git_debate.reports.rounds import rounds

MAX_CHARACTERS = 60_000  # GitHub's limit is 65,536; the rest is for the marker, the folds and the last line
_MAX_LISTED = 20
_MAX_HEADING = 120


class _Room:
    """The characters that a comment has left."""

    def __init__(self, used: int) -> None:
        self.left = MAX_CHARACTERS - used
        self.overflowed = False

    def take(self, parts: Iterable[str], reserve: int = 0) -> list[str]:
        """Whole parts while they fit, since a cut could leave a fence or a fold open."""
        taken = []
        for part in parts:
            needed = length(part) + len("\n\n")
            if needed > self.left - reserve:
                self.overflowed = True
                break
            self.left -= needed
            taken.append(part)
        return taken


def not_reviewed(head: str, cause: str, way_out: str, then: str = "") -> str:
    said = f"{words(cause, 1000)} {words(way_out, 1000)} {then}".rstrip()
    return f"## Not reviewed: this is not a pass\n\n{said}\n\nCommit {code(head[:12])}."


def verdict(
    record: Record,
    patches: Patches,
    caveats: Sequence[str] = (),
    run: Run | None = None,
    used: int = 0,
    ready_fix: ReadyFix | None = None,
) -> str:
    """`caveats` are Markdown of the caller's own, and follow the first sentences. `used` is room that it needs."""
    patches = patches.public(record)
    record = public(record)
    summary = overview(record, ready_fix)
    room = _Room(used)
    opening = room.take([*_opening(summary, record), *caveats])
    step = room.take([*_questions(record), *filter(None, [next_step(record, patches, run)])])
    scope = room.take(_scope(record, run))
    # Every objection is named before any is given room for its proof.
    parts = [*opening, *_listed(summary.faults, room), *step]
    for heading, group in summary.groups:
        parts += [f"### {heading}", *_listed(group, room)]
    parts += ["### Details", *scope]
    parts += room.take(filter(None, (_details(point, record) for point in summary.points)))
    is_in_the_step = bool(step) and bool(fix := exact_fix(record, patches)) and fix in step[-1]
    parts += room.take(_fixes(record, Patches() if is_in_the_step else patches))
    if turns := room.take(_transcript(record)):
        parts.append(folded("Transcript", *turns))
    if room.overflowed:
        parts.append(f"Some of it did not fit here. All of it is in the debate's folder, {code(record.id)}.")
    return "\n\n".join(parts)


def dismissed_earlier(dismissals: Sequence[Dismissal]) -> list[str]:
    if not dismissals:
        return []
    lines = [f"- {code(shown_path(each.path)[-200:])}: {words(each.title)}" for each in dismissals[:_MAX_LISTED]]
    if unnamed := len(dismissals) - len(lines):
        lines.append(f"- And {unnamed:,} more.")
    return ["**Dismissed by an earlier ruling, and still in the code:**", "\n".join(lines)]


def title(point: Point, numbered: bool = True) -> str:
    """What happens and to whom, and below that the facts that a reader must see without opening a fold.

    A number holds for one debate, so a comment that outlasts the debate must not have it.
    """
    label = f"**{point.id}**" if numbered else "**Fault**" if point.objection.blocker else "**Advice**"
    where = f" {code(point.place[-300:])}" if point.place else ""
    hurt = f" Who: {words(point.who, 500).removesuffix('.')}." if point.who else ""
    line = f"{label}{where}: {words(point.title).removesuffix('.')}.{hurt} ({words(point.state)})"
    facts = [f"  - {label}: {words(fact, 500)}" for label, fact in point.facts]
    return "\n".join([line, *facts])


def evidence(objection: Objection, record: Record) -> Iterator[str]:
    if text := prose(objection):
        yield block(text, 2_000)
    if proof := objection.proof:
        yield f"Its proof is {words(wording.meaning(proof), 600)}."
        if proof.setup:
            yield block(proof.setup, 1_000, "sh")
        yield block(proof.body, 2_000, "sh")
        for run in [run for run in record.runs(proof.script) if not wording.again(run)][:6]:
            yield f"On {wording.where(run, record.topic)}: {words(wording.ending(run))}."
            if run.output.strip() and not run.passed:
                tail = wording.tail(run.output, 600)
                yield block(tail, 700)


def _opening(summary: Overview, record: Record) -> Iterator[str]:
    # A failure's cause can be too long for a heading.
    if len(summary.headline) > _MAX_HEADING:
        yield f"## {summary.answer}"
        yield words(summary.why[0].upper() + summary.why[1:], 1_000)
    else:
        yield f"## {words(summary.headline)}"
    if summary.more:
        yield words(" ".join(summary.more), 1_000)
    if notice := wording.no_model_notice(record.topic):
        yield f"**{notice}**"


def _questions(record: Record) -> Iterator[str]:
    for question in record.outcome.questions[:5]:
        yield f"The {question.asker} asks:\n\n{block(question.text, 1_000)}"


def _listed(points: Sequence[Point], room: _Room) -> list[str]:
    lines = room.take((f"- {title(point)}" for point in points), reserve=5_000)
    if unnamed := len(points) - len(lines):
        lines.append(f"- And {unnamed:,} more.")
    return ["\n".join(lines)] if lines else []


def _scope(record: Record, run: Run | None) -> Iterator[str]:
    topic = record.topic
    commits = code(f"{topic.change.base[:12]}..{topic.change.head[:12]}")
    author = code(topic.author.name[:80])
    reviewers = ", ".join(code(seat.name[:80]) for seat in topic.reviewers)
    spent = words(spending.spent(record)).removesuffix(".")
    yield f"{commits} ({wording.size(topic)}), defended by {author} against {reviewers}. {spent}."
    if run and run.has_artifact:
        yield f"[The run]({run.url}) has the whole debate as an artifact."
    if equal := record.recalled_for:
        yield f"It stands for {code(equal.head[:12])}, which makes the same change."
    for notice in topic.notices[:_MAX_LISTED]:
        yield f"Note: {words(notice, 600)}"
    skipped = [file for file in record.files if file.skipped]
    if skipped:
        yield _skipped_files(skipped)


def _skipped_files(files: Sequence[ChangedFile]) -> str:
    listed = []
    for file in files[:_MAX_LISTED]:
        path = code(shown_path(file.path)[-200:])
        reason = words(file.skipped or "")
        listed.append(f"{path} ({reason})")
    unlisted = len(files) - len(listed)
    more = f" and {unlisted:,} more" if unlisted else ""
    return f"**Not reviewed:** {', '.join(listed)}{more}."


def _details(point: Point, record: Record) -> str:
    parts = list(evidence(point.objection, record))
    for said, text in point.arguments[-4:]:
        parts.append(f"**{said}**")
        if text:
            parts.append(block(text, 800))
    if not parts:
        return ""
    summary = "arguments and proof" if point.objection.proof else "arguments"
    return folded(f"{point.id}: {summary}", *parts)


def _fixes(record: Record, patches: Patches) -> Iterator[str]:
    if tested := wording.tested(record):
        yield f"The test command {words(tested, 1000)}."
    if revisions := wording.revisions(record):
        lines = ["Fixes that were made:", ""]
        for commit, state in revisions:
            lines.append(f"- {code(commit.id[:12])} {words(wording.purpose(commit))}: {words(state, 1000)}")
        yield "\n".join(lines)
    if patches.revised:
        diff = "".join(text for _, text in patches.revised)
        yield folded("What they change", block(diff, 10_000, "diff"))


def _transcript(record: Record) -> Iterator[str]:
    for number, turns in rounds(record).items():
        for turn in turns:
            parts = [f"#### Round {number}: {words(turn.who)}"]
            if turn.text:
                parts.append(block(turn.text, 6_000))
            parts += [words(note) for note in turn.notes[:10]]
            yield "\n\n".join(parts)
