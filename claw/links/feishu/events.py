"""Turning Feishu's JSON events into claw's own. Nothing here does I/O."""

from collections.abc import Callable, Sequence
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from claw.core.inbound import Deletion, Message, Unsupported
from claw.core.keys import UNQUOTABLE, ChatKey, MessageRef
from claw.links.feishu.content import ParsedContent, read_content
from claw.links.feishu.fetched import MERGED, UNREAD_FORWARDS, Fetched, FetchedMessages, read_forwards
from claw.links.feishu.mentions import Bot, Mention, User, is_for_others, names_us, written_names

MAX_FROM_STRANGER = 4096  # characters of content; reading a longer one can take tens of milliseconds


class Arrival(Struct, frozen=True):
    """An event that may still lack its quote, its forwards and its sender's name."""

    event: Message | Unsupported
    parent: str = ""  # the message that it replies to
    root: str = ""  # in a topic, its first message
    unread: bytes = b""  # the payload of a stranger's long message, which stands as `Unsupported`


class ButtonValue(Struct, frozen=True):
    """What a button carries, since a press names neither the kind of its chat nor its topic."""

    command: str
    kind: Literal["private", "group"]
    topic: str = ""


class _Sender(Struct):
    """Who sent a received message."""

    sender_id: User
    sender_type: str | None = None


class _Message(Struct):
    """A message, as an event brings it. It needs only the fields without which nobody could be answered."""

    message_id: str
    chat_id: str
    chat_type: str
    message_type: str | None = None
    create_time: int | None = None
    content: str | None = None
    mentions: list[Mention] | None = None
    parent_id: str | None = None
    root_id: str | None = None
    thread_id: str | None = None


class _Received(Struct):
    """The event `im.message.receive_v1`."""

    sender: _Sender
    message: _Message


class _Recalled(Struct):
    """The event `im.message.recalled_v1`."""

    message_id: str
    chat_id: str | None = None
    recall_time: int | None = None


class _Action(Struct):
    """The button that was pressed."""

    value: ButtonValue


class _Context(Struct):
    """Where a button was pressed."""

    open_chat_id: str


class _Press(Struct):
    """The event `card.action.trigger`."""

    operator: User
    action: _Action
    context: _Context


class _Header(Struct):
    """An event's id and type."""

    event_id: str
    event_type: str


class _Envelope(Struct):
    """Any event, with its body still undecoded."""

    header: _Header
    event: msgspec.Raw


def read_event(
    payload: bytes, bot: Bot, now: float, allows: Callable[[str], bool] = bool
) -> Arrival | Deletion | None:
    """None if it is no concern of claw's. Raises `ValueError` or `RecursionError` if it is malformed."""
    envelope = msgspec.json.decode(payload, type=_Envelope)
    match envelope.header.event_type:
        case "im.message.receive_v1":
            received = msgspec.json.decode(envelope.event, type=_Received, strict=False)
            message, sender = received.message, received.sender.sender_id.open_id or ""
            if len(message.content or "") <= MAX_FROM_STRANGER or allows(sender):
                return _read_message(received, bot, now)
            message.content = None
            arrival = _read_message(received, bot, now)
            return arrival and replace(arrival, unread=payload)
        case "im.message.recalled_v1":
            return _read_recall(msgspec.json.decode(envelope.event, type=_Recalled, strict=False), bot, now)
        case "card.action.trigger":
            press = msgspec.json.decode(envelope.event, type=_Press)
            return _read_press(press, envelope.header.event_id, bot, now)
    return None


def read_copy(
    fetched: FetchedMessages, item: Fetched, chat: ChatKey, ref: MessageRef, bot: Bot
) -> Message | None:
    """A fetched message as its event was read, or None if it is unreadable. It still lacks its quote."""
    event = _read_words(chat, ref, item.msg_type, item.content, item.mentions or (), bot)
    if isinstance(event, Unsupported):
        return None
    forwards = read_forwards(fetched, bot) if event.forwards else ()
    return replace(event, forwards=forwards, from_bot=item.sender.sender_type not in ("user", None))


def _read_message(received: _Received, bot: Bot, now: float) -> Arrival | None:
    message, sender = received.message, received.sender.sender_id.open_id
    if not sender or sender == bot.open_id:
        return None
    topic, kind = message.thread_id or "", message.message_type or ""
    if message.chat_type == "p2p":
        chat = ChatKey(bot.account, "private", sender, topic)
    else:
        chat = ChatKey(bot.account, "group", message.chat_id, topic)
    ref = MessageRef(message.message_id, sender, message.create_time / 1000 if message.create_time else now)
    age, from_bot = max(now - ref.sent_at, 0.0), received.sender.sender_type not in ("user", None)
    event = _read_words(chat, ref, kind, message.content or "", message.mentions or (), bot)
    event = replace(event, age=age, from_bot=from_bot)
    return Arrival(event, message.parent_id or "", (message.root_id or ref.id) if topic else "")


def _read_words(
    chat: ChatKey, ref: MessageRef, kind: str, content: str, mentions: Sequence[Mention], bot: Bot
) -> Message | Unsupported:
    """What an event and a copy have in common. A merged forward gets a note in place of what it holds."""
    in_group = chat.kind != "private"
    addressed = not in_group or names_us(mentions, bot)
    names = written_names(mentions, without=bot)
    parsed = ParsedContent() if kind == MERGED else read_content(kind, content, ref.id, names)
    if parsed is None:
        return Unsupported(chat=chat, ref=ref, addressed=addressed)
    return Message(
        chat=chat,
        ref=ref,
        addressed=addressed,
        text=parsed.text,
        attachments=parsed.attachments,
        forwards=UNREAD_FORWARDS if kind == MERGED else (),
        sender_name=ref.sender if in_group else "",
        for_others=in_group and is_for_others(parsed.text, mentions, bot),
        source=ref.id,
    )


def _read_recall(recalled: _Recalled, bot: Bot, now: float) -> Deletion:
    """The event names neither the kind of its chat nor who recalled, but Feishu has checked their right."""
    recalled_at = recalled.recall_time / 1000 if recalled.recall_time else now
    return Deletion(
        chat=ChatKey(bot.account, "group", recalled.chat_id or ""),
        ref=MessageRef(f"recall:{recalled.message_id}", "", recalled_at),
        age=max(now - recalled_at, 0.0),
        target=recalled.message_id,
    )


def _read_press(press: _Press, event_id: str, bot: Bot, now: float) -> Arrival | None:
    """Whoever pressed is the sender, so the gate judges them and not the one who was asked."""
    value, sender = press.action.value, press.operator.open_id
    if not sender:
        return None
    peer = sender if value.kind == "private" else press.context.open_chat_id
    chat = ChatKey(bot.account, value.kind, peer, value.topic)
    ref = MessageRef(UNQUOTABLE + event_id, sender, now)
    name = "" if value.kind == "private" else sender
    return Arrival(Message(chat=chat, ref=ref, text=value.command, pressed=True, sender_name=name))
