"""The blind review of a revision, by a conversation that takes no other turn. A pass answers for what it finds."""

from git_debate.core.topic import Role
from git_debate.core.values import ParsedReply, Verdict
from git_debate.formats.review.state import FIX_REVIEWER, Participant, ReviewState


def fix_reviewer(state: ReviewState, key: str) -> Participant | None:
    """It reads all that is not accepted yet, since that is taken or left as a whole. `key` is the round's tally's."""
    revisions, change = state.ledger.revisions, state.topic.change
    index = state.topic.fix_reviewer
    accepted = revisions.offered
    pending = revisions.all[len(accepted) :]
    base, tree = (accepted[-1].commit, accepted[-1].tree) if accepted else (change.head, change.tree)
    if index is None or not pending or pending[-1].read or pending[-1].tree == tree:
        return None
    paths = frozenset(path for revision in pending for path in revision.paths)
    reviewer = Participant(FIX_REVIEWER, Role.REVIEWER, state.ledger.commit, index, paths=paths, base=base)
    # A round that the record has tallied is over, with the moves that it had.
    is_too_late = state.replay.posted(key) and not state.replay.has_moved(state.key(reviewer))
    return None if is_too_late else reviewer


def has_judged(reviewer: Participant, reading: ParsedReply, state: ReviewState) -> bool:
    """It knows of no other objection, so its DISAGREE needs a blocker of its own."""
    if reading.verdict is not Verdict.DISAGREE:
        return reading.verdict is Verdict.AGREE
    earlier = [objection.claim for objection in state.ledger.objections.values() if reviewer.owns(objection)]
    return any(claim.blocks for claim in (*earlier, *reading.claims))
