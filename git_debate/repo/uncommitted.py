"""The index and the work tree, as trees."""

from msgspec import Struct, field
from msgspec.structs import replace

from git_debate.core.errors import UsageError
from git_debate.core.text import shown_path
from git_debate.repo.diffs import DEBATE_FOLDER
from git_debate.repo.git import Repository
from git_debate.repo.snapshots import nul_ended, private_index

_FIELDS_BEFORE_PATH = {"1": 8, "u": 10, "?": 1}


class Status(Struct):
    staged: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)  # in the work tree, untracked files included
    deleted: list[str] = field(default_factory=list)
    unmerged: list[str] = field(default_factory=list)
    nested: list[str] = field(default_factory=list)  # repositories inside this one, with work that it cannot record

    @property
    def dirty(self) -> bool:
        return bool(self.staged or self.edited or self.deleted or self.unmerged)


def read_status(repo: Repository, paths: tuple[str, ...] = ()) -> Status:
    git = repo.git.with_user_attributes()
    output = replace(git, env={**git.env, "GIT_INDEX_FILE": str(repo.index)}).text(
        "status", "--porcelain=v2", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=none",
        "--", *paths,
    )  # fmt: skip
    status = Status()
    for record in output.split("\0"):
        if record[:1] in _FIELDS_BEFORE_PATH:
            *fields, path = record.split(" ", _FIELDS_BEFORE_PATH[record[0]])
            if not path.startswith(f"{DEBATE_FOLDER}/"):
                _note(status, fields, path)
    return status


def _note(status: Status, fields: list[str], path: str) -> None:
    if fields[0] == "u":
        status.unmerged.append(path)
    elif fields[0] == "?":
        (status.nested if path.endswith("/") else status.edited).append(path)
    else:
        in_index, in_tree, submodule = fields[1][0], fields[1][1], fields[2]
        if in_index != ".":
            status.staged.append(path)
        if submodule[2:] != "..":
            status.nested.append(f"{path}/")
        if in_tree == "D":
            status.deleted.append(path)
        elif in_tree != "." and not (in_tree == "M" and submodule.startswith("S.")):
            status.edited.append(path)


def listed(paths: list[str]) -> str:
    return ", ".join(map(shown_path, paths[:5])) + (f" and {len(paths) - 5:,} more" if paths[5:] else "")


def write_tree(repo: Repository, status: Status, staged_only: bool) -> str:
    if status.unmerged:
        raise UsageError(
            f"There are unmerged paths: {listed(status.unmerged)}.",
            "Resolve the conflicts and `git add` the files, then review again.",
        )
    with private_index(repo, copy=True) as git:
        # Not `add -A`, which fails on a nested repository without commits and outside a sparse checkout's cone.
        if status.deleted and not staged_only:
            git.run("update-index", "--force-remove", "-z", "--stdin", stdin=nul_ended(status.deleted))
        if status.edited and not staged_only:
            git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=nul_ended(status.edited))
        return git.text("write-tree")
