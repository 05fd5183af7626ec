"""Putting each item to the user, and doing what the key says."""

import sys
from collections.abc import Sequence
from contextlib import suppress

from rich.text import Text

from git_debate.app.background import review_soon
from git_debate.app.debates import find_ended, wait_for_the_branch
from git_debate.app.reports import require_review
from git_debate.app.triage.ending import ending, when_idle
from git_debate.app.triage.fix import offered_fix
from git_debate.app.triage.items import Item, Kind
from git_debate.app.triage.place import file_of, place_of
from git_debate.app.triage.proof import Finding, rerun_proof
from git_debate.app.triage.session import Triage
from git_debate.cli.terminal.output import is_fancy, write
from git_debate.cli.terminal.triage import keys, programs
from git_debate.cli.terminal.triage.drawing import Pen
from git_debate.cli.terminal.triage.frontend import TriageFrontend
from git_debate.cli.terminal.triage.keyboard import read_key, read_line
from git_debate.cli.terminal.triage.keys import Key
from git_debate.cli.terminal.triage.screen import Sheet, printed
from git_debate.core.errors import UsageError
from git_debate.core.text import count
from git_debate.repo.git import Repository

_YES = Key("y", "yes", "")
_NO = Key("n", "no", "")
_MAX_KEPT_ROWS = 5  # of what was said last, which stays in sight above the next item


class _Quit(Exception):
    pass


def go_through(repo: Repository, part: str | None) -> int:
    """Gives the exit status."""
    frontend = TriageFrontend()
    name = None
    if part is None:
        wait_for_the_branch(repo, frontend)
    else:
        store, name = find_ended(repo, part, frontend)
        with store.open(name) as debate:
            require_review(debate.record, "triage")
    pen = Pen()
    triage = Triage(repo, name, frontend)
    is_idle = not (triage.open(advice=False) or triage.open(advice=True))
    try:
        with suppress(_Quit):
            _Loop(repo, triage, pen).run()
    except EOFError:
        pen.print([Text()])
    except KeyboardInterrupt:
        # No background review is asked for, since it would go on with the very calls that the user has stopped.
        pen.print([Text(), Text("Stopped. All that you have decided is kept.")])
        raise
    end = ending(repo, triage.name, *triage.conclude())
    review_soon(repo)
    if is_idle and not end.exit_code:
        pen.print(pen.prose(when_idle(triage.agenda)))
        return 0
    pen.print([Text(), *pen.prose(end.line, {0: "bold green", 1: "bold red"}.get(end.exit_code, "bold yellow"))])
    if end.step:
        pen.print(pen.step(end.step))
    return end.exit_code


