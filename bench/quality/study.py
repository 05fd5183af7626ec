"""One folder of debates, with a repository at CASE/ARM for each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from bench.quality.arms import NAME, Arm, Seats, begun
from bench.quality.cases import Case, read_cases, read_json, write_json
from bench.quality.debates import Debate
from git_debate.core.errors import UsageError


class Plan(Struct, frozen=True):
    """It holds nothing of the cases, since a seat can read beside its repository."""

    seats: Seats
    arms: dict[str, Arm]


def record_plan(folder: Path, seats: Seats, arms: Mapping[str, Arm]) -> None:
    """Cases and arms can be added later. Other seats or flags cannot, or one figure would mix two set-ups."""
    path, kept = folder / "study.json", {}
    if path.exists() and (held := _arms_in(folder)):
        before = read_json(path, Plan)
        kept = {name: arm for name, arm in before.arms.items() if name in held}
        if before.seats != seats or any(kept.get(name, arm) != arm for name, arm in arms.items()):
            cause = f"{folder} holds a study with other seats or flags."
            raise UsageError(cause, f"Give those in {path}, or another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    write_json(path, Plan(seats, {**kept, **arms}))


@dataclass(frozen=True)
class Study:
    """The debates on the cases that every arm has finished, since a failed call is not a missed defect."""

    debates: dict[str, list[Debate]]  # by arm, each in the order of `cases`
    cases: list[Case]
    left_out: list[Case]

    @classmethod
    def read(cls, folder: Path, manifest: Path, wanted_cases: Sequence[str], wanted_arms: Sequence[str]) -> "Study":
        held = _arms_in(folder)
        present = [case for case in read_cases(manifest, wanted_cases) if (folder / case.id).is_dir()]
        if not held or not present:
            raise UsageError(f"{folder} holds no debate on those cases.", "Start with `python -m bench.quality run`.")
        if unknown := [name for name in wanted_arms if name not in held]:
            raise UsageError(f"{folder} has no arm '{unknown[0]}'.", f"Its arms are: {', '.join(held)}.")
        debates: dict[str, list[Debate]] = {name: [] for name in wanted_arms or held}
        cases = []
        for case in present:
            places = [folder.resolve() / case.id / name for name in debates]
            found = [Debate.read(case, place) for place in places if begun(place)]
            if len(found) == len(places) and all(debate.finished for debate in found):
                cases.append(case)
                for of_the_arm, debate in zip(debates.values(), found, strict=True):
                    of_the_arm.append(debate)
        return cls(debates, cases, [case for case in present if case not in cases])


def _arms_in(folder: Path) -> list[str]:
    return sorted({place.name for place in folder.glob("*/*") if NAME.fullmatch(place.name) and begun(place)})
