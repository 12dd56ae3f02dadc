"""The app's session and status screens: what they ask, and the replies they expect."""

from typing import Literal

import msgspec
from msgspec import Struct

from claw import __version__
from claw.core.outbound import AppResponse
from claw.links.clawmessenger.content import Content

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


class _Context(Struct, array_like=True):
    action: Action
    request_id: str
    requester: str


def make_context(action: Action, request_id: str, requester: str) -> str:
    return msgspec.json.encode(_Context(action, request_id, requester)).decode()


def named_thread(frame: Content) -> str:
    layers = (frame, frame.child("content"))
    ids = (layer.id(name) for layer in layers for name in ("session_id", "opencode_session_id"))
    return next(filter(None, ids), "")


def make_reply(response: AppResponse, *, own_id: str, now: int) -> dict[str, object]:
    context = msgspec.json.decode(response.context, type=_Context)
    outcome = _OUTCOMES[response.outcome]
    content = dict(outcome)
    if response.outcome == "ok" and context.action == "status":
        content |= _status(response)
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


def _status(response: AppResponse) -> dict[str, object]:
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
