"""Sending the outbox's items as RongCloud messages."""

from contextlib import suppress

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from claw.core.keys import UNQUOTABLE, ChatKey
from claw.core.outbound import (
    AppResponse,
    Ended,
    File,
    JoinRoom,
    Outbound,
    Progress,
    Question,
    Receipt,
    Settled,
    Signal,
    Slice,
    Text,
    Typing,
)
from claw.delivery.buttons import with_long_labels
from claw.delivery.chunks import MAX_FRAME_BYTES
from claw.delivery.durable import without_buttons
from claw.delivery.markdown import split_markdown
from claw.delivery.offload import offload
from claw.delivery.previews import with_checklist, with_short_links
from claw.links.clawmessenger import app_requests, cards, orders, streams
from claw.links.clawmessenger.content import COMMAND, CONVERSATION_TYPES, size_in_json
from claw.links.clawmessenger.relay import Relay
from claw.links.clawmessenger.rongcloud import sending
from claw.links.clawmessenger.rongcloud.connection import Connection
from claw.links.clawmessenger.rongcloud.errors import NO_SUCH_ROOM, NOT_IN_ROOM, RequestFailed
from claw.links.clawmessenger.rongcloud.inbox import Inbox
from claw.links.clawmessenger.rongcloud.records import COUNTED, STORED, Outgoing, Reference
from claw.links.clawmessenger.service import Service

MAX_CONTENT_BYTES = 8999  # of a text message, as JSON; the service wants under 9,000


def split_text(markdown: str) -> list[str]:
    """Cut a text into parts that each fit in one message."""
    overhead = len(sending.text_message("").content)
    return split_markdown(markdown, MAX_CONTENT_BYTES - overhead, size_in_json)


class ConnectionSender(Struct, frozen=True):
    """Sends items on one connection. It raises what the connection's requests and the uploads do."""

    connection: Connection
    inbox: Inbox  # for joining rooms
    service: Service
    streams: streams.Streams | None  # None if streaming is off
    node_id: str

    async def send(self, chat: ChatKey, item: Outbound) -> list[Slice]:
        """Send an item's first message, and return any others, for the outbox to pace."""
        if isinstance(item, Progress | Ended) and orders.is_for_people(item.ref):
            item = await with_short_links(item)
            if isinstance(progress := item, Progress) and progress.todos:
                item = await offload(lambda _: with_checklist(progress), progress.text)
        match item:
            case Ended() if self.service.relay and item.ref.is_relayed:
                return await self._end_relayed_turn(self.service.relay, chat, item)
            case Progress() | Ended():
                slices = self._stream_slices(chat, item)
            case Question() | Settled():
                return await self._send_question(chat, item)
            case _:
                await self._send_one(chat, item)
                return []
        if slices:
            await self._send_one(chat, slices[0])
        return slices[1:]

    async def _end_relayed_turn(self, relay: Relay, chat: ChatKey, ended: Ended) -> list[Slice]:
        """The stream's last frame goes before the result, unless it is long or fails and would delay that."""
        slices = self._stream_slices(chat, ended) if orders.is_streamed(ended) else []
        if len(slices) == 1:
            with suppress(RequestFailed):
                await self._send_one(chat, slices[0])
                slices = []
        await relay.send_result(self.connection, chat.peer, ended)
        return slices

    def _stream_slices(self, chat: ChatKey, item: Progress | Ended) -> list[Slice]:
        if self.streams is None:
            return []
        return self.streams.encode(chat, item, own_id=self.node_id, now=self.connection.now())

    async def _send_question(self, chat: ChatKey, item: Question | Settled) -> list[Slice]:
        """A card goes only to a private chat. Elsewhere, or if it is too large, a text says what to type.

        An optional question is also a notice, so it goes as a card only where that is sure to be seen.
        """
        if chat.kind == "private" and (self.service.surely_shows_cards or not item.optional):
            forms = [replace(item, markdown=with_long_labels(item))] if isinstance(item, Question) else []
            for card in (cards.encode(form, self.connection.now()) for form in (*forms, item)):
                if len(card.body) <= MAX_FRAME_BYTES:
                    await self._send_one(chat, card)
                    return []
        if isinstance(item, Settled) and item.optional:
            return []
        reads_commands = chat.kind == "private" or self.service.relay is None  # a relayed turn is never one
        text = without_buttons(item) if reads_commands or not item.optional else item.markdown
        parts = await offload(split_text, text)
        if parts:
            await self._send_one(chat, Text(parts[0], item.reply_to if isinstance(item, Question) else None))
        return [Slice(sending.TEXT, sending.text_message(part).content) for part in parts[1:]]

    async def _send_one(self, chat: ChatKey, item: Outbound) -> None:
        connection, conversation = self.connection, CONVERSATION_TYPES[chat.kind]
        match item:
            case Text(markdown, ref):
                is_known = ref and not (ref.is_relayed or ref.id.startswith(UNQUOTABLE))
                quoted = Reference(ref.id, ref.sender, sending.TEXT) if ref and is_known else None
                await self._publish(chat, sending.text_message(markdown, quoted))
            case File():
                await self._publish(chat, await self.service.upload(connection, item))
            case Slice(classname, body):
                # A stream's frame stays in the history, but only the text that follows it counts as unread.
                flags = STORED if classname in (streams.FRAME, streams.CHUNK) else STORED | COUNTED
                await self._publish(chat, Outgoing(flags, classname, body))
            case AppResponse() if app_requests.answers_a_stop(item):
                asked_in, result = app_requests.make_stop_result(item, connection.user)
                await self._publish(asked_in, sending.hidden_message(app_requests.STOP_RESULT, result))
            case AppResponse():
                reply = app_requests.make_reply(item, own_id=connection.user, now=connection.now())
                await self._publish(chat, self.service.reply_message(reply))
            case Signal(body):
                await self._publish(chat, sending.hidden_message(COMMAND, msgspec.Raw(body)))
            case JoinRoom(room):
                await self.inbox.join(room)
            case Typing():
                sending.show_typing(connection, conversation, chat.peer)
            case Receipt(ref):
                time = round(ref.sent_at * 1000)
                await sending.mark_read(
                    connection, conversation, chat.peer, uid=ref.id, sender=ref.sender, time=time
                )

    async def _publish(self, chat: ChatKey, message: Outgoing) -> None:
        """Send one message. If it is for a room that the node is not in, join that and try once more."""
        conversation = CONVERSATION_TYPES[chat.kind]
        try:
            await sending.send(self.connection, conversation, chat.peer, message)
        except RequestFailed as error:
            if chat.kind != "room" or error.status not in (NOT_IN_ROOM, NO_SUCH_ROOM):
                raise
            await self.inbox.join(chat.peer)
            await sending.send(self.connection, conversation, chat.peer, message)
