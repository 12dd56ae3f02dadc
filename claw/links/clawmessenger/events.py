"""Reading a RongCloud message as one of claw's events, with no I/O.

A message is either a person's (text, a file) or a control message: JSON from the app or the server, whose
`msg_type` or class name says what it asks.
"""

import hashlib
import re
from collections.abc import Collection, Iterable, Sequence
from typing import TypedDict

from msgspec import Struct
from msgspec.structs import replace

from claw.config.settings import CLAWMESSENGER
from claw.core.inbound import AppRequest, Deletion, Edit, Frame, Inbound, Invitation, Message, Unsupported
from claw.core.keys import RELAYED, ChatKey, MessageRef
from claw.links.clawmessenger import app_requests, bodies, cards
from claw.links.clawmessenger.content import CHAT_KINDS, MAX_ID_LENGTH, Content, read_content
from claw.links.clawmessenger.rongcloud.records import RECALL, Incoming

MAX_DISCUSSION_BYTES = 64 * 1024  # of a message that holds a discussion's frame
MAX_DISCUSSION_DEPTH = 32
MAX_FROM_STRANGER = 2000  # characters of text
_MENTIONS_WITHIN = 8000  # characters searched for a mention by nickname, since that search is slow
_STATUS_MAX_AGE = 60  # seconds, after which the app has stopped waiting for a status

_AT = r"(?<![A-Za-z0-9_.])[@＠]"  # not the one in an e-mail address
_SPACES = r"[^\S\n]*"
# Apps end a mention with U+2005 so that the name may hold spaces. Without it, a name is one word.
_ANY_MENTION = re.compile(rf"{_AT}(?:[^@＠\n\u2005]{{1,64}}\u2005|[^\s@＠]{{1,64}}(?!\S)){_SPACES}")


class Node(Struct, frozen=True):
    """claw's own identity in the app."""

    id: str
    name: str


class _Common(TypedDict):
    """The fields that every kind of event has."""

    chat: ChatKey
    ref: MessageRef
    age: float
    wants_receipt: bool


def to_event(
    message: Incoming, node: Node, now: int, from_stranger: bool = False, never_control: Collection[str] = ()
) -> Inbound | None:
    """The message's event, or None for receipts, typing, notices and unknown control messages.

    Messages of the `never_control` classes are a person's, even if their text looks like a control message.
    """
    kind = CHAT_KINDS.get(message.conversation)
    peer = message.sender if kind == "private" else message.group
    content = read_content(message.content)
    if kind is None or not all(0 < len(name) <= MAX_ID_LENGTH for name in (peer, message.sender)):
        return None
    if content.fields.get("__sys_notify__") or content.text("msg_type") == "system_notify":
        return None
    common = _Common(
        chat=ChatKey(CLAWMESSENGER, kind, peer),
        ref=MessageRef(message.uid or _derived_uid(message), message.sender, message.time / 1000),
        age=message.age(now),
        wants_receipt=message.wants_receipt and kind != "room",
    )
    if message.classname == RECALL:
        return _from_recall(content, common)
    if message.classname not in never_control and (control := content.control()):
        if control.text("msg_type").startswith("discussion_"):
            return _from_discussion(control, len(message.content), common)
        return _from_control(control.text("msg_type"), control, node, common)
    if message.classname in bodies.PERSON_CLASSES or message.classname in never_control:
        read = _from_stranger if from_stranger else _from_person
        return read(message.classname, content, node, common)
    return _from_control(message.classname, content, node, common)


def _derived_uid(message: Incoming) -> str:
    """An id for a message that came with none. A repeat of the message gets the same one."""
    digest = hashlib.blake2s(message.sender.encode() + b"\0" + message.content, digest_size=6)
    return f"{message.time}-{digest.hexdigest()}"


def to_edit(message: Incoming, event: Inbound | None, now: int) -> Edit | None:
    """The edit that left a message as it is now, given the event that the message now reads as."""
    if not isinstance(event, Message) or event.pressed or event.ref.id != message.uid:
        return None
    # The same edit may be pulled twice, and must then have the same id.
    edited_at = read_content(message.changes.encode()).child("modify").get("time")
    digest = hashlib.blake2s(f"{edited_at}\0".encode() + message.content, digest_size=6).hexdigest()
    time = min(edited_at, now) if isinstance(edited_at, int) and edited_at > 0 else now
    ref = MessageRef(f"edit:{message.uid}:{digest}", message.sender, time / 1000)
    return Edit(chat=event.chat, ref=ref, age=(now - time) / 1000, message=event)


def _from_recall(content: Content, common: _Common) -> Deletion | None:
    """Anyone can send a recall that names any message, so it counts only as its own sender's wish."""
    target = content.id("messageUId")
    return (
        Deletion(chat=common["chat"], ref=common["ref"], age=common["age"], target=target) if target else None
    )


def _from_stranger(classname: str, content: Content, node: Node, common: _Common) -> Inbound:
    """A stranger can do nothing but pair, so only a short text is read. The rest can take a long time."""
    text = bodies.read_text(classname, content)
    if text is None or len(text) > MAX_FROM_STRANGER:
        return Unsupported(**common, addressed=common["chat"].kind == "private")
    words = Content({"content": text, "mentionedInfo": content.get("mentionedInfo")})
    return _from_person("RC:TxtMsg", words, node, common)


