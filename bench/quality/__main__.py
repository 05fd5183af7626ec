"""python -m bench.quality draw|run|replay|report"""

import shutil
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from bench.quality.arms import ARMS, NAME, RESERVED_FLAGS, Arm, Ending, Seats, begun, play, read_arm
from bench.quality.cases import Case, Draw, Manifest, find_clone, prepare, read_cases, read_json, write_json
from bench.quality.draw import with_draw
from bench.quality.labels import sheet_path
from bench.quality.replays import replay
from bench.quality.report import report
from bench.quality.study import Study, record_plan
from git_debate.core.errors import UsageError
from git_debate.core.text import one_line

CASES = Path(__file__).with_name("cases.json")
INCOMPLETE, WAITING = 4, 5
Folder = Annotated[Path, typer.Argument(help="Where the study's repositories and debates are kept.")]
Clones = Annotated[Path, typer.Option(help="A folder with a clone of each project.")]
ManifestPath = Annotated[Path, typer.Option(help="The cases.", show_default=False)]
Cases = Annotated[list[str] | None, typer.Option(help="An id, a size, a kind or a language. Default: all.")]
HeldArms = Annotated[list[str] | None, typer.Option(help="Default: all that the study has.")]
Jobs = Annotated[int, typer.Option(min=1, help="Debates at a time.")]
app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False, no_args_is_help=True)


@app.command()
def draw(
    clones: Clones,
    seed: Annotated[int, typer.Option()],
    count: Annotated[int, typer.Option(min=1)] = 40,
    window: Annotated[int, typer.Option(min=1, help="How many of each project's latest changes to draw from.")] = 500,
    manifest: ManifestPath = CASES,
) -> None:
    """Draw everyday merged changes from the manifest's Python projects, in place of those that it has."""
    drawn = with_draw(read_json(manifest, Manifest), clones, Draw(seed, count, window))
    write_json(manifest, drawn)
    for case in drawn.cases[-count:]:
        print(f"{case.id} {case.repo} {case.head[:12]} {case.changed_lines} lines")


@app.command()
def run(
    folder: Folder,
    clones: Clones,
    author: Annotated[str, typer.Option(metavar="SEAT")],
    reviewer: Annotated[list[str], typer.Option(metavar="SEAT", help="Give a second to seat it in the arm `pair`.")],
    flags: Annotated[list[str] | None, typer.Argument(metavar="[-- FLAG...]", help="For every review.")] = None,
    manifest: ManifestPath = CASES,
    case: Cases = None,
    arm: Annotated[list[str] | None, typer.Option(help=f"{', '.join(ARMS)} or NAME=FLAGS. Default: debate.")] = None,
    jobs: Jobs = 1,
) -> None:
    """Hold the debates. Run it again to carry on those that did not finish; no call is made twice.

    Exits 4 if one is incomplete, and 5 if one waits for the seat `me`.
    """
    arms = dict(map(read_arm, arm or ["debate"]))
    if len(reviewer) > 2:
        raise UsageError("No arm has more than two reviewers.", "Give --reviewer once or twice.")
    if reserved := [flag for flag in flags or () if flag.partition("=")[0] in RESERVED_FLAGS]:
        raise UsageError(f"{reserved[0]} is for the arms to set.", "Leave it out of the flags after --.")
    sources = {each: find_clone(clones, each) for each in read_cases(manifest, case or ())}
    debates = {folder.resolve() / each.id / name: (each, arms[name]) for each in sources for name in arms}
    for repository, (each, _) in debates.items():
        sheet = sheet_path(folder / "labels", each)
        if sheet.exists() and not begun(repository):
            cause = f"{sheet} has the answer to {each.id}, and a seat could read it."
            raise UsageError(cause, "Move the labels elsewhere, and name them to `report` with --labels.")
    seats = Seats(author, reviewer, flags or [])
    record_plan(folder, seats, arms)
    for repository in debates:
        repository.parent.mkdir(exist_ok=True)  # a report then names the cases that this run never came to

    def hold(repository: Path, case: Case, arm: Arm) -> Ending:
        prepare(sources[case], case, repository)
        return play(repository, case, arm, seats)

    _hold_all({repository: partial(hold, repository, *what) for repository, what in debates.items()}, jobs)


@app.command("replay")
def replay_study(
    folder: Folder,
    build: Annotated[str, typer.Option(metavar="PROGRAM", help="The other build's git-debate.")],
    name: Annotated[str, typer.Option(help="What the report calls that build.")],
    manifest: ManifestPath = CASES,
    case: Cases = None,
    arm: HeldArms = None,
    jobs: Jobs = 1,
) -> None:
    """Play the finished debates to another build, to measure its briefs. Calls no model. Exits as `run` does."""
    program = shutil.which(build)
    if not program:
        raise UsageError(f"{build} is no program.", "Give --build the path of a git-debate.")
    if not NAME.fullmatch(name):
        raise UsageError(f"'{name}' cannot name a folder.", "Give --name only letters, digits and hyphens.")
    study = Study.read(folder, manifest, case or (), arm or ())
    debates = [debate for of_an_arm in study.debates.values() for debate in of_an_arm]
    _hold_all({debate.folder: partial(replay, debate, name, Path(program).absolute()) for debate in debates}, jobs)


@app.command("report")
def print_report(
    folder: Folder,
    labels: Annotated[Path | None, typer.Option(help="Where the sheets are kept. Default: FOLDER/labels.")] = None,
    manifest: ManifestPath = CASES,
    case: Cases = None,
    arm: HeldArms = None,
) -> None:
    """Print the figures, and bring the sheets up to date. Calls nobody. Exits 4 if a case had to be left out."""
    study = Study.read(folder, manifest, case or (), arm or ())
    print(report(study, labels or folder / "labels"))
    raise typer.Exit(INCOMPLETE if study.left_out else 0)


def _hold_all(debates: Mapping[Path, Callable[[], Ending]], jobs: int) -> None:
    stop = threading.Event()  # calls cost money, so an error or Ctrl-C starts no more debates

    def hold(repository: Path) -> Ending | None:
        if stop.is_set():
            return None
        try:
            ending = debates[repository]()
        except BaseException:
            stop.set()
            raise
        sys.stderr.write(f"{repository}: {ending.status}. {one_line(ending.detail)}\n")
        return ending

    with ThreadPoolExecutor(jobs) as pool:
        try:
            unfinished = {ending.status for ending in pool.map(hold, debates) if ending and not ending.finished}
        finally:
            stop.set()
    raise typer.Exit(INCOMPLETE if unfinished - {"WAITING"} else WAITING if unfinished else 0)


if __name__ == "__main__":
    try:
        app(prog_name="python -m bench.quality")
    except UsageError as error:
        print(f"bench.quality: {error.cause}\n{error.way_out}", file=sys.stderr)
        sys.exit(2)
