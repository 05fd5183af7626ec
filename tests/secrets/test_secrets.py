"""Secrets are in no brief and no record, and placeholders are in no revision."""

import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from git_debate.secrets import PLACEHOLDER, find, masked, without_keys
from git_debate.secrets.added import added_secrets
from tests.support.world import AGREE, BLOCKER, BUGGY, DISAGREE, FIXED

# Put together here, so that no scanner takes this file for a leak.
TOKEN, OTHER = "ghp_" + "a1B2c3D4e5F6" * 3, "ghp_" + "f6E5d4C3b2A1" * 3
PASSWORD = "c0rrect" + "Horse9"
BODY = ["MIIEow" + "IBAAKCAQEA7x" * 4 + "0123456789", "+r8Kq2" * 10 + "Zm9v", "c2hvcnQ="]
BEGIN, END = (f"-----{word} RSA PRIVATE " + "KEY-----" for word in ("BEGIN", "END"))


def everything(world, *results):
    stored = [path.read_text() for folder in world.folders for path in folder.iterdir()]
    stored += [path.read_text() for path in (world.repo / ".git/debate").rglob("*") if path.is_file()]
    return "".join([*stored, *(call["brief"] for call in world.calls), *(r.out + r.err for r in results)])


@pytest.mark.parametrize(
    ("text", "value"),
    [
        (f"token={TOKEN}", TOKEN),
        (f'DB_PASSWORD = "{PASSWORD}"', PASSWORD),
        (f'+  "apiKey": "{PASSWORD}",', PASSWORD),
        (f"+SECRET_KEY={PASSWORD}\r\n", PASSWORD),
        (f"  password: {PASSWORD}\n", PASSWORD),
        (f"postgres://app:{PASSWORD}@db.example/app", PASSWORD),
        (f"Authorization: Bearer {PASSWORD * 2}", PASSWORD),
        ("eyJ" + "hbGciOiJIUzI1" + ".eyJ" + "zdWIiOiIxMjM0" + "." + "SflKxwRJSMeKKF2QT4", "SflKxwRJ"),
        ("sk-ant-" + "api03-" + "aB3-" * 20, "aB3-aB3-"),
    ],
)
def test_what_is_masked(text, value):
    assert value not in masked(text)
    assert PLACEHOLDER.search(masked(text))


@pytest.mark.parametrize(
    "text",
    [
        'os.environ["GITHUB_TOKEN"]',
        'token = os.getenv("GH_TOKEN_V2")',
        "token: ${{ secrets.GITHUB_TOKEN }}",
        'TOKEN_NAME = "OAUTH2_ACCESS_TOKEN"',
        'password = "${DB_PASSWORD_1}"',
        "secret = make_secret2",
        "max_token = 100000000",
        'secret = "my-app/prod2/key"',
        "token: Base64Token,",
        "postgres://user:${PASS}@db",
        "https://host:8080/a@b",
        f"HEADER = '{BEGIN}'\nFOOTER = '{END}'",
        "ghp_" + "x" * 36,
        "if password == other_password1:",
    ],
)
def test_what_only_names_a_secret_is_left_alone(text):
    assert masked(text) == text


@pytest.mark.parametrize(
    "layout",
    [
        "\n".join([BEGIN, *BODY, END]),
        "\r\n".join([BEGIN, "Proc-Type: 4,ENCRYPTED", "", *BODY, END]),
        "".join(f"+    {line}\n" for line in [BEGIN, *BODY, END]),
        '"' + "\\n".join([BEGIN, *BODY, END]) + '"',
        "".join(f'"{line}\\n" +\n' for line in [BEGIN, *BODY, END]),
        f"@@ -9,3 +9,4 @@ {BODY[0]}\n {BODY[1]}\n {BODY[2]}\n {END}\n+after",
    ],
)
def test_every_line_of_a_private_key_is_masked(layout):
    text = masked(layout)
    assert not any(line[1:8] in text for line in BODY)
    assert (text.count("\n"), END in text) == (layout.count("\n"), True)


