"""The confirmed scope of a debate. These values are stored: add fields with defaults, and never rename one."""

import hashlib
import re
import shlex
from enum import StrEnum
from typing import TypeVar

from msgspec import Struct

from git_debate.core.limits import PART_BYTES


class Mode(StrEnum):
    ECO = "eco"
    STD = "std"
    MAX = "max"


class DiscussTerms(Struct, frozen=True, tag="discuss", tag_field="of"):
    adversarial: bool = False


class PanelTerms(Struct, frozen=True, tag="panel", tag_field="of"):
    exact: bool = False  # the cap is the number of rounds, however early they agree
    interview: bool = False


class PlanTerms(Struct, frozen=True, tag="plan", tag_field="of"):
    dry_run: bool = False
    skip_final: bool = False
    output: str | None = None  # where the user wants the plan saved, from the top of the work tree
    replaces: str | None = None  # the digest of the file there, if the user has said that it may be overwritten


class TournamentTerms(Struct, frozen=True, tag="tournament", tag_field="of"):
    mode: Mode = Mode.STD
    agents: int = 12
    seed: int = 0
    rubric: str = ""
    baseline: str | None = None
    disliked: str = ""


Terms = DiscussTerms | PanelTerms | PlanTerms | TournamentTerms


T = TypeVar("T", bound=Terms)


class Role(StrEnum):
    AUTHOR = "author"
    REVIEWER = "reviewer"
    MODERATOR = "moderator"
    VOICE = "voice"
    DEBATER = "debater"
    FINALIST = "finalist"
    JUDGE = "judge"
    ATTACKER = "attacker"
    SYNTHESIST = "synthesist"


class Severity(StrEnum):
    CRITICAL = "critical"
    MAJOR = "major"
    MINOR = "minor"

    @property
    def rank(self) -> int:
        """0 is the gravest."""
        return list(Severity).index(self)


class Preset(StrEnum):
    QUICK = "quick"
    THOROUGH = "default"  # it is stored under this name, although a review is quick unless the user says otherwise
    CLASSIC = "classic"


class Proofs(StrEnum):
    SANDBOX = "sandbox"
    OFF = "off"
    UNSANDBOXED = "unsandboxed"


class Budget(Struct, frozen=True):
    """For the whole debate, however many runs it takes. None is no limit."""

    calls: int | None = None
    tokens: int | None = None
    cost: float | None = None


class Rule(Struct, frozen=True):
    """What a project asks of its reviewers."""

    source: str
    text: str
    paths: tuple[str, ...] = ()  # the changed files that it is about; empty is all


class Piece(Struct, frozen=True, array_like=True):
    """A file's diff, or one of the even pieces into which it is cut."""

    path: str
    index: int = 0
    of: int = 1


Part = tuple[Piece, ...]


class SeatSpec(Struct, frozen=True):
    name: str  # as the user wrote it
    kind: str
    model: str | None = None
    argv: tuple[str, ...] = ()
    effort: str | None = None
    fast: bool = False
    search: bool = False
    continues: bool | None = None  # whether a turn goes on with the CLI's own conversation; None: as the format likes
    base_url: str | None = None
    api_key_env: str | None = None  # the variable's name: a key itself is never stored
    context: int | None = None  # in tokens
    max_output: int | None = None
    tools: bool | None = None  # None: try them, and do without if the server refuses
    input_price: float | None = None  # in USD for a million tokens
    output_price: float | None = None
    cheap_model: str | None = None  # for a tournament's modes
    strong_model: str | None = None
    api: str | None = None  # "responses" or "chat", for `openai`; None: the one that the server wants

    @property
    def is_checks(self) -> bool:
        return self.kind == "checks"

    @property
    def is_me(self) -> bool:
        return self.kind == "me"


class Member(Struct, frozen=True):
    """A seat in a role."""

    role: Role
    seat: SeatSpec
    name: str = ""  # under which it speaks, where that is more than its role
    slant: str = ""  # what it argues from
    reserve: bool = False  # it speaks only if too few others do


class Attachment(Struct, frozen=True):
    name: str
    text: str


