"""A tournament from its answers to its champion."""

from collections.abc import Sequence
from math import ceil
from typing import Literal

from git_debate.core.events import Moved
from git_debate.core.notes import Compared, Crowned, Dealt, Document, Preference
from git_debate.core.parsed import Defence, Finding, Findings, Judged
from git_debate.core.replay import Ask, Passage, Replay
from git_debate.core.topic import Role, Topic, TournamentTerms
from git_debate.core.values import Decision, Outcome, Status
from git_debate.formats.shared.findings import format_finding, read_findings
from git_debate.formats.shared.replies import read_prose, without_thinking
from git_debate.formats.shared.retry import ask_each, ask_optional, ask_quorum, ask_required
from git_debate.formats.tournament.cards import deal, shuffled
from git_debate.formats.tournament.replies import CLOSE, read_defence, read_preference
from git_debate.formats.tournament.selection import TRIAGE_PASSES, bracket, council, triage
from git_debate.formats.tournament.state import JUDGE_TRIES, SIZES, Entry, TournamentState

_Winner = Literal["champion", "baseline", "neither"]

# The reason and the sentence of the outcome, by who won the comparison with the baseline.
_BASELINE_OUTCOMES: dict[_Winner, tuple[str, str]] = {
    "champion": ("judged", "A blind judge prefers it to the baseline."),
    "baseline": ("baseline-won", "The baseline won: a blind judge prefers the old answer to it."),
    "neither": ("baseline-tied", "A blind judge finds it no better than the baseline."),
}


def tournament(replay: Replay, topic: Topic) -> Outcome:
    state = TournamentState(replay, topic)
    entries = _answers(state)
    seeds = triage(state, entries)
    finalists = bracket(state, seeds)
    leader, *others = council(state, finalists)
    champion, crowned = _synthesis(state, "final", leader, leader.answer, others)
    outcome = _conclude(state, "final", champion, crowned, leader)
    while ruling := replay.ruling():
        state.rulings.append(("", ruling))
        key = f"ruling{len(state.rulings)}"
        champion, crowned = _synthesis(state, key, leader, champion, others)
        if crowned.synthesis:
            outcome = _conclude(state, key, champion, crowned, leader)
        else:
            outcome = Outcome(Status.ESCALATED, Decision.UNDECIDED, "ruling-unmet", crowned.why)
    return outcome


def expected_calls(topic: Topic) -> tuple[int, int, int]:
    terms = topic.terms_of(TournamentTerms)
    size = SIZES[terms.mode]
    entrants = min(terms.agents, size.bracket)
    matches = entrants // 2
    finalists = ceil(entrants / 2)

    triage_calls = TRIAGE_PASSES * ceil(terms.agents / size.batch)
    synthesis_calls = 2 + size.attackers  # the synthesist, the judge and the red team
    baseline_calls = 0 if terms.baseline is None else 1
    fixed = terms.agents + triage_calls + synthesis_calls + baseline_calls

    # Each entry attacks, each defends unless nobody has attacked it, and one judge scores them all.
    council_round = 2 * finalists + 1 if finalists > 1 else 0
    undefended_council_round = finalists + 1 if finalists > 1 else 0
    usual_second_judges = matches // 2
    usual_council_rounds = ceil(topic.rounds / 2)
    mend = 1
    second_baseline_judge = baseline_calls

    fewest = fixed + 3 * matches + undefended_council_round
    usual = fixed + 5 * matches + usual_second_judges + council_round * usual_council_rounds + mend
    most = fixed + 6 * matches + council_round * topic.rounds + mend + second_baseline_judge
    return fewest, usual, most


def _answers(state: TournamentState) -> list[Entry]:
    cards = deal(state.terms.seed, state.terms.agents)
    asks = []
    for index, card in enumerate(cards):
        key = f"answer/debater{index + 1}"
        asks.append(state.ask(key, stage="answer", role=Role.DEBATER, index=index, read=read_prose, card=card))
    dealt = {ask.name: cards[ask.index] for ask in asks}
    state.replay.note("cards", Dealt(dealt))

    why = "Fewer than two debaters gave an answer. The transcript says why."
    moves = ask_quorum(state.replay, asks, quorum=2, why=why)
    entries = []
    for ask, move in zip(asks, moves, strict=True):
        if move:
            answer = without_thinking(move.text)
            entries.append(Entry(ask.name, ask.index, cards[ask.index], answer))
    return entries


def _synthesis(
    state: TournamentState, key: str, leader: Entry, best: str, others: Sequence[Entry]
) -> tuple[str, Crowned]:
    """The best answer so far stays unless a synthesis passes every step."""
    state.round += 1
    fallback = "the answer before the ruling stays" if state.rulings else "the leader's answer is returned"

    def keep_best(
        why: str, attacks: tuple[Finding, ...] = (), judges: tuple[Preference, ...] = ()
    ) -> tuple[str, Crowned]:
        return best, Crowned(leader.name, synthesis=False, why=f"{why}, so {fallback}.", attacks=attacks, judges=judges)

    draft = _draft(state, key, best, others)
    if draft is None:
        return keep_best("No synthesis was written")
    attacks = _red_team(state, key, draft)
    if attacks is None:
        return keep_best("No attacker read the synthesis")
    mended = _mend(state, key, draft, attacks)
    if not mended:
        return keep_best("The synthesis was attacked and not mended", attacks)

    ask, sides = _comparison(state, f"{key}/judge", mended, best)
    verdict = ask_optional(state.replay, ask, JUDGE_TRIES)
    if not verdict:
        return keep_best("No judge compared the synthesis", attacks)
    preference = _preference(verdict, sides)
    if preference.winner != "champion":
        return keep_best("A blind judge does not prefer the synthesis", attacks, (preference,))
    why = "A blind judge prefers the synthesis to the leading answer."
    return mended, Crowned(leader.name, synthesis=True, why=why, attacks=attacks, judges=(preference,))


