"""The part of the outbox for a link with a `Ration`. It counts each chat's sends, and holds what cannot go.

A held item is an ordinary row that no task is working on. So it is never retried, and it outlasts a restart.
A send is counted on disk before it begins, and is given back only if it surely did not arrive.
"""

import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import trio
from msgspec.structs import replace

from claw.core.inbound import Event
from claw.core.keys import ChatKey
from claw.core.link import KnowsReplyWindows, Link, Ration, SendHeld, SendLater, SendRefused
from claw.core.log import log
from claw.core.outbound import Outbound, Question, Slice, Text
from claw.core.recent import Recent
from claw.delivery import ration_rules as rules
from claw.delivery.durable import with_key
from claw.delivery.lanes import RowsChanged
from claw.delivery.offload import try_in_place
from claw.store.database import StoreError
from claw.store.store import Store
from claw.store.unsent import Kind, Lane, UnsentItem, Which, lane_of
from claw.texts import Language, Phrase, Say, paragraphs

LOOK_AHEAD = 30  # rows of a lane that are read to choose the next
LATE = 300.0  # seconds after which a text says when it was written
_WARNING = "ration.warning"  # what the warning is `about`, so that it can be dropped once it is stale
_LANES: tuple[Lane, ...] = ("normal", "urgent")
_ESSENTIAL: Which = "no_asides_or_files"

HandOver = Callable[[ChatKey, Outbound], Awaitable[Sequence[Slice] | None]]


class _Spending(NamedTuple):
    """One send that has been counted."""

    item: Outbound
    at: float
    heard_at: float  # names the ration that it was taken from
    is_stand_in: bool  # it only asks the user to write, and the row's own item stays held


@dataclass
class _Uncounted:
    """The notices that a chat got while the store failed. They answer a message that is not recorded yet."""

    since: float  # when the first was tried
    sends: list[float] = field(default_factory=list)
    is_refused: bool = False
    message_id: str = ""  # of the message from whose ration they were taken, once that has happened


