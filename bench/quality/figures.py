"""The figures of some labelled debates: one function for each row of the report."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from bench.quality.debates import Debate, Move
from bench.quality.labels import KNOWN, Blocker, BlockerLabel, Labelled
from git_debate.core.topic import Role
from git_debate.core.values import Decision, Objection, State

Figure = Callable[[Sequence["Score"]], object]
_LABELS: dict[BlockerLabel | None, str] = {
    "must-fix": "must-fix",
    "real": "real, but no reason to stop a push",
    "intended": "intended",
    "wrong": "wrong",
    None: "not labelled",
}


@dataclass(frozen=True)
class Score:
    labelled: Labelled

    @property
    def debate(self) -> Debate:
        return self.labelled.debate

    @property
    def blocked(self) -> bool:
        """An escalation stops a push as surely as a verdict does."""
        return self.debate.record.outcome.decision is not Decision.PASS

    @cached_property
    def raised(self) -> list[Blocker]:
        """Against the change itself, and not against a revision."""
        return _in_the_change(map(self.labelled.entry, self.debate.raised))

    @cached_property
    def standing(self) -> list[Blocker]:
        """One that a revision resolves still blocks, until the user takes that revision."""
        return _in_the_change(map(self.labelled.entry, filter(_still_blocks, self.debate.raised)))

    @property
    def against_revisions(self) -> list[Blocker]:
        return [entry for entry in map(self.labelled.entry, self.debate.raised) if entry.only_with_patch]

    @property
    def blocks_the_known_defect(self) -> bool:
        return self.blocked and any(entry.cause == KNOWN for entry in self.standing)

    @property
    def answers(self) -> list[str]:
        arguments = [argument for objection in self.debate.raised for argument in objection.arguments]
        return [argument.response.word for argument in arguments if argument.role is Role.AUTHOR]

    @cached_property
    def must_fix(self) -> set[str]:
        return {entry.cause for entry in _in_the_change(self.labelled.blockers.values()) if entry.label == "must-fix"}

    def causes(self, moves: Sequence[Move]) -> set[str]:
        entries = (self.labelled.blockers[raised] for raised in self.debate.blockers_in(moves))
        return {entry.cause for entry in _in_the_change(entries)}


@dataclass(frozen=True)
class Gain:
    """What some calls found that the first pass had not."""

    calls: int
    must_fix: int
    others: int
    first_to_block: bool


def _first_pass(score: Score) -> Gain:
    moves = score.debate.first_pass
    return _gain(score, len(moves), score.causes(moves), set())


def _second_pass(score: Score) -> Gain:
    moves = score.debate.second_pass
    return _gain(score, len(moves), score.causes(moves), score.causes(score.debate.first_pass))


def _opening(score: Score) -> Gain:
    moves, before = score.debate.opening_and_round_two, score.causes(score.debate.first_pass)
    # After a blocker, round 2 is held with or without an opening, so its calls are no further cost.
    further = [turn for turn, _ in moves if turn.round == 1 or not before]
    return _gain(score, len(further), score.causes(moves), before)


def _gain(score: Score, calls: int, found: set[str], before: set[str]) -> Gain:
    new = found - before
    return Gain(calls, len(new & score.must_fix), len(new - score.must_fix), bool(new) and not before)


def _gain_rows(title: str, measure: Callable[[Score], Gain]) -> dict[str, Figure]:
    def row(count: Callable[[Gain], int], for_each_call: bool = False) -> Figure:
        def figure(scores: Sequence[Score]) -> object:
            gains = [measure(score) for score in scores]
            calls, total = sum(gain.calls for gain in gains), sum(map(count, gains))
            if not calls:
                return None
            return f"{total} ({total / calls:.2f} a call)" if for_each_call else total

        return figure

    return {
        f"{title}: calls": row(lambda gain: gain.calls),
        f"{title}: must-fix faults": row(lambda gain: gain.must_fix, for_each_call=True),
        f"{title}: other blockers": row(lambda gain: gain.others, for_each_call=True),
        f"{title}: changes stopped for a must-fix fault": row(lambda gain: gain.first_to_block and gain.must_fix > 0),
        f"{title}: changes stopped without one": row(lambda gain: gain.first_to_block and not gain.must_fix),
    }


def _label_rows(title: str, entries: Callable[[Score], list[Blocker]]) -> dict[str, Figure]:
    def row(label: BlockerLabel | None) -> Figure:
        def figure(scores: Sequence[Score]) -> object:
            labels = [entry.label for score in scores for entry in entries(score)]
            count = labels.count(label)
            if not count:
                return 0 if label else None
            return f"{count} ({count / len(labels):.0%})"

        return figure

    by_label = {f"{title}: {words}": row(label) for label, words in _LABELS.items()}
    return {title: _total(lambda score: len(entries(score))), **by_label}


def _in_the_change(entries: Iterable[Blocker]) -> list[Blocker]:
    return [entry for entry in entries if not entry.only_with_patch]


def _still_blocks(objection: Objection) -> bool:
    return objection.blocker and objection.state not in (State.WITHDRAWN, State.DISMISSED)


def _share(holds: Callable[[Score], bool], among: Callable[[Score], bool] = lambda _: True) -> Figure:
    def figure(scores: Sequence[Score]) -> object:
        chosen = list(filter(among, scores))
        return f"{sum(map(holds, chosen))} of {len(chosen)}" if chosen else None

    return figure


def _total(count: Callable[[Score], int | None]) -> Figure:
    def figure(scores: Sequence[Score]) -> object:
        counts = [count(score) for score in scores]
        return None if None in counts else f"{sum(filter(None, counts)):,}"

    return figure


def _tally(words: Callable[[Score], Iterable[str | None]]) -> Figure:
    def figure(scores: Sequence[Score]) -> object:
        counted = Counter(sorted(word or "not labelled" for score in scores for word in words(score)))
        return ", ".join(f"{count} {word}" for word, count in counted.most_common()) or "none"

    return figure


def _fate(objection: Objection) -> str:
    if not objection.blocker:
        return "lowered"
    return "withdrawn as intended" if objection.intended else objection.state


# A figure of None does not apply, or is not known.
ROWS: dict[str, Figure] = {
    "Known defects that block": _share(
        lambda s: s.blocks_the_known_defect, lambda s: s.debate.case.kind == "regression"
    ),
    "Changes blocked": _share(lambda s: s.blocked),
    "Of those, with a must-fix blocker": _share(
        lambda s: any(entry.label == "must-fix" for entry in s.standing), among=lambda s: s.blocked
    ),
    **_label_rows("Blockers as raised", lambda s: s.raised),
    **_label_rows("Blockers at the end", lambda s: s.standing),
    "The author's answers": _tally(lambda s: s.answers),
    "What became of blockers": _tally(lambda s: map(_fate, s.debate.raised)),
    "Revisions": _total(lambda s: len(s.debate.record.tally.revisions)),
    "Revisions held back by their own review": _total(lambda s: s.debate.held_back),
    "Blockers against a revision": _tally(lambda s: (entry.label for entry in s.against_revisions)),
    "Accepted fixes": _total(lambda s: s.labelled.fix is not None),
    "Accepted fixes, by what they brought in": _tally(lambda s: [s.labelled.fix.label] if s.labelled.fix else []),
    "Endings": _tally(lambda s: [s.debate.record.outcome.reason]),
    "Calls": _total(lambda s: s.debate.calls),
    "Bytes of briefs in round 1": _total(lambda s: s.debate.bytes_sent(after_round_one=False)),
    "Bytes of briefs after round 1": _total(lambda s: s.debate.bytes_sent(after_round_one=True)),
    **_gain_rows("First pass", _first_pass),
    **_gain_rows("A second blind pass adds", _second_pass),
    **_gain_rows("The opening and second reading add", _opening),
}
