"""The agent CLIs, headless."""

from git_debate.seats.agents.base import Agent
from git_debate.seats.agents.claude import Claude
from git_debate.seats.agents.codex import Codex

AGENTS: dict[str, type[Agent]] = {"claude": Claude, "codex": Codex}
