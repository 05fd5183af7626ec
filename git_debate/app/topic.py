"""Building the topic of a debate, in any format, from its target, the flags and the configuration."""

import os
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from git_debate.app.bans import without_banned
from git_debate.app.target import ResolvedTarget
from git_debate.config import Config, Named
from git_debate.config.confinement import confined, notices_of_confining
from git_debate.config.guidance import Guidance, own_templates
from git_debate.config.settings import PRESETS
from git_debate.core.diffs import size
from git_debate.core.errors import UsageError
from git_debate.core.limits import (
    CALL_SECONDS,
    MAX_LISTED_FILES,
    MAX_REVIEWERS,
    MAX_UNBUDGETED_BYTES,
    MIN_PART_BYTES,
    PART_BYTES,
    PROOF_SECONDS,
)
from git_debate.core.long_lines import fitted
from git_debate.core.parts import plan, weight
from git_debate.core.record import BYTES_PER_TOKEN
from git_debate.core.text import one_line, shown_path
from git_debate.core.titles import follow_up, title_of_commits
from git_debate.core.topic import Budget, Change, Preset, Proofs, SeatSpec, Source, Subproject, Topic
from git_debate.languages import LANGUAGES, subprojects
from git_debate.languages.dependencies import NewDependencies
from git_debate.project import project_of, users_folder
from git_debate.repo.git import Repository
from git_debate.repo.revisions import recent_subjects
from git_debate.repo.shown import under_debate
from git_debate.repo.targets import own_subjects
from git_debate.repo.tree_files import TreeFiles
from git_debate.repo.trees import is_ancestor
from git_debate.reports.templates import brief_templates, check_templates
from git_debate.seats.agents.project import Project
from git_debate.seats.base import Backend, Seat
from git_debate.seats.choose import CHECKS, fill_seats, options_of, parse_seat, split_seats
from git_debate.secrets import key_values, masked

_CRITERIA = "The change does what its goal says, and breaks nothing that worked before."
# The rest of the context is for the instructions, the files that the seat reads and its reply.
_DIFF_BYTES_PER_TOKEN = 1.2
_BRIEF_BYTES_PER_TOKEN = 1.8
_INSTRUCTION_BYTES = 8000
_RUNS_IN_A_TURN = 20
_TEST_SECONDS = 180


def read_flags(given: Mapping[str, Any]) -> Config:
    """The settings are named after the flags. Seats that no flag names are taken from the environment."""
    presets = [f"--{name}" for name in PRESETS if given.get(name)]
    if len(presets) > 1:
        raise UsageError(f"{' and '.join(presets)} exclude each other.", "Give one of them.")
    values: dict[str, Any] = {name: given.get(name) for name in Config.__struct_fields__}
    if values["author"] is None:
        values["author"] = os.environ.get("GIT_DEBATE_AUTHOR") or None
    for role in ("author", "moderator", "judge"):
        if values[role] is not None:
            values[role] = Named(values[role], Path())
    reviewers = values["reviewer"] or filter(None, [os.environ.get("GIT_DEBATE_REVIEWER")])
    values["reviewer"] = [Named(name, Path()) for name in reviewers]
    values["with_"] = [Named(name, Path()) for text in values["with_"] or () for name in split_seats(text)]
    if values["proofs"]:
        values["proofs"] = Proofs(values["proofs"])
    return Config(**{name: value for name, value in values.items() if _is_given(value)})


def _is_given(value: object) -> bool:
    return value is not None and value is not False and value not in ((), [])


def _require_a_budget_if_huge(budget: Budget, sizes: Mapping[str, int]) -> None:
    """Millions of tokens are spent only where the user has said how many may be."""
    total = sum(sizes.values())
    if total <= MAX_UNBUDGETED_BYTES or budget != Budget():
        return
    largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:3]
    listed = ", ".join(f"{shown_path(path)} ({sizes[path]:,} bytes)" for path in largest)
    raise UsageError(
        f"The change has {total:,} bytes of diff, about {total // BYTES_PER_TOKEN:,} tokens for each reading, and more "
        f"than {MAX_UNBUDGETED_BYTES:,} bytes are sent only under a budget. The largest: {listed}.",
        "Give --max-tokens, --max-cost or --max-calls (for a push, set one in the configuration), put what nobody "
        "wrote under `ignore`, or review it in several: by commits, or by paths after `--`.",
    )


