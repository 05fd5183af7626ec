"""--estimate: what a debate would take. It calls nobody and runs nothing."""

from collections import defaultdict
from statistics import fmean

from msgspec import Struct
from msgspec.structs import replace

from git_debate.app.past_usage import PastUsage
from git_debate.core.diffs import size
from git_debate.core.events import Opened
from git_debate.core.forecast import REQUESTS_ON_A_QUESTION, REQUESTS_ON_CODE, Forecast, Work, forecast
from git_debate.core.record import Record
from git_debate.core.replay import Ask, replay
from git_debate.core.topic import Member, Preset, Role, SeatSpec, Topic
from git_debate.core.values import Given
from git_debate.formats import expected_calls, rules_of
from git_debate.repo.git import Repository
from git_debate.reports.briefs import brief
from git_debate.seats.overhead import overhead
from git_debate.turns.diffs import Diffs, shown_change

_REPLY_BYTES = 2000  # a guess at what each earlier reply adds to a later brief
_NARROW_BYTES = 6000  # and at a brief that holds only what is in dispute
# The parts of a tournament's calls, in a hundred, that each role makes. They differ little between the modes.
_TOURNAMENT_SHARES = {Role.DEBATER: 46, Role.JUDGE: 25, Role.FINALIST: 21, Role.ATTACKER: 4, Role.SYNTHESIST: 4}


class Estimate(Struct, frozen=True):
    """Each triple is the least, the expected and the most."""

    topic: Topic
    calls: tuple[int, ...] = (0, 0, 0)
    sent: tuple[int, ...] = (0, 0, 0)
    judged_by: str | None = None
    usual: tuple[Forecast, ...] = ()  # for each seat with a model, with the expected calls
    most: tuple[Forecast, ...] = ()


def estimate(repo: Repository, topic: Topic, given: Given) -> Estimate:
    briefs = first_briefs(repo, topic, given)
    calls = expected_calls(topic)
    least, expected, most = (_usual_brief(topic, briefs, number) * number for number in calls)
    if topic.is_review:
        # The shortest debate has a dispute after its first round, if anything. Any other turn may be a whole reading.
        least = min(least, sum(briefs) + _NARROW_BYTES * max(calls[0] - len(briefs), 0))
    past = PastUsage(repo)

    def forecasts(number: int) -> tuple[Forecast, ...]:
        wanted = _work(topic, number, _usual_brief(topic, briefs, number))
        return tuple(forecast(work, past.calls(work.seat, topic)) for work in wanted)

    return Estimate(topic, calls, (least, expected, most), usual=forecasts(calls[1]), most=forecasts(calls[2]))


def _usual_brief(topic: Topic, briefs: list[int], calls: int) -> int:
    if topic.is_review:
        return int(fmean(briefs))
    # A panel's voice is shown all that has been said, which is half of the debate on average.
    replies = calls // 2 if topic.format == "panel" else 2
    return briefs[0] + replies * _REPLY_BYTES


def _work(topic: Topic, calls: int, brief_bytes: int) -> list[Work]:
    """For each seat that has a model, in however many roles it sits."""
    shares = _shares(topic, calls)
    whole = sum(share for _, share in shares)
    turns: dict[SeatSpec, list[float]] = defaultdict(list)
    for member, share in shares:
        if share and not (member.seat.is_checks or member.seat.is_me):
            turns[member.seat].append(calls * share / whole)
    requests = REQUESTS_ON_CODE if topic.is_review or topic.format == "plan" else REQUESTS_ON_A_QUESTION
    wanted = []
    for seat, numbers in turns.items():
        earlier = max(fmean(numbers) - 1, 0) / 2 if seat.continues else 0
        wanted.append(Work(seat, sum(numbers), brief_bytes, overhead(seat), requests, earlier))
    return wanted


def _shares(topic: Topic, calls: int) -> list[tuple[Member, float]]:
    """Each member with its weight in this many calls."""
    lead, *others = (member for member in topic.members if not member.reserve)
    if topic.format == "tournament":
        return [(each, _TOURNAMENT_SHARES[each.role] / len(topic.in_role(each.role))) for each in topic.members]
    if topic.is_review:
        readings = [len(topic.parts_of(index)) or 1 for index in range(len(others))]
        is_author_silent = topic.preset is Preset.QUICK and calls <= sum(readings)
        return [(lead, 0 if is_author_silent else 1), *zip(others, readings, strict=True)]
    if topic.format == "plan":
        # A debater opens, rebuts in each round and reviews. The author makes all other calls, and at least two.
        each = min(topic.rounds + 2, (calls - 2) / len(others))
    else:
        # All take turns, and the lead also sums up.
        each = (calls - 1) / (len(others) + 1)
    return [(lead, calls - each * len(others)), *((member, each) for member in others)]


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
