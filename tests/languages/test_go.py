"""What is made of a Go project's files, with no program run."""

import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from git_debate.languages.go import Go
from git_debate.languages.go import tests as go_tests
from tests.languages.compiled import FilesInMemory, ask_everything

WORKSPACE = {
    "all/go.work": 'go 1.21\r\nuse ./a // the first\r\nuse (\r\n\t"./b c"\r\n\t// ./c\r\n)\r\n',
    "all/a/go.mod": "",
    "all/a/testdata/go.mod": "",
    "all/b c/go.mod": "",
    "all/c/go.mod": "",
    "alone/go.mod": "",
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("GO", "CGO_", "XDG_")) or name in ("CC", "CXX")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path


@pytest.mark.parametrize(
    ("path", "folder", "test"),
    [
        ("all/a/deleted/x.go", "all", "go test ./a/... './b c/...'"),
        ("all/a/testdata/x.go", "all", "go test ./a/... './b c/...'"),
        ("all/go.work.sum", "all", "go test ./a/... './b c/...'"),
        ("all/c/x.go", "all/c", "GOWORK=off go test ./..."),
        ("alone/README.md", "alone", "go test ./..."),
    ],
)
def test_go_file_belongs_to_its_workspace_or_else_its_module(home, path, folder, test):
    found = Go().find(FilesInMemory(home, WORKSPACE), path)
    assert (found.folder, found.test) == (folder, test)


def test_go_file_outside_every_module_belongs_to_none(home):
    assert Go().find(FilesInMemory(home, WORKSPACE), "tools/x.go") is None


@pytest.mark.parametrize(("used", "test"), [(".", "go test ./..."), ("../elsewhere", "GOWORK=off go test ./...")])
def test_go_work_that_git_ignores_is_used_only_if_the_tree_has_its_modules(home, used, test):
    (home / "go.work").write_text(f"use .\nuse {used}\n")
    assert Go().find(FilesInMemory(home, {"go.mod": ""}), "x.go").test == test


@pytest.mark.parametrize(("packages", "built"), [(3, "./..."), (40, "./p1")])
def test_go_large_module_is_built_only_near_the_change(home, packages, built):
    files = FilesInMemory(home, {"go.mod": ""} | {f"p{number}/a_test.go": "" for number in range(packages)})
    build = Go().build_near(files, Go().find(files, "x.go"), ["p1/a.go", "deleted/a.go"])
    assert build == f"go list -export -test {built} > /dev/null && go test -exec='/bin/sh -c :' {built}"


def test_go_settings_come_from_the_environment_and_then_from_go_env(home, monkeypatch):
    monkeypatch.setenv("GOENV", str(home / "env"))
    (home / "env").write_text("GOFLAGS=-trimpath\nCGO_ENABLED=1\nGOPATH=/a:/b\nGOPROXY=https://me:word@proxy.invalid\n")
    monkeypatch.setenv("CGO_ENABLED", "0")
    files = FilesInMemory(home, {"go.mod": ""})
    variables = Go().variables(files, Go().find(files, "x.go"))
    assert variables == {
        "GOFLAGS": "-trimpath -count=1",
        "CGO_ENABLED": "0",
        "GOPATH": "/a:/b",
        "GOMODCACHE": "/a/pkg/mod",
    }


def test_go_says_what_is_missing(home, monkeypatch):
    required = "require (\n\tx.invalid/Used v1.0.0\n\tx.invalid/windows v1.0.0 // indirect\n)\n"
    files = FilesInMemory(home, {"svc/go.mod": required})
    found = Go().find(files, "svc/x.go")
    monkeypatch.setenv("PATH", str(home))
    assert "no `go` on PATH" in Go().missing(files, found)
    (home / "go").touch(mode=0o755)
    monkeypatch.setenv("GOMODCACHE", str(home / "modules"))
    assert "`go mod download` in svc" in Go().missing(files, found)
    replaced = {"svc/go.mod": "require x.invalid/Used v1.0.0\nreplace x.invalid/Used => ../used\n"}
    assert Go().missing(FilesInMemory(home, replaced), found) is None
    assert Go().missing(FilesInMemory(home, {"svc/go.mod": required, "svc/vendor/modules.txt": ""}), found) is None
    (home / "modules/x.invalid/!used@v1.0.0").mkdir(parents=True)
    assert Go().missing(files, found) is None


def test_go_nearest_suite_names_packages_as_text(home):
    tests = ["a_test.go", "-x $(b)/a_test.go", "_skipped/a_test.go", "inner/a_test.go", "other/a_test.go"]
    files = FilesInMemory(home, dict.fromkeys(["go.mod", "inner/go.mod", *tests], ""))
    near, _ = Go().suites(files, Go().find(files, "a.go"), ["-x $(b)/untested/a.go", "_skipped/a.go"])
    assert near.command == "go test . './-x $(b)'"


def test_go_package_that_an_older_go_could_not_build_is_a_failed_test():
    report = 'FAIL\tx/a [build failed]\n{"Action":"skip","Package":"x/untested"}\n{"Action":"start","Package":"x/b"}\n'
    assert go_tests.results({"go-test.json": report}) == {"x/a": "failed"}


@pytest.mark.parametrize(
    ("path", "kept"),
    [("a_test.go", b"old"), ("p/testdata/a.go", b"old"), ("spec/parse.go", b"new"), ("api_spec.go", b"new")],
)
def test_go_tests_are_only_what_go_takes_for_tests(path, kept):
    assert Go().with_tests_of(path, b"new", b"old") == kept


WORDS = ["use", "require", "replace", "module", "(", ")", "\n", '"', "`", "//", ".", "..", "/", "./a", "\0", "x" * 300]


@given(st.lists(st.sampled_from(WORDS)).map(" ".join))
def test_go_manifest_of_any_text_crashes_nothing(tmp_path_factory, text):
    files = FilesInMemory(tmp_path_factory.getbasetemp(), dict.fromkeys(["go.work", "a/go.mod", "a/a_test.go"], text))
    assert ask_everything(Go(), files, "a/a_test.go").folder in ("", "a")
