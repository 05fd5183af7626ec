"""The text of the comment: the verdict, the objections with their proofs, and as much of the rest as fits."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from git_debate.core.record import Record
from git_debate.core.text import count, place, shown_path
from git_debate.core.topic import ChangedFile
from git_debate.core.values import Objection, State
from git_debate.forges.text import block, folded, length, words
from git_debate.reports import points, wording
from git_debate.reports.html import Patches
from git_debate.reports.markdown import code
from git_debate.reports.objections import prose, state_word
from git_debate.reports.rounds import rounds

MAX_CHARACTERS = 60_000  # GitHub's limit is 65,536; the rest is for the marker, the folds and the last line
_MAX_LISTED = 20


class _Room:
    """The characters that a comment has left."""

    def __init__(self) -> None:
        self.left = MAX_CHARACTERS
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


def not_reviewed(head: str, cause: str, way_out: str) -> str:
    said = f"{words(cause, 1000)} {words(way_out, 1000)}"
    return f"## Not reviewed: this is not a pass\n\n{said}\n\nCommit {code(head[:12])}."


def verdict(record: Record, patches: Patches, notes: Sequence[str] = ()) -> str:
    """`notes` are Markdown of the caller's own, and follow the verdict."""
    room = _Room()
    parts = room.take([*_opening(record), *notes, *_scope(record)])
    parts += _objections(record, room)
    parts += room.take(_revisions(record, patches))
    if turns := room.take(_transcript(record)):
        parts.append(folded("Transcript", *turns))
    if room.overflowed:
        parts.append(f"Some of it did not fit here. All of it is in the debate's folder, {code(record.id)}.")
    return "\n\n".join(parts)


def title(objection: Objection, record: Record) -> str:
    """With the facts that a reader must see without opening a fold."""
    claim = objection.claim
    is_fixed = objection.state is State.RESOLVED and objection.revision
    state = "fixed by a revision" if is_fixed else state_word(objection)
    text = f"**{objection.id}, {claim.severity}, {state}:**"
    if claim.path:
        where = place(claim.path, claim.line)
        text += f" {code(where[-300:])}"
    facts = [f"- {label}: {words(fact, 500)}" for label, fact in points.facts(objection, record)]
    return "\n".join([f"{text} {words(claim.title)}{wording.remark(objection)}", *facts])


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


def _opening(record: Record) -> Iterator[str]:
    outcome = record.outcome
    yield f"## {outcome.status}: {wording.headline(record)}"
    if notice := wording.no_model_notice(record.topic):
        yield f"**{notice}**"
    yield words(outcome.detail, 1_000)
    for question in outcome.questions[:5]:
        yield f"The {question.asker} asks:\n\n{block(question.text, 1_000)}"


def _scope(record: Record) -> Iterator[str]:
    topic = record.topic
    commits = code(f"{topic.change.base[:12]}..{topic.change.head[:12]}")
    author = code(topic.author.name[:80])
    reviewers = ", ".join(code(seat.name[:80]) for seat in topic.reviewers)
    spent = words(wording.spent(record.spending()))
    yield (
        f"{commits} ({wording.size(topic)}), defended by {author} against {reviewers}: "
        f"{count(record.rounds, 'round')}, {spent}."
    )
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


def _objections(record: Record, room: _Room) -> list[str]:
    groups = points.grouped(record)
    objections = groups.all
    headings = {group[0].id: heading for heading, group in groups.headed}
    # Every objection is named before any is given room for its proof.
    titles = room.take((title(objection, record) for objection in objections), reserve=5_000)
    named = objections[: len(titles)]
    folds = room.take(_details(objection, record) for objection in named)

    parts = []
    for objection, (line, fold) in zip(named, zip_longest(titles, folds, fillvalue=""), strict=True):
        if objection.id in headings:
            parts.append(f"### {headings[objection.id]}")
        parts.append(line)
        if fold:
            parts.append(fold)
    unnamed = len(objections) - len(named)
    if unnamed:
        parts.append(f"And {unnamed:,} more.")
    return parts


def _details(objection: Objection, record: Record) -> str:
    parts = list(evidence(objection, record))
    for argument in objection.arguments[-4:]:
        response = argument.response
        role = "" if response.merged else f", {argument.role}"
        parts.append(f"Round {argument.round}{role}: **{points.said(argument, objection, record)}**")
        if response.text:
            parts.append(block(response.text, 800))
    if not parts:
        return ""
    summary = "Arguments and proof" if objection.proof else "Arguments"
    return folded(summary, *parts)


def _revisions(record: Record, patches: Patches) -> Iterator[str]:
    if tested := wording.tested(record):
        yield f"The test command {words(tested, 1000)}."
    if revisions := wording.revisions(record):
        lines = ["### Revisions", ""]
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
