"""Which server a seat talks to, and which key that server is given."""

import ipaddress
import os
import re
from dataclasses import dataclass, field
from urllib.parse import SplitResult, urlsplit

from msgspec import Struct

from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.core.topic import SeatSpec
from git_debate.secrets import key_values, masked


class Vendor(Struct, frozen=True):
    url: str
    url_variable: str
    key_variable: str


@dataclass(frozen=True)
class Endpoint:
    base: SplitResult = field(repr=False)
    setting: str  # where the user changes the URL
    key_variable: str | None  # None where no variable is read for this server
    key: str = field(repr=False)
    official: bool

    def __str__(self) -> str:
        return f"{self.base.scheme}://{self.host}{self.base.path}"

    @property
    def host(self) -> str:
        return self.base.netloc.rpartition("@")[2]

    @property
    def local(self) -> bool:
        return _is_loopback(self.base)

    def url(self, path: str) -> str:
        return self.base._replace(path=self.base.path + path).geturl()

    def quote(self, said: str) -> str:
        """A server's words, fit for an error. Some repeat the key, whole or with its middle starred."""
        own = [secret for secret in (self.key, self.base.password) if secret and len(secret) >= 4]
        words = masked(said[:10_000], [*own, *key_values()]).split()
        return one_line(" ".join("[REDACTED:key]" if "***" in word else word for word in words), 200)


def find_endpoint(spec: SeatSpec, vendor: Vendor, usual_url: str, suffix: str = "") -> Endpoint:
    """`usual_url` is what the environment gives. `suffix` is a pattern for an end of the path that we add ourselves."""
    setting = f"base_url in [seats.{spec.name}]" if spec.base_url else vendor.url_variable
    base = _parsed(spec.base_url or usual_url, setting)
    base = base._replace(path=re.sub(f"(?:{suffix})$", "", base.path.rstrip("/")), fragment="")
    official = _origin(base) == _origin(urlsplit(vendor.url))
    # A table that names another company's server must not be sent this vendor's key just because it is set.
    expected = official or _is_loopback(base) or not spec.base_url or _same_server(base, usual_url)
    variable = spec.api_key_env or (vendor.key_variable if expected else None)
    key = os.environ.get(variable, "").strip() if variable else ""
    if not key and (official or spec.api_key_env):
        raise UsageError(
            f"The seat '{spec.name}' needs a key, and {variable} is not set.",
            f"Set {variable}{'' if spec.api_key_env else f', or name another server in {setting}'}.",
        )
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{variable} holds a character that no key has.", "Set it to the key alone.")
    return Endpoint(base, setting, variable, key, official)


def _parsed(url: str, setting: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not re.search(r"\s", url):
            return parts
    except ValueError:
        pass
    # Not repeated, as it may hold a password.
    raise UsageError(f"{setting} is not a valid URL.", "Write it as http://HOST:PORT/PATH or https://HOST/PATH.")


def _origin(url: SplitResult) -> tuple[str, str | None, int]:
    return url.scheme, url.hostname, url.port or (443 if url.scheme == "https" else 80)


def _same_server(base: SplitResult, url: str) -> bool:
    try:
        return _origin(base) == _origin(urlsplit(url))
    except ValueError:
        return False


def _is_loopback(url: SplitResult) -> bool:
    try:
        return url.hostname == "localhost" or ipaddress.ip_address(url.hostname or "").is_loopback
    except ValueError:
        return False
