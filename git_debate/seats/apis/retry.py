"""One turn of a model: the request, its retries, and whether anything was lost on the way."""

import random

from git_debate.core.errors import CallFailed
from git_debate.core.values import Usage
from git_debate.seats.apis.base import Api
from git_debate.seats.apis.faults import Fault
from git_debate.seats.apis.http import Watch
from git_debate.seats.apis.messages import End, Json, Model, Prompt, Turn, tokens, was_truncated

MAX_TRIES = 4
FIRST_PAUSE = 0.5
MORE_CONTEXT = (
    "raise the seat's `context` or the server's, use a larger model, or review again with a smaller --part-size"
)


class Requests:
    def __init__(self, api: Api, model: Model, watch: Watch) -> None:
        self._api, self._model, self._watch = api, model, watch
        self.usage = Usage()  # of all of them, the failed ones too
        self._latest = Usage()

    def turn(self, prompt: Prompt) -> Turn:
        """Raises Fault for a refusal that another prompt may avoid, and CallFailed for the rest."""
        before = self._latest if prompt.steps else Usage()
        turn = self._with_retries(prompt)
        if problem := self._lost_input(prompt, before) or self._lost_output(turn):
            raise CallFailed(problem)
        return turn

    def _with_retries(self, prompt: Prompt) -> Turn:
        failures = 0
        while True:
            body = self._api.body(prompt, self._model)
            try:
                return self._once(body)
            except Fault as fault:
                if self._api.adapt(fault, body) and self._api.body(prompt, self._model) != body:
                    continue
                if not fault.passing:
                    raise
                failures += 1
                self._watch.sleep(self._pause(fault, failures))

    def _once(self, body: Json) -> Turn:
        reader = self._api.reader()
        try:
            return self._api.send(self._api.chat_path, body, self._watch, reader.read)
        finally:
            self._latest = reader.usage
            self.usage = _sum(self.usage, self._latest)

    def _pause(self, fault: Fault, failures: int) -> float:
        # Uneven, so that seats which were refused together do not return together.
        pause = FIRST_PAUSE * 2 ** (failures - 1) * random.uniform(0.75, 1) if fault.wait is None else fault.wait
        if failures >= MAX_TRIES:
            why = f"gave up after {failures} tries"
        elif pause < self._watch.left:
            return pause
        elif fault.wait is None:
            why = "no time is left to try again"
        else:
            why = f"it asks for a wait of {pause:,.0f} s, and the call has {self._watch.left:,.0f} s left"
        raise CallFailed(f"{self._api.cause(fault)}; {why} ({self._api.way_out(fault)})")

    def _lost_input(self, prompt: Prompt, before: Usage) -> str | None:
        counted = self._latest.input_tokens
        if self._api.overflowed(prompt, self._model, self._latest):
            return f"the model's context ran full, so the brief or the reply was cut off ({MORE_CONTEXT})"
        if counted and was_truncated(prompt, counted, before.input_tokens or 0):
            return f"the server truncated the brief to {counted:,} tokens to fit its context ({MORE_CONTEXT})"
        return None

    def _lost_output(self, turn: Turn) -> str | None:
        reason = self._api.endpoint.quote(turn.reason)
        return {
            End.WHOLE: None,
            End.LENGTH: "the reply was cut off at the token limit (raise the seat's `max_output` or lower `effort`)",
            End.CONTEXT: f"the reply was cut off at the end of the model's context ({MORE_CONTEXT})",
            End.FILTER: f"the reply was stopped by a content filter or refused: {reason} (use another model)",
            End.OTHER: f"the reply was broken off, for the reason '{reason}' (resume to ask again)",
        }[turn.end]


def _sum(one: Usage, other: Usage) -> Usage:
    costs = [cost for cost in (one.cost_usd, other.cost_usd) if cost is not None]
    return Usage(
        tokens(one.input_tokens, other.input_tokens),
        tokens(one.output_tokens, other.output_tokens),
        sum(costs) if costs else None,
    )
