"""Models behind an HTTP API."""

from git_debate.seats.apis.anthropic import Anthropic
from git_debate.seats.apis.base import Api
from git_debate.seats.apis.ollama import Ollama
from git_debate.seats.apis.openai import OpenAI

APIS: dict[str, type[Api]] = {"openai": OpenAI, "anthropic": Anthropic, "ollama": Ollama}
