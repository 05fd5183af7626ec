"""What lies in the user's work tree and in no commit: installed dependencies, build output, secrets."""

import os

from git_debate.repo.git import Repository

# A pattern such as `.venv/` matches folders only, so git does not ignore a link of that name.
_OFTEN_LINKS = (".venv", "venv", "node_modules")


def ignored_paths(repo: Repository) -> tuple[str, ...]:
    """Relative to the top, with no final slash. A folder that is ignored whole is not entered."""
    ignored = _untracked(repo, "--ignored", "--directory")
    links = _untracked(repo, "--", *(f":(glob)**/{name}" for name in _OFTEN_LINKS))
    return tuple(sorted({*ignored, *(path for path in links if os.path.islink(repo.top / path))}))


def _untracked(repo: Repository, *args: str) -> list[str]:
    names = repo.git.text("ls-files", "-z", "--others", "--exclude-standard", *args)
    return [name.rstrip("/") for name in names.split("\0") if name]
