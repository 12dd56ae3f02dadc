"""One JSON value a line, in both directions, over an agent's pipes."""

import codecs
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import msgspec
import trio

from claw.agents.line_buffer import MAX_LINE, LineBuffer
from claw.core.log import log
from claw.core.surrogates import SurrogateMender

MAX_UNSENT = 1024  # lines; an agent that is this far behind has stopped reading
REST_AFTER = 0.001  # seconds of work on one piece of a long line; the reader then rests for as long
MAX_EXTENSION = 15.0  # seconds that huge lines may add to a wait for a reply
READ_AFTER_EXIT = 0.2  # seconds; a child of a dead agent may hold the pipe open for ever

# What decoding a line, or a part of it that was left raw, raises: for its shape, its bytes and its nesting.
UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


class JsonLines:
    """A connection that carries one JSON value on each line.

    One task writes, so a sender never waits, and cannot be cancelled halfway through a line. The lines
    that are read hold only whole characters, and a huge one is shortened as `LineBuffer` says.
    """

    def __init__(
        self, writer: trio.abc.SendStream, reader: trio.abc.ReceiveStream, *, max_line: int = MAX_LINE
    ) -> None:
        self._writer = writer
        self._reader = reader
        self._max_line = max_line
        self._queue, self._unsent = trio.open_memory_channel[bytes](MAX_UNSENT)
        self._running = trio.CancelScope()
        self._waits: dict[trio.CancelScope, tuple[float, float]] = {}  # its seconds, and its latest deadline

    def send(self, message: object) -> None:
        try:
            self._queue.send_nowait(msgspec.json.encode(message) + b"\n")
        except trio.WouldBlock:
            log.warning("agent stopped reading")
            self._running.cancel()

    @contextmanager
    def reply_timeout(self, seconds: float) -> Iterator[None]:
        """A shielded timeout that starts again while a huge line arrives, as the reply is behind it."""
        with trio.move_on_after(seconds, shield=True) as scope:
            self._waits[scope] = (seconds, scope.deadline + MAX_EXTENSION)
            try:
                yield
            finally:
                del self._waits[scope]

    async def run(self, on_line: Callable[[bytes], None]) -> None:
        """Return when the agent's output ends, or when it has stopped reading and has to be restarted."""
        with self._running:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._write)
                await self._read(on_line)
                self._running.cancel()

    async def _write(self) -> None:
        with suppress(trio.BrokenResourceError):  # the reader still gets what the agent wrote last
            async for line in self._unsent:
                await self._writer.send_all(line)

    async def _read(self, on_line: Callable[[bytes], None]) -> None:
        utf8 = codecs.getincrementaldecoder("utf-8")(errors="replace")
        mender, line = SurrogateMender(), LineBuffer(self._max_line)
        async for chunk in self._reader:
            *endings, rest = utf8.decode(chunk).encode().split(b"\n")
            for ending in endings:
                line.add(ending)
                on_line(mender.mend(bytes(line)))
                line = LineBuffer(self._max_line)
            began = time.thread_time()
            line.add(rest)
            if line.is_long:
                for scope, (seconds, latest) in self._waits.items():
                    scope.deadline = min(trio.current_time() + seconds, latest)
                # Another chat's message needs many rounds of the event loop, so one checkpoint would not do.
                if (worked := time.thread_time() - began) > REST_AFTER:
                    await trio.sleep(worked)
        if last := bytes(line):  # an agent may exit without ending its last line
            on_line(mender.mend(last))