class Analyser(Struct, frozen=True):
    """A program of the user's that the checks seat runs on base and head."""

    name: str
    command: tuple[str, ...]
    files: tuple[str, ...]
    fix: tuple[str, ...] = ()
    severity: Severity = Severity.MAJOR
    exit_codes: tuple[int, ...] = ()  # empty: 0, or 1 with findings


class Subproject(Struct, frozen=True):
    """A folder that one build tool owns. Its commands are shell text, to be run in that folder."""

    language: str
    tool: str  # such as "pnpm" or "maven"
    folder: str = ""  # from the top of the tree
    build: str | None = None  # run once for each commit, and every script starts from what it leaves
    test: str | None = None  # all of its tests, as a person would type it
    example: str = ""  # a whole proof in this project's idiom, with its "# expect:" line, to be run from the top
    advice: str = ""  # for a seat: a sentence or two on what works here


class ChangedFile(Struct, frozen=True):
    path: str
    old_path: str | None
    status: str  # git's letter: A, D, M, R or T
    added: int | None
    removed: int | None
    skipped: str | None = None  # why none of it is shown
    partly: str | None = None  # why only some of it is shown
    held_in: str | None = None  # "lfs" or "submodule", if what is shown is not in this repository's own objects

    @property
    def unread(self) -> str | None:
        """Why it cannot be called read."""
        return self.skipped or self.partly


class Source(StrEnum):
    COMMITS = "commits"
    # For the next three the head is a commit of our own, on no branch.
    STAGED = "staged"
    WORKTREE = "worktree"
    PATCH = "patch"
    TEXT = "text"  # a patch that does not apply here: base and head are both the commit that seats may read


class PullRequest(Struct, frozen=True):
    """It marks a change as somebody else's code, which gives no settings and runs only in the sandbox."""

    number: int
    forge: str  # its kind
    api: str
    repository: str
    base_tip: str  # the commit whose settings, rules and templates apply
    closed: bool = False
    in_ci: bool = False  # the job posts the result itself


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
    pull: PullRequest | None = None

    @property
    def end(self) -> str:
        """The name by which the target gave its head."""
        return re.split(r"\.\.\.?", self.target, maxsplit=1)[-1].removesuffix("^!") or "HEAD"

    @property
    def diff_command(self) -> str:
        if self.patch:
            return f"git cat-file blob {self.patch}"
        return shlex.join(["git", "diff", self.base, self.head, *(["--", *self.paths] if self.paths else [])])


