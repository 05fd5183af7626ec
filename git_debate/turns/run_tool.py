"""The `run` tool as a model meets it: its description, its arguments, and the text of a result."""

import posixpath
import shlex
import threading
from collections.abc import Mapping, Sequence

import msgspec
from msgspec import Struct

from git_debate.core.proofs import judge
from git_debate.core.text import count, excerpt, one_line
from git_debate.core.topic import Proofs, Topic
from git_debate.core.trials import run_for_fix
from git_debate.core.values import Proof, Result
from git_debate.reports import wording
from git_debate.turns.seat_runs import Done, Job, Refused, SeatRuns

_OUTPUT_BYTES = 16_000  # of all the scripts of one result; agent CLIs cut a result at 30,000
_MAX_SCRIPT_BYTES = 32_000
_MAX_JOBS = 20
_JUDGEMENTS = {
    Result.REGRESSION: "it fails as predicted, and passes on the base",
    Result.REPRODUCED: "it fails as predicted, but does not pass on the base either",
    Result.NOT_REPRODUCED: "it passes, so it shows no fault",
}


class _Arguments(Struct, frozen=True, forbid_unknown_fields=True):
    """Some models fill in every argument, so an empty one counts as not given."""

    script: str | None = None
    at: str | None = None
    proofs: str | list[str] | None = None
    tests: bool | None = None


