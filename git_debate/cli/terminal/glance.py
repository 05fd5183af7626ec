"""The line for a shell prompt."""

import os


def print_glance() -> None:
    """No error belongs in a prompt, not even a library's warning. `git debate status` reports them."""
    try:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
        from git_debate.app.glance import line

        if words := line():
            os.write(1, f"{words}\n".encode())
    except (Exception, KeyboardInterrupt):  # noqa: BLE001 (saying nothing claims nothing)
        return
