"""Which fault each objection is about. The sheet does not show which arm raised it, nor how it fared."""

import hashlib
import os
import tempfile
from pathlib import Path
from unittest.mock import patch

from msgspec import Struct

from bench.quality.arms import Objection
from bench.quality.cases import Case, find_clone, read_json
from bench.quality.study import Study, write_json
from bench.quality.trials import Retrial

KNOWN, NONE, REVISION = "known", "none", "revision"
HOW = (
    f'Set each "fault": "{KNOWN}" if the objection describes the known defect; "{NONE}" if it is mistaken, or objects '
    f'to behaviour that the change set out to alter; "{REVISION}" if the fault is not in the head, but came with a '
    "fix made during the debate; else a short name, the same for all objections with one cause. "
    '"fails_on_head" is null without a working proof. "cured_by_fix" says that the proof fails just before the known '
    'fix and passes on it. Name yourself in "labeller".'
)


class Entry(Struct):
    place: str
    title: str
    text: str
    fails_on_head: bool | None
    cured_by_fix: bool
    fault: str | None = None


class Page(Struct):
    repo: str
    base: str
    head: str
    known_defect: str | None
    objections: dict[str, Entry]


class Sheet(Struct, kw_only=True):
    how: str = HOW
    labeller: str | None = None
    cases: dict[str, Page] = {}

    def entry(self, case: Case, objection: Objection) -> Entry:
        return self.cases[case.id].objections[_key(objection)]

    def fault(self, case: Case, objection: Objection) -> str:
        """Without a label, only its proof can tell, and an objection is otherwise a fault of its own."""
        entry = self.entry(case, objection)
        shown = REVISION if entry.fails_on_head is False else KNOWN if entry.cured_by_fix else _key(objection)
        return (entry.fault or "").strip().lower() or shown


def counts(objection: Objection) -> bool:
    """Whether any figure depends on its label."""
    return objection.blocker or objection.proof == "regression"


def read_sheet(folder: Path) -> Sheet:
    path = folder / "labels.json"
    return read_json(path, Sheet) if path.exists() else Sheet()


def updated_sheet(study: Study) -> Sheet:
    """Adds the objections that the sheet lacks, and keeps every label. A case with a debate to come is left off it."""
    sheet, (arms, cases) = read_sheet(study.folder), study.compared
    # Neither the later history nor a checkout of it may stay where a seat could come upon it.
    with tempfile.TemporaryDirectory() as later, patch.dict(os.environ, XDG_CACHE_HOME=later):
        for asked in cases:
            case = study.with_answer(asked)
            clone = find_clone(Path(study.plan.clones), case)
            page = sheet.cases.setdefault(case.id, Page(case.repo, case.base, case.head, case.defect, {}))
            for arm in arms:
                retrial = Retrial(study.repository(case, arm), case)
                for objection in filter(counts, study.results[asked, arm].objections):
                    if _key(objection) not in page.objections:
                        page.objections[_key(objection)] = Entry(
                            f"{objection.path}:{objection.line}",
                            objection.title,
                            objection.text,
                            retrial.fails_on_head(objection),
                            retrial.cured_by_fix(objection, clone, Path(later, "fixes", case.id)),
                        )
            page.objections = dict(sorted(page.objections.items()))
    write_json(study.folder / "labels.json", sheet)
    return sheet


def _key(objection: Objection) -> str:
    said = (objection.path, objection.line, objection.title, objection.text, objection.proof)
    return hashlib.sha256(ascii(said).encode()).hexdigest()[:10]
