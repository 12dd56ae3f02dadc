"""What one account sends: a table and a wake-up, so that saying something never waits."""

import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

import trio
from msgspec.structs import replace

from claw.core.keys import ChatKey
from claw.core.link import Link, SendLater, SendRefused, SendTooLong
from claw.core.log import log
from claw.core.outbound import (
    Durable,
    Ended,
    Ephemeral,
    File,
    Outbound,
    Progress,
    Receipt,
    Slice,
    Text,
    Typing,
)
from claw.core.recent import Recent
from claw.core.supervision import Backoff
from claw.delivery.fleeting import FleetingLine
from claw.delivery.markdown import split_markdown
from claw.delivery.pacing import ChatPacer, Pacer
from claw.store.database import StoreError, persist
from claw.store.store import Store
from claw.store.unsent import Stored, UnsentItem, Unsplit

MAX_UNSENT = 10_000  # past this the account takes no new message, which then waits at the IM
MAX_FAILURES = 20  # tries, over some ten minutes, at an item that meets an unknown status or a bug
SPLIT_IN_PLACE = 4_000  # characters; splitting more could stall other chats, so a thread does it later
SHORTEST_CUT = 200  # characters; a shorter text that is called too long counts as refused

ExplainRefusal = Callable[[ChatKey, Text | File, int | None], str]
_Item = TypeVar("_Item", bound=Outbound)


