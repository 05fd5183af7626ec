"""Codex, headless."""

import json
from collections.abc import Collection
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from git_debate.process import Finished
from git_debate.seats.agents.base import Agent, Launch, Said, Turn, option
from git_debate.seats.agents.output import Event, errored, json_lines, last, of_type, reported, total, unfinished
from git_debate.seats.agents.settings import any_set, read_toml, table, user_folder, variables_named
from git_debate.seats.base import Call

_TOOLS = ("command_execution", "file_change", "mcp_tool_call", "web_search")
_SETTINGS = (
    "approval_policy=never",
    "project_doc_max_bytes=0",
    "skills.include_instructions=false",
    "sandbox_workspace_write.exclude_slash_tmp=true",
    "sandbox_workspace_write.exclude_tmpdir_env_var=true",
    "sandbox_workspace_write.writable_roots=[]",
    "sandbox_workspace_write.network_access=false",
    "shell_environment_policy.ignore_default_excludes=false",  # the model's shell gets no *KEY*, *TOKEN* or *SECRET*
    "features.unbounded_connection_retries=false",
    # Their tools run outside the sandbox.
    "features.apps=false",
    "features.plugins=false",
)


class Codex(Agent):
    package = "@openai/codex"
    oldest = "0.150.0"
    login = "codex login"
    options = frozenset({"effort", "fast", "search", "continues"})
    running_totals = ("input_tokens", "output_tokens")

    def logged_in(self) -> bool | None:
        if any_set("CODEX_API_KEY") or self.succeeds("login", "status"):
            return True
        # It calls itself logged out even where a provider of the user's own needs no login.
        provider = _provider()
        return None if provider and not provider.get("requires_openai_auth") else False

    def keys(self) -> Collection[str]:
        return {"CODEX_API_KEY", *variables_named(_provider())}

    def start_folder(self, call: Call) -> AbstractContextManager[Path]:
        return nullcontext(call.checkout)

    def launch(self, turn: Turn) -> Launch:
        arguments = [
            *("exec", "--json", "--ignore-rules", *([] if self.spec.continues else ["--ephemeral"])),
            # Before `resume`, and always given: without it the stricter of the saved and configured modes applies.
            *("--sandbox", "workspace-write" if turn.may_edit else "read-only"),
            *(part for setting in self._settings(turn) for part in ("-c", setting)),
            *option("--model", self.spec.model),
            *(["resume", turn.resume] if turn.resume else []),
            "-",
        ]
        return Launch(arguments, turn.prompt)

    def read(self, done: Finished, turn: Turn) -> Said:
        events = list(json_lines(done.stdout))
        # "error" events also carry notices of retries that went on to succeed. Only the turn's end decides.
        if failed := last(events, "turn.failed"):
            raise errored(done, table(failed, "error").get("message"))
        if not (completed := last(events, "turn.completed")) or done.code != 0:
            raise unfinished(done)
        tokens = [table(completed, "usage")]
        usage = reported(total(tokens, "input_tokens"), total(tokens, "output_tokens"))
        return Said(_reply(events), usage, last(events, "thread.started").get("thread_id"))

    def last_error(self, so_far: Finished) -> str | None:
        return last(json_lines(so_far.stdout), "error").get("message")

    def _settings(self, turn: Turn) -> list[str]:
        servers = ",".join(f"{_quoted(name)}={{enabled=false}}" for name in table(_config(), "mcp_servers"))
        return [
            *_SETTINGS,
            # Only inline tables work: a dotted key with a quoted part is silently ignored.
            f'projects={{{_quoted(str(turn.folder))}={{trust_level="untrusted"}}}}',
            f"mcp_servers={{{servers}}}",
            f"web_search={'live' if self.spec.search else 'disabled'}",
            *([f"model_reasoning_effort={_quoted(self.spec.effort)}"] if self.spec.effort else []),
            *(["service_tier=fast"] if self.spec.fast else []),
        ]


def _reply(events: list[Event]) -> str:
    """What it said before using a tool was not its reply."""
    items = [table(event, "item") for event in of_type(events, "item.completed")]
    item = last(items, "agent_message", *_TOOLS)
    return str(item.get("text") or "") if item.get("type") == "agent_message" else ""


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _config() -> dict[str, Any]:
    return read_toml(user_folder("CODEX_HOME", "~/.codex") / "config.toml")


def _provider() -> dict[str, Any]:
    config = _config()
    return table(config, "model_providers", str(config.get("model_provider")))
