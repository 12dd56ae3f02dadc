"""The paired service's orders and the results that answer them. No I/O.

On that service the server decides who speaks in a group or a room. Its own account, the coordinator, sends
the node a private order, and posts the node's result in the room.
"""

from msgspec import Struct
from msgspec.structs import replace

from claw.config.settings import CLAWMESSENGER
from claw.core.inbound import AppRequest, Frame, Inbound, Message
from claw.core.keys import RELAYED, ChatKey, ChatKind, MessageRef
from claw.core.outbound import MAX_RELAYED_BYTES, Ended
from claw.links.clawmessenger.content import COMMAND, MAX_ID_LENGTH, Content, read_content
from claw.links.clawmessenger.rongcloud.records import ConversationType, Incoming

_GROUP_CHAT_MARK = "[group chat] "  # begins the prompt of a turn that answers a person
_TRUNCATED_MARK = "\n\n[output_truncated]"

# A turn's message id is one of these and then its order's id, so a stored `Ended` says how to answer.
_CHAT, _ROUNDTABLE, _ROLES = (f"{RELAYED}{kind}:" for kind in ("chat", "roundtable", "roles"))
_NOT_RUN = "节点未执行此请求。The node did not run this request."
_UNFINISHED = "节点未能完成此请求。The node did not finish this request."

Payload = dict[str, object]


class Order(Struct, frozen=True):
    """A `your_turn`, `recommend_roles` or `reset_session`. Its sender has not been checked yet."""

    action: str
    request_id: str
    params: Content
    ref: MessageRef
    age: float


def read_order(message: Incoming, now: int) -> Order | None:
    if message.conversation != ConversationType.PRIVATE or message.classname != COMMAND:
        return None
    body = read_content(message.content)
    if not body.text("action"):
        body = body.child("content")
    if body.text("action") not in ("your_turn", "recommend_roles", "reset_session"):
        return None
    ref = MessageRef(message.uid or str(message.time), message.sender, message.time / 1000)
    return Order(body.text("action"), body.id("request_id"), body.child("params"), ref, message.age(now))


def to_events(order: Order) -> list[Inbound]:
    """The events for an order from the coordinator. A turn that cannot run is `barred`, to be refused."""
    if order.action == "reset_session":
        return _reset_events(order)
    if not order.request_id:
        return []
    coordinator_chat = ChatKey(CLAWMESSENGER, "private", order.ref.sender)
    if order.action == "recommend_roles":
        return [_to_frame(order, coordinator_chat, _ROLES + order.request_id)]
    room, prompt = order.params.id("chatroom_id"), order.params.text("role_prompt")
    if not room or not prompt.strip():
        chat = _room_chat(order, room) if room else coordinator_chat
        return [replace(_to_frame(order, chat, _ROUNDTABLE + order.request_id), barred=True)]
    if not prompt.startswith(_GROUP_CHAT_MARK):
        return [_to_frame(order, _room_chat(order, room), _ROUNDTABLE + order.request_id)]
    # Whoever writes a role can begin it with the mark, so the mark grants nothing: only an allowed requester
    # does. Nor does a marked turn fall back to a roundtable, which would admit a stranger's group chat.
    requester = order.params.id("requester_id")
    return [
        Message(
            chat=_room_chat(order, room),
            ref=MessageRef(_CHAT + order.request_id, requester, order.ref.sent_at),
            age=order.age,
            text=prompt,
            relayed_by=order.ref.sender,
            barred=not requester,
        )
    ]


def _room_chat(order: Order, room: str) -> ChatKey:
    is_group = order.params.id("conversation_type").lower() in (str(ConversationType.GROUP.value), "group")
    return ChatKey(CLAWMESSENGER, "group" if is_group else "room", room)


def _to_frame(order: Order, chat: ChatKey, message_id: str) -> Frame:
    fields = {"action": order.action, "params": order.params.fields}
    ref = replace(order.ref, id=message_id)
    return Frame(chat=chat, ref=ref, age=order.age, relayed_by=order.ref.sender, fields=fields)


def _reset_events(order: Order) -> list[Inbound]:
    """Reset the chat's thread and the roundtable's. The order does not say if it means a group or a room."""
    if not (room := order.params.id("conversation_id")):
        return []
    kinds: tuple[ChatKind, ...] = ("group", "room")
    message_id = order.ref.id[:MAX_ID_LENGTH]
    chats = [
        AppRequest(
            chat=ChatKey(CLAWMESSENGER, kind, room),
            ref=replace(order.ref, id=f"{message_id}:{kind}"),
            age=order.age,
            action="reset",
        )
        for kind in kinds
    ]
    return [*chats, _to_frame(order, chats[-1].chat, message_id)]


def request_id(ref: MessageRef) -> str:
    """The service's own id for a message: for a relayed turn, that of its order."""
    return ref.id.removeprefix(RELAYED).partition(":")[2] if ref.is_relayed else ref.id


def is_streamed(ended: Ended) -> bool:
    """Whether the turn has a stream in the room, which needs a last frame. An ignored turn has none."""
    return ended.ref.id.startswith(_CHAT) and ended.ending != "ignored"


def is_for_people(ref: MessageRef) -> bool:
    """Whether the answer to this message is shown in a chat. Recommended roles are JSON for the service."""
    return not ref.id.startswith(_ROLES)


def to_payload(ended: Ended) -> Payload:
    """A turn's result. An error is a fixed phrase, so it does not tell a stranger why they were refused."""
    if ended.ending != "answered" or not ended.markdown.strip():
        return error_payload(ran=ended.ending not in ("ignored", "expired", "refused"))
    if ended.ref.id.startswith(_ROLES):
        return {"roles": read_content(ended.markdown.encode()).items("roles")}
    text = ended.markdown
    if len(data := text.encode()) > MAX_RELAYED_BYTES:
        text = data[:MAX_RELAYED_BYTES].decode(errors="ignore") + _TRUNCATED_MARK
    return {"kind": "text", "content": text}


def error_payload(*, ran: bool) -> Payload:
    return {"kind": "error", "error": _UNFINISHED if ran else _NOT_RUN}


def result(ref: MessageRef, payload: Payload) -> dict[str, object]:
    return {"request_id": request_id(ref), "msg_type": "command_result", "payload": payload}


def ping(ref: MessageRef) -> dict[str, object]:
    """An empty result under a special id, which makes the server wait longer for the real one."""
    return result(ref, {"kind": "text", "content": ""}) | {"request_id": f"relay_ping_{request_id(ref)}"}
