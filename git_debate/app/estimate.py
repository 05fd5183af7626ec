"""--estimate: what a debate would take. It calls nobody and runs nothing."""

from statistics import fmean

from msgspec import Struct
from msgspec.structs import replace

from git_debate.core.diffs import size
from git_debate.core.events import Opened
from git_debate.core.record import Record
from git_debate.core.replay import Ask, replay
from git_debate.core.topic import Topic
from git_debate.core.values import Given
from git_debate.formats import expected_calls, rules_of
from git_debate.repo.git import Repository
from git_debate.reports.briefs import brief
from git_debate.turns.diffs import Diffs, shown_change

_REPLY_BYTES = 2000  # a guess at what each earlier reply adds to a later brief
_NARROW_BYTES = 6000  # and at a brief that holds only what is in dispute


class Estimate(Struct, frozen=True):
    """Each triple is the least, the expected and the most."""

    topic: Topic
    calls: tuple[int, ...] = (0, 0, 0)
    sent: tuple[int, ...] = (0, 0, 0)
    judged_by: str | None = None


def estimate(repo: Repository, topic: Topic, given: Given) -> Estimate:
    briefs = first_briefs(repo, topic, given)
    each = int(fmean(briefs)) if topic.is_review else briefs[0] + 2 * _REPLY_BYTES
    calls = expected_calls(topic)
    least, expected, most = (each * number for number in calls)
    if topic.is_review:
        # The shortest debate has a dispute after its first round, if anything. Any other turn may be a whole reading.
        least = min(least, sum(briefs) + _NARROW_BYTES * max(calls[0] - len(briefs), 0))
    return Estimate(topic, calls, (least, expected, most))


def first_briefs(repo: Repository, topic: Topic, given: Given) -> list[int]:
    """Write the briefs with which the debate would open, and give their sizes."""
    opened = Opened(topic, given=replace(given, carried=()))
    asks = [ask for ask in replay(rules_of(topic), Record("", [opened])).asks if isinstance(ask, Ask)]
    diffs = Diffs(repo, topic)
    sizes = []
    for ask in asks:
        material = diffs.material(ask) if topic.is_review else shown_change(diffs, topic, ask)
        sizes.append(size(brief(topic, ask, material)))
    return sizes
