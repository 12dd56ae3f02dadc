"""What the transport demands of a discussion's frame. Its keys and values are checked elsewhere."""

from claw.core.keys import ChatKey

PREFIX = "discussion_"
CLASSNAME = "command"  # the service ignores a frame that is sent under any other name
MAX_BYTES = 64 * 1024
MAX_DEPTH = 32


def is_acceptable(fields: dict[str, object], size: int, chat: ChatKey) -> bool:
    """In a group or a room, a frame that names a chatroom must name that one."""
    in_its_room = chat.kind == "private" or fields.get("chatroomId", chat.peer) == chat.peer
    return in_its_room and size <= MAX_BYTES and _fits(fields, MAX_DEPTH)


def _fits(value: object, levels: int) -> bool:
    if not isinstance(value, dict | list):
        return True
    children = value.values() if isinstance(value, dict) else value
    return levels > 0 and all(_fits(child, levels - 1) for child in children)
