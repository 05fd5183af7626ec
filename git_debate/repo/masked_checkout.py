"""The checkout that a model gets: every file with its secrets masked, and a .git that leads to nothing else.

That .git has masked copies of the base, the head and the commit under debate. Each is tagged with the id of the real
commit, so that a command which names one works there too.
"""

import hashlib
import os
import re
import shutil
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from git_debate.core.topic import Topic
from git_debate.repo import packs
from git_debate.repo.diffs import DEBATE_FOLDER
from git_debate.repo.git import Repository
from git_debate.repo.packs import Packer, Shelf, packer
from git_debate.repo.scratch import Checkout, borrow, claimed_slot, kept_folder
from git_debate.repo.tree_secrets import MaskedTrees, masked_trees

_IDENTITY = "git-debate <git-debate@localhost> 946684800 +0000"


class MaskedCheckout(Checkout):
    def show(self, view: Path, trees: MaskedTrees, real_commit: str) -> None:
        self.masks = trees.files[real_commit]
        self.legend = trees.legend
        commit = (view / "HEAD").read_text()
        self._clear(commit)
        git_dir = self.path / ".git"
        # The objects lie inside the checkout, since a confined seat can read nothing outside it.
        _link_packs(view, git_dir / "objects")
        shutil.copy(view / "packed-refs", git_dir)
        borrow(self._admin, git_dir / "objects")
        self._write_files(commit)


def real_commit_of(checkout: Repository, copy: str) -> str | None:
    """In a masked checkout, the start of the id of the real commit that this one is a copy of."""
    tags = checkout.git.text("for-each-ref", "--format=%(refname:lstrip=2)", f"--points-at={copy}", "refs/tags/")
    return max(tags.split(), key=len, default=None)


class MaskedCheckouts:
    """The masked checkouts of one debate."""

    def __init__(self, repo: Repository, topic: Topic, stop: threading.Event) -> None:
        self._repo = repo
        self._topic = topic
        self._stop = stop

    def known_values(self, commit: str, earlier: str | None = None) -> list[str]:
        """The secrets that these checkouts mask wherever they stand."""
        return masked_trees(self._repo, self._topic, commit, self._stop, earlier).legend.known.values

    @contextmanager
    def checkout(self, commit: str, earlier: str | None = None) -> Iterator[Checkout]:
        """Its .git also has the `earlier` revision, which the seat is to compare this commit with."""
        trees = masked_trees(self._repo, self._topic, commit, self._stop, earlier)
        # These slots are never used for real files, which a process that a seat left running could read.
        with claimed_slot(self._repo, "masked") as slot:
            scratch = MaskedCheckout(self._repo, slot)
            with ExitStack() as held:
                scratch.show(self._view(trees, held), trees, commit)
            yield scratch

    def _view(self, trees: MaskedTrees, held: ExitStack) -> Path:
        """A folder with the packs and the refs of a masked .git."""
        home = kept_folder(self._repo, "masked")
        views = Shelf(home / "views", trees.stamp, most=8, held=held)
        foundations = Shelf(home / "foundations", trees.stamp, most=2, held=held)

        def fill(view: Path) -> None:
            with foundations.locked(), packer(self._repo, views.folder) as own:
                _ViewWriter(self._repo, trees, own).write(view, foundations)

        with views.locked():
            return views.take(hashlib.sha256(" ".join(trees.files).encode()).hexdigest()[:32], fill)


class _ViewWriter:
    def __init__(self, repo: Repository, trees: MaskedTrees, packer: Packer) -> None:
        self._repo = repo
        self._trees = trees
        self._packer = packer
        self._copies: dict[str, str] = {}  # for each real commit, its masked one
        self._roots: dict[str, str] = {}  # and the tree of that
        self._write_commits()

    def write(self, view: Path, foundations: Shelf) -> None:
        *_, tip = self._copies.values()
        first = next(commit for commit in self._copies if commit != self._repo.empty_tree)
        founded_on = foundations.ancestor_of(first, self._packer) or first
        foundation = foundations.take(founded_on, partial(self._write_foundation, first))
        self._packer.borrow(foundation)
        size = self._packer.pack_reachable([tip, "^" + (foundation / "tree").read_text()], view)
        if size > packs.MAX_REST_BYTES:
            foundations.take(first, partial(self._write_foundation, first))
        _link_packs(foundation, view)

        tags = {name: copy for real, copy in self._copies.items() for name in (real[:7], real[:12])}
        (view / "packed-refs").write_text("".join(f"{copy} refs/tags/{name}\n" for name, copy in tags.items()))
        (view / "HEAD").write_text(tip)

    def _write_foundation(self, commit: str, folder: Path) -> None:
        tree = self._roots[commit]
        self._packer.pack_reachable([tree], folder)
        (folder / "tree").write_text(tree)

    def _write_commits(self) -> None:
        commits = list(self._trees.files)
        roots = self._packer.git.text("rev-parse", *(f"{commit}^{{tree}}" for commit in commits)).split()
        stream = []
        for mark, (commit, root) in enumerate(zip(commits, roots, strict=True), 1):
            stream.append(f"commit refs/heads/masked\nmark :{mark}\ncommitter {_IDENTITY}\n".encode())
            stream.append(_data(f"The files of {commit[:12]}, with secrets masked\n".encode()))
            stream.append(b"deleteall\n" if root == self._repo.empty_tree else f'M 040000 {root} ""\n'.encode())
            stream += self._differences(commit)
            stream.append(f'\nget-mark :{mark}\nls :{mark} ""\n'.encode())
        answers = self._packer.git.text("fast-import", "--quiet", stdin=b"".join(stream)).split("\n")
        for commit, copy, listing in zip(commits, answers[::2], answers[1::2], strict=True):
            self._copies[commit] = copy
            self._roots[commit] = listing.split()[2]

    def _differences(self, commit: str) -> Iterator[bytes]:
        modes = self._trees.modes[commit]
        for path, file in self._trees.files[commit].items():
            yield b"M %s inline %s\n" % (modes[path].encode(), _quoted(path))
            yield _data(file.shown)
        # A blind turn must not find the other side's moves, even if the user has committed them.
        if any(path.startswith(f"{DEBATE_FOLDER}/") for path in modes):
            yield f"D {DEBATE_FOLDER}\n".encode()


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)


def _quoted(path: str) -> bytes:
    return b'"%s"' % re.sub(rb'["\\\n]', lambda match: b"\\%03o" % match[0][0], os.fsencode(path))


def _link_packs(source: Path, objects: Path) -> None:
    (objects / "pack").mkdir(exist_ok=True)
    for file in (source / "pack").iterdir():
        try:
            os.link(file, objects / "pack" / file.name)
        except OSError:  # not every file system has hard links
            shutil.copy(file, objects / "pack")
