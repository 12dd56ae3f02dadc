"""Each IM from its people's side: sending a message, and its record of all that it took from claw."""

import math
import re
import time
from contextlib import suppress
from html import unescape
from itertools import count

import httpx
import trio

from claw.links.wechat.refusals import PROBE
from claw.links.wecom.streams import SEE_BELOW
from tests.fakes import dingtalk, slack, telegram, wecom
from tests.fakes.discord.markup import visible
from tests.fakes.discord.state import EPOCH
from tests.links.rigs import STRANGER
from tests.links.rigs.clawmessenger import FILE_HOST
from tests.links.rigs.dingtalk import IDS as DINGTALK_IDS
from tests.links.rigs.discord import IDS as DISCORD_IDS
from tests.links.rigs.feishu import chat_of
from tests.links.rigs.slack import IDS as SLACK_IDS
from tests.links.rigs.telegram import IDS
from tests.links.rigs.wechat import IDS as WECHAT_IDS
from tests.soak import labels
from tests.soak.ledger import GROUP, Delivery


class View:
    """One IM. Its record keeps what claw later removed."""

    message_bytes = 9000  # about the most that one of claw's messages holds
    has_groups = True

    def __init__(self, rig):
        self.rig = rig
        self._read_up_to = {}  # by chat

    async def send(self, chat, message, text):
        """Send the text and the message's files together, and fill in its `id` and its `handle`."""
        raise NotImplementedError

    async def news(self, chat):
        """The deliveries since the last call, without previews."""
        fresh = self._sent(chat)[(seen := self._read_up_to.get(chat, 0)) :]
        self._read_up_to[chat] = seen + len(fresh)
        return [each for each in map(self._read, fresh) if each and labels.PREVIEW not in each.text]


class ClawMessengerView(View):
    """The fake RongCloud."""

    @property
    def online(self):
        return (link := self.rig.mock.links.get(self.rig.user)) is not None and not link.silent

    async def send(self, chat, message, text):
        mock, content, group = self.rig.mock, {"content": text}, GROUP * (chat.name == GROUP)
        mock.files |= message.files
        content["attachments"] = [
            {"name": name, "url": f"https://{FILE_HOST}/files/{name}"} for name in message.files
        ]
        if group and message.addressed:
            content["mentionedInfo"] = {"type": 2, "userIdList": [self.rig.user]}
        message.handle = await mock.push(self.rig.user, message.by, content, group=group)
        message.id = labels.plain_id(message.handle["msgId"])

    def _sent(self, chat):
        return self.rig._accepted(chat.name)

    def _read(self, sent):
        if file := self.rig._file_in(sent):
            return Delivery("", sent.time / 1000, file[1])
        if sent.classname in ("RC:TxtMsg", "RC:ReferenceMsg"):
            return Delivery(sent.content["content"], sent.time / 1000)
        return None


class PairedView(ClawMessengerView):
    """The paired service, whose server hands out the turns in a group. That is a discussion, and left out."""

    has_groups = False


class TelegramView(View):
    """The fake Telegram, where several files are an album."""

    message_bytes = 4000

    @property
    def online(self):
        return self.rig.telegram.polling

    async def send(self, chat, message, text):
        fake, where = self.rig.telegram, {"sender": IDS[message.by], "chat": _telegram_id(chat)}
        if chat.name == GROUP and message.addressed:
            text = f"{text}@{fake.username}" if text.startswith("/") else f"@{fake.username} {text}"
        if len(message.files) > 1:
            where["media_group_id"] = message.tag
        updates = [
            fake.send_document(name, content, caption=None if index else text, **where)
            for index, (name, content) in enumerate(message.files.items())
        ] or [fake.say(text, **where)]
        message.id = str(updates[0]["message"]["message_id"])
        message.handle = updates[0] if len(updates) == 1 else None

    def _sent(self, chat):
        return [sent for sent in self.rig.telegram.sent if sent.chat == _telegram_id(chat)]

    def _read(self, sent):
        if sent.text == "…":  # it only removes a draft
            return None
        at = time.time() - (trio.current_time() - sent.at)
        return Delivery(sent.text, at, sent.file and sent.file.content)


