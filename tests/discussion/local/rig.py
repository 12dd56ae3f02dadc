"""A local table over a real pool and scripted agents."""

from contextlib import asynccontextmanager

import trio

from claw.agents.pool import Pool
from claw.config.settings import Settings
from claw.core.roundtable import SeatSpec
from claw.core.turns import BUILTIN
from claw.discussion.local import LocalRoundtables
from tests.discussion.rig import WORKSPACE, ScriptedAgent
from tests.fakes.model.roundtable import play, table_request
from tests.fakes.world import FakeAgents

WISHES = (SeatSpec(BUILTIN), SeatSpec("claude"), SeatSpec(BUILTIN, "small", "poet"))


def plays(request):
    return [play(table_request(request.prompt), "messages")]


class Player(ScriptedAgent):
    def __init__(self):
        super().__init__()
        self.script_for = lambda request: self.scripts.popleft() if self.scripts else plays(request)
        self.swept = []

    async def end_commands(self, thread):
        self.swept.append(thread)


class Rig:
    def __init__(self):
        self.codex, self.claude = Player(), Player()
        self.pool = Pool(FakeAgents(self.codex, claude=self.claude), 1)
        settings = Settings(paths=None, workspace=WORKSPACE, model="big", silence_timeout=100)
        self.tables = LocalRoundtables(settings, self.pool)
        self.events = []
        self.emit = self.events.append

    def convene(self, wishes=WISHES, language="en", rounds=3):
        return self.tables.convene("Tea", wishes, WORKSPACE, language, rounds)

    def seen(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


@asynccontextmanager
async def open_rig():
    rig = Rig()
    async with trio.open_nursery() as nursery:
        nursery.start_soon(rig.pool.serve)
        yield rig
        nursery.cancel_scope.cancel()
