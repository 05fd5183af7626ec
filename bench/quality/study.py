"""One folder of debates: `study.json`, `labels.json`, and a repository for each case and arm."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from bench.quality import arms
from bench.quality.arms import ARMS, Result, Seats
from bench.quality.cases import Case, read_cases, read_json
from git_debate.core.errors import UsageError
from git_debate.files import write_atomically


class Plan(Struct, frozen=True):
    seats: Seats
    clones: str
    manifest: str
    cases: list[Case]  # without their answers, since a seat can read beside its repository


def write_json(path: Path, value: object) -> None:
    write_atomically(path, msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n")


@dataclass(frozen=True)
class Study:
    folder: Path
    plan: Plan

    @classmethod
    def open(cls, folder: Path) -> "Study":
        if not (folder / "study.json").exists():
            raise UsageError(f"{folder} holds no study.", "Start one with `python -m bench.quality run`.")
        return cls(folder.resolve(), read_json(folder / "study.json", Plan))

    @classmethod
    def extend(cls, folder: Path, plan: Plan) -> "Study":
        """Cases and arms can be added later. Other seats cannot, or one table would mix two models."""
        cases = {case.id: replace(case, fix=None, defect=None) for case in plan.cases}
        if any(folder.glob("*/*/.debate")):
            before = cls.open(folder).plan
            same = replace(before, cases=plan.cases) == plan
            if not same or any(cases.setdefault(case.id, case) != case for case in before.cases):
                raise UsageError(
                    f"{folder} holds a study with other seats, flags, clones or cases.",
                    f"Give those in {folder / 'study.json'}, or another folder.",
                )
        plan = replace(plan, cases=sorted(cases.values(), key=lambda case: case.id))
        folder.mkdir(parents=True, exist_ok=True)
        write_json(folder / "study.json", plan)
        return cls(folder.resolve(), plan)

    def repository(self, case: Case, arm: str) -> Path:
        return self.folder / case.id / arm

    def with_answer(self, case: Case) -> Case:
        for known in read_cases(Path(self.plan.manifest), [case.id]):
            if (known.id, known.base, known.head) == (case.id, case.base, case.head):
                return known
        raise UsageError(f"Case {case.id} has changed in {self.plan.manifest}.", "Put its commits back.")

    @cached_property
    def results(self) -> dict[tuple[Case, str], Result]:
        places = {(case, arm): self.repository(case, arm) for case in self.plan.cases for arm in ARMS}
        return {key: arms.read(folder) for key, folder in places.items() if arms.begun(folder)}

    @property
    def compared(self) -> tuple[list[str], list[Case]]:
        """The arms that were run, and the cases that all of them finished. A failed call is not a missed defect."""
        ran = [arm for arm in ARMS if any(name == arm for _, name in self.results)]
        done = {key for key, result in self.results.items() if result.finished}
        return ran, [case for case in self.plan.cases if ran and all((case, arm) in done for arm in ran)]
