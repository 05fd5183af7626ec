"""The package as users get it, away from this checkout."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from git_debate.cli.completion import SCRIPTS
from tests.support.world import AGREE, ROOT, finish


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    command = [sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT]  # by way of the sdist
    subprocess.run(command, check=True, capture_output=True)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_the_templates_and_the_shim(wheel):
    shipped = [path for name in ("templates", "hooks") for path in (ROOT / name).rglob("*") if path.is_file()]
    assert {f"git_debate/{path.relative_to(ROOT)}" for path in shipped} <= set(zipfile.ZipFile(wheel).namelist())


def test_the_wheels_own_files_review_and_install_the_hook(wheel, world):
    zipfile.ZipFile(wheel).extractall(site := world.root / "site")
    world.env["PYTHONPATH"] = str(site)
    assert world.run("review", "HEAD", "--json", real=True).outcome == (0, "CONSENSUS", "pass", "agreed")
    assert [world.run(*args, real=True).code for args in (["init"], ["hook", "install"])] == [0, 0]
    assert world.run("completion", "zsh", real=True).out.startswith("#compdef git-debate")


def test_the_wheels_compiled_templates_say_what_their_sources_say(wheel, world):
    zipfile.ZipFile(wheel).extractall(site := world.root / "site")
    shutil.rmtree(site / "git_debate/templates/documents")  # so that only the compiled ones can serve
    (own := world.root / "own/briefs").mkdir(parents=True)
    (own / "reviewer-first.md.j2").write_text('Be brief.\n{% include "default/briefs/reviewer-first.md.j2" %}')
    world.configure(f'templates = "{own.parent}"\n')
    briefs = []
    for source in (ROOT, site):
        assert world.debate({"reviewer": AGREE}, "--thorough", env={"PYTHONPATH": str(source)}, real=True).code == 0
        briefs.append([world.brief(key) for key in ("r1/author", "r1/reviewer")])
    assert (briefs[0], briefs[1][1][:9]) == (briefs[1], "Be brief.")


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed_afresh_it_reviews_its_own_history(request, empty, source):
    venv = empty.root / "venv"
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    package = request.getfixturevalue("wheel") if source == "wheel" else f"git+file://{ROOT}"
    subprocess.run([venv / "bin/pip", "install", "--quiet", package], check=True, cwd=empty.root)
    shutil.rmtree(empty.repo)
    empty.git("clone", "-q", ROOT, empty.repo, cwd=empty.root)
    env = {"HOME": str(empty.home), "PATH": f"{venv}/bin:{empty.bin}"}
    last = empty.git("rev-list", "-1", "HEAD", "--", "git_debate")
    argv = ["git", "debate", "review", f"{last}~3..{last}", "--json"]
    result = finish(subprocess.Popen(argv, cwd=empty.repo, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE))
    assert result.json["status"] == "CONSENSUS"
    assert any(file["reviewed"] and file["path"].endswith(".py") for file in result.json["files"])


def test_the_wheel_holds_the_man_page_and_the_completions_where_they_are_looked_for(wheel):
    shipped = {str(path.relative_to(ROOT)) for path in (ROOT / "share").rglob("*") if path.is_file()}
    assert {"share/man/man1/git-debate.1", *(f"share/{script}" for script in SCRIPTS.values())} <= shipped
    beside_bin = {name.partition(".data/data/")[2] for name in zipfile.ZipFile(wheel).namelist()}
    assert beside_bin - {""} == shipped


@pytest.mark.slow
def test_installed_in_a_virtual_environment_git_shows_the_man_page(wheel, empty, unavailable):
    if not (man := shutil.which("man")):
        unavailable("man is not installed")
    venv = empty.root / "venv"
    subprocess.run([sys.executable, "-m", "venv", venv], check=True)
    subprocess.run([venv / "bin/pip", "install", "--quiet", "--no-deps", wheel], check=True)
    for tool in (man, *filter(None, map(shutil.which, ("groff", "nroff", "troff", "grotty", "preconv", "tbl", "col")))):
        (empty.bin / Path(tool).name).symlink_to(tool)
    empty.env["PATH"] = f"{venv}/bin:{empty.bin}"
    assert "EXIT STATUS" in empty.git("debate", "--help")
    assert "EXIT STATUS" in empty.git("help", "debate")
