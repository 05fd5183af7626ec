"""Attack, defence and judgement: the steps of a match and of a council round."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from msgspec import structs

from git_debate.core.notes import Attack
from git_debate.core.parsed import Defence, Fate, Findings, Judged, Weight
from git_debate.core.replay import Passage
from git_debate.core.topic import Role
from git_debate.formats.shared.findings import format_finding
from git_debate.formats.shared.retry import ask_optional
from git_debate.formats.tournament.replies import read_criticism, read_defence, read_scores
from git_debate.formats.tournament.state import JUDGE_TRIES, Entry, TournamentState, lettered


class Contest:
    """Entries that attack each other and revise. Then judges are heard, each of whom adds a score."""

    def __init__(self, state: TournamentState, key: str, role: Role, entries: Sequence[Entry]) -> None:
        self._state = state
        self._key = key
        self._role = role
        self.unheard: list[str] = []  # those whose attack is missing
        attacks = self._all_attacks(entries)
        self.entries = state.replay.each(entries, partial(self._defend, attacks))

    def judge(self, number: int, order: Sequence[str], tries: int = JUDGE_TRIES) -> list[Entry] | None:
        """The entries as this judge alone scores them. `order` names them as they are to be shown."""
        in_order = sorted(self.entries, key=lambda entry: order.index(entry.name))
        shown = lettered(in_order)
        attack_ids: list[str] = []
        passages: list[Passage] = []
        for letter, entry in shown.items():
            attack_ids += [attack.id for attack in entry.attacks]
            passages += _passages_for_judge(letter, entry)
        slight = {attack.id for attack in attacks_on(in_order) if not attack.finding.weight.serious}
        ask = self._state.ask(
            f"{self._key}/judge{number + 1}",
            stage="scoring",
            role=Role.JUDGE,
            index=number,
            passages=passages,
            read=partial(read_scores, list(shown), attack_ids, slight=slight),
            letters=list(shown),
            attacks=attack_ids,
            unheard=bool(self.unheard),
        )
        move = ask_optional(self._state.replay, ask, tries)
        if not move:
            return None
        judgement = move.read_as(Judged)
        judged = {entry.name: _with_judgement(entry, letter, judgement) for letter, entry in shown.items()}
        return [judged[entry.name] for entry in self.entries]

    def _all_attacks(self, entries: Sequence[Entry]) -> list[Attack]:
        """They are numbered only once all are in, so that no id depends on which reply came first."""
        by_attacker = self._state.replay.each(entries, partial(self._attack, entries))
        numbered: list[Attack] = []
        for attacks in by_attacker:
            for attack in attacks:
                numbered.append(structs.replace(attack, id=f"K{len(numbered) + 1}"))
        return numbered

    def _attack(self, entries: Sequence[Entry], attacker: Entry) -> list[Attack]:
        others = lettered(entry for entry in entries if entry is not attacker)
        ask = self._state.ask(
            f"{self._key}/{attacker.name}/attack",
            stage="attack",
            role=self._role,
            index=attacker.index,
            passages=[Passage(f"Answer {letter}", other.answer) for letter, other in others.items()],
            read=partial(read_criticism, list(others)),
            letters=list(others),
            card=attacker.card,
        )
        move = ask_optional(self._state.replay, ask)
        if not move:
            self.unheard.append(attacker.name)
            return []
        attacks = []
        for finding in move.read_as(Findings).items:
            # Against a single opponent, a finding need not give a letter.
            target = others.get(finding.against, others["A"])
            attacks.append(Attack(id="", target=target.name, finding=finding))
        return attacks

    def _defend(self, all_attacks: Sequence[Attack], entry: Entry) -> Entry:
        attacks = tuple(attack for attack in all_attacks if attack.target == entry.name)
        entry = replace(entry, attacks=attacks, rebuttal=None)
        if not attacks:
            return entry
        ask = self._state.ask(
            f"{self._key}/{entry.name}/defence",
            stage="defence",
            role=self._role,
            index=entry.index,
            passages=[
                Passage("Your answer", entry.answer),
                Passage("The attacks on it", _format_attacks(attacks)),
                *self._state.idea_passages(),
            ],
            read=read_defence,
            card=entry.card,
        )
        move = ask_optional(self._state.replay, ask)
        if not move:
            return entry
        defence = move.read_as(Defence)
        return replace(entry, answer=defence.answer, rebuttal=defence.rebuttal)


def attacks_on(entries: Sequence[Entry]) -> tuple[Attack, ...]:
    return tuple(attack for entry in entries for attack in entry.attacks)


def merge_judgements(first: Entry, second: Entry) -> Entry:
    """One entry as two judges have it: both of their scores, and whatever either has verified."""
    attacks = []
    for by_first, by_second in zip(first.attacks, second.attacks, strict=True):
        attacks.append(by_second if by_second.fate is Fate.STANDS else by_first)
    return replace(
        first,
        scores=first.scores + second.scores,
        reasons=first.reasons + second.reasons,
        fatal=first.fatal or second.fatal,
        flaw=first.flaw or second.flaw,
        attacks=tuple(attacks),
    )


def _with_judgement(entry: Entry, letter: str, judgement: Judged) -> Entry:
    fatal = letter in judgement.fatal
    attacks = []
    for attack in entry.attacks:
        fate = judgement.fates.get(attack.id)
        # An answer whose defence is missing was not revised, so nothing in it can have been fixed.
        if fate is Fate.FIXED and entry.rebuttal is None:
            fate = Fate.STANDS
        if fate is Fate.STANDS and attack.finding.weight is Weight.FATAL:
            fatal = True
        attacks.append(structs.replace(attack, fate=fate))
    score = judgement.scores.get(letter, 0.0)
    reason = judgement.reasons.get(letter, "")
    flaw = judgement.fatal.get(letter, "")
    return replace(entry, scores=(score,), reasons=(reason,), fatal=fatal, flaw=flaw, attacks=tuple(attacks))


def _passages_for_judge(letter: str, entry: Entry) -> list[Passage]:
    answer = Passage(f"Answer {letter}, as it now stands", entry.answer)
    if not entry.attacks:
        return [answer]
    return [
        answer,
        Passage(f"The attacks on an earlier draft of {letter}", _format_attacks(entry.attacks)),
        Passage(f"The defence of {letter}", entry.rebuttal or "None was given."),
    ]


def _format_attacks(attacks: Sequence[Attack]) -> str:
    return "\n\n".join(f"{attack.id} {format_finding(attack.finding)}" for attack in attacks)
