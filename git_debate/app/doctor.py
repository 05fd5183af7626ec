"""What `doctor` looks at."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from git_debate import config
from git_debate.app.destinations import destination, exposure
from git_debate.app.topic import read_flags
from git_debate.app.trial import trials
from git_debate.config import Config
from git_debate.core.errors import UsageError
from git_debate.core.topic import Proofs, SeatSpec
from git_debate.project import project_of
from git_debate.repo.git import Git, Repository, require_git
from git_debate.repo.hook_path import recorded_path
from git_debate.repo.hooks import POST_COMMIT, PRE_PUSH, Hook, Hooks
from git_debate.sandbox import sandbox_problem
from git_debate.seats.agents.project import NO_PROJECT, Project
from git_debate.seats.choose import BACKENDS, build_seat, fill_seats, has_price, health_of, parse_seat


@dataclass(frozen=True)
class Check:
    name: str
    ok: bool | None  # False stops a review; None is something that it can do without
    state: str
    way_out: str | None = None
    version: str | None = None
    logged_in: bool | None = None
    sends_to: str | None = None  # the account or server that would get the code
    warning: str | None = None


def checkup() -> list[Check]:
    git, repo = _git()
    configuration, settings = _configuration(repo)
    project = project_of(repo) if repo else NO_PROJECT
    sandbox = _sandbox(repo if configuration.ok is not False else None, settings)
    return [*git, configuration, *sandbox, *(_hooks(repo) if repo else []), *_seats(settings, project)]


def _failed(name: str, error: UsageError, ok: bool | None = False) -> Check:
    return Check(name, ok, error.cause, error.way_out)


def _git() -> tuple[list[Check], Repository | None]:
    try:
        require_git()
    except UsageError as error:
        return [_failed("git", error)], None
    version = Git(Path("/")).text("version").removeprefix("git version ")
    git = Check("git", True, version, version=version)
    try:
        repo = Repository.find()
    except UsageError as error:
        return [git, _failed("repository", error, None)], None
    return [git, Check("repository", True, str(repo.top))], repo


def _configuration(repo: Repository | None) -> tuple[Check, Config]:
    named = read_flags({})
    try:
        settings = config.load(repo).config if repo else config.user_settings()
    except UsageError as error:
        return _failed("configuration", error), named
    files = [
        path for path in (*([repo.top / config.PROJECT_FILE] if repo else []), config.user_file()) if path.exists()
    ]
    if not files:
        return Check("configuration", None, "none; the defaults apply", "git debate init"), named
    return Check("configuration", True, ", ".join(map(str, files))), named.over(settings)


def _sandbox(repo: Repository | None, settings: Config) -> list[Check]:
    """A review goes on without evidence, so none of these stops one."""
    if settings.proofs is Proofs.OFF:
        return [Check("sandbox", None, "not tried, since proofs are off")]
    if settings.proofs is Proofs.UNSANDBOXED:
        return [Check("sandbox", None, "not used, since proofs are set to run unsandboxed")]
    if problem := sandbox_problem():
        return [Check("sandbox", None, f"Proofs and tests are not run. {problem[0]}", problem[1])]
    if repo is None:
        return [Check("sandbox", True, "works, but was not tried on a project")]
    return [Check(trial.name, trial.works or None, trial.state, trial.way_out) for trial in trials(repo, settings)]


def _hooks(repo: Repository) -> list[Check]:
    hooks = Hooks(repo)
    checks = [
        _hook(hooks, PRE_PUSH, "hook", "pushes", "git debate hook install"),
        _hook(hooks, POST_COMMIT, "background", "commits", "git debate hook install --background"),
    ]
    if any(check.ok for check in checks) and not recorded_path(repo.state_dir):
        state = "none is recorded, so a graphical client may not find your seats"
        checks.append(Check("hooks' PATH", None, state, "git debate hook path"))
    return checks


def _hook(hooks: Hooks, hook: Hook, name: str, reviewed: str, way_out: str) -> Check:
    if caller := hooks.find_caller(hook):
        return Check(name, True, f"{reviewed} are reviewed, through {caller}")
    place = hooks.place(hook)
    state = f"{place.path} is not executable, so git skips it" if place.has_shim else f"{reviewed} are not reviewed"
    return Check(name, None, state, way_out)


def _seats(settings: Config, project: Project) -> list[Check]:
    try:
        named = [parse_seat(*seat, settings.seats) for seat in (settings.author, *(settings.reviewer or ())) if seat]
    except UsageError as error:
        return [_failed("seats", error)]
    specs = dict.fromkeys([*named, *settings.seats.values(), *(SeatSpec(k, k) for k in (*BACKENDS, "checks"))])
    with ThreadPoolExecutor() as pool:
        checks = list(pool.map(lambda spec: _seat(spec, settings, project, spec in named), specs))
    return [*checks, _default(named, settings, project)]


def _seat(spec: SeatSpec, settings: Config, project: Project, needed: bool) -> Check:
    if spec.is_me:
        return Check(spec.name, True, "you, through the editor or `git debate move`")
    if spec.kind not in BACKENDS:
        try:
            build_seat(spec, tuple(settings.analysers.values()))
        except UsageError as error:
            return _failed(spec.name, error, False if needed else None)
        return Check(spec.name, True, "built in; no model" if spec.is_checks else f"runs {spec.argv[0]}")
    health = health_of(spec, project)
    login = {True: "logged in", False: None, None: "login not checked"}[health.ready]
    state = ", ".join(filter(None, (health.found, health.version, health.problem or login)))
    ok = (False if needed else None) if health.problem else True
    # A seat that is neither set up nor asked for gets no code.
    in_use = needed or not health.problem
    sends_to = destination(spec, project) if in_use else None
    warning = None if health.problem else exposure(spec, project)
    return Check(spec.name, ok, state, health.way_out, health.version, health.ready, sends_to, warning)


def _default(named: list[SeatSpec], settings: Config, project: Project) -> Check:
    reviewers = named[1:] if settings.author else named
    try:
        author, reviewer, _ = fill_seats(named[0] if settings.author else None, next(iter(reviewers), None), project)
    except UsageError as error:
        return _failed("a review", error)
    if settings.max_cost and (unpriced := [s.name for s in (author, *(reviewers or [reviewer])) if not has_price(s)]):
        return Check("a review", False, f"max_cost is set, but {unpriced[0]} reports no cost", "Give the seat prices.")
    return Check("a review", True, f"{author.name} against {', '.join(seat.name for seat in reviewers or [reviewer])}")
