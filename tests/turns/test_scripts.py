"""Proofs and the test command in whole debates, run by the real sandbox in projects with real dependencies."""

import socket

import pytest

from git_debate.sandbox import sandbox_problem
from tests.support.projects import node_project, provide, python_project
from tests.support.world import AGREE, DISAGREE


@pytest.fixture
def world(empty, unavailable):
    if problem := sandbox_problem():
        unavailable(problem[0])
    return empty


@pytest.fixture(params=["python", "node"])
def project(request, world, unavailable):
    if request.param == "node" and not provide(world, "node"):
        unavailable("node is not installed")
    return python_project(world) if request.param == "python" else node_project(world)


def objection(project, title, proof):
    return f"[major] {project.path}:1 — {title}\n```proof\n{proof}\n```\n\n"


def debate(world, project, text, *flags):
    steps = {
        "r1/reviewer": objection(project, "an empty list breaks mean", project.proof) + DISAGREE,
        "r2/author": {"say": "O1: revise — fixed", "write": {project.path: text}},
        "author": "It is fixed.",
        "reviewer": "O1: resolved — it is fine now\n" + AGREE,
    }
    return world.debate(steps, "--quick", "--rounds", "2", "--commit", "--test", project.test, *flags)


def test_each_row_of_the_table(world, project):
    # The user's own checkout is sound, so a proof that fails has imported the tree under test.
    world.write({project.path: project.good})
    rows = {
        "regression": project.proof,
        "reproduced": f"{project.proof}echo {project.expected}; exit 1",
        "broken": project.proof.replace(project.expected, "SomethingElse"),
        "not-reproduced": f"# expect: anything\n{project.test}",
    }
    reply = "".join(objection(project, name, proof) for name, proof in rows.items())
    steps = {"r1/reviewer": reply + DISAGREE, "author": "O1: rebut", "reviewer": DISAGREE}
    result = world.debate(steps, "--quick", "--rounds", "2")
    assert [each["proof"] for each in result.json["objections"]] == list(rows), result.err
    assert [(run["commit"], run["exit"]) for run in result.json["objections"][0]["runs"]] == [
        *((world.base, 0), (world.head, 1))
    ]
    for text in (world.brief("r2/author"), world.brief("r2/reviewer"), world.read("verdict.md")):
        assert f"the head {world.head[:12]}: exit 1" in text
        assert project.proof in text
    assert f"the base {world.base[:12]}: exit 0" in world.read("verdict.md")
    assert "with a test that fails without it" in world.brief("r2/author")
    assert world.read("transcript.md").count("### Proof of O") == 8 + 3 + 10  # the repeats, and those after a rebuttal
    assert world.read("transcript.md").count(project.expected) > 8


def test_a_proved_fix_is_committed(world, project):
    result = debate(world, project, project.fixed)
    assert (result.outcome, result.states) == ((0, "CONSENSUS", "pass", "agreed"), {"O1": "resolved"}), result.err
    assert (world.repo / project.path).read_text() == project.fixed
    said = "accepted; proved by running; its blind review found no blocker; the test command passes"
    assert said in world.read("verdict.md")


@pytest.mark.parametrize("fault", ["proof", "tests"])
def test_a_revision_against_the_evidence_is_never_applied(world, project, fault):
    result = debate(world, project, project.buggy + "\n" if fault == "proof" else project.broken)
    assert result.outcome == (1, "CONSENSUS", "changes-needed", "no-sound-fix")
    assert (result.states, result.json["revisions"][0]["accepted"]) == ({"O1": "open"}, False)
    assert "nothing to apply" in world.run("apply").out
    assert world.git("rev-parse", "HEAD") == world.head
    said = "The proof of O1 does not pass" if fault == "proof" else "breaks the test command"
    assert said in world.brief("r2/reviewer")


def test_a_revision_that_no_reviewer_saw_is_never_applied(world):
    project = python_project(world)
    result = debate(world, project, project.fixed, "--max-calls", "2")
    assert (result.code, len(result.json["revisions"])) == (4, 1)
    assert "nothing to apply" in world.run("apply").out
    assert world.git("rev-parse", "HEAD") == world.head
    assert world.run("resume", "--max-calls", "4").code == 0


