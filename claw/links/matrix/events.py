"""Matrix's events, and the messages in them. No I/O.

The server checks only an event's envelope. A member can put anything in its content, so `field` reads that.
"""

import re
from typing import Any
from urllib.parse import unquote

from msgspec import Struct
from msgspec.structs import replace

from claw.core.files import Attachment
from claw.core.inbound import Message, Quote, Unsupported
from claw.core.keys import ChatKey, MessageRef
from claw.links.commands import command_name, with_slash, without_mention
from claw.links.rest import Json, field

BUTTONS = "claw.buttons"  # in the content of a question of ours: the command for each emoji
AUTOMATED = "org.matrix.msc1767.automated"  # in the content of what a bot has sent

_EVENT_ID = re.compile(r"\$[!-~]{1,254}")
_FILES = ("m.image", "m.file", "m.audio", "m.video")
_REPLY_FALLBACK = re.compile(r"\A> (?:\* )?<@[^\n]*+\n(?:>[^\n]*+\n)*+\n?")  # from older apps
_PILL = re.compile(r"""<a href=["']https://matrix\.to/#/((?:@|%40)[^"'?<]++)[^<>]*+>([^<]{0,256}+)</a>""")
_LINKED_ID = re.compile(r"\[[^\[\]\n]{0,256}+\]\(https://matrix\.to/#/((?:@|%40)[^\s()]{1,765}+)\)")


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

    @property
    def ref(self) -> MessageRef:
        return MessageRef(self.event_id, self.sender, self.origin_server_ts / 1000)

    def text(self, *keys: str) -> str:
        return field(self.content, *keys, kind=str)

    def event_id_at(self, *keys: str) -> str:
        """Empty unless it has the form of an id, since ids are stored and go into addresses."""
        return found if _EVENT_ID.fullmatch(found := self.text(*keys)) else ""

    def target(self, relation: str) -> str:
        """The id of the event to which it has this relation, if it has."""
        is_related = self.text("m.relates_to", "rel_type") == relation
        return self.event_id_at("m.relates_to", "event_id") if is_related else ""

    def quoted(self) -> str:
        """The id of the message that it replies to. The first message in a thread replies to the root."""
        replied = self.event_id_at("m.relates_to", "m.in_reply_to", "event_id")
        is_fallback = field(self.content, "m.relates_to", "is_falling_back", kind=bool)
        return "" if is_fallback and replied != self.target("m.thread") else replied

    def as_edited(self, edit: Json | None = None) -> "Event":
        """The event with the content of this edit, or else of the latest that the server sent with it."""
        edit = edit or field(self.unsigned, "m.relations", "m.replace", "content", kind=dict)
        if not (self.content and (content := field(edit, "m.new_content", kind=dict))):
            return self
        return replace(self, content=content | {"m.relates_to": self.content.get("m.relates_to")})


def read_message(
    event: Event, chat: ChatKey, quoted: Event | None, bot: str, bot_name: str
) -> Message | Unsupported | None:
    """None for a deleted message, and for a notice, which Matrix forbids a bot to answer."""
    if not event.content or (kind := event.text("msgtype")) == "m.notice":
        return None
    quote = Quote(quoted.sender, *_words_and_files(quoted), is_ours=quoted.sender == bot) if quoted else None
    words, files = _words_and_files(event)
    words = _LINKED_ID.sub(lambda link: unquote(link[1]), words)
    html = event.text("formatted_body").rpartition("</mx-reply>")[2]
    pills = {unquote(user): label for user, label in _PILL.findall(html)}
    mentioned = [*field(event.content, "m.mentions", "user_ids", kind=list), *pills]
    label = pills.get(bot, bot_name) if bot in mentioned else ""
    text = without_mention(words, rf"(?<![a-z0-9/]){re.escape(bot)}(?!\.?[a-z0-9-])", bot_name, label)
    is_ours = chat.kind == "private" or bot in mentioned or text != words or bool(quote and quote.is_ours)
    for_others = not is_ours and bool(event.quoted() or _PILL.match(html) or words.startswith("@"))
    addressed = is_ours or (bool(command_name(with_slash(text))) and not for_others)
    if kind not in ("m.text", "m.emote", *_FILES):
        return Unsupported(chat=chat, ref=event.ref, addressed=addressed)
    message = Message(chat=chat, ref=event.ref, text=with_slash(text), quote=quote, attachments=files)
    from_bot = field(event.content, AUTOMATED, kind=bool)
    return replace(message, addressed=addressed, for_others=for_others and bool(mentioned), from_bot=from_bot)


def _words_and_files(event: Event) -> tuple[str, tuple[Attachment, ...]]:
    is_reply = event.text("m.relates_to", "m.in_reply_to", "event_id")
    body = _REPLY_FALLBACK.sub("", event.text("body")) if is_reply else event.text("body")
    if event.text("msgtype") not in _FILES:
        return body, ()
    name = event.text("filename") or body  # the body is a caption only if it differs
    size = max(field(event.content, "info", "size", kind=int), 0)
    is_voice = "org.matrix.msc3245.voice" in event.content
    file = Attachment(name, handle=event.text("url") or "encrypted", size=size, is_voice=is_voice)
    return "" if body == name else body, (file,)
