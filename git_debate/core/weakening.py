"""Whether a revision takes something away from the tests. It is pointed out; judging it is the reviewer's job."""

from git_debate.core import lazy
from git_debate.core.hunks import numbered
from git_debate.core.parts import is_test
from git_debate.core.text import count, shown_path
from git_debate.core.topic import ChangedFile

_CHECK = lazy.pattern(
    r"\b(?:def test|func Test|(?:it|test)\s*\(|assert|expect\s*\(|require\.|raises\b|should\b|t\.(?:Error|Fatal))"
    r"|#\[test\]|@Test\b|\.assert"
)
_SKIP = lazy.pattern(
    r"\.(?:skip\w*|xfail|todo|only|Skip\w*)\b|\bx(?:it|describe)\s*\(|#\[ignore|@(?:Disabled|Ignore|skip)|expectedFailure"
    r"|--deselect|--ignore\b|collect_ignore|testPathIgnorePatterns"
)
_TEST_SETTINGS = lazy.pattern(
    r"(?:^|/)(?:conftest\.py|pytest\.ini|tox\.ini|pyproject\.toml|package\.json|\w+est\.config\.\w+)$"
)


def weakening(file: ChangedFile, patch: str) -> str | None:
    name, tests = shown_path(file.old_path or file.path), is_test(file.old_path or file.path)
    if tests and (file.status == "D" or not is_test(file.path)):
        return f"The revision {'deletes' if file.status == 'D' else 'renames'} the test file {name}."
    inline = file.path.endswith(".rs")  # Rust keeps tests in the source, where .skip() is an iterator's
    if not (tests or inline or _TEST_SETTINGS.search(file.path)):
        return None
    lines = [line for line, _, _, inside in numbered(patch) if inside]
    removed, added = ({line[1:].strip() for line in lines if line[:1] == sign} for sign in "-+")
    lost = sum(bool(_CHECK.search(line)) for line in removed - added)
    skips = any("#[ignore" in line if inline else _SKIP.search(line) for line in added - removed)
    done = [f"removes or rewrites {count(lost, 'test line')}"] * bool(lost) + ["switches tests off"] * skips
    return f"The revision {' and '.join(done)} in {name}. Check that it does not weaken the tests." if done else None
