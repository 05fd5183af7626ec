"""The `openai:` seat: chat completions, at OpenAI or at any server that imitates it."""

import json
import math
from collections.abc import Iterator
from typing import Any

from msgspec import Struct, convert

from git_debate.core.values import Usage
from git_debate.seats.apis.base import Api
from git_debate.seats.apis.endpoint import Vendor
from git_debate.seats.apis.faults import Fault, from_event
from git_debate.seats.apis.messages import WRAP_UP, End, Json, Model, Prompt, Reader, ToolUse, Turn, tokens
from git_debate.seats.apis.stream import loaded
from git_debate.seats.apis.watch import Watch
from git_debate.seats.base import Health

# A word that is not here, such as vLLM's "abort", is no proper end.
_ENDS = {
    **dict.fromkeys(("stop", "tool_calls", "eos", "eos_token", "end_turn", "stop_sequence", "tool_use"), End.WHOLE),
    **dict.fromkeys(("length", "max_tokens"), End.LENGTH),
    "model_length": End.CONTEXT,
    "content_filter": End.FILTER,
}
_DISPENSABLE = ("stream_options", "tool_choice", "stream")


class _Listed(Struct):
    id: str = ""
    max_model_len: int | None = None  # vLLM
    context_length: int | None = None  # OpenRouter
    context_window: int | None = None  # Groq


class OpenAI(Api):
    vendor = Vendor("https://api.openai.com/v1", "OPENAI_BASE_URL", "OPENAI_API_KEY")
    chat_path = "/chat/completions"

    def describe(self, watch: Watch) -> Model:
        listed = None if self.endpoint.official else self._listed(watch)  # OpenAI's own list gives no sizes
        return Model(tokens(listed.max_model_len or listed.context_length or listed.context_window) if listed else None)

    def examine(self, watch: Watch) -> Health:
        if self._listed(watch) or not self.spec.model:
            return Health(str(self.endpoint), None, True)
        if self.endpoint.official:
            return self.ailing(Fault(f"does not list {self.spec.model}", status=404))
        return Health(str(self.endpoint))  # many servers take any name, or load a model when it is asked for

    def _listed(self, watch: Watch) -> _Listed | None:
        models = self.send("/models", None, watch, _listing)
        return next((model for model in models if model.id == self.spec.model), None)

    def body(self, prompt: Prompt, model: Model) -> Json:
        usual, other = self._limit_names
        offered = not (prompt.last and "tool_choice" in self.rejected)
        body: Json = {
            "model": self.spec.model,
            "messages": _messages(prompt),
            "stream": True,
            "stream_options": None if "stream" in self.rejected else {"include_usage": True},
            other if usual in self.rejected else usual: self.spec.max_output,
            "reasoning_effort": self.spec.effort,
            "tools": offered and [tool.as_function for tool in prompt.tools],
            "tool_choice": prompt.last and "none",
        }
        return {name: value for name, value in body.items() if value and name not in self.rejected}

    @property
    def _limit_names(self) -> tuple[str, str]:
        """OpenAI's reasoning models refuse the old name. Other servers may ignore the new one, and not say so."""
        old, new = "max_tokens", "max_completion_tokens"
        return (new, old) if self.endpoint.official else (old, new)

    def adapt(self, fault: Fault, body: Json) -> bool:
        named = {field for field in (*_DISPENSABLE, self._limit_names[0]) if field in body and fault.rejects(field)}
        if len(named) > 1 or fault.refuses_tools:  # a complaint about something else may speak of streaming
            named.discard("stream")
        self.rejected |= named
        return bool(named)

    def reader(self) -> Reader:
        return _Reader()

    def not_found(self) -> str:
        return super().not_found() + ("" if self.endpoint.base.path else ", which usually ends in /v1")


def _listing(values: Iterator[object]) -> list[_Listed]:
    listing = next(values, None)
    return convert(listing.get("data") if isinstance(listing, dict) else listing, list[_Listed], strict=False)


def _messages(prompt: Prompt) -> list[Json]:
    messages: list[Json] = [{"role": "user", "content": prompt.brief}]
    for step in prompt.steps:
        messages.append(step.turn.message)
        messages += [{"role": "tool", "tool_call_id": result.use.id, "content": result.text} for result in step.results]
    if prompt.last:  # some chat templates allow no user's message straight after a tool's
        messages[-1]["content"] = f"{messages[-1]['content']}\n\n{WRAP_UP}"
    return messages


class _Function(Struct):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class _Call(Struct):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Any = None  # Gemini's signature of its thinking


class _Part(Struct):
    type: str = "text"
    text: str = ""


