"""opencode, headless."""

import json
import os
import re
import time
from collections.abc import Collection, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, ClassVar, Self

import msgspec

from git_debate.core.errors import CallFailed, UsageError
from git_debate.core.topic import SeatSpec
from git_debate.core.values import Usage
from git_debate.keys import cloud_keys, is_credential
from git_debate.process import Finished
from git_debate.seats.agents.base import Agent, Launch, Said, Turn, option
from git_debate.seats.agents.output import (
    Event,
    NewEvents,
    cut_short,
    errored,
    json_lines,
    last,
    of_type,
    reported,
    total,
    unfinished,
)
from git_debate.seats.agents.project import NO_PROJECT, Ban, Bans, Project
from git_debate.seats.agents.settings import parse_json, read_json, strings, table, user_folder, variables_named
from git_debate.seats.base import Call, Health, Reply, RunTool, server_name

_AGENT = "git-debate"
_MAX_BROKEN_STREAMS = 3
_NAME_A_MODEL = "opencode:PROVIDER/MODEL"
# A provider's variables begin with its name, but for these. Its catalogue, once it has fetched that, has them all.
_KEYS = {"github-copilot": ("GITHUB_TOKEN",), "google": ("GEMINI_API_KEY",), "huggingface": ("HF_TOKEN",)}


