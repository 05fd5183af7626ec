"""tournament: many answers to one task meet in triage, a bracket and a council, and the best of them are merged."""

from git_debate.formats.tournament.stages import expected_calls, tournament

__all__ = ["expected_calls", "tournament"]
