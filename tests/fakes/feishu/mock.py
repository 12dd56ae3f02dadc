"""The handles for tests: what people do, and what goes wrong."""

import time
from contextlib import asynccontextmanager
from functools import partial

import trio

from tests.fakes.feishu.api import as_string
from tests.fakes.feishu.content import buttons
from tests.fakes.feishu.sockets import Sockets
from tests.fakes.feishu.state import Event, Fault, Message, Refusal, name_of, private_chat

SENDS = ("send", "reply")


@asynccontextmanager
async def open_feishu(
    *, app_id="cli_a1b2c3", app_secret="feishu4secret", bot_name="Claw", ping_interval=120, rate_limit=5
):
    """`rate_limit` is sends a second to a chat, and edits a second to a message. None lifts it."""
    feishu = Feishu(app_id, app_secret, bot_name, ping_interval, rate_limit)
    async with trio.open_nursery() as nursery:

        async def listen(handler):
            [listener] = await nursery.start(partial(trio.serve_tcp, handler, 0, host="127.0.0.1"))
            return f"127.0.0.1:{listener.socket.getsockname()[1]}"

        feishu.url = f"http://{await listen(feishu._serve_http)}"
        feishu.socket_url = f"ws://{await listen(feishu._serve_socket)}"
        yield feishu
        nursery.cancel_scope.cancel()


