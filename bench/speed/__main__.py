"""Install both tools, then measure them in a network namespace that has loopback alone."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.speed.installing import ROOT, install_gito, install_ours

_NAMESPACE = ("unshare", "--user", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "-")
_NEEDED = ("git", "unshare", "ip", "bwrap")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.speed", description=__doc__)
    parser.add_argument("--runs", type=int, default=7, help="timed runs of each command (default: 7)")
    parser.add_argument(
        "--tools", type=Path, metavar="FOLDER", help="keep the installations here, and use a gito that is there already"
    )
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    if missing := [program for program in _NEEDED if not shutil.which(program)]:
        parser.error(f"it needs Linux, and these programs on PATH: {', '.join(missing)}")
    with tempfile.TemporaryDirectory(prefix="git-debate-bench-") as work:
        tools = (options.tools or Path(work, "tools")).resolve()
        install_gito(tools)
        install_ours(tools)
        measuring = [sys.executable, "-m", "bench.speed.measuring", str(tools), work, str(options.runs)]
        return subprocess.run([*_NAMESPACE, *measuring], cwd=ROOT, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
