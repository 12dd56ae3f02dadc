"""The actor between the links and the conversations or discussions."""

from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import trio
from msgspec import Struct

from claw.chat.approvals import take_down
from claw.chat.chat import Chat, Services, Work
from claw.chat.commands.table import is_stop
from claw.chat.conversation import Conversation
from claw.chat.gate import Gate, is_for_us, worth_holding
from claw.chat.roundtable.checkpoints import recover
from claw.core.discussions import Discussions
from claw.core.inbound import Frame, Inbound, Message
from claw.core.keys import ChatKey
from claw.core.link import SendRefused
from claw.core.log import log
from claw.core.outbound import Ending, Text
from claw.store.database import RETRY_EVERY, StoreError, persist
from claw.texts import Phrase, Say

MAILBOX = 256  # of reports and unrecorded stops. Past it a sender waits, briefly


class _Unrecorded(Struct, frozen=True):
    """A `/stop` that must not wait for the store."""

    stop: Message


class _Idle(Struct, frozen=True):
    """A conversation has had nothing to do since its `received`-th message."""

    chat: ChatKey
    received: int


class _Crashed(Struct, frozen=True):
    chat: ChatKey


_Letter = _Unrecorded | _Idle | _Crashed


@dataclass
class _Resident:
    conversation: Conversation
    delivered: int = 0


