"""One commit for each fault, and the commit that a fixup is aimed at, on real commits with no debate held."""

import pytest
from msgspec.structs import replace

from git_debate.app.apply_choice import Chooser
from git_debate.core.errors import UsageError
from git_debate.core.events import Opened, Tallied
from git_debate.core.record import Record
from git_debate.core.topic import Severity
from git_debate.core.values import Claim, Commit, Fix, LedgerSnapshot, Objection, Revision, State
from git_debate.repo.apply import Target
from git_debate.repo.copies import as_reviewed, committed, replayed
from git_debate.repo.fixups import fixups
from git_debate.repo.folding import RevisionLine
from git_debate.repo.git import Git, Repository
from git_debate.repo.merging import carried_over, merged
from tests.support.table import TOPIC


def repo_of(world):
    folder = world.repo / ".git"
    git = Git(world.repo, {**world.env, "GIT_DIR": str(folder)})
    return Repository(world.repo, folder, "sha1", git, folder / "index")


def tree(world, commit="HEAD"):
    return world.git("rev-parse", f"{commit}^{{tree}}")


def lines(**edits):
    return "".join(f"{edits.get(letter, letter)}\n" for letter in "abcdefghijkl")


def with_revisions(world, steps, brought_in=None):
    """Each step is a revision, with its objection and its files. `brought_in` is O3's line, in the second one."""
    head = world.commit({"f": lines()})
    change = replace(TOPIC.change, head=head, tree=tree(world))
    revisions, objections = [], {}
    for number, (id_, files) in enumerate(steps):
        commit = world.commit(files, f"Step {number}\n\nDebate: id\nObjections: {id_}")
        revisions.append(Revision(commit, tree(world), (id_,), accepted=True, commits=(Commit(commit, (id_,), ()),)))
        line, raised_on = (brought_in, revisions[1].commit) if id_ == "O3" and brought_in else (1, head)
        claim = Claim(Severity.MAJOR, f"fault {id_}", "f", line)
        objections[id_] = Objection(
            id_, claim, 1, "", State.RESOLVED, fix=Fix.APPROVED, revision=commit, commit=raised_on
        )
    tally = LedgerSnapshot(1, tuple(objections.values()), tuple(revisions))
    return Record("id", [Opened(replace(TOPIC, change=change)), Tallied("", tally)])


FIRST, SECOND = ("O1", {"f": lines(b="1")}), ("O2", {"f": lines(b="1", h="2")})


@pytest.mark.parametrize(
    ("third", "brought_in", "expected"),
    [
        (("O1", {"f": lines(b="3", h="2")}), None, [("Step 2", "O1"), ("Step 1", "O2")]),
        (("O3", {"f": lines(b="3", h="2")}), 2, [("Step 0", "O1, O3"), ("Step 1", "O2")]),
        (("O3", {"f": lines(b="1", h="3")}), 8, [("Step 0", "O1"), ("Step 1", "O2, O3")]),
        (("O1", {"f": lines(b="3", h="3")}), None, [("Step 2", "O1, O2")]),
    ],
    ids=["a rework", "a fault of the first fix", "a fault of the second", "a rework of the other's line"],
)
def test_later_revisions_are_folded_into_the_fix_that_they_correct(empty, third, brought_in, expected):
    record = with_revisions(empty, [FIRST, SECOND, third], brought_in)
    repo, ground = repo_of(empty), as_reviewed(record)
    line = RevisionLine(repo, record)
    last = committed(repo, record, replayed(line, line.folds(), ground), ground)[-1]
    shape = "--format=%s|%(trailers:key=Objections,valueonly,separator=;)"
    log = empty.git("log", "--reverse", shape, f"{ground.commit}..{last}")
    assert ([tuple(row.split("|")) for row in log.splitlines()], tree(empty, last)) == (expected, tree(empty))


