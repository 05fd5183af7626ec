"""One call of an HTTP seat: the brief, the model's tool turns, and its reply."""

import re

from msgspec.structs import replace

from git_debate.core.errors import CallFailed, Cancelled
from git_debate.core.replies import read_reply
from git_debate.core.values import Disposition
from git_debate.seats.apis.base import Api
from git_debate.seats.apis.faults import Fault
from git_debate.seats.apis.files import excerpts
from git_debate.seats.apis.http import TimeUp, Watch
from git_debate.seats.apis.messages import Prompt, Result, Step, Turn, most_tokens, size
from git_debate.seats.apis.retry import MORE_CONTEXT, Requests
from git_debate.seats.apis.tools import Toolbox
from git_debate.seats.base import Call, Reply
from git_debate.secrets import key_values

MAX_TOOL_TURNS = 30
MAX_USES = 16  # in one turn
_MAX_RESULT_TOKENS = 12_000
_MIN_ROOM = 400  # below this a tool's result is of no use
_EXCERPT_TOKENS, _BLIND_EXCERPT_TOKENS = 40_000, 8000  # the second where the model's context is not known
_CALL_AS_TEXT = re.compile(
    r"""^[ \t]*(?:<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|<function=|```tool_(?:call|code)"""
    r"""|\[?\{\s*(?:"type": ?"function",\s*)?"(?:name|tool)": ?"(?:read|grep|list|edit)")""",
    re.M,
)


class Dialogue:
    def __init__(self, api: Api, call: Call) -> None:
        self._api, self._call = api, call
        self._watch = Watch(call.timeout, call.stop)
        self._model = api.model(self._watch)
        self._requests = Requests(api, self._model, self._watch)
        self._keys = key_values([*call.key_variables, api.endpoint.key_variable or ""])

    def reply(self) -> Reply:
        api = self._api
        try:
            turn = self._with_tools() or self._without_tools()
            return Reply(self._text(turn), self._requests.usage)
        except Cancelled as cancelled:
            cancelled.usage = self._requests.usage
            raise
        except TimeUp:
            cause = f"{api.endpoint.host} timed out after {self._call.timeout:g} s (--timeout raises the limit)"
        except Fault as fault:
            cause = f"{api.cause(fault)} ({api.way_out(fault)})"
        except CallFailed as failure:
            cause = str(failure)
        raise CallFailed(cause, self._requests.usage)

    def _with_tools(self) -> Turn | None:
        """None if the model has to do without, which is always known before a tool has changed anything."""
        api, toolbox = self._api, Toolbox(self._call, self._keys, self._watch)
        prompt = Prompt(self._call.brief, toolbox.tools)
        if api.has_tools is False or (api.has_tools is None and self._model.tools is False):
            return None
        if not api.spec.tools and self._room(prompt) < _MIN_ROOM:
            return None
        try:
            turn = self._requests.turn(self._fitting(prompt))
        except Fault as fault:
            if api.spec.tools or not fault.refuses_tools:
                raise
            api.has_tools = False
            return None
        if turn.uses:
            api.has_tools = True
            return self._use_tools(prompt, turn, toolbox)
        if api.has_tools is None and _CALL_AS_TEXT.search(turn.text):
            api.has_tools = False
            return None
        return None if api.has_tools is None and self._revises_nothing(turn.text) else turn

    def _revises_nothing(self, text: str) -> bool:
        """Some servers drop the tools without a word. Their authors claim an edit that they had no means to make."""
        if not self._call.ask.may_edit or "<<<<<<< SEARCH" in text:
            return False
        return any(response.word is Disposition.REVISE for response in read_reply(text, self._call.ask.role).responses)

    def _use_tools(self, prompt: Prompt, turn: Turn, toolbox: Toolbox) -> Turn:
        while turn.uses:
            if prompt.last:
                raise CallFailed(
                    "the model went on calling tools when asked for its reply (set `tools = false` for this seat)"
                )
            prompt = self._answered(prompt, turn, toolbox)
            try:
                turn = self._requests.turn(prompt)
            except Fault as fault:
                if not fault.too_long:
                    raise
                prompt = _without_long_results(prompt)
                turn = self._requests.turn(prompt)
        return turn

    def _answered(self, prompt: Prompt, turn: Turn, toolbox: Toolbox) -> Prompt:
        room = self._room(replace(prompt, steps=(*prompt.steps, Step(turn, ()))))
        results = []
        for use in turn.uses[:MAX_USES]:
            results.append(toolbox.run(use, min(room, _MAX_RESULT_TOKENS)))
            room -= most_tokens(results[-1].text)
        results += [Result(use, f"Not run: a turn has at most {MAX_USES} calls.", True) for use in turn.uses[MAX_USES:]]
        steps = (*prompt.steps, Step(turn, tuple(results)))
        late = self._watch.left < self._call.timeout / 5 or self._call.spends_the_budget(self._requests.usage)
        return replace(prompt, steps=steps, last=late or room < _MIN_ROOM or len(steps) >= MAX_TOOL_TURNS)

    def _without_tools(self) -> Turn:
        shortest = self._fitting(self._bare(0))
        most = _EXCERPT_TOKENS if self._model.context else _BLIND_EXCERPT_TOKENS
        prompt = self._bare(min(self._room(shortest), most))
        try:
            turn = self._requests.turn(prompt)
        except Fault as fault:
            if not fault.too_long or prompt == shortest:
                raise
            turn = self._requests.turn(shortest)
        if turn.uses:
            raise CallFailed("the model called a tool, though it was offered none (set `tools = true` for this seat)")
        return turn

    def _bare(self, room: int) -> Prompt:
        return Prompt(self._call.bare_brief(excerpts(self._call, self._keys, room, self._watch)))

    def _room(self, prompt: Prompt) -> int:
        """The tokens that may still be added, with some kept for the reply."""
        if not (context := self._model.context):
            return 10**9
        return context - min(self._api.spec.max_output or 8192, context // 4) - size(prompt)

    def _fitting(self, prompt: Prompt) -> Prompt:
        if self._room(prompt) < 0:
            raise CallFailed(
                f"the brief, about {size(prompt):,} tokens, leaves no room for a reply in the model's context "
                f"of {self._model.context:,} ({MORE_CONTEXT})"
            )
        return prompt

    def _text(self, turn: Turn) -> str:
        # A server may split a surrogate pair between two chunks.
        text = turn.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if not text.strip():
            raise CallFailed("the reply was empty (resume to ask again, or use another model)")
        for key in self._keys:
            text = text.replace(key, "[REDACTED:key]")
        return text


def _without_long_results(prompt: Prompt) -> Prompt:
    """The server found the context full before we did. The request before this one fitted."""
    *earlier, step = prompt.steps
    omitted = "Left out: the context is full."
    results = tuple(result if len(result.text) < 300 else Result(result.use, omitted, True) for result in step.results)
    return replace(prompt, steps=(*earlier, Step(step.turn, results)), last=True)
