"""What the figures need to know of one debate, read from its record."""

import subprocess
from collections.abc import Iterable
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path

from bench.quality.cases import Case
from git_debate.core.errors import UsageError
from git_debate.core.events import Failed, Moved, Started
from git_debate.core.record import Record
from git_debate.core.setups import split_setup
from git_debate.core.topic import Role
from git_debate.core.values import Claim, Objection, Response, Status
from git_debate.repo.git import Repository
from git_debate.store import Store

Move = tuple[Started, Moved]


@dataclass(frozen=True)
class Debate:
    case: Case
    folder: Path
    record: Record

    @classmethod
    def read(cls, case: Case, folder: Path) -> "Debate":
        with chdir(folder):
            store = Store(Repository.find())
        record = store.read(store.find(None))
        if record.topic.change.head != case.head:
            cause = f"The debate in {folder} is not on the head that the manifest gives for {case.id}."
            raise UsageError(cause, "Name the study's own manifest with --manifest.")
        return cls(case, folder, record)

    @property
    def finished(self) -> bool:
        return self.record.outcome.status in (Status.CONSENSUS, Status.ESCALATED)

    @property
    def raised(self) -> list[Objection]:
        """The objections that began as blockers, whatever became of them."""
        return [objection for objection in self.record.tally.objections if objection.blocker or objection.raised_as]

    @property
    def calls(self) -> int:
        """The tool counts no move of `me` as a call, but whoever sat there did a call's work."""
        return len(self.record.of(Moved)) + len(self.record.of(Failed))

    def bytes_sent(self, after_round_one: bool) -> int | None:
        """None if a brief's size is not recorded, as it is not for the seat `me`."""
        sizes = [move.sent for turn, move in self.record.moves if (turn.round > 1) == after_round_one]
        return sum(sizes) if all(sizes) else None

    @property
    def first_pass(self) -> list[Move]:
        return [(turn, move) for turn, move in self._first_readings if turn.index == 0]

    @property
    def second_pass(self) -> list[Move]:
        """That of a second reviewer."""
        return [(turn, move) for turn, move in self._first_readings if turn.index == 1]

    @property
    def opening_and_round_two(self) -> list[Move]:
        """The author's opening, and the round in which the reviewer follows it up. Nothing if there is no opening."""
        moves = self.record.moves
        opening = [(turn, move) for turn, move in moves if (turn.round, turn.role) == (1, Role.AUTHOR)]
        return opening and opening + [
            (turn, move) for turn, move in moves if turn.round == 2 and not turn.reviews_a_fix
        ]

    @property
    def _first_readings(self) -> list[Move]:
        return [(turn, move) for turn, move in self.record.moves if (turn.round, turn.role) == (1, Role.REVIEWER)]

    @property
    def held_back(self) -> int:
        """The revisions in which their own review found a blocker that stood, or on which it gave no verdict."""
        moves = self.record.moves
        objected = {turn.round for turn, move in moves if turn.reviews_a_fix and _blockers(move)}
        refused = {move.revision.commit for turn, move in moves if move.revision and turn.round in objected}
        revisions = self.record.tally.revisions
        return sum(each.read is False or (bool(each.faults) and each.commit in refused) for each in revisions)

    def commit_seen_by(self, turn: Started) -> str:
        """An author sees the revisions of earlier rounds, and a reviewer that of its own round too."""
        last_round = turn.round - (turn.role is Role.AUTHOR)
        made = [move.revision.commit for each, move in self.record.moves if move.revision and each.round <= last_round]
        return made[-1] if made else self.case.head

    def blockers_in(self, moves: Iterable[Move]) -> list[tuple[Claim, str]]:
        """As they were written, before any were merged, each with the commit that it was raised against."""
        return [(claim, self.commit_seen_by(turn)) for turn, move in moves for claim in _blockers(move)]

    def patch(self, start: str, end: str) -> bytes:
        argv = ["git", "diff-tree", "--patch", "--binary", start, end]
        done = subprocess.run(argv, cwd=self.folder, capture_output=True)
        if done.returncode:
            cause = f"{self.folder} has lost the commits of revision {end[:12]}."
            raise UsageError(cause, "Delete that folder, and hold its debate again.")
        return done.stdout


def with_whole_proof(said: Claim | Response) -> str:
    """Its text, with the set-up that its reply's proofs share written into its own."""
    return said.text.replace(split_setup(said.proof)[1], said.proof) if said.proof else said.text


def _blockers(move: Moved) -> list[Claim]:
    return [claim for claim in move.reading.claims if claim.blocks and not claim.unclear]
