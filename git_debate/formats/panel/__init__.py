"""panel: several voices and a moderator talk until they converge on an answer that has survived a challenge."""

from git_debate.formats.panel.rounds import expected_calls, panel

__all__ = ["expected_calls", "panel"]
