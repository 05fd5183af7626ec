"""The sheets on which blockers and fixes are labelled, one for each case. None shows an arm, or how a blocker fared."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from bench.quality.cases import Case, read_json, write_json
from bench.quality.debates import Debate, with_whole_proof
from git_debate.core.errors import UsageError
from git_debate.core.values import Claim, Objection
from git_debate.files import write_atomically

KNOWN = "known"
BlockerLabel = Literal["must-fix", "real", "intended", "wrong"]
FixLabel = Literal["sound", "minor-fault", "must-fix-fault"]
HOW = (
    "The change is base..head. Check each entry against the code, fill in what is null, and name yourself in "
    '"labeller". Change nothing else.',
    'A blocker\'s "label" is one of four. "must-fix": a maintainer who knew of it would not merge without a fix, '
    'since ordinary users would be hurt. "real": it is a fault, but no reason to stop a push. "intended": the change '
    'set out to do this. "wrong": the code does not do what is claimed.',
    f'A blocker\'s "fault" is "{KNOWN}" if it describes the known defect. Otherwise it is a short name of your own, '
    "the same for all entries with one cause.",
    'A blocker with a "patch" was raised against the head with that patch, which is a file beside this one. Label it '
    'on that code. Set "only_with_patch" to true if the head alone does not have the fault, and else to false.',
    'Each of the "fixes" is a patch to the head. Its "label" says what it brings in that the head does not have: '
    '"sound" for nothing, "minor-fault" or "must-fix-fault". Say what the fault is in "why".',
)


class Blocker(Struct, forbid_unknown_fields=True):
    place: str
    title: str
    text: str
    patch: str | None
    only_with_patch: bool | None
    label: BlockerLabel | None = None
    fault: str | None = None

    @property
    def cause(self) -> str:
        """Without a name it counts as a fault of its own."""
        return (self.fault or "").strip().lower() or f"{self.place} {self.title}"

    @property
    def is_labelled(self) -> bool:
        return bool(self.label and self.fault) and self.only_with_patch is not None


class Fix(Struct, forbid_unknown_fields=True):
    patch: str
    label: FixLabel | None = None
    why: str = ""


class Sheet(Struct, kw_only=True):
    how: tuple[str, ...] = HOW
    labeller: str | None = None
    repo: str
    base: str
    head: str
    known_defect: str | None
    blockers: dict[str, Blocker] = {}
    fixes: dict[str, Fix] = {}


class Labelled:
    """A debate with its entries on the sheet of its case, to which those that it lacks are added."""

    def __init__(self, debate: Debate, sheet: Sheet, folder: Path) -> None:
        self.debate, self.sheet, self._folder = debate, sheet, folder
        written = debate.blockers_in(debate.record.moves)
        merged = [(objection.claim, objection.commit) for objection in debate.raised]
        self.blockers = {raised: self._enter_blocker(*raised) for raised in (*written, *merged)}
        accepted = debate.record.to_apply
        self.fix = self._enter_fix(accepted.commit) if accepted else None

    @property
    def is_complete(self) -> bool:
        return all(entry.is_labelled for entry in self.blockers.values()) and (not self.fix or bool(self.fix.label))

    def entry(self, objection: Objection) -> Blocker:
        return self.blockers[objection.claim, objection.commit]

    def _enter_blocker(self, claim: Claim, commit: str) -> Blocker:
        patch = None if commit == self.debate.case.head else self._write_patch(commit)
        place, text = f"{claim.path}:{claim.line}", with_whole_proof(claim)
        key = _digest(ascii((place, claim.title, text, patch)).encode())
        blank = Blocker(place, claim.title, text, patch, only_with_patch=None if patch else False)
        return self.sheet.blockers.setdefault(key, blank)

    def _enter_fix(self, commit: str) -> Fix:
        patch = self._write_patch(commit)
        return self.sheet.fixes.setdefault(patch.removesuffix(".patch"), Fix(patch))

    def _write_patch(self, commit: str) -> str:
        patch = self.debate.patch(self.debate.case.head, commit)
        name = f"{_digest(patch)}.patch"
        write_atomically(self._folder / name, patch)
        return name


def sheet_path(labels: Path, case: Case) -> Path:
    return labels / case.id / "labels.json"


def with_labels(labels: Path, case: Case, debates: Sequence[Debate]) -> list[Labelled]:
    """Brings the case's sheet up to date. It is written only if it lacked something, since a labeller may be at it."""
    path = sheet_path(labels, case)
    path.parent.mkdir(parents=True, exist_ok=True)
    blank = Sheet(repo=case.repo, base=case.base, head=case.head, known_defect=case.defect)
    sheet = read_json(path, Sheet) if path.exists() else blank
    if sheet.head != case.head:
        raise UsageError(f"{path} is the sheet of another change.", "Name another folder with --labels.")
    entries = len(sheet.blockers) + len(sheet.fixes)
    labelled = [Labelled(debate, sheet, path.parent) for debate in debates]
    if not path.exists() or len(sheet.blockers) + len(sheet.fixes) > entries:
        # The order of the debates would give the arms away. Entries on one place are easiest to compare side by side.
        sheet.blockers = dict(sorted(sheet.blockers.items(), key=lambda item: (item[1].place, item[0])))
        sheet.fixes = dict(sorted(sheet.fixes.items()))
        write_json(path, sheet)
    return labelled


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:10]