class Outbox:
    """Three kinds of send: `post` is durable, `send` is revocable, and with `show` the latest wins.

    `explain_refusal` words the notice that stands in for a text or file which the service will not carry.
    Its code is None for a file whose staged copy is gone.
    """

    def __init__(self, account: str, link: Link, store: Store, explain_refusal: ExplainRefusal) -> None:
        self._account = account
        self.abilities = link.abilities
        self._link = link
        self._store = store
        self._explain_refusal = explain_refusal
        self._pacer = Pacer(link.abilities.sends_per_second)
        self._chat_pacer = ChatPacer(link.abilities)
        self._nursery: trio.Nursery | None = None  # set while the link is connected
        self._draining: set[ChatKey] = set()
        self._confirmed: dict[ChatKey, UnsentItem] = {}  # the parcel that was sent, and is not yet deleted
        self._fleeting = FleetingLine()
        self._showing: set[ChatKey] = set()
        self._previewed: Recent[tuple[ChatKey, str], int] = Recent()  # with the failures to remove each
        self._tidying: set[ChatKey] = set()  # the chats that may have a preview to remove
        self._changed = trio.lowlevel.ParkingLot()

    def post(self, chat: ChatKey, item: Durable) -> None:
        """Store the item until it is confirmed. Inside a transaction, it goes only if that commits."""
        if isinstance(item, Ended) and self.abilities.edits_previews:
            self._remove_preview(chat, item)
            return
        parts: Sequence[Stored] = [self._keyed(item)]
        if isinstance(item, Text):
            parts = [Unsplit(item)] if len(item.markdown) > SPLIT_IN_PLACE else self._split(item)
        with self._store.transaction():
            for part in parts:
                self._store.unsent.add(chat, part)
        self._fleeting.drop(chat, Typing())
        if isinstance(item, Ended):
            self._fleeting.end_previews(chat, item.ref)
        self._start_draining(chat)

    async def send(self, chat: ChatKey, item: Outbound) -> None:
        """Return once the item is confirmed, or raise `SendRefused`. Cancel it, and it is gone."""
        for piece in await self._send_one(chat, self._keyed(item)) or ():
            await self._send_one(chat, piece)

    async def _send_one(self, chat: ChatKey, item: Outbound) -> Sequence[Slice] | None:
        backoff, failures = Backoff(), 0
        while True:
            await self._wait_until(lambda: self._nursery is not None)
            await self._chat_pacer.wait(chat)
            if not self._chat_pacer.is_free(chat):
                continue
            await self._pacer.take()
            if not self._chat_pacer.is_free(chat):
                continue  # another topic went first, or the chat was throttled meanwhile
            try:
                return await self._hand_over(chat, item)
            except SendLater as later:
                log.debug("send put off", account=self._account, chat=chat.tag, code=later.code)
                code, delay = later.code, later.after
                # An outage or a rate limit always passes, but a line may be too poor for a file for good.
                failures += delay is None and (bool(code) or isinstance(item, File))
            except SendRefused:
                raise
            except Exception:
                log.exception("send failed", account=self._account, chat=chat.tag)
                code, delay, failures = 0, None, failures + 1
            if failures == MAX_FAILURES:
                raise SendRefused(code)
            if delay is None:
                await trio.sleep(backoff.next_delay())

    async def _hand_over(self, chat: ChatKey, item: Outbound) -> Sequence[Slice] | None:
        if not isinstance(item, Typing | Receipt):  # they are not messages
            self._chat_pacer.count(chat)
        try:
            return await self._link.send(chat, item)
        except SendLater as later:
            if later.after is not None:
                self._chat_pacer.hold(chat, later.after)
            raise

    def show(self, chat: ChatKey, item: Ephemeral) -> None:
        """Send the item if there is rate to spare, unless a newer one of its kind comes first."""
        if isinstance(item, Progress) and self.abilities.edits_previews:
            if not (item.text or item.steps):
                return
            self._previewed[chat, item.ref.id] = 0
        self._fleeting.add(chat, item)
        self._start_showing(chat)

    def forget(self, chat: ChatKey, item: Ephemeral) -> None:
        """Drop the unsent item of this kind, if there is one."""
        self._fleeting.drop(chat, item)

    async def wait_for_room(self) -> None:
        await self._wait_until(self._has_room)

    async def wait_until_flushed(self) -> None:
        """Return when nothing more can be sent: all is confirmed, or the link is down."""
        await self._wait_until(lambda: not self._draining and not self._tidying)

    async def serve(self) -> None:
        """Send for as long as one connection lasts. Cancelling it leaves unconfirmed items in the table."""
        async with trio.open_nursery() as self._nursery:
            try:
                self._announce()
                for chat in await persist(partial(self._store.unsent.chats, self._account)):
                    self._start_draining(chat)
                for chat in self._fleeting.chats():
                    self._start_showing(chat)
                await trio.sleep_forever()
            finally:
                self._nursery = None

    def _has_room(self) -> bool:
        try:
            return self._store.unsent.has_fewer(self._account, than=MAX_UNSENT)
        except StoreError:
            return True  # the router holds the message, and says why

    def _split(self, text: Text) -> list[Text]:
        return self._as_parts(text, self._link.split(text.markdown))

    def _as_parts(self, text: Text, parts: Sequence[str]) -> list[Text]:
        return [
            self._keyed(Text(part, ends=text.ends) if index else replace(text, markdown=part, key=""))
            for index, part in enumerate(parts)
        ]

    def _keyed(self, item: _Item) -> _Item:
        if self.abilities.wants_keys and isinstance(item, Text | File) and not item.key:
            return replace(item, key=secrets.token_hex(16))
        return item

    def _start_draining(self, chat: ChatKey) -> None:
        if self._nursery is not None and chat not in self._draining:
            self._draining.add(chat)
            self._nursery.start_soon(self._drain, chat)

    async def _drain(self, chat: ChatKey) -> None:
        """One item at a time keeps a chat in order, and gives it one place in the pacer's line."""
        explained, unsent = False, self._store.unsent
        try:
            while parcel := await persist(partial(self._next_parcel, chat)):
                if isinstance(parcel.item, Unsplit):
                    parts = await trio.to_thread.run_sync(
                        self._split, parcel.item.text, abandon_on_cancel=True
                    )
                    await persist(partial(unsent.replace_oldest, chat, parts))
                    continue
                if isinstance(parcel.item, File) and not _is_there(parcel.item):
                    await self._replace_by_notice(chat, parcel.item, None)
                    explained = True
                    continue
                try:
                    await self.send(chat, parcel.item)
                except SendRefused as refusal:
                    if isinstance(refusal, SendTooLong) and await self._cut_smaller(chat, parcel.item):
                        continue
                    log.warning(
                        "send refused, dropped", account=self._account, chat=chat.tag, code=refusal.code
                    )
                    if isinstance(parcel.item, Text | File) and not explained:
                        explained = True
                        await self._replace_by_notice(chat, parcel.item, refusal.code)
                        continue
                explained = False
                self._confirmed[chat] = parcel
        finally:
            self._draining.remove(chat)
            self._announce()

    async def _cut_smaller(self, chat: ChatKey, item: Durable) -> bool:
        if not isinstance(item, Text) or len(item.markdown) < SHORTEST_CUT:
            return False
        parts = self._as_parts(item, split_markdown(item.markdown, len(item.markdown) * 2 // 3, len))
        await persist(partial(self._store.unsent.replace_oldest, chat, parts))
        return True

    async def _replace_by_notice(self, chat: ChatKey, item: Text | File, code: int | None) -> None:
        notice = await persist(partial(self._explain_refusal, chat, item, code))
        await persist(partial(self._store.unsent.replace_oldest, chat, [self._keyed(Text(notice))]))
        delete_copy(item)

    def _next_parcel(self, chat: ChatKey) -> UnsentItem | None:
        """First delete the one that was confirmed, so that no failure of the store can repeat it."""
        if parcel := self._confirmed.get(chat):
            self._store.unsent.remove(parcel)
            delete_copy(parcel.item)
            del self._confirmed[chat]
            self._announce()
        return self._store.unsent.oldest(chat)

    def _remove_preview(self, chat: ChatKey, ended: Ended) -> None:
        """Unstored, since the link forgets its previews at a restart."""
        self._fleeting.end_previews(chat, ended.ref)
        if self._previewed.get((chat, ended.ref.id)) is not None:
            self._fleeting.add(chat, ended)
            self._start_showing(chat)
            if chat in self._showing:
                self._tidying.add(chat)

    def _start_showing(self, chat: ChatKey) -> None:
        if self._nursery is not None and chat not in self._showing:
            self._showing.add(chat)
            self._nursery.start_soon(self._show_all, chat)

    async def _show_all(self, chat: ChatKey) -> None:
        """A task for each chat, so that a slow one delays no other."""

        def is_answered() -> bool:
            return not self.abilities.edits_previews or chat not in self._draining

        def may_go() -> bool:
            return self._fleeting.has(chat) and is_answered() and self._chat_pacer.is_free(chat, spare=True)

        try:
            while self._fleeting.has(chat):
                await self._wait_until(is_answered)
                await self._chat_pacer.wait(chat, spare=True)
                if not may_go():
                    continue
                await self._pacer.take_spare()
                if may_go():  # an answer may have overtaken it
                    await self._show_next(chat)
        finally:
            self._showing.remove(chat)
            if chat in self._tidying:
                self._tidying.remove(chat)
                self._announce()

    async def _show_next(self, chat: ChatKey) -> None:
        try:
            with self._fleeting.next_up(chat) as (item, rest):
                rest.extend(await self._hand_over(chat, item) or ())
        except (SendLater, SendRefused) as error:
            log.debug("fleeting send skipped", account=self._account, chat=chat.tag, code=error.code)
            if isinstance(error, SendLater) and isinstance(item, Ended):
                await self._remove_later(chat, item)
        except Exception:
            log.exception("fleeting send failed", account=self._account, chat=chat.tag)

    async def _remove_later(self, chat: ChatKey, ended: Ended) -> None:
        failures = (self._previewed.get((chat, ended.ref.id)) or 0) + 1
        if failures < MAX_FAILURES:
            self._previewed[chat, ended.ref.id] = failures
            self._fleeting.add(chat, ended)
            await trio.sleep(failures)

    def _announce(self) -> None:
        if self._changed:
            self._changed.unpark_all()

    async def _wait_until(self, holds: Callable[[], bool]) -> None:
        while not holds():
            await self._changed.park()


def _is_there(file: File) -> bool:
    with suppress(OSError):
        return Path(file.path).is_file()
    return False


def delete_copy(item: Stored) -> None:
    """Once it has no row. What cannot be deleted now is swept away when it is old."""
    if isinstance(item, File):
        with suppress(OSError):
            Path(item.path).unlink(missing_ok=True)
            Path(item.path).parent.rmdir()
