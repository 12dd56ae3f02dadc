"""Matrix's events, and what they mean to claw. No I/O.

The server checks only an event's envelope. A member can put anything in its content, so `field` reads that.
"""

import re
from typing import Any, TypeVar
from urllib.parse import unquote

from msgspec import Struct
from msgspec.structs import replace

from claw.core.files import Attachment
from claw.core.inbound import Message, Quote, Unsupported
from claw.core.keys import ChatKey, MessageRef
from claw.links.commands import with_slash
from claw.links.threads import command_name

BUTTONS = "claw.buttons"  # in the content of a question of ours: the command for each emoji
AUTOMATED = "org.matrix.msc1767.automated"  # in the content of what a bot has sent

_TEXTS = ("m.text", "m.emote", "m.notice")
_FILES = ("m.image", "m.file", "m.audio", "m.video")
_REPLY_FALLBACK = re.compile(r"\A> (?:\* )?<@[^\n]*+\n(?:>[^\n]*+\n)*+\n?")  # from older apps
_PILL = re.compile(r"""<a href=["']https://matrix\.to/#/((?:@|%40)[^"'?<]++)[^<>]*+>([^<]{0,256}+)</a>""")

Json = dict[str, Any]
T = TypeVar("T")


def field(value: object, *keys: str, kind: type[T]) -> T:
    """What nested objects hold under these keys, or an empty value if that is missing or of another type."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, kind) else kind()


class Event(Struct, frozen=True):
    """Something that happened in a room, or a piece of a room's state."""

    type: str = ""
    event_id: str = ""
    sender: str = ""
    origin_server_ts: int = 0
    state_key: str | None = None
    content: Any = None
    unsigned: Any = None
    redacts: Any = None  # newer rooms have it in the content

    def text(self, *keys: str) -> str:
        return field(self.content, *keys, kind=str)

    def target(self, relation: str) -> str:
        """The id of the event to which it has this relation, if it has."""
        is_related = self.text("m.relates_to", "rel_type") == relation
        return self.text("m.relates_to", "event_id") if is_related else ""

    @property
    def ref(self) -> MessageRef:
        return MessageRef(self.event_id, self.sender, self.origin_server_ts / 1000)

    @property
    def quoted(self) -> str:
        """The id of the message that it replies to. The first message in a thread replies to the root."""
        replied = self.text("m.relates_to", "m.in_reply_to", "event_id")
        is_fallback = field(self.content, "m.relates_to", "is_falling_back", kind=bool)
        return "" if is_fallback and replied != self.target("m.thread") else replied

    def as_edited(self, edit: Json | None = None) -> "Event":
        """The event with the content of this edit, or else of the latest that the server sent with it."""
        edit = edit or field(self.unsigned, "m.relations", "m.replace", "content", kind=dict)
        if not (self.content and (content := field(edit, "m.new_content", kind=dict))):
            return self
        return replace(self, content=content | {"m.relates_to": self.content.get("m.relates_to")})


class Bot(Struct, frozen=True):
    """The bot, as a room knows it."""

    id: str
    name: str = ""


def read_message(event: Event, chat: ChatKey, bot: Bot, quoted: Event | None) -> Message | Unsupported | None:
    """None for a deleted message, and for a notice, which Matrix forbids a bot to answer."""
    if not event.content or (kind := event.text("msgtype")) == "m.notice":
        return None
    quote = Quote(quoted.sender, *_words_and_files(quoted), quoted.sender == bot.id) if quoted else None
    words, files = _words_and_files(event)
    formatted = event.text("formatted_body").rpartition("</mx-reply>")[2]
    pills = {unquote(user): label for user, label in _PILL.findall(formatted)}
    mentioned = [*field(event.content, "m.mentions", "user_ids", kind=list), *pills]
    text = _without_mention(words, bot, pills.get(bot.id, bot.name) if bot.id in mentioned else "")
    is_named = bot.id in mentioned or text != words or bool(quote and quote.is_ours)
    text = with_slash(text)
    for_others = not is_named and bool(mentioned)
    addressed = chat.kind == "private" or is_named or (bool(command_name(text)) and not for_others)
    if kind not in (*_TEXTS, *_FILES):
        return Unsupported(chat=chat, ref=event.ref, addressed=addressed)
    return Message(
        chat=chat,
        ref=event.ref,
        text=text,
        addressed=addressed,
        for_others=for_others and not addressed,
        from_bot=field(event.content, AUTOMATED, kind=bool),
        quote=quote,
        attachments=files,
    )


def _words_and_files(event: Event) -> tuple[str, tuple[Attachment, ...]]:
    body = (
        _REPLY_FALLBACK.sub("", event.text("body"))
        if event.text("m.relates_to", "m.in_reply_to", "event_id")
        else event.text("body")
    )
    if event.text("msgtype") not in _FILES:
        return body, ()
    name = event.text("filename") or body  # the body is a caption only if it differs
    size = max(field(event.content, "info", "size", kind=int), 0)
    is_voice = "org.matrix.msc3245.voice" in event.content
    file = Attachment(name, handle=event.text("url") or "none", size=size, is_voice=is_voice)
    return "" if body == name else body, (file,)


def _without_mention(text: str, bot: Bot, label: str) -> str:
    """Apps write a mention as the id, a link or a name. A name in mid-sentence is left, as part of it."""
    link = (
        r"\[[^\[\]\n]{0,256}+\]\(https://matrix\.to/#/(?:@|%40)"
        + re.escape(bot.id[1:]).replace(":", "(?::|%3A)")
        + r"\)"
    )
    forms = [link, rf"(?<![\w/]){re.escape(bot.id)}(?![a-z0-9-]|\.[a-z0-9])"]
    forms += [rf"\A\s*+@?{re.escape(label)}(?![a-z0-9])", rf"(?<=\s)@?{re.escape(label)}\s*+\Z"] * bool(label)
    forms += [rf"\A\s*+@{re.escape(bot.name)}(?![\w:.-])", rf"\A\s*+{re.escape(bot.name)}(?=[:：])"] * bool(
        bot.name
    )
    rest, count = re.subn(rf"(?:{'|'.join(forms)})[:：,，]?[^\S\n]*+", "", text, flags=re.IGNORECASE)
    return rest.strip() if count else text
