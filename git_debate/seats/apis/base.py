"""What the HTTP seats have in common. A subclass gives one API's words for a prompt and for a reply."""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterator
from typing import ClassVar, Self, TypeVar

import msgspec
from msgspec.structs import replace

from git_debate.core.errors import UsageError
from git_debate.core.topic import SeatSpec
from git_debate.core.values import Usage
from git_debate.seats.apis.endpoint import Endpoint, Vendor, find_endpoint
from git_debate.seats.apis.faults import Fault, Unreachable
from git_debate.seats.apis.http import TimeUp, Watch
from git_debate.seats.apis.messages import Json, Model, Prompt, Reader
from git_debate.seats.base import Backend, Call, Health, Reply

T = TypeVar("T")

LOOK_UP_SECONDS = 3


class Api(Backend):
    options = frozenset({"base_url", "api_key_env", "context", "max_output", "tools", "effort"})
    needs_model = True
    reports_cost = False  # only some gateways do, and a budget cannot rest on that

    vendor: ClassVar[Vendor]
    chat_path: ClassVar[str]

    def __init__(self, spec: SeatSpec, endpoint: Endpoint) -> None:
        self.spec, self.endpoint = spec, endpoint
        # What the server has taught us, so that the next turn need not learn it again.
        self.has_tools = spec.tools
        self.rejected: set[str] = set()
        self._model: Model | None = None

    @classmethod
    def build(cls, spec: SeatSpec) -> Self:
        return cls(spec, cls.locate(spec))

    @classmethod
    def locate(cls, spec: SeatSpec, suffix: str = "") -> Endpoint:
        usual = os.environ.get(cls.vendor.url_variable, "").strip() or cls.vendor.url
        return find_endpoint(spec, cls.vendor, usual, suffix)

    @classmethod
    def health(cls, spec: SeatSpec) -> Health:
        try:
            seat = cls.build(spec)
        except UsageError as error:
            return Health(None, None, False, error.cause.removesuffix("."), error.way_out.removesuffix("."))
        try:
            return seat.examine(Watch(LOOK_UP_SECONDS))
        except TimeUp:
            return seat.ailing(Unreachable(f"did not answer within {LOOK_UP_SECONDS} s"))
        except Fault as fault:
            # A server need not list its models, and a key may be good for calls alone.
            return Health(str(seat.endpoint)) if fault.status in (403, 404, 405, 501) else seat.ailing(fault)

    def answer(self, call: Call) -> Reply:
        from git_debate.seats.apis.tool_loop import Dialogue

        return Dialogue(self, call).reply()

    def context_tokens(self) -> int | None:
        """For the brief and the reply together. It costs at most one short request, and no model call."""
        return self.spec.context or self.model(Watch(LOOK_UP_SECONDS)).context

    def model(self, watch: Watch) -> Model:
        if self._model is None:
            try:
                self._model = self.describe(watch.within(LOOK_UP_SECONDS))
            except (TimeUp, Fault) as fault:  # if it matters, the call itself meets it and names it
                if isinstance(fault, TimeUp) or fault.passing:
                    return Model(self.spec.context)
                self._model = Model()
        return replace(self._model, context=self.usable_context(self._model))

    def usable_context(self, model: Model) -> int | None:
        return self.spec.context or model.context

    def send(self, path: str, body: object, watch: Watch, read: Callable[[Iterator[object]], T]) -> T:
        from git_debate.seats.apis.http import exchange

        return exchange(self.endpoint, path, self.headers(), body, watch, read)

    def look_up(self, path: str, kind: type[T], watch: Watch, body: object = None) -> T:
        return self.send(path, body, watch, lambda values: msgspec.convert(next(values, None), kind, strict=False))

    def headers(self) -> dict[str, str]:
        return {"authorization": f"Bearer {self.endpoint.key}"} if self.endpoint.key else {}

    @abstractmethod
    def describe(self, watch: Watch) -> Model: ...

    @abstractmethod
    def examine(self, watch: Watch) -> Health: ...

    @abstractmethod
    def body(self, prompt: Prompt, model: Model) -> Json: ...

    @abstractmethod
    def reader(self) -> Reader: ...

    def adapt(self, fault: Fault, body: Json) -> bool:
        """Learn from a refusal. True if the next body will differ."""
        return False

    def overflowed(self, prompt: Prompt, model: Model, usage: Usage) -> bool:
        """Whether the counts show that the server made room by forgetting."""
        return False

    def ailing(self, fault: Fault) -> Health:
        found = None if isinstance(fault, Unreachable) else str(self.endpoint)
        return Health(found, None, False, self.cause(fault), self.way_out(fault))

    def cause(self, fault: Fault) -> str:
        said = self.endpoint.quote(fault.said)
        meaning = "the brief is beyond the model's context: " if fault.too_long else ""
        return f"{meaning}{self.endpoint.host} {fault.what}{f': {said}' if said else ''}"

    def way_out(self, fault: Fault) -> str:
        key, setting = self.endpoint.key_variable, self.endpoint.setting
        if "CERTIFICATE_VERIFY_FAILED" in fault.said:
            return "if the server has a private authority, name its certificate in SSL_CERT_FILE"
        if isinstance(fault, Unreachable):
            return f"check the network, and that the server runs where {setting} says"
        if fault.too_long:
            return "review fewer files, use a model with a larger context, or give the seat its true `context`"
        if fault.refuses_tools:
            return "set `tools = false` for this seat"
        if fault.out_of_credit:
            return "add credit to the account, or use another seat"
        if fault.status in (401, 403) and not self.endpoint.key:
            return f"no key was sent: set {key}" if key else "no key was sent: name its variable in `api_key_env`"
        if fault.status == 401:
            return f"the key was refused: put a valid one in {key}"
        if fault.status == 403:
            return f"access was denied: check that the key in {key} may use {self.spec.model}"
        if fault.status == 404:
            return self.not_found()
        if fault.status and 300 <= fault.status < 400:
            return f"redirects are not followed: put the final URL in {setting}"
        if fault.status == 429:
            return "it is a rate limit: resume later"
        return "resume when the server is well" if fault.passing else f"check the seat's options and {setting}"

    def not_found(self) -> str:
        return f"check the model's name, '{self.spec.model}', and the URL in {self.endpoint.setting}"