class Feishu(Sockets):
    """People's ids start with "ou_", groups' with "oc_" and topics' with "omt_"."""

    _read = 0

    async def wait_online(self):
        await self.until(lambda: any(not connection.silent for connection in self.connections))

    async def acked(self, event, times=1):
        """Wait for that many acknowledgements, and return the last one's payload."""
        await self.until(lambda: len(event.acks) >= times)
        return event.acks[times - 1]

    async def next_sent(self):
        """The oldest of the bot's messages that this has not returned yet."""
        message, *_ = await self.until(lambda: self.sent[self._read :])
        self._read += 1
        return message

    async def say(self, user, text, *, mention=False, **how):
        """Send a text, after a mention of the bot if `mention`. `how` goes to `post`."""
        content = {"text": f"@_user_1 {text}" if mention else text}
        return await self.post(user, "text", content, mention=mention, **how)

    async def send_image(self, user, data, **how):
        return await self.post(user, *self.picture(data), **how)

    async def send_file(self, user, name, data, **how):
        return await self.post(user, *self.file(name, data), **how)

    async def send_files(self, user, files, caption="", *, mention=False, **how):
        """Several files, or one with a caption. `files` has each one's bytes by name; None makes a folder."""
        entries = [
            {"file_key": self._keep("file", name, data), "file_name": name, "is_folder": data is None}
            for name, data in files.items()
        ]
        row = [{"tag": "at", "user_id": "@_user_1", "user_name": self.bot_name}] * mention
        row += [{"tag": "text", "text": caption, "style": []}] * bool(caption)
        content = {"title": "", "content": [row] if row else [], "files": entries}
        return await self.post(user, "post", content, mention=mention, **how)

    async def send_voice(self, user, data=b"OggS", *, transcript="", **how):
        return await self.post(user, *self.voice(data, transcript), **how)

    async def send_video(self, user, name, data, **how):
        _, file = self.file(name, data)
        return await self.post(user, "media", file | {"image_key": self.add_image(b"cover")}, **how)

    async def send_sticker(self, user, **how):
        return await self.post(user, "sticker", {"file_key": self._id("sticker")}, **how)

    async def forward(self, user, items, **how):
        """Send a merged forward of `(author, what)`.

        `what` is a text, a `picture`, a `file`, a `voice`, any `(type, content)`, or a list like `items`.
        """
        return await self.post(user, "merge_forward", {}, children=self._forwarded(items), **how)

    async def recall(self, message):
        """Recall a message, such as an event's `message`."""
        message.recalled = True
        body = {
            "message_id": message.id,
            "chat_id": message.chat,
            "recall_time": _now(),
            "recall_type": "message_owner",
        }
        return await self._raise_event("im.message.recalled_v1", message, body)

    def edit(self, message, text):
        """Change a text, and keep its mentions. Feishu tells no app of that."""
        keys = [mention["key"] for mention in message.mentions]
        message.versions.append({"text": " ".join([*keys, text])})

    def picture(self, data):
        """A picture's type and content."""
        return "image", {"image_key": self.add_image(data)}

    def file(self, name, data):
        """A file's type and content."""
        return "file", {"file_key": self._keep("file", name, data), "file_name": name}

    def voice(self, data=b"OggS", transcript=""):
        """A voice note's type and content."""
        heard = {"speech_to_text": transcript} if transcript else {}
        return "audio", {"file_key": self._keep("file", "", data), "duration": 900, **heard}

    def add_image(self, data):
        """The key of a new image, for use in a post."""
        return self._keep("img", "", data)

    def _forwarded(self, items):
        messages = []
        for author, what in items:
            children = []
            if isinstance(what, list):
                what, children = ("merge_forward", {}), self._forwarded(what)
            kind, content = ("text", {"text": what}) if isinstance(what, str) else what
            messages.append(
                Message(self._id("om"), "oc_elsewhere", author, kind, [content], children=children)
            )
        return messages

    async def post(
        self,
        user,
        kind,
        content,
        *,
        group="",
        mention=False,
        others=(),
        reply_to="",
        thread="",
        bot=False,
        pieces=1,
        children=(),
    ):
        """Send any content. `reply_to` is a message's id; the event comes in `pieces` frames.

        `others` are the people whom it mentions, as "@_user_2" and so on.
        """
        mentions = [{"key": "@_user_1", "id": {"open_id": self.bot_id}, "name": self.bot_name}] * mention
        mentions += [
            {"key": f"@_user_{number}", "id": {"open_id": other}, "name": name_of(other)}
            for number, other in enumerate(others, 2)
        ]
        # In a topic, every message but the first has the first as its parent.
        first = next((each for each in self.messages.values() if thread and each.thread == thread), None)
        parent = self.messages[reply_to] if reply_to else first
        chat = group or private_chat(user)
        message = self._add_message(chat, user, kind, content, parent, thread, mentions=mentions)
        message.children += children
        optional = {
            "mentions": mentions,
            "parent_id": message.parent,
            "root_id": message.root,
            "thread_id": message.thread,
        }
        body = {
            "sender": {
                "sender_id": {"open_id": user, "union_id": f"on_{user}", "user_id": None},
                "sender_type": "bot" if bot else "user",
            },
            "message": {
                "message_id": message.id,
                "chat_id": chat,
                "chat_type": "group" if group else "p2p",
                "message_type": kind,
                "content": as_string(message),
                "create_time": _now(),
                **{name: value for name, value in optional.items() if value},
            },
        }
        return await self._raise_event("im.message.receive_v1", message, body, pieces)

    async def press(self, user, message, label):
        """Press a button, even one that an edit has since removed."""
        newest_first = (buttons(version) for version in reversed(message.versions))
        value = next(found[label] for found in newest_first if label in found)
        body = {
            "operator": {"open_id": user},
            "token": self._id("c"),
            "action": {"tag": "button", "value": value},
            "host": "im_message",
            "context": {"open_message_id": message.id, "open_chat_id": message.chat},
        }
        return await self._raise_event("card.action.trigger", message, body, frame_type=self.press_frames)

    async def redeliver(self, event):
        """Push it again. A message comes under a new event id."""
        if "message" in event.payload["event"]:
            event.payload["header"]["event_id"] = self._id("event")
        await self._deliver(event)

    async def cut(self):
        """Drop every connection, with no closing handshake."""
        doomed = list(self.connections)
        for connection in doomed:
            connection.scope.cancel()
        await self.until(lambda: not any(connection in self.connections for connection in doomed))

    def go_silent(self):
        """Today's connections stay open but carry no more frames. A new one works."""
        for connection in self.connections:
            connection.silent = True

    def fail(self, code, *, calls=SENDS, chat="", times=1, status=400, headers=()):
        """Refuse the next calls with these names (see `api.ROUTES`). Zero the result's `times` to stop."""
        self._faults.append(fault := Fault(calls, chat, times, Refusal(code, "refused", status, headers)))
        return fault

    def throttle(self, seconds, *, calls=(*SENDS, "edit"), **which):
        return self.fail(
            99991400, calls=calls, status=429, headers={"x-ogw-ratelimit-reset": str(seconds)}, **which
        )

    def lose_answer(self, *, calls=SENDS):
        """The next such call takes effect, but its connection closes unanswered."""
        self._faults.append(Fault(calls, "", 1, None))

    def expire_tokens(self):
        self.tokens = dict.fromkeys(self.tokens, 0)

    async def revoke(self):
        """Reset the app's secret, as its owner can in the console."""
        self.app_secret = self._id("reset")
        self.expire_tokens()
        await self.cut()

    async def _raise_event(self, kind, message, body, pieces=1, frame_type="event"):
        header = {
            "event_id": self._id("event"),
            "event_type": kind,
            "create_time": _now(),
            "app_id": self.app_id,
        }
        payload = {"schema": "2.0", "header": {**header, "token": ""}, "event": body}
        event = Event(message, payload, pieces, frame_type)
        self.events.append(event)
        await self._deliver(event)
        return event


def _now():
    return str(time.time_ns() // 1_000_000)