class FeishuView(View):
    """The fake Feishu."""

    message_bytes = 24_000

    def __init__(self, rig):
        super().__init__(rig)
        rig.feishu.ping_interval = 2.5

    @property
    def online(self):
        return any(not connection.silent for connection in self.rig.feishu.connections)

    async def send(self, chat, message, text):
        fake, user = self.rig.feishu, f"ou_{message.by}"
        where = {"group": _feishu_id(chat), "mention": message.addressed} if chat.name == GROUP else {}
        if message.files:
            message.handle = await fake.send_files(user, message.files, text, **where)
        else:
            message.handle = await fake.say(user, text, **where)
        message.id = labels.plain_id(message.handle.message.id)

    def _sent(self, chat):
        return [sent for sent in self.rig.feishu.sent if sent.chat == _feishu_id(chat)]

    def _read(self, sent):
        if sent.type == "file":
            return Delivery("", time.time(), file=self.rig.feishu.files[sent.content["file_key"]][1])
        return Delivery(unescape(sent.text), time.time())


class WeChatView(View):
    """The fake WeChat, with its usual ration. A text that claw has joined from several counts as those."""

    message_bytes = 2000
    has_groups = False

    def __init__(self, rig):
        super().__init__(rig)
        rig.wechat.poll_seconds = 1
        # claw must try once more if a refusal crosses a new message, or is lost to a kill or a full disk.
        rig.wechat.free_retries = 1

    @property
    def online(self):
        return self.rig.wechat.polling

    async def send(self, chat, message, text):
        fake = self.rig.wechat
        files = [fake.file_item(name, content) for name, content in message.files.items()]
        message.handle = fake.post(fake.text_item(text), *files, user=WECHAT_IDS[message.by])
        message.id = str(message.handle.id)

    def _sent(self, chat):
        shown = self.rig.wechat.shown(WECHAT_IDS[chat.name])
        return [(text, sent.file) for sent in shown for text in labels.joined_in(sent.text)]

    def _read(self, sent):
        text, file = sent
        if text == PROBE:  # it only tries whether the chat takes messages again
            return None
        return Delivery(text.replace("  \n", "\n"), time.time(), file and file[1])


class DingTalkView(View):
    """The fake DingTalk, where only a rich text holds both words and files.

    DingTalk may drop a message for a bot that is offline, or repeat it behind later ones, and claw can do
    nothing about that. Here, each new socket gets all that is unacknowledged, in order.
    """

    message_bytes = 12_000

    def __init__(self, rig):
        super().__init__(rig)
        rig.dingtalk.keeps_backlog, rig.dingtalk.retry_delays = True, ()

    @property
    def online(self):
        return self.rig.dingtalk.online

    async def send(self, chat, message, text):
        fake, group = self.rig.dingtalk, dingtalk.GROUP if chat.name == GROUP else None
        if not message.addressed:  # DingTalk keeps it from the bot
            return
        where = {"user": DINGTALK_IDS[message.by], "group": group}
        files = [
            {"downloadCode": fake.add_download(each), "fileName": name}
            for name, each in message.files.items()
        ]
        if files:
            message.handle = fake.post(
                "richText", {"content": {"richText": [{"text": text}, *files]}}, **where
            )
        else:
            message.handle = fake.say(text, **where)
        message.id = labels.plain_id(message.handle.id)

    def ask_to_reconnect(self):
        self.rig.dingtalk.disconnect()

    def _sent(self, chat):
        place = dingtalk.GROUP if chat.name == GROUP else DINGTALK_IDS[chat.name]
        return [sent for sent in self.rig.dingtalk.sent if sent.chat == place and sent.kind != "card"]

    def _read(self, sent):
        return Delivery(sent.text, time.time(), sent.file and sent.file[1])


