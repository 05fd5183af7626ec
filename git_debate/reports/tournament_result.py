"""A tournament's answer, why it won, what eliminated the others, and how it compares with the baseline."""

from collections.abc import Iterator, Sequence

from git_debate.core.events import Noted
from git_debate.core.notes import Attack, Card, Compared, Crowned, Dealt, Document, Preference, Scored, Standing
from git_debate.core.parsed import Fate, Weight
from git_debate.core.record import Record
from git_debate.core.topic import TournamentTerms
from git_debate.reports import notes
from git_debate.reports.notes import Json, Section, in_words, points, stage_name

_STAGES = ("triage", "match", "council")
_BASELINE_VERDICTS = {
    "champion": "The new answer won.",
    "baseline": "The baseline won, so keep your old answer. answer.md holds the new one.",
    "neither": "The new answer is no better than the baseline.",
}


def sections(record: Record) -> Iterator[Section]:
    stages = _stages(record)
    crowned, documents = _crowned(record), record.notes(Document)
    if crowned and documents:
        attacks = _verified_attacks(stages, crowned.leader)
        yield Section("Answer", quote=documents[-1].text, chief=True)
        yield Section("Against the baseline", tuple(_against_the_baseline(_compared(record))), chief=True)
        yield Section("Why it won the tournament", tuple(_why_it_won(record, crowned)), chief=True)
        yield Section("What eliminated the others", tuple(_eliminations(record, crowned)), chief=True)
        yield Section("Attacks survived", tuple(notes.attack(a) for a in attacks if a.fate is not Fate.STANDS))
        stood = tuple(notes.attack(attack) for attack in attacks if attack.fate is Fate.STANDS)
        yield Section("Attacks on the leader that stood", stood, chief=not crowned.synthesis)
        yield Section("The red team's attacks on the synthesis", tuple(map(notes.finding, crowned.attacks)))
    yield from map(notes.scored, stages)
    yield Section("The bank of ideas", tuple(idea for stage in stages for idea in stage.ideas))


def details(record: Record) -> Json:
    terms, stages = record.topic.terms_of(TournamentTerms), _stages(record)
    crowned, compared = _crowned(record), _compared(record)
    return {
        "file": notes.document_path(record),
        "mode": terms.mode,
        "agents": terms.agents,
        "seed": terms.seed,
        "leader": crowned and crowned.leader,
        "synthesis": crowned and crowned.synthesis,
        "card": crowned and _cards(record).get(crowned.leader),
        "attacks": _verified_attacks(stages, crowned.leader) if crowned else [],
        "baseline": compared and compared.winner,
        "baseline_judges": compared.judges if compared else (),
        "scores": [{"stage": each.stage, "number": each.number, "standings": each.standings} for each in stages],
    }


def _stages(record: Record) -> list[Scored]:
    return sorted(record.notes(Scored), key=lambda note: (_STAGES.index(note.stage), note.number))


def _crowned(record: Record) -> Crowned | None:
    return next(reversed(record.notes(Crowned)), None)


def _compared(record: Record) -> Compared | None:
    """A comparison from before the latest answer says nothing of that answer."""
    noted = [event.note for event in record.of(Noted) if isinstance(event.note, Compared | Crowned)]
    return noted[-1] if noted and isinstance(noted[-1], Compared) else None


def _cards(record: Record) -> dict[str, Card]:
    return {name: card for note in record.notes(Dealt) for name, card in note.cards.items()}


def _verified_attacks(stages: Sequence[Scored], target: str) -> list[Attack]:
    return [attack for stage in stages for attack in stage.attacks if attack.target == target and attack.fate]


def _course(record: Record, name: str) -> list[tuple[Scored, Standing]]:
    """Each stage in which this debater took part."""
    return [(stage, own) for stage in _stages(record) for own in stage.standings if own.name == name]


def _against_the_baseline(compared: Compared | None) -> Iterator[str]:
    if not compared:
        return
    yield _BASELINE_VERDICTS[compared.winner]
    yield from _preferences(compared.judges, "the new answer", "the baseline")


