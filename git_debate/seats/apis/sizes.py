"""Counting tokens without the model's tokenizer."""

import json
import re

from git_debate.seats.apis.chat import Prompt

_FRAME = 30  # what a chat template puts around a message
_SMALLEST_WINDOW = 1900
# Roughly where common tokenizers cut a text before they merge its bytes. A token seldom spans two such pieces.
_PIECE = re.compile(r"[^\w\n]?[^\W\d]+|\d{1,3}| ?[^\s\w]+\n*|\s+")


def most_tokens(text: str) -> int:
    """On the high side for code and prose. Many tokenizers give each digit a token."""
    data = text.encode(errors="replace")
    digits = len(data) - len(data.translate(None, b"0123456789"))
    return digits + (len(data) - digits + 2) // 3


def size(prompt: Prompt) -> int:
    said = [json.dumps(step.turn.message, ensure_ascii=False) for step in prompt.steps]
    tools = [json.dumps(tool.as_function) for tool in prompt.tools]
    return sum(most_tokens(text) + _FRAME for text in (*_given(prompt), *said, *tools))


def was_truncated(prompt: Prompt, counted: int, counted_before: int) -> bool:
    """Whether the server read less than was sent, by its own count for this turn and for the one before.

    A slightly low count may be careless counting, unless it is a round window or the turn before had more. One that is
    below any model's window is no count at all.
    """
    round_window = counted > 1000 and abs(counted - round(counted / 1024) * 1024) <= 8
    shrank = counted_before > max(counted, 1000)
    least = sum(len(_PIECE.findall(text)) for text in _given(prompt))
    return ((round_window or shrank) and counted < 0.9 * least) or _SMALLEST_WINDOW <= counted < least / 2


def _given(prompt: Prompt) -> list[str]:
    return [prompt.brief, *(result.text for step in prompt.steps for result in step.results)]