class WeComView(View):
    """The fake WeCom, where only a mixed message holds both words and files.

    WeCom may lose what it sends into a failing socket, and claw can do nothing about that. Here, each new
    socket gets every message again that has not ended, so that any other loss is a finding.
    """

    message_bytes = 18_000

    def __init__(self, rig):
        super().__init__(rig)
        rig.wecom.per_minute = rig.wecom.per_hour = math.inf  # a soak has days of talk in a minute
        rig.wecom.repeats = self._unended
        self._open = []  # each message that may not have ended, with its chat

    @property
    def online(self):
        return self.rig.wecom.online

    async def send(self, chat, message, text):
        fake, group = self.rig.wecom, wecom.GROUP if chat.name == GROUP else None
        if not message.addressed:  # WeCom keeps it from the bot
            return
        content = fake.text(f"@claw {text}" if group else text)
        if message.files:
            files = [fake.image(file, name) for name, file in message.files.items()]
            content = {"msgtype": "mixed", "mixed": {"msg_item": [content, *files]}}
        message.handle = fake.post(content, user=message.by, group=group)
        message.id = message.handle.msgid
        self._open += [(chat, message)] * message.is_heeded

    def _unended(self):
        self._open = [(chat, message) for chat, message in self._open if not chat.has_ended(message)]
        return [message.handle for _, message in self._open]

    def _sent(self, chat):
        place = wecom.GROUP if chat.name == GROUP else chat.name
        return [sent for sent in self.rig.wecom.completed if sent.chat == place]

    def _read(self, sent):
        if sent.cards or sent.text == SEE_BELOW:  # a card only adds buttons to the text above it
            return None
        return Delivery(sent.text, time.time(), sent.file and sent.file[1])


class SlackView(View):
    """The fake Slack. Its group is a thread in a channel."""

    message_bytes = 8000

    def __init__(self, rig):
        super().__init__(rig)
        rig.slack.rate_limits = False  # they count by the minute, and a soak has days of faults in one
        self._thread = rig.slack.say("A thread", user=slack.MALLORY, channel=slack.GENERAL)

    @property
    def online(self):
        return self.rig.slack.online

    async def send(self, chat, message, text):
        fake, text, where = self.rig.slack, _with_exclamation_mark(text), {}
        if chat.name == GROUP and message.addressed:
            text, where = f"@claw {text}", {"thread": self._thread}
        elif chat.name == GROUP:  # in the thread, the next prompt would quote it
            where = {"channel": slack.GENERAL}
        files = [fake.add_file(name, content) for name, content in message.files.items()]
        said = message.handle = fake.say(text, user=SLACK_IDS[message.by], files=files, **where)
        message.id = labels.plain_id(f"{said.ts}-in-{said.thread}" if said.thread else said.ts)

    def ask_to_reconnect(self):
        self.rig.slack.disconnect()

    def throttle_history(self, seconds):
        for method in "conversations.history", "conversations.replies":
            self.rig.slack.throttle(seconds, method)

    def _sent(self, chat):
        channel = slack.GENERAL if chat.name == GROUP else slack.direct(SLACK_IDS[chat.name])
        return [sent for sent in self.rig.slack.sent if sent.channel == channel]

    def _read(self, sent):
        if sent.channel == slack.GENERAL and sent.thread != self._thread.ts:
            self.rig.slack.violations.append(f"the message {sent.ts} is outside its thread")
        if sent.file:
            return Delivery("", float(sent.ts), sent.file[1])
        return Delivery(_with_slashes(sent.versions[0].text), float(sent.ts))


