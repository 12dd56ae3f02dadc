"""One run of a command: feed it, pass on what it prints, and wait for its end."""

from contextlib import suppress

import trio

from claw.agents.command.output import MAX_OUTPUT, Output
from claw.agents.process import Child
from claw.core.turns import Emit, TextDelta, TextDropped, TurnEvent, Working

LINGER = 1.0  # seconds to read on after the exit, since a background child may keep the pipes open for ever
PULSE = 5.0  # seconds between signs of life
SHOWN_AGAIN = 2_000  # characters that a preview starts over with, once it is full
ITEM = "output"


class Run:
    def __init__(self) -> None:
        self.stdout = Output()
        self.stderr = Output()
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
                await sender.send(Working())  # many print nothing until the end; their own timeout rules
                with trio.move_on_after(PULSE):
                    self.status = await child.wait()
            scope.relative_deadline = LINGER

    async def _read(
        self, pipe: trio.abc.ReceiveStream, output: Output, sender: trio.MemorySendChannel[TurnEvent]
    ) -> None:
        with sender:
            async for data in pipe:
                text = output.take(bytes(data))
                for event in self._showing(text) if text and output is self.stdout else [Working()]:
                    await sender.send(event)
            output.take(b"")

    def _showing(self, text: str) -> list[TurnEvent]:
        self._shown += len(text)
        if self._shown <= MAX_OUTPUT:
            return [TextDelta(ITEM, text)]
        self._shown = SHOWN_AGAIN
        return [TextDropped(ITEM), TextDelta(ITEM, self.stdout.end(SHOWN_AGAIN))]


async def _feed(child: Child, data: bytes) -> None:
    with suppress(trio.BrokenResourceError):  # a command need not read its input
        await child.stdin.send_all(data)
    await child.stdin.aclose()
