"""Turning Telegram's updates into claw's events. Nothing here does I/O."""

import hashlib
import re
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from msgspec.structs import replace

from claw.core.inbound import Edit, Event, Message, Unsupported
from claw.core.keys import ChatKey, MessageRef
from claw.core.outbound import STOP_TASK
from claw.core.width import ordinary_width
from claw.links.telegram.contents import files_of, forwards_in, quote_in, trace_of
from claw.links.telegram.history import History
from claw.links.telegram.wire import DraftStop, Post, Press, Update, User
from claw.links.telegram.words import Seam, Words, read_words, room_left

MAX_FROM_STRANGER = 4096  # bytes of a post as JSON; reading a longer one can take tens of milliseconds
MAX_DRAFT_DIGITS = 10  # of a `draft_id`
# What the Start button sends after someone has opened a pairing link. claw makes no other link to the bot.
_PAIRING_START = re.compile(r"\A/start ([A-Za-z0-9_-]{1,64})\Z")


class Source(msgspec.Struct, frozen=True, omit_defaults=True):
    """A `Message.source`, which is stored as JSON: what it takes to read the message again."""

    parts: tuple[int, ...]  # its own number, or those of an album
    reply_to: int | None = None  # Telegram's copy of a reply leaves out what it answers
    seam: Seam = None


class UpdateReader:
    """Reads the updates of one bot. `now` is always Unix seconds by the server's clock.

    Only what the senders whom `allows` accepts have sent goes into `history`, so no stranger can flush it.
    A stranger can do nothing but pair, so their quotes go unread, and a long post is `Unsupported`.
    """

    def __init__(
        self, account: str, bot: User, history: History | None = None, allows: Callable[[str], bool] = bool
    ) -> None:
        self.account = account
        self.bot = bot
        self._history = history or History()
        self._allows = allows

    def read(
        self, updates: Sequence[Update], now: float, edits: Sequence[Update] = ()
    ) -> Message | Unsupported | Edit | None:
        """The event for a single update, or for all of an album's. None if nobody said anything new."""
        if press := updates[0].callback_query:
            return self._read_press(press, now)
        if stop := updates[0].stopped_message_generation:
            return self._read_stop(stop, updates[0].update_id, now)
        if edited := updates[0].edited_message:
            return self._read_edit(edited, updates[0].update_id, now)
        latest = {update.post.place: update.post for update in (*updates, *edits) if update.post}
        if not (posts := list(latest.values())):
            return None
        seam = self._history.seam_before(posts[0])
        if (event := self.read_posts(posts, now, seam)) and self._allows(event.ref.sender):
            is_cut = not posts[0].forward_origin and room_left(posts[0]) in (0, 1)
            self._history.add(posts, seam, read_words(posts[0], self.bot, seam).seam if is_cut else None)
        return event

    def edits_to_apply(self, group: Sequence[Update], batch: Sequence[Update]) -> list[Update]:
        """The edits that have come before their message was read, so that its first wording never runs.

        A message that was read once may be running, and its edits have to be events of their own.
        """
        places = {update.message.place for update in group if update.message}
        if any(place in self._history.posts for place in places):
            return []
        return [update for update in batch if update.edited_message and update.edited_message.place in places]

    def read_posts(self, posts: Sequence[Post], now: float, seam: Seam) -> Message | Unsupported | None:
        """The event for one post, or for an album's. It leaves the history alone."""
        first = posts[0]
        chat, sender = self.chat_of(first), first.sender
        if chat is None or sender in ("", str(self.bot.id)):
            return None
        common: dict[str, Any] = {
            "chat": chat,
            "ref": MessageRef(message_id(self.bot, *first.place), sender, first.date),
            "age": max(0.0, now - first.date),
            "from_bot": _is_from_bot(first),
            "addressed": chat.kind == "private",
        }
        if not self._allows(sender):
            posts = [replace(post, reply_to_message=None, external_reply=None, quote=None) for post in posts]
            if len(msgspec.json.encode(posts)) > MAX_FROM_STRANGER:
                return Unsupported(**common)
            first = posts[0]
        reply_to = first.replied_to.message_id if first.replied_to else None
        source = Source(tuple(post.message_id for post in posts), reply_to, seam)
        about: dict[str, Any] = {
            "sender_name": first.sender_name,
            "chat_title": first.chat.title,
            "topic_title": first.topic_title,
            "source": msgspec.json.encode(source).decode(),
        }
        if first.forward_origin:  # someone else's words, so neither a command nor a mention
            forwards = forwards_in(posts)
            return Message(**common, **about, text="", forwards=forwards) if forwards else None
        said = [read_words(post, self.bot, seam) for post in posts]
        common["addressed"] = chat.kind == "private" or self._is_for_us(first, said)
        files = tuple(file for post in posts for file in files_of(post))
        is_empty = not (files or first.text or said[0].text or said[0].names_us)
        if any(map(trace_of, posts)) or (is_empty and first.rich_message is not None):
            return Unsupported(**common)
        if is_empty:
            return None
        text, quote = "\n".join(part.text for part in said if part.text), quote_in(first, self.bot)
        if text == "/start" or not (text or quote or files):  # the app's Start button, or our name alone
            text = "/help"
        text = _PAIRING_START.sub(r"/pair \1", text)
        about |= {
            "for_others": chat.kind != "private" and _is_for_others(said),
            "room_left": room_left(first),
        }
        return Message(**common, **about, text=text, quote=quote, attachments=files)

    def chat_of(self, post: Post) -> ChatKey | None:
        if post.chat.type not in ("private", "group", "supergroup"):
            return None
        private = post.chat.type == "private"
        # Outside forums, a group's ordinary replies carry a thread id too.
        in_topic = post.is_topic_message and post.message_thread_id and (private or post.chat.is_forum)
        topic = str(post.message_thread_id) if in_topic else ""
        return ChatKey(self.account, "private" if private else "group", str(post.chat.id), topic)

    def _read_press(self, press: Press, now: float) -> Message | None:
        if not (press.data and press.message and (chat := self.chat_of(press.message))):
            return None
        # A press has no date. Its message's date is that of the question, which may be much older.
        return Message(
            chat=chat,
            ref=MessageRef(f"press-{press.id}", str(press.author.id), now),
            text=press.data,
            pressed=True,
            from_bot=press.author.is_bot,
            sender_name=press.author.name,
        )

    def _read_stop(self, stop: DraftStop, update_id: int, now: float) -> Message | None:
        """The update does not say who pressed, but only one person can in a private chat."""
        number, sender = str(stop.draft_id), str(stop.chat.id)
        if stop.chat.type != "private" or not (number.isdecimal() and len(number) <= MAX_DRAFT_DIGITS):
            return None
        return Message(
            chat=ChatKey(self.account, "private", sender, str(stop.message_thread_id or "")),
            ref=MessageRef(f"press-stop-{number}-{update_id}", sender, now),
            text=f"{STOP_TASK}{int(number) - 1:08x}",
            pressed=True,
        )

    def _read_edit(self, post: Post, update_id: int, now: float) -> Edit | None:
        """A reaction and a live location's move come as edits too. Nobody can edit what they forwarded."""
        if not post.edit_date or post.forward_origin or trace_of(post):
            return None
        posts: Sequence[Post] = [post]
        seam, has_new_files = None, False
        if self._allows(post.sender):
            if (known := self._history.change(post, update_id)) is None:
                return None
            posts, seam, has_new_files = self._history.album_of(post), known.seam, known.had_new_files
        if not isinstance(message := self.read_posts(posts, now, seam), Message):
            return None
        # Two edits can share a second, and updates are numbered afresh after a silent week.
        name = f"{message_id(self.bot, *post.place)}-edit-{post.edit_date}-{update_id}"
        return Edit(
            chat=message.chat,
            ref=MessageRef(name, post.sender, post.edit_date),
            age=max(0.0, now - post.edit_date),
            from_bot=message.from_bot,
            message=message,
            only_text=bool(post.media_group_id) and not has_new_files,
        )

    def _is_for_us(self, post: Post, said: Sequence[Words]) -> bool:
        if any(part.for_another_bot for part in said):
            return False
        answers_us = post.replied_to is not None and post.replied_to.sender == str(self.bot.id)
        return answers_us or any(part.names_us for part in said)


