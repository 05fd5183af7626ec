"""Which changed files no seat is asked to read. Only the base and the user decide: a change cannot hide itself."""

import posixpath
import re
from collections.abc import Callable, Sequence
from pathlib import PurePosixPath

from git_debate.core.topic import ChangedFile
from git_debate.repo.diffs import FileDiff
from git_debate.repo.git import Repository
from git_debate.repo.worktree import nul_ended, private_index

_RULE_FILES = {".debate.toml", "review.md", "agents.md"}
_LOCK_FILES = {
    "package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock", "deno.lock",
    "poetry.lock", "uv.lock", "pdm.lock", "Pipfile.lock", "pylock.toml", "pixi.lock", "conda-lock.yml",
    "Cargo.lock", "go.sum", "go.work.sum", "Gopkg.lock", "Gemfile.lock", "composer.lock", "mix.lock", "rebar.lock",
    "pubspec.lock", "Podfile.lock", "Package.resolved", "Cartfile.resolved", "packages.lock.json", "paket.lock",
    "gradle.lockfile", "MODULE.bazel.lock", "flake.lock", "stack.yaml.lock", "renv.lock", "conan.lock", "Chart.lock",
    ".terraform.lock.hcl",
}  # fmt: skip
_SOURCE_MAP = re.compile(r"\.([cm]?js|css|d\.[cm]?ts)\.map$")
_MINIFIED = re.compile(r"[.-]min\.([cm]?js|css)$")
_BUNDLE = re.compile(r"\.([cm]?js|css)$")
# Only the comments that open a file count: further down, the same words are a generator's own source.
_OPENING = re.compile(
    rb"(?:\s|\xef\xbb\xbf|<\?php|(?://|#|--|;|%|<\?xml).*|(?s:/\*.*?\*/|<!--.*?-->|\"\"\".*?\"\"\"))*+"
)
_TAG = re.compile(rb"^[^\w\n]*(?:this file is (?:automatically )?)?(?:@generated\b|<auto-?generated)", re.I | re.M)
_SAYS_GENERATED = re.compile(
    rb"^[^\w\n]*(?:(?:this )?(?:file|code) (?:(?:is|was|has been) )?)?(?:auto(?:matically)?[- ]?)?generated\b",
    re.I | re.M,
)
_HANDS_OFF = re.compile(rb"do(?: not|n't) (?:\w+ )?(?:edit|modify)", re.I)
_BLOBS_PER_CALL = 500


def with_skips(
    repo: Repository, base: str, head: str, diffs: Sequence[FileDiff], ignore: Sequence[str], attributes: bool = True
) -> tuple[ChangedFile, ...]:
    """The files, each with the reason why it is skipped, if there is one."""
    open_to_doubt = [diff for diff in diffs if not (diff.file.skipped or diff.special or _holds_rules(diff.file))]
    files = [diff.file for diff in open_to_doubt]
    marked = _marked(repo, base, [name for file in files for name in _names(file)]) if attributes else {}
    made, ignored = _made_by_a_tool(repo, base, head, files), _matcher(ignore)

    def reason(diff: FileDiff, name: str) -> str | None:
        if ignored(name):
            return "ignored"
        generated = marked.get(name, diff.file.path in made or _generated_name(name, diff))
        return "generated" if generated else None

    # A renamed file is skipped only if it was under its old name too.
    reasons = {
        diff.file.path: reason(diff, diff.file.path)
        for diff in open_to_doubt
        if all(reason(diff, name) for name in _names(diff.file))
    }
    # Git sees no rename in a file that is also much rewritten.
    gone = {_stem(file.path) for file in files if file.status == "D" and file.path not in reasons}
    moved = {file.path for file in files if file.status == "A" and _stem(file.path) in gone}
    return tuple(diff.skipped(None if diff.file.path in moved else reasons.get(diff.file.path)).file for diff in diffs)


def _names(file: ChangedFile) -> list[str]:
    return [file.old_path, file.path] if file.old_path else [file.path]


def _stem(path: str) -> str:
    name = posixpath.basename(path)
    return name.partition(".")[0].removesuffix("-min") or name


def _holds_rules(file: ChangedFile) -> bool:
    return any(posixpath.basename(name).lower() in _RULE_FILES for name in _names(file))


def _matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    if not patterns:
        return lambda _: False
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(patterns).match_file


def _generated_name(name: str, diff: FileDiff) -> bool:
    if _MINIFIED.search(name):
        # Many short lines in a new file are source, whatever it is called.
        lines = diff.file.added or 0
        return not (diff.file.status == "A" and lines > 20 and len(diff.text) < 110 * lines)
    return posixpath.basename(name) in _LOCK_FILES or bool(_SOURCE_MAP.search(name))


def _marked(repo: Repository, base: str, paths: Sequence[str]) -> dict[str, bool]:
    """What the base's attributes say of linguist-generated, for the paths of which they say anything."""
    folders = {folder for path in paths for folder in PurePosixPath(path).parents}
    blobs = repo.blobs([f"{base}:{folder / '.gitattributes'}" for folder in folders])
    if not any(b"linguist-generated" in blob for blob in blobs if blob):
        return {}
    with private_index(repo, base) as git:
        output = git.text("check-attr", "--cached", "-z", "--stdin", "linguist-generated", stdin=nul_ended(paths))
    fields = output.split("\0")
    values = zip(fields[:-1:3], fields[2::3], strict=True)
    return {path: value in ("set", "true") for path, value in values if value != "unspecified"}


def _made_by_a_tool(repo: Repository, base: str, head: str, files: Sequence[ChangedFile]) -> set[str]:
    """The files whose content showed it in the base, and still does."""
    old = [(file.path, f"{base}:{file.old_path or file.path}") for file in files if file.status != "A"]
    was = _looking_generated(repo, old)
    kept = [(file.path, f"{head}:{file.path}") for file in files if file.path in was and file.status != "D"]
    return (was - {path for path, _ in kept}) | _looking_generated(repo, kept)


def _looking_generated(repo: Repository, versions: Sequence[tuple[str, str]]) -> set[str]:
    found = set()
    for start in range(0, len(versions), _BLOBS_PER_CALL):
        paths, names = zip(*versions[start : start + _BLOBS_PER_CALL], strict=True)
        found |= {path for path, blob in zip(paths, repo.blobs(names), strict=True) if blob and _shows(path, blob)}
    return found


def _shows(path: str, content: bytes) -> bool:
    if _BUNDLE.search(path) and _is_minified(content):
        return True
    opening = match[0] if (match := _OPENING.match(content[:4000])) else b""
    return bool(_TAG.search(opening) or (_SAYS_GENERATED.search(opening) and _HANDS_OFF.search(opening)))


def _is_minified(content: bytes) -> bool:
    """Long lines full of statements. One long string, such as an inlined image, does not make a bundle."""
    lines = content.count(b"\n") + 1
    return len(content) > 1000 * lines and content.count(b";") + content.count(b"{") > max(20 * lines, 50)
