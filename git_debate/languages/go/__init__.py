"""Go modules, alone or in a go.work."""

import os
import posixpath
import re
import shlex
import shutil
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from git_debate.core.topic import Subproject
from git_debate.languages.base import (
    READ_LIST,
    Cache,
    Files,
    Language,
    Linter,
    Suite,
    TestResult,
    folders_above,
    folders_with,
    users_text,
)
from git_debate.languages.go import tests as go_tests
from git_debate.languages.manifests import is_below, relative
from git_debate.languages.toolchain import Location, Toolchain

_TOOLCHAIN = Toolchain(
    locations=(
        # Go checks a toolchain that it once downloaded against pkg/sumdb whenever it switches to it.
        Location("GOPATH", "go", ("bin", "pkg/mod", "pkg/sumdb")),
        Location("GOMODCACHE", "go/pkg/mod", (".",)),
    ),
    installation_variables=("GOROOT",),
    installation_marks=("pkg/tool",),
    # In a new home folder, go would start a second process each time, to prepare its usage reports.
    offline_variables={"GOPROXY": "off", "GO_TELEMETRY_CHILD": "2"},
    dependency_folders=("vendor",),
    generated_files=("go.work", "go.work.sum"),
)
# These decide which compiler runs and what it makes, and so whether the user's cache serves.
_BUILD_SETTINGS = re.compile(
    r"CGO_\w+|CC|CXX|AR|FC|PKG_CONFIG|GO(PATH|MODCACHE|TOOLCHAIN|EXPERIMENT|DEBUG|FIPS140|AMD64|ARM64|ARM|386)"
)
# With more packages of tests, building them all would delay the first proof by more than it saves.
_MAX_BUILT_WHOLE = 30
_PACKAGE_CLAUSE = re.compile(r"^package\s+(\w+)", re.MULTILINE)
_WORD = re.compile(r'//.*|"([^"]*)"|`([^`]*)`|([()]|(?:(?!//)[^\s()])+)')
# vet reads a package together with its tests, and only if that compiles, as all that it imports must.
_VETTED_FILES = (
    "{{if and .Export (or .ForTest (not .TestGoFiles))}}"
    "{{range .GoFiles}}{{$.Dir}}/{{println .}}{{end}}{{range .CgoFiles}}{{$.Dir}}/{{println .}}{{end}}"
    "{{end}}"
)
# If one package cannot even be loaded, vet reads none.
_VET = """\
if {go} list {packages} > /dev/null 2>&1; then
  {go} list -e -export -test -f {template} {packages} > {read} 2> /dev/null || true
fi
set -o pipefail
{go} vet {packages} 2>&1 | sed 's/^vet: //'
"""
_EXAMPLE = """\
# expect: divide by zero
cd {folder}
cat > zz_proof_test.go <<'GO'
package {package}

import "testing"

func TestProof(t *testing.T) {{
	if got := Mean(nil); got != 0 {{
		t.Fatalf("got %v, want 0", got)
	}}
}}
GO
{go} test -run '^TestProof$' ."""
_ADVICE = (
    "Write a proof as a new `_test.go` file in the package at fault, with that package's name, and run that test alone."
    " Only modules that go.mod requires already can be imported."
)


