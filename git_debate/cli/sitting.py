"""From the command line of a format other than review to a topic, and from that to its outcome."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import typer
from msgspec.structs import replace

from git_debate import config
from git_debate.cli import session
from git_debate.cli.change import Subject, Target, read_subject
from git_debate.cli.inputs import read_text
from git_debate.cli.scope import Draft, named_seats
from git_debate.cli.terminal.output import print_json
from git_debate.cli.terminal.prompts import Referee
from git_debate.cli.terminal.rows import BLANK, Row, print_rows
from git_debate.config import Config, Named
from git_debate.config.guidance import Guidance
from git_debate.core.diffs import size
from git_debate.core.errors import UsageError
from git_debate.core.events import Opened
from git_debate.core.limits import MAX_TASK_BYTES
from git_debate.core.record import BYTES_PER_TOKEN, Record
from git_debate.core.replay import Ask, replay
from git_debate.core.text import count, one_line
from git_debate.core.topic import Attachment, Budget, Change, Proofs, SeatSpec, Source, Topic
from git_debate.core.values import Given
from git_debate.formats import expected_calls, rules_of
from git_debate.repo import targets
from git_debate.repo.git import Repository
from git_debate.repo.revisions import keep, tree_of
from git_debate.repo.worktree import leaving_no_objects, read_status
from git_debate.reports import json_result
from git_debate.reports.briefs import brief
from git_debate.reports.outline import outline
from git_debate.seats.choose import split_seats
from git_debate.secrets import key_values, masked
from git_debate.store import Store
from git_debate.turns.diffs import Diffs, shown_change

_SETTINGS = "goal constraint search jobs timeout deadline max_calls max_tokens max_cost yes rounds test mode".split()  # noqa: SIM905
_REPLY_BYTES = 2000  # a guess at what each earlier reply adds to a later brief


class Sitting:
    def __init__(self, name: str, given: Mapping[str, Any], repo: Repository) -> None:
        self.name, self.given, self.flags = name, given, _flags(given)
        self.repo, about = repo, given.get("about")
        about_file = about is not None and os.path.isfile(about) and not targets.lookup(self.repo, about)
        self.subject = self._tree() if about is None or about_file else self._change(about)
        self.draft = Draft(self.repo, self.subject, self.flags)
        self.settings = self.draft.settings
        self.task = self._task()
        paths = dict.fromkeys([*(given.get("file") or ()), *([str(about)] if about_file else [])])
        self.attachments = tuple(Attachment(self.masked(path), self.read(path, "--file")) for path in paths)
        if sum(size(attachment.text) for attachment in self.attachments) > MAX_TASK_BYTES:
            raise UsageError(f"The files hold more than the limit of {MAX_TASK_BYTES:,} bytes.", "Give fewer.")

    def masked(self, text: str) -> str:
        return masked(text, key_values([s.api_key_env for s in self.settings.seats.values() if s.api_key_env]))

    def read(self, path: str, flag: str) -> str:
        if not (text := read_text(path, flag, MAX_TASK_BYTES)).strip():
            raise UsageError(f"The text given to {flag} is empty.", "Name a file that holds it.")
        return self.masked(text)

    @property
    def title(self) -> str:
        return one_line(self.task.strip().partition("\n")[0].lstrip("# "), 100)

    def topic(self, author: SeatSpec, notices: list[str], **more: Any) -> Topic:  # noqa: ANN401 (fields of Topic)
        settings, guidance = self.settings, Guidance(self.repo, self.subject.change)
        topic = Topic(
            self.title, self.masked((settings.goal or "").strip()), "", self.subject.change, author, (), self.name,
            constraints=tuple(map(self.masked, settings.constraint or ())), timeout=settings.timeout or 600,
            budget=Budget(settings.max_calls, settings.max_tokens, settings.max_cost), jobs=settings.jobs or 4,
            sealed=self.subject.settings.sealed, templates=self.draft.templates(guidance), task=self.task,
            attachments=self.attachments,
        )  # fmt: skip
        topic = replace(topic, **more)
        deaf = dict.fromkeys(seat.name for seat in topic.seats if settings.search and not (seat.search or seat.is_me))
        notices += [f"--search does nothing for {', '.join(deaf)}."] if deaf else []
        return replace(
            topic, notices=(*notices, *self.subject.settings.notices, *guidance.notices, *self.subject.notices)
        )

    def hold(self, topic: Topic, ask: bool = True) -> typer.Exit:
        session.refuse_checks(topic)
        if self.given["estimate"]:
            return self._estimate(topic)
        session.build_seats(self.repo, topic, topic.budget)
        print_rows(_scope(topic))
        if ask and not self.settings.yes:
            Referee().go_ahead()
        store = Store(self.repo)
        with store.open(store.create(topic, Given())) as debate:
            if topic.change.source is not Source.COMMITS:  # nothing else keeps our commit from being collected
                keep(self.repo, debate.record.id, topic.change.head)
            record = session.run(self.repo, debate, session.Limits(deadline=self.settings.deadline))
        return session.report(record, self.given["as_json"])

    def _estimate(self, topic: Topic) -> typer.Exit:
        asks = [ask for ask in replay(rules_of(topic), Record("", [Opened(topic)])).asks if isinstance(ask, Ask)]
        first = size(brief(topic, asks[0], shown_change(Diffs(self.repo, topic), topic, asks[0])))
        calls = expected_calls(topic)
        sent = [number * (first + 2 * _REPLY_BYTES) for number in calls]
        if self.given["as_json"]:
            print_json(json_result.estimate(topic, calls, sent, None))
        else:
            text = (
                f"about {count(sent[1], 'byte')} of briefs ({sent[1] // BYTES_PER_TOKEN:,} tokens), more if replies "
                "are long. What seats read for themselves comes on top."
            )
            print_rows([*_scope(topic)[:-1], Row.of(text, lead=f"{'Sent':<14}")], sys.stdout)
        return typer.Exit(0)

    def _task(self) -> str:
        text, file, what = self.given["task"], self.given["task_file"], self.name
        if text is not None and file is not None:
            raise UsageError("--task-file and a quoted text exclude each other.", "Give one of them.")
        if file is not None:
            return self.read(file, "--task-file")
        if not (text or "").strip():
            raise UsageError(
                f"{what} was given nothing to debate.", f'Run git debate {what} "TEXT", or use --task-file.'
            )
        return self.masked(os.fsencode(text).decode(errors="replace"))

    def _change(self, target: str) -> Subject:
        subject = read_subject(self.repo, Target(target))
        if subject.why_empty:
            raise UsageError(f"--about names nothing to read: {subject.why_empty}", "Give another target.")
        return subject

    def _tree(self) -> Subject:
        """What the seats see. A plan's commits must fit on the branch, so it starts from the last commit."""
        repo, notices = self.repo, []
        head, dirty, source = targets.lookup(repo, "HEAD"), read_status(repo).dirty, Source.COMMITS
        if head and dirty and self.name == "plan":
            notices = ["The seats see the last commit, without your uncommitted work."]
        elif dirty or not head:
            notices = [f"The seats see your files as they are now{', uncommitted work included' * bool(head)}."]
            head, source = targets.uncommitted(repo, Source.WORKTREE, None).head, Source.WORKTREE
        change = Change("HEAD", head, head, tree_of(repo, head), (), 0, source, targets.current_branch(repo))
        return Subject(change, "", "", config.load(repo), tuple(notices), None, (), ())


