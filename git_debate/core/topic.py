"""The confirmed scope of a debate. These values are stored: add fields with defaults, and never rename one."""

from enum import StrEnum

from msgspec import Struct


class Role(StrEnum):
    AUTHOR = "author"
    REVIEWER = "reviewer"


class Severity(StrEnum):
    CRITICAL = "critical"
    MAJOR = "major"
    MINOR = "minor"

    @property
    def rank(self) -> int:
        """0 is the gravest."""
        return list(Severity).index(self)


class Preset(StrEnum):
    DEFAULT = "default"
    QUICK = "quick"
    CLASSIC = "classic"


class SeatSpec(Struct, frozen=True):
    name: str  # as the user wrote it
    kind: str
    model: str | None = None
    argv: tuple[str, ...] = ()
    effort: str | None = None
    fast: bool = False
    search: bool = False
    continues: bool = False  # whether a turn goes on with the CLI's own conversation
    base_url: str | None = None
    api_key_env: str | None = None  # the variable's name: a key itself is never stored
    context: int | None = None  # in tokens
    max_output: int | None = None
    tools: bool | None = None  # None: try them, and do without if the server refuses
    input_price: float | None = None  # in USD for a million tokens
    output_price: float | None = None

    @property
    def is_checks(self) -> bool:
        return self.kind == "checks"


class Analyser(Struct, frozen=True):
    """A program of the user's that the checks seat runs on base and head."""

    name: str
    command: tuple[str, ...]
    files: tuple[str, ...]
    fix: tuple[str, ...] = ()
    severity: Severity = Severity.MAJOR
    exit_codes: tuple[int, ...] = ()  # empty: 0, or 1 with findings


class ChangedFile(Struct, frozen=True):
    path: str
    old_path: str | None
    status: str  # git's letter: A, D, M, R or T
    added: int | None
    removed: int | None
    skipped: str | None = None


class Source(StrEnum):
    COMMITS = "commits"
    # For the next three the head is a commit of our own, on no branch.
    STAGED = "staged"
    WORKTREE = "worktree"
    PATCH = "patch"
    TEXT = "text"  # a patch that does not apply here: base and head are both the commit that seats may read


class Change(Struct, frozen=True):
    target: str
    base: str  # a commit, or the empty tree
    head: str
    tree: str
    files: tuple[ChangedFile, ...]
    commits: int = 1
    source: Source = Source.COMMITS
    branch: str | None = None  # the local branch whose tip the head was, by its short name
    paths: tuple[str, ...] = ()  # pathspecs from the top of the work tree; empty is everything
    patch: str | None = None  # for TEXT, the id of the blob that holds the clean diff

    @property
    def diff_command(self) -> str:
        return f"git diff {self.base} {self.head}"


class Topic(Struct, frozen=True):
    title: str
    goal: str
    criteria: str
    change: Change
    author: SeatSpec
    reviewers: tuple[SeatSpec, ...]
    format: str = "review"
    constraints: tuple[str, ...] = ()
    rounds: int = 4
    preset: Preset = Preset.DEFAULT
    revise: bool = True
    format_retry: bool = True
    timeout: float = 600
    analysers: tuple[Analyser, ...] = ()
    notices: tuple[str, ...] = ()
    sealed: tuple[str, ...] = ()  # files that the repository's commands name, and which must be as trusted
    background: str = ""  # the transcript of a debate that this one continues

    def seat(self, role: Role) -> SeatSpec:
        return self.author if role is Role.AUTHOR else self.reviewers[0]

    @property
    def key_variables(self) -> tuple[str, ...]:
        return tuple(seat.api_key_env for seat in (self.author, *self.reviewers) if seat.api_key_env)

    @property
    def first_agree_binds(self) -> bool:
        return self.preset is Preset.QUICK or self.rounds == 1
