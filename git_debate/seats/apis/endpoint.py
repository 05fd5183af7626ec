"""Which server a seat talks to, and which key that server is given.

The keys and headers in a vendor's variables are for one server: the one in its URL variable, or else its own. Any other
server gets a key only if the seat names one.
"""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import SplitResult, unquote, urlsplit

from msgspec import Struct

from git_debate.core.errors import UsageError
from git_debate.core.hosts import is_within
from git_debate.core.text import one_line
from git_debate.core.topic import SeatSpec
from git_debate.seats import hooked
from git_debate.secrets import key_values
from git_debate.secrets.failures import without_keys_said

_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+)[ \t]*:[ \t]*([ -~]*)", re.ASCII)
_SECRET_HEADER = re.compile("auth|key|token|secret|password|cookie")
_KEY_HEADERS = frozenset({"authorization", "x-api-key"})
_MIN_PASSWORD_LENGTH = 4


class Vendor(Struct, frozen=True):
    """A vendor's server, and the variables that its own SDK reads."""

    url: str
    url_variable: str
    key_variable: str
    token_variable: str | None = None  # a second key, which is usually a gateway's
    headers_variable: str | None = None  # lines of "Name: value"
    account_headers: Mapping[str, str] = {}  # by variable, the headers that pick one of the key's accounts
    keys_follow_url: bool = True  # off where the key is for the vendor's own server alone

    def owns(self, url: SplitResult) -> bool:
        """Regional servers, such as eu.api.openai.com, are below the main one."""
        scheme, host, port = _origin(url)
        return (scheme, port) == ("https", 443) and is_within(host, _origin(urlsplit(self.url))[1])


@dataclass(frozen=True)
class Endpoint:
    base: SplitResult = field(repr=False)
    setting: str  # where the user changes the URL
    key_variable: str | None  # None where no variable is read for this server
    key: str = field(repr=False)
    official: bool
    headers: Mapping[str, str] = field(repr=False)  # the user's own, under lower-case names
    header_variables: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.base.scheme}://{self.host}{self.base.path}"

    @property
    def host(self) -> str:
        return self.base.netloc.rpartition("@")[2]

    @property
    def credentials(self) -> str:
        """Where what identifies the user comes from, and never what it is."""
        if self.base.username or self.base.password:
            login = f"the login in {self.setting}"
        elif self.key:
            login = f"the key in {self.key_variable}"
        else:
            login = "no key"
        if not self.header_variables:
            return login
        return f"{login}, and headers from {', '.join(self.header_variables)}"

    @property
    def secrets(self) -> list[str]:
        """All that this server is sent to identify the user. A header's value may follow a word such as "Bearer"."""
        values = [self.key, self.base.password or "", unquote(self.base.password or "")]
        values += [value.rpartition(" ")[2] for name, value in self.headers.items() if _SECRET_HEADER.search(name)]
        return [value for value in values if len(value) >= _MIN_PASSWORD_LENGTH]

    def url(self, path: str) -> str:
        return self.base._replace(path=self.base.path + path).geturl()

    def quote(self, said: str) -> str:
        """A server's words, fit for an error. Some repeat the key, whole or with its middle starred."""
        words = without_keys_said(said[:10_000], [*self.secrets, *key_values()]).split()
        return one_line(" ".join("[REDACTED:key]" if "***" in word else word for word in words), 200)


def find_endpoint(spec: SeatSpec, vendor: Vendor, usual_url: str, suffix: str = "") -> Endpoint:
    """`usual_url` is what the environment gives. `suffix` is a pattern for an end of the path that we add ourselves."""
    setting = f"base_url in [seats.{spec.name}]" if spec.base_url else vendor.url_variable
    base = _parsed(spec.base_url or usual_url, setting)
    base = base._replace(path=re.sub(f"(?:{suffix})$", "", base.path.rstrip("/")), fragment="")
    official = vendor.owns(base)
    is_usual = _same_server(base, usual_url if vendor.keys_follow_url else vendor.url, vendor)

    variable = spec.api_key_env or (_usual_key_variable(vendor, official) if is_usual else None)
    key = _value(variable)
    by_variable = _usual_headers(vendor, own_key=variable != vendor.key_variable) if is_usual else {}
    headers = {name: value for given in by_variable.values() for name, value in given.items()}
    if _KEY_HEADERS & headers.keys():
        # As in the SDKs, such a header replaces the usual key. A key that the seat names replaces the header.
        if spec.api_key_env:
            headers = {name: value for name, value in headers.items() if name not in _KEY_HEADERS}
    elif not key and official:
        raise _no_key(spec, vendor, variable, setting)
    if not key and spec.api_key_env:
        raise _no_key(spec, vendor, variable, setting)
    return Endpoint(base, setting, variable, key, official, headers, tuple(by_variable))


def _usual_key_variable(vendor: Vendor, official: bool) -> str:
    """Where both are set, the key is for the vendor and the token is for the gateway."""
    names = [vendor.key_variable, vendor.token_variable]
    if not official:
        names.reverse()
    return next((name for name in names if name and _value(name)), vendor.key_variable)


def _value(variable: str | None) -> str:
    value = os.environ.get(variable, "").strip() if variable else ""
    if not (value.isascii() and value.isprintable()):
        raise UsageError(f"{variable} holds a character that no key has.", "Set it to the key alone.")
    return value


def _usual_headers(vendor: Vendor, own_key: bool) -> dict[str, dict[str, str]]:
    """The headers that each variable gives. A seat's own key need not belong to the usual key's accounts."""
    by_variable = {}
    for variable, name in vendor.account_headers.items():
        if not own_key and (value := _value(variable)):
            by_variable[variable] = {name: value}
    if vendor.headers_variable and (listed := _listed_headers(vendor.headers_variable)):
        by_variable[vendor.headers_variable] = listed
    return by_variable


def _listed_headers(variable: str) -> dict[str, str]:
    headers = {}
    for number, line in enumerate(os.environ.get(variable, "").split("\n"), 1):
        if header := _HEADER.fullmatch(line.strip()):
            headers[header[1].lower()] = header[2]
        elif line.strip():
            raise UsageError(f"Line {number} of {variable} is not a header.", "Write each line as Name: value.")
    return headers


def _no_key(spec: SeatSpec, vendor: Vendor, variable: str | None, setting: str) -> UsageError:
    if not variable:
        return UsageError(
            f"The seat '{spec.name}' needs a key, and {vendor.key_variable} is for the server in "
            f"{vendor.url_variable}.",
            f"Name the variable that holds its key in api_key_env, under [seats.{spec.name}].",
        )
    way_out = f"Set {variable}." if spec.api_key_env else f"Set {variable}, or name another server in {setting}."
    return UsageError(
        f"The seat '{spec.name}' needs a key, and {variable} is not set.", way_out + hooked.about_variables()
    )


def _parsed(url: str, setting: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and not re.search(r"\s", url):
            return parts
    except ValueError:
        pass
    # Not repeated, as it may hold a password.
    raise UsageError(f"{setting} is not a valid URL.", "Write it as http://HOST:PORT/PATH or https://HOST/PATH.")


def _origin(url: SplitResult) -> tuple[str, str, int]:
    return url.scheme, url.hostname or "", url.port or (443 if url.scheme == "https" else 80)


def _same_server(base: SplitResult, url: str, vendor: Vendor) -> bool:
    try:
        other = urlsplit(url)
        return _origin(base) == _origin(other) or (vendor.owns(base) and vendor.owns(other))
    except ValueError:
        return False