def _draft(state: TournamentState, key: str, best: str, others: Sequence[Entry]) -> str | None:
    passages = [Passage("The leading answer", best)]
    passages += [Passage("Another finalist", entry.answer) for entry in others]
    passages += state.idea_passages()
    ask = state.ask(f"{key}/synthesist", stage="synthesis", role=Role.SYNTHESIST, passages=passages, read=read_prose)
    move = ask_optional(state.replay, ask)
    return without_thinking(move.text) if move else None


def _red_team(state: TournamentState, key: str, draft: str) -> tuple[Finding, ...] | None:
    """What the attackers found, or None if none of them gave a usable reply."""
    asks = []
    for index in range(state.size.attackers):
        ask = state.ask(
            f"{key}/attacker{index + 1}",
            stage="red-team",
            role=Role.ATTACKER,
            index=index,
            passages=[Passage("The answer", draft)],
            read=read_findings,
        )
        asks.append(ask)
    moves = [move for move in ask_each(state.replay, asks) if move]
    if not moves:
        return None
    findings: list[Finding] = []
    for move in moves:
        findings += move.read_as(Findings).items
    return tuple(findings)


def _mend(state: TournamentState, key: str, draft: str, attacks: Sequence[Finding]) -> str | None:
    if not attacks:
        return draft
    listed = "\n\n".join(f"K{number} {format_finding(attack)}" for number, attack in enumerate(attacks, 1))
    ask = state.ask(
        f"{key}/synthesist/mend",
        stage="defence",
        role=Role.SYNTHESIST,
        passages=[Passage("Your answer", draft), Passage("The attacks on it", listed)],
        read=read_defence,
    )
    move = ask_optional(state.replay, ask)
    return move.read_as(Defence).answer if move else None


def _comparison(
    state: TournamentState, key: str, new: str, old: str, again: bool = False
) -> tuple[Ask, dict[str, _Winner]]:
    """The ask for a blind comparison, and the side that each of its letters stands for.

    With `again` it is for a second judge, who reads the answers in the other order.
    """
    texts: dict[_Winner, str] = {"champion": new, "baseline": old}
    first, second = shuffled(texts, state.terms.seed, key)
    sides = {"A": second, "B": first} if again else {"A": first, "B": second}
    passages = [Passage(f"Answer {letter}", texts[side]) for letter, side in sides.items()]
    ask = state.ask(
        f"{key}2" if again else key,
        stage="comparison",
        role=Role.JUDGE,
        index=int(again),
        passages=passages,
        read=read_preference,
    )
    return ask, sides


def _preference(verdict: Moved, sides: dict[str, _Winner]) -> Preference:
    judged = verdict.read_as(Judged)
    scores = {side: judged.scores.get(letter) for letter, side in sides.items()}
    winner = sides.get(judged.prefers or "", "neither")
    return Preference(winner, scores["champion"], scores["baseline"], judged.reason)


def _against_baseline(state: TournamentState, key: str, champion: str, baseline: str) -> Compared:
    """As in a match, a close result gets a second judge. If the two differ, neither answer has won."""
    ask, sides = _comparison(state, key, champion, baseline)
    first = _preference(ask_required(state.replay, ask, JUDGE_TRIES), sides)
    if first.champion is None or first.baseline is None or abs(first.champion - first.baseline) >= CLOSE:
        return Compared(first.winner, (first,))
    ask, sides = _comparison(state, key, champion, baseline, again=True)
    verdict = ask_optional(state.replay, ask, JUDGE_TRIES)
    if not verdict:
        return Compared(first.winner, (first,))
    second = _preference(verdict, sides)
    return Compared(first.winner if first.winner == second.winner else "neither", (first, second))


def _conclude(state: TournamentState, key: str, champion: str, crowned: Crowned, leader: Entry) -> Outcome:
    """Record the champion, and compare it with the baseline if there is one."""
    state.replay.note(f"{key}/crowned", crowned)
    state.replay.note(f"{key}/document", Document("answer.md", champion))
    reason = "judged"
    sentences = [crowned.why]
    if leader.fatal and not crowned.synthesis:
        sentences.append("A judge found a fatal flaw in it, and no finalist was sound.")
    if state.terms.baseline is not None:
        compared = _against_baseline(state, f"{key}/judge/baseline", champion, state.terms.baseline)
        state.replay.note(f"{key}/compared", compared)
        reason, sentence = _BASELINE_OUTCOMES[compared.winner]
        sentences.append(sentence)
    return Outcome(Status.DECIDED, Decision.PASS, reason, " ".join(sentences))
