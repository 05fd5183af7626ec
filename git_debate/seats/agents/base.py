"""What the agent CLIs have in common: whether one can take a seat, and how a turn is run and continued."""

import os
import re
import time
from abc import abstractmethod
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import ClassVar, Self

from msgspec import structs

from git_debate import process
from git_debate.core.errors import CallFailed, UsageError
from git_debate.core.text import one_line
from git_debate.core.topic import SeatSpec
from git_debate.core.values import Conversation, Usage
from git_debate.keys import without_credentials
from git_debate.seats import hooked
from git_debate.seats.agents import versions
from git_debate.seats.agents.folders import started_apart, withheld
from git_debate.seats.agents.output import added, since
from git_debate.seats.agents.project import NO_PROJECT, Bans, Project
from git_debate.seats.agents.run_tool import NO_TOOL, NoServer, Offer, missed, offered
from git_debate.seats.agents.settings import anchored
from git_debate.seats.base import Backend, Call, Health, Reply, RunTool
from git_debate.secrets.failures import credentials_in, without_keys_said

# Given anything else, these programs look for a conversation of that name, or take the user's latest.
_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|ses_\w+")
_LOGGED_OUT = re.compile(r"\b401\b|not (logged|signed) in|/login|\bauth method|no authentication", re.I)
# Where a destination names one of these, logging in changes nothing.
_NO_LOGIN = re.compile(r"with (the (?:key|token|login) (?:in|from|that your) [^,;]*|the AWS [^,;]*|your credentials)")
_LEFT_OVER = "An attempt at this turn was cut short, and may have left edits in the checkout. Keep or undo them."


@dataclass(frozen=True)
class Turn:
    """One start of the program."""

    call: Call
    folder: Path  # where it starts
    prompt: str
    resume: str | None  # the conversation to continue
    has_bans: bool = False  # whether the change or the checkout has a file that the program must not read
    offer: Offer | None = None  # of the tool for running things

    @property
    def may_edit(self) -> bool:
        return self.call.ask.may_edit

    def told(self, line: str) -> "Turn":
        return replace(self, prompt=f"{line}\n{self.prompt}")


@dataclass(frozen=True)
class Launch:
    arguments: list[str]
    stdin: str
    env: Mapping[str, str] = field(default_factory=dict)
    watch: process.Watch | None = None
    respond: process.Respond | None = None


@dataclass(frozen=True)
class Said:
    text: str
    usage: Usage  # as the program reports it
    conversation: str | None
    carried_over: bool = True  # whether its running totals, if it keeps any, include the earlier turns
    notes: tuple[str, ...] = ()
    tool_withheld: bool = False  # whether it is known to have kept the tool for running things from its model


