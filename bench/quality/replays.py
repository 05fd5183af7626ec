"""What another build sends for the same debate: its objections, answers and edits are played to that build."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from bench.quality.arms import Arm, Ending, Seats, play
from bench.quality.cases import git, prepare, read_json, write_json
from bench.quality.debates import Debate, Move, with_whole_proof
from git_debate.core.topic import Role
from git_debate.core.values import Disposition, Objection, Response, Verdict

# Every build knows the words on the right, and they have the nearest effect.
_OLDER_WORD = {
    Disposition.CONTEST: Disposition.REBUT,
    Disposition.INTENDED: Disposition.REBUT,
    Disposition.LOWERED: Disposition.WITHDRAWN,
}
_NOTHING_TO_ADD = "I have nothing to add."


class Turn(Struct, frozen=True):
    reply: str
    patch: str | None = None  # a file in the replay's folder


class Script(Struct, frozen=True):
    turns: dict[str, Turn]
    otherwise: dict[str, Turn]  # for the turns that only the other build asks for


class Brief(Struct, frozen=True):
    round: int
    size: int
    shared: bool  # the debate had this turn too


def replay(debate: Debate, name: str, build: Path) -> Ending:
    """Starts the replay, or carries it on."""
    folder = _replays(debate) / name
    repository = folder / "repository"
    (folder / "briefs").mkdir(parents=True, exist_ok=True)
    prepare(debate.folder, debate.case, repository)
    _lend_dependencies(debate.folder, repository)
    write_json(folder / "turns.json", script_of(debate, folder))
    seat = "cmd:" + shlex.join([sys.executable, "-IS", str(Path(__file__).with_name("replay_seat.py")), str(folder)])
    ending = play(repository, debate.case, Arm(), Seats(seat, [seat], []), build)
    write_json(folder / "ending.json", ending)
    return ending


def replayed(debate: Debate) -> dict[str, list[Brief]]:
    """The briefs of each build that has finished its replay."""
    endings = sorted(_replays(debate).glob("*/ending.json"))
    folders = [path.parent for path in endings if read_json(path, Ending).finished]
    return {folder.name: [read_json(path, Brief) for path in (folder / "briefs").iterdir()] for folder in folders}


def _replays(debate: Debate) -> Path:
    return debate.folder.with_name(f"{debate.folder.name}.replays")


def _lend_dependencies(source: Path, target: Path) -> None:
    """Briefs hold what proofs print, so proofs must run as they did. Scripts write to no dependency, so links do."""
    ignored = git(source, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory").split("\0")
    for path in (".git/info/exclude", *filter(None, ignored)):
        if path.startswith(".debate/") or not (source / path).exists() or os.path.lexists(target / path):
            continue
        (target / path).parent.mkdir(parents=True, exist_ok=True)
        if (source / path).is_dir() and not (source / path).is_symlink():
            shutil.copytree(source / path, target / path, symlinks=True, copy_function=os.link)
        else:
            shutil.copy2(source / path, target / path, follow_symlinks=False)


def script_of(debate: Debate, folder: Path) -> Script:
    """One turn for each side in each round. The patches of the author's turns are written to the folder."""
    record, turns = debate.record, {}
    for round_ in range(1, record.rounds + 1):
        moves = [(turn, move) for turn, move in record.moves if turn.round == round_]
        for turn, move in moves:
            if turn.role is Role.AUTHOR:
                patch = f"r{round_}.patch" if move.revision else None
                if patch and move.revision:
                    (folder / patch).write_bytes(debate.patch(debate.commit_seen_by(turn), move.revision.commit))
                answers = "\n\n".join(map(_answer, move.reading.responses))
                turns[f"r{round_}/author"] = Turn(answers or move.text, patch)
        if reviews := [(turn, move) for turn, move in moves if turn.role is Role.REVIEWER]:
            new = [objection for objection in record.tally.objections if objection.round == round_ and objection.owners]
            turns[f"r{round_}/reviewer"] = Turn("\n\n".join(_review(reviews, new)))
    # Conceding ends a debate soonest, so the other build is not charged for rounds that the replay itself caused.
    concessions = "\n".join(f"{objection.id}: concede" for objection in debate.raised)
    otherwise = {
        "opening": Turn(_NOTHING_TO_ADD),
        "author": Turn(concessions or _NOTHING_TO_ADD),
        "reviewer": Turn(f"VERDICT: AGREE — {_NOTHING_TO_ADD}"),
    }
    return Script(turns, otherwise)


def _review(moves: Sequence[Move], new: Sequence[Objection]) -> Iterator[str]:
    """One reviewer says what all of the round's did. It raises objections in the order of their ids, to keep those."""
    latest = {turn.key.removesuffix("/retry"): move.reading for turn, move in moves}
    answers = {response.id: response for _, move in moves for response in move.reading.responses}
    raised_now = {objection.id for objection in new}
    yield from (_answer(response) for response in answers.values() if response.id not in raised_now)
    severities = [objection.raised_as or objection.claim.severity for objection in new]
    for severity, objection in zip(severities, new, strict=True):
        claim = objection.claim
        place = ":".join(str(part) for part in (claim.path, claim.line) if part)
        yield f"[{severity}] {place} — {claim.title}\n{with_whole_proof(claim)}"
    verdicts = {reading.verdict for reading in latest.values()}
    if any(objection.blocker or objection.raised_as for objection in new):
        verdicts.add(Verdict.DISAGREE)
    gravest = next((each for each in (Verdict.NEEDS_USER, Verdict.DISAGREE) if each in verdicts), Verdict.AGREE)
    reason = next((each.question or each.reason for each in latest.values() if each.verdict is gravest), "")
    yield f"VERDICT: {gravest} — {reason or _NOTHING_TO_ADD}"


def _answer(response: Response) -> str:
    return f"{response.id}: {_OLDER_WORD.get(response.word, response.word)} — {with_whole_proof(response)}".strip("— ")
