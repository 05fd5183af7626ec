"""What a sandboxed script may read of this machine: the system and the toolchains. The rest is not there."""

import glob
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from git_debate.sandbox.paths import children, home, homes, links_on_the_way, real, too_wide, within
from git_debate.sandbox.workspace import NotRun, Workspace

_SYSTEM = """
    /usr /bin /sbin /lib /lib32 /lib64 /libx32 /nix/store /gnu/store
    /sys/devices/system/cpu /sys/kernel/mm/transparent_hugepage
    /System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library/Apple /Library/Developer
    /Library/Frameworks /Library/Java /Applications/Xcode*.app /var/db/timezone /var/db/dyld /var/select
"""
# Named one by one, since /etc also holds passwords, host keys and the tokens of package mirrors.
_ETC = """
    alternatives ld.so.* ld-musl-* passwd group nsswitch.conf hosts host.conf protocols services localtime timezone
    os-release debian_version locale.alias mime.types magic terminfo fonts ssl/certs ssl/cert.pem ssl/openssl.cnf
    ca-certificates pki/ca-trust pki/tls/certs pki/tls/openssl.cnf crypto-policies java* .java maven/m2.conf
    maven/logging python* perl php php.ini php.d R mono
"""
_SYSTEM_SECRETS = ("/usr/etc/npmrc", "/usr/local/etc", "/usr/local/var", "/usr/lib/node_modules/npm/npmrc")
# The variable that moves a toolchain, its usual place in the home folder, and those parts that hold no credentials.
TOOLCHAINS = (
    ("PYENV_ROOT", ".pyenv", "bin libexec shims versions version plugins pyenv.d"),
    ("RBENV_ROOT", ".rbenv", "bin libexec shims versions version plugins rbenv.d"),
    ("NODENV_ROOT", ".nodenv", "bin libexec shims versions version plugins nodenv.d"),
    ("NVM_DIR", ".nvm", "nvm.sh nvm-exec alias versions/node/*/bin versions/node/*/lib versions/node/*/include"),
    ("VOLTA_HOME", ".volta", "bin tools layout.*"),
    ("COREPACK_HOME", ".cache/node/corepack", "."),
    ("RUSTUP_HOME", ".rustup", "toolchains settings.toml update-hashes downloads tmp"),
    ("CARGO_HOME", ".cargo", "bin registry git"),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", "."),
    ("ASDF_DATA_DIR", ".asdf", "bin lib libexec shims installs plugins"),
    ("MISE_DATA_DIR", ".local/share/mise", "shims installs plugins"),
    ("SDKMAN_DIR", ".sdkman", "candidates"),
    ("GOPATH", "go", "bin pkg/mod"),
    ("GOMODCACHE", "go/pkg/mod", "."),
    ("GEM_HOME", ".gem", "ruby gems specifications extensions"),
    ("", ".m2", "repository"),
    ("", ".local", "bin lib"),
    ("", ".", ".tool-versions .python-version"),
)
INSTALLATIONS = ("JAVA_HOME", "GOROOT", "DOTNET_ROOT")
# What programs in a `bin` folder look for beside it. Its other neighbours (etc, var, .env) may be anything.
_BESIDE_BIN = """
    bin sbin lib lib32 lib64 libexec include share pyvenv.cfg conda-meta ssl/cacert.pem ssl/openssl.cnf
    *-conda-linux-gnu Cellar opt
"""
_MARKS_OF_INSTALLATION = ("lib/modules", "pkg/tool", "bin/m2.conf")  # a JDK, Go, Maven
_CREDENTIAL = re.compile(r"token|password|secret|credential|://[^/\s]*@|^\s*\[env", re.IGNORECASE | re.MULTILINE)


