"""Configuration: the user's file, the repository's, and how far the repository's is believed."""

import posixpath
from collections.abc import Sequence
from pathlib import Path

import platformdirs
from msgspec import Struct
from msgspec.structs import replace

from git_debate import trust
from git_debate.config.guidance import seals_of_guidance
from git_debate.config.parse import File, read_file
from git_debate.config.settings import Config, Named
from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.core.topic import PullRequest
from git_debate.core.values import Dismissal
from git_debate.files import write_atomically
from git_debate.repo.git import Repository

__all__ = ["PROJECT_FILE", "Config", "Loaded", "Named", "load", "share", "trust_project", "user_file", "user_settings"]

PROJECT_FILE = ".debate.toml"


class Loaded(Struct, frozen=True):
    config: Config
    notices: list[str]
    sealed: tuple[str, ...]


def user_file() -> Path:
    return platformdirs.user_config_path("git-debate") / "config.toml"


def user_settings() -> Config:
    path = user_file()
    config = file.parse() if (file := read_file(path, str(path), path.parent)) else Config()
    # Absolute, which is how the user's own folder is told from one in the repository.
    return replace(config, templates=config.templates and str(path.parent / Path(config.templates).expanduser()))


def _project_file(repo: Repository) -> File | None:
    if (repo.top / PROJECT_FILE).is_symlink():
        # A change could then alter the settings without touching a file of that name.
        raise UsageError(f"{PROJECT_FILE} is a symbolic link.", "Replace it with the file itself.")
    return read_file(repo.top / PROJECT_FILE, PROJECT_FILE, repo.top)


def _seal(file: File) -> str:
    return trust.seal(PROJECT_FILE, file.text.encode())


def _parse_project(file: File | None) -> Config:
    config = file.parse() if file else Config()
    if file and config.templates and f"{posixpath.normpath(config.templates)}/".startswith(("/", "../", "~")):
        raise UsageError(f"{file.name} names templates outside the repository.", "Give a folder inside it.")
    return config


def trust_project(repo: Repository) -> tuple[list[str], list[str]]:
    """Believe the work tree's settings, rules and templates exactly as they now read. Gives them, and their powers."""
    file = _project_file(repo)
    config = _parse_project(file)
    seals = ({PROJECT_FILE: _seal(file)} if file else {}) | seals_of_guidance(repo, config.templates)
    if not seals:
        raise UsageError(f"This repository has no {PROJECT_FILE}.", "There is nothing to trust until you write one.")
    trust.grant(repo, seals.values(), trust.named_files(repo, config.commands))
    return list(seals), config.powers


def load(repo: Repository, base: str | None = None, head: str | None = None, pull: PullRequest | None = None) -> Loaded:
    """The settings that apply to the change between these two or, without them, to the work tree."""
    altered = (
        base and head and repo.git.run("diff-tree", "--name-only", base, head, "--", f":(top,icase){PROJECT_FILE}")
    )
    if pull:
        notices = [f"This change alters {PROJECT_FILE}, and the base's version applies."] if altered else []
        where = f" in a checkout of {pull.base_tip[:12]}, the tip of the base branch"
        return _loaded(repo, _base_file(repo, pull.base_tip), notices, where)
    here = file = _project_file(repo)
    notices = []
    if base and altered and not (here and _seal(here) in trust.seals(repo)):
        file = _base_file(repo, base)
        notices.append(f"This change alters {PROJECT_FILE}, so the base's version applies until `git debate trust`.")
    return _loaded(repo, file, notices, "" if here or not base else f" in a checkout of {base[:12]}")


def _base_file(repo: Repository, base: str) -> File | None:
    (data,) = repo.files(PROJECT_FILE, base)
    return None if data is None else File(f"The base's {PROJECT_FILE}", data, repo.top)


def _loaded(repo: Repository, file: File | None, notices: list[str], where: str) -> Loaded:
    """`where` tells the user in which checkout this file can be trusted."""
    project = _parse_project(file)
    if file and project.powers and _seal(file) not in trust.seals(repo):
        raise UsageError(
            f"{file.name} would {one_line(project.powers[0], 100)}, and is not trusted as it reads.",
            f"Read {PROJECT_FILE}, then run `git debate trust`{where}.",
        )
    return Loaded(project.over(user_settings()), notices, trust.named_files(repo, project.commands))


def share(repo: Repository, dismissals: Sequence[Dismissal], check_only: bool = False) -> None:
    """Add them to the repository's file, with its comments and its line endings as they are."""
    import tomlkit

    file, path = _project_file(repo), repo.top / PROJECT_FILE
    known, document = _parse_project(file).dismissed, tomlkit.parse(file.text if file else "")
    for dismissal in dismissals:
        entry = {name: one_line(getattr(dismissal, name)) for name in ("title", "quote", "reason")}
        if dismissal.function is not None:
            entry["function"] = dismissal.function
        entry |= {name: value for name in ("after", "proof") if (value := getattr(dismissal, name))}
        identity = (dismissal.path, dismissal.function, entry["title"], entry["quote"])
        if identity not in [(each.path, each.function, each.title, each.quote) for each in known]:
            document.setdefault("dismissed", tomlkit.aot()).append({"path": dismissal.path, **entry})
    data = tomlkit.dumps(document).encode(errors="replace")
    (new := File(PROJECT_FILE, data, repo.top)).parse()
    if not check_only:
        write_atomically(path, data.replace(b"\n", b"\r\n") if file and b"\r\n" in path.read_bytes() else data)
        if not file or _seal(file) in trust.seals(repo):  # our own edit takes no trust away
            trust.grant(repo, [_seal(new)], [])
