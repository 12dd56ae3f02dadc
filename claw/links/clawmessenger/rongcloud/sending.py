"""Sending: messages, typing and read receipts."""

import secrets

import msgspec

from claw.links.clawmessenger.rongcloud import records
from claw.links.clawmessenger.rongcloud.connection import Connection
from claw.links.clawmessenger.rongcloud.errors import DELIVERED_WITH_WORDS_REPLACED, RequestFailed
from claw.links.clawmessenger.rongcloud.records import COUNTED, STORED, ConversationType, Outgoing, Reference

SENDS_PER_SECOND = 5  # for the account; typing and receipts are assumed to count too
TEXT = "RC:TxtMsg"
_TOPICS = {
    ConversationType.PRIVATE: "ppMsgP",
    ConversationType.GROUP: "pgMsgP",
    ConversationType.ROOM: "chatMsg",
}
_TRANSIENT_TOPICS = {ConversationType.PRIVATE: "ppMsgS", ConversationType.GROUP: "pgMsgS"}


def text_message(text: str, reference: Reference | None = None) -> Outgoing:
    return visible_message(TEXT, {"content": text}, reference)


def visible_message(classname: str, content: object, reference: Reference | None = None) -> Outgoing:
    """A message that stays in the chat's history, and counts as unread."""
    return Outgoing(STORED | COUNTED, classname, msgspec.json.encode(content), reference=reference)


def hidden_message(classname: str, content: object) -> Outgoing:
    """A message that apps act on, but neither store nor show."""
    return Outgoing(0, classname, msgspec.json.encode(content))


async def send(
    connection: Connection, conversation: ConversationType, target: str, message: Outgoing
) -> None:
    """Send a message, and return once the server has it."""
    message.unique_id = secrets.randbits(51)
    try:
        await connection.publish(_TOPICS[conversation], target, message)
    except RequestFailed as error:
        if error.status != DELIVERED_WITH_WORDS_REPLACED:
            raise


def show_typing(connection: Connection, conversation: ConversationType, target: str) -> None:
    """Show that we are typing, except in a room, which has no transient messages."""
    if topic := _TRANSIENT_TOPICS.get(conversation):
        connection.publish_transient(topic, target, hidden_message("RC:TypSts", {"typingContentType": TEXT}))


async def mark_read(
    connection: Connection, conversation: ConversationType, target: str, *, uid: str, sender: str, time: int
) -> None:
    """Send a read receipt, except in a room, or in a group under a receipt scheme that this client lacks."""
    match conversation, connection.navigation.receipt_scheme:
        case ConversationType.PRIVATE, _:
            content = {"messageUId": uid, "lastMessageSendTime": time, "type": 1}
            await send(connection, conversation, target, hidden_message("RC:ReadNtf", content))
        case ConversationType.GROUP, 4:
            receipt = records.ReadReceipt(target, conversation, uids=[uid])
            await connection.call("readReceipt", uid, receipt)
        case ConversationType.GROUP, 1:
            await connection.call("rrMsg", target, records.GroupReceipt([uid]))
        case ConversationType.GROUP, 0:
            response = hidden_message("RC:RRRspMsg", {"receiptMessageDic": {sender: [uid]}})
            response.recipients = [sender]
            await send(connection, conversation, target, response)
