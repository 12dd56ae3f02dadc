from contextlib import asynccontextmanager
from html import unescape

from tests.fakes.feishu import open_feishu, private_chat
from tests.fakes.feishu.content import words
from tests.links.rigs.rig import FRIEND, OWNER, Arrival, Rig


def chat_of(person):
    return private_chat(f"ou_{person}")


class FeishuRig(Rig):
    def __init__(self, feishu):
        self.feishu, self.violations = feishu, feishu.violations

    @classmethod
    @asynccontextmanager
    async def open(cls):
        async with open_feishu() as feishu:
            yield cls(feishu)

    def config(self):
        account = {
            "appId": self.feishu.app_id,
            "appSecret": self.feishu.app_secret,
            "apiUrl": self.feishu.url,
        }
        return {"channels": {"feishu": {"work": account | {"allowFrom": [f"ou_{OWNER}", f"ou_{FRIEND}"]}}}}

    async def wait_online(self):
        await self.feishu.wait_online()

    async def say(self, text, by=OWNER):
        return await self.feishu.say(f"ou_{by}", text)

    async def send_file(self, name, content, by=OWNER):
        return await self.feishu.send_file(f"ou_{by}", name, content)

    async def send_unreadable(self, by=OWNER):
        return await self.feishu.send_sticker(f"ou_{by}")  # the contract wants what claw cannot read

    async def press(self, arrival, label, by=OWNER):
        return await self.feishu.press(f"ou_{by}", arrival.source, label)

    async def redeliver(self, handle):
        await self.feishu.redeliver(handle)

    def acknowledged(self, handle):
        return handle.acked

    async def cut(self):
        await self.feishu.cut()

    def go_silent(self):
        self.feishu.go_silent()

    def throttle(self, seconds, chat=OWNER):
        self.feishu.throttle(seconds, chat=chat_of(chat))

    def throttled(self):
        return sum(call.code in (99991400, 230020) for call in self.feishu.calls)

    def withhold_acknowledgement(self):
        self.feishu.lose_answer()

    def refuse_buttons(self):
        self.feishu.fail(230022)  # screened out, which the link has no fallback of its own for

    def block_word(self, word):
        self.feishu.blocked_words.append(word)

    async def arrived(self, chat=OWNER):
        return [self._read(message) for message in self._sent(chat) if not message.recalled]

    def previews(self, chat=OWNER):
        return [unescape(words(version)) for message in self._sent(chat) for version in message.versions]

    def _sent(self, chat):
        return [message for message in self.feishu.sent if message.chat == chat_of(chat)]

    def _read(self, message):
        if message.type in ("file", "image"):
            return Arrival(file=self.feishu.files[message.content[f"{message.type}_key"]])
        return Arrival(unescape(message.text), tuple(message.buttons), source=message)
