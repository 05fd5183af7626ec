"""Real interactive shells on a pseudo-terminal, each with completion set up as docs/installing.md says."""

import os
import shutil
import subprocess
from pathlib import Path

from tests.support.terminal import Terminal
from tests.support.world import ROOT, wait_for

BASH_COMPLETION = Path("/usr/share/bash-completion/bash_completion")
# Control-T prints the line as it stands, and clears it.
_BASH = f"""PS1='ready> '
. {BASH_COMPLETION}
report() {{ printf '<%s>%s\\n' "$READLINE_LINE" $((++n)); READLINE_LINE=; }}
bind -x '"\\C-t": report'
"""
_ZSH = """PS1='ready> '
autoload -Uz compinit && compinit -u -D
report() { print -r -- $'\\n'"<$BUFFER>$((++n))"; BUFFER=; zle reset-prompt }
zle -N report; bindkey -e; bindkey '^T' report
"""
_FISH = """set fish_greeting; set fish_autosuggestion_enabled 0; set n 0
function fish_prompt; echo -n 'ready> '; end
function report; set -g n (math $n + 1); printf '\\n<%s>%s\\n' (commandline) $n; commandline ''; end
bind \\ct report
"""
SHARE = ROOT / "share"
# The start-up file, and what it holds.
SET_UPS = {
    "bash": (".bashrc", _BASH + "source <(git debate completion bash)"),
    "bash-shipped": (".bashrc", f"XDG_DATA_DIRS={SHARE}:/usr/share\n{_BASH}"),
    "zsh": (".zshrc", _ZSH + "source <(git debate completion zsh)"),
    "zsh-shipped": (".zshrc", f"fpath=({SHARE}/zsh/site-functions $fpath)\n{_ZSH}"),
    "fish": (".config/fish/config.fish", _FISH + "git debate completion fish | source"),
    "fish-shipped": (".config/fish/config.fish", _FISH),
}


class _Starter:
    """Stands for the world, so that Terminal starts a shell where it would start git-debate."""

    def __init__(self, world):
        self.world = world

    def start(self, *argv, env, start_new_session, **ends):
        # setsid makes the terminal the shell's own, without which fish will not start.
        argv = [shutil.which("setsid"), "--ctty", *argv]
        return subprocess.Popen(argv, cwd=self.world.repo, env={**self.world.env, **env}, **ends)


class Shell(Terminal):
    def __init__(self, world, set_up, unavailable, before="", after=""):
        name, (file, text) = set_up.partition("-")[0], SET_UPS[set_up]
        if not (program := shutil.which(name)) or (name == "bash" and not BASH_COMPLETION.exists()):
            unavailable(f"{name} or bash-completion is not installed")
        (world.home / file).parent.mkdir(parents=True, exist_ok=True)
        (world.home / file).write_text(f"{before}\n{text}\n{after}\n")
        (world.home / ".zshenv").write_text("skip_global_compinit=1\n")
        # Or fish would start to read every manual page in the background.
        (world.home / ".local/share/fish/generated_completions").mkdir(parents=True, exist_ok=True)
        for tool in ("sed", "grep", "uname", "dirname", "sort"):  # which the shells' own completions call
            if not (world.bin / tool).exists():
                (world.bin / tool).symlink_to(shutil.which(tool))
        env = {"XDG_DATA_DIRS": str(SHARE)} if set_up == "fish-shipped" else {}
        super().__init__(_Starter(world), program, "-i", columns=200, rows=300, **env)
        self._reports = 0
        self.sees("ready>")

    def tab(self, typed):
        """The line after one Tab."""
        self._reports += 1
        os.write(self._master, f"{typed}\t\x14".encode())
        end = f">{self._reports}"
        line = wait_for(lambda: next((row for row in self.text.split("\n") if row.endswith(end)), None))
        return line[line.index("<") + 1 : -len(end)]

    def enter(self, typed, words):
        """Complete it, run it, and wait for these words."""
        os.write(self._master, f"{typed}\t\r".encode())
        return self.sees(words)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._master)