class Go(Language):
    name = "Go"
    suffixes = (".go",)
    toolchain = _TOOLCHAIN

    def find(self, files: Files, path: str) -> Subproject | None:
        folder = _folder_of(files, path)
        if folder is None:
            return None
        go = _program(files, folder)
        packages = _all_packages(files, folder)
        build = _build(go, packages)
        example = _example(files, folder, go)
        return Subproject(self.name, "go", folder, build, f"{go} test {packages}", example, _ADVICE)

    def build_near(self, files: Files, subproject: Subproject, changed: Sequence[str]) -> str | None:
        folder = subproject.folder
        if len(_tested_packages(files, folder)) <= _MAX_BUILT_WHOLE:
            return subproject.build
        near = _nearest(_sources(files, folder), changed, folder)[:_MAX_BUILT_WHOLE]
        return _build(_program(files, folder), shlex.join(near)) if near else None

    def caches(self, files: Files, subproject: Subproject) -> list[Cache]:
        default = _users_folder("XDG_CACHE_HOME", ".cache", "Library/Caches") / "go-build"
        return [Cache(_absolute(_settings().get("GOCACHE", "")) or default, "GOCACHE", by_content=True)]

    def readable(self, files: Files, subproject: Subproject) -> list[Path]:
        return [_module_cache(), _first_gopath() / "pkg/sumdb"]

    def variables(self, files: Files, subproject: Subproject) -> dict[str, str]:
        settings = _settings()
        variables = {name: value for name, value in settings.items() if _BUILD_SETTINGS.fullmatch(name)}
        # Without a count, Go repeats a pass from its cache, which cannot know all that the test depends on.
        variables["GOFLAGS"] = f"{settings.get('GOFLAGS', '')} -count=1".strip()
        variables["GOMODCACHE"] = str(_module_cache())
        return variables

    def missing(self, files: Files, subproject: Subproject) -> str | None:
        if not shutil.which("go"):
            return "Go is not installed: there is no `go` on PATH."
        vendored = posixpath.join(subproject.folder, "vendor/modules.txt")
        if vendored in files.paths or os.path.exists(files.top / vendored):
            return None
        # Go downloads only what is imported on this platform, so the lack of some modules says nothing.
        required = _required_downloads(files, subproject.folder)
        cache = _module_cache()
        if not required or any(os.path.isdir(cache / _escaped(module)) for module in required):
            return None
        return f"The Go modules are not downloaded. Run `go mod download` in {subproject.folder or 'the top folder'}."

    def install(self, files: Files, subproject: Subproject) -> str | None:
        return f"{_program(files, subproject.folder)} mod download"

    def suites(self, files: Files, subproject: Subproject, changed: Sequence[str]) -> list[Suite]:
        folder = subproject.folder
        tested = _tested_packages(files, folder)
        if not tested:
            return []
        go = _program(files, folder)
        whole = go_tests.whole_suite(go, _all_packages(files, folder))
        near = _nearest(tested, changed, folder)
        if not near or len(near) == len(tested):
            return [whole]
        return [go_tests.near_suite(go, near), whole]

    def results(self, subproject: Subproject, reports: Mapping[str, str]) -> dict[str, TestResult]:
        return go_tests.results(reports)

    def with_tests_of(self, path: str, revised: bytes | None, original: bytes | None) -> bytes | None:
        is_test = path.endswith("_test.go") or "testdata" in path.split("/")
        return original if is_test else revised

    def linters(self, files: Files, subproject: Subproject) -> list[Linter]:
        go = _program(files, subproject.folder)
        packages = _all_packages(files, subproject.folder)
        script = _VET.format(go=go, packages=packages, template=shlex.quote(_VETTED_FILES), read=READ_LIST)
        return [Linter("go vet", script, self.suffixes)]


def _folder_of(files: Files, path: str) -> str | None:
    """That of the file's workspace if its module is in one, and else the module's."""
    modules = [folder for folder in folders_with(files, path, "go.mod") if not _is_fixture(folder)]
    workspace = next(iter(folders_with(files, path, "go.work")), None)
    if workspace is None or _is_fixture(workspace):
        return modules[0] if modules else None
    members = _members(files, workspace)
    if modules and modules[0] not in members:
        return modules[0]
    return workspace if members else None


def _is_fixture(folder: str) -> bool:
    return not {"testdata", "vendor"}.isdisjoint(folder.split("/"))


def _used_folders(text: str, workspace: str) -> list[str]:
    folders = [posixpath.normpath(posixpath.join(workspace, words[0])) for words in _directives(text, "use")]
    return ["" if folder == "." else folder for folder in folders]


def _members(files: Files, workspace: str) -> list[str]:
    used = _used_folders(files.text(posixpath.join(workspace, "go.work")), workspace)
    return [folder for folder in used if posixpath.join(folder, "go.mod") in files.paths]


def _modules(files: Files, folder: str) -> list[str]:
    return _members(files, folder) or [folder]


def _program(files: Files, folder: str) -> str:
    """Go refuses to work below a go.work that leaves the module out, or that names one which the tree lacks.

    Many keep theirs out of git. Scripts then get a copy of it.
    """
    for above in folders_above(posixpath.join(folder, "go.work")):
        path = posixpath.join(above, "go.work")
        if text := files.text(path) or users_text(files.top / path):
            used = _used_folders(text, above)
            is_whole = all(posixpath.join(each, "go.mod") in files.paths for each in used)
            return "go" if is_whole and set(used).issuperset(_modules(files, folder)) else "GOWORK=off go"
    return "go"


def _package_pattern(package: str, folder: str) -> str:
    name = relative(package, folder)
    return f"./{name}" if name else "."


