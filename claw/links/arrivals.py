"""Handing on events from a service that cannot be relied on to bring a message again.

What is not yet on disk, as while the store fails, waits here. It outlasts a reconnect, but not claw.
"""

import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

import trio
from msgspec.structs import replace

from claw.core.inbound import Inbound, Message
from claw.core.link import Port
from claw.core.log import log
from claw.links.commands import command_name

MAX_WAITING = 512  # past this a new event is lost
MAX_STRANGERS = 64  # a stranger's event is taken only while fewer wait
STOP_PATIENCE = 2.0  # seconds that a /stop waits for the messages before it
DRAIN_TIMEOUT = 3.0  # seconds

# Does what only an allowed user's event is worth, and returns the event. After a reconnect it may run again.
Complete = Callable[[Port], Awaitable[Inbound]]
Acknowledge = Callable[[], Awaitable[None]]  # called once the event is on disk; it must not fail


@dataclass(eq=False)
class _Arrival:
    """An event that is not yet on disk."""

    event: Inbound
    complete: Complete
    acknowledge: Acknowledge | None
    came: float = field(default_factory=lambda: time.time())
    is_recorded: trio.Event = field(default_factory=trio.Event)


class Arrivals:
    """One account's unrecorded events. Each has a task, and those of one chat keep their order."""

    _port: Port
    _nursery: trio.Nursery

    def __init__(self) -> None:
        self._waiting: list[_Arrival] = []

    def resume(self, port: Port, nursery: trio.Nursery) -> None:
        """Each connection calls this first."""
        self._port, self._nursery = port, nursery
        for arrival in self._waiting:
            nursery.start_soon(self._record, arrival)

    def take(self, event: Inbound, complete: Complete, acknowledge: Acknowledge | None = None) -> None:
        """Start on an event without waiting, so that a socket's reader can call this."""
        is_allowed = self._port.allows(event.ref.sender)
        if len(self._waiting) < (MAX_WAITING if is_allowed else MAX_STRANGERS):
            self._waiting.append(arrival := _Arrival(event, complete, acknowledge))
            self._nursery.start_soon(self._record, arrival)
        elif is_allowed:
            log.error("too many messages wait for the store, one is lost", account=event.chat.account)

    async def drain(self) -> None:
        """Give the last events of a connection a moment to reach the disk."""
        with trio.move_on_after(DRAIN_TIMEOUT):
            while self._waiting:
                await self._waiting[0].is_recorded.wait()

    async def _record(self, arrival: _Arrival) -> None:
        event, port = arrival.event, self._port
        earlier = self._waiting[: self._waiting.index(arrival)]
        before = [each for each in earlier if each.event.chat == event.chat]
        try:
            if before and not port.allows(event.ref.sender):
                await before[-1].is_recorded.wait()  # it may be their /pair
            if port.allows(event.ref.sender):
                event = await arrival.complete(port)
            is_stop = isinstance(event, Message) and command_name(event.text) == "stop"
            with trio.move_on_after(STOP_PATIENCE if is_stop else math.inf):
                for each in before:
                    await each.is_recorded.wait()
            await port.hand_on(replace(event, age=event.age + max(time.time() - arrival.came, 0)))
            if arrival.acknowledge:
                await arrival.acknowledge()
        except Exception:  # a bug, which would come again at every reconnect, and hold up the chat for good
            log.exception("message could not be recorded", account=event.chat.account)
        self._waiting.remove(arrival)
        arrival.is_recorded.set()
