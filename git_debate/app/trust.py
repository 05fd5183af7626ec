"""Trusting what came from somebody else: the project's files, or a debate from another clone."""

from collections.abc import Sequence

from msgspec import Struct

from git_debate import config
from git_debate.core.text import shown_path
from git_debate.repo.git import Repository
from git_debate.store import Store
from git_debate.trust import grant


class Trusted(Struct, frozen=True):
    what: str
    powers: Sequence[str]


def trust_project(repo: Repository) -> Trusted:
    files, powers = config.trust_project(repo)
    return Trusted(", ".join(map(shown_path, files)), powers)


def adopt_debate(repo: Repository, name: str) -> Trusted:
    store = Store(repo)
    debate = store.find(name)
    topic = store.read(debate).topic
    settings = config.Config(
        seats={str(number): seat for number, seat in enumerate(topic.seats)},
        analysers={analyser.name: analyser for analyser in topic.analysers},
        test=topic.test,
        setup=topic.setup,
        expose=topic.expose,
        proofs=topic.proofs,
        commit=topic.commit,
    )
    grant(repo, [], topic.sealed)
    store.adopt(debate)
    return Trusted(debate, settings.powers)