class Rationing:
    """The rations of one account's chats. A topic counts as a chat. Its plain methods raise `StoreError`."""

    def __init__(self, link: Link, store: Store, language_of: Callable[[ChatKey], Language]) -> None:
        self.link = link
        self._store = store
        self._language_of = language_of
        self._missed_question = Recent[tuple[ChatKey, str], None]()  # messages that came ahead of one
        self._handed_over = Recent[ChatKey, int]()  # the row of a question that may have arrived
        self._overtaken = Recent[ChatKey, int]()  # the furthest place that has gone out of order
        self._uncounted = Recent[ChatKey, _Uncounted]()

    def left(self, chat: ChatKey) -> float:
        if (uncounted := self._uncounted.get(chat)) and uncounted.is_refused and not uncounted.message_id:
            return 0
        return rules.sends_left(self._ration(chat), self._store.rations.used(chat), time.time())

    def is_closed(self, chat: ChatKey) -> bool:
        """Whether nothing can be sent now. No, if the store cannot tell."""
        with suppress(StoreError):
            return not self.left(chat)
        return False

    def window(self, chat: ChatKey) -> float | None:
        return self._ration(chat).window

    def _ration(self, chat: ChatKey) -> Ration:
        ration = self.link.abilities.ration or Ration()
        if isinstance(self.link, KnowsReplyWindows):
            return replace(ration, window=self.link.reply_window(chat))
        return ration

    def _is_busy(self, chat: ChatKey) -> bool:
        return bool(self._store.messages.unfinished(chat))

    def _say(self, chat: ChatKey, phrase: Phrase, **values: object) -> str:
        return phrase.text(self._language_of(chat), **values)

    # A message from the chat.

    def awaits_any_word(self, chat: ChatKey) -> bool:
        """Whether the chat has been asked to write, or something essential is held for it."""
        if self._store.rations.used(chat).is_invited:
            return True
        # While the last send is on its way, its row is still there, but nothing is held yet.
        is_holding = bool(self._store.rations.held_in(chat))
        return is_holding and any(self._store.unsent.skim(chat, lane, 1, _ESSENTIAL) for lane in _LANES)

    def renew(self, event: Event) -> None:
        """Call it in the transaction that records the event, so that a repeat renews nothing."""
        chat = event.chat
        questions = self._store.unsent.skim(chat, "normal", 2, "questions")
        if any(row.number != self._handed_over.get(chat) for row in questions):
            self._missed_question[chat, event.ref.id] = None
        used, now = self._store.rations.used(chat), time.time()
        uncounted = self._uncounted.get(chat)
        if uncounted and uncounted.message_id in ("", event.ref.id):  # its transaction may be tried again
            uncounted.message_id = event.ref.id
            # Its age leaves out the time for which it waited for the store.
            used = rules.renewed(used, max(event.age, now - uncounted.since), now)
            used = replace(used, sends=(*uncounted.sends, *used.sends), is_refused=uncounted.is_refused)
        else:
            self._uncounted.pop(chat, None)
            used = rules.renewed(used, event.age, now)
        self._store.rations.save(chat, used)
        self._store.unsent.remove_about(chat, _WARNING)

    def missed_question(self, chat: ChatKey, message_id: str) -> bool:
        return (chat, message_id) in self._missed_question

    @contextmanager
    def counting_in_memory(self, chat: ChatKey) -> Iterator[None]:
        """Around one try at an item that is not stored. `renew` takes it from the next message's ration."""
        uncounted = self._uncounted.get(chat)
        if uncounted is None or uncounted.message_id:
            uncounted = self._uncounted[chat] = _Uncounted(time.time())
        uncounted.sends.append(time.time())
        try:
            yield
        except SendLater as later:
            uncounted.is_refused |= isinstance(later, SendHeld)
            if later.is_unsent:
                uncounted.sends.pop()
            raise

    def post_warnings(self, account: str) -> list[ChatKey]:
        """Store a warning for each busy chat whose window is about to close, and return those chats."""
        rations, now = self._store.rations, time.time()
        busy = {each.chat for each in self._store.messages.unfinished() if each.chat.account == account}
        due = [chat for chat in busy if rules.needs_warning(self._ration(chat), rations.used(chat), now)]
        if due:
            with self._store.transaction():
                for chat in due:
                    rations.save(chat, replace(rations.used(chat), is_warned=True, is_invited=True))
                    warning = with_key(Text(self._say(chat, Say.WINDOW_CLOSING)), self.link.abilities)
                    self._store.unsent.add(chat, warning, Kind.URGENT, _WARNING)
        return due

    # Choosing a row.

    async def next_row(self, chat: ChatKey, lane: Lane) -> UnsentItem | None:
        """The row that may go now, if any. No checkpoint follows the choice."""
        if lane == "normal":
            self._handed_over.pop(chat, None)  # a later row may get the same number
        while await self._store.retry(partial(self._join_two, chat, lane)):
            await trio.lowlevel.checkpoint()
        return await self._store.retry(partial(self._choose_or_hold, chat, lane))

    def _choose_or_hold(self, chat: ChatKey, lane: Lane) -> UnsentItem | None:
        """It also records whether the chat's items are held, for other processes to read."""
        chosen = {each: self._choose(chat, each) for each in _LANES}
        is_holding = not any(chosen.values()) and any(
            self._store.unsent.skim(chat, each, 1) for each in _LANES
        )
        if self._store.rations.set_holding(chat, is_holding) and is_holding:
            log.info("replies held", account=chat.account, chat=chat.tag)
        row = chosen[lane]
        return self._store.unsent.find(row.number) if row else None

    def _rows(self, chat: ChatKey, lane: Lane) -> list[UnsentItem]:
        """The first rows, and the first essential ones, however many extras are ahead of those."""
        skim = partial(self._store.unsent.skim, chat, lane, LOOK_AHEAD)
        rows = skim()
        if len(rows) == LOOK_AHEAD:
            known = {row.number for row in rows}
            rows += [row for row in skim(_ESSENTIAL) if row.number not in known]
        return rows

    def _choose(self, chat: ChatKey, lane: Lane) -> UnsentItem | None:
        return rules.next_to_send(self.left(chat), self._rows(chat, lane), is_busy=self._is_busy(chat))

    def _join_two(self, chat: ChatKey, lane: Lane) -> bool:
        """Make one text of the next two, if there are more rows than sends. False if that is not done."""
        rows, left, is_busy = self._rows(chat, lane)[:LOOK_AHEAD], self.left(chat), self._is_busy(chat)
        if len(rows) < 2 or not left or len(rows) <= rules.spare(left, rows, is_busy=is_busy):
            return False
        first, second = rows[:2]
        if not (isinstance(first.item, Text) and isinstance(second.item, Text)):
            return False
        if first.kind != second.kind or first.kind is Kind.WHOLE or first.about or second.about:
            return False  # a question stands alone, and a notice must stay droppable
        if first.place == second.place:
            return False  # two parts of one text, which was cut for a reason
        joined = f"{first.item.markdown}\n\n---\n\n{self._dated(chat, second, second.item.markdown)}"
        if not self._fits(paragraphs(self._dated(chat, first, joined), self._say(chat, Say.WRITE_FOR_MORE))):
            return False
        text = with_key(replace(first.item, markdown=joined, key=""), self.link.abilities)
        with self._store.transaction():
            self._store.unsent.remove(second)
            self._store.unsent.replace(chat, first, [text], first.kind)
        return True

    def _fits(self, markdown: str) -> bool:
        return len(try_in_place(self.link.split, markdown) or ()) == 1

    def _dated(self, chat: ChatKey, row: UnsentItem, markdown: str) -> str:
        """A text that comes late, or after a later one, says when it was written."""
        if time.time() - row.since < LATE and row.place >= self._overtaken.get(chat, 0):
            return markdown
        when = time.strftime("%m-%d %H:%M", time.localtime(row.since))
        return paragraphs(self._say(chat, Say.HELD_SINCE, time=when), markdown)

    # Sending it.

    async def send(
        self, chat: ChatKey, row: UnsentItem, item: Outbound, hand_over: HandOver
    ) -> Sequence[Slice] | None:
        """Try once. Raises what `hand_over` does, or `RowsChanged` if the row has to stay for now."""
        spending = await self._store.retry(partial(self._spend, chat, row, item))
        if _may_be_question(row) and not spending.is_stand_in:
            self._handed_over[chat] = row.number  # its answer can overtake the confirmation
        try:
            rest = await hand_over(chat, spending.item)
        except SendHeld:
            await self._store.retry(partial(self._give_back, chat, spending, is_refused=True))
            raise RowsChanged from None
        except SendLater as later:
            if later.is_unsent:
                await self._store.retry(partial(self._give_back, chat, spending, is_refused=False))
            raise
        except SendRefused:
            if not spending.is_stand_in:  # whose refusal must not cost the row its item
                await self._store.retry(partial(self._give_back, chat, spending, is_refused=False))
                raise
        if spending.is_stand_in:
            raise RowsChanged
        return rest

    def _spend(self, chat: ChatKey, row: UnsentItem, item: Outbound) -> _Spending:
        """Since the row was chosen, the other lane or earlier tries may have used what was left."""
        rows, left, is_busy = self._rows(chat, lane_of(row.kind)), self.left(chat), self._is_busy(chat)
        chosen = rules.next_to_send(left, rows, is_busy=is_busy)
        if chosen is None or (rules.is_extra(row) and chosen.number != row.number):
            raise RowsChanged
        used, now = self._store.rations.used(chat), time.time()
        if isinstance(item, Text) and self._fits(dated := self._dated(chat, row, item.markdown)):
            item = replace(item, markdown=dated)
        # A question needs no request to write, since its answer is a message too.
        is_question = (
            is_busy and _may_be_question(row) and sum(not rules.is_extra(each) for each in rows) == 1
        )
        asks_to_write, is_stand_in = left == 1 and bool(used.sends) and not is_question, False
        if asks_to_write:
            request = self._say(chat, Say.WRITE_FOR_MORE)
            if isinstance(item, Text) and self._fits(ended := paragraphs(item.markdown, request)):
                item = replace(item, markdown=ended)
            else:
                item, is_stand_in = with_key(Text(request), self.link.abilities), True
        sends = (*used.sends, now) if self._ration(chat).messages else ()
        # After a question, or after the result that a warning was about, a word is meant as usual.
        is_invited = asks_to_write or (used.is_invited and is_busy and not is_question)
        if (spent := replace(used, sends=sends, is_invited=is_invited)) != used:
            self._store.rations.save(chat, spent)
        if rows[0].place < row.place:
            self._overtaken[chat] = row.place
        return _Spending(item, now, used.heard_at, is_stand_in)

    def _give_back(self, chat: ChatKey, spending: _Spending, *, is_refused: bool) -> None:
        self._handed_over.pop(chat, None)
        used = self._store.rations.used(chat)
        sends = list(used.sends)
        if spending.at in sends:
            sends.remove(spending.at)
        # A message that has come meanwhile has lifted the refusal.
        is_refused = used.is_refused or (is_refused and used.heard_at == spending.heard_at)
        self._store.rations.save(chat, replace(used, sends=tuple(sends), is_refused=is_refused))


def _may_be_question(row: UnsentItem) -> bool:
    return row.kind is Kind.WHOLE and isinstance(row.item, Text | Question)
