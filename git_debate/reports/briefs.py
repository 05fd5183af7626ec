"""What a seat is told. A brief holds the topic, the diff and `ask.sees`, and nothing else of the debate."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from git_debate.core.replay import Ask
from git_debate.core.topic import ChangedFile, Topic
from git_debate.core.values import Objection
from git_debate.reports.rendering import render

# Up to this size a narrow round repeats the whole diff, which costs less than a seat's looking things up.
_SMALL_DIFF = 30_000


@dataclass
class Material:
    files: Sequence[tuple[ChangedFile, str]]  # each with its part of the patch, up to the commit under debate
    since: str = ""  # the patch from what this seat saw last
    transcript_file: Path | None = None
    diff_file: Path | None = None
    context: str | None = None  # for a seat without tools: the files that it cannot read for itself


def brief(topic: Topic, ask: Ask, material: Material) -> str:
    standing = [objection for objection in ask.sees.objections if objection.stands]
    whole = "".join(patch for _, patch in material.files)
    disputed = {objection.claim.path for objection in standing}
    narrow = not ask.whole_change and len(whole) > _SMALL_DIFF
    return render(
        f"briefs/{ask.prompt}",
        topic=topic,
        ask=ask,
        sees=ask.sees,
        standing=standing,
        opponent=_without_repeats(ask.sees.opponent, standing),
        closed=[objection for objection in ask.sees.objections if not objection.stands],
        files=[file for file, _ in material.files],
        diff="".join(patch for file, patch in material.files if file.path in disputed) if narrow else whole,
        narrow=narrow,
        material=material,
    )


def _without_repeats(move: str, standing: Sequence[Objection]) -> str:
    """A long passage that the brief gives under its objection is not sent a second time."""
    for objection in standing:
        for text in (objection.claim.text, *(argument.response.text for argument in objection.arguments[-2:])):
            if len(text) > 300:
                move = move.replace(text, f"(given above, under {objection.id})")
    return move
