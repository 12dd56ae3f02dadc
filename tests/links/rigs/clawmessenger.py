from contextlib import asynccontextmanager
from types import MappingProxyType

from tests.fakes.paired import PairedService
from tests.fakes.rongcloud import open_mock, people
from tests.links.rigs.rig import FRIEND, OWNER, Arrival, Rig

FILE_HOST = people.FILE_HOST
TOO_FAST, FAILED_REVIEW, BLOCKED_WORD = 20604, 20113, 21501
BOTH_LACK = {"long_throttle": "RongCloud limits the whole account, a second at a time"}
CONFIRMED_BY = {"PUBLISH": "PUBACK", "QUERYACK": "QUERYCON"}


class ClassicRig(Rig):
    lacks = MappingProxyType(BOTH_LACK | {"previews": "the classic service gets no previews by default"})
    user = "codex_100001"

    def __init__(self, mock):
        self.mock, self.violations = mock, mock.violations
        self._keys = self._sign_up() | {"allowFrom": [OWNER, FRIEND]}
        self._faults, self._blocked_words = [], []
        self._publish, mock._on_publish = mock._on_publish, self._on_publish

    @classmethod
    @asynccontextmanager
    async def open(cls):
        async with open_mock() as mock:
            yield cls(mock)

    def config(self):
        return dict(self._keys)

    async def wait_online(self):
        await self.mock.until(lambda: (link := self.mock.links.get(self.user)) and not link.silent)

    async def say(self, text, by=OWNER):
        return await self.mock.push(self.user, by, {"content": text})

    async def send_file(self, name, content, by=OWNER):
        classname, file = self.mock.file(name, content)
        return await self.mock.push(self.user, by, file, classname=classname)

    async def send_unreadable(self, by=OWNER):
        return await self.mock.send_location(self.user, by)  # the contract wants what claw cannot read

    async def press(self, arrival, label, by=OWNER):
        card = arrival.source
        click = {"msg_type": "card_action", "cardId": card["id"], "action": buttons_on(card)[label]}
        return await self.mock.push(self.user, by, click, classname="card_action")

    async def redeliver(self, handle):
        await self.mock.publish(self.user, "s_msg", "Down", handle, qos=1)

    def acknowledged(self, handle):
        """By confirming a push or a pulled page that held it."""
        awaited = set()
        for frame in self.mock.trace:
            name, number = frame.decoded["frame"], frame.decoded.get("id")
            if frame.from_client:
                if (name, number) in awaited:
                    return True
            elif name == "CONNACK":
                awaited.clear()
            elif name in CONFIRMED_BY and handle["msgId"] in str(frame.decoded.get("body")):
                awaited.add((CONFIRMED_BY[name], number))
        return False

    async def cut(self):
        if self.user in self.mock.links:
            await self.mock.cut(self.user)

    def go_silent(self):
        self.mock.links[self.user].silent = True

    def throttle(self, seconds, chat=OWNER):
        assert seconds == 1, self.lacks["long_throttle"]
        self._faults.append(TOO_FAST)

    def throttled(self):
        return sum(sent.status == TOO_FAST for sent in self.mock.sent)

    def withhold_acknowledgement(self):
        self._faults.append(None)

    def refuse_buttons(self):
        self._faults.append(FAILED_REVIEW)

    def block_word(self, word):
        self._blocked_words.append(word)

    async def arrived(self, chat=OWNER):
        shown = {}
        for sent in self._accepted(chat):
            if sent.classname == "RC:TxtMsg":
                shown[sent.uid] = Arrival(sent.content["content"])
            elif sent.classname in ("card_message", "card_update"):
                card = sent.content["card"]
                text = "\n".join(part.get("content", part.get("text", "")) for part in card["sections"])
                shown[card["id"]] = Arrival(text, tuple(buttons_on(card)), source=card)
            elif file := self._file_in(sent):
                shown[sent.uid] = Arrival(file=file)
        return list(shown.values())

    def previews(self, chat=OWNER):
        return [sent.content["text"] for sent in self._accepted(chat) if sent.classname == "chat_stream"]

    async def _on_publish(self, link, frame):
        """Keep each fault for a text or a card, or the frames of a preview would use it up."""
        if self._faults and frame["body"]["classname"] in ("RC:TxtMsg", "card_message"):
            self.mock.fail_next_send(self._faults.pop(0))
        elif any(word in frame["body"]["content"] for word in self._blocked_words):
            self.mock.fail_next_send(BLOCKED_WORD)
        await self._publish(link, frame)

    def _sign_up(self):
        token = self.mock.add_user(self.user)
        return {
            "serverUrl": self.mock.server_url,
            "token": token,
            "accountId": self.user,
            "nodeName": "Codex",
        }

    def _accepted(self, chat):
        return [sent for sent in self.mock.sent if sent.target == chat and not sent.status]

    def _file_in(self, sent):
        if sent.classname != "RC:FileMsg":
            return None
        return sent.content["name"], self.mock.files[sent.content["fileUrl"].partition("/files/")[2]]


class PairedRig(ClassicRig):
    lacks = MappingProxyType(BOTH_LACK)

    def _sign_up(self):
        self.service = PairedService(self.mock)
        self.service.switches["allowPrivate"] = True
        keys = self.service.bound(OWNER)
        self.user = keys["accountId"]
        return keys

    def _file_in(self, sent):
        if sent.classname != "file_message":
            return super()._file_in(sent)
        file = sent.content["file"]
        return file["name"], next(up.content for up in self.service.uploads if file["url"].endswith(up.url))


def buttons_on(card):
    return {
        button["label"]: button["action"] for part in card["sections"] for button in part.get("buttons", ())
    }
