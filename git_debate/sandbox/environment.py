"""The variables that a script starts with."""

import os
import re
from pathlib import Path

from git_debate.keys import without_keys
from git_debate.languages import TOOLCHAINS
from git_debate.languages.base import KIT_VARIABLE, REPORTS_VARIABLE, folders_above
from git_debate.sandbox import python
from git_debate.sandbox.workspace import RunFolders

SEARCH_PATHS = ("PATH", "PYTHONPATH")  # what a language gives for these is added to the usual value
_INHERITED = (
    "LANG",
    "LANGUAGE",
    "LC_ALL",
    "LC_CTYPE",
    "LC_COLLATE",
    "LC_MESSAGES",
    "LC_NUMERIC",
    "LC_TIME",
    "LOCALE_ARCHIVE",
    "TZ",
    "USER",
    "LOGNAME",
    "CI",
)
_FIXED = {"TERM": "dumb", "NO_COLOR": "1", "PAGER": "cat", "GIT_TERMINAL_PROMPT": "0"}
_OPTIONS = {name for toolchain in TOOLCHAINS for name in toolchain.option_variables}
_PYTHON_FALLBACK = '#!/bin/sh\nexec python3 "$@"\n'


def environment(folders: RunFolders) -> dict[str, str]:
    """Everything but HOME and TMPDIR, which depend on the kind of sandbox."""
    given = _language_variables(folders)
    inherited = _base_variables(folders)
    env = inherited | given
    for name in _OPTIONS & inherited.keys() & given.keys():
        env[name] = f"{inherited[name]} {given[name]}"
    for name, text in folders.workspace.needs.kit.items():
        folders.write(name, text)
    env[KIT_VARIABLE] = str(folders.seen_kit)

    programs = [Path(entry) for entry in given.get("PATH", "").split(os.pathsep) if entry]
    programs += [*_node_programs(folders), *_search_path("PATH", folders)]
    python_environment = python.choose_environment(folders)
    if python_environment:
        programs.insert(0, python_environment / "bin")
        if str(python_environment) != env.get("CONDA_PREFIX"):
            env["VIRTUAL_ENV"] = str(python_environment)
    fallback = folders.write("bin/python", _PYTHON_FALLBACK)
    programs.append(fallback.parent)
    env["PATH"] = _joined(programs)

    hook = folders.write("python/sitecustomize.py", python.hook_source(folders))
    modules = [hook.parent, *_search_path("PYTHONPATH", folders)]
    env["PYTHONPATH"] = _joined(modules)
    env[REPORTS_VARIABLE] = str(folders.seen_reports)
    return env


def _language_variables(folders: RunFolders) -> dict[str, str]:
    """A language names the user's folders, and the script is to find its own."""
    workspace = folders.workspace
    variables = {cache.variable: str(cache.folder) for cache in workspace.needs.caches if cache.variable}
    variables |= workspace.needs.variables
    # `choose_environment` decides that one.
    variables.pop("VIRTUAL_ENV", None)
    users = [workspace.top, *(cache.folder for cache in workspace.outer_caches)]
    names = sorted((re.escape(str(folder)) for folder in users), key=len, reverse=True)
    pattern = re.compile(rf"(?<![\w.-])(?:{'|'.join(names)})(?![\w.-])")
    return {
        name: pattern.sub(lambda match: str(folders.seen(Path(match[0]))), value) for name, value in variables.items()
    }


def _node_programs(folders: RunFolders) -> list[Path]:
    """As `npm run` has them: those of each subproject's folder, and of the folders above it."""
    subprojects = folders.workspace.needs.subprojects
    above = [name for each in subprojects for name in folders_above(os.path.join(each.folder, "file"))]
    nested = [name for name in above if name and os.path.isdir(folders.tree / name / "node_modules")]
    return [folders.seen_tree / name / "node_modules/.bin" for name in (*nested, "")]


def _base_variables(folders: RunFolders) -> dict[str, str]:
    workspace = folders.workspace
    inherited = sandbox_variables() if workspace.sandboxed else dict(os.environ)
    dropped = list(workspace.key_variables)
    fixed = dict(_FIXED)
    for toolchain in TOOLCHAINS:
        dropped += toolchain.dropped_variables
        fixed |= toolchain.fixed_variables
    return without_keys(inherited, dropped) | fixed


def sandbox_variables() -> dict[str, str]:
    names = list(_INHERITED)
    offline: dict[str, str] = {}
    for toolchain in TOOLCHAINS:
        names += toolchain.inherited_variables
        names += toolchain.installation_variables
        names += [location.variable for location in toolchain.locations if location.variable]
        offline |= toolchain.offline_variables
    inherited = {name: os.environ[name] for name in names if name in os.environ}
    return inherited | offline


def _search_path(variable: str, folders: RunFolders) -> list[Path]:
    """An entry in the user's checkout is replaced by the same place in the tree under test."""
    entries = os.environ.get(variable, "").split(os.pathsep)
    paths = [Path(entry) for entry in entries if entry]
    return [folders.moved(path) or path for path in paths]


def _joined(paths: list[Path]) -> str:
    unique = dict.fromkeys(str(path) for path in paths)
    return os.pathsep.join(unique)
