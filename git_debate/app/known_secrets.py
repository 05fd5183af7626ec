"""Masking the passwords that a text repeats, and that only a file of the repository gives away."""

import re
import threading
from collections.abc import Sequence

from msgspec.structs import replace

from git_debate.core.topic import Topic, TournamentTerms
from git_debate.repo.git import Repository
from git_debate.repo.masked_files import could_repeat
from git_debate.repo.tree_secrets import masked_trees
from git_debate.secrets import masked

_CUT_WORD = re.compile(r"(?<!\S)\S{1,200}(?=…$)", re.M)
_MIN_CUT_LENGTH = 4


def without_known(repo: Repository, topic: Topic, text: str, commit: str | None = None) -> str:
    """`commit` is the revision that the text is about. The files are searched only if a word could be a password."""
    if not could_repeat(text) and not _CUT_WORD.search(text):
        return text
    values = masked_trees(repo, topic, commit or topic.change.head, threading.Event()).legend.known.values
    return _CUT_WORD.sub(lambda word: _without_beginning(word[0], values), masked(text, values, found=()))


def topic_without_known(repo: Repository, topic: Topic) -> Topic:
    """As it may be stored. Only a new debate needs this, so a repeated outcome costs no search."""

    def clean(text: str) -> str:
        return without_known(repo, topic, text)

    terms = topic.terms
    if isinstance(terms, TournamentTerms):
        baseline = terms.baseline and clean(terms.baseline)
        terms = replace(terms, rubric=clean(terms.rubric), baseline=baseline, disliked=clean(terms.disliked))
    return replace(
        topic,
        title=clean(topic.title),
        goal=clean(topic.goal),
        description=clean(topic.description),
        criteria=clean(topic.criteria),
        constraints=tuple(map(clean, topic.constraints)),
        background=clean(topic.background),
        rules=tuple(replace(rule, text=clean(rule.text)) for rule in topic.rules),
        subjects=tuple(map(clean, topic.subjects)),
        task=clean(topic.task),
        attachments=tuple(replace(each, text=clean(each.text)) for each in topic.attachments),
        terms=terms,
    )


def _without_beginning(word: str, values: Sequence[str]) -> str:
    """A long title is cut short, and may so end in the first half of a password."""
    for start in range(len(word) - _MIN_CUT_LENGTH + 1):
        if any(value.startswith(word[start:]) for value in values):
            return word[:start] + "[REDACTED:key]"
    return word
