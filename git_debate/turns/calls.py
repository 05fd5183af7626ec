"""One turn of one seat: a checkout, a brief, the call, and what the tool makes of the reply and the edits."""

import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import cache, partial
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from git_debate.core.budget import priced, used_up
from git_debate.core.citations import Locator
from git_debate.core.diffs import new_side, size, weakening
from git_debate.core.dismissals import in_its_function
from git_debate.core.errors import CallFailed, Cancelled
from git_debate.core.events import Failed, Moved
from git_debate.core.intentions import notes_on_quotes
from git_debate.core.limits import MAX_REPLY_BYTES
from git_debate.core.parsed import Parsed
from git_debate.core.replay import Ask
from git_debate.core.replies import read_reply
from git_debate.core.text import decoded, one_line, shown_path, without_colour
from git_debate.core.topic import Role, SeatSpec, Source, Topic
from git_debate.core.values import ParsedReply, Revision, Usage
from git_debate.repo.git import Repository
from git_debate.repo.masked_checkout import MaskedCheckouts
from git_debate.repo.scratch import Checkout, checkout, seat_home
from git_debate.reports.briefs import Material, background, brief, is_narrow
from git_debate.reports.transcript import transcript
from git_debate.sandbox import sandbox_problem
from git_debate.seats.base import Call, Reply, Seat
from git_debate.seats.choose import gets_run_tool
from git_debate.secrets import find, masked
from git_debate.store import Debate
from git_debate.turns.diffs import Diffs, shown_change
from git_debate.turns.intentions import with_quotes_found
from git_debate.turns.linters import Linters
from git_debate.turns.revisions import Reviser, Unfit, answered_with_revise
from git_debate.turns.run_socket import serving
from git_debate.turns.run_tool import ModelRunTool
from git_debate.turns.seat_runs import SeatRuns
from git_debate.turns.slots import ScriptSlots


