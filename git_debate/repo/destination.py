"""What a push brings to its destination, and which of that is new.

Tracking refs say what a remote had when it was last fetched, under the URL that it had then. So wherever it matters,
the destination itself is asked.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct

from git_debate.core.errors import UsageError
from git_debate.core.text import one_line
from git_debate.repo.bases import HEADS, REMOTES, USUAL_NAMES, Branches, base_from, foundations, lookup, others_work
from git_debate.repo.git import Repository
from git_debate.repo.pushes import Update

_FETCH_OBJECTS = ("fetch", "-q", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules", "--no-auto-gc")


class Outgoing(Struct, frozen=True):
    head: str
    branch: str | None  # the local branch whose tip the head is
    base: str  # from which models read; the head, if nothing is new
    # What is in any of these is at the destination already. It is the empty tree where that has nothing.
    had: tuple[str, ...]
    notices: tuple[str, ...] = ()


@dataclass
class Destination:
    repo: Repository
    remote: str  # its name, or else the URL again
    url: str

    def outgoing(self, updates: Sequence[Update]) -> list[Outgoing]:
        """One for each distinct change. Deletions and notes give none."""
        found: dict[tuple[str, ...], Outgoing] = {}
        # A branch goes before a tag on the same commit, since revisions can be applied to it.
        for update in sorted(updates, key=lambda update: not update.local_ref.startswith(HEADS)):
            if not update.local.strip("0") or update.remote_ref.startswith("refs/notes/"):
                continue
            head = self._peeled(update.local)
            if head and not self._only_names_what_is_there(update, head):
                change = self._outgoing(update, head)
                if head not in change.had:
                    found.setdefault((head, change.base, *change.had), change)
        return list(found.values())

    def _outgoing(self, update: Update, head: str) -> Outgoing:
        repo = self.repo
        branch = self._branch(update, head)
        old = lookup(repo, update.remote) if update.remote else None
        if old and self._only_adds_local_commits(old, head):
            return Outgoing(head, branch, old, (old,))
        if update.remote and not old:
            old = self._fetched(update.remote_ref, update.remote)
        to_default = update.remote_ref in self._default_refs
        default = None if to_default else self._default_tip
        settled = [tip for tip in (old, default) if tip]
        # A side branch is no part of the default one, nor of another that is there already, until it is pushed to it.
        side = [] if to_default else list(self._tips.values())
        if old:
            had = settled
        else:
            side += [] if to_default else self._fetched_parents(head, [*settled, *side])
            had = foundations(repo, head, [*settled, *side]) or [repo.empty_tree]
        not_new = [*settled, *side, *self._main_lines(branch), *([] if to_default else self._moved_on.values())]
        tracking = {ref: tip for ref, tip in self._branches.tips.items() if ref.startswith(REMOTES)}
        not_new += others_work(repo, head, not_new, tracking | self._tips)
        base = base_from(repo, foundations(repo, head, not_new))
        return Outgoing(head, branch, base, tuple(dict.fromkeys(had)), self._notices)

    def _only_names_what_is_there(self, update: Update, head: str) -> bool:
        """A push of many tags would otherwise take several runs of git for each."""
        is_a_new_tag = update.remote is None and update.remote_ref.startswith("refs/tags/")
        return is_a_new_tag and foundations(self.repo, head, self._tips.values()) == [head]

    def _branch(self, update: Update, head: str) -> str | None:
        ref = update.local_ref
        if ref == "HEAD":
            ref = self.repo.git.ask("symbolic-ref", "-q", "HEAD") or ""
        return ref.removeprefix(HEADS) if ref.startswith(HEADS) and self._branches.tips.get(ref) == head else None

    def _only_adds_local_commits(self, old: str, head: str) -> bool:
        """The usual push, for which nothing that the destination could say would matter."""
        rows = self.repo.git.text("rev-list", "--parents", head, "--not", old, "--remotes", "--").splitlines()
        in_a_line = all(len(row.split()) == 2 for row in rows)
        return bool(rows) and in_a_line and rows[-1].endswith(old)

    def _peeled(self, name: str) -> str | None:
        """None for a tag of a blob or a tree. What cannot be found at all is an error, not an empty push."""
        commit = lookup(self.repo, name)
        if not commit and self.repo.git.ask("cat-file", "-e", "--end-of-options", name) is None:
            raise UsageError(f"'{one_line(name, 80)}' is being pushed, but is not in this repository.", "Push again.")
        return commit

    @cached_property
    def _branches(self) -> Branches:
        return Branches(self.repo)

    @cached_property
    def _listing(self) -> list[list[str]] | None:
        patterns = ("HEAD", f"{HEADS}*", "refs/tags/*")
        listing = self.repo.as_the_user().ask("ls-remote", "--symref", "--", self.url, *patterns) if self.url else None
        return None if listing is None else [line.split("\t") for line in listing.splitlines()]

    @property
    def _notices(self) -> tuple[str, ...]:
        if self._listing is not None:
            return ()
        return ("The destination does not say what it has, so the whole history is checked for secrets and blockers.",)

    @cached_property
    def _advertised(self) -> dict[str, str]:
        return {ref: tip for tip, ref in self._listing or () if ref.startswith("refs/") and not tip.startswith("ref: ")}

    @cached_property
    def _tips(self) -> dict[str, str]:
        """Those of the destination's refs whose commits are in this repository."""
        ids = list(self._advertised.values())
        present = self.repo.commits_among(ids)
        return {ref: tip for ref, tip in self._advertised.items() if tip in present}

    @cached_property
    def _default_refs(self) -> list[str]:
        """Where its HEAD names no branch that exists, any of the usual names may become the default."""
        named = [tip.removeprefix("ref: ") for tip, ref in self._listing or () if ref == "HEAD" and tip[:5] == "ref: "]
        return [ref for ref in named if ref in self._advertised] or [HEADS + name for name in USUAL_NAMES]

    @cached_property
    def _default_tip(self) -> str | None:
        ref = next((ref for ref in self._default_refs if ref in self._advertised), None)
        return ref and (self._tips.get(ref) or self._fetched(ref, self._advertised[ref]))

    def _fetched(self, ref: str, tip: str) -> str | None:
        """Without a ref's commits there is no telling which of ours it holds. No ref is moved by this."""
        self.repo.as_the_user().ask(*_FETCH_OBJECTS, "--refmap=", "--", self.url, ref)
        return lookup(self.repo, tip)

    def _fetched_parents(self, head: str, known: list[str]) -> list[str]:
        """The present tips of the side branches that the head builds on, where those have moved on unfetched."""
        moved_on = self._moved_on
        if self._listing is None or not moved_on:
            return []
        prefix = f"{REMOTES}{self.remote}/"
        below = foundations(self.repo, head, known)
        refs = []
        for commit in set(foundations(self.repo, head, [*known, *moved_on.values()])) - set(below):
            holding = self.repo.git.text("for-each-ref", f"--contains={commit}", "--format=%(refname)", prefix).split()
            branches = [HEADS + tracking.removeprefix(prefix) for tracking in holding]
            refs += [branch for branch in branches if branch in moved_on][:1]
        return list(filter(None, (self._fetched(ref, self._advertised[ref]) for ref in refs)))

    def _main_lines(self, branch: str | None) -> list[str]:
        """The default branches that the work comes from. What they hold is not new, wherever it is pushed."""
        lines = self._branches.main_lines(branch)
        if self.remote == "upstream":
            lines.pop("origin", None)  # a fork's own main is new to the project
        own = lines.get(self.remote, "")
        superseded = HEADS + own.removeprefix(f"{REMOTES}{self.remote}/") in self._advertised
        if superseded and self.repo.git.ask("remote", "get-url", self.remote) == self.url:
            del lines[self.remote]
        return [self._branches.tips[ref] for ref in lines.values()]

    @property
    def _moved_on(self) -> dict[str, str]:
        """Tracking refs stand in for the destination's side branches whose latest commits have not been fetched."""
        prefix = f"{REMOTES}{self.remote}/"
        tracked = {
            HEADS + ref[len(prefix) :]: tip for ref, tip in self._branches.tips.items() if ref.startswith(prefix)
        }
        if self._listing is None:
            return tracked
        unknown = self._advertised.keys() - self._tips.keys() - set(self._default_refs)
        return {ref: tip for ref, tip in tracked.items() if ref in unknown}
