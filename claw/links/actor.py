"""The actor that keeps one account connected, whatever its IM."""

from collections.abc import Awaitable, Callable

import trio

from claw.core.errors import ungrouped
from claw.core.inbound import Inbound
from claw.core.link import Link, LinkDown, LinkStopped
from claw.core.log import Public, log
from claw.core.supervision import Backoff
from claw.delivery.outbox import Outbox
from claw.store.store import Store

CONNECTING = "connecting"  # the trouble of a link whose first try is not over


class LinkActor:
    """Runs a link and its outbox, and is that link's `Port`."""

    def __init__(
        self,
        account: str,
        link: Link,
        outbox: Outbox,
        store: Store,
        route: Callable[[Inbound], Awaitable[None]],
    ) -> None:
        self.trouble: str | None = CONNECTING  # None while connected
        self._account = account
        self._link = link
        self._outbox = outbox
        self._store = store
        self._route = route
        self._online = trio.Event()

    async def serve(self) -> None:
        """Reconnect until cancelled, or return if the link says that it must stop."""
        backoff = Backoff()
        while True:
            began = trio.current_time()
            try:
                with ungrouped(LinkDown, LinkStopped):
                    await self._serve_connection()
            except LinkStopped as stop:
                self.trouble = str(stop)
                log.error("link stopped", account=self._account, reason=Public(stop))
                return
            except LinkDown as down:
                self.trouble = str(down)
                log.warning("link down, reconnecting", account=self._account, reason=Public(down))
            except Exception:
                self.trouble = "The link failed unexpectedly; the log says where."
                log.exception("link failed, reconnecting", account=self._account)
            await backoff.rest(since=began)

    def connected(self) -> None:
        self.trouble = None
        self._online.set()
        log.info("link connected", account=self._account)

    async def hand_on(self, event: Inbound) -> None:
        await self._outbox.wait_for_room()
        await self._route(event)

    def recall(self, name: str) -> str | None:
        return self._store.notes.get(self._account, name)

    def remember(self, name: str, value: str) -> None:
        self._store.notes.put(self._account, name, value)

    async def _serve_connection(self) -> None:
        self._online = trio.Event()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._link.serve, self)
            await self._online.wait()
            await self._outbox.serve()
