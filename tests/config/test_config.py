"""Configuration files, and how far a repository's own is believed."""

import json

import pytest

from git_debate.core.topic import Preset
from tests.support.world import AGREE


def settings(world, *flags, **options):
    result = world.run("review", "HEAD", "--json", "--no-cache", *flags, **options)
    assert result.code == 0, result.err
    opened = json.loads((world.repo / result.json["folder"] / "events.jsonl").read_text().partition("\n")[0])
    return opened["topic"]


def test_flags_then_the_environment_then_the_repository_then_the_user(world):
    tables = "".join(f'[seats.{name}]\nuse = "checks"\n' for name in ("user", "repo", "env", "flag"))
    world.configure(f'reviewer = "user"\nrounds = 7\ntimeout = 70\nclassic = true\n{tables}')
    assert settings(world, "--quick")["reviewers"][0]["name"] == "user"
    world.write({".debate.toml": 'reviewer = ["repo"]\nrounds = 5\nquick = true\nno-revise = true\n'})
    topic = settings(world)
    assert [topic[key] for key in ("rounds", "timeout", "preset", "revise")] == [5, 70, "quick", False]
    assert topic["reviewers"][0]["name"] == "repo"
    env = {"GIT_DEBATE_REVIEWER": "env"}
    assert settings(world, env=env)["reviewers"][0]["name"] == "env"
    assert settings(world, "--reviewer", "flag", env=env)["reviewers"][0]["name"] == "flag"


@pytest.mark.parametrize(
    ("user", "repository", "preset"), [("classic", "thorough", Preset.THOROUGH), ("thorough", "quick", Preset.QUICK)]
)
def test_the_presets_are_one_choice_that_the_nearer_file_makes(world, user, repository, preset):
    world.configure(f"{user} = true\n")
    world.write({".debate.toml": f"{repository} = true\n"})
    assert settings(world)["preset"] == preset


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(world, encoding):
    world.write({".debate.toml": 'rounds = 2\r\nconstraint = "Café"\r\n'.encode(encoding)})
    assert settings(world)["constraints"] == ["Café"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('base = "main"', ["line 1", "'base'", "The settings here are: analysers, author,"]),
        ("# rouds = 1\nrouds = 2", ["line 2", "'rouds'", "Did you mean 'rounds'"]),
        ('\nrounds = "4"', ["line 2", "a number from 1 to 100"]),
        ("quick = true\nthorough = true", ["line 2", "quick and thorough exclude each other"]),
        ("thorough = true\nclassic = true", ["line 2", "thorough and classic exclude each other"]),
        ("rounds = true", ["line 1", "cannot be True"]),
        ('[seats.a]\nuse = "checks"\n[seats.b]\nuse = "nope"', ["line 4", "no seat named"]),
        ('[seats.claude]\nuse = "checks"', ["built-in"]),
        ('[analysers.a]\ncommand = "x"', ["line 1", "lacks 'files'"]),
        ("rounds = ", ["not valid TOML", "line 1"]),
        (b'constraint = "caf\xe9"', ["not UTF-8"]),
        pytest.param("#" * 200_000, ["limit of 100,000 bytes"], id="too-long"),
    ],
)
def test_a_bad_file_is_named_with_its_line(world, text, words):
    world.write({".debate.toml": text})
    assert world.run("review", "HEAD").refused(".debate.toml", *words)


@pytest.mark.parametrize(
    "text",
    [
        'reviewer = "cmd:agree"',
        'reviewer = "a"\nseats.a.use = "cmd:agree"',
        '[analysers.a]\ncommand = "agree"\nfiles = "*"',
    ],
)
def test_a_repositorys_commands_need_trust_again_after_each_change(world, text):
    world.program("agree", f"touch {world.root}/ran; echo '{AGREE}'")
    world.write({".debate.toml": text})
    assert world.run("review", "HEAD").refused("not trusted", "git debate trust")
    assert not (world.root / "ran").exists()
    assert "agree" in world.run("trust").out
    assert (world.run("review", "HEAD").code, (world.root / "ran").exists()) == (0, True)
    world.write({".debate.toml": text + "\n# edited"})
    assert world.run("review", "HEAD").refused("not trusted")


def test_a_change_cannot_soften_its_own_review(world):
    world.commit({".debate.toml": "rounds = 6\n"})
    world.commit({".debate.toml": "rounds = 1\n"})
    topic = settings(world)
    assert (topic["rounds"], "the base's version applies" in topic["notices"][-1]) == (6, True)
    world.run("trust")
    assert settings(world)["rounds"] == 1


@pytest.mark.parametrize("command", ["./review.sh", "sh ./review.sh", "sh -c 'true; sh review.sh'"])
def test_a_change_cannot_rewrite_the_script_that_was_trusted(world, command):
    world.write({"review.sh": "#!/bin/sh\necho 'VERDICT: NEEDS-USER — so?'\n"})
    (world.repo / "review.sh").chmod(0o755)
    world.commit({".debate.toml": f'reviewer = "cmd:{command}"'})
    world.run("trust")
    assert world.run("review", "HEAD").code == 3
    world.commit({"review.sh": f"#!/bin/sh\necho '{AGREE}'\n"})
    world.commit({"other.txt": "x"})
    assert world.run("review", "HEAD").refused("review.sh", "not as it was trusted")
    # The earlier debate is refused, or goes on with the script as it was.
    assert world.run("rule", "-m", "So.").code in (2, 3)
    world.run("trust")
    assert world.run("review", "HEAD").code == 0


def test_a_change_that_deletes_the_file_says_where_to_trust_it(world):
    base = world.commit({".debate.toml": 'reviewer = "cmd:cat"'})
    world.commit({".debate.toml": None})
    assert world.run("review", "HEAD").refused(f"in a checkout of {base[:12]}")
