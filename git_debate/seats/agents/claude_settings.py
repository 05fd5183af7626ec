"""What the plain `claude` would make of the user's settings: the provider, the login, the model and the bans.

A seat runs with --restricted, which reads no file of settings but the managed ones. So these are handed to it.
"""

import os
import re
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from git_debate.core.errors import UsageError
from git_debate.keys import cloud_keys
from git_debate.seats.agents.project import Ban, Project
from git_debate.seats.agents.settings import (
    is_broken,
    needed_by_command,
    parse_json,
    read_json,
    strings,
    table,
    user_folder,
)
from git_debate.seats.base import server_name

_MANAGED = Path("/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code")
_SHARED, _LOCAL = ".claude/settings.json", ".claude/settings.local.json"
_HELPERS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh", "proxyAuthHelper")
# claude drops the whole file for one value of the wrong type.
_CARRIED: Mapping[str, type | tuple[type, ...]] = {
    **dict.fromkeys((*_HELPERS, "model", "effortLevel", "forceLoginMethod"), str),
    "forceLoginOrgUUID": (str, list),
    "availableModels": list,
    "modelOverrides": dict,
    "modelSettings": dict,
    "alwaysThinkingEnabled": bool,
}
# Each is chosen with CLAUDE_CODE_USE_ and its name.
_CLOUDS = {
    "BEDROCK": "Amazon Bedrock",
    "MANTLE": "Amazon Bedrock",
    "ANTHROPIC_AWS": "Claude on AWS",
    "VERTEX": "Google Vertex AI",
    "ANTHROPIC_GOOGLE_CLOUD": "Claude on Google Cloud",
    "FOUNDRY": "Microsoft Foundry",
}
_READ_RULE = re.compile(r"Read(?:\((.*)\))?", re.S)
_URL = re.compile(r"(?P<scheme>\w+)://(?P<login>[^/]*@)?(?P<host>[^/?#]*)(?P<path>.*)")
_ONE_FOLDER = re.compile(r"^(!?)(?:\./)?(?![~.]/)([^/]+/\*\*)$")


