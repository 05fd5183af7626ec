"""Which of the project's tests bear on a revision. The commands come from the head's files, never the revision's."""

import shlex
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from git_debate.core.coverage import ABSENT
from git_debate.core.diffs import is_test
from git_debate.core.replay import Surveying
from git_debate.core.suites import FoundSuite, Survey
from git_debate.core.topic import Subproject
from git_debate.languages import LANGUAGES, paths_by_subproject
from git_debate.languages.base import REPORTS_VARIABLE, Files, Suite
from git_debate.repo.git import Repository
from git_debate.repo.tree_files import TreeFiles
from git_debate.repo.versions import steps_between


class Runnable(Struct, frozen=True):
    found: FoundSuite  # nothing in it is masked yet
    script: str  # to be run at the top of the tree
    subproject: Subproject
    path: str  # a changed file of that subproject


class _WithOtherTests:
    """The head's files, with the test files that a revision adds and without those that it deletes."""

    def __init__(self, head: Files, revision: Files, added: Collection[str], deleted: Collection[str]) -> None:
        self._head = head
        self._revision = revision
        self._added = added
        self.top: Path = head.top
        self.paths = frozenset({*head.paths, *added}).difference(deleted)

    def text(self, path: str) -> str:
        return (self._revision if path in self._added else self._head).text(path)


class Surveyor:
    def __init__(self, repo: Repository, wanted: Surveying, changed: Sequence[str]) -> None:
        """`changed` are the files of the change that is revised."""
        self._repo = repo
        self._wanted = wanted
        steps = steps_between(repo, wanted.head, wanted.revision)
        self._changed = list(dict.fromkeys([*steps, *changed]))
        self._added = [path for path, (old, _) in steps.items() if old == ABSENT and is_test(path)]
        deleted = [path for path, (_, new) in steps.items() if new == ABSENT and is_test(path)]
        self._head = TreeFiles(repo, wanted.head)
        revision = TreeFiles(repo, wanted.revision)
        self._with_added = _WithOtherTests(self._head, revision, self._added, ())
        self._without_deleted = _WithOtherTests(self._head, revision, (), deleted)

    def edits(self, crossed: str) -> Survey:
        """What the revision does to the tests, with no suites. `crossed` is its code with the head's tests."""
        revision = self._wanted.revision
        counts = self._repo.git.text("diff-tree", "-r", "--numstat", "--no-renames", crossed, revision)
        rows = [line.split("\t") for line in counts.split("\n") if line]
        return Survey(
            edits_tests=crossed != revision,
            rewrites_tests=any(removed != "0" for _, removed, *_ in rows),
            writes_tests=any(added != "0" for added, *_ in rows),
        )

    @property
    def missing(self) -> list[str]:
        return self._found[1]

    @property
    def suites(self) -> list[Runnable]:
        return self._found[0]

    @cached_property
    def _found(self) -> tuple[list[Runnable], list[str]]:
        """Every subproject's nearest tests come before any that has all of its tests run."""
        near: list[Runnable] = []
        whole: list[Runnable] = []
        missing = []
        # The revision's own files are the first, and so are their subprojects.
        for subproject, paths in paths_by_subproject(self._with_added, self._changed).items():
            suites = self._suites_of(subproject, paths)
            if suites and (why := LANGUAGES[subproject.language].missing(self._with_added, subproject)):
                missing.append(why)
            else:
                near += suites[:-1]
                whole += suites[-1:]
        if not (whole or missing):
            missing.append("No tests were found for the changed files.")
        return [*near, *whole], list(dict.fromkeys(missing))

    def _suites_of(self, subproject: Subproject, own: Sequence[str]) -> list[Runnable]:
        language = LANGUAGES[subproject.language]
        added = [path for path in own if path in self._added]
        old = [path for path in own if path not in self._added]
        of_the_head = language.suites(self._head, subproject, old)
        remaining = language.suites(self._without_deleted, subproject, old)
        found = []
        for suite in of_the_head:
            deleted = suite not in remaining and suite != of_the_head[-1]
            found.append(_runnable(suite, subproject, own[0], deleted=deleted))
        of_the_added = language.suites(self._with_added, subproject, added) if added else []
        # Wider suites take in the added tests anyway, by the head's commands.
        new = [suite for suite in of_the_added[:1] if suite not in of_the_head]
        return [*found[:-1], *(_runnable(suite, subproject, own[0], added=True) for suite in new), *found[-1:]]


def _runnable(suite: Suite, subproject: Subproject, path: str, added: bool = False, deleted: bool = False) -> Runnable:
    command, script = suite.command, suite.script
    if subproject.folder:
        folder = shlex.quote(subproject.folder)
        command = f"cd {folder} && {command}"
        script = f"cd -- {folder} || exit\n{script}"
    return Runnable(FoundSuite(command, REPORTS_VARIABLE in script, added, deleted), script, subproject, path)
