"""What becomes of an author's edits."""

import pytest

from git_debate.core.diffs import weakening
from git_debate.core.limits import MAX_REVISION_BYTES
from git_debate.core.topic import ChangedFile
from git_debate.repo.encoding import restore_encoding
from tests.support.world import AGREE, BLOCKER, BUGGY, DISAGREE, FIXED, REVISED

TWO = BLOCKER + "[major] notes.txt:2 — the second note is wrong\n\n" + DISAGREE


def revise(world, say, write, **step):
    steps = {"r1/reviewer": TWO, "r2/author": {"say": say, "write": write, **step}}
    return world.debate({**steps, "reviewer": "O1: resolved\nO2: resolved\n" + AGREE}, "--quick", "--rounds", "2")


def commits(world, result):
    return [
        (r["objections"], world.git("show", "--format=", "--name-only", r["commit"]).split(), r["accepted"])
        for r in result.json["revisions"]
    ]


def test_one_commit_for_each_objection_whose_files_are_its_own(world):
    files = {"stats.py": FIXED, "tests/test_stats.py": "assert 1\n", "notes.txt": "2\n", "more.txt": "x\n"}
    result = revise(world, "O1: revise\nO2: revise — see more.txt too", files)
    assert commits(world, result) == [
        (["O1"], ["stats.py", "tests/test_stats.py"], True),
        (["O2"], ["more.txt", "notes.txt"], True),
    ]
    assert world.git("log", "-1", "--format=%an <%ae>%n%s%n%(trailers)", world.latest_kept(result.json["id"])) == (
        f"Test <test@example.invalid>\nFix: the second note is wrong\nDebate: {result.json['id']}\nObjections: O2\n"
    )


def test_a_minor_point_gets_no_revision(world):
    steps = {
        "r1/reviewer": BLOCKER + "[minor] notes.txt:2 — a typo\n\n" + DISAGREE,
        "r2/author": {"say": "O1: rebut — it is guarded\nO2: revise", "write": {"notes.txt": "2\n"}},
        "r3/author": {"say": "O1: revise\nO2: revise", "write": {"stats.py": FIXED, "notes.txt": "2\n"}},
        "r2/reviewer": "O1: upheld — see stats.py:1\n" + DISAGREE,
        "r3/reviewer": "O1: resolved\n" + AGREE,
    }
    assert commits(world, world.debate(steps, "--quick")) == [(["O1"], ["stats.py"], True)]
    transcript = world.read("transcript.md")
    assert "edits to notes.txt were discarded: no blocker that a revision can fix" in transcript
    assert "edits to notes.txt for minor points were discarded" in transcript


def test_a_subject_follows_the_history_from_before_the_change_whose_secrets_are_masked(empty):
    password = "c0rrect" + "Horse9"
    empty.commit({"conf.py": f'password = "{password}"\n'}, f"chore: log in with {password}")
    empty.commit({"stats.py": FIXED}, "feat(stats): add a mean")
    empty.git("commit", "-q", "--allow-empty", "--author=dependabot[bot] <b@example.invalid>", "-m", "Bump a")
    empty.commit({}, "fixup! Something")
    empty.commit({"stats.py": BUGGY}, "Simplify mean")
    result = empty.debate(REVISED, "--quick")
    subject = empty.git("log", "-1", "--format=%s", result.json["revisions"][0]["commit"])
    assert subject == 'fix(stats): resolve "mean() divides by zero on an empty list"'
    events = empty.read("events.jsonl")
    assert '"subjects":["feat(stats): add a mean","chore: log in with [REDACTED' in events
    assert password not in events


def test_a_quiet_fix_beside_a_disputed_line_does_not_pass_the_unfixed_commit(world):
    steps = {
        "r1/reviewer": TWO,
        "r2/author": {
            "say": "O1: rebut — it is guarded\nO2: revise",
            "write": {"stats.py": BUGGY.replace(":\n", ":\n    xs = xs or [0]\n"), "notes.txt": "2\n"},
        },
        "reviewer": "O1: withdrawn — so it is\nO2: resolved\n" + AGREE,
    }
    assert world.debate(steps, "--quick").code == 1


def test_an_author_without_tools_revises_by_edit_blocks(world):
    def block(old):
        new = FIXED.splitlines()[1]
        return f"O1: revise\n```edit stats.py\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n```"

    steps = {**REVISED, "r2/author": block("no such line"), "r3/author": block(BUGGY.splitlines()[1])}
    result = world.debate({**steps, "reviewer": REVISED["r2/reviewer"]}, "--quick")
    assert "None of the author's edit blocks was applied" in world.brief("r3/author")
    assert world.git("show", f"{result.json['revisions'][0]['commit']}:stats.py") + "\n" == FIXED


