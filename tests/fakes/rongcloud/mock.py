"""The whole fake, with the faults that a test can set and the events that it can wait for."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

import trio

from tests.fakes.rongcloud.people import People
from tests.fakes.rongcloud.sockets import Sockets
from tests.fakes.rongcloud.state import Link, Route, Sent

T = TypeVar("T")


class Mock(Sockets, People):
    """The whole fake RongCloud, with the faults and waits that tests use."""

    def refuse(self, user: str, *, navi: int = 0, connack: int = 0, once: bool = False) -> None:
        """Refuse at navi (HTTP status) or in CONNACK (wire status). With neither, accept again."""
        self._refusals[user] = (navi, connack, once)

    def expire_token(self, user: str) -> None:
        """Make every token issued to `user` so far invalid. A refresh gives a new one."""
        self._users = {head: "" if owner == user else owner for head, owner in self._users.items()}
        self.nodes.setdefault(user, {})

    def fail_route(self, route: Route, code: int = 500, *, http: int = 200) -> None:
        """Answer a service route with this envelope code and HTTP status. Code 200 mends it."""
        self._route_faults[route] = (code, http)

    def fail_next_send(self, status: int | None) -> None:
        """Answer the next publish with `status`; None accepts it but withholds the PUBACK."""
        self._send_faults.append(status)

    async def until(self, probe: Callable[[], T | None], timeout: float = 10) -> T:
        """Wait until `probe` returns something true; it is retried after each frame or request."""
        with trio.fail_after(timeout):
            while not (found := probe()):
                await self._changed.wait()
            return found

    async def wait_online(self, user: str, timeout: float = 10) -> Link:
        return await self.until(lambda: self.links.get(user), timeout)

    async def next_sent(self, timeout: float = 10) -> Sent:
        """The oldest client publish not yet returned by this method, refused ones included."""
        await self.until(lambda: len(self.sent) > self._taken, timeout)
        self._taken += 1
        return self.sent[self._taken - 1]

    def skip_sent(self) -> None:
        """Make next_sent ignore everything published so far."""
        self._taken = len(self.sent)


@asynccontextmanager
async def open_mock(**settings: Any) -> AsyncIterator[Mock]:
    """Serve a Mock on two free ports of 127.0.0.1 for the length of the block."""
    mock = Mock(**settings)
    async with trio.open_nursery() as nursery:
        ports = []
        for handler in (mock._serve_http, mock._serve_ws):
            listeners = await trio.open_tcp_listeners(0, host="127.0.0.1")
            ports.append(listeners[0].socket.getsockname()[1])
            await nursery.start(trio.serve_listeners, handler, listeners)
        mock.navi_url, mock.ws_addr = f"http://127.0.0.1:{ports[0]}", f"127.0.0.1:{ports[1]}"
        mock.server_url = f"{mock.navi_url}/im"
        yield mock
        nursery.cancel_scope.cancel()
