"""Codex, headless."""

import os
import re
import tempfile
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from git_debate.core.errors import Cancelled
from git_debate.files import opened_folder, try_lock
from git_debate.keys import is_credential
from git_debate.process import Finished
from git_debate.seats.agents import codex_sandbox
from git_debate.seats.agents.base import Agent, Launch, Said, Turn, option
from git_debate.seats.agents.codex_settings import CodexSettings
from git_debate.seats.agents.output import (
    Event,
    NewEvents,
    errored,
    json_lines,
    last,
    of_type,
    reported,
    total,
    unfinished,
)
from git_debate.seats.agents.project import Bans
from git_debate.seats.agents.run_tool import Offer
from git_debate.seats.agents.settings import inline_toml, table, with_its_scripts
from git_debate.seats.base import Call, RunTool

_TOOLS = ("command_execution", "file_change", "mcp_tool_call", "web_search")
_EFFORT = "model_reasoning_effort"
_SETTINGS = {
    "approval_policy": "never",
    "project_doc_max_bytes": 0,
    "skills.include_instructions": False,
    "shell_environment_policy.ignore_default_excludes": False,
    "features.unbounded_connection_retries": False,
    # The user's shell profile may export keys.
    "allow_login_shell": False,
    "features.shell_snapshot": False,
    # These run outside the sandbox, and in the checkout, where a hook such as `npm test` would run the change's code.
    "features.apps": False,
    "features.plugins": False,
    "features.hooks": False,
    "notify": [],
    "features.memories": False,
}
_UNCONFINED = {
    "sandbox_workspace_write.exclude_slash_tmp": True,
    "sandbox_workspace_write.exclude_tmpdir_env_var": True,
    "sandbox_workspace_write.writable_roots": [],
    "sandbox_workspace_write.network_access": False,
}
_RENEWS_EARLY_SECONDS = 600  # it renews a login some minutes before that expires
_OVERRULED = "Your administrator's settings overruled codex's confinement, so it could read whatever they allow."


