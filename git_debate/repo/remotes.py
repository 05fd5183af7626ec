"""A CI checkout and its remote: fetching a pull request as objects, and moving revisions between runs."""

import base64
import os
import re
from pathlib import Path

from msgspec.structs import replace

from git_debate.core.errors import UsageError
from git_debate.files import temporary_folder
from git_debate.repo.git import Git, Repository


def holds_credentials(repo: Repository) -> bool:
    headers = repo.git.ask("config", "--get-regexp", r"^http\.(.*\.)?extraheader$") or ""
    return "authorization" in headers.lower() or bool(
        re.match(r"https?://[^/]*@", repo.git.ask("remote", "get-url", "origin") or "")
    )


def signed_in(repo: Repository, server: str, token: str) -> Git:
    """The token goes through the environment, so that no file and no command line holds it.

    Git would go on sending it to wherever the server redirects, so no redirect is followed.
    """
    return replace(repo.git, env={**repo.git.env, **_sign_in(server, token)})


def clone(folder: Path, server: str, repository: str, branch: str, token: str) -> None:
    git = Git(folder, {**_sign_in(server, token), "GIT_LFS_SKIP_SMUDGE": "1"})
    git.run("clone", "-q", "--single-branch", f"--branch={branch}", f"{server}/{repository}.git", ".")


def _sign_in(server: str, token: str) -> dict[str, str]:
    secret = base64.b64encode(f"x-access-token:{token}".encode()).decode()
    return {
        "GIT_CONFIG_COUNT": "2",
        "GIT_CONFIG_KEY_0": f"http.{server.rstrip('/')}/.extraheader",
        "GIT_CONFIG_VALUE_0": f"Authorization: Basic {secret}",
        "GIT_CONFIG_KEY_1": f"http.{server.rstrip('/')}/.followRedirects",
        "GIT_CONFIG_VALUE_1": "false",
    }


def fetch_pull(git: Git, base_branch: str, head: str) -> tuple[str, str]:
    """Gives the base's tip and the merge base. Short of the whole history, git may find a wrong one or none."""
    deepen = ["--unshallow"] if git.text("rev-parse", "--is-shallow-repository") == "true" else []
    git.run("fetch", "-q", "--no-tags", "--no-recurse-submodules", *deepen, "origin", f"refs/heads/{base_branch}", head)
    base = git.text("rev-parse", "--verify", "FETCH_HEAD")  # the first of those that were fetched
    if not (merge_base := git.ask("merge-base", base, head)):
        raise UsageError("The pull request shares no history with its base.", "Rebase it on the base branch.")
    return base, merge_base


def changed_paths(repo: Repository, base: str, head: str) -> list[str]:
    listed = repo.git.run("diff-tree", "-r", "-z", "--name-only", "--ignore-submodules=none", base, head)
    return [os.fsdecode(path) for path in listed.split(b"\0")[:-1]]


def checked_out(repo: Repository) -> str:
    return repo.git.ask("symbolic-ref", "-q", "--short", "HEAD") or repo.git.text("rev-parse", "HEAD")


def check_out(repo: Repository, name: str) -> None:
    """Without force: git refuses where it would lose an edit."""
    git = replace(repo.git, env={**repo.git.env, "GIT_LFS_SKIP_SMUDGE": "1"})
    git.run("checkout", "-q", "--no-recurse-submodules", name, "--")


def write_bundle(repo: Repository, debate_id: str, head: str, path: Path) -> None:
    """A bundle needs a ref, so that is made in a throwaway repository which borrows the objects."""
    latest = repo.kept.latest(debate_id)
    assert latest
    ref = f"refs/debate/{debate_id}"
    with temporary_folder() as folder:
        git = Git(folder, {"GIT_DIR": str(folder)})
        git.run("init", "-q", "--bare", "--template=", f"--object-format={repo.object_format}")
        (folder / "objects/info/alternates").write_bytes(os.fsencode(repo.common_dir / "objects") + b"\n")
        git.run("update-ref", ref, latest)
        git.run("bundle", "create", "-q", os.fspath(path.absolute()), ref, f"^{head}")


def read_bundle(repo: Repository, debate_id: str, path: Path) -> None:
    latest = repo.git.text("bundle", "unbundle", os.fspath(path)).split()[0]
    repo.kept.keep(debate_id, latest)


def push_branch(git: Git, commit: str, branch: str) -> None:
    git.run("push", "-q", "--no-recurse-submodules", "origin", f"{commit}:refs/heads/{branch}")