class DiscordView(View):
    """The fake Discord. Its group is a thread in a channel."""

    message_bytes = 2000

    def __init__(self, rig):
        super().__init__(rig)
        rig.discord.identify_gap = 0.5  # the soak's claw waits less between log-ins too
        self._thread = rig.discord.start_thread()

    @property
    def online(self):
        return self.rig.discord.online

    async def send(self, chat, message, text):
        message.handle = self.rig.discord.say(
            _with_exclamation_mark(text),
            sender=DISCORD_IDS[message.by],
            channel=self._channel(chat),
            mention=chat.name == GROUP and message.addressed,
            files=message.files,
        )
        message.id = message.handle.id

    def ask_to_reconnect(self):
        self.rig.discord.ask_to_reconnect()

    def throttle_history(self, seconds):
        self.rig.discord.throttle(seconds, "history")

    def _channel(self, chat):
        return self._thread if chat.name == GROUP else self.rig.discord.dm(DISCORD_IDS[chat.name])

    def _sent(self, chat):
        channel = self._channel(chat)
        return [sent for sent in self.rig.discord.sent if sent.channel == channel]

    def _read(self, sent):
        at, first_text = ((int(sent.id) >> 22) + EPOCH) / 1000, [*sent.earlier, sent.content][0]
        return Delivery(_with_slashes(visible(first_text)), at, sent.files[0].content if sent.files else None)


class WebView(View):
    """With no service in between, the record is what a page is shown."""

    has_groups = False

    def __init__(self, rig):
        super().__init__(rig)
        rig._http.headers["connection"] = "close"  # or each look holds a socket of claw's for five seconds
        self._ids = count(1)

    @property
    def online(self):
        return self.rig.port is not None

    async def send(self, chat, message, text):
        """Like a page's user, try again until claw has taken it."""
        files = [await self._upload(chat, name, content) for name, content in message.files.items()]
        message.id = f"m{next(self._ids)}"
        await self._until_online()
        body = {"id": message.id, "text": text, "files": files}
        posted = await self.rig._post("messages", body, message.by)
        while message.by != STRANGER and not self.rig.acknowledged(posted):
            await trio.sleep(0.3)
            await self._until_online()
            await self.rig.redeliver(posted)
        message.handle = posted

    async def news(self, chat):
        seen, entries, more = self._read_up_to.get(chat, 0), [], True
        while more and not (entries and entries[0]["seq"] <= seen):
            before = {"before": entries[0]["seq"]} if entries else {}
            page = (await self._call("GET", chat, "entries", params=before)).json()
            entries, more = page["entries"] + entries, page["more"]
        deliveries = []
        for entry in (each for each in entries if each["seq"] > seen and each["role"] == "bot"):
            deliveries += [Delivery(entry["text"], entry["time"])] * bool(entry["text"])
            for file in entry["files"]:
                content = (await self._call("GET", chat, f"files/{file['id']}")).content
                deliveries.append(Delivery("", entry["time"], file=content))
        self._read_up_to[chat] = entries[-1]["seq"] if entries else seen
        return deliveries

    async def _upload(self, chat, name, content):
        while True:
            with suppress(httpx.HTTPError):
                stored = await self._call("POST", chat, "files", params={"name": name}, content=content)
                return {"id": stored.json()["id"], "name": name}
            await trio.sleep(0.3)

    async def _call(self, method, chat, path, **how):
        await self._until_online()
        return (await self.rig._call(method, f"{self.rig._chat(chat.name)}/{path}", **how)).raise_for_status()

    async def _until_online(self):
        while not self.online:  # noqa: ASYNC110
            await trio.sleep(0.05)


def _with_exclamation_mark(text):
    """The apps of Slack and Discord keep `/name` for themselves."""
    return "!" + text[1:] if text.startswith("/") else text


def _with_slashes(text):
    """A text of claw's with each `!name` as `/name`, which is how its phrases are written."""
    return re.sub(r"!(?=[a-z])", "/", text)


def _telegram_id(chat):
    return telegram.GROUP if chat.name == GROUP else IDS[chat.name]


def _feishu_id(chat):
    return f"oc_{GROUP}" if chat.name == GROUP else chat_of(chat.name)


VIEWS = {
    "classic": ClawMessengerView,
    "paired": PairedView,
    "telegram": TelegramView,
    "feishu": FeishuView,
    "wechat": WeChatView,
    "dingtalk": DingTalkView,
    "wecom": WeComView,
    "slack": SlackView,
    "discord": DiscordView,
    "web": WebView,
}
