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

# Among the seals, it says that the checked-out settings and rules apply, whatever a change does to them.
CHECKOUT_RULES = "checkout-rules"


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
    trusted = seals(repo)
    for file in topic.sealed:
        # A program is run from the work tree. Its arguments are looked up in the scratch checkout.
        content = _on_disk(repo, file) if os.path.isabs(file) else repo.files(file, topic.change.head)[0]
        if content is not None and seal(_name(repo, file), content) not in trusted:
            raise UsageError(
                f"A command in .debate.toml uses {one_line(_name(repo, file), 80)}, which is not as it was trusted.",
                "Check out that version and read it, then run `git debate trust`.",
            )


def _name(repo: Repository, file: str) -> str:
    return file.removeprefix(f"{repo.top}/")


def _on_disk(repo: Repository, file: str) -> bytes | None:
    path = repo.top / file
    if not os.path.isabs(file) and os.path.islink(path):
        return os.fsencode(os.readlink(path))  # as git stores it
    return path.read_bytes() if os.path.isfile(path) else None
