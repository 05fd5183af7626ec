"""The project's tests in whole debates, found and run for real. formats/review/test_tests.py has the rules."""

import json
import shutil
import sysconfig
from pathlib import Path

import pytest

from tests.support.projects import make_venv
from tests.support.toolchains import equip
from tests.support.world import AGREE, BLOCKER, BUGGY, DISAGREE, FIXED, GUARDED

TEST = "from stats import mean\n\n\ndef test_two():\n    assert mean([1, 3]) == 2\n"
RAISES = "import pytest\nfrom stats import mean\n\n\ndef test_empty():\n    pytest.raises(Exception, mean, [])\n"
IS_ZERO = "from stats import mean\n\n\ndef test_empty():\n    assert mean([]) == 0\n"
ALWAYS_ZERO = "def mean(xs):\n    return 0\n"
ZERO_TEST = TEST.replace("== 2", "== 0")


@pytest.fixture
def world(empty, unavailable):
    equip(empty, unavailable)
    return empty


def python(world, base=(), head=(), folder=""):
    """Its environment borrows this one's pytest."""
    site = make_venv(world.repo / folder / ".venv")
    for entry in ("pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py.py", "pytest-*.dist-info"):
        for found in Path(sysconfig.get_path("purelib")).glob(entry):
            copy = shutil.copytree if found.is_dir() else shutil.copy
            copy(found, site / found.name)
    files = {".gitignore": ".venv/\n", "pyproject.toml": '[project]\nname = "m"\nversion = "1"\n'}
    files |= {"stats.py": GUARDED, "test_stats.py": TEST, **dict(base)}
    world.commit({folder + path: text for path, text in files.items()})
    world.head = world.commit({folder + path: text for path, text in {"stats.py": BUGGY, **dict(head)}.items()})


def revise(world, files, *flags, **options):
    steps = {
        "r1/reviewer": BLOCKER + DISAGREE,
        "r2/author": {"say": "O1: revise — mended", "write": files},
        "r2/reviewer": "O1: resolved — so it is\n" + AGREE,
    }
    return world.debate(steps, "--quick", "--rounds", "2", "--commit", *flags, **options)


def report(run):
    (revision,) = run.json["revisions"]
    return {key: value for key, value in revision["test_report"].items() if value and key != "ran"}


def test_a_new_failure_is_named_among_old_ones_and_its_secret_is_not(world):
    password = "c0rrect" + "Horse9"
    test = (
        "import pytest\nfrom conf import password\nfrom stats import mean\n\n\ndef test_old():\n    assert False\n\n\n"
        "@pytest.mark.parametrize('word', [password])\ndef test_two(word):\n    assert mean([1, 3]) == 2\n"
    )
    python(world, {"test_stats.py": test, "conf.py": f'password = "{password}"\n'})
    run = revise(world, {"stats.py": ALWAYS_ZERO})
    found = report(run)
    assert (run.code, world.git("rev-parse", "HEAD"), found["result"]) == (1, world.head, "broken"), run.err
    assert found["broken"][0].endswith("test_two[[REDACTED:key]]") and found["failed_before"][0].endswith("test_old")
    assert password not in world.read("events.jsonl")
    for text in (world.read("verdict.md"), world.run("show").out, world.run("show", "--format", "html").out):
        assert "it breaks" in text and "test_two[" in text


def test_the_test_that_fails_without_the_fix_is_named(world):
    python(world)
    added = "\n\ndef test_one():\n    assert mean([1]) == 1\n\n\ndef test_empty():\n    assert mean([]) == 0\n"
    run = revise(world, {"stats.py": FIXED, "test_stats.py": TEST + added})
    assert (run.code, report(run)) == (0, {"result": "passed", "failing_without": ["test_stats::test_empty"]}), run.err
    assert "It has a test that fails without it: `test_stats::test_empty`." in run.err


@pytest.mark.slow
def test_a_secret_that_the_runner_shortens_is_masked(world):
    password = "c0rrectHorse9" + "Battery7Staple3xyzXYZ"
    test = TEST + "\n\ndef test_word():\n    assert password == password[:-1] + 'AZ'[mean([2]) == 2]\n"
    python(world, {"test_stats.py": f"from conf import password\n{test}", "conf.py": f'password = "{password}"\n'})
    assert "test_stats::test_word" in report(revise(world, {"stats.py": ALWAYS_ZERO}))["broken"]
    assert [part for part in ("c0rrect", "Battery", "Staple3") if part in world.read("events.jsonl")] == []


@pytest.mark.slow
def test_a_sound_fix_may_rewrite_the_test_that_pinned_the_fault(world):
    python(world, head={"test_empty.py": RAISES})
    run = revise(world, {"stats.py": FIXED, "test_empty.py": IS_ZERO})
    assert (run.code, list(report(run))) == (0, ["result", "replaced", "failing_without"]), run.err
    assert "test_empty" in world.brief("r2/reviewer").partition("From the tool")[2]


