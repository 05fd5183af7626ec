"""Drawing everyday merged changes at random, so that nobody picks the cases."""

import random
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from bench.quality.cases import Case, Draw, Manifest, find_clone, git
from git_debate.core.errors import UsageError

LANGUAGE = "Python"
# The rule is written out here, since a draw must come out the same when the tool's own idea of a test changes.
_NOT_SOURCE = {"test", "tests", "doc", "docs", "examples", "benchmark", "benchmarks"}


def with_draw(manifest: Manifest, clones: Path, draw: Draw) -> Manifest:
    """The manifest with this draw in place of its everyday cases. Tips that it has recorded are used again."""
    chosen = [case for case in manifest.cases if case.kind != "everyday"]
    projects = {case.repo: find_clone(clones, case) for case in chosen if case.language == LANGUAGE}
    recorded = manifest.draw.tips if manifest.draw else {}
    tips = {repo: recorded.get(repo) or git(clone, "rev-parse", "HEAD") for repo, clone in sorted(projects.items())}
    chance = random.Random(draw.seed)
    queues = []
    for repo, tip in tips.items():
        recent = git(projects[repo], "rev-list", "--first-parent", "--min-parents=1", f"-{draw.window}", tip).split()
        chance.shuffle(recent)
        taken = _commits_of(projects[repo], [case for case in chosen if case.repo == repo])
        queues.append(_eligible(projects[repo], repo, recent, taken, draw))
    chance.shuffle(queues)
    in_turn = filter(None, chain.from_iterable(zip_longest(*queues)))
    drawn = list(islice(in_turn, draw.count))
    if len(drawn) < draw.count:
        raise UsageError(f"Only {len(drawn)} changes fit the draw.", "Lower --count, or widen --window.")
    numbered = [replace(case, id=f"e{number:02}") for number, case in enumerate(drawn, 1)]
    return replace(manifest, draw=replace(draw, tips=tips), cases=chosen + numbered)


def _commits_of(clone: Path, cases: Sequence[Case]) -> set[str]:
    changes = (git(clone, "rev-list", f"{case.base}..{case.head}").split() for case in cases)
    return {*chain.from_iterable(changes), *(case.fix for case in cases if case.fix)}


def _eligible(clone: Path, repo: str, commits: Sequence[str], taken: set[str], draw: Draw) -> Iterator[Case]:
    for head in commits:
        base = git(clone, "rev-parse", f"{head}^")
        numstat = git(clone, "diff-tree", "-r", "-z", "--numstat", "--no-renames", base, head)
        files = [row.split("\t", 2) for row in numstat.split("\0") if row]
        lines = sum(int(added) + int(removed) for added, removed, _ in files if added != "-")
        if not draw.min_lines <= lines <= draw.max_lines:
            continue
        if not any(_is_source(path) for _, _, path in files):
            continue
        if taken.isdisjoint(git(clone, "rev-list", f"{base}..{head}").split()):
            yield Case(id="e", repo=repo, language=LANGUAGE, kind="everyday", base=base, head=head, changed_lines=lines)


def _is_source(path: str) -> bool:
    file = PurePosixPath(path)
    is_scaffolding = file.name.startswith("test") or file.name in ("conftest.py", "runtests.py", "setup.py")
    return file.suffix == ".py" and not is_scaffolding and _NOT_SOURCE.isdisjoint(file.parent.parts)
