"""Codex, headless."""

import json

from git_debate.core.errors import CallFailed
from git_debate.core.values import Usage
from git_debate.process import Finished
from git_debate.seats.agents.base import Agent, json_lines
from git_debate.seats.base import Call, Reply


class Codex(Agent):
    package = "@openai/codex"
    login = "codex login"
    status = ("login", "status")

    def arguments(self, call: Call) -> list[str]:
        checkout = json.dumps(str(call.checkout), ensure_ascii=False)
        settings = [
            "approval_policy=never",
            "web_search=disabled",
            "project_doc_max_bytes=0",
            "skills.include_instructions=false",
            # Only the inline table works: a dotted key with a path in it is silently ignored.
            f'projects={{{checkout}={{trust_level="untrusted"}}}}',
            "sandbox_workspace_write.exclude_slash_tmp=true",
            "sandbox_workspace_write.exclude_tmpdir_env_var=true",
            "sandbox_workspace_write.writable_roots=[]",
            "sandbox_workspace_write.network_access=false",
        ]
        return [
            *("exec", "--json", "--ephemeral", "--ignore-rules"),
            *("--sandbox", "workspace-write" if call.ask.may_edit else "read-only"),
            *("--disable", "unbounded_connection_retries"),
            *(part for setting in settings for part in ("-c", setting)),
            *([f"--model={self.spec.model}"] if self.spec.model else []),
            "-",
        ]

    def read(self, done: Finished) -> Reply:
        text, usage = "", None
        # "error" events also carry notices of retries that went on to succeed. Only the turn's end decides.
        for event in json_lines(done.stdout):
            kind, item = event.get("type"), event.get("item") or {}
            if kind == "turn.failed":
                raise CallFailed(f"codex reported an error: {(event.get('error') or {}).get('message')}")
            if kind == "item.completed" and item.get("type") == "agent_message":
                text = str(item.get("text") or "")
            elif kind == "item.completed" and item.get("type") in ("command_execution", "file_change", "mcp_tool_call"):
                text = ""  # what it said before using a tool was not its reply
            elif kind == "turn.completed":
                tokens = event.get("usage") or {}
                usage = Usage(tokens.get("input_tokens") or None, tokens.get("output_tokens") or None)
        if usage is None or done.code != 0:
            raise CallFailed(done.failure() if done.code else "codex ended without completing its turn")
        return Reply(text, usage)