class Codex(Agent):
    package = "@openai/codex"
    oldest = "0.150.0"
    login = "codex login"
    options = frozenset({"effort", "fast", "search", "continues"})
    running_totals = ("input_tokens", "output_tokens")

    def logged_in(self) -> bool | None:
        if any(settings.login() for settings in (self._settings, *self._wrappers_profiles)):
            return True
        # Only the program itself can look into the keyring. This command renews nothing.
        in_keyring = self._settings.uses_openai_login and self._settings.uses_keyring
        return self.succeeds("login", "status") if in_keyring else False

    def destination(self) -> str:
        others = [f"under your wrapper's profile {each.profile}, {each.account()}" for each in self._wrappers_profiles]
        return "; ".join([self._settings.account(), *others])

    def keys(self) -> Collection[str]:
        # A wrapper can choose any profile, in ways that cannot be read from it.
        return {name for settings in (self._settings, *self._settings.profiles()) for name in settings.keys()}  # noqa: SIM118

    def private_settings(self) -> list[object]:
        return [settings.private() for settings in (self._settings, *self._settings.profiles())]

    def bans(self) -> Bans:
        return Bans(self.project, [ban for each in (self._settings, *self._wrappers_profiles) for ban in each.bans()])

    def environment(self, inherited: Mapping[str, str]) -> Mapping[str, str]:
        # Its shell cannot see the folders under the user's home, nor follow a link there, such as Nix's profile.
        folders = inherited.get("PATH", "").split(os.pathsep)
        folders += [*map(os.path.realpath, folders), *os.defpath.split(os.pathsep)]
        return {**inherited, "PATH": os.pathsep.join(dict.fromkeys(folders))}

    def why_unconfined(self) -> str | None:
        return codex_sandbox.confinement(self.program, self._settings).problem

    def own_servers(self) -> Collection[str]:
        everywhere = (self._settings, *self._settings.profiles())
        return {name for settings in everywhere for name in table(settings.config, "mcp_servers")}

    def how_to_run(self, server: str, tool: RunTool) -> str:
        namespace = f"mcp__{server.replace('-', '_')}"
        return f"Your `run` tool is in {namespace}. Run the project's code with it, and not with your shell."

    def start_folder(self, call: Call) -> AbstractContextManager[Path]:
        return nullcontext(call.checkout)

    def launch(self, turn: Turn) -> Launch:
        arguments = [
            *("exec", "--json", "--ignore-rules", *([] if self.spec.continues else ["--ephemeral"])),
            *option("--model", self.spec.model or self._local("model")),
            # Otherwise it goes on in the folder where the conversation began, which may be another checkout by now.
            *([f"--cd={turn.folder}", "resume", turn.resume] if turn.resume else []),
            "-",
        ]
        return Launch(arguments, turn.prompt)

    def start(self, turn: Turn, launch: Launch, timeout: float) -> Finished:
        settings = {**self._preferences(turn), **self._permissions(turn)}
        with _LoginQueue(self._settings, turn.call) as queue:
            done = self._start_with(codex_sandbox.overrides(settings), turn, replace(launch, watch=queue), timeout)
            if not (done.code and "unexpected argument '-c'" in done.stderr):
                return done
            # codex calls -c deprecated. A profile comes second, as it displaces one that the user's wrapper names.
            home = self._settings.home
            with tempfile.NamedTemporaryFile(prefix="git-debate-", suffix=".config.toml", dir=home) as file:
                file.write(os.fsencode("".join(f"{name} = {inline_toml(value)}\n" for name, value in settings.items())))
                file.flush()
                profile = option("--profile", Path(file.name).name.removesuffix(".config.toml"))
                return self._start_with(profile, turn, replace(launch, watch=queue), timeout)

    def read(self, done: Finished, turn: Turn) -> Said:
        events = list(json_lines(done.stdout))
        # "error" events also carry notices of retries that went on to succeed. Only the turn's end decides.
        if failed := last(events, "turn.failed"):
            raise errored(done, table(failed, "error").get("message"))
        if not (completed := last(events, "turn.completed")) or done.code != 0:
            raise unfinished(done)
        tokens = [table(completed, "usage")]
        usage = reported(total(tokens, "input_tokens"), total(tokens, "output_tokens"))
        # Requirements that come from the vendor's cloud are not known before the call.
        warnings = " ".join(str(table(event, "item").get("message")) for event in events)
        overruled = "`permission_profile` is disallowed" in warnings and not self.why_unconfined()
        conversation = last(events, "thread.started").get("thread_id")
        return Said(_reply(events), usage, conversation, notes=(_OVERRULED,) if overruled else ())

    def last_error(self, so_far: Finished) -> str | None:
        return last(json_lines(so_far.stdout), "error").get("message")

    @cached_property
    def _settings(self) -> CodexSettings:
        return CodexSettings(self.project)

    @cached_property
    def _wrappers_profiles(self) -> list[CodexSettings]:
        """Those that a script in the place of the program names."""
        profiles = self._settings.profiles()
        script = with_its_scripts(self.program) if profiles else ""
        if not re.search(r"--profile\b|\s-p\s", script):
            return []
        words = re.findall(r"[\w.-]+", os.path.expandvars(script))
        return [settings for settings in profiles if settings.profile in words]

    def _local(self, name: str) -> str | None:
        value = self._settings.local.get(name)
        return value if isinstance(value, str) else None

    def _start_with(self, flags: list[str], turn: Turn, launch: Launch, timeout: float) -> Finished:
        """They go before `resume`, which does not take them all."""
        verb, *rest = launch.arguments
        return super().start(turn, replace(launch, arguments=[verb, *flags, *rest]), timeout)

    def _preferences(self, turn: Turn) -> dict[str, Any]:
        config = self._settings.config
        variables = {**self.variables(turn.call), **self._settings.dotenv}
        credentials = [name for name, value in variables.items() if is_credential(name, value)]
        # Left alone, it reviews at its models' default effort, which is the lowest.
        effort = self.spec.effort or self._local(_EFFORT) or config.get(_EFFORT) or "high"
        servers = {name: {"enabled": False} for name in table(config, "mcp_servers")}
        return {
            **_SETTINGS,
            "projects": {str(turn.folder): {"trust_level": "untrusted"}},
            "mcp_servers": {**servers, **_server(turn.offer)} if turn.offer else servers,
            # The model's shell needs none of the provider's keys, and git fails on settings that it may not read.
            "shell_environment_policy.set": {**dict.fromkeys(credentials, ""), "GIT_CONFIG_GLOBAL": os.devnull},
            "web_search": "live" if self.spec.search else "disabled",
            _EFFORT: effort,
            **({"service_tier": "fast"} if self.spec.fast else {}),
        }

    def _permissions(self, turn: Turn) -> dict[str, Any]:
        """They are set on every turn, or the stricter of the saved and the configured ones would apply."""
        confinement = codex_sandbox.confinement(self.program, self._settings)
        bans = self.bans().bans
        if confinement.problem and not bans:
            return {**_UNCONFINED, "sandbox_mode": "workspace-write" if turn.may_edit else "read-only"}
        # A banned file could be had from git's objects.
        checkout = {".": "write" if turn.may_edit else "read", ".git": "deny" if turn.has_bans else "read"}
        grants = {place: {".": "read"} for place in (turn.call.notes, *confinement.program_files)}
        grants[turn.call.checkout] = checkout
        private = [Path.home(), self._settings.home, *self.project.tops, *filter(None, [self.project.git_dir])]
        profile = codex_sandbox.profile(grants, codex_sandbox.among_system_files(private, bans, grants))
        return {**profile, "features.use_legacy_landlock": False}  # its older sandbox cannot hold a profile


class _LoginQueue(ExitStack):
    """A refresh token is good once, and two that spend it together log the user out. codex has no lock for that.

    So while the stored login may need renewing, only one runs, in this debate or any other.
    """

    def __init__(self, settings: CodexSettings, call: Call) -> None:
        super().__init__()
        self._settings, self._call = settings, call
        self._new_events = NewEvents()

    def __enter__(self) -> Self:
        if self._lasts() or not self._settings.home.is_dir():
            return self
        folder = self.enter_context(opened_folder(self._settings.home))
        while not (self._lasts() or try_lock(folder)):
            if self._call.stop.wait(0.05):
                self.close()
                raise Cancelled
        return self

    def __call__(self, output: bytearray) -> None:
        items = [table(event, "item") for event in self._new_events(output)]
        answered = of_type(items, "reasoning", "agent_message", *_TOOLS)
        # The model's first word shows that the login is good or is not used, unless it is seen to run out soon.
        if self._lasts() or (answered and not self._settings.login_lasts(0)):
            self.close()

    def _lasts(self) -> bool | None:
        return self._settings.login_lasts(self._call.timeout + _RENEWS_EARLY_SECONDS)


def _server(offer: Offer) -> dict[str, Any]:
    settings = {
        "required": True,  # or the turn begins without a server that is slow to start
        "default_tools_approval_mode": "approve",
        "omit_tools_from": ["deferred", "code_mode"],  # or the model would have to search for it
        "tool_timeout_sec": offer.seconds,
    }
    return {offer.name: {**offer.entry, **settings}}


def _reply(events: list[Event]) -> str:
    """What it said before using a tool was not its reply."""
    items = [table(event, "item") for event in of_type(events, "item.completed")]
    item = last(items, "agent_message", *_TOOLS)
    return str(item.get("text") or "") if item.get("type") == "agent_message" else ""
