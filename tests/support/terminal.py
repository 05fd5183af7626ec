"""The real program on a pseudo-terminal, and the screen that a person would see."""

import contextlib
import fcntl
import os
import pty
import select
import struct
import termios

import pyte

from tests.support.world import wait_for


class Terminal:
    def __init__(self, world, *args, columns=80, rows=200, controls=False, **env):
        """If the terminal `controls` the program, Ctrl-C interrupts it."""
        self.raw, self.screen = b"", pyte.Screen(columns, rows)
        self._stream = pyte.ByteStream(self.screen)
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))
        ends = dict.fromkeys(("stdin", "stdout", "stderr"), slave)
        if controls:
            ends["preexec_fn"] = lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)
        self.process = world.start(*args, env={"TERM": "xterm-256color", **env}, start_new_session=True, **ends)
        os.close(slave)

    @property
    def text(self):
        with contextlib.suppress(OSError):  # the other end has closed
            while select.select([self._master], [], [], 0)[0] and (data := os.read(self._master, 65536)):
                self.raw += data
                self._stream.feed(data)
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    def sees(self, words, times=1):
        return wait_for(lambda: (text := self.text).count(words) >= times and text, 60)

    def type(self, line):
        os.write(self._master, f"{line}\n".encode())

    def press(self, keys):
        os.write(self._master, keys.encode())

    @property
    def reads_lines(self):
        """Whether the terminal is as a shell needs it: it echoes, and hands over whole lines."""
        modes = termios.tcgetattr(self._master)[3]
        return bool(modes & termios.ECHO and modes & termios.ICANON)

    def finish(self):
        wait_for(lambda: self.text and self.process.poll() is not None, 60)
        self.last, self.was_restored = self.text, self.reads_lines
        os.close(self._master)
        return self.process.returncode
