"""The briefs, `init`, `doctor` and `checks` fit the project."""

import json
import os
import sys
import tomllib

import pytest
import yaml

from tests.support.toolchains import equip
from tests.support.world import AGREE

GO = {"api/go.mod": "module example.invalid/api\n\ngo 1.19\n", "api/stats.go": "package api\n"}
NODE = {
    "web/package.json": json.dumps({"name": "web", "scripts": {"test": "node test.js"}}),
    "web/index.js": "exports.one = 1;\n",
    "web/test.js": "require('./index');\n",
}


def test_a_brief_has_the_projects_example_its_commands_and_the_time_limit(empty):
    empty.commit(GO)
    empty.commit({"api/stats.go": "package api\n\nvar One = 1\n"})
    empty.configure("proof_timeout = 45\n")
    result = empty.debate({"reviewer": AGREE}, "--thorough", "--rounds", "1")

    for brief in (empty.brief("r1/reviewer"), empty.brief("r1/author")):
        assert "A proof may take 45 seconds." in brief
        assert "Go (go), in api." in brief
        assert "`go test ./...`" in brief
        assert "Go is not installed" in brief
        assert "python" not in brief.lower()
    assert "[major] src/stats.go:14" in empty.brief("r1/reviewer")
    assert "Go is not installed" in result.err


def test_a_brief_says_nothing_of_running_things_when_proofs_are_off(world):
    world.debate({"reviewer": AGREE}, "--quick", "--proofs", "off")
    assert "Running things" not in world.brief("r1/reviewer")


def test_init_names_what_it_found_and_sets_nothing(empty):
    empty.write(GO | NODE)
    said = empty.run("init").out
    text = (empty.repo / ".debate.toml").read_text()

    for found in (said, text):
        assert "Go (go) in api, tested with `go test ./...`" in found
        assert "Node (npm) in web, tested with `npm test`" in found
    assert '# test = "cd ./web && npm test"' in text
    assert tomllib.loads(text) == {}


def test_a_folders_name_stays_text_in_what_init_writes(empty):
    for folder in ('a"\ntest = "b', "${{ secrets.KEY }}"):
        empty.write({f"{folder}/{name}": GO[f"api/{name}"] for name in ("go.mod", "stats.go")})
    empty.run("init")
    empty.run("init", "--github")
    workflow = (empty.repo / ".github/workflows/debate.yml").read_text()

    assert tomllib.loads((empty.repo / ".debate.toml").read_text()) == {}
    assert "secrets.KEY" not in workflow
    assert yaml.safe_load(workflow)["jobs"].keys() == {"access", "debate"}


def test_the_workflow_installs_the_projects_dependencies_before_the_debate(empty):
    empty.write(GO)
    empty.run("init", "--github")
    steps = yaml.safe_load((empty.repo / ".github/workflows/debate.yml").read_text())["jobs"]["debate"]["steps"]

    assert [step.get("run") for step in steps] == [None, "cd ./api && go mod download", None]


@pytest.fixture
def web(empty, unavailable):
    equip(empty, unavailable, "node", "npm")
    empty.commit({**NODE, ".gitignore": "data/\n.env\n"})
    return empty


def examined(world, name="Node"):
    result = world.doctor("--json")
    assert result.code == 0
    return next(check for check in result.json["checks"] if check["name"] == name)


def test_doctor_runs_the_projects_tests_in_the_sandbox(web):
    before = web.user_state()
    check = examined(web)

    assert (check["ok"], check["state"]) == (True, "npm, in web; `npm test` passes")
    assert web.user_state() == before


def test_doctor_says_what_to_expose_and_that_mends_it(web):
    script = "console.log('../.env'); require('fs').statSync('../data/big.csv');"
    web.write({"data/big.csv": "1\n", ".env": "A=1\n", "web/test.js": script})
    check = examined(web)

    assert check["ok"] is None
    assert "no such file" in check["state"]
    assert 'put expose = ["data/big.csv"] in .debate.toml' in check["way_out"]
    web.commit({".debate.toml": 'expose = ["data/big.csv"]\n'})
    web.run("trust")
    assert examined(web)["state"].endswith("passes")


def test_doctor_says_what_is_not_installed(web):
    web.write({"web/package.json": json.dumps({"scripts": {"test": "jest"}, "devDependencies": {"jest": "29"}})})
    assert "`npm install` in web" in examined(web)["way_out"]


