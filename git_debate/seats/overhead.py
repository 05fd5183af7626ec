"""What a seat sends with every request beside the brief: its own system prompt and its tools' definitions.

The figures are bytes of a reviewer's first request. tests/seats/agents/test_overhead.py measures them again.
"""

from git_debate.core.topic import SeatSpec
from git_debate.seats.apis import APIS

AGENT_BYTES = {
    "claude": 15_000,
    "codex": 47_000,
    "gemini": 34_000,
    "opencode": 15_000,
    "grok": 19_000,
    "copilot": 13_000,
}
HTTP_TOOL_BYTES = 2_500


def overhead(seat: SeatSpec) -> int | None:
    """None for a seat that has no tool loop, or none that is known."""
    if seat.kind in APIS:
        return None if seat.tools is False else HTTP_TOOL_BYTES
    return AGENT_BYTES.get(seat.kind)
