"""Giving the tree under test those of the user's ignored files that it needs in order to run.

They are picked by name. Whatever is not known to be a dependency may be a secret or stale build output.
"""

import filecmp
import os
import shutil
from fnmatch import fnmatchcase
from pathlib import Path

from git_debate.sandbox import python
from git_debate.sandbox.paths import children, is_folder, make_way, real, too_wide, within
from git_debate.sandbox.workspace import RunFolders

_DEPENDENCIES = {"node_modules", "bower_components", "jspm_packages", "vendor", "Pods", "__pypackages__"}
_INNER_DEPENDENCIES = (".yarn/cache", ".yarn/unplugged", ".yarn/releases", ".yarn/plugins", ".pixi/envs")
_EXTENSIONS = ("*.so", "*.so.[0-9]*", "*.dylib", "*.node")
_COMPILED = (".pyx", ".pxd", ".c", ".cc", ".cpp")
_GENERATED = """
    _version.py version.py __version__.py _version_meson.py *_pb2.py *_pb2_grpc.py *.egg-info *.dist-info
    .pnp.cjs .pnp.loader.mjs .pnp.data.json install-state.gz Cargo.lock Gemfile.lock composer.lock uv.lock poetry.lock
    package-lock.json yarn.lock pnpm-lock.yaml .python-version .ruby-version .node-version .nvmrc .tool-versions
"""
_OUTPUT = {"build", "dist", "target", "out", "__pycache__", ".tox", ".nox", ".cache"}
_NODE_CACHES = {".cache", ".vite", ".vite-temp", ".vitest", ".tmp", ".astro"}
_NEVER = {".git", ".debate"}
_MAX_MOUNTS = 2000  # bubblewrap takes 9,000 arguments, and each mount is slower than the last
_LONG_AGO = 946_684_800  # the year 2000: a wheel cannot hold a file from before 1980


