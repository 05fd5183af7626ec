"""The figures of a study, as Markdown."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from bench.quality.arms import ARMS, Objection, Result
from bench.quality.cases import Case
from bench.quality.labels import KNOWN, NONE, REVISION, Sheet, counts
from bench.quality.study import Study
from git_debate.core.text import one_line


@dataclass(frozen=True)
class Score:
    case: Case
    result: Result
    sheet: Sheet

    @property
    def blockers(self) -> list[Objection]:
        return [objection for objection in self.result.objections if objection.blocker]

    @property
    def kept(self) -> list[Objection]:
        """The blockers that the change, as submitted, is left with."""
        return [o for o in self.blockers if o.kept and self.sheet.fault(self.case, o) != REVISION]

    @property
    def fixed(self) -> list[Objection]:
        accepted = {id_ for revision in self.result.revisions if revision.accepted for id_ in revision.objections}
        return [objection for objection in self.blockers if objection.id in accepted and objection.state == "resolved"]

    @property
    def found(self) -> bool:
        return KNOWN in self.faults(self.kept)

    @property
    def proved(self) -> list[Objection]:
        """Those whose proof passes on the base and fails on the change as submitted."""
        regressions = [o for o in self.result.objections if o.proof == "regression" and o.kept]
        return [objection for objection in regressions if self.sheet.entry(self.case, objection).fails_on_head]

    @property
    def found_late(self) -> int:
        return self.further(self.proved) - self.further(o for o in self.proved if o.round == 1)

    def further(self, objections: Iterable[Objection]) -> int:
        """How many faults they show beside the known one. A control has its own figures."""
        return 0 if self.case.kind == "control" else len(self.faults(objections) - {KNOWN, NONE, REVISION})

    def labelled(self, fault: str) -> int:
        return sum(self.sheet.fault(self.case, objection) == fault for objection in self.blockers if objection.kept)

    def faults(self, objections: Iterable[Objection]) -> set[str]:
        return {self.sheet.fault(self.case, objection) for objection in objections}


def _share(scores: Sequence[Score], kind: str, holds: Callable[[Score], object]) -> str:
    among = [score for score in scores if score.case.kind == kind]
    return f"{sum(bool(holds(score)) for score in among)} of {len(among)}"


def _tally(words: Iterable[str]) -> str:
    return ", ".join(f"{count} {word}" for word, count in Counter(sorted(words)).most_common()) or "none"


def _total(figures: Iterable[int | None]) -> str:
    figures = list(figures)
    return "unknown" if None in figures else f"{sum(filter(None, figures)):,}"


_ROWS: dict[str, Callable[[Sequence[Score]], object]] = {
    "Known defects found": lambda all_: _share(all_, "regression", lambda s: s.found),
    "Known defects with an accepted fix": lambda all_: _share(all_, "regression", lambda s: KNOWN in s.faults(s.fixed)),
    "Further regressions proved": lambda all_: sum(s.further(s.proved) for s in all_),
    "Of those, after round 1": lambda all_: sum(s.found_late for s in all_),
    "Further faults that block, proved or not": lambda all_: sum(s.further(s.kept) for s in all_),
    "Controls blocked": lambda all_: _share(all_, "control", lambda s: s.kept),
    "Blockers on controls": lambda all_: sum(len(s.kept) for s in all_ if s.case.kind == "control"),
    "Blockers raised": lambda all_: sum(len(s.blockers) for s in all_),
    "Blockers withdrawn": lambda all_: sum(not o.kept for s in all_ for o in s.blockers),
    "Blockers kept, but labelled no defect": lambda all_: sum(s.labelled(NONE) for s in all_),
    "Blockers against a revision": lambda all_: sum(s.labelled(REVISION) for s in all_),
    "Blockers' proofs": lambda all_: _tally(o.proof or "not given" for s in all_ for o in s.blockers),
    "Blockers with an accepted fix": lambda all_: sum(len(s.fixed) for s in all_),
    "Endings": lambda all_: _tally(s.result.reason for s in all_),
    "Calls": lambda all_: sum(s.result.calls for s in all_),
    "Tokens in": lambda all_: _total(s.result.usage.input_tokens for s in all_),
    "Tokens out": lambda all_: _total(s.result.usage.output_tokens for s in all_),
}


def report(study: Study, sheet: Sheet) -> str:
    arms, cases = study.compared
    scores = {arm: [Score(case, study.results[case, arm], sheet) for case in cases] for arm in arms}
    titles, blocks = [ARMS[arm].title for arm in arms], []
    if cases:
        blocks += [
            _table(["", *titles], ([name, *map(figure, scores.values())] for name, figure in _ROWS.items())),
            _table(
                ["Case", *titles], ([row[0].case.id, *map(_cell, row)] for row in zip(*scores.values(), strict=True))
            ),
            _labelling([score for row in scores.values() for score in row], sheet),
        ]
    if left := [case.id for case in study.plan.cases if case not in cases]:
        blocks.append(f"Left out, since not every arm has finished them: {', '.join(left)}.")
    return "\n\n".join(blocks)


def _cell(score: Score) -> str:
    if score.case.kind == "control":
        return f"blocked by {len(score.kept)}" if score.kept else "not blocked"
    more = score.further(score.proved)
    return ("found" if score.found else "missed") + (f", {more} more proved" if more else "")


def _labelling(scores: Sequence[Score], sheet: Sheet) -> str:
    entries = [sheet.entry(s.case, o) for s in scores for o in s.result.objections if counts(o)]
    labelled = sum(bool(entry.fault) for entry in entries)
    by = f", by {one_line(sheet.labeller)}" if sheet.labeller else ""
    said = f"{labelled} of {len(entries)} objections are labelled{by}."
    if labelled < len(entries):
        said += (
            " One without a label is the known defect only if the known fix cures its proof, which leaves out "
            "`--classic`, and otherwise counts as a fault of its own. Fill in labels.json, and report again."
        )
    return said


def _table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
