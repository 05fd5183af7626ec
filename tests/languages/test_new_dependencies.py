"""Which dependencies a change adds, and which failures come of their not being installed."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from git_debate.core.topic import Change, ChangedFile
from git_debate.languages.dependencies import NewDependencies

POM = "<dependencies><dependency><artifactId>a</artifactId><version>{}</version></dependency></dependencies>"
NO_YAML = "ModuleNotFoundError: No module named 'yaml'"


@dataclass
class Tree:
    top: Path
    paths: dict

    def text(self, path):
        return self.paths.get(path, "")


def new_in(top, path, before, after):
    own = dict.fromkeys(["src/own/__init__.py", "src/own/yaml.py"], "")
    trees = {"base": Tree(top, {path: before, "gone.py": ""}), "head": Tree(top, {path: after, **own})}
    return NewDependencies.of(trees.get, Change("", "base", "head", "", (ChangedFile(path, None, "M", 1, 1),)))


@pytest.mark.parametrize(
    ("path", "before", "after", "printed"),
    [
        ("pyproject.toml", "", '[project]\ndependencies = ["PyYAML"]', NO_YAML),
        ("pyproject.toml", "", '[tool.poetry.group.dev.dependencies]\nPyYAML = "6"', NO_YAML),
        ("api/requirements/dev.txt", "a==1\r\n", "a==2\r\n", "ImportError: cannot import name 'new' from 'a.b'"),
        ("setup.py", 'setup(install_requires=["a[x]"])', 'setup(install_requires=["a[x]", "PyYAML"])', NO_YAML),
        ("setup.cfg", "install_requires =\n  a\n", "install_requires =\n  a\n  PyYAML\n", NO_YAML),
        ("package.json", "{}", '{"devDependencies": {"@a/b": "1"}}', "Error: Cannot find module '@a/b/c'"),
        ("go.mod", "go 1.22", "go 1.22\nrequire a.io/b v1.0.0", "a.go:3:8: module lookup disabled by GOPROXY=off"),
        ("Cargo.toml", "", '[dependencies]\nrand = "0.9"', "As a reminder, you're using offline mode (--offline)"),
        ("pom.xml", POM.format(1), POM.format(2), "Cannot access central in offline mode and the artifact a:2 has"),
        ("build.gradle", "", "implementation 'a.b:c:1'", "No cached version of a.b:c:1 available for offline mode."),
        ("CMakeLists.txt", "", "find_package(ZLIB REQUIRED)", "Could NOT find ZLIB"),
    ],
)
def test_a_failure_for_want_of_a_new_dependency_names_its_manifest(tmp_path, path, before, after, printed):
    new = new_in(tmp_path, path, before, after)
    assert path in new.notice
    assert path in new.why_not_run(printed)
    assert new.why_not_run("ZeroDivisionError: division by zero") is None
    assert new_in(tmp_path, path, after, after).why_not_run(printed) is None


@pytest.mark.parametrize(
    ("path", "after", "printed"),
    [
        ("requirements.txt", "a", "ImportError: No module named 'own.typo'"),
        ("requirements.txt", "a", "ImportError: No module named 'gone'"),
        ("requirements.txt", "a", "ImportError: cannot import name 'Mapping' from 'collections'"),
        ("package.json", '{"dependencies": {"a": "1"}}', "Cannot find module './a'"),
        ("package.json", '{"dependencies": {"a": "1"}}', "Cannot find package 'undeclared' imported from"),
    ],
)
def test_a_wrong_import_is_still_the_fault_of_the_change(tmp_path, path, after, printed):
    assert new_in(tmp_path, path, "", after).why_not_run(printed) is None


@pytest.mark.parametrize(
    ("printed", "on_the_base", "excused"),
    [
        ("skipping the fast path: No module named 'yaml'", "", False),
        (NO_YAML, NO_YAML, False),
        (f"{NO_YAML}\nZeroDivisionError: division by zero", "", False),
        (f"E   {NO_YAML}\nE       assert 1 == 2", "", False),
        (f"E   {NO_YAML}\nE   KeyError: 'old'", "E   KeyError: 'old'", True),
        (f"ImportError: Failed to import test module: test_a\n    assert x\n{NO_YAML}", "", True),
        ("/usr/bin/python3: No module named pytest", "", True),
    ],
)
def test_a_run_is_excused_only_if_the_missing_module_is_all_that_newly_fails(tmp_path, printed, on_the_base, excused):
    new = new_in(tmp_path, "requirements.txt", "", "a")
    assert bool(new.why_not_run(printed, lambda: on_the_base)) == excused


def test_a_release_a_removal_and_what_the_work_tree_has_are_nothing_new(tmp_path):
    assert new_in(tmp_path, "package.json", '{"version": "1"}', '{"version": "2"}').notice is None
    assert new_in(tmp_path, "requirements.txt", "a\nb\n", "# Less.\na  # kept\n").notice is None
    (tmp_path / "requirements.txt").write_text("a\n")
    assert new_in(tmp_path, "requirements.txt", "", "a\n").notice is None


def test_an_update_in_a_lock_file_alone_is_said(tmp_path):
    assert "uv.lock" in new_in(tmp_path, "uv.lock", f"sha256:{'a' * 64}", f"sha256:{'b' * 64}").notice