class Dependencies:
    def __init__(self, stage: RunFolders) -> None:
        self._stage, self._tree, self._top = stage, stage.workspace.tree, stage.workspace.top
        self.attached: dict[Path, Path] = {}  # a path in the tree, and the user's folder that is to be seen there
        self.caches: list[Path] = []  # in read-only folders, and to be covered with writable ones
        self.environments: list[Path] = []
        self.sources: list[Path] = []
        lent: set[Path] = set()
        for name in self._candidates():
            if lent.isdisjoint((name, *name.parents)) and _NEVER.isdisjoint(name.parts) and self._lend(name):
                lent.add(name)
        for name in self._inside(stage.workspace.expose):
            if _NEVER.isdisjoint(name.parts) and os.path.exists(self._top / name):
                self.sources.append(real(self._top / name))
                self._attach(name, real(self._top / name))

    def _candidates(self) -> list[Path]:
        ignored = self._stage.workspace.ignored
        names = {*map(Path, ignored), *self._inside(tuple(map(str, python.activated())))}
        return sorted(names.union(inner for inner in map(Path, _INNER_DEPENDENCIES) if inner.parent in names))

    def _inside(self, names: tuple[str, ...]) -> list[Path]:
        paths = (Path(os.path.normpath(self._top / os.path.expanduser(name))) for name in names)
        return [path.relative_to(self._top) for path in paths if within(path, [self._top]) and path != self._top]

    def _lend(self, name: Path) -> bool:
        source = self._top / name
        if not _OUTPUT.isdisjoint(name.parts) and "node_modules" not in name.parts[-3:]:
            return False
        # Where a repository tracks some of its packages, git lists the others one by one.
        if name.parent.name == "node_modules" or (name.match("node_modules/@*/*")):
            self._lend_package(name, source)
        elif _is_dependency(name, source) or python.is_environment(source):
            return self._lend_installed(name, real(source))
        elif self._is_generated(name) and not os.path.islink(source):
            self._copy(name, source)
        else:
            return False
        return True

    def _lend_installed(self, name: Path, source: Path) -> bool:
        if not os.path.exists(source) or too_wide(source) or within(self._top, [source]):
            return False
        self.sources.append(source)
        if name.name == "node_modules":
            self._lend_packages(name, source)
        elif not python.is_environment(source):
            self._attach(name, source)
        elif self._vacant(name):
            self.environments.append(name)
            if self._stage.remounted or not python.stand_in(source, self._tree / name, self._stage):
                self._attach(name, source)
        return True

    def _is_generated(self, name: Path) -> bool:
        if any(fnmatchcase(name.name, pattern) for pattern in _EXTENSIONS):
            return not self._would_shadow(name)
        return any(fnmatchcase(name.name, pattern) for pattern in _GENERATED.split())

    def _would_shadow(self, name: Path) -> bool:
        """Whether a compiled module would stand in for source that is under test. It is better missed."""
        stem = name.name.split(".")[0]
        if any(os.path.lexists(root / name.with_name(f"{stem}.py")) for root in (self._tree, self._top)):
            return True
        sources = (name.with_name(base + suffix) for base in (stem, stem.lstrip("_")) for suffix in _COMPILED)
        return any(_differs(self._tree / each, self._top / each) for each in sources)

    def _lend_packages(self, name: Path, source: Path) -> None:
        """Package by package, so that tools can make their caches beside them."""
        packages = children(source)
        if self._stage.remounted and len(self.attached) + len(packages) > _MAX_MOUNTS and self._vacant(name):
            self._attach(name, source)
            self.caches += [name / each.name for each in packages if each.name in _NODE_CACHES and is_folder(each)]
            return
        for package in packages:
            self._lend_package(name / package.name, package)

    def _lend_package(self, name: Path, source: Path) -> None:
        if name.name in _NODE_CACHES or name.name == ".env":
            return
        if os.path.islink(source):
            # A workspace's link is relative, and from its new place leads to the tree under test.
            target = Path(os.readlink(source))
            if make_way(self._tree, name) and not os.path.lexists(self._tree / name):
                (self._tree / name).symlink_to(self._stage.moved(target) or target)
        elif not os.path.isdir(source) or name.name == ".bin":
            self._copy(name, source, age=False)
        elif name.name.startswith("@") and any(map(os.path.islink, children(source))):
            self._lend_packages(name, source)
        else:
            self.sources.append(source)
            self._attach(name, source)

    def _vacant(self, name: Path) -> bool:
        """Whatever the change itself has at a path wins, and a link there is never followed."""
        place = self._tree / name
        return make_way(self._tree, name) and (not os.path.lexists(place) or (is_folder(place) and not children(place)))

    def _attach(self, name: Path, source: Path) -> None:
        place = self._tree / name
        if not self.attached.keys().isdisjoint((name, *name.parents)):
            return
        if self._vacant(name):
            if is_folder(place):
                place.rmdir()
            if not self._stage.remounted:
                place.symlink_to(source)
            elif source.is_dir():
                place.mkdir()
            else:
                place.touch()
            self.attached[name] = source
        elif make_way(self._tree, name) and is_folder(place):
            for inner in children(source):
                if not os.path.islink(inner):
                    self._attach(name / inner.name, inner)

    def _copy(self, name: Path, source: Path, age: bool = True) -> None:
        """A copy, so that `setup` can build it anew. It looks older than its sources, so that `setup` does."""
        place = self._tree / name
        if os.path.islink(source):
            self._lend_package(name, source)
        elif os.path.isdir(source):
            for inner in children(source):
                self._copy(name / inner.name, inner, age)
        elif os.path.isfile(source) and make_way(self._tree, name) and not os.path.lexists(place):
            shutil.copy(source, place)
            if age:
                os.utime(place, (_LONG_AGO, _LONG_AGO))


def _is_dependency(name: Path, source: Path) -> bool:
    if name.name in _DEPENDENCIES or any(map(name.match, _INNER_DEPENDENCIES)):
        return True
    package = (is_folder(source) and not name.name.startswith(".")) or name.name == "autoload.php"
    return package and name.parent.name in _DEPENDENCIES


def _differs(tested: Path, users: Path) -> bool:
    return os.path.isfile(tested) and not (os.path.isfile(users) and filecmp.cmp(tested, users, shallow=False))
