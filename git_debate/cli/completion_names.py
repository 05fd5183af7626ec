"""The names that completion can offer, each with a few words about it. All of this only reads."""

from contextlib import suppress
from typing import TYPE_CHECKING

from git_debate.core.errors import UsageError

if TYPE_CHECKING:
    from git_debate.core.record import Record


def revisions() -> dict[str, str]:
    from git_debate.repo.git import Repository

    places = ("refs/heads", "refs/tags", "refs/remotes")
    names = Repository.find().git.text("for-each-ref", "--format=%(refname:lstrip=2)", *places)
    return dict.fromkeys(["HEAD", *names.split("\n")], "")


def remotes() -> dict[str, str]:
    from git_debate.repo.git import Repository

    return dict.fromkeys(Repository.find().git.text("remote").split("\n"), "")


def alias(name: str) -> str:
    from git_debate.repo.git import Repository

    with suppress(UsageError):
        return Repository.find().git.text("config", "--get", f"alias.{name}")
    return ""


def seats(with_checks: bool) -> dict[str, str]:
    from git_debate import config
    from git_debate.repo.git import Repository
    from git_debate.seats.agents import AGENTS
    from git_debate.seats.apis import APIS

    found = dict.fromkeys(AGENTS, "Agent CLI") | {f"{name}:": "HTTP API" for name in APIS}
    found |= {"cmd:": "Any program", "me": "You"} | ({"checks": "Static analysis"} if with_checks else {})
    with suppress(UsageError):
        found |= dict.fromkeys(config.user_settings().seats, "Configured")
        found |= dict.fromkeys(config.load(Repository.find()).config.seats, "Configured")
    return found


def roles() -> dict[str, str]:
    from git_debate.formats.panel.slants import SLANTS

    return {name: text.partition(":")[0] for name, text in SLANTS.items()}


def debates() -> dict[str, str]:
    from git_debate.repo.git import Repository
    from git_debate.store import Store

    return dict.fromkeys(reversed(Store(Repository.find()).names()), "")


def objections(debate: str | None) -> dict[str, str]:
    return {objection.id: objection.claim.title for objection in _record(debate).tally.objections}


def keys(debate: str | None) -> dict[str, str]:
    return {waiting.key: waiting.role for waiting in _record(debate).outcome.waiting}


def _record(debate: str | None) -> "Record":
    from git_debate.repo.git import Repository
    from git_debate.store import Store

    store = Store(Repository.find())
    return store.read(store.find(debate))
