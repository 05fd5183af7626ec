"""Whether another call may be made. It is summed from the record, so it holds across runs."""

from git_debate.core.record import Record
from git_debate.core.text import count
from git_debate.core.topic import SeatSpec
from git_debate.core.values import Usage


def overspent(record: Record) -> tuple[str, str] | None:
    """The flag of a budget that is spent, and a sentence about it."""
    budget, spent = record.budget, record.spending()
    if budget.calls is not None and spent.calls >= budget.calls:
        return "--max-calls", f"The budget of {count(budget.calls, 'call')} is spent."
    if budget.tokens is not None and spent.tokens >= budget.tokens:
        about = "" if spent.usage.input_tokens is not None else "an estimated "
        return (
            "--max-tokens",
            f"The budget of {count(budget.tokens, 'token')} is spent: {about}{spent.tokens:,} were used.",
        )
    if budget.cost is not None and spent.cost >= budget.cost:
        return "--max-cost", f"The budget of ${budget.cost:g} is spent: ${spent.cost:.4f} was used."
    return None


def used_up(record: Record, more: Usage) -> bool:
    """Whether a call under way, having used this much, has spent the tokens or the money that was left."""
    budget, spent = record.budget, record.spending()
    tokens, cost = (
        spent.tokens + (more.input_tokens or 0) + (more.output_tokens or 0),
        spent.cost + (more.cost_usd or 0),
    )
    return (budget.tokens is not None and tokens >= budget.tokens) or (budget.cost is not None and cost >= budget.cost)


def priced(usage: Usage, seat: SeatSpec) -> Usage:
    """The user's own prices go before a CLI's, which are for its maker's server."""
    if seat.input_price is None or seat.output_price is None or None in (usage.input_tokens, usage.output_tokens):
        return usage
    cost = ((usage.input_tokens or 0) * seat.input_price + (usage.output_tokens or 0) * seat.output_price) / 1e6
    return Usage(usage.input_tokens, usage.output_tokens, round(cost, 8))
