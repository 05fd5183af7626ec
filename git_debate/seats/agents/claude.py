"""Claude Code, headless."""

from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import ClassVar

from git_debate.core.values import Usage
from git_debate.process import Finished
from git_debate.seats.agents.base import Agent, Launch, Said, Turn, option
from git_debate.seats.agents.output import (
    Event,
    anthropic_usage,
    cut_short,
    errored,
    json_lines,
    last,
    of_type,
    total,
    unfinished,
)
from git_debate.seats.agents.settings import table
from git_debate.seats.base import Call


class Claude(Agent):
    package = "@anthropic-ai/claude-code"
    oldest = "2.1.248"
    login = "claude auth login"
    options = frozenset({"effort", "fast", "search", "continues"})
    reports_cost = True
    running_totals = ("cost_usd",)
    # Left alone, it retries a refused key for three minutes.
    defaults: ClassVar[Mapping[str, str]] = {"CLAUDE_CODE_MAX_RETRIES": "3"}
    fixed: ClassVar[Mapping[str, str]] = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}  # @path stays text

    def logged_in(self) -> bool | None:
        return self.succeeds("auth", "status")

    def keys(self) -> Collection[str]:
        return "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"

    def start_folder(self, call: Call) -> AbstractContextManager[Path]:
        return nullcontext(call.checkout)

    def launch(self, turn: Turn) -> Launch:
        web = ["WebSearch", "WebFetch"] if self.spec.search else []
        tools = ["Read", "Grep", "Glob", *(["Edit", "Write"] if turn.may_edit else []), *web]
        arguments = [
            *("-p", "--output-format", "stream-json", "--verbose"),
            # --safe-mode alone still lets the repository's settings choose the server. --restricted stops that,
            # and confines the file tools to the checkout and the notes.
            *("--safe-mode", "--restricted", "--strict-mcp-config"),
            *("--tools", ",".join(tools), "--add-dir", str(turn.call.notes)),
            *("--permission-mode", "acceptEdits" if turn.may_edit else "dontAsk"),
            f"--disallowedTools=Edit(/{turn.call.notes}/**)",
            *option("--allowedTools", ",".join(web)),
            *option("--model", self.spec.model),
            *option("--effort", self.spec.effort),
            *(["--settings", '{"fastMode":true}'] if self.spec.fast else []),
            *(option("--resume", turn.resume) if self.spec.continues else ["--no-session-persistence"]),
        ]
        return Launch(arguments, turn.prompt)

    def read(self, done: Finished, turn: Turn) -> Said:
        events = list(json_lines(done.stdout))
        if not (result := last(events, "result")):
            raise unfinished(done)
        usage, text = anthropic_usage(result), str(result.get("result") or "")
        # An API error has the subtype "success", and its message stands where the reply would.
        if result.get("is_error") or result.get("subtype") != "success" or done.code != 0:
            raise errored(done, text or result.get("errors") or result.get("subtype"), usage)
        if result.get("stop_reason") not in ("end_turn", "stop_sequence"):
            raise cut_short(done, result.get("stop_reason") or "the stream broke", usage)
        if len(_closing_messages(events)) > 1:
            raise cut_short(done, "it came in pieces, after the token limit or a broken stream", usage)
        return Said(text, usage, result.get("session_id"), _carried_over(result, usage, turn.call))

    def last_error(self, so_far: Finished) -> str | None:
        retries = [event for event in json_lines(so_far.stdout) if event.get("subtype") == "api_retry"]
        return f"{retries[-1].get('error_status') or 'no answer'} ({retries[-1].get('error')})" if retries else None


def _carried_over(result: Event, usage: Usage, call: Call) -> bool:
    """Older releases count the cost anew in each call. The tokens by model cover the same span as the cost."""
    models = [table(row) for row in table(result, "modelUsage").values()]
    priced: int = total(models, "inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
    earlier = call.conversation.total.input_tokens if call.conversation else None
    return priced >= (usage.input_tokens or 0) + (earlier or 0)


def _closing_messages(events: list[Event]) -> set[str]:
    """Those with text since the last tool. It asks a model that was cut off to go on, and reports only the rest."""
    closing: set[str] = set()
    for event in of_type(events, "assistant"):
        message = table(event, "message")
        if of_type(message.get("content") or [], "tool_use"):
            closing.clear()
        elif of_type(message.get("content") or [], "text"):
            closing.add(str(message.get("id")))
    return closing
