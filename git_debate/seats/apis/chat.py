"""A conversation with a model, in no API's own words."""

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
