"""The actor that keeps one account connected, whatever its chat service."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Protocol

import trio
from msgspec import Struct

from claw.core.errors import ungrouped
from claw.core.inbound import Inbound
from claw.core.keys import ChatKey
from claw.core.link import Link, LinkDown, LinkError, LinkStopped
from claw.core.log import Public, log
from claw.core.mailbox import Mailbox, MailboxClosed, Reply
from claw.core.supervision import Backoff
from claw.delivery.outbox import Outbox
from claw.store.store import Store
from claw.texts import Phrase

CONNECTING = "connecting"  # the trouble of a link whose first try is not over
FAILED = "The link failed unexpectedly; the log says where."
_FAILED = Phrase(FAILED, "连接意外出错，claw 会自动重试。详情见日志。")
MAILBOX_SIZE = 64  # past this a sender waits, but only for moments, since the loop itself never does

Route = Callable[[Inbound], Awaitable[None]]


class Routes(Protocol):
    """The router, as a link's actor sees it. Its methods back those of a `Port`."""

    async def route(self, event: Inbound) -> None: ...

    def allows(self, account: str, user: str) -> bool: ...

    def listens(self, chat: ChatKey) -> bool: ...

    def expect(self, chat: ChatKey, sender: str) -> None: ...


class _HandOn(Struct, frozen=True):
    """A request to take an event to the router. The reply comes once the router has replied."""

    event: Inbound
    reply: Reply[None]


class _Connected(Struct, frozen=True):
    """The report that the connection is open, so that sending works."""


class _Disconnected(Struct, frozen=True):
    """The report that the connection has ended, or never opened."""

    trouble: Phrase
    began: float  # Trio's time of the try
    is_final: bool = False  # reconnecting would be useless or harmful


_Message = _HandOn | _Connected | _Disconnected


class LinkActor:
    """The actor that owns one account's connection. It runs the link and its outbox, and reconnects.

    There is at most one connection, in a child task. Each event goes to the router in a child task of its
    own, so one that is held, as while the store fails, delays neither a `/stop` nor a reconnect.
    """

    def __init__(self, account: str, link: Link, outbox: Outbox, store: Store, router: Routes) -> None:
        self._account = account
        self._link = link
        self._outbox = outbox
        self._store = store
        self._router = router
        self._mailbox = Mailbox[_Message](MAILBOX_SIZE)
        self._backoff = Backoff()
        self._trouble: Phrase | None = Phrase(CONNECTING, "正在连接")

    @property
    def trouble(self) -> str | None:
        """Why the account is not connected, as a sentence or `CONNECTING`. None while it is."""
        return self._trouble and self._trouble.english

    @property
    def trouble_in_chinese(self) -> str | None:
        return self._trouble and self._trouble.chinese

    async def hand_on(self, event: Inbound) -> None:
        """Return once the router has the event on disk, whether or not the link is connected.

        Cancelling the call withdraws an event that the router has not yet taken. After shutdown the call
        never returns, so the event is not acknowledged, and the service brings it again at the next start.
        """
        try:
            await self._mailbox.ask(partial(_HandOn, event))
        except MailboxClosed:
            await trio.sleep_forever()

    async def serve(self) -> None:
        """Run until cancelled. A link that says that it must stop is not connected again."""
        with self._mailbox:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._run_connection)
                async for message in self._mailbox:
                    self._handle(message, nursery)

    def _handle(self, message: _Message, nursery: trio.Nursery) -> None:
        match message:
            case _HandOn(event, reply) if reply.is_open:
                nursery.start_soon(self._take_to_router, event, reply)
            case _Connected():
                self._trouble = None
                log.info("link connected", account=self._account)
            case _Disconnected(trouble, began, is_final):
                self._trouble = trouble
                if not is_final:
                    nursery.start_soon(self._reconnect, began)

    async def _take_to_router(self, event: Inbound, reply: Reply[None]) -> None:
        try:
            with reply.while_wanted():
                await self._outbox.wait_for_room()
                await self._router.route(event)
                reply.send(None)
        except Exception as error:  # raised in the link, which then drops the connection unacknowledged
            reply.fail(error)

    async def _reconnect(self, began: float) -> None:
        await self._backoff.rest(since=began)
        await self._run_connection()

    async def _run_connection(self) -> None:
        began = trio.current_time()
        try:
            with ungrouped(LinkDown, LinkStopped):
                await self._serve_connection()
        except LinkStopped as stop:
            log.error("link stopped", account=self._account, reason=Public(stop))
            await self._mailbox.send(_Disconnected(_worded(stop), began, is_final=True))
        except LinkDown as down:
            log.warning("link down, reconnecting", account=self._account, reason=Public(down))
            await self._mailbox.send(_Disconnected(_worded(down), began))
        except Exception:
            log.exception("link failed, reconnecting", account=self._account)
            await self._mailbox.send(_Disconnected(_FAILED, began))

    async def _serve_connection(self) -> None:
        port = _ConnectionPort(self._account, self._store, self.hand_on, self._router)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._link.serve, port)
            await port.opened.wait()
            await self._mailbox.send(_Connected())
            await self._outbox.serve()


def _worded(error: LinkError) -> Phrase:
    lead = "连接已停止，需要你处理。" if isinstance(error, LinkStopped) else "暂时连接不上，claw 会自动重试。"
    return Phrase(str(error), error.chinese or f"{lead}原因：{error}")


class _ConnectionPort:
    """The `Port` that a link gets for one connection, so that a late `connected` cannot open the next."""

    def __init__(self, account: str, store: Store, hand_on: Route, router: Routes) -> None:
        self.opened = trio.Event()
        self._account = account
        self._store = store
        self._hand_on = hand_on
        self._router = router

    def connected(self) -> None:
        self.opened.set()

    async def hand_on(self, event: Inbound) -> None:
        await self._hand_on(event)

    def allows(self, user: str) -> bool:
        return self._router.allows(self._account, user)

    def awaits_pairing(self) -> bool:
        return self._store.access.has_code(self._account)

    def listens(self, chat: ChatKey) -> bool:
        return self._router.listens(chat)

    def expect(self, chat: ChatKey, sender: str) -> None:
        self._router.expect(chat, sender)

    def recall(self, name: str) -> str | None:
        return self._store.notes.get(self._account, name)

    def remember(self, name: str, value: str) -> None:
        self._store.notes.put(self._account, name, value)
