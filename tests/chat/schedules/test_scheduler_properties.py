"""The real scheduler and store through seeded histories of sleeps, crashes and clock changes.

The oracle knows nothing of `cronsim`. It asks of each instant what a clock on the wall would show.
"""

import random
import time
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import takewhile
from types import SimpleNamespace
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pytest
import trio
from trio.testing import MockClock

from claw.chat.schedules.scheduler import LATE_RUN_WAIT, LOOK_EVERY, Scheduler
from claw.core.keys import ChatKey
from claw.store.database import Database, StoreError
from claw.store.schedules import Schedule, Timing
from claw.store.store import Store
from claw.triggers.cron import times_after
from claw.triggers.occurrences import LATE_AFTER, started

HOUR, DAY, YEAR = 3600, 86400, 365 * 86400
STEP = 300  # seconds; every rule's minutes are multiples of five
SETTLED = LOOK_EVERY + LATE_RUN_WAIT + 30  # by then claw has caught up, even through a crash and a bad disk
STRETCHES = 24  # in a history
CHAT = ChatKey("im", "private", "alice")

# Each is a time at which a zone's clocks change: by an hour, at midnight, by half an hour, or not at all.
CHANGES = [
    ("America/New_York", "2027-03-14 07:00"),
    ("America/New_York", "2027-11-07 06:00"),
    ("Europe/Berlin", "2027-03-28 01:00"),
    ("Europe/Berlin", "2027-10-31 01:00"),
    ("America/Santiago", "2027-09-05 04:00"),
    ("America/Santiago", "2027-04-04 03:00"),
    ("Australia/Lord_Howe", "2027-10-02 15:30"),
    ("Australia/Lord_Howe", "2027-04-03 15:00"),
    ("Asia/Shanghai", "2027-06-01 00:00"),
]


class Rule(NamedTuple):
    cron: str
    minutes: object
    hours: object = range(24)
    weekdays: object = range(1, 8)

    def names(self, shown):
        return (
            shown.minute in self.minutes and shown.hour in self.hours and shown.isoweekday() in self.weekdays
        )

    def occurs(self, at, zone):
        """A fixed time counts when it is first shown, or when the clock leaps over it."""
        shown, before = (datetime.fromtimestamp(each, zone) for each in (at, at - STEP))
        if any(field.startswith("*") for field in self.cron.split()[:2]):
            return self.names(shown)
        passed = (shown.replace(tzinfo=None) - before.replace(tzinfo=None)) // timedelta(seconds=STEP)
        leapt = (shown - timedelta(seconds=STEP * back) for back in range(passed))
        return not shown.fold and any(map(self.names, leapt))


RULES = [
    Rule("*/5 * * * *", range(0, 60, 5)),
    Rule("0 * * * *", [0]),
    Rule("30 2 * * *", [30], [2]),
    Rule("15,45 1-3 * * *", [15, 45], [1, 2, 3]),
    Rule("30 0,23 * * *", [30], [0, 23]),
    Rule("0 2 * * 1-5,7", [0], [2], [1, 2, 3, 4, 5, 7]),
]
HISTORIES = len(CHANGES) * len(RULES)


class Crash(BaseException):
    """The process is killed."""


