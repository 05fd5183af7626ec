"""The variables that a script starts with."""

import os
from pathlib import Path

from git_debate.sandbox import python
from git_debate.sandbox.dependencies import Dependencies
from git_debate.sandbox.mounts import INSTALLATIONS, TOOLCHAINS
from git_debate.sandbox.workspace import RunFolders
from git_debate.secrets.keys import without_keys

_ALLOWED = """
    LANG LANGUAGE LC_ALL LC_CTYPE LC_COLLATE LC_MESSAGES LC_NUMERIC LC_TIME LOCALE_ARCHIVE TZ USER LOGNAME CI
    PYENV_VERSION RBENV_VERSION NODENV_VERSION RUSTUP_TOOLCHAIN ASDF_DIR GEM_PATH CONDA_PREFIX CONDA_DEFAULT_ENV
    LD_LIBRARY_PATH PKG_CONFIG_PATH CC CXX DEVELOPER_DIR SDKROOT
"""
# Without these, tools spend the script's time on retries.
_OFFLINE = {
    "PIP_NO_INDEX": "1", "UV_OFFLINE": "1", "CARGO_NET_OFFLINE": "true", "GOPROXY": "off", "npm_config_offline": "true",
}  # fmt: skip
_ALWAYS = {
    "TERM": "dumb", "NO_COLOR": "1", "PAGER": "cat", "GIT_TERMINAL_PROMPT": "0", "npm_config_update_notifier": "false",
    # Unbuffered, so that the two streams stay in order and a script that is stopped has said what it had to.
    "PYTHONUNBUFFERED": "1", "PYTHONDONTWRITEBYTECODE": "1", "UV_NO_SYNC": "1",
}  # fmt: skip
# What would lead a tool to the user's checkout or to its build output.
_DROPPED = (
    "BASH_ENV",
    "ENV",
    "CDPATH",
    "OLDPWD",
    "PYTHONPYCACHEPREFIX",
    "CARGO_TARGET_DIR",
)


def environment(stage: RunFolders, loans: Dependencies) -> dict[str, str]:
    """Everything but HOME and TMPDIR, which depend on the kind of sandbox."""
    env = without_keys(_inherited(stage.workspace.sandboxed), (*stage.workspace.key_variables, *_DROPPED)) | _ALWAYS
    programs = [stage.seen_tree / "node_modules/.bin", *_search_path("PATH", stage)]
    if chosen := python.chosen(loans.environments, stage):
        programs.insert(0, chosen / "bin")
        if str(chosen) != env.get("CONDA_PREFIX"):
            env["VIRTUAL_ENV"] = str(chosen)
    programs.append(stage.write("bin/python", '#!/bin/sh\nexec python3 "$@"\n').parent)
    modules = [stage.write("python/sitecustomize.py", python.hook(stage)).parent, *_search_path("PYTHONPATH", stage)]
    return env | {"PATH": _joined(programs), "PYTHONPATH": _joined(modules)}


def _inherited(sandboxed: bool) -> dict[str, str]:
    if not sandboxed:
        return dict(os.environ)
    names = (*_ALLOWED.split(), *INSTALLATIONS, *(variable for variable, _, _ in TOOLCHAINS))
    return {name: os.environ[name] for name in names if name in os.environ} | _OFFLINE


def _search_path(variable: str, stage: RunFolders) -> list[Path]:
    entries = map(Path, filter(None, os.environ.get(variable, "").split(os.pathsep)))
    return [stage.moved(entry) or entry for entry in entries]


def _joined(folders: list[Path]) -> str:
    return os.pathsep.join(dict.fromkeys(map(str, folders)))
