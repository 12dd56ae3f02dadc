"""Turning Slack's messages and presses into claw's events. Nothing here does I/O.

`now` is Unix seconds by Slack's clock, and `names` has the names of users, by id.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from claw.core.files import Attachment
from claw.core.inbound import Deletion, Edit, Event, Forward, Message, Quote, Unsupported
from claw.core.keys import UNQUOTABLE, ChatKey, MessageRef
from claw.links.commands import with_slash
from claw.links.slack.text import MENTION, card_text, words_of
from claw.links.slack.wire import File, Post, Press
from claw.links.threads import command_name, wants_thread

MAX_QUOTED, MAX_QUOTED_CHARACTERS = 30, 4000  # of a thread's earlier messages, and of each
_WRITTEN = (None, "", "file_share", "thread_broadcast", "me_message", "bot_message")  # the rest are notices
_IN_THREAD = "-in-"

Names = Mapping[str, str]


class Bot(Struct, frozen=True):
    """Who we are: claw's account, and the app's bot."""

    account: str
    user_id: str
    bot_id: str

    def wrote(self, post: Post) -> bool:
        return post.sender in (self.user_id, self.bot_id)

    def is_named_in(self, post: Post) -> bool:
        return self.user_id in MENTION.findall(post.text or "")

    def began_thread_of(self, post: Post) -> bool:
        return bool(post.thread) and self.user_id == (post.root.sender if post.root else post.parent_user_id)

    def should_read(self, post: Post) -> bool:
        """Whether it is a message that someone else has written."""
        return post.subtype in _WRITTEN and bool(post.sender) and not self.wrote(post)


def message_id(post: Post) -> str:
    """The same for both events of a mention, and for its copy in the history."""
    return f"{post.channel}-{post.ts}" + (_IN_THREAD + post.thread if post.thread else "")


def thread_in(event_id: str) -> str:
    """The thread in which a message was written or a button pressed, if any."""
    return event_id.partition(_IN_THREAD)[2]


def located(event_id: str) -> Post:
    """Where the message with this id is."""
    channel, ts, *_ = event_id.split("-")
    return Post(ts, channel, thread_ts=thread_in(event_id))


def read_message(
    post: Post, bot: Bot, now: float, names: Names, partner: str | None, earlier: Sequence[Post] = ()
) -> Message | Unsupported:
    """`partner` is that of its thread, as `Threads` gives it. The `earlier` messages there are quoted."""
    without_us = re.sub(rf"<@{bot.user_id}(\|[^<>]*)?>[:,：，]?[ \xa0]?", "", post.text or "")
    text = with_slash(words_of(replace(post, text=without_us), names))
    is_called = post.is_direct or bot.is_named_in(post)
    for_others = not is_called and bool(MENTION.match(without_us.lstrip()))
    follows = bot.began_thread_of(post) if partner is None else partner == post.sender or command_name(text)
    common: dict[str, Any] = {
        "chat": _chat_of(post, post.sender, bot, starts_thread=not post.is_direct and wants_thread(text)),
        "ref": MessageRef(message_id(post), post.sender, float(post.ts)),
        "age": max(0.0, now - float(post.ts)),
        "from_bot": bool(post.bot_id),
        "addressed": is_called or (bool(follows) and not for_others),
    }
    shared = (card for card in post.attachments if card.is_message)
    forwards = tuple(Forward(c.author_name or "", card_text(c, names), _attachments(c.files)) for c in shared)
    files = _attachments(post.files)
    is_empty = not (text or forwards or files)
    if is_empty and (post.files or not bot.is_named_in(post)):
        return Unsupported(**common)
    return Message(
        **common,
        text="/help" if is_empty and not earlier else text,
        quote=_quote(earlier, bot, names) if earlier else None,
        attachments=files,
        forwards=forwards,
        sender_name=names.get(post.sender) or post.sender,
        for_others=for_others,
        source="thread" if earlier else "message",
    )


def read_press(press: Press, bot: Bot, now: float) -> Message:
    post, user, [action] = replace(press.message, channel=press.channel.id), press.user.id, press.actions
    ref = MessageRef(f"{UNQUOTABLE}{user}-{action.action_ts}-{message_id(post)}", user, now)
    return Message(chat=_chat_of(post, user, bot), ref=ref, text=action.value, pressed=True)


def read_change(change: Post, bot: Bot, now: float, read: Callable[[Post], Event]) -> Edit | Deletion | None:
    """A link's preview and a thread's new reply come as changes too, but leave the words as they were."""
    old, new = (
        post and replace(post, channel=change.channel) for post in (change.previous_message, change.message)
    )
    if not (old and bot.should_read(old)):
        return None
    ref = MessageRef(f"change-{change.ts}-{message_id(old)}", old.sender, now)
    if new is None or new.subtype == "tombstone":  # which stands in for a thread's deleted first message
        return Deletion(chat=read(old).chat, ref=replace(ref, sender=""), target=message_id(old))
    is_same = (new.text, _attachments(new.files)) == (old.text, _attachments(old.files))
    if is_same or not isinstance(message := read(new), Message):
        return None
    return Edit(chat=message.chat, ref=ref, from_bot=message.from_bot, message=message)


def _quote(posts: Sequence[Post], bot: Bot, names: Names) -> Quote:
    """A thread's earlier messages as one quote. It has the first one's sender and files."""
    first = posts[0]
    paragraphs = []
    for post in [first, *posts[1:][-MAX_QUOTED:]]:
        cards = (card_text(card, names) for card in post.attachments if post.bot_id or card.is_message)
        words = "\n".join(filter(None, [words_of(post, names), *cards]))[:MAX_QUOTED_CHARACTERS]
        paragraphs.append(f"{names.get(post.sender) or post.sender}: {words}" if posts[1:] else words)
    return Quote(first.sender, "\n\n".join(paragraphs), _attachments(first.files), bot.wrote(first))


def _chat_of(post: Post, person: str, bot: Bot, *, starts_thread: bool = False) -> ChatKey:
    """A thread under a message of ours goes on with the conversation that the message came from."""
    topic = "" if bot.began_thread_of(post) else post.thread or (post.ts if starts_thread else "")
    if post.is_direct:
        return ChatKey(bot.account, "private", person, topic)
    return ChatKey(bot.account, "group", post.channel, topic)


def _attachments(files: Sequence[File]) -> tuple[Attachment, ...]:
    return tuple(
        Attachment(
            file.name or "", handle=file.id, size=file.size or 0, is_voice=file.subtype == "slack_audio"
        )
        for file in files
        if file.id and file.mode not in ("tombstone", "hidden_by_limit")
    )
