from contextlib import asynccontextmanager
from types import MappingProxyType

from tests.fakes.wechat import ALICE, BOB, MALLORY, open_wechat
from tests.links.rigs.rig import FRIEND, OWNER, STRANGER, Arrival, Rig

IDS = {OWNER: ALICE, FRIEND: BOB, STRANGER: MALLORY}


class WeChatRig(Rig):
    lacks = MappingProxyType(
        {
            "press": "WeChat has no buttons",
            "edit": "WeChat tells a bot of no change to a message",
            "previews": "WeChat cannot edit a message",
            "throttle": "WeChat never names a time to wait; it refuses until the user writes",
        }
    )

    def __init__(self, wechat):
        self.wechat, self.violations = wechat, wechat.violations

    @classmethod
    @asynccontextmanager
    async def open(cls):
        async with open_wechat() as wechat:
            yield cls(wechat)

    def config(self):
        account = {"userId": ALICE, "token": self.wechat.token, "apiUrl": self.wechat.url}
        return {"channels": {"wechat": {"work": account | {"allowFrom": [ALICE, BOB]}}}}

    async def wait_online(self):
        await self.wechat.wait_online()

    async def say(self, text, by=OWNER):
        return self.wechat.say(text, user=IDS[by])

    async def send_file(self, name, content, by=OWNER):
        return self.wechat.send_file(name, content, user=IDS[by])

    async def send_unreadable(self, by=OWNER):
        return self.wechat.send_unknown(user=IDS[by])

    async def redeliver(self, handle):
        self.wechat.redeliver(handle)

    def acknowledged(self, handle):
        return handle.acked

    async def cut(self):
        self.wechat.cut()

    def go_silent(self):
        self.wechat.go_silent()

    def withhold_acknowledgement(self):
        self.wechat.lose_answer()

    def close_reply_window(self):
        self.wechat.close_window(ALICE)

    async def arrived(self, chat=OWNER):
        return [Arrival(sent.text, file=sent.file, source=sent) for sent in self.wechat.shown(IDS[chat])]

    def previews(self, chat=OWNER):
        return []
