"""Claude Code, headless."""

from collections.abc import Mapping
from typing import Any, ClassVar

from git_debate.core.errors import CallFailed
from git_debate.core.values import Usage
from git_debate.process import Finished
from git_debate.seats.agents.base import Agent, json_lines
from git_debate.seats.base import Call, Reply

_INPUT = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


class Claude(Agent):
    package = "@anthropic-ai/claude-code"
    login = "claude auth login"
    status = ("auth", "status")
    # Left alone, it retries a refused key for three minutes.
    defaults: ClassVar[Mapping[str, str]] = {"CLAUDE_CODE_MAX_RETRIES": "3"}

    def arguments(self, call: Call) -> list[str]:
        tools, mode = (
            ("Read,Grep,Glob,Edit,Write", "acceptEdits") if call.ask.may_edit else ("Read,Grep,Glob", "dontAsk")
        )
        return [
            *("-p", "--output-format", "json", "--no-session-persistence"),
            # --safe-mode alone still lets the repository's settings choose the server. --restricted stops that,
            # and confines the file tools to the checkout and the notes.
            *("--safe-mode", "--restricted", "--strict-mcp-config"),
            *("--tools", tools, "--permission-mode", mode, "--add-dir", str(call.notes)),
            *([f"--model={self.spec.model}"] if self.spec.model else []),
        ]

    def read(self, done: Finished) -> Reply:
        result = next((event for event in json_lines(done.stdout) if event.get("type") == "result"), None)
        if result is None:
            raise CallFailed(done.failure() if done.code else "claude printed no result")
        usage, text = _usage(result), str(result.get("result") or "")
        # An API error has the subtype "success", and its message stands where the reply would.
        if result.get("is_error") or result.get("subtype") != "success" or done.code != 0:
            raise CallFailed(
                f"claude reported an error: {text or result.get('errors') or result.get('subtype')}", usage
            )
        if result.get("stop_reason") in ("max_tokens", "refusal"):
            raise CallFailed(f"claude's reply was cut short: {result['stop_reason']}", usage)
        return Reply(text, usage)


def _usage(result: dict[str, Any]) -> Usage:
    tokens = result.get("usage") or {}
    if not tokens.get("input_tokens") and not tokens.get("output_tokens"):
        return Usage()  # it prints zeros where the server reported nothing
    sent = sum(tokens.get(name) or 0 for name in _INPUT)
    return Usage(sent, tokens.get("output_tokens"), result.get("total_cost_usd"))