class Mounts:
    """The longest path decides, so a folder can be hidden inside a readable one, and the reverse."""

    def __init__(self, workspace: Workspace, environments: Iterable[Path]) -> None:
        self.readable: set[Path] = set()
        self.links = links_on_the_way(home())
        self.hidden = {*homes(), *workspace.checkouts, workspace.objects.parent, *map(real, _SYSTEM_SECRETS)}
        self._checkouts = workspace.checkouts
        self._searched: set[Path] = set()
        self._show_system()
        self._system = tuple(self.readable)
        self._show_toolchains()
        for environment in environments:
            self._show_environment(environment)
        for entry in os.environ.get("PATH", "").split(os.pathsep):
            if self._safe(Path(entry)):
                self._show_programs(Path(entry))
        for name in workspace.expose:
            self._expose(name, workspace.top)

    def show(self, path: Path) -> None:
        if os.path.exists(path):
            self.links |= links_on_the_way(path)
            self.readable.add(real(path))

    def _safe(self, path: Path) -> bool:
        """A link in the user's checkout may have come with the change, and so must lead us nowhere."""
        if not path.is_absolute() or not os.path.exists(path):
            return False
        place = real(path)
        if too_wide(place) or any(within(checkout, [place]) for checkout in self._checkouts):
            return False
        return not any(within(step, self._checkouts) for step in (*links_on_the_way(path), place))

    def _show_parts(self, folder: Path, parts: str) -> None:
        for part in parts.split():
            for path in map(Path, glob.glob(os.path.join(glob.escape(str(folder)), part))):
                if self._safe(path):
                    self.show(path)

    def _show_system(self) -> None:
        for pattern in (*_SYSTEM.split(), *(f"/etc/{name}" for name in _ETC.split())):
            for path in glob.glob(pattern):
                self.show(Path(path))

    def _show_toolchains(self) -> None:
        for variable, usual, parts in TOOLCHAINS:
            self._show_parts(Path(os.environ.get(variable) or home() / usual), parts)
        for variable in INSTALLATIONS:
            self._show_parts(Path(os.environ.get(variable, "")), ".")
        # Cargo files its downloads under the mirror that it is configured with, and mise's shims need a version.
        cargo = Path(os.environ.get("CARGO_HOME") or home() / ".cargo")
        for settings in (cargo / "config.toml", home() / ".config/mise/config.toml"):
            with suppress(OSError):
                if not _CREDENTIAL.search(settings.read_text(errors="replace")):
                    self.show(settings)

    def _show_environment(self, environment: Path) -> None:
        """A Python environment and its interpreter. One in the work tree is lent to the tree under test instead."""
        place = real(environment)
        if not within(place, self._checkouts[:1]):
            self.links |= links_on_the_way(environment)
            for part in _BESIDE_BIN.split():
                self.show(place / part)
        self._follow_programs(place / "bin")

    def _show_programs(self, folder: Path) -> None:
        self.show(folder)
        folder = real(folder)
        prefix = folder.parent
        if folder.name in ("bin", "sbin") and folder not in self._searched and not within(folder, self._system):
            if any(os.path.exists(prefix / mark) for mark in _MARKS_OF_INSTALLATION):
                self._show_parts(prefix, ".")
            elif not too_wide(prefix):
                self._show_parts(prefix, _BESIDE_BIN)
        self._follow_programs(folder)

    def _follow_programs(self, folder: Path) -> None:
        if folder in self._searched:
            return
        self._searched.add(folder)
        for program in filter(os.path.islink, children(folder)):
            if os.path.isfile(program) and os.access(program, os.X_OK):
                self._show_program(program)
        # An environment made with --copies has no link to its interpreter.
        with suppress(OSError):
            base = re.search(r"^home *= *(.+)", (folder.parent / "pyvenv.cfg").read_text(errors="replace"), re.M)
            if base and self._safe(Path(base[1])):
                self._show_programs(Path(base[1]))

    def _show_program(self, link: Path) -> None:
        program = real(link)
        if within(program, self._system):
            self.links |= links_on_the_way(link)
            return
        if not self._safe(program):
            return
        self.show(link)
        packages = [folder for folder in program.parents if folder.name == "node_modules"]
        if packages and self._safe(packages[-1]):
            self.show(packages[-1])
        elif program.parent.name == "bin" and self._safe(program.parent):
            self._show_programs(program.parent)

    def _expose(self, name: str, top: Path) -> None:
        path = Path(os.path.normpath(top / os.path.expanduser(name)))
        if any(within(folder, [real(path)]) for folder in (*homes(), top)):
            raise NotRun(f"`expose` names {name}, which holds a whole home folder or work tree. Name a part of it.")
        if not within(path, [top]):
            self.hidden.discard(real(path))
            self.show(path)


def object_folders(objects: Path) -> list[Path]:
    """The repository's objects, and those that it borrows in turn, as after `git clone --reference`."""
    folders = [real(objects)]
    for folder in folders:
        with suppress(OSError):
            for line in os.fsdecode((folder / "info/alternates").read_bytes()).splitlines():
                if line and (other := real(folder / line)) not in folders and other.is_dir():
                    folders.append(other)
    return folders
