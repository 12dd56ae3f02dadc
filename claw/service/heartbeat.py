"""The heartbeat shows that claw is alive: it keeps the status file, feeds systemd and hears `claw stop`."""

import math
import os
import socket
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NoReturn

import trio
from msgspec import Struct

from claw.config.paths import Paths
from claw.core.log import log
from claw.core.supervision import Wakeup
from claw.service import when_idle
from claw.service.status import Instance, read_record, write_status

BEAT_EVERY = 1.0  # seconds between looks at the actors and the stop file
BEAT_WHILE_STARTING = 0.05
WRITE_EVERY = 10.0  # when nothing has changed
START_WITHIN = 15.0  # then a link that is still connecting counts as a problem
BEATS_PER_WATCHDOG = 3  # so that one lost beat does no harm


class Report(Struct, frozen=True):
    """How the actors are doing."""

    details: Mapping[str, object]  # goes into the status file as it is
    problems: tuple[str, ...] = ()  # any makes claw `degraded`
    settled: bool = True  # every link has had its first try
    is_idle: bool = True  # a restart would cut nothing short
    may_restart: bool = False  # the next claw could start, with a config file that can be trusted


class Notifier:
    """Tells systemd that claw is ready, alive, or on its way out. See sd_notify(3).

    Outside systemd its methods do nothing. They never block and never fail.
    """

    def __init__(self, environ: Mapping[str, str]) -> None:
        address = environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        # The most seconds that may pass between two beats; None if no watchdog waits for them.
        self.interval: float | None = _watchdog_interval(environ) if address else None

    def ready(self) -> None:
        self._send(b"READY=1")

    def beat(self) -> None:
        if self.interval is not None:
            self._send(b"WATCHDOG=1")

    def stopping(self) -> None:
        self._send(b"STOPPING=1")

    def _send(self, state: bytes) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
                sender.setblocking(False)
                sender.sendto(state, self._address)


def _watchdog_interval(environ: Mapping[str, str]) -> float | None:
    microseconds = environ.get("WATCHDOG_USEC", "")
    ours = environ.get("WATCHDOG_PID", "") in ("", str(os.getpid()))
    if not (ours and microseconds.isdecimal()):
        return None
    return int(microseconds) / 1e6 / BEATS_PER_WATCHDOG or None


class Heartbeat:
    """The task that asks for a report every second, and passes it on to the status file and systemd.

    The status file is written in a thread, so a slow disk delays neither the loop nor systemd's watchdog.
    """

    def __init__(
        self, paths: Paths, instance: Instance, notifier: Notifier, report: Callable[[], Report]
    ) -> None:
        self._paths = paths
        self._instance = instance
        self._notifier = notifier
        self._report = report
        self._starting = True
        self._said_ready = False
        self._said_stopping = False
        self._start_deadline = trio.current_time() + START_WITHIN
        self._stop = trio.Event()
        self._status: Mapping[str, object] = {}  # the latest, which the file may not have yet
        self._status_set = Wakeup()

    def ask_to_stop(self) -> None:
        self._stop.set()
        when_idle.restart_due.clear()  # a stop beats a restart that has just begun
        if not self._said_stopping:
            self._said_stopping = True
            self._notifier.stopping()
            self._beat()

    async def stop_requested(self) -> None:
        await self._stop.wait()

    async def serve(self) -> NoReturn:
        pause = min(BEAT_EVERY, self._notifier.interval or math.inf)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._keep_status_file)
            while True:
                if read_record(self._paths.stop).get("token") == self._instance.token:
                    self.ask_to_stop()
                if (report := self._beat()).is_idle and not (self._starting or self._stop.is_set()):
                    self._stop_if_awaited(report)
                await trio.sleep(BEAT_WHILE_STARTING if self._starting else pause)

    def _stop_if_awaited(self, report: Report) -> None:
        """Nothing is awaited between the report and this, so no work can have begun since."""
        if when_idle.take_request(self._paths, self._instance):
            self.ask_to_stop()
        elif when_idle.restart_wanted.is_set() and report.may_restart:
            when_idle.restart_due.set()
            self._stop.set()  # systemd is not told, or it would wait for this process to end
            self._beat()

    def _beat(self) -> Report:
        report = self._report()
        if report.settled or trio.current_time() >= self._start_deadline:
            self._starting = False
        self._status = {"state": self._state(report), "problems": report.problems, **report.details}
        self._status_set.ring()
        self._notifier.beat()  # even on a full disk, which a restart would not cure
        return report

    def _state(self, report: Report) -> str:
        if self._stop.is_set():
            return "stopping"
        if self._starting:
            return "starting"
        return "degraded" if report.problems else "running"

    async def _keep_status_file(self) -> NoReturn:
        """A write is never abandoned, so none can land after the final "stopped"."""
        written, written_at, failing = None, -math.inf, False
        while True:
            await self._status_set.wait()
            status = self._status
            now = time.time()  # the clock that readers judge by, which jumps when the machine wakes
            if status == written and abs(now - written_at) < WRITE_EVERY:
                continue
            try:
                await trio.to_thread.run_sync(write_status, self._paths, self._instance, status)
            except OSError as error:
                if not failing:
                    log.error("cannot write the status file", errno=error.errno)
                failing = True
            else:
                written, written_at, failing = status, now, False
            # Only after the write, since `claw restart` reads the file as soon as systemd hears this.
            if status["state"] != "starting" and not (self._said_ready or self._stop.is_set()):
                self._said_ready = True
                self._notifier.ready()
