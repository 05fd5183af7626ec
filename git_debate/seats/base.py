"""What every seat is given, and what it gives back."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import ClassVar, Protocol, Self
from urllib.parse import urlsplit

from msgspec import Struct, field

from git_debate.core.replay import Ask
from git_debate.core.topic import ChangedFile, SeatSpec
from git_debate.core.values import Conversation, Usage
from git_debate.keys import FORGE_TOKENS
from git_debate.process import Finished
from git_debate.secrets import without_keys


class RunTool(Protocol):
    """The seats' tool for running things, for one turn. However a seat reaches it, it has this name and behaviour."""

    @property
    def description(self) -> str: ...

    @property
    def schema(self) -> Mapping[str, object]:
        """The JSON Schema of its arguments."""

    def run(self, arguments: Mapping[str, object], abandoned: threading.Event | None = None) -> str:
        """What to tell the model, also of bad arguments or a spent bound. It is masked already.

        Safe to call from several threads. Raises Cancelled once the turn is stopped, or this one run is `abandoned`.
        """


class Linted(Struct, frozen=True):
    done: Finished
    read: frozenset[str]  # the files that it reports having analysed, from the top


class ProjectLinter(Protocol):
    """A linter of the project's own. Both runs raise CallFailed if it cannot be run, and give paths from `folder`."""

    @property
    def name(self) -> str: ...

    @property
    def folder(self) -> str: ...

    def may_read(self, path: str) -> bool: ...

    def on_head(self) -> Linted: ...

    def on_base(self) -> Linted | None: ...


class Call(Struct, frozen=True):
    ask: Ask
    brief: str
    checkout: Path
    notes: Path  # the folder of the files that the brief points to
    timeout: float
    stop: threading.Event
    files: tuple[ChangedFile, ...]
    base_checkout: Callable[[], AbstractContextManager[Path]]
    home: Path  # a private folder that is this role's for the whole debate
    bare_brief: Callable[[str], str]  # for a model without tools, given the context that stands in for them
    conversation: Conversation | None = None  # this role's latest, if the seat is to continue it
    key_variables: tuple[str, ...] = ()  # those that the debate's seats were configured to read
    spends_the_budget: Callable[[Usage], bool] = lambda _: False  # for a seat that can wind a long call up
    run_tool: RunTool | None = None
    is_foreign: bool = False  # the code is somebody else's, and may steer the seat
    linters: Iterable[ProjectLinter] = ()  # for the checks seat
    # The seat adds the checkout's paths that it alters for its program's sake, which a run must not take for edits.
    set_aside: set[str] = field(default_factory=set)

    @property
    def env(self) -> dict[str, str]:
        """Git's repository variables are gone from this process already (see `Repository.find`)."""
        withheld = FORGE_TOKENS if self.is_foreign else ()
        return {
            **{name: value for name, value in os.environ.items() if name not in withheld},
            "GIT_DEBATE_ROLE": self.ask.role,
            "GIT_DEBATE_ROUND": str(self.ask.round),
            "GIT_DEBATE_KEY": self.ask.key,
        }

    def env_keeping(self) -> dict[str, str]:
        """For a child that needs no key to a model."""
        return without_keys(self.env, self.key_variables)


class Reply(Struct, frozen=True):
    text: str
    usage: Usage = Usage()
    uncovered: tuple[str, ...] = ()  # changed files that this seat has no means to read
    conversation: Conversation | None = None
    notes: tuple[str, ...] = ()  # whole sentences for the user about how this reply came about, kept with the move


class Health(Struct, frozen=True):
    """What `doctor` says of a seat. Finding out costs no model call."""

    found: str | None  # the program or the server
    version: str | None = None
    ready: bool | None = None  # logged in, or has a key; None where only a call would tell
    problem: str | None = None
    way_out: str | None = None


class Seat(Protocol):
    def answer(self, call: Call) -> Reply:
        """Raises CallFailed, or Cancelled once `call.stop` is set."""


class Backend(ABC):
    """A kind of seat that has a model behind it."""

    options: ClassVar[frozenset[str]] = frozenset()  # the fields of SeatSpec that it honours, beyond model and prices
    needs_model: ClassVar[bool] = False
    reports_cost: ClassVar[bool] = False
    takes_run_tool: ClassVar[bool] = False  # whether it offers its model `Call.run_tool`

    @classmethod
    @abstractmethod
    def build(cls, spec: SeatSpec) -> Self:
        """Raises UsageError for a seat that cannot work, before any call is paid for."""

    @classmethod
    @abstractmethod
    def health(cls, spec: SeatSpec) -> Health: ...

    @classmethod
    @abstractmethod
    def account(cls, spec: SeatSpec) -> str:
        """Who gets the code, in one line: "api.openai.com, with the key in OPENAI_API_KEY".

        It is shown before every debate, so it comes from files and variables alone, and never raises. It may name a
        person, so it is only ever printed, and never stored or posted. It holds no key: see `server_name`.
        """

    @abstractmethod
    def answer(self, call: Call) -> Reply: ...

    def context_tokens(self) -> int | None:
        """The model's context, if the seat can find it out."""
        return None


def server_name(url: str) -> str:
    """The host and the port alone, since a password, a path or a query may each hold a key."""
    try:
        address = urlsplit(url if "://" in url else f"//{url}")
        host, port = address.hostname, address.port
    except ValueError:
        host = port = None
    if not host:
        return "an address that cannot be read"
    if ":" in host:
        host = f"[{host}]"
    return f"{host}:{port}" if port else host
