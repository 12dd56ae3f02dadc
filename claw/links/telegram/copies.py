"""Reading an earlier message again, from Telegram's own copy.

The Bot API has no call for that. But it answers a reply with the message that was replied to, as it reads
now. So claw sends a silent reply, and deletes it at once. Forwarding would also give the words, but not who
had sent them to us, and a chat can forbid it.
"""

from contextlib import suppress

import msgspec
import trio
from msgspec import Raw, Struct
from msgspec.structs import replace

from claw.core.errors import ClawError
from claw.core.inbound import Message
from claw.core.keys import ChatKey, MessageRef
from claw.links.telegram.api import Api, ApiError
from claw.links.telegram.events import Source, UpdateReader, message_id
from claw.links.telegram.wire import Post, User

TIMEOUT = 90.0  # seconds for all of an album; a group's rate limit can ask for a minute
DELETE_TIMEOUT = 1.0  # seconds for a last try at deleting our reply, once the work is cancelled
_NO_COPY = "Telegram did not show the message"


class _OurReply(Struct, frozen=True):
    """The answer to a silent reply. The copy is decoded later, so that an odd one cannot keep the reply."""

    message_id: int
    reply_to_message: Raw = Raw(b"null")


async def fetch_copy(api: Api, chat: ChatKey, ref: MessageRef, source: str) -> Message | None:
    """Works as `KeepsCopies.fetch_copy` does. Of an album, the parts that are left come back."""
    try:
        wanted = msgspec.json.decode(source, type=Source)
    except msgspec.DecodeError:
        raise ClawError("claw does not know where Telegram keeps the message") from None
    with trio.move_on_after(TIMEOUT):
        return await _read_again(api, chat, ref, wanted)
    raise ClawError("Telegram is slow, or is limiting the bot's messages")


async def _read_again(api: Api, chat: ChatKey, ref: MessageRef, source: Source) -> Message | None:
    bot, peer = await api.call_patiently("getMe", {}, User), int(chat.peer)
    if not source.parts or message_id(bot, peer, source.parts[0]) != ref.id:
        raise ClawError("the message was sent to another bot")  # whose numbers mean other messages
    posts = [post for number in source.parts if (post := await _fetch_post(api, peer, number))]
    if not posts:
        return None
    if any(post.sender != ref.sender for post in posts):
        raise ClawError("Telegram's copy is from someone else")
    if source.reply_to is not None:
        posts[0] = replace(posts[0], reply_to_message=await _fetch_post(api, peer, source.reply_to))
    message = UpdateReader(chat.account, bot).read_posts(posts, api.now(), source.seam)
    if not isinstance(message, Message):
        raise ClawError(_NO_COPY)
    return replace(message, chat=chat, ref=ref, source=msgspec.json.encode(source).decode())


async def _fetch_post(api: Api, chat: int, number: int) -> Post | None:
    """None if it was deleted. No topic is named: a reply goes to that of the message it answers."""
    fields = {
        "chat_id": chat,
        "text": "…",
        "disable_notification": True,
        "reply_parameters": {"message_id": number},
    }
    try:
        reply = await api.call_patiently("sendMessage", fields, _OurReply)
    except ApiError as error:
        if error.says("message to be replied not found", "message to reply not found", "replied message not"):
            return None
        if error.moved_to is not None:  # there, the number would name another message
            raise ClawError("the group has since become a supergroup") from None
        raise
    await _delete(api, {"chat_id": chat, "message_id": reply.message_id})
    try:
        return msgspec.json.decode(reply.reply_to_message, type=Post)
    except (ValueError, RecursionError):
        raise ClawError(_NO_COPY) from None


async def _delete(api: Api, address: dict[str, int]) -> None:
    """A reply that cannot be deleted stays, and does no harm."""
    try:
        with suppress(ClawError):
            await api.call_patiently("deleteMessage", address, object)
    except trio.Cancelled:
        with trio.move_on_after(DELETE_TIMEOUT, shield=True), suppress(ClawError):
            await api.call("deleteMessage", address, object)
        raise
