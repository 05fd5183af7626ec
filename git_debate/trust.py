"""What the user has allowed a repository to run. It is kept in the git directory, where no commit can reach."""

import hashlib
import os
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.core.topic import Topic
from git_debate.files import write_atomically
from git_debate.repo.git import Repository


def seal(name: str, content: bytes) -> str:
    return hashlib.sha256(os.fsencode(name) + b"\0" + content.replace(b"\r\n", b"\n")).hexdigest()


def seals(repo: Repository) -> set[str]:
    path = repo.state_dir / "trusted"
    return set(path.read_text().split()) if path.is_file() else set()


def grant(repo: Repository, new: Iterable[str], files: Sequence[str]) -> None:
    """Trust these seals, and these files as the work tree now has them."""
    found = [seal(_name(repo, file), content) for file in files if (content := _on_disk(repo, file)) is not None]
    repo.state_dir.mkdir(exist_ok=True)
    write_atomically(repo.state_dir / "trusted", "\n".join(sorted({*seals(repo), *new, *found})).encode())


def named_files(repo: Repository, commands: Sequence[Sequence[str]]) -> tuple[str, ...]:
    """The words that may be files of the repository: a program, which is absolute, or an argument such as a script."""
    arguments = [argument for command in commands for argument in command[1:]]
    # Also inside a shell's script or an option's value, and as a Python module.
    inner = [word for argument in arguments for word in re.findall(r"[^\s=;&|<>()'\"]+", argument)]
    modules = [name.replace(".", "/") for flag, name in pairwise(inner) if flag == "-m"]
    named = [*arguments, *inner, *(m + end for m in modules for end in (".py", "/__init__.py", "/__main__.py"))]
    words = [word for word in named if word and not word.startswith(("/", "-"))]
    programs = [command[0] for command in commands if command[0].startswith(f"{repo.top}/")]
    return tuple(dict.fromkeys([*programs, *map(os.path.normpath, words)]))


def require_sealed(repo: Repository, topic: Topic) -> None:
    """Trusting `cmd:./review.sh` would mean little if the next branch checked out could rewrite review.sh."""
    _require_none_from_a_pull_request(repo, topic)
    trusted = seals(repo)
    for file in topic.sealed:
        # A program is run from the work tree. Its arguments are looked up in the scratch checkout.
        content = _on_disk(repo, file) if os.path.isabs(file) else repo.files(file, topic.change.head)[0]
        if content is not None and seal(_name(repo, file), content) not in trusted:
            raise UsageError(
                f"A command in .debate.toml uses {one_line(_name(repo, file), 80)}, which is not as it was trusted.",
                "Check out that version and read it, then run `git debate trust`.",
            )


def _require_none_from_a_pull_request(repo: Repository, topic: Topic) -> None:
    """A seat's command runs outside the sandbox, whoever named it. No trust makes the head's files fit for that."""
    change = topic.change
    if not change.pull:
        return
    # A debate that was adopted from a CI job may come without the tip.
    tip = change.pull.base_tip if repo.commits_among([change.pull.base_tip]) else change.base
    for file in named_files(repo, [seat.argv for seat in topic.seats if seat.argv]):
        name = _name(repo, file)
        approved, before, after = (_as_text(each) for each in repo.files(name, tip, change.base, change.head))
        if os.path.isabs(file):
            is_the_heads = before != after and _as_text(_on_disk(repo, file)) not in (None, approved, before)
            way_out = "Check out the base branch, or choose another seat."
        else:
            is_the_heads = after not in (None, approved)
            way_out = "Have it rebased if it is only behind, or choose a seat whose files are outside the repository."
        if is_the_heads:
            cause = f"A seat's command uses {one_line(name, 80)}, and the pull request has another version of it."
            raise UsageError(cause, way_out)


def _as_text(content: bytes | None) -> bytes | None:
    return content and content.replace(b"\r\n", b"\n")


def _name(repo: Repository, file: str) -> str:
    return file.removeprefix(f"{repo.top}/")


def _on_disk(repo: Repository, file: str) -> bytes | None:
    path = repo.top / file
    if not os.path.isabs(file) and os.path.islink(path):
        return os.fsencode(os.readlink(path))  # as git stores it
    return path.read_bytes() if os.path.isfile(path) else None
