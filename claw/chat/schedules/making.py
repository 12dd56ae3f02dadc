"""Making a schedule: the draft that a command or an agent's tool starts from, and putting it into effect."""

import secrets
from itertools import islice, takewhile

from claw.chat.chat import Chat, Refused, verbatim
from claw.chat.offers import project_id
from claw.chat.schedules import view
from claw.chat.services import Services
from claw.config.settings import Project, Settings
from claw.core.inbound import Event
from claw.delivery.markdown_blocks import encodable
from claw.store.schedules import Schedule, Timing
from claw.texts import Say, paragraphs
from claw.triggers.cron import machine_zone
from claw.triggers.occurrences import coming_times, started

MAX_TEXT = 8_000  # characters; it has to be shown whole
MAX_IN_CHAT = 50
MAX_SCHEDULES = 500  # in all chats; the scheduler reads every one at each look

# An id is easy to type on a phone, and is never a word: `k3f9a`.
_LETTERS, _DIGITS = "abcdefghjkmnpqrstuvwxyz", "23456789"


def zone_for_new(settings: Settings) -> str:
    """Raises `BadTiming`."""
    return settings.time_zone or machine_zone()


def draft(
    services: Services, chat: Chat, origin: Event, project: Project, text: str, timing: Timing, now: float
) -> Schedule:
    """A schedule that is not stored yet, for the chat's agent or the one that it names. Raises `Refused`."""
    text = encodable(text).replace("\r\n", "\n").strip()
    if len(text) > MAX_TEXT or verbatim(text) is None:
        raise Refused(chat.text(Say.SCHEDULE_TOO_LONG, limit=MAX_TEXT))
    _require_room(services, chat)
    choices = services.choices(chat)
    agent, _ = choices.addressee(text, choices.agent_in(project))
    if agent is None:
        raise Refused(chat.text(Say.NEEDS_CODER))
    has_choice = bool(project.name) or len(choices.configured_projects) > 1
    return Schedule(
        id=_new_id(services),
        chat=chat.key,
        text=text,
        timing=timing,
        project=project_id(project),
        project_label=project.label if has_choice else "",
        agent=agent,
        origin=origin.ref.id,
        state="proposed",
        since=now,
    )


def put_into_effect(services: Services, chat: Chat, schedule: Schedule, user: str, now: float) -> str:
    """Store a draft or a proposal as this user's schedule, and return the reply. Raises `Refused`."""
    _require_room(services, chat)
    services.store.schedules.save(schedule := started(schedule, user, now))
    cap = services.settings.max_daily_runs
    first = schedule.next_at or now
    in_a_day = takewhile(lambda at: at < first + 86400, coming_times(schedule, now))
    is_over_cap = cap < 24 * 60 and next(islice(in_a_day, cap, None), None) is not None
    return paragraphs(
        view.headline(chat, Say.SCHEDULED, schedule),
        view.facts(chat, schedule, now),
        chat.text(Say.SCHEDULE_OVER_CAP, limit=cap) * is_over_cap,
        chat.text(Say.SCHEDULE_SEE_LIST),
    )


def _require_room(services: Services, chat: Chat) -> None:
    schedules = services.store.schedules
    if len(schedules.confirmed(chat.key)) >= MAX_IN_CHAT:
        raise Refused(chat.text(Say.SCHEDULES_FULL_HERE, limit=MAX_IN_CHAT))
    if schedules.count(proposed=False) >= MAX_SCHEDULES:
        raise Refused(chat.text(Say.SCHEDULES_FULL, limit=MAX_SCHEDULES))


def _new_id(services: Services) -> str:
    while True:
        new = "".join(map(secrets.choice, (_LETTERS, _DIGITS, _LETTERS, _DIGITS, _LETTERS)))
        if services.store.schedules.find(new) is None:
            return new