class History:
    """One schedule on a machine to which things happen, with what the oracle remembers of them."""

    def __init__(self, seed, database, clock, seen):
        self.random, self.clock, self.seen = random.Random(seed), clock, seen
        name, change = CHANGES[seed % len(CHANGES)]
        self.zone, self.rule = ZoneInfo(name), RULES[seed // len(CHANGES) % len(RULES)]
        self.change = datetime.fromisoformat(change).replace(tzinfo=UTC).timestamp()
        self.offset = self.change - self.random.uniform(0, 8 * HOUR)
        self.went_back = False
        self.store, self.write = Store(database), database.write
        database.write = self.risky_write
        self.crash_in, self.failures = 0, 0  # steps until a crash, and writes that will fail
        self.runs = {}  # by occurrence: whether it said that it was late
        self.open, self.is_slow = None, False  # the run that has not ended, and whether it outlasts a stretch
        # The clock is right, years behind or years ahead. For each, the latest time that claw has seen.
        self.era, self.reached = 0, {0: self.now()}

    def now(self):
        return self.offset + self.clock.current_time()

    def set_clock(self, to):
        self.went_back = to < self.now()
        self.offset += to - self.now()

    def occurrences(self, start, step=STEP):
        at = start // STEP * STEP + (STEP if step > 0 else 0)
        while True:
            if self.rule.occurs(at, self.zone):
                yield at
            at += step

    # What stands in for the disk and the router.

    def may_crash(self):
        self.crash_in -= 1
        if self.crash_in == 0:
            raise Crash

    def risky_write(self, *statement):
        self.may_crash()
        if self.failures:
            self.failures -= 1
            raise StoreError("full")
        changed = self.write(*statement)
        self.may_crash()
        return changed

    async def route(self, message):
        await trio.lowlevel.checkpoint()
        self.may_crash()
        at, is_late = message.missed_at or self.now() // STEP * STEP, message.missed_at is not None
        if not self.occurs(at) or at in self.runs or self.open or is_late != (self.now() - at > LATE_AFTER):
            pytest.fail(f"a wrong run for {at}")  # the scheduler would survive an `assert`
        sql = "INSERT INTO messages (account, id, chat, sender, sent_at, seen_at, state) VALUES "
        self.write(f"{sql} ('im', ?, ?, 'alice', 0, 0, 'running')", message.ref.id, CHAT)
        self.runs[at], self.open = is_late, message.ref.id
        self.may_crash()
        await trio.lowlevel.checkpoint()
        if not self.is_slow:
            self.end_run("answered")

    def end_run(self, ending):
        if self.open:
            self.write("UPDATE messages SET state = ? WHERE id = ?", ending, self.open)
            self.open = None
            self.store.triggered_runs.ended.ring()

    async def keep_claw_running(self, task_status):
        anyone = SimpleNamespace(allows=lambda _: True)
        services = SimpleNamespace(store=self.store, outboxes={"im": None}, roster=lambda _: anyone)
        services.chat = lambda key: SimpleNamespace(key=key)
        with trio.CancelScope() as scope:
            task_status.started(scope)
            while True:
                try:
                    await Scheduler(services, self.route).serve()
                except* Crash:
                    self.seen["crashes"] += 1
                    self.end_run("stopped")
                    await trio.sleep(self.random.choice([0, 15]))

    # The history.

    def move_clock(self):
        """To just before an occurrence as often as not, since that is where things happen."""
        pick, now = self.random, self.now()
        match pick.choice(["on", "on", "on", "on", "sleep", "sleep", "back", "era"]):
            case "sleep":
                now += pick.choice([10 * 60, HOUR, 3 * HOUR, 2 * DAY]) * pick.random()
            case "back":
                now -= pick.choice([60, HOUR, DAY]) * pick.random()
            case "era":
                self.era = 0 if self.era else pick.choice([-30, 8])
                now = self.reached.setdefault(self.era, self.change + self.era * YEAR) + pick.uniform(0, HOUR)
            case _:
                now = max(now, next(self.occurrences(now)) - pick.uniform(SETTLED, 100))
        self.set_clock(now)

    async def stay_awake(self):
        """One stretch in which the clock is left alone, checked against the oracle."""
        pick, began, earlier = self.random, self.now(), set(self.runs)
        self.is_slow = pick.random() < 0.15
        if not self.is_slow:
            self.end_run("answered")
        self.crash_in, self.failures = pick.choice([0, pick.randint(1, 8)]), pick.choice([0, 0, 2])
        ends = began + pick.uniform(2 * SETTLED, 400)
        if ends % STEP < SETTLED:  # give the last occurrence its time
            ends += SETTLED
        await trio.sleep(ends - began)

        new, reached = set(self.runs) - earlier, self.reached[self.era]
        missed = next(self.occurrences(began, -STEP))
        passed = [at for at in range(int(began // STEP + 1) * STEP, int(ends), STEP) if self.occurs(at)]
        assert new <= {missed, *passed}  # so at most one run makes up for the time away
        if self.went_back:  # claw goes on from when it notices
            reached = max(reached, began + SETTLED)
        owed = {at for at in passed if at > reached}
        if missed > reached and not (passed and passed[0] < began + SETTLED):
            owed.add(missed)
        if self.is_slow:
            self.seen["skipped"] += len(owed - new)
        else:
            assert owed <= new
        self.seen["late"] += sum(self.runs[at] for at in new)
        self.seen["on time"] += sum(not self.runs[at] for at in new)
        self.seen["not repeated"] += len(earlier.intersection(passed))
        self.seen["at a change"] += sum(abs(at - self.change) <= HOUR for at in new)
        self.seen["after a wrong clock"] += len(new) * (self.era == 0 and len(self.reached) > 1)
        self.reached[self.era] = max(reached, ends)
        self.write("DELETE FROM messages WHERE state != 'running'")  # the gate's memory must not be needed

    def occurs(self, at):
        return self.rule.occurs(at, self.zone)

    async def play(self):
        timing = Timing(self.zone.key, self.rule.cron)
        facts = {"id": "a2a2a", "chat": CHAT, "text": "x", "project": "", "project_label": "", "agent": ""}
        proposed = Schedule(**facts, timing=timing, state="proposed", since=self.now())
        self.store.schedules.save(started(proposed, "alice", self.now()))
        async with trio.open_nursery() as nursery:
            claw = await nursery.start(self.keep_claw_running)
            for _ in range(STRETCHES):
                await self.stay_awake()
                if self.random.random() < 0.3:  # claw is down meanwhile, and not only asleep
                    claw.cancel()
                    self.end_run("stopped")
                    self.move_clock()
                    claw = await nursery.start(self.keep_claw_running)
                else:
                    self.move_clock()
            claw.cancel()


@pytest.mark.timeout(300)
def test_each_occurrence_runs_once_whatever_happens_to_the_clock(monkeypatch):
    seen = Counter()
    for seed in range(HISTORIES):
        with closing(Database(":memory:")) as database:
            history = History(seed, database, clock := MockClock(autojump_threshold=0), seen)
            with monkeypatch.context() as patch:
                patch.setattr(time, "time", history.now)
                try:
                    trio.run(history.play, clock=clock)
                except BaseException as error:
                    error.add_note(f"seed {seed}: {history.rule.cron} in {history.zone}, at {history.now()}")
                    raise
    assert len(seen) == 7 and min(seen.values()) >= 10, seen


@pytest.mark.parametrize(("zone", "change"), CHANGES)
def test_the_next_times_are_the_oracles_from_every_moment_around_a_change(zone, change):
    middle = int(datetime.fromisoformat(change).replace(tzinfo=UTC).timestamp())
    end = middle + DAY
    for rule in RULES[1:]:
        expected = [at for at in range(middle - 3 * HOUR, end, STEP) if rule.occurs(at, ZoneInfo(zone))]
        for start in range(middle - 3 * HOUR, middle + 2 * HOUR, 450):
            found = takewhile(lambda at: at < end, times_after(rule.cron, zone, start))
            assert list(found) == [at for at in expected if at > start], (rule.cron, start)
