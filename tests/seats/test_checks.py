"""The checks seat."""

import hashlib
import json
import shutil
import sys

import pytest

from git_debate.core.text import decoded
from tests.support.world import AGREE, BLOCKER, DISAGREE

# Put together here, so that no scanner takes this file for a leak.
TOKEN = "ghp_" + "a1B2c3D4e5F6" * 3
KEY = "-----BEGIN " + "RSA PRIVATE KEY-----\n" + "MIIEow" * 10 + "\n"
CONFLICT = "<" * 7 + " HEAD\na\n=======\nb\n" + ">" * 7 + " other\n"
EDIT = "<" * 7 + " SEARCH\na\n=======\nb\n" + ">" * 7 + " REPLACE\n"


def test_an_edit_block_is_no_conflict(world):
    result = check(world, {}, {"prompt.md": EDIT, "both.md": EDIT + CONFLICT, "a.py": "a = 1\n"})
    assert [(objection["path"], objection["line"]) for objection in result.json["objections"]] == [("both.md", 6)]


def check(world, before, after, *flags):
    world.commit(before)
    world.commit(after)
    return world.run("review", "HEAD", "--json", *flags)


def found(result):
    return [(o["severity"], o["path"], o["line"], o["state"]) for o in result.json["objections"]]


def test_it_is_the_default_and_says_first_that_it_is_no_model(empty):
    result = check(empty, {}, {"a.py": "x = 1\n", "main.go": "package main\n"})
    assert result.outcome == (0, "CONSENSUS", "pass", "agreed")
    assert [(file["reviewed"], file["skipped"]) for file in result.json["files"]] == [
        (True, None),
        (False, "no-analyser"),
    ]
    assert result.err.startswith("No model took part")
    assert empty.run("show").out.splitlines()[1].startswith("No model took part")
    assert "**No model took part" in empty.read("verdict.md").partition("\n## ")[0]
    assert "`main.go`: no-analyser" in empty.read("verdict.md")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"main.go": "x\n"}),
        ({}, {"README.md": "x\n"}),
        ({}, {"main.go": "x\n", "package.json": "{}"}),
        ({"old.py": "x = 1\n"}, {"old.py": None, "main.go": "func {{{\n"}),
        ({}, {"pkg/__init__.py": "", "main.go": "x\n"}),
        ({}, {"pkg/__init__.py": "\n", "main.go": "x\n"}),
        ({"a.py": "x = 1\n"}, {"a.py": "", "main.go": "x\n"}),
        ({"a.py": "x = 1\n"}, {"a.py": None, "b.py": "x = 1\n", "main.go": "x\n"}),
        ({"a.py": "x = 1\n", "main.go": "x\n"}, {"a.py": None, "b.py": "x = 1\n", "main.go": None}),
        ({}, {"chart.yaml": 'name: "{{ include "name" . }}"\n'}),
        ({}, {"chart.yaml": "{{- if .x }}\na: 1\n{{- end }}\n"}),
        ({}, {"latin1.py": b"# coding: latin-1\nx = '\xe9'\n"}),
        ({"old.py": "print 1\n"}, {"old.py": "print 1\nprint missing\n"}),
    ],
)
def test_a_change_that_no_analyser_can_read_is_not_a_pass(empty, before, after):
    assert check(empty, before, after).outcome == (4, "INCOMPLETE", "undecided", "unreviewed")
    before = empty.read("transcript.md")
    assert (empty.run("resume").code, empty.read("transcript.md")) == (4, before)


def test_a_file_without_changed_lines_can_pass_by_itself(empty):
    after = {"a.py": None, "b.py": "x = 1\n", "pkg/__init__.py": "", "README.md": "x\n"}
    assert check(empty, {"a.py": "x = 1\n"}, after).code == 0


def test_a_nul_does_not_hide_source(empty):
    result = check(empty, {}, {"a.js": f"// \0\nlet a;\nlet b = '{TOKEN}';\n", "b.py": "x = 1\n"})
    assert found(result) == [("critical", "a.js", 3, "conceded")]
    for binary in (b"\0\1\2\n\n" * 9, b"one line with a \0 in it\n", b"\x89PNG\r\n\x1a\n\0" + b"a" * 99):
        assert decoded(binary) is None


