"""Receiving from Telegram by long polling.

Each update is recorded before the offset that confirms it is sent. An offset is sent once and never
stored: after a silent week Telegram numbers updates afresh, and an old offset would confirm them unread.
Without such an offset, a poll returns whatever is still unconfirmed. That is how an album is gathered: its
first parts stay unconfirmed, and come again with the later ones.
"""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import NoReturn

import msgspec
import trio

from claw.core.link import Port
from claw.core.log import log
from claw.links.telegram.albums import Albums, confirmable
from claw.links.telegram.api import TIMEOUT, Api, ApiError
from claw.links.telegram.events import UpdateReader, is_pairing
from claw.links.telegram.wire import Update
from claw.net.errors import NetError

POLL_LIMIT = 100  # updates in one poll: the API's most
SHORTEST_POLL = 1.0  # seconds between empty polls, should a server not hold them
MAX_PRESSES = 2 * POLL_LIMIT  # that await their answer; a further one's button just spins for longer
ALBUM_POLL = 0.08  # seconds between polls while an album arrives, and so the most that other chats wait
LARGE_UPDATE = 4096  # bytes; after reading a larger one, other tasks get to run


class Timing(msgspec.Struct, frozen=True):
    """The link's timeouts and pauses, in seconds."""

    poll: int = 30
    grace: float = 15.0  # a poll that is this much overdue means a dead connection
    call: float = TIMEOUT  # for any other call
    album_pause: float = 1.0  # an album is whole when this brings no further part


class _Numbered(msgspec.Struct):
    """An update, of which only the number is read."""

    update_id: int


