"""The profile of permissions that keeps codex to the checkout, the notes and the system's own files."""

import glob
import os
import re
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from git_debate import process
from git_debate.core.errors import CallFailed
from git_debate.core.text import one_line
from git_debate.keys import without_credentials
from git_debate.seats.agents.codex_settings import CodexSettings
from git_debate.seats.agents.project import Ban
from git_debate.seats.agents.settings import inline_toml, table

PROFILE = "git-debate"
# Where git and the usual tools are, beside what codex grants as ":minimal".
_TOOLS = ("/opt/homebrew", "/Library/Developer", "/Applications/Xcode.app", "/home/linuxbrew/.linuxbrew")
# All that may be granted as the system's on either platform. The user's own files can lie there too, as in a container.
_SYSTEM = (*_TOOLS, "/usr", "/etc", "/bin", "/sbin", "/lib", "/lib64", "/nix", "/private", "/Applications", "/Library")
_OWN_PROGRAM = re.compile(r"execvp (/.*): No such file")


@dataclass(frozen=True)
class Confinement:
    program_files: tuple[Path, ...] = ()  # it starts itself again inside the sandbox
    problem: str | None = None  # why it cannot be confined here


def confinement(program: str, settings: CodexSettings) -> Confinement:
    allowed = settings.requirements.get("allowed_permission_profiles")
    if allowed is not None and not table(allowed).get(PROFILE):
        return Confinement(problem="your administrator allows only their own profiles of permissions")
    return _probed(program)


def profile(grants: Mapping[Path, Mapping[str, str]], denied: Iterable[Path] = ()) -> dict[str, Any]:
    """Each place is given as a table, since a bracket in a plain key would make it a pattern."""
    places = {str(place): dict(access) for place, access in grants.items()}
    tools = {place: "read" for place in _TOOLS if os.path.isdir(place)}
    filesystem = {":minimal": "read", **tools, **places, **{str(place): {".": "deny"} for place in denied}}
    return {"default_permissions": PROFILE, "permissions": {PROFILE: {"filesystem": filesystem}}}


def among_system_files(private: Iterable[Path], bans: Iterable[Ban], granted: Iterable[Path]) -> list[Path]:
    """Those of the user's own and banned places that must be denied. All others are out of sight already."""
    places = set(filter(_is_system, private))
    for ban in (ban for ban in bans if _is_system(ban.folder)):
        # codex gives up on a pattern as soon as it meets a folder that it may not list, so they are expanded here.
        for pattern in ban.patterns or ("",):
            found = glob.glob(glob.escape(str(ban.folder)) + pattern, recursive=True, include_hidden=True)
            places.update(map(Path, found))
    # It cannot reopen a place inside one that is denied, and fails on one denial inside another.
    needed = {folder for place in granted for folder in (place, *place.parents)}
    places = {place.resolve() for place in places if place.exists()} - needed
    return sorted(place for place in places if places.isdisjoint(place.parents))


def overrides(settings: Mapping[str, Any]) -> list[str]:
    """Only inline tables work: a dotted key with a quoted part is silently ignored."""
    return [part for name, value in settings.items() for part in ("-c", f"{name}={inline_toml(value)}")]


def _is_system(place: Path) -> bool:
    return any(map(place.is_relative_to, _SYSTEM))


@cache
def _probed(program: str) -> Confinement:
    """A wrapper or a version manager may hide where the real program is, but the sandbox names it as missing."""
    files: tuple[Path, ...] = ()
    fault = _fault(program, files)
    if fault and (missing := _OWN_PROGRAM.search(fault)):
        native = Path(missing[1])
        packaged = [native.parent.with_name(name) for name in ("codex-path", "codex-resources")]
        files = (native, *filter(Path.is_dir, packaged))
        fault = _fault(program, files)
    return Confinement(files, fault and f"its sandbox does not start ({one_line(fault.splitlines()[-1], 120)})")


def _fault(program: str, files: Iterable[Path]) -> str | None:
    """In a home of its own, because with the user's even this command may spend their refresh token."""
    with tempfile.TemporaryDirectory(prefix="git-debate-codex-") as home:
        settings = profile({place: {".": "read"} for place in files})
        text = "".join(f"{name} = {inline_toml(value)}\n" for name, value in settings.items())
        Path(home, "config.toml").write_bytes(os.fsencode(text))
        env = {**without_credentials(os.environ), "CODEX_HOME": home}
        try:
            done = process.run([program, "sandbox", "--", "/bin/sh", "-c", ":"], cwd=Path("/"), env=env, timeout=60)
        except CallFailed as failure:
            return str(failure)
    return (done.stderr.strip() or done.failure()) if done.code else None
