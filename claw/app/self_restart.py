"""Deciding whether claw may replace its own process, once an agent has run `claw restart --when-idle`.

Nobody watches that restart. So it waits while the next claw could not start, and while it would load a config
file that a sandboxed agent may have changed, which no `claw reload` has vouched for.
"""

from collections.abc import Mapping
from typing import NamedTuple, NoReturn

import trio
from msgspec.structs import replace

from claw.app.reloading import Reloader
from claw.config.changes import stamp_of
from claw.config.load import load_settings
from claw.config.paths import Paths
from claw.config.routing import check_at_start
from claw.config.settings import Settings
from claw.core.errors import ClawError
from claw.core.log import Public, log
from claw.core.supervision import Wakeup
from claw.links.kinds import CHANNEL_KINDS
from claw.service import when_idle
from claw.service.heartbeat import Report

_UNVOUCHED = "The config file has changed where an agent may write. Check it, and run `claw reload`."


class Checked(NamedTuple):
    """A version of the config file with which claw could start."""

    stamp: str
    settings: Settings


class SelfRestart:
    """The task that tries the config file whenever a restart is wanted and claw is idle."""

    def __init__(self, paths: Paths, reloader: Reloader, environ: Mapping[str, str]) -> None:
        self._paths = paths._replace(moved_profiles=None)
        self._reloader = reloader
        self._environ = environ
        self._fault = ""  # that the last try found
        self._said = ""
        self._is_due = Wakeup()
        self.checked: Checked | None = None

    def judge(self, report: Report) -> Report:
        """Call it at each heartbeat. The report then says whether claw may restart now, or why not."""
        if not when_idle.restart_wanted.is_set() or when_idle.restart_due.is_set():
            return report
        state, stamp = self._reloader.state, stamp_of(self._paths.config)
        why = self._fault or (_UNVOUCHED if state["waitsForReload"] else " ".join(self._reloader.problems))
        if why and why != self._said:
            log.warning("the restart waits", reason=Public(why))
        self._said = why
        if why or not report.is_idle:
            self.checked = None  # a task can take away a folder that the file names
        if self.checked and self.checked.stamp == stamp == state["stamp"]:
            return replace(report, may_restart=True)
        if report.is_idle:
            self._is_due.ring()
        waits = [f"restart: claw has not restarted, and will once this is settled. {why}"] if why else []
        return replace(report, problems=(*report.problems, *waits))

    async def serve(self) -> NoReturn:
        while True:
            await self._is_due.wait()
            try:
                checked, fault = await trio.to_thread.run_sync(self._check), ""
            except ClawError as error:
                checked, fault = None, " ".join(str(error).splitlines())
            if not when_idle.restart_due.is_set():  # by then the version has been chosen
                self.checked, self._fault = checked, fault

    def _check(self) -> Checked:
        stamp = stamp_of(self._paths.config)
        check_at_start(settings := load_settings(self._paths, self._environ, CHANNEL_KINDS))
        return Checked(stamp, settings)