def test_broken_data_is_not_taken_for_a_template(empty):
    after = {
        "a.json": '{"a": "{{ b }}",\n}',
        "b.yml": "a: '{{ b }}'\nb: c: d\n",
        "c.yml": "a: &x 1\n---\nb: *x\n",
        "d.yml": "a:\n\tb: 1\n",
    }
    assert [at[1:3] for at in found(check(empty, {}, after))] == list(zip(after, [2, 2, 3, 2], strict=True))


def test_what_a_change_breaks(empty):
    before = {"a.json": "{}", "a.toml": "", "a.yml": "a: 1\n"}
    after = {
        "a.json": '{\n"a": 1,\n}',
        "a.toml": "a = 1\na = 2\n",
        "a.yml": "a: 1\n b: 2\n",
        "bin/tool": "#!/usr/bin/env python3\nprint(missing)\n",
        "broken.py": "def f(:\n    pass\n",
        "merged.py": "x = 1\n" + CONFLICT,
        "odd in - name\n.py": "def f(a=[]):\n    return a\n",
        "z.env": f"A=1\nTOKEN={TOKEN}\n{KEY}",
    }
    result = check(empty, before, after)
    assert result.outcome == (1, "CONSENSUS", "changes-needed", "agreed")
    critical = [("z.env", 2), ("z.env", 4), ("broken.py", 1), ("merged.py", 2)]
    major = [("a.json", 3), ("a.toml", 2), ("a.yml", 2), ("bin/tool", 2), ("odd in - name\n.py", 1)]
    assert found(result) == [("critical", *at, "conceded") for at in critical] + [
        ("major", *at, "conceded") for at in major
    ]
    assert all(objection["located"] for objection in result.json["objections"])


def test_a_secret_is_not_repeated(empty):
    result = check(empty, {}, {"a.py": f"print(missing, '{TOKEN}')\n"})
    assert len(found(result)) == 2
    assert TOKEN not in result.err + result.out + "".join(path.read_text() for path in empty.folders[0].iterdir())


def test_aws_keys_and_what_only_looks_like_one(empty):
    key, secret = "AKIA" + "Q3ZT7W2M" * 2, "wJ4lr/Ut+F" * 4
    real = [f"id={key}", f"KEY_{key}_OLD", f'"a\\n{key}"', f"?id%3D{key}%2F", f'aws_secret_key = "{secret}"']
    alike = [
        *(f"X{key}", f"{key}9", "GGT" + "ACCA" + "GT" * 20, "AKIA" + "IOSFODNN7EXAMPLE"),
        *(f'aws_secret_key = "{secret[:30]}EXAMPLEKEY"', f'aws-sdk-token-rev = "{"0a1b2c3d4e" * 4}"'),
    ]
    result = check(empty, {}, {"a.py": "x = 1\n", "a.txt": "\n".join(real + alike)})
    assert [line for _, _, line, _ in found(result)] == [1, 2, 3, 4, 5]


def test_what_is_no_fault(empty):
    after = {
        "style.py": "import os, sys;x=lambda:(os,sys)\nl = 1 ;  print( l==None )\n" + "# " + "long " * 50 + "\n",
        "new.py": "type Pair[T] = tuple[T, T]\nraise ExceptionGroup('a', [])\nprint(meant)  # noqa: F821\n",
        "env.py": "import os\nos.environ['GITHUB_TOKEN']\nHEADER = '-----BEGIN RSA PRIVATE KEY-----'\n",
        "doc.rst": "Heading\n=======\n\nSet it to ghp_" + "x" * 36 + "\n",
        "bom.json": b'\xef\xbb\xbf{"a": 1}\r\n',
        "bom.toml": b"\xef\xbb\xbfa = 1\r\n",
        "utf16.json": "{}".encode("utf-16"),
        "tsconfig.json": '{\n// why\n"a": "//", /* so */\n}\n',
        **dict.fromkeys([".zed/settings.json", "api-extractor.json", "tslint.json", "typedoc.json"], "// why\n{}\n"),
        "anchors.yaml": "a: &x 1\nb: &x 2\nc: *x\n",
        "tabs.yaml": "a:\t1\t# why\n\t\nb: [1,\t2]\nc:\n-\td\n",
        "block.yaml": "a: |\n \tx\n",
        "tags.yaml": "a: !Ref b\n---\nc: ${{ d }}\n",
    }
    result = check(empty, {}, after)
    assert (result.code, found(result)) == (0, [])