class Router:
    def __init__(self, services: Services, discussions: Discussions) -> None:
        self._services = services
        self._discussions = discussions
        self._gate = Gate()
        self._residents: dict[ChatKey, _Resident] = {}  # the allowed chats that were active lately
        self._untold: dict[ChatKey, tuple[Ending, Phrase]] = {}  # notices that the store has yet to take
        self._warned: set[tuple[ChatKey, Phrase]] = set()  # of the store's present failure
        self._nursery: trio.Nursery | None = None  # set while it takes messages
        self._opened = trio.Event()
        self._mailbox, self._inbox = trio.open_memory_channel[_Letter](MAILBOX)

    @property
    def conversations(self) -> int:
        return len(self._residents)

    @property
    def queued(self) -> int:
        """Messages that wait, behind their chat's turn or for a slot. An idle claw reads no disk for this."""
        if self._residents:
            with suppress(StoreError):
                return self._services.store.messages.count_queued()
        return 0

    async def route(self, event: Inbound) -> None:
        """Return once the event is on disk, however long the store fails. After shutdown, never return."""
        if await self._offer(event):
            return
        chat, say = Chat(event.chat, self._services), None
        with suppress(StoreError):
            if not worth_holding(chat, event):
                return
            if isinstance(event, Message) and is_for_us(chat, event):
                say = Say.CANNOT_RECORD
                if is_stop(event) and event.age <= chat.settings.max_message_age:
                    say = Say.STOPPING_UNRECORDED
                    await self._mailbox.send(_Unrecorded(event))
        async with trio.open_nursery() as nursery:
            if say and (chat.key, say) not in self._warned:
                nursery.start_soon(self._warn, chat, say)
            while True:
                await trio.sleep(RETRY_EVERY)
                if await self._offer(event):
                    break
            nursery.cancel_scope.cancel()  # a warning that is still unsent is no longer true

    async def _offer(self, event: Inbound) -> bool:
        """False if the store failed."""
        await trio.lowlevel.checkpoint_if_cancelled()
        while self._nursery is None:
            await self._opened.wait()
        try:
            self._admit(event, self._nursery)
        except StoreError:
            return False
        if self._services.store.database.trouble is None:
            self._warned.clear()
        await trio.lowlevel.cancel_shielded_checkpoint()  # or a burst would outrun its conversation
        return True

    def _admit(self, event: Inbound, nursery: trio.Nursery) -> None:
        """It never waits, so it can run in the link's task."""
        chat = Chat(event.chat, self._services)
        self._tell(chat.key)  # or the notice would cover this message too
        work = self._gate.admit(chat, event)
        if isinstance(work, Frame):
            trusted = chat.roster.is_coordinator(work.ref.sender)
            self._discussions.deliver_nowait(work, from_coordinator=trusted)
        elif work:
            self._deliver(chat, work, nursery)

    async def _warn(self, chat: Chat, say: Phrase) -> None:
        with suppress(SendRefused, StoreError):
            await chat.outbox.send(chat.key, Text(chat.words(say)))
        self._warned.add((chat.key, say))

    def catch_up(self, account: str) -> None:
        """End what a crash left open in an account that came after the start. Raises `StoreError`."""
        self._deny_old_questions({account})
        for key in self._unfinished_chats({account}):
            self._end_unfinished(key, "unknown", Say.RESTARTED)

    async def serve(self) -> None:
        """Route until cancelled, which stops every turn. Either way round, chats hear what was cut short."""
        accounts = self._services.outboxes  # the chats of any other account are told when it is back
        try:
            async with trio.open_nursery() as nursery:
                await persist(partial(self._deny_old_questions, accounts))
                for key in await persist(partial(self._unfinished_chats, accounts)):
                    self._owe_notice(key, "unknown", Say.RESTARTED, nursery)
                nursery.start_soon(self._services.slow_turns.serve)
                await self._take_messages(nursery)
        finally:
            self._residents.clear()
            try:
                for key in self._unfinished_chats(accounts):
                    notice = self._untold.get(key, ("stopped", Say.SHUT_DOWN))
                    self._end_unfinished(key, *notice)
            except StoreError:
                log.error("the store failed, so chats hear of their unfinished messages at the next start")

    async def _take_messages(self, nursery: trio.Nursery) -> None:
        self._nursery = nursery
        self._opened.set()
        try:
            async for letter in self._inbox:
                self._read(letter, nursery)
        finally:
            self._nursery, self._opened = None, trio.Event()

    def _read(self, letter: _Letter, nursery: trio.Nursery) -> None:
        match letter:
            case _Unrecorded(stop):
                if stop.chat in self._residents:
                    with suppress(StoreError):
                        self._deliver(Chat(stop.chat, self._services), stop, nursery)
            case _Idle(key, received):
                # A message that crossed the report in the post keeps the conversation alive.
                if (resident := self._residents.get(key)) and resident.delivered == received:
                    self._residents.pop(key).conversation.retire()
            case _Crashed(key):
                del self._residents[key]
                self._owe_notice(key, "failed", Say.CRASHED, nursery)

    def _owe_notice(self, key: ChatKey, ending: Ending, why: Phrase, nursery: trio.Nursery) -> None:
        self._untold[key] = ending, why
        try:
            self._tell(key)
        except StoreError:
            nursery.start_soon(persist, partial(self._tell, key))

    def _tell(self, key: ChatKey) -> None:
        if key in self._untold:
            self._end_unfinished(key, *self._untold[key])
            del self._untold[key]

    def _end_unfinished(self, key: ChatKey, ending: Ending, why: Phrase) -> None:
        chat = Chat(key, self._services)
        with chat.store.transaction():
            chat.end_unfinished(ending, why)
            recover(chat)

    def _deliver(self, chat: Chat, work: Work, nursery: trio.Nursery) -> None:
        if (resident := self._residents.get(chat.key)) is None:
            resident = self._residents[chat.key] = _Resident(Conversation(chat))
            nursery.start_soon(self._host, chat.key, resident.conversation)
        try:
            resident.conversation.deliver_nowait(work)
            resident.delivered += 1
        except trio.WouldBlock:
            chat.end(work, "refused", chat.words(Say.QUEUE_FULL, limit=chat.settings.max_queued_per_chat))

    async def _host(self, key: ChatKey, conversation: Conversation) -> None:
        """A bug in a conversation ends that one alone."""
        try:
            await conversation.serve(lambda received: self._mailbox.send(_Idle(key, received)))
        except* Exception:  # also when it comes in one group with a shutdown's `Cancelled`
            log.exception("conversation failed", chat=key.tag)
            await self._mailbox.send(_Crashed(key))

    def _deny_old_questions(self, accounts: Container[str]) -> None:
        for key, question in self._services.store.questions.all():
            if key.account in accounts:
                take_down(Chat(key, self._services), question, Say.OUTCOME_RESTARTED)

    def _unfinished_chats(self, accounts: Container[str]) -> list[ChatKey]:
        keys = dict.fromkeys(message.chat for message in self._services.store.messages.unfinished())
        return [key for key in keys if key.account in accounts]