def _nearest(packages: Collection[str], changed: Sequence[str], folder: str) -> list[str]:
    """For each file, the pattern of the first of these packages at or above it."""
    firsts = {next((above for above in folders_above(path) if above in packages), None) for path in changed}
    return [_package_pattern(package, folder) for package in sorted(packages) if package in firsts]


def _build(go: str, packages: str) -> str:
    """The first command compiles each package with and without its tests. The second caches the checks of `go test`."""
    return f"{go} list -export -test {packages} > /dev/null && {go} test -exec='/bin/sh -c :' {packages}"


def _all_packages(files: Files, folder: str) -> str:
    return shlex.join(f"{_package_pattern(module, folder)}/..." for module in _modules(files, folder))


def _sources(files: Files, folder: str) -> dict[str, list[str]]:
    """The files of each package that `./...` finds."""
    found: dict[str, list[str]] = {}
    for path in files.paths:
        if path.endswith(".go") and is_below(path, folder):
            found.setdefault(path.rpartition("/")[0], []).append(path)
    modules = _modules(files, folder)
    return {package: paths for package, paths in found.items() if _is_package(files, paths[0], modules)}


def _is_package(files: Files, path: str, modules: list[str]) -> bool:
    module = next(iter(folders_with(files, path, "go.mod")), None)
    if module is None or module not in modules:
        return False
    inside = posixpath.dirname(path).removeprefix(module)
    return not _is_fixture(inside) and not any(name.startswith((".", "_")) for name in inside.split("/"))


def _tested_packages(files: Files, folder: str) -> set[str]:
    sources = _sources(files, folder)
    return {package for package, paths in sources.items() if any(path.endswith("_test.go") for path in paths)}


def _example(files: Files, folder: str, go: str) -> str:
    """It is set in the package with the most files."""
    sources = _sources(files, folder)
    package = max(sorted(sources), key=lambda each: len(sources[each]), default=folder)
    # A test states the package's name, where another file may be a generator that calls itself main.
    sample = max(sources.get(package, [""]), key=lambda path: (path.endswith("_test.go"), path))
    clause = _PACKAGE_CLAUSE.search(files.text(sample))
    name = clause[1].removesuffix("_test") if clause else "main"
    example = _EXAMPLE.format(folder=shlex.quote(_package_pattern(package, "")), package=name, go=go)
    return example.replace("cd .\n", "", 1)


def _required_downloads(files: Files, folder: str) -> set[str]:
    """Each is `module@version`. What is replaced, or is a module of the workspace, is left out."""
    texts = [files.text(posixpath.join(module, "go.mod")) for module in _modules(files, folder)]
    text = "\n".join([*texts, files.text(posixpath.join(folder, "go.work"))])
    local = {words[0] for verb in ("module", "replace") for words in _directives(text, verb)}
    return {"@".join(words[:2]) for words in _directives(text, "require") if words[0] not in local}


def _directives(text: str, verb: str) -> list[list[str]]:
    """The arguments of each such line of a go.mod or a go.work, whether it stands alone or in a block."""
    found = []
    block: list[str] = []
    for line in text.splitlines():
        words = [word for groups in _WORD.findall(line) if (word := "".join(groups))]
        if words[-1:] == ["("]:
            block = words[:1]
        elif ")" in words:
            block = []
        elif len(words := block + words) > 1 and words[0] == verb:
            found.append(words[1:])
    return found


def _escaped(module: str) -> str:
    """The module cache works on file systems that ignore case."""
    return re.sub("[A-Z]", lambda letter: f"!{letter[0].lower()}", module)


def _settings() -> dict[str, str]:
    """The environment, over what `go env -w` has stored."""
    stored = _users_folder("XDG_CONFIG_HOME", ".config", "Library/Application Support") / "go/env"
    lines = users_text(Path(os.environ.get("GOENV") or stored)).splitlines()
    settings = [line.partition("=")[::2] for line in lines]
    return {name: value for name, value in (*settings, *os.environ.items()) if value}


def _users_folder(variable: str, default: str, on_macos: str) -> Path:
    if sys.platform == "darwin":
        return Path.home() / on_macos
    return _absolute(os.environ.get(variable, "")) or Path.home() / default


def _first_gopath() -> Path:
    return _absolute(_settings().get("GOPATH", "").split(os.pathsep)[0]) or Path.home() / "go"


def _module_cache() -> Path:
    return _absolute(_settings().get("GOMODCACHE", "")) or _first_gopath() / "pkg/mod"


def _absolute(path: str) -> Path | None:
    return Path(path) if os.path.isabs(path) else None
