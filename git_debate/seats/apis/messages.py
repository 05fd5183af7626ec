"""A conversation with a model, in no API's own words."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from enum import Enum, auto

from msgspec import Struct

from git_debate.core.values import Usage
from git_debate.seats.apis.faults import broken, from_event

Json = dict[str, object]

WRAP_UP = "No more tool calls are possible in this turn. Write your final reply now, in the form that the brief gives."


class Tool(Struct, frozen=True):
    name: str
    description: str
    schema: Mapping[str, object]

    @property
    def as_function(self) -> Json:
        """The form that OpenAI and Ollama share."""
        function = {"name": self.name, "description": self.description, "parameters": self.schema}
        return {"type": "function", "function": function}


class ToolUse(Struct, frozen=True):
    id: str
    name: str
    arguments: object  # None if they were not JSON


class Result(Struct, frozen=True):
    use: ToolUse
    text: str
    failed: bool = False


class End(Enum):
    WHOLE = auto()
    LENGTH = auto()
    CONTEXT = auto()
    FILTER = auto()
    OTHER = auto()


class Turn(Struct, frozen=True):
    text: str
    uses: tuple[ToolUse, ...]
    end: End
    reason: str  # the server's own word for that end
    message: Json  # as the API wants it handed back, thinking included


class Step(Struct, frozen=True):
    turn: Turn
    results: tuple[Result, ...]


class Prompt(Struct, frozen=True):
    brief: str
    tools: tuple[Tool, ...] = ()
    steps: tuple[Step, ...] = ()
    last: bool = False  # whether the model must now reply, and call no tool


class Model(Struct, frozen=True):
    """What is known of a model. None is what nobody said."""

    context: int | None = None
    most_output: int | None = None
    tools: bool | None = None
    thinks: bool | None = None
    default_context: int | None = None  # a smaller one that the server was set up to use


class Reader(ABC):
    """Puts one response together. Its usage counts even if the response then breaks off."""

    usage = Usage()
    reason: str | None = None
    closed = False  # whether the API's own last event has come

    def read(self, events: Iterable[object]) -> Turn:
        for event in events:
            if isinstance(event, dict) and event.get("error"):
                raise from_event(event["error"])
            self.feed(event)
            if self.closed:
                break
        if not self.complete:
            raise broken()
        return self.turn()

    @property
    def complete(self) -> bool:
        return self.closed

    @abstractmethod
    def feed(self, event: object) -> None: ...

    @abstractmethod
    def turn(self) -> Turn: ...


def tokens(*figures: int | None) -> int | None:
    """Their sum. Servers that do not count send 0."""
    return sum(figure for figure in figures if figure and figure > 0) or None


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