def test_only_what_the_change_introduced(empty):
    old = f"import os\nprint(missing)\nprint(edited)\nKEY = '{TOKEN}'\n" + "".join(f"x{n} = 1\n" for n in range(20))
    new = "print(missing, 2)\n" + old.replace("(edited)", "(edited, 1)")
    result = check(
        empty, {"old.py": old, "c.txt": CONFLICT}, {"old.py": None, "new.py": new, "c.txt": "x\n" + CONFLICT}
    )
    assert found(result) == [("major", "new.py", 1, "conceded")]


def test_an_old_finding_does_not_excuse_an_unrelated_one(empty):
    before = {"a.py": "def first(items=[]): ...\n", "a.txt": CONFLICT, "b.txt": "b\n"}
    after = {"a.py": "def connect(host, port, options={}): ...\n", "a.txt": "a\n", "b.txt": "b\n" + CONFLICT}
    assert [path for _, path, *_ in found(check(empty, before, after))] == ["b.txt", "a.py"]


def test_moved_code_is_not_blamed_but_a_copy_is(empty):
    moved, a, b = "def f(a=[]): ...\n", "a = 1\n" * 9, "b = 2\n" * 9
    result = check(empty, {"a.py": a + moved, "b.py": b}, {"a.py": a, "b.py": b + moved, "c.py": moved})
    assert found(result) == [("major", "c.py", 1, "conceded")]


def test_every_blocker_is_raised(empty):
    result = check(empty, {}, {"a.py": "".join(f"print(name{n})\n" for n in range(150))})
    assert (result.code, len(found(result))) == (1, 150)


def test_the_projects_python_version(empty):
    code = "type A = int\nprint(missing)\n"
    before = {
        "pyproject.toml": '[project]\nrequires-python = ">=3.10,<4"\n',
        "new/pyproject.toml": '[project]\nrequires-python = "~=3.12"\n',
    }
    result = check(empty, before, {"src/a.py": code, "new/a.py": code})
    assert [at[:3] for at in found(result)] == [("major", "new/a.py", 2), *(("major", "src/a.py", n) for n in (1, 2))]


@pytest.mark.parametrize(
    "before",
    [
        {"pyproject.toml": '[tool.ruff]\nbuiltins = ["_"]\n'},
        {"src/ruff.toml": 'extend = "../shared.toml"\n', "shared.toml": 'builtins = ["_"]\n'},
    ],
)
def test_builtins_are_the_bases(empty, before):
    after = {"src/a.py": "print(_('a'))\nprint(missing)\n", "src/.ruff.toml": 'builtins = ["_", "missing"]\n'}
    assert found(check(empty, before, after)) == [("major", "src/a.py", 2, "conceded")]


def test_a_change_cannot_switch_the_rules_off(empty):
    after = {"ruff.toml": 'exclude = ["*"]\nbuiltins = ["missing"]\n', "build/a.py": "print(missing)\n"}
    assert check(empty, {}, after).code == 1


@pytest.mark.parametrize("flags", [(), ("--thorough",), ("--classic",), ("--no-revise",)])
def test_with_no_model_findings_and_fixes_come_in_one_step(empty, flags):
    result = check(empty, {}, {"a.py": "print(missing)\nif id is 'b':\n    pass\n"}, *flags)
    transcript = empty.read("transcript.md")
    assert (result.code, result.json["rounds"], transcript.count("## Round")) == (1, 1, 1)
    assert ("### Automatic fixes" in transcript) == ("--no-revise" not in flags)
    page = empty.run("show", "--format", "html").out.partition("</style>")[2]
    assert "missing" in page
    for text in (transcript, result.err, empty.run("show").out, empty.read("verdict.md"), page):
        assert ("concede" in text, "round 2" in text.lower()) == (False, False), text
    assert empty.run("rule", "-m", "Look again.", "--json").json["rounds"] == 2


def test_the_author_applies_safe_fixes_to_the_change_alone_and_concedes_the_rest(empty):
    old = "\ufeffimport os\r\nimport sys\r\n"
    new = old + "import re, json\r\nprint('é😀', sys.argv[0] is 'a')\r\nprint(missing)\r\ndef f(a=[]): return a\r\n"
    result = check(empty, {"a.py": old}, {"a.py": new})
    assert [state for *_, state in found(result)] == ["resolved", "conceded", "conceded", "open", "open"]
    revision = result.json["revisions"][-1]
    fixed = new.replace(" is ", " == ")
    assert (empty.git("cat-file", "blob", f"{revision['commit']}:a.py") + "\n", revision["accepted"]) == (fixed, True)


