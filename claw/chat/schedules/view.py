"""How a schedule reads in a chat, and the buttons that go with it. Its text is only ever shown as code."""

from datetime import datetime
from itertools import islice

from claw.chat.agent_names import title_of
from claw.chat.chat import EXCERPT, Chat, one_line, verbatim
from claw.chat.questions import new_id
from claw.core.outbound import Button, Question, Text
from claw.store.schedules import Schedule, Timing
from claw.texts import Language, Phrase, Say, paragraphs
from claw.triggers.cron import zone_called
from claw.triggers.occurrences import coming_times

TIMES_SHOWN = 3
SECONDS_SHOWN_BELOW = 600  # seconds of delay


def local_time(at: float, timing: Timing, language: Language) -> str:
    """A time in the schedule's zone. The weekday shows at a glance whether a cron expression is right."""
    then = datetime.fromtimestamp(at, zone_called(timing.zone))
    weekday = Say.SCHEDULE_DAYS.text(language).split()[then.weekday()]
    time = then.strftime("%H:%M:%S" if 0 < timing.delay < SECONDS_SHOWN_BELOW else "%H:%M")
    return Say.SCHEDULE_TIME.text(language, weekday=weekday, date=then.date(), time=time)


def next_times(schedule: Schedule, now: float, language: Language) -> list[str]:
    coming = islice(coming_times(schedule, now), TIMES_SHOWN)
    return [local_time(at, schedule.timing, language) for at in coming]


def headline(chat: Chat, phrase: Phrase, schedule: Schedule) -> str:
    """A phrase with the schedule's id and the start of its task."""
    return chat.text(phrase, id=chat.name(schedule.id), task=_excerpt(chat, schedule))


def whole_text(schedule: Schedule) -> str:
    return verbatim(schedule.text) or ""  # no schedule is made of a text that cannot be shown


def facts(chat: Chat, schedule: Schedule, now: float) -> str:
    """Its next three times, its zone, where it runs, and whether its results may be held."""
    timing, rows = schedule.timing, ""
    if schedule.state == "paused":
        heading = f"{_rule(chat, schedule)}\n{_state(chat, schedule)}"
    elif timing.cron or timing.at > now:
        phrase = Say.SCHEDULE_NEXT_TIMES if timing.cron else Say.SCHEDULE_ONE_TIME
        heading = chat.text(phrase, cron=chat.name(timing.cron))
        rows = "\n".join(f"- {each}" for each in next_times(schedule, now, chat.language))
    else:
        heading = chat.text(Say.SCHEDULE_TIME_PASSED if schedule.run is None else Say.SCHEDULE_IS_RUNNING)
    zone = chat.text(Say.SCHEDULE_ZONE, zone=chat.name(timing.zone))
    window = chat.reply_window
    held = chat.text(Say.RESULTS_MAY_BE_HELD, hours=f"{window / 3600:.3g}") if window else ""
    return paragraphs(heading, rows, f"{zone}\n{_where(chat, schedule)}", held)


def entry(chat: Chat, schedule: Schedule) -> str:
    """A schedule in the list: three short lines, and a fourth if it names a project."""
    rule = f"{_rule(chat, schedule)} · {chat.name(schedule.timing.zone)}"
    where = [_where(chat, schedule)] if schedule.project_label else []
    return "\n".join([title(chat, schedule), rule, _state(chat, schedule), *where])


def title(chat: Chat, schedule: Schedule) -> str:
    return f"**{schedule.id}** {_excerpt(chat, schedule)}"


def actions(chat: Chat, schedule: Schedule) -> list[Button]:
    """Once its only time is over, there is nothing to pause or resume."""
    switch = (Say.SCHEDULE_RESUME, "resume") if schedule.state == "paused" else (Say.SCHEDULE_PAUSE, "pause")
    verbs = [*([switch] if schedule.next_at else []), (Say.RUN_NOW, "run"), (Say.SCHEDULE_DELETE, "delete")]
    return [Button(chat.text(label), f"/schedule {verb} {schedule.id}") for label, verb in verbs]


def with_actions(chat: Chat, text: str, schedule: Schedule) -> Question | Text:
    return chat.offer(new_id(), text, actions(chat, schedule))


def _excerpt(chat: Chat, schedule: Schedule) -> str:
    return chat.name(one_line(schedule.text, EXCERPT))


def _rule(chat: Chat, schedule: Schedule) -> str:
    return chat.name(schedule.timing.cron) if schedule.timing.cron else chat.text(Say.SCHEDULE_ONCE)


def _state(chat: Chat, schedule: Schedule) -> str:
    parts = [chat.text(Say.SCHEDULE_IS_RUNNING)] if schedule.run else []
    if schedule.state == "paused":
        parts.append(chat.text(Say.SCHEDULE_IS_PAUSED))
    elif schedule.next_at:
        time = local_time(schedule.next_at, schedule.timing, chat.language)
        parts.append(chat.text(Say.SCHEDULE_NEXT, time=time))
    if schedule.failures:
        parts.append(chat.text(Say.SCHEDULE_FAILURES, count=schedule.failures))
    return " · ".join(parts)


def _where(chat: Chat, schedule: Schedule) -> str:
    phrase = Say.SCHEDULE_WHERE if schedule.project_label else Say.SCHEDULE_ON
    return chat.text(phrase, agent=title_of(schedule.agent), project=chat.name(schedule.project_label))
