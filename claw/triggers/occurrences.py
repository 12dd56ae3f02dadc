"""The rules of a schedule's life: what is due, late or skipped, and when failures pause it. No I/O.

An occurrence is one of the times that a schedule names. The wall clock can jump either way, so a schedule
does not only keep its next time. It also keeps the spans of the occurrences that it has handled. Wherever
the clock goes, it runs what lies outside those, and never what lies inside.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from claw.core.outbound import Ending
from claw.core.triggers import triggered_id
from claw.store.schedules import Run, Schedule, Span
from claw.triggers.cron import latest_time, times_after

LATE_AFTER = 10.0  # seconds; a claw that is awake is never this slow
MAX_FAILURES = 3  # in a row
MAX_SPANS = 16  # past this many, the two nearest become one

# A stop is a person's choice, and `ignored` is the daily cap. Neither says anything about the schedule.
_FAILURES = ("failed", "refused", "expired", "unknown")


def started(schedule: Schedule, user: str, now: float) -> Schedule:
    """The schedule, active from now on with this user's rights. It makes up for nothing that it has missed.

    The exception is a schedule for one time, which would otherwise never run.
    """
    active = replace(schedule, state="active", creator=user, question="", started_at=now, failures=0)
    return replace(active, since=now, next_at=next(coming_times(active, now), None))


def coming_times(schedule: Schedule, now: float) -> Iterator[float]:
    """The occurrences after `now` that have yet to run. The one time of a schedule counts even if past."""
    timing = schedule.timing
    if not timing.cron:
        if not schedule.handled:
            yield _one_time(schedule, now)
        return
    while (at := next(times_after(timing.cron, timing.zone, now), None)) is not None:
        span = _span_with(at, schedule.handled)
        if span is None:
            yield at
        now = span[1] if span else at


def _one_time(schedule: Schedule, now: float) -> float:
    """A delay is counted afresh for as long as the clock says that it has yet to be asked for."""
    timing = schedule.timing
    if timing.delay and now < timing.at - timing.delay:
        return min(schedule.next_at or timing.at, now + timing.delay)
    return timing.at


def is_overdue(schedule: Schedule, now: float) -> bool:
    """Whether claw was down or asleep at its time."""
    return schedule.state == "active" and is_late(schedule.next_at, now)


def is_late(due_at: float | None, now: float) -> bool:
    return due_at is not None and now - due_at > LATE_AFTER


def advanced(schedule: Schedule, now: float) -> Schedule:
    """The schedule after a look at the clock. If an occurrence is to run, it has a new `run`.

    Of several that are due, only the last runs. It is skipped if the run before it has not ended.
    """
    timing = schedule.timing
    if schedule.state != "active":
        return schedule
    if now < schedule.since or not timing.cron:
        next_at = next(coming_times(schedule, now), None)
        schedule = replace(schedule, next_at=next_at, since=min(now, schedule.since))
    if (due_at := schedule.next_at) is None or due_at > now:
        return schedule
    if timing.cron:
        due_at = latest_time(timing.cron, timing.zone, due_at, now)
    # Either can be so when a clock that was in the past is put right.
    is_before_start = bool(timing.cron) and due_at <= schedule.started_at <= now and is_late(due_at, now)
    if not (is_before_start or _span_with(due_at, schedule.handled)):
        run = Run(triggered_id("schedule", f"{schedule.id} at {due_at:.0f}"), schedule.creator, due_at)
        schedule = replace(schedule, handled=_with_time(due_at, schedule.handled), run=schedule.run or run)
    return replace(schedule, since=now, next_at=next(coming_times(schedule, now), None))


def run_now(schedule: Schedule, user: str, request: str) -> Schedule:
    """The schedule with an extra run, which has the rights of the user whose message `request` asked."""
    return replace(schedule, run=Run(triggered_id("schedule", f"{schedule.id} for {request}"), user))


def after_ending(schedule: Schedule, ending: Ending) -> Schedule | None:
    """The schedule once its run has ended. None if it has nothing more to do.

    A schedule for one time that did not get its task done is paused, so that its text is not lost.
    """
    failures = 0 if ending == "answered" else schedule.failures + (ending in _FAILURES)
    is_over = not schedule.timing.cron and bool(schedule.handled)
    if is_over and ending == "answered":
        return None
    state = "paused" if is_over or failures >= MAX_FAILURES else schedule.state
    return replace(schedule, run=None, failures=failures, state=state)


def _span_with(at: float, spans: tuple[Span, ...]) -> Span | None:
    return next((span for span in spans if span[0] <= at <= span[1]), None)


def _with_time(at: float, spans: tuple[Span, ...]) -> tuple[Span, ...]:
    """Joining the nearest spans leaves open the long gap that a wrong clock makes, and the one just ahead."""
    ordered = sorted((*spans, (at, at)))
    if len(ordered) > MAX_SPANS:
        gaps = (index for index in range(len(ordered) - 1) if ordered[index][1] != at)
        index = min(gaps, key=lambda index: ordered[index + 1][0] - ordered[index][1])
        ordered[index : index + 2] = [(ordered[index][0], ordered[index + 1][1])]
    return tuple(ordered)
