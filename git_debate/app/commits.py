"""Listing and deleting the commits that are kept for debates."""

from git_debate.app.debates import find_debate, store_of
from git_debate.core.text import count, one_line
from git_debate.core.topic import Source
from git_debate.history import History
from git_debate.repo.git import Repository
from git_debate.repo.revisions import subjects


def list_commits(repo: Repository, part: str | None) -> list[str]:
    """Latest first, down to the reviewed work if that is in no commit of the user's."""
    name = _name(repo, part)
    latest = repo.kept.latest(name)
    if not latest:
        return []
    store = store_of(repo)
    record = store.read(name) if name in store.names() else History(repo).record(name)
    if not record:
        return _described(repo, "--no-walk", latest)
    change = record.topic.change
    lines = _described(repo, latest, f"^{change.head}")
    if change.source is not Source.COMMITS:
        lines += _described(repo, "--no-walk", change.head)
    return lines


def list_latest_of_each(repo: Repository) -> list[str]:
    return [f"{repo.kept.latest(name)} {one_line(name)}" for name in repo.kept.debates()]


def delete_commits(repo: Repository, part: str | None, every: bool) -> list[str]:
    names = repo.kept.debates() if every else [_name(repo, part)]
    names = [name for name in names if repo.kept.latest(name)]
    repo.kept.forget(names)
    if not names:
        return ["There are no kept commits to delete."]
    whose = count(len(names), "debate") if every else one_line(names[0])
    return [f"The commits of {whose} are no longer kept.", "`git gc --prune=now` removes those that no branch has."]


def _name(repo: Repository, part: str | None) -> str:
    """Commits outlast the folder of their debate."""
    if part and part in repo.kept.debates():
        return part
    return find_debate(repo, part)[1]


def _described(repo: Repository, *history: str) -> list[str]:
    return [f"{commit} {one_line(subject)}" for commit, subject in subjects(repo, *history).items()]
