"""One item on one screen, and in full for the pager."""

from collections.abc import Iterator
from dataclasses import dataclass

from rich.text import Text

from git_debate.app.triage.fix import OfferedFix
from git_debate.app.triage.items import Item, Kind
from git_debate.app.triage.place import Place
from git_debate.cli.terminal.triage.drawing import Pen
from git_debate.cli.terminal.triage.fitting import Part, fitted
from git_debate.core.events import Tried
from git_debate.core.proofs import own_lines
from git_debate.core.text import one_line, place
from git_debate.core.topic import Role
from git_debate.reports import points, run_lines
from git_debate.reports.objections import prose
from git_debate.reports.plain import FixState, about_fixes, account

_INDENT = 8
_AROUND = 2
_AROUND_IN_FULL = 15
_NO_FIX = {
    FixState.NONE: "None yet.",
    FixState.DISPUTED: "None, since the author disputes the fault.",
    FixState.FAULTY: "One was made, but it has a fault of its own.",
    FixState.STALE: "One was made, but it no longer fits the branch.",
    FixState.REFUSED: "One was made, but it was not accepted.",
    FixState.UNCHECKED: "One was made, but the review stopped before it was checked.",
    FixState.NEEDS_RULING: "This one waits for your decision.",
}


@dataclass(frozen=True)
class Sheet:
    pen: Pen
    item: Item
    position: tuple[int, int]
    place: Place | None
    fix: OfferedFix | None

    def fitted(self, rows: int) -> list[Text]:
        """Where there is too little room, the unchanged lines of the fix are the first to go."""
        parts = list(self._parts(_AROUND, with_context=True))
        if sum(len(part.lines) for part in parts if not part.is_optional) > rows - 2:
            parts = list(self._parts(_AROUND, with_context=False))
        return fitted(parts, rows)

    def whole(self) -> list[Text]:
        lines = [line for part in self._parts(_AROUND_IN_FULL, with_context=True) for line in part.lines]
        return [*lines, *self._tests_in_full(), *self._proof_in_full(), *self._arguments(), *self._origin()]

    def _parts(self, around: int, with_context: bool) -> Iterator[Part]:
        yield Part([self._heading()], 1)
        if self.item.claim:
            yield Part(self.pen.prose(one_line(self.item.claim.title), "bold"), 2)
            yield _gap()
            yield from self._code(around)
            yield from self._account()
        yield from self._question()
        yield from self._fix(with_context)

    def _heading(self) -> Text:
        item, pen = self.item, self.pen
        number = "{} of {}".format(*self.position)
        spans = [(f"Advice {number}" if item.kind is Kind.ADVICE else number, "bold")]
        if item.kind is Kind.QUESTION:
            spans.append(("question", "yellow"))
        elif item.kind is Kind.BLOCKER and item.claim:
            spans.append(("secret" if item.is_secret else item.claim.severity, "red"))
        if item.claim and item.claim.path:
            spans.append((pen.safe(place(item.claim.path, self.place.line if self.place else item.claim.line)), "cyan"))
        heading = Text.assemble((pen.bar * 2, "dim"))
        for span in spans:
            heading += Text.assemble(" ", span, " ", (pen.bar * 2, "dim"))
        heading.append(pen.bar * (pen.width - heading.cell_len), "dim")
        return heading

    def _code(self, around: int) -> Iterator[Part]:
        """The line itself comes first, and its neighbours as there is room."""
        found, claim = self.place, self.item.claim
        assert claim
        if found is None or found.line is None:
            if claim.quote and found is None and not self.item.is_secret:
                yield Part(self.pen.prose(claim.quote, label="Quoted", indent=_INDENT), 2)
            return
        rows = self.pen.code(found, around)
        own = min(found.line - 1, around)
        for index, lines in enumerate(rows):
            yield Part(lines, 2) if index == own else Part(lines, 0, spare=2 * abs(index - own) - 1)
        if found.has_changed:
            yield Part(self.pen.prose("This line has changed since the review.", "yellow", indent=4), 1)
        yield _gap()

    def _account(self) -> Iterator[Part]:
        fault, run = self.item.fault, self.item.run
        assert fault
        objection = fault.objection
        if what := points.what_happens(objection):
            yield self._labelled("What", what, 2)
        if fault.who:
            yield self._labelled("Who", fault.who, 2)
        if run:
            yield self._labelled("Proof", run_lines.failure(run) or f"It exits {run.code}.", 2, "red")
        elif objection.blocker and not fault.is_secret:
            yield self._labelled("Proof", "No script has shown it.", 1)
        if fault.fix is FixState.DISPUTED and objection.answer:
            yield self._labelled("Author", one_line(objection.answer.text) or objection.answer.word, 2)

    def _question(self) -> Iterator[Part]:
        item = self.item
        if item.question:
            asker = f"The {item.question.role} asks: " if item.question.role else ""
            yield self._labelled("Decide", asker + item.question.text, 4, "yellow")
        elif item.is_undecided and item.record and (not item.objection or item.objection.contested):
            why = account(item.record).why
            yield self._labelled("Decide", why[:1].upper() + why[1:], 2, "yellow")

    def _fix(self, with_context: bool) -> Iterator[Part]:
        fault = self.item.fault
        if self.fix is None:
            if fault and fault.objection.blocker and not fault.is_secret:
                yield self._labelled("Fix", _NO_FIX.get(fault.fix, _NO_FIX[FixState.NONE]), 1)
            return
        yield self._labelled("Fix", " ".join(self._how_tested()), 2)
        for other in self.fix.also_fixes:
            yield self._labelled("Also", f"It fixes this too: {one_line(other.claim.title)}", 1)
        yield _gap()
        yield Part([line for edit in self.fix.edits for line in self.pen.diff(edit, with_context)], 7)

    def _how_tested(self) -> Iterator[str]:
        fault = self.item.fault
        assert self.fix
        yield about_fixes([fault]) if fault and self.item.fix else _NO_FIX[FixState.NEEDS_RULING]
        if fault and fault.objection.proved:
            yield "The proof passed with it."

    def _tests_in_full(self) -> Iterator[Text]:
        report = self.fix.revision.report if self.fix else None
        if report and (report.ran or report.remarks):
            yield from (Text(), Text("How the fix was tested", "bold"))
            for sentence in (*(f"Run: {command}" for command in report.ran), *report.remarks):
                yield from self.pen.prose(sentence, indent=2)

    def _labelled(self, label: str, text: str, least: int, style: str = "") -> Part:
        return Part(self.pen.prose(text, style, label, _INDENT), least)

    def _proof_in_full(self) -> Iterator[Text]:
        objection, run = self.item.objection, self.item.run
        if objection and objection.proof:
            yield from (Text(), Text("The proof", "bold"))
            # It is not wrapped, so that it can be copied.
            yield from self.pen.coloured(objection.proof.script.rstrip("\n").split("\n"), "proof.sh")
        if run:
            yield from (Text(), Text("What it printed", "bold"))
            yield from self.pen.prose(run.printed.rstrip(), indent=2)

    def _arguments(self) -> Iterator[Text]:
        objection = self.item.objection
        if objection and self.item.fault and self.item.fault.who.endswith("…"):
            yield from (Text(), Text("The objection in full", "bold"), *self.pen.prose(prose(objection), indent=2))
        for argument in objection.arguments if objection else ():
            who = "The author" if argument.role is Role.AUTHOR else "The reviewer"
            yield from (Text(), Text(f"{who}, in round {argument.round}: {argument.response.word}", "bold"))
            if argument.response.text.strip():
                yield from self.pen.prose(argument.response.text.strip(), indent=2)

    def _origin(self) -> Iterator[Text]:
        record, objection = self.item.record, self.item.objection
        if record:
            yield Text()
            yield from self.pen.prose(f"{objection.id} of {record.id}" if objection else record.id, "dim")


def printed(pen: Pen, run: Tried, most: int = 6) -> list[Text]:
    """The end of what a run printed, which is where a failure is."""
    lines = [line for line in own_lines(run) or run.printed.split("\n") if line.strip()]
    text = run.not_run or run.limit or "\n".join(lines[-most:])
    return pen.prose(text, "dim", indent=2)[-most:] if text and not run.passed else []


def _gap() -> Part:
    return Part([Text()], 0, spare=2)
