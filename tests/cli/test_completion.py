"""Tab completion: what the program offers, and what real shells make of it."""

import os
import shutil

import pytest

from tests.support.kept import FIXTURES
from tests.support.shells import SET_UPS, Shell
from tests.support.world import World

HOSTILE_BRANCH = "odd$(touch${IFS}ran)`touch${IFS}ran`;touch${IFS}ran"
HOSTILE_DEBATE = "strange $(touch ran) (touch ran) `touch ran` 'a\" \\ *!x"


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    """Branches, a configured seat, and debates of which the latest waits for a move."""
    world = World(tmp_path_factory.mktemp("stocked")).with_bug()
    for branch in ("feature/cache", HOSTILE_BRANCH):
        world.git("branch", branch)
    world.git("config", "alias.rv", "debate review")
    world.git("remote", "add", "origin", world.root / "nowhere")
    world.configure('[seats.local]\nuse = "cmd:touch ran"\n')
    assert world.run("review", "HEAD", "--reviewer", "me", "--quick").code == 5
    for name in ("kept", HOSTILE_DEBATE, "two\nlines", "\x1b[2J", "--yes"):
        shutil.copytree(FIXTURES / "review-finished", world.repo / ".debate" / name)
    return world


def offered(world, line, **options):
    run = world.run("__complete", "--", "zsh", line, **options)
    assert (run.code, run.err) == (0, "")
    head, *rows = run.out.splitlines() or ["words\t"]
    kind, lead = head.split("\t")
    return f"{lead}<files>" if kind == "files" else {lead + row.partition("\t")[0] for row in rows}


@pytest.mark.parametrize(
    ("line", "some", "never"),
    [
        ("", {"review", "hook", "completion", "help"}, {"action", "__complete"}),
        ("-", {"--version", "--help"}, {"review"}),
        ("help ", {"review"}, {"help"}),
        ("hook ", {"install", "uninstall", "run"}, {"review"}),
        ("hook run ", {"origin"}, {"main"}),
        ("completion ", {"bash", "zsh", "fish"}, set()),
        ("review --rounds 2 --quick ", {"HEAD", "main", "feature/cache"}, {"--quick"}),
        ("review main...", {"main...feature/cache"}, {"main"}),
        ("review HEAD ", {"--quick"}, {"main"}),
        ("run --at ", {"HEAD", "main"}, set()),
        ("review --base=", {"--base=main"}, set()),
        ("review --proofs ", {"sandbox", "off", "unsandboxed"}, set()),
        ("plan --proofs ", {"sandbox", "unsandboxed"}, {"off"}),
        ("review --author ", {"claude", "openai:", "cmd:", "me", "checks", "local"}, set()),
        ("panel --with claude,", {"claude,codex"}, {"claude,checks"}),
        ("panel --with claude,codex=", {"claude,codex=hawk"}, set()),
        ("panel --about ma", {"main"}, set()),
        ("show ", {"kept", HOSTILE_DEBATE}, {"two", "lines", "\x1b[2J", "--yes"}),
        ("rule -m 'two words' kept --dismiss ", {"O1"}, {"kept"}),
        ("tri", {"triage"}, set()),
        ("triage ", {"kept"}, {"main"}),
        ("apply kept --only ", {"O1"}, {"kept"}),
        ("move --key ", {"r1/reviewer"}, set()),
    ],
)
def test_what_fits(stocked, line, some, never):
    words = offered(stocked, f"git debate {line}")
    assert some <= words
    assert never.isdisjoint(words)


def test_files_fit_where_a_file_is_wanted(stocked):
    leads = {
        "review HEAD -- ": "",
        "run pytest -": "",
        "move -F ": "",
        "review --patch=": "--patch=",
        "panel --about no": "",
    }
    leads["review --author cmd:./"] = "cmd:"
    assert {line: offered(stocked, f"git-debate {line}") for line in leads} == {
        line: f"{lead}<files>" for line, lead in leads.items()
    }


def test_bash_leaves_a_typed_variable_to_be_expanded_and_quotes_the_name(stocked):
    def inserted(word):
        return stocked.run("__complete", "--", "bash", f"git debate review {word}", " :=").out.splitlines()[1:]

    assert inserted("$base..fea") == ["$base..feature/cache "]
    assert inserted("\\$base..fea") == ["\\$base..feature/cache "]
    assert inserted("$base..odd")[0].startswith("$base..odd\\$\\(")


def test_it_follows_gits_own_options_and_aliases(stocked):
    assert "kept" in offered(stocked, "A=1 git -c a.b=c -C repo debate show ", cwd=stocked.root)
    assert "main" in offered(stocked, "git rv ")


