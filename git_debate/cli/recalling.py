"""Repeating the outcome of a debate that has already judged a change."""

import dataclasses

from git_debate.cli.commands.apply import apply_at_the_end
from git_debate.cli.terminal.output import tell
from git_debate.core.record import Record
from git_debate.core.topic import Topic
from git_debate.history import History
from git_debate.repo.git import Repository
from git_debate.store import Store


def recall(repo: Repository, record: Record, topic: Topic) -> Record:
    store = Store(repo)
    tell(f"{record.id} has already judged this change, so no call is made. --no-cache debates it again.")
    store.restore(History(repo).record(record.id) or record)
    if topic.commit and record.to_apply and record.topic.change.head == topic.change.head:
        with store.open(record.id) as debate:
            if debate.record.tally == record.tally and apply_at_the_end(repo, debate):
                record = debate.record
    return dataclasses.replace(record, recalled_for=topic.change)
