"""Turning Telegram's updates into claw's events. Pure."""

import hashlib
import unicodedata
from collections.abc import Sequence
from typing import Any

from claw.core.files import Attachment
from claw.core.inbound import Message, Quote, Unsupported
from claw.core.keys import ChatKey, MessageRef
from claw.links.telegram import words
from claw.links.telegram.wire import Post, Press, Update, User


class Reader:
    """Reads the updates of one bot. `now` is always Unix seconds by the server's clock."""

    def __init__(self, account: str, bot: User) -> None:
        self._account = account
        self._bot = bot

    def read(self, updates: Sequence[Update], now: float) -> Message | Unsupported | None:
        """`updates` is a single one, or an album's. None if nobody said anything."""
        if press := updates[0].callback_query:
            return self._read_press(press, now)
        posts = [update.message for update in updates if update.message]
        return self._read_posts(posts, now) if posts else None

    def _read_press(self, press: Press, now: float) -> Message | None:
        if not (press.data and press.message and (chat := self._chat(press.message))):
            return None
        # A press has no date. Its message's date is that of the question, which may be much older.
        ref = MessageRef(f"press-{press.id}", str(press.author.id), now)
        return Message(chat=chat, ref=ref, text=press.data, pressed=True, from_bot=press.author.is_bot)

    def _read_posts(self, posts: Sequence[Post], now: float) -> Message | Unsupported | None:
        first = posts[0]
        chat, sender = self._chat(first), _sender(first)
        if chat is None or sender in ("", str(self._bot.id)):
            return None
        said = [words.read(post, self._bot) for post in posts]
        common: dict[str, Any] = {
            "chat": chat,
            "ref": MessageRef(_message_id(self._bot, first), sender, first.date),
            "age": max(0.0, now - first.date),
            "from_bot": _is_from_bot(first),
            "addressed": chat.kind == "private" or self._is_for_us(first, said),
        }
        if any(post.is_unreadable for post in posts):
            return Unsupported(**common)
        files = tuple(file for post in posts for file in _attachments(post))
        if not (files or first.text):
            return None
        text = "\n".join(part.text for part in said if part.text)
        if origin := first.forward_origin:  # someone else's words, so never a command
            author = str(origin.sender_user.id) if origin.sender_user else ""
            return Message(**common, text="", quote=Quote(author, text) if text else None, attachments=files)
        quote = _quote(first)
        if text == "/start" or not (text or quote or files):  # the app's Start button, or our name alone
            text = "/help"
        return Message(**common, text=text, quote=quote, attachments=files)

    def _chat(self, post: Post) -> ChatKey | None:
        if post.chat.type not in ("private", "group", "supergroup"):
            return None
        private = post.chat.type == "private"
        # Outside forums, a group's ordinary replies carry a thread id too.
        in_topic = post.is_topic_message and post.message_thread_id and (private or post.chat.is_forum)
        topic = str(post.message_thread_id) if in_topic else ""
        return ChatKey(self._account, "private" if private else "group", str(post.chat.id), topic)

    def _is_for_us(self, post: Post, said: Sequence[words.Words]) -> bool:
        if post.forward_origin or any(part.for_another_bot for part in said):
            return False
        earlier = _replied_to(post)
        answers_us = earlier is not None and _sender(earlier) == str(self._bot.id)
        return answers_us or any(part.names_us for part in said)


def is_pairing(event: Message | Unsupported) -> bool:
    if not isinstance(event, Message) or event.pressed:
        return False
    return unicodedata.normalize("NFKC", event.text).casefold().split()[:1] == ["/pair"]


def message_number(ref: MessageRef) -> int | None:
    """Telegram's own id of the message. A press has none."""
    scope, _, number = ref.id.partition("-")
    return int(number) if scope != "press" and number.isdecimal() else None


def _message_id(bot: User, post: Post) -> str:
    """Telegram numbers each bot's and chat's messages from 1. Hashed, the chat's id stays out of the log."""
    scope = hashlib.blake2s(f"{bot.id}:{post.chat.id}".encode(), digest_size=8).hexdigest()
    return f"{scope}-{post.message_id}"


def _sender(post: Post) -> str:
    sender = post.sender_chat or post.author
    return str(sender.id) if sender else ""


def _is_from_bot(post: Post) -> bool:
    """A channel may be fed by a program, so it counts as a bot. A group's anonymous admin does not."""
    if post.sender_chat:
        return post.sender_chat.id != post.chat.id
    return post.author is not None and post.author.is_bot


def _replied_to(post: Post) -> Post | None:
    """In a topic, a post that answers nothing still points at the notice of the topic's creation."""
    earlier = post.reply_to_message
    return earlier if earlier and earlier.forum_topic_created is None else None


def _quote(post: Post) -> Quote | None:
    selected = post.quote.text if post.quote else ""
    if (earlier := _replied_to(post)) is None:
        return Quote("", selected) if selected else None  # from another chat
    text, files = selected or earlier.text or earlier.caption, _attachments(earlier)
    return Quote(_sender(earlier), text, files) if text or files else None


def _attachments(post: Post) -> tuple[Attachment, ...]:
    media = post.document or max(post.photo, key=lambda size: size.width * size.height, default=None)
    if media is None or post.is_unreadable:  # an animation comes as a document too
        return ()
    return (Attachment(media.file_name, handle=media.file_id, size=media.file_size),)
