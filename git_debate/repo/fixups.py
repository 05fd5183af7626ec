"""Choosing the commit that each fix is a `fixup!` of, by trying out the rebase that will fold it in."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import chain

from msgspec import Struct

from git_debate.core.errors import UsageError
from git_debate.core.topic import Change
from git_debate.core.values import Claim
from git_debate.repo.git import Repository
from git_debate.repo.merging import literal, merged, writers_of
from git_debate.repo.revisions import changed_paths, subjects, tree_of
from git_debate.repo.versions import revision_range

_MARKS = re.compile(r"(?:(?:fixup|squash|amend)! +)+")
_HUNK = re.compile(r"^@@ -(\d+)(?:,(\d+))? ", re.MULTILINE)
_SEARCHED_SUBJECTS = 5000  # how far back a rebase is expected to begin, at most


class _Pick(Struct, frozen=True):
    """A line of the rebase's list."""

    commit: str
    parent: str  # the empty tree, for a root
    tree: str
    authored: str  # by whom and when, which an amend and a rebase both keep
    subject: str


class Fixups(Struct, frozen=True):
    subjects: tuple[str, ...]
    upstream: str  # what to give `git rebase -i --autosquash`
    is_clean: bool  # that rebase was tried out, and met no conflict


def fixups(repo: Repository, change: Change, tip: str, fixes: Sequence[tuple[str, Sequence[Claim]]]) -> Fixups:
    """`fixes` are commits that follow one another from `tip`, each with the claims that it answers."""
    rebase = _Rebase(repo, change, tip)
    targets = [rebase.add(commit, claims) for commit, claims in fixes]
    known = Counter(subjects(repo, f"--max-count={_SEARCHED_SUBJECTS}", tip).values())
    names = []
    for target in targets:
        # Git takes the earliest commit that has the subject. An id is exact, but does not outlast another rebase.
        is_plain = target.subject and target.subject == target.subject.strip() and known[target.subject] == 1
        names.append(f"fixup! {target.subject if is_plain else target.commit}")
    start = rebase.start
    return Fixups(tuple(names), "--root" if start == repo.empty_tree else start[:12], rebase.is_clean)


