"""The quality benchmark's manifest, and the draw of its everyday cases."""

import builtins
import re
from collections import Counter

import pytest

from bench.quality.__main__ import CASES
from bench.quality.cases import Case, Draw, Manifest, read_json
from bench.quality.draw import with_draw
from git_debate.core.errors import UsageError
from tests.support.world import ROOT

MANIFEST = read_json(CASES, Manifest)
# What code looks like in prose: snake_case, camelCase, or a dotted name.
IDENTIFIER = re.compile(r"\b(?:\w+_\w+|\w*[a-z][A-Z]\w*|[A-Za-z]{2,}(?:\.[A-Za-z]{2,})+)\b")


def names_of(case):
    """A name of two letters, such as sh, is a common word too, and so are Python's own names."""
    file = case.path.rpartition("/")[2] if case.path else ""
    names = {*case.repo.split("/"), file, *IDENTIFIER.findall(case.defect or "")}
    return {name for name in names if len(name) > 2 and not hasattr(builtins, name)}


def test_no_brief_names_a_case():
    names = {name for case in MANIFEST.cases for name in names_of(case)}
    assert {"goldmark", "parseBody", "product_index", "W3CDom.java"} <= names
    named = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, names))})(?!\w)", re.IGNORECASE)
    templates = list((ROOT / "templates/briefs").iterdir())
    assert templates
    assert {path.name: found for path in templates if (found := named.findall(path.read_text()))} == {}


def test_the_manifest_has_five_languages_and_the_whole_of_its_draw():
    assert {case.language for case in MANIFEST.cases if case.defect} == {"Python", "TypeScript", "Go", "Rust", "Java"}
    drawn = Counter(case.repo for case in MANIFEST.cases if case.kind == "everyday")
    assert (drawn.total(), set(drawn)) == (MANIFEST.draw.count, set(MANIFEST.draw.tips))


def test_a_draw_takes_only_everyday_changes_and_can_be_repeated(empty):
    def change(path, lines=50):
        return empty.commit({path: "x = 1\n" * lines})

    base, head, fix = change("first.py"), change("known.py"), change("fix.py")
    for path, lines in [("tiny.py", 39), ("huge.py", 401), ("tests/helper.py", 50), ("notes.md", 50)]:
        change(path, lines)
    everyday = {change("least.py", 40), change("most.py", 400), change("a.py"), change("b.py")}
    known = Case(id="k", repo="o/repo", language="Python", kind="regression", base=base, head=head, fix=fix)
    manifest = Manifest(cases=[known])

    def heads(manifest, **settings):
        drawn = with_draw(manifest, empty.root, Draw(**{"seed": 1, "count": 4, "window": 10} | settings))
        assert drawn.cases[0] == known
        return [case.head for case in drawn.cases[1:]]

    first = heads(manifest)
    assert set(first) == everyday
    assert first != heads(manifest, seed=2) or first != heads(manifest, seed=3)
    with pytest.raises(UsageError, match="Only 4 changes fit"):
        heads(manifest, count=5)
    recorded = with_draw(manifest, empty.root, Draw(seed=1, count=4, window=10))
    change("later.py")
    assert heads(recorded) == first
