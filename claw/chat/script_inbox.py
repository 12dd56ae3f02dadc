"""Taking the requests of scripts from the store, oldest first.

A send enters the outbox in the transaction that takes it. An ask is routed first and taken afterwards, and
the gate lets its id through only once. So a crash at any point neither loses nor doubles a request.
"""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NoReturn

import trio

from claw.chat.services import Services
from claw.config.settings import WEB
from claw.core.inbound import Message
from claw.core.keys import MessageRef
from claw.core.log import log
from claw.core.outbound import Text
from claw.core.triggers import Triggered
from claw.delivery.durable import delete_copy
from claw.delivery.outbox import MAX_UNSENT
from claw.store.script_requests import Ask, Send, Waiting
from claw.triggers.addresses import SCRIPTS_TITLE, is_reachable


class ScriptInbox:
    """Posts or routes each request of a script. One for an account that is not served waits for it."""

    def __init__(self, services: Services, route: Callable[[Message], Awaitable[None]]) -> None:
        self._services = services
        self._store = services.store
        self._requests = services.store.script_requests
        self._route = route

    async def serve(self) -> NoReturn:
        while True:
            if waiting := await self._store.retry(self._oldest):
                await self._take(waiting)
                await trio.lowlevel.checkpoint()
            else:
                await self._requests.arrived.wait()

    def _oldest(self) -> Waiting | None:
        has_room = partial(self._store.unsent.has_fewer, than=MAX_UNSENT)
        return self._requests.oldest_waiting(filter(has_room, self._services.outboxes))

    async def _take(self, waiting: Waiting) -> None:
        retry = self._store.retry
        try:
            if message := await retry(partial(self._post_or_prepare, waiting), after=waiting.chat):
                await self._route(message)
                await retry(partial(self._requests.mark_taken, waiting.id))
        except Exception:
            if waiting.chat.account in self._services.outboxes:  # a bug, which must not hold up the rest
                log.exception("a script's request failed", chat=waiting.chat.tag)
                await retry(partial(self._drop, waiting))

    def _post_or_prepare(self, waiting: Waiting) -> Triggered | None:
        """Post a send, or return the message of an ask."""
        key, roster = waiting.chat, self._services.roster_of(waiting.chat.account)
        request = waiting.request if is_reachable(key, roster) else None
        if isinstance(request, Send):
            self._post(waiting, request)
        elif isinstance(request, Ask) and (owner := roster.owner):
            self._make_sure_of_chat(waiting)
            ref, age = MessageRef(waiting.id, owner, waiting.since), max(time.time() - waiting.since, 0)
            return Triggered(chat=key, ref=ref, age=age, text=request.text, trigger="script")
        else:
            self._drop(waiting)
        return None

    def _post(self, waiting: Waiting, send: Send) -> None:
        chat = self._services.chat(waiting.chat)
        # The page would take a text that is about nothing for a remark of the turn that runs there.
        about = MessageRef(waiting.id, "", waiting.since) if chat.key.account == WEB else None
        with self._store.transaction():
            if self._requests.mark_taken(waiting.id):
                self._make_sure_of_chat(waiting)
                if send.text:
                    chat.post_answer(Text(send.text, about))
                for file in send.files:
                    chat.post_answer(file)

    def _make_sure_of_chat(self, waiting: Waiting) -> None:
        if waiting.chat.account == WEB:  # it may be new, or have been deleted since
            self._store.web_chats.ensure(waiting.chat.peer, SCRIPTS_TITLE)

    def _drop(self, waiting: Waiting) -> None:
        """Its id is free again, since nothing was done under it."""
        self._requests.forget(waiting.id)
        log.warning("a script's request was dropped", account=waiting.chat.account, chat=waiting.chat.tag)
        for file in waiting.request.files if isinstance(waiting.request, Send) else ():
            delete_copy(file)
