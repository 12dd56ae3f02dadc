"""Retries that wait for their time, such as the reset of a rate limit.

A person asks for one with `/retry CODE later`. It is only a row in the store until it is due, so it holds
neither the chat nor a turn slot. Then a `/retry CODE` in that person's name passes the gate like any message.
Its id is made from that of their request, so the gate lets it through once, whenever claw crashes.
"""

import time
from collections import Counter
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NoReturn

import trio

from claw.chat.chat import Chat, clock
from claw.chat.services import Services
from claw.core.errors import ClawError
from claw.core.inbound import Message
from claw.core.keys import UNQUOTABLE, MessageRef
from claw.core.outbound import Text
from claw.store.due_retries import DueRetry
from claw.texts import Say, sentences

USUAL_WAIT = 900.0  # seconds, if the agent did not say when its limit resets
MAX_WAIT = 32 * 86400.0  # no plan's window is longer than a month
MAX_LATE = 86400.0  # a laptop may sleep through the time, but after a day the task may no longer be wanted
# Seconds between looks at the wall clock, which goes on while the machine sleeps, as Trio's does not.
# A retry runs one look after it is first seen to be due. By then the limit has surely reset, and after a
# restart or a sleep the links have had time to bring a /stop that was sent meanwhile.
LOOK_EVERY = 20.0
MAX_READS = 15  # tries at reading a task from a chat service that cannot be reached, one at each look


class Due(Message, frozen=True, kw_only=True):
    """The `/retry CODE` that claw sends for a person, once the time that they asked for has come."""


class RetryTimer:
    """Routes each retry when it is due. While none waits, it never wakes."""

    def __init__(self, services: Services, route: Callable[[Message], Awaitable[None]]) -> None:
        self._services = services
        self._store = services.store
        self._route = route

    async def serve(self) -> NoReturn:
        while True:
            looks = Counter[DueRetry]()  # at which each was due
            while waiting := await self._store.retry(self._waiting):
                looks = Counter({due: looks[due] + 1 for due in waiting if due.due_at <= time.time()})
                for due, count in looks.items():
                    if count > 1 and (await self._can_read(due) or count > MAX_READS):
                        await self._send(due)
                await trio.sleep(LOOK_EVERY)
            await self._store.due_retries.added.wait()

    def recover(self, account: str) -> None:
        """After a start, give up the retries whose words were only in memory, and tell their chats."""
        offers = self._services.offers
        for due in self._waiting():
            chat = self._services.chat(due.chat)
            if due.chat.account == account and not offers.has_words(chat, due.task):
                offers.discard(chat, due.task, self._services.files)
                chat.post_answer(Text(chat.text(Say.DUE_WORDS_LOST, time=clock(due.due_at)), due.task))
        self._store.due_retries.added.ring()

    def _waiting(self) -> list[DueRetry]:
        served = self._services.outboxes
        return [
            due for due in self._store.due_retries.all() if not due.is_sent and due.chat.account in served
        ]

    async def _can_read(self, due: DueRetry) -> bool:
        """Read the task ahead, since nobody is there to press again if the service is out of reach."""
        try:
            await self._services.offers.read_ahead(self._services.chat(due.chat), due.task)
        except ClawError:
            return False
        return True

    async def _send(self, due: DueRetry) -> None:
        if await self._store.retry(partial(self._is_still_wanted, due), after=due.chat):
            ref = MessageRef(_message_id(due), due.press.sender, time.time())
            await self._route(Due(chat=due.chat, ref=ref, text=f"/retry {due.task.code}", pressed=True))
            await self._store.retry(partial(self._store.due_retries.mark_sent, due))

    def _is_still_wanted(self, due: DueRetry) -> bool:
        """The gate would take someone who has lost access for a stranger, so that case ends here."""
        services, chat = self._services, self._services.chat(due.chat)
        if due not in self._waiting():
            return False
        if services.roster(chat).allows(due.press.sender):
            return True
        with self._store.transaction():
            services.offers.discard(chat, due.task, services.files)
            chat.post_answer(Text(not_run(chat, due, chat.text(Say.SENDER_REVOKED)), due.task))
        return False


def _message_id(due: DueRetry) -> str:
    """No link may take it for the id of a message that can be quoted: Telegram's have a hyphen."""
    return f"{UNQUOTABLE}due:{due.press.id.replace('-', '_')}"


def not_run(chat: Chat, due: DueRetry, why: str) -> str:
    return sentences(chat.text(Say.DUE_NOT_RUN, time=clock(due.due_at)), why)
