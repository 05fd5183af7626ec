"""The cmd: seat, and through it what holds for any program that the tool starts."""

import signal
import time

import pytest

from tests.support.world import AGREE, finish, wait_for

# One child stays in the seat's process group and ignores SIGTERM; one leaves for a session of its own.
FAMILY = "(trap '' TERM; sleep 100) & setsid sleep 100 & touch {}; wait"


def test_what_the_program_is_given(world):
    world.debate({"reviewer": AGREE}, env={"MINE": "kept", "GIT_DIR": ".git", "GIT_CONFIG_PARAMETERS": "'a.b=c'"})
    call = world.call("r1/reviewer")
    env = call["env"]
    assert (env["GIT_DEBATE_ROLE"], env["GIT_DEBATE_ROUND"], env["MINE"], env["PWD"]) == (
        "reviewer",
        "1",
        "kept",
        call["cwd"],
    )
    assert not {"GIT_DIR", "GIT_WORK_TREE", "GIT_CONFIG_PARAMETERS"} & env.keys()
    assert not call["cwd"].startswith(str(world.repo))


def test_it_is_split_like_a_shell_command_but_run_without_one(world):
    world.program("say", 'printf "%s\\n" "$@"')
    result = world.run("review", "HEAD", "--quick", "--reviewer", f"cmd:say '$HOME; a' * '{AGREE}'")
    assert result.code == 0
    assert "$HOME; a\n*\n" in world.read("transcript.md")


def test_a_relative_program_is_the_users_own_not_the_changes(world):
    world.commit({"seat": f"#!/bin/sh\necho '{AGREE}'\n"})
    world.write({"seat": "#!/bin/sh\nexit 7\n"})
    (world.repo / "seat").chmod(0o755)
    assert "status 7" in world.run("review", "HEAD", "--quick", "--reviewer", "cmd:./seat").out


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({"say": AGREE, "exit": 3, "sh": "echo out of credit >&2"}, "status 3: out of credit"),
        ({"say": " \n\x1b[0m\n"}, "empty"),
        ({"sh": f"echo '{AGREE}'; kill -9 $PPID"}, "signal 9"),
        ({"sh": "yes"}, "limit of 1,000,000 bytes"),
    ],
)
def test_a_failed_call_is_never_agreement_and_can_be_resumed(world, step, cause):
    result = world.debate({"r1/reviewer": AGREE, "r2/reviewer": step}, "--thorough")
    assert result.outcome == (4, "INCOMPLETE", "undecided", "seat-failed")
    assert cause in result.json["detail"]
    assert world.read("verdict.md").startswith("Status: INCOMPLETE")
    world.seats({"reviewer": AGREE})
    assert world.run("resume").code == 0
    assert world.keys == ["r1/author", "r1/reviewer", "r2/author", "r2/reviewer", "r2/reviewer"]


def test_one_failure_lets_the_other_call_finish(world):
    steps = {"author": {"exit": 1}, "reviewer": {"say": AGREE, "sleep": 0.5}}
    result = world.debate(steps, "--thorough", "--rounds", "1")
    assert result.code == 4
    assert AGREE in world.read("transcript.md")


def test_a_program_need_not_read_a_long_brief_or_write_utf8(world):
    world.commit({"big.txt": "line\n" * 100_000})
    world.program("deaf", f"printf 'caf\\351\\n{AGREE}'")
    assert world.run("review", "HEAD", "--quick", "--reviewer", "cmd:deaf").code == 0


def test_a_child_left_behind_neither_holds_up_the_reply_nor_survives(world):
    began = time.monotonic()
    assert world.debate({"reviewer": {"say": AGREE, "sh": "sleep 100 &"}}, "--quick").code == 0
    assert time.monotonic() - began < 50
    assert wait_for(lambda: not world.processes(), 5)


def test_a_timeout_ends_the_whole_family(world):
    result = world.debate({"reviewer": {"sh": FAMILY.format(world.root / "up")}}, "--quick", "--timeout", "1.5")
    assert (result.code, "timed out after 1.5 s" in result.json["detail"]) == (4, True)
    assert (world.root / "up").exists()
    assert wait_for(lambda: not world.processes(), 5)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interruption_leaves_no_child_running(world, number):
    steps = {role: {"sh": FAMILY.format(world.root / role)} for role in ("author", "reviewer")}
    process = world.start("review", "HEAD", "--thorough", *world.seats(steps))
    wait_for(lambda: all((world.root / role).exists() for role in steps))
    process.send_signal(number)
    process.send_signal(number)
    result = finish(process, 20)
    assert (result.code, "git debate resume" in result.err, "Traceback" in result.err) == (130, True, False)
    assert wait_for(lambda: not world.processes(), 2)
    assert world.run("show", "--json").outcome == (0, "INCOMPLETE", "undecided", "interrupted")
    world.seats({"reviewer": AGREE})
    assert world.run("resume").code == 0


def test_the_seats_group_ends_even_if_we_are_killed(world):
    steps = {"reviewer": {"sh": f"(trap '' TERM; sleep 100) & touch {world.root}/up; wait"}}
    process = world.start("review", "HEAD", "--quick", *world.seats(steps))
    wait_for((world.root / "up").exists)
    process.kill()
    finish(process)
    assert wait_for(lambda: not world.processes(), 10)


def test_a_role_that_is_not_named_follows_the_one_that_is(world):
    _, seat, *_ = world.seats({"reviewer": AGREE})
    for flags, env in ([["--reviewer", seat], {}], [["--author", seat], {}], [[], {"GIT_DEBATE_REVIEWER": seat}]):
        result = world.run("review", "HEAD", "--quick", "--json", *flags, env=env)
        assert result.json["seats"] == {"author": [seat], "reviewer": [seat]}
