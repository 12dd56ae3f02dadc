"""ClawMessenger as a `Link`: one RongCloud connection at a time, and the meaning of each way that it ends."""

import hashlib
from collections.abc import Callable
from functools import partial
from typing import NoReturn

import trio

from claw.config.settings import ClawMessengerAccount
from claw.core.errors import ClawError, ungrouped
from claw.core.files import Download
from claw.core.inbound import Inbound
from claw.core.keys import ChatKey
from claw.core.link import Abilities, LinkDown, LinkStopped, Port, SendLater, SendRefused, SendScreened
from claw.core.log import log
from claw.core.outbound import Outbound, Slice
from claw.links.clawmessenger.bodies import open_inline
from claw.links.clawmessenger.classic import ClassicService
from claw.links.clawmessenger.events import Node, to_edit
from claw.links.clawmessenger.orders import read_order
from claw.links.clawmessenger.paired import PairedService
from claw.links.clawmessenger.rongcloud.client import Client
from claw.links.clawmessenger.rongcloud.connection import Connection, Timing
from claw.links.clawmessenger.rongcloud.errors import (
    ClientRefused,
    Kicked,
    Malformed,
    Redirected,
    RequestFailed,
    TokenRejected,
)
from claw.links.clawmessenger.rongcloud.inbox import Cursors, Inbox
from claw.links.clawmessenger.rongcloud.records import Incoming
from claw.links.clawmessenger.rongcloud.sending import SENDS_PER_SECOND
from claw.links.clawmessenger.sender import ConnectionSender, split_text
from claw.links.clawmessenger.service import Service, ServiceRefused, ServiceUnavailable, find_app_key
from claw.links.clawmessenger.streams import Streams
from claw.net.errors import NetError

_PREVIEW_EVERY = 0.4  # seconds; one stream then takes half of the sends, and leaves the rest to answers


class ClawMessengerLink:
    """The `Link` of one node, on either service. It refreshes an expired token, and calls `save_token`."""

    def __init__(
        self, account: ClawMessengerAccount, save_token: Callable[[str], None], timing: Timing | None = None
    ) -> None:
        self.node_id = account.node_id  # until RongCloud says whose token it is
        self.service: Service = PairedService(account) if account.credential else ClassicService()
        self.abilities = Abilities(
            sends_per_second=SENDS_PER_SECOND,
            preview_every=_PREVIEW_EVERY if account.streaming else None,
            buttons=True,
            offers_in="private_chats" if self.service.surely_shows_cards else "no_chats",
        )
        self.split = split_text
        self.download: Download = open_inline
        self._streams = Streams(with_activity=self.service.shows_activity) if account.streaming else None
        self._account = account
        self._save_token = save_token
        self._timing = timing or Timing()
        self._client: Client | None = None
        self._sender: ConnectionSender | None = None  # while connected
        self._token_is_untried = False  # refreshed, and not yet accepted

    @property
    def token(self) -> str:
        return self._account.token

    async def serve(self, port: Port) -> NoReturn:
        try:
            try:
                await self._connect_and_serve(port)
            except TokenRejected:
                await self._refresh_token()
            raise LinkDown("The token had expired, and was refreshed.")
        except (NetError, Redirected, ServiceUnavailable) as error:
            raise LinkDown(str(error)) from None
        except ServiceRefused as error:
            raise LinkStopped(str(error)) from None
        except Kicked as error:
            raise LinkStopped(
                f"Signed out: {error}. Stop the other program that uses this node, "
                "or give each its own with `claw setup`; then restart claw."
            ) from None
        except ClientRefused as error:
            raise LinkStopped(
                f"{error}. Run `claw setup` again, or ask the service's operator; then restart claw."
            ) from None

    async def send(self, chat: ChatKey, item: Outbound) -> list[Slice]:
        if self._sender is None:
            raise SendLater
        try:
            return await self._sender.send(chat, item)
        except (NetError, Malformed):
            raise SendLater from None
        except RequestFailed as error:
            if error.is_screened:
                raise SendScreened(error.status) from None
            if error.is_final:
                raise SendRefused(error.status) from None
            raise SendLater(error.status, after=1 if error.is_rate_limit else None) from None

    async def _connect_and_serve(self, port: Port) -> None:
        if self._client is None:
            self._client = Client(await find_app_key(self._account), self._account.token, self._timing)
        await self.service.update_switches()
        async with self._client.connect() as connection:
            self._token_is_untried = False
            self.node_id = connection.user or self._account.node_id
            note = _cursors_note(self._client.app_key, self.node_id)
            cursors = Cursors(port.recall(note), partial(port.remember, note), connection.opened_at)
            receive, receive_edit = (
                partial(step, port, connection) for step in (self._receive, self._receive_edit)
            )
            inbox = Inbox(connection, cursors, receive, receive_edit, port.allows)
            self._sender = ConnectionSender(connection, inbox, self.service, self._streams, self.node_id)
            try:
                port.connected()
                with ungrouped(ClawError):
                    async with trio.open_nursery() as nursery:
                        nursery.start_soon(self.service.poll_server)
                        if relay := self.service.relay:
                            nursery.start_soon(relay.keep_pinging, connection)
                        await inbox.run()
            finally:
                self._sender = None

    async def _receive(self, port: Port, connection: Connection, message: Incoming) -> None:
        async def hand_on(event: Inbound) -> None:
            await port.hand_on(self.service.apply_switches(event))

        if self.service.relay and (order := read_order(message, connection.now())):
            await self.service.relay.receive(order, hand_on)
        elif event := self._read(port, message, connection.now()):
            await hand_on(event)

    async def _receive_edit(self, port: Port, connection: Connection, message: Incoming) -> None:
        now = connection.now()
        if edit := to_edit(message, self._read(port, message, now), now):
            await port.hand_on(self.service.apply_switches(edit))

    def _read(self, port: Port, message: Incoming, now: int) -> Inbound | None:
        node, from_stranger = Node(self.node_id, self._account.node_name), not port.allows(message.sender)
        try:
            return self.service.read(message, node, now, from_stranger)
        except Exception:
            # Anyone can send a message, and one that hits a bug would hit it again after every reconnect.
            log.exception("unreadable message skipped", msg=message.uid)
            return None

    async def _refresh_token(self) -> None:
        if self._token_is_untried or not self._account.node_id:
            raise LinkStopped(
                "RongCloud rejected the token, and no new one could replace it. "
                "Check the AppKey (appKey or DM_APP_KEY), run `claw setup` again, then restart claw."
            )
        self._account = await self.service.refresh_token(self._account)
        self._token_is_untried = True
        self._client = None
        try:
            # In a thread, because writing the config file waits for the disk.
            with trio.CancelScope(shield=True):
                await trio.to_thread.run_sync(self._save_token, self._account.token)
        except (ClawError, OSError):
            log.exception("the new token could not be saved; it lasts until claw stops")


def _cursors_note(app_key: str, node_id: str) -> str:
    """The name under which a node's cursors are stored. The id is hashed, as it is enough to get a token."""
    return "positions:" + hashlib.blake2s(f"{app_key}\0{node_id}".encode(), digest_size=8).hexdigest()
