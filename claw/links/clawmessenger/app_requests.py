"""Requests from the app's session screens, status screen and stop button, and their replies. No I/O.

A request's `context` says how to reply. It is stored with the unsent reply, so its format must not change.
"""

from typing import Literal

import msgspec
from msgspec import Struct

from claw import __version__
from claw.core.keys import ChatKey
from claw.core.outbound import AppResponse
from claw.links.clawmessenger.content import CHAT_KINDS, Content

Action = Literal["status", "new_thread", "delete_thread", "control_device"]

# The app uses the OpenCode names for every kind of node.
ACTIONS: dict[str, Action] = {
    "device_status_request": "status",
    "create_opencode_session": "new_thread",
    "delete_opencode_session": "delete_thread",
    "device_control": "control_device",
}
_REPLY_TYPES: dict[Action, str] = {
    "status": "device_status_report",
    "new_thread": "opencode_session_created",
    "delete_thread": "command_result",
    "control_device": "device_control_result",
}
_OUTCOMES = {
    "ok": {"status": "success", "code": 200, "message": "ok"},
    "not_found": {"status": "error", "code": 404, "message": "no such session in this chat"},
    "declined": {"status": "error", "code": 403, "message": "this node declined the request"},
}
# These keep a status report within one message.
_MAX_THREADS, _MAX_FACTS, _MAX_FACT_LENGTH = 15, 10, 120

STOP, STOP_RESULT = "chat_stop", "chat_stop_result"
_STOP_PREFIX = f"{STOP}:"  # begins the context of a stop
_STOP_OUTCOMES = {
    "ok": {"status": "accepted", "code": "stop_requested"},
    "not_found": {"status": "rejected", "code": "no_active_task"},
    "declined": {"status": "rejected", "code": "forbidden"},
}
_KINDS_BY_DIGIT = {str(number): kind for number, kind in CHAT_KINDS.items()}


class _ScreenContext(Struct, array_like=True):
    """What the reply to a screen's request needs."""

    action: Action
    request_id: str
    requester: str


class _StopContext(Struct, array_like=True):
    """What the reply to a stop needs."""

    request_id: str
    stream_id: str
    asked_in: ChatKey


def make_context(action: Action, request_id: str, requester: str) -> str:
    return msgspec.json.encode(_ScreenContext(action, request_id, requester)).decode()


def named_thread(request: Content) -> str:
    """The thread that a request is about, wherever its app puts that, or ""."""
    layers = (request, request.child("content"))
    ids = (layer.id(name) for layer in layers for name in ("session_id", "opencode_session_id"))
    return next(filter(None, ids), "")


def make_reply(response: AppResponse, *, own_id: str, now: int) -> dict[str, object]:
    """The reply to a screen's request."""
    context = msgspec.json.decode(response.context, type=_ScreenContext)
    outcome = _OUTCOMES[response.outcome]
    content = dict(outcome)
    if response.outcome == "ok" and context.action == "status":
        content |= _status_report(response)
    elif response.thread:
        content |= {"session_id": response.thread, "opencode_session_id": response.thread}
    return {
        "msg_type": _REPLY_TYPES[context.action],
        "request_id": context.request_id,
        "source_im_id": own_id,
        "destination_im_id": context.requester,
        "timestamp": now,
        **outcome,  # some screens read it here, and others in the content
        "content": msgspec.json.encode(content).decode(),
    }


def _status_report(response: AppResponse) -> dict[str, object]:
    sessions = [
        {
            "sessionKey": thread,
            "sessionId": thread,
            "label": thread[:13],
            "state": "running" if response.busy and thread == response.thread else "idle",
        }
        for thread in response.threads[:_MAX_THREADS]
    ]
    facts = {label: value[:_MAX_FACT_LENGTH] for label, value in response.facts[:_MAX_FACTS]}
    return {
        "open_claw_status": 1,
        "status_message": "busy" if response.busy else "idle",
        "version": __version__,
        "session_id": response.thread,
        "data": {
            "version": __version__,
            "agent": "codex",
            "diagnostics": facts,
            "cron_jobs": [],
            "sessions": sessions,
        },
    }


def read_stop(request: Content, asked_in: ChatKey, own_id: str) -> tuple[ChatKey, str] | None:
    """The chat to stop and the context to answer with, or None if the stop is for another node.

    The app can get the stream's id wrong, so only the chat counts. Nobody can name another's private chat.
    """
    is_private = asked_in.kind == "private"
    if request.id("node_id") != own_id and (request.id("node_id") or not is_private):
        return None
    chat, kind = asked_in, _KINDS_BY_DIGIT.get(request.id("conversation_type"), "private")
    if is_private and kind != "private":
        chat = ChatKey(asked_in.account, kind, request.id("conversation_id"))
    context = _StopContext(request.id("request_id"), request.id("stream_id"), asked_in)
    return (chat, _STOP_PREFIX + msgspec.json.encode(context).decode()) if chat.peer else None


def answers_a_stop(response: AppResponse) -> bool:
    return response.context.startswith(_STOP_PREFIX)


def make_stop_result(response: AppResponse, own_id: str) -> tuple[ChatKey, dict[str, object]]:
    """The chat in which the stop was asked for, and the reply to send there."""
    context = msgspec.json.decode(response.context.removeprefix(_STOP_PREFIX), type=_StopContext)
    return context.asked_in, {
        "msg_type": STOP_RESULT,
        "protocol_version": 1,
        "request_id": context.request_id,
        "stream_id": context.stream_id,
        "node_id": own_id,
        **_STOP_OUTCOMES[response.outcome],
    }
