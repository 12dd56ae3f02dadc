from contextlib import asynccontextmanager

from tests.fakes.discord import ALICE, BOB, MALLORY, open_discord
from tests.fakes.discord.markup import visible
from tests.links.rigs.rig import FRIEND, OWNER, STRANGER, Arrival, Rig

IDS = {OWNER: ALICE, FRIEND: BOB, STRANGER: MALLORY}


class DiscordRig(Rig):
    def __init__(self, discord):
        self.discord = discord

    @classmethod
    @asynccontextmanager
    async def open(cls):
        # A heartbeat is all that tells Discord what has arrived, and tests wait for that.
        async with open_discord(heartbeat_interval=2) as discord:
            yield cls(discord)

    @property
    def violations(self):
        return self.discord.violations + [f"pinged {whom}" for whom in self.discord.pings]

    def config(self):
        account = {"token": self.discord.token, "apiUrl": self.discord.url}
        return {"channels": {"discord": {"work": account | {"allowFrom": [ALICE, BOB]}}}}

    async def wait_online(self):
        await self.discord.wait_online()

    async def say(self, text, by=OWNER):
        typed = "!" + text[1:] if text.startswith("/") else text  # a slash opens the app's own commands
        return self.discord.say(typed, sender=IDS[by])

    async def send_file(self, name, content, by=OWNER):
        return self.discord.send_file(name, content, sender=IDS[by])

    async def send_unreadable(self, by=OWNER):
        return self.discord.send_sticker(sender=IDS[by])

    async def press(self, arrival, label, by=OWNER):
        return self.discord.press(arrival.source, label, sender=IDS[by])

    async def redeliver(self, handle):
        self.discord.redeliver(handle)

    def acknowledged(self, handle):
        return self.discord.confirmed(handle)

    async def cut(self):
        self.discord.cut()

    def go_silent(self):
        self.discord.go_silent()

    def throttle(self, seconds, chat=OWNER):
        self.discord.throttle(seconds, channel=self.discord.dm(IDS[chat]))

    def throttled(self):
        return sum(call.status == 429 for call in self.discord.calls)

    def withhold_acknowledgement(self):
        self.discord.lose_reply()

    def refuse_buttons(self):
        self.discord.fail("send", 400, 200000)  # by moderation, which the link has no fallback of its own for

    def block_word(self, word):
        self.discord.blocked_words.append(word)

    async def arrived(self, chat=OWNER):
        return [self._read(message) for message in self.discord.shown(self.discord.dm(IDS[chat]))]

    def previews(self, chat=OWNER):
        ours = [sent for sent in self.discord.sent if sent.channel == self.discord.dm(IDS[chat])]
        return [visible(text) for sent in ours for text in (*sent.earlier, sent.content)]

    def _read(self, message):
        file = next(((file.name, file.content) for file in message.files), None)
        return Arrival(visible(message.content), tuple(message.buttons), file, message)
