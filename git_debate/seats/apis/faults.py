"""What a server can do wrong, and which of it is worth another try."""

import math
import re
import time
from collections.abc import Mapping

_TOO_LONG = re.compile(
    r"context[ _-](?:length|window|size|limit)|(?:prompt|input) is too long|maximum (?:model|prompt) length"
    r"|max.model.len|exceeds the (?:available context|maximum number of tokens)",
    re.I,
)
_TOOLS = re.compile(r"\btools?\b|tool[_-](?:choice|call|use)|function[ _-]call", re.I)
_UNWANTED = re.compile(
    r"support|require|unknown|unrecogni[sz]ed|unexpected|not (?:allowed|permitted|enabled|available|implemented)", re.I
)
# An error inside a stream has a name where the others have a status.
_STATUSES = {
    "invalid_request_error": 400, "authentication_error": 401, "billing_error": 402, "permission_error": 403,
    "not_found_error": 404, "rate_limit_error": 429,
}  # fmt: skip


class Fault(Exception):
    """One request went wrong. `said` is the server's or the library's own text, and may hold a key."""

    def __init__(
        self, what: str, said: str = "", *, status: int | None = None, passing: bool = False, wait: float | None = None
    ) -> None:
        super().__init__(what)
        self.what, self.said, self.status, self.wait = what, said, status, wait
        self.passing = passing and not (self.too_long or self.refuses_tools or self.out_of_credit)

    @property
    def too_long(self) -> bool:
        return self.status == 413 or (self.status in (400, 422, 500) and bool(_TOO_LONG.search(self.said)))

    @property
    def refuses_tools(self) -> bool:
        """llama.cpp says so with a 500, and OpenRouter with a 404."""
        refusal = _TOOLS.search(self.said) and _UNWANTED.search(self.said)
        return self.status in (400, 404, 422, 500, 501) and bool(refusal) and not self.too_long

    @property
    def out_of_credit(self) -> bool:
        return self.status == 402 or "insufficient_quota" in self.said or "credit balance" in self.said

    def rejects(self, field: str) -> bool:
        return self.status in (400, 422) and not self.too_long and bool(re.search(rf"\b{field}\b", self.said))


class Unreachable(Fault):
    pass


def broken(said: str = "") -> Fault:
    return Fault("broke off the stream before the reply's end", said, passing=True)


def from_status(status: int, headers: Mapping[str, str], body: object) -> Fault:
    return Fault(f"answered {status}", _words(body), status=status, passing=_passes(status), wait=_wait(headers))


def from_event(error: object) -> Fault:
    fields = error if isinstance(error, dict) else {}
    code = fields.get("code")
    status = code if isinstance(code, int) and 400 <= code < 600 else _STATUSES.get(str(fields.get("type")), 500)
    return Fault("sent an error in the stream", _words(error), status=status, passing=_passes(status))


def _passes(status: int) -> bool:
    return status in (408, 409, 429) or (status >= 500 and status != 501)


def _words(body: object, depth: int = 0) -> str:
    """The message, in any of the usual wrappings. Not the rest, which may repeat the whole request."""
    if isinstance(body, list) and depth < 5:
        return " ".join(_words(item, depth + 1) for item in body[:5])
    if isinstance(body, dict) and depth < 5:
        names = ("error", "detail", "message", "msg", "loc", "metadata", "raw")
        tags = [f"({body[name]})" for name in ("code", "param") if body.get(name) and isinstance(body[name], str)]
        return " ".join([*(_words(body[name], depth + 1) for name in names if body.get(name)), *tags])
    return body[:10_000] if isinstance(body, str) else ""


def _wait(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        try:
            if math.isfinite(seconds := float(headers.get(name, "")) * unit):
                return max(seconds, 0)
        except ValueError:
            continue
    if (then := _moment(headers.get("retry-after", ""))) is None:
        return None
    # By the server's own clock where it gives one, as ours may differ.
    return max(then - (_moment(headers.get("date", "")) or time.time()), 0)


def _moment(date: str) -> float | None:
    from email.utils import mktime_tz, parsedate_tz

    try:
        return mktime_tz(parts) if (parts := parsedate_tz(date)) else None
    except (ValueError, OverflowError):
        return None
