"""A Discord link on the fake, with a port that keeps what it is given."""

from contextlib import asynccontextmanager

import trio

from claw.config.channels import Channel
from claw.core.keys import ChatKey
from claw.core.link import LinkDown, LinkStopped
from claw.links.discord.link import DiscordLink
from tests.fakes.discord import ALICE, GENERAL, MALLORY, open_discord

ACCOUNT = "discord:main"
PRIVATE, CHANNEL = ChatKey(ACCOUNT, "private", ALICE), ChatKey(ACCOUNT, "group", GENERAL)


class Rig:
    def __init__(self, fake, nursery):
        self.fake = fake
        self.channel = Channel("discord", "main", fake.url, token=fake.token)
        self.link = DiscordLink(self.channel)
        self.notes, self.listening = {}, set()
        self.disk = trio.Lock()  # held, nothing can be recorded
        self._recorded = set()
        self._nursery = nursery
        self._said, self._heard = trio.open_memory_channel(1000)

    def connected(self):
        if not self._is_connected:
            self._is_connected = True
            self._said.send_nowait("connected")

    async def hand_on(self, event):
        """Like the gate, it drops a repeat."""
        async with self.disk:
            if event.ref.id not in self._recorded:
                self._recorded.add(event.ref.id)
                self._said.send_nowait(event)

    def allows(self, sender):
        return sender != MALLORY

    def listens(self, chat):
        return chat in self.listening

    def recall(self, name):
        return self.notes.get(name)

    def remember(self, name, value):
        self.notes[name] = value

    async def next(self):
        """The next event, "connected", or the error that ended the connection."""
        with trio.fail_after(120):
            return await self._heard.receive()

    async def hear(self, *words, **how):
        self.fake.say(*words, **how)
        return await self.next()

    async def connect(self):
        self._connection, self._ended = trio.CancelScope(), trio.Event()
        self._is_connected = False
        self._nursery.start_soon(self._serve)
        return await self.next()

    async def kill(self):
        """As claw does when it is killed: it keeps only the notes that it had written by then."""
        notes = dict(self.notes)
        self._connection.cancel()
        await self._ended.wait()
        await self.fake.until(lambda: not self.fake.connections)
        self.notes, self.link = notes, DiscordLink(self.channel)

    async def _serve(self):
        try:
            with self._connection:
                await self.link.serve(self)
        except (LinkDown, LinkStopped) as error:
            self._said.send_nowait(error)
        self._ended.set()


@asynccontextmanager
async def open_rig(**settings):
    async with open_discord(**settings) as fake, trio.open_nursery() as nursery:
        yield Rig(fake, nursery)
        nursery.cancel_scope.cancel()
    assert fake.violations == fake.pings == []
