"""The long poll: each update is recorded before the offset that confirms it is sent.

An offset is sent once and never stored. After a silent week Telegram numbers updates afresh, and an old
offset would confirm them unread; without one, a poll returns whatever is still unconfirmed.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NoReturn

import msgspec
import trio

from claw.core.link import Port
from claw.core.log import log
from claw.links.telegram import batches
from claw.links.telegram.api import TIMEOUT, Api, Refused
from claw.links.telegram.events import Reader, is_pairing
from claw.links.telegram.wire import Update, User
from claw.net.errors import NetError

LEAST_POLL = 1.0  # seconds between empty polls, should a server not hold them
ALBUM_PAUSES = 5  # at most, since the album's chat waits meanwhile
LOOKS = 4  # polls in each pause, which bring what other chats say
MAX_PRESSES = 2 * batches.LIMIT  # that await their answer; a further one's button just spins for longer


class Timing(msgspec.Struct, frozen=True):
    """In seconds."""

    poll: int = 30
    grace: float = 15.0  # a poll that is this much overdue means a dead connection
    call: float = TIMEOUT  # for any other call
    album_pause: float = 1.0  # no part says that it is the last; an album is whole when this brings no other


class Poller:
    """Serves one connection, until a call raises `Refused` or `NetError`."""

    def __init__(self, account: str, api: Api, bot: User, port: Port, timing: Timing) -> None:
        self._timing = timing
        self._account = account
        self._api = api
        self._port = port
        self._reader = Reader(account, bot)
        self._note = f"bookmark:{bot.id}"  # absent until this bot's first connection
        self._offset: int | None = None
        self._presses, self._unanswered = trio.open_memory_channel[str](MAX_PRESSES)

    async def serve(self) -> NoReturn:
        if (mark := self._port.recall(self._note)) is None:
            mark = await self._skip_backlog()
        unconfirmed = await self._poll(0)
        updates = batches.after(unconfirmed, mark)
        if unconfirmed and not updates:  # or the next poll would bring them back, a skipped backlog too
            self._offset = unconfirmed[-1].update_id + 1
        self._port.connected()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._answer_presses)
            while True:
                await self._hand_on(updates)
                updates = await self._wait_for_updates()
        raise AssertionError("unreachable")

    async def _skip_backlog(self) -> str:
        """Another program may have run these. Pairing runs nothing, and people try it before claw starts."""
        mark, count, updates = "", 0, None
        while updates is None or len(updates) >= batches.LIMIT:
            updates = await self._poll(0)
            for update in updates:
                if (event := self._reader.read([update], self._api.now())) and is_pairing(event):
                    await self._port.hand_on(event)
                else:
                    count += 1
                mark, self._offset = batches.bookmark(update), update.update_id + 1
        self._port.remember(self._note, mark)
        log.info("first connection, backlog skipped", account=self._account, count=count)
        return mark

    async def _wait_for_updates(self) -> Sequence[Update]:
        if self._offset is not None:
            return await self._poll(0)  # confirm now, so that no waiting poll holds an offset
        began = trio.current_time()
        if not (updates := await self._poll(self._timing.poll)):
            await trio.sleep_until(began + LEAST_POLL)
        return updates

    async def _hand_on(self, updates: Sequence[Update]) -> None:
        if not updates:
            return
        handed: set[int] = set()
        updates = await self._with_whole_albums(updates, handed)
        await self._record(updates, handed)
        self._port.remember(self._note, batches.bookmark(updates[-1]))
        self._offset = updates[-1].update_id + 1

    async def _record(self, updates: Sequence[Update], handed: set[int]) -> None:
        for group in batches.grouped([update for update in updates if update.update_id not in handed]):
            if event := self._reader.read(group, self._api.now()):
                await self._port.hand_on(event)
            if press := group[0].callback_query:
                with suppress(trio.WouldBlock):
                    self._presses.send_nowait(press.id)
            handed.update(update.update_id for update in group)

    async def _with_whole_albums(self, updates: Sequence[Update], handed: set[int]) -> Sequence[Update]:
        """Ask for the same updates again, so that an album's first parts stay unconfirmed meanwhile."""
        seen = quiet = 0
        for _ in range(ALBUM_PAUSES * LOOKS):
            parts = batches.growing(updates, self._api.now())
            seen, quiet = len(parts), 0 if len(parts) > seen else quiet + 1
            if not parts or quiet == LOOKS:
                break
            await self._record(batches.elsewhere(batches.without_cut_album(updates), parts), handed)
            await trio.sleep(self._timing.album_pause / LOOKS)
            self._offset = updates[0].update_id
            updates = await self._poll(0) or updates
        return batches.without_cut_album(updates)

    async def _poll(self, seconds: int) -> list[Update]:
        fields = {
            "timeout": seconds,
            "limit": batches.LIMIT,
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
        """One that makes no sense is passed over, or it would hold up all behind it."""
        try:
            return msgspec.convert(update, Update)
        except msgspec.ValidationError:
            log.warning("unreadable update skipped", account=self._account)
        if not isinstance(number := update.get("update_id"), int):
            raise NetError("the answer is not the Bot API's: an update has no number")
        return Update(number)

    async def _answer_presses(self) -> None:
        """Whoever pressed, and whatever came of it: the button spins until then."""
        async for press in self._unanswered:
            with suppress(Refused, NetError):
                await self._api.call_patiently("answerCallbackQuery", {"callback_query_id": press}, object)