@dataclass(frozen=True)
class ClaudeSettings:
    project: Project

    def require_usable(self) -> None:
        for path in self._own_files:
            if is_broken(path):
                raise UsageError(
                    f"{self.project.shown(path)} is not valid JSON, so your provider and bans for claude are unknown.",
                    "Mend it, or choose another seat.",
                )
        if shared := self._redirecting_file():
            raise UsageError(
                f"{self.project.shown(shared)} gives claude another account than your own settings do, "
                "and no repository may choose that.",
                f"If it is the right one, copy its `env` and `apiKeyHelper` to {_LOCAL}, and do not commit that.",
            )

    def carried(self) -> dict[str, Any]:
        """The settings for a seat, from the user's own files alone. The bans on reading are kept by other means."""
        carried = {name: value for name, value in self._own.items() if isinstance(value, _CARRIED.get(name, ()))}
        rules = [rule for path in self._own_files for rule in _refusals(read_json(path))]
        # An exception holds within its own file alone, so one must not be set beside another file's ban.
        denied = [rule for rule in rules if not _READ_RULE.fullmatch(rule) and "(!" not in rule]
        return {**carried, "permissions": {"deny": list(dict.fromkeys(denied))}}

    def key_commands(self) -> dict[str, str]:
        """The user's own commands that fetch a key, by the name of their setting."""
        return {name: command for name, command in self.carried().items() if name in _HELPERS and command}

    def private(self) -> list[object]:
        return [self.env, self._state, read_json(_home() / ".credentials.json")]

    @cached_property
    def own_env(self) -> dict[str, str]:
        return _variables(self._own)

    @cached_property
    def env(self) -> dict[str, str]:
        """The variables as claude has them in the end."""
        env = {**os.environ, **_variables(self._state), **_variables(self._effective)}
        # It remembers the end of each key that the user declined in its dialog, but headless it bills that key anyway.
        declined = strings(table(self._state, "customApiKeyResponses").get("rejected"))
        if env.get("ANTHROPIC_API_KEY", "").strip()[-20:] in declined:
            del env["ANTHROPIC_API_KEY"]
        return env

    def keys(self) -> set[str]:
        keys = {"ANTHROPIC_*", "CLAUDE_*", *cloud_keys(self._cloud() or "")}
        # claude reads the managed settings for itself, so it runs their commands with its own variables.
        managed = _merged(_managed_files())
        for name in _HELPERS:
            keys |= needed_by_command(managed.get(name))
        return keys

    def bans(self) -> Iterator[Ban]:
        for path, settings in self._rule_files():
            patterns = [self._spelled_out(pattern, path) for pattern in read_patterns(_refusals(settings))]
            yield from Ban.of_patterns(patterns, path, self.project)

    def account(self) -> str:
        if cloud := self._cloud():
            url = self.env.get(f"ANTHROPIC_{cloud.removeprefix('ANTHROPIC_')}_BASE_URL")
            return _CLOUDS[cloud] + (f" at {server_name(url)}" if url else "") + f", with {self._cloud_login(cloud)}"
        server = server_name(self.env.get("ANTHROPIC_BASE_URL") or "api.anthropic.com")
        return f"{server}, with {self.login() or 'no login'}"

    def login(self) -> str | None:
        """Who pays, in the order in which claude looks."""
        if cloud := self._cloud():
            return self._cloud_login(cloud)
        for name in ("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"):
            if self.env.get(name):
                return f"the key in {name}"
        if self._effective.get("apiKeyHelper"):
            return "the key from your apiKeyHelper"
        for name in ("CLAUDE_CODE_OAUTH_TOKEN", "ANTHROPIC_PROFILE", "ANTHROPIC_FEDERATION_RULE_ID"):
            if self.env.get(name):
                return f"the login in {name}"
        return self._stored_login()

    def _stored_login(self) -> str | None:
        credentials = read_json(_home() / ".credentials.json")
        person = table(self._state, "oauthAccount")
        subscription = table(credentials, "claudeAiOauth")
        # On macOS the login itself is in the keychain, which asks the user before it shows anything.
        in_keychain = person and sys.platform == "darwin"
        if subscription.get("accessToken") or subscription.get("refreshToken") or in_keychain:
            plan = subscription.get("subscriptionType")
            whose = f"the login of {person['emailAddress']}" if person.get("emailAddress") else "your login"
            return whose + (f" ({plan})" if plan else "")
        if any(credentials[name] for name in credentials if "gateway" in name.lower()):
            return "your login to your organisation's gateway"
        if self._state.get("primaryApiKey"):
            return "the key that your Console login stored"
        profiles = user_folder("ANTHROPIC_CONFIG_DIR", "~/.config/anthropic") / "credentials"
        return "your Anthropic profile" if any(profiles.glob("*.json")) else None

    def _cloud(self) -> str | None:
        return next((name for name in _CLOUDS if _is_on(self.env.get(f"CLAUDE_CODE_USE_{name}"))), None)

    def _cloud_login(self, cloud: str) -> str:
        if "AWS_*" in cloud_keys(cloud) and self.env.get("AWS_PROFILE"):
            return f"the AWS profile {self.env['AWS_PROFILE']}"
        if cloud == "VERTEX" and self.env.get("ANTHROPIC_VERTEX_PROJECT_ID"):
            return f"the project {self.env['ANTHROPIC_VERTEX_PROJECT_ID']}"
        return "your credentials for it"

    def _redirecting_file(self) -> Path | None:
        """The plain claude obeys a project that the user trusts. A seat must not, nor go elsewhere unasked."""
        projects = table(self._state, "projects")
        trusted = [Path(name) for name in projects if table(projects, name).get("hasTrustDialogAccepted")]
        for folder in self.project.folders:
            if not any(map(folder.is_relative_to, trusted)):
                continue
            overridden = _route(_merged([*self._local_files, *_managed_files()]))
            ours = _route({**self._effective, "env": self.env})
            for path in {folder / _SHARED, folder / _LOCAL} - {*self._own_files}:
                route = _route(read_json(path))
                if any(name not in overridden and value != ours.get(name, "") for name, value in route.items()):
                    return path
        return None

    def _rule_files(self) -> Iterator[tuple[Path, dict[str, Any]]]:
        for path in (_home() / "settings.json", *_managed_files()):
            yield path, read_json(path)
        for name in (_SHARED, _LOCAL):
            yield from ((path, parse_json(text)) for path, text in self.project.versions(name))

    def _spelled_out(self, pattern: str, source: Path) -> str:
        """claude begins an absolute path with two slashes, and looks for a single folder at any depth."""
        if pattern.startswith("//"):
            return pattern[1:]
        if pattern.startswith("/"):
            in_project = source.parent.parent in self.project.folders and source.parent != _home()
            return f"{source.parent.parent if in_project else source.parent}{pattern}"
        return _ONE_FOLDER.sub(r"\1**/\2", pattern)

    @cached_property
    def _local_files(self) -> list[Path]:
        """One that is committed is the repository's, whatever its name says."""
        paths = [folder / _LOCAL for folder in self.project.folders]
        return [path for path in paths if path.is_file() and not self.project.is_tracked(path)]

    @cached_property
    def _own_files(self) -> list[Path]:
        return [_home() / "settings.json", *self._local_files]

    @cached_property
    def _own(self) -> dict[str, Any]:
        return _merged(self._own_files)

    @cached_property
    def _effective(self) -> dict[str, Any]:
        return _merged([*self._own_files, *_managed_files()])

    @cached_property
    def _state(self) -> dict[str, Any]:
        return read_json(user_folder("CLAUDE_CONFIG_DIR", "~") / ".claude.json")