def test_a_wild_proof_is_contained_and_the_debate_goes_on(world):
    project = python_project(world)
    (world.home / "marker").write_text("PRIVATE")
    world.configure("proof_timeout = 8\n")
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"import socket; socket.create_connection({server.getsockname()}, 2)"
        scripts = [
            f"echo x > {world.home}/escaped; echo x > {world.repo}/escaped; echo x > {world.root}/escaped",
            f"cat {world.home}/marker",
            'echo "$OPENAI_API_KEY $SOME_PASSWORD"; exit 1',
            f'python -c "{connect}"',
            "while :; do sleep 1; done",
            "yes PRIVAT",
        ]
        reply = "".join(objection(project, f"fault{n}", f"# expect: nothing\n{s}") for n, s in enumerate(scripts))
        closings = "".join(f"O{number + 1}: withdrawn\n" for number in range(len(scripts)))
        steps = {"r1/reviewer": reply + DISAGREE, "reviewer": closings + AGREE}
        result = world.debate(steps, "--quick", env={"OPENAI_API_KEY": "PRIVATE", "SOME_PASSWORD": "PRIVATE"})
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert result.code == 0, result.err
    assert [each["proof"] for each in result.json["objections"]][1:] == ["broken"] * 5
    assert not list(world.root.rglob("escaped"))
    assert "PRIVATE" not in world.read("events.jsonl")
    assert len(world.read("events.jsonl")) < 1_000_000
    assert not world.processes()


def test_without_a_sandbox_nothing_is_run_unless_the_user_says_so(empty):
    project = python_project(empty)
    (empty.bin / "bwrap").unlink(missing_ok=True)
    steps = {"reviewer": objection(project, "x", f"touch {empty.root}/ran\n{project.proof}") + DISAGREE}
    result = empty.debate(steps, "--quick", "--rounds", "1")
    assert (result.json["objections"][0]["proof"], "bubblewrap" in result.err) == ("not-run", True)
    empty.write({".debate.toml": 'proofs = "unsandboxed"'})
    assert empty.debate(steps).refused("without a sandbox", "git debate trust")
    assert not (empty.root / "ran").exists()
    empty.write({".debate.toml": None, project.path: project.good})
    result = empty.debate(steps, "--quick", "--rounds", "1", "--proofs", "unsandboxed")
    assert (result.json["objections"][0]["proof"], (empty.root / "ran").exists()) == ("regression", True)


def test_setup_runs_first(world):
    project = python_project(world)
    world.configure('setup = "echo 1 > generated.txt"\n')
    steps = {"reviewer": objection(project, "x", f"test -f generated.txt\n{project.proof}") + DISAGREE}
    assert world.debate(steps, "--quick", "--rounds", "1").json["objections"][0]["proof"] == "regression"


def test_where_the_tests_failed_before_only_a_plain_yes_accepts(world):
    project = python_project(world)
    assert debate(world, project, project.fixed, "--test", "false").json["reason"] == "needs-user"
    for words in ("No. Do not accept it.", "Why accept it?"):
        assert (world.run("rule", "-m", words).code, world.git("rev-parse", "HEAD")) == (3, world.head)
    assert world.run("rule", "-m", "They were failing already; accept it.").code == 0


def test_a_password_of_the_diffs_is_masked_in_what_a_proof_prints(world):
    project = python_project(world)
    world.commit({"conf.py": 'password = "c0rrect' + 'Horse9"\n'})
    proof = "python -c 'import conf; print(conf.password)'"
    world.debate({"reviewer": objection(project, "x", proof) + DISAGREE}, "--quick", "--rounds", "1")
    assert ("Horse9" in world.read("events.jsonl"), "[REDACTED:key]" in world.read("transcript.md")) == (False, True)


def test_a_password_in_a_file_that_did_not_change_is_masked_in_what_a_proof_prints(world):
    world.commit({"conf.py": 'password = "n4ttery' + 'Staple7"\n'})
    project = python_project(world)
    proof = "python -c 'import conf; print(len(conf.password), conf.password)'"
    world.debate({"reviewer": objection(project, "x", proof) + DISAGREE}, "--quick", "--rounds", "1")
    assert "Staple7" not in world.read("events.jsonl")
    assert "14 [REDACTED:key]" in world.read("transcript.md")


@pytest.mark.parametrize(
    ("passwords", "written", "result"),
    [
        (["root"], "[REDACTED:password]", "regression"),
        (["n4ttery" + "Staple7"], "n4ttery" + "Staple7", "regression"),
        (["root", "hunter2"], "[REDACTED:password]", "broken"),
        (["hun$ter2"], "[REDACTED:password]", "broken"),
    ],
)
def test_a_proof_is_given_the_value_of_its_label_or_is_broken(world, passwords, written, result):
    world.commit({f"conf{number}.py": f'password = "{each}"\n' for number, each in enumerate(passwords)})
    project = python_project(world)
    # With any other value than the real one, it passes.
    proof = (
        f"""python -c "import conf0; assert conf0.password == '{written}'" || exit 0\necho {written}\n{project.proof}"""
    )
    steps = {"reviewer": objection(project, "x", proof) + DISAGREE}
    assert world.debate(steps, "--quick", "--rounds", "1").json["objections"][0]["proof"] == result
    assert passwords[0] not in world.read("events.jsonl").replace(str(world.root), "")
    assert ("read the value from its file" in world.read("verdict.md")) == (result == "broken")
