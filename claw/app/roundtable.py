"""One roundtable with agents of its own. It takes no lock and writes none of a running claw's files."""

import os
import signal
from collections.abc import Awaitable, Callable
from contextlib import closing

import trio

from claw.agents.pool import Pool
from claw.agents.registry import Registry
from claw.app.run import agents_environ
from claw.config.profiles import ProfileFile
from claw.config.settings import Settings
from claw.core.errors import ClawError, ungrouped
from claw.core.log import log
from claw.core.roundtable import RoundtableFailed
from claw.discussion.local import LocalRoundtables
from claw.store.database import Database
from claw.store.thread_history import ThreadHistory
from claw.system.signals import end_orphans, stop_signals


class Signalled(Exception):
    """A signal cut the roundtable short."""

    def __init__(self, number: int) -> None:
        self.number = number


class TerminalApp:
    """The agents and the pool for `claw roundtable`. No process starts before `run`, and none outlives it."""

    def __init__(self, settings: Settings, profiles: ProfileFile) -> None:
        log.remove()  # loguru's own sink prints variables, and the log file is the service's
        self._mark = os.urandom(16).hex()
        self._scratch = Database(":memory:")
        environ = agents_environ(settings, self._mark)
        self.agents = Registry(settings, profiles, environ, ThreadHistory(self._scratch))
        self._pool = Pool(self.agents, settings.max_concurrent)
        self.roundtables = LocalRoundtables(settings, self._pool)

    async def run(self, discuss: Callable[[], Awaitable[None]]) -> None:
        """Raises `Signalled` if a signal cut `discuss` short. Once it is over, signals are ignored."""
        numbers = stop_signals()
        for number in numbers:  # what the receiver restores, and hands a second Ctrl+C to
            signal.signal(number, lambda *_: None)
        with trio.open_signal_receiver(*numbers) as signals, closing(self._scratch):

            async def listen() -> None:
                raise Signalled(await anext(signals))

            try:
                with ungrouped(Signalled, RoundtableFailed, ClawError):
                    async with trio.open_nursery() as processes:
                        processes.start_soon(self._pool.serve)
                        # The turns end before their agents do, so that each can stop its commands.
                        async with trio.open_nursery() as turns:
                            turns.start_soon(listen)
                            await discuss()
                            turns.cancel_scope.cancel()
                        processes.cancel_scope.cancel()
            finally:
                with trio.CancelScope(shield=True):
                    await trio.to_thread.run_sync(end_orphans, self._mark)
