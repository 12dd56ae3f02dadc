"""Answers to an IM app's own screens and buttons: what the commands do, as data."""

import uuid
from functools import partial

from claw.chat.chat import Chat
from claw.chat.commands import status
from claw.chat.commands.access import with_obstacle
from claw.chat.commands.job import CommandJob, Result
from claw.chat.commands.stop import stop_job
from claw.chat.commands.thread_titles import THREADS_LISTED
from claw.chat.job import Activity, Job
from claw.chat.services import Services
from claw.chat.turn.pending import drop_pending_files
from claw.core.access import Obstacle
from claw.core.inbound import AppRequest
from claw.core.outbound import AppResponse


def job_for(services: Services, chat: Chat, request: AppRequest, activity: Activity) -> Job:
    if request.action == "stop":
        return stop_job(services, chat, request, activity)
    changes_thread = request.action in ("new_thread", "delete_thread", "reset")
    respond = partial(_respond, services, chat, request)
    return CommandJob(services.store, chat, request, respond, queues=changes_thread)


def _respond(services: Services, chat: Chat, request: AppRequest, activity: Activity) -> Result:
    chats, choices = services.store.chats, services.choices(chat)
    if choices.project is None:
        return None if request.action == "reset" else AppResponse(request.context, "declined")
    match request.action:
        case "status":
            return with_obstacle(services, choices, partial(_status, services, chat, request, activity))
        case "new_thread":
            # The app wants an id now, and the agent names a thread only at its first turn.
            alias = str(uuid.uuid4())
            chats.start_afresh(chat.key, next_alias=alias)
            drop_pending_files(chat, services.store, services.files)
            return AppResponse(request.context, "ok", alias)
        case "delete_thread":
            deleted = _delete(services, chat, request.thread)
            return AppResponse(request.context, "ok" if deleted else "not_found", request.thread)
        case "reset":
            chats.start_afresh(chat.key)
            drop_pending_files(chat, services.store, services.files)
            return None
        case _:
            return AppResponse(request.context, "declined")


def _status(
    services: Services, chat: Chat, request: AppRequest, activity: Activity, obstacle: Obstacle | None
) -> AppResponse:
    listed = tuple(thread.id for thread in services.store.chats.threads(chat.key)[:THREADS_LISTED])
    shown = status.facts(services, chat, activity, obstacle)
    facts = tuple((chat.text(label), value.replace("`", "")) for label, value in shown.items())
    busy = activity.working is not None
    return AppResponse(request.context, "ok", services.choices(chat).thread or "", listed, busy, facts)


def _delete(services: Services, chat: Chat, name: str) -> bool:
    chats, key = services.store.chats, chat.key
    if name == chats.next_alias(key):
        chats.start_afresh(key)
        return True
    for thread in chats.threads(key):
        if name in (thread.id, thread.alias):
            services.background(chat).include(thread.agent, thread.id)
            chats.forget_thread(key, thread.id)
            return True
    return False
