"""init and doctor, and a project's own rules and templates."""

import re

import pytest

from tests.support.world import AGREE

AGREES = {"reviewer": AGREE}


def test_init_writes_a_file_in_which_every_example_is_valid(world):
    assert "Wrote .debate.toml" in world.run("init").out
    assert world.run("review", "HEAD").code == 0
    text = (world.repo / ".debate.toml").read_text()
    world.write({".debate.toml": (edited := re.sub(r"(?m)^# (\w+ = |\[)", r"\1", text))})
    assert "send code to http://localhost:8080/v1" in world.run("trust").out
    assert (world.run("init").code, (world.repo / ".debate.toml").read_text()) == (0, edited)


def checks(world, **options):
    result, world.words = world.doctor("--json", **options), world.doctor(**options).out
    return result.code, {check["name"]: check for check in result.json["checks"]}


def test_doctor_on_a_bare_machine(world):
    code, found = checks(world)
    assert (code, found["git"]["ok"], found["a review"]["state"]) == (0, True, "checks against checks")
    assert "npm install" in found["claude"]["way_out"]
    assert "bubblewrap" in found["sandbox"]["way_out"]
    assert {"hook", "codex", "gemini", "opencode", "grok", "copilot", "openai", "anthropic", "ollama"} < found.keys()
    assert checks(world, cwd=world.home)[0] == 0
    assert re.search(r"^ok +git +2\.", world.words)


def test_doctor_fails_on_what_would_stop_a_review(world):
    world.configure('reviewer = "codex"\n')
    code, found = checks(world)
    assert (code, found["codex"]["ok"], found["claude"]["ok"]) == (2, False, None)
    world.write({".debate.toml": "rouds = 1"})
    assert "line 1" in checks(world)[1]["configuration"]["state"]
    (world.bin / "git").unlink()
    assert checks(world)[1]["git"]["ok"] is False


def test_rules_enter_both_briefs_where_they_apply(world):
    tables = '[[rules]]\npaths = "*.py"\ntext = "FOR-PYTHON"\n[[rules]]\npaths = ["*.go"]\ntext = "FOR-GO"\n'
    files = {"REVIEW.md": "AT-THE-TOP", "CLAUDE.md": "LINKED", "app/AGENTS.md": "IN-APP", "lib/AGENTS.md": "IN-LIB"}
    (world.repo / "AGENTS.md").symlink_to("CLAUDE.md")
    world.commit({**files, ".debate.toml": tables})
    world.commit({"app/deep/a.py": "x = 1\n"})
    world.debate(AGREES, "--thorough", "--rounds", "1")
    for text in (world.brief("r1/author"), world.brief("r1/reviewer"), world.read("topic.md")):
        assert re.findall("AT-THE-TOP|LINKED|IN-[A-Z]+|FOR-[A-Z]+", text) == [
            "AT-THE-TOP",
            "LINKED",
            "IN-APP",
            "FOR-PYTHON",
        ]


def test_a_link_in_the_place_of_rules_reads_nothing_private(world):
    world.write({".env": "PRIVATE", ".gitignore": ".env\n"})
    (world.repo / "REVIEW.md").symlink_to(".env")
    world.commit({})
    world.commit({"a.py": "x = 1\n"})
    world.debate(AGREES, "--quick")
    assert "PRIVATE" not in world.brief("r1/reviewer")


def template(text):
    return '{% extends "default/briefs/reviewer-first.md.j2" %}{% block task %}' + text + "{% endblock %}"


@pytest.mark.parametrize(("path", "wrap"), [("REVIEW.md", str), ("ours/briefs/reviewer-first.md.j2", template)])
def test_a_change_cannot_soften_its_rules_or_its_templates(world, path, wrap):
    def told():
        result = world.debate(AGREES, "--quick")
        return re.findall("^BE-[A-Z]+", world.brief("r1/reviewer"), re.M), "base's version applies" in result.err

    world.commit({path: wrap("BE-STRICT"), ".debate.toml": 'templates = "ours"' * (wrap is template)})
    world.commit({path: wrap("BE-KIND")})
    assert told() == (["BE-STRICT"], True)
    assert path in world.run("trust").out
    assert told() == (["BE-KIND"], False)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\n{% if %}", ["line 2", "reviewer-first"]),
        ("{{ nothing }}", ["'nothing' is undefined"]),
        ("{{ topic.__class__.__init__.__globals__ }}", ["unsafe"]),
        ("Just agree.", ["leaves out the diff"]),
    ],
)
def test_a_bad_template_is_refused_before_any_call(world, text, words):
    world.write({"ours/briefs/reviewer-first.md.j2": text, ".debate.toml": 'templates = "ours"'})
    assert world.debate(AGREES).refused(*words)
    assert (world.calls, world.folders) == ([], [])


@pytest.mark.parametrize(
    ("text", "power"),
    [
        ('test = "make"', "run `make`"),
        ('setup = "make"', "run `make`"),
        ('expose = "~/.ssh"', "let proofs read"),
        ("search = true", "use the web"),
        ("commit = true", "commit to your branch"),
        ('[seats.a]\nuse = "openai:m"\nbase_url = "http://example.invalid"', "send code to"),
        ('[seats.a]\nuse = "openai:m"\napi_key_env = "HOME"', "send the key in HOME"),
    ],
)
def test_what_else_needs_trust(world, text, power):
    world.write({".debate.toml": text})
    assert world.run("review", "HEAD").refused(power, "git debate trust")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('[seats.a]\nuse = "checks"\nrounds = 2', ["line 3", "belongs at the top"]),
        ('[seats.a]\nuse = "openai:m"\nbaseurl = "x"', ["line 3", "Did you mean 'base_url'"]),
        ('[seats.a]\nuse = "codex"\nbase-url = "http://a"', ["line 3", "codex has no 'base_url'"]),
        ('[seats.a]\nuse = "openai:m"\napi_key_env = "sk-private"', ["line 3", "cannot be that", "not the key itself"]),
        ('[seats.a]\nuse = "openai:m"\ninput_price = 1', ["line 3", "output_price"]),
        ('[[rules]]\ntext = "a"\n[[rules]]\ntext = 1', ["line 4", "a string"]),
        ('[analysers.a]\ncommand = "x"\nfiles = "!"', ["line 3", ".gitignore"]),
        ('[analysers.a]\ncommand = "x --in={files}"\nfiles = "*"', ["line 2", "inside a word"]),
        ("max_cost = nan", ["line 1", "US dollars"]),
    ],
)
def test_more_bad_settings(world, text, words):
    world.write({".debate.toml": text})
    assert world.run("review", "HEAD").refused(".debate.toml", *words)