@contextmanager
def opened(name: str, given: Mapping[str, Any]) -> Iterator[Sitting]:
    with leaving_no_objects(Repository.find()) if given["estimate"] else nullcontext(Repository.find()) as repo:
        yield Sitting(name, given, repo)


def _flags(given: Mapping[str, Any]) -> Config:
    """The settings are named after the flags."""
    values = {name: given.get(name) for name in _SETTINGS}
    values |= {name: Named(given[name], Path()) for name in ("moderator", "judge") if given.get(name) is not None}
    values["with_"] = [Named(name, Path()) for text in given.get("with_") or () for name in split_seats(text)]
    values["proofs"] = given.get("proofs") and Proofs(given["proofs"])
    flags = Config(**{name: v for name, v in values.items() if v is not None and v is not False and v not in ((), [])})
    return named_seats(given.get("author"), given.get("reviewer")).over(flags)


def _scope(topic: Topic) -> list[Row]:
    fewest, usual, most = expected_calls(topic)
    return [
        *(Row.of(notice, "yellow") for notice in topic.notices),
        Row.of(f"{topic.format.capitalize()}: {topic.title}", "bold"),
        *(Row.of(text, lead=f"{label:<14}") for label, text in outline(topic)),
        Row.of(f"about {usual}; from {fewest} to {most} if none fails", lead=f"{'Calls':<14}"),
        BLANK,
    ]
