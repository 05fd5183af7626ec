"""What a brief shows of the code, outside a review."""

from git_debate.core.hunks import size
from git_debate.core.replay import Ask
from git_debate.core.topic import ChangedFile, Topic
from git_debate.reports.briefs import Material
from git_debate.turns.material import Diffs


def shown_change(diffs: Diffs, topic: Topic, ask: Ask) -> Material:
    """The change that a panel is about, or that a plan has made so far: whole files of it, as far as they fit."""
    if ask.work:  # a seat without tools is shown these, since it must quote what it edits
        return Material([ChangedFile(path, None, "M", None, None) for path in ask.work.paths], "")
    if not ask.whole_change or ask.commit == topic.change.base:
        return Material((), "")
    changed, room, texts = list(diffs.at(ask.commit).values()), topic.part_size, []
    for diff in changed:
        if size(diff.text) <= room:
            texts.append(diff.text)
            room -= size(diff.text)
    return Material([diff.file for diff in changed], "".join(texts), narrow=len(texts) < len(changed))
