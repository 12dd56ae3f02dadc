"""What people do in WeCom's app. With no `group`, it happens in their private chat with the bot."""

import time
import uuid

import trio

from tests.fakes.wecom.sockets import Sockets
from tests.fakes.wecom.state import ALICE, BOT_NAME, Push, buttons_on, is_group

PNG = b"\x89PNG\r\n\x1a\n" + bytes(24)


class People(Sockets):
    """`text`, `image`, `file`, `voice` and `mixed` make the content for `post`, or for its `quote`.

    Whatever is sent comes back as a `Push`.
    """

    def text(self, words):
        return {"msgtype": "text", "text": {"content": words}}

    def image(self, content=PNG, name=None, **how):
        return {"msgtype": "image", "image": self.store(content, name, **how)}

    def file(self, name, content, **how):
        return {"msgtype": "file", "file": self.store(content, name, **how)}

    def video(self, content=b"\0\0\0\x18ftypmp42", name=None, **how):
        return {"msgtype": "video", "video": self.store(content, name, **how)}

    def voice(self, transcript):
        return {"msgtype": "voice", "voice": {"content": transcript}}

    def mixed(self, *parts):
        """Each part is a text, or the bytes of a picture."""
        items = [self.text(part) if isinstance(part, str) else self.image(part) for part in parts]
        return {"msgtype": "mixed", "mixed": {"msg_item": items}}

    def say(self, words, *, group=None, **how):
        """A bot hears a group only when it is mentioned, so a text with no "@" gets a mention in front."""
        mention = f"@{BOT_NAME} " if group and "@" not in words else ""
        return self.post(self.text(mention + words), group=group, **how)

    def send_file(self, name, content, **how):
        return self.post(self.file(name, content), **how)

    def post(self, content, *, user=ALICE, group=None, quote=None):
        assert not group or content["msgtype"] in ("text", "mixed"), "a bot gets nothing else from a group"
        self.known_chats.add(group or user)
        extra = {"response_url": f"{self.url}/cgi-bin/aibot/response?response_code={self._id('')}"}
        extra |= {"quote": quote} if quote else {}
        extra |= {"create_time": int(time.time())} if self.gives_create_time else {}
        return self._announce("aibot_msg_callback", content | extra, user, group)

    def press(self, sent, label, *, user=ALICE, flat=False):
        """Press a button, even one that an update has removed. `flat` is the shape in the SDK's types."""
        key = next(buttons_on(card)[label] for card in reversed(sent.cards) if label in buttons_on(card))
        click = {"card_type": "button_interaction", "event_key": key, "task_id": sent.cards[0]["task_id"]}
        fields = click if flat else {"template_card_event": click}
        group = sent.chat if is_group(sent.chat) else None
        push = self.raise_event("template_card_event", user=user, group=group, **fields)
        push.card = sent
        return push

    def raise_event(self, eventtype, *, user=ALICE, group=None, **fields):
        """Such as "enter_chat", "feedback_event" or "enter_check_update"."""
        event = {"eventtype": eventtype, **fields}
        content = {"msgtype": "event", "create_time": int(time.time()), "event": event}
        return self._announce("aibot_event_callback", content, user, group)

    def _announce(self, cmd, content, user, group):
        place = {"chattype": "group", "chatid": group} if group else {"chattype": "single"}
        body = {"msgid": uuid.uuid4().hex, "aibotid": self.bot_id, "from": {"userid": user}} | place | content
        frame = {"cmd": cmd, "headers": {"req_id": self._id("req")}, "body": body}
        self.pushes.append(push := Push(frame, group or user, trio.current_time()))
        self.deliver(push)
        return push
