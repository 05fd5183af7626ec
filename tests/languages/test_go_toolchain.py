"""Go projects, through the real go in the real sandbox."""

import shutil

import pytest

from tests.languages.compiled import Project, as_the_user, debate_with_fix, state_of
from tests.languages.go_projects import (
    BREAKS_A_DEPENDENT,
    FIXED,
    GUARDED,
    MEAN,
    MEAN_TEST,
    expecting,
    go_test,
    install_go,
    mean,
    with_module,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def module(empty, unavailable):
    install_go(empty, unavailable)
    return with_module(empty)


def example_for_mean(project):
    """The example is set in one of the packages, as a reviewer would have to move it to another."""
    return project.found.example.replace("report", "stats")


@pytest.mark.parametrize("sandboxed", [True, False])
def test_go_example_proof_tells_head_from_base_and_leaves_the_users_caches(module, sandboxed):
    folders = (module.home / ".cache/go-build", module.home / "go")
    before = state_of(*folders)
    project = Project(module, MEAN, sandboxed)
    head, base = (project.run(example_for_mean(project), at) for at in ("HEAD", "HEAD~1"))
    assert head.code == 1 and "divide by zero" in head.output, head
    assert base.code == 0, base
    assert state_of(*folders) == before


def test_go_builds_without_true_on_the_path_and_prepares_no_usage_reports(module):
    (module.bin / "true").unlink(missing_ok=True)
    ran = Project(module, MEAN, True).run("go version; [ ! -e ~/.config/go/telemetry/local/upload.token ]", "HEAD")
    assert (ran.code, ran.warning) == (0, None), ran


def test_go_compiles_nothing_again_with_caches_and_flags_from_go_env(empty, unavailable):
    install_go(empty, unavailable)
    shutil.move(empty.home / ".cache/go-build", empty.root / "built")
    as_the_user(empty, f"go env -w GOCACHE={empty.root}/built GOMODCACHE={empty.root}/modules GOFLAGS=-tags=mine")
    with_module(empty)
    empty.commit({"svc/mine.go": "//go:build mine\n\npackage svc\n"})
    before = state_of(empty.root / "built", empty.root / "modules")
    project = Project(empty, MEAN)
    ran = project.run_inside("go build -v ./...\ngo list .\ngo test ./stats\ngo test ./stats")
    assert ran.code == 0 and ran.output.startswith("example.com/svc\nok "), ran
    assert "(cached)" not in ran.output
    # Each entry records when it was made, so one that is the same as the user's was not made again.
    entries = 'cat "$(go env GOCACHE)"/0?/*-a'
    assert set(project.run(entries).output.splitlines()) & set(as_the_user(empty, entries).splitlines())
    assert state_of(empty.root / "built", empty.root / "modules") == before


def test_go_build_of_the_users_other_source_never_decides(module):
    module.write({MEAN: GUARDED, "svc/stats/zz_proof_test.go": go_test("stats", TestProof=expecting("Mean(nil)", 0))})
    as_the_user(module, "go test -run '^TestProof$' .", "svc/stats")
    project = Project(module, MEAN)
    assert "divide by zero" in project.run(example_for_mean(project)).output


def test_go_suites_report_each_test_and_each_package_that_does_not_build(module):
    subtests = 't.Run("good", func(t *testing.T) {}); t.Run("b \\"d", func(t *testing.T) { t.Error("no") })'
    mixed = go_test("odd", TestSkipped="t.Skip()", TestSub=subtests, TestWrong=expecting(1, 2), TestOk='t.Log("noise")')
    module.commit(
        {
            "svc/it's odd/a.txt": "",
            "svc/odd/a_test.go": mixed,
            "svc/broken/a_test.go": go_test("broken", TestA="undefined()"),
            "svc/exits/a_test.go": go_test("exits", TestA='go panic("gone"); select {}'),
        }
    )
    project = Project(module, MEAN)
    near, whole = project.ask("suites", [MEAN, "svc/odd/testdata/a.txt", "svc/it's odd/a.txt"])
    assert (near.command, whole.command) == ("go test ./odd ./stats", "go test ./...")

    ran, results = project.test(near, "HEAD~1")
    assert (ran.code, results) == (0, {"example.com/svc/stats.TestOfTwo": "passed"})

    ran, results = project.test(whole)
    assert {name.removeprefix("example.com/svc/"): result for name, result in results.items()} == {
        "broken": "failed",
        "exits.TestA": "failed",
        "odd.TestOk": "passed",
        "odd.TestSkipped": "skipped",
        "odd.TestSub": "failed",
        'odd.TestSub/b_"d': "failed",
        "odd.TestSub/good": "passed",
        "odd.TestWrong": "failed",
        "report.TestDay": "passed",
        "stats.TestOfTwo": "passed",
    }
    assert ran.code == 1
    for text in ('got <1> & "more"\n', "undefined: undefined", "panic: gone"):
        assert text in ran.output
    assert "noise" not in ran.output and '"Action"' not in ran.output


def test_go_workspace_tests_its_other_modules_and_not_one_that_it_leaves_out(module):
    app = 'package app\n\nimport "example.com/svc/stats"\n\nvar Day = stats.Mean([]int{5})\n'
    module.commit(
        {
            "go.work": "go 1.21\n\nuse (\n\t./svc\n\t./app\n)\n",
            "app/go.mod": "module example.com/app\n\ngo 1.21\n",
            "app/app.go": app,
            "app/app_test.go": go_test("app", TestDay=expecting("Day", 5)),
            "apart/go.mod": "module example.com/apart\n\ngo 1.21\n",
            "apart/a_test.go": go_test("apart", TestAlone=""),
        }
    )
    project = Project(module, MEAN)
    ran, results = project.test(project.ask("suites", [MEAN])[-1])
    assert (ran.code, len(results), results["example.com/app.TestDay"]) == (0, 3, "passed")
    apart = Project(module, "apart/a_test.go")
    assert apart.test(*apart.ask("suites", []))[1] == {"example.com/apart.TestAlone": "passed"}


def test_go_vet_reports_a_wrong_format_and_code_that_does_not_compile(module):
    clean = module.head
    wrong = 'package stats\n\nimport "fmt"\n\nfunc Show() string { return fmt.Sprintf("%d", "one") }\n'
    module.commit({"svc/stats/show.go": wrong, "svc/broken/a.go": "package broken\n\nvar A = undefined\n"})
    project = Project(module, MEAN)
    (vet,) = project.ask("linters")
    ran = project.run_inside(vet.script)
    assert ran.code != 0
    assert "\nstats/show.go:5:" in f"\n{ran.output}" and "\nbroken/a.go:3:9: undefined" in f"\n{ran.output}"
    ran = project.run_inside(vet.script, clean)
    assert (ran.code, ran.output) == (0, "")


def test_go_fix_goes_from_objection_to_apply_with_no_configuration(module):
    run = debate_with_fix(module, MEAN, example_for_mean(Project(module, MEAN)), {MEAN: FIXED})
    assert run.json["objections"][0]["proof"] == "regression", run.out
    report = run.json["revisions"][0]["test_report"]
    assert report["result"] == "passed" and report["ran"][-1].endswith("&& go test ./..."), report
    assert module.run("apply").code == 0
    assert (module.repo / MEAN).read_text() == FIXED


def test_go_proof_that_is_kept_as_a_test_of_the_same_name_proves_the_fix(module):
    kept = go_test("stats", TestEmpty="Mean(nil)")
    proof = f"# expect: divide by zero\ncd svc/stats\ncat > zz_test.go <<'GO'\n{kept}GO\ngo test -run TestEmpty ."
    run = debate_with_fix(module, MEAN, proof, {MEAN: FIXED, "svc/stats/empty_test.go": kept})
    assert run.json["revisions"][0]["accepted"], run.out
    # The user's own fix leaves the faulty line, so only a run of the proof can clear it.
    padded = mean("if xs == nil {\n\t\txs = []int{0}\n\t}\n\treturn total(xs) / len(xs)")
    module.commit({MEAN: padded, "svc/stats/empty_test.go": kept})
    assert module.run("status", "--json").json["blockers"] == []


@pytest.mark.parametrize(
    "fix",
    [
        {MEAN: BREAKS_A_DEPENDENT},
        {
            MEAN: FIXED.replace("total(xs)", "0"),
            MEAN_TEST: go_test("stats", TestOfTwo=""),
            "svc/report/day_test.go": None,
        },
    ],
    ids=["breaks-a-dependent", "rewrites-the-tests"],
)
def test_go_fix_that_breaks_the_tests_is_refused(module, fix):
    run = debate_with_fix(module, MEAN, example_for_mean(Project(module, MEAN)), fix)
    assert run.code != 0 and run.json["objections"][0]["proof"] == "regression", run.out
    report = run.json["revisions"][0]["test_report"]
    expected = ("altered", "stats.TestOfTwo") if MEAN_TEST in fix else ("broken", "report.TestDay")
    assert f"example.com/svc/{expected[1]}" in report[expected[0]], report
    module.run("apply")
    assert module.git("rev-parse", "HEAD") == module.head
