"""Receiving from Telegram by long polling.

Each update is recorded before the offset that confirms it is sent. An offset is sent once and never
stored: after a silent week Telegram numbers updates afresh, and an old offset would confirm them unread.
Without an offset, a poll returns whatever is still unconfirmed.
"""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from typing import Any, NoReturn

import msgspec
import trio

from claw.core.link import Port
from claw.core.log import log
from claw.links.telegram.api import TIMEOUT, Api, ApiError
from claw.links.telegram.events import UpdateReader, is_pairing
from claw.links.telegram.wire import Update, User
from claw.net.errors import NetError

POLL_LIMIT = 100  # updates in one poll: the API's most
SHORTEST_POLL = 1.0  # seconds between empty polls, should a server not hold them
MAX_PRESSES = 2 * POLL_LIMIT  # that await their answer; a further one's button just spins for longer
ALBUM_SIZE = 10  # the most parts that one can have
ALBUM_FRESH = 10.0  # seconds after which no further part is expected
ALBUM_PAUSES = 5  # at most, since the album's chat waits meanwhile
POLLS_PER_PAUSE = 4  # they bring what other chats say meanwhile


class Timing(msgspec.Struct, frozen=True):
    """The link's timeouts and pauses, in seconds."""

    poll: int = 30
    grace: float = 15.0  # a poll that is this much overdue means a dead connection
    call: float = TIMEOUT  # for any other call
    album_pause: float = 1.0  # no part says that it is the last; an album is whole when this brings no other


class Poller:
    """The receiving side of one connection. It serves until a call raises `ApiError` or `NetError`."""

    def __init__(self, account: str, api: Api, bot: User, port: Port, timing: Timing) -> None:
        self._timing = timing
        self._account = account
        self._api = api
        self._port = port
        self._reader = UpdateReader(account, bot)
        self._note = f"bookmark:{bot.id}"  # absent until this bot's first connection
        self._offset: int | None = None
        self._presses, self._unanswered = trio.open_memory_channel[str](MAX_PRESSES)

    async def serve(self) -> NoReturn:
        if (mark := self._port.recall(self._note)) is None:
            mark = await self._skip_old_updates()
        unconfirmed = await self._poll(0)
        updates = after_bookmark(unconfirmed, mark)
        if unconfirmed and not updates:  # or the next poll would bring them back, skipped ones too
            self._offset = unconfirmed[-1].update_id + 1
        self._port.connected()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._answer_presses)
            while True:
                await self._hand_on(updates)
                updates = await self._wait_for_updates()
        raise AssertionError("unreachable")

    async def _skip_old_updates(self) -> str:
        """Pass over what came before the first connection, since another program may have run it.

        Pairing is kept: it runs nothing, and people try it before claw starts. Returns the new bookmark.
        """
        mark, count, updates = "", 0, None
        while updates is None or len(updates) >= POLL_LIMIT:
            updates = await self._poll(0)
            for update in updates:
                if (event := self._reader.read([update], self._api.now())) and is_pairing(event):
                    await self._port.hand_on(event)
                else:
                    count += 1
                mark, self._offset = bookmark(update), update.update_id + 1
        self._port.remember(self._note, mark)
        log.info("first connection, backlog skipped", account=self._account, count=count)
        return mark

    async def _wait_for_updates(self) -> Sequence[Update]:
        if self._offset is not None:
            return await self._poll(0)  # confirm now, so that no waiting poll holds an offset
        began = trio.current_time()
        if not (updates := await self._poll(self._timing.poll)):
            await trio.sleep_until(began + SHORTEST_POLL)
        return updates

    async def _hand_on(self, updates: Sequence[Update]) -> None:
        if not updates:
            return
        handed: set[int] = set()
        updates = await self._with_whole_albums(updates, handed)
        await self._record(updates, handed)
        self._port.remember(self._note, bookmark(updates[-1]))
        self._offset = updates[-1].update_id + 1

    async def _record(self, updates: Sequence[Update], handed: set[int]) -> None:
        for group in group_albums([update for update in updates if update.update_id not in handed]):
            if event := self._reader.read(group, self._api.now()):
                await self._port.hand_on(event)
            if press := group[0].callback_query:
                with suppress(trio.WouldBlock):
                    self._presses.send_nowait(press.id)
            handed.update(update.update_id for update in group)

    async def _with_whole_albums(self, updates: Sequence[Update], handed: set[int]) -> Sequence[Update]:
        """Ask for the same updates again, so that an album's first parts stay unconfirmed meanwhile."""
        seen = quiet = 0
        for _ in range(ALBUM_PAUSES * POLLS_PER_PAUSE):
            parts = unfinished_albums(updates, self._api.now())
            seen, quiet = len(parts), 0 if len(parts) > seen else quiet + 1
            if not parts or quiet == POLLS_PER_PAUSE:
                break
            await self._record(in_other_chats(without_cut_album(updates), parts), handed)
            await trio.sleep(self._timing.album_pause / POLLS_PER_PAUSE)
            self._offset = updates[0].update_id
            updates = await self._poll(0) or updates
        return without_cut_album(updates)

    async def _poll(self, seconds: int) -> list[Update]:
        fields = {
            "timeout": seconds,
            "limit": POLL_LIMIT,
            "allowed_updates": ["message", "callback_query"],
        }
        if self._offset is not None:
            fields["offset"] = self._offset
        found = await self._api.call_patiently(
            "getUpdates", fields, list[dict[str, Any]], timeout=seconds + self._timing.grace
        )
        self._offset = None
        return [self._parse(update) for update in found]

    def _parse(self, update: dict[str, Any]) -> Update:
        """An update that makes no sense is passed over, or it would hold up all those behind it."""
        try:
            return msgspec.convert(update, Update)
        except msgspec.ValidationError:
            log.warning("unreadable update skipped", account=self._account)
        if not isinstance(number := update.get("update_id"), int):
            raise NetError("the answer is not the Bot API's: an update has no number")
        return Update(number)

    async def _answer_presses(self) -> None:
        """Answer every press, whoever made it and whatever came of it: its button spins until then."""
        async for press in self._unanswered:
            with suppress(ApiError, NetError):
                await self._api.call_patiently("answerCallbackQuery", {"callback_query_id": press}, object)


