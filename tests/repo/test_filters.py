"""apply stores an author's files as `git add` would, or refuses."""

import codecs

import pytest

from tests.support.formats import PLAN
from tests.support.projects import provide
from tests.support.world import AGREE, BLOCKER, BUGGY, DISAGREE, FIXED, GUARDED, REVISED

CLEAR = "RATE = 7\n"
CIPHER = "*.private filter=cipher\n"
ROT13 = "tr A-Za-z N-ZA-Mn-za-m"


def rot13(text):
    return codecs.encode(text, "rot13")


def set_up(world, attributes, files=None):
    world.commit({".gitattributes": attributes, "stats.py": GUARDED, **(files or {})})
    world.head = world.commit({"stats.py": BUGGY})
    return world


@pytest.fixture
def ciphered(empty):
    """The filter is a script in the work tree, named by a relative path."""
    assert provide(empty, "tr")
    empty.write({"cipher.sh": ROT13})
    for direction in ("clean", "smudge"):
        empty.git("config", f"filter.cipher.{direction}", "sh cipher.sh")
    return set_up(empty, CIPHER, {"old.private": "OLD = 1\n", "plain.txt": "plain\n"})


def revise(world, files=None, sh="", **options):
    author = {"say": "O1: revise", "write": {"stats.py": FIXED, **(files or {})}, "sh": sh}
    result = world.debate({**REVISED, "r2/author": author}, "--quick", **options)
    assert result.json["revisions"][0]["accepted"], result.err
    return result


def pushable(world):
    return world.git("log", "--all", "-p", "--text", "--no-textconv")


def is_refused(world, *words):
    before = world.user_state()
    for flags in ([], ["--branch", "fixes"], ["--here"]):
        assert world.run("apply", *flags).refused(*words)
    return world.user_state() == before


@pytest.mark.parametrize("flags", [[], ["--here"], ["--branch", "fixes"]])
def test_a_new_file_is_encrypted(ciphered, flags):
    revise(ciphered, {"deep/rates.private": CLEAR})
    for said in ("Applied", "already"):
        assert said in ciphered.run("apply", *flags).out
    if "--branch" in flags:
        ciphered.git("switch", "-q", "fixes")
    assert (CLEAR in pushable(ciphered), ciphered.git("show", "HEAD:deep/rates.private")) == (False, "ENGR = 7")
    assert ((ciphered.repo / "deep/rates.private").read_text(), ciphered.git("status", "--porcelain")) == (CLEAR, "")


@pytest.mark.parametrize("target", ["--staged", "--worktree", "--patch"])
def test_revisions_of_uncommitted_work_come_back_as_the_author_wrote_them(ciphered, target):
    (patch := ciphered.root / "change.patch").write_text(ciphered.git("show") + "\n")
    ciphered.git("reset", "-q", {"--staged": "--soft", "--worktree": "--mixed", "--patch": "--hard"}[target], "HEAD~1")
    revise(ciphered, {"rates.private": CLEAR}, target=f"--patch={patch}" if target == "--patch" else target)
    applied = ciphered.run("apply")
    if target == "--patch":
        ciphered.git("apply", "--index", patch, applied.out.splitlines()[1].split()[-1])
    else:
        assert "already" in ciphered.run("apply").out
    assert (ciphered.repo / "rates.private").read_text() == CLEAR
    assert CLEAR.strip() not in ciphered.git("diff", "--cached")


def test_a_later_revision_may_edit_a_file_that_an_applied_one_made(ciphered):
    revise(ciphered, {"rates.private": CLEAR})
    ciphered.run("apply")
    author = {"say": "O2: revise", "write": {"rates.private": "RATE = 8\n"}}
    objection = "[major] rates.private:1 — wrong\n" + DISAGREE
    ciphered.seats({"r3/reviewer": objection, "r4/author": author, "r4/reviewer": "O2: resolved\n" + AGREE})
    assert (ciphered.run("rule", "-m", "Read the rates.").code, ciphered.run("apply").code) == (1, 0)
    assert ((ciphered.repo / "rates.private").read_text(), "RATE" in pushable(ciphered)) == ("RATE = 8\n", False)


