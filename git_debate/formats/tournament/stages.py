"""A tournament from its answers to its champion."""

from collections.abc import Sequence
from typing import Literal

from git_debate.core.events import Moved
from git_debate.core.notes import Compared, Crowned, Dealt, Document
from git_debate.core.parsed import Defence, Finding, Findings, Judged
from git_debate.core.replay import Ask, Passage, Replay
from git_debate.core.topic import Role, Topic
from git_debate.core.values import Decision, Outcome, Status
from git_debate.formats.shared.replies import read_findings, read_prose, spoken, worded
from git_debate.formats.shared.retry import gather, hear, insist
from git_debate.formats.tournament.replies import read_defence, read_preference
from git_debate.formats.tournament.selection import bracket, council, triage
from git_debate.formats.tournament.state import JUDGE_TRIES, Arena, Entry, deal, shuffled

_SYNTHESIST = Role.SYNTHESIST, 0
_Winner = Literal["champion", "baseline", "neither"]
_BASELINE: dict[_Winner, tuple[str, str]] = {
    "champion": ("judged", "A blind judge prefers it to the baseline."),
    "baseline": ("baseline-won", "The baseline won: a blind judge prefers the old answer to it."),
    "neither": ("baseline-tied", "A blind judge finds it no better than the baseline."),
}


def tournament(floor: Replay, topic: Topic) -> Outcome:
    arena = Arena(floor, topic)
    leader, *others = council(arena, bracket(arena, triage(arena, _answers(arena))))
    champion, crowned = _synthesis(arena, "final", leader, leader.answer, others)
    outcome = _crown(arena, "final", champion, crowned, leader)
    while ruling := floor.ruling():
        arena.rulings.append(("", ruling))
        key = f"ruling{len(arena.rulings)}"
        champion, crowned = _synthesis(arena, key, leader, champion, others)
        if crowned.synthesis:
            outcome = _crown(arena, key, champion, crowned, leader)
        else:
            outcome = Outcome(Status.ESCALATED, Decision.UNDECIDED, "ruling-unmet", crowned.why)
    return outcome


def _answers(arena: Arena) -> list[Entry]:
    cards = deal(arena.terms.seed, arena.terms.agents)
    asks = [
        arena.ask(f"answer/debater{index + 1}", "answer", (Role.DEBATER, index), [], read_prose, card=card)
        for index, card in enumerate(cards)
    ]
    arena.floor.note("cards", Dealt({ask.name: card for ask, card in zip(asks, cards, strict=True)}))
    moves = gather(arena.floor, asks, 2, "Fewer than two debaters gave an answer. The transcript says why.")
    answered = ((ask, move) for ask, move in zip(asks, moves, strict=True) if move)
    return [Entry(ask.name, ask.index, cards[ask.index], spoken(move.text)) for ask, move in answered]


def _synthesis(arena: Arena, key: str, leader: Entry, best: str, others: Sequence[Entry]) -> tuple[str, Crowned]:
    """The best answer so far stays unless a synthesis passes every step."""
    arena.round += 1
    floor, kept = (
        arena.floor,
        "the answer before the ruling stays" if arena.rulings else "the leader's answer is returned",
    )
    passages = [Passage("The leading answer", best), *(Passage("Another finalist", e.answer) for e in others)]
    ask = arena.ask(f"{key}/synthesist", "synthesis", _SYNTHESIST, [*passages, *arena.banked], read_prose)
    if not (move := hear(floor, ask)):
        return best, Crowned(leader.name, False, f"No synthesis was written, so {kept}.")
    if (attacks := _red_team(arena, key, draft := spoken(move.text))) is None:
        return best, Crowned(leader.name, False, f"No attacker read the synthesis, so {kept}.")
    if not (mended := _mend(arena, key, draft, attacks)):
        return best, Crowned(leader.name, False, f"The synthesis was attacked and not mended, so {kept}.", attacks)
    ask, letters = _comparison(arena, f"{key}/judge", mended, best)
    verdict = hear(floor, ask, JUDGE_TRIES)
    if _preferred(verdict, letters) == "champion":
        return mended, Crowned(leader.name, True, "A blind judge prefers the synthesis to the leading answer.", attacks)
    why = "A blind judge does not prefer the synthesis" if verdict else "No judge compared the synthesis"
    return best, Crowned(leader.name, False, f"{why}, so {kept}.", attacks)


def _red_team(arena: Arena, key: str, draft: str) -> tuple[Finding, ...] | None:
    shown = [Passage("The answer", draft)]
    asks = [
        arena.ask(f"{key}/attacker{index + 1}", "red-team", (Role.ATTACKER, index), shown, read_findings)
        for index in range(arena.size.attackers)
    ]
    moves = [move for move in arena.floor.each(asks, lambda ask: hear(arena.floor, ask)) if move]
    return tuple(finding for move in moves for finding in move.read_as(Findings).items) if moves else None


def _mend(arena: Arena, key: str, draft: str, attacks: Sequence[Finding]) -> str | None:
    if not attacks:
        return draft
    listed = "\n\n".join(f"K{number} {worded(attack)}" for number, attack in enumerate(attacks, 1))
    passages = [Passage("Your answer", draft), Passage("The attacks on it", listed)]
    move = hear(arena.floor, arena.ask(f"{key}/synthesist/mend", "defence", _SYNTHESIST, passages, read_defence))
    return move.read_as(Defence).answer if move else None


def _comparison(arena: Arena, key: str, new: str, old: str) -> tuple[Ask, dict[str, _Winner]]:
    texts: dict[_Winner, str] = {"champion": new, "baseline": old}
    letters = dict(zip("AB", shuffled(texts, arena.terms.seed, key), strict=True))
    passages = [Passage(f"Answer {letter}", texts[side]) for letter, side in letters.items()]
    return arena.ask(key, "comparison", (Role.JUDGE, 0), passages, read_preference), letters


def _preferred(move: Moved | None, letters: dict[str, _Winner]) -> _Winner:
    return letters.get(move.read_as(Judged).prefers or "", "neither") if move else "neither"


def _crown(arena: Arena, key: str, champion: str, crowned: Crowned, leader: Entry) -> Outcome:
    arena.floor.note(f"{key}/crowned", crowned)
    arena.floor.note(f"{key}/document", Document("answer.md", champion))
    flawed = " A judge found a fatal flaw in it, and no finalist was sound." * (leader.fatal and not crowned.synthesis)
    reason, compared = "judged", ""
    if arena.terms.baseline is not None:
        ask, letters = _comparison(arena, f"{key}/judge/baseline", champion, arena.terms.baseline)
        winner = _preferred(insist(arena.floor, ask, JUDGE_TRIES), letters)
        arena.floor.note(f"{key}/compared", Compared(winner))
        reason, compared = _BASELINE[winner]
    return Outcome(Status.DECIDED, Decision.PASS, reason, f"{crowned.why}{flawed} {compared}".strip())