class _Rebase:
    def __init__(self, repo: Repository, change: Change, tip: str) -> None:
        self._repo = repo
        self._merged = cache(partial(merged, repo))
        self._tree = cache(partial(tree_of, repo))
        picks = _picks(repo, *revision_range(repo, [change.base], tip))
        reviewed = _picks(repo, *revision_range(repo, [change.base], change.head))
        # After a rebase, the range also holds the commits of the new base.
        self._reviewed = [pick.commit for pick in picks if any(_is_the_same(pick, each) for each in reviewed)]
        if not self._reviewed:
            raise UsageError("None of the reviewed commits is on this branch to be fixed up.", "Leave out --fixup.")
        self.start = next(pick.parent for pick in picks if pick.commit == self._reviewed[0])
        # For each commit that stays, itself and then those that are folded into it.
        self._chains: dict[str, list[_Pick]] = {}
        for pick in _picks(repo, *revision_range(repo, [self.start], tip)):
            self._chains.setdefault(self._folded_into(pick), []).append(pick)
        self.is_clean = self._ends_in(self._tree(tip))

    def add(self, commit: str, claims: Sequence[Claim]) -> _Pick:
        """Gives the likeliest commit at fault into which the fix can be folded with no conflict."""
        (fix,) = _picks(self._repo, "--no-walk", commit)
        suspects = [self._chain_of(suspect) for suspect in self._suspects(fix, claims)]
        likeliest = sorted(dict.fromkeys(filter(None, suspects)), key=lambda each: each not in self._reviewed)
        last = list(self._chains)[-1]
        candidates = list(dict.fromkeys([*likeliest, self._chain_of(self._reviewed[-1]) or last, last]))
        target = next((each for each in candidates if self.is_clean and self._fits(fix, each)), None)
        if target is None:
            target, self.is_clean = candidates[0], False
        self._chains[target].append(fix)
        return self._chains[target][0]

    def _fits(self, fix: _Pick, target: str) -> bool:
        self._chains[target].append(fix)
        fits = self._ends_in(fix.tree)
        self._chains[target].pop()
        return fits

    def _ends_in(self, wanted: str) -> bool:
        tree = self._tree(self.start)
        for picks in self._chains.values():
            before = tree
            for pick in picks:
                if not (new := self._merged(self._tree(pick.parent), pick.tree, tree)):
                    return False
                tree = new
            # Git stops at a commit that has become empty, as one does whose fix takes it back.
            if tree == before and picks[0].tree != self._tree(picks[0].parent):
                return False
        return tree == wanted

    def _suspects(self, fix: _Pick, claims: Sequence[Claim]) -> Iterator[str]:
        """Those that wrote the objection's line, then the lines that the fix edits, then anything in its files."""
        repo = self._repo
        history = revision_range(repo, [self.start], fix.parent)
        paths = changed_paths(repo, fix.parent, fix.commit)
        places = [(claim.path, self._line_of(claim, fix.parent)) for claim in claims if claim.path]
        cited = [path for path, _ in places if path in paths]
        edits = [(path, self._edited_lines(fix, path)) for path in dict.fromkeys([*cited, *paths])]
        for path, spans in chain(places, edits):
            yield from writers_of(repo, history, path, spans)
        yield from repo.git.text("rev-list", *history, "--", *literal(paths)).split()

    def _line_of(self, claim: Claim, commit: str) -> list[tuple[int, int]]:
        """By its text, since other commits may have moved it."""
        content = self._repo.files(claim.path or "", commit)[0] or b""
        lines = content.decode(errors="replace").split("\n")
        source = claim.source.strip()
        alike = [number for number, line in enumerate(lines, 1) if source and line.strip().startswith(source)]
        nearest = sorted(alike, key=lambda number: abs(number - (claim.line or 1)))[:1]
        return [(number, number) for number in nearest]

    def _edited_lines(self, fix: _Pick, path: str) -> list[tuple[int, int]]:
        """With one line on each side, which is what an insertion or a deletion is known by."""
        flags = ("-p", "-U1", "--no-color", "--no-ext-diff", "--no-textconv")
        patch = self._repo.git.text("diff-tree", *flags, fix.parent, fix.commit, "--", *literal([path]))
        hunks = [(int(first), int(length or 1)) for first, length in _HUNK.findall(patch)]
        return [(first, first + length - 1) for first, length in hunks if length]

    def _chain_of(self, commit: str) -> str | None:
        return next((first for first, picks in self._chains.items() if any(p.commit == commit for p in picks)), None)

    def _folded_into(self, pick: _Pick) -> str:
        """As git decides it for a `fixup!` that the branch has already: by subject, by id, or by a subject's start."""
        marks = _MARKS.match(pick.subject)
        if not marks:
            return pick.commit
        name = pick.subject[marks.end() :]
        earlier = [picks[0] for picks in self._chains.values()]
        by_subject = [each for each in earlier if each.subject == name]
        by_id = [each for each in earlier if each.commit.startswith(name)]
        by_start = [each for each in earlier if each.subject.startswith(name)]
        return [*by_subject, *by_id, *by_start, pick][0].commit


def _picks(repo: Repository, *history: str) -> list[_Pick]:
    flags = (
        "--reverse",
        "--topo-order",
        "--no-merges",
        "--no-commit-header",
        "--format=%H%x00%P%x00%T%x00%ae %at%x00%s",
    )
    rows = [line.split("\0", 4) for line in repo.git.text("rev-list", *flags, *history, "--").split("\n") if line]
    return [_Pick(commit, parent or repo.empty_tree, *rest) for commit, parent, *rest in rows]


def _is_the_same(pick: _Pick, reviewed: _Pick) -> bool:
    return pick.authored == reviewed.authored or pick.subject == reviewed.subject
