"""Blind readings, each by a conversation that takes no other turn. A pass answers for what they find."""

from git_debate.core.topic import Role
from git_debate.core.values import Finder, ParsedReply, Verdict
from git_debate.formats.review.state import Participant, ReviewState


def readers(state: ReviewState, key: str) -> list[Participant]:
    """Those who read beside the passes in this round. `key` is that of the round's tally."""
    wanted = _of_the_fix(state)
    if not state.replay.posted(key):
        return wanted
    # A round that the record has tallied is over, with the readers that it had.
    return [reader for reader in wanted if state.replay.has_moved(state.key(reader))]


def _of_the_fix(state: ReviewState) -> list[Participant]:
    """It reads all that is not accepted yet, since that is taken or left as a whole."""
    revisions, change = state.ledger.revisions, state.topic.change
    index = state.topic.fix_reviewer
    if index is None or not revisions.all:
        return []
    accepted = revisions.offered
    pending = revisions.all[len(accepted) :]
    base, tree = (accepted[-1].commit, accepted[-1].tree) if accepted else (change.head, change.tree)
    if not pending or pending[-1].read or pending[-1].tree == tree:
        return []
    paths = frozenset(path for revision in pending for path in revision.paths)
    commit = state.ledger.commit
    return [Participant("fix", Role.REVIEWER, commit, index, paths=paths, reader=Finder.FIX_REVIEW, base=base)]


def has_judged(reader: Participant, reading: ParsedReply, state: ReviewState) -> bool:
    """A reader knows of no other objection, so its DISAGREE needs a blocker of its own."""
    if reading.verdict is not Verdict.DISAGREE:
        return reading.verdict is Verdict.AGREE
    earlier = [objection.claim for objection in state.ledger.objections.values() if reader.owns(objection)]
    return any(claim.blocks for claim in (*earlier, *reading.claims))
