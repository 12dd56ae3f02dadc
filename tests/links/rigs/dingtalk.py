from contextlib import asynccontextmanager
from types import MappingProxyType

from tests.fakes.dingtalk import ALICE, BOB, MALLORY, open_dingtalk
from tests.links.rigs.rig import FRIEND, OWNER, STRANGER, Arrival, Rig

IDS = {OWNER: ALICE, FRIEND: BOB, STRANGER: MALLORY}


class DingTalkRig(Rig):
    """Its buttons are links that send words. Previews are on, which is not the default."""

    lacks = MappingProxyType(
        {
            "backlog": "DingTalk is not known to keep messages for a bot that is offline",
            "edit": "DingTalk tells a bot of no edit",
            "long_throttle": "DingTalk never says how long to wait",
            "button_removal": "a DingTalk message cannot change, so its links stay",
        }
    )

    def __init__(self, dingtalk):
        self.dingtalk, self.violations = dingtalk, dingtalk.violations

    @classmethod
    @asynccontextmanager
    async def open(cls):
        # Users have seen a message come again after 16 s, and after a minute.
        async with open_dingtalk(retry_delays=(16, 44)) as dingtalk:
            yield cls(dingtalk)

    def config(self):
        fake = self.dingtalk
        account = {"clientId": fake.client_id, "clientSecret": fake.client_secret, "apiUrl": fake.url}
        return {"channels": {"dingtalk": {"work": account | {"allowFrom": [ALICE, BOB], "previews": True}}}}

    async def wait_online(self):
        await self.dingtalk.wait_online()

    async def say(self, text, by=OWNER):
        await self.dingtalk.until(lambda: self.dingtalk.connections)  # see `lacks`
        return self.dingtalk.say(text, user=IDS[by])

    async def send_file(self, name, content, by=OWNER):
        return self.dingtalk.send_file(name, content, user=IDS[by])

    async def send_unreadable(self, by=OWNER):
        return self.dingtalk.send_unreadable(user=IDS[by])

    async def press(self, arrival, label, by=OWNER):
        return self.dingtalk.tap(arrival.source, label, user=IDS[by])

    async def redeliver(self, handle):
        self.dingtalk.redeliver(handle)

    def acknowledged(self, handle):
        return handle.acked

    async def cut(self):
        self.dingtalk.cut()

    def go_silent(self):
        self.dingtalk.go_silent()

    def throttle(self, seconds, chat=OWNER):
        self.dingtalk.throttle(chat=IDS[chat])

    def throttled(self):
        return self.dingtalk.throttled

    def withhold_acknowledgement(self):
        self.dingtalk.lose_answer()

    def block_word(self, word):
        self.dingtalk.blocked_words.append(word)

    def close_reply_window(self):
        """Only a chat that the robot API cannot reach has a window."""
        self.dingtalk.expire_webhooks(ALICE)
        self.dingtalk.forgotten.add(ALICE)

    async def arrived(self, chat=OWNER):
        return [
            Arrival(sent.text, tuple(sent.taps), sent.file, sent) for sent in self.dingtalk.shown(IDS[chat])
        ]

    def previews(self, chat=OWNER):
        cards = (sent for sent in self.dingtalk.sent if (sent.chat, sent.kind) == (IDS[chat], "card"))
        return [version.text for card in cards for version in card.versions]
