"""The agent CLIs, headless."""

from importlib import import_module
from typing import TYPE_CHECKING

from git_debate.core.lazy import Lazy

if TYPE_CHECKING:
    from git_debate.seats.agents.base import Agent

# In the order in which they take a seat that nobody named. Each has a module and a class of its name.
AGENTS: "Lazy[type[Agent]]" = Lazy(
    ("claude", "codex", "gemini", "opencode", "grok", "copilot"),
    lambda kind: getattr(import_module(f"{__name__}.{kind}"), kind.capitalize()),
)
