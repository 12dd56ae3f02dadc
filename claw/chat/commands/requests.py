"""Answers to an IM app's own screens: the same things as the commands, as data."""

import uuid

from claw.chat.chat import Chat
from claw.chat.commands import status, threads
from claw.chat.errand import Activity
from claw.chat.hold import drop_held
from claw.core.inbound import AppRequest
from claw.core.outbound import AppResponse


def respond(request: AppRequest, chat: Chat, activity: Activity) -> AppResponse | None:
    chats = chat.store.chats
    if chat.whereabouts is None:
        return None if request.action == "reset" else AppResponse(request.context, "declined")
    match request.action:
        case "status":
            listed = tuple(thread.id for thread in chats.threads(chat.key)[: threads.LISTED])
            facts = tuple((label, value.replace("`", "")) for label, value in status.facts(chat, activity))
            return AppResponse(request.context, "ok", chat.thread or "", listed, activity.busy, facts)
        case "new_thread":
            # The app wants an id now, and the agent names a thread only at its first turn.
            alias = str(uuid.uuid4())
            chats.start_afresh(chat.key, next_alias=alias)
            drop_held(chat)
            return AppResponse(request.context, "ok", alias)
        case "delete_thread":
            deleted = _delete(chat, request.thread)
            return AppResponse(request.context, "ok" if deleted else "not_found", request.thread)
        case "reset":
            chats.start_afresh(chat.key)
            drop_held(chat)
            return None
        case "control_device" | "stop":  # the conversation takes a stop before it can get here
            return AppResponse(request.context, "declined")


def _delete(chat: Chat, name: str) -> bool:
    chats = chat.store.chats
    if name == chats.next_alias(chat.key):
        chats.start_afresh(chat.key)
        return True
    for thread in chats.threads(chat.key):
        if name in (thread.id, thread.alias):
            chats.forget_thread(chat.key, thread.id)
            return True
    return False