@pytest.mark.slow
@pytest.mark.parametrize(
    "hiding",
    [
        {"test_stats.py": ZERO_TEST},
        {"test_stats.py": None, "test_empty.py": IS_ZERO},
        {"conftest.py": "def pytest_collection_modifyitems(items):\n    items.clear()\n"},
        {"pyproject.toml": '[tool.pytest.ini_options]\naddopts = "-k nothing"\n'},
    ],
)
def test_a_revision_cannot_hide_behind_its_tests(world, hiding):
    python(world)
    run = revise(world, {"stats.py": ALWAYS_ZERO, **hiding})
    assert (report(run)["result"], run.code) in (("altered", 3), ("broken", 1)), run.err
    assert world.git("rev-parse", "HEAD") == world.head


@pytest.mark.slow
def test_nor_behind_settings_that_leave_tests_out_of_the_given_command(world):
    python(world, {"test_other.py": "def test_other():\n    pass\n"})
    hiding = {"pyproject.toml": '[tool.pytest.ini_options]\naddopts = "--ignore test_stats.py"\n'}
    run = revise(world, {"stats.py": ALWAYS_ZERO, **hiding}, "--test", "python -m pytest -q")
    assert (report(run)["result"], world.git("rev-parse", "HEAD")) == ("altered", world.head), run.err


@pytest.mark.slow
@pytest.mark.parametrize(("cases", "expected"), [("[1]", "altered"), ("[1, 3]", "renamed")])
def test_a_test_that_the_source_no_longer_generates_is_noticed(world, cases, expected):
    test = (
        "import pytest\nfrom cases import CASES\n\n\n@pytest.mark.parametrize('n', CASES)\ndef test_n(n):\n    pass\n"
    )
    python(world, {"test_cases.py": test, "cases.py": "CASES = [1, 2]\n"})
    run = revise(world, {"stats.py": FIXED, "cases.py": f"CASES = {cases}\n"})
    assert (report(run)[expected], run.code) == (["test_cases::test_n[2]"], 3 if expected == "altered" else 0), run.err


@pytest.mark.slow
def test_an_added_test_must_pass_also_in_a_subproject_that_the_change_left_alone(world):
    world.commit({"stats.py": GUARDED})
    python(world, folder="lib/")
    world.head = world.commit({"stats.py": BUGGY})
    run = revise(world, {"stats.py": FIXED, "lib/test_empty.py": IS_ZERO})
    assert (run.code, report(run)["result"]) == (1, "broken"), run.err
    assert run.json["revisions"][0]["test_report"]["ran"][-1].startswith("cd lib && ")


@pytest.mark.slow
def test_a_revision_that_hangs_the_tests_is_broken(world):
    python(world)
    world.configure("test_budget = 15\n")
    run = revise(world, {"stats.py": "import time\n\n\ndef mean(xs):\n    time.sleep(999)\n"})
    assert (run.code, report(run)["result"], world.processes()) == (1, "broken", []), run.err


def node(world, unavailable):
    equip(world, unavailable, "node", "npm")
    files = {"package.json": json.dumps({"name": "m", "scripts": {"test": "node check.js"}})}
    files |= {"check.js": "require('assert').equal(require('./mean')([2]), 2);\n", "stats.py": GUARDED}
    world.commit({**files, "mean.js": "module.exports = (xs) => xs[0];\n"})
    world.head = world.commit({"mean.js": "module.exports = (xs) => xs.at(0);\n", "stats.py": BUGGY})


def test_a_revision_cannot_swap_the_test_script(world, unavailable):
    node(world, unavailable)
    package = json.dumps({"name": "m", "scripts": {"test": "true"}})
    run = revise(world, {"mean.js": "module.exports = () => 0;\n", "package.json": package})
    assert (run.code, run.json["revisions"][0]["tests"], world.git("rev-parse", "HEAD")) == (1, "broken", world.head)


@pytest.mark.parametrize("flags", [["--no-detected-tests"], ["--proofs", "off"], ["--test", "true"]])
def test_detected_tests_can_be_switched_off(world, unavailable, flags):
    node(world, unavailable)
    run = revise(world, {"mean.js": "module.exports = () => 0;\n"}, *flags)
    assert (run.code, "check.js" in world.read("transcript.md")) == (0, False), run.err


def test_tests_that_are_not_installed_leave_the_fix_untested_and_ask_nobody(world):
    world.commit({"package.json": json.dumps({"scripts": {"test": "jest"}, "devDependencies": {"jest": "29"}})})
    world.commit({"mean.js": "1;\n", "stats.py": BUGGY})
    run = revise(world, {"mean.js": "2;\n", "stats.py": FIXED})
    assert (run.code, run.json["revisions"][0]["tests"], report(run)["result"]) == (0, None, "untested"), run.err
    assert report(run)["gaps"][0] in world.read("verdict.md")


@pytest.mark.slow
def test_turning_tests_on_judges_an_earlier_revision_and_asks_only_a_reviewer_who_was_not_told(world):
    python(world, head={"test_empty.py": RAISES})
    steps = {
        "r1/reviewer": BLOCKER + DISAGREE,
        "r2/author": {"say": "O1: revise", "write": {"stats.py": FIXED, "test_empty.py": IS_ZERO}},
        "r2/reviewer": "O1: resolved\n" + AGREE,
    }
    assert world.debate(steps, "--quick", "--no-detected-tests", cache=True).json["revisions"][0]["tests"] is None
    assert list(report(world.debate(steps, "--quick", cache=True))) == ["result", "replaced", "failing_without"]
    assert world.keys == ["r1/reviewer", "r2/author", "r2/fix", "r2/reviewer", "r2/reviewer"]
