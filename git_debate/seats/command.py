"""The `cmd:` seat: any program that reads a brief on stdin and writes a reply on stdout."""

from msgspec import Struct

from git_debate import process
from git_debate.core.errors import CallFailed
from git_debate.core.limits import MAX_REPLY_BYTES
from git_debate.seats.base import Call, Reply
from git_debate.secrets.failures import credentials_in, without_keys_said


class Command(Struct, frozen=True):
    argv: tuple[str, ...]
    reads_files: bool = True  # if not, its brief must point to none

    def answer(self, call: Call) -> Reply:
        brief = call.brief if self.reads_files else call.bare_brief("")
        done = process.run(
            self.argv,
            cwd=call.checkout,
            env=call.env,
            timeout=call.timeout,
            stop=call.stop,
            stdin=brief.encode(),
            limit=MAX_REPLY_BYTES,
        )
        if done.code != 0:
            raise CallFailed(without_keys_said(done.failure(), credentials_in(call.env)))
        return Reply(done.stdout)
