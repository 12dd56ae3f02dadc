"""A local roundtable over a real pool and scripted agents."""

from contextlib import asynccontextmanager

import trio

from claw.config.settings import Settings
from claw.core.roundtable import SeatSpec
from claw.core.turns import BUILTIN
from claw.discussion.local import LocalRoundtables
from tests.discussion.rig import WORKSPACE, ScriptedAgent, pool_of
from tests.fakes.model.roundtable import play, roundtable_request

SEATS = (SeatSpec(BUILTIN), SeatSpec("claude"), SeatSpec(BUILTIN, "small", "poet"))


def plays(request):
    return [play(roundtable_request(request.prompt), "messages")]


class RoundtableAgent(ScriptedAgent):
    """Plays any seat or the host, unless it has been given a script."""

    def __init__(self):
        super().__init__()
        self.script_for = lambda request: self.scripts.popleft() if self.scripts else plays(request)
        self.commands_ended = []

    async def end_commands(self, thread):
        self.commands_ended.append(thread)


class Rig:
    """Convenes roundtables, and collects their events."""

    def __init__(self):
        self.codex, self.claude = RoundtableAgent(), RoundtableAgent()
        self.pool = pool_of(self.codex, 1, claude=self.claude)
        settings = Settings(paths=None, workspace=WORKSPACE, model="big", silence_timeout=100)
        self.roundtables = LocalRoundtables(settings, self.pool)
        self.events = []
        self.emit = self.events.append

    def convene(self, seats=SEATS, language="en", rounds=3):
        return self.roundtables.convene("Tea", seats, WORKSPACE, language, rounds)

    def seen(self, kind):
        return [event for event in self.events if isinstance(event, kind)]


@asynccontextmanager
async def open_rig():
    rig = Rig()
    async with trio.open_nursery() as nursery:
        nursery.start_soon(rig.pool.serve)
        yield rig
        nursery.cancel_scope.cancel()