def _preferences(judges: Sequence[Preference], new: str, old: str) -> Iterator[str]:
    if len({judge.winner for judge in judges}) > 1:
        yield "The judges split."
    sides = {"champion": new, "baseline": old, "neither": "neither"}
    for number, judge in enumerate(judges, 1):
        who = f"Blind judge {number}" if len(judges) > 1 else "The blind judge"
        scores = ""
        if judge.champion is not None and judge.baseline is not None:
            scores = f" gave {new} {judge.champion:g} and {old} {judge.baseline:g}, and"
        yield f"{who}{scores} prefers {sides[judge.winner]}. {judge.reason}".rstrip()


def _why_it_won(record: Record, crowned: Crowned) -> Iterator[str]:
    origin = "It is a synthesis that builds on the answer of" if crowned.synthesis else "It is the answer of"
    card = _cards(record).get(crowned.leader)
    strategy = f" Its strategy: {notes.card(card)}." if card else ""
    yield f"{origin} {crowned.leader}, the leader.{strategy}"
    course = _course(record, crowned.leader)
    councils = [stage for stage, _ in course if stage.stage == "council"]
    for stage, own in course:
        if stage not in councils[:-1]:  # Only the council's last round chose the leader.
            yield _sentences(f"{stage_name(stage)}: {_placing(stage, own)}.", _split(stage), *_grounds(own))
    if not (crowned.synthesis and crowned.judges):  # Otherwise the next line says the same, with the scores.
        yield crowned.why
    yield from _preferences(crowned.judges, "the synthesis", "the leading answer")


def _placing(stage: Scored, own: Standing) -> str:
    rivals = [other for other in stage.standings if other is not own]
    if stage.stage == "triage":
        return f"place {stage.standings.index(own) + 1} of {len(stage.standings)}, with {points(own)} out of 100"
    against = in_words([f"{points(rival)} for {rival.name}{' (fatal flaw)' * rival.fatal}" for rival in rivals])
    return f"{points(own)} points, against {against}"


def _split(stage: Scored) -> str:
    """Whether the two judges of a match put different answers ahead."""
    if stage.stage != "match":
        return ""
    winner, loser = stage.standings
    pairs = list(zip(winner.scores, loser.scores, strict=False))
    if not (any(own > other for own, other in pairs) and any(own < other for own, other in pairs)):
        return ""
    scores = in_words([f"{own:g} to {other:g}" for own, other in pairs])
    return f"The judges split, {scores}."


def _grounds(own: Standing) -> list[str]:
    flaw = [f"Fatal flaw: {own.flaw}"] if own.flaw else []
    return [*flaw, *(f'A judge: "{reason}"' for reason in dict.fromkeys(own.reasons) if reason)]


def _eliminations(record: Record, crowned: Crowned) -> Iterator[str]:
    """The one that came furthest is first."""
    stages = _stages(record)
    names = dict.fromkeys(own.name for stage in reversed(stages) for own in stage.standings)
    out_at_triage = []
    for name in names:
        stage, own = _course(record, name)[-1]
        if name == crowned.leader:
            continue
        if stage.stage == "triage" and not own.goes_on:
            out_at_triage.append(f"{name} ({points(own) if own.scores else 'not scored'})")
        else:
            yield _elimination(stage, own)
    if out_at_triage:
        yield f"Too low at triage for a match: {in_words(out_at_triage)}."
    if unheard := [name for name in _cards(record) if name not in names]:
        yield f"No answer came from {in_words(unheard)}."


def _elimination(stage: Scored, own: Standing) -> str:
    where, best = stage_name(stage).lower(), stage.standings[0]
    if not own.scores:
        return f"{own.name} is out because no judge decided {where}."
    if (stage.stage != "council" and own.goes_on) or own is best:
        return f"{own.name} had {points(own)} in {where}, behind the leader, and no later round was scored."
    how = f"{own.name} lost {where} to {best.name}, {points(own)} to {points(best)}"
    how += ", on a fatal flaw." if own.fatal and not best.fatal else "."
    stood = [a.finding for a in stage.attacks if a.target == own.name and a.fate is Fate.STANDS]
    gravest = [finding for finding in stood if finding.weight is Weight.FATAL] or stood
    attacks = [f"An attack stood: {notes.finding(finding).removesuffix('.')}." for finding in gravest]
    return _sentences(how, _split(stage), *attacks, *_grounds(own))


def _sentences(*sentences: str) -> str:
    return " ".join(filter(None, sentences))
