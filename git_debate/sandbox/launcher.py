"""A program that sets limits on itself and then becomes the sandbox. It runs isolated, and imports nothing of ours.

Arguments: the run's private folder, the largest file, the most tasks, then the command.
"""

import os
import resource
import signal
import sys

INFO_DESCRIPTOR = 8
FILTER_DESCRIPTOR = 9


def main(private: str, file_size: str, tasks: str, *command: str) -> None:
    _open_as(f"{private}/output", os.O_WRONLY, 1, 2)
    _open_as(os.devnull, os.O_RDONLY, 0)
    # Only a run under bubblewrap has a filter, and bubblewrap closes both descriptors.
    if os.path.exists(f"{private}/filter"):
        _open_as(f"{private}/filter", os.O_RDONLY, FILTER_DESCRIPTOR)
        _open_as(f"{private}/info", os.O_WRONLY | os.O_CREAT, INFO_DESCRIPTOR)
    # Unlike a file, a link is never seen half written.
    os.symlink(str(os.getpid()), f"{private}/pid")

    _lower_limit(resource.RLIMIT_CORE, 0)
    _lower_limit(resource.RLIMIT_FSIZE, int(file_size))
    _lower_limit(resource.RLIMIT_NPROC, int(tasks))
    # The process that watches the caps must get the processor first.
    os.nice(5)
    if os.access("/proc/self/oom_score_adj", os.W_OK):
        with open("/proc/self/oom_score_adj", "w") as score:
            score.write("1000")

    # Python ignores these signals, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(command[0], command)


def _open_as(path: str, flags: int, *descriptors: int) -> None:
    opened = os.open(path, flags, 0o600)
    for descriptor in descriptors:
        os.dup2(opened, descriptor)
    os.close(opened)


def _lower_limit(kind: int, wanted: int) -> None:
    existing = [limit for limit in resource.getrlimit(kind) if limit != resource.RLIM_INFINITY]
    lowest = min([wanted, *existing])
    resource.setrlimit(kind, (lowest, lowest))


if __name__ == "__main__":
    main(*sys.argv[1:])