def _from_person(classname: str, content: Content, node: Node, common: _Common) -> Inbound:
    mentioned = content.child("mentionedInfo").items("userIdList")
    in_group = common["chat"].kind != "private"
    is_named = node.id in mentioned
    words, attachments = bodies.read_text(classname, content), bodies.read_attachments(classname, content)
    forwards = bodies.read_forwards(classname, content)
    if words is None and not (attachments or forwards):
        return Unsupported(**common, addressed=is_named or not in_group)
    text, quote = words or "", bodies.read_quote(content, node.id)
    for_others = bool(mentioned) and not is_named and text.lstrip().startswith(("@", "＠"))
    # A node's own replies carry no quoted words, so two nodes cannot keep each other talking.
    answers_us = quote is not None and quote.is_ours and not for_others
    return Message(
        **common,
        text=_remove_mention(text, node, mentioned) if is_named and in_group else text,
        addressed=is_named or answers_us or not in_group,
        quote=quote,
        attachments=attachments,
        forwards=forwards,
        sender_name=bodies.read_name(content, common["ref"].sender if in_group else ""),
        for_others=in_group and for_others,
    )


def _remove_mention(text: str, node: Node, mentioned: Sequence[object]) -> str:
    """Take the node's own "@name" out of a text that mentions it.

    The message lists the ids that it mentions, but not where or by what name: the app may show a nickname.
    """
    if (rest := _remove_name(text, (node.name, node.id))) is not None:
        return rest
    found = list(_ANY_MENTION.finditer(text, 0, _MENTIONS_WITHIN))
    if len(found) == len(mentioned):
        ours = found[mentioned.index(node.id)]
    elif found and not text[: found[0].start()].strip():
        ours = found[0]
    else:
        return text.strip()
    # If nothing would be left, the "name" may have been the whole request, written with no space.
    return (text[: ours.start()] + text[ours.end() :]).strip() or text.strip()


def _remove_name(text: str, names: Iterable[str]) -> str | None:
    """The text without its "@name", or None if it has none of these names."""
    for name in sorted((name for name in names if name.strip()), key=len, reverse=True):
        spelling = r"\s+".join(map(re.escape, name.split()))
        pattern = rf"{_AT}{spelling}(?![A-Za-z0-9_-]|[^@＠\n\u2005]{{1,32}}\u2005)[,:，：]?{_SPACES}"
        rest, count = re.subn(pattern, "", text, flags=re.IGNORECASE)
        if count:
            return rest.strip()
    return None


def _from_discussion(frame: Content, size: int, common: _Common) -> Frame:
    """Check only the frame's size, depth and room. One that fails goes on empty, to get its read receipt."""
    chat = common["chat"]
    in_its_room = chat.kind == "private" or frame.fields.get("chatroomId", chat.peer) == chat.peer
    fits = size <= MAX_DISCUSSION_BYTES and _is_within_depth(frame.fields, MAX_DISCUSSION_DEPTH)
    return Frame(**common, fields=frame.fields if in_its_room and fits else {})


def _is_within_depth(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return True
    children = value.values() if isinstance(value, dict) else value
    return levels > 0 and all(_is_within_depth(child, levels - 1) for child in children)


def _from_control(msg_type: str, control: Content, node: Node, common: _Common) -> Inbound | None:
    chat, ref = common["chat"], common["ref"]
    source, destination = control.id("source_im_id"), control.id("destination_im_id")
    if source not in ("", ref.sender) or destination not in ("", node.id):
        return None
    if action := app_requests.ACTIONS.get(msg_type):
        for_us = chat.kind == "private" or destination == node.id
        if not for_us or (action == "status" and common["age"] > _STATUS_MAX_AGE):
            return None
        context = app_requests.make_context(action, control.id("request_id") or ref.id, ref.sender)
        return AppRequest(**common, action=action, thread=app_requests.named_thread(control), context=context)
    if msg_type == app_requests.STOP and (stop := app_requests.read_stop(control, chat, node.id)):
        chat_to_stop, context = stop
        return AppRequest(chat=chat_to_stop, ref=ref, age=common["age"], action="stop", context=context)
    if msg_type == cards.CLICK and chat.kind == "private":
        command = cards.pressed_command(control)
        name = bodies.read_name(control, "")
        return Message(**common, text=command, pressed=True, sender_name=name) if command else None
    if msg_type == "chatroom_invite" and (room := control.id("chatroom_id")):
        return Invitation(**common, room=room)
    if msg_type == "chatroom_message":
        return _from_room_copy(control, node, common)
    return None


def _from_room_copy(copy: Content, node: Node, common: _Common) -> Message | None:
    """Read a room's message that the classic service forwards to the node."""
    room, text = copy.id("chatroom_id"), copy.text("content")
    if not room or not text or copy.child("content").control():
        return None
    # A copy takes the original's id, so that the two count as one message. The sender chooses that id,
    # and must not pass it off as a relayed turn's.
    ref, original_id = common["ref"], copy.id("origin_message_uid")
    if original_id and not original_id.startswith(RELAYED):
        ref = replace(ref, id=original_id)
    rest = _remove_name(text, (node.name, node.id))
    chat = ChatKey(CLAWMESSENGER, "room", room)
    name = bodies.read_name(copy, ref.sender)
    return Message(
        chat=chat, ref=ref, age=common["age"], text=text if rest is None else rest, sender_name=name
    )