def test_doctor_says_when_setup_fails(web):
    web.configure('setup = "echo no generator; false"\n')
    check = examined(web, "sandbox")

    assert check["ok"] is None
    assert "`setup` failed with status 1: no generator" in check["state"]


# It stands in for tsc, so that each way of failing can be had. tests/languages/ runs the real linters.
TSC = """#!/usr/bin/env python3
import pathlib, sys
if "--showConfig" in sys.argv:
    sys.exit()
found = False
for path in sorted(pathlib.Path().glob("*.ts")):
    if "apart" not in path.name:
        print(path.resolve())
    for number, line in enumerate(path.read_text().splitlines(), 1):
        if "crash" in line:
            sys.exit("out of order")
        if "wrong" in line:
            found = True
            print(f"{path}({number},1): error TS2322: It has the wrong type.")
print("Check time: 0.01s")
pathlib.Path("left-behind").touch()
sys.exit(2 * found)
"""


@pytest.fixture
def typed(web):
    (web.bin / "python3").symlink_to(os.path.realpath(sys.executable))
    web.write({"web/node_modules/.bin/tsc": TSC, "web/node_modules/typescript/package.json": "{}"})
    (web.repo / "web/node_modules/.bin/tsc").chmod(0o755)
    web.commit({".gitignore": "node_modules/\n", "web/tsconfig.json": "{}", "web/old.ts": "let old = wrong;\n"})
    return web


def checked(world, files, *flags):
    world.commit(files)
    return world.run("review", "HEAD", "--json", "--quick", "--rounds", "1", *flags)


def test_checks_objects_to_what_the_projects_linter_newly_reports(typed):
    result = checked(typed, {"web/new.ts": "\nlet fresh = wrong + 1;\n"})

    assert [(each["path"], each["line"]) for each in result.json["objections"]] == [("web/new.ts", 2)]
    assert result.code != 0
    assert not (typed.repo / "web/left-behind").exists()


def test_a_file_that_the_projects_linter_passes_counts_as_read(typed):
    assert checked(typed, {"web/new.ts": "let fresh = 1;\n"}).outcome == (0, "CONSENSUS", "pass", "agreed")


@pytest.mark.parametrize("text", ["let fresh = 1;\n", None])
def test_a_file_that_the_linter_does_not_list_is_unread_whether_edited_or_deleted(typed, text):
    typed.commit({"web/apart.ts": "let apart;\n", "web/listed.ts": "let listed;\n"})
    result = checked(typed, {"web/apart.ts": text, "web/listed.ts": text})

    assert [file["skipped"] for file in result.json["files"]] == ["no-analyser", None]


@pytest.mark.parametrize(("text", "flags"), [("crash\n", ()), ("let fresh = 1;\n", ("--proofs", "off"))])
def test_a_linter_that_did_not_work_has_read_nothing(typed, text, flags):
    result = checked(typed, {"web/new.ts": text}, *flags)

    assert result.json["status"] == "INCOMPLETE"
    assert [file["skipped"] for file in result.json["files"]] == ["no-analyser"]
    assert flags or "tsc could not be used" in typed.read("transcript.md")


@pytest.mark.slow
def test_checks_finds_what_go_vet_finds(empty, unavailable):
    equip(empty, unavailable, "go")
    empty.commit(GO)
    result = checked(empty, {"api/stats.go": 'package api\n\nimport "fmt"\n\nvar One = fmt.Sprintf("%d", "one")\n'})

    assert [(each["path"], each["line"]) for each in result.json["objections"]] == [("api/stats.go", 5)]


@pytest.mark.parametrize("setup", [None, "touch made"])
def test_a_briefs_example_works_and_its_words_are_true_where_setup_replaces_the_build(empty, unavailable, setup):
    equip(empty, unavailable, "make", "cc", "as", "ld", "ar")
    empty.commit({"Makefile": "stats.o: stats.c\n", "stats.h": "double mean(double *, int);\n", "stats.c": ""})
    empty.commit({"stats.c": "double mean(double *xs, int n) { return 1; }\n"})
    empty.configure(f"setup = '{setup}'\n" if setup else "")
    empty.debate({"reviewer": AGREE}, "--quick")
    brief = empty.brief("r1/reviewer")
    assert ("built before your script starts" in brief) == (not setup)
    assert ("may take the place of the build" in brief) == bool(setup)

    proof = empty.root / "proof"
    proof.write_text(brief.partition("```proof\n")[2].partition("```")[0])
    assert "wrong mean: 1" in empty.run("run", "--script", proof).out
