"""plan: debaters argue over an approach, and the author settles it, builds it and has it reviewed."""

from git_debate.formats.plan.stages import expected_calls, plan

__all__ = ["expected_calls", "plan"]
