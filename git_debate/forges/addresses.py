"""Taking apart a remote's URL, or a pull request's."""

import os
import re
import shutil
from pathlib import Path
from urllib.parse import urlsplit

from msgspec import Struct

from git_debate import process
from git_debate.core.errors import CallFailed
from git_debate.forges.base import Kind
from git_debate.repo.git import Repository
from git_debate.secrets import without_keys

_SCP_FORM = re.compile(r"(?:[^/@]*@)?(?P<host>\[[\da-fA-F:]+\]|\w[\w.-]*):(?!//)(?P<path>.+)")
_SSH_TIMEOUT = 10
_SCHEMES = ("https", "http", "ssh", "git", "git+ssh", "ssh+git")
_OTHER_NAMES = {"ssh.github.com": "github.com", "www.github.com": "github.com", "altssh.gitlab.com": "gitlab.com"}
_PULLS = {
    Kind.GITLAB: re.compile(r"(?P<path>.+?/.+?)(?:/-)?/merge_requests/(?P<number>[1-9][0-9]{0,9})(?:[/.].*)?"),
    Kind.GITHUB: re.compile(r"(?P<path>.+?/.+?)/pull/(?P<number>[1-9][0-9]{0,9})(?:[/.].*)?"),
    Kind.GITEA: re.compile(r"(?P<path>.+?/.+?)/pulls/(?P<number>[1-9][0-9]{0,9})(?:[/.].*)?"),
}


class Address(Struct, frozen=True):
    scheme: str
    host: str
    port: int | None  # None for the usual one
    path: str  # without a slash at either end, and without .git

    @property
    def is_web(self) -> bool:
        return self.scheme in ("https", "http")

    @property
    def origin(self) -> str:
        """Where its server's pages probably are. A port for ssh says nothing of that."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        if not self.is_web:
            return f"https://{host}"
        return f"{self.scheme}://{host}:{self.port}" if self.port else f"{self.scheme}://{host}"

    def below(self, server_url: str) -> str | None:
        """Its path on that server, if it is there. Over ssh, neither the server's port nor its sub-path is used."""
        server = read_address(server_url)
        if not server or server.host != self.host:
            return None
        if not self.is_web:
            return self.path
        prefix = f"{server.path}/" if server.path else ""
        if server.port != self.port or not self.path.startswith(prefix):
            return None
        return self.path.removeprefix(prefix)


def read_address(url: str) -> Address | None:
    """None for a folder, and for whatever else names no host."""
    if scp := _SCP_FORM.fullmatch(url):
        url = f"ssh://{scp['host']}/{scp['path']}"
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        return None
    host = (parts.hostname or "").removesuffix(".")
    if parts.scheme not in _SCHEMES or not re.fullmatch(r"[\w:][\w.:-]*", host):
        return None
    if (parts.scheme, port) in (("https", 443), ("http", 80)):
        port = None
    path = parts.path.strip("/").removesuffix(".git")
    return Address(parts.scheme, _OTHER_NAMES.get(host, host), port, path)


def read_pull_address(url: str) -> tuple[Kind, Address, int] | None:
    """Each forge writes these in its own way. The address that is given is the repository's."""
    address = read_address(url.strip())
    if not address or not address.is_web:
        return None
    for kind, pattern in _PULLS.items():
        if found := pattern.fullmatch(address.path):
            return kind, Address(address.scheme, address.host, address.port, found["path"]), int(found["number"])
    return None


def without_alias(address: Address) -> Address:
    """With the host that the user's ssh configuration gives for it. `ssh -G` connects to nothing."""
    if address.is_web or not (ssh := shutil.which("ssh")):
        return address
    try:
        done = process.run([ssh, "-G", address.host], cwd=Path("/"), env=without_keys(os.environ), timeout=_SSH_TIMEOUT)
    except CallFailed:
        return address
    found = re.search(r"^hostname (\S+)", done.stdout, re.MULTILINE)
    real = read_address(f"ssh://{found[1]}/{address.path}") if found else None
    return real or address


def remote_urls(repo: Repository) -> tuple[str, ...]:
    """The remote as git uses it, and as it is written: `insteadOf` can spell out a short name, or lead to a mirror.

    In a clone of a fork, pull requests are on upstream.
    """
    for name in ("upstream", "origin"):
        if used := repo.git.ask("remote", "get-url", name):
            written = repo.git.ask("config", "--get", f"remote.{name}.url") or used
            return tuple(dict.fromkeys([used, written]))
    return ()
