"""One run of claw, from its start to its shutdown or its death, on a disk that can fail."""

import math
import sqlite3
from pathlib import Path

import trio

from claw.app import Account, App
from claw.chat.access import Policy
from claw.config.paths import Paths
from claw.config.settings import Project, Settings
from claw.core.turns import Workspace
from claw.store.database import RETRY_EVERY, Database
from claw.store.store import Store
from tests.fakes.roundtable import StagedFiles
from tests.fakes.world import FakeAgents
from tests.machine.outside import KEEPS_COPIES, Agent, Link, LinkWithCopies

OWNER = "alice"
ALLOWED = {"plain": (OWNER, "bob"), "edits": (OWNER, "bob"), "keyed": (OWNER,)}
SLOTS, MAX_AGE = 2, 200
SETTINGS = Settings(
    paths=Paths(Path("/nowhere/claw.json")),
    workspace=Workspace(Path("/default")),
    projects=(Project("shop", Workspace(Path("/shop"))),),
    approvals="ask",
    max_concurrent=SLOTS,
    max_queued_per_chat=3,
    max_message_age=MAX_AGE,
    silence_timeout=70,
)


class Disk(Database):
    """SQLite in memory. It can fail from any statement on, and the process can die after any commit."""

    def __init__(self, image, die, bad_moments):
        self._image, self._die, self._bad_moments = image, die, bad_moments
        self.commits_left = math.inf
        self._outage = (math.inf, 0, False)  # statements until it begins, its length, and whether reads fail
        self._fails_until = self._failed_at = self._failing_since = -math.inf
        super().__init__(":memory:")

    def fail(self, after, seconds, reads):
        self._outage = (after, seconds, reads)

    def mend(self):
        self._outage, self._fails_until, self.commits_left = (math.inf, 0, False), -math.inf, math.inf

    def image(self):
        return self._connection.serialize()

    def peek(self, sql):
        return self._connection.execute(sql).fetchall()

    def behind_since(self, now):
        """Since when some write may have been waiting for its next try."""
        return self._failing_since if now - self._failed_at <= RETRY_EVERY + 0.1 else math.inf

    def read(self, sql, *values):
        if self._opened:
            now, (after, seconds, reads) = trio.current_time(), self._outage
            self._outage = (after - 1, seconds, reads)
            if after == 0:
                self._fails_until = now + seconds
            if now < self._fails_until and (reads or not sql.startswith(("SELECT", "BEGIN"))):
                self._failing_since, self._failed_at = min(now, self.behind_since(now)), now
                self._bad_moments.add(now)
                self._fail(sqlite3.OperationalError("disk I/O error"))
        return super().read(sql, *values)

    def _migrate(self):
        if self._image:
            self._connection.deserialize(self._image)
        super()._migrate()

    def _recover(self):
        super()._recover()
        self.commits_left -= 1
        if self.commits_left == 0:
            self._die()


class Process:
    """One claw from its start to its end, simulated in this process."""

    def __init__(self, number, image, ims, record, folder, on_turn):
        self.number, self.on_turn = number, on_turn
        self.alive = True
        self.image = None  # what it left on disk
        self.disk = Disk(image, self.kill, record.bad_moments)
        self.links = {
            name: (LinkWithCopies if name in KEEPS_COPIES else Link)(im, self) for name, im in ims.items()
        }
        accounts = {name: Account(link, Policy(ALLOWED[name])) for name, link in self.links.items()}
        agents, files = FakeAgents(Agent(record, self)), StagedFiles(Path(folder, str(number)))
        self.app = App(SETTINGS, Store(self.disk), agents, accounts, files)
        self._record = record
        self._scope, self._stop, self._over = trio.CancelScope(), trio.Event(), trio.Event()

    async def serve(self):
        try:
            with self._scope:
                await self.app.serve(self._stop.wait)
        finally:
            self.kill()
            self._over.set()

    def kill(self):
        if self.alive:
            self.alive, self.image = False, self.disk.image()
            self._record.bad_moments.add(trio.current_time())
            since = self.disk.behind_since(trio.current_time())
            for said in self._record.said:
                said.may_be_lost |= said.finished_at is not None and said.finished_at >= since
            self._scope.cancel()

    async def end(self):
        """Shut down, unless it is dead already."""
        self._stop.set()
        with trio.fail_after(5):
            await self._over.wait()
