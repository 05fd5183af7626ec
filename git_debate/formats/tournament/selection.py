"""From many answers to one leader: triage, the bracket and the council."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from math import ceil

from git_debate.core.notes import Attack, Remark, Scored
from git_debate.core.parsed import Judged
from git_debate.core.replay import Ask, Passage
from git_debate.core.topic import Role
from git_debate.formats.shared.retry import hear, persist
from git_debate.formats.tournament.matches import Contest, together
from git_debate.formats.tournament.replies import read_scores
from git_debate.formats.tournament.state import JUDGE_TRIES, LETTERS, Arena, Entry, ranked

CLOSE = 5  # points, under which a match gets a second judge
SETTLED = 2  # a leader that gains less has stopped improving
FAR_BEHIND = 15


def triage(arena: Arena, entries: Sequence[Entry]) -> list[Entry]:
    arena.round += 1
    batches = ceil(len(entries) / arena.size.batch)
    groups = {
        (reading, number): arena.shuffled(entries, f"triage {reading}")[number::batches]
        for reading in range(2)
        for number in range(batches)
    }
    asks = [_triage_ask(arena, *place, group) for place, group in groups.items()]

    def wave(run: int) -> tuple[list[Entry], list[str]] | None:
        moves = arena.floor.each(asks, lambda ask: hear(arena.floor, ask, JUDGE_TRIES * run))
        judged = [(group, move.read_as(Judged)) for group, move in zip(groups.values(), moves, strict=True) if move]
        marks = [(e.name, j.scores.get(x, 0.0)) for group, j in judged for x, e in zip(LETTERS, group, strict=False)]
        scored = [replace(e, scores=tuple(score for name, score in marks if name == e.name)) for e in entries]
        enough = sum(bool(entry.scores) for entry in scored) >= 2
        return (scored, [idea for _, j in judged for idea in j.ideas]) if enough else None

    scored, ideas = persist(arena.floor, "triage", wave, "No judge scored the answers, so nobody goes on.")
    # One score may be a lucky one, so it never outranks two.
    order = sorted(arena.shuffled(scored, "seeding"), key=lambda entry: (-len(entry.scores), -entry.score))
    top = [entry for entry in order if entry.scores][: arena.size.bracket]
    arena.deposit(ideas)
    standings = tuple(entry.standing(entry in top) for entry in order)
    arena.floor.note("triage", Scored("triage", 1, standings, ideas=tuple(arena.bank)))
    return top


def _triage_ask(arena: Arena, reading: int, number: int, group: Sequence[Entry]) -> Ask:
    shown = dict(zip(LETTERS, group, strict=False))
    return arena.ask(
        f"triage{reading + 1}/judge{number + 1}", "triage", (Role.JUDGE, reading),
        [Passage(f"Answer {letter}", entry.answer) for letter, entry in shown.items()],
        partial(read_scores, list(shown), ()), letters=list(shown),
    )  # fmt: skip


def bracket(arena: Arena, seeds: Sequence[Entry]) -> list[Entry]:
    """Strongest against weakest. Of an odd number, the strongest goes on without a match."""
    arena.round += 1
    bye, rest = seeds[: len(seeds) % 2], seeds[len(seeds) % 2 :]
    pairs = list(enumerate(zip(rest[: len(rest) // 2], reversed(rest), strict=False), 1))
    draw = [*(f"{one.name} v {other.name}" for _, (one, other) in pairs), *(f"{entry.name} has a bye" for entry in bye)]
    arena.floor.note("bracket", Remark(f"The bracket: {'; '.join(draw)}."))

    def wave(run: int) -> list[Entry] | None:
        winners = arena.floor.each(pairs, lambda pair: _match(arena, *pair, JUDGE_TRIES * run))
        return [winner for winner in winners if winner] or None

    winners = persist(arena.floor, "bracket", wave, "No judge decided a match, so nobody goes on.")
    for number, pair in pairs:
        if {entry.name for entry in pair}.isdisjoint(winner.name for winner in winners):
            arena.floor.note(
                f"match{number}", Scored("match", number, tuple(replace(e, scores=()).standing(False) for e in pair))
            )
    return ranked([*bye, *winners])


def _match(arena: Arena, number: int, pair: Sequence[Entry], tries: int) -> Entry | None:
    key = f"match{number}"
    contest, order = Contest(arena, key, Role.DEBATER, pair), [entry.name for entry in arena.shuffled(pair, key)]
    if not (sides := contest.judge(0, order, tries)):
        return None
    one, other = sides
    close = one.fatal == other.fatal and abs(one.score - other.score) < CLOSE
    if close and (second := contest.judge(1, order[::-1])):
        sides = list(map(together, sides, second))
    winner, loser = ranked(sides)
    arena.floor.note(key, Scored("match", number, (winner.standing(True), loser.standing(False)), _attacks(sides)))
    return winner


def council(arena: Arena, finalists: list[Entry]) -> list[Entry]:
    """All the finalists as they last stood, the leader first."""
    left: list[Entry] = []
    for number in range(1, arena.topic.rounds + 1):
        if len(finalists) < 2:
            break
        arena.round += 1
        key, before = f"council{number}", {entry.name: entry.score for entry in finalists}
        contest = Contest(arena, key, Role.FINALIST, finalists)
        if not (judged := contest.judge(number - 1, [entry.name for entry in arena.shuffled(finalists, key)])):
            arena.floor.note(key, Remark(f"Nobody scored council round {number}, so its revisions are dropped."))
            continue
        leader, *others = order = ranked(judged)
        finalists = [leader, *(entry for entry in others if leader.score - entry.score < FAR_BEHIND)]
        left += [entry for entry in others if entry not in finalists]
        standings = tuple(entry.standing(entry in finalists) for entry in order)
        arena.floor.note(key, Scored("council", number, standings, _attacks(order)))
        unopposed = not leader.objected and not set(contest.unheard) - {leader.name}  # silence is no approval
        if unopposed and leader.score - before[leader.name] < SETTLED:
            break
    return [*finalists, *left]


def _attacks(entries: Sequence[Entry]) -> tuple[Attack, ...]:
    return tuple(attack for entry in entries for attack in entry.attacks)