class Opencode(Agent):
    package = "opencode-ai"
    oldest = "1.17.0"
    login = "opencode auth login"
    options = frozenset({"effort", "search", "continues"})
    reports_cost = True
    by_default = False
    fixed: ClassVar[Mapping[str, str]] = {
        "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
        "OPENCODE_DISABLE_EXTERNAL_SKILLS": "1",
        "OPENCODE_DISABLE_AUTOUPDATE": "1",
        "OPENCODE_AUTO_SHARE": "0",
    }

    @classmethod
    def build(cls, spec: SeatSpec, project: Project = NO_PROJECT) -> Self:
        agent = super().build(spec, project)
        # The model is always passed: left to choose, it sends the code to a hosted model of its own.
        if "/" not in (model := _model(spec)):
            raise UsageError(
                f"The seat '{spec.name}' names no provider and model, and opencode must not choose them for you.",
                f"Write it as {_NAME_A_MODEL}; `opencode models` lists them.",
            )
        return replace(agent, spec=msgspec.structs.replace(spec, model=model))

    @classmethod
    def health(cls, spec: SeatSpec, project: Project = NO_PROJECT) -> Health:
        health = super().health(spec, project)
        if health.problem or "/" in _model(spec):
            return health
        return msgspec.structs.replace(
            health, problem="no model is named", way_out=f"git debate review --reviewer {_NAME_A_MODEL}"
        )

    def logged_in(self) -> bool | None:
        return True if self._login() else None  # local and free models need no login

    def destination(self) -> str:
        if not (provider := self._provider()):
            return "nobody, until a model is named"
        url = table(_configured("provider", provider), "options").get("baseURL") or self._catalogued().get("api")
        server = server_name(_expanded(str(url))) if url else f"its provider {provider}"
        return f"{server}, with {self._login() or 'no key'}"

    def keys(self) -> Collection[str]:
        provider = self._provider()
        named = [*_KEYS.get(provider, ()), *strings(self._catalogued().get("env"))]
        usual = f"{provider.partition('-')[0].upper()}_*"
        return {"OPENCODE_*", usual, *named, *cloud_keys(provider), *variables_named(_configured("provider", provider))}

    def private_settings(self) -> list[object]:
        return [*_configs(), _logins()]

    def bans(self) -> Bans:
        configs = [(Path("its own configuration"), config) for config in _configs()]
        for name in ("opencode.json", "opencode.jsonc"):
            configs += [(path, parse_json(text)) for path, text in self.project.versions(name)]
        bans: list[Ban] = []
        for path, config in configs:
            # The last rule that matches decides, as in a .gitignore.
            rules = table(config, "permission", "read").items()
            patterns = [pattern if action == "deny" else f"!{pattern}" for pattern, action in rules]
            bans += Ban.of_patterns(patterns, path, self.project)
        return Bans(self.project, bans)

    def own_servers(self) -> Collection[str]:
        return _configured("mcp")

    def how_to_run(self, server: str, tool: RunTool) -> str:
        return f"Your `run` tool is named {server}_run."

    def answer(self, call: Call) -> Reply:
        deadline = time.monotonic() + call.timeout
        try:
            return super().answer(call)
        except CallFailed as failure:
            # Two that start at once after an install or an update both try to migrate its database, and one loses.
            # The message varies, but the loser exits before it has called a model.
            if "exited with status" not in str(failure) or failure.usage != Usage() or time.monotonic() >= deadline:
                raise
        return super().answer(msgspec.structs.replace(call, timeout=round(deadline - time.monotonic(), 1)))

    def launch(self, turn: Turn) -> Launch:
        arguments = [
            *("run", "--format", "json", "--pure", "--agent", _AGENT, "--dir", str(turn.folder)),
            *("--title", "git debate"),  # or it asks a model for one
            *("--print-logs", "--log-level", "ERROR"),  # its events do not tell why it retries
            *option("--model", self.spec.model),
            *option("--variant", self.spec.effort),
            *option("--session", turn.resume),
        ]
        env = {"OPENCODE_CONFIG_CONTENT": json.dumps(self._config(turn))}
        if self.spec.search:
            env["OPENCODE_ENABLE_EXA"] = "1"
        return Launch(arguments, turn.prompt, env, _BrokenStreams())

    def read(self, done: Finished, turn: Turn) -> Said:
        events = list(json_lines(done.stdout))
        steps = [table(event, "part") for event in of_type(events, "step_finish")]
        usage = _usage(steps)
        if error := table(last(events, "error"), "error"):
            data = table(error, "data")
            raise errored(done, f"{data.get('statusCode') or error.get('name')}: {data.get('message')}", usage)
        # No event closes the turn, so the last thing that it did must be to finish a step.
        if done.code != 0 or last(events, "step_start", "step_finish").get("type") != "step_finish":
            raise unfinished(done, usage)
        if steps[-1].get("reason") != "stop":
            raise cut_short(done, steps[-1].get("reason"), usage)
        if [step.get("reason") for step in steps[-2:-1]] == ["unknown"] and _reply(events[: _last_step(events)]):
            raise cut_short(done, "the stream broke, and only the rest was reported", usage)
        return Said(_reply(events), usage, events[-1].get("sessionID"))

    def last_error(self, so_far: Finished) -> str | None:
        return next(reversed(re.findall(r'error\.error="((?:[^"\\]|\\.)*)', so_far.stderr)), None)

    def _provider(self) -> str:
        return _model(self.spec).partition("/")[0]

    def _catalogued(self) -> dict[str, Any]:
        return table(read_json(user_folder("XDG_CACHE_HOME", "~/.cache") / "opencode/models.json"), self._provider())

    def _login(self) -> str | None:
        provider = self._provider()
        if table(_configured("provider", provider), "options").get("apiKey"):
            return "the key that your configuration gives it"
        if provider in _logins():
            return "the login that it has stored"
        patterns = set(self.keys()) - (set() if provider == "opencode" else {"OPENCODE_*"})
        keys = [name for name, value in sorted(os.environ.items()) if value and is_credential(name, value)]
        return next((f"the key in {key}" for key in keys if any(fnmatchcase(key, each) for each in patterns)), None)

    def _config(self, turn: Turn) -> dict[str, Any]:
        servers: dict[str, object] = {name: {"enabled": False} for name in self.own_servers()}
        if offer := turn.offer:
            ours = {"type": "local", "command": offer.command, "enabled": True, "timeout": offer.milliseconds}
            servers[offer.name] = ours
        return {
            **parse_json(os.environ.get("OPENCODE_CONFIG_CONTENT", "")),
            # An agent's own rules come after the user's, and the last rule that matches decides.
            "agent": {_AGENT: {"mode": "primary", "permission": self._permissions(turn)}},
            "mcp": servers,
            # Formatters and language servers run the repository's own configuration.
            "formatter": False,
            "lsp": False,
            "snapshot": False,
            "share": "disabled",
        }

    def _permissions(self, turn: Turn) -> dict[str, Any]:
        """Never "ask", which ends a headless turn."""
        allowed = ["read", "grep", "glob", *(["webfetch", "websearch"] if self.spec.search else [])]
        allowed += [f"{turn.offer.name}_run"] if turn.offer else []
        folders = {f"{folder}/*": "allow" for folder in (turn.call.checkout, turn.call.notes)}
        rules = {"*": "deny", **dict.fromkeys(allowed, "allow"), "external_directory": {"*": "deny", **folders}}
        if turn.may_edit:
            inside = os.path.relpath(turn.call.checkout, turn.folder)
            rules["edit"] = {"*": "deny", f"{inside}/*": "allow", "*/.git": "deny", "*/.git/*": "deny"}
        return rules


