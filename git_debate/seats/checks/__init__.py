"""The `checks` seat: static analysis of what a change introduced. It speaks the debate's grammar, and is no model."""

import time
from collections.abc import Iterable, Sequence

from git_debate.core.coverage import is_source, none_vouches
from git_debate.core.text import count, one_line, place, shown_path
from git_debate.core.topic import Analyser, Role, Severity
from git_debate.core.values import Objection, State
from git_debate.seats.base import Call, Reply
from git_debate.seats.checks.data import Data
from git_debate.seats.checks.external import External
from git_debate.seats.checks.findings import Checker, Finding, Tree, gist, introduced
from git_debate.seats.checks.leftovers import Leftovers
from git_debate.seats.checks.linters import Detected
from git_debate.seats.checks.python import Ruff
from git_debate.secrets import masked

_NO_MODEL = "Static analysis; no model wrote this."
_MAX_MINOR = 10


class Checks:
    def __init__(self, analysers: Sequence[Analyser]) -> None:
        self._external = [External(analyser) for analyser in analysers]

    def answer(self, call: Call) -> Reply:
        standing = [objection for objection in call.ask.sees.objections if objection.stands]
        if call.ask.role is Role.AUTHOR and not any(objection.blocker for objection in standing):
            return Reply(
                f"{_NO_MODEL} It has no case to make for the change, and will apply what safe fixes there are."
            )
        deadline = time.monotonic() + call.timeout
        with call.base_checkout() as root:
            base = Tree(root, call.env_keeping(), deadline, call.stop)
            head = Tree(call.checkout, base.env, deadline, call.stop, base)
            # An analyser of the user's takes the place of the linter whose name it has.
            named = {analyser.name for analyser in self._external}
            deleted = [file.path for file in call.files if file.status == "D"]
            detected = [Detected(linter, base, head, deleted) for linter in call.linters if linter.name not in named]
            return _Turn(self._external, detected).answer(call, base, head, standing)


class _Turn:
    def __init__(self, external: Sequence[External], detected: Sequence[Detected]) -> None:
        self._external = external
        self._detected = detected
        # Every file is searched for leftovers, which is no analysis of it. Only these count as coverage.
        self._analysers: list[Checker] = [Ruff(), Data(), *external, *detected]
        self._all: list[Checker] = [*self._analysers, Leftovers()]

    def answer(self, call: Call, base: Tree, head: Tree, standing: list[Objection]) -> Reply:
        old, new = _paths(call)
        before = self._analyse(base, old, new)
        if call.ask.role is Role.AUTHOR:
            return self._revise(call, head, before, standing)
        return self._review(call, head, before, self._readers(call, base, head, before))

    def _analyse(self, tree: Tree, paths: Sequence[str], others: Sequence[str]) -> list[Finding]:
        """`paths` are the changed files as this tree names them, and `others` as the other tree does."""
        files = [path for path in paths if tree.regular(path)]
        found = []
        for checker in self._all:
            found += checker.findings(tree, [path for path in files if checker.covers(tree, path)])
        for analyser in self._external:
            found += analyser.of_the_project(tree, paths, others)
        return found

    def _introduced(self, call: Call, head: Tree, before: Sequence[Finding]) -> list[Finding]:
        old_paths, new_paths = _paths(call)
        after = self._analyse(head, new_paths, old_paths)
        new = introduced(before, after, {file.old_path: file.path for file in call.files if file.old_path})
        for analyser in self._external:
            analyser.require_accounted_for(new)
        new = [finding for finding in new if not finding.unread]
        # A conflict marker is the whole story of the syntax error that it causes.
        conflicted = {finding.path for finding in new if "conflict marker" in finding.title}
        new = [f for f in new if f.path not in conflicted or f.analyser not in (Ruff.name, Data.name)]
        # The ledger makes one objection of twins, so the second would never be paired with one.
        new = list({(f.path, f.line, gist(_title(f))): f for f in new}.values())
        return sorted(new, key=lambda finding: (finding.severity.rank, finding.path, finding.line))

    def _readers(self, call: Call, base: Tree, head: Tree, before: Sequence[Finding]) -> dict[str, list[str]]:
        """For each changed file, the names of the analysers that read it."""
        files = [file for file in call.files if not file.skipped]
        readers: dict[str, list[str]] = {}
        for file in files:
            if file.held_in:
                readers[file.path] = []  # the checkout has only a pointer to it
                continue
            tree = base if file.status == "D" else head
            old_path = file.old_path or file.path
            failed = {finding.analyser for finding in before if finding.path == old_path and finding.unparsed}
            readers[file.path] = [
                checker.name for checker in self._analysers if _reads(checker, tree, file.path, checker.name in failed)
            ]
        uncovered = {path for path, names in readers.items() if not names}
        # Line counts cannot tell that a file is blank. If blank ones were all that it could read, it read nothing.
        blank = {f.path for f in files if f.status != "D" and head.regular(f.path) and not head.text(f.path).strip()}
        rest = [file for file in files if file.path not in blank]
        if any(map(is_source, uncovered)) and none_vouches(rest, uncovered) and not none_vouches(files, uncovered):
            readers |= {path: [] for path in blank}
        return readers

    def _review(self, call: Call, head: Tree, before: Sequence[Finding], readers: dict[str, list[str]]) -> Reply:
        known = [objection for objection in call.ask.sees.objections if objection.state is not State.RESOLVED]
        reported, new = _pair(known, self._introduced(call, head, before))
        blockers = [finding for finding in new if finding.severity is not Severity.MINOR]
        is_first_look = call.ask.round == 1 and not call.ask.silent
        minor = [finding for finding in new if finding.severity is Severity.MINOR and is_first_look]
        raised = blockers + minor[:_MAX_MINOR]

        uncovered = tuple(path for path, names in readers.items() if not names)
        compared = count(len(readers) - len(uncovered), "file")
        failed = [linter for linter in self._detected if linter.problem]
        notes = tuple(f"The project's {linter.name} could not be used: {masked(linter.problem)}" for linter in failed)
        parts = [f"{_NO_MODEL} It compared {compared} before and after the change."]
        for name in dict.fromkeys(checker.name for checker in self._analysers):
            if paths := [path for path, names in readers.items() if name in names]:
                parts.append(f"The {name} check covers {_listed(paths)}.")
        if uncovered:
            parts.append(f"No analyser covers {_listed(uncovered)}.")
        # The silence of a linter that could not work closes nothing.
        unheard = {o.id for o in known for linter in failed if o.claim.title.endswith(f"({linter.name})")}
        parts += [_closing(o, o.id in reported) for o in known if o.blocker and o.stands and o.id not in unheard]
        parts += map(_objection, raised)
        if len(blockers + minor) > len(raised):
            parts.append(f"It left out {count(len(blockers + minor) - len(raised), 'further finding')}.")
        blocking = len(blockers) + sum(o.blocker and o.stands and o.id in {*reported, *unheard} for o in known)
        verdict = f"DISAGREE — {count(blocking, 'blocking finding')}" if blocking else "AGREE — no blocking finding"
        return Reply("\n\n".join([*parts, f"VERDICT: {verdict}"]), uncovered=uncovered, notes=notes)

    def _revise(self, call: Call, head: Tree, before: Sequence[Finding], standing: list[Objection]) -> Reply:
        paired, _ = _pair(standing, self._introduced(call, head, before))
        blockers = [objection for objection in standing if objection.blocker]
        targets = {objection.id: paired[objection.id] for objection in blockers if objection.id in paired}
        remaining = targets
        if call.ask.may_edit and targets:
            for checker in self._all:
                checker.fix(head, [finding for finding in targets.values() if finding.analyser == checker.name])
            remaining, _ = _pair([o for o in standing if o.id in targets], self._introduced(call, head, before))
        answers = [
            f"{objection.id}: revise — applied the safe fix that {targets[objection.id].analyser} offers"
            if objection.id in targets and objection.id not in remaining
            else f"{objection.id}: concede — {'there is no safe fix' if call.ask.may_edit else 'revising is off'}"
            for objection in blockers
        ]
        return Reply("\n\n".join([_NO_MODEL, *answers]))


