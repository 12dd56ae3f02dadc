"""Each IM's own record: whether claw is connected, and every text that it took, even if later removed."""

import time
from html import unescape

import trio

from tests.links.rigs.feishu import chat_of
from tests.links.rigs.telegram import IDS
from tests.soak.ledger import Delivery


class View:
    """Reads one IM's record of what claw sent."""

    def __init__(self, rig):
        self.rig = rig

    async def news(self, chat):
        """The deliveries that `chat` does not hold yet."""
        return [self._read(sent) for sent in self._sent(chat.person)[len(chat.deliveries) :]]


class ClawMessengerView(View):
    """The record of the fake RongCloud."""

    @property
    def online(self):
        return (link := self.rig.mock.links.get(self.rig.user)) is not None and not link.silent

    def _sent(self, person):
        return [sent for sent in self.rig._accepted(person) if sent.classname == "RC:TxtMsg"]

    def _read(self, sent):
        return Delivery(sent.content["content"], sent.time / 1000, sent.confirmed)


class TelegramView(View):
    """The record of the fake Telegram."""

    @property
    def online(self):
        return self.rig.telegram.polling

    def _sent(self, person):
        return [sent for sent in self.rig.telegram.sent if sent.chat == IDS[person] and sent.text]

    def _read(self, sent):
        return Delivery(sent.text, time.time() - (trio.current_time() - sent.at), sent.confirmed)


class FeishuView(View):
    """The record of the fake Feishu."""

    @property
    def online(self):
        return any(not connection.silent for connection in self.rig.feishu.connections)

    def _sent(self, person):
        return [sent for sent in self.rig.feishu.sent if sent.chat == chat_of(person) and sent.type != "file"]

    def _read(self, sent):
        return Delivery(unescape(sent.text), time.time())


class WebView(View):
    """With no service in between, the record is what a page is shown."""

    def __init__(self, rig):
        super().__init__(rig)
        rig._http.headers["connection"] = "close"  # or each look holds a socket of claw's for five seconds
        self._seen = {}  # person -> the latest entry's seq

    @property
    def online(self):
        return self.rig.port is not None

    async def news(self, chat):
        seen, entries, more = self._seen.get(chat.person, 0), [], True
        while more and not (entries and entries[0]["seq"] <= seen):
            if not self.online:
                return []
            before = {"before": entries[0]["seq"]} if entries else {}
            page = await self.rig._call("GET", f"{self.rig._chat(chat.person)}/entries", params=before)
            entries, more = page.raise_for_status().json()["entries"] + entries, page.json()["more"]
        self._seen[chat.person] = entries[-1]["seq"] if entries else seen
        texts = [each for each in entries if each["seq"] > seen and each["role"] == "bot" and each["text"]]
        return [Delivery(each["text"], each["time"]) for each in texts]


VIEWS = {
    "classic": ClawMessengerView,
    "paired": ClawMessengerView,
    "telegram": TelegramView,
    "feishu": FeishuView,
    "web": WebView,
}
