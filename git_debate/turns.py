"""One turn of one seat: a checkout, a brief, the call, and what the tool makes of the reply and the edits."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path

from git_debate.core.errors import CallFailed, Cancelled
from git_debate.core.events import Failed, Moved
from git_debate.core.limits import MOST_REPLY_BYTES
from git_debate.core.places import Locator, holds
from git_debate.core.replay import Ask
from git_debate.core.replies import read_reply
from git_debate.core.text import decoded, one_line, shown_path, without_colour
from git_debate.core.topic import Role
from git_debate.core.values import Objection, Reading, Revision, State, Word
from git_debate.repo.diffs import FileDiff, change_diff, read_diff
from git_debate.repo.git import Repository
from git_debate.repo.revisions import commit_revision, tree_of
from git_debate.repo.scratch import Checkout, checkout, seat_home
from git_debate.reports.briefs import Material, brief
from git_debate.reports.transcript import transcript
from git_debate.seats.base import Call, Reply, Seat
from git_debate.store import Debate


class Turns:
    def __init__(self, repo: Repository, debate: Debate, seats: Mapping[Role, Seat], timeout: float) -> None:
        self._repo, self._debate, self._seats, self._timeout = repo, debate, seats, timeout
        self._topic = debate.record.topic
        self._stop = threading.Event()
        self._diff: Callable[[str], list[FileDiff]] = cache(lambda head: change_diff(repo, self._topic.change, head))

    def stop(self) -> None:
        self._stop.set()

    def play(self, ask: Ask) -> Moved | Failed:
        with checkout(self._repo, ask.commit) as scratch:
            call = self._prepare(ask, scratch)
            began = time.monotonic()
            result: Moved | Failed
            try:
                reply = _checked(self._seats[ask.role].answer(call))
            except CallFailed as failure:
                if self._stop.is_set():
                    raise Cancelled from failure
                result = Failed(ask.key, one_line(str(failure), 500), failure.usage, _since(began))
            else:
                seconds = _since(began)
                edited = scratch.edited()
                result = self._debate.with_room(lambda: self._move(ask, reply, scratch, edited, seconds))
            self._debate.append(result)
        return result

    def _prepare(self, ask: Ask, scratch: Checkout) -> Call:
        record = self._debate.record
        diffs = self._diff(ask.commit)
        since = (
            read_diff(self._repo, ask.sees.since, ask.commit)
            if (ask.sees.since or ask.commit) != ask.commit and ask.sees.since
            else []
        )
        material = Material([(diff.file, diff.text) for diff in diffs], "".join(diff.text for diff in since))
        if ask.sees.transcript:
            material.transcript_file = scratch.notes / "transcript.md"
            material.transcript_file.write_bytes(transcript(self._debate.record).encode())
            material.diff_file = scratch.notes / "change.diff"
            material.diff_file.write_bytes("".join(diff.text for diff in diffs).encode(errors="surrogateescape"))
        return Call(
            ask=ask,
            brief=brief(self._topic, ask, material),
            checkout=scratch.path,
            notes=scratch.notes,
            timeout=self._timeout,
            stop=self._stop,
            files=tuple(diff.file for diff in diffs),
            base_checkout=self._base_checkout,
            home=seat_home(self._repo, record.id, ask.role),
            bare_brief=lambda context: brief(self._topic, ask, replace(material, context=context)),
            conversation=record.conversation(ask.role) if self._topic.seat(ask.role).continues else None,
            key_variables=self._topic.key_variables,
        )

    @contextmanager
    def _base_checkout(self) -> Iterator[Path]:
        with checkout(self._repo, self._topic.change.base) as scratch:
            yield scratch.path

    def _move(self, ask: Ask, reply: Reply, scratch: Checkout, edited: list[str], seconds: float) -> Moved:
        reading = read_reply(reply.text, ask.role)
        said = {response.id: response.word for response in reading.responses}
        fixes = [o for o in ask.sees.objections if o.stands and said.get(o.id) is Word.REVISE]
        revision, notes = None, []
        if edited and ask.may_edit and fixes:
            # An edit to the very line that an objection quotes is a fix for it, whatever the author called it.
            # Otherwise the reviewer could withdraw it on seeing the fix, and the unfixed commit would pass.
            disputed = [
                o for o in ask.sees.objections if o.state is State.OPEN and said.get(o.id) in (None, Word.REBUT)
            ]
            revision = self._revise(ask, scratch, edited, fixes, disputed)
        elif edited:
            notes.append(_discarded(ask, edited))
        commit = revision.commit if revision else ask.commit
        reading = self._locate(reading, commit, scratch)
        return Moved(
            ask.key, reply.text, reading, revision, tuple(notes), reply.uncovered, reply.usage, seconds,
            reply.conversation,
        )  # fmt: skip

    def _revise(
        self, ask: Ask, scratch: Checkout, edited: list[str], fixes: list[Objection], disputed: list[Objection]
    ) -> Revision | None:
        tree = scratch.snapshot(edited)
        if tree == tree_of(self._repo, ask.commit):
            return None
        touched = [objection for objection in disputed if self._undone(objection, ask.commit, tree)]
        commit = commit_revision(self._repo, self._debate.record.id, ask.commit, tree, fixes + touched)
        return Revision(commit, tree, tuple(objection.id for objection in fixes + touched), tuple(edited))

    def _undone(self, objection: Objection, before: str, after: str) -> bool:
        claim = objection.claim
        if not claim.path or not claim.quote:
            return False
        old, new = (decoded(blob or b"") or "" for blob in self._repo.files(claim.path, before, after))
        return holds(old, claim.quote) and not holds(new, claim.quote)

    def _locate(self, reading: Reading, commit: str, scratch: Checkout) -> Reading:
        change = self._topic.change

        @cache
        def versions(path: str) -> list[str]:
            blobs = self._repo.files(path, commit, change.base)
            return [decoded(blob) or "" for blob in blobs if blob is not None]

        return Locator(versions, (file.path for file in change.files), str(scratch.path)).locate(reading)


def _since(began: float) -> float:
    return round(time.monotonic() - began, 3)


def _checked(reply: Reply) -> Reply:
    if len(reply.text.encode(errors="replace")) > MOST_REPLY_BYTES:
        raise CallFailed(f"the reply is longer than the limit of {MOST_REPLY_BYTES:,} bytes", reply.usage)
    if not without_colour(reply.text).strip("\ufeff\0 \t\r\n"):
        raise CallFailed("the reply was empty", reply.usage)
    return reply


def _discarded(ask: Ask, paths: list[str]) -> str:
    names = ", ".join(map(shown_path, paths[:5])) + (f" and {len(paths) - 5} more" if len(paths) > 5 else "")
    if ask.role is Role.REVIEWER:
        why = "only the author changes files"
    else:
        why = "no objection was answered with revise" if ask.may_edit else "this turn allowed no revision"
    return f"The {ask.role}'s edits to {names} were discarded: {why}."
