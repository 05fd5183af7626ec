"""From many answers to one leader: triage, the bracket and the council."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import ceil

from git_debate.core.notes import Remark, Scored
from git_debate.core.parsed import Judged
from git_debate.core.replay import Ask, Passage
from git_debate.core.topic import Role
from git_debate.formats.shared.retry import ask_each, require_stage
from git_debate.formats.tournament.matches import Contest, attacks_on, merge_judgements
from git_debate.formats.tournament.replies import CLOSE, read_triage
from git_debate.formats.tournament.state import JUDGE_TRIES, Entry, TournamentState, lettered, ranked

TRIAGE_PASSES = 2  # Each answer is scored this often, in a different batch each time.

# These are in points, out of 100.
_MIN_GAIN = 2  # A leader that gains less has stopped improving.
_FAR_BEHIND = 15  # A finalist that trails by this much leaves the council.


def triage(state: TournamentState, entries: Sequence[Entry]) -> list[Entry]:
    """The entries that go on to the bracket, the strongest first."""
    state.round += 1
    scored, ideas = _score_in_batches(state, entries)
    drawn = state.shuffled(scored, "seeding")
    # One score may be a lucky one, so it never outranks two.
    order = sorted(drawn, key=lambda entry: (-len(entry.scores), -entry.score))
    eligible = [entry for entry in order if entry.scores]
    seeds = eligible[: state.size.bracket]
    state.add_ideas(ideas)
    standings = tuple(entry.standing(goes_on=entry in seeds) for entry in order)
    state.replay.note("triage", Scored("triage", 1, standings, ideas=tuple(state.ideas)))
    return seeds


def _score_in_batches(state: TournamentState, entries: Sequence[Entry]) -> tuple[list[Entry], list[str]]:
    """The entries with their scores, and the ideas that the judges picked out."""
    batch_count = ceil(len(entries) / state.size.batch)
    batches = []
    asks = []
    for pass_number in range(TRIAGE_PASSES):
        drawn = state.shuffled(entries, f"triage {pass_number}")
        for number in range(batch_count):
            batch = lettered(drawn[number::batch_count])
            batches.append(batch)
            asks.append(_triage_ask(state, pass_number, number, batch))

    def attempt(run: int) -> tuple[list[Entry], list[str]] | None:
        moves = ask_each(state.replay, asks, JUDGE_TRIES * run)
        scores: dict[str, list[float]] = {entry.name: [] for entry in entries}
        reasons: dict[str, list[str]] = {entry.name: [] for entry in entries}
        ideas: list[str] = []
        for batch, move in zip(batches, moves, strict=True):
            if not move:
                continue
            judgement = move.read_as(Judged)
            ideas += judgement.ideas
            for letter, entry in batch.items():
                scores[entry.name].append(judgement.scores.get(letter, 0.0))
                reasons[entry.name].append(judgement.reasons.get(letter, ""))
        with_a_score = [name for name, given in scores.items() if given]
        if len(with_a_score) < 2:
            return None
        scored = [
            replace(entry, scores=tuple(scores[entry.name]), reasons=tuple(reasons[entry.name])) for entry in entries
        ]
        return scored, ideas

    return require_stage(state.replay, "triage", attempt, "No judge scored the answers, so nobody goes on.")


def _triage_ask(state: TournamentState, pass_number: int, number: int, batch: dict[str, Entry]) -> Ask:
    return state.ask(
        f"triage{pass_number + 1}/judge{number + 1}",
        stage="triage",
        role=Role.JUDGE,
        index=pass_number,
        passages=[Passage(f"Answer {letter}", entry.answer) for letter, entry in batch.items()],
        read=partial(read_triage, list(batch)),
        letters=list(batch),
    )


def bracket(state: TournamentState, seeds: Sequence[Entry]) -> list[Entry]:
    """Strongest against weakest. Of an odd number, the strongest goes on without a match."""
    state.round += 1
    bye_count = len(seeds) % 2
    byes = seeds[:bye_count]
    playing = seeds[bye_count:]
    pairs = {}
    for index in range(len(playing) // 2):
        pairs[index + 1] = (playing[index], playing[-1 - index])

    draw = [f"{one.name} v {other.name}" for one, other in pairs.values()]
    draw += [f"{entry.name} has a bye" for entry in byes]
    state.replay.note("bracket", Remark(f"The bracket: {'; '.join(draw)}."))

    def attempt(run: int) -> list[Entry] | None:
        tries = JUDGE_TRIES * run
        results = state.replay.each(pairs, lambda number: _match(state, number, pairs[number], tries))
        decided = [winner for winner in results if winner]
        return decided or None

    winners = require_stage(state.replay, "bracket", attempt, "No judge decided a match, so nobody goes on.")
    winner_names = {winner.name for winner in winners}
    for number, pair in pairs.items():
        if not any(entry.name in winner_names for entry in pair):
            _note_undecided(state, number, pair)
    return ranked([*byes, *winners])


def _match(state: TournamentState, number: int, pair: Sequence[Entry], tries: int) -> Entry | None:
    """The winner, or None if no judge gave a usable reply."""
    key = f"match{number}"
    contest = Contest(state, key, Role.DEBATER, pair)
    order = [entry.name for entry in state.shuffled(pair, key)]
    sides = contest.judge(0, order, tries)
    if not sides:
        return None
    if _is_close(*sides):
        second_opinion = contest.judge(1, order[::-1])
        if second_opinion:
            sides = [merge_judgements(first, second) for first, second in zip(sides, second_opinion, strict=True)]
    winner, loser = ranked(sides)
    standings = (winner.standing(goes_on=True), loser.standing(goes_on=False))
    state.replay.note(key, Scored("match", number, standings, attacks_on(sides)))
    return winner


def _is_close(one: Entry, other: Entry) -> bool:
    return one.fatal == other.fatal and abs(one.score - other.score) < CLOSE


def _note_undecided(state: TournamentState, number: int, pair: Sequence[Entry]) -> None:
    # Their scores are from triage, and must not be shown as this match's.
    unscored = [replace(entry, scores=(), reasons=()) for entry in pair]
    standings = tuple(entry.standing(goes_on=False) for entry in unscored)
    state.replay.note(f"match{number}", Scored("match", number, standings))


def council(state: TournamentState, finalists: list[Entry]) -> list[Entry]:
    """All the finalists as they last stood, the leader first."""
    dropped: list[Entry] = []
    for number in range(1, state.topic.rounds + 1):
        if len(finalists) < 2:
            break
        state.round += 1
        key = f"council{number}"
        scores_before = {entry.name: entry.score for entry in finalists}
        contest = Contest(state, key, Role.FINALIST, finalists)
        order = [entry.name for entry in state.shuffled(finalists, key)]
        judged = contest.judge(number - 1, order)
        if not judged:
            state.replay.note(key, Remark(f"Nobody scored council round {number}, so its revisions are dropped."))
            continue

        ranking = ranked(judged)
        leader, *others = ranking
        finalists = [leader]
        for entry in others:
            if leader.score - entry.score < _FAR_BEHIND:
                finalists.append(entry)
            else:
                dropped.append(entry)
        standings = tuple(entry.standing(goes_on=entry in finalists) for entry in ranking)
        state.replay.note(key, Scored("council", number, standings, attacks_on(ranking)))

        # A rival whose attack is missing has not approved of the leader.
        all_rivals_heard = all(name == leader.name for name in contest.unheard)
        gain = leader.score - scores_before[leader.name]
        if all_rivals_heard and not leader.has_serious_objection and gain < _MIN_GAIN:
            break
    return [*finalists, *dropped]
