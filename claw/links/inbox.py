"""Receiving from a service that keeps nothing for a bot that is offline, except each channel's history.

A link brings a `Source`, which knows the wire format. The inbox hands events on in each channel's order, and
keeps a cursor for each channel where an allowed user has talked to the bot. After a gap, it reads the history
past that cursor before anything newer, so the cursor never passes a message that is not on disk.
"""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Generic, Protocol, TypeVar

import msgspec
import trio
from msgspec import Struct

from claw.core.inbound import Inbound, Message, Unsupported
from claw.core.link import LinkDown, Port
from claw.core.log import log
from claw.core.recent import Recent
from claw.core.supervision import Backoff
from claw.links.commands import is_pairing
from claw.links.notes import NotedTable
from claw.links.sender import ChatApiError
from claw.net.errors import NetError
from claw.store.access import CODE_LIFETIME

MAX_WAITING = 1024  # events; past this the connection is dropped, and the next one reads the history
MAX_CHANNELS = 200  # past this, the one that was quiet longest is not caught up until someone writes in it
CHANNEL_PATIENCE = 30.0  # seconds of catching up in one channel, after which the next begins beside it
SAVE_EVERY = 50  # other people's messages; reading that many again after a crash costs one request
NOTE_UPTIME_EVERY = 300.0  # seconds; far longer than it takes to notice a dead connection
SECOND = 10**6  # where positions are times
_CURSORS_NOTE, _HEARD_NOTE, _START_NOTE = "cursors", "heard_until", "first_connection"

Item = TypeVar("Item")
Acknowledge = Callable[[], Awaitable[None]]


class Entry(Struct, Generic[Item], frozen=True):
    """Something that has happened in a channel, as the service wrote it."""

    channel: str  # whatever has a history of its own, such as a thread
    item: Item
    position: int = 0  # of a new message: it rises with time. 0 for what no history shows, such as a press


class Source(Protocol[Item]):
    """A service's side of the inbox. Both methods raise `ChatApiError` or `NetError`, in bounded time."""

    async def history(self, channel: str, after: int) -> Sequence[Entry[Item]]:
        """The channel's next messages past a position, oldest first. Empty once there are no more."""

    async def read(self, item: Item) -> Inbound | None:
        """The event, with whatever had to be looked up. None if it is nothing for claw."""


