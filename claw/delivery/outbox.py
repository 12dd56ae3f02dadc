"""The outbox: everything that one account sends, paced, retried and confirmed.

Durable items are rows in the store, so posting one never waits and can join the caller's transaction. Each
chat sends in tasks of its own, one for each lane of durable items and one for ephemeral ones, so a slow or
throttled chat delays no other.
"""

from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, NoReturn

import trio
from msgspec.structs import replace

from claw.core.keys import ChatKey, MessageRef
from claw.core.link import Link, SendHeld, SendLater, SendRefused
from claw.core.log import log
from claw.core.outbound import (
    Durable,
    Ended,
    Ephemeral,
    File,
    Outbound,
    Progress,
    Question,
    Receipt,
    Settled,
    Slice,
    Text,
    Typing,
)
from claw.core.recent import Recent
from claw.core.supervision import Backoff
from claw.delivery.durable import DurableQueue, ExplainRefusal, with_key
from claw.delivery.ephemeral import CurrentPreviews, EphemeralQueue
from claw.delivery.lanes import OVERTAKE_AFTER, Lanes, LaneState, RowsChanged
from claw.delivery.long_texts import MAX_MESSAGES, LongTexts
from claw.delivery.offload import HUGE_TEXT, REST
from claw.delivery.pacing import AccountPacer, ChatPacer
from claw.delivery.strangers import StrangerReplies
from claw.delivery.subjects import Subjects
from claw.store.store import Store
from claw.store.unsent import Kind, Lane, UnsentItem, lane_of

if TYPE_CHECKING:
    from claw.delivery.rationing import Rationing

MAX_UNSENT = 10_000  # past this the account takes no new message, which then waits at the IM
# Tries, over some ten minutes, at an item that meets an unknown status or a bug; it then counts as refused.
# Removing a preview gets as many, and the preview then stays in the chat.
MAX_FAILURES = 20
# Seconds between looks at the reply windows. They go by the wall clock, which a timer does not follow.
LOOK_AT_WINDOWS = 15.0


