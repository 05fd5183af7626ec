"""The secrets that a change would publish: in its diff, skipped files included, and in each of its commits."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from git_debate.core.limits import MAX_DIFF_BYTES
from git_debate.core.values import Claim
from git_debate.repo.diffs import FileDiff, read_diff
from git_debate.repo.git import Repository
from git_debate.secrets import find
from git_debate.secrets.scan import added_secrets

_FLAGS = ("-p", "-U3", "-M", "--no-merges", "--no-ext-diff", "--no-textconv", "--no-color", "--no-show-signature")


def in_diffs(diffs: Sequence[FileDiff]) -> tuple[Claim, ...]:
    return added_secrets((diff.file.path, diff.text, diff.secrets) for diff in diffs)


def in_history(repo: Repository, base: str, head: str, paths: Sequence[str], known: Sequence[Claim]) -> list[Claim]:
    """Those that one commit adds and a later one takes out again."""
    found = {claim.title: claim for claim in known}
    for commit, parent in _suspects(repo, base, head, paths):
        for claim in in_diffs(read_diff(repo, parent, commit, paths)):
            text = f"Commit {commit[:12]} adds it. A later one takes it out, but the history still holds it."
            found.setdefault(claim.title, replace(claim, text=f"{text} {claim.text}"))
    return [claim for claim in found.values() if claim not in known]


def _suspects(repo: Repository, base: str, head: str, paths: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each commit whose patch holds a secret at all, with its parent. One run of git rules out the rest."""
    ends = [head] if base == repo.empty_tree else [head, f"^{base}"]
    command = ("log", *_FLAGS, "--root", "--full-history", "--reverse", "--format=%x01%H %P", *ends, "--", *paths)
    for entry in (b"\n" + repo.git.run(*command, most=MAX_DIFF_BYTES)).split(b"\n\x01")[1:]:
        ids, _, patch = entry.decode(errors="replace").partition("\n")
        if any(secret.issued for secret in find(patch)):
            commit, *parents = ids.split()
            yield commit, parents[0] if parents else repo.empty_tree