def test_a_file_is_encrypted_even_in_the_commit_before_its_attribute(ciphered):
    steps = {
        "r1/reviewer": BLOCKER + "[major] .gitattributes:1 — keys are not encrypted\n\n" + DISAGREE,
        "r2/author": {"say": "O1: revise\nO2: rebut — no need", "write": {"stats.py": FIXED, "rates.key": CLEAR}},
        "r2/reviewer": "O1: resolved\nO2: upheld — rates.key:1 is not marked\n" + DISAGREE,
        "r3/author": {"say": "O2: revise", "write": {".gitattributes": CIPHER + "*.key filter=cipher\n"}},
        "r3/reviewer": "O2: resolved\n" + AGREE,
    }
    assert ciphered.debate(steps, "--quick", "--commit").code == 0
    assert (ciphered.git("show", "HEAD~1:rates.key", "HEAD~1:.gitattributes") + "\n") == rot13(CLEAR) + CIPHER
    assert ((ciphered.repo / "rates.key").read_text(), ciphered.git("status", "--porcelain")) == (CLEAR, "")


def test_every_commit_of_a_plan_is_encrypted(ciphered):
    tasks = {f"task{n}/author": {"say": "Done.", "write": {"rates.private": f"RATE = {n}\n"}} for n in (1, 2)}
    plan = {"author/plan": PLAN, "author": "Studied.", "debater": "Agreed.", **tasks}
    seat = ciphered.seats(plan)[1]
    built = ciphered.run("plan", "Add rates", "--author", seat, "--with", f"{seat},{seat}", "--skip-final", "--yes")
    assert (built.code, ciphered.run("apply").code, "RATE" in pushable(ciphered)) == (0, 0, False), built.err
    assert ciphered.git("show", "HEAD~1:rates.private", "HEAD:rates.private") == "ENGR = 1\nENGR = 2"


@pytest.mark.parametrize("where", [".git/info/attributes", "../home/.config/git/attributes"])
def test_attributes_outside_the_tree_count(ciphered, where):
    ciphered.write({where: "*.key filter=cipher\n"})
    revise(ciphered, {"rates.key": CLEAR})
    assert (ciphered.run("apply").code, CLEAR in pushable(ciphered)) == (0, False)


def test_a_filter_in_an_uncommitted_gitattributes_is_not_bypassed(ciphered):
    revise(ciphered, {"rates.key": CLEAR})
    ciphered.write({".gitattributes": CIPHER + "*.key filter=cipher\n"})
    assert is_refused(ciphered, "rates.key", "Commit your .gitattributes")
    ciphered.commit({})
    assert (ciphered.run("apply", "--here").code, ciphered.git("show", "HEAD:rates.key")) == (0, "ENGR = 7")


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"old.private": "BYQ = 2\n"}, ["old.private", "having seen only"]),
        ({"old.private": None, "old.txt": "BYQ = 1\n"}, ["old.txt", "having seen only"]),
        ({".gitattributes": ""}, ["change the filter of old.private"]),
        ({".gitattributes": CIPHER + "*.txt filter=cipher\n"}, ["change the filter of plain.txt"]),
        ({"a/.gitattributes": "* -filter\n", "a/rates.private": CLEAR}, ["change the filter of a/rates.private"]),
        ({".gitattributes": CIPHER + "*.key filter=other\n", "a.key": CLEAR}, ["'other'", "not set up"]),
    ],
    ids=["edited ciphertext", "moved out", "filter removed", "filter added", "exempted", "not configured"],
)
def test_what_cannot_be_stored_rightly_is_refused(ciphered, files, words):
    revise(ciphered, files)
    assert is_refused(ciphered, *words)


@pytest.mark.parametrize("direction", ["clean", "smudge"])
def test_a_filter_that_fails_is_not_skipped(ciphered, direction):
    revise(ciphered, {"rates.private": CLEAR})
    ciphered.git("config", f"filter.cipher.{direction}", "test %f != rates.private && sh cipher.sh")
    before = ciphered.user_state()
    assert (ciphered.run("apply").refused("filter"), ciphered.user_state()) == (True, before)


