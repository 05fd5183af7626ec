"""Making Python import the tree under test, whatever is installed and wherever it points."""

import os
import shutil
from pathlib import Path

from git_debate.sandbox.paths import children, is_folder, real
from git_debate.sandbox.workspace import RunFolders

_LARGEST_SCRIPT = 100_000


def is_environment(folder: Path) -> bool:
    return os.path.isfile(folder / "pyvenv.cfg") or os.path.isdir(folder / "conda-meta")


def activated() -> list[Path]:
    named = (Path(os.environ.get(variable, "")) for variable in ("VIRTUAL_ENV", "CONDA_PREFIX"))
    return [folder for folder in named if folder.is_absolute() and is_environment(folder)]


def chosen(lent: list[Path], stage: RunFolders) -> Path | None:
    """The project's environment comes before an activated one, which may be just the one that we are installed in."""
    own = [stage.seen_tree / name for name in lent]
    active = [stage.moved(folder) if stage.moved(folder) in own else folder for folder in activated()]
    usual = [stage.seen_tree / ".venv", stage.seen_tree / "venv"]
    order = [*(each for each in (*active, *usual) if each in own), *(own if len(own) == 1 else []), *active]
    return order[0] if order else None


def hook(stage: RunFolders) -> str:
    """The text of a module that every Python in the run imports as it starts."""
    source = stage.workspace.tree / "src"
    roots = [stage.seen_tree]
    if is_folder(source) and not os.path.lexists(source / "__init__.py"):
        roots.insert(0, stage.seen_tree / "src")
    arguments = ([*map(str, stage.workspace.checkouts)], str(stage.seen_tree), [*map(str, roots)])
    return Path(__file__).with_name("python_hook.py").read_text(encoding="utf-8") + f"\n\nstart{arguments!a}\n"


def stand_in(environment: Path, place: Path, stage: RunFolders) -> bool:
    """Make an environment that borrows the user's packages and always loads the hook, even under another PYTHONPATH.

    A mere link would also let `pip install -e .` point the user's own environment at a scratch checkout.
    """
    sites = sorted(environment.glob("lib/*/site-packages"))
    if not sites or not (environment / "pyvenv.cfg").is_file():
        return False
    (place / "bin").mkdir(parents=True)
    shutil.copy(environment / "pyvenv.cfg", place)
    for program in children(environment / "bin"):
        _copy_program(program, place, [environment, stage.workspace.top / place.relative_to(stage.workspace.tree)])
    for site in sites:
        own = place / site.relative_to(environment)
        own.mkdir(parents=True)
        (own / "_git_debate.py").write_text(hook(stage), encoding="utf-8")
        (own / "_git_debate.pth").write_text(f"import site; site.addsitedir({str(site)!a}); import _git_debate\n")
    if (environment / "lib64").is_symlink():
        (place / "lib64").symlink_to("lib")
    return True


def _copy_program(program: Path, place: Path, old_places: list[Path]) -> None:
    copy = place / "bin" / program.name
    small = program.is_file() and not program.is_symlink() and program.stat().st_size < _LARGEST_SCRIPT
    if not small or b"\0" in (text := program.read_bytes()):
        copy.symlink_to(real(program))
        return
    for old in dict.fromkeys(old_places):
        text = text.replace(os.fsencode(old), os.fsencode(place))
    copy.write_bytes(text)
    shutil.copymode(program, copy)
