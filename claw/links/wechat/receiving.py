"""Receiving from WeChat by long polling.

The cursor is the only acknowledgement, so it moves only after the messages before it are recorded.
"""

import hashlib
from typing import NoReturn

import trio
from msgspec.structs import replace

from claw.config.channels import Channel
from claw.core.inbound import Message, Quote, Unsupported
from claw.core.link import Port
from claw.core.recent import Recent
from claw.links.commands import is_pairing
from claw.links.description import SCANNED_NOTE
from claw.links.quotable import QuotableMessages
from claw.links.reply_tokens import ReplyToken, ReplyTokens
from claw.links.rest import Json, field
from claw.links.wechat.api import Api, ApiError
from claw.links.wechat.events import read_event
from claw.net.errors import NetError

POLL, MAX_POLL = 35.0, 120.0  # seconds for which the server holds a poll, until it names its own time
GRACE = 15.0  # a poll that is this much overdue means a dead connection
SHORTEST_POLL = 1.0  # seconds between polls that fail or bring nothing new
MAX_FAILURES = 3  # in a row. A single one must not end the connection, which would cut off a send.

_TOKEN_NOTE, _CURSOR_NOTE = "token.hash", "cursor"
_BACKLOG_NOTE = "backlog.until"  # the time of the first connection, until what came before it is skipped


class Receiver:
    """The receiving side of one bot. It outlives connections."""

    def __init__(self, api: Api, channel: Channel, contexts: ReplyTokens, quotable: QuotableMessages) -> None:
        self._api = api
        self._contexts = contexts
        self._quotable = quotable
        self._account = channel.account
        self._token_hash = hashlib.sha256(channel.token.encode()).hexdigest()[:16]
        self._hold = POLL
        self._first_ids = Recent[int, str]()  # of users' messages, by a hash of all else about them

    async def serve(self, port: Port) -> NoReturn:
        """Serve one connection, until it raises `ApiError` or `NetError`."""
        await self._announce()
        self._prepare_notes(port)
        port.connected()
        cursor = port.recall(_CURSOR_NOTE) or ""
        while True:
            began, answer = trio.current_time(), await self._poll(cursor)
            messages = field(answer, "msgs", kind=list)
            for wire in messages:
                await trio.lowlevel.checkpoint()
                await self._record(wire, port)
            if not messages and port.recall(_BACKLOG_NOTE):
                port.remember(_BACKLOG_NOTE, "")
            earlier, cursor = cursor, field(answer, "get_updates_buf", kind=str) or cursor
            if cursor != earlier:
                port.remember(_CURSOR_NOTE, cursor)
            if cursor == earlier or not messages:
                await trio.sleep_until(began + SHORTEST_POLL)

    async def _announce(self) -> None:
        """It answers at once, unlike a poll, and so shows that WeChat is in reach. It may be refused.

        claw never sends `notifystop`: Tencent does not say that it keeps the messages for a stopped bot.
        """
        try:
            await self._api.call("msg/notifystart", {})
        except ApiError as error:
            if error.is_bad_token or error.is_about_version:
                raise

    def _prepare_notes(self, port: Port) -> None:
        """Each scan makes a new bot, for which the old cursor and context tokens are wrong."""
        known = port.recall(_TOKEN_NOTE)
        # No other program can have served a bot that claw's own scan has made, so nothing of it is skipped.
        if known is None and port.recall(SCANNED_NOTE) is None:
            port.remember(_BACKLOG_NOTE, str(self._api.session.exact_now()))
        if known != self._token_hash:
            port.remember(_CURSOR_NOTE, "")
        self._contexts.keep_in(port, is_new_bot=known != self._token_hash)
        port.remember(_TOKEN_NOTE, self._token_hash)

    async def _poll(self, cursor: str) -> Json:
        failures = 0
        while True:
            try:
                body = {"get_updates_buf": cursor}
                answer = await self._api.call("getupdates", body, timeout=self._hold + GRACE)
            except (ApiError, NetError) as error:
                failures += 1
                if failures == MAX_FAILURES or (isinstance(error, ApiError) and error.is_bad_token):
                    raise
                await trio.sleep(SHORTEST_POLL)
            else:
                if (milliseconds := field(answer, "longpolling_timeout_ms", kind=int)) > 0:
                    self._hold = min(milliseconds, MAX_POLL * 1000) / 1000
                return answer

    async def _record(self, wire: object, port: Port) -> None:
        event = read_event(wire, self._account, self._api.session.exact_now(), self._quotable)
        if event is None or self._is_backlog(event, port):
            return
        user = event.ref.sender
        context = ReplyToken(field(wire, "context_token", kind=str), event.ref.sent_at)
        self._contexts.note(user, context, is_allowed=port.allows(user))
        if isinstance(event, Message) and port.allows(user):
            self._quotable.note(event.chat, event.ref.id, Quote(user, event.text, event.attachments))
            event = self._under_first_id(event, field(wire, "client_id", kind=str))
        await port.hand_on(event)
        self._contexts.note(user, context, is_allowed=port.allows(user))  # the message may have paired them

    def _is_backlog(self, event: Message | Unsupported, port: Port) -> bool:
        """Another program may have run what came before the first connection. Pairing runs nothing."""
        if not (until := port.recall(_BACKLOG_NOTE)):
            return False
        # The two clocks agree only to a millisecond, and a new message must not pass for an old one.
        if event.ref.sent_at >= float(until) - 0.001:
            port.remember(_BACKLOG_NOTE, "")
            return False
        return not is_pairing(event)

    def _under_first_id(self, message: Message, client_id: str) -> Message:
        """WeChat has been seen to deliver a message twice under two ids, and claw tells repeats by id."""
        mark = hash((message.chat, message.ref.sent_at, client_id, message.text, message.attachments))
        return replace(message, ref=replace(message.ref, id=self._first_ids.setdefault(mark, message.ref.id)))
