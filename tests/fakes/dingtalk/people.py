"""What people do in DingTalk's app. With no `group`, it happens in their private chat with the bot."""

import time
import uuid

import trio

from tests.fakes.dingtalk.state import (
    ALICE,
    BOT,
    CORP,
    NAMES,
    STAFF,
    Incoming,
    Webhook,
    conversation_of,
    sender_id,
)
from tests.fakes.dingtalk.stream import Stream

PNG = b"\x89PNG\r\n\x1a\n" + bytes(24)


class People(Stream):
    """What is sent comes back as an `Incoming`. In a group it mentions the bot, as no other kind arrives."""

    def say(self, text, *, quote=None, **how):
        """`quote` is anyone's earlier message. `how` goes to `post`."""
        # In a group, DingTalk takes out the mention of the bot and leaves the space after it.
        fields = {"text": {"content": f" {text}" if how.get("group") else text}}
        if quote:
            fields["text"] |= {"isReplyMsg": True, "repliedMsg": self._quoted(quote)}
            fields["originalMsgId"] = quote.id
            if not isinstance(quote, Incoming):
                fields["originalProcessQueryKey"] = quote.key
        return self.post("text", fields, **how)

    def tap(self, message, label, **how):
        """Tap a link that sends words. They arrive like typed ones, in the chat of the link's message."""
        group = message.chat if message.chat in self.groups else None
        return self.say(message.taps[label], group=group, **how)

    def send_picture(self, content=PNG, **how):
        return self.post("picture", {"content": self._picture(content)}, **how)

    def send_rich_text(self, *parts, **how):
        """Each part is a text, or the bytes of a picture."""
        parts = [
            {"text": part} if isinstance(part, str) else {"type": "picture", **self._picture(part)}
            for part in parts
        ]
        return self.post("richText", {"content": {"richText": parts}}, **how)

    def send_file(self, name, content, **how):
        file = {"downloadCode": self.add_download(content), "fileName": name, "fileId": "1", "spaceId": "2"}
        return self.post("file", {"content": file}, **how)

    def send_voice(self, content=b"#!AMR\n", *, transcript="", **how):
        voice = {"downloadCode": self.add_download(content), "duration": 900}
        return self.post("audio", {"content": voice | {"recognition": transcript}}, **how)

    def send_video(self, content=b"\0\0\0\x18ftypmp42", **how):
        video = {"downloadCode": self.add_download(content), "duration": "1", "videoType": "mp4"}
        return self.post("video", {"content": video}, **how)

    def send_unreadable(self, **how):
        """A location or a contact, for example, of which a bot learns nothing."""
        return self.post("unknownMsgType", {"content": {"unknownMsgType": "暂不支持该类型消息"}}, **how)

    def post(self, msgtype, fields, *, user=ALICE, group=None, age=0):
        """Send any content, as if `age` seconds ago. `fields` can also replace the usual ones."""
        chat, session, sent_at = group or user, uuid.uuid4().hex, time.time() - age
        self.forgotten.discard(chat)
        self.webhooks[session] = Webhook(chat, trio.current_time() - age + self.webhook_lifetime)
        data = {
            "msgId": self._id("msg"),
            "msgtype": msgtype,
            "createAt": int(sent_at * 1000),
            "conversationId": conversation_of(chat),
            "conversationType": "2" if group else "1",
            "senderId": sender_id(user),
            "senderNick": NAMES.get(user, user),
            "isAdmin": user == ALICE,
            "chatbotCorpId": CORP,
            "chatbotUserId": BOT,
            "robotCode": self.robot_code,
            "sessionWebhook": f"{self.url}/robot/sendBySession?session={session}",
            "sessionWebhookExpiredTime": int((sent_at + self.webhook_lifetime) * 1000),
        }
        if user in STAFF:
            data |= {"senderStaffId": user, "senderCorpId": CORP}
        if group:
            data |= {"conversationTitle": "研发群", "isInAtList": True, "atUsers": [{"dingtalkId": BOT}]}
        if self.message_quota_used_up:
            fields = {"errorCode": 20001, "errorMessage": "调用量已超出本月额度"}
        self._announce(message := Incoming(chat, data | fields))
        return message

    def add_download(self, content):
        """The download code of a new file, for `post`."""
        self.downloads[code := self._id("code")] = content
        return code

    def _picture(self, content):
        # Only the first of the two codes works with the download API.
        return {"downloadCode": self.add_download(content), "pictureDownloadCode": self._id("picture")}

    def _quoted(self, message):
        if isinstance(message, Incoming):
            data = message.data
            kind, author = data["msgtype"], data["senderId"]
            content = {"text": data["text"]["content"].strip()} if kind == "text" else data["content"]
        elif message.kind == "text":
            kind, author, content = "text", BOT, {"text": message.text}
        else:  # users report that the bot's Markdown and cards come back without their words
            kind, author, content = "interactiveCard", BOT, None
        created = message.data["createAt"] if isinstance(message, Incoming) else message.created
        quoted = {"msgId": message.id, "msgType": kind, "senderId": author, "createdAt": created}
        return quoted | ({"content": content} if content else {})