@dataclass(frozen=True)
class Agent(Backend):
    program: str
    spec: SeatSpec
    project: Project = NO_PROJECT
    fetched: list[str] = field(default_factory=list, compare=False, repr=False)  # by the user's commands, for keys

    takes_run_tool = True
    package: ClassVar[str]
    oldest: ClassVar[str]  # docs/agent-clis.md says what each floor rests on
    login: ClassVar[str]
    defaults: ClassVar[Mapping[str, str]] = {}  # variables that the user's own settings override
    fixed: ClassVar[Mapping[str, str]] = {}  # and those that they do not
    running_totals: ClassVar[tuple[str, ...]] = ()  # the fields of Usage that it reports for the whole conversation
    by_default: ClassVar[bool] = True  # whether it may take a seat that nobody named
    starts_server: ClassVar[bool] = True  # whether it reaches an MCP server by starting a command

    @classmethod
    def build(cls, spec: SeatSpec, project: Project = NO_PROJECT) -> Self:
        if not (program := process.find_program(spec.kind)):
            raise UsageError(
                f"The seat '{spec.name}' needs {spec.kind}, which is not installed.",
                f"Install it with `npm install -g {cls.package}`, or choose another seat.{hooked.about_programs()}",
            )
        agent = cls(program, spec, project)
        if fault := versions.fault(agent._version(), cls.oldest):
            raise UsageError(
                f"The seat '{spec.name}' cannot be confined to its role: {spec.kind} {fault}.",
                f"Update it with `npm install -g {cls.package}@latest`, or choose another seat.",
            )
        agent.require_usable()
        return agent

    @classmethod
    def health(cls, spec: SeatSpec, project: Project = NO_PROJECT) -> Health:
        if not (program := process.find_program(spec.kind)):
            return Health(None, None, False, "not installed", f"npm install -g {cls.package}")
        agent = cls(program, spec, project)
        version = agent._version()
        if fault := versions.fault(version, cls.oldest):
            return Health(program, version, None, f"it {fault}", f"npm install -g {cls.package}@latest")
        try:
            agent.require_usable()
        except UsageError as error:
            return Health(program, version, None, error.cause, error.way_out)
        if (ready := agent.logged_in()) is False:
            return Health(program, version, False, "not logged in", cls.login)
        return Health(program, version, ready, None, None if ready else cls.login)

    @classmethod
    def account(cls, spec: SeatSpec, project: Project = NO_PROJECT) -> str:
        return cls.unchecked(spec, project).destination()

    @classmethod
    def unchecked(cls, spec: SeatSpec, project: Project) -> Self:
        """For asking about the user's settings, whether or not the program can take a seat."""
        return cls(process.find_program(spec.kind) or spec.kind, spec, project)

    def require_usable(self) -> None:
        """Raises UsageError where the user's settings leave it in doubt who is to get the code."""

    def bans(self) -> Bans:
        """What the user's settings for this program forbid it to read."""
        return Bans(self.project)

    def why_unconfined(self) -> str | None:
        """Why it can read more than the checkout, the notes and the system's files here, if it can."""
        return None

    def environment(self, inherited: Mapping[str, str]) -> Mapping[str, str]:
        """The variables that the plain program would end up with."""
        return inherited

    def own_servers(self) -> Collection[str]:
        """The names of the user's MCP servers, if one of ours would not simply displace its namesake."""
        return ()

    @abstractmethod
    def how_to_run(self, server: str, tool: RunTool) -> str:
        """Tells its model what the `run` tool of the MCP server of this name is called here."""

    @abstractmethod
    def destination(self) -> str:
        """See `Backend.account`."""

    @abstractmethod
    def logged_in(self) -> bool | None:
        """Whether it has a login, not whether the server still honours it. None where only a call would tell."""

    @abstractmethod
    def keys(self) -> Collection[str]:
        """The credentials that its provider needs, as names of variables or patterns for them."""

    @abstractmethod
    def private_settings(self) -> list[object]:
        """Its settings and logins, in which there may be keys."""

    @abstractmethod
    def launch(self, turn: Turn) -> Launch: ...

    @abstractmethod
    def read(self, done: process.Finished, turn: Turn) -> Said:
        """These programs exit 0 on some failures, so their output decides."""

    @abstractmethod
    def last_error(self, so_far: process.Finished) -> str | None:
        """Why it was retrying when the time ran out."""

    def start_folder(self, call: Call) -> AbstractContextManager[Path]:
        return started_apart(call)

    def answer(self, call: Call) -> Reply:
        bans = self.bans()
        with withheld(call, bans) as banned, self.start_folder(call) as folder:
            has_bans = bool(banned) or any(map(bans.sources, self.project.changed))
            # The first line also keeps a brief that begins with a slash from being run as a command.
            place = f"The checkout for this turn is {call.checkout}"
            if folder != call.checkout:
                place += "\nWhere the brief says working folder it means that one. Give your tools absolute paths."
            fresh = Turn(call, folder, f"{place}\n\n{call.brief}", None, has_bans)
            if call.conversation and _ID.fullmatch(call.conversation.id):
                return self._continue(fresh, call.conversation)
            return self._attempt(fresh, call.timeout)

    def probe(self, *arguments: str) -> process.Finished | None:
        """Ask the program about itself, away from the repository, whose settings it would read."""
        env = {**anchored(without_credentials(os.environ, keep=self.keys())), **self.fixed}
        try:
            return process.run([self.program, *arguments], cwd=Path("/"), env=env, timeout=60)
        except CallFailed:
            return None

    def succeeds(self, *arguments: str) -> bool | None:
        done = self.probe(*arguments)
        return done.code == 0 if done else None

    def variables(self, call: Call) -> dict[str, str]:
        needed = without_credentials(self.environment(call.env), call.key_variables, self.keys())
        return {**self.defaults, **anchored(needed), **self.fixed}

    def start(self, turn: Turn, launch: Launch, timeout: float) -> process.Finished:
        return process.run(
            [self.program, *launch.arguments],
            cwd=turn.folder,
            env={**self.variables(turn.call), **launch.env},
            timeout=timeout,
            stop=turn.call.stop,
            stdin=launch.stdin.encode(),
            watch=launch.watch,
            respond=launch.respond,
        )

    def _version(self) -> str | None:
        def ask() -> str:
            done = self.probe("--version")
            return done.stdout if done and done.code == 0 else ""

        return versions.installed(Path(self.program), self.package, self.oldest, ask)

    def _continue(self, fresh: Turn, earlier: Conversation) -> Reply:
        deadline = time.monotonic() + fresh.call.timeout
        try:
            return self._attempt(replace(fresh, resume=earlier.id), fresh.call.timeout, earlier.total)
        except CallFailed as failure:
            if time.monotonic() >= deadline:
                raise
            wasted = failure.usage
        if fresh.may_edit:
            fresh = fresh.told(_LEFT_OVER)
        try:
            reply = self._attempt(fresh, round(deadline - time.monotonic(), 1))
        except CallFailed as failure:
            raise CallFailed(str(failure), added(wasted, failure.usage)) from failure
        return structs.replace(reply, usage=added(wasted, reply.usage))

    def _attempt(self, turn: Turn, timeout: float, before: Usage | None = None) -> Reply:
        try:
            said = self._heard(turn, timeout)
            if not said.text.strip():
                raise CallFailed("the reply was empty", said.usage)
        except CallFailed as failure:
            spent = since(before, failure.usage, self.running_totals)
            raise CallFailed(self._explained(str(failure), turn.call), spent) from failure
        # A program that cannot find a conversation may begin another without a word.
        continued = turn.resume is not None and said.conversation == turn.resume
        usage = since(before if continued and said.carried_over else None, said.usage, self.running_totals)
        reply = Reply(said.text, usage, notes=said.notes)
        if not (self.spec.continues and said.conversation):
            return reply
        return structs.replace(reply, conversation=Conversation(said.conversation, said.usage, continued))

    def _heard(self, turn: Turn, timeout: float) -> Said:
        """A seat that cannot have the tool can still read, so it answers without, and the user is told."""
        if turn.call.run_tool is None:
            return self.read(self._run(turn, timeout), turn)
        deadline = time.monotonic() + timeout
        try:
            return self._heard_with(turn.call.run_tool, turn, timeout)
        except NoServer as refusal:
            note = missed(self.spec.kind, self._masked(str(refusal), turn.call))
        done = self._run(turn.told(NO_TOOL), round(deadline - time.monotonic(), 1))
        said = self.read(done, turn)
        return replace(said, notes=(*said.notes, note))

    def _heard_with(self, tool: RunTool, turn: Turn, timeout: float) -> Said:
        with offered(tool, timeout, self.own_servers(), with_command=self.starts_server) as offer:
            turn = replace(turn, offer=offer).told(self.how_to_run(offer.name, tool))
            done = self._run(turn, timeout)
        offer.require_not_refused(done)
        said = self.read(done, turn)
        if offer.taken.is_set() and not said.tool_withheld:
            return said
        return replace(said, notes=(*said.notes, missed(self.spec.kind)))

    def _masked(self, failure: str, call: Call) -> str:
        given = self.variables(call)
        # A variable that the settings name holds a key, whatever it is called.
        named = [given.get(name, "") for name in self.keys()]
        keys = credentials_in([given, *self.private_settings(), {"keys": [*named, *self.fetched]}])
        return without_keys_said(failure, keys)

    def _explained(self, failure: str, call: Call) -> str:
        """Half of a key would not be known for one, so keys are masked before the text is shortened."""
        cause = one_line(self._masked(failure, call), 400)
        if not _LOGGED_OUT.search(failure):
            return cause
        sources = " or ".join(_NO_LOGIN.findall(self.destination()))
        return f"{cause} (check {sources})" if sources else f"{cause} (log in with `{self.login}`)"

    def _run(self, turn: Turn, timeout: float) -> process.Finished:
        try:
            done = self.start(turn, self.launch(turn), timeout)
        except process.TimedOut as late:
            error = self.last_error(late.so_far)
            raise CallFailed(f"{late}; its last error was: {error}" if error else str(late)) from late
        refused = re.search(
            r"(?:unknown|unexpected) (?:option|arguments?|feature flag):? '?([\w-]+)", done.stderr, re.I
        )
        if done.code != 0 and refused:
            raise CallFailed(f"this {done.name} lacks {refused[1]}; update it with `npm install -g {self.package}`")
        return done


def option(flag: str, value: str | None) -> list[str]:
    """In one word, so that a value that begins with a dash is never taken for another flag."""
    return [f"{flag}={value}"] if value else []
