"""Words for a format's notes. They are plain text: each caller escapes them."""

from collections.abc import Sequence
from dataclasses import dataclass

from git_debate.core import notes
from git_debate.core.notes import Attack, Attendance, Built, Card, Clarified, Note, Raised, Scored, Standing
from git_debate.core.parsed import Finding
from git_debate.core.record import Record
from git_debate.core.text import place

Json = dict[str, object]

COMPARED = {
    "champion": "A blind judge prefers the champion to the baseline.",
    "baseline": "The baseline won: a blind judge prefers the old answer to the champion.",
    "neither": "A blind judge finds the champion no better than the baseline.",
}


@dataclass(frozen=True)
class Section:
    heading: str
    lines: tuple[str, ...] = ()
    table: tuple[tuple[str, ...], ...] = ()  # its first row is the head
    quote: str = ""  # a seat's own words
    chief: bool = False  # the terminal's summary shows it too
    command: str = ""  # one to copy, which follows the lines

    def __bool__(self) -> bool:
        return bool(self.lines or self.table[1:] or self.quote)


def told(note: Note) -> Section:
    """As the transcript and the live view tell it."""
    match note:
        case notes.Remark():
            return Section("Note", (note.text,))
        case notes.Missing():
            return Section("Missing", (f"{note.key}: {note.cause}",))
        case notes.Document():
            return Section("Written", (note.name,))
        case Clarified():
            return Section("Clarified", (clarified(note),))
        case Attendance():
            return Section(f"End of round {note.round}", attendance(note))
        case Built():
            return Section("Declined" if note.declined else "Committed", (built(note),))
        case Raised():
            return Section("Final review", (raised(note),))
        case notes.Dealt():
            return Section("Cards", tuple(f"{name}: {card(one)}" for name, one in note.cards.items()))
        case Scored():
            return scored(note)
        case notes.Crowned():
            return Section("Champion", (note.why,))
        case notes.Compared():
            return Section("Baseline", (COMPARED[note.winner],))


def in_words(items: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def document_path(record: Record) -> str | None:
    documents = record.notes(notes.Document)
    return f"{record.folder}/{documents[-1].name}" if documents else None


def clarified(note: Clarified) -> str:
    return f"{note.question} {'Assumed' if note.assumed else 'Answered'}: {note.answer or 'nothing'}".strip()


def attendance(note: Attendance) -> tuple[str, ...]:
    groups = {"Spoke": note.spoke, "Missed it": note.missed, "Joined": note.joined, "Converged": note.converged}
    return tuple(f"{what}: {', '.join(names)}." for what, names in groups.items() if names)


def built(note: Built) -> str:
    if not note.commit:
        return f"{note.label}: {note.title}. Declined: {note.declined}"
    how = ("tests pass" if note.tested else "not tested") + ", after a mend" * note.mended
    return f"{note.commit[:12]} {note.label}: {note.title} ({how})"


def finding(found: Finding) -> str:
    return f"[{found.weight}] {place(found.path, found.line)}{' — ' * bool(found.path)}{found.title}"


def raised(note: Raised) -> str:
    return f"{finding(note.finding)} (by {', '.join(note.by)}; {'put to the author' if note.to_fix else 'left'})"


def card(one: Card) -> str:
    return f"reason {one.reasoning}; {one.method}; {one.priority} first"


def attack(one: Attack) -> str:
    return f"{finding(one.finding)} ({one.fate or 'not verified'})"


def points(standing: Standing) -> str:
    return "none" if standing.score is None else f"{standing.score:g}"


def stage_name(note: Scored) -> str:
    return {"triage": "Triage", "match": f"Match {note.number}", "council": f"Council round {note.number}"}[note.stage]


def scored(note: Scored) -> Section:
    reasons = [f"{s.name}: {reason}" for s in note.standings for reason in dict.fromkeys(s.reasons) if reason]
    reasons += [f"{s.name} has a fatal flaw: {s.flaw}" for s in note.standings if s.flaw]
    rows = [
        (s.name, points(s), " and ".join(f"{x:g}" for x in s.scores),
         ("goes on" if s.goes_on else "out") + ", fatal flaw" * s.fatal + ", not judged" * (not s.scores))
        for s in note.standings
    ]  # fmt: skip
    return Section(stage_name(note), tuple(reasons), table=(("Debater", "Score", "Judges", "Result"), *rows))
