"""An author's edits, as commits that no ref names. No branch is moved here."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from git_debate.repo.git import Git, Repository

PATCH_FLAGS = ("-r", "-p", "--binary", "--full-index", "--no-color", "--no-ext-diff", "--no-textconv")
_NOBODY = {"NAME": "git-debate", "EMAIL": "git-debate@localhost"}
_MADE_BY_GIT = re.compile(r'(?:fixup|squash|amend)! |(?:Revert|Reapply) "|Merge (?:branch|pull request) ')
_SEARCHED_COMMITS = 50
_LONGEST_SUBJECT = 120
_EXAMPLES = 8


def tree_of(repo: Repository, commit: str) -> str:
    return repo.git.text("rev-parse", "--verify", f"{commit}^{{tree}}")


def changed_paths(repo: Repository, old: str, new: str) -> tuple[str, ...]:
    return tuple(filter(None, repo.git.text("diff-tree", "-r", "-z", "--name-only", old, new, "--").split("\0")))


def patch_between(repo: Repository, old: str, new: str) -> bytes:
    return repo.git.run("diff-tree", *PATCH_FLAGS, old, new, "--")


def subjects(repo: Repository, *history: str) -> dict[str, str]:
    """By commit, latest first."""
    listing = repo.git.text("rev-list", "--no-commit-header", "--format=%H %s", *history, "--")
    rows = (line.partition(" ") for line in listing.split("\n") if line)
    return {commit: subject for commit, _, subject in rows}


def commits_since(repo: Repository, start: str, tip: str) -> list[tuple[str, str]]:
    """Each with its subject, oldest first. Where a merge keeps them from being one line, the tip stands for all."""
    found = list(subjects(repo, "--topo-order", f"{start}..{tip}").items())
    has_merges = repo.git.text("rev-list", "--merges", "--max-count=1", f"{start}..{tip}", "--")
    return found[:1] if has_merges else found[::-1]


def recent_subjects(repo: Repository, commit: str) -> list[str]:
    """A few that people wrote, latest first. Merges, reverts and the work of bots show nothing of their style."""
    if commit == repo.empty_tree:
        return []
    flags = ("--no-merges", "--no-commit-header", "--encoding=UTF-8", "--format=%an%x00%s")
    listing = repo.git.ask("rev-list", *flags, f"--max-count={_SEARCHED_COMMITS}", commit, "--") or ""
    rows = (line.partition("\0") for line in listing.split("\n"))
    by_people = [subject for author, _, subject in rows if subject and not author.endswith("[bot]")]
    written = [subject for subject in by_people if not _MADE_BY_GIT.match(subject) and len(subject) <= _LONGEST_SUBJECT]
    return list(dict.fromkeys(written))[:_EXAMPLES]


def executables(repo: Repository, commit: str, paths: Sequence[str]) -> set[str]:
    entries = repo.git.text("ls-tree", "-z", commit, "--", *(f":(literal){path}" for path in paths[:1000])).split("\0")
    return {entry.partition("\t")[2] for entry in entries if entry.startswith("100755")}


def keep(repo: Repository, debate_id: str, commit: str) -> None:
    repo.kept.keep(debate_id, commit)


def commit_fix(repo: Repository, debate_id: str, parent: str, tree: str, message: str, ids: Sequence[str]) -> str:
    trailers = f"Debate: {debate_id}\nObjections: {', '.join(ids)}"
    return _commit(repo, debate_id, parent, tree, f"{message}\n\n{trailers}\n")


def commit_work(repo: Repository, debate_id: str, parent: str, tree: str, message: str) -> str:
    return _commit(repo, debate_id, parent, tree, f"{message}\n\nDebate: {debate_id}\n")


def _commit(repo: Repository, debate_id: str, parent: str, tree: str, message: str) -> str:
    commit = with_identity(repo.git).text("commit-tree", "--no-gpg-sign", tree, "-p", parent, stdin=message.encode())
    keep(repo, debate_id, commit)
    return commit


def with_identity(git: Git) -> Git:
    """The user's identity if git knows it: a paid reply must not be lost for want of user.email."""
    if git.ask("var", "GIT_AUTHOR_IDENT") and git.ask("var", "GIT_COMMITTER_IDENT"):
        return git
    nobody = {f"GIT_{who}_{part}": value for who in ("AUTHOR", "COMMITTER") for part, value in _NOBODY.items()}
    return replace(git, env={**git.env, **nobody})
