"""The link between the fake RongCloud and a port that only records."""

from contextlib import asynccontextmanager

import trio
import trio.testing
from msgspec.structs import replace

from claw.config.settings import CLAWMESSENGER, ClawMessengerAccount
from claw.core.keys import ChatKey
from claw.links.clawmessenger.link import ClawMessengerLink
from tests.fakes.paired import PairedService
from tests.fakes.rongcloud import open_mock

ALICE = ChatKey(CLAWMESSENGER, "private", "alice")
GROUP = ChatKey(CLAWMESSENGER, "group", "team")
ROOM = ChatKey(CLAWMESSENGER, "room", "lobby")


def unpaced(link):
    """Lift the link's five sends a second, for a test that is about something else."""
    link.abilities = replace(link.abilities, sends_per_second=None)
    return link


async def skip_time(mock_clock, seconds):
    """Move a frozen clock on, once every task has set its timeout."""
    await trio.testing.wait_all_tasks_blocked()
    mock_clock.jump(seconds)


def make_link(mock, saved, **options):
    token = mock.add_user("bot")
    account = ClawMessengerAccount(server_url=mock.server_url, token=token, node_id="bot", node_name="My Bot")
    return ClawMessengerLink(account, saved.append, **options)


class Rig:
    """Holds a link on the classic service, or on the paired one that Alice owns, and is its `Port`."""

    def __init__(self, mock, options, paired=False):
        self.mock, self.saved, self.notes = mock, [], {}
        if paired:
            self.service = PairedService(mock)
            self.link = ClawMessengerLink(self.service.account("alice"), self.saved.append, **options)
        else:
            self.link = make_link(mock, self.saved, **options)
        self.user = self.link.node_id
        self.strangers = set()
        self._events_in, self._events = trio.open_memory_channel(1000)
        self._online = trio.Event()
        self.disk_ready = trio.Event()
        self.disk_ready.set()
        self.recall, self.remember = self.notes.get, self.notes.__setitem__

    def connected(self):
        self._online.set()

    def allows(self, user):
        return user not in self.strangers

    async def hand_on(self, event):
        await self.disk_ready.wait()
        self._events_in.send_nowait(event)

    async def next_event(self):
        with trio.fail_after(10):
            return await self._events.receive()

    async def texts(self, count):
        return [(await self.next_event()).text for _ in range(count)]

    async def say(self, text, **options):
        return await self.mock.push(self.user, "alice", {"content": text}, **options)

    def frames(self, name):
        return [f.decoded for f in self.mock.trace if f.from_client and f.decoded["frame"] == name]

    @asynccontextmanager
    async def online(self):
        self._online, confirmed = trio.Event(), len(self.frames("QUERYCON"))
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self.link.serve, self)
            await self._online.wait()
            await self.mock.until(lambda: len(self.frames("QUERYCON")) > confirmed)
            yield
            nursery.cancel_scope.cancel()
        await self.mock.until(lambda: self.user not in self.mock.links)


@asynccontextmanager
async def open_rig(timing=None, *, paired=False, **settings):
    async with open_mock(rate_limit=None, **settings) as mock:
        yield Rig(mock, {"timing": timing} if timing else {}, paired)
        assert not mock.violations