def is_pairing(event: Event) -> bool:
    if not isinstance(event, Message) or event.pressed:
        return False
    return [ordinary_width(word).casefold() for word in event.text.split()[:1]] == ["/pair"]


def message_number(ref: MessageRef) -> int | None:
    """Telegram's own id of the message, or of the one that an edit changed. A press has none."""
    scope, _, rest = ref.id.partition("-")
    number = rest.partition("-")[0]
    return int(number) if scope != "press" and number.isdecimal() else None


def message_id(bot: User, chat: int, number: int) -> str:
    """Telegram numbers each bot's and chat's messages from 1. Hashed, the chat's id stays out of the log."""
    scope = hashlib.blake2s(f"{bot.id}:{chat}".encode(), digest_size=8).hexdigest()
    return f"{scope}-{number}"


def draft_id(prompt: MessageRef) -> int:
    """The number of a task's draft, from which a press of its Stop button gives the code back. Never 0."""
    return int(prompt.code, 16) + 1


def _is_from_bot(post: Post) -> bool:
    """A channel may be fed by a program, so it counts as a bot. A group's anonymous admin does not."""
    if post.sender_chat:
        return post.sender_chat.id != post.chat.id
    return post.author is not None and post.author.is_bot


def _is_for_others(said: Sequence[Words]) -> bool:
    if any(part.for_another_bot for part in said):
        return True
    first = next((part for part in said if part.text), said[0])
    return first.begins_with_another_name and not any(part.names_us for part in said)
