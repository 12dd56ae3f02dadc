"""A Feishu link on the fake, with a port that only records."""

from contextlib import asynccontextmanager

import trio

from claw.config.channels import Channel
from claw.core.keys import ChatKey
from claw.links.feishu.link import FeishuLink
from tests.fakes.feishu import open_feishu

ACCOUNT = "feishu:main"
ALICE, BOB, TEAM, TOPIC = "ou_alice", "ou_bob", "oc_team", "omt_plans"
PRIVATE = ChatKey(ACCOUNT, "private", ALICE)
GROUP = ChatKey(ACCOUNT, "group", TEAM)
IN_TOPIC = ChatKey(ACCOUNT, "group", TEAM, TOPIC)


def channel_for(feishu, **changes):
    credentials = {"app_id": feishu.app_id, "app_secret": feishu.app_secret} | changes
    return Channel("feishu", "main", feishu.url, **credentials)


class Rig:
    def __init__(self, feishu, nursery):
        self.feishu = feishu
        self.events = []
        self.strangers = set()
        self.listening = set()  # the chats that need no mention
        self.expected = []  # each call of `expect`, with how many events were recorded by then
        self.disk = trio.Lock()  # hold it to stall the recording
        self._notes = {}
        self._nursery = nursery
        self._running = trio.CancelScope()

    async def restart(self):
        """A new link, which has nothing of the old one but its notes."""
        self._running.cancel()
        await self.feishu.until(lambda: not self.feishu.connections)
        self.link = FeishuLink(channel_for(self.feishu))
        await self._nursery.start(self._serve)
        await self.feishu.wait_online()

    async def heard(self, pushing):
        """What the link makes of an event."""
        event = await pushing
        assert await self.feishu.acked(event) == {"code": 200}
        return self.events[-1]

    async def sent(self, chat, item):
        await self.link.send(chat, item)
        return self.feishu.sent[-1]

    async def copy(self, message):
        return await self.link.fetch_copy(message.chat, message.ref, message.source)

    async def download(self, attachment):
        async with self.link.download(attachment.handle) as chunks:
            return b"".join([chunk async for chunk in chunks])

    def calls(self, name):
        return [call for call in self.feishu.calls if call.name == name]

    async def _serve(self, task_status):
        self.connected = task_status.started
        with trio.CancelScope() as self._running:
            await self.link.serve(self)

    async def hand_on(self, event):
        async with self.disk:
            self.events.append(event)

    def allows(self, sender):
        return sender not in self.strangers

    def listens(self, chat):
        return chat in self.listening

    def expect(self, chat, sender):
        self.expected.append((chat, sender, len(self.events)))

    def recall(self, name):
        return self._notes.get(name)

    def remember(self, name, value):
        self._notes[name] = value


@asynccontextmanager
async def open_rig(**options):
    async with open_feishu(rate_limit=None, **options) as feishu, trio.open_nursery() as nursery:
        rig = Rig(feishu, nursery)
        await rig.restart()
        yield rig
        assert not feishu.violations
        nursery.cancel_scope.cancel()
