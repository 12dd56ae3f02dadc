"""The actor between the links and the conversations."""

from contextlib import suppress
from dataclasses import dataclass

import trio
from msgspec import Struct

from claw.chat.chat import Chat, Services
from claw.chat.conversation import Conversation
from claw.chat.gate import Gate, Work
from claw.chat.texts import Say
from claw.core.inbound import Inbound
from claw.core.keys import ChatKey
from claw.core.log import log
from claw.store.database import StoreError
from claw.store.messages import Ending

MAILBOX = 256  # senders wait past this, briefly: the router itself waits for nobody
RETRY_NOTICE = 5.0  # seconds between tries to store the notice of a crash


class _Arrival(Struct, frozen=True):
    event: Inbound
    outcome: trio.MemorySendChannel[Exception | None]


class _Idle(Struct, frozen=True):
    """A conversation has had nothing to do since its `received`-th message."""

    chat: ChatKey
    received: int


class _Crashed(Struct, frozen=True):
    chat: ChatKey


@dataclass
class _Resident:
    conversation: Conversation
    delivered: int = 0


class Router:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._gate = Gate()
        self._residents: dict[ChatKey, _Resident] = {}  # the allowed chats that were active lately
        self._untold: set[ChatKey] = set()  # crashed, and the store has not yet taken their notice
        self._mailbox, self._inbox = trio.open_memory_channel[_Arrival | _Idle | _Crashed](MAILBOX)

    @property
    def conversations(self) -> int:
        return len(self._residents)

    async def route(self, event: Inbound) -> None:
        """Return once the event is on disk, or raise why it is not. After shutdown this never returns."""
        outcome, answer = trio.open_memory_channel[Exception | None](1)
        await self._mailbox.send(_Arrival(event, outcome))
        if error := await answer.receive():
            raise error

    async def serve(self) -> None:
        """Route until cancelled, which stops every turn. Either way round, chats hear what was cut short."""
        self._end_unfinished("unknown", Say.RESTARTED)
        try:
            async with trio.open_nursery() as nursery:
                async for letter in self._inbox:
                    self._read(letter, nursery)
        finally:
            self._residents.clear()
            self._end_unfinished("stopped", Say.SHUT_DOWN)

    def _read(self, letter: _Arrival | _Idle | _Crashed, nursery: trio.Nursery) -> None:
        match letter:
            case _Arrival(event, outcome):
                try:
                    chat = Chat(event.chat, self._services)
                    self._tell_of_crash(chat.key)  # or the notice would cover this message too
                    if work := self._gate.admit(chat, event):
                        self._deliver(chat, work, nursery)
                except Exception as error:
                    outcome.send_nowait(error)
                else:
                    outcome.send_nowait(None)
            case _Idle(key, received):
                # A message that crossed the report in the post keeps the conversation alive.
                if (resident := self._residents.get(key)) and resident.delivered == received:
                    self._residents.pop(key).conversation.retire()
            case _Crashed(key):
                del self._residents[key]
                self._untold.add(key)
                nursery.start_soon(self._keep_telling_of_crash, key)

    def _tell_of_crash(self, key: ChatKey) -> None:
        if key in self._untold:
            Chat(key, self._services).end_unfinished("failed", Say.CRASHED)
            self._untold.remove(key)

    async def _keep_telling_of_crash(self, key: ChatKey) -> None:
        while key in self._untold:
            with suppress(StoreError):
                self._tell_of_crash(key)
                return
            await trio.sleep(RETRY_NOTICE)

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
        except Exception:
            log.exception("conversation failed", chat=key.tag)
            await self._mailbox.send(_Crashed(key))

    def _end_unfinished(self, ending: Ending, why: Say) -> None:
        for key in dict.fromkeys(message.chat for message in self._services.store.messages.unfinished()):
            if key.account in self._services.outboxes:  # any other is told when its account is back
                Chat(key, self._services).end_unfinished(ending, why)
