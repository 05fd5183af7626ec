"""A notification on the user's desktop. Its words may be a model's, so they are escaped to stay text."""

import html
import json
import os
import sys
from pathlib import Path

from git_debate import process
from git_debate.core.errors import CallFailed

_SECONDS = 3
_NAME = "git-debate"
_APPLESCRIPT = ("on run argv", "display notification (item 2 of argv) with title (item 1 of argv)", "end run")


def notify(title: str, body: str) -> bool:
    """Says whether a desktop took it."""
    for name, *arguments in _commands(title, body):
        if program := process.find_program(name):
            try:
                return process.run([program, *arguments], cwd=Path("/"), env=os.environ, timeout=_SECONDS).code == 0
            except CallFailed:
                return False
    return False


def _commands(title: str, body: str) -> list[list[str]]:
    """Each way to the desktop, best first."""
    # Whoever has logged in from elsewhere is not looking at this machine's screen.
    if "SSH_CONNECTION" in os.environ:
        return []
    if sys.platform == "darwin":
        return [["osascript", *(word for line in _APPLESCRIPT for word in ("-e", line)), title, body]]
    # A notification's body is markup, and its title is not. notify-send also reads backslash escapes in the body.
    markup = html.escape(body, quote=False)
    notify_send = ["notify-send", f"--app-name={_NAME}", "--", title, markup.replace("\\", "\\\\")]
    # gdbus parses each argument as a value, and a string in JSON is one.
    fields: list[object] = [_NAME, 0, "", title, markup, [], {}, -1]
    values = [json.dumps(field, ensure_ascii=False) for field in fields]
    service = "org.freedesktop.Notifications"
    target = [f"--dest={service}", "--object-path=/org/freedesktop/Notifications", f"--method={service}.Notify"]
    return [notify_send, ["gdbus", "call", "--session", *target, "--", *values]]