class ModelRunTool:
    """Implements `RunTool`."""

    def __init__(self, runs: SeatRuns) -> None:
        self._runs = runs
        self._topic = topic = runs.ask.scope(runs.topic)
        self._has_base = topic.change.base != topic.change.head
        self._tests = _test_commands(topic)
        self._proofs = {
            objection.id: objection.proof for objection in runs.ask.sees.objections if objection.proof is not None
        }

    @property
    def description(self) -> str:
        topic, runs = self._topic, self._runs
        each = min(topic.proof_timeout, runs.seconds_in_all)
        sentences = [
            "Run a shell script in a sandbox, from the top of a throwaway copy of the project, with its installed "
            "dependencies and no network. It stops at the first command that fails.",
            "Nothing that it writes is kept, so it cannot edit your files, and each run starts afresh.",
            "Secrets, and the text of files that you may not read, are masked in its output.",
            f"This turn has {count(topic.max_runs, 'run')} and {runs.seconds_in_all:.0f} s of running in all, and a "
            f"script gets at most {each:.0f} s. The middle of an output of over {_OUTPUT_BYTES:,} bytes is left out.",
        ]
        if topic.is_review:
            sentences.append("A run is for you alone: only a proof that you put in your reply counts as evidence.")
        if topic.proofs is Proofs.UNSANDBOXED:
            sentences.append("This debate's proofs and tests are judged outside the sandbox, and may fare otherwise.")
        return " ".join(sentences)

    @property
    def schema(self) -> Mapping[str, object]:
        properties: dict[str, object] = {"script": {"type": "string", "description": "The shell script."}}
        if self._has_base:
            properties["at"] = {
                "type": "string",
                "enum": ["here", "head", "base", "both"],
                "description": "here (the default): your files as they stand, with any edits of yours. head: the "
                "change as it was submitted. base: the code before it. both: the code under debate and the base, "
                "as a proof is tried, and you are told how it would be judged.",
            }
        if self._proofs:
            properties["proofs"] = {
                "type": "string",
                "description": f"Run the proofs of these objections: some of {', '.join(self._proofs)}, or all.",
            }
        if self._tests:
            commands = one_line("; ".join(self._tests), 300)
            properties["tests"] = {"type": "boolean", "description": f"Run the project's tests: {commands}"}
        return {
            "type": "object",
            "properties": properties,
            "required": [] if self._proofs or self._tests else ["script"],
        }

    def run(self, arguments: Mapping[str, object], abandoned: threading.Event | None = None) -> str:
        try:
            asked = msgspec.convert(arguments, _Arguments, strict=False)
            scripts = self._scripts(asked)
            commits = self._commits((asked.at or "here").lower())
            jobs = [msgspec.structs.replace(job, commit=commit) for _, job in scripts for commit in commits]
            if len(jobs) > _MAX_JOBS:
                raise Refused(f"That is {len(jobs)} scripts, and one run takes at most {_MAX_JOBS}. Name fewer.")
            done = self._runs.run(jobs, abandoned)
        except msgspec.ValidationError as error:
            return f"Nothing was run. The arguments do not fit this tool: {one_line(str(error), 300)}."
        except Refused as why:
            return f"Nothing was run. {why}"
        return self._result([name for name, _ in scripts], done, len(commits))

    def _scripts(self, asked: _Arguments) -> list[tuple[str, Job]]:
        """Each with the name that the result gives it."""
        scripts = []
        if asked.script and asked.script.strip():
            if len(asked.script.encode(errors="replace")) > _MAX_SCRIPT_BYTES:
                raise Refused(f"A script may have at most {_MAX_SCRIPT_BYTES:,} bytes.")
            scripts.append(("The script", Job(asked.script.encode(errors="replace").decode())))
        for objection_id, proof in self._named_proofs(asked.proofs or "").items():
            scripts.append((f"The proof of {objection_id}", self._as_it_is_judged(objection_id, proof)))
        if asked.tests and not self._tests:
            raise Refused("No test command is known for this project. Give one as the script.")
        if asked.tests:
            scripts += [(f"`{one_line(command, 100)}`", Job(command, test=True)) for command in self._tests]
        if not scripts:
            raise Refused("Give a script.")
        return scripts

    def _as_it_is_judged(self, objection_id: str, proof: Proof) -> Job:
        """With the tests that it failed with, if those are of a commit that the seat may see."""
        ask = self._runs.ask
        claim = next(objection.claim for objection in ask.sees.objections if objection.id == objection_id)
        shown_on = proof.shown_on if proof.shown_on in (self._runs.topic.change.head, ask.commit) else ""
        return Job(proof.script, test=proof.test, tests_of=run_for_fix(proof, claim, shown_on, "").tests_of)

    def _named_proofs(self, names: str | list[str]) -> dict[str, Proof]:
        text = names if isinstance(names, str) else " ".join(names)
        ids = text.upper().replace(",", " ").split()
        if "ALL" in ids:
            return self._proofs
        for objection_id in ids:
            if objection_id not in self._proofs:
                known = f"These have one: {', '.join(self._proofs)}." if self._proofs else "No objection has one."
                raise Refused(f"This turn knows no proof of {one_line(objection_id, 20)}. {known}")
        return {objection_id: self._proofs[objection_id] for objection_id in ids}

    def _commits(self, at: str) -> list[str | None]:
        change = self._topic.change
        places: dict[str, list[str | None]] = {
            "here": [None],
            "head": [change.head],
            "base": [change.base],
            "both": [self._runs.ask.commit, change.base],
        }
        if at not in places:
            raise Refused(f"`at` takes one of {', '.join(places)}.")
        return places[at]

    def _result(self, names: Sequence[str], done: Sequence[Done], places: int) -> str:
        parts = []
        room = _OUTPUT_BYTES // len(done)
        for index, name in enumerate(names):
            own = done[index * places : (index + 1) * places]
            parts += [self._one_script(name, each, room) for each in own]
            if places == 2 and self._topic.is_review and not own[0].run.test:
                parts.append(_judgement(judge(own[0].as_a_proof, own[1].as_a_proof)))
        parts.append(self._runs.what_is_left)
        return "\n\n".join(parts)

    def _one_script(self, name: str, done: Done, room: int) -> str:
        run = done.run
        place = "your edited files" if done.edits else wording.where(run, self._topic)
        if run.not_run:
            return f"{name} could not be run on {place}. {excerpt(run.not_run, room)}"
        heading = f"{name} on {place}: {wording.ending(run)}, after {wording.duration(run.seconds)}."
        output = excerpt(run.output.rstrip(), room)
        return f"{heading} It printed:\n{output}" if output else f"{heading} It printed nothing."


def _judgement(proof: Proof) -> str:
    why = one_line(_JUDGEMENTS.get(proof.result) or proof.why, 300)
    again = " A proof is run twice, and must come out the same." if proof.confirmed else ""
    return f"As a proof it would be judged `{proof.result}`: {why.rstrip('.')}.{again}"


def _test_commands(topic: Topic) -> list[str]:
    if topic.test:
        return [topic.test]
    commands = []
    for subproject in topic.subprojects:
        if subproject.test:
            folder = shlex.quote(posixpath.join(".", subproject.folder))
            commands.append(f"cd {folder} && {subproject.test}" if subproject.folder else subproject.test)
    return list(dict.fromkeys(commands))
