"""Messages as the API returns them by their id, read as quotes and forwards. Nothing here does I/O."""

import re
from collections import defaultdict
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from claw.core.files import MAX_FILES, Attachment
from claw.core.inbound import Forward, Quote
from claw.links.feishu.content import (
    MAX_CONTENT,
    MAX_ELEMENTS,
    ParsedContent,
    read_card,
    read_content,
    unreadable,
)
from claw.links.feishu.mentions import Bot, Mention, written_names

MERGED = "merge_forward"  # the type of a message that holds forwarded ones
# Of one merged forward, with all that are nested in it. The app merges up to 100 messages at a time.
MAX_FORWARDS = 200

UNREADABLE = "(The quoted message could not be read.)"
UNREAD_FORWARDS = (Forward("", "(The forwarded messages could not be read.)"),)

_PARAGRAPHS = re.compile(r"<p>(.*)</p>", re.DOTALL)


class _Author(Struct):
    """Who sent a fetched message. For a bot, `id` is its app's."""

    id: str = ""
    sender_type: str | None = None
    sender_name: str | None = None
    open_bot_id: str | None = None

    @property
    def open_id(self) -> str:
        return self.open_bot_id or self.id


class _Body(Struct):
    """A fetched message's content."""

    content: str = ""


class Fetched(Struct):
    """One message."""

    message_id: str
    msg_type: str = ""
    deleted: bool = False
    updated: bool = False
    sender: _Author = msgspec.field(default_factory=_Author)
    body: _Body = msgspec.field(default_factory=_Body)
    mentions: list[Mention] | None = None
    parent_id: str | None = None
    upper_message_id: str | None = None  # the merged forward that holds it

    @property
    def content(self) -> str:
        """Its content as an event would bring it. The editor may wrap each line of a text in `<p>`."""
        if self.updated and self.msg_type == "text":
            try:
                text = msgspec.json.decode(self.body.content, type=dict[str, str]).get("text", "")
            except ValueError:
                text = ""
            if lines := _PARAGRAPHS.fullmatch(text):
                return msgspec.json.encode({"text": lines[1].replace("</p><p>", "\n")}).decode()
        return self.body.content


class FetchedMessages(Struct):
    """The answer to fetching a message. That of a merged forward lists all that it holds, at any depth."""

    items: list[Fetched]

    @property
    def message(self) -> Fetched | None:
        """The one that was asked for."""
        return next((item for item in self.items if not item.upper_message_id), None)

    def names(self) -> dict[str, str]:
        """What each person in the answer is called, by open id, as far as it says."""
        mentioned = {each.who: each.name for item in self.items for each in item.mentions or () if each.name}
        senders = (item.sender for item in self.items)
        return mentioned | {each.open_id: each.sender_name for each in senders if each.sender_name}


def read_quote(fetched: FetchedMessages, bot: Bot) -> Quote:
    """A fetched message as a quote. Its sender is our open id if the message is our own."""
    if (item := fetched.message) is None:
        return Quote("", UNREADABLE)
    content: ParsedContent | None
    if item.msg_type == MERGED:
        forwards = read_forwards(fetched, bot)
        files = tuple(file for forward in forwards for file in forward.attachments)
        content = ParsedContent("\n".join(map(_as_line, forwards)), files)
    else:
        content = _read_others(item, item.message_id)
    if content is None or item.deleted:
        content = ParsedContent(UNREADABLE)
    is_ours = bot.has_id(item.sender.id)
    return Quote(bot.open_id if is_ours else item.sender.open_id, content.text, content.attachments, is_ours)


def read_forwards(fetched: FetchedMessages, bot: Bot) -> tuple[Forward, ...]:
    """What a merged forward holds, in reading order. There is always something, if only a note."""
    if (outermost := fetched.message) is None:
        return UNREAD_FORWARDS
    names = {bot.app_id: bot.name} | fetched.names()
    items = list(_in_reading_order(fetched, outermost.message_id))
    forwards: list[Forward] = []
    characters, elements, room = 0, 0, MAX_FILES
    for item, held in items[:MAX_FORWARDS]:
        characters += len(item.body.content)
        if characters > MAX_CONTENT or elements > MAX_ELEMENTS:  # together, about what one message may cost
            break
        if item.msg_type != "text":
            elements += item.body.content.count("{") + item.body.content.count("[")
        content = _read_forwarded(item, held, outermost.message_id)
        kept, surplus = content.attachments[:room], content.attachments[room:]
        room -= len(kept)
        notes = [f"[{_label(file)}, left out: a task takes {MAX_FILES} files]" for file in surplus]
        author = names.get(item.sender.open_id) or names.get(item.sender.id) or item.sender.id
        forwards.append(Forward(author, "\n".join(filter(None, [content.text, *notes])), kept))
    if left_out := len(items) - len(forwards):
        forwards.append(Forward("", f"(Forwarded messages left out for their length: {left_out}.)"))
    return tuple(forwards) or UNREAD_FORWARDS


def _in_reading_order(fetched: FetchedMessages, outermost: str) -> Iterator[tuple[Fetched, int]]:
    """Each forwarded message with how many it holds itself, which then follow it."""
    held = defaultdict[str | None, list[Fetched]](list)
    for item in fetched.items:
        held[item.upper_message_id].append(item)
    unread = held.pop(outermost, [])[::-1]
    while unread:
        item = unread.pop()
        inner = held.pop(item.message_id, [])  # taken out, so that a cycle of ids ends
        unread += reversed(inner)
        yield item, len(inner)


def _read_forwarded(item: Fetched, held: int, outermost: str) -> ParsedContent:
    """Feishu serves a forwarded file under the id of the outermost merged forward, not under its own."""
    if item.deleted:
        return ParsedContent("[a recalled message]")
    if held:
        return ParsedContent(f"[a merged forward, whose messages follow: {held}]")
    return _read_others(item, outermost) or ParsedContent(unreadable(item.msg_type))


def _read_others(item: Fetched, holder: str) -> ParsedContent | None:
    """A message that is only material, so it keeps our mention, and may be a card."""
    if item.msg_type == "interactive":  # its text is whatever an app put there, so it is never a prompt
        return read_card(item.body.content)
    return read_content(item.msg_type, item.content, holder, written_names(item.mentions or ()))


def _as_line(forward: Forward) -> str:
    words = " ".join(filter(None, [forward.text, *(f"[{_label(file)}]" for file in forward.attachments)]))
    return f"{forward.author}: {words}" if forward.author else words


def _label(file: Attachment) -> str:
    return file.name or ("a voice note" if file.is_voice else "a picture")
