"""The agent CLIs, headless."""

from git_debate.seats.agents.base import Agent
from git_debate.seats.agents.claude import Claude
from git_debate.seats.agents.codex import Codex
from git_debate.seats.agents.copilot import Copilot
from git_debate.seats.agents.gemini import Gemini
from git_debate.seats.agents.grok import Grok
from git_debate.seats.agents.opencode import Opencode

# In the order in which they take a seat that nobody named.
AGENTS: dict[str, type[Agent]] = {
    "claude": Claude,
    "codex": Codex,
    "gemini": Gemini,
    "opencode": Opencode,
    "grok": Grok,
    "copilot": Copilot,
}
