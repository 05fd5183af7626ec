"""Run a command, and write its seconds and peak KiB to a file: `stopwatch.py FILE COMMAND...`.

It is a program of its own because a child's peak memory starts at that of its parent, which must therefore be small.
"""

import os
import sys
import time

if __name__ == "__main__":
    report, *command = sys.argv[1:]
    began = time.monotonic()
    _, status, usage = os.wait4(os.posix_spawnp(command[0], command, os.environ), 0)
    seconds = time.monotonic() - began
    with open(report, "w") as file:
        file.write(f"{seconds} {usage.ru_maxrss}")
    sys.exit(os.waitstatus_to_exitcode(status))
