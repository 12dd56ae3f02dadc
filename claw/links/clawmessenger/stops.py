"""The app's stop button: what it asks, and the reply that it expects."""

import msgspec
from msgspec import Struct

from claw.core.keys import ChatKey
from claw.core.outbound import AppResponse
from claw.links.clawmessenger.content import Content
from claw.links.clawmessenger.conversations import CHAT_KINDS

REQUEST, RESULT = "chat_stop", "chat_stop_result"
_KINDS = {str(number): kind for number, kind in CHAT_KINDS.items()}
_MARK = f"{REQUEST}:"
_OUTCOMES = {
    "ok": {"status": "accepted", "code": "stop_requested"},
    "not_found": {"status": "rejected", "code": "no_active_task"},
    "declined": {"status": "rejected", "code": "forbidden"},
}


class _Context(Struct, array_like=True):
    request_id: str
    stream_id: str
    asked_in: ChatKey


def read_stop(frame: Content, asked_in: ChatKey, own_id: str) -> tuple[ChatKey, str] | None:
    """The chat to stop and the context to answer with, or None if it is for another node.

    The app can get the stream's id wrong, so only the chat counts. Nobody can name another's private chat.
    """
    is_private = asked_in.kind == "private"
    if frame.id("node_id") != own_id and (frame.id("node_id") or not is_private):
        return None
    chat, kind = asked_in, _KINDS.get(frame.id("conversation_type"), "private")
    if is_private and kind != "private":
        chat = ChatKey(asked_in.account, kind, frame.id("conversation_id"))
    context = _Context(frame.id("request_id"), frame.id("stream_id"), asked_in)
    return (chat, _MARK + msgspec.json.encode(context).decode()) if chat.peer else None


def answers_a_stop(response: AppResponse) -> bool:
    return response.context.startswith(_MARK)


def make_result(response: AppResponse, own_id: str) -> tuple[ChatKey, dict[str, object]]:
    """The reply, and the chat in which it is awaited."""
    context = msgspec.json.decode(response.context.removeprefix(_MARK), type=_Context)
    return context.asked_in, {
        "msg_type": RESULT,
        "protocol_version": 1,
        "request_id": context.request_id,
        "stream_id": context.stream_id,
        "node_id": own_id,
        **_OUTCOMES[response.outcome],
    }
