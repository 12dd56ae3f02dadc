"""`/queue`: listing a chat's waiting messages, adding one to the running turn, and cancelling one.

A message is named by its number in the list, or by its code, which buttons use because it does not change.
"""

import trio

from claw.chat.chat import Chat
from claw.chat.commands.job import Call, CommandJob, refusal
from claw.chat.job import Activity, Job, Revision
from claw.chat.parsing import tidy
from claw.chat.questions import new_id
from claw.chat.roundtable.checkpoints import Checkpoints
from claw.chat.turn.job import Turn
from claw.chat.turn.steering import Steering
from claw.core.outbound import Button, Text
from claw.texts import Phrase, Say

JOBS_LISTED = 20
JOBS_WITH_BUTTONS = 3  # more buttons would fill a phone's screen

_ADD, _CANCEL = ("add", "steer", "补充"), ("cancel", "取消")


def queue(call: Call) -> Job:
    match [tidy(word) for word in call.argument.split(maxsplit=2)]:
        case []:
            return CommandJob(call.store, call.chat, call.message, lambda activity: _list(call, activity))
        case [verb, name] if verb in _ADD:
            return _add(call, name)
        case [verb, name] if verb in _CANCEL:
            return cancel(call, name)
    return refusal(call, call.chat.text(Say.QUEUE_USAGE))


def cancel(call: Call, name: str) -> Job:
    chat = call.chat
    if (target := _named(call.activity, name)) is None:
        return refusal(call, chat.text(Say.NOT_WAITING))

    def confirm(_: Activity) -> str | Text:
        chat.end(target.event, "stopped")
        return _about(target, call, chat.text(Say.CANCELLED, what=chat.excerpt(target.event)))

    return CommandJob(call.store, chat, call.message, confirm, revision=Revision(target))


def _add(call: Call, name: str) -> Job:
    """The waiting message itself gets the reply, once the agent has taken or declined it."""
    chat, running = call.chat, call.activity.current
    if (target := _named(call.activity, name)) is None:
        return refusal(call, chat.text(Say.NOT_WAITING))
    if not (isinstance(target, Turn) and target.can_steer):
        return _leave_waiting(call, target, Say.CANNOT_ADD)
    if not (isinstance(running, Turn) and running.takes_steering) or running is target:
        return _leave_waiting(call, target, Say.NOT_ADDED)
    revision = Revision(target, Steering(call.services, chat, target.prompt, target.behind, running))
    return CommandJob(call.store, chat, call.message, lambda _: None, revision=revision)


def _leave_waiting(call: Call, target: Job, why: Phrase) -> Job:
    return CommandJob(
        call.store, call.chat, call.message, lambda _: _about(target, call, call.chat.text(why))
    )


def _about(target: Job, call: Call, text: str) -> str | Text:
    """A press is no message that could be replied to, so its reply goes to the message that it concerns."""
    return Text(text, target.event.ref) if call.message.pressed else text


def _named(activity: Activity, name: str) -> Job | None:
    by_number = {str(number): job for number, job in enumerate(activity.waiting, 1)}
    revisable = activity.revisable
    job = next((job for job in revisable if job.event.ref.code == name), by_number.get(name))
    return job if job in revisable else None


def _list(call: Call, activity: Activity) -> None:
    """Of other chats it gives a count, and never a word. The buttons follow the list."""
    chat, working, waiting = call.chat, activity.working, activity.waiting
    parts = chat.rows(Checkpoints(chat, call.store, call.services.questions).facts())
    if working and working.started_at is not None:
        seconds = round(trio.current_time() - working.started_at)
        parts.append(chat.text(Say.QUEUE_RUNNING, seconds=seconds, what=chat.excerpt(working.event)))
    elif working:
        parts.append(chat.text(Say.QUEUE_NEXT, what=chat.excerpt(working.event)))
    rows = [f"{place}. {chat.excerpt(job.event)}" for place, job in enumerate(waiting[:JOBS_LISTED], 1)]
    parts.append("\n".join(rows) or chat.text(Say.QUEUE_EMPTY))
    if len(waiting) > JOBS_LISTED:
        parts.append(chat.text(Say.QUEUE_MORE, count=len(waiting) - JOBS_LISTED))
    if elsewhere := sum(message.chat != chat.key for message in call.store.messages.unfinished()):
        parts.append(chat.text(Say.QUEUE_ELSEWHERE, count=elsewhere))
    buttons = _buttons(chat, activity) if chat.abilities.buttons else []
    if len(waiting) > (JOBS_WITH_BUTTONS if buttons else 0):
        parts.append(chat.text(Say.QUEUE_USAGE))
    chat.end(call.message, "answered", "\n\n".join(parts), urgent=True)
    if buttons:
        chat.post(chat.offer(new_id(), chat.text(Say.QUEUE_CHANGE), buttons), urgent=True)


def _buttons(chat: Chat, activity: Activity) -> list[Button]:
    buttons, revisable = [], activity.revisable
    may_add = activity.current is not None and activity.current.takes_steering
    for number, job in enumerate(activity.waiting[:JOBS_WITH_BUTTONS], 1):
        code = job.event.ref.code
        if job in revisable and job.can_steer and may_add:
            buttons.append(Button(chat.text(Say.ADD_NUMBER, number=number), f"/queue add {code}"))
        if job in revisable:
            buttons.append(Button(chat.text(Say.CANCEL_NUMBER, number=number), f"/queue cancel {code}"))
    return buttons