class Inbox(Generic[Item]):
    """The receiving side of one connection. Channels go side by side, so that none holds up another."""

    def __init__(self, account: str, source: Source[Item], port: Port, nursery: trio.Nursery) -> None:
        self._account = account
        self._source = source
        self._port = port
        self._nursery = nursery
        self._cursors = Recent[str, int](MAX_CHANNELS)
        self._cursors.update(msgspec.json.decode(port.recall(_CURSORS_NOTE) or "{}", type=dict[str, int]))
        self._start = int(port.recall(_START_NOTE) or 0)
        self._notes_uptime = False
        self._unsaved = 0
        self._to_search = NotedTable(port, "to_search", int, MAX_CHANNELS)  # see `search`
        self._behind = {*self._cursors, *self._to_search}  # the channels whose history has yet to be read
        self._latest: dict[str, trio.Event] = {}  # set once all that came in the channel is recorded
        self._waiting = 0

    def take(self, entry: Entry[Item], acknowledge: Acknowledge | None = None) -> None:
        """Start on an event, without waiting: the socket's reader calls this. Raises `LinkDown`."""
        if self._waiting >= MAX_WAITING:
            raise LinkDown("Messages came faster than claw could record them.")
        self._queue(entry.channel, entry, acknowledge)

    async def catch_up(self) -> None:
        """Read what each known channel has missed, the most recently used first. Call it once connected."""
        for channel in [*reversed(list(self._cursors)), *self._to_search]:
            if channel in self._behind:
                with trio.move_on_after(CHANNEL_PATIENCE):
                    await self._queue(channel).wait()

    def watch(self, channel: str, position: int, *, is_behind: bool = False) -> None:
        """Keep a cursor for a channel where nobody has talked to the bot yet, such as a thread it began.

        If it `is_behind`, its next event or the next `catch_up` reads its history first.
        """
        if channel not in self._cursors:
            self._cursors[channel] = position
            if is_behind:
                self._behind.add(channel)
            self._save()

    def search(self, channels: Iterable[str], position: int) -> None:
        """Catch up in channels that may have had their first message for us since this position.

        Anybody can make a channel, so each is read once, and gets a cursor only if it has such a message.
        """
        for channel in channels:
            is_known = channel in self._cursors or channel in self._to_search
            if not is_known and len(self._to_search) < MAX_CHANNELS:
                self._to_search.put(channel, position)
                self._behind.add(channel)
        self._nursery.start_soon(self.catch_up)

    async def close_gap(self, channels: Awaitable[Sequence[str]], clock: Callable[[], float]) -> None:
        """For a service that lists the bot's `channels`: catch up in all, before a new socket is read.

        Its positions must be microseconds by the `clock`, which gives Unix seconds. What was sent before the
        very first connection is skipped, even if it comes live, except a `/pair`.
        """
        now = int(clock() * SECOND)  # before the listing, which may take a while
        listed, since = await channels, int(self._port.recall(_HEARD_NOTE) or 0)
        if not since:
            self._start = now
            self._port.remember(_START_NOTE, str(now))
            since = now - CODE_LIFETIME * SECOND if self._port.awaits_pairing() else 0
        self._behind.update(self._cursors)
        self.search(listed if since else (), since)
        self._port.remember(_HEARD_NOTE, str(now))
        if not self._notes_uptime:
            self._notes_uptime = True
            self._nursery.start_soon(self._note_uptime, clock)

    async def _note_uptime(self, clock: Callable[[], float]) -> None:
        """Keep the next `close_gap` short. A connection that is still up was surely up a while ago."""
        while True:
            heard_until = int(clock() * SECOND)
            await trio.sleep(NOTE_UPTIME_EVERY)
            if not self._waiting:
                self._port.remember(_HEARD_NOTE, str(heard_until))

    def _queue(
        self, channel: str, entry: Entry[Item] | None = None, acknowledge: Acknowledge | None = None
    ) -> trio.Event:
        before, done = self._latest.get(channel), trio.Event()

        async def in_turn() -> None:
            if before is not None:
                await before.wait()
            if channel in self._behind:
                await self._read_history(channel)
            if entry:
                await self._record(entry)
            if acknowledge:
                await acknowledge()
            self._waiting -= 1
            if self._latest[channel] is done:
                del self._latest[channel]
            done.set()

        self._latest[channel] = done
        self._waiting += 1
        self._nursery.start_soon(in_turn)
        return done

    async def _read_history(self, channel: str) -> None:
        after = self._cursors.get(channel, self._to_search.get(channel))
        while after is not None and (entries := await self._next_page(channel, after)):
            for entry in entries:
                await self._record(entry)
            after = entries[-1].position
            if channel in self._to_search:
                self._to_search.put(channel, after)
        self._to_search.discard(channel)
        self._behind.discard(channel)

    async def _next_page(self, channel: str, after: int) -> Sequence[Entry[Item]]:
        """A history that fails for now holds up its own channel alone, until it can be read."""
        backoff = Backoff()
        while True:
            try:
                return await self._source.history(channel, after)
            except NetError:
                wait = 0.0
            except ChatApiError as error:
                if error.is_bad_token:
                    raise
                if not error.is_temporary:
                    break
                wait = error.wait or 0.0
            log.warning("a channel's history failed, trying again", account=self._account)
            await trio.sleep(max(wait, backoff.next_delay()))
        log.warning("a channel's history cannot be read", account=self._account)
        self._cursors.pop(channel, None)  # it is gone, or closed to the bot
        self._save()
        return ()

    async def _record(self, entry: Entry[Item]) -> None:
        try:
            event = await self._source.read(entry.item)
        except RecursionError:  # the history would bring it again after every reconnect
            log.warning("malformed event skipped", account=self._account)
            event = None
        if 0 < entry.position < self._start and not is_pairing(event):
            return
        if event is not None:
            await self._port.hand_on(event)
        if not entry.position:
            return
        position = max(entry.position, self._start, self._cursors.get(entry.channel, 0))
        if self._is_for_us(event):  # asked only now, since the message may have paired its sender
            self._cursors[entry.channel] = position
            self._save()
        elif entry.channel in self._cursors:
            self._cursors.update_in_place(entry.channel, position)
            self._unsaved += 1
            if self._unsaved >= SAVE_EVERY:
                self._save()

    def _is_for_us(self, event: Inbound | None) -> bool:
        if not (isinstance(event, Message | Unsupported) and self._port.allows(event.ref.sender)):
            return False
        return event.addressed or self._port.listens(event.chat)

    def _save(self) -> None:
        self._port.remember(_CURSORS_NOTE, msgspec.json.encode(dict(self._cursors)).decode())
        self._unsaved = 0
