"""The rules of each kind of debate. A format imports the core alone, and is imported only when it is run."""

from importlib import import_module

from git_debate.core.errors import UsageError
from git_debate.core.replay import Format
from git_debate.core.text import one_line
from git_debate.core.topic import Topic

NAMES = ("review", "discuss", "panel", "plan", "tournament")


def _name(topic: Topic) -> str:
    if topic.format not in NAMES:
        raise UsageError(f"This release cannot run a '{one_line(topic.format)}' debate.", "Upgrade git-debate.")
    return "review" if topic.is_review else topic.format


def rules_of(topic: Topic) -> Format:
    rules: Format = getattr(import_module(f"{__name__}.{_name(topic)}"), _name(topic))
    return rules


def expected_calls(topic: Topic) -> tuple[int, int, int]:
    """The fewest with which it can succeed, the usual number, and the most without a ruling or a failed call."""
    calls: tuple[int, int, int] = import_module(f"{__name__}.{_name(topic)}").expected_calls(topic)
    return calls
