"""A schedule's runs: counting how the last one ended, and starting the next.

One transaction marks an occurrence as handled and stores its run. Only then does the run go to the gate,
which lets its id through once. After a crash between the two, the stored run goes there again. After a later
crash, the chat hears of it as of any task that was cut short.
"""

import time
from collections.abc import Awaitable, Callable
from functools import partial
from zoneinfo import ZoneInfoNotFoundError

import trio
from msgspec.structs import replace

from claw.chat.chat import Chat
from claw.chat.schedules import view
from claw.chat.services import Services
from claw.config.settings import WEB
from claw.core.inbound import Message
from claw.core.keys import MessageRef
from claw.core.log import log
from claw.core.triggers import Triggered
from claw.store.schedules import Run, Schedule
from claw.store.store import Store
from claw.texts import Say, paragraphs
from claw.triggers.occurrences import advanced, after_ending, is_late


async def attend_to(
    services: Services, schedule: Schedule, route: Callable[[Message], Awaitable[None]]
) -> None:
    """Bring one schedule up to date with the clock, and route its run if it has a new one."""
    await trio.lowlevel.checkpoint()  # hundreds of schedules must not hold up the chats
    if message := await services.store.retry(partial(_update, services, schedule.id)):
        await route(message)
        await services.store.retry(partial(_note_sent, services.store, schedule.id, message.ref.id))


def _update(services: Services, schedule_id: str) -> Triggered | None:
    """It reads the schedule afresh, since a command may have changed it while the scheduler waited."""
    store, now = services.store, time.time()
    if (before := store.schedules.find(schedule_id)) is None or before.chat.account not in services.outboxes:
        return None
    chat = services.chat(before.chat)
    is_orphan = chat.key.account == WEB and store.web_chats.chat(chat.key.peer) is None
    after, why_paused = (None, "") if is_orphan else _next_state(services, chat, before, now)
    if after is None:
        store.schedules.remove(schedule_id)
        return None
    if after != before:
        with store.transaction():
            store.schedules.save(after)
            if why_paused:
                said = paragraphs(view.headline(chat, Say.SCHEDULE_PAUSED, after), why_paused)
                chat.post_answer(view.with_actions(chat, said, after))
        if why_paused:
            log.warning("schedule paused", chat=chat.key.tag)
    return _message_for(after, after.run, now) if after.run and not after.run.is_sent else None


def _next_state(services: Services, chat: Chat, before: Schedule, now: float) -> tuple[Schedule | None, str]:
    """What becomes of a schedule, and why it is paused if that is news to its chat."""
    if (schedule := _with_ending_counted(services.store, before)) is None:
        return None, ""
    if schedule.state != before.state:
        why = Say.SCHEDULE_FAILED_OFTEN if schedule.next_at else Say.SCHEDULE_NOT_DONE
        return schedule, chat.text(why, count=schedule.failures)
    try:
        schedule = advanced(schedule, now)
    except ZoneInfoNotFoundError:
        zone = chat.name(schedule.timing.zone)
        return replace(schedule, state="paused"), chat.text(Say.SCHEDULE_ZONE_GONE, zone=zone)
    if (run := schedule.run) and not run.is_sent and not services.roster(chat).allows(run.user):
        return replace(schedule, state="paused", run=None), chat.text(Say.SCHEDULE_CREATOR_GONE)
    return schedule, ""


def _with_ending_counted(store: Store, schedule: Schedule) -> Schedule | None:
    if (run := schedule.run) is None:
        return schedule
    recorded = store.messages.find(schedule.chat.account, run.message)
    if recorded is None:  # if it was sent, it has ended so long ago that the store has forgotten how
        return after_ending(schedule, "ignored") if run.is_sent else schedule
    if recorded.state == "queued" or recorded.state == "running":
        return replace(schedule, run=replace(run, is_sent=True))
    return after_ending(schedule, recorded.state)


def _message_for(schedule: Schedule, run: Run, now: float) -> Triggered:
    return Triggered(
        chat=schedule.chat,
        ref=MessageRef(run.message, run.user, now),
        text=schedule.text,
        trigger="schedule",
        name=schedule.id,
        project=schedule.project,
        agent=schedule.agent,
        missed_at=run.due_at if is_late(run.due_at, now) else None,
        zone=schedule.timing.zone,
    )


def _note_sent(store: Store, schedule_id: str, message_id: str) -> None:
    """The gate forgets an id after some days, and sooner if the clock jumps. This does not."""
    schedule = store.schedules.find(schedule_id)
    if schedule and schedule.run and schedule.run.message == message_id:
        store.schedules.save(replace(schedule, run=replace(schedule.run, is_sent=True)))
