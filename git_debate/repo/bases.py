"""What a branch is compared with: the work of others that it builds on."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from git_debate.repo.git import Repository

HEADS = "refs/heads/"
REMOTES = "refs/remotes/"
USUAL_NAMES = ("main", "master")


@dataclass(frozen=True)
class Branches:
    """The local and remote-tracking branches, by their full names."""

    repo: Repository

    @cached_property
    def _rows(self) -> dict[str, list[str]]:
        fields = "%(refname)%00%(objectname)%00%(symref)%00%(upstream)%00%(upstream:remotename)"
        listing = self.repo.git.text("for-each-ref", f"--format={fields}", HEADS, REMOTES)
        rows = [line.split("\0") for line in listing.split("\n") if line]
        return {row[0]: row[1:] for row in rows}

    @cached_property
    def tips(self) -> dict[str, str]:
        return {ref: row[0] for ref, row in self._rows.items()}

    def main_lines(self, branch: str | None) -> dict[str, str]:
        """For each remote that the work comes from, its default branch."""
        tracked = self._rows[HEADS + branch][3] if branch and HEADS + branch in self._rows else ""
        usual = self._defaults(filter(None, (tracked, "upstream", "origin")))
        return usual or self._defaults(ref.split("/")[2] for ref in self._rows if ref.startswith(REMOTES))

    def trunks(self, branch: str | None) -> list[str]:
        """A local main may be stale, or hold commits that nobody has seen, so a remote's goes before it."""
        local = [HEADS + name for name in USUAL_NAMES if HEADS + name in self._rows]
        return list(self.main_lines(branch).values()) or local[:1]

    def parent(self, branch: str, head: str, trunks: Collection[str]) -> tuple[str, str] | None:
        """For a stacked branch, its parent and the commit of the parent's that it builds on."""
        ours = self.repo.git.text("rev-list", "--first-parent", head, *(f"^{ref}" for ref in trunks), "--").split()
        owners = self._owners(HEADS + branch) if ours[1:] else {}
        upstream = self._rows.get(HEADS + branch, ["", "", ""])[2]
        if upstream in self._rows and not upstream.endswith(f"/{branch}"):
            fork_point = self.repo.git.ask("merge-base", upstream, head)
            owners[fork_point or ""] = upstream
        return next(((owners[commit], commit) for commit in ours[1:] if commit in owners), None)

    def _defaults(self, remotes: Iterable[str]) -> dict[str, str]:
        found = {}
        for remote in remotes:
            prefix = f"{REMOTES}{remote}/"
            named = [self._rows[f"{prefix}HEAD"][1]] if f"{prefix}HEAD" in self._rows else []
            candidates = [*named, *(prefix + name for name in USUAL_NAMES)]
            if default := next((ref for ref in candidates if ref in self._rows), None):
                found[remote] = default
        return found

    def _owners(self, ref: str) -> dict[str, str]:
        """The commits that the reflogs show to be other branches' own work, each with its branch.

        A branch that was only made at a commit, as a backup is, does not own it.
        """
        flags = ("--walk-reflogs", "--no-show-signature", "--format=%H%x00%gD%x00%gs")
        log = self.repo.git.ask("log", *flags, "--branches") or ""
        owners, made_here = {}, set()
        for line in filter(None, log.split("\n")):
            commit, selector, action = line.split("\0")
            branch = HEADS + selector.rpartition("@{")[0].removeprefix(HEADS)
            source = action.partition("branch: Created from ")[2].removeprefix(REMOTES)
            if branch != ref and (not source or REMOTES + source in self._rows):
                owners[commit] = branch
            elif branch == ref and REMOTES + source in self._rows and not source.endswith(ref[len(HEADS) - 1 :]):
                owners[commit] = REMOTES + source
            elif branch == ref and action.startswith("commit"):
                made_here.add(commit)
        trunks = {HEADS + name for name in USUAL_NAMES}
        return {commit: owner for commit, owner in owners.items() if commit not in made_here and owner not in trunks}


def lookup(repo: Repository, name: str) -> str | None:
    if name.startswith(":/"):  # a search of the messages would take the suffix for part of its pattern
        name = repo.git.ask("rev-parse", "--verify", "-q", "--end-of-options", name) or ""
    found = repo.git.ask("rev-parse", "--verify", "-q", "--end-of-options", f"{name}^{{commit}}")
    return found if found and not found.startswith("^") else None


def short(ref: str) -> str:
    return ref.removeprefix(HEADS).removeprefix(REMOTES)


def foundations(repo: Repository, head: str, known: Iterable[str]) -> list[str]:
    """The latest of the known commits that the head builds on. That is the head itself, if it is known."""
    asked = "".join([f"{head}\n", *(f"^{tip}\n" for tip in known)])
    lines = repo.git.text("rev-list", "--boundary", "--stdin", stdin=asked.encode(errors="surrogateescape")).split()
    boundary = [line[1:] for line in lines if line.startswith("-")]
    if not lines:
        return [head]
    return repo.git.text("merge-base", "--independent", *boundary).split() if boundary[1:] else boundary


def base_from(repo: Repository, commits: list[str]) -> str:
    """One commit that holds the work of them all.

    For several, it is their merge as git makes it unaided. A diff from there shows what a person did to a merge, and
    nothing that either side brought.
    """
    if not commits:
        return repo.empty_tree
    base, *others = sorted(commits)
    for other in others:
        # Few pushes get here, and all would wait for these imports.
        from git_debate.repo.scratch import checkout
        from git_debate.repo.worktree import commit_tree

        with checkout(repo, base) as scratch:
            ancestors = (repo.git.ask("merge-base", "--all", base, other) or repo.empty_tree).split()
            tree = scratch.merge(ancestors, other)
        base = commit_tree(repo, tree, base, "The work that the change builds on", other)
    return base


def others_work(repo: Repository, head: str, known: Collection[str], elsewhere: Mapping[str, str]) -> list[str]:
    """The head's commits that are other people's, that `elsewhere` holds, and that build on none of the user's own."""
    identity = repo.git.ask("var", "GIT_AUTHOR_IDENT")
    if not identity or not elsewhere:
        return []
    own_email = identity.partition("<")[2].partition(">")[0].lower()

    def listed(excluded: Iterable[str], *flags: str) -> str:
        asked = "".join([f"{head}\n", *(f"^{tip}\n" for tip in excluded)])
        return repo.git.text("rev-list", *flags, "--stdin", stdin=asked.encode())

    unpublished = set(listed([*known, *elsewhere.values()]).split())
    flags = ("--reverse", "--topo-order", "--no-commit-header", "--format=%H%x00%P%x00%ae%x00%ce")
    theirs, ours = [], set[str]()
    for line in listed(known, *flags).splitlines():
        commit, parents, *emails = line.lower().split("\0")
        if commit in unpublished or own_email in emails or not ours.isdisjoint(parents.split()):
            ours.add(commit)
        else:
            theirs.append(commit)
    return theirs
