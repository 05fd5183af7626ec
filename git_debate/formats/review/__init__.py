"""review: the author defends and revises a change, the reviewer attacks it, and the user is the referee."""

from git_debate.formats.review.rounds import expected_calls, review

__all__ = ["expected_calls", "review"]
