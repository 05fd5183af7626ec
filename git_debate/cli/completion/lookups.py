"""The names that completion offers, each with its description: revisions, seats, debates and what is in them.

Each function imports what it needs itself, because one press of Tab calls few of them and must be quick.
"""

from contextlib import suppress
from itertools import islice
from typing import TYPE_CHECKING

from git_debate.core.errors import UsageError

if TYPE_CHECKING:
    from git_debate.core.record import Record

_MAX_DEBATES = 30


def revisions() -> dict[str, str]:
    from git_debate.repo.git import Repository

    namespaces = ("refs/heads", "refs/tags", "refs/remotes")
    names = Repository.find().git.text("for-each-ref", "--format=%(refname:lstrip=2)", *namespaces)
    return dict.fromkeys(["HEAD", *names.split("\n")], "")


def remotes() -> dict[str, str]:
    from git_debate.repo.git import Repository

    names = Repository.find().git.text("remote")
    return dict.fromkeys(names.split("\n"), "")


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

    found = dict.fromkeys(AGENTS, "Agent CLI")
    for name in APIS:
        found[f"{name}:"] = "HTTP API"
    found["cmd:"] = "Any program"
    found["me"] = "You"
    if with_checks:
        found["checks"] = "Static analysis"
    with suppress(UsageError):
        # The user's own seats go in first, so that they are offered outside a repository too.
        found |= dict.fromkeys(config.user_settings().seats, "Configured")
        loaded = config.load(Repository.find())
        found |= dict.fromkeys(loaded.config.seats, "Configured")
    return found


def roles() -> dict[str, str]:
    from git_debate.formats.panel.perspectives import PERSPECTIVES

    return {name: text.partition(":")[0] for name, text in PERSPECTIVES.items()}


def debates() -> dict[str, str]:
    from git_debate.repo.git import Repository
    from git_debate.store import Store

    store = Store(Repository.find())
    return dict.fromkeys(reversed(store.names()), "")


def pulls() -> dict[str, str]:
    """Those that were reviewed here, since a press of Tab must not wait for a forge."""
    from git_debate.app.debates import latest_first
    from git_debate.repo.git import Repository
    from git_debate.store import Store

    found: dict[str, str] = {}
    for record in islice(latest_first(Store(Repository.find())), _MAX_DEBATES):
        if pull := record.topic.change.pull:
            found.setdefault(str(pull.number), record.topic.title)
    return found


def objections(debate: str | None, verb: str) -> dict[str, str]:
    if debate is None and verb == "apply":
        from git_debate.app.debates import latest_of_the_branch
        from git_debate.repo.git import Repository

        debate = latest_of_the_branch(Repository.find())
    return {objection.id: objection.claim.title for objection in _record(debate).tally.objections}


def keys(debate: str | None) -> dict[str, str]:
    return {waiting.key: waiting.role for waiting in _record(debate).outcome.waiting}


def _record(debate: str | None) -> "Record":
    from git_debate.repo.git import Repository
    from git_debate.store import Store

    store = Store(Repository.find())
    return store.read(store.find(debate))
