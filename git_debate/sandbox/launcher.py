"""A program that sets limits on itself and then becomes the sandbox. It runs isolated, and imports nothing of ours.

Arguments: the run's private folder, the largest file, the most tasks, then the command.
"""

import os
import resource
import signal
import sys

INFO_DESCRIPTOR, FILTER_DESCRIPTOR = 8, 9


def main(private: str, file_size: str, tasks: str, *command: str) -> None:
    _open_as(f"{private}/output", os.O_WRONLY, 1, 2)
    _open_as(os.devnull, os.O_RDONLY, 0)
    if os.path.exists(f"{private}/filter"):  # bubblewrap's, which closes both
        _open_as(f"{private}/filter", os.O_RDONLY, FILTER_DESCRIPTOR)
        _open_as(f"{private}/info", os.O_WRONLY | os.O_CREAT, INFO_DESCRIPTOR)
    os.symlink(str(os.getpid()), f"{private}/pid")  # unlike a file, it is never seen half written
    _lower(resource.RLIMIT_CORE, 0)
    _lower(resource.RLIMIT_FSIZE, int(file_size))
    _lower(resource.RLIMIT_NPROC, int(tasks))
    os.nice(5)  # whoever watches the caps must get the processor first
    if os.access("/proc/self/oom_score_adj", os.W_OK):
        with open("/proc/self/oom_score_adj", "w") as score:
            score.write("1000")
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and that would be inherited
        signal.signal(number, signal.SIG_DFL)
    os.execv(command[0], command)


def _open_as(path: str, flags: int, *descriptors: int) -> None:
    opened = os.open(path, flags, 0o600)
    for descriptor in descriptors:
        os.dup2(opened, descriptor)
    os.close(opened)


def _lower(kind: int, most: int) -> None:
    most = min([most, *(limit for limit in resource.getrlimit(kind) if limit != resource.RLIM_INFINITY)])
    resource.setrlimit(kind, (most, most))


if __name__ == "__main__":
    main(*sys.argv[1:])
