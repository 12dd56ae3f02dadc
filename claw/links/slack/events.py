"""Turning Slack's messages and presses into claw's events. Nothing here does I/O."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from claw.core.files import Attachment
from claw.core.inbound import Deletion, Edit, Event, Forward, Message, Quote, Unsupported
from claw.core.keys import UNQUOTABLE, ChatKey, MessageRef
from claw.links.commands import command_name, with_slash
from claw.links.slack.text import MENTION, Names, shown_text, words_of
from claw.links.slack.wire import File, Post, Press
from claw.links.threads import as_one_quote, wants_thread

_WRITTEN = (None, "", "file_share", "thread_broadcast", "me_message", "bot_message")  # the rest are notices
_DIRECT = "D"  # begins the id of a private chat
_IN_THREAD = "-in-"
_CLIP = "slack_audio"
_OUT_OF_REACH = ("tombstone", "hidden_by_limit", "external")  # deleted, past a limit, in a cloud drive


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
    found = re.search(rf"{_IN_THREAD}([0-9]+\.[0-9]{{6}})\Z", event_id)  # a script chooses its own id
    return found[1] if found else ""


def read_message(
    post: Post, bot: Bot, now: float, names: Names, partner: str | None, earlier: Sequence[Post] = ()
) -> Message | Unsupported:
    """`partner` is that of its thread, as `Threads` gives it. The `earlier` messages there are quoted."""
    without_us = re.sub(rf"<@{bot.user_id}(\|[^<>]*)?>[:,：，]?[ \xa0]?", "", post.text or "")
    text = with_slash(words_of(replace(post, text=without_us), names))
    is_called = post.channel.startswith(_DIRECT) or bot.is_named_in(post)
    for_others = not is_called and bool(MENTION.match(without_us.lstrip()))
    is_follow_up = partner == post.sender or bool(command_name(text))
    needs_no_mention = bot.began_thread_of(post) if partner is None else is_follow_up
    common: dict[str, Any] = {
        "chat": _chat_of(post, post.sender, bot, starts_thread=not post.thread and wants_thread(text)),
        "ref": MessageRef(message_id(post), post.sender, float(post.ts)),
        "age": max(0.0, now - float(post.ts)),
        "from_bot": bool(post.bot_id),
        "addressed": is_called or (needs_no_mention and not for_others),
    }
    cards = (card for card in post.attachments if card.is_share or card.is_msg_unfurl)
    forwards = tuple(Forward(c.author_name or "", shown_text(c, names), _attachments(c.files)) for c in cards)
    files = _attachments(post.files)
    is_empty = not (text or forwards or files)
    if is_empty and (post.files or not bot.is_named_in(post)):
        return Unsupported(**common)
    return Message(
        **common,
        text="/help" if is_empty and not earlier else text,
        quote=as_one_quote([_quote(each, bot, names) for each in earlier], names),
        attachments=files,
        forwards=forwards,
        sender_name=names.get(post.sender) or post.sender,
        for_others=for_others,
        source="thread" if earlier else "message",
    )


def read_press(press: Press, bot: Bot, now: float) -> Message:
    post, user, [action] = replace(press.message, channel=press.channel.id), press.user.id, press.actions
    ref = MessageRef(f"{UNQUOTABLE}{user}-{action.get('action_ts')}-{message_id(post)}", user, now)
    return Message(chat=_chat_of(post, user, bot), ref=ref, text=str(action.get("value", "")), pressed=True)


def read_change(change: Post, bot: Bot, now: float, read: Callable[[Post], Event]) -> Edit | Deletion | None:
    """A link's preview and a thread's new reply come as changes too, but leave the words as they were."""
    old = change.previous_message and replace(change.previous_message, channel=change.channel)
    new = change.message and replace(change.message, channel=change.channel)
    if not (old and bot.should_read(old)):
        return None
    ref = MessageRef(f"change-{change.ts}-{message_id(old)}", old.sender, now)
    if new is None or new.subtype == "tombstone":  # which stands in for a thread's deleted first message
        return Deletion(chat=read(old).chat, ref=replace(ref, sender=""), target=message_id(old))
    is_same = new.text == old.text and len(_attachments(new.files)) == len(_attachments(old.files))
    if is_same or not isinstance(message := read(new), Message):
        return None
    is_call = bot.is_named_in(new) and not bot.is_named_in(old)
    return Edit(chat=message.chat, ref=ref, from_bot=message.from_bot, message=message, adds_mention=is_call)


def _quote(post: Post, bot: Bot, names: Names) -> Quote:
    texts = [shown_text(post, names), *(shown_text(card, names) for card in post.attachments)]
    return Quote(post.sender, "\n".join(texts).strip(), _attachments(post.files), bot.wrote(post))


def _chat_of(post: Post, person: str, bot: Bot, *, starts_thread: bool = False) -> ChatKey:
    """A thread under a message of ours goes on with the conversation that the message came from."""
    topic = "" if bot.began_thread_of(post) else post.thread
    if post.channel.startswith(_DIRECT):
        return ChatKey(bot.account, "private", person, topic)
    return ChatKey(bot.account, "group", post.channel, post.ts if starts_thread else topic)


def _attachments(files: Sequence[File]) -> tuple[Attachment, ...]:
    return tuple(_attachment(file) for file in files if file.mode not in _OUT_OF_REACH)


def _attachment(file: File) -> Attachment:
    found = Attachment(file.name or "", handle=file.id, size=file.size or 0, is_voice=file.subtype == _CLIP)
    match file.transcription:  # it is often not ready yet, and of a long clip it has only the start
        case {"status": "complete", "preview": {"content": str(words), "has_more": False}} if found.is_voice:
            return replace(found, transcript=words)
    return found
