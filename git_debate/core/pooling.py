"""Making one move of the reviews of a round: which objections are new, and what is said of the others."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from git_debate.core.likeness import same_failure, words
from git_debate.core.values import Claim, Objection, Reading, Response, Word


class Review(Struct, frozen=True):
    owner: str
    reading: Reading
    literal: bool = False  # an analyser's: findings that read alike are still different findings


def identity(claim: Claim) -> tuple[object, ...]:
    return claim.path, claim.line, *words(claim.title)


def duplicate_of(claim: Claim, review: Review, objections: Mapping[str, Objection]) -> Objection | None:
    """Another pass's objection to the same failure. What one pass lists twice in other words, it means as two."""
    if review.literal:
        return None
    theirs = (o for o in objections.values() if o.stands and o.owners and review.owner not in o.owners)
    return next((objection for objection in theirs if same_failure(objection.claim, claim)), None)


def joint_word(objection: Objection, said: Mapping[str, Response]) -> Word | None:
    """It is closed only by all who raised it."""
    spoken: Sequence[Word] = [response.word for response in said.values()]
    if Word.UPHELD in spoken:
        return Word.UPHELD
    if not set(objection.owners) <= set(said):
        return None
    return Word.RESOLVED if Word.RESOLVED in spoken else Word.WITHDRAWN