class _Delta(Struct):
    content: str | list[_Part] | None = None
    refusal: str | None = None
    tool_calls: list[_Call] | None = None
    reasoning_content: str | None = None
    reasoning_details: list[dict[str, Any]] | None = None


class _Choice(Struct):
    delta: _Delta | None = None
    message: _Delta | None = None
    finish_reason: str | None = None
    error: Any = None


class _Usage(Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cost: Any = None  # OpenRouter's is a number of dollars


class _Chunk(Struct):
    choices: list[_Choice] | None = None
    usage: _Usage | None = None


class _Pending(Struct):
    index: int | None
    id: str | None
    name: str = ""
    arguments: str = ""
    extra: object = None

    def ends_before(self, call: _Call) -> bool:
        """Some servers number every call 0, or not at all, and some repeat the name in each piece of one call."""
        return bool(self.name) and (call.id != self.id if call.id else loaded(self.arguments) is not None)


class _Reader(Reader):
    def __init__(self) -> None:
        self._text: list[str] = []
        self._thinking: list[str] = []
        self._details: list[dict[str, Any]] = []
        self._calls: list[_Pending] = []
        self._refused = False

    @property
    def complete(self) -> bool:
        """[DONE] proves nothing: some servers leave it out, and a gateway may send it after its source broke off."""
        return self.reason is not None

    def feed(self, event: object) -> None:
        chunk = convert(event, _Chunk, strict=False)
        if usage := chunk.usage:
            known = type(usage.cost) in (int, float) and 0 <= usage.cost < math.inf
            cost = float(usage.cost) if known else None
            self.usage = Usage(tokens(usage.prompt_tokens), tokens(usage.completion_tokens), cost)
        for choice in (chunk.choices or [])[:1]:
            if choice.error:
                raise from_event(choice.error)
            self._add(choice.delta or choice.message or _Delta())
            plain = choice.message and not choice.delta  # a document that parses is whole
            self.reason = self.reason or choice.finish_reason or ("stop" if plain else None)

    def _add(self, delta: _Delta) -> None:
        parts = [_Part(text=delta.content)] if isinstance(delta.content, str) else delta.content or []
        self._text += [part.text for part in parts if part.type == "text"]
        self._thinking.append(delta.reasoning_content or "")
        self._refused |= bool(delta.refusal)
        for detail in delta.reasoning_details or ():
            self._add_detail(detail)
        for call in delta.tool_calls or ():
            self._add_call(call)

    def _add_detail(self, detail: dict[str, Any]) -> None:
        """OpenRouter streams a block of thinking in pieces, and wants it back whole."""
        last = self._details[-1] if self._details else {}
        field = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(str(detail.get("type")))
        if field and all(last.get(name) == detail.get(name) for name in ("type", "index")):
            joined = f"{last.get(field) or ''}{detail.get(field) or ''}"
            last.update({name: value for name, value in detail.items() if value}, **{field: joined})
        else:
            self._details.append(detail)

    def _add_call(self, call: _Call) -> None:
        function = call.function or _Function()
        pending = next((known for known in reversed(self._calls) if known.index == call.index), None)
        if not pending or (function.name and pending.ends_before(call)):
            self._calls.append(pending := _Pending(call.index, call.id))
        pending.name = pending.name or function.name or ""
        piece = function.arguments
        pending.arguments += json.dumps(piece) if isinstance(piece, dict) else piece or ""
        pending.extra = pending.extra or call.extra_content

    def turn(self) -> Turn:
        uses = [
            ToolUse(call.id or f"call{number:05}", call.name, loaded(call.arguments or "{}"))
            for number, call in enumerate(self._calls)
        ]
        text, reason = "".join(self._text), "refusal" if self._refused else self.reason or ""
        thinking = {"reasoning_content": "".join(self._thinking), "reasoning_details": self._details}
        message: Json = {
            "role": "assistant",
            "content": text,
            "tool_calls": [_handed_back(use, call.extra) for use, call in zip(uses, self._calls, strict=True)],
            **{name: value for name, value in thinking.items() if value},
        }
        end = End.FILTER if self._refused else _ENDS.get(reason.lower(), End.OTHER)
        if reason == "tool_calls" and not uses:
            end = End.OTHER
        return Turn(text, tuple(uses), end, reason, message)


def _handed_back(use: ToolUse, extra: object) -> Json:
    """Servers parse the arguments again for their template, and refuse a request in which they are not JSON."""
    arguments = json.dumps(use.arguments if isinstance(use.arguments, dict) else {})
    call: Json = {"id": use.id, "type": "function", "function": {"name": use.name, "arguments": arguments}}
    return {**call, "extra_content": extra} if extra else call