class _Loop:
    def __init__(self, repo: Repository, triage: Triage, pen: Pen) -> None:
        self._repo = repo
        self._triage = triage
        self._pen = pen
        self._said = 0  # the rows since the last key

    def run(self) -> None:
        self._go_through(advice=False)
        if advice := self._triage.open(advice=True):
            how_much = count(len(advice), "piece")
            if self._confirms(f"The review has {how_much} of advice, which does not block. Go through it?"):
                self._go_through(advice=True)

    def _go_through(self, advice: bool) -> None:
        while item := self._triage.next(advice):
            position = self._triage.position(item)
            sheet = Sheet(self._pen, item, position, place_of(self._repo, item), offered_fix(self._repo, item))
            rows = self._pen.height - len(keys.offer(self._pen, self._keys(item))) - 2
            self._pen.print([Text(), *sheet.fitted(rows - 1 - min(self._said, _MAX_KEPT_ROWS))])
            while not self._take_a_key(sheet):
                pass

    def _keys(self, item: Item) -> list[Key]:
        return keys.keys_for(item, self._triage.choices(item))

    def _take_a_key(self, sheet: Sheet) -> bool:
        """Whether there is something new to show. A failure leaves the item open."""
        offered = self._keys(sheet.item)
        key = self._read(offered, [Text(), *keys.offer(self._pen, offered)])
        try:
            return self._act(key, sheet)
        except UsageError as error:
            self._say(error.cause, "red")
            if error.way_out:
                self._say(error.way_out)
            return False

    def _act(self, key: Key, sheet: Sheet) -> bool:
        item, triage = sheet.item, self._triage
        match key:
            case keys.TAKE:
                done, *more = triage.take(item)
                self._say(done, "green")
                self._say_all(more)
            case keys.ACCEPT:
                triage.accept(item)
            case keys.UPHOLD:
                triage.uphold(item)
                self._say("Upheld.")
            case keys.ASK_FOR_A_FIX:
                return self._ask_for_a_fix(item)
            case keys.ANSWER:
                return self._answer(item)
            case keys.DISMISS:
                return self._dismiss(item)
            case keys.EDIT:
                self._edit(sheet)
            case keys.RUN:
                self._run_the_proof(item)
                return False
            case keys.VIEW:
                self._view(sheet)
                return False
            case keys.HELP:
                self._pen.print(keys.explain(self._pen, self._keys(item)))
                return False
            case keys.SKIP:
                triage.skip()
            case keys.BACK:
                triage.back()
            case _:
                raise _Quit
        return True

    def _ask_for_a_fix(self, item: Item) -> bool:
        question = "That makes it a blocker, until you take the fix or dismiss it. Go on?"
        if item.kind is Kind.ADVICE and not self._confirms(question):
            return False
        self._say_all(self._triage.ask_for_a_fix(item))
        return True

    def _answer(self, item: Item) -> bool:
        text = read_line("Your answer (Enter alone cancels): ")
        if text:
            self._say_all(self._triage.answer(item, text))
        return bool(text)

    def _dismiss(self, item: Item) -> bool:
        reason = read_line("Your reason (Enter alone cancels): ")
        if reason:
            self._triage.dismiss(item, reason)
            self._say("Dismissed.", "green")
        return bool(reason)

    def _edit(self, sheet: Sheet) -> None:
        file, claim = file_of(self._repo, sheet.item), sheet.item.claim
        if file and claim:
            programs.edit(self._repo, file, (sheet.place.line if sheet.place else claim.line) or 1)

    def _run_the_proof(self, item: Item) -> None:
        rerun = rerun_proof(self._repo, item, self._say)
        self._pen.print(printed(self._pen, rerun.run))
        styles = {Finding.GONE: "bold green", Finding.STILL_THERE: "bold red"}
        self._say(rerun.finding.value, styles.get(rerun.finding, "bold yellow"))

    def _view(self, sheet: Sheet) -> None:
        lines = sheet.whole()
        if not programs.page(self._repo, self._pen.rendered(lines).encode()):
            self._pen.print(lines)

    def _confirms(self, question: str) -> bool:
        offered = [_YES, _NO, keys.QUIT]
        key = self._read(offered, [Text(), *self._pen.prose(question), *keys.offer(self._pen, offered)])
        if key is keys.QUIT:
            raise _Quit
        return key is _YES

    def _read(self, offered: Sequence[Key], prompt: Sequence[Text]) -> Key:
        def show() -> None:
            self._pen.print(prompt)
            write(sys.stdout, "> ")

        by_letter = {key.letter: key for key in offered}
        key = by_letter[read_key(by_letter, show)]
        # The keys make way for what comes of the choice, so that the item stays in sight.
        offer_rows = len(keys.offer(self._pen, offered))
        write(sys.stdout, f"\r\x1b[{offer_rows}A\x1b[J> " if is_fancy(sys.stdout) else "")
        self._pen.print([Text(key.label)])
        self._said = 0
        return key

    def _say(self, text: str, style: str = "") -> None:
        lines = self._pen.prose(text, style)
        self._pen.print(lines)
        self._said += len(lines)

    def _say_all(self, lines: Sequence[str]) -> None:
        for line in lines:
            self._say(line)
