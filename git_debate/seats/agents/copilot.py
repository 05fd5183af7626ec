"""GitHub Copilot CLI, headless."""

import json
import os
import re
from collections.abc import Collection, Mapping
from typing import Any, ClassVar

from git_debate.core.values import Usage
from git_debate.keys import GITHUB_TOKENS, cloud_keys
from git_debate.process import Finished
from git_debate.seats.agents.base import Agent, Launch, Said, Turn, option
from git_debate.seats.agents.folders import put
from git_debate.seats.agents.output import (
    Event,
    cut_short,
    errored,
    json_lines,
    last,
    of_type,
    reported,
    total,
    unfinished,
)
from git_debate.seats.agents.run_tool import LONGEST_RESULT, Offer
from git_debate.seats.agents.settings import any_set, read_json, table, user_folder
from git_debate.seats.base import RunTool, server_name

_USAGE = ".usage.json"
_WITH_SERVER = {
    "COPILOT_LARGE_OUTPUT_THRESHOLD_BYTES": str(LONGEST_RESULT),
    "COPILOT_MCP_TOOL_CACHE": "false",  # our server lasts for one turn, so there is nothing to remember
}


class Copilot(Agent):
    package = "@github/copilot"
    oldest = "1.0.81"
    login = "copilot login"
    options = frozenset({"effort", "search", "continues"})
    running_totals = ("input_tokens", "output_tokens")
    fixed: ClassVar[Mapping[str, str]] = {
        "COPILOT_ALLOW_ALL": "false",
        "COPILOT_AUTO_UPDATE": "false",  # so that the version that runs is the one that was checked
    }

    def logged_in(self) -> bool | None:
        if _config().get("loggedInUsers") or any_set("COPILOT_GITHUB_TOKEN", "COPILOT_PROVIDER_BASE_URL"):
            return True
        return None  # it also takes GH_TOKEN and the login of gh, whose owner may have no Copilot

    def destination(self) -> str:
        if url := os.environ.get("COPILOT_PROVIDER_BASE_URL"):
            key = next(filter(any_set, ("COPILOT_PROVIDER_BEARER_TOKEN", "COPILOT_PROVIDER_API_KEY")), None)
            return f"{server_name(url)}, with {f'the key in {key}' if key else 'no key'}"
        if token := next(filter(any_set, ("COPILOT_GITHUB_TOKEN", "GH_TOKEN", "GITHUB_TOKEN")), None):
            return f"GitHub Copilot, with the token in {token}"
        user = table(_config(), "lastLoggedInUser").get("login")
        return f"GitHub Copilot, with {f'the login of {user}' if user else 'its own login or that of gh'}"

    def keys(self) -> Collection[str]:
        if any_set("COPILOT_PROVIDER_BASE_URL"):
            return "COPILOT_*", *cloud_keys(os.environ.get("COPILOT_PROVIDER_TYPE", ""))
        return "COPILOT_*", *GITHUB_TOKENS

    def private_settings(self) -> list[object]:
        return [_config()]

    def how_to_run(self, server: str, tool: RunTool) -> str:
        return f"Your `run` tool is named {server}-run."

    def launch(self, turn: Turn) -> Launch:
        # Which of these a model is offered depends on its family.
        tools = ["view", "grep", "rg", "glob"]
        tools += ["create", "edit", "apply_patch"] if turn.may_edit else []
        tools += ["web_fetch", "web_search"] if self.spec.search else []
        tools += [f"{turn.offer.name}-run"] if turn.offer else []
        arguments = [
            *("--output-format=json", f"--usage-output-file={put(turn.folder / _USAGE, '')}"),
            *("--no-ask-user", "--no-custom-instructions", "--no-remote-export", "--disable-builtin-mcps"),
            *(f"--available-tools={','.join(tools)}", "--deny-tool=shell", "--disallow-temp-dir"),
            # Not the checkout itself: it runs the hooks of a folder that is added, if the user trusts one above.
            f"--add-dir={os.path.commonpath([turn.call.checkout, turn.call.notes])}",
            *(_edit_rules(turn) if turn.may_edit else ["--deny-tool=write"]),
            "--allow-all-urls" if self.spec.search else "--deny-tool=url",
            *(_server_flags(turn.offer) if turn.offer else []),
            *option("--model", self.spec.model),
            *option("--reasoning-effort", self.spec.effort),
            *option("--resume", turn.resume),
        ]
        return Launch(arguments, turn.prompt, _WITH_SERVER if turn.offer else {})

    def read(self, done: Finished, turn: Turn) -> Said:
        events, usage = list(json_lines(done.stdout)), _usage(turn)
        if error := table(last(events, "session.error"), "data"):
            raise errored(done, _described(error.get("statusCode"), error.get("message")), usage)
        result = last(events, "result")
        if done.code != 0 or result.get("exitCode") != 0 or last(events, "abort"):
            raise unfinished(done, usage)
        closing = _since_last_tool(events)
        # It asks a model that reached the limit to go on, and reports the last piece alone, finished or not.
        if len(of_type(closing, "assistant.turn_start")) > 1:
            raise cut_short(done, "length", usage)
        texts = (table(event, "data").get("content") for event in of_type(closing, "assistant.message"))
        return Said("\n\n".join(map(str, filter(None, texts))), usage, result.get("sessionId"))

    def last_error(self, so_far: Finished) -> str | None:
        failure = table(last(json_lines(so_far.stdout), "model.call_failure"), "data")
        return _described(failure.get("statusCode"), failure.get("errorMessage")) or None


def _config() -> dict[str, Any]:
    return read_json(user_folder("COPILOT_HOME", "~/.copilot") / "config.json")


def _server_flags(offer: Offer) -> list[str]:
    server = {**offer.entry, "type": "local", "tools": ["run"], "timeout": offer.milliseconds}
    config = json.dumps({"mcpServers": {offer.name: server}})
    return [f"--additional-mcp-config={config}", f"--allow-tool={offer.name}(run)"]


def _edit_rules(turn: Turn) -> list[str]:
    """An allowance is matched against the path as the model spelled it, so `..` must be denied."""
    inside = re.sub(r"[][(){},]", "?", str(turn.call.checkout))
    denied = ("/**/../**", f"{inside}/**/.[gG][iI][tT]", f"{inside}/**/.[gG][iI][tT]/**")
    return [f"--allow-tool=write({inside}/**)", *(f"--deny-tool=write({pattern})" for pattern in denied)]


def _described(*parts: object) -> str:
    return ": ".join(str(part) for part in parts if part)


def _since_last_tool(events: list[Event]) -> list[Event]:
    ends = [index + 1 for index, event in enumerate(events) if table(event, "data").get("toolRequests")]
    return events[max(ends, default=0) :]


def _usage(turn: Turn) -> Usage:
    models = table(read_json(turn.folder / _USAGE), "modelMetrics")
    rows = [table(model, "usage") for model in models.values()]
    return reported(total(rows, "inputTokens"), total(rows, "outputTokens"))
