"""A claw in the test's own process, whose agent does as the test says. It has a fake IM account too."""

from contextlib import asynccontextmanager, closing

import trio

from claw.app import Account
from claw.chat.access import Policy
from claw.config.profiles import ProfileFile
from claw.core.turns import AgentError, TextDelta
from tests.chat.rig import CLAUDE
from tests.fakes.world import FakeAgent, FakeLink, memory_store
from tests.web.rig import open_rig, settings_in


class Puppet(FakeAgent):
    """Each turn does what the test sends it, and ends at a string or an error."""

    def __init__(self):
        super().__init__()
        self.orders, self._orders = trio.open_memory_channel(10)

    async def _act(self, prompt, emit):
        while not isinstance(order := await self._orders.receive(), str):
            if isinstance(order, AgentError):
                raise order
            if callable(order):
                emit(TextDelta("said", f"{await order(self.requests[-1])}\n\n"))
            else:
                emit(order)
        return order


def asks(inquiry):
    async def ask(request):
        return f"Got {(await request.ask(inquiry)).text}"

    return ask


@asynccontextmanager
async def open_claw(home):
    ProfileFile(settings_in(home).profiles_file).save([CLAUDE])
    store, link = memory_store(), FakeLink()
    accounts = {"telegram": Account(link, Policy(("alice", "bob")))}
    with closing(store.database):
        async with open_rig(store, home, Puppet(), accounts, claude=FakeAgent()) as rig:
            rig.link = link
            yield rig
