"""What is unclear in a review, once the debate around it is taken into account."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from git_debate.core.duplicates import identity
from git_debate.core.events import Moved
from git_debate.core.replies.unclear import is_accounted_for
from git_debate.core.text import one_line
from git_debate.core.topic import ChangedFile, Preset
from git_debate.core.values import Claim, Disposition, Objection, ParsedReply, State, Unclear, Verdict
from git_debate.formats.review.state import Participant, ReviewState

_MAX_LISTED = 5
_FILE_NAME = re.compile(r"\w\w\.[a-z]\w{0,7}\b|\b(?:skipped|generated|binary|vendored|submodule|lock ?file)", re.I)


def in_context(move: Moved, participant: Participant, state: ReviewState) -> Moved:
    """The move as it is to be entered. The parser saw its text alone, and neither the ledger nor the files."""
    reading = move.reading
    if state.topic.reviewers[participant.index].is_checks:
        # The tool wrote this reply, so nothing in it is open to doubt.
        return replace(move, parsed=replace(reading, claims=tuple(c for c in reading.claims if not c.unclear)))
    if participant.reviews_a_fix:  # it has been shown no objection but its own
        own = {
            objection.id for objection in state.ledger.objections.values() if objection.owners == (participant.name,)
        }
        reading = replace(reading, responses=tuple(each for each in reading.responses if each.id in own))
    reading = replace(reading, claims=_new_claims(reading, participant, state))
    admissions = [sentence for sentence in reading.unread if _concerns(sentence, participant, state.topic.change.files)]
    if admissions and reading.verdict is not Verdict.NEEDS_USER:
        # Whoever has not read the code can neither pass it nor close an objection to it.
        upheld = tuple(response for response in reading.responses if response.word is Disposition.UPHELD)
        fault = f'says that it has not read all of the change: "{one_line(admissions[0], 160)}"'
        reading = replace(reading, verdict=None, responses=upheld, fault=fault)
    return replace(move, parsed=reading)


def _new_claims(reading: ParsedReply, participant: Participant, state: ReviewState) -> tuple[Claim, ...]:
    """Without the unclear passages that only speak of blockers which have an id already."""
    closed = {response.id for response in reading.responses if response.word is not Disposition.UPHELD}
    standing = [o.claim for o in state.ledger.blockers if o.id not in closed and (participant.owns(o) or not o.owners)]
    # To speak of a resolved one again may be to say that it is back.
    own = [o for o in state.ledger.objections.values() if participant.owns(o) and o.blocker]
    own = [objection for objection in own if objection.state is not State.RESOLVED]
    identities = {identity(objection.claim) for objection in own}
    scripts = {proof.script for objection in own for proof in objection.proofs}
    # The classic first round asks for what the defence has not shown, with DISAGREE and no objection.
    doubts_are_wanted = state.round == 1 and state.topic.preset is Preset.CLASSIC

    def is_new(claim: Claim) -> bool:
        if claim.proof:
            return claim.proof not in scripts
        if claim.unclear is Unclear.GROUND:
            return not doubts_are_wanted and not standing
        return identity(claim) not in identities and not is_accounted_for(claim, standing)

    return tuple(claim for claim in reading.claims if not claim.unclear or is_new(claim))


def _concerns(sentence: str, participant: Participant, files: Sequence[ChangedFile]) -> bool:
    """Whether an admission is about what this pass had to read, and not about a file that it was not shown."""
    names_another = bool(_FILE_NAME.search(sentence))
    words = set(re.findall(r"[\w.-]*\w", sentence))
    for file in files:
        if file.path.rpartition("/")[2] in words:
            if not file.unread and (participant.paths is None or file.path in participant.paths):
                return True
            names_another = True
    return not names_another


def listed(guesses: Sequence[Objection]) -> str:
    """The rest of a sentence about the reply that holds them."""
    items = [
        f'{objection.id}, {unclear.description} ("{one_line(objection.claim.title, 100)}")'
        for objection in guesses[:_MAX_LISTED]
        if (unclear := objection.claim.unclear)
    ]
    if more := len(guesses[_MAX_LISTED:]):
        items.append(f"and {more} more")
    return f"is unclear, so this counts as major until it is restated or withdrawn: {'; '.join(items)}."