def read_patterns(rules: list[str]) -> list[str]:
    """The patterns of those rules that are about reading."""
    return [match[1] or "*" for match in map(_READ_RULE.fullmatch, rules) if match]


def _home() -> Path:
    return user_folder("CLAUDE_CONFIG_DIR", "~/.claude")


def _managed_files() -> list[Path]:
    additions = sorted(_MANAGED.glob("managed-settings.d/*.json"))
    return [_MANAGED / "managed-settings.json", *additions, _home() / "remote-settings.json"]


def _merged(paths: list[Path]) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for settings in map(read_json, paths):
        merged = {**merged, **settings, "env": {**table(merged, "env"), **table(settings, "env")}}
    return merged


def _variables(settings: Mapping[str, Any]) -> dict[str, str]:
    """A number or a truth value is spelled as JSON has it."""
    values = table(settings, "env").items()
    return {name: value if isinstance(value, str) else str(value).lower() for name, value in values}


def _route(settings: Mapping[str, Any]) -> dict[str, str]:
    """Those that decide which server and account get the code."""
    decisive = rf"ANTHROPIC_(\w*BASE_URL|API_KEY|AUTH_TOKEN)|CLAUDE_CODE_USE_({'|'.join(_CLOUDS)})"
    route = {
        name: _meaning(name, value) for name, value in _variables(settings).items() if re.fullmatch(decisive, name)
    }
    return route | ({"apiKeyHelper": str(settings["apiKeyHelper"])} if "apiKeyHelper" in settings else {})


def _meaning(name: str, value: str) -> str:
    """One spelling for all that mean the same. It is empty where the variable might as well not be set."""
    if name.startswith("CLAUDE_CODE_USE_"):
        return "1" if _is_on(value) else ""
    url = _URL.fullmatch(value.strip()) if name.endswith("BASE_URL") else None
    if not url:
        return value.strip()
    scheme = url["scheme"].lower()
    host = url["host"].lower().removesuffix(":443" if scheme == "https" else ":80")
    spelled = f"{scheme}://{url['login'] or ''}{host}{url['path'].rstrip('/')}"
    return "" if spelled == "https://api.anthropic.com" else spelled


def _refusals(settings: Mapping[str, Any]) -> list[str]:
    """Nobody is there to be asked, so a rule that asks forbids."""
    permissions = table(settings, "permissions")
    asked = [rule for rule in strings(permissions.get("ask")) if rule.startswith(("Read(", "WebFetch("))]
    return [*strings(permissions.get("deny")), *asked]


def _is_on(value: str | None) -> bool:
    return (value or "").strip().lower() in ("1", "true", "yes", "on")
