"""Reading what a command prints, as plain text of a bounded size, while it runs."""

import codecs
import io
import re
from contextlib import suppress

import trio

from claw.agents.steps import plain
from claw.core.turns import Emit, TextDelta, TextDropped, TurnEvent, Working
from claw.system.process import Child

MAX_OUTPUT = 100_000  # characters kept of each stream
MAX_ESCAPE = 4096  # an unfinished sequence is not held back for longer
LINGER = 1.0  # seconds to read on after the exit, since a background child may keep the pipes open for ever
WORKING_EVERY = 5.0  # seconds between reports that the command still runs
SHOWN_AGAIN = 2_000  # characters that a preview starts over with, once it is full
ITEM = "output"

_UNFINISHED = re.compile(r"\x1b(?:\[[0-?]*[ -/]*|[\]PX^_][^\x07\x1b\n]*\x1b?|[ -/]*)\Z")


class Output:
    """One output stream, decoded piece by piece. Only its end is kept."""

    def __init__(self, encoding: str = "utf-8") -> None:
        self._encoding = encoding
        decoder = codecs.getincrementaldecoder(encoding)
        self._decoder = io.IncrementalNewlineDecoder(decoder("replace"), translate=True)
        self._checker = decoder("strict")  # a replacement mark may also be one that the command printed
        self.has_bad_bytes = False
        self._held = ""
        self._kept = ""
        self._length = 0

    def take(self, data: bytes) -> str:
        """The text that `data` adds. Empty `data` marks the end."""
        try:
            self._checker.decode(data, final=not data)
        except UnicodeError:
            self.has_bad_bytes = True
        text, self._held = self._held + self._decoder.decode(data, final=not data), ""
        if unfinished := _UNFINISHED.search(text, max(0, len(text) - MAX_ESCAPE)):
            text, self._held = text[: unfinished.start()], unfinished[0]
        text = plain(text if self._length else text.removeprefix("\N{BYTE ORDER MARK}"))
        self._kept = (self._kept + text)[-MAX_OUTPUT:]
        self._length += len(text)
        return text

    def end(self, limit: int = MAX_OUTPUT) -> str:
        """The last `limit` characters, trimmed, after a note of how many came before them."""
        text = self._kept[-limit:]
        if dropped := self._length - len(text):
            return f"[… {dropped} characters omitted / 已省略 {dropped} 个字符]\n{text.rstrip()}"
        return text.strip()

    def report(self, limit: int = MAX_OUTPUT) -> str:
        """Like `end`, followed by the cure if some of the output did not decode."""
        if not self.has_bad_bytes:
            return self.end(limit)
        return (
            f"{self.end(limit)}\n\n"
            f"[Some of this is not valid {self._encoding}. Set the profile's `encoding` to the command's own."
            f" / 部分输出不是有效的 {self._encoding}，请把配置中的 `encoding` 设为该命令所用的编码。]"
        )


class Run:
    """One run of a command: it feeds stdin, passes on what is printed, and notes the exit status."""

    def __init__(self, encoding: str) -> None:
        self.stdout = Output(encoding)
        self.stderr = Output(encoding)
        self.status: int | None = None  # None until it exits
        self._shown = 0

    async def follow(self, child: Child, stdin: bytes | None, emit: Emit) -> None:
        """Return once it has exited and its output is read. `emit` runs in the caller's task."""
        sender, events = trio.open_memory_channel[TurnEvent](0)
        async with trio.open_nursery() as nursery:
            with sender:
                nursery.start_soon(self._read, child.stdout, self.stdout, sender.clone())
                nursery.start_soon(self._read, child.stderr, self.stderr, sender.clone())
                nursery.start_soon(self._wait, child, nursery.cancel_scope, sender.clone())
            if stdin is not None:
                nursery.start_soon(_feed, child, stdin)
            async for event in events:
                emit(event)
            nursery.cancel_scope.cancel()

    async def _wait(
        self, child: Child, scope: trio.CancelScope, sender: trio.MemorySendChannel[TurnEvent]
    ) -> None:
        with sender:
            while self.status is None:
                await sender.send(Working())  # many print nothing until the end; their timeout limits them
                with trio.move_on_after(WORKING_EVERY):
                    self.status = await child.wait()
            scope.relative_deadline = LINGER

    async def _read(
        self, pipe: trio.abc.ReceiveStream, output: Output, sender: trio.MemorySendChannel[TurnEvent]
    ) -> None:
        with sender:
            async for data in pipe:
                text = output.take(bytes(data))
                for event in self._preview_events(text) if text and output is self.stdout else [Working()]:
                    await sender.send(event)
            output.take(b"")

    def _preview_events(self, text: str) -> list[TurnEvent]:
        self._shown += len(text)
        if self._shown <= MAX_OUTPUT:
            return [TextDelta(ITEM, text)]
        self._shown = SHOWN_AGAIN
        return [TextDropped(ITEM), TextDelta(ITEM, self.stdout.end(SHOWN_AGAIN))]


async def _feed(child: Child, data: bytes) -> None:
    with suppress(trio.BrokenResourceError):  # a command need not read its input
        await child.stdin.send_all(data)
    await child.stdin.aclose()
