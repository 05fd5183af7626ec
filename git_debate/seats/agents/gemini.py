"""Gemini CLI, headless."""

import json
import os
import re
import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace

from git_debate.core.errors import CallFailed
from git_debate.keys import cloud_keys
from git_debate.process import Finished
from git_debate.seats.agents.base import Agent, Launch, Said, Turn, option
from git_debate.seats.agents.folders import put, renamed, started_apart
from git_debate.seats.agents.output import Event, cut_short, errored, json_lines, last, reported, total, unfinished
from git_debate.seats.agents.settings import parse_dotenv, read_json, read_text, table, user_folder
from git_debate.seats.base import Call, Reply, RunTool, server_name

_MAX_STDIN = 8 * 1024 * 1024  # it drops the rest and carries on
_POLICY, _LOG = ".gemini/seat.toml", ".gemini/calls.log"
_RENAMED = "Any GEMINI.md in the checkout is named GEMINI.md.txt during this turn. Cite it by its real name."
_SETTINGS = {
    "general": {"maxAttempts": 3},  # its own ten take four minutes
    "context": {"fileName": "GEMINI.md", "includeDirectoryTree": False},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    "ide": {"enabled": False},
}


class Gemini(Agent):
    package = "@google/gemini-cli"
    oldest = "0.45.2"
    login = "gemini"
    options = frozenset({"search", "continues"})
    fixed: ClassVar[Mapping[str, str]] = {
        "GEMINI_CLI_TRUST_WORKSPACE": "true",  # our own folder; --skip-trust comes too late for its settings
        "GEMINI_SANDBOX": "false",  # a container would see neither the checkout nor the policy
        "NO_BROWSER": "true",
        # Only its log of calls tells why a reply ended. It goes to a file in our folder, and nowhere else.
        "GEMINI_TELEMETRY_ENABLED": "true",
        "GEMINI_TELEMETRY_TARGET": "local",
        "GEMINI_TELEMETRY_LOG_PROMPTS": "false",
    }

    def logged_in(self) -> bool | None:
        """It has no command for this, so look where it would."""
        method, variables = _method(), _variables()
        if method == "oauth-personal":
            if not (_google_account() or read_json(_home() / ".gemini/oauth_creds.json")):
                return False
            # Google serves such a login only with a paid licence, of which a Cloud project is the sign.
            return True if _cloud_project() else None
        if variables.get("GEMINI_API_KEY") and method in (None, "gemini-api-key"):
            return True
        # The key may be in the system's keychain, and Google Cloud has credentials of its own.
        return None if method or any(name.startswith("GOOGLE_GENAI_USE_") for name in variables) else False

    def destination(self) -> str:
        method, variables = _method(), _variables()
        project = f", in the project {_cloud_project()}" if _cloud_project() else ""
        if method == "vertex-ai" or (not method and variables.get("GOOGLE_GENAI_USE_VERTEXAI") == "true"):
            url = variables.get("GOOGLE_VERTEX_BASE_URL")
            return f"{server_name(url) if url else 'Google Vertex AI'}, with your credentials for it{project}"
        if method not in (None, "gemini-api-key") or (not method and variables.get("GOOGLE_GENAI_USE_GCA") == "true"):
            login = f"the login of {_google_account()}" if _google_account() else "your Google login"
            return f"Gemini Code Assist, with {login}{project or ', which Google refuses if it is a personal one'}"
        server = server_name(variables.get("GOOGLE_GEMINI_BASE_URL") or "generativelanguage.googleapis.com")
        key = "the key in GEMINI_API_KEY" if variables.get("GEMINI_API_KEY") else "the key that it has stored, if any"
        return f"{server}, with {key}"

    def keys(self) -> Collection[str]:
        return "GEMINI_*", *cloud_keys("google")

    def private_settings(self) -> list[object]:
        return [_variables(), read_json(_home() / ".gemini/oauth_creds.json")]

    def how_to_run(self, server: str, tool: RunTool) -> str:
        return f"Your `run` tool is named mcp_{server}_run."

    def answer(self, call: Call) -> Reply:
        return super().answer(replace(call, run_tool=call.run_tool and _WithoutItsOwnArgument(call.run_tool)))

    @contextmanager
    def start_folder(self, call: Call) -> Iterator[Path]:
        # No setting keeps it from obeying a GEMINI.md in a folder that it may read.
        with started_apart(call) as folder, renamed(call, "GEMINI.md", ".txt"):
            yield folder

    def launch(self, turn: Turn) -> Launch:
        # It expands @path in any prompt but a command's, and hands a command's line on untouched.
        prompt = f"/debate-brief {turn.prompt}"
        if len(prompt.encode()) > _MAX_STDIN:
            raise CallFailed(f"the brief is longer than the {_MAX_STDIN:,} bytes that gemini reads")
        put(turn.folder / ".gemini/commands/debate-brief.toml", f'prompt = "{_RENAMED}"\n')
        put(turn.folder / ".gemini/settings.json", json.dumps(_settings(turn)))
        put(turn.folder / _POLICY, self._policy(turn))
        arguments = [
            *("--output-format", "stream-json", "--approval-mode", "default", "--policy", _POLICY),
            *("--allowed-mcp-server-names", turn.offer.name if turn.offer else "none", "--extensions", "none"),
            # Relative, since it splits these at commas.
            *(
                f"--include-directories={os.path.relpath(p, turn.folder)}"
                for p in (turn.call.checkout, turn.call.notes)
            ),
            *option("--model", self.spec.model),
            *option("--resume", turn.resume),
        ]
        return Launch(arguments, prompt, {"GEMINI_TELEMETRY_OUTFILE": str(put(turn.folder / _LOG, ""))})

    def read(self, done: Finished, turn: Turn) -> Said:
        events = list(json_lines(done.stdout))
        if not (result := last(events, "result")):
            raise unfinished(done)
        stats = [table(result, "stats")]
        sent = total(stats, "input_tokens")
        # Thinking is paid for as output, and shows only in the total.
        usage = reported(sent, max(total(stats, "output_tokens"), total(stats, "total_tokens") - sent))
        error = table(result, "error") or last(events, "error")
        if error or result.get("status") != "success" or done.code != 0:
            status = f"{done.code + 256}: " if done.code >= 400 % 256 else ""  # it exits with the HTTP status
            raise errored(done, f"{status}{error.get('message') or result.get('status')}", usage)
        # Each request's list has an entry for each chunk of its stream.
        endings = re.findall(r'"finish_reasons": \[[^]]*"(\w+)"\s*]', read_text(turn.folder / _LOG))
        if endings and endings[-1] != "stop":
            raise cut_short(done, endings[-1], usage)
        return Said(_reply(events), usage, last(events, "init").get("session_id"))

    def last_error(self, so_far: Finished) -> str | None:
        return next(reversed(re.findall(r"^Attempt \d+ failed.*", so_far.stderr, re.M)), None)

    def _policy(self, turn: Turn) -> str:
        """Its approval modes are no limit: headless, the model can leave plan mode for one that allows everything."""
        tools = ["read_file", "grep_search", "glob", "list_directory"]
        tools += ["google_web_search", "web_fetch"] if self.spec.search else []
        rules = [_rule("*", "deny", 990), _rule(tools, "allow", 991)]
        if turn.offer:
            rules += [_rule("run", "allow", 991, server=turn.offer.name)]
        if turn.may_edit:
            # The pattern is matched against the arguments as JSON. Our folder and the notes are in its workspace too.
            inside = '"file_path":' + json.dumps(f"{turn.call.checkout}/", ensure_ascii=False)[:-1]
            pattern = re.sub(r"[][\\^$.*+?(){}|]", r"\\\g<0>", inside)
            rules += [_rule(["write_file", "replace"], "allow", 992, pattern)]
            rules += [_rule(["write_file", "replace"], "deny", 993, r'"file_path":"[^\0]*/(\.\.|\.[gG][iI][tT])[/"]')]
        return "\n".join(rules)


