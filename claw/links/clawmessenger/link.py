"""ClawMessenger as a `Link`."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NoReturn

import trio

from claw.config.settings import ClawMessengerAccount
from claw.core.errors import ClawError, ungrouped
from claw.core.inbound import Inbound
from claw.core.keys import ChatKey
from claw.core.link import Abilities, LinkDown, LinkStopped, Port, SendLater, SendRefused
from claw.core.log import log
from claw.core.outbound import (
    Ended,
    Outbound,
    Slice,
)
from claw.delivery.markdown import split_markdown
from claw.links.clawmessenger import calls, live
from claw.links.clawmessenger.content import size_in_json
from claw.links.clawmessenger.events import Node
from claw.links.clawmessenger.relay import Relay
from claw.links.clawmessenger.relay_frames import is_streamed, read_order
from claw.links.clawmessenger.rongcloud import sending, statuses
from claw.links.clawmessenger.rongcloud.client import Client
from claw.links.clawmessenger.rongcloud.connection import Timing
from claw.links.clawmessenger.rongcloud.errors import (
    Barred,
    Kicked,
    Malformed,
    Redirected,
    RequestFailed,
    TokenRejected,
)
from claw.links.clawmessenger.rongcloud.inbox import Inbox
from claw.links.clawmessenger.rongcloud.positions import Bookmark
from claw.links.clawmessenger.rongcloud.records import Incoming
from claw.links.clawmessenger.sender import Sender
from claw.links.clawmessenger.service import service_for
from claw.net.errors import NetError

MAX_CONTENT_BYTES = 8999
_USUAL_TIMING = Timing()


class ClawMessengerLink:
    def __init__(
        self,
        account: ClawMessengerAccount,
        save_token: Callable[[str], None],
        *,
        timing: Timing = _USUAL_TIMING,
    ) -> None:
        self.node_id = account.node_id  # until RongCloud says whose token it is
        self.service = service_for(account)
        self._relay = self.service.relay
        self.abilities = Abilities(
            sends_per_second=sending.SENDS_PER_SECOND,
            preview_every=live.PREVIEW_EVERY if account.streaming else None,
            buttons=True,
        )
        self._live = live.Live(self.split, streaming=account.streaming, activity=self.service.shows_activity)
        self._account = account
        self._save_token = save_token
        self._timing = timing
        self._client: Client | None = None
        self._sender: Sender | None = None  # while connected
        self._token_is_untried = False  # refreshed, and not yet accepted

    async def serve(self, port: Port) -> NoReturn:
        try:
            try:
                await self._serve(port)
            except TokenRejected:
                await self._refresh_token()
            raise LinkDown("The token had expired, and was refreshed.")
        except (NetError, Redirected, calls.ServiceUnavailable) as error:
            raise LinkDown(str(error)) from None
        except calls.ServiceRefused as error:
            raise LinkStopped(str(error)) from None
        except Kicked as error:
            raise LinkStopped(
                f"Signed out: {error}. Stop the other program that uses this node, "
                "or give each its own with `claw setup`; then restart claw."
            ) from None
        except Barred as error:
            raise LinkStopped(
                f"{error}. Run `claw setup` again, or ask the service's operator; then restart claw."
            ) from None

    def split(self, markdown: str) -> list[str]:
        wrapping = len(sending.text_message("").content)
        return split_markdown(markdown, MAX_CONTENT_BYTES - wrapping, size_in_json)

    async def send(self, chat: ChatKey, item: Outbound) -> list[Slice]:
        if self._sender is None:
            raise SendLater
        try:
            if self._relay and isinstance(item, Ended) and item.ref.is_relayed:
                return await self._conclude(self._sender, self._relay, chat, item)
            return await self._send_first(self._sender, chat, item)
        except (NetError, Malformed):
            raise SendLater from None
        except RequestFailed as error:
            if error.status in statuses.FINAL:
                raise SendRefused(error.status) from None
            raise SendLater(error.status, after=1 if error.status in statuses.TOO_FAST else None) from None

    async def _conclude(self, sender: Sender, relay: Relay, chat: ChatKey, ended: Ended) -> list[Slice]:
        """The last frame goes before the result, unless it is long or fails: it must not hold that up."""
        connection, slices = sender.connection, []
        if is_streamed(ended):
            slices = self._live.slices(chat, ended, own_id=self.node_id, now=connection.now())
        if len(slices) == 1:
            with suppress(RequestFailed):
                await sender.send(chat, slices[0])
                slices = []
        await relay.conclude(connection, chat.peer, ended)
        return slices

    async def _send_first(self, sender: Sender, chat: ChatKey, item: Outbound) -> list[Slice]:
        """Send one message, and return those that the item still needs."""
        if not isinstance(item, live.LiveItem):
            await sender.send(chat, item)
            return []
        slices = self._live.slices(chat, item, own_id=self.node_id, now=sender.connection.now())
        if slices:
            await sender.send(chat, slices[0])
        return slices[1:]

    async def _serve(self, port: Port) -> None:
        if self._client is None:
            app_key = self._account.app_key or await calls.fetch_app_key(self._account)
            self._client = Client(app_key, self._account.token, self._timing)
        await self.service.check_in()
        async with self._client.connect() as connection:
            self._token_is_untried = False
            self.node_id = connection.user or self._account.node_id
            node = Node(self.node_id, self._account.node_name)
            note = _note_name(self._client.app_key, node.id)
            bookmark = Bookmark(port.recall(note), partial(port.remember, note), connection.opened_at)

            async def hand_on(event: Inbound) -> None:
                await port.hand_on(self.service.screen(event))

            async def deliver(message: Incoming) -> None:
                if self._relay and (order := read_order(message, connection.now())):
                    await self._relay.take(order, hand_on)
                elif event := self._read(message, node, connection.now()):
                    await hand_on(event)

            inbox = Inbox(connection, bookmark, deliver)
            self._sender = Sender(connection, inbox, self.service)
            try:
                port.connected()
                with ungrouped(ClawError):
                    async with trio.open_nursery() as chores:
                        chores.start_soon(self.service.keep_in_touch)
                        if self._relay:
                            chores.start_soon(self._relay.keep_pinging, connection)
                        await inbox.run()
            finally:
                self._sender = None

    def _read(self, message: Incoming, node: Node, now: int) -> Inbound | None:
        """Anyone may write the content. If it meets a bug, it would do so again after every reconnect."""
        try:
            return self.service.read(message, node, now)
        except Exception:
            log.exception("unreadable message skipped", msg=message.uid)
            return None

    async def _refresh_token(self) -> None:
        if self._token_is_untried or not self._account.node_id:
            raise LinkStopped(
                "RongCloud rejected the token, and no new one could replace it. "
                "Check the AppKey (appKey or DM_APP_KEY), run `claw setup` again, then restart claw."
            )
        self._account = await self.service.refresh(self._account)
        self._token_is_untried = True
        self._client = None
        try:
            self._save_token(self._account.token)
        except (ClawError, OSError):
            log.exception("the new token could not be saved; it lasts until claw stops")


def _note_name(app_key: str, node_id: str) -> str:
    """A new node starts afresh. The id is hashed because it is enough to get a token."""
    return "positions:" + hashlib.blake2s(f"{app_key}\0{node_id}".encode(), digest_size=8).hexdigest()