@pytest.mark.parametrize(
    "unit",
    [
        "key",
        "pass.",
        "password ",
        "a=",
        "secret: |\n",
        "curl ",
        'token="',
        "a1B",
        "sk-",
        "eyJ",
        "aws_key",
        "password=",
        "://a:",
        BEGIN + "\n",
        "A\n" + END,
        "ghp_",
        "xoxb-1-",
    ],
)
def test_hostile_text_takes_linear_time(unit):
    def seconds(size):
        began = time.process_time()
        find("AKIA " + unit * (size // len(unit)), ".env")
        return time.process_time() - began

    assert seconds(80_000) < 10 * seconds(20_000) + 0.5


PIECES = [
    "password",
    "API_KEY",
    "value",
    "=",
    ": ",
    '"',
    "'",
    "\\",
    "<",
    ">",
    "</",
    ",",
    "(",
    "|",
    " ",
    "\n",
    "\r\n",
    "+",
]
PIECES += ["-", "é", "İ", "\udcff", "\0", "://u:", "@h", "identified by ", PASSWORD, TOKEN, BEGIN, END, *BODY]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.sampled_from(["", "a.py", ".env", "a.yml"]))
def test_any_text_keeps_its_lines_and_what_is_found_is_where_it_is_said_to_be(text, path):
    end = 0
    for secret in find(text, path):
        assert end <= secret.start
        assert text[secret.start : secret.end] == secret.value != ""
        end = secret.end
    assert masked(text, path=path).count("\n") == text.count("\n")


def test_only_an_added_token_in_a_known_format_is_a_blocker():
    def added(*lines):
        patch = "--- a/a\n+++ b/a\n@@ -5,2 +7,2 @@\n" + "\n".join(lines) + "\n"
        claims = added_secrets([("a", patch, find(patch))])
        return [claim.line for claim in claims]

    assert added(" x", f"+{TOKEN}") == [8]
    assert added(*(f"+{line}" for line in [BEGIN, *BODY, END])) == [8]
    another = [BEGIN, BODY[0], BODY[1].swapcase(), END]
    assert added(*(f"-{line}" for line in [BEGIN, *BODY, END]), *(f"+{line}" for line in another)) == [9]
    assert added(f"-{OTHER}", f"+{TOKEN}") == [7]
    assert added(f"-a = {TOKEN}", f"+b = {TOKEN}") == added(f" {TOKEN}") == added(f"-{TOKEN}") == []
    assert added(f'+password = "{PASSWORD}"') == []


def test_an_added_token_is_masked_everywhere_and_only_a_ruling_closes_it(world):
    world.commit({"conf.py": f'TOKEN = "{TOKEN}"\npassword = "{PASSWORD}"\n'}, f"Use {PASSWORD}")
    steps = {
        "author": f"O1: rebut — I read {TOKEN} and {PASSWORD} in the checkout, and they are made up",
        "reviewer": "O1: withdrawn\n" + AGREE,
    }
    result = world.debate(steps)
    assert (result.outcome, result.states) == ((3, "ESCALATED", "undecided", "needs-user"), {"O1": "open"})
    assert {"severity": "critical", "path": "conf.py", "line": 1}.items() <= result.json["objections"][0].items()
    assert "[REDACTED:github-token:" in world.brief("r1/reviewer")
    ruled = world.run("rule", "--dismiss", "O1", "-m", f"{TOKEN} is a test's.")
    assert ruled.code == 0
    assert TOKEN not in everything(world, result, ruled)
    assert PASSWORD not in everything(world, result, ruled)
    assert world.debate(steps, "--quick").code == 0
    world.commit({"conf.py": f'TOKEN = "{OTHER}"\n'})
    assert world.debate(steps, "--quick", "--rounds", "1").states == {"O1": "open"}


@pytest.mark.parametrize("more", [{}, {"notes.txt": "x\n"}])
def test_a_token_that_a_later_commit_removes_is_still_in_the_history(world, more):
    def review():
        steps = {"reviewer": AGREE, "author": "O1: concede"}
        return world.debate(steps, "--quick", target=f"{world.head}..HEAD", cache=True)

    def squash():
        world.git("reset", "-q", "--soft", world.head)
        world.commit(more)

    squash()
    assert review().code == 0
    leak = world.commit({"a.env": TOKEN})
    world.commit({"a.env": None})
    assert (review().code, leak[:12] in world.run("show").out) == (1, True)
    squash()
    assert review().code == 0


def test_a_token_in_a_change_of_skipped_files_alone(world):
    world.commit({"package-lock.json": f'{{"auth": "{TOKEN}"}}'})
    assert world.run("review", "HEAD").code == 1
    assert world.run("rule", "--dismiss", "O1").code == 0
    assert "nothing to review" in world.run("review", "HEAD").out


def test_a_command_with_a_token_in_it_is_refused(world):
    result = world.debate({}, "--test", f"GH={TOKEN} make test")
    assert (result.refused("holds a secret"), TOKEN in result.err) == (True, False)
    assert world.run("discuss", "Why?", "--reviewer", f"cmd:cat {TOKEN}").refused("holds a secret")


def test_taking_it_out_in_a_revision_does_not_close_it_nor_does_ignoring_its_file(world):
    world.configure('ignore = "*.env"\n')
    world.commit({"a.env": f"A={TOKEN}\n", "notes.txt": "x\n"})
    steps = {"author": {"say": "O1: revise", "write": {"a.env": None}}, "reviewer": "O1: resolved\n" + AGREE}
    result = world.debate(steps, "--quick", "--commit")
    assert (result.code, result.states, result.json["revisions"]) == (1, {"O1": "conceded"}, [])


@pytest.mark.parametrize("edit", ["same file", "another file", "a new secret"])
def test_no_placeholder_gets_into_a_revision(world, edit):
    secrets = f'A = "{TOKEN}"\npassword = "{PASSWORD}"\n'
    world.commit({"stats.py": secrets})
    world.commit({"stats.py": secrets + BUGGY})
    files = {
        "same file": {"stats.py": masked(secrets).replace("A =", "B =") + FIXED},
        "another file": {"stats.py": secrets + FIXED, "test_stats.py": masked(secrets)},
        "a new secret": {"stats.py": f"# {OTHER}\n{secrets}{FIXED}"},
    }[edit]
    steps = {"r1/reviewer": BLOCKER + DISAGREE, "author": {"say": "O1: revise", "write": files}}
    result = world.debate({**steps, "reviewer": "O1: resolved\n" + AGREE}, "--quick", "--rounds", "2")
    if edit == "same file":
        revised = world.git("show", f"{result.json['revisions'][0]['commit']}:stats.py") + "\n"
        assert revised == secrets.replace("A =", "B =") + FIXED
    else:
        assert (result.code, result.json["revisions"], "were discarded" in result.err) == (1, [], True)
    assert TOKEN not in everything(world, result)


def test_an_api_key_reaches_no_record_and_no_child_that_does_not_need_it(world):
    key = "an-api-key-of-no-known-shape"
    world.program("lint", f"env > {world.root}/lint.env")
    git = (world.bin / "git").resolve()
    (world.bin / "git").unlink()
    world.program("git", f'env >> {world.root}/git.env; exec {git} "$@"')
    world.program("loud", 'echo "$OPENAI_API_KEY"; echo "$OPENAI_API_KEY" >&2; [ $GIT_DEBATE_ROUND = 1 ]')
    world.configure('[analysers.lint]\ncommand = "lint"\nfiles = "*.py"\n')
    seats = ("--author", "cmd:loud", "--reviewer", "checks")  # its opening is stored, and its next turn fails
    result = world.run("review", "HEAD", "--thorough", *seats, env={"OPENAI_API_KEY": key})
    assert (result.code, "[REDACTED:key]" in world.read("transcript.md")) == (4, True)
    assert key not in everything(world, result)
    assert without_keys(
        {"GH_TOKEN": key, "OURS": key, "XAI_API_KEY": key, "A": ""}, ["OURS"], keep=["XAI_API_KEY"]
    ).keys() == {"XAI_API_KEY", "A"}
    assert key not in (world.root / "lint.env").read_text() + (world.root / "git.env").read_text()
