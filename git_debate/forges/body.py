"""The text of the comment: the verdict, the objections with their proofs, and as much of the rest as fits."""

from collections.abc import Iterable, Iterator, Sequence

from git_debate.core.record import Record
from git_debate.core.text import count, place, shown_path
from git_debate.core.values import Objection, State
from git_debate.forges.text import block, folded, length, words
from git_debate.reports import wording
from git_debate.reports.html import Patches
from git_debate.reports.markdown import code
from git_debate.reports.objections import prose
from git_debate.reports.rounds import rounds

MAX_CHARACTERS = 60_000  # GitHub's limit is 65,536; the rest is for the marker, the folds and the last line
_MAX_LISTED = 20


class _Room:
    def __init__(self) -> None:
        self.left, self.short = MAX_CHARACTERS, False

    def take(self, parts: Iterable[str], keep: int = 0) -> list[str]:
        """Whole parts while they fit, since a cut could leave a fence or a fold open."""
        taken = []
        for part in parts:
            if (needed := length(part) + 2) > self.left - keep:
                self.short = True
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
    # Every objection is named before any is given room for its proof.
    titles = room.take(map(title, record.objections), keep=5_000)
    folds = room.take(_details(o, record) for o in record.objections[: len(titles)])
    parts += ["### Objections"] * bool(record.objections)
    for index, line in enumerate(titles):
        parts += [line, *filter(None, folds[index : index + 1])]
    parts += [f"And {len(record.objections) - len(titles):,} more."] * (len(titles) < len(record.objections))
    parts += room.take(_revisions(record, patches))
    if turns := room.take(_transcript(record)):
        parts.append(folded("Transcript", *turns))
    last = f"Some of it did not fit here. All of it is in the debate's folder, {code(record.id)}."
    return "\n\n".join([*parts, *[last] * room.short])


def title(objection: Objection) -> str:
    claim = objection.claim
    state = "fixed by a revision" if objection.state is State.RESOLVED and objection.revision else objection.state
    where = f" {code(place(claim.path, claim.line)[-300:])}" if claim.path else ""
    return f"**{objection.id}, {claim.severity}, {state}:**{where} {words(claim.title)}{wording.remark(objection)}"


def evidence(objection: Objection, record: Record) -> Iterator[str]:
    if text := prose(objection):
        yield block(text, 2_000)
    if proof := objection.proof:
        yield f"Its proof is {words(wording.meaning(proof), 600)}."
        yield block(proof.script, 2_000, "sh")
        for run in record.runs(proof.script)[:6]:
            yield f"On {wording.where(run, record.topic)}: {words(wording.ending(run))}."
            if run.output.strip() and not run.passed:
                yield block(wording.tail(run.output, 600), 700)


def _details(objection: Objection, record: Record) -> str:
    parts = list(evidence(objection, record))
    for argument in objection.arguments[-4:]:
        parts.append(f"Round {argument.round}, {argument.role}: **{argument.response.word}**")
        parts += [block(argument.response.text, 800)] if argument.response.text else []
    return folded("Arguments and proof" if objection.proof else "Arguments", *parts) if parts else ""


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
    reviewers = ", ".join(code(seat.name[:80]) for seat in topic.reviewers)
    yield (
        f"{code(topic.change.base[:12] + '..' + topic.change.head[:12])} ({wording.size(topic)}), "
        f"defended by {code(topic.author.name[:80])} against {reviewers}: "
        f"{count(record.rounds, 'round')}, {words(wording.spent(record.spending()))}."
    )
    if equal := record.recalled_for:
        yield f"It stands for {code(equal.head[:12])}, which makes the same change."
    yield from (f"Note: {words(notice, 600)}" for notice in topic.notices[:_MAX_LISTED])
    if unread := [file for file in record.files if file.skipped]:
        listed = [f"{code(shown_path(file.path)[-200:])} ({words(file.skipped or '')})" for file in unread]
        more = f" and {len(unread) - _MAX_LISTED:,} more" if unread[_MAX_LISTED:] else ""
        yield f"**Not reviewed:** {', '.join(listed[:_MAX_LISTED])}{more}."


def _revisions(record: Record, patches: Patches) -> Iterator[str]:
    if made := wording.revisions(record):
        lines = [f"- {code(commit.id[:12])} for {', '.join(commit.objections)}: {state}" for commit, state in made]
        yield "\n".join(["### Revisions\n", *lines])
    if patches.revised:
        yield folded("What they change", block("".join(text for _, text in patches.revised), 10_000, "diff"))


def _transcript(record: Record) -> Iterator[str]:
    for number, turns in rounds(record).items():
        for turn in turns:
            said = [block(turn.text, 6_000)] if turn.text else []
            yield "\n\n".join([f"#### Round {number}: {words(turn.who)}", *said, *map(words, turn.notes[:10])])