class Outbox:
    """One account's sends: `post` is durable, `send` is revocable, and with `show` the latest wins."""

    def __init__(
        self,
        account: str,
        link: Link,
        store: Store,
        explain_refusal: ExplainRefusal,
        long_texts: LongTexts | None = None,
    ) -> None:
        """Without `long_texts`, or a link that has `private_files`, no text goes as a file."""
        self.abilities = link.abilities
        self.subjects = Subjects()
        self._account = account
        self._link = link
        self._store = store
        self._account_pacer = AccountPacer(link.abilities.sends_per_second)
        self._chat_pacer = ChatPacer(link.abilities)
        self._nursery: trio.Nursery | None = None  # set while the link is connected
        self._changed = trio.lowlevel.ParkingLot()  # the callers of `_wait_until`, woken at each change

        self._durable = DurableQueue(link, store, explain_refusal, long_texts)
        self._lanes = Lanes()
        self._headings = Recent[tuple[ChatKey, MessageRef | None, str], str]()  # see `add_heading`

        self._ephemeral = EphemeralQueue()
        self._showing: set[ChatKey] = set()  # the chats whose task for ephemeral items runs
        self._removing: set[ChatKey] = set()  # those of them that may have a preview to remove
        # An entry for each message whose preview may be in its chat: how often removing that has failed.
        self._previews = Recent[tuple[ChatKey, str], int]()
        self._current = CurrentPreviews(link.abilities.private_preview_repeat)

        self._to_strangers = StrangerReplies(self._account_pacer, self._chat_pacer, self._hand_over)

        self.rationing: Rationing | None = None  # for a link that has a `Ration`
        if link.abilities.ration:
            from claw.delivery import rationing  # most claws never need it

            self.rationing = rationing.Rationing(
                link, store, long_texts.language_of if long_texts else lambda _: "en"
            )

    def use(self, link: Link) -> None:
        """Send through another link of the same account. Call it between two connections."""
        self._link, self.abilities = link, link.abilities
        self._durable.use(link)
        if self.rationing:
            self.rationing.link = link

    def post(self, chat: ChatKey, item: Durable, kind: Kind = Kind.ANSWER, about: str | None = None) -> None:
        """Store the item until it is confirmed. Inside a transaction, it goes only if that commits.

        `about` is the id of a message, for a notice that `drop_notices` may drop.
        """
        if isinstance(item, Ended) and self.abilities.edits_previews:
            self._remove_preview(chat, item)
            return
        if isinstance(item, Settled) and item.optional and self.abilities.chat_gap:
            self._ephemeral.add(chat, item)  # on spare rate, since a `/stop` can settle twenty at once
            self._start_showing(chat)
            return
        if self.abilities.threads_replies:
            item = self.subjects.with_subject(chat, item)
        self._durable.add(chat, item, kind, about)
        self._ephemeral.drop(chat, Typing())
        self._to_strangers.drop(chat)  # it has paired, so a hint would only confuse
        if isinstance(item, Ended):
            self._ephemeral.end_previews(chat, item.ref)
        self._start_draining(chat, lane := lane_of(kind))
        if state := self._lanes.running.get((chat, lane)):
            state.rests_first |= isinstance(item, Text) and len(item.markdown) > HUGE_TEXT

    def add_heading(self, chat: ChatKey, item: Text | Question, heading: str) -> None:
        """Put a line above a short item when it is sent. The line is never stored, so a restart loses it."""
        self._headings[chat, item.reply_to, item.markdown] = heading

    def drop_notices(self, chat: ChatKey, about: str) -> bool:
        """Drop the unsent notices that were posted as being about this message. False if there were none."""
        if dropped := self._store.unsent.remove_about(chat, about):
            self._note_change(chat)
        return dropped

    def pause_flood(self, chat: ChatKey) -> bool:
        """Pause the chat's long texts, and its asides if they have piled up. False if that is nothing."""
        if paused := self._store.unsent.pause(chat, max_asides=MAX_MESSAGES):
            self._note_change(chat)
        return paused

    def resume_flood(self, chat: ChatKey) -> bool:
        """Undo the chat's latest `pause_flood`. False if nothing of it is kept."""
        if resumed := self._store.unsent.resume(chat):
            self._start_draining(chat, "normal")
        return resumed

    def release_held(self, chat: ChatKey) -> None:
        """Look again at what the chat holds, since a message there has arrived or ended."""
        if self.rationing:
            self._start_draining(chat, "normal")
            self._start_draining(chat, "urgent")

    async def send(self, chat: ChatKey, item: Outbound) -> None:
        """Return once the item is confirmed, or raise `SendRefused`. Cancel it, and it is gone."""
        await self._send(chat, None, item)

    def show(self, chat: ChatKey, item: Ephemeral) -> None:
        """Send the item if there is rate to spare, unless a newer one of its kind comes first."""
        if isinstance(item, Typing) and self.rationing and self.rationing.is_closed(chat):
            return  # the service would refuse it, and might prolong its block
        if not (isinstance(item, Progress) and self.abilities.edits_previews):
            self._ephemeral.add(chat, item)
        elif (item.text or item.steps or item.todos) and self._ephemeral.add(chat, item):
            self._previews[chat, item.ref.id] = 0
            self._current.note(chat, item)
        else:
            return
        self._start_showing(chat)

    def forget(self, chat: ChatKey, item: Ephemeral) -> None:
        """Drop the unsent item of this kind, if there is one."""
        self._ephemeral.drop(chat, item)
        if isinstance(item, Progress):
            self._current.stop_repeating(chat, item.ref)

    def tell_stranger(self, chat: ChatKey, text: str) -> None:
        """Send a short text when no user needs the rate. It is not stored, so a rollback does not undo it."""
        self._to_strangers.add(chat, with_key(Text(text), self.abilities))

    async def wait_for_room(self) -> None:
        """Return once the account has fewer than `MAX_UNSENT` unconfirmed items."""
        await self._wait_until(lambda: self._store.unsent.has_fewer(self._account, than=MAX_UNSENT))

    async def wait_until_flushed(self) -> None:
        """Return when nothing more can be sent: all is confirmed, or the link is down."""
        await self._wait_until(lambda: not self._lanes.running and not self._removing)

    async def serve(self) -> None:
        """Send for as long as one connection lasts. Cancelling it leaves unconfirmed items in the store."""
        async with trio.open_nursery() as self._nursery:
            try:
                self._changed.unpark_all()
                for chat, lane in await self._store.retry(partial(self._store.unsent.lanes, self._account)):
                    self._start_draining(chat, lane)
                for chat in self._ephemeral.chats():
                    self._start_showing(chat)
                if self.abilities.private_preview_repeat:
                    self._nursery.start_soon(self._current.keep_repeating, self.show)
                if self.rationing:
                    self._nursery.start_soon(self._keep_warning, self.rationing)
                await self._to_strangers.serve()
            finally:
                self._nursery = None

    async def _keep_warning(self, rationing: "Rationing") -> NoReturn:
        """Tell each chat with a task when its reply window is about to close."""
        while True:
            await trio.sleep(LOOK_AT_WINDOWS)
            for chat in await self._store.retry(partial(rationing.post_warnings, self._account)):
                self._start_draining(chat, "urgent")

    async def _wait_until(self, holds: Callable[[], bool]) -> None:
        while not holds():
            await self._changed.park()

    # One message on its way to the link.

    async def _send(self, chat: ChatKey, lane: Lane | None, item: Outbound) -> None:
        """Send an item in its lane, if it is stored. Raises `SendRefused`, or in a lane `RowsChanged`."""
        if isinstance(item, Text | Question) and item.reply_to:
            heading = self._headings.get((chat, item.reply_to, item.markdown))
            item = replace(item, markdown=f"{heading}\n\n{item.markdown}") if heading else item
        for piece in await self._send_with_retries(chat, lane, with_key(item, self.abilities)) or ():
            await self._send_with_retries(chat, lane, piece)

    async def _send_with_retries(
        self, chat: ChatKey, lane: Lane | None, item: Outbound
    ) -> Sequence[Slice] | None:
        backoff, failures = Backoff(), 0
        while True:
            await self._wait_for_turn(chat, lane, item)
            try:
                if self.rationing and lane and (row := self._lanes.running[chat, lane].row):
                    return await self.rationing.send(chat, row, item, self._hand_over)
                with self.rationing.counting_in_memory(chat) if self.rationing else nullcontext():
                    return await self._hand_over(chat, item)
            except SendHeld as held:  # of an item that is not stored, and so cannot be held
                raise SendRefused(held.code) from None
            except SendLater as later:
                log.debug("send put off", account=self._account, chat=chat.tag, code=later.code)
                code, delay = later.code, later.after
                # An outage or a rate limit always passes, but a network may be too poor for a file for good.
                failures += delay is None and (bool(code) or isinstance(item, File))
            except (SendRefused, RowsChanged):
                raise
            except Exception:
                log.exception("send failed", account=self._account, chat=chat.tag)
                code, delay, failures = 0, None, failures + 1
            if failures == MAX_FAILURES:
                raise SendRefused(code)
            if delay is None:  # otherwise the chat's pacer does the waiting
                with trio.move_on_after(backoff.next_delay()):
                    await self._wait_until(lambda: self._is_in_doubt(chat, lane, item))

    async def _wait_for_turn(self, chat: ChatKey, lane: Lane | None, item: Outbound) -> None:
        """Return when the link is connected, the lane has the right of way, and both pacers allow a send."""

        def may_go() -> bool:
            if self._is_in_doubt(chat, lane, item):
                raise RowsChanged
            return self._nursery is not None and (lane is None or self._lanes.has_right_of_way(chat, lane))

        is_bulk = lane == "normal" and (isinstance(item, Slice) or self._lanes.running[chat, lane].is_long)
        while True:
            if lane == "urgent" and not may_go():  # in each round, since `/more` puts rows ahead of it
                with trio.move_on_after(OVERTAKE_AFTER) as patience:
                    await self._wait_until(may_go)
                self._lanes.running[chat, lane].overtakes = patience.cancelled_caught
            await self._wait_until(may_go)
            await self._chat_pacer.wait(chat)
            if may_go() and self._chat_pacer.is_free(chat):
                await (self._account_pacer.take_bulk() if is_bulk else self._account_pacer.take())
                # Meanwhile another topic or lane may have gone first, or the chat may have been throttled.
                if may_go() and self._chat_pacer.is_free(chat):
                    return

    def _is_in_doubt(self, chat: ChatKey, lane: Lane | None, item: Outbound) -> bool:
        """Whether the item's row may have been paused or dropped. What is partly sent is finished anyway."""
        return (
            lane is not None
            and isinstance(item, Text | File | Question)
            and self._lanes.running[chat, lane].rows_changed
        )

    async def _hand_over(self, chat: ChatKey, item: Outbound) -> Sequence[Slice] | None:
        """Give the item to the link once, and keep the chat's pacer informed."""
        if not isinstance(item, Typing | Receipt):  # they are not messages
            self._chat_pacer.count(chat)
        try:
            return await self._link.send(chat, item)
        except SendLater as later:
            if later.after is not None:
                self._chat_pacer.pause(chat, later.after)
            raise

    # Each chat's tasks for durable items.

    def _start_draining(self, chat: ChatKey, lane: Lane) -> None:
        if self._nursery is not None and (chat, lane) not in self._lanes.running:
            self._lanes.running[chat, lane] = LaneState()
            self._nursery.start_soon(self._drain, chat, lane)

    async def _drain(self, chat: ChatKey, lane: Lane) -> None:
        """One row at a time keeps them in order, and gives the lane one place in the pacer's queue."""
        state, send = self._lanes.running[chat, lane], partial(self._send, chat, lane)
        try:
            if state.rests_first:  # or other chats would wait for its reading as well as its writing
                await trio.sleep(REST)
            while row := await self._next_row(chat, lane):
                state.row, state.rows_changed = row, False
                self._changed.unpark_all()
                with suppress(RowsChanged):
                    await self._durable.advance(chat, row, send)
        finally:
            del self._lanes.running[chat, lane]
            self._changed.unpark_all()

    async def _next_row(self, chat: ChatKey, lane: Lane) -> UnsentItem | None:
        oldest = await self._store.retry(partial(self._durable.next_row, chat, lane))
        return await self.rationing.next_row(chat, lane) if self.rationing else oldest

    def _note_change(self, chat: ChatKey) -> None:
        """Make the normal lane read its row again. The transaction that changed it may yet be rolled back."""
        if state := self._lanes.running.get((chat, "normal")):
            state.rows_changed = True
            self._changed.unpark_all()

    # Each chat's task for ephemeral items.

    def _remove_preview(self, chat: ChatKey, ended: Ended) -> None:
        """The removal is not stored, since the link forgets its previews at a restart."""
        self._ephemeral.end_previews(chat, ended.ref)
        self._current.end(chat, ended.ref)
        if (chat, ended.ref.id) in self._previews:
            self._ephemeral.add(chat, ended)
            self._start_showing(chat)
            if chat in self._showing:
                self._removing.add(chat)

    def _start_showing(self, chat: ChatKey) -> None:
        if self._nursery is not None and chat not in self._showing:
            self._showing.add(chat)
            self._nursery.start_soon(self._show_all, chat)

    async def _show_all(self, chat: ChatKey) -> None:
        def is_answered() -> bool:  # a preview that is a message of its own stays until the answer is there
            return not self.abilities.edits_previews or not self._lanes.are_busy(chat)

        def may_go() -> bool:
            return self._ephemeral.has(chat) and is_answered() and self._chat_pacer.is_free(chat, spare=True)

        try:
            while self._ephemeral.has(chat):
                await self._wait_until(is_answered)
                await self._chat_pacer.wait(chat, spare=True)
                if not may_go():
                    continue
                await self._account_pacer.take_spare()
                if may_go():  # an answer may have overtaken it
                    await self._show_next(chat)
        finally:
            self._showing.remove(chat)
            if chat in self._removing:
                self._removing.remove(chat)
                self._changed.unpark_all()

    async def _show_next(self, chat: ChatKey) -> None:
        try:
            with self._ephemeral.take(chat) as (item, slices):
                slices.extend(await self._hand_over(chat, item) or ())
        except (SendLater, SendRefused) as error:
            log.debug("ephemeral send skipped", account=self._account, chat=chat.tag, code=error.code)
            if isinstance(error, SendLater) and isinstance(item, Ended):
                await self._retry_removal(chat, item)
            elif isinstance(error, SendRefused) and isinstance(item, Progress):
                self._current.stop_repeating(chat, item.ref)
        except Exception:
            log.exception("ephemeral send failed", account=self._account, chat=chat.tag)

    async def _retry_removal(self, chat: ChatKey, ended: Ended) -> None:
        failures = self._previews.get((chat, ended.ref.id), 0) + 1
        if failures < MAX_FAILURES:
            self._previews[chat, ended.ref.id] = failures
            self._ephemeral.add(chat, ended)
            await trio.sleep(failures)
