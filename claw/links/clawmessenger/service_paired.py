"""The paired service: a heartbeat, the app's switches, a pinned owner, and files on its own server."""

from collections.abc import Awaitable, Callable
from functools import partial
from math import inf
from typing import NoReturn

import httpx
import trio

from claw.config.settings import ClawMessengerAccount
from claw.core.inbound import Inbound
from claw.core.link import SendLater, SendRefused
from claw.core.log import Public, log
from claw.core.outbound import AppResponse, File
from claw.links.clawmessenger import app_requests, paired, service_reading
from claw.links.clawmessenger.calls import ServiceRefused, ServiceUnavailable
from claw.links.clawmessenger.content import Content
from claw.links.clawmessenger.events import Node
from claw.links.clawmessenger.media import FILE_MESSAGE
from claw.links.clawmessenger.relay import Relay
from claw.links.clawmessenger.rongcloud import sending
from claw.links.clawmessenger.rongcloud.connection import Connection
from claw.links.clawmessenger.rongcloud.records import Incoming, Outgoing
from claw.links.clawmessenger.service_switches import Switches, screen
from claw.net import http

POLL_EVERY = 10.0
HEARTBEAT_EVERY = 30.0
SWITCHES_LAST = 60.0  # seconds for which what was last heard outlives a failing server
_UNAVAILABLE = 503  # the code that the chat is told, if every try at an upload fails
_STOPPED = "The agent is switched off in the ClawMessenger app, and runs nothing. Switch it on there."
_OTHER_OWNER = (
    "The ClawMessenger server now names another owner, whom claw does not obey. "
    "If that is as you meant it, run `claw setup` again; then restart claw."
)


class PairedService:
    shows_activity = True

    def __init__(self, account: ClawMessengerAccount) -> None:
        self.relay = Relay(account.coordinator_id)
        self.switches = Switches()
        self.warning: str | None = None
        self._account = account  # its token goes stale, but no route asks for that
        listed = (user for user in account.allow_from if user != "*")
        self._owner = account.owner or next(listed, "")  # an older server names none
        self._heard_at = -inf

    async def refresh(self, account: ClawMessengerAccount) -> ClawMessengerAccount:
        return await paired.refresh(account)

    async def check_in(self, client: httpx.AsyncClient | None = None) -> None:
        try:
            control = await paired.control(self._account, client)
        except (ServiceUnavailable, ServiceRefused) as error:
            if isinstance(error, ServiceRefused) or trio.current_time() - self._heard_at > SWITCHES_LAST:
                self.switches = Switches(running=self.switches.running)
                self._warn(f"Only the owner is served. {error}")
            return
        self._heard_at = trio.current_time()
        self.switches = Switches(
            running=not control.stopped,
            private=control.allow_private,
            group=control.allow_group,
            room=control.allow_chatroom,
            discussion=control.allow_discussion,
        )
        if control.owner not in ("", self._account.owner):
            self._warn(_OTHER_OWNER)
        else:
            self._warn(_STOPPED if control.stopped else None)

    async def keep_in_touch(self) -> None:
        # The connection is kept: a TLS handshake for each poll would be much of an idle claw's work.
        async with http.open_client() as client, trio.open_nursery() as nursery:
            nursery.start_soon(_repeat, partial(self._beat, client), HEARTBEAT_EVERY)
            await trio.sleep(POLL_EVERY)
            await _repeat(partial(self.check_in, client), POLL_EVERY)

    def read(self, message: Incoming, node: Node, now: int) -> Inbound | None:
        return service_reading.read(message, node, now, self._account)

    def screen(self, event: Inbound) -> Inbound:
        return screen(event, self.switches, self._owner)

    def reply(self, response: AppResponse, *, own_id: str, now: int) -> Outgoing:
        reply = app_requests.make_reply(response, own_id=own_id, now=now)
        # The web app reads a status here, and the mini-program reads it in the content.
        if data := Content(reply).child("content").get("data"):
            reply["data"] = data
        return sending.signal("command", reply)

    async def upload(self, connection: Connection, file: File) -> Outgoing:
        try:
            url = await paired.upload(self._account, file)
        except FileNotFoundError:
            raise SendRefused from None
        except (ServiceUnavailable, ServiceRefused) as error:
            log.warning("upload failed", reason=Public(error))
            raise (SendRefused() if isinstance(error, ServiceRefused) else SendLater(_UNAVAILABLE)) from None
        entry = {"url": url, "name": file.name, "size": file.size, "type": file.media_type}
        content = {"msg_type": FILE_MESSAGE, "protocol_version": 1, "node_id": connection.user, "file": entry}
        return sending.shown(FILE_MESSAGE, content)

    async def _beat(self, client: httpx.AsyncClient) -> None:
        try:
            await paired.heartbeat(self._account, client)
        except (ServiceUnavailable, ServiceRefused) as error:
            log.debug("heartbeat failed", reason=Public(error))  # the poll beside it warns of an outage

    def _warn(self, warning: str | None) -> None:
        if warning and warning != self.warning:
            log.warning("the paired service needs attention", reason=Public(warning))
        self.warning = warning


async def _repeat(chore: Callable[[], Awaitable[None]], gap: float) -> NoReturn:
    while True:
        await chore()
        await trio.sleep(gap)
