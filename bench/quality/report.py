"""The figures of a study, as Markdown."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from bench.quality.cases import Case
from bench.quality.figures import ROWS, Score
from bench.quality.labels import Labelled, with_labels
from bench.quality.replays import replayed
from bench.quality.study import Study
from git_debate.core.text import one_line

_KINDS = {"regression": "Known defect", "everyday": "Everyday", "control": "Control"}


def report(study: Study, labels: Path) -> str:
    arms: dict[str, list[Score]] = {arm: [] for arm in study.debates}
    for case, *debates in zip(study.cases, *study.debates.values(), strict=True):
        for scores, labelled in zip(arms.values(), with_labels(labels, case, debates), strict=True):
            scores.append(Score(labelled))
    blocks = []
    if study.cases:
        for arm, scores in arms.items():
            blocks += [f"### Arm `{arm}`", _figures(_groups(scores))]
        by_case = zip(study.cases, *arms.values(), strict=True)
        blocks += ["### Cases", _table(["Case", *arms], ([case.id, *map(_cell, row)] for case, *row in by_case))]
        blocks.append(_labelling([score for scores in arms.values() for score in scores], labels))
    if study.left_out:
        blocks.append(f"Left out, since not every arm has finished them: {_ids(study.left_out)}.")
    return "\n\n".join(blocks)


def _groups(scores: Sequence[Score]) -> dict[str, list[Score]]:
    """All of them, and then each kind and each language, where there are several."""
    kinds: dict[str, list[Score]] = {}
    languages: dict[str, list[Score]] = {}
    for score in scores:
        kinds.setdefault(_KINDS[score.debate.case.kind], []).append(score)
        languages.setdefault(score.debate.case.language, []).append(score)
    splits = {title: group for split in (kinds, languages) if len(split) > 1 for title, group in split.items()}
    return {"All": list(scores), **splits}


def _figures(groups: Mapping[str, Sequence[Score]]) -> str:
    rows = {name: [figure(group) for group in groups.values()] for name, figure in ROWS.items()}
    for build in sorted({build for score in groups["All"] for build in replayed(score.debate)}):
        columns = [_replay_figures(group, build) for group in groups.values()]
        rows |= {f"Replayed to {build}: {name}": [column.get(name) for column in columns] for name in columns[0]}
    shown = [[name, *cells] for name, cells in rows.items() if any(cell is not None for cell in cells)]
    return _table(["", *groups], shown)


def _replay_figures(scores: Sequence[Score], build: str) -> dict[str, object]:
    """Both sides of each ratio come from the same debates: those whose replay is finished."""
    replays = [(score.debate, briefs) for score in scores if (briefs := replayed(score.debate).get(build))]
    later = [brief for _, briefs in replays for brief in briefs if brief.round > 1]
    sent = [debate.bytes_sent(after_round_one=True) for debate, _ in replays]
    ours = None if None in sent else sum(filter(None, sent))

    def beside_ours(theirs: int) -> str:
        return f"{theirs:,} (ours: {ours / theirs:.0%})" if theirs and ours is not None else f"{theirs:,}"

    return {
        "debates": f"{len(replays)} of {len(scores)}",
        "calls": sum(len(briefs) for _, briefs in replays),
        "bytes in round 1": f"{sum(brief.size for _, briefs in replays for brief in briefs if brief.round == 1):,}",
        "bytes after round 1": beside_ours(sum(brief.size for brief in later)),
        "the same, without turns that only it asked for": beside_ours(sum(each.size for each in later if each.shared)),
    }


def _cell(score: Score) -> str:
    must_fix = sum(entry.label == "must-fix" for entry in score.standing)
    said = f"blocked by {len(score.standing)}, {must_fix} must-fix" if score.blocked else "passed"
    if score.debate.case.kind == "regression":
        said += "; known defect " + ("blocks" if score.blocks_the_known_defect else "does not block")
    return said


def _labelling(scores: Sequence[Score], labels: Path) -> str:
    lacking = dict.fromkeys(score.debate.case for score in scores if not score.labelled.is_complete)
    if lacking:
        return f"**These figures are not final.** Fill in the sheets in {labels}, and report again: {_ids(lacking)}."
    names = {one_line(each.sheet.labeller or "someone unnamed") for each in _with_entries(scores)}
    return f"Labelled by {', '.join(sorted(names))}." if names else "There was nothing to label."


def _with_entries(scores: Sequence[Score]) -> list[Labelled]:
    return [score.labelled for score in scores if score.labelled.blockers or score.labelled.fix]


def _ids(cases: Iterable[Case]) -> str:
    return ", ".join(case.id for case in cases)


def _table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return "\n".join(f"| {' | '.join('' if cell is None else str(cell) for cell in line)} |" for line in lines)
