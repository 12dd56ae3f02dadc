from contextlib import asynccontextmanager

from tests.fakes.telegram import ALICE, BOB, open_telegram
from tests.links.rigs.rig import FRIEND, OWNER, STRANGER, Arrival, Rig

IDS = {OWNER: ALICE, FRIEND: BOB, STRANGER: 1666}


class TelegramRig(Rig):
    def __init__(self, telegram):
        self.telegram, self.violations = telegram, telegram.violations

    @classmethod
    @asynccontextmanager
    async def open(cls):
        async with open_telegram() as telegram:
            yield cls(telegram)

    def config(self):
        account = {"token": self.telegram.token, "apiUrl": self.telegram.url}
        return {"channels": {"telegram": {"work": account | {"allowFrom": [str(ALICE), str(BOB)]}}}}

    async def wait_online(self):
        await self.telegram.until(lambda: self.telegram.polling)

    async def say(self, text, by=OWNER):
        return self.telegram.say(text, sender=IDS[by])

    async def send_file(self, name, content, by=OWNER):
        return self.telegram.send_document(name, content, sender=IDS[by])

    async def send_unreadable(self, by=OWNER):
        return self.telegram.send_sticker(sender=IDS[by])

    async def press(self, arrival, label, by=OWNER):
        return self.telegram.press(arrival.source, label, sender=IDS[by])

    async def redeliver(self, handle):
        self.telegram.redeliver(handle)

    def acknowledged(self, handle):
        return self.telegram.confirmed(handle)

    async def cut(self):
        self.telegram.cut()

    def go_silent(self):
        self.telegram.go_silent()

    def throttle(self, seconds, chat=OWNER):
        self.telegram.fail("sendMessage", 429, "Too Many Requests", chat=IDS[chat], retry_after=seconds)

    def throttled(self):
        return sum(call.status == 429 for call in self.telegram.calls)

    def withhold_acknowledgement(self):
        self.telegram.lose_reply()

    def refuse_buttons(self):
        self.telegram.fail("sendMessage", 400, "Bad Request: REPLY_MARKUP_INVALID", times=2)

    async def arrived(self, chat=OWNER):
        return [
            Arrival(sent.text, tuple(sent.buttons), sent.file and (sent.file.name, sent.file.content), sent)
            for sent in self.telegram.shown(IDS[chat])
        ]

    def previews(self, chat=OWNER):
        ours = [sent for sent in self.telegram.sent if sent.chat == IDS[chat]]
        drafted = [draft.text for draft in self.telegram.drafts if draft.chat == IDS[chat]]
        return [*drafted, *(text for sent in ours for text in (*sent.earlier, sent.text))]
