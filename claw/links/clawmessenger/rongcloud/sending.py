"""Sending: messages, typing and read receipts."""

import secrets

import msgspec

from claw.links.clawmessenger.rongcloud import records, statuses
from claw.links.clawmessenger.rongcloud.connection import Connection
from claw.links.clawmessenger.rongcloud.errors import RequestFailed
from claw.links.clawmessenger.rongcloud.records import Conversation, Outgoing, Reference

SENDS_PER_SECOND = 5
TEXT = "RC:TxtMsg"
_STORED_AND_COUNTED = 3
_TOPICS = {Conversation.PRIVATE: "ppMsgP", Conversation.GROUP: "pgMsgP", Conversation.ROOM: "chatMsg"}
_TRANSIENT_TOPICS = {Conversation.PRIVATE: "ppMsgS", Conversation.GROUP: "pgMsgS"}


def text_message(text: str, reference: Reference | None = None) -> Outgoing:
    return shown(TEXT, {"content": text}, reference)


def shown(classname: str, content: object, reference: Reference | None = None) -> Outgoing:
    return Outgoing(_STORED_AND_COUNTED, classname, msgspec.json.encode(content), reference=reference)


def signal(classname: str, content: object) -> Outgoing:
    """A message that apps act on, but neither store nor show."""
    return Outgoing(0, classname, msgspec.json.encode(content))


async def send(connection: Connection, conversation: Conversation, target: str, message: Outgoing) -> None:
    message.unique_id = secrets.randbits(51)
    try:
        await connection.publish(_TOPICS[conversation], target, message)
    except RequestFailed as error:
        if error.status != statuses.DELIVERED_WITH_WORDS_REPLACED:
            raise


def show_typing(connection: Connection, conversation: Conversation, target: str) -> None:
    """Does nothing in a room, which has no transient messages."""
    if topic := _TRANSIENT_TOPICS.get(conversation):
        connection.post(topic, target, signal("RC:TypSts", {"typingContentType": TEXT}))


async def mark_read(
    connection: Connection, conversation: Conversation, target: str, *, uid: str, sender: str, time: int
) -> None:
    """Does nothing in a room, or in a group under a receipt scheme that this client lacks."""
    match conversation, connection.receipt_scheme:
        case Conversation.PRIVATE, _:
            content = {"messageUId": uid, "lastMessageSendTime": time, "type": 1}
            await send(connection, conversation, target, signal("RC:ReadNtf", content))
        case Conversation.GROUP, 4:
            receipt = records.ReadReceipt(target, conversation, uids=[uid])
            connection.acknowledge(await connection.query("readReceipt", uid, receipt))
        case Conversation.GROUP, 1:
            connection.acknowledge(await connection.query("rrMsg", target, records.GroupReceipt([uid])))
        case Conversation.GROUP, 0:
            response = signal("RC:RRRspMsg", {"receiptMessageDic": {sender: [uid]}})
            response.recipients = [sender]
            await send(connection, conversation, target, response)