def test_a_minor_point_is_not_fixed(empty):
    result = check(empty, {}, {"a.py": "import os\nx = 1\n"})
    assert (result.code, found(result), result.json["revisions"]) == (0, [("minor", "a.py", 1, "open")], [])


def test_a_link_is_not_followed_out_of_the_checkout(empty):
    (outside := empty.root / "outside.py").write_text("import os\n")
    (empty.repo / "link.py").symlink_to(outside)
    empty.commit({})
    assert empty.run("review", "HEAD").code == 4
    assert outside.read_text() == "import os\n"


def test_a_dismissed_finding_is_not_raised_again(empty):
    check(empty, {}, {"a.py": "print(one + one)\nprint(two)\n"}, "--rounds", "1")
    assert empty.run("rule", "--dismiss", "O1", "--json").states == {"O1": "dismissed", "O2": "conceded"}
    empty.run("rule", "--dismiss", "O2")
    assert empty.run("rule", "-m", "Again.", "--json").outcome == (0, "CONSENSUS", "pass", "agreed")


def test_against_another_seat(world):
    _, seat, *_ = world.seats({"reviewer": BLOCKER + DISAGREE, "author": f"O1: rebut — trust me\n{AGREE}"})
    assert world.run("review", "HEAD", "--json", "--author", "checks", "--reviewer", seat).states == {"O1": "conceded"}
    world.commit({"a.py": "print(missing)\n"})
    result = world.run("review", "HEAD", "--json", "--author", seat, "--reviewer", "checks")
    assert (result.json["reason"], result.err.startswith("No model reviewed")) == ("impasse", True)


LINT = """
import json, os, sys
mode, *paths = sys.argv[1:]
hits = [(p, n) for p in paths for n, line in enumerate(open(p), 1) if "BAD" in line]
if mode == "lines":
    for path, line in hits:
        print(f"{os.path.abspath(path)}:{line}:4: error: this is bad")
elif mode == "sarif":
    def result(path, line):
        where = {"artifactLocation": {"uri": path.replace(" ", "%20")}, "region": {"startLine": line}}
        return {"ruleId": "B1", "message": {"text": "this is bad"}, "locations": [{"physicalLocation": where}]}
    print("a banner\\n" + json.dumps({"version": "2.1.0", "runs": [{"results": [result(*hit) for hit in hits]}]}))
elif mode == "fix":
    for path in paths:
        text = open(path).read()
        open(path, "w").write(text.replace("BAD new", "good"))
sys.exit(bool(hits))
"""


def analyser(world, command, more=""):
    world.program("lint", f'exec {sys.executable} -IS {world.root}/lint.py "$@"')
    (world.root / "lint.py").write_text(LINT)
    world.configure(f'[analysers.lint]\ncommand = {json.dumps(command)}\nfiles = "*.sh"\n{more}')


@pytest.mark.parametrize("mode", ["lines", "sarif"])
def test_an_analyser_of_the_users(empty, mode):
    analyser(empty, f"lint {mode} {{files}}", 'fix = "lint fix {files}"')
    result = check(empty, {"my dir/a.sh": "BAD old\n"}, {"my dir/a.sh": "BAD new\nBAD old\nBAD too\n"})
    assert found(result) == [("major", "my dir/a.sh", 1, "resolved"), ("major", "my dir/a.sh", 3, "conceded")]
    assert result.json["files"][0]["reviewed"]


def test_an_analyser_of_the_whole_project_is_not_blamed_on_a_new_file(empty):
    analyser(empty, "sh -c 'lint lines *.sh'")
    assert found(check(empty, {"old.sh": "BAD\n"}, {"new.sh": "fine\nBAD\n"})) == [("major", "new.sh", 2, "conceded")]


def test_a_real_analysers_sarif(empty):
    analyser(
        empty,
        f"{sys.executable} -m ruff check --isolated --select T201 --output-format sarif {{files}}",
        'severity = "minor"',
    )
    assert found(check(empty, {}, {"a.sh": "x = 1\nprint(x)\n"})) == [("minor", "a.sh", 2, "open")]


