"""Turning Discord's messages and presses into claw's events. Nothing here does I/O."""

import re
from pathlib import PurePosixPath
from typing import Any

from msgspec.structs import replace

from claw.core.files import Attachment
from claw.core.inbound import Deletion, Edit, Forward, Message, Quote, Unsupported
from claw.core.keys import UNQUOTABLE, ChatKey, MessageRef
from claw.links.commands import with_slash
from claw.links.discord.wire import CONTENT_INTENT, THREAD_TYPES, Content, File, Place, Post, Press, time_of
from claw.links.gateway import Session

_VOICE = 1 << 13  # a message's flag
_MENTION = re.compile(r"<@[!&]?([0-9]+)>")


def chat_of(account: str, place: Place, user: str) -> ChatKey:
    if not place.guild_id:
        return ChatKey(account, "private", user)
    if place.type in THREAD_TYPES:
        return ChatKey(account, "group", place.parent_id or "", place.id)
    return ChatKey(account, "group", place.id)


def read_post(post: Post, chat: ChatKey, now: float, session: Session, role: str) -> Message | Unsupported:
    """`now` is Unix seconds by Discord's clock. `role` is the bot's own, which people often pick instead."""
    bot, quoted = session.bot, post.referenced_message
    is_direct = chat.kind == "private" or any(user.id == bot for user in post.mentions)
    is_called = is_direct or role in post.mention_roles or bool(quoted and quoted.author.id == bot)
    common: dict[str, Any] = {
        "chat": chat,
        "ref": MessageRef(post.id, post.author.id, time_of(post.id)),
        "age": max(0.0, now - time_of(post.id)),
        "from_bot": post.author.bot,
        "addressed": is_called,
    }
    if not (post.content or post.attachments or post.message_snapshots):  # such as a sticker or a poll
        return Unsupported(**common, is_hidden=not (is_direct or session.intents & CONTENT_INTENT))
    typed = re.sub(rf"<@(?:!?{bot}|&{role})>[,:，：]? ?", "", post.content).strip()
    forwards = tuple(Forward("", _all_words(s.message), _files(s.message)) for s in post.message_snapshots)
    has_more = typed or quoted or forwards or post.attachments  # than our name
    return Message(
        **common,
        text=with_slash(_with_names(typed, post)) if has_more else "/help",
        quote=quote_of(quoted, bot) if quoted else None,
        attachments=_files(post),
        forwards=forwards,
        sender_name=post.author.name,
        for_others=not is_called and bool(_MENTION.match(typed)),
        source=post.channel_id,
    )


def read_press(press: Press, chat: ChatKey, now: float) -> Message:
    ref = MessageRef(UNQUOTABLE + press.id, press.author.id, time_of(press.id))
    text, age = str(press.data["custom_id"]), max(0.0, now - ref.sent_at)
    return Message(chat=chat, ref=ref, age=age, text=text, pressed=True, sender_name=press.author.name)


def edit_of(post: Post, message: Message, now: float, bot: str) -> Edit:
    """Discord does not say how the message read before, so any mention may be a new one."""
    ref = MessageRef(f"{post.id}-edit-{post.edited_at}", post.author.id, post.edited_at)
    edit = Edit(chat=message.chat, ref=ref, from_bot=message.from_bot, message=message)
    return replace(edit, age=max(0.0, now - ref.sent_at), adds_mention=bot in (u.id for u in post.mentions))


def deletion_of(account: str, message: str, now: float) -> Deletion:
    ref = MessageRef(f"{message}-deletion", "", now)
    return Deletion(chat=ChatKey(account, "group", ""), ref=ref, target=message)


def quote_of(post: Post, bot: str) -> Quote:
    parts = [post, *(each.message for each in post.message_snapshots)]
    files = tuple(file for part in parts for file in _files(part))
    return Quote(post.author.id, "\n".join(map(_all_words, parts)).strip(), files, post.author.id == bot)


def _all_words(said: Content) -> str:
    lines = [_with_names(said.content, said)]
    for embed in said.embeds:
        fields = (f"{each.get('name')}: {each.get('value')}" for each in embed.fields)
        lines += [embed.title, embed.description, *fields]
    return "\n".join(filter(None, lines))


def _with_names(text: str, said: Content) -> str:
    names = {user.id: f"@{user.name}" for user in said.mentions}
    return _MENTION.sub(lambda found: names.get(found[1], found[0]), text)


def _files(said: Content) -> tuple[Attachment, ...]:
    is_voice = bool(said.flags & _VOICE)
    return tuple(Attachment(_name(f), handle=f.url, size=f.size, is_voice=is_voice) for f in said.attachments)


def _name(file: File) -> str:
    return file.title + PurePosixPath(file.filename).suffix if file.title else file.filename
