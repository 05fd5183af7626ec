"""What the plain `codex` would make of the user's settings: the provider, the login and the bans."""

import base64
import os
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from git_debate.keys import cloud_keys
from git_debate.seats.agents.project import Ban, Project
from git_debate.seats.agents.settings import (
    needed_by_command,
    parse_dotenv,
    parse_json,
    parse_toml,
    read_json,
    read_text,
    read_toml,
    strings,
    table,
    user_folder,
    variables_named,
)
from git_debate.seats.base import server_name

_SYSTEM = Path("/etc/codex")
_LOCAL_PORTS = {"ollama": 11434, "lmstudio": 1234}
_PROJECT_ROOTS = (":workspace_roots", ":project_roots")
_PROFILE_FILE = ".config.toml"
_DENIALS = ("deny", "none")


@dataclass(frozen=True)
class CodexSettings:
    project: Project
    profile: str | None = None  # as `codex --profile` names it

    @property
    def home(self) -> Path:
        return user_folder("CODEX_HOME", "~/.codex")

    @cached_property
    def config(self) -> dict[str, Any]:
        """Without the project's, which cannot choose the provider even for the plain codex."""
        config: dict[str, Any] = {}
        for path in (_SYSTEM / "config.toml", self.home / "config.toml", self._file, _SYSTEM / "managed_config.toml"):
            config = _merged(config, read_toml(path))
        return config

    @cached_property
    def local(self) -> dict[str, Any]:
        """The project's files that are the user's own, since they are not committed, if codex trusts the project."""
        local: dict[str, Any] = {}
        for folder in self.project.folders:
            levels = [table(self.config, "projects", str(place)).get("trust_level") for place in (folder, *self._tops)]
            path = folder / ".codex/config.toml"
            if next(filter(None, levels), None) == "trusted" and path.is_file() and not self.project.is_tracked(path):
                local |= read_toml(path)
        return local

    @cached_property
    def dotenv(self) -> dict[str, str]:
        """codex lets these replace the variables that it is given, all but its own."""
        variables = parse_dotenv(read_text(self.home / ".env"))
        return {name: value for name, value in variables.items() if not name.upper().startswith("CODEX_")}

    def profiles(self) -> list["CodexSettings"]:
        """The settings under each of the user's profiles."""
        names = sorted(path.name.removesuffix(_PROFILE_FILE) for path in self.home.glob(f"*{_PROFILE_FILE}"))
        return [replace(self, profile=name) for name in names]

    def private(self) -> list[object]:
        return [self.config, self.dotenv, read_json(self.home / "auth.json")]

    @cached_property
    def requirements(self) -> dict[str, Any]:
        return read_toml(_SYSTEM / "requirements.toml")

    @property
    def uses_openai_login(self) -> bool:
        return self._provider_name == "openai" or bool(self._provider.get("requires_openai_auth"))

    @property
    def uses_keyring(self) -> bool:
        return self.config.get("cli_auth_credentials_store") in ("keyring", "auto")

    def keys(self) -> set[str]:
        helper = table(self._provider, "auth")
        command = " ".join([*strings([helper.get("command")]), *strings(helper.get("args"))])
        # Only a provider that is built in takes a cloud's credentials. One of the user's own names its variables.
        cloud = cloud_keys(self._provider_name) if not self._provider.get("env_key") else ()
        return {"CODEX_*", "OPENAI_IDENTITY_*", *variables_named(self._provider), *cloud, *needed_by_command(command)}

    def account(self) -> str:
        name, login = self._provider_name, self.login()
        if url := self._provider.get("base_url"):
            server = server_name(str(url))
        elif name in _LOCAL_PORTS:
            port = os.environ.get("CODEX_OSS_PORT") or _LOCAL_PORTS[name]
            server = server_name(os.environ.get("CODEX_OSS_BASE_URL") or f"localhost:{port}")
        elif name != "openai":
            server = "Amazon Bedrock" if "bedrock" in name else f"its provider {name}"
        else:
            usual = "chatgpt.com" if "ChatGPT" in (login or "") else "api.openai.com"
            server = server_name(str(self.config.get("openai_base_url") or usual))
        return f"{server}, with {login or ('the login in your keyring' if self.uses_keyring else 'no login')}"

    def login(self) -> str | None:
        """Who pays, as far as files and variables tell."""
        if variable := self._provider.get("env_key"):
            if self.dotenv.get(str(variable)):
                return f"the key in {variable} in {self.project.shown(self.home / '.env')}"
            return f"the key in {variable}" if os.environ.get(str(variable)) else None
        if self._provider.keys() & {"auth", "experimental_bearer_token", "http_headers", "env_http_headers"}:
            return "the key that your config.toml gives it"
        if "bedrock" in self._provider_name:
            profile = table(self._provider, "aws").get("profile") or os.environ.get("AWS_PROFILE")
            return f"the AWS profile {profile}" if profile else "your credentials for it"
        if not self.uses_openai_login:
            return "no key"
        for name in ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN"):
            if os.environ.get(name):
                return f"the key in {name}"
        stored = read_json(self.home / "auth.json")
        if tokens := _chatgpt_tokens(stored):
            claims = _claims(tokens.get("id_token"))
            plan = table(claims, "https://api.openai.com/auth").get("chatgpt_plan_type")
            whose = f"the ChatGPT login of {claims['email']}" if claims.get("email") else "your ChatGPT login"
            return whose + (f" ({plan})" if plan else "")
        return "the key that `codex login` stored" if stored else None

    def login_lasts(self, seconds: float) -> bool | None:
        """Whether codex will leave the stored login as it is for so long. None if it is out of sight in a keyring."""
        stored = read_json(self.home / "auth.json")
        if not stored and self.uses_keyring:
            return None
        if not (tokens := _chatgpt_tokens(stored)):
            return True
        expiry = _claims(tokens.get("access_token")).get("exp")
        return expiry > time.time() + seconds if isinstance(expiry, int | float) else None

    def bans(self) -> Iterator[Ban]:
        yield from self._profile_bans(self.config, self._file)
        for path, text in self.project.versions(".codex/config.toml"):
            yield from self._profile_bans(_merged(self.config, parse_toml(text)), path)
        for pattern in strings(table(self.requirements, "permissions", "filesystem").get("deny_read")):
            absolute = _SYSTEM / os.path.expanduser(pattern)
            yield Ban.of_path(str(absolute), _SYSTEM / "requirements.toml", self.project)

    def _profile_bans(self, config: Mapping[str, Any], source: Path) -> Iterator[Ban]:
        entries = dict(self._entries(config))
        granted = [self.project.resolved(Path(path)) for path, access in entries.items() if access not in _DENIALS]
        # The built-in profile :workspace grants the project.
        granted += [top for top in self.project.tops if str(top) not in entries and _extends_workspace(config)]
        for path in (path for path, access in entries.items() if access in _DENIALS):
            ban = Ban.of_path(path, source, self.project)
            # The longer of two plain paths decides, but nothing reopens what a wildcard denies.
            reopened = [other for other in granted if ban.folder in other.parents and not ban.patterns]
            yield replace(ban, exceptions=tuple(reopened))

    def _entries(self, config: Mapping[str, Any]) -> Iterator[tuple[str, object]]:
        """Each absolute path or pattern of the chosen profile, with its access."""
        for profile in _lineage(config):
            for place, access in table(config, "permissions", profile, "filesystem").items():
                scoped = access if isinstance(access, dict) else {".": access}
                roots = self.project.folders if place in _PROJECT_ROOTS else [Path(os.path.expanduser(place))]
                for root in filter(Path.is_absolute, roots):
                    yield from ((str(root / name), value) for name, value in scoped.items())

    @property
    def _file(self) -> Path:
        return self.home / (f"{self.profile}{_PROFILE_FILE}" if self.profile else "config.toml")

    @property
    def _tops(self) -> tuple[Path, ...]:
        """The nearest first."""
        return self.project.tops[::-1]

    @property
    def _provider_name(self) -> str:
        return str(self.config.get("model_provider") or "openai")

    @property
    def _provider(self) -> dict[str, Any]:
        return table(self.config, "model_providers", self._provider_name)


def _lineage(config: Mapping[str, Any]) -> list[str]:
    """The chosen profile of permissions, after those that it extends."""
    names: list[str] = []
    name = config.get("default_permissions")
    while isinstance(name, str) and name not in names:
        names.insert(0, name)
        name = table(config, "permissions", name).get("extends")
    return names


def _extends_workspace(config: Mapping[str, Any]) -> bool:
    return ":workspace" in _lineage(config)


def _merged(weaker: Mapping[str, Any], stronger: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(weaker)
    for name, value in stronger.items():
        merged[name] = _merged(table(weaker, name), value) if isinstance(value, dict) else value
    return merged


def _chatgpt_tokens(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {} if stored.get("auth_mode") == "apikey" else table(stored, "tokens")


def _claims(token: object) -> dict[str, Any]:
    try:
        return parse_json(base64.urlsafe_b64decode(str(token).split(".")[1] + "==").decode())
    except (IndexError, ValueError):
        return {}
