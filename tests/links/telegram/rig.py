"""A Telegram link on the fake, with a port that keeps what it is given."""

from contextlib import asynccontextmanager

import trio

from claw.config.channels import Channel
from claw.core.keys import ChatKey
from claw.core.link import LinkDown, LinkStopped
from claw.links.telegram.link import TelegramLink
from claw.links.telegram.polling import Timing
from tests.fakes.telegram import ALICE, open_telegram

ACCOUNT = "telegram:main"
PRIVATE = ChatKey(ACCOUNT, "private", str(ALICE))
STRANGER = 1666
QUICK = Timing(album_pause=0.05)


class Rig:
    def __init__(self, fake, nursery, timing):
        self.fake = fake
        self.channel = Channel("telegram", "main", fake.url, token=fake.token)
        self.link = TelegramLink(self.channel, timing=timing)
        self.notes = {}
        self.expected = []  # each call's chat and sender, and how many events had been handed on
        self._handed = 0
        self.disk = trio.Lock()  # held, nothing can be recorded
        self._nursery = nursery
        self._said, self._heard = trio.open_memory_channel(1000)

    def connected(self):
        self._said.send_nowait("connected")

    async def hand_on(self, event):
        self._said.send_nowait(event)
        async with self.disk:
            self._handed += 1

    def expect(self, chat, sender):
        self.expected.append((chat, sender, self._handed))

    def allows(self, sender):
        return sender != str(STRANGER)

    def recall(self, name):
        return self.notes.get(name)

    def remember(self, name, value):
        self.notes[name] = value

    async def next(self):
        """The next event, "connected", or the error that ended the connection."""
        with trio.fail_after(10):
            return await self._heard.receive()

    async def connect(self):
        self.connection = trio.CancelScope()
        self._nursery.start_soon(self._serve, self.connection)
        return await self.next()

    async def _serve(self, scope):
        try:
            with scope:
                await self.link.serve(self)
        except (LinkDown, LinkStopped) as error:
            self._said.send_nowait(error)


@asynccontextmanager
async def open_rig(timing=QUICK, **settings):
    async with open_telegram(**settings) as fake, trio.open_nursery() as nursery:
        yield Rig(fake, nursery, timing)
        nursery.cancel_scope.cancel()
    assert not fake.violations
