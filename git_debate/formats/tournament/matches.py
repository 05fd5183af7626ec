"""Attack, defence and judgement: the steps of a match and of a council round."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from msgspec import structs

from git_debate.core.notes import Attack
from git_debate.core.parsed import Defence, Fate, Findings, Judged, Weight
from git_debate.core.replay import Passage
from git_debate.core.topic import Role
from git_debate.formats.shared.replies import worded
from git_debate.formats.shared.retry import hear
from git_debate.formats.tournament.replies import read_criticism, read_defence, read_scores
from git_debate.formats.tournament.state import JUDGE_TRIES, LETTERS, Arena, Entry


class Contest:
    """Entries that attack each other and revise. Then judges are heard, each of whom adds a score."""

    def __init__(self, arena: Arena, key: str, role: Role, entries: Sequence[Entry]) -> None:
        self._arena, self._key, self._role = arena, key, role
        self.unheard: list[str] = []  # those whose attack is missing
        found = arena.floor.each(entries, partial(self._attack, entries))
        numbered = enumerate((attack for attacks in found for attack in attacks), 1)
        attacks = [structs.replace(attack, id=f"K{number}") for number, attack in numbered]
        self.entries = arena.floor.each(entries, lambda e: self._defend(e, [a for a in attacks if a.target == e.name]))

    def judge(self, number: int, order: Sequence[str], tries: int = JUDGE_TRIES) -> list[Entry] | None:
        """The entries as this judge alone has them."""
        shown = dict(zip(LETTERS, sorted(self.entries, key=lambda entry: order.index(entry.name)), strict=False))
        ids = [attack.id for entry in shown.values() for attack in entry.attacks]
        passages = [passage for letter, entry in shown.items() for passage in _case(letter, entry)]
        ask = self._arena.ask(
            f"{self._key}/judge{number + 1}", "scoring", (Role.JUDGE, number), passages,
            partial(read_scores, list(shown), ids), letters=list(shown), attacks=ids, unheard=bool(self.unheard),
        )  # fmt: skip
        if not (move := hear(self._arena.floor, ask, tries)):
            return None
        judged = {entry.name: _judged(entry, letter, move.read_as(Judged)) for letter, entry in shown.items()}
        return [judged[entry.name] for entry in self.entries]

    def _attack(self, entries: Sequence[Entry], entry: Entry) -> list[Attack]:
        others = dict(zip(LETTERS, (other for other in entries if other is not entry), strict=False))
        ask = self._arena.ask(
            f"{self._key}/{entry.name}/attack", "attack", (self._role, entry.index),
            [Passage(f"Answer {letter}", other.answer) for letter, other in others.items()],
            partial(read_criticism, list(others)), letters=list(others), card=entry.card,
        )  # fmt: skip
        if not (move := hear(self._arena.floor, ask)):
            self.unheard.append(entry.name)
            return []
        return [Attack("", others.get(f.against, others["A"]).name, f) for f in move.read_as(Findings).items]

    def _defend(self, entry: Entry, attacks: Sequence[Attack]) -> Entry:
        entry = replace(entry, attacks=tuple(attacks), rebuttal=None)
        if not attacks:
            return entry
        passages = [Passage("Your answer", entry.answer), Passage("The attacks on it", _listed(attacks))]
        ask = self._arena.ask(
            f"{self._key}/{entry.name}/defence", "defence", (self._role, entry.index),
            [*passages, *self._arena.banked], read_defence, card=entry.card,
        )  # fmt: skip
        if not (move := hear(self._arena.floor, ask)):
            return entry
        defence = move.read_as(Defence)
        return replace(entry, answer=defence.answer, rebuttal=defence.rebuttal)


def together(first: Entry, second: Entry) -> Entry:
    """As two judges have it: the mean of their scores, and whatever either has verified."""
    attacks = (b if b.fate is Fate.STANDS else a for a, b in zip(first.attacks, second.attacks, strict=True))
    return replace(
        first, scores=first.scores + second.scores, fatal=first.fatal or second.fatal, attacks=tuple(attacks)
    )


def _judged(entry: Entry, letter: str, judged: Judged) -> Entry:
    # An answer whose defence is missing was not revised, so nothing in it can have been fixed.
    fates = {
        id_: Fate.STANDS if fate is Fate.FIXED and entry.rebuttal is None else fate
        for id_, fate in judged.fates.items()
    }
    attacks = tuple(structs.replace(attack, fate=fates.get(attack.id)) for attack in entry.attacks)
    fatal = letter in judged.fatal or any(a.finding.weight is Weight.FATAL and a.fate is Fate.STANDS for a in attacks)
    return replace(entry, scores=(judged.scores.get(letter, 0.0),), fatal=fatal, attacks=attacks)


def _listed(attacks: Sequence[Attack]) -> str:
    return "\n\n".join(f"{attack.id} {worded(attack.finding)}" for attack in attacks)


def _case(letter: str, entry: Entry) -> list[Passage]:
    answer = Passage(f"Answer {letter}, as it now stands", entry.answer)
    if not entry.attacks:
        return [answer]
    return [
        answer,
        Passage(f"The attacks on an earlier draft of {letter}", _listed(entry.attacks)),
        Passage(f"The defence of {letter}", entry.rebuttal or "None was given."),
    ]
