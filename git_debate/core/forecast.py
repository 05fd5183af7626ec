"""What a seat's calls will take in tokens and money, from its past calls or else from a model of its tool loop."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from statistics import fmean, stdev

from msgspec import Struct

from git_debate.core.record import BYTES_PER_TOKEN
from git_debate.core.topic import SeatSpec
from git_debate.core.values import Usage

# These are assumed. Each pair is for a light call and for a heavy one.
REQUESTS_ON_CODE = (2, 12)
REQUESTS_ON_A_QUESTION = (1, 6)
OUTPUT_TOKENS = (500, 4000)  # with the model's reasoning
READ_TOKENS = 1500  # what each step of a tool loop adds to all later ones

# However alike its past calls were, a seat's next change or question is another one.
_LEAST_SPREAD = 1.5
_MOST_SPREAD = 3.0


class Basis(StrEnum):
    PAST = "past-calls"
    LOOP = "tool-loop"
    BRIEFS = "briefs"


class Range(Struct, frozen=True):
    low: float
    high: float

    def times(self, factor: float) -> "Range":
        return Range(self.low * factor, self.high * factor)


class PastCall(Struct, frozen=True):
    brief: int  # in bytes
    usage: Usage


class Work(Struct, frozen=True):
    """What is wanted of one seat."""

    seat: SeatSpec
    calls: float  # a share of the debate's, so it need not be whole
    brief: int  # the bytes of a usual one
    overhead: int | None  # the bytes that it adds to each request, if it has a tool loop
    requests: tuple[int, int]
    earlier_turns: float = 0  # that a usual call sends again, where the seat continues its conversation


class Forecast(Struct, frozen=True):
    work: Work
    basis: Basis
    tokens: Range  # in and out, for all its calls
    cost: Range | None
    past_calls: int = 0


def forecast(work: Work, past: Sequence[PastCall]) -> Forecast:
    if past:
        return _from_past_calls(work, past)
    light, heavy = (_modelled_call(work, *each) for each in zip(work.requests, OUTPUT_TOKENS, strict=True))
    tokens = Range(sum(light), sum(heavy)).times(work.calls)
    low, high = _price(work.seat, *light), _price(work.seat, *heavy)
    cost = None if low is None or high is None else Range(low, high).times(work.calls)
    return Forecast(work, Basis.BRIEFS if work.overhead is None else Basis.LOOP, tokens, cost)


def total(ranges: Iterable[Range]) -> Range:
    parts = list(ranges)
    return Range(sum(part.low for part in parts), sum(part.high for part in parts))


def _modelled_call(work: Work, requests: int, output: int) -> tuple[float, float]:
    """The tokens in and out. Each request of a tool loop holds all that came before it."""
    brief = work.brief / BYTES_PER_TOKEN
    if work.overhead is None:
        return brief, output
    one_turn = brief + READ_TOKENS * (requests - 1) + output
    first_request = work.overhead / BYTES_PER_TOKEN + work.earlier_turns * one_turn + brief
    return sum(first_request + READ_TOKENS * step for step in range(requests)), output


def _from_past_calls(work: Work, past: Sequence[PastCall]) -> Forecast:
    fixed = work.overhead or 0
    # A longer brief is sent again with each request, so the input grows as the first request does.
    inputs = [(call.usage.input_tokens or 0) * (fixed + work.brief) / (fixed + call.brief) for call in past]
    outputs = [call.usage.output_tokens or 0 for call in past]
    sizes = [sent + received for sent, received in zip(inputs, outputs, strict=True)]
    usual = fmean(sizes)
    variation = stdev(sizes) / usual if len(sizes) > 1 else 1.0
    spread = min(max(1 + variation, _LEAST_SPREAD), _MOST_SPREAD)
    calls = Range(work.calls / spread, work.calls * spread)

    price = _price(work.seat, fmean(inputs), fmean(outputs))
    paid = [call.usage for call in past if call.usage.cost_usd is not None]
    if price is None and paid:
        paid_tokens = sum((usage.input_tokens or 0) + (usage.output_tokens or 0) for usage in paid)
        price = usual * sum(usage.cost_usd or 0 for usage in paid) / paid_tokens
    cost = None if price is None else calls.times(price)
    return Forecast(work, Basis.PAST, calls.times(usual), cost, len(past))


def _price(seat: SeatSpec, sent: float, received: float) -> float | None:
    if seat.input_price is None or seat.output_price is None:
        return None
    return (sent * seat.input_price + received * seat.output_price) / 1e6
