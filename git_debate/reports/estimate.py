"""A forecast of tokens and money in words, with what was measured and what was assumed. It is plain text."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from git_debate.core.forecast import OUTPUT_TOKENS, READ_TOKENS, Basis, Forecast, Range, total
from git_debate.core.record import BYTES_PER_TOKEN
from git_debate.core.text import count, one_line
from git_debate.reports.notes import Json, in_words

_ASSUMED_OUTPUT = f"{OUTPUT_TOKENS[0]:,} to {OUTPUT_TOKENS[1]:,} tokens out"


def lines(usual: Sequence[Forecast], most: Sequence[Forecast]) -> Iterator[tuple[str, str]]:
    """Each with its label. The forecasts are for the usual number of calls, and for the most."""
    if not usual:
        yield "Tokens", "none with the usual calls"
        return
    tokens, cap = total(each.tokens for each in usual), total(each.tokens for each in most)
    at_most = f"; up to {_figure(cap.high)} with the most" if cap.high > tokens.high else ""
    yield "Tokens", f"{_tokens(tokens)} with the usual calls{at_most}"
    yield "Cost", _cost(usual, most)
    if len(usual) > 1:
        yield "By seat", "\n".join(map(_of_a_seat, usual))
    yield "Measured", "\n".join(["the first briefs", *filter(None, map(_measured, usual))])
    yield "Assumed", "\n".join(dict.fromkeys([f"{BYTES_PER_TOKEN} bytes to a token", *map(_assumed, usual)]))


def as_json(usual: Sequence[Forecast]) -> Json:
    costs = [each.cost for each in usual if each.cost]
    seats = [
        {
            "seat": each.work.seat.name,
            "calls": round(each.work.calls, 1),
            "tokens": _range_json(each.tokens, int),
            "cost_usd": _range_json(each.cost, float) if each.cost else None,
            "basis": each.basis.value,
            "past_calls": each.past_calls,
        }
        for each in usual
    ]
    return {
        "tokens": _range_json(total(each.tokens for each in usual), int),
        "cost_usd": _range_json(total(costs), float) if len(costs) == len(usual) else None,
        "by_seat": seats,
    }


def _range_json(figures: Range, kind: type[int] | type[float]) -> Json:
    return {"low": kind(_rounded(figures.low)), "high": kind(_rounded(figures.high))}


def _rounded(figure: float) -> Decimal:
    """To two digits, since no more are known."""
    return Decimal(f"{figure:.2g}")


def _figure(tokens: float) -> str:
    return f"{int(_rounded(tokens)):,}"


def _tokens(tokens: Range) -> str:
    return f"{_figure(tokens.low)} to {_figure(tokens.high)}"


def _dollars(cost: float) -> str:
    if 0 < cost < 0.01:
        return "under $0.01"
    return f"${_rounded(cost):,.{2 if cost < 10 else 0}f}"


def _money(cost: Range) -> str:
    return " to ".join(dict.fromkeys(map(_dollars, (cost.low, cost.high))))


def _name(forecast: Forecast) -> str:
    seat = forecast.work.seat
    return one_line(seat.name, 40)


def _cost(usual: Sequence[Forecast], most: Sequence[Forecast]) -> str:
    known = [each.cost for each in usual if each.cost]
    unknown = in_words(list(dict.fromkeys(_name(each) for each in usual if not each.cost)))
    way_out = "`input_price` and `output_price` in a seat's table give one."
    if not known:
        return f"No price is known. {way_out}"
    cost = total(known)
    if unknown:
        return f"{_money(cost)}, without {unknown}, for which no price is known. {way_out}"
    cap = total(each.cost for each in most if each.cost).high
    is_whole = all(each.cost for each in most)
    at_most = f"; up to {_dollars(cap)} with the most" if is_whole and cap > cost.high else ""
    return f"{_money(cost)} with the usual calls{at_most}"


def _of_a_seat(forecast: Forecast) -> str:
    calls = count(max(round(forecast.work.calls), 1), "call")
    cost = f", {_money(forecast.cost)}" if forecast.cost else ""
    return f"{_name(forecast)}: about {calls}, {_tokens(forecast.tokens)} tokens{cost}"


def _measured(forecast: Forecast) -> str:
    if forecast.basis is Basis.PAST:
        return f"{_name(forecast)}: what it used in {count(forecast.past_calls, 'earlier call')} in this clone"
    if forecast.work.overhead is None:
        return ""
    tokens = _figure(forecast.work.overhead / BYTES_PER_TOKEN)
    return f"{_name(forecast)}: {tokens} tokens of prompt and tools in each request, in the version that was tested"


def _assumed(forecast: Forecast) -> str:
    if forecast.basis is Basis.PAST:
        return "new calls are like the earlier ones, scaled to the brief"
    if forecast.basis is Basis.BRIEFS:
        uncounted = "what the program adds or reads" if forecast.work.seat.argv else "the excerpts of files"
        return f"{_name(forecast)}: one request a call and {_ASSUMED_OUTPUT}, not counting {uncounted}"
    few, many = forecast.work.requests
    return (
        f"a call is {few} to {many} requests, each with all before it and {READ_TOKENS:,} more tokens read; "
        f"{_ASSUMED_OUTPUT}; no discount for caching"
    )
