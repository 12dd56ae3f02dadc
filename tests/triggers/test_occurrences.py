import pytest
from msgspec.structs import replace

from claw.core.keys import ChatKey
from claw.store.schedules import Schedule, Timing
from claw.triggers.occurrences import MAX_SPANS, advanced, after_ending, started

HOUR, DAY, YEAR = 3600, 86400, 365 * 86400
MIDNIGHT = 20_000 * DAY
DAILY = Timing("UTC", "0 0 * * *")


def made(timing, now):
    facts = {"id": "a2a2a", "text": "x", "project": "", "project_label": "", "agent": "", "state": "proposed"}
    return started(Schedule(chat=ChatKey("im", "private", "a"), timing=timing, since=now, **facts), "a", now)


def runs_at(schedule, *readings):
    """The occurrences that run when the clock says each of these in turn."""
    ran = []
    for now in readings:
        schedule = advanced(schedule, now)
        if schedule.run:
            ran.append(schedule.run.due_at)
            schedule = replace(schedule, run=None)
        assert len(schedule.handled) <= MAX_SPANS
    return ran


def test_the_day_that_ran_under_a_wrong_clock_is_the_only_one_left_out_when_it_comes():
    days = [MIDNIGHT + number * DAY for number in range(1, 100)]
    wrong = days[60]
    ran = runs_at(made(DAILY, MIDNIGHT), *days[:30], wrong, days[29] + HOUR, *days[30:])
    assert ran == [*days[:30], wrong, *(day for day in days[30:] if day != wrong)]


def test_a_schedule_made_under_a_wrong_clock_runs_once_that_is_set_back():
    assert runs_at(made(DAILY, MIDNIGHT + 9 * YEAR), MIDNIGHT - HOUR, MIDNIGHT) == [MIDNIGHT]
    delay = Timing("UTC", at=MIDNIGHT + 9 * YEAR + HOUR, delay=HOUR)
    readings = (MIDNIGHT, MIDNIGHT + HOUR - 1, MIDNIGHT + HOUR, delay.at)
    assert runs_at(made(delay, delay.at - HOUR), *readings) == [MIDNIGHT + HOUR]


def test_a_machine_that_starts_in_1970_runs_nothing_early_and_nothing_from_before_it_was_made():
    assert runs_at(made(DAILY, MIDNIGHT + HOUR), 50, MIDNIGHT + 2 * HOUR) == []
    delay = Timing("UTC", at=MIDNIGHT + DAY, delay=DAY)
    assert runs_at(made(delay, MIDNIGHT), 50, MIDNIGHT + HOUR, delay.at) == [delay.at]


@pytest.mark.parametrize(
    ("endings", "state"),
    [
        ("failed refused unknown", "paused"),
        ("failed failed answered failed failed", "active"),
        ("failed failed stopped ignored", "active"),
        ("failed stopped failed ignored failed", "paused"),
    ],
)
def test_three_failures_pause_it_and_only_an_answer_starts_the_count_again(endings, state):
    schedule = made(DAILY, MIDNIGHT)
    for ending in endings.split():
        schedule = after_ending(schedule, ending)
    assert schedule.state == state
