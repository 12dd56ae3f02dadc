"""The actor that shows that claw is alive: it keeps the status file, feeds systemd and hears `claw stop`."""

import math
import time
from collections.abc import Callable, Mapping
from typing import NoReturn

import trio
from msgspec import Struct

from claw.config.paths import Paths
from claw.core.log import log
from claw.service.notify import Notifier
from claw.service.ownership import Owner
from claw.service.records import read_record
from claw.service.status import write_status

LOOK_EVERY = 1.0  # seconds between looks at the actors and the stop file
LOOK_WHILE_STARTING = 0.05
WRITE_EVERY = 10.0  # when nothing has changed
START_WITHIN = 15.0  # then a link that is still connecting counts as a problem


class Report(Struct, frozen=True):
    """How the actors are doing."""

    details: Mapping[str, object]  # goes into the status file as it is
    problems: tuple[str, ...] = ()  # any makes claw `degraded`
    settled: bool = True  # every link has had its first try


class Heartbeat:
    def __init__(self, paths: Paths, owner: Owner, notifier: Notifier, report: Callable[[], Report]) -> None:
        self._paths = paths
        self._owner = owner
        self._notifier = notifier
        self._report = report
        self._starting = True
        self._start_deadline = trio.current_time() + START_WITHIN
        self._stop = trio.Event()
        self._written: Mapping[str, object] = {}
        self._written_at = -math.inf
        self._failing = False

    def ask_to_stop(self) -> None:
        if not self._stop.is_set():
            self._stop.set()
            self._notifier.stopping()
            self._beat()

    async def stop_requested(self) -> None:
        await self._stop.wait()

    async def serve(self) -> NoReturn:
        pause = min(LOOK_EVERY, self._notifier.interval or math.inf)
        while True:
            if read_record(self._paths.stop).get("token") == self._owner.token:
                self.ask_to_stop()
            self._beat()
            await trio.sleep(LOOK_WHILE_STARTING if self._starting else pause)

    def _beat(self) -> None:
        report = self._report()
        if self._starting and (report.settled or trio.current_time() >= self._start_deadline):
            self._starting = False
            if not self._stop.is_set():
                self._notifier.ready()
        self._write({"state": self._state(report), "problems": report.problems, **report.details})
        self._notifier.beat()  # even on a full disk, which a restart would not cure

    def _state(self, report: Report) -> str:
        if self._stop.is_set():
            return "stopping"
        if self._starting:
            return "starting"
        return "degraded" if report.problems else "running"

    def _write(self, status: Mapping[str, object]) -> None:
        now = time.time()  # the clock that readers judge by, which jumps when the machine wakes
        if status == self._written and abs(now - self._written_at) < WRITE_EVERY:
            return
        try:
            write_status(self._paths, self._owner, status)
        except OSError as error:
            if not self._failing:
                log.error("cannot write the status file", errno=error.errno)
            self._failing = True
        else:
            self._written, self._written_at, self._failing = status, now, False