def test_line_endings_and_modes_survive_a_careless_tool_and_build_output_is_left_out(world):
    world.write({"stats.py": BUGGY.replace("\n", "\r\n"), "build/keep.txt": "x\n"})
    (world.repo / "stats.py").chmod(0o755)
    world.commit({})
    files = {"new.py": FIXED, "dist/a.js": "x", "a.o": "x", "pkg/target/b": "x", "build/source.txt": "x"}
    result = revise(world, "O1: revise", files, sh="rm stats.py; cat new.py > stats.py; rm new.py")
    commit = result.json["revisions"][0]["commit"]
    assert commits(world, result)[0][1] == ["build/source.txt", "stats.py"]
    assert world.git("cat-file", "blob", f"{commit}:stats.py") + "\n" == FIXED.replace("\n", "\r\n")
    assert world.git("ls-tree", commit, "stats.py").startswith("100755")


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (b"a\r\nb\r\n", b"a\nc\n", b"a\r\nc\r\n"),
        (b"a\r\nb\r\n", b"a\r\nc\nb\r\n", b"a\r\nc\r\nb\r\n"),
        (b"a\nb\n", b"a\r\nc\r\n", b"a\nc\n"),
        (b"a\r\nb\nc\r\n", b"a\nb\nc\nd\n", b"a\r\nb\nc\r\nd\r\n"),
        (b"a\r\nb", b"a\nb\nc", b"a\r\nb\r\nc"),
        (b"\xef\xbb\xbfa\nb\n", b"a\nc\n", b"\xef\xbb\xbfa\nc\n"),
        ("é\r\nb\r\n".encode("utf-16"), "é\nc\n".encode(), "é\r\nc\r\n".encode("utf-16")),
        (b"caf\xe9\nb\n", "caf\ufffd\nc\n".encode(), b"caf\xe9\nc\n"),
        (b"caf\xe9\nb\n", "café\nà\n".encode(), b"caf\xe9\n\xe0\n"),
        (b"caf\xe9\nb\n", b"caf\xe9\n\xe0\n", b"caf\xe9\n\xe0\n"),
        # The conversion is all there is to the edit, so it is meant.
        (b"a\r\nb\r\n", b"a\nb\n", b"a\nb\n"),
        (b"caf\xe9\n", "café\n".encode(), "café\n".encode()),
        (b"", b"a\r\n", b"a\r\n"),
        (b"\0\1", b"\0\2\n", b"\0\2\n"),
    ],
)
def test_a_file_is_stored_as_it_was(old, new, expected):
    assert restore_encoding(old, new) == expected


@pytest.mark.parametrize(
    ("path", "status", "lines", "said"),
    [
        ("tests/test_a.py", "D", "-x", "deletes the test file"),
        ("tests/test_a.py", "M", "-    assert f() == 1\n+    assert f()", "rewrites 1 test line"),
        ("a.spec.ts", "M", "-it('x', () => {\n+it.skip('x', () => {", "switches tests off"),
        ("conftest.py", "A", "+collect_ignore = ['a']", "switches tests off"),
        ("src/a.rs", "M", "+#[ignore]", "switches tests off"),
        ("src/a.rs", "M", "+xs.iter().skip(1)", None),
        ("tests/test_a.py", "M", "+@pytest.mark.skip\n def test_old():", "switches tests off"),
        ("tests/test_a.py", "M", "+@pytest.mark.skipif(True, reason='x')\n def test_old():", "switches tests off"),
        ("tests/test_a.py", "M", "+def test_new():\n+    f()\n+@pytest.mark.skip\n def test_old():", "switches tests"),
        ("tests/test_a.py", "M", "+def test_new():\n+    f()\n+pytestmark = pytest.mark.skip", "switches tests off"),
        ("a_test.go", "M", ' func TestOld(t *testing.T) {\n+\tt.Skip("later")', "switches tests off"),
        ("a.spec.ts", "M", "+it.only('new', () => {})", "switches tests off"),
        ("tests/test_a.py", "M", "+@pytest.mark.skipif(\n+    os.name == 'nt',\n+)\n def test_old():", None),
        ("a_test.go", "M", '+\tif runtime.GOOS == "windows" {\n+\t\tt.Skip("no links")\n+\t}', None),
        ("tests/test_a.py", "M", "+@pytest.mark.skipif(not HAS_SSL, reason='x')\n+def test_new():\n+    f()", None),
        ("tests/test_a.py", "M", "+def test_new():\n+    if not ssl:\n+        pytest.skip()", None),
        ("tests/test_new.py", "A", "+pytestmark = pytest.mark.skipif(not HAS_SSL, reason='x')", None),
        ("src/a.rs", "M", "+#[test]\n+#[ignore]\n+fn slow() {}", None),
        ("tests/test_a.py", "M", "+def test_more():\n+    assert f() == 2", None),
        ("tests/test_a.py", "M", "-assert f()\n+    assert f()", None),
        ("a.py", "M", "-    assert xs", None),
    ],
)
def test_what_weakens_the_tests(path, status, lines, said):
    note = weakening(ChangedFile(path, None, status, 1, 1), f"--- a/x\n+++ b/x\n@@ -1 +1 @@\n{lines}\n")
    assert (note is None) if said is None else (said in note)


def test_a_weakened_test_is_pointed_out_to_the_reviewer(world):
    world.commit({"test_stats.py": "def test_mean():\n    assert mean([]) == 0\n"})
    revise(world, "O1: revise", {"stats.py": FIXED, "test_stats.py": None})
    assert "The revision deletes the test file test_stats.py." in world.brief("r2/reviewer")


def test_edits_that_are_too_large_for_the_reviewer_to_read_are_discarded(world):
    lines = "".join(f"value_{number} = {number}\n" for number in range(MAX_REVISION_BYTES // 15))
    result = revise(world, "O1: revise", {"stats.py": FIXED + lines})
    assert result.json["revisions"] == []
    assert "a reviewer reads at most" in world.read("transcript.md")
