"""One commit's code with the tests of another."""

import json

import pytest

from tests.support.toolchains import equip
from tests.support.world import AGREE, BLOCKER, BUGGY, DISAGREE, FIXED, GUARDED

MAKEFILE = "CFLAGS := {flags}\n\ncheck: all\n\t{check}\n\nall:\n\t@echo $(CFLAGS)\n"


def package(**scripts):
    return json.dumps({"scripts": scripts})


@pytest.mark.parametrize(
    ("head", "revised", "seen"),
    [
        ({"tests/a.sh": "old"}, {"tests/a.sh": "new"}, ["old"]),
        ({"tests/a.sh": "old"}, {"tests/a.sh": None, "tests/a.sh/b": "new"}, ["old"]),
        ({"pkg/testdata/a.golden": "old"}, {"pkg/testdata/a.golden": "new"}, ["old"]),
        ({}, {"api_spec.py": "kept", "api.spec.ts": "new"}, ["kept"]),
        ({}, {"CMakeLists.txt": "add_executable(t tests/a.c)", "tests/a.c": "kept", "tests/b.c": "new"}, ["kept"]),
        ({}, {"Cargo.toml": '[[test]]\nname = "a"\n', "tests/a.rs": "// kept", "tests/b.rs": "// new"}, ["kept"]),
        ({}, {"pytest.ini": "new", "conftest.py": "new"}, []),
        ({"package.json": package(test="old")}, {"package.json": package(test="new", build="kept")}, ["old", "kept"]),
        ({"package.json": '{"jest": "old"}'}, {"package.json": '{"jest": "new", "main": "kept"}'}, ["old", "kept"]),
        ({"package.json": package(test="npm run unit", unit="old")}, {"package.json": package(unit="new")}, ["old"]),
        ({"package.json": package(test="node bin/c.js"), "bin/c.js": "old"}, {"bin/c.js": "new"}, ["old"]),
        ({"ci/go.sh": "old", "lib.sh": ""}, {"ci/go.sh": "new", "lib.sh": "kept"}, ["old", "kept"]),
        ({"fixtures/out.txt": "old"}, {"fixtures/out.txt": "new", "fixtures/load.py": "kept"}, ["old", "kept"]),
        (
            {"pyproject.toml": "[tool.pytest.ini_options]\naddopts = 'old'\n"},
            {"pyproject.toml": "[tool]\npytest.ini_options.addopts = 'new'\n[project]\nname = 'kept'\n"},
            ["old", "kept"],
        ),
        ({}, {"setup.cfg": "[tool:pytest]\n\naddopts = new\n[metadata]\nname = kept\n"}, ["kept"]),
        (
            {"Makefile": MAKEFILE.format(flags="-O", check="old")},
            {"Makefile": MAKEFILE.format(flags="kept", check="new")},
            ["old", "kept"],
        ),
    ],
)
def test_the_tests_and_their_settings_are_the_heads_and_the_rest_is_revised(empty, unavailable, head, revised, seen):
    equip(empty, unavailable)
    empty.commit({"stats.py": GUARDED})
    commit = empty.commit({"stats.py": BUGGY, **head})
    steps = {
        "r1/reviewer": BLOCKER + DISAGREE,
        "r2/author": {"say": "O1: revise", "write": {"stats.py": FIXED, **revised}},
        "r2/reviewer": "O1: resolved\n" + AGREE,
    }
    empty.debate(steps, "--quick", "--test", "git grep -how -e old -e new -e kept -e max || sh ./ci/go.sh lib.sh")
    events = map(json.loads, empty.read("events.jsonl").splitlines())
    (run,) = [event for event in events if event.get("tests_of") == commit]
    assert sorted(run["output"].split()) == sorted([*seen, "max"])