def test_it_is_silent_where_nothing_fits(stocked, empty):
    for line in ("review ", "show ", "rule --dismiss ", "nonsense ", "review --goal ", "review --goal 'a b"):
        assert offered(stocked, f"git debate {line}", cwd=stocked.home) == set()
    assert "local" in offered(stocked, "git debate review --author ", cwd=stocked.home)
    empty.write({".debate/torn/events.jsonl": "{}\n", ".debate.toml": "=\n"})
    assert offered(empty, "git debate move --key ") == set()
    assert "claude" in offered(empty, "git debate review --author ")


def test_it_writes_nothing_and_calls_nobody(stocked):
    stocked.program("claude", f"touch {stocked.root}/ran")
    before = {path: path.lstat().st_mtime_ns for path in stocked.root.rglob("*")}
    for line in ("review ", "review --author ", "show ", "rule kept --uphold ", "move --key "):
        assert offered(stocked, f"git debate {line}")
    assert {path: path.lstat().st_mtime_ns for path in stocked.root.rglob("*")} == before


# What is typed, and what one Tab adds.
FEW = {
    "git debate rev": "iew ",
    "git-debate review main..fea": "ture/cache ",
    "git debate review --patch=sta": "ts.py ",
}
MORE = {
    "git debate review --qui": "ck ",
    "git debate review HEAD~1..fea": "ture/cache ",
    "git debate show --format=sa": "rif ",
    "git debate show > sta": "ts.py ",
    "git debate review --author oll": "ama:",
    "git debate review --author cmd:./sta": "ts.py ",
    "git debate review HEAD -- no": "tes.txt ",
    "git debate review --goal no": "",
    "git debate panel --with ollama:x,cod": "ex ",
    "git debate rule -m 'two words' kept --dismiss ": "O1 ",
    "git debate move --key ": "r1/reviewer ",
    "true; git --no-pager debate hook unin": "stall ",
}


def completes(shell, cases):
    assert {typed: shell.tab(typed) for typed in cases} == {typed: typed + added for typed, added in cases.items()}
    return True


def keeps_names_as_text(shell, world):
    shell.enter("git debate review --estimate --reviewer me --base HEAD~1 odd", "Calls")
    shell.enter("git debate next stra", f"{HOSTILE_DEBATE} is CONSENSUS")
    return not list(world.root.rglob("ran"))


@pytest.mark.parametrize("set_up", ["bash", *(pytest.param(name, marks=pytest.mark.slow) for name in ("zsh", "fish"))])
def test_a_shell_completes_and_runs_no_name(stocked, unavailable, set_up):
    with Shell(stocked, set_up, unavailable) as shell:
        assert completes(shell, FEW)
        assert keeps_names_as_text(shell, stocked)


@pytest.mark.slow
@pytest.mark.parametrize("set_up", SET_UPS)
def test_each_set_up_completes_everything(stocked, unavailable, set_up):
    with Shell(stocked, set_up, unavailable) as shell:
        assert completes(shell, FEW | MORE)
        assert keeps_names_as_text(shell, stocked)
        shell.type("cd ..")
        assert completes(shell, {"git -C repo debate show ke": "pt "})


@pytest.mark.slow
@pytest.mark.parametrize("set_up", ["bash", "zsh", "fish"])
@pytest.mark.parametrize("quote", "'\"")
def test_a_name_in_open_quotes_is_not_run(stocked, unavailable, set_up, quote):
    with Shell(stocked, set_up, unavailable) as shell:
        line = shell.tab(f"git debate next {quote}stra")
        shell.type(line + quote * (not line.rstrip().endswith(quote)))
        shell.sees(f"{HOSTILE_DEBATE} is CONSENSUS")
    assert not list(stocked.root.rglob("ran"))


@pytest.mark.slow
@pytest.mark.parametrize("set_up", ["zsh", "zsh-shipped"])
def test_under_gits_own_zsh_wrapper(stocked, unavailable, tmp_path, set_up):
    if not (wrapper := os.environ.get("GIT_COMPLETION_ZSH")):
        pytest.skip("GIT_COMPLETION_ZSH does not name git's git-completion.zsh, which Debian does not package")
    shutil.copy(wrapper, tmp_path / "_git")
    with Shell(stocked, set_up, unavailable, before=f"fpath=({tmp_path} $fpath)") as shell:
        assert completes(shell, FEW | MORE)
        assert keeps_names_as_text(shell, stocked)
