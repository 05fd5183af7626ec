"""A project's review rules and its own templates, in the version that may judge this change."""

import posixpath
from collections.abc import Iterable, Sequence
from pathlib import Path

from git_debate import trust
from git_debate.config.parse import as_text
from git_debate.core.errors import UsageError
from git_debate.core.limits import MAX_RULES_BYTES
from git_debate.core.text import decoded, shown_path
from git_debate.core.topic import Change, Rule
from git_debate.repo.git import Repository
from git_debate.repo.trees import listed

RULE_FILES = ("REVIEW.md", "AGENTS.md")


class Guidance:
    def __init__(self, repo: Repository, change: Change) -> None:
        self._repo, self._change = repo, change
        self.notices: list[str] = []

    def rules(self, configured: Sequence[Rule]) -> tuple[Rule, ...]:
        """A file's rules hold in its folder and below."""
        changed = [file.path for file in self._change.files if not file.skipped]
        folders = sorted(
            {path[:end] for path in changed for end in range(len(path)) if not end or path[end - 1] == "/"}
        )
        found = []
        for path, data in self._versions([folder + name for folder in folders for name in RULE_FILES]):
            folder = posixpath.dirname(path)
            if text := self._shortened(path, data).strip():
                found.append(Rule(path, text, (f"{folder}/",) if folder else ()))
        return (*found, *(rule for rule in configured if _concerns(rule, changed)))

    def templates(self, folder: str, names: Iterable[str]) -> dict[str, str]:
        paths = {posixpath.normpath(f"{folder}/{name}"): name for name in names}
        return {paths[path]: as_text(path, data, MAX_RULES_BYTES) for path, data in self._versions(list(paths))}

    def _shortened(self, path: str, data: bytes) -> str:
        if len(data) > MAX_RULES_BYTES:  # AGENTS.md is written for other readers too, so its length is no error
            self.notices.append(f"Only the first {MAX_RULES_BYTES:,} bytes of {shown_path(path)} go into the briefs.")
        return (decoded(data) or "")[:MAX_RULES_BYTES].replace("\r\n", "\n")

    def _versions(self, paths: Sequence[str]) -> list[tuple[str, bytes]]:
        """The work tree's, unless the change alters the file and the user has not trusted the new one.

        For a pull request they are the base branch's, whatever is checked out or trusted.
        """
        repo, change, found = self._repo, self._change, []
        if change.pull:
            in_base = repo.blobs([f"{change.pull.base_tip}:{path}" for path in paths], follow_links=True)
            return [(path, data) for path, data in zip(paths, in_base, strict=True) if data is not None]
        committed = repo.blobs(
            [f"{end}:{path}" for path in paths for end in (change.base, change.head)], follow_links=True
        )
        for path, old, new in zip(paths, committed[::2], committed[1::2], strict=True):
            here = _on_disk(repo.top / path)
            if old == new:
                data = old if here is None else here
            elif new is not None and trust.seal(path, new) in trust.seals(repo):
                data = new
            else:
                data = old
                self.notices.append(
                    f"This change alters {shown_path(path)}, so the base's version applies until `git debate trust`."
                )
            found += [] if data is None else [(path, data)]
        return found


def _on_disk(path: Path) -> bytes | None:
    # A link could lead to a file of the user's that is in no commit.
    if path.resolve() != path or not path.is_file():
        return None
    with path.open("rb") as file:
        return file.read(20 * MAX_RULES_BYTES)


def _concerns(rule: Rule, changed: Sequence[str]) -> bool:
    from pathspec import GitIgnoreSpec

    return not rule.paths or any(GitIgnoreSpec.from_lines(rule.paths).match_files(changed))


def own_templates(folder: Path, names: Iterable[str]) -> dict[str, str]:
    if not folder.is_dir():
        raise UsageError(f"The templates folder {folder} does not exist.", "Make it, or remove the setting.")
    paths = {name: folder / name for name in names}
    return {name: as_text(str(p), p.read_bytes(), MAX_RULES_BYTES) for name, p in paths.items() if p.is_file()}


def seals_of_guidance(repo: Repository, templates: str | None) -> dict[str, str]:
    """Each rules file and template as the work tree now has it."""
    patterns = [*(f":(glob)**/{name}" for name in RULE_FILES), *([f":(literal){templates}"] if templates else [])]
    files = {path: repo.top / path for path in listed(repo, patterns)}
    return {path: trust.seal(path, file.read_bytes()) for path, file in files.items() if file.is_file()}
