"""From a RongCloud message to one of claw's events, with no I/O."""

import hashlib
from collections.abc import Collection
from typing import TypedDict

from msgspec import Struct
from msgspec.structs import replace

from claw.config.settings import CLAWMESSENGER
from claw.core.inbound import AppRequest, Frame, Inbound, Invitation, Message, Quote, Unsupported
from claw.core.keys import RELAYED, ChatKey, MessageRef
from claw.links.clawmessenger import app_requests, cards, discussion_frames, stops
from claw.links.clawmessenger.content import MAX_ID_LENGTH, Content, read_content
from claw.links.clawmessenger.conversations import CHAT_KINDS
from claw.links.clawmessenger.media import FILE_CLASSES, attachments_in
from claw.links.clawmessenger.mentions import remove_mention, remove_name
from claw.links.clawmessenger.rongcloud.records import Incoming

_WORDS = frozenset({"RC:TxtMsg", "RC:ReferenceMsg"})
_UNREADABLE = frozenset(
    {
        *("RC:ImgTextMsg", "RC:SightMsg"),
        *("RC:HQVCMsg", "RC:VcMsg", "RC:LBSMsg", "RC:CombineMsg", "RC:CombineV2Msg"),
    }
)
_STATUS_PATIENCE = 60  # seconds, after which the app has stopped waiting


class Node(Struct, frozen=True):
    """Who we are."""

    id: str
    name: str


class _Common(TypedDict):
    chat: ChatKey
    ref: MessageRef
    age: float
    wants_receipt: bool


def to_event(message: Incoming, node: Node, now: int, *, literal: Collection[str] = ()) -> Inbound | None:
    """None for what claw has no use for: receipts, typing, notices, unknown control frames.

    Messages of the `literal` classes are a person's, even if they look like a control frame.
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
        ref=MessageRef(message.uid or _stand_in_uid(message), message.sender, message.time / 1000),
        age=max(0, now - message.time) / 1000,
        wants_receipt=message.wants_receipt and kind != "room",
    )
    if message.classname in literal:
        return _from_person(message.classname, content, node, common)
    if frame := content.control():
        if frame.text("msg_type").startswith(discussion_frames.PREFIX):
            # One that is dropped goes on empty, since it still earns a read receipt.
            acceptable = discussion_frames.is_acceptable(frame.fields, len(message.content), common["chat"])
            return Frame(**common, fields=frame.fields if acceptable else {})
        return _from_control(frame.text("msg_type"), frame, node, common)
    if message.classname in _WORDS | FILE_CLASSES | _UNREADABLE:
        return _from_person(message.classname, content, node, common)
    return _from_control(message.classname, content, node, common)


def _stand_in_uid(message: Incoming) -> str:
    digest = hashlib.blake2s(message.sender.encode() + b"\0" + message.content, digest_size=6)
    return f"{message.time}-{digest.hexdigest()}"


def _from_person(classname: str, content: Content, node: Node, common: _Common) -> Inbound:
    mentioned = content.child("mentionedInfo").items("userIdList")
    is_private = common["chat"].kind == "private"
    addressed = is_private or node.id in mentioned
    attachments = attachments_in(classname, content)
    text = _words(classname, content)
    if classname in _UNREADABLE or not (attachments or isinstance(content.get("content"), str)):
        return Unsupported(**common, addressed=addressed)
    if addressed and not is_private:
        text = remove_mention(text, (node.name, node.id), own_id=node.id, mentioned=mentioned)
    return Message(**common, text=text, addressed=addressed, quote=_quote(content), attachments=attachments)


def _words(classname: str, content: Content) -> str:
    """The `content` of an image is its thumbnail, not words."""
    return content.text("content") if classname in _WORDS else ""


def _quote(content: Content) -> Quote | None:
    quoted = content.child("referMsg")
    classname = content.text("objName") or ("RC:ImgMsg" if quoted.text("imageUri") else "RC:TxtMsg")
    text, attachments = _words(classname, quoted), attachments_in(classname, quoted)
    return Quote(content.id("referMsgUserId"), text, attachments) if text or attachments else None


def _from_control(msg_type: str, frame: Content, node: Node, common: _Common) -> Inbound | None:
    ref = common["ref"]
    source, destination = frame.id("source_im_id"), frame.id("destination_im_id")
    if source not in ("", ref.sender) or destination not in ("", node.id):
        return None
    if action := app_requests.ACTIONS.get(msg_type):
        for_us = common["chat"].kind == "private" or destination == node.id
        if not for_us or (action == "status" and common["age"] > _STATUS_PATIENCE):
            return None
        context = app_requests.make_context(action, frame.id("request_id") or ref.id, ref.sender)
        return AppRequest(**common, action=action, thread=app_requests.named_thread(frame), context=context)
    if msg_type == stops.REQUEST and (stop := stops.read_stop(frame, common["chat"], node.id)):
        return AppRequest(chat=stop[0], ref=ref, age=common["age"], action="stop", context=stop[1])
    if msg_type == cards.CLICK and common["chat"].kind == "private":
        command = cards.pressed_command(frame)
        return Message(**common, text=command, pressed=True) if command else None
    room = frame.id("chatroom_id")
    if room and msg_type == "chatroom_invite":
        return Invitation(**common, room=room)
    if room and msg_type == "chatroom_message" and frame.text("content") and not _wraps_control(frame):
        rest = remove_name(frame.text("content"), (node.name, node.id))
        # A copy goes by the original's id, so that the two count as one message. Its sender chooses that id.
        origin = frame.id("origin_message_uid")
        return Message(
            chat=ChatKey(CLAWMESSENGER, "room", room),
            ref=replace(ref, id=origin) if origin and not origin.startswith(RELAYED) else ref,
            age=common["age"],
            text=frame.text("content") if rest is None else rest,
        )
    return None


def _wraps_control(frame: Content) -> bool:
    return frame.child("content").control() is not None
