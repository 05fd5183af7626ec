"""The project's tests: which there are, how each came out, and what that says of a fix. These values are stored."""

import hashlib
from collections.abc import Mapping, Sequence

from msgspec import Struct

_MAX_NAMES = 1000  # of one run
_MAX_NAME_LENGTH = 200
_MAX_LISTED = 8


class FoundSuite(Struct, frozen=True):
    """Some tests that one command runs."""

    command: str  # as a person would type it at the top of the tree
    reports: bool = False  # it is meant to report each test
    added: bool = False  # it names test files that only the revision has
    deleted: bool = False  # it names test files that the revision no longer has


class Survey(Struct, frozen=True):
    """The tests that bear on a revision, and what the revision does to them."""

    suites: tuple[FoundSuite, ...] = ()  # the nearest first
    missing: tuple[str, ...] = ()  # why others cannot be run, in sentences
    edits_tests: bool = False
    rewrites_tests: bool = False  # it takes lines out of them, and does not only add some
    writes_tests: bool | None = None  # it adds lines to them; None in a debate that does not try them without the fix


class SuiteResults(Struct, frozen=True):
    """Each test of one run. A project can have very many, so they are kept as digests, and only some with a name."""

    passed: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()
    skipped: tuple[str, ...] = ()
    names: dict[str, str] = {}

    @classmethod
    def of(cls, results: Mapping[str, str]) -> "SuiteResults":
        """`results` says "passed", "failed" or "skipped" for each name."""
        digests: dict[str, list[str]] = {"failed": [], "skipped": [], "passed": []}
        names: dict[str, str] = {}
        for result, found in digests.items():
            for name in sorted(name for name in results if results[name] == result):
                digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12]
                found.append(digest)
                if len(names) < _MAX_NAMES:
                    names[digest] = name[:_MAX_NAME_LENGTH]
        return cls(tuple(digests["passed"]), tuple(digests["failed"]), tuple(digests["skipped"]), names)


class FixReport(Struct, frozen=True):
    """What the tests said of a revision. A command that reports no single tests stands for them by its name."""

    ran: tuple[str, ...] = ()  # the commands that could judge it
    broken: tuple[str, ...] = ()  # they fail on it, and passed before or are new
    altered: tuple[str, ...] = ()  # the head's tests that it no longer passes, and rewrote or switched off
    replaced: tuple[str, ...] = ()  # the same, where runs show that they pinned the fault
    removed: tuple[str, ...] = ()  # it dropped or skips them, although it passes them
    renamed: tuple[str, ...] = ()  # its code no longer generates them, but as many others that pass
    flaky: tuple[str, ...] = ()
    failed_before: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()  # what could not judge it and why, in sentences
    failing_without: tuple[str, ...] | None = None  # its tests that fail without it; None if that is not known

    def passes(self, ran: str = "") -> str:
        """What a revision that breaks nothing does. A command may still exit 1, for a test that does not count."""
        verb = "breaks no test of" if self.failed_before or self.flaky else "passes"
        return f"{verb} {ran or listed(self.ran)}"

    @property
    def without_the_fix(self) -> list[str]:
        """A sentence on whether the fix has a test that fails without it, if that is known."""
        if self.failing_without is None:
            return []
        if self.failing_without:
            return [f"It has a test that fails without it: {listed(self.failing_without)}."]
        return ["It brings no test that fails without it."]

    @property
    def remarks(self) -> list[str]:
        """All that there is to say beside the result, in sentences."""
        lists = {
            "The revised code does not pass these as the head has them": self.altered,
            "Rewritten, since as the head has them they hold the fault in place": self.replaced,
            "No longer run, although the revised code passes them": self.removed,
            "Generated under other names now": self.renamed,
            "Flaky, and so not counted": self.flaky,
            "Failing before too, and so not counted": self.failed_before,
        }
        named = [f"{what}: {listed(names)}." for what, names in lists.items() if names]
        return [*named, *self.gaps, *self.without_the_fix]


def listed(names: Sequence[str]) -> str:
    shown = ", ".join(f"`{name}`" for name in names[:_MAX_LISTED])
    return f"{shown} and more" if names[_MAX_LISTED:] else shown