def group_albums(updates: Sequence[Update]) -> list[list[Update]]:
    """Each update alone, but an album's together, in the place of its first."""
    groups: dict[Hashable, list[Update]] = {}
    for update in updates:
        groups.setdefault(_album(update) or update.update_id, []).append(update)
    return list(groups.values())


def unfinished_albums(updates: Sequence[Update], now: float) -> list[Update]:
    """The updates that belong to albums which may have more parts on the way."""
    return [
        update
        for group in group_albums(updates)
        if (last := group[-1].message) and last.media_group_id
        if len(group) < ALBUM_SIZE and now - last.date < ALBUM_FRESH
        for update in group
    ]


def in_other_chats(updates: Sequence[Update], parts: Sequence[Update]) -> list[Update]:
    """The updates that need not wait for these parts: presses, and the messages of other chats."""
    chats = {part.message.chat.id for part in parts if part.message}
    return [update for update in updates if not (update.message and update.message.chat.id in chats)]


def without_cut_album(updates: Sequence[Update]) -> Sequence[Update]:
    """Leave an album at the end of a full batch to the next poll, which will bring the whole of it."""
    if len(updates) < POLL_LIMIT or not (album := _album(updates[-1])):
        return updates
    start = next(index for index, update in enumerate(updates) if _album(update) == album)
    return updates[:start] or updates


def bookmark(update: Update) -> str:
    """Names one update for good. Its id alone would not: ids start afresh after a silent week."""
    post, press = update.message, update.callback_query
    return f"{update.update_id}:{press.id if press else ''}:{post.message_id if post else ''}"


def after_bookmark(updates: Sequence[Update], mark: str) -> Sequence[Update]:
    """The updates that follow the bookmark, or all if it is not among them."""
    marks = [bookmark(update) for update in updates]
    return updates[marks.index(mark) + 1 :] if mark in marks else updates


def _album(update: Update) -> Hashable:
    post = update.message
    if post is None or not post.media_group_id:
        return None
    return post.chat.id, post.author, post.sender_chat, post.media_group_id
