"""The routes of the overview: what goes on in all accounts, stopping a task, and pausing a schedule."""

import secrets
import time

import trio
from msgspec import Struct
from msgspec.structs import replace
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route

from claw.core.inbound import Message
from claw.core.keys import UNQUOTABLE, MessageRef
from claw.store.messages import first_task
from claw.texts.web import WebTexts
from claw.triggers.addresses import address_of
from claw.triggers.occurrences import started
from claw.web.context import context_of, json_response, read_json, refusal
from claw.web.overview import busy_chats, listed

RECORD_WITHIN = 10.0  # seconds; while the store fails, the router keeps its caller waiting


class _Stop(Struct):
    """The body that stops a chat's work, if `task` is still the one at its head."""

    address: str
    task: str


class _Pausing(Struct):
    """The body that pauses or resumes a schedule."""

    paused: bool


async def _overview(request: Request) -> Response:
    services = context_of(request).services
    schedules = [listed(services, each) for each in services.store.schedules.confirmed()]
    return json_response({"chats": busy_chats(services), "schedules": schedules})


async def _stop(request: Request) -> Response:
    """It is a `/stop` in that chat, which therefore hears what was stopped."""
    body, context = await read_json(request, _Stop), context_of(request)
    tasks = [each for each in context.store.messages.unfinished() if address_of(each.chat) == body.address]
    if (task := first_task(tasks)) is None or task.ref.code != body.task:
        raise refusal(request, 409, WebTexts.STOP_IS_LATE)
    roster = context.services.roster_of(task.chat.account)
    # The task goes on even if its sender has lost access since. Any allowed user may stop it.
    sender = next(filter(roster.allows, (task.ref.sender, *sorted(roster.users()))), None)
    if sender is None:
        raise refusal(request, 409, WebTexts.NOBODY_MAY_STOP)
    ref = MessageRef(f"{UNQUOTABLE}overview:{secrets.token_hex(8)}", sender, time.time())
    with trio.move_on_after(RECORD_WITHIN):
        await context.route(Message(chat=task.chat, ref=ref, text="/stop", pressed=True))
        return json_response({})
    raise refusal(request, 503, WebTexts.STOP_NOT_RECORDED)


async def _pause(request: Request) -> Response:
    """A resumed schedule keeps its creator's rights, since the page has not shown its text."""
    body, services = await read_json(request, _Pausing), context_of(request).services
    schedule = services.store.schedules.find(request.path_params["schedule"])
    if schedule is None or schedule.state == "proposed":
        raise refusal(request, 404, WebTexts.NO_SUCH_SCHEDULE)
    if body.paused:
        schedule = replace(schedule, state="paused")
    elif schedule.state == "paused":
        schedule = started(schedule, schedule.creator, time.time())
    services.store.schedules.save(schedule)
    return json_response(listed(services, schedule))


ROUTES: list[BaseRoute] = [
    Route("/api/overview", _overview),
    Route("/api/overview/stop", _stop, methods=["POST"]),
    Route("/api/schedules/{schedule}", _pause, methods=["PATCH"]),
]