def subprojects_of(repo: Repository, change: Change) -> tuple[tuple[Subproject, ...], tuple[str, ...]]:
    """Those that the change touches, and what they lack on this machine."""
    files = TreeFiles(repo, change.head)
    found = subprojects(files, [file.path for file in change.files])
    missing = [LANGUAGES[each.language].missing(files, each) for each in found]
    missing.append(NewDependencies.of(partial(TreeFiles, repo), change).notice)
    return found, tuple(dict.fromkeys(filter(None, missing)))


class TopicBuilder:
    def __init__(
        self, repo: Repository, target: ResolvedTarget, flags: Config, given_files: Sequence[str] = ()
    ) -> None:
        self._repo = repo
        self.given_files = list(given_files)  # as the user named them; - is stdin
        self.target = target
        wanted = flags.over(target.settings.config)
        self.settings = confined(wanted) if target.change.pull else wanted
        self._confining = notices_of_confining(wanted) if target.change.pull else []

    @cached_property
    def project(self) -> Project:
        return project_of(self._repo)

    @property
    def test_budget(self) -> float | None:
        return None if self.settings.no_detected_tests else self.settings.test_budget or _TEST_SECONDS

    def seat(self, name: str, folder: Path = Path()) -> SeatSpec:
        return self._searching(parse_seat(name, folder, self.settings.seats))

    def masked(self, text: str) -> str:
        variables = [seat.api_key_env for seat in self.settings.seats.values() if seat.api_key_env]
        return masked(text, key_values(variables))

    def topic(self, notices: Sequence[str], **fields: Any) -> Topic:  # noqa: ANN401 (fields of Topic)
        """What every format has, and these fields on top."""
        settings, target = self.settings, self.target
        common: dict[str, Any] = {
            "goal": self.masked((settings.goal or "").strip()),
            "criteria": "",
            "change": target.change,
            "reviewers": (),
            "constraints": tuple(map(self.masked, settings.constraint or ())),
            "timeout": settings.timeout or CALL_SECONDS,
            "budget": Budget(settings.max_calls, settings.max_tokens, settings.max_cost),
            "jobs": settings.jobs or 4,
            "proof_timeout": settings.proof_timeout or PROOF_SECONDS,
            "setup": settings.setup,
            "expose": tuple(settings.expose or ()),
            "max_runs": 0 if target.change.tree == self._repo.empty_tree else self.max_runs(),
            "sealed": target.settings.sealed,
            "templates": self._templates(),
            "began_in": users_folder(self._repo),
            "given_files": tuple(os.path.relpath(name, self._repo.top) for name in self.given_files if name != "-"),
        }
        topic = without_banned(self._repo, Topic(**common | fields))
        deaf = dict.fromkeys(seat.name for seat in topic.seats if settings.search and not (seat.search or seat.is_me))
        unsearched = [f"--search does nothing for {', '.join(deaf)}."] if deaf else []
        others = (*target.settings.notices, *self._confining, *self._guidance.notices, *target.notices)
        return replace(topic, notices=(*notices, *unsearched, *others))

    def review(self, seated: bool = True, usual: Preset = Preset.QUICK) -> Topic:
        """Without `seated`, no agent CLI is looked for: `checks` stands in for any seat that is not named."""
        settings, target = self.settings, self.target
        author, reviewers, notices = self._review_seats(seated)
        applies = target.change.source is not Source.TEXT
        goal = (settings.goal or "").strip()
        rules = self._guidance.rules(settings.rules)
        test = (settings.test or "").strip() or None
        proofs = (settings.proofs or Proofs.SANDBOX) if applies else Proofs.OFF
        preset = settings.preset or usual
        detects = not (test or proofs is Proofs.OFF or preset is Preset.CLASSIC)
        found, missing = subprojects_of(self._repo, target.change) if applies else ((), ())
        if proofs is not Proofs.OFF and (test or not all(seat.is_checks for seat in reviewers)):
            notices += missing
        return self.topic(
            notices,
            title=self.masked(target.title),
            goal=self.masked(goal or target.goal),
            goal_given=bool(goal),
            description="" if goal else self.masked(target.description),
            criteria=_CRITERIA,
            author=author,
            reviewers=reviewers,
            default_reviewer=None if settings.reviewer else reviewers[0].name,
            rounds=settings.rounds or 4,
            preset=preset,
            revise=applies and not settings.no_revise,
            format_retry=not settings.no_format_retry,
            part_size=settings.part_size or PART_BYTES,
            proofs=proofs,
            test=test,
            test_budget=self.test_budget if detects else None,
            cross_checks=bool(test) and applies,
            subprojects=found,
            missing=missing,
            commit=bool(settings.commit),
            analysers=tuple(settings.analysers.values()),
            subjects=self.subjects(),
            rules=tuple(replace(rule, text=self.masked(rule.text)) for rule in rules),
        )

    def from_since(self, topic: Topic, since: str) -> Topic:
        """The debate of only what has come after this commit, which its title says."""
        change = topic.change
        new = ""
        if change.source is Source.COMMITS and is_ancestor(self._repo, since, change.head):
            subjects = [masked(each, self.target.masks) for each in own_subjects(self._repo, since, change.head)]
            new = title_of_commits(subjects, len(subjects))
        return replace(topic, since=since, title=follow_up(topic.title, new))

    def with_parts(self, topic: Topic, seats: Mapping[SeatSpec, Seat]) -> Topic:
        """Split what is to be read so that it fits each seat. `seats` are those that are about to be called, if any."""
        texts = {diff.file.path: fitted(diff.text) for diff in under_debate(self._repo, topic, topic.change.head)}
        if any(seat in seats and not (seat.is_checks or seat.is_me) for seat in topic.reviewers):
            _require_a_budget_if_huge(topic.budget, {path: size(text) for path, text in texts.items()})
        limits = {seat: self.part_size(seat, topic, seats.get(seat)) for seat in topic.seats if not seat.is_checks}
        plans = {}
        for limit in set(limits.values()):
            plans[limit] = plan({path: weight(text, limit) for path, text in texts.items()}, limit, texts)
        parts = tuple(plans[limits[seat]] if seat in limits else () for seat in topic.reviewers)
        return replace(topic, part_size=limits.get(topic.author, topic.part_size), parts=parts if any(parts) else ())

    @cached_property
    def _guidance(self) -> Guidance:
        return Guidance(self._repo, self.target.change)

    def subjects(self) -> tuple[str, ...]:
        subjects = recent_subjects(self._repo, self.target.change.base)
        return tuple(one_line(self.masked(subject)) for subject in subjects)

    def max_runs(self) -> int:
        settings = self.settings
        if settings.proofs is Proofs.OFF:
            return 0
        return _RUNS_IN_A_TURN if settings.max_runs is None else settings.max_runs

    def _review_seats(self, seated: bool) -> tuple[SeatSpec, tuple[SeatSpec, ...], list[str]]:
        named = [self.seat(*each) for each in self.settings.reviewer or ()]
        if len(named) > MAX_REVIEWERS:
            raise UsageError(f"A review has at most {MAX_REVIEWERS} reviewers.", "Name fewer.")
        named_author = self.seat(*self.settings.author) if self.settings.author else None
        # Where only reviewers are named, a model among them makes the better author.
        first = min(named, key=lambda seat: seat.is_checks, default=None if seated else CHECKS)
        author, reviewer, how = fill_seats(named_author, first, self.project)
        reviewers = tuple(map(self._searching, named or [reviewer]))
        return self._searching(author), reviewers, [how] if how else []

    def _searching(self, seat: SeatSpec) -> SeatSpec:
        return replace(seat, search=True) if self.settings.search and "search" in options_of(seat.kind) else seat

    def part_size(self, spec: SeatSpec, topic: Topic, seat: Seat | None) -> int:
        if self.settings.part_size:
            return self.settings.part_size
        context = spec.context or (seat.context_tokens() if isinstance(seat, Backend) else None)
        if not context:
            return PART_BYTES
        rules = [rule.text for rule in topic.rules]
        file_list = [f"- {file.path}\n" for file in topic.change.files[:MAX_LISTED_FILES]]
        beside = _INSTRUCTION_BYTES + sum(map(size, (topic.goal, *rules, *file_list)))
        room = int(context * _BRIEF_BYTES_PER_TOKEN) - beside
        return max(min(int(context * _DIFF_BYTES_PER_TOKEN), room, PART_BYTES), MIN_PART_BYTES)

    def _templates(self) -> dict[str, str]:
        folder = self.settings.templates
        if not folder:
            return {}
        names = brief_templates()
        found = own_templates(Path(folder), names) if os.path.isabs(folder) else self._guidance.templates(folder, names)
        if not found and not self._guidance.notices:
            raise UsageError(f"{folder} holds no template.", f"They are named {', '.join(names)}.")
        check_templates(found)
        return found
