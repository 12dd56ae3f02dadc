"""The paired service's orders to speak in a room, and their results, with no I/O."""

from msgspec import Struct
from msgspec.structs import replace

from claw.config.settings import CLAWMESSENGER
from claw.core.inbound import AppRequest, Frame, Inbound, Message
from claw.core.keys import RELAYED, ChatKey, ChatKind, MessageRef
from claw.core.outbound import MAX_RELAYED_BYTES, Ended
from claw.links.clawmessenger.content import MAX_ID_LENGTH, Content, read_content
from claw.links.clawmessenger.rongcloud.records import Conversation, Incoming

CLASSNAME = "command"
GROUP_CHAT_MARK = "[group chat] "
CUT_MARK = "\n\n[output_truncated]"

_CHAT, _ROUNDTABLE, _ROLES = (f"{RELAYED}{kind}:" for kind in ("chat", "roundtable", "roles"))
_NOT_RUN = "节点未执行此请求。The node did not run this request."
_UNFINISHED = "节点未能完成此请求。The node did not finish this request."

Payload = dict[str, object]


class Order(Struct, frozen=True):
    """A `your_turn`, `recommend_roles` or `reset_session`, whoever sent it."""

    action: str
    request_id: str
    params: Content
    ref: MessageRef
    age: float


def read_order(message: Incoming, now: int) -> Order | None:
    if message.conversation != Conversation.PRIVATE or message.classname != CLASSNAME:
        return None
    body = read_content(message.content)
    if not body.text("action"):
        body = body.child("content")
    if body.text("action") not in ("your_turn", "recommend_roles", "reset_session"):
        return None
    ref = MessageRef(message.uid or str(message.time), message.sender, message.time / 1000)
    age = max(0, now - message.time) / 1000
    return Order(body.text("action"), body.id("request_id"), body.child("params"), ref, age)


def to_events(order: Order) -> list[Inbound]:
    """What an order from the coordinator asks of claw. One that cannot be run is `barred`, to be refused."""
    if order.action == "reset_session":
        return _resets(order)
    if not order.request_id:
        return []
    dispatcher = ChatKey(CLAWMESSENGER, "private", order.ref.sender)
    if order.action == "recommend_roles":
        return [_frame(order, dispatcher, _ROLES + order.request_id)]
    room, prompt = order.params.id("chatroom_id"), order.params.text("role_prompt")
    if not room or not prompt.strip():
        chat = _room(order, room) if room else dispatcher
        return [replace(_frame(order, chat, _ROUNDTABLE + order.request_id), barred=True)]
    if not prompt.startswith(GROUP_CHAT_MARK):
        return [_frame(order, _room(order, room), _ROUNDTABLE + order.request_id)]
    # Whoever writes a role can begin it with the mark, so the mark grants nothing: only an allowed requester
    # does. Nor does a marked turn fall back to a roundtable, which would admit a stranger's group chat.
    requester = order.params.id("requester_id")
    return [
        Message(
            chat=_room(order, room),
            ref=MessageRef(_CHAT + order.request_id, requester, order.ref.sent_at),
            age=order.age,
            text=prompt,
            relayed_by=order.ref.sender,
            barred=not requester,
        )
    ]


def _room(order: Order, room: str) -> ChatKey:
    is_group = order.params.id("conversation_type").lower() in (str(Conversation.GROUP.value), "group")
    return ChatKey(CLAWMESSENGER, "group" if is_group else "room", room)


def _frame(order: Order, chat: ChatKey, name: str) -> Frame:
    fields = {"action": order.action, "params": order.params.fields}
    ref = replace(order.ref, id=name)
    return Frame(chat=chat, ref=ref, age=order.age, relayed_by=order.ref.sender, fields=fields)


def _resets(order: Order) -> list[Inbound]:
    """The order does not say whether the id is a group's or a chatroom's."""
    if not (room := order.params.id("conversation_id")):
        return []
    kinds: tuple[ChatKind, ...] = ("group", "room")
    name = order.ref.id[:MAX_ID_LENGTH]
    chats = [
        AppRequest(
            chat=ChatKey(CLAWMESSENGER, kind, room),
            ref=replace(order.ref, id=f"{name}:{kind}"),
            age=order.age,
            action="reset",
        )
        for kind in kinds
    ]
    return [*chats, _frame(order, chats[-1].chat, name)]


def request_id(ref: MessageRef) -> str:
    """The service's own id for a message: for a relayed turn, that of its order."""
    return ref.id.removeprefix(RELAYED).partition(":")[2] if ref.is_relayed else ref.id


def is_streamed(ended: Ended) -> bool:
    """Whether the room is owed a final frame. An ignored turn never showed there."""
    return ended.ref.id.startswith(_CHAT) and ended.ending != "ignored"


def to_payload(ended: Ended) -> Payload:
    """An error is a fixed phrase, which does not tell a stranger why they were refused."""
    if ended.ending != "answered" or not ended.markdown.strip():
        return failure(ran=ended.ending not in ("ignored", "expired", "refused"))
    if ended.ref.id.startswith(_ROLES):
        return {"roles": read_content(ended.markdown.encode()).items("roles")}
    text = ended.markdown
    if len(data := text.encode()) > MAX_RELAYED_BYTES:
        text = data[:MAX_RELAYED_BYTES].decode(errors="ignore") + CUT_MARK
    return {"kind": "text", "content": text}


def failure(*, ran: bool) -> Payload:
    return {"kind": "error", "error": _UNFINISHED if ran else _NOT_RUN}


def result(ref: MessageRef, payload: Payload) -> dict[str, object]:
    return {"request_id": request_id(ref), "msg_type": "command_result", "payload": payload}


def ping(ref: MessageRef) -> dict[str, object]:
    return result(ref, {"kind": "text", "content": ""}) | {"request_id": f"relay_ping_{request_id(ref)}"}
