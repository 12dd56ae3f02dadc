"""Putting one of claw's items on one connection, as one RongCloud message."""

import msgspec
from msgspec import Struct

from claw.core.keys import ChatKey
from claw.core.outbound import AppResponse, File, JoinRoom, Outbound, Receipt, Signal, Slice, Text, Typing
from claw.links.clawmessenger import discussion_frames, live, stops
from claw.links.clawmessenger.conversations import CONVERSATIONS
from claw.links.clawmessenger.rongcloud import sending, statuses
from claw.links.clawmessenger.rongcloud.connection import Connection
from claw.links.clawmessenger.rongcloud.errors import RequestFailed
from claw.links.clawmessenger.rongcloud.inbox import Inbox
from claw.links.clawmessenger.rongcloud.records import Outgoing, Reference
from claw.links.clawmessenger.service import Service


class Sender(Struct, frozen=True):
    """Raises what the connection's requests and the service's uploads do."""

    connection: Connection
    inbox: Inbox  # which keeps the rooms
    service: Service

    async def send(self, chat: ChatKey, item: Outbound) -> None:
        connection, conversation = self.connection, CONVERSATIONS[chat.kind]
        match item:
            case Text(markdown, ref):
                quoted = Reference(ref.id, ref.sender, sending.TEXT) if ref and not ref.is_relayed else None
                await self._publish(chat, sending.text_message(markdown, quoted))
            case File():
                await self._publish(chat, await self.service.upload(connection, item))
            case Slice():
                await self._publish(chat, live.to_message(item))
            case AppResponse() if stops.answers_a_stop(item):
                asked_in, result = stops.make_result(item, connection.user)
                await self._publish(asked_in, sending.signal(stops.RESULT, result))
            case AppResponse():
                reply = self.service.reply(item, own_id=connection.user, now=connection.now())
                await self._publish(chat, reply)
            case Signal(body):
                await self._publish(chat, sending.signal(discussion_frames.CLASSNAME, msgspec.Raw(body)))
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
        conversation = CONVERSATIONS[chat.kind]
        try:
            await sending.send(self.connection, conversation, chat.peer, message)
        except RequestFailed as error:
            outside = error.status in (statuses.NOT_IN_ROOM, statuses.NO_SUCH_ROOM)
            if not (outside and chat.kind == "room"):
                raise
            await self.inbox.join(chat.peer)
            await sending.send(self.connection, conversation, chat.peer, message)