def _paths(call: Call) -> tuple[list[str], list[str]]:
    """The changed files under their names in the base, and in the head."""
    files = [file for file in call.files if not (file.skipped or file.held_in)]
    return [file.old_path or file.path for file in files], [file.path for file in files]


def _reads(checker: Checker, tree: Tree, path: str, failed_before: bool) -> bool:
    """A file that did not parse before and still does not is not objected to, and has not been read either."""
    if not (tree.regular(path) and checker.covers(tree, path)):
        return False
    return not (failed_before and any(finding.unparsed for finding in checker.findings(tree, [path])))


def _title(finding: Finding) -> str:
    return one_line(masked(finding.title), 250)


def _quote(finding: Finding) -> str:
    return one_line(masked(finding.source, path=finding.path), 200)


def _pair(objections: Iterable[Objection], findings: Sequence[Finding]) -> tuple[dict[str, Finding], list[Finding]]:
    """The finding behind each objection that still has one, and the findings that nobody has raised."""
    paired: dict[str, Finding] = {}
    rest: dict[tuple[str | None, str], list[Finding]] = {}
    for finding in findings:
        rest.setdefault((finding.path, gist(_title(finding))), []).append(finding)
    waiting = list(objections)
    for exact in (True, False):
        for objection in waiting:
            claim = objection.claim
            alike = rest.get((claim.path, gist(claim.title)), [])
            match = next((f for f in alike if not exact or _quote(f) == claim.quote), None)
            if match and objection.id not in paired:
                paired[objection.id] = match
                alike.remove(match)
    unraised = {id(finding) for alike in rest.values() for finding in alike}
    return paired, [finding for finding in findings if id(finding) in unraised]


def _closing(objection: Objection, still_reported: bool) -> str:
    if still_reported:
        return f"{objection.id}: upheld — the analyser still reports it"
    return f"{objection.id}: resolved — the analyser no longer reports it"


def _objection(finding: Finding) -> str:
    lines = [f"[{finding.severity}] `{place(finding.path, finding.line)}` — {_title(finding)}"]
    if finding.source:
        lines.append(f"> {_quote(finding)}")
    if finding.detail:
        lines.append(f"Detail: {one_line(masked(finding.detail), 300)}")
    return "\n".join(lines)


def _listed(paths: Sequence[str]) -> str:
    return ", ".join(f"`{shown_path(path)}`" for path in paths[:20]) + (
        f" and {len(paths) - 20} more" * (len(paths) > 20)
    )