class Calls:
    def __init__(
        self,
        repo: Repository,
        debate: Debate,
        seats: Mapping[SeatSpec, Seat],
        timeout: float,
        stop: threading.Event,
        topic: Topic | None = None,
    ) -> None:
        self._repo, self._debate, self._seats, self._timeout, self._stop = repo, debate, seats, timeout, stop
        self._topic = topic or debate.record.topic
        self.diffs = Diffs(repo, self._topic)
        self._reviser = Reviser(repo, self._topic, debate.record.id, self.diffs)
        self._masked = MaskedCheckouts(repo, self._topic, stop)
        self.slots = ScriptSlots()
        self._reviews: dict[str, Calls] = {}  # by the commit that each begins with

    def within(self, review: Topic | None) -> "Calls":
        """The turns in which a plan's code is reviewed have that review's topic."""
        if review is None:
            return self
        if review.change.head not in self._reviews:
            calls = Calls(self._repo, self._debate, self._seats, self._timeout, self._stop, review)
            calls.slots = self.slots
            self._reviews.setdefault(review.change.head, calls)
        return self._reviews[review.change.head]

    def make(self, ask: Ask) -> Moved | Failed:
        spec = self._topic.seat(ask.role, ask.index)
        with self.checkout(ask) as scratch:
            began = time.monotonic()
            result: Moved | Failed
            try:
                call = self._prepare(ask, spec, scratch)
                with self._able_to_run(call, spec, scratch) as equipped:
                    reply = checked(self._answer(spec, equipped))
            except (CallFailed, Cancelled) as failure:
                if self._stop.is_set():
                    if failure.usage != Usage():  # it has been paid for
                        used = priced(failure.usage, spec)
                        self._debate.append(Failed(ask.key, "the run ended during this call", used, _since(began)))
                    raise Cancelled from failure
                cause = one_line(masked(str(failure), self.diffs.secrets), 500)
                result = Failed(ask.key, cause, priced(failure.usage, spec), _since(began))
            else:
                seconds, reply = _since(began), replace(reply, usage=priced(reply.usage, spec))
                result = replace(self.interpret(ask, reply, scratch), seconds=seconds, sent=size(call.brief))
            self._debate.append(result)
        return result

    def checkout(self, ask: Ask) -> AbstractContextManager[Checkout]:
        """Analysers need the real files, and send them nowhere."""
        is_checks = self._topic.seat(ask.role, ask.index).is_checks
        return checkout(self._repo, ask.commit) if is_checks else self._masked.checkout(ask.commit, ask.base)

    def known_values(self, ask: Ask) -> list[str]:
        """A diff can repeat a password that only a file outside it gives away."""
        is_checks = self._topic.seat(ask.role, ask.index).is_checks
        return [] if is_checks else self._masked.known_values(ask.commit, ask.base)

    def interpret(self, ask: Ask, reply: Reply, scratch: Checkout) -> Moved:
        """The move that a reply and the edits in its checkout amount to."""
        problems, edited = self._edit_blocks(ask, reply, scratch), scratch.edited()
        return self._debate.with_room(lambda: self._move(ask, reply, scratch, edited, problems))

    def material(self, ask: Ask, notes: Path, known: Sequence[str]) -> Material:
        """It also writes the files that the brief points to, with the `known` secrets masked."""
        material = self.diffs.material(ask) if self._topic.is_review else shown_change(self.diffs, self._topic, ask)
        material.runs = self._way_to_run(self._topic.seat(ask.role, ask.index))
        if ask.sees.transcript and not ask.reviews_a_fix:
            material.transcript_file = notes / "transcript.md"
            text = transcript(self._debate.record, seat_runs=False)
            material.transcript_file.write_bytes(masked(text, known, ()).encode())
        if self._topic.is_review and is_narrow(ask):
            material.background_file = notes / "background.md"
            material.background_file.write_bytes(masked(background(self._topic, ask, material), known, ()).encode())
        if material.narrow or material.hunks is not None:
            material.diff_file = notes / "change.diff"
            with material.diff_file.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
                file.writelines(masked(diff.text, known, ()) for diff in self.diffs.at(ask.commit).values())
        return material

    def _way_to_run(self, spec: SeatSpec) -> Literal["tool", "command"] | None:
        is_offered = gets_run_tool(spec) or spec.kind == "cmd" or spec.is_me
        if not (is_offered and self._topic.seats_may_run) or sandbox_problem():
            return None
        return "tool" if gets_run_tool(spec) else "command"

    @contextmanager
    def _able_to_run(self, call: Call, spec: SeatSpec, scratch: Checkout) -> Iterator[Call]:
        way = self._way_to_run(spec)
        if not way:
            yield call
            return
        runs = SeatRuns(self._repo, self._debate, self.diffs, self.slots, call, scratch)
        with closing(runs), serving(runs, scratch.path) if way == "command" else nullcontext():
            yield replace(call, run_tool=ModelRunTool(runs)) if way == "tool" else call

    def _answer(self, spec: SeatSpec, call: Call) -> Reply:
        if spec.is_checks and self._topic.change.source is Source.TEXT:  # the checkout does not hold this change
            reply = self._seats[spec].answer(replace(call, files=()))
            return replace(reply, uncovered=tuple(file.path for file in call.files))
        if spec.is_checks:  # the checkout holds only a pointer for some files
            absent = [file.path for file in call.files if file.held_in and not file.skipped]
            present = tuple(file for file in call.files if not file.held_in)
            reply = self._seats[spec].answer(replace(call, files=present))
            return replace(reply, uncovered=(*reply.uncovered, *absent))
        return self._seats[spec].answer(call)

    def _prepare(self, ask: Ask, spec: SeatSpec, scratch: Checkout) -> Call:
        known = self.known_values(ask)
        record, material = self._debate.record, self.material(ask, scratch.notes, known)
        shown = {piece.path for piece in material.pieces}
        continues = spec.continues and not ask.reviews_a_fix
        scope = ask.scope(self._topic)

        def bare_brief(context: str) -> str:
            return masked(brief(self._topic, ask, replace(material, context=context, runs=None)), known, ())

        return Call(
            ask=ask,
            brief=masked(brief(self._topic, ask, material), known, ()),
            checkout=scratch.path,
            notes=scratch.notes,
            timeout=self._timeout,
            stop=self._stop,
            files=tuple(file for file in material.files if file.path in shown or not shown),
            base_checkout=partial(self._base_checkout, scope.change.base),
            home=seat_home(self._repo, record.id, _speaker(ask)),
            bare_brief=bare_brief,
            conversation=record.conversation(ask.role, ask.index, ask.part) if continues else None,
            key_variables=self._topic.key_variables,
            is_foreign=self._topic.change.pull is not None,
            linters=Linters(self._repo, scope, ask.commit, self._timeout, self._stop) if spec.is_checks else (),
            spends_the_budget=lambda usage: bool(used_up(self._debate.record, priced(usage, spec))),
        )

    @contextmanager
    def _base_checkout(self, base: str) -> Iterator[Path]:
        with checkout(self._repo, base) as scratch:
            yield scratch.path

    def _edit_blocks(self, ask: Ask, reply: Reply, scratch: Checkout) -> list[str]:
        if not ask.may_edit or "SEARCH" not in reply.text.upper() or scratch.edited():
            return []  # an author that edited with its tools may only be showing what it did
        from git_debate.seats.edits import apply_edit_blocks

        problems = apply_edit_blocks(reply.text, scratch.path)
        return [f"None of the author's edit blocks was applied. {masked(' '.join(problems))}"] if problems else []

    def _move(self, ask: Ask, reply: Reply, scratch: Checkout, edited: list[str], problems: list[str]) -> Moved:
        text = scratch.legend.masked(reply.text)
        # Only what is surely a secret: a password that a proof makes up must stay as it was written.
        text = masked(text, self.diffs.secrets, [secret for secret in find(text) if secret.issued])
        parsed = ask.read(text) if ask.read else read_reply(text, ask.role, ask.sees.objections)
        revision, notes, discarded = self._revision(ask, parsed, scratch, edited) if edited else (None, [], [])
        if isinstance(parsed, ParsedReply):
            # An objection is about the code that the seat was shown, and an answer may cite the revision.
            claims = self._locate(replace(parsed, responses=()), ask.commit, scratch).claims
            answers = self._locate(replace(parsed, claims=()), revision.commit if revision else ask.commit, scratch)
            parsed = replace(answers, claims=claims)
            parsed = with_quotes_found(self._repo, self._topic, parsed)
            notes += notes_on_quotes(parsed)
        return Moved(
            ask.key, text, parsed, revision, (*reply.notes, *problems, *notes), reply.uncovered, reply.usage,
            conversation=reply.conversation, discarded=tuple(discarded),
        )  # fmt: skip

    def _revision(
        self, ask: Ask, parsed: Parsed, scratch: Checkout, edited: list[str]
    ) -> tuple[Revision | None, list[str], list[str]]:
        """With the notes on it, and the files with edits that it does not hold."""

        def discarded(paths: Sequence[str], why: object, purpose: str = "") -> str:
            names = ", ".join(map(shown_path, paths[:5])) + (f" and {len(paths) - 5} more" if paths[5:] else "")
            return f"The {ask.role}'s edits to {names}{purpose} were discarded: {why}."

        left_out: list[str] = []
        try:
            if not ask.may_edit:
                reviewing = ask.role is Role.REVIEWER and self._topic.is_review
                raise Unfit("only the author changes files" if reviewing else "this turn allowed no revision")
            if ask.work:
                revision = self._reviser.build(ask.commit, ask.work, scratch, edited)
            elif isinstance(parsed, ParsedReply) and answered_with_revise(ask, parsed):
                revision, left_out = self._reviser.revise(ask, parsed, scratch, edited)
            else:
                raise Unfit("no blocker that a revision can fix was answered with revise")
        except Unfit as why:
            return None, [discarded(edited, why)], edited
        notes = self.weakenings(ask.commit, revision.commit) if revision else []
        if left_out:
            notes.append(discarded(left_out, "only blockers are revised", " for minor points"))
        return revision, notes, left_out

    def weakenings(self, old: str, new: str) -> list[str]:
        return [note for diff in self.diffs.between(old, new) if (note := weakening(diff.file, diff.text))]

    def _locate(self, reading: ParsedReply, commit: str, scratch: Checkout) -> ParsedReply:
        change = self._topic.change
        renamed = {file.old_path: file.path for file in change.files if file.old_path}
        old_names = {new: old for old, new in renamed.items()}

        @cache
        def versions(path: str) -> list[str]:
            if change.source is Source.TEXT and path in (diffs := self.diffs.at(commit)):
                return [new_side(diffs[path].text), diffs[path].text]
            if path in old_names:
                blobs = self._repo.files(path, commit) + self._repo.files(old_names[path], change.base)
            else:
                blobs = self._repo.files(path, commit, change.base)
            texts = [masked(decoded(blob) or "", path=path) for blob in blobs if blob is not None]
            if texts and path in scratch.masks:
                texts.append(decoded(scratch.masks[path].shown) or "")
            return [*texts, *self.diffs.shown_versions(path, commit)]

        located = Locator(versions, (file.path for file in change.files), str(scratch.path), renamed).locate(reading)
        claims = [in_its_function(claim, versions(claim.path or "")) for claim in located.claims]
        return replace(located, claims=tuple(claims))


def _speaker(ask: Ask) -> str:
    if ask.stage or (ask.review and ask.role is Role.AUTHOR):
        return f"{ask.role}{ask.index + 1}"
    # The reviewer of a fix shares no folder with an earlier round's.
    name = ask.key if ask.reviews_a_fix else ask.key.split("/", 2 if ask.review else 1)[-1]
    return name.removesuffix("/retry").replace("/", "-")


def _since(began: float) -> float:
    return round(time.monotonic() - began, 3)


def checked(reply: Reply) -> Reply:
    if size(reply.text) > MAX_REPLY_BYTES:
        raise CallFailed(f"the reply is longer than the limit of {MAX_REPLY_BYTES:,} bytes", reply.usage)
    if not without_colour(reply.text).strip("\ufeff\0 \t\r\n"):
        raise CallFailed("the reply was empty", reply.usage)
    return reply
