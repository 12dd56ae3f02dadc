"""Runs `claw` on a real pseudo-terminal, where a test can read its questions and type."""

import os
import pty
import re
import sys

import trio

from tests.e2e.harness import Run

# Python misses a signal that comes just before it blocks to read, until that read returns. Hence the Enter.
CTRL_C = "\x03\n"
# Makes the terminal the process's own, so that Ctrl+C works as in a shell, and then becomes the command.
_LOG_IN = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.SIG_DFL)
os.login_tty(os.open(sys.argv[1], os.O_RDWR))
os.execv(sys.argv[2], sys.argv[2:])
"""


class Terminal(Run):
    """A `Run` whose input and output are a terminal. Each piece of its output is expected once."""

    def __init__(self, world, process, ours, theirs):
        self._stream, self._theirs, self._read = trio.lowlevel.FdStream(ours), theirs, 0
        super().__init__(world, process)

    async def expect(self, pattern):
        def search():
            return re.compile(pattern).search(self.output, self._read)

        await self._world.until(lambda: search() or self.ended, f"{pattern!r} on the terminal")
        found = search()
        assert found, f"it ended without {pattern!r}"
        self._read = found.end()
        return found

    async def type(self, keys):
        await self._stream.send_all(keys.encode())

    async def answer(self, question, words=""):
        """Returns the default that the question showed, if any."""
        found = await self.expect(rf"{question}[^\n]*?(?: \[([^\n]*)\])?: $")
        await self.type(f"{words}\n")
        return found[1]

    async def _watch(self):
        async with self._stream, trio.open_nursery() as nursery:
            nursery.start_soon(self._hang_up_after_exit)
            try:
                async for chunk in self._stream:
                    self._output += chunk.replace(b"\r", b"")
                    self._world.wake()
            except trio.BrokenResourceError:  # how a terminal ends
                pass
        self.ended = True
        self._world.wake()

    async def _hang_up_after_exit(self):
        try:
            await self._child.wait()
        finally:
            os.close(self._theirs)


async def open_terminal(node, *args, folder=None):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-c", _LOG_IN, os.ttyname(theirs), node.executable, *args]
    environ = {**node.env, "CLAW_SERVER_URL": node.world.im.server_url}
    process = await trio.lowlevel.open_process(command, cwd=folder or node.workspace, env=environ)
    return Terminal(node.world, process, ours, theirs)
