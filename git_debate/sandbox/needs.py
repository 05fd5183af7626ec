"""Asking the languages what the subprojects under test need, and a digest of what this machine gives them."""

import glob
import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from git_debate.core.topic import Subproject
from git_debate.languages import LANGUAGES, TOOLCHAINS, subprojects
from git_debate.languages.base import BUILD_SCRIPT, Cache, Files
from git_debate.languages.node import NODE_CACHES
from git_debate.sandbox.dependencies import editable_folders, installed_paths
from git_debate.sandbox.environment import SEARCH_PATHS, sandbox_variables
from git_debate.sandbox.paths import real, too_wide, within
from git_debate.sandbox.private import git_folders
from git_debate.sandbox.workspace import BUILT_MARK, Needs, Workspace, build_script

_Stamp = tuple[str, int, int, int]
_SHELLS_OWN = ("PWD", "OLDPWD", "SHLVL", "_")
_SYSTEM_LIBRARIES = ("/usr/include", "/usr/local/include", "/etc/ld.so.cache")
_NEVER_BUILT_FROM = {".git", ".debate", "__pycache__", *NODE_CACHES}


def needs_of(files: Files, near: Sequence[str], workspace: Workspace) -> Needs:
    """Where two subprojects set one variable, the one with most of the change wins."""
    found = subprojects(files, near)
    caches: dict[Path, Cache] = {}
    variables: dict[str, str] = {}
    kit: dict[str, str] = {}
    readable: list[Path] = []
    for subproject in reversed(found):
        language = LANGUAGES[subproject.language]
        given = language.variables(files, subproject)
        for cache in language.caches(files, subproject):
            folder = _cache_folder(cache.folder, files.top, workspace)
            if folder:
                caches[folder] = replace(cache, folder=folder)
                # A variable may name it by way of a link, and is later searched for its real path.
                given = {name: value.replace(str(cache.folder), str(folder)) for name, value in given.items()}
        for name, value in given.items():
            is_added_to = name in SEARCH_PATHS and name in variables
            variables[name] = os.pathsep.join([value, variables[name]]) if is_added_to else value
        kit |= language.kit(files, subproject)
        readable += language.readable(files, subproject)
    found = tuple(replace(each, build=LANGUAGES[each.language].build_near(files, each, near)) for each in found)
    if workspace.setup:
        kit[BUILD_SCRIPT] = _build_unless_kept(found)
    return Needs(found, tuple(caches.values()), variables, kit, tuple(dict.fromkeys(readable)))


def _build_unless_kept(found: Sequence[Subproject]) -> str:
    """A `setup` that writes files takes the place of our build, which a script may need all the same."""
    builds = [f"(\n{build_script(subproject)}\n) || status=1" for subproject in found if subproject.build]
    return "\n".join([f"[ ! -e {BUILT_MARK} ] || exit 0", "status=0", *builds, "exit $status\n"])


def _cache_folder(named: Path, top: Path, workspace: Workspace) -> Path | None:
    """A commit's own settings may have named it. One in the work tree keeps its place there, though it be a link."""
    folder = Path(os.path.normpath(top / named))
    folder = workspace.top / folder.relative_to(top) if within(folder, [top]) else real(folder)
    holds_a_checkout = any(within(checkout, [folder]) for checkout in workspace.checkouts)
    if too_wide(folder) or holds_a_checkout or within(folder, git_folders(workspace.git_dir)) or ".git" in folder.parts:
        return None
    return folder


def machine_stamp(workspace: Workspace) -> str:
    """It changes when a variable, a tool or a dependency does."""
    facts: list[object] = [sorted(_given_variables(workspace).items())]
    # A link among the dependencies may lead to the project's own source, which changes all the time.
    for path in (*map(real, _toolchain_paths()), *installed_paths(workspace)):
        with suppress(OSError):
            facts.append(_stamp(str(path), os.lstat(path)))
    facts += sorted(_programs(workspace))
    return digest(facts)


def edits_stamp(workspace: Workspace) -> int:
    """It changes when a file inside a dependency is edited. There may be very many, so they are not sorted."""
    return sum(hash(stamp[1:]) for folder in editable_folders(workspace) for stamp in _files_below(folder))


def _given_variables(workspace: Workspace) -> dict[str, str]:
    if workspace.sandboxed:
        given = sandbox_variables() | {
            name: os.environ.get(name, "") for name in (*SEARCH_PATHS, "VIRTUAL_ENV", "HOME")
        }
    else:
        given = {name: value for name, value in os.environ.items() if name not in _SHELLS_OWN}
    # A hook's PATH finds the same programs as the terminal's, without the folders that are in that one twice.
    folders = dict.fromkeys(given.get("PATH", "").split(os.pathsep))
    return given | {"PATH": os.pathsep.join(folders)}


def _stamp(path: str, status: os.stat_result) -> _Stamp:
    return path, status.st_ino, status.st_mtime_ns, status.st_size


def _programs(workspace: Workspace) -> Iterator[_Stamp]:
    """One can be overwritten, or its link led elsewhere by `update-alternatives`, with no change to its folder."""
    for folder in set(map(real, _search_path())):
        if within(folder, workspace.checkouts):
            continue
        with suppress(OSError):
            for name in os.listdir(folder):
                with suppress(OSError):
                    yield _stamp(f"{folder}/{name}", os.stat(f"{folder}/{name}"))


def _files_below(folder: Path) -> Iterator[_Stamp]:
    """Less what tools write there in the course of being used."""
    waiting = [str(folder)]
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                if entry.name in _NEVER_BUILT_FROM:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                else:
                    yield _stamp(entry.path, entry.stat(follow_symlinks=False))


def _search_path() -> list[str]:
    return list(dict.fromkeys(filter(os.path.isabs, os.environ.get("PATH", "").split(os.pathsep))))


def _toolchain_paths() -> Iterator[Path | str]:
    yield from _search_path()
    yield from _SYSTEM_LIBRARIES
    for toolchain in TOOLCHAINS:
        for location in (*toolchain.locations, *toolchain.settings):
            for part in location.parts:
                yield from sorted(glob.glob(os.path.join(glob.escape(str(location.folder())), part)))
        yield from filter(None, map(os.environ.get, toolchain.installation_variables))


def digest(facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:20]