@pytest.mark.parametrize(
    ("old", "new", "onto", "expected"),
    [
        ("a\none\n", "a\none\ntwo\n", "a\n", "a\ntwo\n"),
        ("one\n", "one\ntwo\n", None, "two\n"),
        ("A\nb\n", "A\nB\n", "a\nb\n", "a\nB\n"),
        ("a\none\n", "a\nONE\n", "a\n", None),
    ],
)
def test_edits_of_neighbouring_lines_can_be_taken_apart(empty, old, new, onto, expected):
    trees = [tree(empty, empty.commit({"f": text})) for text in (old, new, onto)]
    repo = repo_of(empty)
    result = merged(repo, *trees, closely=True)
    assert (merged(repo, *trees), result and empty.git("show", f"{result}:f") + "\n") == (None, expected)


@pytest.mark.parametrize(
    ("new", "onto", "expected"),
    [
        ("a\nb\nC\n", "a\nb\nc\nlater\n", "a\nb\nC\nlater\n"),
        ("a\nB\nc\n", "A\nb\nC\n", "A\nB\nC\n"),
        ("a\nb\nc\ntest\n", "a\nb\nc\nlater\n", "a\nb\nc\ntest\nlater\n"),
        ("a\nb\nC\n", "a\nb\nC\nlater\n", "a\nb\nC\nlater\n"),
        ("a\nB\nc\n", "a\nmine\nc\n", None),
        ("a\nb\nguard\nc\n", "a\n", None),
        ("a\nb\nguard\nc\n", None, None),
    ],
    ids=["added below", "edited around", "both add", "fixed by hand", "same line", "code gone", "file gone"],
)
def test_a_fix_fits_later_work_that_leaves_its_own_lines_alone(empty, new, onto, expected):
    trees = [tree(empty, empty.commit({"f": text})) for text in ("a\nb\nc\n", new, onto)]
    result = carried_over(repo_of(empty), *trees)
    assert (result and empty.git("show", f"{result}:f") + "\n") == expected


def test_a_fix_follows_its_file_to_a_new_name(empty):
    edits = [{"f": lines()}, {"f": lines(l="fix")}, {"f": None, "g": lines() + "later\n"}]
    trees = [tree(empty, empty.commit(files)) for files in edits]
    expected = tree(empty, empty.commit({"g": lines(l="fix") + "later\n"}))
    assert carried_over(repo_of(empty), *trees) == expected


@pytest.mark.parametrize(
    ("subjects", "later", "folded_into"),
    [
        (("One", "Two", "Three"), {"k": "x"}, 1),
        (("Same",) * 3, {"k": "x"}, 1),
        (("One", "Two", "Three"), {"g": "x"}, 2),
    ],
    ids=["by subject", "subjects repeat", "a later commit edits the next line"],
)
def test_git_folds_a_fixup_into_the_commit_at_fault_with_no_conflict(empty, subjects, later, folded_into):
    base = empty.commit({"f": lines()}, "Base")
    for subject, edits in zip(
        subjects, [{"a": "x"}, {"a": "x", "f": "bug"}, {"a": "x", "f": "bug", **later}], strict=True
    ):
        head = empty.commit({"f": lines(**edits)}, subject)
    fix = empty.commit({"f": lines(a="x", f="fixed", **later)})
    claim = Claim(Severity.MAJOR, "wrong", "f", 6, source="bug")
    found = fixups(repo_of(empty), replace(TOPIC.change, base=base, head=head), head, [(fix, [claim])])
    empty.git("commit", "-q", "--amend", "-m", found.subjects[0])
    empty.git("-c", "sequence.editor=:", "rebase", "-q", "-i", "--autosquash", found.upstream)
    fixed_in = ["fixed" in empty.git("show", f"HEAD~{back}:f") for back in (2, 1, 0)]
    assert (fixed_in.index(True), empty.git("rev-parse", "HEAD~3"), found.is_clean) == (folded_into, base, True)
    assert tree(empty) == tree(empty, fix)


def test_a_fix_that_shares_a_commit_is_refused_with_the_command_for_both(empty):
    record = with_revisions(empty, [FIRST, SECOND, ("O1", {"f": lines(b="3", h="3")})])
    repo, target = repo_of(empty), Target("main", as_reviewed(record), print)
    chooser = Chooser(repo, record, RevisionLine(repo, record), target, ["O2"], ["--fixup"], print)
    with pytest.raises(UsageError, match=r"O2 shares a commit with O1.*apply id --only O1 --only O2 --fixup"):
        chooser.choose("")
