"""Where this installation came from, so that a CI job can fetch the same program."""

import json
import re
from importlib import metadata
from pathlib import Path
from urllib.parse import unquote, urlsplit

from msgspec import Struct

from git_debate.forges.addresses import read_address, without_alias
from git_debate.repo.git import Git

# These go into YAML and into shell commands as they are.
_PLAIN_PATH = re.compile(r"\w[\w.-]*(/\w[\w.-]*)+", re.ASCII)
_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")


class Source(Struct, frozen=True):
    server: str  # such as https://github.com
    repository: str  # owner/name
    commit: str

    @property
    def url(self) -> str:
        return f"{self.server}/{self.repository}"


def installed_from() -> Source | None:
    """None where that cannot be told, as after an installation from a wheel."""
    try:
        recorded = metadata.distribution("git-debate").read_text("direct_url.json")
    except metadata.PackageNotFoundError:
        return None
    return source_in(recorded or "")


def source_in(direct_url: str) -> Source | None:
    """By what the installer has recorded in direct_url.json."""
    try:
        recorded = json.loads(direct_url)
        url = recorded["url"]
        if "subdirectory" in recorded:
            return None
        if recorded.get("vcs_info", {}).get("vcs") == "git":
            return _source(url, recorded["vcs_info"]["commit_id"])
        # A folder that was copied from may have moved on to another commit since.
        if recorded.get("dir_info", {}).get("editable"):
            return _of_clone(Path(unquote(urlsplit(url).path)))
    except (ValueError, KeyError, TypeError, AttributeError):
        return None
    return None


def _of_clone(folder: Path) -> Source | None:
    """A job can fetch only a commit that has been pushed."""
    if not (folder / ".git").exists():
        return None
    git = Git(folder, {"GIT_DIR": str(folder / ".git")})
    commit = git.ask("rev-parse", "--verify", "HEAD") or ""
    remotes = (git.ask("remote") or "").split()
    for remote in sorted(remotes, key=lambda name: name != "origin"):
        has_it = git.ask("for-each-ref", "--count=1", "--contains", "HEAD", f"refs/remotes/{remote}/")
        if has_it and (source := _source(git.ask("remote", "get-url", remote) or "", commit)):
            return source
    return None


def _source(url: str, commit: str) -> Source | None:
    """It is put together from the host and the path alone, so no user, password or query gets into it."""
    address = read_address(url)
    if not address or not _PLAIN_PATH.fullmatch(address.path) or not _COMMIT.fullmatch(commit):
        return None
    return Source(without_alias(address).origin, address.path, commit)