class _BrokenStreams:
    """When a stream stops without a reason it asks again at once, and for ever."""

    def __init__(self) -> None:
        self._new_events = NewEvents()
        self._steps: list[Event] = []

    def __call__(self, output: bytearray) -> None:
        events = self._new_events(output)
        self._steps += [table(event, "part") for event in of_type(events, "step_finish")]
        if [step.get("reason") for step in self._steps[-_MAX_BROKEN_STREAMS:]] == ["unknown"] * _MAX_BROKEN_STREAMS:
            cause = f"opencode's stream from the model broke {_MAX_BROKEN_STREAMS} times in a row"
            raise CallFailed(cause, _usage(self._steps))


def _last_step(events: list[Event]) -> int:
    return max((index for index, event in enumerate(events) if event.get("type") == "step_start"), default=0)


def _reply(events: list[Event]) -> str:
    texts = of_type(events[_last_step(events) :], "text")
    return "\n".join(str(table(event, "part").get("text") or "") for event in texts)


def _usage(steps: list[Event]) -> Usage:
    tokens = [table(step, "tokens") for step in steps]
    sent = total(tokens, "input") + total((table(row, "cache") for row in tokens), "read", "write")
    return reported(sent, total(tokens, "output", "reasoning"), total(steps, "cost"))


def _model(spec: SeatSpec) -> str:
    configured = [config["model"] for config in _configs() if isinstance(config.get("model"), str)]
    return _expanded(spec.model or (configured[-1] if configured else ""))


def _expanded(text: str) -> str:
    return re.sub(r"\{env:(\w+)\}", lambda match: os.environ.get(match[1], ""), text)


def _configured(*keys: str) -> dict[str, Any]:
    return {name: value for config in _configs() for name, value in table(config, *keys).items()}


def _logins() -> dict[str, Any]:
    return read_json(user_folder("XDG_DATA_HOME", "~/.local/share") / "opencode/auth.json")


def _configs() -> list[dict[str, Any]]:
    """The user's own, the strongest last. `opencode debug config` would take seconds."""
    names = ("opencode.json", "opencode.jsonc")
    usual = user_folder("XDG_CONFIG_HOME", "~/.config") / "opencode"
    paths = [usual / name for name in ("config.json", *names)]
    paths += [Path(file) for file in [os.environ.get("OPENCODE_CONFIG")] if file]
    for folder in filter(None, (os.path.expanduser("~/.opencode"), os.environ.get("OPENCODE_CONFIG_DIR"))):
        paths += [Path(folder, name) for name in names]
    return [*map(read_json, paths), parse_json(os.environ.get("OPENCODE_CONFIG_CONTENT", ""))]
