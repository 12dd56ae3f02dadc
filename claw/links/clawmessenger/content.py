"""Reading a message's JSON content, whose shape varies between apps, and the names that all formats share."""

import re
from contextlib import suppress
from functools import lru_cache

import msgspec

from claw.core.frame_json import decode_frame
from claw.core.keys import ChatKind
from claw.links.clawmessenger.rongcloud.records import ConversationType

COMMAND = "command"  # the class name of control messages; the service ignores a frame under any other
FILE_MESSAGE = "file_message"  # the class name of a file on the paired service

# RongCloud's numbers for the kinds of chat, which the app's own formats use too.
CONVERSATION_TYPES: dict[ChatKind, ConversationType] = {
    "private": ConversationType.PRIVATE,
    "group": ConversationType.GROUP,
    "room": ConversationType.ROOM,
}
CHAT_KINDS: dict[int, ChatKind] = {number: kind for kind, number in CONVERSATION_TYPES.items()}

MAX_ID_LENGTH = 256
_DISCUSSION_TYPE = re.compile(r'"msg_type"\s*:\s*"(discussion_\w*)"')
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")  # a discussion's frame may hold one, but UTF-8 cannot


class Content:
    """A JSON object, read leniently: a field that is absent or of the wrong type is empty."""

    def __init__(self, value: object) -> None:
        self.fields: dict[str, object] = value if isinstance(value, dict) else {}

    def get(self, name: str) -> object:
        """Look `name` up in snake case, then in camel case."""
        if name in self.fields:
            return self.fields[name]
        return self.fields.get(_in_camel_case(name))

    def text(self, name: str) -> str:
        return _LONE_SURROGATE.sub("\ufffd", value) if isinstance(value := self.get(name), str) else ""

    def id(self, name: str) -> str:
        """A text or a number, as text. One that is too long for an id is empty."""
        value = self.get(name)
        text = str(value) if isinstance(value, int) else self.text(name)
        return text if len(text) <= MAX_ID_LENGTH else ""

    def items(self, name: str) -> list[object]:
        return value if isinstance(value := self.get(name), list) else []

    def child(self, name: str) -> "Content":
        """The object in a field, whether it is there as such or as JSON text."""
        value = self.get(name)
        return Content(_parse(value) if isinstance(value, str) else value)

    def control(self) -> "Content | None":
        """The control message that this is or wraps. JSON with no `msg_type` is only pasted text."""
        layer = self
        for _ in range(3):
            if isinstance(layer.fields.get("msg_type"), str):
                return layer
            layer = layer.child("content")
        return None


def read_content(data: bytes) -> Content:
    """Parse a content. A bare string reads as `{"content": ...}`, and a broken object as an empty one."""
    text = data.decode(errors="replace")
    value = _parse(text)
    if isinstance(value, dict) or text.lstrip().startswith("{"):
        return Content(value)
    return Content({"content": value if isinstance(value, str) else text})


def size_in_json(text: str) -> int:
    """The bytes that a text adds to a message's content."""
    return len(msgspec.json.encode(text)) - len('""')


@lru_cache(maxsize=128)  # a merged forward asks for thousands of absent fields
def _in_camel_case(name: str) -> str:
    return re.sub(r"_(\w)", lambda match: match[1].upper(), name)


def _parse(text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        is_object = text.lstrip().startswith("{") and text.rstrip().endswith("}")
        named = _DISCUSSION_TYPE.search(text) if is_object else None
        return _parse_leniently(text, named[1]) if named else None


def _parse_leniently(text: str, msg_type: str) -> object:
    """Read a discussion's frame that strict JSON refuses, as when its sender cut an emoji in half.

    If this fails too, only the type is kept: the frame is then invalid, but is never taken for a prompt.
    """
    with suppress(ValueError, RecursionError):
        frame = Content(decode_frame(text)).control()
        if frame and frame.text("msg_type") == msg_type:
            return frame.fields
    return {"msg_type": msg_type}