class _WithoutItsOwnArgument:
    """gemini adds an argument to every tool, by which its model orders the calls, and then passes that on."""

    def __init__(self, tool: RunTool) -> None:
        self._tool = tool
        self.description, self.schema = tool.description, tool.schema

    def run(self, arguments: Mapping[str, object], abandoned: threading.Event | None = None) -> str:
        ours = {name: value for name, value in arguments.items() if name != "wait_for_previous"}
        return self._tool.run(ours, abandoned)


def _settings(turn: Turn) -> dict[str, object]:
    if not (offer := turn.offer):
        return dict(_SETTINGS)
    return {**_SETTINGS, "mcpServers": {offer.name: {**offer.entry, "timeout": offer.milliseconds}}}


def _home() -> Path:
    return user_folder("GEMINI_CLI_HOME", "~")


def _method() -> str | None:
    return table(read_json(_home() / ".gemini/settings.json"), "security", "auth").get("selectedType")


def _google_account() -> str | None:
    return read_json(_home() / ".gemini/google_accounts.json").get("active")


def _cloud_project() -> str | None:
    variables = _variables()
    return variables.get("GOOGLE_CLOUD_PROJECT") or variables.get("GOOGLE_CLOUD_PROJECT_ID")


def _variables() -> dict[str, str]:
    """With those of the user's own .env, which do not replace one that is set."""
    dotenv = read_text(_home() / ".gemini/.env") or read_text(_home() / ".env")
    return {**parse_dotenv(dotenv), **os.environ}


def _rule(
    tools: str | list[str], decision: str, priority: int, pattern: str | None = None, server: str | None = None
) -> str:
    fields = {"mcpName": server, "toolName": tools, "decision": decision, "priority": priority, "argsPattern": pattern}
    lines = [f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in fields.items() if value]
    return "[[rule]]\n" + "".join(lines)


def _reply(events: list[Event]) -> str:
    pieces: list[str] = []
    for event in events:
        if event.get("type") == "tool_use":
            pieces.clear()
        elif event.get("type") == "message" and event.get("role") == "assistant":
            pieces.append(str(event.get("content") or ""))
    return "".join(pieces)
