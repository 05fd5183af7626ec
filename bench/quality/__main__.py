"""python -m bench.quality draw|run|report"""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

import typer

from bench.quality.arms import ARMS, RESERVED_FLAGS, Result, Seats, begun, play
from bench.quality.cases import Case, Draw, Manifest, find_clone, prepare, read_cases, read_json
from bench.quality.draw import with_draw
from bench.quality.labels import read_sheet, updated_sheet
from bench.quality.report import report
from bench.quality.study import Plan, Study, write_json
from git_debate.core.errors import UsageError
from git_debate.core.text import one_line

CASES = Path(__file__).with_name("cases.json")
INCOMPLETE, WAITING = 4, 5
Folder = Annotated[Path, typer.Argument(help="Where the study's repositories and debates are kept.")]
app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False, no_args_is_help=True)


@app.command()
def draw(
    clones: Annotated[Path, typer.Option(help="A folder with a clone of each project.")],
    seed: Annotated[int, typer.Option()],
    count: Annotated[int, typer.Option(min=1)] = 20,
    window: Annotated[int, typer.Option(min=1, help="How many of each project's latest changes to draw from.")] = 500,
    manifest: Annotated[Path, typer.Option(help="The cases.", show_default=False)] = CASES,
) -> None:
    """Draw everyday merged changes from the manifest's Python projects, in place of those that it has."""
    drawn = with_draw(read_json(manifest, Manifest), clones, Draw(seed, count, window))
    write_json(manifest, drawn)
    for case in drawn.cases[-count:]:
        print(f"{case.id} {case.repo} {case.head[:12]} {case.changed_lines} lines")


@app.command()
def run(
    folder: Folder,
    clones: Annotated[Path, typer.Option(help="A folder with a clone of each project.")],
    author: Annotated[str, typer.Option(metavar="SEAT")],
    reviewer: Annotated[list[str], typer.Option(metavar="SEAT", help="Give a second to seat it in the arm `pair`.")],
    flags: Annotated[list[str] | None, typer.Argument(metavar="[-- FLAG...]", help="For every review.")] = None,
    manifest: Annotated[Path, typer.Option(help="The cases.", show_default=False)] = CASES,
    case: Annotated[list[str] | None, typer.Option(help="An id, a size or a kind. Default: all.")] = None,
    arm: Annotated[list[str] | None, typer.Option(help=f"Of {', '.join(ARMS)}. Default: all.")] = None,
    jobs: Annotated[int, typer.Option(min=1, help="Debates at a time.")] = 1,
) -> None:
    """Hold the debates. Run it again to carry on those that did not finish; no call is made twice.

    Exits 4 if one is incomplete, and 5 if one waits for the seat `me`.
    """
    if unknown := [name for name in arm or () if name not in ARMS]:
        raise UsageError(f"There is no arm '{unknown[0]}'.", f"The arms are: {', '.join(ARMS)}.")
    if len(reviewer) > 2:
        raise UsageError("No arm has more than two reviewers.", "Give --reviewer once or twice.")
    if reserved := [flag for flag in flags or () if flag.partition("=")[0] in RESERVED_FLAGS]:
        raise UsageError(f"{reserved[0]} is for the arms to set.", "Leave it out of the flags after --.")
    sources = {each: find_clone(clones, each) for each in read_cases(manifest, case or ())}
    seats = Seats(author, reviewer, flags or [])
    study = Study.extend(folder, Plan(seats, str(clones.resolve()), str(manifest.resolve()), list(sources)))
    debates = [(each, name) for each in sources for name in dict.fromkeys(arm or ARMS)]
    answered = read_sheet(study.folder).cases
    if spoilt := [each.id for each, name in debates if each.id in answered and not begun(study.repository(each, name))]:
        raise UsageError(
            f"{study.folder / 'labels.json'} has the answer to {spoilt[0]}, and a seat could read it.",
            "Move it elsewhere while the debates run, and then back.",
        )
    stop = threading.Event()  # calls cost money, so an error or Ctrl-C starts no more debates

    def hold(debate: tuple[Case, str]) -> Result | None:
        if stop.is_set():
            return None
        case, arm = debate
        repository = study.repository(case, arm)
        try:
            prepare(sources[case], case, repository)
            result = play(repository, case, ARMS[arm], seats)
        except BaseException:
            stop.set()
            raise
        sys.stderr.write(f"{repository}: {result.status}. {one_line(result.detail)}\n")
        return result

    with ThreadPoolExecutor(jobs) as pool:
        try:
            unfinished = {result.status for result in pool.map(hold, debates) if result and not result.finished}
        finally:
            stop.set()
    raise typer.Exit(INCOMPLETE if unfinished - {"WAITING"} else WAITING if unfinished else 0)


@app.command("report")
def print_report(folder: Folder) -> None:
    """Print the figures, and bring labels.json up to date. Calls nobody. Exits 4 if a case had to be left out."""
    study = Study.open(folder)
    print(report(study, updated_sheet(study)))
    raise typer.Exit(0 if study.compared[1] == study.plan.cases else INCOMPLETE)


if __name__ == "__main__":
    try:
        app(prog_name="python -m bench.quality")
    except UsageError as error:
        print(f"bench.quality: {error.cause}\n{error.way_out}", file=sys.stderr)
        sys.exit(2)
