"""Models behind an HTTP API."""

from importlib import import_module
from typing import TYPE_CHECKING

from git_debate.core.lazy import Lazy

if TYPE_CHECKING:
    from git_debate.seats.apis.base import Api

_CLASSES = {"openai": "OpenAI", "anthropic": "Anthropic", "ollama": "Ollama"}
APIS: "Lazy[type[Api]]" = Lazy(_CLASSES, lambda kind: getattr(import_module(f"{__name__}.{kind}"), _CLASSES[kind]))