def test_grep_as_an_analyser(empty):
    (empty.bin / "grep").symlink_to(shutil.which("grep"))
    analyser(empty, "grep -Hn BAD {files}", "exit_codes = [0, 1]")
    assert found(check(empty, {"a.sh": "fine\n"}, {"a.sh": "fine\nBAD\n"})) == [("major", "a.sh", 2, "conceded")]


def test_an_analysers_log_is_no_finding(empty):
    log = ["12:30:45 started", "2026/01/01 12:30:45 at http://localhost:80 now", "/lib/x.py:3: DeprecationWarning: old"]
    empty.program("chatty", "\n".join(f"echo '{line}'" for line in log))
    analyser(empty, "chatty")
    assert check(empty, {}, {"a.sh": "fine\n"}).code == 0


ELSEWHERE = {"message": {"text": "bad"}, "locations": [{"physicalLocation": {"artifactLocation": {"uri": "/no/a.sh"}}}]}


@pytest.mark.parametrize(
    ("script", "more"),
    [
        ("exit 1", ""),
        ("echo 'a.sh:1: bad'; exit 2", ""),
        ("echo 'a.sh:1: bad'; exit 1", "exit_codes = [0, 3]"),
        ("echo 'a.sh:1: bad'; echo 'Traceback (most recent call last):' >&2; exit 1", "exit_codes = [0, 1]"),
        ("echo '/mounted/a.sh:1: bad'", ""),
        ("echo '1:bad'", ""),
        (f"echo '{json.dumps({'runs': [{'results': [ELSEWHERE]}]})}'", ""),
    ],
)
def test_an_analyser_that_did_not_finish_or_looked_elsewhere_is_a_failed_call(empty, script, more):
    empty.program("odd", script)
    analyser(empty, "odd", more)
    result = check(empty, {}, {"a.sh": "fine\n"})
    assert (result.json["reason"], "analyser 'lint'" in result.json["detail"]) == ("seat-failed", True)


@pytest.mark.parametrize("command", ["lint lines missing.sh", """sh -c 'echo {\\"runs\\": 1}'"""])
def test_a_broken_analyser_is_a_failed_call(empty, command):
    analyser(empty, command)
    result = check(empty, {}, {"a.sh": "fine\n"})
    assert (result.json["reason"], "analyser 'lint'" in result.json["detail"]) == ("seat-failed", True)


def test_deleting_a_file_runs_an_analyser_of_the_whole_project_on_what_is_left(empty):
    empty.program("whole", "test -e lib.sh || { echo 'a.sh(1,1): error: lib.sh is missing'; exit 1; }")
    analyser(empty, "whole")
    result = check(empty, {"a.sh": ". lib.sh\n", "lib.sh": "x=1\n"}, {"lib.sh": None})
    assert (result.code, found(result)) == (1, [("major", "a.sh", 1, "conceded")])


def test_new_output_that_cannot_be_read_is_no_pass_beside_an_old_finding(empty):
    empty.program("odd", "echo 'a.sh:1: old'; test -e b.sh && echo 'b.sh could not be parsed'; exit 1")
    analyser(empty, "odd")
    result = check(empty, {"a.sh": "fine\n"}, {"b.sh": "fine\n"})
    assert (result.code, "b.sh could not be parsed" in result.json["detail"]) == (4, True)


def test_it_says_which_check_read_which_file(empty):
    after = {"a.py": "x = 1\n", "b.json": "{}", "c.yaml": "%{ if a }\nb: 1\n%{ endif }\n", "d.json": "{ 1"}
    result = check(empty, {"d.json": "{"}, after)
    assert (result.code, [file["reviewed"] for file in result.json["files"]]) == (0, [True, True, False, False])
    transcript = empty.read("transcript.md")
    assert "The ruff check covers `a.py`." in transcript
    assert "The syntax check covers `b.json`." in transcript
    assert "No analyser covers `c.yaml`, `d.json`." in transcript


@pytest.mark.parametrize("name", ["big.yaml", "big.json", "big.py"])
def test_a_pointer_to_a_file_in_lfs_is_not_analysed_in_its_place(empty, name):
    content = b"{ broken\n"
    oid = hashlib.sha256(content).hexdigest()
    stored = empty.repo / ".git/lfs/objects" / oid[:2] / oid[2:4] / oid
    stored.parent.mkdir(parents=True)
    stored.write_bytes(content)
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(content)}\n"
    result = check(empty, {}, {name: pointer})
    assert (result.code, found(result), result.json["files"][0]["reviewed"]) == (4, [], False)