def test_ciphertext_that_is_only_moved_is_not_encrypted_twice(ciphered):
    revise(ciphered, {"old.private": None, "new.private": rot13("OLD = 1\n")})
    assert (ciphered.run("apply").code, (ciphered.repo / "new.private").read_text()) == (0, "OLD = 1\n")


def test_a_file_whose_filter_hides_nothing_can_be_edited(empty):
    assert provide(empty, "sed")
    empty.git("config", "filter.strip.clean", "sed /^output/d")
    set_up(empty, "*.nb filter=strip\n", {"a.nb": "one\n"})
    revise(empty, {"a.nb": "two\noutput 2\n"})
    assert (empty.run("apply").code, empty.git("show", "HEAD:a.nb")) == (0, "two")


@pytest.mark.parametrize(
    ("attribute", "old", "written", "stored", "checked_out"),
    [
        ("text eol=crlf", None, "a\r\nb\r\n", "a\nb\n", b"a\r\nb\r\n"),
        ("text eol=crlf", b"a\r\n", "a\nb\n", "a\nb\n", b"a\r\nb\r\n"),
        ("text=auto", None, "a\r\n", "a\n", b"a\n"),
        ("ident", None, "$Id: 12 $\n", "$Id$\n", b"$Id: 055c8729cdcc372500a08db659c045e16c4409fb $\n"),
        ("working-tree-encoding=UTF-16LE", None, "é\n", "é\n", b"\xe9\0\n\0"),
        ("working-tree-encoding=UTF-16LE", b"a\0\n\0", "é\n", "é\n", b"\xe9\0\n\0"),
        ("working-tree-encoding=ISO-8859-1", b"\xe8\n", "é\n", "é\n", b"\xe9\n"),
    ],
)
def test_line_endings_idents_and_encodings(empty, attribute, old, written, stored, checked_out):
    set_up(empty, f"a.txt {attribute}\n", {"a.txt": old} if old else {})
    revise(empty, {"a.txt": written})
    assert empty.run("apply").code == 0
    assert (empty.git("show", "HEAD:a.txt") + "\n", (empty.repo / "a.txt").read_bytes()) == (stored, checked_out)
    empty.git("add", "--renormalize", ".")
    assert empty.git("status", "--porcelain") == ""


def test_a_file_that_was_committed_with_crlf_keeps_it(empty):
    empty.commit({"a.txt": "a\r\n"})
    set_up(empty, "* text=auto\n")
    revise(empty, {"a.txt": "a\r\nb\r\n"})
    assert (empty.run("apply").code, empty.git("show", "HEAD:a.txt")) == (0, "a\r\nb\r")


def test_a_character_that_the_encoding_lacks_is_refused(empty):
    set_up(empty, "a.txt working-tree-encoding=ISO-8859-1\n")
    revise(empty, {"a.txt": "€\n"})
    assert is_refused(empty, "a.txt", "ISO-8859-1")


@pytest.fixture(params=["git-crypt", "lfs"])
def real(empty, request, unavailable):
    program = "git-lfs" if request.param == "lfs" else "git-crypt"
    if not provide(empty, program):
        unavailable(f"{program} is not installed")
    empty.git(*(["lfs", "install"] if request.param == "lfs" else ["crypt", "init"]))
    return set_up(empty, f"*.private filter={request.param} -text\n", {"old.private": "OLD = 1\n"})


def test_a_real_filter_stores_a_new_file(real):
    revise(real, {"rates.private": CLEAR * 500})
    assert (real.run("apply").code, CLEAR in pushable(real), real.git("status", "--porcelain")) == (0, False, "")
    assert (real.repo / "rates.private").read_text() == CLEAR * 500
    assert real.git("cat-file", "--filters", "HEAD:rates.private") + "\n" == CLEAR * 500


def test_what_a_real_filter_has_stored_cannot_be_edited(real):
    revise(real, sh="echo more >> old.private")
    assert is_refused(real, "old.private", "having seen only")