class Poller:
    """The receiving side of one connection. It serves until a call raises `ApiError` or `NetError`."""

    def __init__(self, api: Api, reader: UpdateReader, port: Port, timing: Timing) -> None:
        self._timing = timing
        self._account = reader.account
        self._api = api
        self._port = port
        self._reader = reader
        self._note = f"bookmark:{reader.bot.id}"  # absent until this bot's first connection
        self._albums = Albums(timing.album_pause, port.allows)
        self._recorded: set[int] = set()  # updates that cannot be confirmed yet, since an album waits
        self._offset: int | None = None  # what the next poll confirms
        self._last_offset = 0
        self._presses, self._unanswered = trio.open_memory_channel[str](MAX_PRESSES)

    async def serve(self, meanwhile: Callable[[], Awaitable[None]]) -> NoReturn:
        """`meanwhile` runs beside the polls, once the first has shown that no webhook has the bot."""
        updates: Sequence[Update] = ()
        if (mark := self._port.recall(self._note)) is None:
            await self._skip_old_updates()
        else:
            updates = await self._updates_since(mark)
        self._port.connected()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._answer_presses)
            nursery.start_soon(meanwhile)
            while True:
                is_waiting = await self._record(updates)
                updates = await self._next_updates(for_album=is_waiting)
        raise AssertionError("unreachable")

    async def _skip_old_updates(self) -> None:
        """Pass over what came before the first connection, since another program may have run it.

        Pairing is kept: it runs nothing, and people try it before claw starts. Only an empty batch proves
        that nothing is left, since Telegram also cuts a batch by its size.
        """
        count = 0
        while updates := await self._poll(0):
            for update in updates:
                if (event := self._reader.read([update], self._api.now())) and is_pairing(event):
                    await self._port.hand_on(event)
                else:
                    count += 1
                    await trio.lowlevel.checkpoint()
            self._offset = updates[-1].update_id + 1
        self._port.remember(self._note, "")
        log.info("first connection, backlog skipped", account=self._account, count=count)

    async def _updates_since(self, mark: str) -> Sequence[Update]:
        unconfirmed = await self._poll(0)
        if len(unconfirmed) == 1:  # maybe cut short, for repeating the offset of the last connection's poll
            unconfirmed = await self._poll(0)
        updates = after_bookmark(unconfirmed, mark)
        if done := unconfirmed[: len(unconfirmed) - len(updates)]:  # or the next poll would bring them back
            self._offset = done[-1].update_id + 1
        return updates

    async def _next_updates(self, *, for_album: bool) -> Sequence[Update]:
        if self._offset is not None:
            return await self._poll(0)  # confirm now, so that no waiting poll holds an offset
        if for_album:
            await trio.sleep(ALBUM_POLL)
            return await self._poll(0)
        began = trio.current_time()
        if not (updates := await self._poll(self._timing.poll)):
            await trio.sleep_until(began + SHORTEST_POLL)
        return updates

    async def _record(self, updates: Sequence[Update]) -> bool:
        """Hand on what is ready, and confirm up to the first update that is not. True if there is one."""
        new = [update for update in updates if update.update_id not in self._recorded]
        is_cut = len(updates) >= POLL_LIMIT and bool(new) and new[-1] is updates[-1]
        now, server_now = trio.current_time(), self._api.now()
        ready, awaited = self._albums.sort(new, is_cut=is_cut, now=now, server_now=server_now)
        for group in ready:
            if group[0].update_id not in self._recorded:  # an edit may have gone with its message
                await self._hand_on(group, self._reader.edits_to_apply(group, new))
        for album in awaited:
            if (post := album[0].message) and (chat := self._reader.chat_of(post)):
                self._port.expect(chat, post.sender)
        if done := confirmable(updates, self._recorded):
            self._port.remember(self._note, bookmark(done[-1]))
            self._offset = done[-1].update_id + 1
        waiting = updates[len(done) :]
        self._recorded &= {update.update_id for update in waiting}
        return bool(waiting)

    async def _hand_on(self, group: Sequence[Update], edits: Sequence[Update]) -> None:
        if event := self._reader.read(group, self._api.now(), edits):
            await self._port.hand_on(event)
        else:
            await trio.lowlevel.checkpoint()
        if (press := group[0].callback_query) and self._port.allows(str(press.author.id)):
            with suppress(trio.WouldBlock):
                self._presses.send_nowait(press.id)
        self._recorded.update(update.update_id for update in (*group, *edits))

    async def _poll(self, seconds: int) -> list[Update]:
        # If an offset repeats, Telegram returns one update alone for half a second, and holds an empty poll
        # for three. No update has a number below 1, so 0 and 1 both confirm nothing, and they take turns.
        self._last_offset = self._offset or (0 if self._last_offset else 1)
        fields = {
            "offset": self._last_offset,
            "timeout": seconds,
            "limit": POLL_LIMIT,
            "allowed_updates": ["message", "edited_message", "callback_query", "stopped_message_generation"],
        }
        found = await self._api.call_patiently(
            "getUpdates", fields, list[msgspec.Raw], timeout=seconds + self._timing.grace
        )
        self._offset = None
        updates = []
        for raw in found[:POLL_LIMIT]:
            updates.append(self._parse(raw))
            if len(raw) > LARGE_UPDATE:
                await trio.lowlevel.checkpoint()
        return updates

    def _parse(self, raw: msgspec.Raw) -> Update:
        """An update that makes no sense is passed over, or it would hold up all those behind it."""
        try:
            return msgspec.json.decode(raw, type=Update)
        except (ValueError, RecursionError):
            log.warning("unreadable update skipped", account=self._account)
        try:
            return Update(msgspec.json.decode(raw, type=_Numbered).update_id)
        except (ValueError, RecursionError):
            raise NetError("the answer is not the Bot API's: an update has no number") from None

    async def _answer_presses(self) -> None:
        """Answer each user's press, whatever came of it: its button spins until then."""
        async for press in self._unanswered:
            with suppress(ApiError, NetError):
                await self._api.call_patiently("answerCallbackQuery", {"callback_query_id": press}, object)


def bookmark(update: Update) -> str:
    """Names one update for good. Its id alone would not: ids start afresh after a silent week."""
    post, press = update.post, update.callback_query
    return f"{update.update_id}:{press.id if press else ''}:{post.message_id if post else ''}"


def after_bookmark(updates: Sequence[Update], mark: str) -> Sequence[Update]:
    """The updates that follow the bookmark, or all if it is not among them."""
    marks = [bookmark(update) for update in updates]
    return updates[marks.index(mark) + 1 :] if mark in marks else updates