class Topic(Struct, frozen=True):
    title: str
    goal: str
    criteria: str
    change: Change  # where no change is debated it has no files, and its head is what the seats see
    author: SeatSpec  # whoever writes the result, in the role `lead`
    reviewers: tuple[SeatSpec, ...]
    format: str = "review"
    constraints: tuple[str, ...] = ()
    rounds: int = 4
    preset: Preset = Preset.THOROUGH
    revise: bool = True
    format_retry: bool = True
    timeout: float = 600
    analysers: tuple[Analyser, ...] = ()
    notices: tuple[str, ...] = ()
    sealed: tuple[str, ...] = ()  # files that the repository's commands name, and which must be as trusted
    background: str = ""  # the transcript of a debate that this one continues
    goal_given: bool = False  # and not drafted from the commit messages
    budget: Budget = Budget()
    jobs: int = 4
    part_size: int = PART_BYTES  # the most diff in an author's brief
    parts: tuple[tuple[Part, ...], ...] = ()  # for each reviewer; empty where it reads the change in one
    since: str | None = None  # the commit up to which an earlier debate has read the change
    proofs: Proofs = Proofs.SANDBOX
    proof_timeout: float = 120
    test: str | None = None
    setup: str | None = None
    expose: tuple[str, ...] = ()
    commit: bool = False  # apply accepted revisions at the end
    rules: tuple[Rule, ...] = ()
    templates: dict[str, str] = {}
    task: str = ""  # the question or task of a format other than review
    attachments: tuple[Attachment, ...] = ()
    lead: Role = Role.AUTHOR
    cast: tuple[Member, ...] = ()  # all but the author and the reviewers
    terms: Terms | None = None
    repeats: str | None = None  # the debate whose replies it reuses, with the scripts run again
    began_in: str | None = None  # the user's folder, from the top of the work tree, on which a CLI's settings depend
    given_files: tuple[str, ...] = ()  # those that the user named to be sent, from the top of the work tree
    destinations: str | None = None  # a short digest of who got the code when it began
    subprojects: tuple[Subproject, ...] = ()  # those that the change touches, as the head has them
    missing: tuple[str, ...] = ()  # sentences on what they need that was not installed when the debate began
    max_runs: int = 0  # of its own that a seat may make in one turn
    test_budget: float | None = None  # seconds for the detected tests on each revision; None if none are run
    cross_checks: bool = False  # `test` is also run on the change itself, with the head's tests, and again if it fails
    subjects: tuple[str, ...] = ()  # of the project's latest commits before the change, whose style a fix follows
    default_reviewer: str | None = None  # the name of the seat that the tool chose, if the user named no reviewer
    description: str = ""  # the part of the goal that is a pull request's own title and description

    @property
    def members(self) -> tuple[Member, ...]:
        return Member(self.lead, self.author), *(Member(Role.REVIEWER, seat) for seat in self.reviewers), *self.cast

    def in_role(self, role: Role) -> list[Member]:
        return [member for member in self.members if member.role is role]

    def seat(self, role: Role, index: int = 0) -> SeatSpec:
        """A role's seats take turns where it has more speakers than seats. A plan's debaters are its reviewers."""
        members = self.in_role(role) or self.in_role(Role.DEBATER)
        return members[index % len(members)].seat

    def terms_of(self, kind: type[T]) -> T:
        return self.terms if isinstance(self.terms, kind) else kind()

    @property
    def is_review(self) -> bool:
        """Whether it is held under review's rules, with objections and a ledger."""
        return self.format == "review" or self.terms_of(DiscussTerms).adversarial

    @property
    def any_model_may_read(self) -> bool:
        """Whether the user has left it to the tool who reviews, also when asked to confirm the scope."""
        return [seat.name for seat in self.reviewers] == [self.default_reviewer]

    @property
    def has_only_analysers(self) -> bool:
        return all(seat.is_checks for seat in self.seats)

    @property
    def has_a_model_reviewer(self) -> bool:
        return any(not (seat.is_checks or seat.is_me) for seat in self.reviewers)

    def reviewer_name(self, reviewer: int) -> str:
        """As it stands in the keys of its moves, and among the owners of an objection."""
        return f"reviewer{reviewer + 1}" if len(self.reviewers) > 1 else "reviewer"

    def parts_of(self, reviewer: int) -> tuple[Part, ...]:
        return self.parts[reviewer] if self.parts else ()

    @property
    def seats(self) -> tuple[SeatSpec, ...]:
        return tuple(member.seat for member in self.members)

    @property
    def runs_proofs(self) -> bool:
        return self.proofs is not Proofs.OFF and self.preset is not Preset.CLASSIC

    @property
    def is_confined(self) -> bool:
        """Whether it may be held on somebody else's code."""
        return not (self.analysers or self.commit or self.proofs is Proofs.UNSANDBOXED)

    @property
    def seats_may_run(self) -> bool:
        """Whether seats get the tool for running things, provided that there is a sandbox."""
        return self.max_runs > 0 and self.runs_proofs and self.change.source is not Source.TEXT

    @property
    def script_settings(self) -> str:
        """A digest of all the settings that can change how a script comes out."""
        settings = (self.proofs is Proofs.UNSANDBOXED, float(self.proof_timeout), self.setup, self.expose)
        return hashlib.sha256(repr(settings).encode()).hexdigest()[:16]

    @property
    def key_variables(self) -> tuple[str, ...]:
        return tuple(seat.api_key_env for seat in self.seats if seat.api_key_env)

    @property
    def fix_reviewer(self) -> int | None:
        """The reviewer whose seat reviews each revision blind. `me` has seen the argument, so it comes last."""
        models = [index for index, seat in enumerate(self.reviewers) if not seat.is_checks]
        if self.preset is Preset.CLASSIC or not self.revise:
            return None
        return min(models, key=lambda index: self.reviewers[index].is_me, default=None)

    @property
    def first_agree_binds(self) -> bool:
        return self.preset is Preset.QUICK or self.rounds == 1
