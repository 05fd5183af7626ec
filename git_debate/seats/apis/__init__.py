"""Models behind an HTTP API."""

from git_debate.seats.base import Backend

APIS: dict[str, type[Backend]] = {}
